//! NumPy's `.npz` archives: one array, one SciPy sparse matrix, or a whole graph.

use std::io::{Cursor, Read};

use graph_core::Names;
use zip::ZipArchive;

use super::{
    arrays::{self, Sparse},
    npy::Array,
};
use crate::{
    LoadError, Place, ReadOptions, Role,
    draft::Draft,
    error::Result,
    nodes::{Part, Wanted},
    source::Source,
    wording::{counted, listed, quoted},
};

const EDGES: &[&str] = &["edges", "edge_index"];
const FEATURES: &[&str] = &["node_features", "features", "node_feat", "x"];
const LABELS: &[&str] = &["node_labels", "labels", "node_label", "y"];
const MASKS: [&[&str]; 3] = [
    &["train_masks", "train_mask"],
    &["val_masks", "val_mask", "valid_mask"],
    &["test_masks", "test_mask"],
];

pub(crate) struct Npz {
    place: Place,
    options: ReadOptions,
    archive: ZipArchive<Cursor<Vec<u8>>>,
    keys: Vec<String>,
}

impl Npz {
    pub fn open(mut source: Source) -> Result<Self> {
        let archive = source.read_zip()?;
        let keys = archive
            .file_names()
            .filter_map(|name| Some(name.ok()?.strip_suffix(".npy")?.to_owned()));
        Ok(Self { keys: keys.collect(), place: source.place, options: source.options, archive })
    }

    /// Reads the edges, and any features, labels and masks beside them.
    pub fn read_graph(mut self, draft: &mut Draft) -> Result<()> {
        let notes_before = draft.notes.len();
        if let Some(matrix) =
            self.sparse("adj_")?.map_or_else(|| self.sparse(""), |it| Ok(Some(it)))?
        {
            arrays::read_adjacency(draft, matrix)?;
        } else {
            let edges = self.named_or_only(EDGES)?.ok_or_else(|| self.lacks("edges", EDGES))?;
            arrays::read_edges(draft, edges, Role::Edges, &self.options)?;
        }
        if self.keys.len() > 1 {
            self.read_features(draft, false)?;
            self.read_labels(draft)?;
        }
        if let Some(names) = self.optional_texts("node_names").map(Names::from_iter)
            && names.len() == draft.names.len()
        {
            draft.names = names;
        }
        self.join_notes(draft, notes_before);
        Ok(())
    }

    pub fn read_nodes(mut self, draft: &mut Draft, wanted: Wanted) -> Result<()> {
        if wanted != Wanted::Labels && !self.read_features(draft, true)? {
            return Err(self.lacks("features", FEATURES));
        }
        if wanted != Wanted::Features && !self.read_labels(draft)? {
            return Err(self.lacks("labels", LABELS));
        }
        Ok(())
    }

    /// One line for the file, in place of one for each array.
    fn join_notes(&self, draft: &mut Draft, from: usize) {
        let prefix = format!("{}: ", self.place);
        let parts: Vec<_> =
            draft.notes.drain(from..).map(|note| note.replacen(&prefix, "", 1)).collect();
        draft.notes.push(prefix + &parts.join("; "));
    }

    /// Tells whether there were any. A matrix without a name counts if it `may_be_unnamed`.
    fn read_features(&mut self, draft: &mut Draft, may_be_unnamed: bool) -> Result<bool> {
        for prefix in ["attr_"].into_iter().chain(may_be_unnamed.then_some("")) {
            if let Some(matrix) = self.sparse(prefix)? {
                return arrays::read_sparse_features(draft, matrix).map(|()| true);
            }
        }
        let Some(array) = self.named_or_only(FEATURES)? else { return Ok(false) };
        arrays::read_features(draft, &array).map(|()| true)
    }

