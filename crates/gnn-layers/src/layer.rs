//! What every layer implements, and what it is handed.

use gnn_kernels::{Activation, Buffers, Dropout, Epilogue, Matrix, View, ViewMut, Write};
use graph_core::Block;

use crate::{Input, Param, Params};

/// A function from the source rows of its first block to the destination rows of its last, with
/// its gradient. `∂T` is short for `∂loss/∂T`, and is called `d_t` in code.
pub trait Layer: Send {
    /// The number of blocks that it runs over; 0 if each row is treated alone.
    fn hops(&self) -> usize;

    /// Returns `epilogue(Y)`. The epilogue is the caller's activation and dropout: hand it to the
    /// kernel that writes `Y`. In training, keep what [`Layer::backward`] needs beside `x`.
    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix;

    /// Given `∂Y` for the last training pass, adds to the gradients of the parameters and of `x`.
    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads);

    /// [`Layer::backward`] for a model that is no plain stack. Returns `∂X`, added to `so_far` if
    /// another path has given some of it.
    fn back(
        &mut self,
        pass: Pass,
        x: View,
        d_y: View,
        grads: &mut Params,
        so_far: Option<Matrix>,
    ) -> Matrix {
        let mut d = Grads { input: so_far, ..Grads::new(grads, pass.buffers, Some(x.dim())) };
        self.backward(pass, x.into(), Held::Borrowed(d_y), &mut d);
        d.into_input()
    }
}

impl<L: Layer + ?Sized> Layer for Box<L> {
    fn hops(&self) -> usize {
        (**self).hops()
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        (**self).forward(pass, x, epilogue)
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        (**self).backward(pass, x, d_y, d);
    }
}

/// The setting of one pass through a layer.
#[derive(Clone, Copy, Debug)]
pub struct Pass<'a> {
    /// The weights.
    pub params: &'a Params,
    /// One block for each of the layer's hops.
    pub blocks: &'a [Block],
    /// The global id of each row, whichever layer it is in.
    pub nodes: &'a [u32],
    /// Where matrices come from.
    pub buffers: &'a Buffers,
    /// Training or inference.
    pub mode: Mode,
}

/// Whether a pass has dropout and will be followed by a backward pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Both. Masks are a function of these two numbers.
    #[allow(missing_docs, reason = "the fields are described above")]
    Train { seed: u64, step: u64 },
    /// Neither.
    Infer,
}

/// A place in a model where dropout acts, from [`Layout::dropout`](crate::Layout::dropout).
#[derive(Clone, Copy, Debug, Default)]
pub struct Noise {
    pub(crate) rate: f32,
    pub(crate) site: u64,
}

impl Noise {
    /// The mask of this step, if anything is dropped.
    pub fn draw(self, mode: Mode) -> Option<Dropout> {
        match mode {
            Mode::Train { seed, step } if self.rate > 0.0 => {
                Some(Dropout::new(self.rate, &[seed, step, self.site]))
            }
            _ => None,
        }
    }
}

impl<'a> Pass<'a> {
    /// The block of a layer of one hop.
    pub fn block(self) -> &'a Block {
        &self.blocks[0]
    }

    /// The same pass, for an inner layer that runs over some of the blocks.
    pub fn over(self, blocks: std::ops::Range<usize>) -> Self {
        Self { blocks: &self.blocks[blocks], ..self }
    }

    /// The same pass with other dropout masks, for each `time` that one layer is used.
    pub fn repeated(self, time: usize) -> Self {
        let Mode::Train { seed, step } = self.mode else { return self };
        Self { mode: Mode::Train { seed: graph_core::mix(seed) ^ time as u64, step }, ..self }
    }

    /// The number of output rows, given the input.
    pub fn destinations(self, x: Input) -> usize {
        self.blocks.last().map_or(x.nrows(), Block::destinations)
    }

    /// `value`, if a backward pass will follow.
    pub fn keep<T>(self, value: T) -> Option<T> {
        (self.mode != Mode::Infer).then_some(value)
    }

    /// The epilogue that applies an activation, then dropout.
    pub fn finish(self, activation: Activation, dropout: Noise) -> Epilogue<'a> {
        let dropout = dropout.draw(self.mode).map(|mask| (mask, self.nodes));
        Epilogue { activation, dropout, ..Epilogue::NONE }
    }

    /// `epilogue` with `bias` added first.
    pub fn biased<'e>(self, epilogue: Epilogue<'e>, bias: Option<Param>) -> Epilogue<'e>
    where
        'a: 'e,
    {
        epilogue.after_bias(bias.map(|bias| self.params.slice(bias)))
    }
}

