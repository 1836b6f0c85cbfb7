//! Which nodes get an answer, and the values of propagation.

use graph_core::Split;
use semi_sup::{Fit, Model};

use crate::graphs::{bare, fit_all_labels, recipe};

const WITHOUT_FEATURES: [&str; 3] =
    ["model = 'propagation'", "model = 'propagation'; clamp = true", "model = 'gcn'; epochs = 30"];

fn class(fit: &Fit, node: u32) -> Option<u32> {
    fit.prediction.classes_of(node).next()
}

#[test]
fn nodes_with_no_path_to_a_label_are_unknown() {
    let dataset = bare(6, &[(0, 1), (2, 3), (4, 5)], &[(0, 0), (2, 1)]);
    for settings in WITHOUT_FEATURES {
        let fit = fit_all_labels(&dataset, settings);
        assert_eq!(
            [1, 3, 4, 5].map(|node| class(&fit, node)),
            [Some(0), Some(1), None, None],
            "{settings}"
        );
    }
}

#[test]
fn a_label_reaches_the_far_end_of_any_path() {
    let edges: Vec<_> =
        (1..100_000).filter(|&node| node != 2).map(|node| (node - 1, node)).collect();
    let dataset = bare(100_000, &edges, &[(0, 0), (2, 1)]);
    for settings in WITHOUT_FEATURES {
        let fit = fit_all_labels(&dataset, settings);
        assert!((2..100_000).all(|node| class(&fit, node) == Some(1)), "{settings}");
    }
}

#[test]
fn the_harmonic_form_is_linear_along_a_path() {
    let dataset = bare(5, &[(0, 1), (1, 2), (2, 3), (3, 4)], &[(0, 0), (4, 1)]);
    let fit = fit_all_labels(&dataset, "model = 'propagation'; clamp = true");
    assert!((0..5).all(|node| (fit.prediction.of(node)[1] - node as f32 / 4.0).abs() < 1e-5));
    assert_eq!(class(&fit, 2), Some(0), "an exact tie goes to the first class");
}

#[test]
fn spreading_converges_to_its_closed_form() {
    // On one edge, F ∝ (I − αS)⁻¹ F₀ gives a node's own label 1 and the other's α.
    let fit = fit_all_labels(
        &bare(2, &[(0, 1)], &[(0, 0), (1, 1)]),
        "model = 'propagation'; restart = 0.5",
    );
    assert!((fit.prediction.of(0)[0] - 2.0 / 3.0).abs() < 1e-6);
}

#[test]
fn hopeless_jobs_are_refused() {
    let dataset = bare(3, &[(0, 1), (1, 2)], &[(0, 1), (2, 1)]);
    let refusal = |settings, train: &[u32]| {
        let split = Split { train: train.to_vec(), ..Split::default() };
        Model::new(&dataset, &recipe(settings))
            .and_then(|model| model.fit(&split, 0))
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        refusal("model = 'gcn'", &[0, 2]),
        "every training label is \"blue\", so there is nothing to tell apart; label nodes of at least two classes"
    );
    assert_eq!(
        refusal("model = 'propagation'", &[]),
        "there are no labels to train on; give some (--labels), and if they have a split, mark some as train"
    );
    assert_eq!(
        refusal("model = 'mlp'", &[0]),
        "mlp learns from features alone and there are none; give features or choose another model"
    );
}
