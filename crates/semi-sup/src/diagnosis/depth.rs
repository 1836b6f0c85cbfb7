//! Accuracy and smoothness as a model gets deeper.

use gnn_kernels::View;
use gnn_layers::Join;
use graph_core::{Dataset, Graph};
use serde::Serialize;

use crate::{FitError, Metric, Model, Recipe, Skip, Spread, Trial, metrics::mean, side_by_side};

/// How a stack's layers are connected; the simplest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Wiring {
    /// Each to the next.
    Plain,
    /// With [`Skip::Identity`].
    Residual,
    /// With [`Join::Max`].
    Jumping,
}

impl Wiring {
    /// Every wiring.
    pub const ALL: [Self; 3] = [Self::Plain, Self::Residual, Self::Jumping];

    /// `recipe` with this wiring and depth.
    pub fn of(self, recipe: &Recipe, layers: usize) -> Recipe {
        Recipe {
            layers,
            residual: (self == Self::Residual).then_some(Skip::Identity),
            jumping: (self == Self::Jumping).then_some(Join::Max),
            ..recipe.clone()
        }
    }
}

/// How one depth and wiring did over the trials.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct DepthScore {
    /// The depth.
    pub layers: usize,
    /// The wiring.
    pub wiring: Wiring,
    /// On each trial's test nodes.
    pub accuracy: Spread,
    /// The mean [`dirichlet_energy`] of the last layer's output.
    pub energy: f64,
}

/// The weighted mean of `|Zᵢ − Zⱼ|²` over the edges. Near 0, neighbours can no longer be told apart.
pub fn dirichlet_energy(graph: &Graph, z: View) -> f64 {
    let (mut energy, mut weights) = (0.0, 0.0);
    for (i, j, weight) in graph.edges().filter(|(i, j, _)| i != j) {
        let (z_i, z_j) = (z.row(i as usize), z.row(j as usize));
        let square: f64 = z_i.iter().zip(z_j).map(|(&a, &b)| f64::from(a - b).powi(2)).sum();
        (energy, weights) = (energy + f64::from(weight) * square, weights + f64::from(weight));
    }
    if weights > 0.0 { energy / weights } else { 0.0 }
}

/// Fits `recipe` at each depth with each wiring in each trial, calling `done` with the depth after
/// every fit. A depth and wiring that diverges is left out.
pub fn sweep_depths(
    dataset: &Dataset,
    recipe: &Recipe,
    depths: &[usize],
    trials: &[Trial],
    done: impl Fn(usize) + Sync,
) -> Result<Vec<DepthScore>, FitError> {
    let shapes: Vec<_> =
        depths.iter().flat_map(|&layers| Wiring::ALL.map(|wiring| (layers, wiring))).collect();
    let deepest = Wiring::Plain.of(recipe, depths.iter().copied().max().unwrap_or(1));
    let bytes = Model::new(dataset, &deepest)?.memory_estimate();
    let fits = side_by_side(shapes.len() * trials.len(), bytes, |job| {
        let ((layers, wiring), Trial { split, seed }) =
            (shapes[job / trials.len()], &trials[job % trials.len()]);
        let model = Model::new(dataset, &wiring.of(recipe, layers))?.for_split(split);
        let fit = model.fit(split, *seed);
        done(layers);
        let fit = fit?;
        let logits = model.logits(fit.params.as_ref().expect("a trained method"));
        let accuracy = fit.prediction.score(Metric::Accuracy, &dataset.labels, &split.test);
        Ok((accuracy, dirichlet_energy(&dataset.graph, logits.view())))
    });

    let (mut scores, mut failure) = (Vec::new(), None);
    for (&(layers, wiring), fits) in shapes.iter().zip(fits.chunks(trials.len())) {
        match fits.iter().cloned().collect::<Result<Vec<(f64, f64)>, FitError>>() {
            Ok(fits) => {
                let accuracy = Spread::of(fits.iter().map(|fit| fit.0));
                scores.push(DepthScore {
                    layers,
                    wiring,
                    accuracy,
                    energy: mean(fits.iter().map(|fit| fit.1)),
                });
            }
            Err(error) => failure = Some(error),
        }
    }
    failure.filter(|_| scores.is_empty()).map_or(Ok(scores), Err)
}

/// The shallowest and simplest whose accuracy is within one standard error of the best, given that
/// they were scored on so many nodes.
pub fn recommended(scores: &[DepthScore], nodes: usize) -> Option<DepthScore> {
    let best = scores.iter().map(|score| score.accuracy.mean).fold(0.0, f64::max);
    let error = (best * (1.0 - best) / nodes as f64).sqrt();
    let good = scores.iter().filter(|score| score.accuracy.mean >= best - error);
    good.min_by_key(|score| (score.layers, score.wiring)).copied()
}
