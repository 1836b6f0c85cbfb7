//! Times the two products at several widths with each set of instructions, the dense one beside
//! `ndarray`'s. All on one thread, since `ndarray`'s has no more.

use std::time::{Duration, Instant};

use gnn_kernels::{Buffers, Epilogue, Instructions, Set, aggregate, matmul};
use graph_core::{Csr, mix};
use ndarray::linalg::general_mat_mul;

/// The seconds that the fastest of several calls takes.
fn fastest(mut job: impl FnMut()) -> f64 {
    let (begun, mut best) = (Instant::now(), f64::MAX);
    while begun.elapsed() < Duration::from_millis(150) {
        let start = Instant::now();
        job();
        best = best.min(start.elapsed().as_secs_f64());
    }
    best
}

fn time_products(rows: usize, width: usize) {
    let buffers = Buffers::default();
    let [x, mut y, mut w] = [rows, rows, width].map(|height| {
        let mut matrix = buffers.matrix(height, width);
        matrix.values_mut().fill(0.5);
        matrix
    });
    let random = |bits: usize| (mix(bits as u64) % rows as u64) as u32;
    let entries = (0..8 * rows).map(|entry| (random(2 * entry), random(2 * entry + 1), 0.125));
    let a = Csr::from_entries(rows, rows, entries);

    let (x, none) = (x.view(), Epilogue::NONE);
    let dense = [
        fastest(|| matmul(y.view_mut(), Set, x, w.view(), none)),
        fastest(|| general_mat_mul(1.0, &x, &w.view(), 0.0, &mut y.view_mut())),
        fastest(|| matmul(w.view_mut(), Set, x.t(), y.view(), none)),
        fastest(|| general_mat_mul(1.0, &x.t(), &y.view(), 0.0, &mut w.view_mut())),
    ];
    let rates =
        dense.map(|seconds| format!("{:9.0}", 2e-9 * (rows * width * width) as f64 / seconds));
    let sparse = fastest(|| aggregate(y.view_mut(), Set, a.view(), x, none));
    println!("{rows:7}{width:6}{}{:11.1}", rates.concat(), 1e9 * sparse / a.entry_count() as f64);
}

fn main() -> Result<(), rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let best = Instructions::current();
    for set in Instructions::ALL
        .into_iter()
        .filter(|&set| set <= best && set >= best.min(Instructions::Avx2))
    {
        set.limit_to();
        println!("{set:?}: Gflop/s of X W and of Xᵀ Y, nanoseconds per edge of Â X");
        println!("   rows width      X W  ndarray     Xᵀ Y  ndarray        Â X");
        for rows in [2_000, 150_000] {
            [7, 16, 44, 64, 256, 300].into_iter().for_each(|width| time_products(rows, width));
        }
    }
    Ok(())
}
