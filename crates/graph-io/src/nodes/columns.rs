//! Which columns of a table hold a node's id, its label and its features.

use graph_core::Names;

use super::labels::Part;
use crate::{
    Role,
    error::Result,
    table::{Claims, Meaning, Table, number},
};

/// The node column that stands for the number of the row.
pub(crate) const BY_ROW: &str = "0";

/// What is wanted of a table of nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wanted {
    Labels,
    Features,
    Both,
    /// Features, and labels if it is plain which column holds them.
    Offered,
}

/// The columns of a table of nodes.
pub(super) struct NodeColumns {
    /// `None` where the number of the row is the node.
    pub node: Option<usize>,
    pub label: Option<usize>,
    pub split: Option<usize>,
    /// PyTorch Geometric's `train_mask` and its kin.
    pub masks: Vec<(Part, usize)>,
    pub features: Vec<usize>,
    pub description: String,
}

impl NodeColumns {
    pub fn find(table: &Table, nodes: &Names, wanted: Wanted) -> Result<Self> {
        let (given, mut claims) = (&table.options.columns, Claims::new(table));
        // A table of features need not have the columns that were named for the labels.
        let if_needed = |name: &Option<String>| {
            name.clone().filter(|name| {
                wanted != Wanted::Features
                    || table.role == Role::Nodes
                    || (table.position(name).is_some() && !number::is_one(name))
            })
        };
        let label = claims.take_given(&if_needed(&given.label), "--label-column")?;
        let split = claims.take_given(&if_needed(&given.split), "--split-column")?;
        let node = match given.node.as_deref() {
            None => node_column(&claims, nodes, label.is_some())?.map(|column| claims.take(column)),
            Some(BY_ROW) => None,
            Some(_) => claims.take_given(&given.node, "--node-column")?,
        };
        claims.ignore(claims.indexes());
        let needs_label = label.is_none() && wanted != Wanted::Features;
        let split = split.or_else(|| split_column(&claims, needs_label).map(|it| claims.take(it)));
        let mask = |&column: &usize| {
            Some((Part::parse(table.name(column).to_lowercase().strip_suffix("_mask")?)?, column))
        };
        let masks: Vec<_> = claims.free.iter().filter_map(mask).collect();
        claims.free.retain(|column| mask(column).is_none());
        claims.ignore(display_name(&claims, node));
        let label = match label {
            None => label_column(&mut claims, wanted)?,
            given => given,
        };

        let (label, split) = match wanted {
            Wanted::Features => {
                claims.ignored.extend(label.into_iter().chain(split));
                (None, None)
            }
            _ => (label, split),
        };
        let mut features = std::mem::take(&mut claims.free);
        if wanted == Wanted::Labels {
            claims.ignored.append(&mut features);
        }
        let mut parts = vec![("node", node), ("label", label), ("split", split)];
        parts.extend(masks.iter().map(|&(part, column)| (part.name(), Some(column))));
        let mut description = claims.describe(&parts);
        if node.is_none() {
            description = format!("rows are the nodes from 0; {description}");
        }
        Ok(Self { node, label, split, masks, features, description })
    }
}

/// The column whose cells are the graph's nodes. A number in any column may equal some id by
/// chance, so numbers count only in the first column or under a fitting name.
fn node_column(claims: &Claims, nodes: &Names, has_label: bool) -> Result<Option<usize>> {
    let table = claims.table;
    let Some(&first) = claims.free.first() else { return Ok(None) };
    let (indexes, named) = (claims.indexes(), claims.named(Meaning::Node));
    let after_index = claims.free.iter().copied().find(|it| indexes.binary_search(it).is_err());
    let matches = |column| table.share(column, |cell| nodes.id(cell).is_some());

    let is_unkeyed = named.is_none() && indexes.is_empty() && has_no_ids(claims, has_label);
    if is_unkeyed && nodes.iter().all(is_row_number) {
        return Ok(None);
    }
    if let Some(column) = named.filter(|&column| matches(column) > 0.0) {
        return Ok(Some(column));
    }
    let is_candidate = |&column: &usize| {
        let is_hinted = Meaning::Node.is_hinted_by(table.name(column));
        let may_be_ids = || table.is_distinct(column) && (is_hinted || Some(column) == after_index);
        matches(column) > 0.0 && (column == first || !table.is_numeric(column) || may_be_ids())
    };
    let candidates: Vec<usize> = claims.free.iter().copied().filter(is_candidate).collect();
    if let [index, next, ..] = candidates[..]
        && indexes.contains(&index)
        && matches(next) >= matches(index)
        && claims.free.len() + usize::from(has_label) > 2
    {
        return match Meaning::Node.is_hinted_by(table.name(next)) || matches(next) > matches(index)
        {
            true => Ok(Some(next)),
            false => Err(table.place.ambiguous(format!(
                "the nodes may be in {} or in {}; name their column with --node-column",
                table.title(index),
                table.title(next)
            ))),
        };
    }
    let best = candidates.iter().copied().rev().max_by(|&a, &b| matches(a).total_cmp(&matches(b)));
    let best = best.filter(|&best| table.is_distinct(best) || !candidates.contains(&first));
    Ok(best.or(named).or(Some(first)))
}

