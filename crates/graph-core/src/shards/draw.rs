//! Drawing some of the edges into a node.

use std::ops::Range;

use rayon::prelude::*;

use super::{Array, Lists, Shard, Shards, Values};
use crate::mix;

/// The rows that one thread draws at a time.
const RUN: usize = 2_048;

/// The weights that drawn edges get, before they are scaled up for those that were not drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weighing {
    /// Those of [`Shard::weighed`].
    Stored,
    /// `D⁻¹ A`.
    Mean,
    /// The same with a loop added.
    MeanWithLoop,
    /// `Â`, with a loop added.
    Symmetric,
}

/// Which edges are drawn.
///
/// They are evenly spaced in a node's list, from a start that is a hash of the key and the node. So
/// all have the same chance, and none depends on which other nodes are asked for. An added loop is
/// always kept.
#[derive(Clone, Copy, Debug)]
pub struct Draw {
    /// The most for one node.
    pub fanout: usize,
    /// Tells this draw from all others.
    pub key: u64,
    /// Their weights.
    pub weighing: Weighing,
}

/// Sparse rows whose columns are not yet checked.
#[derive(Clone, Debug, Default)]
pub(crate) struct Heard {
    pub(crate) lengths: Vec<u32>,
    pub(crate) ids: Vec<u32>,
    pub(crate) values: Vec<f32>,
    /// Empty unless edges are typed.
    pub(crate) relations: Vec<u32>,
}

impl Heard {
    pub(crate) fn append(mut self, more: Self) -> Self {
        self.lengths.extend(more.lengths);
        self.ids.extend(more.ids);
        self.values.extend(more.values);
        self.relations.extend(more.relations);
        self
    }
}

/// Room for one row that cannot be borrowed.
#[derive(Default)]
struct Scratch(Vec<u32>, Vec<f32>, Vec<u32>);

fn part<'a, T: Copy + Default>(
    array: &'a dyn Array<T>,
    span: Range<usize>,
    scratch: &'a mut Vec<T>,
) -> &'a [T] {
    if let Some(all) = array.borrow_all() {
        return &all[span];
    }
    scratch.resize(span.len(), T::default());
    array.read(span.start, scratch);
    scratch
}

impl Lists<'_> {
    /// The ids, values and relations of a row; the last two may be empty.
    fn row<'a>(
        &'a self,
        row: u32,
        Scratch(ids, values, relations): &'a mut Scratch,
    ) -> (&'a [u32], &'a [f32], &'a [u32]) {
        (
            part(&*self.ids, self.span(row), ids),
            self.values.as_deref().map_or(&[], |all| part(all, self.span(row), values)),
            self.relations.as_deref().map_or(&[], |all| part(all, self.span(row), relations)),
        )
    }
}

impl<'a> Shard<'a> {
    pub(super) fn lists(&self, weighing: Weighing) -> &Lists<'a> {
        let lists = if weighing == Weighing::Stored { &self.weighed } else { &self.edges };
        lists.as_ref().expect("edges of the kind that is asked for")
    }
}

impl Shards<'_> {
    /// The drawn edges into some of its own nodes.
    pub(super) fn draw_own(&self, nodes: &[u32], draw: Draw) -> Heard {
        each_row(nodes, |node, scratch, heard| self.draw_row(node, draw, scratch, heard))
    }

    /// The sparse features of some of its own nodes.
    pub(super) fn own_sparse_rows(&self, nodes: &[u32]) -> Heard {
        each_row(nodes, |node, scratch, heard| {
            let Shard { nodes, features: Values::Sparse(lists), .. } = self.shard_of(node) else {
                return;
            };
            let (ids, values, _) = lists.row(node - nodes.start, scratch);
            heard.ids.extend(ids);
            heard.values.extend(values);
        })
    }

    fn draw_row(
        &self,
        node: u32,
        Draw { fanout, key, weighing }: Draw,
        scratch: &mut Scratch,
        heard: &mut Heard,
    ) {
        let shard = self.shard_of(node);
        let (ids, values, relations) = shard.lists(weighing).row(node - shard.nodes.start, scratch);
        let has_loop = matches!(weighing, Weighing::MeanWithLoop | Weighing::Symmetric)
            && ids.binary_search(&node).is_err();
        let (own, factors) =
            (if has_loop { self.degrees.loop_weight } else { 0.0 }, &self.degrees.factors);
        let of_row = match weighing {
            Weighing::Stored => 1.0,
            Weighing::Symmetric => f64::from(factors[node as usize]),
            _ if values.is_empty() => (ids.len() as f64 + f64::from(own)).recip(),
            _ => values.iter().chain([&own]).map(|&it| f64::from(it)).sum::<f64>().recip(),
        };
        let weight = |id: u32, value: f32, scale: f64| {
            let of_source =
                if weighing == Weighing::Symmetric { factors[id as usize] } else { 1.0 };
            (f64::from(value) * f64::from(of_source) * of_row * scale) as f32
        };

        let (degree, count) = (ids.len() as u64, ids.len().min(fanout) as u64);
        let start = ((mix(key ^ u64::from(node)) >> 32) * degree) >> 32;
        let is_whole = count == degree;
        for at in
            (0..count).map(|at| if is_whole { at } else { (start + at * degree) / count } as usize)
        {
            heard.ids.push(ids[at]);
            heard.values.push(weight(
                ids[at],
                values.get(at).copied().unwrap_or(1.0),
                degree as f64 / count as f64,
            ));
            heard.relations.extend(relations.get(at));
        }
        if has_loop {
            heard.ids.push(node);
            heard.values.push(weight(node, own, 1.0));
        }
    }
}

fn each_row(nodes: &[u32], add: impl Fn(u32, &mut Scratch, &mut Heard) + Sync) -> Heard {
    let some = |nodes: &[u32]| {
        let (mut heard, mut scratch) = (Heard::default(), Scratch::default());
        for &node in nodes {
            let before = heard.ids.len();
            add(node, &mut scratch, &mut heard);
            heard.lengths.push((heard.ids.len() - before) as u32);
        }
        heard
    };
    nodes
        .par_chunks(RUN)
        .map(some)
        .collect::<Vec<_>>()
        .into_iter()
        .fold(Heard::default(), Heard::append)
}
