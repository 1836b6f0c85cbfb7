//! Why a node got its label, found by taking things away and asking again.
//!
//! That works alike for every method and every blend, and each figure is one that the classifier
//! really gives. Only what lies near the node is tried.

use std::collections::{BTreeMap, VecDeque};

use graph_core::{Dataset, Graph};
use rayon::prelude::*;

use super::Classifier;
use crate::{FitError, Model, picked};

/// How many labelled nodes, edges and features are tried.
const TRIED: [usize; 3] = [16, 48, 32];
/// In a larger graph the trying is done on this many nodes around the one to explain.
const NEIGHBORHOOD: usize = 5_000;

/// Something that may have decided a prediction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// A labelled node, with its edges.
    Labelled(u32),
    /// The edges between two nodes, the lower first.
    Edge(u32, u32),
    /// A column of the features, in all nodes.
    Feature(u32),
}

/// A cause, and the probability of the predicted class without it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Effect {
    pub cause: Cause,
    pub without: f32,
}

/// The causes of one prediction. The weights stay as they were trained.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// The predicted class and its probability, the node's own label set aside; `None` if unknown.
    pub prediction: Option<(u32, f32)>,
    /// The labelled nodes, the edges and the features that speak most for it, each with the
    /// probability once all of that kind are gone.
    pub kinds: [(Vec<Effect>, f32); 3],
}

impl Classifier {
    /// Explains `node` with up to `count` causes of each kind.
    pub fn explain(&self, node: u32, count: usize) -> Result<Explanation, FitError> {
        let whole = self.without(node, &[])?;
        let Some(class) = picked(&whole, false).next() else {
            return Ok(Explanation { prediction: None, kinds: Default::default() });
        };
        let nearness = nearness(&self.dataset.graph.to_undirected(), node);
        let near: Vec<u32> = strongest(&nearness, NEIGHBORHOOD).filter(|&it| it != node).collect();
        let near = [&[node][..], &near].concat();
        // A model that has learned a row for each node cannot run on a part of them.
        let is_divisible = self.members.iter().all(|it| !it.recipe.learns_nodes(&self.dataset));
        let part =
            (is_divisible && self.dataset.names.len() > NEIGHBORHOOD).then(|| self.among(&near));
        let place: BTreeMap<u32, u32> = near.iter().copied().zip(0..).collect();
        let exactly = |causes: &[Cause]| Ok(self.without(node, causes)?[class as usize]);
        let roughly = |causes: &[Cause]| match &part {
            Some(part) => {
                let causes: Vec<Cause> =
                    causes.iter().map(|it| it.renumbered(|node| place[&node])).collect();
                Ok(part.without(0, &causes)?[class as usize])
            }
            None => exactly(causes),
        };

        let probability = whole[class as usize];
        let mut kinds: [(Vec<Effect>, f32); 3] = Default::default();
        for (suspects, (effects, together)) in
            self.suspects(node, &nearness, &place).into_iter().zip(&mut kinds)
        {
            let mut causes = decisive(&suspects, count, &roughly)?;
            *effects = effects_of(&causes, &exactly)?;
            effects.retain(|effect| effect.without < probability);
            causes = effects.iter().map(|effect| effect.cause).collect();
            *together = exactly(&causes)?;
        }
        Ok(Explanation { prediction: Some((class, probability)), kinds })
    }

    /// The probabilities of `node` without `causes`, and without its own label.
    pub fn without(&self, node: u32, causes: &[Cause]) -> Result<Vec<f32>, FitError> {
        let has = |cause: Cause| causes.contains(&cause);
        let mut edited = self.dataset.keeping_edges(|a, b| {
            !(has(Cause::Edge(a.min(b), a.max(b)))
                || has(Cause::Labelled(a))
                || has(Cause::Labelled(b)))
        });
        if causes.iter().any(|cause| matches!(cause, Cause::Feature(_))) {
            edited = edited.keeping_features(|_, column| !has(Cause::Feature(column)));
        }
        let mut train = self.dataset.training_nodes();
        train.retain(|&other| other != node);
        let prediction = self.answer_with(&edited, &train, |member| {
            let model = match member.recipe.learns_nodes(&edited) {
                true => Model::new(&self.dataset, &member.recipe)?.on(&edited),
                false => Model::new(&edited, &member.recipe)?,
            };
            Ok(member.answer(&model, &train))
        })?;
        Ok(prediction.of(node).to_vec())
    }

    fn among(&self, nodes: &[u32]) -> Self {
        let labels = self.dataset.labels.only(&self.dataset.training_nodes());
        let mut dataset = self.dataset.among(nodes);
        dataset.labels = labels.like(nodes.iter().map(|&node| labels.of(node).to_vec()));
        Self { dataset, members: self.members.clone(), conformal: self.conformal.clone() }
    }

