//! A dataset in the form that one recipe needs.

use std::{borrow::Cow, sync::OnceLock};

use graph_core::{Adjacency, Dataset, Direction, Features, Graph, Loops, Normalization, Triplets};

use crate::{Method, Recipe, Spreader, propagation::Propagation};

/// What all the fits of a recipe share. Each part is made when it is first needed.
pub(crate) struct Prepared<'a> {
    pub(crate) dataset: &'a Dataset,
    pub(crate) features: Cow<'a, Features>,
    undirected: OnceLock<Graph>,
    adjacency: OnceLock<Adjacency>,
    smoother: OnceLock<Spreader>,
    pub(crate) propagation: Option<Propagation>,
}

impl<'a> Prepared<'a> {
    pub(crate) fn new(dataset: &'a Dataset, recipe: &Recipe) -> Self {
        let features = match recipe.reads_features(dataset) {
            true => dataset.scaled_features(recipe.scaling.unwrap_or(dataset.scaling)),
            false => Cow::Owned(Features::Absent { nodes: dataset.graph.node_count() }),
        };
        let (undirected, adjacency, smoother) = Default::default();
        let prepared =
            Self { dataset, features, undirected, adjacency, smoother, propagation: None };
        let propagation = (recipe.model == Method::Propagation)
            .then(|| Propagation::new(prepared.undirected(), recipe));
        Self { propagation, ..prepared }
    }

    /// Labels travel along edges in both directions.
    pub(crate) fn undirected(&self) -> &Graph {
        match self.dataset.graph.direction() {
            Direction::Undirected => &self.dataset.graph,
            Direction::Directed => {
                once(&self.undirected, || self.dataset.graph.to_undirected().into_owned())
            }
        }
    }

    /// For Correct & Smooth.
    pub(crate) fn smoother(&self) -> &Spreader {
        once(&self.smoother, || Spreader::new(self.undirected(), Normalization::Symmetric))
    }

    /// The weights that a trained method's layers expect on their blocks.
    pub(crate) fn adjacency(&self, method: Method) -> &Adjacency {
        let Dataset { graph, triplets, .. } = self.dataset;
        once(&self.adjacency, || match (method, triplets) {
            (Method::Rgcn, Some(triplets)) => triplets.adjacency(),
            (Method::Rgcn, None) => Triplets::untyped(graph).adjacency(),
            (Method::Sage, _) => graph.normalized(Normalization::Row, Loops::AsGiven),
            (Method::Hgcn, _) => graph.normalized(Normalization::Row, Loops::Typical),
            _ => graph.normalized(Normalization::Symmetric, Loops::Typical),
        })
    }
}

/// Not `get_or_init`: a thread that waits for parallel work may pick up a job that needs this cell.
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    if cell.get().is_none() {
        let _ = cell.set(make());
    }
    cell.get().expect("set above")
}
