//! Matching the ids of one file to the nodes of another.

use std::collections::HashMap;

use graph_core::Names;

use crate::{
    LoadError, Place,
    draft::Draft,
    error::Result,
    table::number::without_zero_fraction,
    wording::{counted, listed, quoted},
};

/// The ids of a file, as they are matched to the nodes of the graph.
pub(crate) struct Join {
    /// The number of nodes before this file.
    known: usize,
    adds_nodes: bool,
    has_matched: bool,
    strangers: Names,
    /// The line on which each stranger first appears.
    lines: Vec<u64>,
}

impl Join {
    pub fn new(names: &Names, adds_nodes: bool) -> Self {
        let (strangers, lines) = Default::default();
        Self { known: names.len(), adds_nodes, has_matched: false, strangers, lines }
    }

    pub fn node(&mut self, id: &str, line: u64, names: &mut Names) -> Option<u32> {
        // RDF writes an IRI between angle brackets, and tables may or may not.
        let known = names.id(id).or_else(|| names.id(id.strip_prefix('<')?.strip_suffix('>')?));
        let node = known.or_else(|| self.adds_nodes.then(|| names.intern(id)));
        if node.is_some_and(|node| (node as usize) < self.known) {
            self.has_matched = true;
        } else if self.strangers.intern(id) as usize == self.lines.len() {
            self.lines.push(line);
        }
        node
    }

    /// The note on the ids that are not in the graph, or an error if they show a mistake.
    pub fn finish(self, place: &Place, draft: &mut Draft) -> Result<Option<String>> {
        if self.strangers.is_empty() {
            return Ok(None);
        }
        let nodes = || draft.names.iter().take(self.known);
        if let Some(error) = self.respelt(place, nodes()) {
            return Err(error);
        }
        let examples = listed(self.strangers.iter().map(quoted));
        if !(self.has_matched || (self.adds_nodes && draft.is_addition)) {
            return Err(place.invalid(format!(
                "none of its ids ({examples}) is a node of the graph ({}); \
                 spell them alike, or name their column with --node-column",
                listed(nodes().map(quoted))
            )));
        }
        let count = counted(self.strangers.len(), "id");
        if self.adds_nodes {
            return Ok(Some(format!("{place}: {count} in no edge, kept as isolated: {examples}")));
        }
        draft.unmatched_ids.extend(self.strangers.iter().map(str::to_owned));
        Ok(Some(format!("{place}: {count} not in the graph, left out: {examples}")))
    }

    /// Finds an id that a spreadsheet or pandas has changed by taking it for a number.
    fn respelt<'a>(
        &self,
        place: &Place,
        nodes: impl Iterator<Item = &'a str>,
    ) -> Option<LoadError> {
        // Beside ids that do match, `007` and `7` may well be two nodes.
        let plain = |id: &'_ str| -> String {
            let id = without_zero_fraction(id);
            if self.has_matched {
                id.into_owned()
            } else {
                id.trim_start_matches('0').to_lowercase()
            }
        };
        let strangers: HashMap<String, u32> = self.strangers.iter().map(plain).zip(0..).collect();
        let (node, &stranger) =
            nodes.into_iter().find_map(|node| Some((node, strangers.get(&plain(node))?)))?;
        let id = self.strangers.name(stranger);
        let cause = match id.to_lowercase() == node.to_lowercase() {
            true => "ids are matched in their letter case",
            false => "ids are text, and one file has saved them as numbers",
        };
        Some(place.at(self.lines[stranger as usize]).invalid(format!(
            "no node is called {}, but one is called {}: {cause}; spell them alike in both files",
            quoted(id),
            quoted(node)
        )))
    }
}
