//! Label propagation.

use gnn_kernels::{Buffers, Epilogue, Matrix, Set, View, ViewMut, aggregate, copy, in_pool};
use graph_core::{Adjacency, Graph, Labels, Loops, Normalization};
use ndarray::Array2;

use crate::{Prediction, Recipe};

/// Scores below this are too near underflow to rank, so their node counts as not reached.
const FAINT: f32 = 1e-30;

/// `steps` times `F ← (1 − restart)·S F + restart·F₀`, from `F = F₀` (Zhou et al. 2004).
/// `after_step` may change `F` after each.
pub fn spread(
    s: &Adjacency,
    start: View,
    restart: f32,
    steps: usize,
    mut after_step: impl FnMut(ViewMut) + Send,
) -> Matrix {
    let buffers = Buffers::default();
    let [mut now, mut next] = [(); 2].map(|()| buffers.matrix(start.nrows(), start.ncols()));
    let mut epilogue = Epilogue::NONE;
    if restart > 0.0 {
        epilogue = epilogue.after_blend(1.0 - restart, restart, start);
    }
    in_pool(|| {
        copy(now.view_mut(), Set, start, Epilogue::NONE);
        for _ in 0..steps {
            aggregate(next.view_mut(), Set, s.matrix(), now.view(), epilogue);
            after_step(next.view_mut());
            std::mem::swap(&mut now, &mut next);
        }
    });
    now
}

/// Nodes × classes, with a 1 for each class of each of `nodes`.
pub fn one_hot(labels: &Labels, nodes: &[u32]) -> Array2<f32> {
    let mut y = Array2::zeros((labels.node_count(), labels.classes().len()));
    set_labels(y.view_mut(), labels, nodes);
    y
}

/// Overwrites the rows of `nodes` with their labels.
pub(crate) fn set_labels(mut y: ViewMut, labels: &Labels, nodes: &[u32]) {
    for &node in nodes {
        let mut row = y.row_mut(node as usize);
        row.fill(0.0);
        labels.of(node).iter().for_each(|&class| row[class as usize] = 1.0);
    }
}

/// The weights that [`propagate`] needs, from an undirected graph.
pub(crate) fn adjacency(graph: &Graph, recipe: &Recipe) -> Adjacency {
    let normalization = if recipe.clamp { Normalization::Row } else { Normalization::Symmetric };
    graph.normalized(normalization, Loops::AsGiven)
}

/// Spreads the labels of `train`, or with `recipe.clamp` approaches the harmonic function of
/// Zhu et al. (2003): `F ← D⁻¹ A F`, then the given labels are put back.
pub(crate) fn propagate(
    graph: &Graph,
    s: &Adjacency,
    labels: &Labels,
    train: &[u32],
    recipe: &Recipe,
) -> Prediction {
    let run = |start: View| match recipe.clamp {
        false => spread(s, start, recipe.restart, recipe.hops, |_| ()),
        true => spread(s, start, 0.0, recipe.hops, |mut f| {
            train.iter().for_each(|&i| f.row_mut(i as usize).assign(&start.row(i as usize)));
        }),
    };
    let mut p = one_hot(labels, train);
    let scores = run(p.view());
    // A score over the total that arrived is a probability. With one label for each node that
    // total is the row's sum; with several it has to be spread by itself.
    let totals: Vec<f32> = if labels.is_multi_label() {
        let mut given = Array2::zeros((p.nrows(), 1));
        train.iter().for_each(|&node| given[[node as usize, 0]] = 1.0);
        run(given.view()).values().to_vec()
    } else {
        scores.values().chunks_exact(p.ncols()).map(|row| row.iter().sum()).collect()
    };
    let width = p.ncols();
    let rows = p.as_slice_mut().expect("row-major").chunks_exact_mut(width);
    for ((p, scores), total) in rows.zip(scores.values().chunks_exact(width)).zip(&totals) {
        p.iter_mut().zip(scores).for_each(|(p, score)| *p = score / total.max(FAINT));
    }
    Prediction::new(p, labels).extended(graph, totals.iter().map(|&total| total > FAINT).collect())
}
