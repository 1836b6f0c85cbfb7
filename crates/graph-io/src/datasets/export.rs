//! A named set as plain CSV files.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use graph_core::{Dataset, Features, Names, Triplet};

use super::{find, load, load_facts};
use crate::{LoadError, OutputFile, TableWriter, WriteError, nodes::Part};

/// Why a set could not be exported.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each wraps the error of that name")]
pub enum ExportError {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// Writes the set called `name` into `folder`, and returns the paths of the files.
///
/// A knowledge graph gives `train.csv`, `valid.csv` and `test.csv`. Any other set gives
/// `edges.csv` or `triples.csv`, `labels.csv`, and `features.csv` if it has features.
pub fn export(name: &str, folder: &Path, raw: bool) -> Result<Vec<PathBuf>, ExportError> {
    let mut files = Files { folder, raw, written: Vec::new() };
    if find(name)?.has_facts() {
        let graph = load_facts(name)?;
        let (entities, relations) = (&graph.vocabulary.entities, &graph.vocabulary.relations);
        for (part, facts) in Part::ALL.into_iter().zip([&graph.train, &graph.valid, &graph.test]) {
            files.write(part.name(), |table| {
                write_triples(table, &facts.triplets, &facts.times, entities, relations)
            })?;
        }
        return Ok(files.written);
    }
    let dataset = load(name)?;
    match &dataset.triplets {
        Some(typed) => files.write("triples", |table| {
            write_triples(table, typed.facts(), &[], &dataset.names, typed.relations())
        })?,
        None => files.write("edges", |table| write_edges(table, &dataset))?,
    }
    files.write("labels", |table| write_labels(table, &dataset))?;
    if !dataset.features.is_absent() {
        files.write("features", |table| write_features(table, &dataset))?;
    }
    Ok(files.written)
}

type Table<'a> = TableWriter<&'a mut OutputFile>;

struct Files<'a> {
    folder: &'a Path,
    raw: bool,
    written: Vec<PathBuf>,
}

impl Files<'_> {
    fn write(
        &mut self,
        stem: &str,
        fill: impl FnOnce(&mut Table) -> io::Result<()>,
    ) -> Result<(), WriteError> {
        fs::create_dir_all(self.folder)
            .map_err(|source| WriteError::Write { path: self.folder.to_owned(), source })?;
        let path = self.folder.join(format!("{stem}.csv"));
        OutputFile::create(&path, None::<&Path>)?.write_with(|file| {
            let mut table = TableWriter::new(file, self.raw);
            fill(&mut table)?;
            table.finish().map(drop)
        })?;
        self.written.push(path);
        Ok(())
    }
}

fn write_triples(
    table: &mut Table,
    facts: &[Triplet],
    times: &[i64],
    entities: &Names,
    relations: &Names,
) -> io::Result<()> {
    table.row(["head", "relation", "tail"].into_iter().chain(times.first().map(|_| "time")))?;
    facts.iter().enumerate().try_for_each(|(at, fact)| {
        let time = times.get(at).map(i64::to_string);
        let names =
            [entities.name(fact.head), relations.name(fact.relation), entities.name(fact.tail)];
        table.row(names.into_iter().chain(time.as_deref()))
    })
}

fn write_edges(table: &mut Table, Dataset { names, graph, .. }: &Dataset) -> io::Result<()> {
    let width = 2 + usize::from(graph.is_weighted());
    table.row(&["source", "target", "weight"][..width])?;
    graph.edges().try_for_each(|(source, target, weight)| {
        table.row(&[names.name(source), names.name(target), &weight.to_string()][..width])
    })
}

fn write_labels(
    table: &mut Table,
    Dataset { names, labels, split, .. }: &Dataset,
) -> io::Result<()> {
    let mut parts = vec![""; names.len()];
    for (part, nodes) in
        split.iter().flat_map(|it| Part::ALL.into_iter().zip([&it.train, &it.valid, &it.test]))
    {
        nodes.iter().for_each(|&node| parts[node as usize] = part.name());
    }
    let width = 2 + usize::from(split.is_some());
    table.row(&["node", "label", "split"][..width])?;
    labels.labelled().into_iter().try_for_each(|node| {
        let class = labels.classes().name(labels.of(node)[0]);
        table.row(&[names.name(node), class, parts[node as usize]][..width])
    })
}

fn write_features(table: &mut Table, Dataset { names, features, .. }: &Dataset) -> io::Result<()> {
    let header = (0..features.width()).map(|column| format!("x{column}"));
    table.row(["node".to_owned()].into_iter().chain(header))?;
    for (node, name) in names.iter().enumerate() {
        let values: Vec<(u32, f32)> = match features {
            Features::Dense(values) => (0..).zip(values.row(node).iter().copied()).collect(),
            Features::Sparse(values) => values.row(node).collect(),
            Features::Absent { .. } => Vec::new(),
        };
        let texts: Vec<String> = values.iter().map(|(_, value)| value.to_string()).collect();
        let mut cells = vec!["0"; features.width()];
        values.iter().zip(&texts).for_each(|(&(column, _), text)| cells[column as usize] = text);
        table.row([name].into_iter().chain(cells))?;
    }
    Ok(())
}
