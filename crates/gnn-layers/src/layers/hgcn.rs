//! Hyperbolic graph convolution, on the Poincaré ball.

use std::ops::Range;

use gnn_kernels::{Epilogue, Matrix, Set, for_parts, with_vectors};
use ndarray::s;

use crate::{
    Diffusion, Grads, Held, Init, Input, Layer, Layout, Linear, Param, Pass, Shape, Stack,
};

/// A layer of HGCN (Chami et al. 2019) as the authors released it: on the Poincaré ball, without
/// attention. The block's weights should be row-normalised, with loops.
///
/// A point `x` of the ball is held as `log(x)`, its tangent vector at the origin. The paper's `exp`
/// and `log` between steps then cancel, and precision is not lost near the boundary:
///
/// ```text
/// Y = Â · log(exp(X W) ⊕ exp(b))
/// ```
/// Declares `{name}.weight`, `{name}.bias` and `{name}.log_curvature`. Unlike the authors' code,
/// dropout is left to act on values rather than on `W`.
pub fn hgcn(layout: &mut Layout, name: &str, shape: Shape) -> Stack {
    Stack::new(Linear::new(layout, name, shape.unbiased()))
        .then(MobiusBias::new(layout, name, shape.output))
        .then(Diffusion::page_rank(1, 0.0))
}

/// `Yᵢ = log(exp(Xᵢ) ⊕ exp(b))` in the ball of curvature `−c`, where `c = e^θ` stays positive.
///
/// The result lies in the plane of `Xᵢ` and `b`, so only its two coefficients need hyperbolic
/// arithmetic, and that is done in `f64`:
///
/// ```text
/// (1) U = c Xᵢ·Xᵢ    T = c Xᵢ·b    V = c b·b     (1a) ∂θ = U ∂U + T ∂T + V ∂V
/// (2) Yᵢ = λ(U, T, V) Xᵢ + μ(U, T, V) b          (2a) ∂Xᵢ = λ ∂Yᵢ + c (2 ∂U Xᵢ + ∂T b)
///                                                (2b) ∂b = μ ∂Yᵢ + c (2 ∂V b + ∂T Xᵢ)
/// ```
#[derive(Debug)]
pub struct MobiusBias {
    b: Param,
    theta: Param,
    /// For each row of the last pass.
    sums: Vec<MobiusSum>,
}

/// Points are kept within this share of the ball's radius, as in the authors' code.
const EDGE: f64 = 1.0 - 4e-3;
/// Below this squared norm the ratios are `0 / 0`, and the first terms of their series take over.
const SMALL: f64 = 1e-8;
/// Roughly what the coefficients of one row cost.
const ROW_CYCLES: usize = 250;
/// The rows that stay in cache between the passes over them.
const TILE: usize = 32;

impl MobiusBias {
    /// Declares `{name}.bias` and `{name}.log_curvature`, which has no weight decay.
    pub fn new(layout: &mut Layout, name: &str, width: usize) -> Self {
        let b = layout.bias(name, width);
        let decay = std::mem::take(&mut layout.weight_decay);
        let theta = layout.weight(&format!("{name}.log_curvature"), (1, 1), Init::Constant(0.0));
        layout.weight_decay = decay;
        Self { b, theta, sums: Vec::new() }
    }

    fn ball<'a>(&self, pass: Pass<'a>) -> Ball<'a> {
        let (b, c) = (pass.params.slice(self.b), f64::from(pass.params.slice(self.theta)[0]).exp());
        let v = c * dot(b, b);
        Ball { b, c, v, g: exp_ratio(v) }
    }
}

