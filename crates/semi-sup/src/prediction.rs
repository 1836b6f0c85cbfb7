//! The answer of any method, for every node.

use std::collections::VecDeque;

use gnn_kernels::View;
use graph_core::{Graph, Labels, Names};
use ndarray::{Array2, Axis};

use crate::{Answers, Metric, picked};

/// The probability of each class for each node. A node that nothing reached has a row of zeros.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    probabilities: Array2<f32>,
    multi_label: bool,
}

impl Prediction {
    pub(crate) fn new(probabilities: Array2<f32>, labels: &Labels) -> Self {
        Self { probabilities, multi_label: labels.is_multi_label() }
    }

    /// Nodes × classes.
    pub fn probabilities(&self) -> View<'_> {
        self.probabilities.view()
    }

    /// The probabilities of one node.
    pub fn of(&self, node: u32) -> &[f32] {
        self.probabilities.row(node as usize).to_slice().expect("row-major")
    }

    /// Whether anything was learned about `node`.
    pub fn is_known(&self, node: u32) -> bool {
        self.of(node).iter().any(|&p| p > 0.0)
    }

    /// The predicted classes of `node`, as [`picked`] chooses them.
    pub fn classes_of(&self, node: u32) -> impl Iterator<Item = u32> {
        picked(self.of(node), self.multi_label)
    }

    /// The score on `nodes`, an unknown node counting as wrong.
    pub fn score(&self, metric: Metric, labels: &Labels, nodes: &[u32]) -> f64 {
        Answers::new(labels, nodes, self.rows_of(nodes).view()).score(metric)
    }

    /// The same with a column for each class of `labels`, where it had one for each of `own`.
    pub fn in_classes(self, own: &Names, labels: &Labels) -> Self {
        if own.iter().eq(labels.classes().iter()) {
            return self;
        }
        let mut wider = Array2::zeros((self.probabilities.nrows(), labels.classes().len()));
        for (name, column) in own.iter().zip(self.probabilities.columns()) {
            if let Some(class) = labels.classes().id(name) {
                wider.column_mut(class as usize).assign(&column);
            }
        }
        Self::new(wider, labels)
    }

    pub(crate) fn into_probabilities(self) -> Array2<f32> {
        self.probabilities
    }

    /// The probabilities of `nodes`, in their order.
    pub fn rows_of(&self, nodes: &[u32]) -> Array2<f32> {
        let rows: Vec<usize> = nodes.iter().map(|&node| node as usize).collect();
        self.probabilities.select(Axis(0), &rows)
    }

    /// `scores` as probabilities, but this prediction's own for a node whose scores are all 0.
    pub(crate) fn replaced(&self, mut scores: Array2<f32>, labels: &Labels) -> Self {
        for (mut row, own) in scores.rows_mut().into_iter().zip(self.probabilities.rows()) {
            match row.sum() {
                0.0 => row.assign(&own),
                total if !self.multi_label => row.mapv_inplace(|score| score / total),
                _ => {}
            }
        }
        Self::new(scores, labels)
    }

    /// Gives each node that was not `reached` the answer of the nearest that was, along the edges
    /// of an undirected `graph`. Those with no path to one become unknown.
    pub(crate) fn extended(mut self, graph: &Graph, mut reached: Vec<bool>) -> Self {
        let width = self.probabilities.ncols();
        let values = self.probabilities.as_slice_mut().expect("row-major");
        let mut rim = Vec::new();
        for (node, row) in values.chunks_exact_mut(width).enumerate() {
            if !reached[node] {
                row.fill(0.0);
                // Starting only from the rim spares a walk over all that was reached.
                rim.extend(
                    graph
                        .neighbors(node as u32)
                        .iter()
                        .map(|&next| next as usize)
                        .filter(|&next| reached[next]),
                );
            }
        }
        rim.sort_unstable();
        rim.dedup();
        let mut queue = VecDeque::from(rim);
        while let Some(node) = queue.pop_front() {
            for next in graph.neighbors(node as u32).iter().map(|&next| next as usize) {
                if !std::mem::replace(&mut reached[next], true) {
                    values.copy_within(node * width..(node + 1) * width, next * width);
                    queue.push_back(next);
                }
            }
        }
        self
    }
}
