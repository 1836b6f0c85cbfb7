//! SNAP's lists of communities: each line holds the members of one class.

use std::cmp::Reverse;

use crate::{
    draft::Draft,
    error::Result,
    nodes::{Join, LabelRows},
    source::Source,
    text::Text,
    wording::counted,
};

/// Reads every line as a class named by its number. With `largest`, only that many are kept, and
/// a node in several takes the first of them in the file.
pub(crate) fn read(draft: &mut Draft, source: Source, largest: Option<usize>) -> Result<()> {
    let mut labels = LabelRows::new(&source.place, &source.options, largest.is_none());
    let (mut text, mut join) = (Text::new(source)?, Join::new(&draft.names, false));
    let mut communities: Vec<(u64, Vec<u32>)> = Vec::new();
    while let Some((line, members)) = text.next_line()? {
        if !members.starts_with("# ") {
            let ids = members.split([' ', '\t', ',', ';']).filter(|id| !id.is_empty());
            communities
                .push((line, ids.filter_map(|id| join.node(id, line, &mut draft.names)).collect()));
        }
    }
    draft.notes.push(format!(
        "{}: {}, each the members of a class",
        text.place,
        counted(communities.len(), "line")
    ));
    let strangers = join.finish(&text.place, draft)?;
    draft.notes.extend(strangers);

    if let Some(count) = largest {
        communities.sort_by_key(|(_, members)| Reverse(members.len()));
        communities.truncate(count);
        communities.sort_unstable();
    }
    let mut is_labelled = vec![false; draft.names.len()];
    for (line, members) in communities {
        let class = line.to_string();
        for node in members {
            if !std::mem::replace(&mut is_labelled[node as usize], true) || largest.is_none() {
                labels.push(node, &class, line);
            }
        }
    }
    draft.labels = Some(labels);
    Ok(())
}