fn is_row_number(cell: &str) -> bool {
    number::without_zero_fraction(cell).parse::<u64>().is_ok()
}

/// Whether the table is a bare column of values, or a matrix whose first column cannot be ids.
fn has_no_ids(claims: &Claims, has_label: bool) -> bool {
    let (table, first) = (claims.table, claims.free[0]);
    let is_matrix =
        table.role == Role::Features && claims.free.iter().all(|&it| table.is_numeric(it));
    let mostly_repeats =
        2 * Names::from_iter(table.values(first)).len() <= table.values(first).count();
    (claims.free.len() == 1 && !has_label)
        || (is_matrix && (mostly_repeats || table.share(first, is_row_number) < 1.0))
}

/// The column called `split`, or one that says `train` and `test` and is not needed for labels.
fn split_column(claims: &Claims, needs_label: bool) -> Option<usize> {
    let table = claims.table;
    let holds_parts = |column| table.share(column, |cell| Part::parse(cell).is_some()) > 0.5;
    let is_plainly_named = |column| Meaning::Split.rank(table.name(column)) == Some(0);
    let named = claims.named(Meaning::Split).filter(|&it| is_plainly_named(it) || holds_parts(it));
    if needs_label && claims.free.len() == 1 {
        return named;
    }
    let label = claims.named(Meaning::Label);
    named.or_else(|| claims.free.iter().copied().rfind(|&it| Some(it) != label && holds_parts(it)))
}

/// In Gephi's `Id,Label,…` the label is what a node is called on screen, not its class.
fn display_name(claims: &Claims, node: Option<usize>) -> Option<usize> {
    let table = claims.table;
    let is_called = |column: usize, name: &str| table.name(column).eq_ignore_ascii_case(name);
    let label = claims.free.iter().copied().find(|&column| is_called(column, "label"))?;
    let node = node.filter(|&node| is_called(node, "id"))?;
    let repeats_ids = table.sample.iter().all(|row| row.get(label) == row.get(node));
    let may_be_class = |&column: &usize| {
        column != label
            && Meaning::Name.rank(table.name(column)).is_none()
            && (table.is_text(column) || !table.is_distinct(column))
    };
    let others: Vec<usize> = claims.free.iter().copied().filter(may_be_class).collect();
    // A few classes may all differ by chance, so then Gephi's capital or a likelier column must tell.
    let is_telling = table.values(label).count() >= 8
        || table.name(label) == "Label"
        || others.iter().any(|&column| table.is_text(column) && !table.is_distinct(column));
    let has_alternative = table.options.columns.label.is_some() || !others.is_empty();
    let is_name = table.is_distinct(label) && table.is_text(label);
    (repeats_ids || (is_name && is_telling && has_alternative)).then_some(label)
}

/// Takes the column of labels. Where only features are wanted, it is taken to keep it out of them.
fn label_column(claims: &mut Claims, wanted: Wanted) -> Result<Option<usize>> {
    let table = claims.table;
    if let Some(column) = claims.named(Meaning::Label) {
        // Among features, `y` is a coordinate and `category` may be anything.
        let is_plain = Meaning::Label.rank(table.name(column)).is_some_and(|rank| rank < 4);
        let has_x = claims.free.iter().any(|&other| table.name(other).eq_ignore_ascii_case("x"));
        let is_coordinate = has_x && table.name(column).eq_ignore_ascii_case("y");
        if is_plain || (wanted != Wanted::Features && !is_coordinate) {
            return Ok(Some(claims.take(column)));
        }
    }
    if wanted == Wanted::Features && table.role == Role::Features {
        return Ok(None);
    }
    // LINQS files have no header, and end each row of numbers with the name of a class.
    let is_text = |&column: &usize| table.is_text(column);
    let is_linqs = table.header.is_none()
        && claims.free.iter().position(is_text).is_some_and(|at| at + 1 == claims.free.len());
    let is_aside = |column: usize| {
        let name = table.name(column);
        Meaning::Name.rank(name).is_some()
            || Meaning::Node.is_hinted_by(name)
            || table.values(column).next().is_none()
    };
    let is_choice =
        |column: &usize| !is_aside(*column) && (wanted != Wanted::Offered || is_text(column));
    let choices: Vec<usize> = claims.free.iter().copied().filter(is_choice).collect();
    let column = match (&claims.free[..], &choices[..]) {
        (free, _) if is_linqs => free.last().copied(),
        _ if wanted == Wanted::Features => return Ok(None),
        (_, [only]) => Some(*only),
        ([only], _) if wanted != Wanted::Offered => Some(*only),
        _ => claims.hinted(Meaning::Label),
    };
    match column {
        Some(column) => Ok(Some(claims.take(column))),
        None if wanted == Wanted::Offered => Ok(None),
        None if claims.free.is_empty() => Err(table.place.invalid(
            "has no column of labels beside the nodes; if its cells were not told apart, pass --separator",
        )),
        None => Err(table.place.ambiguous(format!(
            "cannot tell which of {} holds the labels; name it with --label-column{}",
            table.titles(&claims.free),
            match table.header {
                Some(_) => "",
                None => ", or pass --format labels=communities if each line lists one class",
            }
        ))),
    }
}
