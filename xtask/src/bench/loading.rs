//! From a CSV file of edges with text ids to a normalised graph, beside pandas and SciPy.

use std::{
    env,
    fs::File,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::{Result, ensure};
use bench_cli::report::{Report, Table};
use graph_core::{Loops, Normalization};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::{child, peers};

/// Edges drawn uniformly among a tenth as many nodes, which leaves no locality to exploit.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Loading {
    pub name: String,
    /// The sizes to run, so that growth shows.
    edges: Vec<u32>,
    /// Of these runs, the quickest is shown.
    repeats: usize,
}

/// What each side prints. The time leaves out starting the process and importing libraries.
#[derive(Deserialize, Serialize)]
struct Loaded {
    seconds: f64,
    /// The entries of `Â` and their sum, on which the sides must agree.
    entries: usize,
    total: f64,
}

impl Loading {
    pub fn run(&self, with_peers: bool) -> Result<Report> {
        let mut table = Table::new([
            "edges",
            "set-up",
            "seconds",
            "ns per edge",
            "MB",
            "time ÷ ours",
            "memory ÷ ours",
        ]);
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("edges.csv");
        for &edges in &self.edges {
            write_edges(&path, edges)?;
            let (ours, our_memory) =
                self.quickest(Command::new(env::current_exe()?).arg("bench-load").arg(&path))?;
            let mut show = |set_up: &str, seconds: f64, megabytes: f64| {
                table.row([
                    edges.to_string(),
                    set_up.to_owned(),
                    format!("{seconds:.2}"),
                    format!("{:.0}", seconds * 1e9 / f64::from(edges)),
                    format!("{megabytes:.0}"),
                    format!("{:.1}", seconds / ours.seconds),
                    format!("{:.1}", megabytes / our_memory),
                ]);
            };
            show("ahat", ours.seconds, our_memory);
            for engine in ["pyarrow", "c"].into_iter().filter(|_| with_peers) {
                let (peer, memory) =
                    self.quickest(peers::script("pandas", "loading.py")?.arg(&path).arg(engine))?;
                let agrees =
                    peer.entries == ours.entries && (peer.total / ours.total - 1.0).abs() < 1e-5;
                ensure!(agrees, "pandas with the {engine} engine built another matrix");
                show(&format!("pandas, {engine} engine"), peer.seconds, memory);
            }
        }
        let mut report =
            Report::new(format!("{}: from CSV with text ids to a normalised graph", self.name));
        report.table(table);
        Ok(report)
    }

    /// The quickest run, with its peak memory in megabytes.
    fn quickest(&self, command: &mut Command) -> Result<(Loaded, f64)> {
        let mut best = child::run_json::<Loaded>(command)?;
        for _ in 1..self.repeats {
            let next = child::run_json::<Loaded>(command)?;
            best = if next.0.seconds < best.0.seconds { next } else { best };
        }
        Ok((best.0, best.1.megabytes))
    }
}

fn write_edges(path: &Path, edges: u32) -> Result<()> {
    let (mut file, mut random) =
        (BufWriter::new(File::create(path)?), ChaCha8Rng::seed_from_u64(0));
    // An odd factor scatters the ids and keeps them distinct.
    let mut id = || random.random_range(0..edges.div_ceil(10)).wrapping_mul(0x9e37_79b1);
    writeln!(file, "source,target")?;
    for _ in 0..edges {
        writeln!(file, "user_{:08x},user_{:08x}", id(), id())?;
    }
    Ok(file.into_inner()?.sync_all()?)
}

/// Our side, in a process of its own so that its memory is measured alone.
#[derive(clap::Args)]
pub struct Loader {
    edges: PathBuf,
}

impl Loader {
    pub fn run(self) -> Result<()> {
        let start = Instant::now();
        let dataset =
            graph_io::Input { edges: Some(self.edges), ..Default::default() }.load()?.dataset;
        let adjacency = dataset.graph.normalized(Normalization::Symmetric, Loops::Add);
        let (seconds, values) = (start.elapsed().as_secs_f64(), adjacency.matrix().values());
        let total = values.iter().map(|&value| f64::from(value)).sum();
        println!("{}", serde_json::to_string(&Loaded { seconds, entries: values.len(), total })?);
        Ok(())
    }
}
