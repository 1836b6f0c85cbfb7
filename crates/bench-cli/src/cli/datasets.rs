//! `ahat datasets`.

use anyhow::Result;
use graph_io::datasets::{self, Cache, Entry, Task};
use serde_json::{Value, json};

use super::{Console, Usage};
use crate::report::{Report, Table};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Downloads live in the folder that AHAT_DATA names, or else in your cache folder."
)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Show the public datasets, and which are ready to use
    List,
    /// Download datasets for use offline, or check those already here
    Fetch {
        /// Names from `ahat datasets list`
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Write a dataset as plain CSV files into the folder given by --out
    Export {
        /// A name from `ahat datasets list`
        name: String,
    },
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let cache = Cache::from_env();
        match self.action {
            Action::List => show(datasets::list().iter().collect(), &cache, console),
            Action::Fetch { names } => {
                let entries = names.iter().map(|name| datasets::find(name));
                let entries: Vec<_> = entries.collect::<Result<_, _>>()?;
                for entry in &entries {
                    announce_download(entry, console);
                    cache.fetch(entry)?;
                    console.note(credit_of(entry));
                }
                show(entries, &cache, console)
            }
            Action::Export { name } => export(datasets::find(&name)?, console),
        }
    }
}

/// Says so if using `entry` will start with a download.
pub fn announce_download(entry: &Entry, console: &Console) {
    let cache = Cache::from_env();
    if !cache.holds(entry) {
        let (size, folder) = (megabytes(entry), cache.folder.display());
        console.note(format_args!("downloading {} ({size} MB) into {folder}", entry.name));
    }
}

fn show(entries: Vec<&Entry>, cache: &Cache, console: &Console) -> Result<()> {
    let mut table = Table::new(["name", "task", "ready", "MB", "about"]);
    let mut objects: Vec<Value> = Vec::new();
    for &entry in &entries {
        let Entry { name, task, about, credit, licence, .. } = entry;
        let is_ready = cache.holds(entry);
        let purpose = if *task == Task::Nodes { "nodes" } else { "links" };

        table.row([
            name.as_str(),
            purpose,
            if is_ready { "yes" } else { "no" },
            &megabytes(entry),
            about,
        ]);
        objects.push(json!({
            "name": name, "task": task, "available": is_ready, "bytes": entry.bytes(),
            "about": about, "credit": credit, "licence": licence,
        }));
    }
    let mut report = Report::new("Datasets");
    report.table(table).note(format!(
        "Downloads live in {}. Credits and licences come with --json, and with each fetch.",
        cache.folder.display()
    ));
    let result = json!({ "folder": cache.folder.to_string_lossy(), "datasets": objects });
    console.outputs(&[])?.finish_with_report(&result, &report)
}

fn export(entry: &Entry, console: &Console) -> Result<()> {
    let folder =
        console.out.as_ref().ok_or(Usage("name the folder to export to with --out DIR".into()))?;
    announce_download(entry, console);
    let notes = datasets::export(&entry.name, folder, console.raw)?;
    notes.iter().for_each(|note| console.note(note));
    console.note(credit_of(entry));
    Ok(())
}

fn credit_of(Entry { name, credit, licence, .. }: &Entry) -> String {
    format!("{name}: {credit}; licence: {licence}")
}

fn megabytes(entry: &Entry) -> String {
    format!("{:.1}", entry.bytes() as f64 / 1e6)
}
