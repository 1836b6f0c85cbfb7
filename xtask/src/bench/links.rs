//! ComplEx on a knowledge graph, beside `xtask/peers/links.py`.

use std::{path::Path, process::Command, time::Instant};

use anyhow::{Context, Result};
use bench_cli::{
    link::{
        LinkFiles, NamedFacts,
        train::{Job, Trained},
    },
    report::{Report, Table, three_digits},
};
use graph_core::Triplet;
use link_pred::{Known, Request, evaluate};
use ndarray::Array2;
use ndarray_npy::write_npy;
use serde::{Deserialize, Serialize};

use super::{child, peers};

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct LinkRace {
    pub name: String,
    /// What is timed, in words.
    about: String,
    dataset: String,
    work: Work,
    /// Our recipe.
    set: toml::Table,
    /// How many times faster ahat should be, or for a query its most seconds.
    target: f64,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
enum Work {
    /// The quickest epoch, beside PyTorch with shared negatives.
    Epoch,
    /// The same beside PyKEEN.
    PykeenEpoch,
    /// Filtered ranking of all test facts.
    Evaluation,
    /// All the training, beside PyTorch with the full softmax until its test MRR is 0.32.
    Target,
    /// The real program answering one query from a saved model.
    Query,
}

#[derive(Deserialize)]
struct Measured {
    seconds: f64,
    mrr: Option<f64>,
}

impl LinkRace {
    pub fn run(&self, with_peers: bool) -> Result<Report> {
        let input = graph_io::Input { dataset: Some(self.dataset.clone()), ..Default::default() };
        let (facts, folder) =
            (LinkFiles { input, ..Default::default() }.load()?, tempfile::tempdir()?);
        let ours = self.ours(&facts, folder.path())?;
        let mut table = Table::new(["set-up", "seconds", "test MRR", "÷ ahat", "target"]);
        let mut show = |name: &str, Measured { seconds, mrr }: &Measured, target: String| {
            let mrr = mrr.map(|mrr| format!("{mrr:.3}")).unwrap_or_default();
            table.row([
                name,
                &three_digits(*seconds),
                &mrr,
                &format!("{}×", three_digits(seconds / ours.seconds)),
                &target,
            ]);
        };
        show(
            "ahat",
            &ours,
            if self.work == Work::Query { format!("{} s", self.target) } else { String::new() },
        );
        if with_peers && self.work != Work::Query {
            let (valid, test) = (
                facts.data.valid.iter().flat_map(|it| &it.facts),
                facts.test.iter().flat_map(|it| &it.0.facts),
            );
            write_facts(folder.path(), "train", facts.data.facts.facts().iter())?;
            write_facts(folder.path(), "valid", valid)?;
            write_facts(folder.path(), "test", test)?;
            let mut command = peers::script("pyg", "links.py")?;
            command
                .arg(self.work.to_string())
                .arg(folder.path())
                .arg(rayon::current_num_threads().to_string());
            let peer = child::run_json(command.envs(peers::WARM_ALLOCATOR))?.0;
            show(
                if self.work == Work::PykeenEpoch { "PyKEEN" } else { "PyTorch" },
                &peer,
                format!("{}×", self.target),
            );
        }
        let mut report = Report::new(format!("{}: {}", self.name, self.about));
        report.table(table);
        Ok(report)
    }

    /// Like the peers, it trains without validating.
    fn ours(&self, facts: &NamedFacts, folder: &Path) -> Result<Measured> {
        let (request, mut unvalidated): (Request, _) =
            (self.set.to_string().parse()?, facts.clone());
        let valid = unvalidated.data.valid.replace(Default::default()).unwrap_or_default().facts;
        let start = Instant::now();
        let trained = Job { request, ..Job::default() }.run(unvalidated, &())?;
        let training = start.elapsed().as_secs_f64();

        let (predictor, test) =
            (&trained.model.predictor, &facts.test.as_ref().context("test facts")?.0.facts);
        let known = Known::new(predictor.knowledge(), &[&valid[..], test].concat());
        let rank =
            || Ok(evaluate(predictor.learned(), predictor.knowledge(), &known, test)?.ranks.mrr);
        let (evaluation, mrr) = quickest(2, rank)?;
        let seconds = match self.work {
            Work::Epoch | Work::PykeenEpoch => {
                trained.history().epochs.iter().map(|it| it.seconds).fold(f64::MAX, f64::min)
            }
            Work::Evaluation => evaluation,
            Work::Target => training,
            Work::Query => query(&trained, &folder.join("model"))?,
        };
        Ok(Measured {
            seconds,
            mrr: matches!(self.work, Work::Epoch | Work::Target).then_some(mrr),
        })
    }
}

fn query(Trained { model, .. }: &Trained, path: &Path) -> Result<f64> {
    model.to_container().write(std::fs::File::create(path)?)?;
    let (head, relation) = (model.vocabulary.entities.name(0), model.vocabulary.relations.name(0));
    let mut command = Command::new(super::program()?);
    command.args(["link", "query", "--quiet", "--head", head, "--relation", relation]).arg(path);
    Ok(quickest(5, || child::run(&mut command))?.0)
}

/// The least seconds of so many runs, and the last result.
fn quickest<T>(runs: usize, mut work: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    let result = work()?;
    let seconds = start.elapsed().as_secs_f64();
    if runs == 1 {
        Ok((seconds, result))
    } else {
        quickest(runs - 1, work).map(|(later, last)| (seconds.min(later), last))
    }
}

fn write_facts<'a>(
    folder: &Path,
    name: &str,
    facts: impl Iterator<Item = &'a Triplet>,
) -> Result<()> {
    let rows: Vec<[i64; 3]> =
        facts.map(|it| [it.head, it.relation, it.tail].map(i64::from)).collect();
    Ok(write_npy(folder.join(name).with_extension("npy"), &Array2::from(rows))?)
}
