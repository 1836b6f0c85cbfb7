//! Layers in sequence.

use gnn_kernels::{Activation, Epilogue, Matrix, Set, copy, epilogue_backward};

use crate::{Grads, Held, Input, Layer, Mode, Noise, Pass};

/// Layers in sequence, with activations and dropout between them. A stack is itself a layer.
///
/// An activation and its dropout are fused into the last kernel of the layer before them.
#[derive(Default)]
pub struct Stack {
    stages: Vec<Stage>,
    /// `None` while the stack is empty or ends in an activation.
    last: Option<Box<dyn Layer>>,
    /// The output of each stage, in training.
    outputs: Vec<Matrix>,
}

struct Stage {
    layer: Box<dyn Layer>,
    activation: Activation,
    dropout: Noise,
}

impl Stack {
    /// A stack that starts with `layer`.
    pub fn new(layer: impl Layer + 'static) -> Self {
        Self::default().then(layer)
    }

    /// Appends a layer.
    pub fn then(mut self, layer: impl Layer + 'static) -> Self {
        if self.last.is_some() {
            self = self.activate(Activation::Identity, Noise::default());
        }
        Self { last: Some(Box::new(layer)), ..self }
    }

    /// Appends an activation, then dropout.
    pub fn activate(mut self, activation: Activation, dropout: Noise) -> Self {
        let layer = self.last.take().unwrap_or_else(|| Box::new(Identity));
        self.stages.push(Stage { layer, activation, dropout });
        self
    }

    /// The same layers as stacks to be run in turn, each starting with its only layer that has hops.
    /// Those before the first such layer make a stack of their own.
    pub fn into_pieces(self) -> Vec<Self> {
        let last = self.last.map(|layer| Stage {
            layer,
            activation: Activation::Identity,
            dropout: Noise::default(),
        });
        let mut pieces: Vec<Self> = Vec::new();
        for stage in self.stages.into_iter().chain(last) {
            match pieces.last_mut().filter(|_| stage.layer.hops() == 0) {
                Some(piece) => piece.stages.push(stage),
                None => pieces.push(Self { stages: vec![stage], ..Self::default() }),
            }
        }
        pieces
    }
}

impl Layer for Stack {
    fn hops(&self) -> usize {
        self.stages.iter().map(|stage| &stage.layer).chain(&self.last).map(Layer::hops).sum()
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        self.outputs.clear();
        let mut hop = 0;
        for stage in &mut self.stages {
            let input = self.outputs.last().map_or(x, |h| h.view().into());
            let blocks = hop..hop + stage.layer.hops();
            hop = blocks.end;
            let h = stage.layer.forward(
                pass.over(blocks),
                input,
                pass.finish(stage.activation, stage.dropout),
            );
            if pass.mode == Mode::Infer {
                self.outputs.clear();
            }
            self.outputs.push(h);
        }
        let input = self.outputs.last().map_or(x, |h| h.view().into());
        let last = self.last.get_or_insert_with(|| Box::new(Identity));
        let y = last.forward(pass.over(hop..pass.blocks.len()), input, epilogue);
        if pass.mode == Mode::Infer {
            self.outputs.clear();
        }
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, mut d_y: Held, d: &mut Grads) {
        let mut layer = self.last.as_mut().expect("a forward pass comes first");
        let mut hop = pass.blocks.len();
        for before in self.stages.iter_mut().rev() {
            let h = self.outputs.pop().expect("a training pass comes first");
            let blocks = hop - layer.hops()..hop;
            hop = blocks.start;
            let mut inner = d.inner(&h);
            layer.backward(pass.over(blocks), h.view().into(), d_y, &mut inner);
            let mut d_h = inner.into_input();
            epilogue_backward(
                d_h.view_mut(),
                h.view(),
                pass.finish(before.activation, before.dropout),
            );
            (layer, d_y) = (&mut before.layer, Held::Owned(d_h));
        }
        layer.backward(pass.over(0..hop), x, d_y, d);
    }
}

/// `Y = X`.
#[derive(Clone, Copy, Debug)]
pub struct Identity;

impl Layer for Identity {
    fn hops(&self) -> usize {
        0
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let mut y = pass.buffers.matrix(x.nrows(), x.ncols());
        copy(y.view_mut(), Set, x.dense(pass.buffers).view(), epilogue);
        y
    }

    fn backward(&mut self, _: Pass, x: Input, d_y: Held, d: &mut Grads) {
        if let Some((d_x, write)) = d.input(x.nrows()) {
            copy(d_x, write, d_y.view(), Epilogue::NONE);
        }
    }
}
