//! Checking a hand-written gradient against finite differences.

use gnn_kernels::{Activation, Buffers, Epilogue};
use graph_core::{Features, Field};
use ndarray::Array2;
use rand::{Rng, RngExt};

use crate::{Batch, Grads, Held, Input, Layer, Layout, Mode, Params, Pass, Role, Stack};

/// A gradient that finite differences contradict.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the gradient of {name}[{index}] is {written}, but finite differences give {measured}")]
#[allow(missing_docs, reason = "the message describes the fields")]
pub struct Mismatch {
    pub name: String,
    pub index: usize,
    pub written: f32,
    pub measured: f64,
}

/// Large steps lose less to rounding, and small ones less to curvature and to kinks.
const STEPS: [f32; 3] = [1e-2, 2e-3, 4e-4];
/// Outputs are good to about 1e-6 in `f32`, which a step of 2e-3 magnifies to 5e-4.
const TOLERANCE: f64 = 2e-3;

/// Checks every gradient of `layer` on `field`, in training, at random parameters.
///
/// The loss is a random linear function of `dropout(tanh(Y))`, so a layer that forgets its
/// epilogue fails too. With dense `features`, the gradient of the input is checked as well.
pub fn check_gradients(
    layer: impl Layer + 'static,
    mut layout: Layout,
    field: &Field,
    features: &Features,
    rng: &mut impl Rng,
) -> Result<(), Mismatch> {
    let mut stack = Stack::new(layer).activate(Activation::Tanh, layout.dropout(0.25));
    let mut params = Params::new(layout, rng);
    // Away from the zeros and ones that they start at, which would hide missing factors.
    params.flat_mut().iter_mut().for_each(|value| *value += rng.random_range(-0.3..0.3));

    let (batch, buffers) = (Batch::new(field.clone(), features), Buffers::default());
    let mut probe =
        Probe { stack: &mut stack, field, buffers: &buffers, d_y: Array2::zeros((0, 0)) };
    let shape = probe.forward(&params, batch.input()).dim();
    probe.d_y = Array2::from_shape_simple_fn(shape, || rng.random_range(-1.0..1.0));

    probe.check_params(&mut params, batch.input(), None)?;
    if !batch.input().is_sparse() {
        // Again as a hidden input, which a layer may treat differently from a constant one.
        let mut x = batch.input().dense(&buffers).view().to_owned();
        let d_x = probe.check_params(&mut params, x.view().into(), Some(x.dim()))?;
        for (index, &written) in d_x.iter().enumerate() {
            let at = [index / x.ncols(), index % x.ncols()];
            let start = x[at];
            compare("the input", index, written, |shift| {
                x[at] = start + shift;
                probe.loss(&params, x.view().into())
            })?;
        }
    }
    Ok(())
}

struct Probe<'a> {
    stack: &'a mut Stack,
    field: &'a Field,
    buffers: &'a Buffers,
    d_y: Array2<f32>,
}

impl<'a> Probe<'a> {
    fn pass<'p>(&self, params: &'p Params) -> Pass<'p>
    where
        'a: 'p,
    {
        let (blocks, nodes) = (self.field.blocks(), self.field.nodes());
        Pass {
            params,
            blocks,
            nodes,
            buffers: self.buffers,
            mode: Mode::Train { seed: 1, step: 1 },
        }
    }

    fn forward(&mut self, params: &Params, x: Input) -> Array2<f32> {
        self.stack.forward(self.pass(params), x, Epilogue::NONE).view().to_owned()
    }

    fn loss(&mut self, params: &Params, x: Input) -> f64 {
        let y = self.forward(params, x);
        y.iter().zip(&self.d_y).map(|(&y, &d_y)| f64::from(y) * f64::from(d_y)).sum()
    }

    /// Returns the gradient of the input, if its shape is given.
    fn check_params(
        &mut self,
        params: &mut Params,
        x: Input,
        input_shape: Option<(usize, usize)>,
    ) -> Result<Vec<f32>, Mismatch> {
        self.forward(params, x);
        let mut grads = params.zeros_like();
        let mut d = Grads::new(&mut grads, self.buffers, input_shape);
        self.stack.backward(self.pass(params), x, Held::Borrowed(self.d_y.view()), &mut d);
        let d_x = d.into_input().values().to_vec();

        for entry in grads
            .layout()
            .entries()
            .iter()
            .filter(|entry| matches!(entry.role, Role::Weight { .. }))
        {
            for (index, &written) in grads.slice(entry.param).iter().enumerate() {
                let start = params.slice(entry.param)[index];
                compare(&entry.name, index, written, |shift| {
                    params.slice_mut(entry.param)[index] = start + shift;
                    self.loss(params, x)
                })?;
            }
        }
        Ok(d_x)
    }
}

/// Accepts `written` if the central difference matches at any step, or beside a kink the difference
/// on one side does at the smallest. `loss(shift)` is called last with 0, which restores the value.
fn compare(
    name: &str,
    index: usize,
    written: f32,
    mut loss: impl FnMut(f32) -> f64,
) -> Result<(), Mismatch> {
    let error = |slope: f64| (slope - f64::from(written)).abs() / (1.0 + slope.abs());
    let mut measured = f64::NAN;
    for step in STEPS {
        let (above, below, here) = (loss(step), loss(-step), loss(0.0));
        let sides = [above - here, here - below].map(|rise| rise / f64::from(step));
        measured = (sides[0] + sides[1]) / 2.0;
        let one_side_matches =
            step == STEPS[2] && sides.iter().any(|&s| error(s) < 2.0 * TOLERANCE);
        if error(measured) < TOLERANCE || one_side_matches {
            return Ok(());
        }
    }
    Err(Mismatch { name: name.to_owned(), index, written, measured })
}
