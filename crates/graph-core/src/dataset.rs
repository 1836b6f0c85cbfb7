//! Everything that node classification starts from.

use std::borrow::Cow;

use crate::{Features, Graph, Labels, Names, Scaler, Scaling, Split, Triplets};

/// A graph with what is known about its nodes. All parts number the nodes alike.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The user's name for each node.
    pub names: Names,
    /// The edges, without their types.
    pub graph: Graph,
    /// The same edges with their types, if they have any.
    pub triplets: Option<Triplets>,
    /// The features, scaled only if there is a [`Dataset::scaler`].
    pub features: Features,
    /// The scaling that suits the features, used unless a recipe names another.
    pub scaling: Scaling,
    /// What [`Dataset::scale_features`] did to the features.
    pub scaler: Option<Scaler>,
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
        Self { names, graph, triplets: None, features, scaling, scaler: None, labels, split: None }
    }

    /// Replaces the features with their scaled form, so that no model need keep a second copy.
    /// A second call does nothing.
    pub fn scale_features(&mut self) {
        if self.scaler.is_none() {
            let scaler = self.scaler.insert(Scaler::fit(&self.features, self.scaling));
            if let Cow::Owned(scaled) = scaler.apply(&self.features) {
                self.features = scaled;
            }
        }
    }

    /// The features under `scaling`, which is not applied twice.
    pub fn scaled_features(&self, scaling: Scaling) -> Cow<'_, Features> {
        match self.scaler.as_ref().is_some_and(|done| done.scaling() == scaling) {
            true => Cow::Borrowed(&self.features),
            false => self.features.scaled(scaling),
        }
    }

    /// The nodes whose labels are fitted: those that the split says, or else all that have one.
    pub fn training_nodes(&self) -> Vec<u32> {
        self.split.as_ref().map_or_else(|| self.labels.labelled(), |split| split.train.clone())
    }

    /// Forgets the labels of the test nodes, and any class that only they are in, so that nothing
    /// can learn from them. Returns the labels as they were, and those nodes.
    pub fn hide_test_labels(&mut self) -> (Labels, Vec<u32>) {
        let (read, test) = match &mut self.split {
            Some(split) => {
                ([&split.train[..], &split.valid].concat(), std::mem::take(&mut split.test))
            }
            None => (self.labels.labelled(), Vec::new()),
        };
        let known = self.labels.only(&read).with_classes_of(&read);
        (std::mem::replace(&mut self.labels, known), test)
    }
}