/// A matrix that is borrowed, or owned and so free for reuse as soon as it is dropped.
#[derive(Debug)]
pub enum Held<'a> {
    /// Someone else still needs it.
    Borrowed(View<'a>),
    /// Nobody else does.
    Owned(Matrix),
}

impl Held<'_> {
    /// The matrix.
    pub fn view(&self) -> View<'_> {
        match self {
            Self::Borrowed(view) => view.view(),
            Self::Owned(matrix) => matrix.view(),
        }
    }

    /// A loan of the matrix.
    pub fn lend(&self) -> Held<'_> {
        Held::Borrowed(self.view())
    }
}

/// Where a backward pass adds its results.
#[derive(Debug)]
pub struct Grads<'a> {
    /// The gradients of the parameters.
    pub params: &'a mut Params,
    buffers: &'a Buffers,
    /// `None` if nobody wants the gradient of the input.
    input_shape: Option<(usize, usize)>,
    input: Option<Matrix>,
}

impl<'a> Grads<'a> {
    /// For a layer whose input has this shape, or is constant.
    pub fn new(
        params: &'a mut Params,
        buffers: &'a Buffers,
        input_shape: Option<(usize, usize)>,
    ) -> Self {
        Self { params, buffers, input_shape, input: None }
    }

    /// For an inner layer whose input is `x`.
    pub fn inner(&mut self, x: &Matrix) -> Grads<'_> {
        Grads::new(self.params, self.buffers, Some(x.view().dim()))
    }

    /// As [`Grads::inner`], where `x` was computed from the input with no parameters between.
    pub fn inner_if_wanted(&mut self, x: &Matrix) -> Grads<'_> {
        Grads::new(self.params, self.buffers, self.input_shape.map(|_| x.view().dim()))
    }

    /// The gradient of a parameter, to add to.
    pub fn of(&mut self, param: Param) -> ViewMut<'_> {
        self.params.view_mut(param)
    }

    /// Adds to the gradient of a parameter, row after row.
    pub fn add(&mut self, param: Param, values: impl IntoIterator<Item = f32>) {
        self.params.slice_mut(param).iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
    }

    /// `∂b += Σᵢ ∂Yᵢ`, if there is a bias.
    pub fn add_bias(&mut self, bias: Option<Param>, d_y: View) {
        if let Some(bias) = bias {
            gnn_kernels::sum_rows(self.params.slice_mut(bias), d_y);
        }
    }

    /// Whether the gradient of the input is wanted.
    pub fn wants_input(&self) -> bool {
        self.input_shape.is_some()
    }

    /// The first `rows` rows of the input's gradient and how to write them, if it is wanted.
    pub fn input(&mut self, rows: usize) -> Option<(ViewMut<'_>, Write)> {
        let (height, width) = self.input_shape?;
        let write = if self.input.is_some() { Write::Add } else { Write::Set };
        let d_x = self.input.get_or_insert_with(|| {
            let mut d_x = self.buffers.matrix(height, width);
            d_x.values_mut()[rows * width..].fill(0.0);
            d_x
        });
        Some((d_x.top_mut(rows), write))
    }

    /// Adds `d_x`, which has the input's values in any shape, to its gradient if that is wanted.
    pub fn add_input(&mut self, d_x: Matrix) {
        let Some(shape) = self.input_shape else { return };
        match (&mut self.input, d_x.reshaped(shape)) {
            (Some(sum), d_x) => {
                gnn_kernels::copy(sum.view_mut(), Write::Add, d_x.view(), Epilogue::NONE)
            }
            (None, d_x) => self.input = Some(d_x),
        }
    }

    /// The gradient of the input; zero if nothing was written.
    pub fn into_input(self) -> Matrix {
        let (height, width) = self.input_shape.unwrap_or_default();
        self.input.unwrap_or_else(|| self.buffers.zeros(height, width))
    }
}
