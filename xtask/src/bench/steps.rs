//! A training step of RED-GNN, RE-GCN or KGTransformer, beside `xtask/peers/steps.py`. The peer gets
//! our weights and batches, so it is also the oracle for the loss and every gradient.

use std::{fs, path::Path, sync::Arc, time::Instant};

use anyhow::{Context, Result, ensure};
use bench_cli::{
    link::LinkFiles,
    report::{Report, Table, three_digits},
};
use gnn_layers::{Optimizer, Params, Role};
use graph_core::Triplet;
use link_pred::{
    ContextObjective, Data, Family, Forecaster, Judge, Known, Lesson, PathObjective, Reasoner,
    Recipe, Request, Stage, TimeObjective, Timeline,
};
use ndarray::Array2;
use ndarray_npy::write_npy;
use semi_sup::Objective;
use serde::{Deserialize, Serialize};

use super::{child, peak, peers};

/// The first step warms up, and the rest are timed.
const STEPS: u64 = 11;
/// Of a parameter's gradient, as a share of its norm.
const TOLERANCE: f64 = 1e-3;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct StepRace {
    pub name: String,
    dataset: String,
    /// Our recipe. KGTransformer is pre-trained if that has epochs of it, and else tuned with frozen blocks.
    set: toml::Table,
    /// How many times faster ahat should be.
    target: f64,
}

#[derive(Deserialize)]
struct Peer {
    seconds: f64,
    /// The arithmetic of its dense products in a step, and their share of its time.
    flops: f64,
    dense_share: f64,
    loss: f64,
    /// The largest among the parameters.
    gradient_error: f64,
}

/// Where the peer's arrays go.
#[derive(Clone, Copy)]
struct Folder<'a>(&'a Path);

impl StepRace {
    pub fn run(&self, with_peer: bool) -> Result<Report> {
        let request: Request = self.set.to_string().parse()?;
        let input = graph_io::Input { dataset: Some(self.dataset.clone()), ..Default::default() };
        let data =
            LinkFiles { input, timed: request.reads_times(), ..Default::default() }.load()?.data;
        let recipe =
            Recipe::of(request.model.context("a model")?, &data.facts).with(request.settings)?;
        let ours = gnn_kernels::in_pool(|| {
            with_objective(&recipe, &data, None, |objective, params| {
                Ok(time(&recipe, objective, params))
            })
        })?;

        let (mut report, mut table) = (
            Report::new(format!("{}: one training step", self.name)),
            Table::new(["set-up", "ms", "÷ ahat", "target"]),
        );
        table.row(["ahat", &three_digits(1e3 * ours), "", ""]);
        if !with_peer {
            report.table(table);
            return Ok(report);
        }
        let folder = tempfile::tempdir()?;
        let loss = export(&recipe, &data, Folder(folder.path()))?;
        let mut command = peers::script("pyg", "steps.py")?;
        command.arg(folder.path()).arg(rayon::current_num_threads().to_string());
        let Peer { seconds, flops, dense_share, loss: theirs, gradient_error } =
            child::run_json(command.envs(peers::WARM_ALLOCATOR))?.0;
        let agreement = format!(
            "Without dropout the losses are {loss:.5} and {theirs:.5}, and no gradient differs by over {gradient_error:.1e} of its norm."
        );
        ensure!(
            gradient_error < TOLERANCE && (loss / theirs - 1.0).abs() < TOLERANCE,
            "PyTorch disagrees. {agreement}"
        );
        table.row([
            "PyTorch",
            &three_digits(1e3 * seconds),
            &format!("{}×", three_digits(seconds / ours)),
            &format!("{}×", self.target),
        ]);
        report.table(table).note(agreement).note(format!(
            "Dense products take {:.0} % of PyTorch's time, and would take {} ms at the machine's peak.",
            100.0 * dense_share,
            three_digits(1e3 * flops / peak::flops())
        ));
        Ok(report)
    }
}

fn time(recipe: &Recipe, objective: &mut dyn Objective, mut params: Params) -> f64 {
    let (mut optimizer, mut grads) =
        (Optimizer::new(recipe.optimizer, recipe.lr, &params), params.zeros_like());
    let step = |step| {
        let start = Instant::now();
        objective.gradient(&params, step, &mut grads);
        if recipe.clip > 0.0 {
            grads.clip(recipe.clip);
        }
        optimizer.step(&mut params, &mut grads);
        start.elapsed().as_secs_f64()
    };
    Vec::from_iter((1..=STEPS).map(step))[1..].iter().sum::<f64>() / (STEPS - 1) as f64
}

/// Writes the recipe, the batches, the weights and the gradient of step 1, and returns its loss.
fn export(recipe: &Recipe, data: &Data, folder: Folder) -> Result<f64> {
    let sizes = serde_json::json!({ "entities": data.facts.entities(), "relations": data.facts.relations(), "steps": STEPS });
    fs::write(folder.0.join("recipe.json"), serde_json::to_string(&(recipe, sizes))?)?;
    let exact = Recipe { dropout: 0.0, input_dropout: 0.0, ..recipe.clone() };
    with_objective(&exact, data, Some(folder), |objective, params| {
        let mut grads = params.zeros_like();
        let loss = objective.gradient(&params, 1, &mut grads);
        for entry in params.layout().entries() {
            write_npy(
                folder.0.join(format!("weight.{}.npy", entry.name)),
                &params.view(entry.param),
            )?;
            if let Role::Weight { .. } = entry.role {
                write_npy(
                    folder.0.join(format!("gradient.{}.npy", entry.name)),
                    &grads.view(entry.param),
                )?;
            }
        }
        Ok(loss.into())
    })
}

