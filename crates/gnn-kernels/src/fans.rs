//! RED-GNN's messages: one for each fan, weighted by a gate that knows the query.

use graph_core::Reach;
use pulp::Simd;

use crate::{
    View, ViewMut,
    vector::{Vector, row, row_mut, steps},
};

/// The inner width of the gate.
pub const GATE_WIDTH: usize = 8;
type Inner = [f32; GATE_WIDTH];

/// For the fan of row `u` and relation `r`, under a query for the relation `q`:
///
/// ```text
/// (1) α = σ(w · ReLU(own_u + terms_r + terms′_q) + b)
/// (2) Y_v += α (X_u + Z_r)      for each target v
/// (2a) g = Σ_v ∂Y_v      ∂X_u += α g      ∂Z_r += α g      ∂α = g · (X_u + Z_r)
/// ```
/// These kernels use one thread, since the callers run several batches side by side.
#[derive(Clone, Copy, Debug)]
pub struct Fans<'a> {
    /// The graph. The rows that send are the first, one for each row of `x`.
    pub reach: &'a Reach,
    /// Their states.
    pub x: View<'a>,
    /// A row for each relation, and one for the loop.
    pub z: View<'a>,
    /// [`GATE_WIDTH`] values for each row of `x`.
    pub own: &'a [f32],
    /// Twice as many for each row of `z`: as the relation of an edge, and then of a query.
    pub terms: &'a [f32],
    /// `w`, and then `b`.
    pub gate: &'a [f32],
}

/// Where [`send_backward`] adds, each shaped like its part of [`Fans`].
#[derive(Debug)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct FanGradients<'a> {
    pub x: ViewMut<'a>,
    pub z: ViewMut<'a>,
    pub own: &'a mut [f32],
    pub terms: &'a mut [f32],
    pub gate: &'a mut [f32],
}

/// Runs `$strip::<_, N>` on each strip of at most four vectors, which stay in registers.
macro_rules! for_strips {
    ($simd:ident, $fans:ident . $strip:ident ($($argument:expr),*)) => {
        for start in steps($simd, $fans.x.ncols()).step_by(4) {
            match steps($simd, $fans.x.ncols() - start).count() {
                1 => $fans.$strip::<_, 1>($simd, start, $($argument),*),
                2 => $fans.$strip::<_, 2>($simd, start, $($argument),*),
                3 => $fans.$strip::<_, 3>($simd, start, $($argument),*),
                _ => $fans.$strip::<_, 4>($simd, start, $($argument),*),
            }
        }
    };
}

/// Adds the messages to `y`, and returns `α` of each fan.
pub fn send(mut y: ViewMut, fans: Fans) -> Vec<f32> {
    assert_eq!([y.ncols(), fans.z.ncols()], [fans.x.ncols(); 2], "widths of the states");
    let mut alpha = vec![0.0; fans.reach.fans(0..fans.x.nrows()).len()];
    vectorized!(width GATE_WIDTH, |simd| fans.open(simd, &mut alpha));
    vectorized!(|simd| for_strips!(simd, fans.push(&mut y, &alpha)));
    alpha
}

/// The gradient of [`send`].
pub fn send_backward(mut d: FanGradients, fans: Fans, alpha: &[f32], d_y: View) {
    assert_eq!((d.x.dim(), d.z.dim()), (fans.x.dim(), fans.z.dim()), "shapes of the gradients");
    let mut d_alpha = vec![0.0; alpha.len()];
    vectorized!(|simd| for_strips!(simd, fans.pull(&mut d, (alpha, &mut d_alpha), d_y)));
    vectorized!(width GATE_WIDTH, |_simd| fans.open_backward(&mut d, alpha, &d_alpha));
}

#[inline(always)]
fn each(value: impl Fn(usize) -> f32) -> Inner {
    let mut values = [0.0; GATE_WIDTH];
    for k in 0..GATE_WIDTH {
        values[k] = value(k);
    }
    values
}

#[inline(always)]
fn inner(values: &[f32], at: usize) -> Inner {
    values.as_chunks().0[at]
}

#[inline(always)]
fn add_inner(values: &mut [f32], at: usize, more: Inner) {
    let old = inner(values, at);
    values.as_chunks_mut().0[at] = each(|k| old[k] + more[k]);
}

#[inline(always)]
fn load<S: Simd, const N: usize>(simd: S, values: &[f32], start: usize) -> [Vector<S>; N] {
    let mut vectors = [Vector::splat(simd, 0.0); N];
    for v in 0..N {
        vectors[v] = Vector::load(simd, values, start + v * S::F32_LANES);
    }
    vectors
}

