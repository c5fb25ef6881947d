//! A private rayon pool for each process.
//!
//! A child of `fork` inherits its parent's pool but none of the threads, so it builds its own. The
//! pools form a list that is read and extended without a lock, since a lock that was held at the
//! moment of the fork would stay held for ever.

use super::{memory, reserve};
use once_cell::race::OnceBox;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The size of a thread's stack, by Rust's default.
const STACK: usize = 2 << 20;

static FIRST: OnceBox<Pool> = OnceBox::new();

pub(super) struct Pool {
    process: u32,
    cores: usize,
    /// One thread fewer than `cores`, because the caller works too.
    threads: OnceBox<ThreadPool>,
    idle: AtomicUsize,
    of_child: OnceBox<Pool>,
}

/// The right to use one idle thread, given back on drop.
pub(super) struct Lease(&'static Pool);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.idle.fetch_add(1, Relaxed);
    }
}

/// The number of threads that a job may use: `RAYON_NUM_THREADS`, or what affinity and quota allow.
pub fn cores() -> usize {
    Pool::current().cores
}

impl Pool {
    fn new() -> Box<Self> {
        let cores = std::env::var("RAYON_NUM_THREADS")
            .ok()
            .and_then(|text| text.parse().ok())
            .filter(|&count| count > 0)
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        Box::new(Self {
            process: std::process::id(),
            cores,
            threads: OnceBox::new(),
            idle: AtomicUsize::new(cores - 1),
            of_child: OnceBox::new(),
        })
    }

    pub(super) fn current() -> &'static Self {
        let mut pool = FIRST.get_or_init(Self::new);
        while let Some(next) = pool.of_child.get() {
            pool = next;
        }
        if pool.process == std::process::id() { pool } else { pool.of_child.get_or_init(Self::new) }
    }

    /// `None` if the system refuses to start threads; the caller then works alone.
    pub(super) fn threads(&self) -> Option<&ThreadPool> {
        let build = || {
            // The C library aborts if a thread that is starting finds no room.
            memory::probe(reserve::STANDING + self.cores * STACK).map_err(drop)?;
            let builder = ThreadPoolBuilder::new().num_threads(self.cores - 1);
            let threads =
                builder.thread_name(|index| format!("bootfold-{index}")).build().map_err(drop)?;
            threads.broadcast(|_| ());
            Ok::<_, ()>(Box::new(threads))
        };
        self.threads.get_or_try_init(build).ok()
    }

    /// Only idle threads are lent, so no call ever queues behind another caller's long job.
    pub(super) fn lease(&'static self) -> Option<Lease> {
        let taken = self.idle.fetch_update(Relaxed, Relaxed, |idle| idle.checked_sub(1));
        taken.ok().map(|_| Lease(self))
    }
}
