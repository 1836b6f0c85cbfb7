//! The attention score of an edge, and its gradient.

use graph_core::{Block, CsrView, Side};
use pulp::Simd;

use crate::{
    View, ViewMut,
    aggregate::{gather_cycles, look_ahead},
    threads::for_parts,
    vector::{Columns, Vector, row, row_mut, steps},
};

/// The slope of LeakyReLU below zero.
const SLOPE: f32 = 0.2;

/// For the edge from `j` to `i` and each head, `e = a · LeakyReLU(toᵢ + fromⱼ)` over the head's
/// columns. Without `a`, each head has one column and `e = LeakyReLU(toᵢ + fromⱼ)`.
#[derive(Clone, Copy, Debug)]
pub struct Scores<'a> {
    /// One row for each destination.
    pub to: View<'a>,
    /// One row for each source.
    pub from: View<'a>,
    /// One value for each column.
    pub a: Option<&'a [f32]>,
    /// The number of heads, which divides the columns.
    pub heads: usize,
}

#[inline(always)]
fn leaky<S: Simd>(x: Vector<S>) -> Vector<S> {
    x.max(x * SLOPE)
}

impl Scores<'_> {
    pub(crate) fn check(&self, block: &Block) {
        let width = self.a.map_or(self.heads, <[f32]>::len);
        assert!(width.is_multiple_of(self.heads), "{} heads in {width} columns", self.heads);
        assert_eq!(self.to.dim(), (block.destinations(), width), "shape of `to`");
        assert_eq!(self.from.dim(), (block.sources(), width), "shape of `from`");
    }

    /// Fills `e` with the scores of the edges into row `i`: edges × heads.
    #[inline(always)]
    pub(crate) fn of_row<S: Simd>(self, simd: S, e: &mut [f32], edges: CsrView, i: usize) {
        let (to, span) = (row(&self.to, i), edges.span(i));
        let Some(a) = self.a else {
            for at in steps(simd, self.heads) {
                let lanes = Columns::new(simd, at, self.heads);
                let to = lanes.load(to, 0);
                for (k, entry) in span.clone().enumerate() {
                    look_ahead(edges.columns(), entry, &self.from);
                    let from = lanes.load(row(&self.from, edges.columns()[entry] as usize), 0);
                    lanes.store(leaky(to + from), e, k * self.heads);
                }
            }
            return;
        };
        let width = to.len() / self.heads;
        for (k, entry) in span.enumerate() {
            look_ahead(edges.columns(), entry, &self.from);
            let from = row(&self.from, edges.columns()[entry] as usize);
            for head in 0..self.heads {
                let end = (head + 1) * width;
                let (to, from, a) = (&to[..end], &from[..end], &a[..end]);
                let mut sum = Vector::splat(simd, 0.0);
                for at in steps(simd, width).map(|at| head * width + at) {
                    let x = Vector::load(simd, to, at) + Vector::load(simd, from, at);
                    sum = leaky(x).mul_add(Vector::load(simd, a, at), sum);
                }
                e[k * self.heads + head] = sum.sum();
            }
        }
    }
}

/// Given `∂e` (edges × heads), adds to `∂to` ([`Side::Forward`]) or to `∂from`, and adds that
/// side's share of `∂a`.
///
/// With `G = Σ ∂e · LeakyReLU′` over a row's edges, the row's gradient is `a ⊙ G`. Since
/// `LeakyReLU(x) = LeakyReLU′(x)·x`, its share of `∂a` is the row times `G`.
pub fn scores_backward(
    (d_own, side): (ViewMut, Side),
    d_a: &mut [f32],
    scores: Scores,
    block: &Block,
    d_e: View,
) {
    scores.check(block);
    let (own, other, origins) = match side {
        Side::Forward => (scores.to, scores.from, None),
        Side::Transposed => (scores.from, scores.to, Some(block.edges().origins())),
    };
    assert_eq!((d_own.dim(), d_e.dim()), (own.dim(), (block.edge_count(), scores.heads)));
    let edges = block.edges().view(side);
    let job = Backward { own, other, a: scores.a, edges, origins, d_e };
    for_parts(own.nrows(), 4 * gather_cycles(edges, other), d_own, d_a, |rows, mut d_own, d_a| {
        vectorized!(width own.ncols(), |simd| for i in rows.clone() {
            job.row(simd, row_mut(&mut d_own, i - rows.start), d_a, i);
        });
    });
}

#[derive(Clone, Copy)]
struct Backward<'a> {
    own: View<'a>,
    other: View<'a>,
    a: Option<&'a [f32]>,
    edges: CsrView<'a>,
    origins: Option<&'a [u32]>,
    d_e: View<'a>,
}

impl Backward<'_> {
    #[inline(always)]
    fn row<S: Simd>(self, simd: S, d_own: &mut [f32], d_a: &mut [f32], i: usize) {
        // Without `a` the heads are the lanes of one group; with it, each head is a group.
        let groups = if self.a.is_some() { self.d_e.ncols() } else { 1 };
        let width = d_own.len() / groups;
        for group in 0..groups {
            let end = (group + 1) * width;
            for at in steps(simd, width).map(|at| group * width + at) {
                let lanes = Columns::new(simd, at, end);
                let own = lanes.load(row(&self.own, i), 0);
                let mut g = Vector::splat(simd, 0.0);
                for entry in self.edges.span(i) {
                    if at == 0 {
                        look_ahead(self.edges.columns(), entry, &self.other);
                        look_ahead(self.origins.unwrap_or(&[]), entry, &self.d_e);
                    }
                    let other = row(&self.other, self.edges.columns()[entry] as usize);
                    let d_e = row(&self.d_e, self.origins.map_or(entry, |all| all[entry] as usize));
                    let d_e = match self.a {
                        Some(_) => Vector::splat(simd, d_e[group]),
                        None => lanes.load(d_e, 0),
                    };
                    let x = own + lanes.load(other, 0);
                    g = g + d_e.when(x.above(0.0), d_e * SLOPE);
                }
                if let Some(a) = self.a {
                    (g * own).add_to(&mut d_a[..end], at);
                    g = g * lanes.load(a, 0);
                }
                g.add_to(&mut d_own[..end], at);
            }
        }
    }
}
