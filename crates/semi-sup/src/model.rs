//! A recipe applied to a dataset.

use std::{borrow::Cow, sync::Arc};

use gnn_kernels::{Buffers, Matrix, in_pool};
use gnn_layers::{Batch, Layout, Mode, Network, Optimizer, Params, Stack, probabilities};
use graph_core::{Adjacency, Dataset, Features, Field, Labels, Shards, Split};
use ndarray::{Array1, Array2};

use crate::{
    Diverged, FitError, History, Method, NodeObjective, Observer, Prediction, Recipe, Run, Sampled,
    Sizes, architecture::Blueprint, correct_and_smooth, memory, prepared::Prepared, random::Stream,
    unobserved,
};

/// A checked recipe, with the scaled features and normalised edges that all its fits share.
#[derive(Clone)]
pub struct Model<'a> {
    prepared: Arc<Prepared<'a>>,
    /// The graph that gave the weights their shape, which [`Model::on`] leaves as it was.
    origin: Arc<Prepared<'a>>,
    recipe: Recipe,
    /// The network has one output for each of their classes.
    labels: Cow<'a, Labels>,
    own_layers: Option<&'a OwnLayers<'a>>,
}

/// Builds a stack from the features to the logits, declaring its parameters in the layout.
pub type OwnLayers<'a> = dyn Fn(&mut Layout) -> Stack + Sync + 'a;

/// The result of one fit.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The answer for every node.
    pub prediction: Prediction,
    /// Empty for a method that is not trained.
    pub history: History,
    /// The weights that were kept, if the method has any.
    pub params: Option<Params>,
    /// The `α` of the two stages of Correct & Smooth, if it was applied.
    pub smoothing: Option<[f32; 2]>,
}

impl<'a> Model<'a> {
    /// Checks the recipe and prepares the data for it.
    pub fn new(dataset: &'a Dataset, recipe: &Recipe) -> Result<Self, FitError> {
        recipe.check()?;
        if recipe.model == Method::Mlp && !recipe.reads_features(dataset) {
            return Err(FitError::NoFeatures);
        }
        let (prepared, labels) =
            (Arc::new(Prepared::new(dataset, recipe)), Cow::Borrowed(&dataset.labels));
        let origin = prepared.clone();
        let model = Self { prepared, origin, recipe: recipe.clone(), labels, own_layers: None };
        memory::check(model.memory_estimate())?;
        Ok(model)
    }

    /// Trains `layers` in place of those of the recipe's method, which still decides how the edges
    /// are normalised. The recipe's weight decay and its dropout of features and edges apply.
    pub fn with_layers(self, layers: &'a OwnLayers<'a>) -> Self {
        Self { own_layers: Some(layers), ..self }
    }

    /// The same network on an edited copy of its dataset. If it [learns nodes](Recipe::learns_nodes),
    /// the copy must have the same nodes and no new edge.
    pub fn on(&self, edited: &'a Dataset) -> Self {
        Self { prepared: Arc::new(Prepared::new(edited, &self.recipe)), ..self.clone() }
    }

    /// The model that [`Model::fit`] trains on `split`. It has no output for a class that only test
    /// nodes are in, since that would change the shape of the weights, and so every prediction.
    pub fn for_split(&self, split: &Split) -> Self {
        let (all, read) = (&self.dataset().labels, [&split.train[..], &split.valid].concat());
        let labels = match all.class_counts(&read).contains(&0) {
            true => Cow::Owned(all.with_classes_of(&read)),
            false => Cow::Borrowed(all),
        };
        Self { labels, ..self.clone() }
    }

    /// Fits `split.train`, choosing the epoch on `split.valid`. It never reads a test label.
    pub fn fit(&self, split: &Split, seed: u64) -> Result<Fit, FitError> {
        self.fit_observed(split, seed, &mut unobserved)
    }

