//! Running the Python set-ups of `xtask/peers`.

use std::{env, path::Path, process::Command};

use anyhow::Result;

use super::{
    cases::{Case, Peer},
    child,
    outcome::Timing,
};
use crate::{python, workspace};

/// Keeps glibc from handing freed tensors back to the system, which can halve a peer's time and
/// triple its memory.
pub const WARM_ALLOCATOR: [(&str, &str); 3] = [
    ("MALLOC_MMAP_MAX_", "0"),
    ("MALLOC_TRIM_THRESHOLD_", "20000000000"),
    ("MALLOC_TOP_PAD_", "268435456"),
];

impl Peer {
    /// Times the case whose arrays are in `folder`, with a warm allocator.
    pub fn time(self, case: &Case, folder: &Path) -> Result<Timing> {
        Ok(child::run_json(self.command(case, folder, case.repeats)?.envs(WARM_ALLOCATOR))?.0)
    }

    /// Peak memory with the default allocator. One timed repeat and the metered one that follows
    /// it are enough to hold the optimiser's state and a backward pass at once.
    pub fn megabytes(self, case: &Case, folder: &Path) -> Result<f64> {
        Ok(child::run(&mut self.command(case, folder, 1)?)?.1.megabytes)
    }

    fn command(self, case: &Case, folder: &Path, repeats: usize) -> Result<Command> {
        let library = if matches!(self, Self::Dgl | Self::DglDocumented) { "dgl" } else { "pyg" };
        let mut command = script(library, "run.py")?;
        command
            .arg(self.to_string())
            .arg(folder)
            .arg(format!("--work={}", case.work))
            .arg(format!("--repeats={repeats}"))
            .arg(format!("--threads={}", rayon::current_num_threads()))
            .env("DGLBACKEND", "pytorch");
        Ok(command)
    }
}

/// Runs `file` of `xtask/peers` in the environment of `library`, which is installed if need be.
pub fn script(library: &str, file: &str) -> Result<Command> {
    let home = workspace::path(env::var_os("AHAT_PEERS").unwrap_or("target/peers".into()));
    let requirements = format!("xtask/peers/requirements-{library}.txt");
    let mut command = Command::new(python::environment(&home.join(library), &requirements)?);
    command.arg(workspace::path("xtask/peers").join(file));
    Ok(command)
}
