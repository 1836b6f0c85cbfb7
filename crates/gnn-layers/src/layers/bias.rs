//! A bias by itself.

use gnn_kernels::{Epilogue, Matrix};

use crate::{Grads, Held, Input, Layer, Param, Pass};

/// `Y = inner(X) + b`, added in the inner layer's last kernel. That layer must have no bias there.
#[derive(Debug)]
pub struct Biased<L>(pub L, pub Option<Param>);

impl<L: Layer> Layer for Biased<L> {
    fn hops(&self) -> usize {
        self.0.hops()
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        self.0.forward(pass, x, pass.biased(epilogue, self.1))
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        d.add_bias(self.1, d_y.view());
        self.0.backward(pass, x, d_y, d);
    }
}
