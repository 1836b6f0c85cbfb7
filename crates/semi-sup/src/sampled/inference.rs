//! Exact outputs for every node, one layer at a time and a few nodes at a time.

use std::{borrow::Cow, io};

use gnn_kernels::Buffers;
use gnn_layers::{Batch, Layer, Mode, Network, Params, Stack};
use graph_core::{Array, Field};

use super::Sampled;
use crate::settings::draws;

/// More edges at once would gain nothing.
const MOST_EDGES: usize = 1 << 24;
const BYTES_PER_EDGE: usize = 32;

/// The outputs of a layer, as they are written.
pub trait Table {
    /// Adds some rows.
    fn push(&mut self, rows: &[f32]) -> io::Result<()>;

    /// All that was added.
    fn finish(self: Box<Self>) -> io::Result<Box<dyn Array<f32>>>;
}

/// Where tables are kept. `()` keeps them in memory.
pub trait Spill: Sync {
    /// One for so many values.
    fn table(&self, len: usize) -> io::Result<Box<dyn Table>>;
}

impl Table for Vec<f32> {
    fn push(&mut self, rows: &[f32]) -> io::Result<()> {
        self.extend_from_slice(rows);
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<Box<dyn Array<f32>>> {
        Ok(Box::new(Cow::<[f32]>::Owned(*self)))
    }
}

impl Spill for () {
    fn table(&self, len: usize) -> io::Result<Box<dyn Table>> {
        Ok(Box::new(Vec::with_capacity(len)))
    }
}

/// A row for each node of this process.
#[allow(missing_docs, reason = "described above")]
pub struct Outputs {
    pub values: Box<dyn Array<f32>>,
    pub width: usize,
}

impl Sampled<'_> {
    /// The logits, from all neighbours.
    pub fn logits(self, params: &Params, spill: &dyn Spill) -> io::Result<Outputs> {
        self.outputs_of(self.plan.body().0, params, spill)
    }

    pub(crate) fn outputs_of(
        self,
        body: Stack,
        params: &Params,
        spill: &dyn Spill,
    ) -> io::Result<Outputs> {
        let mut below = None;
        for piece in body.into_pieces() {
            below = Some(self.through(piece, params, below.as_ref(), spill)?);
        }
        Ok(below.expect("at least one layer"))
    }

    fn through(
        self,
        piece: Stack,
        params: &Params,
        below: Option<&Outputs>,
        spill: &dyn Spill,
    ) -> io::Result<Outputs> {
        let (Self { shards, .. }, buffers) = (self, Buffers::default());
        let draws = draws(None, piece.hops(), self.weighing(), (0, 0));
        let (mut network, mut left) = (Network::new(piece).sharing(&buffers), shards.own());
        let (most, mut written): (_, Option<(Box<dyn Table>, usize)>) =
            (self.edges_at_once(below), None);
        // The others may still need this process's rows after it has done its own.
        while shards.group().any(!left.is_empty()) {
            let mut edges = 0;
            let fits = |&node: &u32| {
                let is_first = edges == 0;
                edges += 1 + draws.last().map_or(0, |draw| shards.degree(node, draw.weighing));
                is_first || edges <= most
            };
            let targets = Vec::from_iter(left.clone().take_while(fits));
            left.start += targets.len() as u32;
            let field = Field::sampled(shards, &targets, &draws);
            let batch = match below {
                Some(Outputs { values, width }) => {
                    Batch::filled(field, (*width, &buffers), |nodes, into| {
                        shards.rows_of((&**values, *width), nodes, into)
                    })
                }
                None => Batch::fetched(field, shards, &buffers),
            };
            if !targets.is_empty() {
                let rows = network.forward(params, &batch, Mode::Infer);
                if written.is_none() {
                    written = Some((spill.table(shards.own().len() * rows.ncols())?, rows.ncols()));
                }
                written.iter_mut().try_for_each(|(table, _)| table.push(rows.values()))?;
            }
        }
        let (table, width) = written.expect("every process has a node");
        Ok(Outputs { values: table.finish()?, width })
    }

    /// Each edge may bring a row of input, and one of its projection.
    fn edges_at_once(self, below: Option<&Outputs>) -> usize {
        let (recipe, nodes) = (self.plan.recipe, self.sizes.nodes);
        let input = below.map_or(self.sizes.features / nodes, |it| 4 * it.width);
        // Others ask this process for as many rows again.
        let copies = if self.shards.group().size() > 1 { 3 } else { 1 };
        let (per_row, per_edge) = (
            copies * input + 6 * (recipe.hidden * recipe.heads).max(self.plan.classes),
            BYTES_PER_EDGE + 4 * recipe.heads,
        );
        let with_all_rows = self.memory.saturating_sub(nodes * per_row) / per_edge;
        // In a group, the rows that a process fetches at once are no more than a share of its own.
        let most = if copies > 1 { (self.shards.own().len() / 4).max(1 << 12) } else { MOST_EDGES };
        with_all_rows.max(self.memory / (per_row + per_edge)).min(most)
    }
}