    /// As [`Model::fit`], telling `observe` of each epoch.
    pub fn fit_observed(
        &self,
        split: &Split,
        seed: u64,
        observe: Observer,
    ) -> Result<Fit, FitError> {
        check_classes(&self.dataset().labels, &split.train)?;
        if !self.recipe.model.is_trained() {
            return self.finish(None, History::default(), split);
        }
        let model = self.for_split(split);
        model.fit_from(model.starting_params(seed), split, seed, observe)
    }

    /// The weights that a fit with this seed starts from, named `layer1.weight` and so on.
    pub fn starting_params(&self, seed: u64) -> Params {
        Params::new(self.network().1, &mut Stream::Weights.of(seed))
    }

    /// Trains from given weights, laid out as [`Model::starting_params`] are.
    pub fn fit_from(
        &self,
        params: Params,
        split: &Split,
        seed: u64,
        observe: Observer,
    ) -> Result<Fit, FitError> {
        let mut run = self.run_from(params);
        self.train(&mut run, split, seed, observe)?;
        let (params, history) = (run.kept(), run.history().clone());
        drop(run);
        self.finish(Some(params), history, split)
    }

    pub(crate) fn run_from(&self, params: Params) -> Run {
        let optimizer = Optimizer::new(self.recipe.optimizer, self.recipe.lr, &params);
        Run::new(params, optimizer)
    }

    pub(crate) fn train(
        &self,
        run: &mut Run,
        split: &Split,
        seed: u64,
        observe: Observer,
    ) -> Result<(), Diverged> {
        let schedule = self.recipe.schedule();
        in_pool(|| match self.recipe.is_sampled() {
            true => run.train(
                &mut self.sampled(&self.shards()).objective(split, seed),
                schedule,
                observe,
            ),
            false => run.train(&mut NodeObjective::new(self, split, seed), schedule, observe),
        })
    }

    pub(crate) fn finish(
        &self,
        params: Option<Params>,
        history: History,
        split: &Split,
    ) -> Result<Fit, FitError> {
        let (prediction, smoothing) = self.answer(params.as_ref(), split);
        match prediction.probabilities().iter().all(|p| p.is_finite()) {
            true => Ok(Fit { prediction, history, params, smoothing }),
            false => Err(Diverged(history.kept).into()),
        }
    }

    /// The answer of any method, given its weights if it has any, with the `α` of Correct & Smooth
    /// if the recipe asks for that.
    pub fn answer(&self, params: Option<&Params>, split: &Split) -> (Prediction, Option<[f32; 2]>) {
        let (labels, train) = (&self.dataset().labels, &split.train);
        let prediction = match (params, &self.prepared.propagation) {
            (Some(params), _) => in_pool(|| self.predict(params, train)),
            (None, Some(spreading)) => spreading.predict(self.prepared.undirected(), labels, train),
            (None, None) => self.class_shares(train),
        };
        if !self.recipe.correct_and_smooth {
            return (prediction, None);
        }
        let s = self.prepared.smoother();
        let (prediction, alphas) =
            correct_and_smooth(&prediction, s, (labels, split), &self.recipe);
        (prediction, Some(alphas))
    }

    /// The answer of weights that were fitted to the labels of `train`.
    pub fn predict(&self, params: &Params, train: &[u32]) -> Prediction {
        let labels = &self.dataset().labels;
        let logits = self.logits(params);
        let mut p = Array2::zeros(logits.view().dim());
        probabilities(p.view_mut(), logits.view(), labels.is_multi_label());
        let prediction = Prediction::new(p, labels).in_classes(self.labels.classes(), labels);
        if !self.features().is_absent() || !self.recipe.fill {
            return prediction;
        }
        // Only the rows that training saw were learned. Past them the output is mostly noise.
        let mut seen = vec![false; labels.node_count()];
        let field = Field::around(self.adjacency(), train, self.network().0.hops());
        field.nodes().iter().for_each(|&node| seen[node as usize] = true);
        prediction.extended(self.prepared.undirected(), seen)
    }

    /// The last layer's output for every node.
    pub fn logits(&self, params: &Params) -> Matrix {
        self.output_of(self.blueprint().body().0, params)
    }

