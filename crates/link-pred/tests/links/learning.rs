//! What a fit learns, and what it must not depend on.

use std::sync::atomic::{AtomicIsize, Ordering};

use link_pred::{Data, Known, Query, Scores, evaluate, fit};
use semi_sup::{Checkpoint, Session, Watcher};

use crate::{fact, fitted, meetings, request, towns};

/// Interrupts once it has been asked so many times.
struct Impatient(AtomicIsize);

impl Watcher for Impatient {
    fn is_interrupted(&self) -> bool {
        self.0.fetch_sub(1, Ordering::Relaxed) <= 0
    }
}

#[test]
fn a_resumed_fit_ends_as_an_unbroken_one() {
    let (timed, past) = meetings(8);
    let timed = Data { past: Some(past), ..timed.into() };
    for (model, data) in [
        ("'complex'", towns(36).into()),
        ("'redgnn', layers = 2", towns(36).into()),
        ("'kgtransformer', pretrain_epochs = 2, context = 4", towns(36).into()),
        ("'regcn'", timed),
    ] {
        let request = request(&format!("model = {model}, hidden = 8, epochs = 2"));
        let scores = |session: &Session| {
            let predictor = fit(Data::clone(&data), &request, 0, session).unwrap().predictor;
            predictor.learned().score(&[(Query { entity: 0, relation: 1 }, 3)])
        };
        for patience in [1, 3, 9] {
            let watcher = Impatient(patience.into());
            let broken = Session::new(&watcher, Checkpoint::default());
            scores(&broken);
            let resumed = Session::new(&(), broken.into_checkpoint().unwrap_or_default());
            assert_eq!(scores(&resumed), scores(&Session::default()), "{model}, {patience}");
        }
    }
}

#[test]
fn every_model_finds_held_out_facts_far_above_chance() {
    for model in ["transe", "distmult", "complex", "rotate", "rgcn", "compgcn"] {
        let result = fitted(towns(120), &format!("model = '{model}', hidden = 32, epochs = 12"));
        let (train, [valid, test]) = (result.first.knowledge(), result.held_out.map(|it| it.facts));
        let known = Known::new(train, &[&valid[..], &test].concat());
        let mrr = evaluate(result.first.learned(), train, &known, &test).unwrap().ranks.mrr;
        // A guess among 128 entities has 0.04.
        assert!(mrr > 0.2, "{model} reaches only {mrr}");
    }
}

#[test]
fn a_score_depends_on_the_relation() {
    for model in ["transe", "distmult", "complex", "rotate", "rgcn", "compgcn", "gcn", "hgcn"] {
        let result = fitted(towns(12), &format!("model = '{model}', hidden = 8, epochs = 3"));
        let scores = result.predictor.relations(0, 1, 3).unwrap();
        assert_ne!(scores[0].score, scores[1].score, "{model}");
    }
}

#[test]
fn answers_are_new_and_their_probabilities_sum_to_one() {
    let predictor = fitted(towns(120), "model = 'complex', hidden = 32").predictor;
    let answers = predictor.answers(&[Query { entity: 0, relation: 2 }], 500).unwrap().remove(0);
    let is_new = |tail| tail != 0 && !predictor.knowledge().facts().contains(&fact(0, 2, tail));
    assert!(answers.len() == 124 && answers.iter().all(|it| is_new(it.entity)));
    let total: f32 = answers.iter().map(|it| it.probability.unwrap()).sum();
    assert!((total - 1.0).abs() < 1e-4);
}
