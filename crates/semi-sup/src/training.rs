//! The one training loop.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use gnn_layers::{Optimizer, Param, Params};
use serde::{Deserialize, Serialize};

/// Something to minimise, and a held-out score to judge it by.
pub trait Objective {
    /// Adds the gradient of this step's loss to `grads`, and returns that loss.
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32;

    /// The steps between two validations.
    fn steps_per_epoch(&self) -> u64 {
        1
    }

    /// A table of which the last gradient has only these rows, in ascending order.
    fn touched(&self) -> Option<(Param, &[u32])> {
        None
    }

    /// Whether to stop in the middle of an epoch, at this step.
    fn pauses(&mut self, _step: u64) -> bool {
        false
    }

    /// The held-out result of `params`, if anything is held out.
    fn validate(&mut self, params: &Params) -> Option<Validation>;

    /// One step's validation and the next step's gradient. They only read the same weights, so an
    /// objective may compute them side by side.
    fn validate_and_gradient(
        &mut self,
        params: &Params,
        step: u64,
        grads: &mut Params,
    ) -> (Option<Validation>, f32) {
        (self.validate(params), self.gradient(params, step, grads))
    }
}

/// A held-out result. The higher score is the better, and between equals the lower loss.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Validation {
    pub score: f64,
    pub loss: f32,
}

/// When training stops, and which weights it keeps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Schedule {
    /// The most epochs.
    pub epochs: usize,
    /// Stop after this many epochs without a better validation; 0 never stops.
    pub patience: usize,
    /// Whether the learning rate falls to 0 over the second half of the epochs.
    pub anneal: bool,
    /// The weights to end with.
    pub keep: Keep,
    /// Stop after the epoch in which this much time has passed.
    pub seconds: Option<f64>,
}

/// Which weights a run ends with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// Those of the last epoch.
    Last,
    /// Those of the epoch with the best validation, or of the last if there is none.
    Best,
    /// A mean over about the last tenth of the epochs (Shamir & Zhang 2013), which evens out the
    /// noise of the steps and needs no validation.
    Average,
}

/// One or more steps, and the validation after them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// From 1.
    pub number: usize,
    /// The mean training loss before each step.
    pub loss: f32,
    /// The held-out result after them.
    pub validation: Option<Validation>,
    /// The time of one gradient, one step and one validation. Each epoch computes the next one's
    /// gradient, so the last is charged with the first's. It is never stored.
    #[serde(skip)]
    pub seconds: f64,
}

/// What happened in training.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// Every epoch that ran.
    pub epochs: Vec<Epoch>,
    /// The number of the epoch whose weights were kept.
    pub kept: usize,
}

/// The loss or the weights stopped being finite numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("training diverged at epoch {0}; lower the learning rate, or scale the features")]
pub struct Diverged(pub usize);

/// Hears of each epoch, to show progress, and may stop the training.
pub type Observer<'a> = &'a mut (dyn FnMut(&Epoch) -> ControlFlow<()> + Send);

/// An [`Observer`] that does nothing.
pub fn unobserved(_: &Epoch) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// Weights in training, with all that it takes to train them further.
#[derive(Clone, Debug)]
pub struct Run {
    params: Params,
    optimizer: Optimizer,
    /// The optimiser's, before any annealing.
    rate: f32,
    history: History,
    /// The best or the average weights; empty where the last are kept.
    kept: Vec<f32>,
}

/// A [`Run`] as plain data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// The epochs so far.
    pub history: History,
    /// The steps so far.
    pub steps: u64,
    /// The weights, the optimiser's moments and the kept weights, end to end.
    pub values: Vec<f32>,
}

impl Run {
    /// A run that has yet to take a step.
    pub fn new(params: Params, optimizer: Optimizer) -> Self {
        Self {
            params,
            rate: optimizer.rate,
            optimizer,
            history: History::default(),
            kept: Vec::new(),
        }
    }

