//! Repository chores, run as `cargo xtask`.

mod ci;
mod python;
mod workspace;

use clap::Parser;

/// Repository chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Check formatting, lints and docs, then run the tests
    Ci,
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Ci => ci::run(),
    }
}
