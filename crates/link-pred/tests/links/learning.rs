//! What a fit learns, and what it must not depend on.

use link_pred::{Known, Query, evaluate};

use crate::{fact, fitted, towns};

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
