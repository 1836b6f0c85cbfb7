//! Joining newly read files to the graph of a saved model.

use std::collections::BTreeMap;

use graph_core::{Dataset, Direction, Features, Graph, Labels, Names, Split, Triplet, Triplets};
use graph_io::{
    Loaded,
    wording::{counted, listed, quoted},
};
use semi_sup::Grown;

use crate::JobError;

/// The model's graph and the new one, with one numbering of their nodes.
pub(crate) struct Growth<'a> {
    own: &'a Dataset,
    new: &'a Dataset,
    /// The new features, scaled as the model's were.
    features: Features,
    is_described: Vec<bool>,
}

/// Where the nodes of either side go.
struct Numbering {
    names: Names,
    /// The number of the model's nodes that are kept, which come first.
    old: usize,
    /// For each node of the new files.
    places: Vec<u32>,
    /// For each node of the result, its number in the new files.
    sources: Vec<Option<u32>>,
}

impl<'a> Growth<'a> {
    pub(crate) fn new(own: &'a Dataset, loaded: &'a Loaded) -> Result<Self, JobError> {
        let (new, nodes) = (&loaded.dataset, loaded.dataset.names.len());
        let has_features = !new.features.is_absent() && !own.features.is_absent();
        if has_features && new.features.width() != own.features.width() {
            return Err(JobError::Mismatch(format!(
                "the model was trained on {}, but these files have {}; give the same features",
                counted(own.features.width(), "feature"),
                new.features.width()
            )));
        }
        let mut is_described = vec![has_features; nodes];
        loaded.nodes_without_features.iter().for_each(|&node| is_described[node as usize] = false);
        let rows =
            (0..nodes as u32).map(|node| new.features.row(node).filter(move |_| has_features));
        let mut features = own.features.like(rows);
        if let Some(scaler) = &own.scaler {
            features = scaler.apply(&features).into_owned();
        }
        Ok(Self { own, new, features, is_described })
    }

    /// The nodes that the new files give an edge, features or a label.
    pub(crate) fn mentioned(&self) -> impl Iterator<Item = &str> {
        let linked = (0..).zip(self.new.graph.linked());
        let mentioned = linked.filter(|&(node, is_linked)| {
            is_linked
                || self.is_described[node as usize]
                || !self.new.labels.of(node).is_empty()
                || self.own.names.id(self.new.names.name(node)).is_none()
        });
        mentioned.map(|(node, _)| self.new.names.name(node))
    }

    /// Why the files look like another graph that only happens to use the same ids, if they do.
    pub(crate) fn doubt(&self) -> Option<String> {
        let own_id = |node: u32| self.own.names.id(self.new.names.name(node));
        let shared: Vec<Option<u32>> = (0..self.new.names.len() as u32).map(own_id).collect();
        let entries = |features: &Features, node| {
            features.row(node).filter(|it| it.1.abs() > 1e-6).collect::<Vec<_>>()
        };
        let described = (0..).zip(&shared).filter(|&(node, _)| self.is_described[node as usize]);
        let pairs = described.filter_map(|(node, own)| {
            Some((entries(&self.features, node), entries(&self.own.features, (*own)?)))
        });
        let (mut compared, mut changed) = (0, 0);
        for (new, own) in pairs.filter(|(_, own)| !own.is_empty()) {
            let is_near = |(a, b): (&(u32, f32), &(u32, f32))| {
                a.0 == b.0 && (a.1 - b.1).abs() <= 1e-3 * b.1.abs().max(1e-2)
            };
            compared += 1;
            changed += usize::from(new.len() != own.len() || !new.iter().zip(&own).all(is_near));
        }
        let inner = self
            .new
            .graph
            .edges()
            .filter_map(|(a, b, _)| shared[a as usize].zip(shared[b as usize]));
        let (edges, strange) =
            (inner.clone().count(), inner.filter(|&(a, b)| !self.own.graph.has_edge(a, b)).count());
        // Features that agree show that the nodes are the same, whatever the edges do.
        let is_rewired = compared == 0
            && edges >= 10
            && 2 * strange > edges
            && 4 * edges > self.own.graph.edge_count();
        if compared >= 10 && 2 * changed > compared {
            Some(format!("{changed} of the {compared} that they describe have other features"))
        } else {
            is_rewired.then(|| format!("{strange} of the {edges} edges among them are new"))
        }
    }

