//! Training a model of vectors, which come from a table or from an encoder.

use std::borrow::Cow;

use gnn_layers::{Batch, Held, Init, Layout, Mode, Param, Params};
use graph_core::{Adjacency, Features, Field, Triplet};
use semi_sup::{Objective, Validation, memory};

use crate::{
    Embeddings, Knowledge, Known, LinkError, Loss, Recipe, Scorer,
    batches::{Batches, stream},
    decoder::Decoders,
    encoder::{self, Encoder},
    monitor::Monitor,
    negatives::Negatives,
    scoring::Scoring,
};

/// A checked recipe with the facts and features that it is to learn from.
pub struct LinkModel<'a> {
    recipe: Recipe,
    knowledge: &'a Knowledge,
    features: Cow<'a, Features>,
}

/// The parts of a model, with their places in its layout.
struct Parts {
    encoder: Encoder,
    relations: Param,
}

impl<'a> LinkModel<'a> {
    /// `features` should be scaled already; only an encoder reads them.
    pub fn new(
        recipe: &Recipe,
        knowledge: &'a Knowledge,
        features: &'a Features,
    ) -> Result<Self, LinkError> {
        recipe.check()?;
        if knowledge.facts().is_empty() {
            return Err(LinkError::NoFacts);
        }
        let model =
            Self { recipe: recipe.clone(), knowledge, features: encoder::input(recipe, features) };
        // Weights, gradients, moments, the best so far and the result; then the rows of one step.
        let rows = 2 * recipe.batch_size.min(knowledge.facts().len()) + recipe.negatives;
        memory::check(4 * (6 * model.parts().2.flat_len() + 8 * rows * recipe.hidden))?;
        Ok(model)
    }

    fn parts(&self) -> (Parts, Decoders, Layout) {
        let (recipe, mut layout) = (&self.recipe, Layout::default());
        layout.weight_decay = recipe.weight_decay;
        let encoder = Encoder::new(&mut layout, recipe, self.knowledge, &self.features);
        let start = match recipe.scorer {
            Scorer::Distmult if self.knowledge.is_plain() => Init::Constant(1.0),
            Scorer::Hyperbolic => Init::Constant(0.0),
            Scorer::Rotate => Init::Normal(1.0),
            _ => Init::Normal(recipe.init),
        };
        let relations =
            layout.weight("relations", (self.knowledge.directions(), recipe.hidden), start);
        let decoders = Decoders::new(&mut layout, recipe);
        (Parts { encoder, relations }, decoders, layout)
    }

    /// The weights that a fit with this seed starts from.
    pub fn starting_params(&self, seed: u64) -> Params {
        Params::new(self.parts().2, &mut stream(seed, 0, 0))
    }

    /// The vectors that `params` give, with messages along all the facts.
    pub fn embeddings(&self, params: &Params) -> Embeddings {
        let batch = self
            .recipe
            .model
            .is_encoder()
            .then(|| encoder::batch(&self.recipe, self.knowledge, &self.features));
        self.embed(&mut self.parts().0, params, batch.as_ref())
    }

    fn embed(&self, parts: &mut Parts, params: &Params, whole: Option<&Batch>) -> Embeddings {
        let entities = parts.encode(params, whole, Mode::Infer).view().to_owned();
        // The decoder's weights are declared last.
        let decoder = &params.flat()[parts.relations.range().end.next_multiple_of(16)..];
        Embeddings::new(&self.recipe, entities, params.view(parts.relations).to_owned(), decoder)
            .expect("its own shapes")
    }
}

impl Parts {
    fn encode<'p>(&mut self, params: &'p Params, batch: Option<&Batch>, mode: Mode) -> Held<'p> {
        match &mut self.encoder {
            Encoder::Table(table) => Held::Borrowed(params.view(*table)),
            Encoder::Network(network) => {
                Held::Owned(network.forward(params, batch.expect("facts to hear"), mode))
            }
        }
    }
}

