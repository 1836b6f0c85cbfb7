//! The flags that every command takes, and where results and notes go.

use std::{
    fmt::Display,
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use graph_io::{Loaded, OutputFile, Store, TableWriter};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use semi_sup::Sizes;
use serde::Serialize;

use super::{Usage, input::InputArgs, ranks};
use crate::{large::Source, memory, report::Report};

#[derive(Clone, Debug, clap::Args)]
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
    /// The memory that each process may use, such as 4G [default: the container's, or the machine's]
    #[arg(long, global = true, value_name = "SIZE")]
    pub memory: Option<ByteSize>,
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

    /// The bytes that the data and the work may take.
    pub fn memory(&self) -> usize {
        let given = self.memory.map(|size| usize::try_from(size.as_u64()).unwrap_or(usize::MAX));
        given
            .unwrap_or_else(|| memory::available() / ranks::on_this_machine())
            .saturating_sub(memory::BASE)
    }

    /// Reads the input, says how, and leaves the rest of the memory to the work.
    pub fn load(&self, input: &InputArgs) -> Result<Loaded> {
        let loaded = self.read(input)?;
        self.make_room(&loaded);
        Ok(loaded)
    }

    /// Only reads it, unless it is plain from its size that it cannot fit.
    pub fn read(&self, input: &InputArgs) -> Result<Loaded> {
        let bytes = match input.store() {
            Some(path) => Source::sizes_of_store(&Store::open(path)?).in_memory(),
            None => memory::to_read(&input.to_input()),
        };
        let allowed = self.memory();
        let [needed, limit] =
            [bytes, allowed].map(|it| ByteSize((it + memory::BASE) as u64).display().si());
        anyhow::ensure!(
            bytes <= allowed,
            "reading the input would take about {needed} of memory, and {limit} may be used; allow more with --memory, or \
             `ahat convert` it on a larger machine and `classify --graph` that with a model that can be sampled"
        );
        let loaded = input.load(self)?;
        loaded.notes.iter().for_each(|note| self.note(note));
        Ok(loaded)
    }

    /// Takes what a job on `loaded` holds from the memory that fits may use.
    pub fn make_room(&self, loaded: &Loaded) {
        let held = Sizes::of_dataset(&loaded.dataset).of_job();
        semi_sup::memory::limit_to(semi_sup::memory::limit().saturating_sub(held));
    }

    /// A bar on standard error, if that is a terminal. It clears itself when dropped.
    pub fn progress(&self, steps: usize, unit: &str) -> ProgressBar {
        self.bar(steps, &format!("{{bar:30}} {{pos}}/{{len}} {unit}, {{eta}} left"))
    }

    /// The same with a template of indicatif's.
    pub fn bar(&self, steps: usize, template: &str) -> ProgressBar {
        if self.quiet {
            return ProgressBar::hidden();
        }
        let style = ProgressStyle::with_template(template).expect("a valid template");
        ProgressBar::new(steps as u64).with_style(style).with_finish(ProgressFinish::AndClear)
    }

    /// Checks the output paths, so that a bad one fails before the work and not after it.
    pub fn outputs(&self, inputs: &[PathBuf]) -> Result<Outputs> {
        Ok(self.outputs_with(inputs, [])?.0)
    }

    /// The same with a command's own files, each after its flag.
    pub fn outputs_with<const N: usize>(
        &self,
        inputs: &[PathBuf],
        own: [(&str, &Option<PathBuf>); N],
    ) -> Result<(Outputs, [Option<OutputFile>; N])> {
        let out = self.out.clone().filter(|path| path != "-");
        let common = [("--out", &out), ("--report", &self.report)];
        let given: Vec<_> = common
            .iter()
            .chain(&own)
            .filter_map(|(flag, path)| Some((flag, path.as_ref()?)))
            .collect();
        for (at, (flag, path)) in given.iter().enumerate() {
            let is_same =
                |other: &PathBuf| std::path::absolute(other).ok() == std::path::absolute(path).ok();
            if *path == "-" {
                return Err(
                    Usage(format!("{flag} cannot go to standard output; give it a file")).into()
                );
            } else if let Some((other, _)) = given[..at].iter().find(|(_, other)| is_same(other)) {
                return Err(Usage(format!(
                    "{other} and {flag} name the same file; give each its own"
                ))
                .into());
            }
        }
        let create = |path: &Option<PathBuf>| {
            path.as_ref().map(|it| OutputFile::create(it, inputs)).transpose()
        };
        let mut files = [const { None }; N];
        for (file, (_, path)) in files.iter_mut().zip(own) {
            *file = create(path)?;
        }
        Ok((Outputs { out: create(&out)?, report: create(&self.report)?, json: self.json }, files))
    }

    /// Has `fill` write a CSV table, and says if any cell had to be guarded.
    pub fn table<W: Write>(
        &self,
        out: W,
        fill: impl FnOnce(&mut TableWriter<W>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut table = TableWriter::new(out, self.raw);
        fill(&mut table)?;
        table.finish()?.into_iter().for_each(|note| self.note(note));
        Ok(())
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
        report: impl FnOnce() -> Result<Report>,
        plain: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        if let Some(file) = self.report {
            let page = report()?.to_html();
            file.write_with(|file| file.write_all(page.as_bytes()))?;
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
        self.finish(result, || Ok(report.clone()), |out| write!(out, "{report}"))
    }
}
