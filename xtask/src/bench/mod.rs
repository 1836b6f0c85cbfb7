//! `cargo xtask bench`: ahat beside its peers, on the same arrays, each in a process of its own.

mod arrays;
mod cases;
mod child;
mod links;
mod loading;
mod ours;
mod outcome;
mod peak;
mod peers;
mod scale_worker;
mod scaling;
mod steps;
mod tables;
mod worker;

use std::{
    env, fs,
    io::{Write, stdout},
    path::PathBuf,
    process::Command,
};

use anyhow::{Context, Result, anyhow};
use bench_cli::report::Report;

use self::{
    cases::{Case, Cases, Peer, Program},
    child::Usage,
    outcome::{Measured, Outcome},
    worker::Job,
};
pub use self::{loading::Loader, scale_worker::Scaler, worker::Worker};
use crate::{kept::Kept, workspace};

#[derive(clap::Args)]
pub struct Bench {
    /// Cases of xtask/cases.toml, by name or by a word of it, such as `gat` or `arxiv` [default: all]
    cases: Vec<String>,
    /// Run only `ahat`, or ahat and these peers, and keep nothing
    #[arg(long, value_name = "SET-UPS", value_delimiter = ',', value_parser = set_up)]
    only: Vec<SetUp>,
    /// Also run the slow peers, and measure the memory of every peer
    #[arg(long, conflicts_with = "only")]
    all: bool,
    /// Change the hidden width of every case, and keep nothing
    #[arg(long, value_name = "WIDTH")]
    hidden: Option<u16>,
    /// Run nothing, and only show the kept results
    #[arg(long, conflicts_with_all = ["only", "all", "hidden"])]
    kept: bool,
}

/// A peer, or `None` for ahat.
type SetUp = Option<Peer>;

fn set_up(name: &str) -> Result<SetUp> {
    let peer = || clap::ValueEnum::from_str(name, false).map_err(|error| anyhow!(error));
    (name != "ahat").then(peer).transpose()
}

impl Bench {
    pub fn run(&self) -> Result<()> {
        let mut cases = Cases::read()?;
        cases.select(&self.cases)?;
        if let Some(hidden) = self.hidden {
            cases.races.iter_mut().for_each(|case| case.set_hidden(hidden));
            cases.programs.clear();
            cases.loadings.clear();
            cases.links.clear();
            cases.steps.clear();
            cases.scales.clear();
        }
        let kept = Kept(workspace::path("target/bench/results"));
        if self.kept {
            write!(stdout(), "{}", kept_summary(&cases, &kept)?)?;
            return write_report(&kept);
        }

        let keep = self.only.is_empty() && self.hidden.is_none();
        let (mut races, mut programs) = (Vec::new(), Vec::new());
        for case in &cases.races {
            let outcome = self.race(case).with_context(|| format!("in case {}", case.name))?;
            writeln!(stdout(), "{}", tables::details(case, &outcome))?;
            if keep {
                kept.put(&case.name, &key(case)?, &outcome)?;
            }
            races.push((case, outcome));
        }
        for program in &cases.programs {
            let usage = run_program(program)?;
            if keep {
                kept.put(&program.name, program, &usage)?;
            }
            programs.push((program, usage));
        }
        for Section { name, key, run } in sections(&cases)? {
            let report = run(self.only.is_empty())?;
            writeln!(stdout(), "{report}")?;
            if keep {
                kept.put(name, &key, &report)?;
            }
        }
        if !programs.is_empty() || races.iter().any(|(_, outcome)| !outcome.peers.is_empty()) {
            write!(stdout(), "{}", tables::summary(&races, &programs))?;
        }
        if keep { write_report(&kept) } else { Ok(()) }
    }

