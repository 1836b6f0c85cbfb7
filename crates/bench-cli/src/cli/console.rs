//! The flags that every command takes, and where results and notes go.

use std::{
    fmt::Display,
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use graph_core::Dataset;
use graph_io::OutputFile;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::{Usage, input::InputArgs};
use crate::report::Report;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Everywhere")]
pub struct Console {
    /// Write the result to this file, not to standard output
    #[arg(long, global = true, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Also write a self-contained HTML page
    #[arg(long, global = true, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Write one JSON object in place of the table
    #[arg(long, global = true)]
    pub json: bool,
    /// Write CSV cells exactly, even those that a spreadsheet would run
    #[arg(long, global = true)]
    pub raw: bool,
    /// No notes and no progress on standard error
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// Fixes every random choice
    #[arg(long, global = true, default_value_t = 0)]
    pub seed: u64,
    /// The number of threads, which never changes a result [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

/// Writes a line to standard error, which may have been closed.
pub fn tell(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

impl Console {
    pub fn note(&self, note: impl Display) {
        if !self.quiet {
            tell(note);
        }
    }

    /// Reads the input, and says how.
    pub fn load(&self, input: &InputArgs) -> Result<Dataset> {
        let loaded = input.load(self)?;
        loaded.notes.iter().for_each(|note| self.note(note));
        Ok(loaded.dataset)
    }

    /// A bar on standard error, if that is a terminal. It clears itself when dropped.
    pub fn progress(&self, steps: usize, unit: &str) -> ProgressBar {
        if self.quiet {
            return ProgressBar::hidden();
        }
        let template = format!("{{bar:30}} {{pos}}/{{len}} {unit}, {{eta}} left  {{msg}}");
        let style = ProgressStyle::with_template(&template).expect("a valid template");
        ProgressBar::new(steps as u64).with_style(style).with_finish(ProgressFinish::AndClear)
    }

    /// Checks the output paths, so that a bad one fails before the work and not after it.
    pub fn outputs(&self, inputs: &[PathBuf]) -> Result<Outputs> {
        let (out, report) = (self.out.as_ref().filter(|path| *path != "-"), self.report.as_ref());
        if report.is_some_and(|path| path == "-") {
            return Err(Usage(
                "the page cannot go to standard output; give --report a file".into(),
            )
            .into());
        }
        if out
            .zip(report)
            .is_some_and(|(a, b)| std::path::absolute(a).ok() == std::path::absolute(b).ok())
        {
            return Err(
                Usage("--out and --report name the same file; give each its own".into()).into()
            );
        }
        let [out, report] =
            [out, report].map(|path| path.map(|path| OutputFile::create(path, inputs)));
        Ok(Outputs { out: out.transpose()?, report: report.transpose()?, json: self.json })
    }
}

/// Where one command's result goes.
pub struct Outputs {
    out: Option<OutputFile>,
    report: Option<OutputFile>,
    json: bool,
}

impl Outputs {
    /// Writes `result` as JSON if asked and otherwise by `plain`, and the page if asked.
    pub fn finish(
        self,
        result: &impl Serialize,
        report: impl FnOnce() -> Report,
        plain: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        if let Some(file) = self.report {
            file.write_with(|file| file.write_all(report().to_html().as_bytes()))?;
        }
        let write = |out: &mut dyn Write| {
            if self.json {
                serde_json::to_writer(&mut *out, result)?;
                writeln!(out)?;
            } else {
                plain(out)?;
            }
            out.flush()
        };
        match self.out {
            Some(file) => Ok(file.write_with(|file| write(file))?),
            None => {
                write(&mut BufWriter::new(io::stdout().lock())).context("cannot write the result")
            }
        }
    }

    /// As [`Outputs::finish`], where the plain form is the report's text.
    pub fn finish_with_report(self, result: &impl Serialize, report: &Report) -> Result<()> {
        self.finish(result, || report.clone(), |out| write!(out, "{report}"))
    }
}
