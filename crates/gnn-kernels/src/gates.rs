//! Gates that mix a new state with an old one.

use pulp::Simd;

use crate::{
    View, ViewMut,
    rows::pass_cycles,
    sphere::inverse_length,
    threads::for_parts,
    vector::{Vector, row, row_mut, steps},
};

/// The thirds of a row of gates, at one column.
#[inline(always)]
fn thirds<S: Simd>(simd: S, values: &[f32], at: usize) -> [Vector<S>; 3] {
    let (first, rest) = values.split_at(values.len() / 3);
    let (second, third) = rest.split_at(first.len());
    [Vector::load(simd, first, at), Vector::load(simd, second, at), Vector::load(simd, third, at)]
}

#[inline(always)]
fn store_thirds<S: Simd>(parts: [Vector<S>; 3], values: &mut [f32], at: usize) {
    let width = values.len() / 3;
    for part in 0..3 {
        parts[part].store(&mut values[part * width..][..width], at);
    }
}

/// The gates of a GRU. `gates` holds `I`, the input's terms, and is left holding `(ρ, z, n)`.
/// `past` is the old state `H` and its terms `P`; without it both are 0.
///
/// ```text
/// ρ = σ(I₁ + P₁)      z = σ(I₂ + P₂)      n = tanh(I₃ + ρ (P₃ + b))      Y = n + z (H − n)
/// ```
pub fn gru(y: ViewMut, gates: ViewMut, past: Option<[View; 2]>, b: &[f32]) {
    assert_eq!((gates.dim(), b.len()), ((y.nrows(), 3 * y.ncols()), y.ncols()), "shapes");
    let (height, cycles) = (y.nrows(), 3 * pass_cycles(gates.dim()));
    for_parts(height, cycles, (y, gates), &mut [], |rows, (mut y, mut gates), _| {
        vectorized!(|simd| for i in rows.clone() {
            let (y, gates) = (row_mut(&mut y, i - rows.start), row_mut(&mut gates, i - rows.start));
            for at in steps(simd, y.len()) {
                let (input, zero) = (thirds(simd, gates, at), Vector::splat(simd, 0.0));
                let (h, p) = match &past {
                    Some([h, p]) => {
                        (Vector::load(simd, row(h, i), at), thirds(simd, row(p, i), at))
                    }
                    None => (zero, [zero; 3]),
                };
                let (reset, z) = ((input[0] + p[0]).sigmoid(), (input[1] + p[1]).sigmoid());
                let n = reset.mul_add(p[2] + Vector::load(simd, b, at), input[2]).tanh();
                z.mul_add(h - n, n).store(y, at);
                store_thirds([reset, z, n], gates, at);
            }
        });
    });
}

/// Turns what [`gru`] left in `gates` into `∂I`, and adds to `∂b`. With a `past`, it also turns `P`
/// into `∂P` and sets the third matrix to `z ∂Y`, the direct part of `∂H`.
pub fn gru_backward(
    gates: ViewMut,
    past: Option<(View, ViewMut, ViewMut)>,
    (b, d_b): (&[f32], &mut [f32]),
    d_y: View,
) {
    assert_eq!(gates.dim(), (d_y.nrows(), 3 * d_y.ncols()), "shape of the gates");
    let (h, written) = past.map(|(h, p, d_h)| (h, (p, d_h))).unzip();
    let cycles = 2 * pass_cycles(gates.dim());
    for_parts(d_y.nrows(), cycles, (gates, written), d_b, |rows, (mut gates, mut past), d_b| {
        vectorized!(|simd| for i in rows.clone() {
            let (own, one) = (i - rows.start, Vector::splat(simd, 1.0));
            let gates = row_mut(&mut gates, own);
            for at in steps(simd, b.len()) {
                let ([reset, z, n], d_y) =
                    (thirds(simd, gates, at), Vector::load(simd, row(&d_y, i), at));
                let (mut gap, mut heard) = (n * -1.0, Vector::load(simd, b, at));
                if let (Some(h), Some((p, _))) = (&h, &mut past) {
                    gap = gap + Vector::load(simd, row(h, i), at);
                    heard = heard + thirds(simd, row_mut(p, own), at)[2];
                }
                let (to_new, to_old) = (d_y * (one - z), d_y * z);
                let d_n = to_new * (one - n * n);
                let (d_heard, d_z) = (d_n * reset, to_new * z * gap);
                let d_reset = d_heard * heard * (one - reset);
                store_thirds([d_reset, d_z, d_n], gates, at);
                d_heard.add_to(d_b, at);
                if let Some((p, d_h)) = &mut past {
                    store_thirds([d_reset, d_z, d_heard], row_mut(p, own), at);
                    to_old.store(row_mut(d_h, own), at);
                }
            }
        });
    });
}

/// `Y = H + U (unit(G) − H)`, where `U = σ(gate)` is left in `gate`.
pub fn time_gate(y: ViewMut, gate: ViewMut, g: View, h: View) {
    assert_eq!([gate.dim(), g.dim(), h.dim()], [y.dim(); 3], "shapes");
    let cycles = 6 * pass_cycles(h.dim());
    for_parts(h.nrows(), cycles, (y, gate), &mut [], |rows, (mut y, mut gate), _| {
        vectorized!(|simd| for i in rows.clone() {
            let (y, gate) = (row_mut(&mut y, i - rows.start), row_mut(&mut gate, i - rows.start));
            let (g, h) = (row(&g, i), row(&h, i));
            let scale = inverse_length(simd, g);
            for at in steps(simd, y.len()) {
                let (u, h) = (Vector::load(simd, gate, at).sigmoid(), Vector::load(simd, h, at));
                u.mul_add(Vector::load(simd, g, at) * scale - h, h).store(y, at);
                u.store(gate, at);
            }
        });
    });
}

/// Sets `∂G`, turns `U` into the gradient of the gate, and `∂Y` into the direct part of `∂H`.
pub fn time_gate_backward([d_g, u, d_y]: [ViewMut; 3], g: View, h: View) {
    assert_eq!([d_g.dim(), u.dim(), d_y.dim(), g.dim()], [h.dim(); 4], "shapes");
    let cycles = 6 * pass_cycles(h.dim());
    for_parts(
        h.nrows(),
        cycles,
        (d_g, (u, d_y)),
        &mut [],
        |rows, (mut d_g, (mut u, mut d_y)), _| {
            vectorized!(|simd| for i in rows.clone() {
                let (own, g, h) = (i - rows.start, row(&g, i), row(&h, i));
                let (d_g, gate, d_y) =
                    (row_mut(&mut d_g, own), row_mut(&mut u, own), row_mut(&mut d_y, own));
                let scale = inverse_length(simd, g);
                for at in steps(simd, g.len()) {
                    let (u, d) = (Vector::load(simd, gate, at), Vector::load(simd, d_y, at));
                    let gap = Vector::load(simd, g, at) * scale - Vector::load(simd, h, at);
                    let to_old = d - d * u;
                    (d * u).store(d_g, at);
                    (to_old * u * gap).store(gate, at);
                    to_old.store(d_y, at);
                }
                crate::sphere::pull_back(simd, d_g, g, scale);
            });
        },
    );
}
