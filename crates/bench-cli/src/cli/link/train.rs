//! `ahat link train`.

use std::path::PathBuf;

use anyhow::Result;
use graph_io::TimeStep;
use link_pred::{Family, Request};
use serde::Serialize;

use super::facts::TimeArgs;
use crate::{
    cli::{
        Console, Usage,
        input::InputArgs,
        settings::{TrainingSettings, read_recipe},
        training::{Saving, Terminal},
    },
    link::{LinkFiles, train::Job},
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ahat link train --triples facts.csv --save facts.ahat")]
#[command(mut_args(crate::cli::input::hide_labels))]
pub struct Args {
    /// auto, transe, distmult, complex, rotate, rgcn, compgcn, gcn, hgcn, redgnn, regcn or kgtransformer
    ///
    /// The default is auto, which tries those that suit the graph on validation facts.
    #[arg(long, value_name = "NAME", value_parser = Request::named)]
    model: Option<Request>,
    /// Facts that choose the model and its epoch [default: some are held out, and then learned too]
    #[arg(long, value_name = "FILE")]
    valid: Option<PathBuf>,
    /// Facts that serve only for scoring, and are never stored
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// False facts to go with --valid, which set the thresholds of `link check`
    #[arg(long, value_name = "FILE", requires = "valid")]
    valid_negatives: Option<PathBuf>,
    /// False facts, to be told from those of --test
    #[arg(long, value_name = "FILE", requires = "test")]
    test_negatives: Option<PathBuf>,
    /// A saved kgtransformer of any graph, whose blocks take the place of pre-training
    #[arg(long, value_name = "MODEL")]
    pretrained: Option<PathBuf>,
    #[command(flatten)]
    saving: Saving,
    #[command(flatten)]
    time: TimeArgs,
    /// Forecast with regcn in steps of a minute, hour, day, week, month, quarter or year, or of N
    /// [default: a day for dates, 1 for numbers]
    #[arg(long, value_name = "STEP")]
    time_step: Option<TimeStep>,
    /// Triples that hold at all times, such as an entity, `type` and its kind
    #[arg(long = "static", value_name = "FILE")]
    static_graph: Option<PathBuf>,
    /// Leave out the static graph of a named dataset
    #[arg(long, requires = "dataset", conflicts_with = "static_graph")]
    no_static: bool,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    settings: Settings,
}

/// Each flag has the name of the recipe's setting. `docs/links.md` has them all, with defaults.
#[derive(Debug, clap::Args, Serialize)]
#[command(next_help_heading = "Model settings (each overrides the model's default)", about = None, long_about = None)]
struct Settings {
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    recipe: Option<PathBuf>,
    /// The numbers in an entity's vector; twice the rank of complex and rotate
    #[arg(long, value_name = "N")]
    hidden: Option<u32>,
    /// The layers of an encoder, the hops of redgnn, or the blocks of kgtransformer
    #[arg(long, value_name = "N")]
    layers: Option<u32>,
    /// The attention heads of kgtransformer
    #[arg(long, value_name = "N")]
    heads: Option<u32>,
    /// The scoring function over an encoder
    #[arg(long, value_name = "NAME", value_parser = ["transe", "distmult", "complex", "rotate", "conve", "convtranse", "hyperbolic"])]
    scorer: Option<String>,
    /// How compgcn composes a neighbour with its relation
    #[arg(long, value_name = "HOW", value_parser = ["subtraction", "product", "correlation"])]
    composition: Option<String>,
    /// The loss
    #[arg(long, value_name = "NAME", value_parser = ["softmax", "adversarial"])]
    loss: Option<String>,
    /// The negatives that a batch shares; 0 for all entities
    #[arg(long, value_name = "N")]
    negatives: Option<u32>,
    /// The dropout rate of the vectors that are scored, from 0 to below 1
    #[arg(long, value_name = "RATE")]
    dropout: Option<f64>,
    /// The dropout rate of an encoder's input, and between its layers
    #[arg(long, value_name = "RATE")]
    input_dropout: Option<f64>,
    #[command(flatten)]
    #[serde(skip)]
    training: TrainingSettings,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let request = self.settings.request(self.model.clone())?;
        let files = self.files(&request, console)?;
        let [of_valid, of_test] = &files.negatives;
        let others = [
            &files.valid,
            &files.test,
            of_valid,
            of_test,
            &files.static_graph,
            &files.pretrained,
            &self.settings.recipe,
        ];
        let others = others.into_iter().flatten().cloned();
        let inputs: Vec<PathBuf> = self.input.paths().into_iter().chain(others).collect();
        let (outputs, [save]) = console.outputs_with(&inputs, [("--save", &self.saving.save)])?;
        let (resumed, facts) = (self.saving.checkpoint(console)?, files.load()?);
        facts.notes.iter().for_each(|note| console.note(note));
        if !facts.data.features.is_absent() && request.model.is_some_and(|it| !it.is_encoder()) {
            console.note(format_args!("{} ignores the features", request.name()));
        }

        let trained =
            Job { request, seed: console.seed, resumed }.run(facts, &Terminal::new(console)?)?;
        match save {
            Some(file) => file.write_with(|file| trained.model.to_container().write(file))?,
            None => console.note("the model is not kept; --save does that"),
        }
        let result = trained.score()?;
        outputs.finish(&result, || Ok(result.page()?), |out| write!(out, "{}", result.report()))?;
        self.saving.outcome(result.interrupted)
    }

    fn files(&self, request: &Request, console: &Console) -> Result<LinkFiles> {
        let has_time_flag = self.time_step.is_some()
            || self.time.time_column.is_some()
            || self.time.date_order.is_some()
            || self.static_graph.is_some();
        if has_time_flag && request.model.is_some_and(|it| it != Family::Regcn) {
            return Err(Usage(format!(
                "{} knows nothing of time; pass --model regcn, or drop the flags about time",
                request.name()
            ))
            .into());
        } else if self.pretrained.is_some() && request.model != Some(Family::Kgtransformer) {
            return Err(Usage("--pretrained needs --model kgtransformer".into()).into());
        }
        Ok(LinkFiles {
            input: self.time.apply(self.input.for_links(console)?),
            valid: self.valid.clone(),
            test: self.test.clone(),
            negatives: [self.valid_negatives.clone(), self.test_negatives.clone()],
            timed: request.reads_times().or(has_time_flag.then_some(true)),
            time_step: self.time_step,
            static_graph: self.static_graph.clone(),
            skips_static: self.no_static,
            pretrained: self.pretrained.clone(),
        })
    }
}

impl Settings {
    fn request(&self, named: Option<Request>) -> Result<Request> {
        let request = match (self.recipe.as_deref().map(read_recipe::<Request>).transpose()?, named)
        {
            (Some(from_file), Some(asked)) if from_file.model != asked.model => {
                return Err(Usage::two_models(&asked.name(), &from_file.name()).into());
            }
            (from_file, asked) => from_file.or(asked).unwrap_or_default(),
        };
        let flags = self.training.beside(self)?;
        Ok(request.with(flags).map_err(|error| Usage(error.to_string()))?)
    }
}
