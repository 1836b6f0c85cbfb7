//! The flags that choose a recipe and override its settings.

use std::{
    fs,
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::{Context, Result};
use graph_core::Dataset;
use semi_sup::{Approach, RecipeError};
use serde::Serialize;

use super::{Console, Usage};

/// Each flag has the name of the recipe's setting. `docs/models.md` has them all, with defaults.
#[derive(Debug, clap::Args, Serialize)]
#[command(next_help_heading = "Model settings (each overrides the model's default)", about = None, long_about = None)]
pub struct Settings {
    /// A TOML file of settings, such as xtask/recipes/gcn.toml
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    recipe: Option<PathBuf>,
    /// The number of layers
    #[arg(long, value_name = "N")]
    layers: Option<u32>,
    /// The width of a hidden layer, or of each attention head
    #[arg(long, value_name = "N")]
    hidden: Option<u32>,
    /// The number of attention heads in a hidden layer
    #[arg(long, value_name = "N")]
    heads: Option<u32>,
    /// The dropout rate after each hidden layer, from 0 to below 1
    #[arg(long, value_name = "RATE")]
    dropout: Option<f64>,
    /// The dropout rate of the features
    #[arg(long, value_name = "RATE")]
    input_dropout: Option<f64>,
    /// The dropout rate of attention coefficients
    #[arg(long, value_name = "RATE")]
    attention_dropout: Option<f64>,
    /// The share of edges that each training step leaves out
    #[arg(long, value_name = "RATE")]
    edge_dropout: Option<f64>,
    /// Add each hidden layer's input to its output, as it is or through a linear map
    #[arg(long, value_name = "HOW", num_args = 0..=1, default_missing_value = "identity", value_parser = ["identity", "linear", "none"])]
    residual: Option<String>,
    /// Let the output see every layer (jumping knowledge)
    #[arg(long, value_name = "HOW", num_args = 0..=1, default_missing_value = "concat", value_parser = ["concat", "max", "none"])]
    jumping: Option<String>,
    /// Normalise after each hidden layer
    #[arg(long, value_name = "HOW", value_parser = ["layer", "batch", "none"])]
    norm: Option<String>,
    /// How sage sums up a node's neighbours
    #[arg(long, value_name = "HOW", value_parser = ["mean", "max"])]
    aggregator: Option<String>,
    /// Tie the relations of rgcn to this many basis matrices
    #[arg(long, value_name = "N", conflicts_with = "blocks")]
    bases: Option<u32>,
    /// Make the hidden matrices of rgcn block-diagonal, with this many blocks
    #[arg(long, value_name = "N")]
    blocks: Option<u32>,
    /// The steps of propagation, for propagation, sgc, appnp and grand
    #[arg(long, value_name = "N")]
    hops: Option<u32>,
    /// Hold given labels fixed in propagation (the harmonic form)
    #[arg(long)]
    #[serde(skip_serializing_if = "is_off")]
    clamp: bool,
    /// Spread the model's errors and then the labels over the graph
    #[arg(long)]
    #[serde(skip_serializing_if = "is_off")]
    correct_and_smooth: bool,
    /// Make all classes count alike in the loss, however rare
    #[arg(long)]
    #[serde(skip_serializing_if = "is_off")]
    class_weights: bool,
    #[command(flatten)]
    #[serde(skip)]
    training: TrainingSettings,
}

/// The settings that node and link models share.
#[derive(Debug, clap::Args, Serialize)]
#[command(about = None, long_about = None)]
pub struct TrainingSettings {
    /// The learning rate
    #[arg(long, value_name = "RATE")]
    lr: Option<f64>,
    /// The strength of the penalty on large weights
    #[arg(long, value_name = "RATE")]
    weight_decay: Option<f64>,
    /// Sample so many neighbours in each layer, input layer first; 0 for all
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fanout: Vec<u32>,
    /// The labelled nodes, or the facts, in a step
    #[arg(long, value_name = "N")]
    batch_size: Option<u32>,
    /// The most epochs
    #[arg(long, value_name = "N")]
    epochs: Option<u32>,
    /// Stop after this many epochs without a better validation score; 0 never stops
    #[arg(long, value_name = "N")]
    patience: Option<u32>,
    /// How long auto may search, or a named model train, such as 90s or 5m
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    time_budget: Option<f64>,
    /// Any other setting of a recipe, such as --set optimizer=sgd
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    #[serde(skip)]
    set: Vec<(String, toml::Value)>,
}

impl TrainingSettings {
    /// The flags of `model` and these as keys of a recipe, with `--set` over them all.
    pub fn beside(&self, model: &impl Serialize) -> Result<toml::Table> {
        let mut flags = toml::Table::try_from(model)?;
        flags.extend(toml::Table::try_from(self)?);
        flags.extend(self.set.iter().cloned());
        Ok(flags)
    }
}

impl Settings {
    /// The recipe file if there is one, and each other approach with its defaults; all with the
    /// flags applied.
    pub fn approaches(&self, named: &[Approach]) -> Result<Vec<Approach>> {
        let mut approaches: Vec<Approach> =
            Vec::from_iter(self.recipe.as_deref().map(read_recipe).transpose()?);
        for approach in named {
            if approaches.iter().all(|earlier| earlier.name() != approach.name()) {
                approaches.push(approach.clone());
            }
        }
        approaches.iter().map(|approach| self.applied_to(approach)).collect()
    }

    pub fn applied_to(&self, approach: &Approach) -> Result<Approach> {
        Ok(approach.with(self.flags()?).map_err(|error| Usage(error.to_string()))?)
    }

    fn flags(&self) -> Result<toml::Table> {
        self.training.beside(self)
    }

    /// Says what the approaches will ignore. Then scales the features in place if all of them would
    /// scale alike, which spares a copy.
    pub fn prepare(
        &self,
        dataset: &mut Dataset,
        approaches: &[Approach],
        console: &Console,
    ) -> Result<()> {
        for recipe in approaches.iter().filter_map(Approach::recipe) {
            for property in recipe.unused_properties(dataset) {
                console.note(format!("{} ignores the {property} of the edges", recipe.model));
            }
        }
        let models = approaches.iter().map(Approach::name).collect::<Vec<_>>().join(", ");
        let is_used =
            |key: &str| approaches.iter().any(|it| it.recipe().is_none_or(|it| it.uses(key)));
        for setting in self.flags()?.keys().filter(|key| !is_used(key)) {
            console.note(format!("{setting} has no effect on {models} as set up here"));
        }
        if approaches.iter().all(|approach| approach.scaling().is_none()) {
            dataset.scale_features();
        }
        Ok(())
    }

    /// The recipe file, which no output may overwrite.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.recipe.iter().cloned().collect()
    }

    /// The one approach that the file or `model` names, or else `default`.
    pub fn approach(&self, model: Option<Approach>, default: Approach) -> Result<Approach> {
        let named = model.or(self.recipe.is_none().then_some(default));
        match &self.approaches(named.as_slice())?[..] {
            [from_file, asked] => Err(Usage::two_models(&asked.name(), &from_file.name()).into()),
            approaches => Ok(approaches[0].clone()),
        }
    }
}

pub fn read_recipe<T: FromStr<Err = RecipeError>>(path: &Path) -> Result<T> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    text.parse().with_context(|| path.display().to_string())
}

fn is_off(flag: &bool) -> bool {
    !flag
}

fn seconds(text: &str) -> Result<f64, humantime::DurationError> {
    text.parse().or_else(|_| Ok(humantime::parse_duration(text)?.as_secs_f64()))
}

fn setting(text: &str) -> Result<(String, toml::Value), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    let value = value.trim().parse().unwrap_or_else(|_| value.trim().into());
    match key.trim().replace('-', "_") {
        key if key == "model" => Err("choose the model with --model"),
        key => Ok((key, value)),
    }
}
