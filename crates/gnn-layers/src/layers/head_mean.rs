//! Averaging attention heads.

use gnn_kernels::{Add, Epilogue, Matrix, Set, copy_scaled};
use ndarray::Axis;

use crate::{Grads, Held, Input, Layer, Pass};

/// `Y = Σₕ Xₕ / heads`, where the `Xₕ` are equal groups of columns (Veličković et al. 2018, eq. 6).
/// Holds the number of heads.
#[derive(Clone, Copy, Debug)]
pub struct HeadMean(pub usize);

impl Layer for HeadMean {
    fn hops(&self) -> usize {
        0
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let (width, share) = (x.ncols() / self.0, (self.0 as f32).recip());
        let mut y = pass.buffers.matrix(x.nrows(), width);
        for (h, head) in x.dense(pass.buffers).view().axis_chunks_iter(Axis(1), width).enumerate() {
            let epilogue = if h + 1 == self.0 { epilogue } else { Epilogue::NONE };
            copy_scaled(y.view_mut(), if h == 0 { Set } else { Add }, share, head, epilogue);
        }
        y
    }

    fn backward(&mut self, _: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let Some((mut d_x, write)) = d.input(x.nrows()) else { return };
        for d_head in d_x.axis_chunks_iter_mut(Axis(1), d_y.view().ncols()) {
            copy_scaled(d_head, write, (self.0 as f32).recip(), d_y.view(), Epilogue::NONE);
        }
    }
}
