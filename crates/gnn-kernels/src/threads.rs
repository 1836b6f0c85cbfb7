//! Sharing rows among threads so that their number never changes a result.

use std::{
    cell::Cell,
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use ndarray::Axis;

use crate::ViewMut;

/// The least work, in processor cycles, that repays waking another thread.
pub(crate) const GRAIN: usize = 60_000;
/// Enough parts to even out skewed degrees, few enough that their partial sums cost nothing.
const MOST_PARTS: usize = 64;

/// How long an idle thread looks for more work.
const PATIENCE: Duration = Duration::from_micros(500);

/// An output that can be cut between two rows.
pub trait Rows: Send + Sized {
    /// The first `rows` rows, and the rest.
    fn cut(self, rows: usize) -> (Self, Self);
}

impl Rows for () {
    fn cut(self, _: usize) -> (Self, Self) {
        ((), ())
    }
}

impl Rows for ViewMut<'_> {
    fn cut(self, rows: usize) -> (Self, Self) {
        self.split_at(Axis(0), rows)
    }
}

impl<T: Send> Rows for &mut [T] {
    fn cut(self, rows: usize) -> (Self, Self) {
        self.split_at_mut(rows)
    }
}

impl<T: Rows> Rows for Option<T> {
    fn cut(self, rows: usize) -> (Self, Self) {
        self.map(|inner| inner.cut(rows)).unzip()
    }
}

impl<A: Rows, B: Rows> Rows for (A, B) {
    fn cut(self, rows: usize) -> (Self, Self) {
        let ((a, rest_of_a), (b, rest_of_b)) = (self.0.cut(rows), self.1.cut(rows));
        ((a, b), (rest_of_a, rest_of_b))
    }
}

/// Calls `work(rows, their share of outputs, sums)` on parts of `0..rows`, in parallel if the whole
/// takes enough `cycles`. What the calls add to their `sums` ends up added to `sums`.
///
/// The parts, and the order in which their sums meet, depend on `rows` and `cycles` alone.
pub fn for_parts<T: Rows>(
    rows: usize,
    cycles: usize,
    outputs: T,
    sums: &mut [f32],
    work: impl Fn(Range<usize>, T, &mut [f32]) + Sync,
) {
    let depth = (cycles / (GRAIN + 16 * sums.len())).clamp(1, MOST_PARTS).ilog2();
    let others_are_busy = SIDE_BY_SIDE.get() && rayon::current_num_threads() <= 2;
    let threaded = depth >= if others_are_busy { MOST_PARTS.ilog2() } else { 1 };
    if threaded {
        keep_awake();
    }
    halve(0..rows, (depth, threaded), outputs, sums, &work);
}

thread_local! {
    /// Whether this thread is in one half of [`join`].
    static SIDE_BY_SIDE: Cell<bool> = const { Cell::new(false) };
}

/// Runs two jobs side by side if a thread is free, the first on the calling thread. If they are
/// all the threads, each keeps all but its largest kernels to the core whose cache holds their data.
pub fn join<A: Send, B: Send>(
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    fn alone<R>(job: impl FnOnce() -> R) -> R {
        let before = SIDE_BY_SIDE.replace(true);
        let result = job();
        SIDE_BY_SIDE.set(before);
        result
    }
    keep_awake();
    rayon::join(|| alone(a), || alone(b))
}

/// Calls `work` on each item, side by side as [`join`] does.
pub fn each_alone<T: Send>(items: &mut [T], work: &(impl Fn(&mut T) + Sync)) {
    if items.len() < 2 {
        return items.iter_mut().for_each(work);
    }
    let (first, second) = items.split_at_mut(items.len() / 2);
    join(|| each_alone(first, work), || each_alone(second, work));
}

/// Has the pool's other threads look for work for a while before they sleep. Left alone they sleep
/// between any two kernels, and waking them takes as long as a kernel on a mid-sized graph.
fn keep_awake() {
    thread_local! {
        /// Each thread that is still looking holds a clone.
        static LOOKING: Arc<()> = Arc::new(());
    }
    let (caller, token) = (rayon::current_thread_index(), LOOKING.with(Arc::clone));
    if caller.is_none() || rayon::current_num_threads() == 1 || Arc::strong_count(&token) > 2 {
        return;
    }
    rayon::spawn_broadcast(move |thread| {
        let (_held, mut last_work) = (&token, Instant::now());
        while Some(thread.index()) != caller && last_work.elapsed() < PATIENCE {
            match rayon::yield_now() {
                Some(rayon::Yield::Executed) => last_work = Instant::now(),
                _ => std::thread::yield_now(),
            }
        }
    });
}

/// Dynamic, so that this recursion is compiled once for each kind of output.
type Work<'a, T> = dyn Fn(Range<usize>, T, &mut [f32]) + Sync + 'a;

fn halve<T: Rows>(
    rows: Range<usize>,
    (depth, threaded): (u32, bool),
    outputs: T,
    sums: &mut [f32],
    work: &Work<T>,
) {
    if depth == 0 || rows.len() < 2 {
        return work(rows, outputs, sums);
    }
    // Cuts at multiples of 48 fall between the row groups of a product, and between cache lines.
    let half = if rows.len() >= 192 { rows.len() / 96 * 48 } else { rows.len() / 2 };
    let (middle, (first, second)) = (rows.start + half, outputs.cut(half));
    let (width, deeper) = (sums.len(), (depth - 1, threaded));
    let first = || halve(rows.start..middle, deeper, first, sums, work);
    let second = || {
        let mut more = vec![0.0; width];
        halve(middle..rows.end, deeper, second, &mut more, work);
        more
    };
    let ((), more) = if threaded { rayon::join(first, second) } else { (first(), second()) };
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
}

/// Calls `work(first row, tile)` on tiles of `y` small enough to stay in cache for an epilogue.
pub(crate) fn for_tiles(y: ViewMut, cycles: usize, work: impl Fn(usize, ViewMut) + Sync) {
    for_tiles_of(tile_height(y.ncols()), y, cycles, work);
}

/// The same with tiles of `height` rows.
pub(crate) fn for_tiles_of(
    height: usize,
    y: ViewMut,
    cycles: usize,
    work: impl Fn(usize, ViewMut) + Sync,
) {
    for_parts(y.nrows(), cycles, y, &mut [], |rows, mut part, _| {
        for (first, tile) in rows.step_by(height).zip(part.axis_chunks_iter_mut(Axis(0), height)) {
            work(first, tile);
        }
    });
}

/// The rows in a tile of about 24 kB.
pub(crate) fn tile_height(width: usize) -> usize {
    (256 / width.max(1)).max(1) * 24
}

/// Runs `job` on a thread of the current pool, from where kernels share out work without a
/// hand-over each. Wrap a loop of small kernel calls in it.
pub fn in_pool<R: Send>(job: impl FnOnce() -> R + Send) -> R {
    rayon::scope(|_| job())
}