    /// Tells whether there were any.
    fn read_labels(&mut self, draft: &mut Draft) -> Result<bool> {
        let Some(array) = self.named_or_only(LABELS)? else { return Ok(false) };
        let class_names = self.optional_texts("class_names").unwrap_or_default();
        arrays::read_labels(draft, &array, &class_names, &self.options)?;

        let (nodes, index) = (draft.names.len(), draft.split_index);
        for (part, keys) in Part::ALL.into_iter().zip(MASKS) {
            let Some(masks) = self.named(keys)? else { continue };
            let (splits, [split_stride, node_stride]) = match masks.sides()? {
                (splits, columns) if columns == nodes => (splits, [nodes, 1]),
                (rows, splits) if rows == nodes => (splits, [1, splits]),
                _ => {
                    return Err(self
                        .place
                        .invalid(format!("its {} are not of {nodes} nodes", keys[0])));
                }
            };
            if index >= splits {
                let splits = counted(splits, "split");
                return Err(self
                    .place
                    .invalid(format!("has {splits}, counted from 0; pass a lower --split-index")));
            }
            draft.has_splits = true;
            let members = (0..nodes)
                .filter(|node| masks.number(index * split_stride + node * node_stride) != 0.0);
            if let Some(labels) = &mut draft.labels {
                members.for_each(|node| labels.assign(node as u32, part, node as u64 + 1));
            }
        }
        Ok(true)
    }

    /// The SciPy matrix whose keys start with `prefix`.
    fn sparse(&mut self, prefix: &str) -> Result<Option<Sparse>> {
        let Some(shape) = self.named(&[&format!("{prefix}shape")])? else { return Ok(None) };
        let format = self.optional_texts(&format!("{prefix}format")).unwrap_or_default().concat();
        let place = self.place.clone();
        let damaged = |cause: &str| place.damaged("as a sparse matrix", cause);
        let mut part = |key: &str| {
            self.named(&[&format!("{prefix}{key}")])?.ok_or_else(|| damaged(&format!("no {key}")))
        };
        let values = part("data")?;
        let entries = match format.as_str() {
            "" | "csr" => Sparse::expand(&part("indptr")?, &part("indices")?, &values)?,
            "csc" => {
                let entries = Sparse::expand(&part("indptr")?, &part("indices")?, &values)?;
                entries.into_iter().map(|(j, i, value)| (i, j, value)).collect()
            }
            "coo" => {
                let (rows, columns) = (part("row")?.indices()?, part("col")?.indices()?);
                if [rows.len(), columns.len()] != [values.len(); 2] {
                    return Err(damaged("its rows, columns and values differ in number"));
                }
                let entries = rows.into_iter().zip(columns).zip(values.numbers());
                entries.map(|((i, j), value)| (i, j, value as f32)).collect()
            }
            other => {
                return Err(
                    place.invalid(format!("is a {} matrix; save it after tocsr()", quoted(other)))
                );
            }
        };
        match shape.indices()?[..] {
            [rows, columns] => {
                Sparse::new(&place, [rows as usize, columns as usize], entries).map(Some)
            }
            _ => Err(damaged("its shape has not two sides")),
        }
    }

    fn named(&mut self, keys: &[&str]) -> Result<Option<Array>> {
        let Some(key) = keys.iter().find(|&key| self.keys.iter().any(|own| own == key)) else {
            return Ok(None);
        };
        let damaged = |error: &dyn std::fmt::Display| self.place.damaged("as a zip archive", error);
        let entry = self.archive.by_name(&format!("{key}.npy")).map_err(|error| damaged(&error))?;
        let declared = entry.size();
        // One more byte is asked for, since only the end of an entry checks its checksum.
        let mut entry = entry.take(declared.saturating_add(1));
        let array = Array::read(&mut entry, &self.place)?;
        std::io::copy(&mut entry, &mut std::io::sink()).map_err(|error| damaged(&error))?;
        Ok(Some(array))
    }

    fn named_or_only(&mut self, keys: &[&str]) -> Result<Option<Array>> {
        match &self.keys.clone()[..] {
            [only] => self.named(&[only]),
            _ => self.named(keys),
        }
    }

    /// Names are often pickled objects, which are never read; the data is whole without them.
    fn optional_texts(&mut self, key: &str) -> Option<Vec<String>> {
        Some(self.named(&[key]).ok()??.texts())
    }

    fn lacks(&self, what: &str, keys: &[&str]) -> LoadError {
        self.place.invalid(format!(
            "has no {what} among its arrays ({}); save them under the name {}",
            listed(self.keys.iter().map(|key| quoted(key))),
            keys[0]
        ))
    }
}
