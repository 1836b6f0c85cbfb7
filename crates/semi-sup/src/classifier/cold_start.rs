//! Answers for nodes that training never saw.

use graph_core::{Dataset, Graph};
use ndarray::{Array2, Axis, s};
use serde::Serialize;

use super::{Classifier, Finalist, Member};
use crate::{
    FitError, Method, Model, Prediction,
    blend::Judge,
    folds::{Folds, only_training},
};

/// What there is to go on for a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Basis {
    #[serde(rename = "features and edges")]
    Both,
    #[serde(rename = "features")]
    Features,
    #[serde(rename = "edges")]
    Edges,
    #[serde(rename = "nothing")]
    Nothing,
}

/// A graph to apply a [`Classifier`] to.
#[derive(Clone, Debug)]
pub struct Grown {
    /// With the classifier's classes, relations and direction, and features that are scaled and
    /// stored as its own are. A node without features has a row of zeros.
    pub dataset: Dataset,
    /// Whether its first nodes are the classifier's. Otherwise it is a new graph.
    pub is_extension: bool,
}

impl Classifier {
    /// The answer for every node of `grown`, and what it rests on. A new node with nothing to go
    /// on gets the shares of the classes.
    pub fn predict_grown(&self, grown: &Grown) -> Result<(Prediction, Vec<Basis>), FitError> {
        let (dataset, train) = (&grown.dataset, grown.dataset.training_nodes());
        let old = if grown.is_extension { self.dataset.names.len() } else { 0 };
        let answer = |member: &Member| self.answer_grown(member, dataset, old, &train);
        let mut p = self.answer_with(dataset, &train, answer)?.into_probabilities();
        let bases = bases(dataset);
        for basis in [Basis::Features, Basis::Edges, Basis::Nothing] {
            let mut nodes = (old..bases.len()).filter(|&node| bases[node] == basis).peekable();
            if nodes.peek().is_none() || (basis == Basis::Edges && dataset.features.is_absent()) {
                continue;
            }
            let answers = match basis {
                Basis::Nothing => self.class_shares(bases.len()),
                _ => self.blend(basis, dataset, answer)?,
            };
            nodes.for_each(|node| p.row_mut(node).assign(&answers.row(node)));
        }
        Ok((Prediction::new(p, &dataset.labels), bases))
    }

    fn answer_grown(
        &self,
        member: &Member,
        dataset: &Dataset,
        old: usize,
        train: &[u32],
    ) -> Result<Prediction, FitError> {
        let (recipe, nodes) = (&member.recipe, dataset.names.len());
        let p = if recipe.model == Method::Majority && old == 0 {
            self.class_shares(nodes)
        } else if recipe.learns_nodes(&self.dataset) {
            let own =
                member.answer(&Model::new(&self.dataset, recipe)?, &self.dataset.training_nodes());
            let mut p = Array2::zeros((nodes, dataset.labels.classes().len()));
            p.slice_mut(s![..old, ..]).assign(&own.probabilities().slice(s![..old, ..]));
            spread_to_new(&mut p, &dataset.graph.to_undirected(), old);
            p
        } else {
            return Ok(member.answer(&Model::new(dataset, recipe)?, train));
        };
        Ok(Prediction::new(p, &dataset.labels))
    }

    fn class_shares(&self, rows: usize) -> Array2<f32> {
        let (labels, labelled) = (&self.dataset.labels, self.dataset.labels.labelled());
        let counts = labels.class_counts(&labelled);
        Array2::from_shape_fn((rows, counts.len()), |(_, class)| {
            counts[class] as f32 / labelled.len() as f32
        })
    }
}

fn bases(dataset: &Dataset) -> Vec<Basis> {
    let basis =
        |(node, is_linked)| match (dataset.features.row(node).any(|it| it.1 != 0.0), is_linked) {
            (true, true) => Basis::Both,
            (true, false) => Basis::Features,
            (false, true) => Basis::Edges,
            (false, false) => Basis::Nothing,
        };
    (0..).zip(dataset.graph.linked()).map(basis).collect()
}

/// Gives the nodes from `old` on the mean of their neighbours' rows, one ring at a time.
fn spread_to_new(p: &mut Array2<f32>, graph: &Graph, old: usize) {
    let mut is_known: Vec<bool> = p.rows().into_iter().map(|row| row.sum() > 0.0).collect();
    let mut ring: Vec<u32> = (old as u32..p.nrows() as u32).collect();
    while !ring.is_empty() {
        ring.retain(|&node| {
            let known =
                graph.weighted_neighbors(node).filter(|&(other, _)| is_known[other as usize]);
            let total: f32 = known.clone().map(|(_, weight)| weight).sum();
            for (other, weight) in known {
                let (mut row, from) =
                    p.multi_slice_mut((s![node as usize, ..], s![other as usize, ..]));
                row.scaled_add(weight / total, &from);
            }
            total > 0.0
        });
        ring.iter().for_each(|&node| is_known[node as usize] = true);
        ring = ring.iter().flat_map(|&node| graph.neighbors(node)).copied().collect();
        ring.retain(|&node| node as usize >= old && !is_known[node as usize]);
        ring.sort_unstable();
        ring.dedup();
    }
}

/// Finds the finalists' weights for a node without edges, and for one without features, by taking
/// those away from the held-out nodes.
pub(super) fn weigh(
    finalists: &mut [Finalist],
    dataset: &Dataset,
    folds: &Folds,
) -> Result<(), FitError> {
    let has_features = finalists.iter().any(|it| it.member.recipe.reads_features(dataset));
    if folds.nodes.is_empty() || !has_features {
        return Ok(());
    }
    let judge = Judge::new(&dataset.labels, &folds.nodes);
    for basis in [Basis::Features, Basis::Edges] {
        finalists.iter_mut().for_each(|finalist| finalist.member.weights[basis as usize] = 0.0);
        let mut able: Vec<&mut Finalist> =
            finalists.iter_mut().filter(|it| !it.member.recipe.learns_nodes(dataset)).collect();
        let mut answers = vec![Array2::zeros((0, dataset.labels.classes().len())); able.len()];
        for (fold, split) in folds.splits.iter().enumerate() {
            let mut is_whole = vec![true; dataset.names.len()];
            split.valid.iter().for_each(|&node| is_whole[node as usize] = false);
            let edited = match basis {
                Basis::Features => {
                    dataset.keeping_edges(|a, b| is_whole[a as usize] && is_whole[b as usize])
                }
                _ => dataset.keeping_features(|node, _| is_whole[node as usize]),
            };
            for (finalist, answers) in able.iter().zip(&mut answers) {
                let model = Model::new(&edited, &finalist.member.recipe)?;
                let answer =
                    model.answer(finalist.by_fold.get(fold), &only_training(&split.train)).0;
                answers
                    .append(Axis(0), answer.rows_of(&split.valid).view())
                    .expect("as many classes");
            }
        }
        let weights = judge.blend(&answers.iter().map(|it| it.view()).collect::<Vec<_>>());
        able.iter_mut()
            .zip(weights)
            .for_each(|(it, weight)| it.member.weights[basis as usize] = weight);
    }
    Ok(())
}

impl std::fmt::Display for Basis {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}
