//! Running independent fits side by side.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Fits that together stay under this many bytes may run at once.
const SHARED_MEMORY: usize = 2 << 30;

/// `job(0)`, `job(1)`, …, where each needs about `bytes` of memory.
///
/// Small jobs get one thread each, which wastes less than sharing every kernel among threads.
/// Large ones run in turn on all threads. The results are the same either way.
pub fn side_by_side<T: Send>(
    count: usize,
    bytes: usize,
    job: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let threads = rayon::current_num_threads();
    let lanes = threads.min(count).min(SHARED_MEMORY.min(crate::memory::limit()) / bytes.max(1));
    if lanes < 2 {
        return (0..count).map(job).collect();
    }
    let next = AtomicUsize::new(0);
    let lane = || {
        // A pool of its own: in a shared one, a thread that waits in a kernel starts another job.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads / lanes).build();
        let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        pool.expect("threads can be started").install(|| {
            claimed.take_while(|&at| at < count).map(|at| (at, job(at))).collect::<Vec<_>>()
        })
    };
    let mut results: Vec<(usize, T)> = std::thread::scope(|scope| {
        let running: Vec<_> = (0..lanes).map(|_| scope.spawn(lane)).collect();
        let finished = running.into_iter().map(|lane| lane.join());
        finished
            .flat_map(|lane| lane.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_unstable_by_key(|&(at, _)| at);
    results.into_iter().map(|(_, result)| result).collect()
}
