//! The loop, on one weight that walks away from 0 by 1 in each step.

use std::ops::ControlFlow;

use gnn_layers::{Init, Layout, Optimizer, Params, Rule};
use rand::SeedableRng;
use semi_sup::{Diverged, Epoch, Objective, Observer, Schedule, Validation, train, unobserved};

/// Its validation is best at 3, and its loss overflows past 50.
struct Walk;

impl Objective for Walk {
    fn gradient(&mut self, params: &Params, _: u64, grads: &mut Params) -> f32 {
        grads.flat_mut()[0] -= 1.0;
        if params.flat()[0] < 50.0 { 0.0 } else { f32::NAN }
    }

    fn validate(&mut self, params: &Params) -> Option<Validation> {
        Some(Validation { score: 0.0, loss: (params.flat()[0] - 3.0).abs() })
    }
}

const TEN: Schedule = Schedule { epochs: 10, patience: 0, keep_best: true, seconds: None };

/// The epochs run, the epoch kept and the final weight.
fn walk(schedule: Schedule, observe: Observer) -> Result<(usize, usize, f32), Diverged> {
    let mut layout = Layout::default();
    layout.weight("w", (1, 1), Init::Constant(0.0));
    let mut params = Params::new(layout, &mut rand_chacha::ChaCha8Rng::seed_from_u64(0));
    let mut optimizer = Optimizer::new(Rule::Sgd, 1.0, &params);
    let history = train(&mut Walk, &mut params, &mut optimizer, schedule, observe)?;
    Ok((history.epochs.len(), history.kept, params.flat()[0]))
}

#[test]
fn without_patience_every_epoch_runs_and_the_best_or_the_last_is_kept() {
    assert_eq!(walk(TEN, &mut unobserved), Ok((10, 3, 3.0)));
    assert_eq!(walk(Schedule { keep_best: false, ..TEN }, &mut unobserved), Ok((10, 10, 10.0)));
}

#[test]
fn patience_a_spent_budget_or_the_observer_stops_it() {
    assert_eq!(walk(Schedule { patience: 2, ..TEN }, &mut unobserved), Ok((5, 3, 3.0)));
    assert_eq!(walk(Schedule { seconds: Some(0.0), ..TEN }, &mut unobserved), Ok((1, 1, 1.0)));
    let mut stop = |epoch: &Epoch| {
        if epoch.number == 4 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    assert_eq!(walk(TEN, &mut stop), Ok((4, 3, 3.0)));
}

#[test]
fn a_loss_that_is_no_number_is_an_error() {
    assert_eq!(walk(Schedule { epochs: 99, ..TEN }, &mut unobserved), Err(Diverged(51)));
}
