//! Training candidates side by side in stages, and dropping those that fall behind.
//!
//! A run never sees its held-out labels. What it answers for them at each stage is kept, so that
//! all the choosing, of the epoch too, can be repeated on a part of them and judged on the rest.

use std::ops::ControlFlow;

use gnn_layers::Params;
use graph_core::{Dataset, Split};
use ndarray::Array2;

use super::{
    budget::{Budget, epoch_work},
    candidates::Candidate,
};
use crate::{
    Epoch, FitError, Method, Model, Recipe, Session,
    blend::{Calibration, Judge},
    folds::{Folds, only_training},
    side_by_side,
};

/// Each stage trains for this many times the epochs of the one before, the last for the recipe's.
const STRIDE: f64 = 1.6;
const STAGES: usize = 6;
/// Setting up a stage and predicting after it cost about as much as so many epochs.
const OVERHEAD: usize = 4;
/// The first heat has at least this many trained candidates, unless the clock forbids it.
const FEWEST: usize = 4;
/// The `α` of Correct & Smooth that are tried.
const SMOOTHINGS: [[f32; 2]; 3] = [[0.0, 0.5], [0.8, 0.5], [0.95, 0.8]];

pub(super) struct Race<'a> {
    pub(super) dataset: &'a Dataset,
    pub(super) folds: &'a Folds,
    pub(super) judge: Judge,
    pub(super) runners: Vec<Runner>,
    pub(super) seed: u64,
    session: &'a Session<'a>,
    budget: Budget,
}

pub(super) struct Runner {
    pub(super) candidate: Candidate,
    /// The runner whose seed and weights it has: itself, unless it is another's smoothing.
    pub(super) source: usize,
    /// One for each stage that it reached.
    pub(super) entries: Vec<Entry>,
    /// Of one epoch in one fold.
    work: f64,
    bytes: usize,
}

/// What one recipe answered for the held-out nodes.
pub(super) struct Entry {
    pub(super) recipe: Recipe,
    pub(super) probabilities: Array2<f32>,
    pub(super) calibration: Calibration,
}

impl Runner {
    fn epochs_at(&self, stage: usize) -> usize {
        let share = STRIDE.powi(stage as i32 + 1 - STAGES as i32);
        let epochs = self.candidate.recipe.epochs;
        ((share * epochs as f64) as usize).max(stage + 1).min(epochs)
    }

    /// The work of reaching `stage` from the one before, in one fold.
    fn work_at(&self, stage: usize) -> f64 {
        let before = stage.checked_sub(1).map_or(0, |stage| self.epochs_at(stage));
        self.work * (self.epochs_at(stage) - before + OVERHEAD) as f64
    }

    fn is_trained(&self) -> bool {
        self.candidate.recipe.model.is_trained()
    }

    /// The stage with the least loss among the first `stages`.
    fn best_of(&self, stages: usize) -> Option<(usize, &Entry)> {
        let entries = self.entries.iter().take(stages).enumerate();
        entries.min_by(|a, b| a.1.calibration.loss().total_cmp(&b.1.calibration.loss()))
    }

    pub(super) fn best(&self) -> Option<&Entry> {
        self.best_of(STAGES).map(|(_, entry)| entry)
    }

    fn least_loss(&self, stages: usize) -> f64 {
        self.best_of(stages).map_or(f64::INFINITY, |(_, entry)| entry.calibration.loss())
    }

    /// The loss that it might reach, if it went on gaining as it did in its last stage.
    fn promise(&self) -> f64 {
        let (now, before) = (self.least_loss(STAGES), self.least_loss(self.entries.len() - 1));
        if before.is_finite() { now - 2.0 * (before - now) } else { now }
    }
}

impl<'a> Race<'a> {
    pub(super) fn new(
        dataset: &'a Dataset,
        folds: &'a Folds,
        seed: u64,
        session: &'a Session,
        budget: Budget,
    ) -> Self {
        let judge = Judge::new(&dataset.labels, &folds.nodes);
        Self { dataset, folds, judge, runners: Vec::new(), seed, session, budget }
    }

