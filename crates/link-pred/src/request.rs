//! What the user asks for, and the recipes that follow once the facts are known.

use std::str::FromStr;

use semi_sup::{
    RecipeError,
    settings::{model_and_settings, require_positive},
};
use serde::{Deserialize, Serialize, de::IntoDeserializer};

use crate::{Data, Family, Knowledge, LinkError, Recipe};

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

    /// Whether it needs the facts' times or has no use for them; `None` if it can go either way.
    pub fn reads_times(&self) -> Option<bool> {
        self.model.map(|family| family == Family::Regcn)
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
    ) -> Result<Vec<(String, Recipe)>, LinkError> {
        let of = |family| Recipe::of(family, &data.facts);
        let complex = of(Family::Complex);
        let listed = match self.model {
            Some(family) => vec![("", of(family))],
            None if data.past.is_some() => vec![("", of(Family::Regcn))],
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
            let recipe = match &data.pretrained {
                Some(blocks) => blocks.fitting(recipe, &self.settings)?,
                None => recipe,
            };
            let work = recipe.work(&data.facts);
            let is_affordable =
                candidates.is_empty() || self.time_budget.is_some() || work <= effort;
            if is_affordable && candidates.iter().all(|(_, earlier)| *earlier != recipe) {
                effort -= work;
                candidates.push((format!("{}{variant}", recipe.model), recipe));
            }
        }
        Ok(candidates)
    }

    /// The RED-GNN that `auto` tries beside the best vectors, unless it could ask too few facts.
    pub(crate) fn reasoner(&self, Data { facts, past, .. }: &Data) -> Option<Recipe> {
        if self.model.is_some() || facts.is_plain() || past.is_some() {
            return None;
        }
        let (epochs, patience) =
            (self.settings.get_key_value("epochs"), self.settings.get_key_value("patience"));
        // The other settings were meant for vectors.
        let settings =
            epochs.into_iter().chain(patience).map(|(key, value)| (key.clone(), value.clone()));
        let recipe = Recipe::of(Family::Redgnn, facts)
            .within(EFFORT / 4.0, facts)
            .with(settings.collect())
            .ok()?;
        let asked = f64::from(recipe.share) * (recipe.epochs * facts.facts().len()) as f64;
        (recipe.share == 1.0 || asked > 3_000.0).then_some(recipe)
    }
}

impl FromStr for Request {
    type Err = RecipeError;

    /// From TOML, where `model` picks the defaults that the other keys override.
    fn from_str(text: &str) -> Result<Self, RecipeError> {
        let (model, settings) = model_and_settings(text)?;
        Self::named(&model)?.with(settings)
    }
}
