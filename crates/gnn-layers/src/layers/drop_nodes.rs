//! Dropout of whole rows.

use gnn_kernels::{Epilogue, Matrix, Set, View, ViewMut, Write, aggregate};
use graph_core::Csr;

use crate::{Grads, Held, Input, Layer, Noise, Pass};

/// DropNode (Feng et al. 2020): training zeroes whole rows, and inference scales all of them by the
/// share that training keeps. `Y = D X` and `∂X = D ∂Y`, for a diagonal `D`.
#[derive(Clone, Copy, Debug)]
pub struct DropNodes(pub Noise);

impl DropNodes {
    fn scale(self, pass: Pass, y: ViewMut, write: Write, x: View, epilogue: Epilogue) {
        let (mask, kept) = (self.0.draw(pass.mode), 1.0 - self.0.rate);
        let mut diagonal = Csr::with_capacity(x.nrows(), x.nrows());
        for (row, &node) in (0..).zip(&pass.nodes[..x.nrows()]) {
            diagonal.push_row([(row, kept * mask.map_or(1.0, |mask| mask.factor(node, 0)))]);
        }
        aggregate(y, write, diagonal.view(), x, epilogue);
    }
}

impl Layer for DropNodes {
    fn hops(&self) -> usize {
        0
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let mut y = pass.buffers.matrix(x.nrows(), x.ncols());
        self.scale(pass, y.view_mut(), Set, x.dense(pass.buffers).view(), epilogue);
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        if let Some((d_x, write)) = d.input(x.nrows()) {
            self.scale(pass, d_x, write, d_y.view(), Epilogue::NONE);
        }
    }
}
