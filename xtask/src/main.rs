//! Repository chores, run as `cargo xtask`.

mod bench;
mod ci;
mod generate;
mod kept;
mod python;
mod reproduce;
mod task;
mod workspace;

use clap::Parser;

/// Repository chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Run the experiments, and write them up in target/reproduce
    Reproduce(reproduce::Reproduce),
    /// Time ahat beside PyTorch Geometric and DGL
    ///
    /// The peers are installed on first use, in target/peers or in the folder named by AHAT_PEERS.
    /// Both sides use every core, or as many as RAYON_NUM_THREADS says.
    Bench(bench::Bench),
    /// Check formatting, lints and docs, then run the tests
    Ci,
    #[command(hide = true)]
    BenchWorker(bench::Worker),
    #[command(hide = true)]
    BenchLoad(bench::Loader),
    #[command(hide = true)]
    BenchScale(bench::Scaler),
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Reproduce(reproduce) => reproduce.run(),
        Chore::Bench(bench) => bench.run(),
        Chore::Ci => ci::run(),
        Chore::BenchWorker(worker) => worker.run(),
        Chore::BenchLoad(loader) => loader.run(),
        Chore::BenchScale(scaler) => scaler.run(),
    }
}
