//! The loop, on one weight that walks away from 0 by 1 in each step.

use std::ops::ControlFlow;

use gnn_layers::{Init, Layout, Optimizer, Params, Rule};
use rand::SeedableRng;
use semi_sup::{Diverged, Epoch, Keep, Objective, Observer, Run, Schedule, Validation, unobserved};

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

const TEN: Schedule =
    Schedule { epochs: 10, patience: 0, anneal: false, keep: Keep::Best, seconds: None };

fn start(rule: Rule) -> Run {
    let mut layout = Layout::default();
    layout.weight("w", (1, 1), Init::Constant(0.0));
    let params = Params::new(layout, &mut rand_chacha::ChaCha8Rng::seed_from_u64(0));
    let optimizer = Optimizer::new(rule, 1.0, &params);
    Run::new(params, optimizer)
}

/// The epochs run, the epoch kept and the final weight.
fn walk(schedule: Schedule, observe: Observer) -> Result<(usize, usize, f32), Diverged> {
    let mut run = start(Rule::Sgd);
    run.train(&mut Walk, schedule, observe)?;
    Ok((run.history().epochs.len(), run.history().kept, run.kept().flat()[0]))
}

#[test]
fn the_average_lags_a_tenth_of_the_way_behind() {
    let (.., weight) =
        walk(Schedule { epochs: 41, keep: Keep::Average, ..TEN }, &mut unobserved).unwrap();
    assert!((weight - 37.0).abs() < 1e-4, "{weight}");
}

#[test]
fn a_run_that_is_stored_midway_ends_as_an_unbroken_one() {
    for keep in [Keep::Last, Keep::Best, Keep::Average] {
        let (mut unbroken, mut first, schedule) =
            (start(Rule::Adam), start(Rule::Adam), Schedule { keep, ..TEN });
        unbroken.train(&mut Walk, schedule, &mut unobserved).unwrap();
        first.train(&mut Walk, Schedule { epochs: 4, ..schedule }, &mut unobserved).unwrap();
        let mut second = start(Rule::Adam).restored(first.snapshot()).unwrap();
        second.train(&mut Walk, schedule, &mut unobserved).unwrap();
        assert_eq!(second.snapshot().values, unbroken.snapshot().values);
        assert!(start(Rule::Sgd).restored(first.snapshot()).is_none());
    }
}

#[test]
fn without_patience_every_epoch_runs_and_the_best_or_the_last_is_kept() {
    assert_eq!(walk(TEN, &mut unobserved), Ok((10, 3, 3.0)));
    assert_eq!(walk(Schedule { keep: Keep::Last, ..TEN }, &mut unobserved), Ok((10, 10, 10.0)));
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
