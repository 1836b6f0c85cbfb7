//! What the user asks for, and the recipes that follow once the facts are known.

use std::str::FromStr;

use semi_sup::{
    RecipeError,
    settings::{model_and_settings, require_positive},
};
use serde::{Deserialize, Serialize, de::IntoDeserializer};

use crate::{Data, Family, Knowledge, Recipe};

/// The arithmetic that `auto` may spend on candidates after its first, in floating-point operations.
const EFFORT: f64 = 8e12;

/// A family or `auto`, and the settings that replace the defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// `None` for `auto`.
    pub model: Option<Family>,
    /// The seconds to spend in all. Without it, a run repeats exactly.
    pub time_budget: Option<f64>,
    /// Keys of a [`Recipe`].
    pub settings: toml::Table,
}

impl Request {
    /// `auto`, or a family at its defaults.
    pub fn named(name: &str) -> Result<Self, RecipeError> {
        let plain = name.trim().to_lowercase().replace('-', "");
        let family = Family::deserialize(plain.as_str().into_deserializer()).map_err(
            |_: serde::de::value::Error| RecipeError::UnknownModel {
                name: name.to_owned(),
                known: Family::ALL.map(|it| it.to_string()).join(", "),
            },
        );
        Ok(Self { model: (plain != "auto").then_some(family).transpose()?, ..Self::default() })
    }

    /// What [`Request::named`] takes.
    pub fn name(&self) -> String {
        self.model.map_or("auto".to_owned(), |family| family.to_string())
    }

    /// The same with more settings, which may include `time_budget`.
    pub fn with(&self, mut settings: toml::Table) -> Result<Self, RecipeError> {
        let mut request = self.clone();
        if let Some(seconds) = settings.remove("time_budget") {
            let seconds =
                seconds.as_float().or(seconds.as_integer().map(|it| it as f64)).unwrap_or(f64::NAN);
            require_positive(&[("time_budget", seconds as f32)])?;
            request.time_budget = Some(seconds);
        }
        request.settings.extend(settings);
        let example =
            Recipe::of(self.model.unwrap_or(Family::Complex), &Knowledge::new(0, 0, Vec::new()));
        example.with(request.settings.clone())?;
        Ok(request)
    }

    /// The recipes to try, each with a name, the likeliest to win first.
    pub(crate) fn candidates(
        &self,
        data: &Data,
        can_choose: bool,
    ) -> Result<Vec<(String, Recipe)>, RecipeError> {
        let of = |family| Recipe::of(family, &data.facts);
        let complex = of(Family::Complex);
        let listed = match self.model {
            Some(family) => vec![("", of(family))],
            None if data.facts.is_plain() || !data.features.is_absent() => {
                let family = if data.facts.is_plain() { Family::Gcn } else { Family::Compgcn };
                let both = [family, Family::Hgcn]
                    .map(|family| (" with own rows", Recipe { own_rows: true, ..of(family) }));
                let both = both.into_iter().filter(|_| !data.features.is_absent());
                [("", of(family)), ("", of(Family::Hgcn))]
                    .into_iter()
                    .chain(both)
                    .chain([("", complex)])
                    .collect()
            }
            None => vec![
                ("", complex.clone()),
                (", weaker N3", Recipe { n3: complex.n3 / 4.0, ..complex.clone() }),
                (", stronger N3", Recipe { n3: complex.n3 * 2.0, ..complex.clone() }),
                (", much weaker N3", Recipe { n3: complex.n3 / 16.0, ..complex.clone() }),
                (
                    " without relation prediction",
                    Recipe { relation_weight: 0.0, ..complex.clone() },
                ),
                ("", of(Family::Rotate)),
                ("", of(Family::Compgcn)),
                ("", of(Family::Transe)),
            ],
        };
        let (mut candidates, mut effort): (Vec<(String, Recipe)>, f64) = (Vec::new(), EFFORT);
        for (variant, recipe) in listed.into_iter().take(if can_choose { usize::MAX } else { 1 }) {
            let recipe = recipe.with(self.settings.clone())?;
            let work = work(&recipe, &data.facts);
            let is_affordable =
                candidates.is_empty() || self.time_budget.is_some() || work <= effort;
            if is_affordable && candidates.iter().all(|(_, earlier)| *earlier != recipe) {
                effort -= work;
                candidates.push((format!("{}{variant}", recipe.model), recipe));
            }
        }
        Ok(candidates)
    }
}

/// Roughly the arithmetic of all epochs, a pass over memory counting as 100 operations a value.
fn work(recipe: &Recipe, knowledge: &Knowledge) -> f64 {
    let facts = knowledge.facts().len() as f64;
    let candidates =
        if recipe.negatives == 0 { knowledge.entities() } else { recipe.negatives } as f64;
    let steps = if recipe.model.is_encoder() { facts / recipe.batch_size as f64 } else { 0.0 };
    let encoding =
        steps * recipe.layers as f64 * (100.0 * facts + 2_000.0 * knowledge.entities() as f64);
    (recipe.epochs * recipe.hidden) as f64 * (facts * (6.0 * candidates + 2_000.0) + encoding)
}

impl FromStr for Request {
    type Err = RecipeError;

    /// From TOML, where `model` picks the defaults that the other keys override.
    fn from_str(text: &str) -> Result<Self, RecipeError> {
        let (model, settings) = model_and_settings(text)?;
        Self::named(&model)?.with(settings)
    }
}
