//! The job behind `ahat diagnose`: does depth help on this graph, and what stands in its way?

mod page;

use graph_core::{Dataset, Split};
use semi_sup::{
    FitError, Method, Recipe, Trial,
    diagnosis::{DepthScore, Influence, Probe, Wiring, recommended, sweep_depths},
    splits,
};
use serde::Serialize;

const DEPTHS: [usize; 7] = [1, 2, 3, 4, 8, 16, 32];
/// The depth of the model whose sensitivity is measured.
const FARTHEST: usize = 8;
/// The nodes that sensitivity is averaged over.
const SAMPLE: usize = 32;
/// The nodes named at each hop.
const NAMED: usize = 5;

/// What to measure.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The greatest depth to try.
    pub max_layers: usize,
    /// The fits at each depth and wiring.
    pub trials: usize,
    /// That of the first trial; the others count up from it.
    pub seed: u64,
    /// The node to trace; by default, the held-out node of median degree.
    pub node: Option<u32>,
}

/// The findings.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    /// The model that was made deeper.
    pub model: Method,
    /// The number of held-out nodes that accuracy was measured on.
    pub held_out: usize,
    /// Over-smoothing: each depth and wiring.
    pub depths: Vec<DepthScore>,
    /// Over-squashing: each distance from 0, as a mean over a sample of nodes.
    pub distances: Vec<Distance>,
    /// Multi-hop: what shaped one node.
    pub trace: Trace,
    /// The shallowest and simplest model that is as good as the best.
    pub recommended: DepthScore,
}

/// The nodes at one distance from a node.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Distance {
    /// The distance.
    pub hops: usize,
    /// Their number.
    pub nodes: f64,
    /// The number at this distance or nearer: the receptive field.
    pub field: f64,
    /// Their share of the influence on the node, together.
    pub share: f64,
}

/// The nodes that shaped one node's output.
#[derive(Clone, Debug, Serialize)]
pub struct Trace {
    /// Its name.
    pub node: String,
    /// From 0, the node itself.
    pub hops: Vec<Hop>,
}

/// One hop of a [`Trace`].
#[derive(Clone, Debug, Serialize)]
pub struct Hop {
    /// The number of nodes at this distance.
    pub nodes: usize,
    /// Their share of the influence, together.
    pub share: f64,
    /// The strongest few, by name, with their shares.
    pub strongest: Vec<(String, f64)>,
}

impl Plan {
    fn depths(&self) -> Vec<usize> {
        DEPTHS
            .into_iter()
            .filter(|&layers| layers < self.max_layers)
            .chain([self.max_layers])
            .collect()
    }

    /// The layers of all the sweep's fits together, a measure of its work.
    pub fn total_layers(&self) -> usize {
        self.depths().iter().sum::<usize>() * Wiring::ALL.len() * self.trials
    }

    /// A depth is being chosen, so a given split's test labels are never read.
    fn trial(&self, dataset: &Dataset, seed: u64) -> Trial {
        let split = match &dataset.split {
            Some(given) if !given.valid.is_empty() => {
                Split { test: given.valid.clone(), ..given.clone() }
            }
            Some(given) => splits::stratified(&dataset.labels.only(&given.train), 0.6, 0.2, seed),
            None => splits::stratified(&dataset.labels, 0.6, 0.2, seed),
        };
        Trial { split, seed }
    }
}

/// Diagnoses `recipe`, calling `done` with the depth after each fit of the sweep.
///
/// # Panics
/// If the recipe is not of a [stack](Method::is_stack), or the plan has no trial.
pub fn run(
    dataset: &Dataset,
    recipe: &Recipe,
    plan: Plan,
    done: impl Fn(usize) + Sync,
) -> Result<Diagnosis, FitError> {
    assert!(recipe.model.is_stack(), "{} has no layers to add", recipe.model);
    let trials: Vec<Trial> =
        (0..plan.trials as u64).map(|n| plan.trial(dataset, plan.seed.wrapping_add(n))).collect();
    let mut held_out = trials[0].split.test.clone();
    if held_out.is_empty() {
        return Err(if trials[0].split.train.is_empty() {
            FitError::NoLabels
        } else {
            FitError::NothingToTest
        });
    }
    let depths = sweep_depths(dataset, recipe, &plan.depths(), &trials, done)?;
    let recommended =
        recommended(&depths, held_out.len()).expect("a sweep has a score or an error");

    held_out.sort_by_key(|&node| dataset.graph.neighbors(node).len());
    let deep = Probe::fit(
        dataset,
        &Wiring::Residual.of(recipe, FARTHEST.min(plan.max_layers)),
        &trials[0],
    )?;
    let sample = held_out.iter().step_by(held_out.len().div_ceil(SAMPLE));
    let distances = mean_distances(sample.map(|&node| deep.influences_on(node)));

    let node = plan.node.unwrap_or(held_out[held_out.len() / 2]);
    let chosen =
        Probe::fit(dataset, &recommended.wiring.of(recipe, recommended.layers.max(2)), &trials[0])?;
    let hops = chosen.influences_on(node).into_iter().map(|hop| Hop::of(dataset, hop)).collect();
    let trace = Trace { node: dataset.names.name(node).to_owned(), hops };
    Ok(Diagnosis {
        model: recipe.model,
        held_out: held_out.len(),
        depths,
        distances,
        trace,
        recommended,
    })
}

fn mean_distances(sample: impl ExactSizeIterator<Item = Vec<Vec<Influence>>>) -> Vec<Distance> {
    let (count, mut distances) = (sample.len() as f64, Vec::new());
    for by_hop in sample {
        let mut field = 0.0;
        for (hops, influences) in by_hop.iter().enumerate() {
            if hops == distances.len() {
                distances.push(Distance { hops, nodes: 0.0, field: 0.0, share: 0.0 });
            }
            field += influences.len() as f64;
            distances[hops].nodes += influences.len() as f64 / count;
            distances[hops].field += field / count;
            distances[hops].share += total(influences) / count;
        }
    }
    distances.retain(|distance| distance.nodes > 0.0);
    distances
}

fn total(influences: &[Influence]) -> f64 {
    influences.iter().fold(0.0, |sum, influence| sum + influence.share)
}

impl Hop {
    fn of(dataset: &Dataset, mut influences: Vec<Influence>) -> Self {
        influences.sort_by(|a, b| b.share.total_cmp(&a.share));
        let named = influences
            .iter()
            .take(NAMED)
            .map(|it| (dataset.names.name(it.node).to_owned(), it.share));
        Self { nodes: influences.len(), share: total(&influences), strongest: named.collect() }
    }
}
