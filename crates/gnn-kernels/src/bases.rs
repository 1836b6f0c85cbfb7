//! Rows that are mixtures of a node's basis rows.

use graph_core::CsrView;
use pulp::Simd;

use crate::{
    View, ViewMut,
    threads::for_parts,
    vector::{Columns, Vector, prefetch, row, row_mut, steps},
};

/// For each stored pair of a node `j` and a relation `r`, the row `T = Σ_b a[r, b] · V[j, b]`.
#[derive(Clone, Copy, Debug)]
pub struct Bases<'a> {
    /// Nodes × relations. The rows of `T` are its entries, in order.
    pub pairs: CsrView<'a, ()>,
    /// Relations × bases.
    pub a: View<'a>,
    /// Nodes × (bases · width).
    pub v: View<'a>,
}

impl Bases<'_> {
    fn check(&self, (rows, width): (usize, usize)) -> usize {
        assert_eq!(
            (rows, self.a.nrows()),
            (self.pairs.columns().len(), self.pairs.width()),
            "pairs"
        );
        assert_eq!(
            self.v.dim(),
            (self.pairs.height(), self.a.ncols() * width),
            "shape of the bases"
        );
        rows * self.a.ncols() * (2 + width / 8)
    }
}

/// Sets the rows `T` of [`Bases`].
pub fn mix_bases(t: ViewMut, bases: Bases) {
    let (cycles, width) = (bases.check(t.dim()), t.ncols());
    let Bases { pairs, a, v } = bases;
    for_parts(t.nrows(), cycles, t, &mut [], |rows, mut t, _| {
        let mut node = pairs.offsets().partition_point(|&start| start as usize <= rows.start) - 1;
        vectorized!(|simd| for pair in rows.clone() {
            while pairs.span(node).end <= pair {
                node += 1;
            }
            let a = row(&a, pairs.columns()[pair] as usize);
            mix(simd, row_mut(&mut t, pair - rows.start), a, row(&v, node), width);
        });
    });
}

#[inline(always)]
fn mix<S: Simd>(simd: S, t: &mut [f32], a: &[f32], v: &[f32], width: usize) {
    for at in steps(simd, width) {
        let lanes = Columns::new(simd, at, width);
        // Two sums, so that one multiply-add need not wait for the one before.
        let [mut sum, mut other] = [Vector::splat(simd, 0.0); 2];
        for (b, &a) in a.iter().enumerate() {
            prefetch(v.as_ptr().wrapping_add(b * width + 2 * v.len()));
            (sum, other) = (other, lanes.load(v, b * width).mul_add(a, sum));
        }
        lanes.store(sum + other, t, 0);
    }
}

/// The gradient of [`mix_bases`]: `∂V[j, b] += a[r, b] · ∂T` and `∂a[r, b] += V[j, b] · ∂T`.
pub fn mix_bases_backward(d_v: ViewMut, mut d_a: ViewMut, bases: Bases, d_t: View) {
    let (cycles, width) = (bases.check(d_t.dim()), d_t.ncols());
    let Bases { pairs, a, v } = bases;
    assert_eq!((d_v.dim(), d_a.dim()), (v.dim(), a.dim()), "shapes of the gradients");
    // The dot products stay spread over their columns until the end, which spares a sum per pair.
    let mut products = vec![0.0; a.len() * width];
    for_parts(v.nrows(), 2 * cycles, d_v, &mut products, |nodes, mut d_v, products| {
        vectorized!(|simd| for node in nodes.clone() {
            let (d_v, v) = (row_mut(&mut d_v, node - nodes.start), row(&v, node));
            for at in steps(simd, width) {
                let lanes = Columns::new(simd, at, width);
                for pair in pairs.span(node) {
                    let (relation, d_t) =
                        (pairs.columns()[pair] as usize, lanes.load(row(&d_t, pair), 0));
                    let products = &mut products[relation * v.len()..][..v.len()];
                    for (b, &a) in row(&a, relation).iter().enumerate() {
                        let b = b * width;
                        // Arithmetic comes in bursts here, so the processor would fetch too late.
                        prefetch(v.as_ptr().wrapping_add(b + 2 * v.len()));
                        prefetch(d_v.as_ptr().wrapping_add(b + 2 * v.len()));
                        lanes.store(d_t.mul_add(a, lanes.load(d_v, b)), d_v, b);
                        lanes.store(
                            d_t.mul_add(lanes.load(v, b), lanes.load(products, b)),
                            products,
                            b,
                        );
                    }
                }
            }
        });
    });
    d_a.iter_mut()
        .zip(products.chunks_exact(width))
        .for_each(|(d_a, p)| *d_a += p.iter().sum::<f32>());
}