#[inline(always)]
fn add<S: Simd, const N: usize>(vectors: [Vector<S>; N], values: &mut [f32], start: usize) {
    for v in 0..N {
        vectors[v].add_to(values, start + v * S::F32_LANES);
    }
}

impl Fans<'_> {
    /// The terms of (1) that all fans of row `u` share.
    #[inline(always)]
    fn shared(self, u: usize) -> Inner {
        let (own, asked) = (inner(self.own, u), inner(self.terms, 2 * self.reach.asked(u) + 1));
        each(|k| own[k] + asked[k])
    }

    #[inline(always)]
    fn hidden(self, shared: Inner, fan: usize) -> Inner {
        let own = inner(self.terms, 2 * self.reach.relation(fan));
        each(|k| if shared[k] + own[k] > 0.0 { shared[k] + own[k] } else { 0.0 })
    }

    #[inline(always)]
    fn open<S: Simd>(self, simd: S, alpha: &mut [f32]) {
        let (w, b) = (inner(self.gate, 0), self.gate[GATE_WIDTH]);
        for u in 0..self.x.nrows() {
            let shared = self.shared(u);
            for fan in self.reach.fans(u..u + 1) {
                let hidden = self.hidden(shared, fan);
                let p = each(|k| w[k] * hidden[k]);
                alpha[fan] = ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]));
            }
        }
        for at in steps(simd, alpha.len()) {
            (Vector::load(simd, alpha, at) + b).sigmoid().store(alpha, at); // (1)
        }
    }

    #[inline(always)]
    fn open_backward(self, d: &mut FanGradients, alpha: &[f32], d_alpha: &[f32]) {
        let (w, mut d_w, mut d_b) = (inner(self.gate, 0), [0.0; GATE_WIDTH], 0.0);
        for u in 0..self.x.nrows() {
            let (shared, mut d_shared) = (self.shared(u), [0.0; GATE_WIDTH]);
            for fan in self.reach.fans(u..u + 1) {
                let (hidden, d_logit) =
                    (self.hidden(shared, fan), d_alpha[fan] * alpha[fan] * (1.0 - alpha[fan]));
                let d_sum = each(|k| if hidden[k] > 0.0 { d_logit * w[k] } else { 0.0 });
                add_inner(d.terms, 2 * self.reach.relation(fan), d_sum);
                d_shared = each(|k| d_shared[k] + d_sum[k]);
                (d_w, d_b) = (each(|k| d_w[k] + d_logit * hidden[k]), d_b + d_logit);
            }
            add_inner(d.own, u, d_shared);
            add_inner(d.terms, 2 * self.reach.asked(u) + 1, d_shared);
        }
        add_inner(d.gate, 0, d_w);
        d.gate[GATE_WIDTH] += d_b;
    }

    #[inline(always)]
    fn push<S: Simd, const N: usize>(self, simd: S, start: usize, y: &mut ViewMut, alpha: &[f32]) {
        for u in 0..self.x.nrows() {
            let x = load::<S, N>(simd, row(&self.x, u), start);
            for fan in self.reach.fans(u..u + 1) {
                let mut message = load::<S, N>(simd, row(&self.z, self.reach.relation(fan)), start);
                for v in 0..N {
                    message[v] = (message[v] + x[v]) * alpha[fan];
                }
                for &target in self.reach.targets(fan..fan + 1) {
                    add(message, row_mut(y, target as usize), start); // (2)
                }
            }
        }
    }

    /// (2a).
    #[inline(always)]
    fn pull<S: Simd, const N: usize>(
        self,
        simd: S,
        start: usize,
        d: &mut FanGradients,
        (alpha, d_alpha): (&[f32], &mut [f32]),
        d_y: View,
    ) {
        let zero = Vector::splat(simd, 0.0);
        for u in 0..self.x.nrows() {
            let (x, mut d_x) = (load::<S, N>(simd, row(&self.x, u), start), [zero; N]);
            for fan in self.reach.fans(u..u + 1) {
                let (relation, mut g, mut along) = (self.reach.relation(fan), [zero; N], zero);
                for &target in self.reach.targets(fan..fan + 1) {
                    let more = load::<S, N>(simd, row(&d_y, target as usize), start);
                    for v in 0..N {
                        g[v] = g[v] + more[v];
                    }
                }
                let z = load::<S, N>(simd, row(&self.z, relation), start);
                for v in 0..N {
                    along = g[v].mul_add(x[v] + z[v], along);
                    g[v] = g[v] * alpha[fan];
                    d_x[v] = d_x[v] + g[v];
                }
                d_alpha[fan] += along.sum();
                add(g, row_mut(&mut d.z, relation), start);
            }
            add(d_x, row_mut(&mut d.x, u), start);
        }
    }
}
