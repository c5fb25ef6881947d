//! One call's share of the machine: parallel loops that can be watched and cancelled.
//!
//! Whatever is added up is cut by the problem and never by the number of threads, and each item
//! writes only its own output. That is why any thread count gives the same bits.

use super::pool::Pool;
use super::reserve::{self, Claim};
use super::{Error, Result, memory, workspace};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, TryRecvError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const WATCH_EVERY: Duration = Duration::from_millis(50);
/// Below this many nanoseconds of work, waking a thread costs more than it saves.
const WORTH_SHARING: usize = 80_000;

/// Is told the fraction done, on the calling thread, and answers whether to go on.
type Watcher<'a> = &'a (dyn Fn(f64) -> bool + Sync);

pub struct Job<'a> {
    max_threads: usize,
    watcher: Watcher<'a>,
    last_watched: Mutex<Instant>,
    cancelled: AtomicBool,
    steps_done: AtomicUsize,
    steps_planned: AtomicUsize,
    _claim: Claim,
}

/// Checks a job at even intervals, in a loop whose steps may be of any size.
pub struct Pacer<'a> {
    job: &'a Job<'a>,
    operations: usize,
}

impl Pacer<'_> {
    /// Notes a step of about this many arithmetic operations.
    #[inline]
    pub fn step(&mut self, operations: usize) -> Result<()> {
        // Even the smallest step has its overheads.
        self.operations += operations + 256;
        if self.operations < 1 << 20 {
            return Ok(());
        }
        self.operations = 0;
        self.job.check()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Job<'a> {
    pub fn new(max_threads: usize, watcher: Watcher<'a>) -> Self {
        Self {
            max_threads,
            watcher,
            last_watched: Mutex::new(Instant::now()),
            cancelled: AtomicBool::new(false),
            steps_done: AtomicUsize::new(0),
            steps_planned: AtomicUsize::new(0),
            _claim: Claim::new(),
        }
    }

    pub fn unwatched(max_threads: usize) -> Self {
        Self::new(max_threads, &|_| true)
    }

    /// The most threads that a loop can get.
    pub fn threads(&self) -> usize {
        self.max_threads.clamp(1, super::cores())
    }

    /// Adds steps to the total against which progress is reported.
    pub fn plan(&self, steps: usize) {
        self.steps_planned.fetch_add(steps, Relaxed);
    }

    pub fn advance(&self, steps: usize) {
        self.steps_done.fetch_add(steps, Relaxed);
    }

    /// Fails once the job is cancelled or memory is short. Long loops call this every few milliseconds.
    pub fn check(&self) -> Result<()> {
        let is_caller = rayon::current_thread_index().is_none();
        if is_caller && lock(&self.last_watched).elapsed() >= WATCH_EVERY {
            let planned = self.steps_planned.load(Relaxed).max(1);
            let fraction = self.steps_done.load(Relaxed) as f64 / planned as f64;
            if !self.cancelled.load(Relaxed) && !(self.watcher)(fraction) {
                self.cancelled.store(true, Relaxed);
            }
            *lock(&self.last_watched) = Instant::now();
        }
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { reserve::check() }
    }

    pub fn pacer(&self) -> Pacer<'_> {
        Pacer { job: self, operations: 0 }
    }

    /// Runs `work` on every item, with one `scratch` per thread. `nanoseconds` is a rough guess at
    /// the whole loop's serial time. Of several errors, the earliest item's is returned.
    pub fn for_each_with<I: Iterator + Send, S>(
        &self,
        nanoseconds: usize,
        items: I,
        scratch: impl Fn() -> Result<S> + Sync,
        work: impl Fn(&mut S, I::Item) -> Result<()> + Sync,
    ) -> Result<()> {
        let most_items = items.size_hint().1.unwrap_or(usize::MAX);
        let run = |own: &mut Option<S>, item| match own {
            Some(own) => work(own, item),
            None => work(own.insert(scratch()?), item),
        };
        if most_items <= 1 && nanoseconds < WORTH_SHARING {
            // The locks and the clock would cost as much as the item.
            return items.into_iter().try_for_each(|item| run(&mut None, item));
        }
        let queue = Mutex::new(Some(items.enumerate()));
        let failure: Mutex<Option<(usize, Error)>> = Mutex::new(None);
        let next = || lock(&queue).as_mut()?.next();
        self.share(most_items.min(nanoseconds / WORTH_SHARING * 2), &|| {
            let mut own = None;
            while let Some((index, item)) = next() {
                let outcome = self.check().and_then(|()| run(&mut own, item));
                if let Err(error) = outcome {
                    *lock(&queue) = None;
                    let mut first = lock(&failure);
                    if first.as_ref().is_none_or(|(other, _)| index < *other) {
                        *first = Some((index, error));
                    }
                }
            }
        });
        lock(&failure).take().map_or(Ok(()), |(_, error)| Err(error))
    }

    pub fn for_each<I: Iterator + Send>(
        &self,
        nanoseconds: usize,
        items: I,
        work: impl Fn(I::Item) -> Result<()> + Sync,
    ) -> Result<()> {
        self.for_each_with(nanoseconds, items, || Ok(()), |(), item| work(item))
    }

    /// The results of `work`, in the order of the items.
    pub fn map<I: ExactSizeIterator + Send, T: Send>(
        &self,
        nanoseconds: usize,
        items: I,
        work: impl Fn(I::Item) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut results = memory::collect((0..items.len()).map(|_| None))?;
        self.for_each(nanoseconds, items.zip(&mut results), |(item, result)| {
            *result = Some(work(item)?);
            Ok(())
        })?;
        memory::collect(results.into_iter().map(|result| result.expect("every item ran")))
    }

    /// Runs a library call that cannot be stopped. A long one gets a copy of `data` and a thread of
    /// its own, which a cancelled job leaves to finish alone.
    pub fn abandonable<D: Clone + Send + 'static, T: Send + 'static>(
        &self,
        nanoseconds: usize,
        data: &D,
        work: impl FnOnce(&D) -> T + Send + 'static,
    ) -> Result<T> {
        if (nanoseconds as u128) < WATCH_EVERY.as_nanos() {
            return Ok(work(data));
        }
        let (data, (working, done)) = (data.clone(), mpsc::channel());
        // The C library aborts if a new thread finds no room.
        memory::probe(reserve::STANDING)?;
        let thread = std::thread::Builder::new().spawn(move || {
            let _until_done: mpsc::Sender<()> = working;
            let _claim = Claim::new();
            workspace::prepare_thread().map(|()| work(&data))
        });
        let thread = thread.map_err(|_| Error::OutOfMemory(1 << 21))?;
        while done.recv_timeout(WATCH_EVERY / 5) == Err(RecvTimeoutError::Timeout) {
            self.check()?;
        }
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Runs `worker` here and on idle threads, `threads` times at most.
    fn share(&self, threads: usize, worker: &(dyn Fn() + Sync)) {
        let helpers = threads.min(self.max_threads).saturating_sub(1);
        if helpers == 0 {
            return worker();
        }
        let pool = Pool::current();
        let leases: Vec<_> = (0..helpers).map_while(|_| pool.lease()).collect();
        let Some(threads) = leases.first().and_then(|_| pool.threads()) else {
            return worker();
        };
        threads.in_place_scope(|scope| {
            let (working, all_done) = mpsc::channel();
            for lease in leases {
                let held = (lease, working.clone());
                scope.spawn(move |_| {
                    worker();
                    drop(held);
                });
            }
            drop(working);
            worker();
            self.watch_until(&all_done);
        });
    }

    fn watch_until(&self, all_done: &Receiver<()>) {
        // The helpers are usually moments from the end, and falling asleep takes longer than that.
        let start = Instant::now();
        while all_done.try_recv() == Err(TryRecvError::Empty) && start.elapsed().as_micros() < 100 {
            std::thread::yield_now();
        }
        while all_done.recv_timeout(WATCH_EVERY / 5) == Err(RecvTimeoutError::Timeout) {
            // The helpers report a cancellation themselves.
            let _ = self.check();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_earliest_error_wins() {
        let fail_from_100 = |item: usize| match item {
            ..100 => Ok(()),
            _ => Err(Error::Invalid(item.to_string())),
        };
        let outcome = Job::unwatched(8).for_each(usize::MAX, 0..1000, fail_from_100);
        assert_eq!(outcome, Err(Error::Invalid("100".into())));
    }

    #[test]
    fn the_watcher_can_stop_an_endless_loop() {
        let job = Job::new(8, &|_| false);
        assert_eq!(job.for_each(usize::MAX, 0u64.., |_| Ok(())), Err(Error::Cancelled));
    }

    #[test]
    fn nested_loops_keep_their_order() {
        let job = Job::unwatched(8);
        let rows = job.map(usize::MAX, 0..20, |i| job.map(usize::MAX, 0..20, |j| Ok(20 * i + j)));
        assert_eq!(rows.unwrap().concat(), (0..400).collect::<Vec<i32>>());
    }
}
