//! `ahat classify`.

use std::{io, path::PathBuf};

use anyhow::Result;
use graph_io::{OutputFile, Store, TableWriter};
use semi_sup::{Approach, Sizes};

use super::{
    Console, Usage,
    console::Outputs,
    input::InputArgs,
    ranks,
    settings::Settings,
    training::{Saving, Terminal, coverage},
};
use crate::{
    classify::{Classification, Job},
    large::{self, LargeModel, Source, needs_samples},
};

/// The rows of `--label-next`.
const WANTED: usize = 1_000;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  ahat classify --edges edges.csv --labels labels.csv --out predictions.csv"
)]
pub struct Args {
    /// auto, majority, mlp, propagation, gcn, gat, gatv2, sage, rgcn, hgcn, sgc, appnp, gcnii or grand
    ///
    /// The default is auto, which races the others on held-out labels and blends the best.
    #[arg(long, value_name = "NAME", value_parser = Approach::named)]
    model: Option<Approach>,
    /// Add a set of classes that holds the true one this often, such as 0.9
    #[arg(long, value_name = "SHARE", value_parser = coverage)]
    coverage: Option<f64>,
    /// Check every given label, and list the doubtful ones in this CSV file
    #[arg(long, value_name = "FILE")]
    doubtful: Option<PathBuf>,
    /// List the nodes most worth labelling next in this CSV file
    #[arg(long, value_name = "FILE")]
    label_next: Option<PathBuf>,
    #[command(flatten)]
    saving: Saving,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    settings: Settings,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let approach = self.settings.approach(self.model.clone(), Approach::default())?;
        let own = [
            ("--save", &self.saving.save),
            ("--doubtful", &self.doubtful),
            ("--label-next", &self.label_next),
        ];
        let (outputs, [save, doubtful, label_next]) =
            console.outputs_with(&[self.input.paths(), self.settings.paths()].concat(), own)?;
        if let Some(store) = self.input.store().map(Store::open).transpose()?
            && (ranks::launched() > 1 || needs_samples(Source::sizes_of_store(&store), &approach))
        {
            return self.in_samples(Source::of_store(store)?, approach, outputs, console);
        }
        if ranks::launched() > 1 {
            console.note(
                "each process does this whole job; to share it, `ahat convert` and give --graph",
            );
        }
        let (resumed, mut loaded) = (self.saving.checkpoint(console)?, console.read(&self.input)?);
        if needs_samples(Sizes::of_dataset(&loaded.dataset), &approach) {
            loaded.dataset.scaling = approach.scaling().unwrap_or(loaded.dataset.scaling);
            loaded.notes.clear();
            return self.in_samples(Source::of_loaded(loaded), approach, outputs, console);
        }
        console.make_room(&loaded);
        self.settings.prepare(&mut loaded.dataset, std::slice::from_ref(&approach), console)?;
        let job = Job {
            approach,
            seed: console.seed,
            coverage: self.coverage,
            checks_all_labels: doubtful.is_some(),
            is_brief: save.is_none() && resumed.is_none() && console.report.is_none(),
            resumed,
        };
        let result = job.run(loaded.dataset, loaded.transform, &Terminal::new(console)?)?;

        if let Some(file) = save {
            file.write_with(|file| result.model().to_container().write(file))?;
        }
        if let Some(file) = doubtful {
            file.write_with(|file| console.table(file, |table| write_doubtful(table, &result)))?;
        }
        if let Some(file) = label_next {
            file.write_with(|file| console.table(file, |table| write_wanted(table, &result)))?;
        }
        if !console.quiet {
            result.summary().iter().chain(&result.advice()).for_each(|line| console.note(line));
        }
        let labels =
            |out: &mut dyn io::Write| console.table(out, |table| result.labelling().write(table));
        outputs.finish(&result, || Ok(result.report()?), labels)?;
        self.saving.outcome(result.is_unfinished())
    }

    /// Of several processes, only the first says or writes anything.
    fn in_samples(
        &self,
        source: Source,
        approach: Approach,
        outputs: Outputs,
        console: &Console,
    ) -> Result<()> {
        if self.coverage.is_some() || self.doubtful.is_some() || self.label_next.is_some() {
            let problem = "--coverage, --doubtful and --label-next need the whole graph in one process's memory; drop them";
            return Err(Usage(problem.into()).into());
        }
        let mut failure = None;
        let mut save = |model: &LargeModel| {
            let write = |path| {
                OutputFile::create(path, None::<PathBuf>)?
                    .write_with(|file| model.to_container().write(file))
            };
            failure = self.saving.save.as_ref().and_then(|path| write(path).err());
        };
        let result = ranks::together(|group| {
            let console = &Console { quiet: console.quiet || group.rank() > 0, ..console.clone() };
            source.loaded.notes.iter().for_each(|note| console.note(note));
            let job = large::Job {
                approach,
                seed: console.seed,
                resumed: self.saving.checkpoint(console)?,
            };
            anyhow::Ok(job.run(source, group, &Terminal::new(console)?, &mut save)?)
        })?;
        let Some(result) = result else { return Ok(()) };
        result.summary().iter().for_each(|line| console.note(line));
        outputs.finish(
            &result,
            || Ok(result.report()),
            |out| console.table(out, |table| result.write(table)),
        )?;
        failure.map_or(Ok(()), Err)?;
        self.saving.outcome(result.is_unfinished())
    }
}

fn write_doubtful(
    table: &mut TableWriter<impl io::Write>,
    result: &Classification,
) -> io::Result<()> {
    table.row(["node", "label", "probability", "suggested", "suggested_probability"])?;
    result.doubtful().try_for_each(|it| {
        let [given, suggested] =
            [it.probability, it.suggested_probability].map(|p| format!("{p:.6}"));
        table.row([it.node, it.label, &given, it.suggested, &suggested])
    })
}

fn write_wanted(
    table: &mut TableWriter<impl io::Write>,
    result: &Classification,
) -> io::Result<()> {
    table.row(["node", "rank", "worth"])?;
    let mut ranked = (1u32..).zip(result.label_next(WANTED));
    ranked.try_for_each(|(rank, it)| {
        table.row([it.node, &rank.to_string(), &format!("{:.6}", it.worth)])
    })
}