    /// The new files by themselves, or added to the model's graph, with `more` nodes besides.
    pub(crate) fn join(
        &self,
        is_extension: bool,
        more: &[String],
        notes: &mut Vec<String>,
    ) -> Result<Grown, JobError> {
        let mut names = if is_extension { self.own.names.clone() } else { Names::default() };
        let old = names.len();
        let places: Vec<u32> = self.new.names.iter().map(|name| names.intern(name)).collect();
        more.iter().for_each(|name| _ = names.intern(name));
        let mut sources = vec![None; names.len()];
        (0..).zip(&places).for_each(|(source, &place)| sources[place as usize] = Some(source));
        let numbering = Numbering { names, old, places, sources };

        let rows = (0..numbering.names.len()).map(|node| {
            let new = numbering.sources[node].filter(|&it| self.is_described[it as usize]);
            let own = (node < old).then_some((&self.own.features, node as u32));
            new.map(|it| (&self.features, it)).or(own).into_iter().flat_map(|(x, row)| x.row(row))
        });
        let (labels, split) = self.labels(&numbering)?;
        let dataset = Dataset {
            graph: self.graph(&numbering)?,
            triplets: self.triplets(&numbering, notes)?,
            features: self.own.features.like(rows),
            scaling: self.own.scaling,
            scaler: self.own.scaler.clone(),
            labels,
            split: Some(split),
            names: numbering.names,
        };
        Ok(Grown { dataset, is_extension })
    }

    /// An edge that is listed again takes its new weight.
    fn graph(&self, Numbering { names, old, places, .. }: &Numbering) -> Result<Graph, JobError> {
        let (own, new) = (&self.own.graph, &self.new.graph);
        let is_directed = own.direction() == Direction::Directed;
        let moved =
            new.edges().map(|(a, b, weight)| (places[a as usize], places[b as usize], weight));
        let ordered = moved
            .map(|(a, b, weight)| (if is_directed || a <= b { (a, b) } else { (b, a) }, weight));
        let mut added: BTreeMap<(u32, u32), f32> = ordered.collect();
        let kept = own.edges().filter(|_| *old > 0).map(|(a, b, weight)| {
            (a, b, added.remove(&(a, b)).filter(|_| new.is_weighted()).unwrap_or(weight))
        });
        let mut edges: Vec<_> = kept.collect();
        edges.extend(added.into_iter().map(|((a, b), weight)| (a, b, weight)));
        let graph = if new.is_weighted() && !own.is_weighted() && *old == 0 { new } else { own };
        graph.like(names.len(), &edges).map_err(|error| JobError::Mismatch(error.to_string()))
    }

    fn triplets(
        &self,
        numbering: &Numbering,
        notes: &mut Vec<String>,
    ) -> Result<Option<Triplets>, JobError> {
        let Some(own) = &self.own.triplets else { return Ok(None) };
        let mut facts = if numbering.old > 0 { own.facts().to_vec() } else { Vec::new() };
        match &self.new.triplets {
            None if self.new.graph.edge_count() > 0 => {
                return Err(JobError::Mismatch(
                    "the model's edges have types and these have none; give --triples".into(),
                ));
            }
            None => {}
            Some(new) => {
                let relations: Vec<_> =
                    new.relations().iter().map(|name| own.relations().id(name)).collect();
                facts.extend(new.facts().iter().filter_map(|fact| {
                    let [head, tail] =
                        [fact.head, fact.tail].map(|node| numbering.places[node as usize]);
                    Some(Triplet { head, relation: relations[fact.relation as usize]?, tail })
                }));
                let strange = listed(
                    new.relations()
                        .iter()
                        .filter(|it| own.relations().id(it).is_none())
                        .map(quoted),
                );
                notes.extend((!strange.is_empty()).then(|| {
                    format!("rgcn ignores relations that it was not trained on: {strange}")
                }));
            }
        }
        let triplets = Triplets::new(numbering.names.len(), own.relations().clone(), facts);
        triplets.map(Some).map_err(|error| JobError::Mismatch(error.to_string()))
    }

    /// New labels count as training labels, unless they are marked otherwise.
    fn labels(
        &self,
        Numbering { old, places, sources, .. }: &Numbering,
    ) -> Result<(Labels, Split), JobError> {
        let (own, new) = (&self.own.labels, &self.new.labels);
        let given = self
            .new
            .split
            .as_ref()
            .map_or_else(|| new.labelled(), |it| [&it.train[..], &it.valid].concat());
        let new = new.only(&given).with_classes_of(&given);
        let class_of = |name| crate::names::find(own.classes(), "class of the model", name);
        let classes: Vec<u32> = new.classes().iter().map(class_of).collect::<Result<_, _>>()?;
        let labels = own.like(sources.iter().enumerate().map(|(node, source)| {
            let mut given: Vec<u32> =
                source.iter().flat_map(|&it| new.of(it)).map(|&it| classes[it as usize]).collect();
            given.sort_unstable();
            if given.is_empty() && node < *old { own.of(node as u32).to_vec() } else { given }
        }));
        let mut train = if *old > 0 { self.own.training_nodes() } else { Vec::new() };
        train.extend(self.new.training_nodes().into_iter().map(|node| places[node as usize]));
        train.sort_unstable();
        train.dedup();
        Ok((labels, Split { train, ..Split::default() }))
    }
}
