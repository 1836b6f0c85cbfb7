//! Graph convolution.

use gnn_kernels::{Epilogue, Matrix, aggregate};

use crate::{Grads, Held, Input, Layer, Layout, Linear, Pass, Shape, propagate, propagate_back};

/// Graph convolution (Kipf & Welling 2017, eq. 2), where `Â` is the block's weights.
///
/// `Y = Â X W + b` is computed in whichever order is cheaper, around a [`Linear`] for `W`:
///
/// ```text
/// (1) P = X W         (2) Y = Â P + b     (2a) ∂P = Âᵀ ∂Y     (2b) ∂b = Σᵢ ∂Yᵢ
/// (3) S = Â X         (4) Y = S W + b     (3a) ∂X = Âᵀ ∂S
/// ```
/// Where `X` is constant, `S` is computed once. Time `O(nnz(X)·d_out + nnz(Â)·d_out)` at most.
/// Unlike the paper, it may have a bias.
#[derive(Debug)]
pub struct Gcn {
    linear: Linear,
    hops: usize,
    s: Option<Matrix>, // destinations × d_in
}

/// Gathering a value costs about as much as this many multiply-adds of a dense product.
const GATHER_COST: usize = 10;

impl Gcn {
    /// Declares `{name}.weight` and `{name}.bias`.
    pub fn new(layout: &mut Layout, name: &str, shape: Shape) -> Self {
        Self { linear: Linear::new(layout, name, shape), hops: 1, s: None }
    }

    /// `Âᵏ` in place of `Â`, which makes it SGC (Wu et al. 2019, eq. 7).
    ///
    /// # Panics
    /// If `k` is 0.
    pub fn power(self, k: usize) -> Self {
        assert!(k > 0, "a convolution has at least one hop");
        Self { hops: k, ..self }
    }

    fn aggregates_first(&self, pass: Pass, x: Input) -> bool {
        let (d_in, d_out) = self.linear.widths();
        let edges: usize = pass.blocks.iter().map(|block| block.edge_count()).sum();
        let cost = |width, rows| GATHER_COST * edges * width + rows * d_in * d_out;
        // `S` must be kept for the backward pass, so it has to win by a margin.
        !x.is_sparse() && 11 * cost(d_in, pass.destinations(x)) < 10 * cost(d_out, x.nrows())
    }
}

impl Layer for Gcn {
    fn hops(&self) -> usize {
        self.hops
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        if let Some(s) = x.propagated_once(pass) {
            self.linear.forward(pass, s.into(), epilogue) // (4)
        } else if self.aggregates_first(pass, x) {
            let s = propagate(pass.buffers, pass.blocks, x.dense(pass.buffers), Epilogue::NONE); // (3)
            let y = self.linear.forward(pass, s.view().into(), epilogue); // (4)
            self.s = pass.keep(s);
            y
        } else {
            let (mut product, b) = self.linear.split_bias();
            let p = product.forward(pass, x, Epilogue::NONE); // (1)
            self.s = None;
            propagate(pass.buffers, pass.blocks, Held::Owned(p), pass.biased(epilogue, b)) // (2)
        }
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        if let Some(s) = x.propagated_once(pass) {
            self.linear.backward(pass, s.into(), d_y, d);
        } else if let Some(s) = self.s.take() {
            let mut inner = d.inner_if_wanted(&s);
            self.linear.backward(pass, s.view().into(), d_y, &mut inner);
            drop(s);
            let d_s = Held::Owned(inner.into_input());
            if let Some((d_x, write)) = d.input(x.nrows()) {
                let d_s = propagate_back(pass.buffers, &pass.blocks[1..], d_s);
                aggregate(d_x, write, pass.block().transposed(), d_s.view(), Epilogue::NONE); // (3a)
            }
        } else {
            let (mut product, b) = self.linear.split_bias();
            d.add_bias(b, d_y.view()); // (2b)
            let d_p = propagate_back(pass.buffers, pass.blocks, d_y); // (2a)
            product.backward(pass, x, d_p, d);
        }
    }
}
