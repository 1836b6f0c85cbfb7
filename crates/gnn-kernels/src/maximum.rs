//! The largest value in each column among a row's neighbours.

use graph_core::{Block, CsrView};
use pulp::Simd;

use crate::{
    View, ViewMut, Write,
    aggregate::{gather_cycles, look_ahead},
    threads::for_parts,
    vector::{Vector, row, row_mut, steps},
};

/// `Yᵢ = maxⱼ Xⱼ` over the edges into `i`, or 0 if there are none. Weights are not used.
pub fn maximum(y: ViewMut, block: &Block, x: View) {
    let edges = block.matrix();
    assert_eq!((y.dim(), x.nrows()), ((edges.height(), x.ncols()), edges.width()), "shapes");
    for_rows(y, edges, x, |y, i| vectorized!(|simd| largest(simd, y, (edges, i), &x)));
}

/// The gradient of [`maximum`]. Sources that tie share it equally; `d_y` is overwritten with the shares.
pub fn maximum_backward(
    d_x: ViewMut,
    write: Write,
    block: &Block,
    [x, y]: [View; 2],
    mut d_y: ViewMut,
) {
    assert_eq!((d_x.dim(), d_y.dim()), (x.dim(), y.dim()), "shapes of the gradients");
    assert_eq!(
        (x.nrows(), y.dim()),
        (block.sources(), (block.destinations(), x.ncols())),
        "shapes"
    );
    let edges = block.matrix();
    for_rows(d_y.view_mut(), edges, x, |d_y, i| {
        vectorized!(|simd| for at in steps(simd, d_y.len()) {
            let ties = matches(simd, (edges, i), at, [&y, &x], None);
            (Vector::load(simd, d_y, at) / ties.max(1.0)).store(d_y, at);
        });
    });
    let (edges, shares) = (block.transposed(), d_y.view());
    for_rows(d_x, edges, y, |d_x, j| {
        vectorized!(|simd| for at in steps(simd, d_x.len()) {
            matches(simd, (edges, j), at, [&x, &y], Some(&shares)).write(write, d_x, at);
        });
    });
}

fn for_rows(y: ViewMut, edges: CsrView, x: View, work: impl Fn(&mut [f32], usize) + Sync) {
    for_parts(y.nrows(), 3 * gather_cycles(edges, x), y, &mut [], |rows, mut part, _| {
        rows.enumerate().for_each(|(at, i)| work(row_mut(&mut part, at), i));
    });
}

#[inline(always)]
fn largest<S: Simd>(simd: S, y: &mut [f32], (edges, i): (CsrView, usize), x: &View) {
    for at in steps(simd, y.len()) {
        let mut best = Vector::splat(simd, if edges.span(i).is_empty() { 0.0 } else { f32::MIN });
        for entry in edges.span(i) {
            if at == 0 {
                look_ahead(edges.columns(), entry, x);
            }
            best = best.max(Vector::load(simd, row(x, edges.columns()[entry] as usize), at));
        }
        best.store(y, at);
    }
}

/// Over the edges of row `i` whose row of `other` equals `ownᵢ`, the sum of `values`, or their count.
#[inline(always)]
fn matches<S: Simd>(
    simd: S,
    (edges, i): (CsrView, usize),
    at: usize,
    [own, other]: [&View; 2],
    values: Option<&View>,
) -> Vector<S> {
    let own = Vector::load(simd, row(own, i), at);
    let mut sum = Vector::splat(simd, 0.0);
    for entry in edges.span(i) {
        if at == 0 {
            [Some(other), values]
                .into_iter()
                .flatten()
                .for_each(|x| look_ahead(edges.columns(), entry, x));
        }
        let j = edges.columns()[entry] as usize;
        let value = match values {
            Some(values) => Vector::load(simd, row(values, j), at),
            None => Vector::splat(simd, 1.0),
        };
        sum = sum + value.when(own.equals(Vector::load(simd, row(other, j), at)), 0.0);
    }
    sum
}
