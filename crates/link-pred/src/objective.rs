//! One training step of any link model: encode, compose the queries, contrast, and go back.

use std::{borrow::Cow, time::Instant};

use gnn_kernels::{
    Buffers, Epilogue, Matrix, Operation, Set, Terms, View, compose, cubed_norms,
    epilogue_backward, gather, scatter,
};
use gnn_layers::{Activation, Batch, Held, Init, Layout, Mode, Noise, Param, Params, Pass};
use graph_core::{Features, Triplet, mix};
use ndarray::s;
use semi_sup::{FitError, Objective, Session, Validation};

use crate::{
    Embeddings, Knowledge, Known, LinkError, Loss, Recipe, Scorer,
    batches::{Asked, Batches, Negatives, stream},
    decoder::{self, Decoder},
    encoder::{self, Encoder},
    evaluate, evaluate_pairs,
    losses::{Contrast, Hits},
    similarity::{Side, Similarity},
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
    decoder: Decoder,
    /// Of heads, relations and tails.
    dropouts: [Noise; 3],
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
        FitError::check_memory(4 * (6 * model.parts().1.flat_len() + 8 * rows * recipe.hidden))?;
        Ok(model)
    }

    fn parts(&self) -> (Parts, Layout) {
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
        let decoder = Decoder::new(&mut layout, recipe);
        let on_relations = if recipe.scorer == Scorer::Rotate { 0.0 } else { recipe.dropout };
        let dropouts =
            [recipe.dropout, on_relations, recipe.dropout].map(|rate| layout.dropout(rate));
        (Parts { encoder, relations, decoder, dropouts }, layout)
    }

    /// The weights that a fit with this seed starts from.
    pub fn starting_params(&self, seed: u64) -> Params {
        Params::new(self.parts().1, &mut stream(seed, 0, 0))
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
    negatives: Negatives,
    known: Known,
    /// The held-out facts, and an index of them with the others.
    valid: Option<(&'a [Triplet], Known)>,
    /// An encoder's graph in this round, and with all facts.
    graphs: [Option<Batch<'a>>; 2],
    /// For each entity, its place among this step's negatives.
    places: Vec<Option<u32>>,
    touched: Vec<u32>,
    /// `0, 1, …`: dropout is keyed by a row's place in its step.
    row_ids: Vec<u32>,
    buffers: Buffers,
    /// Who hears of each step, the name of the run, and when it must stop.
    watch: Option<(&'a Session<'a>, &'a str, Option<Instant>)>,
}

impl<'a> LinkObjective<'a> {
    /// Validates on `valid`, if there is any.
    pub fn new(model: &'a LinkModel, valid: &'a [Triplet], seed: u64) -> Self {
        let LinkModel { recipe, knowledge, .. } = model;
        Self {
            model,
            parts: model.parts().0,
            seed,
            batches: Batches::new(knowledge, recipe, seed),
            negatives: Negatives::new(knowledge, recipe, seed),
            known: Known::new(knowledge, &[]),
            valid: (!valid.is_empty()).then(|| (valid, Known::new(knowledge, valid))),
            graphs: [None, None],
            places: vec![None; knowledge.entities()],
            touched: Vec::new(),
            row_ids: Vec::new(),
            buffers: Buffers::default(),
            watch: None,
        }
    }

    pub(crate) fn watched(
        self,
        session: &'a Session,
        name: &'a str,
        deadline: Option<Instant>,
    ) -> Self {
        Self { watch: Some((session, name, deadline)), ..self }
    }
}

impl Objective for LinkObjective<'_> {
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32 {
        let (LinkModel { recipe, knowledge, features }, mode) =
            (self.model, Mode::Train { seed: self.seed, step });
        let (asked, visible) = self.batches.at(step);
        if recipe.model.is_encoder() && (visible.is_some() || self.graphs[0].is_none()) {
            let nothing = knowledge.with(Vec::new());
            self.graphs[0] =
                Some(encoder::batch(recipe, visible.as_ref().unwrap_or(&nothing), features));
        }
        let entities = self.parts.encode(params, self.graphs[0].as_ref(), mode);
        let (negatives, offsets) = self.negatives.at(step);
        let heads: Vec<u32> = asked.queries.iter().map(|query| query.entity).collect();
        let relations: Vec<u32> = asked.queries.iter().map(|query| query.relation).collect();
        let tails = [&negatives, asked.answers.view().columns()].concat();
        let rows = tails.len().max(heads.len() * self.parts.decoder.rows_per_query());
        self.row_ids.extend(self.row_ids.len() as u32..rows as u32);

        (0..)
            .zip(&negatives)
            .for_each(|(place, &entity)| self.places[entity as usize] = Some(place));
        let pass = Pass { params, blocks: &[], nodes: &self.row_ids, buffers: &self.buffers, mode };
        // Where a query is asked in parts, its other answers stay in a table's softmax, which would
        // otherwise press far harder on the unknown ones. An encoder is told them, so it is not asked.
        let masks_all = recipe.loss == Loss::Adversarial || recipe.model.is_encoder();
        let hits = |query: usize, mask: &mut dyn FnMut(usize)| {
            let answers = match masks_all {
                true => self.known.answers(asked.queries[query]),
                false => &asked.answers.view().columns()[asked.answers.view().span(query)],
            };
            answers
                .iter()
                .filter_map(|&answer| self.places[answer as usize])
                .for_each(|place| mask(place as usize));
        };
        let all_relations = params.view(self.parts.relations);
        let sources =
            [(entities.view(), &heads), (all_relations, &relations), (entities.view(), &tails)];
        let noises = self.parts.dropouts.map(|noise| pass.finish(Activation::Identity, noise));
        let rows = [0, 1, 2].map(|at| {
            let mut rows = self.buffers.matrix(sources[at].1.len(), recipe.hidden);
            gather(rows.view_mut(), sources[at].0, sources[at].1);
            noises[at].apply(rows.view_mut());
            rows
        });
        let step = Step {
            recipe,
            pass,
            asked: &asked,
            rows: rows.each_ref().map(Matrix::view),
            negatives: negatives.len(),
        };
        let (mut loss, mut d_rows) = step.contrast(&mut self.parts.decoder, &offsets, &hits, grads);
        loss += step.penalty(&mut d_rows);
        if let Some((relation_loss, d_all)) = step.relation_prediction(all_relations, &mut d_rows) {
            loss += relation_loss;
            grads
                .view_mut(self.parts.relations)
                .scaled_add(1.0, &d_all.view().slice(s![..all_relations.nrows(), ..]));
            scatter(
                grads.view_mut(self.parts.relations),
                &relations,
                d_all.view().slice(s![all_relations.nrows().., ..]),
            );
        }
        (0..3).for_each(|at| epilogue_backward(d_rows[at].view_mut(), rows[at].view(), noises[at]));
        negatives.iter().for_each(|&entity| self.places[entity as usize] = None);

        scatter(grads.view_mut(self.parts.relations), &relations, d_rows[1].view());
        let add_entities = |mut d_entities: gnn_kernels::ViewMut| {
            scatter(d_entities.view_mut(), &heads, d_rows[0].view());
            scatter(d_entities, &tails, d_rows[2].view());
        };
        match &mut self.parts.encoder {
            Encoder::Table(table) => add_entities(grads.view_mut(*table)),
            Encoder::Network(network) => {
                let mut d_entities = self.buffers.zeros(knowledge.entities(), recipe.hidden);
                add_entities(d_entities.view_mut());
                network.backward(
                    params,
                    self.graphs[0].as_ref().expect("set above"),
                    d_entities,
                    grads,
                );
            }
        }
        self.touched = [heads, tails].concat();
        self.touched.sort_unstable();
        self.touched.dedup();
        loss
    }

    fn steps_per_epoch(&self) -> u64 {
        self.batches.steps_per_epoch()
    }

    fn touched(&self) -> Option<(Param, &[u32])> {
        let Encoder::Table(table) = self.parts.encoder else { return None };
        Some((table, &self.touched))
    }

    fn pauses(&mut self, step: u64) -> bool {
        let Some((session, name, deadline)) = self.watch else { return false };
        let (epoch, epochs) =
            (step as f64 / self.steps_per_epoch() as f64, self.model.recipe.epochs);
        session.progress(
            epoch / epochs as f64,
            format_args!("{name}, epoch {} of {epochs}", epoch.ceil()),
        );
        session.should_stop() || deadline.is_some_and(|deadline| Instant::now() > deadline)
    }

    fn validate(&mut self, params: &Params) -> Option<Validation> {
        let ((valid, known), LinkModel { recipe, knowledge, features }) =
            (self.valid.as_ref()?, self.model);
        if recipe.model.is_encoder() && self.graphs[1].is_none() {
            self.graphs[1] = Some(encoder::batch(recipe, knowledge, features));
        }
        let embeddings = self.model.embed(&mut self.parts, params, self.graphs[1].as_ref());
        let score = match knowledge.is_plain() {
            true => evaluate_pairs(&embeddings, knowledge, known, valid).map(|it| it.roc_auc),
            false => evaluate(&embeddings, knowledge, known, valid).map(|it| it.ranks.mrr),
        };
        // Scores that are no numbers are about to show in the loss.
        Some(Validation { score: score.unwrap_or(0.0), loss: 0.0 })
    }
}

/// The gathered vectors of one step.
#[derive(Clone, Copy)]
struct Step<'a> {
    recipe: &'a Recipe,
    pass: Pass<'a>,
    asked: &'a Asked,
    /// `H` and `R`, with a row for each query; and the negatives followed by the answers.
    rows: [View<'a>; 3],
    negatives: usize,
}

impl Step<'_> {
    /// Of each answer in the mean.
    fn weight(&self) -> f32 {
        (self.asked.answers.entry_count() as f32).recip()
    }

    /// The loss of predicting the answers, and the gradients of [`Step::rows`].
    fn contrast(
        &self,
        decoder: &mut Decoder,
        offsets: &[f32],
        hits: Hits,
        grads: &mut Params,
    ) -> (f32, [Matrix; 3]) {
        let (Self { recipe, pass, rows: [h, r, t], .. }, buffers) = (*self, self.pass.buffers);
        let (similarity, q) = (Similarity::of(recipe.scorer), decoder.forward(pass, [h, r]));
        let contrast = Contrast {
            loss: recipe.loss,
            similarity,
            adversary: (recipe.margin, recipe.temperature),
            weight: self.weight(),
            offsets,
            starts: self.asked.answers.view().offsets(),
            hits,
        };
        let lifted = [
            similarity.lift(Side::Query, q.view(), buffers),
            similarity.lift(Side::Entity, t, buffers),
        ];
        let (loss, d_q, d_t) = contrast.run(lifted[0].view(), lifted[1].view(), buffers);
        let d_q = similarity.lower(Side::Query, q.view(), d_q, buffers);
        let [d_h, d_r] = decoder.backward(pass, [h, r], d_q.view(), grads);
        (loss, [d_h, d_r, similarity.lower(Side::Entity, t, d_t, buffers)])
    }

    /// N3: `λ (|h|³ + |r|³ + |t|³)` for each answer.
    fn penalty(&self, [d_h, d_r, d_t]: &mut [Matrix; 3]) -> f32 {
        if self.recipe.n3 == 0.0 {
            return 0.0;
        }
        let (each, complex, [h, r, t]) =
            (self.recipe.n3 * self.weight(), self.recipe.scorer.is_complex(), self.rows);
        let (of_query, answers) =
            (|query| each * self.asked.answers.row(query).len() as f32, s![self.negatives.., ..]);
        cubed_norms(d_h.view_mut(), h, of_query, complex)
            + cubed_norms(d_r.view_mut(), r, of_query, complex)
            + cubed_norms(d_t.view_mut().slice_move(answers), t.slice(answers), |_| each, complex)
    }

    /// The cross-entropy of `r` among all relations, given `h` and one answer of each query. A
    /// bilinear score is `r · op(h, t)`, so this is another contrast. Adds to `∂H` and `∂T`, and
    /// returns the gradient of all relations followed by that of each query's.
    fn relation_prediction(
        &self,
        all: View,
        [d_h, _, d_t]: &mut [Matrix; 3],
    ) -> Option<(f32, Matrix)> {
        let Self { recipe, pass, asked, rows: [h, _, t], negatives } = *self;
        let operation = match recipe.scorer {
            _ if recipe.relation_weight == 0.0 || all.nrows() < 2 => return None,
            Scorer::Complex => Operation::Conjugate,
            Scorer::Distmult => Operation::Product,
            _ => return None,
        };
        let Mode::Train { step, .. } = pass.mode else { return None };
        let one_answer = |query: usize| {
            let span = asked.answers.view().span(query);
            (negatives + span.start + mix(step << 32 ^ query as u64) as usize % span.len()) as u32
        };
        let picked: Vec<u32> = (0..h.nrows()).map(one_answer).collect();
        let own = asked.queries.iter().map(|query| query.relation);
        let listed: Vec<u32> = (0..all.nrows() as u32).chain(own).collect();
        let [mut tails, mut pairs, mut relations] =
            [h.nrows(), h.nrows(), listed.len()].map(|rows| pass.buffers.matrix(rows, h.ncols()));
        gather(tails.view_mut(), t, &picked);
        gather(relations.view_mut(), all, &listed);
        compose(pairs.view_mut(), Set, operation, Terms::Aligned, [h, tails.view()]);
        let contrast = Contrast {
            loss: Loss::Softmax,
            similarity: Similarity::Dot,
            adversary: Default::default(),
            weight: recipe.relation_weight / h.nrows() as f32,
            offsets: &vec![0.0; all.nrows()],
            starts: &Vec::from_iter(0..=h.nrows() as u32),
            hits: &|query, mask| mask(asked.queries[query].relation as usize),
        };
        let (loss, d_pairs, d_relations) =
            contrast.run(pairs.view(), relations.view(), pass.buffers);
        let [more_h, more_t] =
            decoder::gradients(pass, operation, [h, tails.view()], d_pairs.view());
        gnn_kernels::copy(d_h.view_mut(), gnn_kernels::Add, more_h.view(), Epilogue::NONE);
        scatter(d_t.view_mut(), &picked, more_t.view());
        Some((loss, d_relations))
    }
}
