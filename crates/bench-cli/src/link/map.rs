//! A map of a link model's entities.

use graph_core::fixed_sample;
use ndarray::Axis;

use super::SavedLinks;
use crate::{
    layout,
    report::{Dot, Figure},
};

/// The most entities on the map, and on one with names.
const MAPPED: usize = 1_200;
const NAMED: usize = 40;
/// The colours that a reader can tell apart.
pub(super) const COLOURED: usize = 7;

/// Each entity is coloured by its commonest part in a fact, which hints at its kind. `None` if the
/// model has no vectors.
pub(super) fn of(SavedLinks { predictor, vocabulary, .. }: &SavedLinks) -> Option<Figure> {
    let (knowledge, vectors) = (predictor.knowledge(), predictor.learned().entities()?);
    let entities = fixed_sample(0..knowledge.entities() as u32, MAPPED);
    let entities = Vec::from_iter(entities.into_iter().map(|it| it as usize));
    let mut parts = vec![Vec::new(); knowledge.entities()];
    knowledge
        .facts()
        .iter()
        .flat_map(|&fact| knowledge.queries(fact))
        .for_each(|(it, _)| parts[it.entity as usize].push(it.relation));
    let by_count = |mut all: Vec<u32>| {
        all.sort_unstable();
        let mut runs: Vec<&[u32]> = all.chunk_by(|a, b| a == b).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        runs.iter().map(|run| run[0]).collect::<Vec<u32>>()
    };
    let commonest: Vec<Option<u32>> =
        entities.iter().map(|&it| by_count(parts[it].clone()).first().copied()).collect();
    let mut groups = by_count(commonest.iter().flatten().copied().collect());
    groups.truncate(COLOURED);
    let places = layout::of_vectors(&vectors.select(Axis(0), &entities));
    let dots = entities.iter().zip(&commonest).zip(places).map(|((&entity, part), place)| Dot {
        place,
        group: groups.iter().position(|group| Some(group) == part.as_ref()),
        is_marked: false,
        name: (entities.len() <= NAMED).then(|| vocabulary.entities.name(entity as u32).to_owned()),
    });
    let name = |&part: &u32| match knowledge.inverse(part) {
        _ if knowledge.is_plain() => "node".to_owned(),
        inverse if inverse > part => format!("head of {}", vocabulary.relations.name(part)),
        inverse => format!("tail of {}", vocabulary.relations.name(inverse)),
    };
    let caption = format!(
        "The vectors of {} entities, by t-SNE. Colour is the part that each most often plays.",
        entities.len()
    );
    Some(Figure::map(caption, groups.iter().map(name).collect(), dots.collect(), Vec::new()))
}
