//! Sampled training on the products-shaped graph: beside DGL, beside a tenth of itself, in little
//! memory, and on several processes.

use std::{env, path::Path, process::Command};

use anyhow::Result;
use bench_cli::report::{Report, Table, three_digits};
use serde::{Deserialize, Serialize};

use super::{
    child::{self, Usage},
    peers,
    scale_worker::{BATCHES, Piece, RECIPE, folder},
};
use crate::workspace;

const GRAPH: &str = "products-shaped";
const TENTH: &str = "products-tenth";

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Scaling {
    pub name: String,
    work: Work,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Work {
    Batch,
    Growth,
    Memory,
    Ranks,
}

/// What is read of the JSON of `ahat classify`.
#[derive(Deserialize)]
struct Trained {
    losses: Vec<f64>,
    epoch_seconds: Vec<f64>,
    bytes_received: f64,
}

impl Scaling {
    pub fn run(&self, with_peer: bool) -> Result<Report> {
        let (title, table) = match self.work {
            Work::Batch => ("one sampled step", batch(with_peer)?),
            Work::Growth => {
                ("time and peak memory, from a tenth of the graph to all of it", growth()?)
            }
            Work::Memory => ("the program in half the size of its store", memory()?),
            Work::Ranks => ("the program on processes of one thread", ranks()?),
        };
        let mut report = Report::new(format!("{}: {title}", self.name));
        report.table(table);
        Ok(report)
    }
}

/// The seconds of `piece` and the peak megabytes of its process.
fn measure(piece: Piece, graph: &str) -> Result<[f64; 2]> {
    if !matches!(piece, Piece::Prepare) {
        prepare(graph)?;
    }
    let (seconds, usage) = child::run_json(Command::new(env::current_exe()?).args([
        "bench-scale",
        &piece.to_string(),
        graph,
    ]))?;
    Ok([seconds, usage.megabytes])
}

fn prepare(graph: &str) -> Result<()> {
    if folder(graph).join("store").exists() {
        Ok(())
    } else {
        measure(Piece::Prepare, graph).map(drop)
    }
}

fn batch(with_peer: bool) -> Result<Table> {
    let mut table = Table::new(["set-up", "ms", "÷ ahat", "peak MB", "÷ ahat"]);
    let ours = measure(Piece::Batch, GRAPH)?;
    let mut show = |name: &str, [seconds, megabytes]: [f64; 2]| {
        let figures =
            [1e3 * seconds, seconds / ours[0], megabytes, megabytes / ours[1]].map(three_digits);
        table.row([name.to_owned()].into_iter().chain(figures));
    };
    show("ahat", ours);
    show("ahat, its store unmapped", measure(Piece::UnmappedBatch, GRAPH)?);
    if with_peer {
        let mut command = peers::script("dgl", "sampled.py")?;
        command.arg(folder(GRAPH)).arg(workspace::path("xtask/recipes").join(RECIPE));
        command.arg(rayon::current_num_threads().to_string()).env("DGLBACKEND", "pytorch");
        // Its memory is that of its leanest set-up, and its time that of its fastest.
        let megabytes = child::run(&mut command)?.1.megabytes;
        command.arg("--fused").envs(peers::WARM_ALLOCATOR);
        show("DGL", [child::run_json(&mut command)?.0, megabytes]);
    }
    Ok(table)
}

fn growth() -> Result<Table> {
    let mut table = Table::new([
        "work",
        "tenth, s",
        "all, s",
        "growth per edge",
        "tenth, MB",
        "all, MB",
        "growth per edge",
    ]);
    for piece in [Piece::Loading, Piece::Propagation, Piece::Epoch, Piece::Batch] {
        let (small, large) = (measure(piece, TENTH)?, measure(piece, GRAPH)?);
        // An epoch of the larger graph has ten times the batches.
        let more = [if let Piece::Batch = piece { 1.0 } else { 10.0 }, 10.0];
        let figures = [0, 1]
            .map(|at| [small[at], large[at], large[at] / small[at] / more[at]].map(three_digits));
        table.row([piece.to_string()].into_iter().chain(figures.concat()));
    }
    Ok(table)
}

/// Adds the arguments of `ahat classify` to `command`, and runs it.
fn classify(command: &mut Command, flags: &[&str]) -> Result<(Trained, Usage)> {
    prepare(GRAPH)?;
    let out = folder(GRAPH).join("labels.json");
    command
        .args(["classify", "--quiet", "--json", "--graph"])
        .arg(folder(GRAPH).join("store"))
        .arg("--out")
        .arg(&out);
    let usage = child::run(
        command.arg("--recipe").arg(workspace::path("xtask/recipes").join(RECIPE)).args(flags),
    )?
    .1;
    Ok((read(&out)?, usage))
}

fn read(path: &Path) -> Result<Trained> {
    Ok(serde_json::from_reader(std::io::BufReader::new(std::fs::File::open(path)?))?)
}

impl Trained {
    /// An epoch also validates on one batch, which takes about half a step.
    fn milliseconds(&self) -> f64 {
        1e3 * self.epoch_seconds.iter().copied().fold(f64::MAX, f64::min) / (BATCHES as f64 + 0.5)
    }
}

fn memory() -> Result<Table> {
    prepare(GRAPH)?;
    let bytes = folder(GRAPH).join("store").metadata()?.len();
    let (trained, usage) =
        classify(&mut Command::new(super::program()?), &["--memory", &(bytes / 2).to_string()])?;
    let mut table =
        Table::new(["store, MB", "allowed", "peak", "ms for a batch", "seconds in all"]);
    table.row(
        [
            bytes as f64 / 1e6,
            bytes as f64 / 2e6,
            usage.megabytes,
            trained.milliseconds(),
            usage.seconds,
        ]
        .map(three_digits),
    );
    Ok(table)
}

fn ranks() -> Result<Table> {
    let program = super::program_with(" --features bench-cli/mpi")?;
    let mut table = Table::new([
        "processes",
        "ms for a batch",
        "peak MB of each",
        "MB received in a step",
        "seconds in all",
        "losses",
    ]);
    for count in ["1", "2", "4"] {
        let mut command = Command::new("mpirun");
        command
            .args([
                "--allow-run-as-root",
                "--oversubscribe",
                "--bind-to",
                "none",
                "--mca",
                "btl",
                "self,vader",
                "-n",
                count,
            ])
            .arg(&program);
        let (trained, usage) = classify(&mut command, &["--threads", "1"])?;
        let received = trained.bytes_received / 1e6 / (trained.losses.len() * (BATCHES + 2)) as f64;
        let figures =
            [trained.milliseconds(), usage.megabytes, received, usage.seconds].map(three_digits);
        table.row(
            [count.to_owned()]
                .into_iter()
                .chain(figures)
                .chain([format!("{:.5?}", trained.losses)]),
        );
    }
    Ok(table)
}
