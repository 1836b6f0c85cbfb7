//! One run of a recipe of any family.

use std::{ops::ControlFlow, sync::Arc, time::Instant};

use gnn_layers::{Optimizer, Param, Params};
use semi_sup::{Epoch, FitError, History, Objective, Run, Session, Validation, memory};

use crate::{
    ContextObjective, Data, Examples, Family, Forecaster, Judge, Learned, LinkError, LinkModel,
    LinkObjective, PathObjective, Reasoner, Recipe, Stage, TimeObjective,
};

/// What all runs on some facts share.
#[derive(Clone, Copy)]
pub(crate) struct Trainer<'a> {
    pub(crate) data: &'a Data,
    /// Those that choose the epoch.
    pub(crate) valid: &'a Examples,
    pub(crate) seed: u64,
    pub(crate) session: &'a Session<'a>,
    pub(crate) deadline: Option<Instant>,
}

impl Trainer<'_> {
    pub(crate) fn train(
        self,
        name: &str,
        recipe: &Recipe,
    ) -> Result<(Learned, History), LinkError> {
        let (Self { valid, seed, .. }, Data { facts, features, past, .. }) = (self, self.data);
        let (learned, history) = match (recipe.model, past) {
            _ if facts.facts().is_empty() => return Err(LinkError::NoFacts),
            (Family::Regcn, None) => return Err(LinkError::NoTimes),
            (Family::Regcn, Some(past)) if past.timeline.snapshots().count() < 2 => {
                return Err(LinkError::OneTime);
            }
            (Family::Regcn, Some(past)) => {
                let states = (recipe.layers + 3) * recipe.history + 16;
                memory::check(
                    4 * recipe.hidden * (states * facts.entities() + 800 * recipe.hidden),
                )?;
                let past = Arc::new(past.clone());
                let objective =
                    TimeObjective::new(recipe, facts, past.clone(), &valid.timeline, seed);
                let (params, history) = self.run(
                    name,
                    recipe,
                    || Forecaster::starting_params(recipe, facts, &past, seed),
                    objective,
                )?;
                (
                    Forecaster::new(recipe, params.flat(), facts, past).map(Learned::Forecast),
                    history,
                )
            }
            (_, Some(_)) => return Err(LinkError::UnusedTimes),
            (Family::Redgnn, None) => {
                memory::check(
                    4 * recipe.hidden
                        * recipe.layers
                        * (20 * facts.entities() + 100 * recipe.hidden),
                )?;
                let objective = PathObjective::new(recipe, facts, &valid.facts, seed);
                let (params, history) = self.run(
                    name,
                    recipe,
                    || Reasoner::starting_params(recipe, facts, seed),
                    objective,
                )?;
                (Reasoner::new(recipe, params.flat(), facts).map(Learned::Paths), history)
            }
            (Family::Kgtransformer, None) => {
                memory::check(
                    56 * recipe.hidden * (facts.entities() + 12 * recipe.layers * recipe.hidden),
                )?;
                let own = (recipe.pretrain_epochs > 0)
                    .then(|| self.pretrain(name, recipe))
                    .transpose()?;
                let (own, history) = own.unzip();
                // Tuning must not begin, or a resumed job would go on from unfinished blocks.
                if let Some((judge, history)) =
                    own.clone().zip(history).filter(|_| self.session.is_interrupted())
                {
                    return Ok((Learned::Context(judge), history));
                }
                let blocks = own.as_ref().map(|it| (it, true)).or(self
                    .data
                    .pretrained
                    .as_ref()
                    .map(|it| (it, false)));
                let stage = (
                    Stage::Tuning([&valid.facts, &valid.negatives]),
                    recipe.freeze && blocks.is_some(),
                );
                let objective = ContextObjective::new(recipe, facts, stage, seed);
                let (params, history) = self.run(
                    name,
                    recipe,
                    || Judge::starting_params(recipe, facts, blocks, seed),
                    objective,
                )?;
                (Judge::new(recipe, params.flat(), facts).map(Learned::Context), history)
            }
            (_, None) => {
                let model = LinkModel::new(recipe, facts, features)?;
                let objective = LinkObjective::new(&model, &valid.facts, seed);
                let (params, history) =
                    self.run(name, recipe, || model.starting_params(seed), objective)?;
                (Some(Learned::Vectors(model.embeddings(&params).into())), history)
            }
        };
        Ok((learned.expect("its own shapes"), history))
    }

    fn pretrain(self, name: &str, recipe: &Recipe) -> Result<(Judge, History), LinkError> {
        let (recipe, facts) =
            (&Recipe { epochs: recipe.pretrain_epochs, ..recipe.clone() }, &self.data.facts);
        let objective =
            ContextObjective::new(recipe, facts, (Stage::Pretraining, false), self.seed);
        let halfway =
            self.deadline.map(|end| end - end.saturating_duration_since(Instant::now()) / 2);
        let start = || Judge::starting_params(recipe, facts, None, self.seed);
        let (params, history) = Self { deadline: halfway, ..self }.run(
            &format!("{name}, pre-training"),
            recipe,
            start,
            objective,
        )?;
        Ok((Judge::new(recipe, params.flat(), facts).expect("its own shapes"), history))
    }

    fn run(
        self,
        name: &str,
        recipe: &Recipe,
        start: impl FnOnce() -> Params,
        objective: impl Objective + Send,
    ) -> Result<(Params, History), FitError> {
        let start = || {
            let params = start();
            let optimizer = Optimizer::new(recipe.optimizer, recipe.lr, &params);
            Run::new(params, optimizer)
        };
        let mut watched =
            Watched { objective, name, recipe, session: self.session, deadline: self.deadline };
        self.session.train(
            name,
            start,
            |run, observe| {
                gnn_kernels::in_pool(|| run.train(&mut watched, recipe.schedule(), observe))
            },
            &mut |_: &Epoch| {
                if is_past(self.deadline) {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            },
        )
    }
}

fn is_past(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() > deadline)
}

/// An objective whose gradient is clipped, and which tells of each step and may stop after it.
struct Watched<'a, O> {
    objective: O,
    name: &'a str,
    recipe: &'a Recipe,
    session: &'a Session<'a>,
    deadline: Option<Instant>,
}

impl<O: Objective> Objective for Watched<'_, O> {
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32 {
        let loss = self.objective.gradient(params, step, grads);
        if self.recipe.clip > 0.0 {
            grads.clip(self.recipe.clip);
        }
        loss
    }

    fn steps_per_epoch(&self) -> u64 {
        self.objective.steps_per_epoch()
    }

    fn touched(&self) -> Option<(Param, &[u32])> {
        self.objective.touched()
    }

    fn pauses(&mut self, step: u64) -> bool {
        let (epoch, epochs) = (step as f64 / self.steps_per_epoch() as f64, self.recipe.epochs);
        self.session.progress(
            epoch / epochs as f64,
            format_args!("{}, epoch {} of {epochs}", self.name, epoch.ceil()),
        );
        self.session.should_stop() || is_past(self.deadline)
    }

    fn validate(&mut self, params: &Params) -> Option<Validation> {
        self.objective.validate(params)
    }
}