    /// Trains until `schedule` or `observe` ends it, validating after each epoch. Stopping and
    /// calling this again gives the same bits as one unbroken call.
    pub fn train(
        &mut self,
        objective: &mut impl Objective,
        schedule: Schedule,
        observe: Observer,
    ) -> Result<(), Diverged> {
        let (begun, done, mut best) = (Instant::now(), self.history.epochs.len(), self.best());
        let is_stalled = |best: Option<(usize, Validation)>, number: usize| {
            best.is_some_and(|(at, _)| schedule.patience > 0 && number - at >= schedule.patience)
        };
        if done >= schedule.epochs || is_stalled(best, done) {
            return Ok(());
        }
        let mut grads = self.params.zeros_like();
        let mut next_loss = objective.gradient(&self.params, self.next_step(), &mut grads);
        let first_gradient = begun.elapsed();
        for number in done + 1..=schedule.epochs {
            let start = Instant::now();
            let Some(loss) = self.take_steps(objective, schedule, (next_loss, &mut grads))? else {
                break;
            };
            let validation;
            (validation, next_loss) = match number < schedule.epochs {
                true => objective.validate_and_gradient(&self.params, self.next_step(), &mut grads),
                false => (objective.validate(&self.params), loss),
            };
            best = better(best, number, validation);
            self.keep(schedule.keep, number, best.map(|(at, _)| at));
            let borrowed = if number == schedule.epochs { first_gradient } else { Duration::ZERO };
            let seconds = (start.elapsed() + borrowed).as_secs_f64();
            let epoch = Epoch { number, loss, validation, seconds };
            self.history.epochs.push(epoch);
            let late = schedule.seconds.is_some_and(|most| begun.elapsed().as_secs_f64() >= most);
            if observe(&epoch).is_break() || is_stalled(best, number) || late {
                break;
            }
        }
        let kept = if self.kept.is_empty() { self.params.flat() } else { &self.kept };
        match kept.iter().all(|value| value.is_finite()) {
            true => Ok(()),
            false => Err(Diverged(self.history.kept)),
        }
    }

    /// The rest of an epoch, given its next loss and gradient. `None` if the objective pauses.
    fn take_steps(
        &mut self,
        objective: &mut impl Objective,
        schedule: Schedule,
        (mut loss, grads): (f32, &mut Params),
    ) -> Result<Option<f32>, Diverged> {
        let (number, per_epoch) = (self.history.epochs.len() + 1, objective.steps_per_epoch());
        let (mut total, mut count) = (0.0, 0.0);
        loop {
            if !loss.is_finite() {
                return Err(Diverged(number));
            }
            (total, count) = (total + loss, count + 1.0);
            let left =
                1.0 - self.optimizer.steps() as f32 / (schedule.epochs as f32 * per_epoch as f32);
            self.optimizer.rate =
                self.rate * if schedule.anneal { (2.0 * left).min(1.0) } else { 1.0 };
            self.optimizer.step_sparsely(&mut self.params, grads, objective.touched());
            if self.optimizer.steps() >= number as u64 * per_epoch {
                return Ok(Some(total / count));
            } else if objective.pauses(self.optimizer.steps()) {
                return Ok(None);
            }
            loss = objective.gradient(&self.params, self.next_step(), grads);
        }
    }

    fn next_step(&self) -> u64 {
        self.optimizer.steps() + 1
    }

    fn best(&self) -> Option<(usize, Validation)> {
        self.history.epochs.iter().fold(None, |best, it| better(best, it.number, it.validation))
    }

    fn keep(&mut self, keep: Keep, number: usize, best: Option<usize>) {
        let now = self.params.flat();
        self.history.kept = best.filter(|_| keep == Keep::Best).unwrap_or(number);
        match keep {
            Keep::Best if best == Some(number) => now.clone_into(&mut self.kept),
            Keep::Average => {
                let share = 9.0 / (number as f32 + 8.0);
                self.kept.resize(now.len(), 0.0);
                self.kept
                    .iter_mut()
                    .zip(now)
                    .for_each(|(mean, now)| *mean += share * (now - *mean));
            }
            Keep::Best | Keep::Last => {}
        }
    }

    /// What has happened so far.
    pub fn history(&self) -> &History {
        &self.history
    }

    /// The weights that the schedule keeps.
    pub fn kept(&self) -> Params {
        let mut params = self.params.clone();
        params.flat_mut()[..self.kept.len()].copy_from_slice(&self.kept);
        params
    }

    /// The state, to be stored.
    pub fn snapshot(&self) -> Snapshot {
        let [first, second] = self.optimizer.moments();
        let values = [self.params.flat(), first, second, &self.kept].concat();
        Snapshot { history: self.history.clone(), steps: self.optimizer.steps(), values }
    }

    /// This new run in the state of `snapshot`, unless that is of another model.
    pub fn restored(mut self, Snapshot { history, steps, values }: Snapshot) -> Option<Self> {
        let mut rest = &values[..];
        let [first, second] = self.optimizer.resume_at(steps);
        for part in [self.params.flat_mut(), first, second] {
            part.copy_from_slice(rest.split_off(..part.len())?);
        }
        let is_whole = [0, self.params.flat().len()].contains(&rest.len())
            && history.epochs.iter().map(|epoch| epoch.number).eq(1..=history.epochs.len());
        is_whole.then(|| Self { history, kept: rest.to_vec(), ..self })
    }
}

/// The better of `best` and this epoch.
fn better(
    best: Option<(usize, Validation)>,
    number: usize,
    now: Option<Validation>,
) -> Option<(usize, Validation)> {
    now.filter(|now| best.is_none_or(|(_, best)| now.beats(best))).map(|now| (number, now)).or(best)
}

impl Validation {
    fn beats(self, other: Self) -> bool {
        (self.score, -self.loss) > (other.score, -other.loss)
    }
}
