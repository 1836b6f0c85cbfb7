//! A whole model: a layer, and the dropout of its features and edges.

use gnn_kernels::{Buffers, Epilogue, Matrix, Set, copy};
use graph_core::Field;

use crate::{Batch, Grads, Held, Input, Layer, Mode, Noise, Params, Pass};

/// Runs a [`Layer`], usually a [`Stack`](crate::Stack), over a [`Batch`].
pub struct Network {
    body: Box<dyn Layer>,
    input_dropout: Noise,
    edge_dropout: Noise,
    buffers: Buffers,
    last_training: Option<Noised>,
}

/// What dropout made of a batch in one pass.
struct Noised {
    mode: Mode,
    field: Option<Field>,
    dense_features: Option<Matrix>,
}

impl Network {
    /// A network with no dropout of features or edges.
    pub fn new(body: impl Layer + 'static) -> Self {
        let (input_dropout, edge_dropout, buffers) = Default::default();
        Self { body: Box::new(body), input_dropout, edge_dropout, buffers, last_training: None }
    }

    /// Drops features in training; of sparse ones, only the stored values.
    pub fn input_dropout(self, input_dropout: Noise) -> Self {
        Self { input_dropout, ..self }
    }

    /// Drops edges in training, the same ones in every layer (Rong et al. 2020). Unlike the paper,
    /// the rest are scaled by `1 / (1 − rate)` and not normalised again, which keeps a field exact.
    pub fn edge_dropout(self, edge_dropout: Noise) -> Self {
        Self { edge_dropout, ..self }
    }

    /// Takes its matrices from another network's pool, so that the two need the memory of one.
    pub fn sharing(self, buffers: &Buffers) -> Self {
        Self { buffers: buffers.clone(), ..self }
    }

    /// The number of blocks that a batch must have.
    pub fn hops(&self) -> usize {
        self.body.hops()
    }

    /// The pool that its matrices come from.
    pub fn buffers(&self) -> &Buffers {
        &self.buffers
    }

    /// The outputs of the batch's targets.
    ///
    /// # Panics
    /// If the batch has not [`Network::hops`] blocks.
    pub fn forward(&mut self, params: &Params, batch: &Batch, mode: Mode) -> Matrix {
        assert_eq!(batch.field().blocks().len(), self.hops(), "one block for each hop");
        let field = self
            .edge_dropout
            .draw(mode)
            .map(|mask| batch.field().thinned(|key| mask.entry_factor(key) > 0.0, mask.scale()));
        let x = batch.input();
        let dense_features = self.input_dropout.draw(mode).filter(|_| !x.is_sparse()).map(|mask| {
            let mut dropped = self.buffers.matrix(x.nrows(), x.ncols());
            let epilogue =
                Epilogue { dropout: Some((mask, batch.field().nodes())), ..Epilogue::NONE };
            copy(dropped.view_mut(), Set, x.dense(&self.buffers).view(), epilogue);
            dropped
        });
        let noised = Noised { mode, field, dense_features };
        let (pass, x) = noised.open(params, batch, &self.buffers, self.input_dropout);
        let y = self.body.forward(pass, x, Epilogue::NONE);
        self.last_training = (mode != Mode::Infer).then_some(noised);
        y
    }

    /// Adds to `grads` the gradient of a loss whose gradient in the outputs is `d_y`.
    ///
    /// # Panics
    /// Unless the last pass was a training pass forward.
    pub fn backward(&mut self, params: &Params, batch: &Batch, d_y: Matrix, grads: &mut Params) {
        let noised = self.last_training.take().expect("a training pass comes first");
        let (pass, x) = noised.open(params, batch, &self.buffers, self.input_dropout);
        self.body.backward(pass, x, Held::Owned(d_y), &mut Grads::new(grads, &self.buffers, None));
    }
}

impl Noised {
    fn open<'a>(
        &'a self,
        params: &'a Params,
        batch: &'a Batch,
        buffers: &'a Buffers,
        input_dropout: Noise,
    ) -> (Pass<'a>, Input<'a>) {
        let field = self.field.as_ref().unwrap_or(batch.field());
        let sparse = input_dropout.draw(self.mode).and_then(|mask| batch.input().sparse_with(mask));
        let dense = self.dense_features.as_ref().map(|x| x.view().into());
        let pass =
            Pass { params, blocks: field.blocks(), nodes: field.nodes(), buffers, mode: self.mode };
        (pass, sparse.or(dense).unwrap_or(batch.input()))
    }
}