/// The loss of a [`LinkModel`], judged by the MRR of held-out facts or, in a plain graph, their ROC-AUC.
pub struct LinkObjective<'a> {
    model: &'a LinkModel<'a>,
    parts: Parts,
    seed: u64,
    batches: Batches<'a>,
    scoring: Scoring<'a>,
    known: Known,
    monitor: Option<Monitor<'a>>,
    /// An encoder's graph in this round, and with all facts.
    graphs: [Option<Batch<'a>>; 2],
    /// The edges of this round.
    edges: Option<Adjacency>,
    touched: Vec<u32>,
}

impl<'a> LinkObjective<'a> {
    /// Validates on `valid`, if there is any.
    pub fn new(model: &'a LinkModel, valid: &'a [Triplet], seed: u64) -> Self {
        let (LinkModel { recipe, knowledge, .. }, (parts, decoders, _)) = (model, model.parts());
        Self {
            model,
            parts,
            seed,
            batches: Batches::new(knowledge, recipe, seed),
            scoring: Scoring::new(recipe, decoders, Negatives::new(knowledge, recipe, seed), seed),
            known: Known::new(knowledge, &[]),
            monitor: Monitor::new(knowledge, valid),
            graphs: [None, None],
            edges: None,
            touched: Vec::new(),
        }
    }
}

impl Objective for LinkObjective<'_> {
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32 {
        let (LinkModel { recipe, knowledge, features }, mode) =
            (self.model, Mode::Train { seed: self.seed, step });
        let (asked, visible) = self.batches.at(step);
        if recipe.model.is_encoder() && (visible.is_some() || self.edges.is_none()) {
            let edges = self.edges.insert(encoder::adjacency(
                recipe,
                &visible.unwrap_or_else(|| knowledge.with(Vec::new())),
            ));
            let whole = || Batch::new(Field::whole(edges, recipe.layers), features);
            self.graphs[0] = recipe.fanout.is_none().then(whole);
        }
        let only = self.edges.as_ref().filter(|_| recipe.fanout.is_some()).map(|edges| {
            let entities = self.scoring.needs(step, &asked);
            self.graphs[0] =
                Some(encoder::sample(recipe, (edges, features), &entities, (self.seed, step)));
            entities
        });
        let entities = self.parts.encode(params, self.graphs[0].as_ref(), mode);
        // Where a query is asked in parts, its other answers stay in a table's softmax, which would
        // otherwise press far harder on the unknown ones. An encoder is told them, so it is not asked.
        let masks_all = recipe.loss == Loss::Adversarial || recipe.model.is_encoder();
        let (vectors, masked) = (
            [entities.view(), params.view(self.parts.relations)],
            masks_all.then_some(&self.known),
        );
        let pulls =
            self.scoring.run((params, step), (vectors, only.as_deref()), (&asked, masked), grads);

        pulls.add_to_relations(grads.view_mut(self.parts.relations));
        match &mut self.parts.encoder {
            Encoder::Table(table) => pulls.add_to_entities(grads.view_mut(*table)),
            Encoder::Network(network) => {
                let mut d_entities =
                    self.scoring.buffers.zeros(entities.view().nrows(), recipe.hidden);
                pulls.add_to_entities(d_entities.view_mut());
                let graph = self.graphs[0].as_ref().expect("set above");
                network.backward(params, graph, d_entities, grads);
            }
        }
        self.touched = pulls.entities();
        pulls.loss
    }

    fn steps_per_epoch(&self) -> u64 {
        self.batches.steps_per_epoch()
    }

    fn touched(&self) -> Option<(Param, &[u32])> {
        let Encoder::Table(table) = self.parts.encoder else { return None };
        Some((table, &self.touched))
    }

    fn validate(&mut self, params: &Params) -> Option<Validation> {
        let (monitor, LinkModel { recipe, knowledge, features }) =
            (self.monitor.as_ref()?, self.model);
        if recipe.model.is_encoder() && self.graphs[1].is_none() {
            self.graphs[1] = Some(encoder::batch(recipe, knowledge, features));
        }
        Some(monitor.judge(&self.model.embed(&mut self.parts, params, self.graphs[1].as_ref())))
    }
}
