//! From the label cells of a file to classes and a split.

use std::collections::HashMap;

use graph_core::{Labels, Names, Split};
use unicode_normalization::UnicodeNormalization;

use crate::{
    Place, ReadOptions,
    error::Result,
    table::number::{sorted, without_zero_fraction},
    wording::{counted, listed, quoted},
};

/// The part that a labelled node plays in an evaluation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Part {
    Train,
    Valid,
    Test,
}

impl Part {
    pub const ALL: [Self; 3] = [Self::Train, Self::Valid, Self::Test];

    pub fn parse(cell: &str) -> Option<Self> {
        match cell.to_lowercase().as_str() {
            "train" | "training" | "训练" | "训练集" => Some(Self::Train),
            "valid" | "val" | "validation" | "dev" | "验证" | "验证集" => Some(Self::Valid),
            "test" | "testing" | "测试" | "测试集" => Some(Self::Test),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        ["train", "valid", "test"][self as usize]
    }
}

/// What a file says about the classes of nodes, not yet checked as a whole.
pub(crate) struct LabelRows {
    place: Place,
    options: ReadOptions,
    multi_label: bool,
    /// The header of the column of labels, which is a feature in no table.
    pub column: String,
    /// The cells as written, those that mean "no label" among them.
    cells: Names,
    /// Node, cell and line.
    labels: Vec<(u32, u32, u64)>,
    parts: Vec<(u32, Part, u64)>,
}

impl LabelRows {
    pub fn new(place: &Place, options: &ReadOptions, multi_label: bool) -> Self {
        let (column, cells, labels, parts) = Default::default();
        Self {
            place: place.clone(),
            options: options.clone(),
            multi_label,
            column,
            cells,
            labels,
            parts,
        }
    }

    /// With several labels to a node, `cell` may list them.
    pub fn push(&mut self, node: u32, cell: &str, line: u64) {
        let is_list = self.multi_label && cell.contains([',', ';', '|', '[']);
        for item in cell.split(|c| is_list && matches!(c, ',' | ';' | '|')) {
            let item = item.trim_matches(|c| is_list && matches!(c, '[' | ']' | '\'' | '"' | ' '));
            self.labels.push((node, self.cells.intern(&without_zero_fraction(item)), line));
        }
    }

    pub fn assign(&mut self, node: u32, part: Part, line: u64) {
        self.parts.push((node, part, line));
    }

    /// As [`LabelRows::assign`], from a cell that may also say that the node has no part.
    pub fn assign_written(&mut self, node: u32, cell: &str, line: u64) -> Result<()> {
        const NO_PART: [&str; 4] = ["none", "unlabeled", "unlabelled", "unused"];
        match Part::parse(cell) {
            Some(part) => self.assign(node, part, line),
            None if self.options.is_missing(cell) || NO_PART.contains(&&*cell.to_lowercase()) => {}
            None => {
                return Err(self.place.at(line).invalid(format!(
                    "the split is {}; write train, valid or test, or leave it empty",
                    quoted(cell)
                )));
            }
        }
        Ok(())
    }

    pub fn finish(self, names: &Names, notes: &mut Vec<String>) -> Result<(Labels, Option<Split>)> {
        let classes = self.classes();
        let class_of_cell: Vec<_> = self.cells.iter().map(|cell| classes.id(cell)).collect();
        let given = self.labels.iter();
        let given = given
            .filter_map(|&(node, cell, line)| Some((node, class_of_cell[cell as usize]?, line)));

        let labels = if self.multi_label {
            let pairs: Vec<_> = given.clone().map(|(node, class, _)| (node, class)).collect();
            Labels::multiple(classes, names.len(), &pairs)
        } else {
            let of_nodes = self.one_for_each(
                names,
                given.clone(),
                |class| quoted(classes.name(class)),
                "keep one, or pass --multi-label if a node can have several",
            )?;
            Labels::single(classes, of_nodes)
        };
        let (labelled, classes) = (labels.labelled().len(), labels.classes());
        if classes.len() > 1000 && 2 * classes.len() > labelled && !self.multi_label {
            return Err(self.place.ambiguous(format!(
                "{labelled} labels have {} different values, as ids or measurements would; \
                 name the column of classes with --label-column",
                classes.len()
            )));
        }

        let mut note = format!(
            "{} in {}",
            counted(labelled, "labelled node"),
            counted(classes.len(), "class")
        );
        let blanks = self.cells.iter().filter(|cell| classes.id(cell).is_none()).map(quoted);
        if let count @ 1.. = self.labels.len() - given.count() {
            note +=
                &format!("; {} with {} read as unlabelled", counted(count, "row"), listed(blanks));
        }
        let split = self.split(names, &labels)?;
        if let Some(Split { train, valid, test }) = &split {
            note += &format!(
                "; split {} train, {} valid, {} test",
                train.len(),
                valid.len(),
                test.len()
            );
        }
        notes.push(note);
        notes.extend(lookalikes(classes).map(|[a, b]| {
            format!(
                "{}: {a} and {b} are two classes; if they are one, spell them alike",
                self.place
            )
        }));
        Ok((labels, split))
    }

    /// The cells that name a class, sorted, so that the order of the rows leaves no trace.
    fn classes(&self) -> Names {
        let mut cells: Vec<&str> =
            self.cells.iter().filter(|it| !self.options.is_missing(it)).collect();
        let others: Vec<&str> = cells.iter().copied().filter(|&cell| cell != "-1").collect();
        let is_signed =
            others == ["1"] || others == ["+1"] || others.iter().any(|it| it.starts_with('-'));
        if self.options.missing.is_none() && !is_signed {
            cells = others;
        }
        sorted(cells).into_iter().collect()
    }

    /// The value that each node was given, which repeated rows must agree on.
    fn one_for_each<T: Copy + PartialEq>(
        &self,
        names: &Names,
        given: impl Iterator<Item = (u32, T, u64)>,
        show: impl Fn(T) -> String,
        advice: &str,
    ) -> Result<Vec<Option<T>>> {
        let mut firsts: Vec<Option<(T, u64)>> = vec![None; names.len()];
        for (node, value, line) in given {
            let (first, first_line) = *firsts[node as usize].get_or_insert((value, line));
            if first != value {
                return Err(self.place.at(line).invalid(format!(
                    "{} is {} here but {} on line {first_line}; {advice}",
                    quoted(names.name(node)),
                    show(value),
                    show(first)
                )));
            }
        }
        Ok(firsts.into_iter().map(|first| Some(first?.0)).collect())
    }

    /// Where only held-out nodes are marked, the other labelled nodes are for training.
    fn split(&self, names: &Names, labels: &Labels) -> Result<Option<Split>> {
        if self.parts.is_empty() {
            return Ok(None);
        }
        let show = |part: Part| format!("in {}", part.name());
        let parts = self.one_for_each(names, self.parts.iter().copied(), show, "keep it in one")?;
        let unmarked = (!parts.contains(&Some(Part::Train))).then_some(Part::Train);
        let [train, valid, test] = Part::ALL.map(|part| {
            let labelled = labels.labelled().into_iter();
            labelled.filter(|&node| parts[node as usize].or(unmarked) == Some(part)).collect()
        });
        Ok(Some(Split { train, valid, test }))
    }
}

/// Two classes that differ only in letter case, letter width or a full stop, in quotes.
fn lookalikes(classes: &Names) -> Option<[String; 2]> {
    let mut seen = HashMap::new();
    classes.iter().find_map(|class| {
        let plain = class.trim_end_matches('.').nfkc().collect::<String>().to_lowercase();
        seen.insert(plain, class).map(|other| [other, class].map(quoted))
    })
}