    /// Races as many of `candidates` as `share` of the remaining budget allows, preferring the
    /// earlier.
    pub(super) fn heat(&mut self, candidates: Vec<Candidate>, share: f64) -> Result<(), FitError> {
        let is_forced = self.runners.is_empty() && !self.budget.is_timed();
        let reserve = (1.0 - share) * self.budget.left();
        let mut running = self.admit(candidates, share * self.budget.left(), is_forced)?;
        for stage in 0..STAGES {
            if !self.advance(&running, stage)? {
                break;
            }
            let before = running.clone();
            running.retain(|&at| stage + 1 < STAGES && self.deserves_more(at, stage));
            self.keep_affordable(&mut running, stage + 1, self.budget.left() - reserve, is_forced);
            for at in before.into_iter().filter(|at| !running.contains(at)) {
                (0..self.folds.splits.len())
                    .for_each(|fold| self.session.forget_run(&run_name(at, fold)));
            }
        }
        Ok(())
    }

    /// Admits candidates for as long as all could run half their course.
    fn admit(
        &mut self,
        candidates: Vec<Candidate>,
        mut allowance: f64,
        is_forced: bool,
    ) -> Result<Vec<usize>, FitError> {
        let (first, mut trained) = (self.runners.len(), 0);
        for candidate in candidates {
            if self.runners.iter().any(|runner| runner.candidate.recipe == candidate.recipe) {
                continue;
            }
            let model = match Model::new(self.dataset, &candidate.recipe) {
                Err(FitError::TooLarge { .. }) if candidate.recipe.model.is_trained() => continue,
                model => model?,
            };
            let (is_trained, train) =
                (candidate.recipe.model.is_trained(), &self.folds.splits[0].train);
            let work = if is_trained { epoch_work(&model, train) } else { 0.0 };
            let half = work * (self.folds.splits.len() * candidate.recipe.epochs) as f64 / 2.0;
            // A short clock still buys some stages of the first candidates.
            let is_due =
                first == 0 && trained < FEWEST && (is_forced || half / 8.0 <= allowance.abs());
            if !is_trained || is_due || half <= allowance {
                (allowance, trained) = (allowance - half, trained + usize::from(is_trained));
                let (source, bytes) = (self.runners.len(), model.memory_estimate());
                self.runners.push(Runner { candidate, source, entries: Vec::new(), work, bytes });
            }
        }
        Ok((first..self.runners.len()).collect())
    }

    /// Not if it has stopped improving, nor if it is clearly behind and not catching up.
    fn deserves_more(&self, at: usize, stage: usize) -> bool {
        let runner = &self.runners[at];
        let reached = runner.is_trained() && runner.entries.len() > stage;
        let Some((best_stage, best)) = runner.best_of(STAGES).filter(|_| reached) else {
            return false;
        };
        if runner.epochs_at(stage) < 3 * runner.candidate.recipe.warm_up / 2 {
            return true;
        }
        if best_stage + 2 <= stage {
            return false;
        }
        let rivals = self.runners.iter().filter(|rival| rival.is_trained());
        let rivals = rivals.filter_map(|rival| Some(&rival.best_of(stage + 1)?.1.calibration));
        let ahead = rivals.min_by(|a, b| a.loss().total_cmp(&b.loss())).expect("itself at least");
        let allowed = (3.0 * best.calibration.error_beside(ahead)).max(0.05 * ahead.loss());
        let is_behind = stage >= 1 && runner.promise() - ahead.loss() > allowed;
        // The verdict needs to know what the features alone can do.
        !is_behind || (runner.candidate.recipe.model == Method::Mlp && self.is_first_mlp(at))
    }

    fn is_first_mlp(&self, at: usize) -> bool {
        self.runners[..at].iter().all(|runner| runner.candidate.recipe.model != Method::Mlp)
    }

