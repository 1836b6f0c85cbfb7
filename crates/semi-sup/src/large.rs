//! Classifying a graph for which nothing of the size of nodes × classes may be in memory.

use std::{io, ops::ControlFlow, time::Instant};

use gnn_layers::{Optimizer, Params, probabilities};
use graph_core::{Labels, Shards, Split, fixed_sample};
use ndarray::Array2;

use crate::{
    Approach, Checkpoint, FitError, History, Method, Objective, Outputs, Prediction, Recipe, Run,
    Sampled, Schedule, Sizes, Spill, Validation, Watcher,
    architecture::Blueprint,
    blend::{Blend, Judge},
    model::check_classes,
    random::Stream,
};

/// The neighbours that each layer draws, unless the recipe says.
const FANOUT: usize = 10;
/// Where ahat itself turns to sampling, it trains for about so many steps, and at least so many epochs.
const STEPS: usize = 1_000;
const LEAST_EPOCHS: usize = 3;
/// The batches on which `auto` tries each candidate.
const TRIAL: usize = 60;
const RUN: &str = "large";

/// A graph with features that is read in samples. In a group, every process makes the same calls.
#[derive(Clone, Copy)]
pub struct Large<'a> {
    /// The edges and the scaled features.
    pub shards: &'a Shards<'a>,
    /// Those that may be learned from.
    pub labels: &'a Labels,
    /// The number of relations, if the shards have typed edges.
    pub relations: Option<usize>,
    /// Those of the whole graph.
    pub sizes: Sizes,
    /// The bytes for batches.
    pub memory: usize,
}

/// The weights of a [`Large`] fit so far.
#[derive(Clone, Debug)]
pub struct LargeFit {
    /// The recipe, as it was chosen and completed.
    pub recipe: Recipe,
    /// The best weights.
    pub params: Params,
    /// The epochs.
    pub history: History,
    /// What `auto` tried, each with its validation score after a short trial.
    pub tried: Vec<(Method, f64)>,
    /// Where to go on from, unless training is over.
    pub checkpoint: Option<Checkpoint>,
}

/// The logits of every node, to be read a few at a time.
pub struct Labeller<'a> {
    large: Large<'a>,
    logits: Outputs,
    /// As from [`Labeller::calibrate`].
    pub sharpness: Option<f32>,
}

