//! Everything that node classification starts from.

use std::borrow::Cow;

use crate::{Features, Graph, Labels, Names, Scaling, Split, Triplets};

/// A graph with what is known about its nodes. All parts number the nodes alike.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The user's name for each node.
    pub names: Names,
    /// The edges, without their types.
    pub graph: Graph,
    /// The same edges with their types, if they have any.
    pub triplets: Option<Triplets>,
    /// The features, not yet scaled by [`Dataset::scaling`].
    pub features: Features,
    /// The scaling that suits the features, used unless a recipe names another.
    pub scaling: Scaling,
    /// The known labels.
    pub labels: Labels,
    /// The split that came with the labels, if any.
    pub split: Option<Split>,
}

impl Dataset {
    /// A dataset with untyped edges, no split, and the scaling that suits `features`.
    ///
    /// # Panics
    /// If the parts disagree on the number of nodes.
    pub fn new(names: Names, graph: Graph, features: Features, labels: Labels) -> Self {
        let counts = [names.len(), features.node_count(), labels.node_count()];
        assert_eq!(counts, [graph.node_count(); 3], "nodes in names, features and labels");
        let scaling = features.suitable_scaling();
        Self { names, graph, triplets: None, features, scaling, labels, split: None }
    }

    /// Replaces the features with their scaled form, so that no model need keep a second copy.
    pub fn scale_features(&mut self) {
        if let Cow::Owned(scaled) = self.features.scaled(self.scaling) {
            self.features = scaled;
        }
        self.scaling = Scaling::None;
    }
}
