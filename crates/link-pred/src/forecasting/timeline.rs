//! Facts in order of time.

use graph_core::Triplet;

use crate::Knowledge;

/// The distinct facts of each time that has any. Times count steps, such as days.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    /// Sorted.
    facts: Vec<(i64, Triplet)>,
}

impl FromIterator<(i64, Triplet)> for Timeline {
    fn from_iter<I: IntoIterator<Item = (i64, Triplet)>>(facts: I) -> Self {
        let mut facts = Vec::from_iter(facts);
        facts.sort_unstable();
        facts.dedup();
        Self { facts }
    }
}

impl Timeline {
    /// Each fact with its time, the earliest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (i64, Triplet)> + Clone {
        self.facts.iter().copied()
    }

    /// The first time and the last.
    pub fn span(&self) -> Option<(i64, i64)> {
        Some((self.facts.first()?.0, self.facts.last()?.0))
    }

    /// Each time, with its facts.
    pub fn snapshots(&self) -> impl DoubleEndedIterator<Item = (i64, Vec<Triplet>)> {
        snapshots(&self.facts)
    }

    /// The facts of the last `count` times before `time`, the earliest first.
    pub fn before(&self, time: i64, count: usize) -> Vec<Vec<Triplet>> {
        let earlier = &self.facts[..self.facts.partition_point(|it| it.0 < time)];
        let mut last: Vec<_> =
            snapshots(earlier).rev().take(count).map(|(_, facts)| facts).collect();
        last.reverse();
        last
    }

    /// These facts and those of `more` that `knowledge` covers.
    pub fn and(&self, more: &Self, knowledge: &Knowledge) -> Self {
        self.iter().chain(more.iter().filter(|it| knowledge.covers(it.1))).collect()
    }

    /// Takes away the last times, as few as hold `count` facts, but leaves at least two.
    pub(crate) fn split_off(&mut self, count: usize) -> Self {
        let (mut end, least) =
            (self.facts.len(), self.snapshots().take(2).map(|it| it.1.len()).sum());
        for same in self.facts[least..].chunk_by(|a, b| a.0 == b.0).rev() {
            if self.facts.len() - end < count {
                end -= same.len();
            }
        }
        Self { facts: self.facts.split_off(end) }
    }
}

fn snapshots(facts: &[(i64, Triplet)]) -> impl DoubleEndedIterator<Item = (i64, Vec<Triplet>)> {
    facts.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|it| it.1).collect()))
}