    /// Keeps the most promising, on the guess that half of them will yet drop out by themselves.
    fn keep_affordable(
        &self,
        running: &mut Vec<usize>,
        stage: usize,
        mut allowance: f64,
        is_forced: bool,
    ) {
        running.sort_by(|&a, &b| self.runners[a].promise().total_cmp(&self.runners[b].promise()));
        let mut is_first = true;
        running.retain(|&at| {
            let runner = &self.runners[at];
            let later: f64 = (stage + 1..STAGES).map(|stage| runner.work_at(stage)).sum();
            let (next, folds) = (runner.work_at(stage), self.folds.splits.len() as f64);
            let needed = folds * (next + later / 2.0);
            let is_kept = needed <= allowance
                || (std::mem::take(&mut is_first) && (is_forced || folds * next <= allowance));
            allowance -= if is_kept { needed } else { 0.0 };
            is_first = false;
            is_kept
        });
    }

    /// Takes the `running` to `stage` in every fold. Says whether all got there.
    fn advance(&mut self, running: &[usize], stage: usize) -> Result<bool, FitError> {
        let models = running.len();
        self.session.progress(self.budget.share_spent(), format_args!("racing {models} models"));
        let recipes = running.iter().map(|&at| {
            let runner = &self.runners[at];
            (at, Recipe { epochs: runner.epochs_at(stage), ..runner.candidate.recipe.clone() })
        });
        self.enter(recipes.collect())?;
        for &at in running {
            let runner = &self.runners[at];
            self.budget.spend(self.folds.splits.len() as f64 * runner.work_at(stage));
            let best = runner.best().map(|entry| entry.recipe.epochs);
            for epochs in
                runner.entries.iter().map(|it| it.recipe.epochs).filter(|&it| Some(it) != best)
            {
                for fold in 0..self.folds.splits.len() {
                    self.session.set_result(weights_name(at, fold, epochs), None);
                }
            }
        }
        Ok(!self.session.is_interrupted() && !self.budget.is_late())
    }

    /// Gives each runner an entry for its recipe, unless a fold diverges or is cut short.
    fn enter(&mut self, mut recipes: Vec<(usize, Recipe)>) -> Result<(), FitError> {
        let work = |(at, recipe): &(usize, Recipe)| self.runners[*at].work * recipe.epochs as f64;
        recipes.sort_by(|a, b| work(b).total_cmp(&work(a)));
        let (folds, total) = (self.folds.splits.len(), recipes.iter().map(work).sum::<f64>());
        let bytes = recipes.iter().map(|(at, _)| self.runners[*at].bytes).max().unwrap_or(0);
        // Beside one long run the other threads would idle, so then they all share each run.
        let is_lopsided =
            recipes.first().is_some_and(|most| work(most) > 0.7 * total * folds as f64);
        let answers = side_by_side(
            recipes.len() * folds,
            if is_lopsided { usize::MAX } else { bytes },
            |job| {
                let (at, recipe) = &recipes[job / folds];
                match self.answer(*at, recipe, job % folds) {
                    Err(FitError::Diverged(_)) => Ok(None),
                    answer => answer,
                }
            },
        );
        let answers: Vec<Option<Vec<f32>>> = answers.into_iter().collect::<Result<_, _>>()?;
        let shape = (self.folds.nodes.len(), self.dataset.labels.classes().len());
        for ((at, recipe), answers) in recipes.into_iter().zip(answers.chunks(folds)) {
            let Some(answers) = answers.iter().cloned().collect::<Option<Vec<_>>>() else {
                continue;
            };
            let probabilities = Array2::from_shape_vec(shape, answers.concat());
            let probabilities = probabilities.map_err(|_| FitError::BadCheckpoint)?;
            let calibration = self.judge.calibrate(probabilities.view());
            self.runners[at].entries.push(Entry { recipe, probabilities, calibration });
        }
        Ok(())
    }

