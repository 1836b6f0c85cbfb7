//! How much memory the process may use, and how much reading takes.

use std::{
    fs::File,
    io::{self, Read},
    path::PathBuf,
};

use graph_io::Input;
use sysinfo::System;

/// What the program takes before it has any data.
pub(crate) const BASE: usize = 32 << 20;

/// The peak of reading, for each row of edges or facts.
const PER_ROW: f64 = 28.0;
/// The start of a file, from which the length of its rows is judged.
const SAMPLE: u64 = 1 << 20;

/// Roughly the peak of reading `input`; too low where files are compressed.
pub fn to_read(input: &Input) -> usize {
    // A pipe has no length, and cannot be read twice.
    let length = |path: &PathBuf| path.metadata().map_or(0, |it| it.len());
    let rows = |path: &PathBuf| -> io::Result<f64> {
        let mut start = Vec::new();
        File::open(path)?.take(SAMPLE).read_to_end(&mut start)?;
        let lines = start.iter().filter(|&&byte| byte == b'\n').count();
        Ok(lines as f64 * length(path) as f64 / SAMPLE as f64)
    };
    let graphs = input.edges.iter().chain(&input.triples).filter(|path| length(path) > SAMPLE);
    let features = input.features.as_ref().map_or(0, length) / 2;
    (PER_ROW * graphs.flat_map(rows).sum::<f64>()) as usize + features as usize
}

/// The container's limit, or else the machine's memory.
pub fn available() -> usize {
    let Ok(mut system) = System::new() else { return usize::MAX };
    system.refresh_memory();
    let bytes = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    usize::try_from(bytes).ok().filter(|&bytes| bytes > 0).unwrap_or(usize::MAX)
}