    /// The causes of each kind that a walk from `node` meets most, among the nodes of `place`.
    fn suspects(
        &self,
        node: u32,
        nearness: &BTreeMap<u32, f32>,
        place: &BTreeMap<u32, u32>,
    ) -> [Vec<Cause>; 3] {
        let Dataset { graph, features, .. } = &self.dataset;
        let (graph, mut scores) = (graph.to_undirected(), [const { BTreeMap::new() }; 3]);
        let mut add =
            |kind: usize, cause, score: f32| *scores[kind].entry(cause).or_insert(0.0) += score;
        for other in self
            .dataset
            .training_nodes()
            .into_iter()
            .filter(|it| *it != node && place.contains_key(it))
        {
            add(0, Cause::Labelled(other), nearness[&other]);
        }
        for (&from, &visits) in nearness.iter().filter(|(from, _)| place.contains_key(from)) {
            for (to, share) in
                steps(&graph, from).filter(|(to, _)| *to != from && place.contains_key(to))
            {
                add(1, Cause::Edge(from.min(to), from.max(to)), visits * share);
            }
            for (column, value) in features.row(from) {
                add(2, Cause::Feature(column), visits * value.abs());
            }
        }
        [0, 1, 2].map(|kind| strongest(&scores[kind], TRIED[kind]).collect())
    }
}

/// The probability of the predicted class without some causes.
type Trial<'a> = &'a (dyn Fn(&[Cause]) -> Result<f32, FitError> + Sync);

/// Of each cause alone, the strongest first.
fn effects_of(causes: &[Cause], trial: Trial) -> Result<Vec<Effect>, FitError> {
    let effects = causes.par_iter().map(|&cause| Ok(Effect { cause, without: trial(&[cause])? }));
    let mut effects: Vec<Effect> = effects.collect::<Result<_, FitError>>()?;
    effects.sort_by(|a, b| a.without.total_cmp(&b.without));
    Ok(effects)
}

/// Up to `count` of the strongest suspects, passing over any that adds nothing to those before it.
fn decisive(suspects: &[Cause], count: usize, trial: Trial) -> Result<Vec<Cause>, FitError> {
    let (mut causes, mut least) = (Vec::new(), trial(&[])?);
    for Effect { cause, .. } in effects_of(suspects, trial)?.into_iter().take(2 * count) {
        if causes.len() < count {
            causes.push(cause);
            match trial(&causes)? {
                lower if lower < least => least = lower,
                _ => _ = causes.pop(),
            }
        }
    }
    Ok(causes)
}

impl Cause {
    fn renumbered(self, place: impl Fn(u32) -> u32) -> Self {
        match self {
            Self::Labelled(node) => Self::Labelled(place(node)),
            Self::Edge(a, b) => Self::Edge(place(a).min(place(b)), place(a).max(place(b))),
            Self::Feature(_) => self,
        }
    }
}

/// The keys with the `count` largest values.
fn strongest<K: Copy>(scores: &BTreeMap<K, f32>, count: usize) -> impl Iterator<Item = K> + use<K> {
    let mut ranked: Vec<(K, f32)> = scores.iter().map(|(&key, &score)| (key, score)).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.into_iter().take(count).map(|(key, _)| key)
}

/// The neighbours of `from`, each with the chance that a walk goes there.
fn steps(graph: &Graph, from: u32) -> impl Iterator<Item = (u32, f32)> {
    let total: f64 = graph.weighted_neighbors(from).map(|(_, weight)| f64::from(weight)).sum();
    graph.weighted_neighbors(from).map(move |(to, weight)| (to, (f64::from(weight) / total) as f32))
}

/// Personalised PageRank from `start`, by pushing (Andersen et al. 2006), whose work does not grow
/// with the graph.
fn nearness(graph: &Graph, start: u32) -> BTreeMap<u32, f32> {
    const RESTART: f32 = 0.2;
    const NEGLIGIBLE: f32 = 2e-6;
    let (mut visits, mut waiting) = (BTreeMap::new(), BTreeMap::from([(start, 1.0)]));
    let mut queue = VecDeque::from([start]);
    while let Some(from) = queue.pop_front() {
        let mass: f32 = waiting.remove(&from).unwrap_or(0.0);
        *visits.entry(from).or_insert(0.0) += RESTART * mass;
        for (to, share) in steps(graph, from) {
            let (there, least) =
                (waiting.entry(to).or_insert(0.0), NEGLIGIBLE * graph.neighbors(to).len() as f32);
            let was_small = *there < least;
            *there += (1.0 - RESTART) * mass * share;
            queue.extend((was_small && *there >= least).then_some(to));
        }
    }
    waiting
        .into_iter()
        .for_each(|(node, mass)| *visits.entry(node).or_insert(0.0) += RESTART * mass);
    visits
}
