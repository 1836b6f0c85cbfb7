//! Child processes, watched from outside.
//!
//! Linux counts a parent's peak memory towards its child's, so this process never loads a graph.

use std::{
    io,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use wait4::Wait4;

/// What a whole process took.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Usage {
    pub seconds: f64,
    /// Peak resident memory.
    pub megabytes: f64,
}

/// Runs `command` to its end and returns what it printed.
pub fn run(command: &mut Command) -> Result<(String, Usage)> {
    let start = Instant::now();
    let spawned = command.stdout(Stdio::piped()).spawn();
    let mut child = spawned.with_context(|| format!("cannot start {command:?}"))?;
    let output = io::read_to_string(child.stdout.take().expect("piped above"))?;
    let end = child.wait4()?;
    ensure!(end.status.success(), "{command:?} ended with {}", end.status);
    let megabytes = end.rusage.maxrss as f64 / 1e6;
    Ok((output, Usage { seconds: start.elapsed().as_secs_f64(), megabytes }))
}

/// As [`run`], for a command whose last line is JSON.
pub fn run_json<T: DeserializeOwned>(command: &mut Command) -> Result<(T, Usage)> {
    let (output, usage) = run(command)?;
    let value = serde_json::from_str(output.lines().last().unwrap_or_default());
    Ok((value.with_context(|| format!("{command:?} printed {output:?}"))?, usage))
}
