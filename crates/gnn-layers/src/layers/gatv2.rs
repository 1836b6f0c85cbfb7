//! Dynamic graph attention.

use gnn_kernels::{Epilogue, Matrix, Scores, scores_backward};
use graph_core::Side;

use crate::{Grads, Heads, Held, Input, Layer, Layout, Linear, Param, Pass, Shape};

/// GATv2 (Brody et al. 2022, eq. 7): as [`Gat`](crate::Gat), but `a` comes after the LeakyReLU,
/// so that different nodes can rank the same neighbours differently.
///
/// ```text
/// (1) U = X W_from + b_from                     U: sources × (heads · width)
/// (2) V = X W_to + b_to                         V: destinations × (heads · width)
/// (3) eᵢⱼ = a · LeakyReLU(Vᵢ + Uⱼ)              for each head, as is (4)
/// (4) Yᵢ = Σⱼ dropout(softmaxⱼ eᵢⱼ) Uⱼ + b
/// ```
/// `Vᵢ + Uⱼ` is computed again in the backward pass, and never stored.
#[derive(Debug)]
pub struct Gatv2 {
    from: Linear,
    to: Linear,
    a: Param, // heads × width
    b: Option<Param>,
    heads: Heads,
    kept: Option<[Matrix; 3]>, // U, V, and the coefficients: edges × heads
}

impl Gatv2 {
    /// Declares the linear maps `{name}.from` and `{name}.to`, `{name}.attention` and `{name}.bias`.
    ///
    /// # Panics
    /// Unless the heads divide `shape.output`.
    pub fn new(layout: &mut Layout, name: &str, shape: Shape, heads: Heads) -> Self {
        let [from, to] =
            ["from", "to"].map(|end| Linear::new(layout, &format!("{name}.{end}"), shape));
        let a = heads.declare(layout, &format!("{name}.attention"), shape);
        Self { from, to, a, b: shape.declare_bias(layout, name), heads, kept: None }
    }

    fn scores<'a>(&self, pass: Pass<'a>, u: &'a Matrix, v: &'a Matrix) -> Scores<'a> {
        let a = Some(pass.params.slice(self.a));
        Scores { to: v.view(), from: u.view(), a, heads: self.heads.count }
    }
}

impl Layer for Gatv2 {
    fn hops(&self) -> usize {
        1
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let u = self.from.forward(pass, x, Epilogue::NONE); // (1)
        let v = self.to.forward(pass, x.top(pass.destinations(x)), Epilogue::NONE); // (2)
        let scores = self.scores(pass, &u, &v); // (3)
        let [y, alpha] = self.heads.attend(pass, &u, scores, pass.biased(epilogue, self.b)); // (4)
        self.kept = pass.keep([u, v, alpha]);
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let [u, v, alpha] = self.kept.take().expect("a training pass comes first");
        d.add_bias(self.b, d_y.view());
        let [mut d_u, d_e] = self.heads.attend_backward(pass, &u, alpha, d_y); // (4)
        let mut d_v = pass.buffers.zeros(v.nrows(), v.ncols());
        for end in [(d_v.view_mut(), Side::Forward), (d_u.view_mut(), Side::Transposed)] {
            let d_a = d.params.slice_mut(self.a);
            scores_backward(end, d_a, self.scores(pass, &u, &v), pass.block(), d_e.view()); // (3)
        }
        drop((u, v));
        self.from.backward(pass, x, Held::Owned(d_u), d); // (1)
        self.to.backward(pass, x.top(d_v.nrows()), Held::Owned(d_v), d); // (2)
    }
}
