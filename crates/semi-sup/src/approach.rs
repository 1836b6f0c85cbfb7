//! What the user asks for: one recipe, or a search among many.

use std::str::FromStr;

use graph_core::Scaling;
use serde::{Deserialize, Serialize};

use crate::{Method, Recipe, RecipeError};

/// How a model is arrived at.
///
/// ```
/// let approach = semi_sup::Approach::named("auto")?;
/// assert!(approach.recipe().is_none());
/// # Ok::<(), semi_sup::RecipeError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Approach {
    /// This recipe.
    Fixed(Box<Recipe>),
    /// Whatever does best on held-out labels.
    Auto(Search),
}

/// The settings of `auto`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "model", rename = "auto")]
pub struct Search {
    /// The seconds to spend. Without it the effort follows from the size of the data, so that a
    /// search repeats exactly.
    pub time_budget: Option<f64>,
    /// Settings of a [`Recipe`] that every trained candidate takes, and that are not tuned.
    pub settings: toml::Table,
}

impl Approach {
    /// `auto`, or a method with its default recipe.
    pub fn named(name: &str) -> Result<Self, RecipeError> {
        match name.trim().eq_ignore_ascii_case("auto") {
            true => Ok(Self::default()),
            false => Ok(Recipe::of(name.parse()?).into()),
        }
    }

    /// What [`Approach::named`] takes.
    pub fn name(&self) -> String {
        self.recipe().map_or("auto".to_owned(), |recipe| recipe.model.to_string())
    }

    /// The recipe, unless it is to be searched for.
    pub fn recipe(&self) -> Option<&Recipe> {
        match self {
            Self::Fixed(recipe) => Some(recipe),
            Self::Auto(_) => None,
        }
    }

    /// As [`Recipe::with`].
    pub fn with(&self, settings: toml::Table) -> Result<Self, RecipeError> {
        let mut search = match self {
            Self::Fixed(recipe) => return Ok(recipe.with(settings)?.into()),
            Self::Auto(search) => search.clone(),
        };
        search.settings.extend(settings);
        search.time_budget = search.example()?.time_budget.or(search.time_budget);
        search.settings.remove("time_budget");
        Ok(Self::Auto(search))
    }

    /// The scaling of the features, if it is not left to the data.
    pub fn scaling(&self) -> Option<Scaling> {
        match self {
            Self::Fixed(recipe) => recipe.scaling,
            Self::Auto(search) => search.example().ok()?.scaling,
        }
    }
}

impl Search {
    /// Some recipe with the settings, which checks them.
    fn example(&self) -> Result<Recipe, RecipeError> {
        Recipe::of(Method::Gcn).with(self.settings.clone())
    }
}

impl Default for Approach {
    fn default() -> Self {
        Self::Auto(Search::default())
    }
}

impl From<Recipe> for Approach {
    fn from(recipe: Recipe) -> Self {
        Self::Fixed(Box::new(recipe))
    }
}

impl FromStr for Approach {
    type Err = RecipeError;

    /// From TOML, where `model` picks the defaults that the other keys override.
    fn from_str(text: &str) -> Result<Self, RecipeError> {
        let (model, settings) = crate::settings::model_and_settings(text)?;
        Self::named(&model)?.with(settings)
    }
}
