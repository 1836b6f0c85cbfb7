//! The one training loop.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use gnn_layers::{Optimizer, Params};

/// Something to minimise, and a held-out score to judge it by.
pub trait Objective {
    /// Adds the gradient of this step's loss to `grads`, and returns that loss.
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32;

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
#[derive(Clone, Copy, Debug, PartialEq)]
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
    /// Whether to end with the weights of the best epoch, or of the last.
    pub keep_best: bool,
    /// Stop after the epoch in which this much time has passed.
    pub seconds: Option<f64>,
}

/// One step and the validation after it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Epoch {
    /// From 1.
    pub number: usize,
    /// The training loss before the step.
    pub loss: f32,
    /// The held-out result after it.
    pub validation: Option<Validation>,
    /// The time of one gradient, one step and one validation. Each epoch computes the next one's
    /// gradient, so the last is charged with the first's.
    pub seconds: f64,
}

/// What happened in training.
#[derive(Clone, Debug, Default, PartialEq)]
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

/// Trains `params`, validating after each step.
pub fn train(
    objective: &mut impl Objective,
    params: &mut Params,
    optimizer: &mut Optimizer,
    schedule: Schedule,
    observe: Observer,
) -> Result<History, Diverged> {
    let begun = Instant::now();
    let mut grads = params.zeros_like();
    let mut epochs = Vec::new();
    let mut best: Option<(usize, Validation)> = None;
    let mut best_values = Vec::new();

    let mut next_loss = objective.gradient(params, 1, &mut grads);
    let first_gradient = begun.elapsed();
    for number in 1..=schedule.epochs {
        let (start, loss) = (Instant::now(), next_loss);
        if !loss.is_finite() {
            return Err(Diverged(number));
        }
        optimizer.step(params, &mut grads);
        let validation;
        (validation, next_loss) = match number < schedule.epochs {
            true => objective.validate_and_gradient(params, number as u64 + 1, &mut grads),
            false => (objective.validate(params), loss),
        };
        if let Some(now) = validation.filter(|now| best.is_none_or(|(_, best)| now.beats(best))) {
            best = Some((number, now));
            if schedule.keep_best {
                params.flat().clone_into(&mut best_values);
            }
        }
        let borrowed = if number == schedule.epochs { first_gradient } else { Duration::ZERO };
        let epoch =
            Epoch { number, loss, validation, seconds: (start.elapsed() + borrowed).as_secs_f64() };
        epochs.push(epoch);

        let stalled =
            best.is_some_and(|(at, _)| schedule.patience > 0 && number - at >= schedule.patience);
        let late = schedule.seconds.is_some_and(|budget| begun.elapsed().as_secs_f64() >= budget);
        if observe(&epoch).is_break() || stalled || late {
            break;
        }
    }

    let mut kept = epochs.len();
    if let Some((number, _)) = best.filter(|_| schedule.keep_best) {
        params.flat_mut().copy_from_slice(&best_values);
        kept = number;
    }
    match params.flat().iter().all(|value| value.is_finite()) {
        true => Ok(History { epochs, kept }),
        false => Err(Diverged(kept)),
    }
}

impl Validation {
    fn beats(self, other: Self) -> bool {
        (self.score, -self.loss) > (other.score, -other.loss)
    }
}