impl<'a> Large<'a> {
    /// `recipe` on this graph.
    pub fn model<'r>(self, recipe: &'r Recipe) -> Sampled<'r>
    where
        'a: 'r,
    {
        let (features, classes, relations) =
            (self.shards.feature_kind(), self.labels.classes().len(), self.relations.unwrap_or(1));
        let plan =
            Blueprint { recipe, features, classes, relations, typed: None, own_layers: None };
        Sampled::new(plan, self.shards, self.labels, self.sizes, self.memory)
    }

    /// Why `recipe` cannot be trained in this way, if it cannot.
    pub fn check(self, recipe: &Recipe) -> Result<(), FitError> {
        let problem = match recipe {
            _ if self.shards.feature_kind().is_absent() || !recipe.features => "a model needs features; give some".to_owned(),
            _ if !recipe.can_sample() => format!("{} cannot be sampled as it is set up; choose auto, sage, gcn, gat or mlp", recipe.model),
            Recipe { model: Method::Rgcn, .. } if self.relations.is_none() => "rgcn needs typed edges; choose sage".to_owned(),
            Recipe { jumping: Some(_), .. } | Recipe { correct_and_smooth: true, .. } => {
                "jumping knowledge and Correct & Smooth need the whole graph at once; leave them out".to_owned()
            }
            Recipe { norm: Some(crate::Norm::Batch), .. } if self.shards.group().size() > 1 => {
                "batch normalisation would differ between processes; use --norm layer".to_owned()
            }
            _ => {
                let weights = self.model(recipe).plan.network().1.flat_len();
                let bytes = 20 * weights + self.sizes.per_step(recipe, 1);
                return if bytes <= self.memory { Ok(()) } else { Err(FitError::TooLarge { bytes, limit: self.memory }) };
            }
        };
        Err(FitError::Unsuitable(format!(
            "this graph is trained in samples, being large or shared among processes, and there {problem}"
        )))
    }

    /// Trains what `approach` asks for, going on from `resumed`. `after_epoch` hears of each epoch
    /// that is not the last, so that it can save it.
    pub fn fit(
        self,
        (approach, seed): (&Approach, u64),
        split: &Split,
        (watcher, mut resumed): (&dyn Watcher, Checkpoint),
        after_epoch: &mut (dyn FnMut(&LargeFit) + Send),
    ) -> Result<LargeFit, FitError> {
        check_classes(self.labels, &split.train)?;
        let (begun, mut candidates) = (Instant::now(), self.candidates(approach, split)?);
        let mut scores = resumed.results.remove(RUN).unwrap_or_default();
        if scores.len() != candidates.len() {
            scores =
                candidates
                    .iter()
                    .map(|it| {
                        if candidates.len() > 1 {
                            self.trial(it, split, seed, watcher)
                        } else {
                            0.0
                        }
                    })
                    .collect();
        }
        let best =
            (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0);
        let tried = Vec::from_iter(
            candidates
                .iter()
                .zip(&scores)
                .map(|(it, &score)| (it.model, score.into()))
                .filter(|_| scores.len() > 1),
        );
        let recipe = candidates.swap_remove(best);

        let model = self.model(&recipe);
        let mut run = self.start(&recipe, seed);
        if let Some(snapshot) = resumed.runs.remove(RUN) {
            run = run.restored(snapshot).ok_or(FitError::BadCheckpoint)?;
        }
        let state = |run: &Run, is_over: bool| LargeFit {
            recipe: recipe.clone(),
            params: run.kept(),
            history: run.history().clone(),
            tried: tried.clone(),
            checkpoint: (!is_over).then(|| Checkpoint {
                runs: [(RUN.into(), run.snapshot())].into(),
                results: [(RUN.into(), scores.clone())].into(),
            }),
        };
        let mut watched =
            Watched { objective: model.objective(split, seed), model, watcher, begun, stop: None };
        let schedule = Schedule { seconds: None, ..recipe.schedule() };
        loop {
            let before = run.history().epochs.len();
            gnn_kernels::in_pool(|| {
                run.train(&mut watched, schedule, &mut |_| ControlFlow::Break(()))
            })?;
            let (done, steps) = (run.history().epochs.len(), watched.steps_per_epoch());
            if done == before || done == recipe.epochs || watched.pauses(done as u64 * steps) {
                return Ok(state(&run, watched.stop != Some(Stop::Interrupted)));
            }
            after_epoch(&state(&run, false));
        }
    }

    /// The weights that a fit with this seed starts from.
    pub fn starting_params(self, recipe: &Recipe, seed: u64) -> Params {
        Params::new(self.model(recipe).plan.network().1, &mut Stream::Weights.of(seed))
    }

    fn start(self, recipe: &Recipe, seed: u64) -> Run {
        let params = self.starting_params(recipe, seed);
        let optimizer = Optimizer::new(recipe.optimizer, recipe.lr, &params);
        Run::new(params, optimizer)
    }

    fn candidates(self, approach: &Approach, split: &Split) -> Result<Vec<Recipe>, FitError> {
        let recipes = match approach {
            Approach::Fixed(recipe) => vec![Recipe::clone(recipe)],
            Approach::Auto(search) => {
                let methods = [Method::Sage, Method::Gcn, Method::Mlp]
                    .into_iter()
                    .chain(self.relations.map(|_| Method::Rgcn));
                let recipe = |method| {
                    let (time_budget, common) = (search.time_budget, Recipe::of(method));
                    let wide = Recipe {
                        hidden: 128,
                        dropout: 0.2,
                        input_dropout: 0.0,
                        weight_decay: 0.0,
                        lr: 0.005,
                        time_budget,
                        ..common
                    };
                    wide.with(search.settings.clone())
                };
                methods
                    .take(if split.valid.is_empty() { 1 } else { usize::MAX })
                    .map(recipe)
                    .collect::<Result<_, _>>()?
            }
        };
        let complete = |mut recipe: Recipe| {
            if !recipe.is_sampled() && recipe.epochs == Recipe::of(recipe.model).epochs {
                recipe.epochs = (STEPS / split.train.len().div_ceil(recipe.batch()))
                    .clamp(LEAST_EPOCHS, recipe.epochs);
            }
            recipe.batch_size = Some(recipe.batch());
            recipe.fanout.get_or_insert(vec![FANOUT]);
            self.check(&recipe).map(|()| recipe)
        };
        recipes.into_iter().map(complete).collect()
    }

    /// The validation score after [`TRIAL`] steps.
    fn trial(self, recipe: &Recipe, split: &Split, seed: u64, watcher: &dyn Watcher) -> f32 {
        let train = fixed_sample(split.train.iter().copied(), TRIAL * recipe.batch());
        let short = Split { train, valid: split.valid.clone(), test: Vec::new() };
        let (mut run, mut objective) =
            (self.start(recipe, seed), self.model(recipe).objective(&short, seed));
        let schedule = Schedule {
            epochs: TRIAL.div_ceil(objective.steps_per_epoch() as usize),
            seconds: None,
            ..recipe.schedule()
        };
        watcher.progress(0.0, format_args!("trying {}", recipe.model));
        let outcome =
            gnn_kernels::in_pool(|| run.train(&mut objective, schedule, &mut crate::unobserved));
        let scores =
            run.history().epochs.iter().filter_map(|epoch| Some(epoch.validation?.score as f32));
        scores.filter(|_| outcome.is_ok()).fold(f32::MIN, f32::max)
    }

    /// The weights of `recipe` from their stored values, unless they do not fit this graph.
    pub fn params(self, recipe: &Recipe, values: &[f32]) -> Option<Params> {
        recipe.check().ok()?;
        Params::from_flat(self.model(recipe).plan.network().1, values)
    }

    /// Computes every node's answer, exactly.
    pub fn labeller(
        self,
        recipe: &Recipe,
        params: &Params,
        spill: &dyn Spill,
    ) -> io::Result<Labeller<'a>> {
        let logits = gnn_kernels::in_pool(|| self.model(recipe).logits(params, spill))?;
        Ok(Labeller { large: self, logits, sharpness: None })
    }
}

