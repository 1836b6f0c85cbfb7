//! GraphSAGE.

use gnn_kernels::{Epilogue, Matrix, maximum, maximum_backward};
use serde::{Deserialize, Serialize};

use crate::{Gcn, Grads, Held, Input, Layer, Layout, Linear, Pass, Residual, Shape};

/// How GraphSAGE sums up a node's neighbours. With none, the summary is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Aggregator {
    /// By the block's weights, which should be row-normalised with no loops added.
    Mean,
    /// The largest value in each column. A sparse input is made dense for it.
    Max,
}

/// GraphSAGE (Hamilton et al. 2017, algorithm 1): `Yᵢ = Xᵢ W_self + aggregate(Xⱼ) W_neighbors + b`.
///
/// Declares the linear maps `{name}.self`, with the bias, and `{name}.neighbors`. As in PyTorch
/// Geometric, the output is not scaled to unit length.
pub fn sage(layout: &mut Layout, name: &str, shape: Shape, aggregator: Aggregator) -> Residual {
    let own = Some(Linear::new(layout, &format!("{name}.self"), shape));
    let (name, shape) = (format!("{name}.neighbors"), shape.unbiased());
    match aggregator {
        Aggregator::Mean => Residual::new(Gcn::new(layout, &name, shape), own),
        Aggregator::Max => {
            Residual::new(MaxConv { linear: Linear::new(layout, &name, shape), s: None }, own)
        }
    }
}

/// ```text
/// (1) Sᵢ = maxⱼ Xⱼ     (1a) ∂Xⱼ = Σᵢ ∂Sᵢ where Xⱼ = Sᵢ, shared among ties
/// (2) Y = S W
/// ```
struct MaxConv {
    linear: Linear,
    s: Option<Matrix>, // destinations × d_in
}

impl Layer for MaxConv {
    fn hops(&self) -> usize {
        1
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let mut s = pass.buffers.matrix(pass.destinations(x), x.ncols());
        maximum(s.view_mut(), pass.block(), x.dense(pass.buffers).view()); // (1)
        let y = self.linear.forward(pass, s.view().into(), epilogue); // (2)
        self.s = pass.keep(s);
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let s = self.s.take().expect("a training pass comes first");
        let mut inner = d.inner_if_wanted(&s);
        self.linear.backward(pass, s.view().into(), d_y, &mut inner); // (2)
        let mut d_s = inner.into_input();
        if let Some((d_x, write)) = d.input(x.nrows()) {
            let x = x.dense(pass.buffers);
            maximum_backward(d_x, write, pass.block(), [x.view(), s.view()], d_s.view_mut()); // (1a)
        }
    }
}
