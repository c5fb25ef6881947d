//! Room for faer, which allocates for itself and cannot report a failure.

use super::{Result, reserve};
use faer::Mat;
use once_cell::race::OnceBox;
use std::cell::Cell;
use std::collections::BTreeMap;

/// The bytes in all the third-level caches, as far as Linux tells.
fn cache_bytes() -> usize {
    let cache_of = |cpu: usize| {
        let read = |name| {
            std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/cache/index3/{name}"))
                .ok()
        };
        let kibibytes: usize = read("size")?.trim().strip_suffix('K')?.parse().ok()?;
        Some((read("shared_cpu_list")?, kibibytes << 10))
    };
    (0..).map_while(cache_of).collect::<BTreeMap<_, _>>().values().sum()
}

/// On x86-64, a thread's first product allocates twice the caches, for as long as the thread lives.
/// This makes that happen while there is room.
pub(super) fn prepare_thread() -> Result<()> {
    static CACHE_BYTES: OnceBox<usize> = OnceBox::new();
    thread_local! {
        static IS_PREPARED: Cell<bool> = const { Cell::new(!cfg!(target_arch = "x86_64")) };
    }
    if IS_PREPARED.get() {
        return Ok(());
    }
    reserve::check()?;
    let bytes = 2 * CACHE_BYTES.get_or_init(|| Box::new(cache_bytes()));
    reserve::resize(|wanted| wanted.saturating_add(bytes))?;
    // The smallest square that does not go to the kernels for tiny matrices.
    let square = Mat::<f64>::zeros(17, 17);
    std::hint::black_box(&square * &square);
    IS_PREPARED.set(true);
    reserve::resize(|wanted| wanted.saturating_sub(bytes))
}

/// Fails now unless faer can have this many floats on this thread, until the job ends.
pub fn ensure_room(rows: usize, columns: usize) -> Result<()> {
    prepare_thread()?;
    reserve::hold(rows.saturating_mul(columns).saturating_mul(size_of::<f64>()))
}
