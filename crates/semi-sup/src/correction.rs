//! Correct & Smooth (Huang et al. 2021): label propagation on top of any model.

use gnn_kernels::{View, ViewMut, zip_values};
use graph_core::{Labels, Split};
use ndarray::Array2;

use crate::{
    Metric, Prediction, Recipe, Spreader,
    propagation::{one_hot, set_labels},
};

const STEPS: usize = 50;
/// The `α` that each stage tries. With 0 it changes no unlabelled node.
const ALPHAS: [f32; 4] = [0.0, 0.5, 0.8, 0.95];
/// For both stages where there is nothing to choose by.
const DEFAULT_ALPHA: f32 = 0.8;

/// Spreads the errors of `base` on the training nodes, then spreads the result with the training
/// labels put in. `s` is `D^-½ A D^-½`. Returns the `α` of the two stages too: the recipe's, or
/// else the best on the validation nodes.
pub fn correct_and_smooth(
    base: &Prediction,
    s: &Spreader,
    (labels, split): (&Labels, &Split),
    recipe: &Recipe,
) -> (Prediction, [f32; 2]) {
    let fixed = recipe.smoothing.or(split.valid.is_empty().then_some([DEFAULT_ALPHA; 2]));
    let choices = |stage: usize| fixed.map_or(ALPHAS.to_vec(), |alphas| vec![alphas[stage]]);
    // Propagated scores are not calibrated, so their cross-entropy is no guide.
    let metric = if recipe.monitor == Metric::Loss { Metric::Accuracy } else { recipe.monitor };

    let mut best: Option<(f64, Prediction, [f32; 2])> = None;
    for first in choices(0) {
        let corrected = correct(base.probabilities(), s, labels, &split.train, first);
        for second in choices(1) {
            let smoothed = clipped_spread(s, corrected.view(), second, 0.0);
            let prediction = base.replaced(smoothed, labels);
            let score = prediction.score(metric, labels, &split.valid);
            if best.as_ref().is_none_or(|(best, ..)| score > *best) {
                best = Some((score, prediction, [first, second]));
            }
        }
    }
    best.map(|(_, prediction, alphas)| (prediction, alphas)).expect("at least one choice")
}

/// `P + E`, where `E` is the spread error, each row scaled to the mean size of a training error.
/// The training rows are then their labels.
fn correct(p: View, s: &Spreader, labels: &Labels, train: &[u32], alpha: f32) -> Array2<f32> {
    let size = |row: ndarray::ArrayView1<f32>| row.iter().map(|error| error.abs()).sum::<f32>();
    let mut errors = one_hot(labels, train);
    let mut typical = 0.0;
    for node in train.iter().map(|&node| node as usize) {
        errors.row_mut(node).scaled_add(-1.0, &p.row(node));
        typical += size(errors.row(node)) / train.len() as f32;
    }
    let spread = clipped_spread(s, errors.view(), alpha, -1.0);
    let mut corrected = p.to_owned();
    for (mut row, error) in corrected.rows_mut().into_iter().zip(spread.rows()) {
        // A faint error is left faint, as in the authors' code.
        row.scaled_add(
            Some(typical / size(error)).filter(|&scale| scale <= 1_000.0).unwrap_or(1.0),
            &error,
        );
    }
    set_labels(corrected.view_mut(), labels, train);
    corrected
}

/// [`STEPS`] times `F ← α S F + (1 − α) F₀`, from `F = F₀`, each clipped to between `least` and 1.
fn clipped_spread(s: &Spreader, by_node: View, alpha: f32, least: f32) -> Array2<f32> {
    let start = s.scores(by_node);
    // One flat pass fills whole vectors, which an epilogue on rows of a few classes would not.
    let blend = |first: usize, tile: ViewMut| {
        let own = &start.values()[first * start.ncols()..];
        zip_values(tile.into_slice().expect("whole rows"), own, move |spread, own| {
            (spread + (1.0 - alpha) * own).max(least).min(1.0)
        });
    };
    let steps = if alpha > 0.0 { STEPS } else { 1 };
    s.by_node(&s.iterate(&s.weights_times(alpha), s.scores(by_node), steps, blend), by_node.ncols())
}
