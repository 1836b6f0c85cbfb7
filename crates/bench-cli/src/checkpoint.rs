//! The part of a model file that lets an interrupted job go on.

use std::collections::BTreeMap;

use graph_io::{Container, LoadError};
use semi_sup::{Checkpoint, History, Snapshot};
use serde::{Deserialize, Serialize};

use crate::JobError;

#[derive(Deserialize, Serialize)]
struct Unfinished {
    /// A checksum of what the job was training on.
    job: u32,
    /// The history and the steps of each.
    runs: BTreeMap<String, (History, u64)>,
    results: Vec<String>,
}

pub fn put(file: &mut Container, unfinished: Option<&(Checkpoint, u32)>) {
    let Some((Checkpoint { runs, results }, job)) = unfinished else { return };
    runs.iter().for_each(|(name, run)| file.put(&format!("runs/{name}"), &run.values));
    results.iter().for_each(|(name, values)| file.put(&format!("results/{name}"), values));
    let runs =
        runs.iter().map(|(name, run)| (name.clone(), (run.history.clone(), run.steps))).collect();
    file.put_json(
        "unfinished",
        &Unfinished { job: *job, runs, results: results.keys().cloned().collect() },
    );
}

pub fn get(file: &Container) -> Result<Option<(Checkpoint, u32)>, LoadError> {
    if !file.has("unfinished") {
        return Ok(None);
    }
    let (Unfinished { job, runs, results }, mut checkpoint) =
        (file.json("unfinished")?, Checkpoint::default());
    for (name, (history, steps)) in runs {
        let values = file.array(&format!("runs/{name}"))?;
        checkpoint.runs.insert(name, Snapshot { history, steps, values });
    }
    for name in results {
        checkpoint.results.insert(name.clone(), file.array(&format!("results/{name}"))?);
    }
    Ok(Some((checkpoint, job)))
}

/// Where the job with this checksum starts: at `resumed` if that is its own, or else anew.
pub fn of_job(
    resumed: Option<(Checkpoint, u32)>,
    job: Option<u32>,
) -> Result<Checkpoint, JobError> {
    match resumed {
        Some((_, other)) if Some(other) != job => Err(JobError::Mismatch(
            "the interrupted run had other data, settings or seed; give the same ones, or drop --resume".into(),
        )),
        resumed => Ok(resumed.map(|(checkpoint, _)| checkpoint).unwrap_or_default()),
    }
}
