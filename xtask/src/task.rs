//! A dataset, a recipe and a split: what an experiment's row and a benchmark's case both name.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use graph_core::{Dataset, Split};
use link_pred::Request;
use semi_sup::{Approach, Recipe, splits};
use serde::{Deserialize, Serialize};

use crate::{generate::Planted, workspace};

#[derive(Clone, Deserialize, Serialize)]
pub struct Task {
    /// One of `ahat datasets list`, or a graph of `xtask/graphs.toml`.
    pub dataset: String,
    /// A file in `xtask/recipes`.
    pub recipe: Option<String>,
    /// Settings that replace the file's, or make up the recipe if there is no file.
    #[serde(default)]
    pub set: toml::Table,
    #[serde(default)]
    pub split: SplitRule,
}

/// Which labelled nodes train and validate. The rest test.
#[derive(Clone, Copy, Default, Deserialize, Serialize, strum::Display)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub enum SplitRule {
    /// The dataset's own split, whatever the seed.
    #[default]
    #[strum(to_string = "public")]
    Given,
    /// So many of each class, drawn from the seed.
    #[strum(to_string = "{train} + {valid} per class")]
    PerClass { train: usize, valid: usize },
    /// These percentages of each class, drawn from the seed.
    #[strum(to_string = "{train} + {valid} %")]
    Percent { train: f64, valid: f64 },
}

impl Task {
    /// With no recipe.
    pub fn of(dataset: &str) -> Self {
        Self {
            dataset: dataset.to_owned(),
            recipe: None,
            set: toml::Table::new(),
            split: SplitRule::Given,
        }
    }

    pub fn load(&self) -> Result<Dataset> {
        match self.generator()? {
            Some(planted) => planted.generate(0),
            None => Ok(graph_io::datasets::load(&self.dataset)?),
        }
    }

    pub fn recipe(&self) -> Result<Recipe> {
        match &self.recipe {
            Some(file) => Ok(recipe(file)?.with(self.set.clone())?),
            None => Ok(self.set.to_string().parse()?),
        }
    }

    /// The recipe, or a search if the settings name `auto`.
    pub fn approach(&self) -> Result<Approach> {
        match self.recipe {
            Some(_) => Ok(self.recipe()?.into()),
            None => Ok(self.set.to_string().parse()?),
        }
    }

    /// The same for a model of links.
    pub fn request(&self) -> Result<Request> {
        let mut all = self.recipe.as_deref().map(settings).transpose()?.unwrap_or_default();
        all.extend(self.set.clone());
        Ok(all.to_string().parse()?)
    }

    pub fn split(&self, dataset: &Dataset, seed: u64) -> Result<Split> {
        let labels = &dataset.labels;
        Ok(match self.split {
            SplitRule::Given => dataset.split.clone().with_context(|| {
                format!("{} has no split of its own; give a `split` rule", self.dataset)
            })?,
            SplitRule::PerClass { train, valid } => splits::per_class(labels, train, valid, seed),
            SplitRule::Percent { train, valid } => {
                splits::stratified(labels, train / 100.0, valid / 100.0, seed)
            }
        })
    }

    /// Every setting that a result depends on, defaults included.
    pub fn key(&self) -> Result<impl Serialize> {
        Ok((&self.dataset, self.generator()?, self.approach()?, self.split))
    }

    fn generator(&self) -> Result<Option<Planted>> {
        let mut graphs: BTreeMap<String, Planted> = workspace::read_toml("xtask/graphs.toml")?;
        Ok(graphs.remove(&self.dataset))
    }
}

/// The recipes in two files of `xtask/recipes`.
pub fn recipes([first, second]: [&str; 2]) -> Result<[Recipe; 2]> {
    Ok([recipe(first)?, recipe(second)?])
}

/// The keys of a file of `xtask/recipes`.
pub fn settings(file: &str) -> Result<toml::Table> {
    workspace::read_toml(format!("xtask/recipes/{file}"))
}

/// The recipe in a file of `xtask/recipes`.
pub fn recipe(file: &str) -> Result<Recipe> {
    workspace::read(format!("xtask/recipes/{file}"), str::parse)
}
