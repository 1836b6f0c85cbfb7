//! A named set as plain CSV files.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use graph_core::{Dataset, Features, Names, Triplet};

use super::{find, load, load_facts};
use crate::{KnowledgeGraph, LoadError, OutputFile, TableWriter, WriteError, nodes::Part};

/// Why a set could not be exported.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each wraps the error of that name")]
pub enum ExportError {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// Writes the set called `name` into `folder`, and returns a note on each file.
///
/// A knowledge graph gives `train.csv`, `valid.csv` and `test.csv`. Any other set gives
/// `edges.csv` or `triples.csv`, `labels.csv`, and `features.csv` if it has features.
/// The names are common ones, so a file that is already there with other content is an error.
pub fn export(name: &str, folder: &Path, raw: bool) -> Result<Vec<String>, ExportError> {
    let notes = if find(name)?.has_facts() {
        let KnowledgeGraph { vocabulary, train, valid, test, .. } = &load_facts(name)?;
        let files = Part::ALL.into_iter().zip([train, valid, test]).map(|(part, facts)| {
            file(part.name(), |table| {
                write_triples(
                    table,
                    &facts.triplets,
                    &facts.times.values,
                    &vocabulary.entities,
                    &vocabulary.relations,
                )
            })
        });
        write_all(folder, raw, files.collect())
    } else {
        let dataset = &load(name)?;
        let graph = match &dataset.triplets {
            Some(typed) => file("triples", |table| {
                write_triples(table, typed.facts(), &[], &dataset.names, typed.relations())
            }),
            None => file("edges", |table| write_edges(table, dataset)),
        };
        let mut files = vec![graph, file("labels", |table| write_labels(table, dataset))];
        if !dataset.features.is_absent() {
            files.push(file("features", |table| write_features(table, dataset)));
        }
        write_all(folder, raw, files)
    };
    Ok(notes?)
}

type Table<'a> = TableWriter<&'a mut dyn Write>;

/// The stem of a file's name, and what fills it.
struct Planned<'a> {
    stem: &'a str,
    fill: Box<Fill<'a>>,
}

type Fill<'a> = dyn Fn(&mut Table) -> io::Result<()> + 'a;

fn file<'a>(stem: &'a str, fill: impl Fn(&mut Table) -> io::Result<()> + 'a) -> Planned<'a> {
    Planned { stem, fill: Box::new(fill) }
}

impl Planned<'_> {
    /// Returns the note on guarded cells, if there are any.
    fn write(&self, out: &mut dyn Write, raw: bool) -> io::Result<Option<String>> {
        let mut table = TableWriter::new(out, raw);
        (self.fill)(&mut table)?;
        table.finish()
    }
}

fn write_all(folder: &Path, raw: bool, files: Vec<Planned>) -> Result<Vec<String>, WriteError> {
    let path = |file: &Planned| folder.join(format!("{}.csv", file.stem));
    for file in &files {
        let (Ok(old), mut new) = (fs::read(path(file)), Vec::new()) else { continue };
        if file.write(&mut new, raw).is_err() || new != old {
            return Err(WriteError::Exists { path: path(file) });
        }
    }
    fs::create_dir_all(folder)
        .map_err(|source| WriteError::Write { path: folder.to_owned(), source })?;
    let mut notes = Vec::new();
    for file in &files {
        notes.push(format!("wrote {}", path(file).display()));
        let out = OutputFile::create(path(file), None::<&Path>)?;
        out.write_with(|out| file.write(out, raw).map(|note| notes.extend(note)))?;
    }
    Ok(notes)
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