/// Calls `work` with a new objective and its starting weights, after writing its batches to `folder`.
fn with_objective(
    recipe: &Recipe,
    Data { facts, past, .. }: &Data,
    folder: Option<Folder>,
    work: impl FnOnce(&mut dyn Objective, Params) -> Result<f64>,
) -> Result<f64> {
    let mut steps =
        folder.into_iter().flat_map(|folder| (1..=STEPS).map(move |step| (folder, step)));
    match (recipe.model, past) {
        (Family::Redgnn, _) => {
            let (mut objective, known) =
                (PathObjective::new(recipe, facts, &[], 0), Known::new(facts, &[]));
            for (folder, step) in steps {
                let asked = objective.asked(step);
                let numbered = || (0..).zip(&asked);
                folder.put(
                    step,
                    "queries",
                    asked.iter().map(|(it, _)| [it.entity, it.relation]),
                )?;
                folder.put(
                    step,
                    "answers",
                    numbered().flat_map(|(at, (_, own))| own.iter().map(move |&it| [at, it])),
                )?;
                folder.put(
                    step,
                    "known",
                    numbered().flat_map(|(at, (query, _))| {
                        known.answers(*query).iter().map(move |&it| [at, it])
                    }),
                )?;
                folder.put(
                    step,
                    "edges",
                    objective.visible().edges().entries().map(<[u32; 3]>::from),
                )?;
            }
            work(&mut objective, Reasoner::starting_params(recipe, facts, 0))
        }
        (Family::Regcn, Some(past)) => {
            let nothing = Timeline::default();
            let mut objective =
                TimeObjective::new(recipe, facts, Arc::new(past.clone()), &nothing, 0);
            let ids = |it: &Triplet| [it.head, it.relation, it.tail];
            for (folder, step) in steps {
                let (time, asked) = objective.asked(step);
                let history = past.timeline.before(time, recipe.history);
                let numbered = (0..).zip(&history).flat_map(|(at, facts)| {
                    facts.iter().map(move |it| [at, it.head, it.relation, it.tail])
                });
                folder.put(step, "history", numbered)?;
                folder.put(step, "asked", asked.iter().map(ids))?;
                folder.put(step, "described", past.described.iter().map(ids))?;
            }
            work(&mut objective, Forecaster::starting_params(recipe, facts, past, 0))
        }
        _ => {
            let is_tuning = recipe.pretrain_epochs == 0;
            let stage = if is_tuning { Stage::Tuning([&[], &[]]) } else { Stage::Pretraining };
            let mut objective = ContextObjective::new(recipe, facts, (stage, is_tuning), 0);
            steps.try_for_each(|(folder, step)| {
                folder.put_lessons(step, &objective.lessons(step))
            })?;
            let blocks =
                Judge::new(recipe, Judge::starting_params(recipe, facts, None, 0).flat(), facts);
            work(
                &mut objective,
                Judge::starting_params(
                    recipe,
                    facts,
                    blocks.as_ref().filter(|_| is_tuning).map(|it| (it, true)),
                    0,
                ),
            )
        }
    }
}

impl Folder<'_> {
    fn put<const N: usize>(
        self,
        step: u64,
        name: &str,
        rows: impl IntoIterator<Item = [u32; N]>,
    ) -> Result<()> {
        let values = Vec::from_iter(rows.into_iter().flatten().map(i64::from));
        Ok(write_npy(
            self.0.join(format!("step{step}.{name}.npy")),
            &Array2::from_shape_vec((values.len() / N, N), values)?,
        )?)
    }

    /// Rows of a sequence and a position, followed by: the token and its type; a position that it
    /// sees; and for a wanted token, its task and the right answer.
    fn put_lessons(self, step: u64, lessons: &[Lesson]) -> Result<()> {
        let (mut tokens, mut visible, mut wanted, mut sequence) =
            (Vec::new(), Vec::new(), Vec::new(), 0);
        for Lesson { tokens: own, relations, entities, labels } in lessons {
            let labels = labels.iter().flat_map(|&it| [(2, u32::from(it)); 2]);
            let mut answers = relations
                .iter()
                .map(|&it| (0, it))
                .chain(entities.iter().map(|&it| (1, it)))
                .chain(labels);
            for span in own.sequences.spans() {
                for (position, token) in (0..).zip(span.clone()) {
                    tokens.push([sequence, position, own.rows[0][token], own.rows[1][token]]);
                    let seen = (0..span.len()).filter(|&other| own.sequences.sees(token, other));
                    visible.extend(seen.map(|other| [sequence, position, other as u32]));
                    let answer =
                        own.wanted.contains(&(token as u32)).then(|| answers.next()).flatten();
                    wanted.extend(answer.map(|(task, answer)| [sequence, position, task, answer]));
                }
                sequence += 1;
            }
        }
        self.put(step, "tokens", tokens)?;
        self.put(step, "visible", visible)?;
        self.put(step, "wanted", wanted)
    }
}
