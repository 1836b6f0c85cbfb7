//! A whole training step against finite differences.

use std::sync::Arc;

use gnn_layers::{Params, Role};
use graph_core::{Features, mix};
use link_pred::{
    ContextObjective, Forecaster, Judge, Knowledge, LinkModel, LinkObjective, Past, PathObjective,
    Reasoner, Recipe, Stage, TimeObjective, Timeline,
};
use semi_sup::Objective;

use crate::{meetings, request, towns};

fn recipe(settings: &str, facts: &Knowledge) -> Recipe {
    let request = request(settings);
    Recipe::of(request.model.unwrap(), facts).with(request.settings).unwrap()
}

#[track_caller]
fn check(settings: &str) {
    let facts = towns(12);
    let (recipe, features) = (
        recipe(&format!("{settings}, hidden = 16, init = 0.3"), &facts),
        Features::Absent { nodes: facts.entities() },
    );
    let model = LinkModel::new(&recipe, &facts, &features).unwrap();
    check_step(settings, LinkObjective::new(&model, &[], 1), model.starting_params(1));
}

/// Checks the steepest weight of each named group and one other. Moving one at a time crosses few kinks.
#[track_caller]
fn check_step(settings: &str, mut objective: impl Objective, start: Params) {
    let mut grads = start.zeros_like();
    objective.gradient(&start, 1, &mut grads);
    for entry in
        start.layout().entries().iter().filter(|entry| matches!(entry.role, Role::Weight { .. }))
    {
        let written = grads.slice(entry.param);
        let steepest =
            (0..written.len()).max_by(|&a, &b| written[a].abs().total_cmp(&written[b].abs()));
        for at in [steepest.unwrap(), mix(7) as usize % written.len()] {
            let mut loss = |shift: f32| {
                let mut params = start.clone();
                params.slice_mut(entry.param)[at] += shift;
                objective.gradient(&params, 1, &mut start.zeros_like())
            };
            // Beside a kink, only the difference on its other side is right.
            let spans = [(-1e-2, 1e-2), (-2e-3, 2e-3), (-4e-4, 4e-4), (-1e-3, 0.0), (0.0, 1e-3)];
            let slopes = spans.map(|(from, to)| (loss(to) - loss(from)) / (to - from));
            let (name, written) = (&entry.name, written[at]);
            let matches = |slope: &f32| (slope - written).abs() < 0.01 * (0.03 + written.abs());
            assert!(
                slopes.iter().any(matches),
                "{settings}: {name}[{at}] {written} for {slopes:?}"
            );
        }
    }
}

#[test]
fn each_scoring_function_with_each_loss() {
    for model in ["transe", "distmult", "complex", "rotate"] {
        // The adversary's weights are constants by definition, so they are left uniform.
        for loss in ["negatives = 0", "negatives = 5", "loss = 'adversarial', temperature = 0.0"] {
            check(&format!("model = '{model}', {loss}, n3 = 0.05, dropout = 0.2"));
        }
    }
}

#[test]
fn each_encoder_on_sampled_neighbours() {
    for model in ["gcn", "rgcn", "compgcn"] {
        check(&format!("model = '{model}', fanout = 2, negatives = 3, batch_size = 4, layers = 2"));
    }
}

#[test]
fn redgnn_and_its_gru_with_all_rows_and_with_a_sample() {
    let facts = towns(24);
    for settings in ["hidden = 70, layers = 2, negatives = 8", "hidden = 9, layers = 3"] {
        let recipe = recipe(
            &format!("model = 'redgnn', activation = 'tanh', parts = 4, {settings}"),
            &facts,
        );
        check_step(
            settings,
            PathObjective::new(&recipe, &facts, &[], 1),
            Reasoner::starting_params(&recipe, &facts, 1),
        );
    }
}

#[test]
fn regcn_with_and_without_a_static_graph() {
    let ((facts, with_words), nothing) = (meetings(5), Timeline::default());
    for past in [Past { described: Vec::new(), ..with_words.clone() }, with_words] {
        // Under a smooth scorer, since ConvTransE has a check of its own and thousands of kinks.
        let recipe = recipe(
            "model = 'regcn', hidden = 10, scorer = 'distmult', static_weight = 0.1, init = 0.5",
            &facts,
        );
        let start = Forecaster::starting_params(&recipe, &facts, &past, 1);
        check_step(
            "regcn",
            TimeObjective::new(&recipe, &facts, Arc::new(past), &nothing, 1),
            start,
        );
    }
}

#[test]
fn kgtransformer_in_both_stages() {
    let facts = towns(12);
    let recipe = recipe("model = 'kgtransformer', hidden = 10, batch_size = 4, init = 0.5", &facts);
    for stage in [Stage::Pretraining, Stage::Tuning([&[], &[]])] {
        let objective = ContextObjective::new(&recipe, &facts, (stage, false), 1);
        check_step("kgtransformer", objective, Judge::starting_params(&recipe, &facts, None, 1));
    }
}

#[test]
fn each_encoder() {
    for model in ["rgcn", "compgcn", "gcn", "hgcn"] {
        check(&format!("model = '{model}', layers = 2, inner = 8, activation = 'tanh'"));
    }
}

#[test]
fn each_scoring_function_over_an_encoder() {
    for scorer in ["transe", "complex", "rotate", "conve", "convtranse", "hyperbolic"] {
        check(&format!("model = 'compgcn', scorer = '{scorer}'"));
    }
}
