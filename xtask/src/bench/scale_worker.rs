//! One piece of work on a generated graph, in a process of its own. It prints its seconds.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::PathBuf,
    time::Instant,
};

use anyhow::{Context, Result};
use bench_cli::large::Source;
use gnn_layers::Optimizer;
use graph_core::{Alone, Features, Split};
use graph_io::{Input, OutputFile, Store};
use ndarray::{Array1, aview1};
use ndarray_npy::write_npy;
use semi_sup::{Large, Model, Objective, Recipe, splits};

use crate::{
    task::{self, Task},
    workspace,
};

pub const RECIPE: &str = "products-shaped.toml";
/// The batches in an epoch of the stored split. The first few warm up.
pub const BATCHES: usize = 20;
const WARM_UP: usize = 5;
const PARTS: usize = 4;
const GCN: &str = "model = 'gcn'\nhidden = 64\ninput_dropout = 0.0\nepochs = 3\nwhole_graph = true";

#[derive(clap::Args)]
pub struct Scaler {
    work: Piece,
    graph: String,
}

#[derive(Clone, Copy, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Piece {
    /// Writes the store, the edges as CSV, and the peer's arrays.
    Prepare,
    /// Reads the CSV.
    Loading,
    /// Five steps of label propagation, with its set-up.
    Propagation,
    /// Of a GCN of two layers and width 64, on the whole graph.
    Epoch,
    /// The median sampled step.
    Batch,
    /// The same, reading each row from the file.
    UnmappedBatch,
}

/// Where a graph's files are kept.
pub fn folder(graph: &str) -> PathBuf {
    workspace::path("target/bench/graphs").join(graph)
}

impl Scaler {
    pub fn run(&self) -> Result<()> {
        let (folder, start) = (folder(&self.graph), Instant::now());
        let seconds = match self.work {
            Piece::Prepare => self.prepare().map(|()| start.elapsed().as_secs_f64())?,
            Piece::Loading => {
                let input = Input { edges: Some(folder.join("edges.csv")), ..Input::default() };
                input.load().map(|_| start.elapsed().as_secs_f64())?
            }
            Piece::Propagation => self.fit("model = 'propagation'\nhops = 5")?.0,
            Piece::Epoch => self.fit(GCN)?.1,
            Piece::Batch => self.batch(true)?,
            Piece::UnmappedBatch => self.batch(false)?,
        };
        Ok(writeln!(std::io::stdout(), "{seconds}")?)
    }

    fn store(&self) -> Result<Store> {
        Ok(Store::open(folder(&self.graph).join("store"))?)
    }

    fn prepare(&self) -> Result<()> {
        let (folder, mut dataset) = (folder(&self.graph), Task::of(&self.graph).load()?);
        fs::create_dir_all(&folder)?;
        dataset.scale_features();
        let (nodes, batch) = (dataset.names.len() as f64, task::recipe(RECIPE)?.batch() as f64);
        let split = splits::stratified(
            &dataset.labels,
            (BATCHES as f64 - 0.05) * batch / nodes,
            0.95 * batch / nodes,
            0,
        );
        let (lists, ids) = (dataset.graph.lists(), |all: &[u32]| aview1(all).mapv(|id| id as i32));
        let labels = Array1::from_iter(
            (0..nodes as u32).map(|node| dataset.labels.class_of(node).map_or(-1, |it| it as i32)),
        );
        for (name, values) in [
            ("offsets", ids(lists.offsets())),
            ("sources", ids(lists.columns())),
            ("train", ids(&split.train)),
            ("labels", labels),
        ] {
            write_npy(folder.join(name).with_extension("npy"), &values)?;
        }
        let Features::Dense(x) = &dataset.features else { anyhow::bail!("features are not dense") };
        write_npy(folder.join("x.npy"), x)?;
        let mut edges = BufWriter::new(File::create(folder.join("edges.csv"))?);
        dataset.graph.edges().try_for_each(|(a, b, _)| writeln!(edges, "{a},{b}"))?;
        edges.flush()?;
        dataset.split = Some(split);
        Ok(OutputFile::create(folder.join("store"), None::<PathBuf>)?
            .write_with(|file| Store::write(file, &dataset, None, PARTS))?)
    }

    /// The seconds of the whole fit, and of its quickest epoch.
    fn fit(&self, settings: &str) -> Result<(f64, f64)> {
        let (dataset, recipe): (_, Recipe) = (self.store()?.load()?.dataset, settings.parse()?);
        let (split, start) = (dataset.split.as_ref().context("a split")?, Instant::now());
        let history = Model::new(&dataset, &recipe)?.fit(split, 0)?.history;
        Ok((
            start.elapsed().as_secs_f64(),
            history.epochs.iter().map(|it| it.seconds).fold(f64::MAX, f64::min),
        ))
    }

    fn batch(&self, is_mapped: bool) -> Result<f64> {
        let (store, recipe) = (self.store()?, task::recipe(RECIPE)?);
        let (dataset, shards) = (store.outline()?.dataset, store.shards(&Alone, is_mapped)?);
        let large = Large {
            shards: &shards,
            labels: &dataset.labels,
            relations: None,
            sizes: Source::sizes_of_store(&store),
            memory: usize::MAX,
        };
        let split = Split { train: dataset.training_nodes(), ..Split::default() };
        let (mut objective, mut params) =
            (large.model(&recipe).objective(&split, 0), large.starting_params(&recipe, 0));
        let (mut optimizer, mut grads) =
            (Optimizer::new(recipe.optimizer, recipe.lr, &params), params.zeros_like());
        let step = |step| {
            let start = Instant::now();
            objective.gradient(&params, step, &mut grads);
            optimizer.step(&mut params, &mut grads);
            start.elapsed().as_secs_f64()
        };
        let mut seconds = gnn_kernels::in_pool(|| Vec::from_iter((1..=BATCHES as u64).map(step)))
            .split_off(WARM_UP);
        seconds.sort_by(f64::total_cmp);
        Ok(seconds[seconds.len() / 2])
    }
}
