//! `cargo xtask reproduce`: the experiments behind the documentation, and a report of them.

mod accuracy;
mod feature_signal;
mod karate;
mod links;
mod luxun;
mod sweep;
mod trust;
mod winners;

use std::{
    fs,
    io::{Write, stdout},
};

use anyhow::{Result, ensure};
use bench_cli::report::Report;
use semi_sup::Spread;

use self::accuracy::AccuracyTable;
use crate::{kept::Kept, task, workspace};

#[derive(clap::Args)]
pub struct Reproduce {
    /// An experiment such as `karate`, or a part of one such as `citation/gcn-cora` [default: all]
    name: Option<String>,
    /// Also run what needs downloads or minutes, where no result is kept
    #[arg(long)]
    full: bool,
    /// With --full, run even what has a kept result
    #[arg(long, requires = "full")]
    again: bool,
}

/// A section of the report, in parts that run and are kept one by one.
trait Experiment {
    fn name(&self) -> &str;

    /// Each starts with the experiment's name, and goes on after a slash if there are several.
    fn parts(&self) -> Vec<String>;

    /// Whether it runs offline in seconds, and so without `--full`.
    fn is_quick(&self) -> bool {
        false
    }

    fn is_kept(&self, part: usize, kept: &Kept) -> Result<bool>;

    fn run(&self, part: usize, kept: &Kept) -> Result<()>;

    /// What is kept, with the rest marked as not run.
    fn report(&self, kept: &Kept) -> Result<Report>;
}

/// An experiment of one part, which is written in Rust.
struct Study {
    name: &'static str,
    is_quick: bool,
    /// The files in `xtask/recipes` that it runs.
    recipes: &'static [&'static str],
    run: fn() -> Result<Report>,
}

fn experiments() -> Result<Vec<Box<dyn Experiment>>> {
    let mut all: Vec<Box<dyn Experiment>> = Vec::new();
    for study in [karate::STUDY, feature_signal::STUDY, winners::STUDY, luxun::STUDY] {
        all.push(Box::new(study));
    }
    for table in AccuracyTable::read_all()? {
        all.push(Box::new(table));
    }
    all.extend([
        Box::new(links::PATHS) as _,
        Box::new(trust::CALIBRATION) as _,
        Box::new(trust::NEW_NODES) as _,
        Box::new(sweep::Sweep) as _,
    ]);
    Ok(all)
}

impl Reproduce {
    pub fn run(&self) -> Result<()> {
        let experiments = experiments()?;
        self.check_name(&experiments)?;
        let folder = workspace::path("target/reproduce");
        let kept = Kept(folder.join("results"));
        let mut report = Report::new("The experiments of ahat");
        for experiment in &experiments {
            let mut is_shown = false;
            for (at, part) in
                experiment.parts().iter().enumerate().filter(|(_, part)| self.picks(part))
            {
                let is_due = self.full && (self.again || !experiment.is_kept(at, &kept)?);
                if is_due || experiment.is_quick() || self.name.as_ref() == Some(part) {
                    experiment.run(at, &kept)?;
                }
                is_shown = true;
            }
            let section = experiment.report(&kept)?;
            if is_shown {
                writeln!(stdout(), "{section}")?;
            }
            report.section(section);
        }
        fs::create_dir_all(&folder)?;
        report.write_markdown(&folder.join("report.md"))?;
        report.write_html(&folder.join("report.html"))?;
        eprintln!(
            "The report is {}, with report.md beside it.",
            folder.join("report.html").display()
        );
        Ok(())
    }

    fn picks(&self, part: &str) -> bool {
        self.name.as_ref().is_none_or(|name| format!("{part}/").starts_with(&format!("{name}/")))
    }

    fn check_name(&self, experiments: &[Box<dyn Experiment>]) -> Result<()> {
        let Some(name) = &self.name else { return Ok(()) };
        let is_known = experiments.iter().flat_map(|it| it.parts()).any(|part| self.picks(&part));
        let choices = match experiments.iter().find(|it| name.split('/').next() == Some(it.name()))
        {
            Some(meant) => meant.parts(),
            None => experiments.iter().map(|it| it.name().to_owned()).collect(),
        };
        ensure!(is_known, "nothing is called {name:?}; choose from {}", choices.join(", "));
        Ok(())
    }
}

impl Study {
    fn key(&self) -> Result<impl serde::Serialize> {
        self.recipes.iter().map(|file| task::settings(file)).collect::<Result<Vec<_>>>()
    }
}

impl Experiment for Study {
    fn name(&self) -> &str {
        self.name
    }

    fn parts(&self) -> Vec<String> {
        vec![self.name.to_owned()]
    }

    fn is_quick(&self) -> bool {
        self.is_quick
    }

    fn is_kept(&self, _: usize, kept: &Kept) -> Result<bool> {
        Ok(kept.get::<Report>(self.name, &self.key()?).is_some())
    }

    fn run(&self, _: usize, kept: &Kept) -> Result<()> {
        kept.put(self.name, &self.key()?, &(self.run)()?)
    }

    fn report(&self, kept: &Kept) -> Result<Report> {
        Ok(kept.get(self.name, &self.key()?).unwrap_or_else(|| {
            let mut report = Report::new(self.name);
            report.note(format!("Not run. To run it: cargo xtask reproduce {}", self.name));
            report
        }))
    }
}

/// `mean ± deviation`.
fn plus_minus(scores: &[f64], decimals: usize) -> String {
    let Spread { mean, std } = Spread::of(scores.iter().copied());
    format!("{mean:.decimals$} ± {std:.decimals$}")
}