    /// What `recipe` answers for the held-out nodes of one fold, row after row.
    fn answer(
        &self,
        at: usize,
        recipe: &Recipe,
        fold: usize,
    ) -> Result<Option<Vec<f32>>, FitError> {
        let (session, Split { train, valid, .. }) = (self.session, &self.folds.splits[fold]);
        let name = format!("{}/{}/{:?}", run_name(at, fold), recipe.epochs, recipe.smoothing);
        if let Some(known) = session.result(&name) {
            return Ok(Some(known));
        }
        if recipe.model.is_trained() && (session.is_interrupted() || self.budget.is_late()) {
            return Ok(None);
        }
        let (model, split) = (Model::new(self.dataset, recipe)?, only_training(train));
        let (source, seed) = (self.runners[at].source, self.seed_of(at));
        let params = match recipe.model.is_trained() {
            false => None,
            true if source != at => Some(self.weights(source, &model, fold)?),
            true => {
                let (params, history) = session.train(
                    &run_name(at, fold),
                    || model.run_from(model.starting_params(seed)),
                    |run, observe| model.train(run, &split, seed, observe),
                    &mut |_: &Epoch| match self.budget.is_late() {
                        true => ControlFlow::Break(()),
                        false => ControlFlow::Continue(()),
                    },
                )?;
                if history.epochs.len() < recipe.epochs {
                    return Ok(None);
                }
                session.set_result(
                    weights_name(at, fold, recipe.epochs),
                    Some(params.flat().to_vec()),
                );
                Some(params)
            }
        };
        let prediction = model.finish(params, Default::default(), &split)?.prediction;
        let answer = prediction.rows_of(valid).into_iter().collect::<Vec<f32>>();
        session.set_result(name, Some(answer.clone()));
        Ok(Some(answer))
    }

    /// Each runner has a seed of its own, so that their errors differ and blend well.
    pub(super) fn seed_of(&self, at: usize) -> u64 {
        graph_core::mix(self.seed).wrapping_add(self.runners[at].source as u64)
    }

    /// The weights of a runner's best entry, of which `model` has the recipe.
    pub(super) fn weights(
        &self,
        source: usize,
        model: &Model,
        fold: usize,
    ) -> Result<Params, FitError> {
        let values = self.session.result(&weights_name(source, fold, model.recipe().epochs));
        let params = values.and_then(|values| Params::from_flat(model.network().1, &values));
        params.ok_or(FitError::BadCheckpoint)
    }

    /// The trained runners that reached a stage, the best first.
    fn ranked(&self) -> Vec<usize> {
        let is_ranked =
            |&at: &usize| self.runners[at].is_trained() && !self.runners[at].entries.is_empty();
        let mut ranked: Vec<usize> = (0..self.runners.len()).filter(is_ranked).collect();
        let loss = |at: usize| self.runners[at].least_loss(STAGES);
        ranked.sort_by(|&a, &b| loss(a).total_cmp(&loss(b)));
        ranked
    }

    /// The best trained candidate and its losses, unless the race has been cut short.
    pub(super) fn leader(&self) -> Option<(Candidate, Calibration)> {
        let is_over = self.session.is_interrupted() || self.budget.is_late();
        let runner = &self.runners[*self.ranked().first().filter(|_| !is_over)?];
        Some((runner.candidate.clone(), runner.best()?.calibration.clone()))
    }

    /// Enters the leader with Correct & Smooth.
    pub(super) fn smooth(&mut self) -> Result<(), FitError> {
        let Some(&source) = self.ranked().first() else { return Ok(()) };
        let leader = &self.runners[source];
        let best = leader.best().expect("it is ranked").recipe.clone();
        let name = format!("{} + correct & smooth", leader.candidate.name);
        let candidate = Candidate { name, ..leader.candidate.clone() };
        let (at, entries) = (self.runners.len(), Vec::new());
        self.runners.push(Runner { candidate, source, entries, ..*leader });
        let smoothed =
            |alphas| Recipe { correct_and_smooth: true, smoothing: Some(alphas), ..best.clone() };
        self.enter(SMOOTHINGS.map(|alphas| (at, smoothed(alphas))).into())
    }
}

fn run_name(runner: usize, fold: usize) -> String {
    format!("runner{runner}/fold{fold}")
}

fn weights_name(runner: usize, fold: usize, epochs: usize) -> String {
    format!("{}/{epochs}/weights", run_name(runner, fold))
}