impl Labeller<'_> {
    /// A row for each of `nodes`, which ascend. Each process asks for its own.
    pub fn answers(&self, nodes: &[u32]) -> Prediction {
        let (Large { shards, labels, .. }, Outputs { values, width }) = (self.large, &self.logits);
        let (mut logits, mut p) =
            (Array2::zeros((nodes.len(), *width)), Array2::zeros((nodes.len(), *width)));
        shards.rows_of((&**values, *width), nodes, logits.as_slice_mut().expect("row-major"));
        probabilities(p.view_mut(), logits.view(), labels.is_multi_label());
        let Some(sharpness) = self.sharpness else { return Prediction::new(p, labels) };
        let mut blend = Blend::new(nodes.len(), labels);
        blend.add(sharpness, p.view(), false);
        Prediction::new(blend.finish(), labels)
    }

    /// Makes the probabilities suit some held-out `nodes`, which ascend.
    pub fn calibrate(&mut self, nodes: &[u32]) {
        self.sharpness = None;
        let answers = self.answers(nodes);
        self.sharpness = (!nodes.is_empty()).then(|| {
            Judge::new(self.large.labels, nodes).calibrate(answers.probabilities()).weight
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    Late,
    Interrupted,
}

/// An objective that tells of each step, and that all processes stop at the same one.
struct Watched<'a, O> {
    objective: O,
    model: Sampled<'a>,
    watcher: &'a dyn Watcher,
    begun: Instant,
    stop: Option<Stop>,
}

impl<O: Objective> Objective for Watched<'_, O> {
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32 {
        self.objective.gradient(params, step, grads)
    }

    fn steps_per_epoch(&self) -> u64 {
        self.objective.steps_per_epoch()
    }

    fn pauses(&mut self, step: u64) -> bool {
        let (Recipe { model, epochs, time_budget, .. }, group) =
            (self.model.plan.recipe, self.model.shards.group());
        let epoch = step as f64 / self.steps_per_epoch() as f64;
        self.watcher.progress(
            epoch / *epochs as f64,
            format_args!("{model}, epoch {} of {epochs}", epoch.ceil()),
        );
        let is_late = time_budget.is_some_and(|most| self.begun.elapsed().as_secs_f64() > most);
        let flags = [(Stop::Interrupted, self.watcher.is_interrupted()), (Stop::Late, is_late)];
        self.stop = flags.into_iter().find(|&(_, flag)| group.any(flag)).map(|(stop, _)| stop);
        self.stop.is_some()
    }

    fn validate(&mut self, params: &Params) -> Option<Validation> {
        self.objective.validate(params)
    }
}
