//! The model file of `classify`.

use std::path::Path;

use graph_io::{Container, FeatureTransform, LoadError};
use semi_sup::{Approach, Checkpoint, Classifier, Conformal, Member};
use serde::{Deserialize, Serialize};

use crate::{checkpoint, large::LargeModel};

const KIND: &str = "node classifier";

/// All that `predict`, `explain`, `embed`, `similar` and a resumed `classify` need.
#[derive(Clone, Debug)]
pub struct NodeModel {
    /// The models, with the graph and the labels that were not for testing.
    pub classifier: Classifier,
    /// What was asked for.
    pub approach: Approach,
    /// The seed of the whole job.
    pub seed: u64,
    /// How the features were read, if they came from a table.
    pub transform: Option<FeatureTransform>,
    /// Where training stood if it was interrupted, with a checksum of what it was training on.
    pub unfinished: Option<(Checkpoint, u32)>,
}

#[derive(Deserialize, Serialize)]
struct Description {
    settings: Approach,
    seed: u64,
    members: Vec<Member>,
    conformal: Option<Conformal>,
}

impl NodeModel {
    /// The content of its file.
    pub fn to_container(&self) -> Container {
        let (members, conformal) =
            (self.classifier.members(), self.classifier.conformal().cloned());
        let (settings, seed) = (self.approach.clone(), self.seed);
        let mut file = Container::new(
            KIND,
            &Description { settings, seed, members: members.to_vec(), conformal },
        );
        file.put_dataset(self.classifier.dataset());
        file.put_json("transform", &self.transform);
        members
            .iter()
            .enumerate()
            .for_each(|(at, it)| file.put(&format!("member{at}"), it.values()));
        checkpoint::put(&mut file, self.unfinished.as_ref());
        file
    }

    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::from_container(&Container::read(path)?)
    }

    pub(crate) fn from_container(file: &Container) -> Result<Self, LoadError> {
        if file.kind() == LargeModel::KIND {
            return Err(file.unsuitable(
                "is of a large graph and does not hold it, so only `ahat predict` can use it",
            ));
        } else if file.kind() != KIND {
            return Err(
                file.unsuitable("is a model of links, not of labels; see `ahat link --help`")
            );
        }
        let Description { settings: approach, seed, members, conformal } = file.description()?;
        let members = members
            .into_iter()
            .enumerate()
            .map(|(at, it)| Ok((it, file.array(&format!("member{at}"))?)));
        let members = members.collect::<Result<_, LoadError>>()?;
        let classifier = Classifier::from_parts(file.dataset()?, members, conformal);
        let classifier =
            classifier.ok_or_else(|| file.damaged("its weights do not fit its settings"))?;
        Ok(Self {
            classifier,
            approach,
            seed,
            transform: file.json("transform")?,
            unfinished: checkpoint::get(file)?,
        })
    }
}
