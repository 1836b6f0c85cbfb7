//! What the commands that train share: saving, resuming, progress and Ctrl-C.

use std::{
    fmt,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::Result;
use graph_io::Container;
use indicatif::ProgressBar;
use semi_sup::{Checkpoint, Watcher};

use super::{Console, Usage};
use crate::checkpoint;

/// The exit code that shells give to Ctrl-C.
pub const INTERRUPTED: u8 = 130;
const STEPS: usize = 1_000;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(Debug, clap::Args)]
pub struct Saving {
    /// Save the model to this file; Ctrl-C then saves the best so far
    #[arg(long, value_name = "MODEL")]
    pub save: Option<PathBuf>,
    /// Go on from an interrupted run's model [default: the file of --save]
    ///
    /// Give the same input, settings and seed. The result is that of an unbroken run.
    #[arg(long, value_name = "MODEL", num_args = 0..=1)]
    resume: Option<Option<PathBuf>>,
}

/// The results that were written are those of an unfinished run.
#[derive(Debug, thiserror::Error)]
#[error("interrupted; the results are the best so far{}", if *.0 { ", and --resume goes on from the saved model" } else { "" })]
pub struct Interrupted(bool);

impl Saving {
    /// Where the run that is to be resumed stood.
    pub fn checkpoint(&self, console: &Console) -> Result<Option<(Checkpoint, u32)>> {
        let path = match (&self.resume, &self.save) {
            (None, _) => return Ok(None),
            (Some(Some(path)), _) => path,
            (Some(None), Some(path)) if path.exists() => path,
            (Some(None), Some(path)) => {
                console.note(format_args!(
                    "there is no {} yet, so training starts anew",
                    path.display()
                ));
                return Ok(None);
            }
            (Some(None), None) => {
                return Err(Usage("--resume needs a file, or --save".into()).into());
            }
        };
        let checkpoint = checkpoint::get(&Container::read(path)?)?;
        if checkpoint.is_none() {
            console.note(format_args!(
                "{} is of a finished run, so training starts anew",
                path.display()
            ));
        }
        Ok(checkpoint)
    }

    /// How a command ends once all is written.
    pub fn outcome(&self, is_unfinished: bool) -> Result<()> {
        if is_unfinished { Err(Interrupted(self.save.is_some()).into()) } else { Ok(()) }
    }
}

/// Shows a bar, and passes on the first Ctrl-C. A second one ends the program at once.
pub struct Terminal(ProgressBar);

impl Terminal {
    pub fn new(console: &Console) -> Result<Self> {
        ctrlc::set_handler(|| {
            if IS_INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(INTERRUPTED.into());
            }
        })?;
        Ok(Self(console.bar(STEPS, "{bar:30} {percent:>3} %, {eta} left  {msg}")))
    }
}

impl Watcher for Terminal {
    fn progress(&self, share: f64, stage: fmt::Arguments) {
        if !self.0.is_hidden() {
            let position = (share * STEPS as f64) as u64;
            if position < self.0.position() {
                self.0.reset();
            }
            self.0.set_position(position);
            self.0.set_message(stage.to_string());
        }
    }

    fn is_interrupted(&self) -> bool {
        IS_INTERRUPTED.load(Ordering::Relaxed)
    }
}

/// A share above 0 and below 1, or a percentage.
pub fn coverage(text: &str) -> Result<f64, &'static str> {
    let (number, scale) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().parse::<f64>().ok().map(|number| number / scale);
    share
        .filter(|&share| share > 0.0 && share < 1.0)
        .ok_or("give a share above 0 and below 1, such as 0.9")
}