    fn race(&self, case: &Case) -> Result<Outcome> {
        let peers: Vec<Peer> = match &self.only[..] {
            [] if self.all => [&case.peers[..], &case.slow_peers].concat(),
            [] => case.peers.clone(),
            only => only.iter().flatten().copied().collect(),
        };
        let folder = tempfile::tempdir()?;
        let arrays = (!peers.is_empty()).then(|| folder.path().to_owned());
        let ours = |job: Job| -> Result<Measured> {
            let (timing, usage) = job.run(case)?;
            Ok(Measured { timing, megabytes: Some(usage.megabytes) })
        };
        let mut outcome = Outcome {
            size: Job::Export(arrays).run(case)?.0,
            threads: rayon::current_num_threads(),
            peak_flops: peak::flops(),
            ours: ours(Job::Time)?,
            ours_on_whole_graph: None,
            peers: Vec::new(),
        };
        if case.work.trains() && !peers.is_empty() {
            outcome.ours_on_whole_graph = Some(ours(Job::TimeOnWholeGraph)?);
        }
        for peer in peers {
            let timing = peer.time(case, folder.path())?;
            let weighed = self.all || case.memory_peer == Some(peer);
            let megabytes = weighed.then(|| peer.megabytes(case, folder.path())).transpose()?;
            outcome.peers.push((peer, Measured { timing, megabytes }));
        }
        Ok(outcome)
    }
}

fn run_program(case: &Program) -> Result<Usage> {
    Ok(child::run(Command::new(program()?).args(case.arguments.split(' ')))?.1)
}

/// Builds `ahat`, and returns its path.
fn program() -> Result<PathBuf> {
    program_with("")
}

/// The same with more flags for cargo.
fn program_with(flags: &str) -> Result<PathBuf> {
    // Naming xtask too keeps the features of shared dependencies, so that none is built again.
    let build =
        format!("build --quiet --release --package xtask --package bench-cli --bin ahat{flags}");
    workspace::cargo(&workspace::shell()?, &build).run()?;
    Ok(env::current_exe()?.with_file_name("../release/ahat"))
}

/// A case that writes a section of its own, with its peers or without.
struct Section<'a> {
    name: &'a str,
    key: serde_json::Value,
    run: Box<dyn Fn(bool) -> Result<Report> + 'a>,
}

impl<'a> Section<'a> {
    fn new(
        name: &'a str,
        case: &impl serde::Serialize,
        run: impl Fn(bool) -> Result<Report> + 'a,
    ) -> Result<Self> {
        Ok(Self { name, key: serde_json::to_value(case)?, run: Box::new(run) })
    }
}

fn sections(cases: &Cases) -> Result<Vec<Section<'_>>> {
    let loadings =
        cases.loadings.iter().map(|it| Section::new(&it.name, it, |peers| it.run(peers)));
    let links = cases.links.iter().map(|it| Section::new(&it.name, it, |peers| it.run(peers)));
    let steps = cases.steps.iter().map(|it| Section::new(&it.name, it, |peers| it.run(peers)));
    let scales = cases.scales.iter().map(|it| Section::new(&it.name, it, |peers| it.run(peers)));
    loadings.chain(links).chain(steps).chain(scales).collect()
}

/// All that a case's times depend on.
fn key(case: &Case) -> Result<impl serde::Serialize> {
    Ok((case.task.key()?, case.work, case.repeats))
}

fn kept_summary(cases: &Cases, kept: &Kept) -> Result<Report> {
    let (mut races, mut missing) = (Vec::new(), Vec::new());
    for case in &cases.races {
        match kept.get(&case.name, &key(case)?) {
            Some(outcome) => races.push((case, outcome)),
            None => missing.push(case.name.as_str()),
        }
    }
    let mut programs = Vec::new();
    for program in &cases.programs {
        match kept.get(&program.name, program) {
            Some(usage) => programs.push((program, usage)),
            None => missing.push(&program.name),
        }
    }
    let mut own_sections = Vec::new();
    for Section { name, key, .. } in sections(cases)? {
        match kept.get(name, &key) {
            Some(section) => own_sections.push(section),
            None => missing.push(name),
        }
    }
    let mut report = tables::summary(&races, &programs);
    if !missing.is_empty() {
        report.note(format!("Not run: {}.", missing.join(", ")));
    }
    for section in own_sections {
        report.section(section);
    }
    for (case, outcome) in &races {
        report.section(tables::details(case, outcome));
    }
    Ok(report)
}

/// Merges every kept result into one Markdown file.
fn write_report(kept: &Kept) -> Result<()> {
    let path = workspace::path("target/bench/speed.md");
    fs::create_dir_all(&kept.0)?;
    kept_summary(&Cases::read()?, kept)?.write_markdown(&path)?;
    eprintln!("\nAll kept results are in {}", path.display());
    Ok(())
}
