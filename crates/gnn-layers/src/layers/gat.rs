//! Graph attention.

use gnn_kernels::{
    Add, Attention, Epilogue, Matrix, Scores, Set, View, attend, attend_backward, matmul,
    scores_backward,
};
use graph_core::Side;
use ndarray::{Axis, s};

use crate::{Grads, Held, Init, Input, Layer, Layout, Linear, Noise, Param, Pass, Shape};

/// Graph attention (Veličković et al. 2018, eqs. 3 to 5) with its heads side by side. `j` ranges
/// over the block's edges into `i`, so the block should have loops; its weights are not used.
///
/// ```text
/// (1) Z = X W                                   Z: sources × (heads · width)
/// (2) [t, f] = Z A     (2a) ∂A = Zᵀ ∂[t, f]     A holds each head's a_to and a_from
///                      (2b) ∂Z += ∂[t, f] Aᵀ    t, f: sources × heads
/// (3) eᵢⱼ = LeakyReLU(tᵢ + fⱼ)                  for each head, as is (4)
/// (4) Yᵢ = Σⱼ dropout(softmaxⱼ eᵢⱼ) Zⱼ + b
/// ```
/// Time `O((nnz(X) + edges)·heads·width)`; the coefficients take `edges · heads` of memory.
/// As in PyTorch Geometric and unlike the authors' code, `Z` has no dropout of its own.
#[derive(Debug)]
pub struct Gat {
    linear: Linear,
    /// `a_to` and `a_from`, each heads × width.
    a: [Param; 2],
    b: Option<Param>,
    heads: Heads,
    kept: Option<[Matrix; 3]>, // Z, [t, f], and the coefficients: edges × heads
}

/// How many heads share a layer's output, and the dropout of their coefficients.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Heads {
    pub count: usize,
    pub dropout: Noise,
}

impl Heads {
    /// Declares one row for each head, as wide as its share of `shape.output`.
    pub(super) fn declare(self, layout: &mut Layout, name: &str, shape: Shape) -> Param {
        assert!(shape.output.is_multiple_of(self.count), "the heads divide the output");
        layout.weight(name, (self.count, shape.output / self.count), Init::Glorot)
    }

    pub(super) fn over<'a>(self, pass: Pass<'a>, z: &'a Matrix) -> Attention<'a> {
        Attention { block: pass.block(), z: z.view(), dropout: self.dropout.draw(pass.mode) }
    }

    /// `Y` and the coefficients.
    pub(super) fn attend(
        self,
        pass: Pass,
        z: &Matrix,
        scores: Scores,
        epilogue: Epilogue,
    ) -> [Matrix; 2] {
        let mut y = pass.buffers.matrix(pass.block().destinations(), z.ncols());
        let mut alpha = pass.buffers.matrix(pass.block().edge_count(), self.count);
        attend(y.view_mut(), alpha.view_mut(), self.over(pass, z), scores, epilogue);
        [y, alpha]
    }

    /// `∂Z` through the sum, and `∂e`.
    pub(super) fn attend_backward(
        self,
        pass: Pass,
        z: &Matrix,
        alpha: Matrix,
        d_y: Held,
    ) -> [Matrix; 2] {
        let [mut d_z, mut d_e] =
            [z, &alpha].map(|like| pass.buffers.matrix(like.nrows(), like.ncols()));
        attend_backward(
            d_z.view_mut(),
            d_e.view_mut(),
            self.over(pass, z),
            alpha.view(),
            d_y.view(),
        );
        [d_z, d_e]
    }
}

impl Gat {
    /// Declares `{name}.weight`, `.attention_to`, `.attention_from` and `.bias`.
    ///
    /// # Panics
    /// Unless the heads divide `shape.output`.
    pub fn new(layout: &mut Layout, name: &str, shape: Shape, heads: Heads) -> Self {
        let (linear, b) = Linear::new(layout, name, shape).split_bias();
        let a = ["to", "from"]
            .map(|end| heads.declare(layout, &format!("{name}.attention_{end}"), shape));
        Self { linear, a, b, heads, kept: None }
    }

    /// Where each value of `a_to` and `a_from` stands in `A`, which is zero elsewhere.
    fn places(&self) -> impl Iterator<Item = (Param, usize, [usize; 2])> {
        let (heads, width) = self.a[0].shape();
        let ends = self.a.into_iter().enumerate();
        ends.flat_map(move |(end, a)| {
            (0..heads * width).map(move |k| (a, k, [k, end * heads + k / width]))
        })
    }

    fn attention_matrix(&self, pass: Pass) -> Matrix {
        let mut matrix = pass.buffers.zeros(self.linear.widths().1, 2 * self.heads.count);
        let mut values = matrix.view_mut();
        self.places().for_each(|(a, k, at)| values[at] = pass.params.slice(a)[k]);
        matrix
    }

    fn scores<'a>(&self, pass: Pass, t_f: View<'a>) -> Scores<'a> {
        let (t, from) = t_f.split_at(Axis(1), self.heads.count);
        let to = t.slice_move(s![..pass.block().destinations(), ..]);
        Scores { to, from, a: None, heads: self.heads.count }
    }
}

impl Layer for Gat {
    fn hops(&self) -> usize {
        1
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let z = self.linear.forward(pass, x, Epilogue::NONE); // (1)
        let mut t_f = pass.buffers.matrix(z.nrows(), 2 * self.heads.count);
        matmul(t_f.view_mut(), Set, z.view(), self.attention_matrix(pass).view(), Epilogue::NONE); // (2)
        let scores = self.scores(pass, t_f.view()); // (3)
        let [y, alpha] = self.heads.attend(pass, &z, scores, pass.biased(epilogue, self.b)); // (4)
        self.kept = pass.keep([z, t_f, alpha]);
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let [z, t_f, alpha] = self.kept.take().expect("a training pass comes first");
        d.add_bias(self.b, d_y.view());
        let [mut d_z, d_e] = self.heads.attend_backward(pass, &z, alpha, d_y); // (4)

        let mut d_t_f = pass.buffers.zeros(t_f.nrows(), t_f.ncols());
        let (d_t, d_f) = d_t_f.view_mut().split_at(Axis(1), self.heads.count);
        let d_t = d_t.slice_move(s![..pass.block().destinations(), ..]);
        for end in [(d_t, Side::Forward), (d_f, Side::Transposed)] {
            scores_backward(end, &mut [], self.scores(pass, t_f.view()), pass.block(), d_e.view()); // (3)
        }

        let a = self.attention_matrix(pass);
        let mut d_a = pass.buffers.matrix(a.ncols(), a.nrows());
        // Transposed, since a product is fastest with its wide side last.
        matmul(d_a.view_mut(), Set, d_t_f.view().t(), z.view(), Epilogue::NONE); // (2a)
        let d_a = d_a.view().reversed_axes();
        self.places().for_each(|(a, k, at)| d.params.slice_mut(a)[k] += d_a[at]);
        matmul(d_z.view_mut(), Add, d_t_f.view(), a.view().t(), Epilogue::NONE); // (2b)
        drop(z);
        self.linear.backward(pass, x, Held::Owned(d_z), d); // (1)
    }
}
