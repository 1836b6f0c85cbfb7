//! `cargo xtask reproduce`: the experiments behind the documentation, and a report of them.

mod accuracy;
mod feature_signal;
mod karate;

use std::{
    fs,
    io::{Write, stdout},
};

use anyhow::{Result, ensure};
use bench_cli::report::Report;
use semi_sup::{Recipe, Spread};

use self::accuracy::AccuracyTable;
use crate::{kept::Kept, task, workspace};

#[derive(clap::Args)]
pub struct Reproduce {
    /// An experiment such as `karate`, or one row of a table such as `citation/gcn-cora` [default: all]
    name: Option<String>,
    /// Also run the tables' rows that have no kept result; they need downloads and minutes
    #[arg(long)]
    full: bool,
    /// With --full, run even the rows that have a kept result
    #[arg(long, requires = "full")]
    again: bool,
}

/// An experiment that is written in Rust, runs offline and takes seconds.
struct Study {
    name: &'static str,
    /// The files in `xtask/recipes` of the GCN and of label propagation.
    recipes: [&'static str; 2],
    run: fn(&[Recipe; 2]) -> Result<Report>,
}

const STUDIES: [Study; 2] = [karate::STUDY, feature_signal::STUDY];

impl Reproduce {
    pub fn run(&self) -> Result<()> {
        let tables = AccuracyTable::read_all()?;
        self.check_name(&tables)?;
        let folder = workspace::path("target/reproduce");
        let kept = Kept(folder.join("results"));
        let mut report = Report::new("The experiments of ahat");

        for study in &STUDIES {
            let recipes = study.recipes()?;
            if self.picks(study.name) {
                let section = (study.run)(&recipes)?;
                writeln!(stdout(), "{section}")?;
                kept.put(study.name, &recipes, &section)?;
            }
            report.section(kept.get(study.name, &recipes).unwrap_or_else(|| study.not_run()));
        }
        for table in &tables {
            let mut shown = self.picks(&table.name);
            for row in &table.rows {
                let named = self.name.as_ref() == Some(&row.name);
                let due = self.again || row.scores(&kept)?.is_none();
                if named || (self.full && self.picks(&table.name) && due) {
                    row.run(&kept)?;
                    shown = true;
                }
            }
            let section = table.report(&kept)?;
            if shown {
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

    fn picks(&self, experiment: &str) -> bool {
        self.name.as_ref().is_none_or(|name| name == experiment)
    }

    fn check_name(&self, tables: &[AccuracyTable]) -> Result<()> {
        let Some(name) = &self.name else { return Ok(()) };
        let mut names: Vec<&str> = STUDIES.iter().map(|study| study.name).collect();
        for table in tables {
            names.push(&table.name);
            let is_meant = name.split('/').next() == Some(&table.name);
            names.extend(table.rows.iter().filter(|_| is_meant).map(|row| row.name.as_str()));
        }
        let known = names.contains(&name.as_str());
        ensure!(known, "nothing is called {name:?}; choose from {}", names.join(", "));
        Ok(())
    }
}

impl Study {
    fn recipes(&self) -> Result<[Recipe; 2]> {
        let [gcn, propagation] = self.recipes.map(task::recipe);
        Ok([gcn?, propagation?])
    }

    fn not_run(&self) -> Report {
        let mut report = Report::new(self.name);
        report.note(format!("Not run. To run it: cargo xtask reproduce {}", self.name));
        report
    }
}

/// `mean ± deviation`.
fn plus_minus(scores: &[f64], decimals: usize) -> String {
    let Spread { mean, std } = Spread::of(scores.iter().copied());
    format!("{mean:.decimals$} ± {std:.decimals$}")
}
