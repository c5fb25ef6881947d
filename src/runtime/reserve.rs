//! Memory that is held back for the allocations that cannot report a failure.
//!
//! A failed `vec![]` or `Box::new`, here or in any library, aborts the process. So some untouched
//! memory is kept in reserve. When such an allocation fails, the [`Allocator`] frees the reserve and
//! tries again. The next [`check`] then fails, unless it can get the reserve back.

use super::{Error, Result};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, TryLockError};

/// Always held. glibc gives a block of over 32 MiB back to the system, where any thread can have it.
pub(super) const STANDING: usize = 33 << 20;
/// The standing part covers needs below this.
const SMALL: usize = 1 << 18;
/// The standing part, and one for each thread. Threads beyond these share.
const PARTS: usize = 65;

struct Part {
    wanted: usize,
    held: Vec<u8>,
}

static RESERVE: Mutex<[Part; PARTS]> =
    Mutex::new([const { Part { wanted: 0, held: Vec::new() } }; PARTS]);
/// The process that took the lock last.
static LOCKER: AtomicU32 = AtomicU32::new(0);
static IS_WHOLE: AtomicBool = AtomicBool::new(false);
static HAS_GROWN: AtomicBool = AtomicBool::new(false);
static CLAIMS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_FALLIBLE: Cell<bool> = const { Cell::new(false) };
}

/// `None` in a child of `fork` that inherited the lock, which no one there will ever release.
fn lock() -> Option<MutexGuard<'static, [Part; PARTS]>> {
    let process = std::process::id();
    loop {
        match RESERVE.try_lock() {
            Ok(parts) => {
                LOCKER.store(process, SeqCst);
                return Some(parts);
            }
            Err(TryLockError::WouldBlock) if LOCKER.load(SeqCst) == process => {
                std::thread::yield_now()
            }
            Err(_) => return None,
        }
    }
}

/// Runs an allocation that reports its failure, and so must leave the reserve alone.
pub(super) fn fallibly<T>(allocate: impl FnOnce() -> T) -> T {
    IS_FALLIBLE.set(true);
    let outcome = allocate();
    IS_FALLIBLE.set(false);
    outcome
}

impl Part {
    fn refill(&mut self) -> Result<()> {
        if self.held.capacity() != self.wanted {
            self.held = Vec::new();
            fallibly(|| self.held.try_reserve_exact(self.wanted))
                .map_err(|_| Error::OutOfMemory(self.wanted as u128))?;
        }
        Ok(())
    }
}

/// Fails if the reserve is spent, and there is no room for it.
#[inline]
pub fn check() -> Result<()> {
    if IS_WHOLE.load(SeqCst) { Ok(()) } else { refill() }
}

#[cold]
fn refill() -> Result<()> {
    let Some(mut parts) = lock() else { return Ok(()) };
    parts[0].wanted = STANDING;
    let outcome = parts.iter_mut().try_for_each(Part::refill);
    IS_WHOLE.store(outcome.is_ok(), SeqCst);
    drop(parts);
    if outcome.is_err() && CLAIMS.load(SeqCst) == 0 {
        shrink();
    }
    outcome
}

/// Changes the size of this thread's part.
pub(super) fn resize(change: impl FnOnce(usize) -> usize) -> Result<()> {
    let Some(mut parts) = lock() else { return Ok(()) };
    let thread = rayon::current_thread_index().map_or(0, |index| index + 1);
    let part = &mut parts[1 + thread % (PARTS - 1)];
    let before = part.wanted;
    part.wanted = change(before);
    HAS_GROWN.store(true, SeqCst);
    part.refill().inspect_err(|_| {
        part.wanted = before;
        IS_WHOLE.store(false, SeqCst);
    })
}

/// Lets this thread allocate this many bytes infallibly between two checks, until the job ends.
pub fn hold(bytes: usize) -> Result<()> {
    check()?;
    if bytes < SMALL { Ok(()) } else { resize(|wanted| wanted.max(bytes)) }
}

/// Frees all but the standing part.
fn shrink() {
    if HAS_GROWN.swap(false, SeqCst)
        && let Some(mut parts) = lock()
    {
        parts[1..].fill_with(|| Part { wanted: 0, held: Vec::new() });
    }
}

/// Keeps the threads' parts for as long as it lives.
pub(super) struct Claim(());

impl Claim {
    pub(super) fn new() -> Self {
        CLAIMS.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if CLAIMS.fetch_sub(1, SeqCst) == 1 {
            shrink();
        }
    }
}

/// The system's allocator, with the reserve to fall back on.
pub struct Allocator;

#[inline(always)]
fn with_reserve(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let pointer = allocate();
    if pointer.is_null() { spend(&allocate) } else { pointer }
}

#[cold]
fn spend(allocate: &dyn Fn() -> *mut u8) -> *mut u8 {
    // Whatever is allocated under the lock is fallible, so this never waits for itself.
    let parts = if IS_FALLIBLE.get() { None } else { lock() };
    let Some(mut parts) = parts else { return std::ptr::null_mut() };
    IS_WHOLE.store(false, SeqCst);
    parts.iter_mut().for_each(|part| part.held = Vec::new());
    allocate()
}

// SAFETY: every call goes to `System` with the caller's arguments, and nothing unwinds. A failed
// `realloc` leaves its block as it was, so it may be repeated.
#[expect(unsafe_code)]
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        with_reserve(|| unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        with_reserve(|| unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        with_reserve(|| unsafe { System.realloc(pointer, layout, size) })
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}