    /// What the last linear map reads of each node, or the logits if it reads the features.
    pub fn hidden(&self, params: &Params) -> Matrix {
        self.output_of(
            self.blueprint().headless().unwrap_or_else(|| self.blueprint().body().0),
            params,
        )
    }

    fn output_of(&self, body: Stack, params: &Params) -> Matrix {
        if self.recipe.is_sampled() {
            let shards = self.shards();
            let table =
                self.sampled(&shards).outputs_of(body, params, &()).expect("memory needs no file");
            let mut output = Buffers::default().matrix(shards.node_count(), table.width);
            table.values.read(0, output.values_mut());
            return output;
        }
        let mut network = Network::new(body);
        let batch = Batch::new(Field::whole(self.adjacency(), network.hops()), self.features());
        let output = network.forward(params, &batch, Mode::Infer);
        network.buffers().release();
        output
    }

    fn class_shares(&self, train: &[u32]) -> Prediction {
        let labels = &self.dataset().labels;
        let shares =
            Array1::from(labels.class_counts(train)).mapv(|n| n as f32 / train.len().max(1) as f32);
        Prediction::new(
            Array2::from_shape_fn((labels.node_count(), shares.len()), |(_, c)| shares[c]),
            labels,
        )
    }

    /// A new network of this model, and the layout of its parameters.
    pub fn network(&self) -> (Network, Layout) {
        self.blueprint().network()
    }

    pub(crate) fn blueprint(&self) -> Blueprint<'_> {
        let is_table = self.recipe.model == Method::Rgcn && self.features().is_absent();
        Blueprint {
            recipe: &self.recipe,
            features: self.features(),
            classes: self.labels.classes().len(),
            relations: self.dataset().triplets.as_ref().map_or(1, |typed| typed.relations().len()),
            typed: is_table.then(|| self.origin.adjacency(Method::Rgcn)),
            own_layers: self.own_layers,
        }
    }

    /// The graph and the scaled features, as sampling reads them.
    pub fn shards(&self) -> Shards<'_> {
        let typed = (self.recipe.model == Method::Rgcn).then(|| self.adjacency());
        Shards::in_memory(Some(&self.dataset().graph), typed, self.features())
    }

    /// This model on its own [`Model::shards`].
    pub fn sampled<'s>(&'s self, shards: &'s Shards) -> Sampled<'s> {
        Sampled::new(self.blueprint(), shards, &self.labels, self.sizes(), memory::limit() / 2)
    }

    fn sizes(&self) -> Sizes {
        Sizes {
            classes: self.labels.classes().len(),
            ..Sizes::of(&self.dataset().graph, self.features())
        }
    }

    /// The data.
    pub fn dataset(&self) -> &'a Dataset {
        self.prepared.dataset
    }

    /// The labels, with only the classes that the network has outputs for.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// The settings.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The scaled features.
    pub fn features(&self) -> &Features {
        &self.prepared.features
    }

    /// The normalised edges.
    pub fn adjacency(&self) -> &Adjacency {
        self.prepared.adjacency(self.recipe.model)
    }

    /// Roughly the most memory that one fit adds to the dataset's, in bytes, if its labelled nodes
    /// can see the whole graph.
    pub fn memory_estimate(&self) -> usize {
        let weights = if self.recipe.model.is_trained() { self.network().1.flat_len() } else { 0 };
        self.sizes().to_fit(&self.recipe, weights)
    }
}

/// Refuses training labels that leave nothing to tell apart.
pub(crate) fn check_classes(labels: &Labels, train: &[u32]) -> Result<(), FitError> {
    let counts = (0..).zip(labels.class_counts(train));
    match counts.filter(|&(_, count)| count > 0).collect::<Vec<_>>()[..] {
        [] => Err(FitError::NoLabels),
        [(only, _)] => Err(FitError::OneClass(labels.classes().name(only).to_owned())),
        _ => Ok(()),
    }
}
