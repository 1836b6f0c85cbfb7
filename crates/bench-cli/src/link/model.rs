//! The model file of `link train`.

use std::{path::Path, sync::Arc};

use graph_core::Triplet;
use graph_io::{Container, LoadError, TimeStep, Vocabulary};
use link_pred::{
    Blend, Embeddings, Family, Forecaster, Judge, Knowledge, Learned, Past, Predictor, Reasoner,
    Recipe, Request,
};
use ndarray::Array2;
use semi_sup::Checkpoint;
use serde::{Deserialize, Serialize};

use crate::checkpoint;

/// All that the commands on a link model and a resumed `link train` need.
#[derive(Clone, Debug)]
pub struct SavedLinks {
    /// The model, and every fact but those of a given test file.
    pub predictor: Predictor,
    /// The names of the entities and relations.
    pub vocabulary: Vocabulary,
    /// The length of a step, if it forecasts.
    pub clock: Option<TimeStep>,
    /// What was asked for.
    pub request: Request,
    /// The seed of the whole job.
    pub seed: u64,
    /// Where training stood if it was interrupted, with a checksum of what it was training on.
    pub unfinished: Option<(Checkpoint, u32)>,
}

#[derive(Deserialize, Serialize)]
struct Description {
    request: Request,
    recipe: Recipe,
    seed: u64,
    plain: bool,
    sharpness: Option<f32>,
    #[serde(default)]
    thresholds: Vec<f32>,
    /// The recipe and the weight of the paths in a blend.
    blend: Option<(Recipe, f32)>,
    clock: Option<TimeStep>,
}

/// The times that have facts, with the number of each.
type Times = Vec<(i64, usize)>;

impl SavedLinks {
    pub(crate) const KIND: &str = "link predictor";

    /// The content of its file.
    pub fn to_container(&self) -> Container {
        let (learned, knowledge) = (self.predictor.learned(), self.predictor.knowledge());
        let description = Description {
            request: self.request.clone(),
            recipe: learned.recipe().clone(),
            seed: self.seed,
            plain: knowledge.is_plain(),
            sharpness: self.predictor.sharpness(),
            thresholds: self.predictor.thresholds().to_vec(),
            blend: if let Learned::Blend(it) = learned {
                Some((it.paths.recipe().clone(), it.weight))
            } else {
                None
            },
            clock: self.clock,
        };
        let mut file = Container::new(Self::KIND, &description);
        file.put_names("entities", &self.vocabulary.entities);
        file.put_names("relations", &self.vocabulary.relations);
        file.put_facts("facts", knowledge.facts());
        match learned {
            Learned::Vectors(vectors) => put_vectors(&mut file, vectors),
            Learned::Paths(paths) => file.put("weights", paths.values()),
            Learned::Blend(Blend { vectors, paths, .. }) => {
                put_vectors(&mut file, vectors);
                file.put("weights", paths.values());
            }
            Learned::Context(judge) => file.put("weights", judge.values()),
            Learned::Forecast(forecaster) => {
                let Past { timeline, described } = forecaster.past();
                file.put("weights", forecaster.values());
                file.put_json(
                    "times",
                    &Times::from_iter(
                        timeline.snapshots().map(|(time, facts)| (time, facts.len())),
                    ),
                );
                file.put_facts(
                    "timed_facts",
                    &Vec::from_iter(timeline.iter().map(|(_, fact)| fact)),
                );
                file.put_facts("static_facts", described);
            }
        }
        checkpoint::put(&mut file, self.unfinished.as_ref());
        file
    }

    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::from_container(&Container::read(path)?)
    }

    pub(crate) fn from_container(file: &Container) -> Result<Self, LoadError> {
        if file.kind() != Self::KIND {
            return Err(file.unsuitable(
                "is a model of labels, not of links; make one with `ahat link train --save`",
            ));
        }
        let Description { request, recipe, seed, plain, sharpness, thresholds, blend, clock } =
            file.description()?;
        let read_facts = || {
            let vocabulary = Vocabulary {
                entities: file.names("entities")?,
                relations: file.names("relations")?,
            };
            let (entities, relations) = (vocabulary.entities.len(), vocabulary.relations.len());
            let facts = file.facts("facts", entities, relations)?;
            let knowledge = match plain {
                true => Knowledge::plain(entities, facts.iter().map(|fact| (fact.head, fact.tail))),
                false => Knowledge::new(entities, relations, facts),
            };
            Ok::<_, LoadError>((vocabulary, knowledge))
        };
        let (vectors, facts) = rayon::join(
            || file.has("entity_vectors").then(|| get_vectors(file, &recipe)).transpose(),
            read_facts,
        );
        let ((vocabulary, knowledge), vectors) = (facts?, vectors?.flatten().map(Arc::new));
        let weights = if file.has("weights") { file.array("weights")? } else { Vec::new() };
        let learned = match (recipe.model, blend) {
            (Family::Redgnn, _) => Reasoner::new(&recipe, &weights, &knowledge).map(Learned::Paths),
            (Family::Kgtransformer, _) => {
                Judge::new(&recipe, &weights, &knowledge).map(Learned::Context)
            }
            (Family::Regcn, _) => {
                Forecaster::new(&recipe, &weights, &knowledge, get_past(file)?.into())
                    .map(Learned::Forecast)
            }
            (_, Some((recipe, weight))) => vectors
                .zip(Reasoner::new(&recipe, &weights, &knowledge))
                .map(|(vectors, paths)| Learned::Blend(Blend { vectors, paths, weight })),
            (_, None) => vectors.map(Learned::Vectors),
        };
        let learned = learned.filter(|it| it.forecaster().is_some() == clock.is_some());
        let predictor =
            learned.and_then(|learned| Predictor::new(learned, knowledge, sharpness, thresholds));
        let predictor =
            predictor.ok_or_else(|| file.damaged("its weights do not fit its settings"))?;
        Ok(Self { predictor, vocabulary, clock, request, seed, unfinished: checkpoint::get(file)? })
    }
}

fn put_vectors(file: &mut Container, embeddings: &Embeddings) {
    for (name, vectors) in
        [("entity_vectors", embeddings.entities()), ("relation_vectors", embeddings.relations())]
    {
        file.put(name, vectors.as_slice().expect("row-major"));
    }
    file.put("decoder", embeddings.decoder());
}

fn get_vectors(file: &Container, recipe: &Recipe) -> Result<Option<Embeddings>, LoadError> {
    let vectors = |name| {
        let values = file.array::<f32>(name)?;
        let shape = (values.len() / recipe.hidden.max(1), recipe.hidden);
        Array2::from_shape_vec(shape, values).map_err(|error| file.damaged(error))
    };
    Ok(Embeddings::new(
        recipe,
        vectors("entity_vectors")?,
        vectors("relation_vectors")?,
        &file.array("decoder")?,
    ))
}

/// The forecaster checks the ids.
fn get_past(file: &Container) -> Result<Past, LoadError> {
    let facts =
        |name| -> Result<Vec<Triplet>, LoadError> { file.facts(name, usize::MAX, usize::MAX) };
    let times = file
        .json::<Times>("times")?
        .into_iter()
        .flat_map(|(time, count)| std::iter::repeat_n(time, count));
    Ok(Past {
        timeline: times.zip(facts("timed_facts")?).collect(),
        described: facts("static_facts")?,
    })
}
