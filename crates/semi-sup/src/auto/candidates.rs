//! The recipes that `auto` tries.

use graph_core::{Dataset, Scaling};
use serde::Deserialize;

use crate::{Method, Recipe, RecipeError};

#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub(super) name: String,
    pub(super) recipe: Recipe,
    /// Whether it is used where nothing can be tried.
    pub(super) is_default: bool,
}

/// One entry of `candidates.toml`, which describes the fields.
#[derive(Deserialize)]
struct Listed {
    name: String,
    model: Method,
    #[serde(default)]
    needs: Vec<Need>,
    #[serde(default)]
    default: bool,
    #[serde(flatten)]
    settings: toml::Table,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Need {
    Features,
    NoFeatures,
    Types,
    FewLabels,
    ManyLabels,
}

/// Those of the first heat that suit `dataset`, with the user's `settings`.
pub(super) fn first(
    dataset: &Dataset,
    settings: &toml::Table,
) -> Result<Vec<Candidate>, RecipeError> {
    #[derive(Deserialize)]
    struct List {
        candidate: Vec<Listed>,
    }
    let list: List = toml::from_str(include_str!("candidates.toml")).expect("a valid list");
    let has_features = Recipe::of(Method::Mlp).with(settings.clone())?.reads_features(dataset);
    let labels = dataset.training_nodes().len() as f32;
    let is_met = |need: &Need| match need {
        Need::Features => has_features,
        Need::NoFeatures => !has_features,
        Need::FewLabels => 5.0 * labels < dataset.names.len() as f32,
        Need::ManyLabels => labels >= 200.0,
        Need::Types => dataset.triplets.is_some(),
    };
    let suitable = list.candidate.into_iter().filter(|listed| listed.needs.iter().all(is_met));
    let candidates = suitable.map(|Listed { name, model, default, settings: own, .. }| {
        // A race stops each run at stages of its own.
        let raced = Recipe { average: true, patience: 0, ..Recipe::of(model) };
        let mut recipe = raced.with(own)?;
        if recipe.reads_features(dataset) && dataset.scaling != Scaling::Rows {
            (recipe.scaling, recipe.input_dropout) = (None, 0.0);
        }
        recipe.weight_decay /= labels;
        recipe.inner_weight_decay = recipe.inner_weight_decay.map(|decay| decay / labels);
        if model.is_trained() {
            recipe = recipe.with(settings.clone())?;
        }
        Ok(Candidate { name, recipe, is_default: default })
    });
    candidates.collect()
}

/// The `leader` with one setting changed at a time, the likeliest gains first.
pub(super) fn near(leader: &Candidate, settings: &toml::Table) -> Vec<Candidate> {
    type Change = fn(&mut Recipe);
    let changes: [(&str, &str, Change); 9] = [
        ("dropout", "more dropout", |it| set_dropout(it, |rate| 0.3 + 0.7 * rate)),
        ("weight_decay", "less decay", |it| scale_decay(it, 0.3)),
        ("weight_decay", "more decay", |it| scale_decay(it, 3.0)),
        ("hops", "fewer hops", |it| it.hops = it.hops.div_ceil(2)),
        ("layers", "deeper", |it| it.layers += it.layers.div_ceil(2)),
        ("dropout", "less dropout", |it| set_dropout(it, |rate| rate / 2.0)),
        ("hidden", "wider", |it| it.hidden *= 2),
        ("hops", "more hops", |it| it.hops *= 2),
        ("lr", "slower", |it| (it.lr, it.epochs) = (it.lr / 2.0, 2 * it.epochs)),
    ];
    let changed = changes.into_iter().filter(|(setting, ..)| leader.recipe.uses(setting));
    let candidates = changed.filter_map(|(_, what, change)| {
        let mut recipe = leader.recipe.clone();
        change(&mut recipe);
        let (name, recipe) = (format!("{}, {what}", leader.name), recipe.with(settings.clone()));
        Some(Candidate { name, recipe: recipe.ok()?, is_default: false })
    });
    candidates.collect()
}

fn scale_decay(recipe: &mut Recipe, factor: f32) {
    recipe.weight_decay *= factor;
    recipe.inner_weight_decay = recipe.inner_weight_decay.map(|decay| factor * decay);
}

/// Features that are never dropped stay so: a few measurements cannot spare any.
fn set_dropout(recipe: &mut Recipe, change: fn(f32) -> f32) {
    recipe.dropout = change(recipe.dropout);
    if recipe.input_dropout > 0.0 {
        recipe.input_dropout = change(recipe.input_dropout);
    }
}
