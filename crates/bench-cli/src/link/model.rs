//! The model file of `link train`.

use std::path::Path;

use graph_io::{Container, LoadError, Vocabulary};
use link_pred::{Embeddings, Knowledge, Predictor, Recipe, Request};
use ndarray::Array2;
use semi_sup::Checkpoint;
use serde::{Deserialize, Serialize};

use crate::checkpoint;

/// All that `link query`, `suggest` and `eval`, `embed`, `similar` and a resumed `link train` need.
#[derive(Clone, Debug)]
pub struct SavedLinks {
    /// The vectors, and every fact but those of a given test file.
    pub predictor: Predictor,
    /// The names of the entities and relations.
    pub vocabulary: Vocabulary,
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
}

impl SavedLinks {
    pub(crate) const KIND: &str = "link predictor";

    /// The content of its file.
    pub fn to_container(&self) -> Container {
        let (embeddings, knowledge) = (self.predictor.embeddings(), self.predictor.knowledge());
        let description = Description {
            request: self.request.clone(),
            recipe: embeddings.recipe().clone(),
            seed: self.seed,
            plain: knowledge.is_plain(),
            sharpness: self.predictor.sharpness(),
        };
        let mut file = Container::new(Self::KIND, &description);
        file.put_names("entities", &self.vocabulary.entities);
        file.put_names("relations", &self.vocabulary.relations);
        file.put_facts("facts", knowledge.facts());
        for (name, vectors) in [
            ("entity_vectors", embeddings.entities()),
            ("relation_vectors", embeddings.relations()),
        ] {
            file.put(name, vectors.as_slice().expect("row-major"));
        }
        file.put("decoder", embeddings.decoder());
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
        let Description { request, recipe, seed, plain, sharpness } = file.description()?;
        let vectors = |name| {
            let values = file.array::<f32>(name)?;
            let shape = (values.len() / recipe.hidden.max(1), recipe.hidden);
            Array2::from_shape_vec(shape, values).map_err(|error| file.damaged(error))
        };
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
        let (entities, facts) = rayon::join(|| vectors("entity_vectors"), read_facts);
        let (vocabulary, knowledge) = facts?;
        let embeddings = Embeddings::new(
            &recipe,
            entities?,
            vectors("relation_vectors")?,
            &file.array("decoder")?,
        );
        let predictor =
            embeddings.and_then(|embeddings| Predictor::new(embeddings, knowledge, sharpness));
        let predictor =
            predictor.ok_or_else(|| file.damaged("its vectors do not fit its settings"))?;
        Ok(Self { predictor, vocabulary, request, seed, unfinished: checkpoint::get(file)? })
    }
}