impl Layer for MobiusBias {
    fn hops(&self) -> usize {
        0
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let (ball, width) = (self.ball(pass), x.ncols());
        let mut y = pass.buffers.matrix(x.nrows(), width);
        let x = x.dense(pass.buffers);
        self.sums.resize(y.nrows(), MobiusSum::default());
        let (cycles, outputs) =
            (y.nrows() * (ROW_CYCLES + width), (y.view_mut(), &mut self.sums[..]));
        for_parts(outputs.1.len(), cycles, outputs, &mut [], |rows, (y, sums), _| {
            let (x, y) = (part(&x, rows), y.into_slice().expect("whole rows"));
            // In passes, so that one row's chain of divisions need not wait for another's.
            for (x, (y, sums)) in
                x.chunks(TILE * width).zip(y.chunks_mut(TILE * width).zip(sums.chunks_mut(TILE)))
            {
                with_vectors(
                    #[inline(always)]
                    || {
                        for (x, sum) in x.chunks_exact(width).zip(&mut *sums) {
                            (sum.u, sum.t) = (ball.c * dot(x, x), ball.c * dot(x, ball.b)); // (1)
                        }
                        sums.iter_mut().for_each(|sum| sum.f = exp_ratio(sum.u));
                        sums.iter_mut().for_each(|sum| *sum = ball.add_to(sum));
                        for ((y, x), sum) in
                            y.chunks_exact_mut(width).zip(x.chunks_exact(width)).zip(sums)
                        {
                            let [lambda, mu] = sum.coefficients().map(|value| value as f32);
                            for ((y, x), b) in y.iter_mut().zip(x).zip(ball.b) {
                                *y = lambda * x + mu * b; // (2)
                            }
                        }
                    },
                );
            }
        });
        epilogue.apply(y.view_mut());
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let (ball, width, n) = (self.ball(pass), x.ncols(), x.nrows());
        let (mut unwanted, mut d_b_theta) = (None, vec![0.0; width + 1]);
        let x = x.dense(pass.buffers);
        let (d_x, write) = d
            .input(n)
            .unwrap_or_else(|| (unwanted.insert(pass.buffers.matrix(n, width)).view_mut(), Set));
        for_parts(n, n * (ROW_CYCLES + width), d_x, &mut d_b_theta, |rows, d_x, totals| {
            let d_x = d_x.into_slice().expect("whole rows").chunks_exact_mut(width);
            let [x, d_y] = [&x, &d_y].map(|all| part(all, rows.clone()).chunks_exact(width));
            with_vectors(
                #[inline(always)]
                || {
                    for ((d_x, sum), (x, d_y)) in d_x.zip(&self.sums[rows]).zip(x.zip(d_y)) {
                        let [d_u, d_t, d_v] = sum.backward([dot(d_y, x), dot(d_y, ball.b)]);
                        totals[width] += (sum.u * d_u + sum.t * d_t + ball.v * d_v) as f32; // (1a)
                        let [lambda, mu] = sum.coefficients().map(|value| value as f32);
                        let [of_x, across, of_b] =
                            [2.0 * d_u, d_t, 2.0 * d_v].map(|value| (ball.c * value) as f32);
                        if write == Set {
                            d_x.fill(0.0);
                        }
                        let inputs = d_y.iter().zip(x).zip(ball.b);
                        for ((d_x, d_b), ((d_y, x), b)) in
                            d_x.iter_mut().zip(&mut *totals).zip(inputs)
                        {
                            *d_x += lambda * d_y + of_x * x + across * b; // (2a)
                            *d_b += mu * d_y + of_b * b + across * x; // (2b)
                        }
                    }
                },
            );
        });
        d.add(self.theta, d_b_theta.pop());
        d.add(self.b, d_b_theta);
    }
}

/// What all rows share.
struct Ball<'a> {
    b: &'a [f32],
    c: f64,
    v: f64,
    g: [f64; 2],
}

/// `p ⊕ q` in the unit ball, for `p = f √c x` and `q = g √c b`, and its `log`:
///
/// ```text
/// p ⊕ q = (A p + B q) / D      A = 1 + 2 p·q + q·q      B = 1 − p·p      D = 1 + 2 p·q + (p·p)(q·q)
/// N = |p ⊕ q|² = (p·p + 2 p·q + q·q) / D                λ = h A f / D    μ = h B g / D
/// ```
/// `f`, `g` and `h` each hold a ratio and its derivative.
#[derive(Clone, Copy, Debug, Default)]
struct MobiusSum {
    u: f64,
    t: f64,
    v: f64,
    f: [f64; 2],
    g: [f64; 2],
    h: [f64; 2],
    pp: f64,
    qq: f64,
    a: f64,
    d: f64,
    n: f64,
}

