//! A job of several runs, which can be watched, interrupted and resumed.
//!
//! A job is a fixed function of its data and seed. To resume it, it is simply done again, in a
//! session that remembers by name how far each run had come.

use std::{
    collections::BTreeMap,
    fmt,
    ops::ControlFlow,
    sync::{Mutex, MutexGuard, PoisonError},
};

use gnn_layers::Params;

use crate::{Diverged, Epoch, FitError, History, Observer, Run, Snapshot};

/// Hears how a job is going, and may interrupt it.
pub trait Watcher: Sync {
    /// `share` of the present stage is done, from 0 to 1.
    fn progress(&self, _share: f64, _stage: fmt::Arguments) {}

    /// Asked after each epoch. Once it holds, the job ends with the best that it has.
    fn is_interrupted(&self) -> bool {
        false
    }
}

impl Watcher for () {}

/// All that an interrupted job needs to go on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoint {
    /// The runs, by name.
    pub runs: BTreeMap<String, Snapshot>,
    /// What runs gave on the way, by name.
    pub results: BTreeMap<String, Vec<f32>>,
}

/// The memory of one job.
pub struct Session<'a> {
    /// Whether a named model is also set beside the baselines, and weighed for new nodes that lack
    /// features or edges. A search always does both. It changes no answer for the graph itself.
    pub is_thorough: bool,
    watcher: &'a dyn Watcher,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// A run moves from here to `runs` when it is first asked for.
    stored: Checkpoint,
    runs: BTreeMap<String, Run>,
    is_interrupted: bool,
}

impl Default for Session<'_> {
    fn default() -> Self {
        Self::new(&(), Checkpoint::default())
    }
}

impl<'a> Session<'a> {
    /// Goes on from `checkpoint`, which is empty for a new job.
    pub fn new(watcher: &'a dyn Watcher, checkpoint: Checkpoint) -> Self {
        let state = Mutex::new(State { stored: checkpoint, ..State::default() });
        Self { is_thorough: true, watcher, state }
    }

    /// Whether a run has been cut short by the watcher.
    pub fn is_interrupted(&self) -> bool {
        self.state().is_interrupted
    }

    /// The checkpoint, if the job was interrupted.
    pub fn into_checkpoint(self) -> Option<Checkpoint> {
        let State { mut stored, runs, is_interrupted } = std::mem::take(&mut *self.state());
        is_interrupted.then(|| {
            stored.runs.extend(runs.into_iter().map(|(name, run)| (name, run.snapshot())));
            stored
        })
    }

    /// Has `train` go on with the run called `name`, which `start` makes if it is new. Returns the
    /// weights that are kept so far.
    pub fn train(
        &self,
        name: &str,
        start: impl FnOnce() -> Run,
        train: impl FnOnce(&mut Run, Observer) -> Result<(), Diverged>,
        observe: Observer,
    ) -> Result<(Params, History), FitError> {
        let known = {
            let mut state = self.state();
            (state.runs.remove(name), state.stored.runs.remove(name))
        };
        let mut run = match known {
            (Some(run), _) => run,
            (None, Some(snapshot)) => start().restored(snapshot).ok_or(FitError::BadCheckpoint)?,
            (None, None) => start(),
        };
        train(&mut run, &mut |epoch: &Epoch| {
            if self.should_stop() { ControlFlow::Break(()) } else { observe(epoch) }
        })?;
        let kept = (run.kept(), run.history().clone());
        self.state().runs.insert(name.to_owned(), run);
        Ok(kept)
    }

    /// Asks the watcher. The caller must stop if so, since the job then counts as interrupted.
    pub fn should_stop(&self) -> bool {
        let is_interrupted = self.watcher.is_interrupted();
        self.state().is_interrupted |= is_interrupted;
        is_interrupted
    }

    /// Tells the watcher.
    pub fn progress(&self, share: f64, stage: fmt::Arguments) {
        self.watcher.progress(share, stage);
    }

    /// Frees a run that the job will not ask for again, even if it is resumed.
    pub(crate) fn forget_run(&self, name: &str) {
        self.state().runs.remove(name);
    }

    pub(crate) fn result(&self, name: &str) -> Option<Vec<f32>> {
        self.state().stored.results.get(name).cloned()
    }

    /// Remembers a result, or with `None` forgets it.
    pub(crate) fn set_result(&self, name: String, values: Option<Vec<f32>>) {
        let results = &mut self.state().stored.results;
        match values {
            Some(values) => results.insert(name, values),
            None => results.remove(&name),
        };
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
