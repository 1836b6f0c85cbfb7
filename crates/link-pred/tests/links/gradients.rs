//! A whole training step against finite differences.

use gnn_layers::Role;
use graph_core::{Features, mix};
use link_pred::{LinkModel, LinkObjective, Recipe};
use semi_sup::Objective;

use crate::{request, towns};

/// Checks the steepest weight of each named group and one other. Moving one at a time crosses few kinks.
#[track_caller]
fn check(settings: &str) {
    let (facts, request) = (towns(12), request(&format!("{settings}, hidden = 16, init = 0.3")));
    let recipe = Recipe::of(request.model.unwrap(), &facts).with(request.settings).unwrap();
    let features = Features::Absent { nodes: facts.entities() };
    let model = LinkModel::new(&recipe, &facts, &features).unwrap();
    let (start, mut objective) = (model.starting_params(1), LinkObjective::new(&model, &[], 1));
    let mut grads = start.zeros_like();
    objective.gradient(&start, 1, &mut grads);
    for entry in start.layout().entries().iter().filter(|entry| entry.role != Role::Statistic) {
        let written = grads.slice(entry.param);
        let steepest =
            (0..written.len()).max_by(|&a, &b| written[a].abs().total_cmp(&written[b].abs()));
        for at in [steepest.unwrap(), mix(7) as usize % written.len()] {
            let mut loss = |shift: f32| {
                let mut params = start.clone();
                params.slice_mut(entry.param)[at] += shift;
                objective.gradient(&params, 1, &mut start.zeros_like())
            };
            let slopes = [1e-2, 2e-3, 4e-4].map(|step| (loss(step) - loss(-step)) / (2.0 * step));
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
fn each_encoder() {
    for model in ["rgcn", "compgcn", "gcn", "hgcn"] {
        check(&format!("model = '{model}', layers = 2, inner = 8, activation = 'tanh'"));
    }
}

#[test]
fn each_scoring_function_over_an_encoder() {
    for scorer in ["transe", "complex", "rotate", "conve", "hyperbolic"] {
        check(&format!("model = 'compgcn', scorer = '{scorer}'"));
    }
}