impl Ball<'_> {
    /// From `U`, `T` and `f`.
    fn add_to(&self, &MobiusSum { u, t, f, .. }: &MobiusSum) -> MobiusSum {
        let (v, g) = (self.v, self.g);
        let (pp, pq, qq) = (f[0] * f[0] * u, f[0] * g[0] * t, g[0] * g[0] * v);
        let d = 1.0 + 2.0 * pq + pp * qq;
        let n = (pp + 2.0 * pq + qq) / d;
        MobiusSum { u, t, v, f, g, h: log_ratio(n), pp, qq, a: 1.0 + 2.0 * pq + qq, d, n }
    }
}

impl MobiusSum {
    /// `λ` and `μ`.
    fn coefficients(&self) -> [f64; 2] {
        [self.a * self.f[0], (1.0 - self.pp) * self.g[0]].map(|part| self.h[0] * part / self.d)
    }

    /// `∂U`, `∂T` and `∂V`, from `∂λ` and `∂μ`.
    fn backward(&self, [d_lambda, d_mu]: [f64; 2]) -> [f64; 3] {
        let Self { u, t, v, f: [f, f_slope], g: [g, g_slope], h: [h, h_slope], pp, qq, a, d, n } =
            *self;
        let (b, scale) = (1.0 - pp, h / d);
        let d_scale = d_lambda * a * f + d_mu * b * g;
        let (d_a, d_b) = (d_lambda * scale * f, d_mu * scale * g);
        let d_n = d_scale / d * h_slope;
        let d_d = -(d_scale * scale + d_n * n) / d;
        let d_pp = d_n / d + d_d * qq - d_b;
        let d_pq = 2.0 * (d_n / d + d_d + d_a);
        let d_qq = d_n / d + d_d * pp + d_a;
        let d_f = d_lambda * scale * a + 2.0 * d_pp * f * u + d_pq * g * t;
        let d_g = d_mu * scale * b + 2.0 * d_qq * g * v + d_pq * f * t;
        [d_pp * f * f + d_f * f_slope, d_pq * f * g, d_qq * g * g + d_g * g_slope]
    }
}

/// `|exp(x)| / |x| = tanh r / r` as a function of `r²`, and its derivative.
fn exp_ratio(square: f64) -> [f64; 2] {
    let r = square.sqrt();
    let norm = (1.0 - 2.0 / ((2.0 * r).exp() + 1.0)).min(EDGE);
    let slope = if norm < EDGE { 1.0 - norm * norm } else { 0.0 };
    if square < SMALL { [1.0, -1.0 / 3.0] } else { ratio(norm, slope, r) }
}

/// `|log(p)| / |p| = artanh r / r` as a function of `r²`, and its derivative.
fn log_ratio(square: f64) -> [f64; 2] {
    let r = square.sqrt();
    let norm = 0.5 * ((1.0 + r.min(EDGE)) / (1.0 - r.min(EDGE))).ln();
    let slope = if r < EDGE { (1.0 - square).recip() } else { 0.0 };
    if square < SMALL { [1.0, 1.0 / 3.0] } else { ratio(norm, slope, r) }
}

/// `norm / r` and its derivative in `r²`, given the derivative of `norm` in `r`.
fn ratio(norm: f64, slope: f64, r: f64) -> [f64; 2] {
    [norm / r, (slope - norm / r) / (2.0 * r * r)]
}

fn part<'a>(x: &'a Held, rows: Range<usize>) -> &'a [f32] {
    x.view().slice_move(s![rows, ..]).to_slice().expect("whole rows")
}

/// In several chains, which the compiler turns into vectors.
#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|k| sums[k] + f64::from(a[k]) * f64::from(b[k]));
    }
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| f64::from(a) * f64::from(b));
    (0..4).map(|k| sums[k] + sums[k + 4]).chain(rest).sum()
}
