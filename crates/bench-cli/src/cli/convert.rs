//! `ahat convert`.

use anyhow::Result;
use graph_io::{OutputFile, Store};

use super::{Console, Usage, input::InputArgs};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  ahat convert --edges edges.csv --features nodes.npy --labels labels.csv --out graph.store"
)]
pub struct Args {
    /// Cut the nodes into so many parts, for up to as many MPI processes
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    parts: u16,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let path = console
            .out
            .as_ref()
            .filter(|path| *path != "-")
            .ok_or_else(|| Usage("give the file to write with --out".into()))?;
        let file = OutputFile::create(path, self.input.paths())?;
        let mut loaded = console.load(&self.input)?;
        loaded.dataset.scale_features();
        file.write_with(|file| {
            Store::write(file, &loaded.dataset, loaded.transform.as_ref(), self.parts.into())
        })?;
        console.note(format_args!("wrote {}; pass it as --graph", path.display()));
        Ok(())
    }
}
