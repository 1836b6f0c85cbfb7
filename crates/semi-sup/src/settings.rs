//! Reading and checking settings, for recipes of any kind.

use graph_core::{Draw, Weighing, mix};
use serde::{Serialize, de::DeserializeOwned};

use crate::RecipeError;

/// `recipe` with some settings replaced, by the names that they have in TOML.
pub fn replaced<T: Serialize + DeserializeOwned>(
    recipe: &T,
    settings: toml::Table,
) -> Result<T, RecipeError> {
    let mut all = toml::Table::try_from(recipe).expect("a recipe is a plain table");
    for (key, value) in settings {
        // TOML has no null, so this word switches an optional setting off.
        match value.as_str() == Some("none") && key != "scaling" {
            true => all.remove(&key),
            false => all.insert(key, value),
        };
    }
    all.try_into().map_err(|error: toml::de::Error| {
        RecipeError::Unreadable(error.to_string().trim().replace('\n', " "))
    })
}

/// A `fanout` for several layers also says how many there are, and a bare number is a list of one.
pub fn with_layers_of_fanout(mut settings: toml::Table) -> toml::Table {
    match settings.get_mut("fanout") {
        Some(toml::Value::Array(each)) if each.len() > 1 => {
            let layers = each.len() as i64;
            settings.entry("layers").or_insert(layers.into());
        }
        Some(number @ toml::Value::Integer(_)) => *number = vec![number.clone()].into(),
        _ => {}
    }
    settings
}

/// Refuses a fan-out that is neither one number nor one for each layer.
pub fn require_fanout(fanout: Option<&[usize]>, layers: usize) -> Result<(), RecipeError> {
    let fits = fanout.is_none_or(|each| [1, layers].contains(&each.len()));
    require(
        "fanout",
        format!("{:?}", fanout.unwrap_or_default()),
        fits,
        format!("one number, or one for each of the {layers} layers"),
    )
}

/// The draws of one step for so many `hops`, input layer first. A fan-out of 0, or none, draws all.
pub fn draws(
    fanout: Option<&[usize]>,
    hops: usize,
    weighing: Weighing,
    (seed, step): (u64, u64),
) -> Vec<Draw> {
    let each = fanout.unwrap_or(&[0]).iter().cycle().take(hops).zip(0..);
    let draw = |(&most, layer)| Draw {
        fanout: if most == 0 { usize::MAX } else { most },
        key: mix(mix(mix(seed) ^ step) ^ layer),
        weighing,
    };
    each.map(draw).collect()
}

/// The value of `model` in some TOML, and its other keys.
pub fn model_and_settings(text: &str) -> Result<(String, toml::Table), RecipeError> {
    let unreadable = |error: toml::de::Error| RecipeError::Unreadable(error.to_string());
    let mut settings: toml::Table = text.parse().map_err(unreadable)?;
    match settings.remove("model") {
        Some(toml::Value::String(model)) => Ok((model, settings)),
        _ => Err(RecipeError::NoModel),
    }
}

/// Refuses `value` unless it `holds`, naming the `range` that it must be in.
pub fn require(
    setting: &'static str,
    value: impl ToString,
    holds: bool,
    range: impl Into<String>,
) -> Result<(), RecipeError> {
    match holds {
        true => Ok(()),
        false => {
            Err(RecipeError::OutOfRange { setting, value: value.to_string(), range: range.into() })
        }
    }
}

/// Refuses any setting whose value is not from its least to its most.
pub fn require_counts(counts: &[(&'static str, usize, usize, usize)]) -> Result<(), RecipeError> {
    counts.iter().try_for_each(|&(setting, value, least, most)| {
        require(setting, value, (least..=most).contains(&value), format!("from {least} to {most}"))
    })
}

/// Refuses any setting that is not at least 0 and below 1.
pub fn require_shares(shares: &[(&'static str, f32)]) -> Result<(), RecipeError> {
    require_each(shares, |value| (0.0..1.0).contains(&value), "at least 0 and below 1")
}

/// Refuses any setting that is negative or not finite.
pub fn require_strengths(strengths: &[(&'static str, f32)]) -> Result<(), RecipeError> {
    require_each(strengths, |value| value.is_finite() && value >= 0.0, "finite and at least 0")
}

/// Refuses any setting that is not finite and above 0.
pub fn require_positive(values: &[(&'static str, f32)]) -> Result<(), RecipeError> {
    require_each(values, |value| value.is_finite() && value > 0.0, "finite and above 0")
}

fn require_each(
    values: &[(&'static str, f32)],
    holds: fn(f32) -> bool,
    range: &str,
) -> Result<(), RecipeError> {
    values.iter().try_for_each(|&(setting, value)| require(setting, value, holds(value), range))
}
