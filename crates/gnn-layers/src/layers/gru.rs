//! The gated recurrent unit.

use gnn_kernels::{Epilogue, Matrix, View, gru, gru_backward};
use ndarray::Axis;

use crate::{Layer, Layout, Linear, Param, Params, Pass, Shape};

/// A GRU (Cho et al. 2014), whose gates are described at [`gru`]. The old state may have fewer rows
/// than the input; the others start from 0 and cost half as much. One unit can serve many steps,
/// since the caller keeps each step's [`Gates`].
#[derive(Clone, Copy, Debug)]
pub struct Gru {
    input: Linear,
    state: Linear,
    b: Param,
}

/// What one step of a [`Gru`] keeps for its gradient.
#[derive(Debug)]
pub struct Gates {
    gates: Matrix,
    of_state: Matrix,
}

impl Gru {
    /// Declares `{name}.input`, `{name}.state` and `{name}.bias`.
    pub fn new(layout: &mut Layout, name: &str, input: usize, width: usize) -> Self {
        Self {
            input: Linear::new(layout, &format!("{name}.input"), Shape::new(input, 3 * width)),
            state: Linear::new(
                layout,
                &format!("{name}.state"),
                Shape::new(width, 3 * width).unbiased(),
            ),
            b: layout.bias(name, width),
        }
    }

    /// The new state.
    pub fn forward(mut self, pass: Pass, x: View, h: View) -> (Matrix, Gates) {
        let mut gates = self.input.forward(pass, x.into(), Epilogue::NONE);
        let of_state = self.state.forward(pass, h.into(), Epilogue::NONE);
        let (mut y, b) = (pass.buffers.matrix(x.nrows(), h.ncols()), pass.params.slice(self.b));
        let [(y_old, y_new), (old, new)] =
            [&mut y, &mut gates].map(|it| it.view_mut().split_at(Axis(0), h.nrows()));
        gru(y_old, old, Some([h.view(), of_state.view()]), b);
        gru(y_new, new, None, b);
        (y, Gates { gates, of_state })
    }

    /// `∂X` and `∂H`.
    pub fn backward(
        mut self,
        pass: Pass,
        [x, h]: [View; 2],
        Gates { mut gates, mut of_state }: Gates,
        d_y: View,
        grads: &mut Params,
    ) -> [Matrix; 2] {
        let (mut d_h, b) = (pass.buffers.matrix(h.nrows(), h.ncols()), pass.params.slice(self.b));
        let ((old, new), (d_old, d_new)) =
            (gates.view_mut().split_at(Axis(0), h.nrows()), d_y.split_at(Axis(0), h.nrows()));
        let past = Some((h, of_state.view_mut(), d_h.view_mut()));
        gru_backward(old, past, (b, grads.slice_mut(self.b)), d_old);
        gru_backward(new, None, (b, grads.slice_mut(self.b)), d_new);
        [
            self.input.back(pass, x, gates.view(), grads, None),
            self.state.back(pass, h, of_state.view(), grads, Some(d_h)),
        ]
    }
}
