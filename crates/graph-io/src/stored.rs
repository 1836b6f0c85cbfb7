//! Names, facts and whole datasets as arrays of a [`Container`].
//!
//! What is read back is checked as a user's file would be, since anyone can write a checksum.

use std::sync::Arc;

use graph_core::{
    Csr, Dataset, Direction, Features, Graph, Labels, Names, Scaler, Scaling, Split, Triplet,
    Triplets,
};
use ndarray::Array2;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Container, error::Result};

/// What the arrays of a dataset do not say.
#[derive(Deserialize, Serialize)]
struct About {
    directed: bool,
    multi_label: bool,
    feature_width: usize,
    scaling: Scaling,
    scaler: Option<Scaler>,
}

impl Container {
    /// Adds any plain data, as an array of JSON.
    ///
    /// # Panics
    /// If it has no form in JSON.
    pub fn put_json(&mut self, name: &str, value: &impl Serialize) {
        self.put(name, &serde_json::to_vec(value).expect("plain data"));
    }

    /// What [`Container::put_json`] added.
    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_slice(&self.array::<u8>(name)?).map_err(|error| self.damaged(error))
    }

    /// Adds a list of names.
    pub fn put_names(&mut self, name: &str, names: &Names) {
        self.put_json(name, &names.iter().collect::<Vec<_>>());
    }

    /// What [`Container::put_names`] added.
    pub fn names(&self, name: &str) -> Result<Names> {
        let texts: Vec<String> = self.json(name)?;
        Some(Names::from_iter(&texts))
            .filter(|names| names.len() == texts.len())
            .ok_or_else(|| self.damaged(format!("{name} has a repeat")))
    }

    /// Adds facts as `head, relation, tail` in turn.
    pub fn put_facts(&mut self, name: &str, facts: &[Triplet]) {
        let parts = facts.iter().flat_map(|fact| [fact.head, fact.relation, fact.tail]);
        self.put(name, &parts.collect::<Vec<u32>>());
    }

    /// What [`Container::put_facts`] added, given the numbers of entities and relations.
    pub fn facts(&self, name: &str, entities: usize, relations: usize) -> Result<Vec<Triplet>> {
        let facts = self.tuples(name, [entities, relations, entities])?.into_iter();
        Ok(facts.map(|[head, relation, tail]| Triplet { head, relation, tail }).collect())
    }

    /// Adds all of a dataset.
    pub fn put_dataset(&mut self, dataset: &Dataset) {
        let Dataset { names, graph, triplets, features, scaling, scaler, labels, split } = dataset;
        let about = About {
            directed: graph.direction() == Direction::Directed,
            multi_label: labels.is_multi_label(),
            feature_width: features.width(),
            scaling: *scaling,
            scaler: scaler.clone(),
        };
        self.put_json("dataset", &about);
        self.put_names("nodes", names);
        self.put("edges", &graph.edges().flat_map(|(a, b, _)| [a, b]).collect::<Vec<_>>());
        if graph.is_weighted() {
            self.put("edge_weights", &graph.edges().map(|edge| edge.2).collect::<Vec<_>>());
        }
        if let Some(triplets) = triplets {
            self.put_names("relations", triplets.relations());
            self.put_facts("facts", triplets.facts());
        }
        match features {
            Features::Absent { .. } => {}
            Features::Dense(x) => self.put("features", &x.iter().copied().collect::<Vec<_>>()),
            Features::Sparse(x) => {
                self.put("features", x.view().values());
                let places = x.view().entries().flat_map(|(node, column, _)| [node, column]);
                self.put("feature_places", &places.collect::<Vec<_>>());
            }
        }
        self.put_names("classes", labels.classes());
        let nodes = labels.labelled().into_iter();
        let pairs = nodes.flat_map(|node| labels.of(node).iter().flat_map(move |&it| [node, it]));
        self.put("labels", &pairs.collect::<Vec<_>>());
        if let Some(Split { train, valid, test }) = split {
            [("train", train), ("valid", valid), ("test", test)]
                .into_iter()
                .for_each(|(part, nodes)| self.put(part, nodes));
        }
    }

    /// What [`Container::put_dataset`] added.
    pub fn dataset(&self) -> Result<Dataset> {
        let (about, names): (About, _) = (self.json("dataset")?, self.names("nodes")?);
        let nodes = names.len();
        let triplets = self.has("facts").then(|| {
            let relations = self.names("relations")?;
            let facts = self.facts("facts", nodes, relations.len())?;
            Triplets::new(nodes, relations, facts).map_err(|error| self.damaged(error))
        });
        let labels = self.labels(nodes, about.multi_label)?;
        let split = self.has("train").then(|| self.split(&labels)).transpose()?;
        let (graph, features) = (self.graph(nodes, &about)?, self.features(nodes, &about)?);
        let (triplets, About { scaling, scaler, .. }) = (triplets.transpose()?, about);
        Ok(Dataset { names, graph, triplets, features, scaling, scaler, labels, split })
    }

    fn graph(&self, nodes: usize, about: &About) -> Result<Graph> {
        let direction = if about.directed { Direction::Directed } else { Direction::Undirected };
        let edges = self.tuples("edges", [nodes; 2])?;
        let graph = match self.has("edge_weights") {
            true => {
                let weighted = edges.iter().zip(self.array("edge_weights")?);
                Graph::weighted(nodes, weighted.map(|(&[a, b], weight)| (a, b, weight)), direction)
            }
            false => Graph::unweighted(nodes, edges.iter().map(|&[a, b]| (a, b)), direction),
        };
        graph.map_err(|error| self.damaged(error))
    }

    fn features(&self, nodes: usize, about: &About) -> Result<Features> {
        if !self.has("features") {
            return Ok(Features::Absent { nodes });
        }
        let (values, width) = (self.array("features")?, about.feature_width);
        if u32::try_from(width).is_err() || about.scaler.as_ref().is_some_and(|it| !it.fits(width))
        {
            return Err(self.damaged("the features have another width"));
        }
        if !self.has("feature_places") {
            let x = Array2::from_shape_vec((nodes, width), values);
            return x.map(Features::Dense).map_err(|error| self.damaged(error));
        }
        let places = self.tuples("feature_places", [nodes, width])?;
        let entries = places.iter().zip(&values).map(|(&[i, j], &value)| (i, j, value));
        Ok(Features::Sparse(Arc::new(Csr::from_entries(nodes, width, entries))))
    }

    fn labels(&self, nodes: usize, multi_label: bool) -> Result<Labels> {
        let classes = self.names("classes")?;
        let pairs = self.tuples("labels", [nodes, classes.len()])?;
        let pairs: Vec<(u32, u32)> = pairs.into_iter().map(Into::into).collect();
        let all = Labels::multiple(classes.clone(), nodes, &pairs);
        let first_classes = (0..nodes as u32).map(|node| all.class_of(node));
        Ok(if multi_label { all.clone() } else { Labels::single(classes, first_classes) })
    }

    fn split(&self, labels: &Labels) -> Result<Split> {
        let mut is_taken = vec![false; labels.node_count()];
        let [train, valid, test] = ["train", "valid", "test"].map(|part| {
            let nodes = self.tuples(part, [labels.node_count()])?.concat();
            let is_sound = |&node: &u32| {
                !std::mem::replace(&mut is_taken[node as usize], true)
                    && !labels.of(node).is_empty()
            };
            match nodes.iter().all(is_sound) {
                true => Ok(nodes),
                false => Err(self.damaged("the split does not fit the labels")),
            }
        });
        Ok(Split { train: train?, valid: valid?, test: test? })
    }

    /// An array of ids in groups of `N`, each below its bound.
    fn tuples<const N: usize>(&self, name: &str, bounds: [usize; N]) -> Result<Vec<[u32; N]>> {
        let ids = self.array::<u32>(name)?;
        let (tuples, rest) = ids.as_chunks::<N>();
        let fits =
            |tuple: &[u32; N]| tuple.iter().zip(bounds).all(|(&id, bound)| (id as usize) < bound);
        match rest.is_empty() && tuples.iter().all(fits) {
            true => Ok(tuples.to_vec()),
            false => Err(self.damaged(format!("{name} is out of range"))),
        }
    }
}
