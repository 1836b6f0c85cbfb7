//! Asking for the rows of any nodes, whichever process has them.

use std::{
    ops::Range,
    sync::{PoisonError, atomic::Ordering},
};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::{Array, Draw, Heard, Shards, Values};
use crate::Csr;

/// The rows that one thread copies at a time.
const RUN: usize = 1_024;

/// The nodes that the processes want of this one.
struct Requests {
    nodes: Vec<u32>,
    /// How many each wants of this one, and this one of each.
    theirs: Vec<usize>,
    ours: Vec<usize>,
}

impl Shards<'_> {
    /// The drawn edges into `nodes`.
    pub(crate) fn heard(&self, nodes: &[u32], draw: Draw) -> Heard {
        let is_typed = self.own[0].lists(draw.weighing).relations.is_some();
        self.sparse(nodes, is_typed, |own| self.draw_own(own, draw))
    }

    /// The sparse features of the nodes in each of `runs`, end to end.
    pub fn sparse_features<'n>(&self, runs: impl Iterator<Item = &'n [u32]>) -> Csr {
        let each = runs.map(|nodes| self.sparse(nodes, false, |own| self.own_sparse_rows(own)));
        let Heard { lengths, ids, values, .. } = each.fold(Heard::default(), Heard::append);
        Csr::from_lengths(self.kind.width(), &lengths, ids, values)
            .expect("columns within the width")
    }

    /// Fills `into` with the dense features of `nodes`.
    pub fn dense_features(&self, nodes: &[u32], into: &mut [f32]) {
        let width = self.kind.width();
        self.dense(nodes, (width, into), |node| {
            let shard = self.shard_of(node);
            let Values::Dense(values) = &shard.features else { panic!("features are not dense") };
            (&**values, shard.nodes.clone())
        });
    }

    /// The same from a `table` that each process has for its own nodes.
    pub fn rows_of(
        &self,
        (table, width): (&dyn Array<f32>, usize),
        nodes: &[u32],
        into: &mut [f32],
    ) {
        let own = self.own();
        self.dense(nodes, (width, into), |_| (table, own.clone()));
    }

    /// `table_of(node)` is the array that has its row, with the nodes that it is for.
    fn dense<'t>(
        &self,
        nodes: &[u32],
        (width, into): (usize, &mut [f32]),
        table_of: impl Fn(u32) -> (&'t dyn Array<f32>, Range<u32>) + Sync,
    ) {
        let copy = |nodes: &[u32], into: &mut [f32]| {
            nodes.par_chunks(RUN).zip(into.par_chunks_mut(RUN * width)).for_each(
                |(mut nodes, mut into)| {
                    while let Some(&first) = nodes.first() {
                        let (table, held) = table_of(first);
                        let count = nodes
                            .iter()
                            .zip(first..held.end)
                            .take_while(|&(&node, next)| node == next)
                            .count();
                        table.read(
                            (first - held.start) as usize * width,
                            into.split_off_mut(..count * width).expect("a row for each"),
                        );
                        nodes = &nodes[count..];
                    }
                },
            );
        };
        let Some(Requests { nodes: wanted, theirs, ours }) = self.requests(nodes) else {
            return copy(nodes, into);
        };
        let outbox = || self.outbox.lock().unwrap_or_else(PoisonError::into_inner);
        let mut rows = std::mem::take(&mut *outbox());
        let len = wanted.len() * width;
        if rows.len() < len {
            rows.resize(len, 0.0);
        }
        copy(&wanted, &mut rows[..len]);
        let [theirs, ours] =
            [theirs, ours].map(|counts| Vec::from_iter(counts.iter().map(|count| count * width)));
        self.exchange((&rows[..len], &theirs), (into, &ours));
        *outbox() = rows;
    }

    fn sparse(&self, nodes: &[u32], is_typed: bool, answer: impl Fn(&[u32]) -> Heard) -> Heard {
        let Some(Requests { nodes: wanted, theirs, ours }) = self.requests(nodes) else {
            return answer(nodes);
        };
        let sent = answer(&wanted);
        let lengths = self.swapped(&sent.lengths, [&theirs, &ours]);
        let entries = |mut lengths: &[u32], rows: &[usize]| {
            let each =
                rows.iter().map(|&rows| lengths.split_off(..rows).expect("a length for each row"));
            Vec::from_iter(each.map(|own| own.iter().map(|&it| it as usize).sum::<usize>()))
        };
        let counts = [&entries(&sent.lengths, &theirs)[..], &entries(&lengths, &ours)];
        let (ids, values) = (self.swapped(&sent.ids, counts), self.swapped(&sent.values, counts));
        let relations = if is_typed { self.swapped(&sent.relations, counts) } else { Vec::new() };
        Heard { lengths, ids, values, relations }
    }

    /// `None` if this process is alone.
    fn requests(&self, nodes: &[u32]) -> Option<Requests> {
        let ones = Some(vec![1; self.group.size()]).filter(|ones| ones.len() > 1)?;
        debug_assert!(nodes.is_sorted());
        let starts = Vec::from_iter(
            self.bounds.iter().map(|&bound| nodes.partition_point(|&node| node < bound) as u32),
        );
        let ours = Vec::from_iter(starts.windows(2).map(|pair| pair[1] - pair[0]));
        let [theirs, ours] = [self.swapped(&ours, [&ones; 2]), ours]
            .map(|it| Vec::from_iter(it.into_iter().map(|count| count as usize)));
        Some(Requests { nodes: self.swapped(nodes, [&ours, &theirs]), theirs, ours })
    }

    fn swapped<T: Pod>(&self, sent: &[T], [of_sent, of_received]: [&[usize]; 2]) -> Vec<T> {
        let mut received = vec![T::zeroed(); of_received.iter().sum()];
        self.exchange((sent, of_sent), (&mut received, of_received));
        received
    }

    /// Of values of four bytes.
    fn exchange<T: Pod>(
        &self,
        (sent, of_sent): (&[T], &[usize]),
        (received, of_received): (&mut [T], &[usize]),
    ) {
        self.received.fetch_add(
            4 * (received.len() - of_received[self.group.rank()]) as u64,
            Ordering::Relaxed,
        );
        self.group.exchange((cast_slice(sent), of_sent), (cast_slice_mut(received), of_received));
    }
}
