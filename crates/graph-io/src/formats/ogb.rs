//! The folder of an Open Graph Benchmark set for node classification.

use std::path::{Path, PathBuf};

use crate::{
    Place, ReadOptions, Role,
    draft::Draft,
    error::Result,
    limits,
    nodes::{self, Part, Wanted},
    source::Source,
    table::Table,
    text::Text,
    wording::quoted,
};

/// Reads `raw/` and the split beside it, given either folder; only the edges unless `with_nodes`.
pub(crate) fn read(draft: &mut Draft, place: &Place, with_nodes: bool) -> Result<()> {
    let raw = Some(place.path.join("raw")).filter(|raw| raw.is_dir()).unwrap_or(place.path.clone());
    let edges = find(&raw, "edge").ok_or_else(|| {
        place.invalid("is a folder, and not OGB's, which has edge.csv.gz; pass the file of edges")
    })?;
    let mut options =
        ReadOptions { header: Some(false), skip_rows: Some(0), ..ReadOptions::default() };
    draft.read_links(Table::open(Source::open(&edges, Role::Edges, &options)?, &draft.names)?)?;

    if let Some(path) = find(&raw, "num-node-list") {
        let place = Place::file(&path);
        match read_integers(&path, limits::EMPTY_ROWS + draft.links.ends.len())?[..] {
            [(_, nodes)] => draft.number_nodes(nodes as usize, &place)?,
            _ => return Err(place.invalid("lists several graphs; only sets of one graph are read")),
        }
    }
    if !with_nodes {
        return Ok(());
    }
    options.columns.node = Some(nodes::BY_ROW.to_owned());
    for (file, role, wanted) in [
        ("node-feat", Role::Features, Wanted::Features),
        ("node-label", Role::Labels, Wanted::Labels),
    ] {
        if let Some(path) = find(&raw, file) {
            nodes::read(
                draft,
                Table::open(Source::open(&path, role, &options)?, &draft.names)?,
                wanted,
            )?;
        }
    }

    let splits = std::fs::read_dir(raw.join("../split")).into_iter().flatten().flatten();
    let mut splits: Vec<PathBuf> =
        splits.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    splits.sort();
    if let Some((folder, labels)) = splits.get(draft.split_index).zip(draft.labels.as_mut()) {
        draft.has_splits = true;
        for (part, path) in
            Part::ALL.into_iter().filter_map(|part| Some((part, find(folder, part.name())?)))
        {
            for (line, node) in read_integers(&path, draft.names.len())? {
                labels.assign(node, part, line);
            }
        }
    }
    Ok(())
}

fn find(folder: &Path, stem: &str) -> Option<PathBuf> {
    ["csv.gz", "csv"]
        .map(|ending| folder.join(format!("{stem}.{ending}")))
        .into_iter()
        .find(|path| path.is_file())
}

/// The number on each line, which must be below `bound`, with its line.
fn read_integers(path: &Path, bound: usize) -> Result<Vec<(u64, u32)>> {
    let mut text = Text::new(Source::open(path, Role::Nodes, &ReadOptions::default())?)?;
    let mut numbers = Vec::new();
    while let Some((line, cell)) = text.next_line()? {
        let number = cell.parse().ok().filter(|&number: &u32| (number as usize) < bound);
        let problem = || {
            format!("{} is not a whole number below {bound}; download the set again", quoted(cell))
        };
        numbers.push((line, number.ok_or_else(|| Place::file(path).at(line).invalid(problem()))?));
    }
    Ok(numbers)
}
