//! The model file of a large graph. It holds the weights and not the graph.

use graph_core::{Alone, Labels, Names, Scaler};
use graph_io::{Container, FeatureTransform, Input, LoadError, Store};
use semi_sup::{Approach, Checkpoint, LargeFit, Recipe};
use serde::{Deserialize, Serialize};

use super::{Job, Labelled, Source, answers, source::no_room};
use crate::{JobError, checkpoint};

/// All that `predict` and a resumed `classify` need beside the graph.
#[derive(Clone, Debug)]
pub struct LargeModel {
    about: Description,
    classes: Names,
    weights: Vec<f32>,
    /// Where training stood if it was not over, with a checksum of what it was training on.
    pub unfinished: Option<(Checkpoint, u32)>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Description {
    settings: Approach,
    seed: u64,
    recipe: Recipe,
    sharpness: Option<f32>,
    multi_label: bool,
    relations: Option<Vec<String>>,
    scaler: Option<Scaler>,
    transform: Option<FeatureTransform>,
}

impl LargeModel {
    pub(crate) const KIND: &str = "large classifier";

    pub(super) fn new(
        job: &Job,
        source: &Source,
        fit: &LargeFit,
        (sharpness, identity): (Option<f32>, u32),
    ) -> Self {
        let dataset = source.dataset();
        let about = Description {
            settings: job.approach.clone(),
            seed: job.seed,
            recipe: fit.recipe.clone(),
            sharpness,
            multi_label: dataset.labels.is_multi_label(),
            relations: source.relations(),
            scaler: dataset.scaler.clone(),
            transform: source.loaded.transform.clone(),
        };
        let unfinished = fit.checkpoint.clone().map(|checkpoint| (checkpoint, identity));
        Self {
            about,
            classes: dataset.labels.classes().clone(),
            weights: fit.params.flat().to_vec(),
            unfinished,
        }
    }

    /// The content of its file.
    pub fn to_container(&self) -> Container {
        let mut file = Container::new(Self::KIND, &self.about);
        file.put_names("classes", &self.classes);
        file.put("weights", &self.weights);
        checkpoint::put(&mut file, self.unfinished.as_ref());
        file
    }

    /// `None` if the file is of another kind.
    pub fn from_container(file: &Container) -> Result<Option<Self>, LoadError> {
        let read = || {
            let (about, classes) = (file.description()?, file.names("classes")?);
            Ok(Self {
                about,
                classes,
                weights: file.array("weights")?,
                unfinished: checkpoint::get(file)?,
            })
        };
        (file.kind() == Self::KIND).then(read).transpose()
    }

    /// Labels every node of the graph that `input` names, whose features are like those it learned.
    pub fn predict(&self, input: Input) -> Result<Labelled, JobError> {
        let Description { recipe, sharpness, multi_label, relations, .. } = &self.about;
        let source = self.source(input)?;
        if recipe.model == semi_sup::Method::Rgcn && source.relations() != *relations {
            return Err(JobError::Mismatch("the graph has other relations than the model, or in another order; train on this graph".into()));
        }
        let labels = match multi_label {
            true => Labels::multiple(self.classes.clone(), 0, &[]),
            false => Labels::single(self.classes.clone(), []),
        };
        let picked = source.open(&labels, &Alone, |large, spill| {
            let params = large
                .check(recipe)
                .map(|()| large.params(recipe, &self.weights))?
                .ok_or_else(other_features)?;
            let mut labeller = large.labeller(recipe, &params, spill).map_err(no_room)?;
            labeller.sharpness = *sharpness;
            Ok(answers::picked(&labeller, source.dataset(), &Alone))
        })?;
        let (mut dataset, classes) = (source.into_dataset(), self.classes.clone());
        dataset.hide_test_labels();
        Ok(Labelled {
            dataset,
            classes,
            picked,
            fit: None,
            evaluation: None,
            processes: 1,
            exchanged: 0,
        })
    }

    fn source(&self, input: Input) -> Result<Source, JobError> {
        let Description { scaler, transform, multi_label, .. } = &self.about;
        let source = match &input.graph {
            Some(path) => Source::of_store(Store::open(path)?)?,
            None => {
                let mut loaded =
                    Input { transform: transform.clone(), multi_label: *multi_label, ..input }
                        .load()?;
                let features = &mut loaded.dataset.features;
                *features = scaler
                    .as_ref()
                    .filter(|it| it.fits(features.width()))
                    .ok_or_else(other_features)?
                    .apply(features)
                    .into_owned();
                loaded.dataset.scaler.clone_from(scaler);
                Source::of_loaded(loaded)
            }
        };
        match source.dataset().scaler == *scaler && source.loaded.transform == *transform {
            true => Ok(source),
            false => Err(other_features()),
        }
    }
}

fn other_features() -> JobError {
    JobError::Mismatch("these features are not encoded and scaled as the model's were; give the same store, or the files with the same columns".into())
}
