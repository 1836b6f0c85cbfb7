//! The classes of the nodes that have any, and their roles in an evaluation.

use crate::{Csr, Names};

/// The known classes of each node. A node with none is unlabelled.
#[derive(Clone, Debug)]
pub struct Labels {
    classes: Names,
    /// Nodes × classes.
    members: Csr<()>,
    multi_label: bool,
}

impl Labels {
    /// At most one class for each node, in node order.
    ///
    /// # Panics
    /// If a class has no name.
    pub fn single(classes: Names, of_nodes: impl IntoIterator<Item = Option<u32>>) -> Self {
        let mut members = Csr::new(classes.len());
        of_nodes.into_iter().for_each(|class| members.push_row(class.map(|class| (class, ()))));
        Self { classes, members, multi_label: false }
    }

    /// Any number of classes for each node, from `(node, class)` pairs.
    ///
    /// # Panics
    /// If a class has no name or a node is not below `nodes`.
    pub fn multiple(classes: Names, nodes: usize, pairs: &[(u32, u32)]) -> Self {
        let entries = pairs.iter().map(|&(node, class)| (node, class, ()));
        let members = Csr::from_entries(nodes, classes.len(), entries).merged(|(), ()| ());
        Self { classes, members, multi_label: true }
    }

    /// The same classes for other nodes, given those of each in ascending order.
    ///
    /// # Panics
    /// If a class has no name.
    pub fn like(&self, of_nodes: impl IntoIterator<Item = impl IntoIterator<Item = u32>>) -> Self {
        let mut members = Csr::new(self.classes.len());
        of_nodes.into_iter().for_each(|of| members.push_row(of.into_iter().map(|it| (it, ()))));
        Self { classes: self.classes.clone(), members, multi_label: self.multi_label }
    }

    /// The same classes, with every node but `nodes` unlabelled.
    pub fn only(&self, nodes: &[u32]) -> Self {
        let entries = nodes
            .iter()
            .flat_map(|&node| self.of(node).iter().map(move |&class| (node, class, ())));
        let members = Csr::from_entries(self.node_count(), self.classes.len(), entries);
        Self { classes: self.classes.clone(), members, multi_label: self.multi_label }
    }

    /// The same without the classes that none of `nodes` is in.
    pub fn with_classes_of(&self, nodes: &[u32]) -> Self {
        let (counts, mut classes) = (self.class_counts(nodes), Names::default());
        let kept =
            self.classes.iter().zip(counts).map(|(name, n)| (n > 0).then(|| classes.intern(name)));
        let new_ids: Vec<Option<u32>> = kept.collect();
        let entries = self
            .members
            .view()
            .entries()
            .filter_map(|(node, class, ())| Some((node, new_ids[class as usize]?, ())));
        let members = Csr::from_entries(self.node_count(), classes.len(), entries);
        Self { classes, members, multi_label: self.multi_label }
    }

    /// The names of the classes.
    pub fn classes(&self) -> &Names {
        &self.classes
    }

    /// The number of nodes, labelled or not.
    pub fn node_count(&self) -> usize {
        self.members.height()
    }

    /// Whether a node may be in several classes.
    pub fn is_multi_label(&self) -> bool {
        self.multi_label
    }

    /// The classes of `node`, in ascending order.
    pub fn of(&self, node: u32) -> &[u32] {
        self.members.columns_of(node as usize)
    }

    /// The class of `node`; the first, if it has several.
    pub fn class_of(&self, node: u32) -> Option<u32> {
        self.of(node).first().copied()
    }

    /// How many of `nodes` are in each class.
    pub fn class_counts(&self, nodes: &[u32]) -> Vec<usize> {
        let mut counts = vec![0; self.classes.len()];
        nodes.iter().flat_map(|&node| self.of(node)).for_each(|&class| counts[class as usize] += 1);
        counts
    }

    /// The nodes that have a class, in ascending order.
    pub fn labelled(&self) -> Vec<u32> {
        (0..self.node_count() as u32).filter(|&node| !self.of(node).is_empty()).collect()
    }
}

/// Three disjoint sets of labelled nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Split {
    /// The nodes whose labels are fitted.
    pub train: Vec<u32>,
    /// The nodes whose labels choose among fits, and when to stop.
    pub valid: Vec<u32>,
    /// The nodes whose labels only score the result.
    pub test: Vec<u32>,
}
