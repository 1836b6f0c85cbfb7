//! All that a few queries reach along typed edges, hop by hop.

use std::ops::Range;

use crate::CsrView;

const UNREACHED: u32 = u32::MAX;

/// A graph whose rows are pairs of a query and an entity that it has reached.
///
/// Rows are in order of their distance, so those within some hops are a prefix. A *fan* is the
/// edges that leave one row under one relation. Every row that has fans also has a loop, whose
/// relation is the one after the last. It is built anew for each batch, and keeps its memory.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    entities: u32,
    /// `query · entities + entity`, for each row; and the row of each such number.
    pairs: Vec<u32>,
    rows: Vec<u32>,
    asked: Vec<u32>,
    sizes: Vec<usize>,
    /// Where the fans of each row start, and where the targets of each fan do.
    fan_starts: Vec<u32>,
    target_starts: Vec<u32>,
    relations: Vec<u32>,
    targets: Vec<u32>,
}

impl Reach {
    /// Spreads from the entity of each `(entity, relation)` query. A row of `edges` holds the
    /// relations of an entity, sorted, with the other end as the value. An entity that only the
    /// last hop would add is left out unless `is_wanted(query, entity)`.
    ///
    /// # Panics
    /// If queries times entities is over `u32::MAX`.
    pub fn spread(
        &mut self,
        edges: CsrView<u32>,
        queries: impl ExactSizeIterator<Item = (u32, u32)>,
        hops: usize,
        is_wanted: impl Fn(usize, u32) -> bool,
    ) {
        self.clear(queries.len(), edges.height());
        for (query, (entity, relation)) in (0..).zip(queries) {
            self.add_row(query * self.entities + entity, relation);
        }
        self.sizes.push(self.pairs.len());
        for hop in 1..=hops {
            for row in self.fan_starts.len() - 1..self.pairs.len() {
                let (query, entity) = self.pair(row);
                self.add_fans(edges, (row, entity), |end| hop < hops || is_wanted(query, end));
            }
            self.sizes.push(self.pairs.len());
        }
    }

    fn clear(&mut self, queries: usize, entities: usize) {
        let pairs = u32::try_from(queries * entities).expect("few enough pairs") as usize;
        self.pairs.drain(..).for_each(|pair| self.rows[pair as usize] = UNREACHED);
        self.rows.resize(pairs.max(self.rows.len()), UNREACHED);
        self.entities = entities as u32;
        self.sizes.clear();
        [&mut self.asked, &mut self.relations, &mut self.targets].into_iter().for_each(Vec::clear);
        for starts in [&mut self.fan_starts, &mut self.target_starts] {
            starts.clear();
            starts.push(0);
        }
    }

    fn add_row(&mut self, pair: u32, asked: u32) {
        self.rows[pair as usize] = self.pairs.len() as u32;
        self.pairs.push(pair);
        self.asked.push(asked);
    }

    fn add_fans(
        &mut self,
        edges: CsrView<u32>,
        (row, entity): (usize, u32),
        is_wanted: impl Fn(u32) -> bool,
    ) {
        let (first, mut open) = (self.pairs[row] - entity, edges.width() as u32);
        self.relations.push(open);
        self.targets.push(row as u32);
        for (relation, end) in edges.row(entity as usize) {
            let pair = first + end;
            if self.rows[pair as usize] == UNREACHED {
                if !is_wanted(end) {
                    continue;
                }
                self.add_row(pair, self.asked[row]);
            }
            if std::mem::replace(&mut open, relation) != relation {
                self.target_starts.push(self.targets.len() as u32);
                self.relations.push(relation);
            }
            self.targets.push(self.rows[pair as usize]);
        }
        self.target_starts.push(self.targets.len() as u32);
        self.fan_starts.push(self.relations.len() as u32);
    }

    /// The number of rows within 0, 1, … hops.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// A number for each row that depends only on its query and entity.
    pub fn keys(&self) -> &[u32] {
        &self.pairs
    }

    /// The position of a row's query, and its entity.
    #[inline]
    pub fn pair(&self, row: usize) -> (usize, u32) {
        ((self.pairs[row] / self.entities) as usize, self.pairs[row] % self.entities)
    }

    /// The row of `entity` for the query at this position, if that reaches it.
    #[inline]
    pub fn row(&self, query: usize, entity: u32) -> Option<usize> {
        let row = self.rows[query * self.entities as usize + entity as usize];
        (row != UNREACHED).then_some(row as usize)
    }

    /// The relation that the query of `row` asks for.
    #[inline(always)]
    pub fn asked(&self, row: usize) -> usize {
        self.asked[row] as usize
    }

    /// The fans of some rows.
    #[inline(always)]
    pub fn fans(&self, rows: Range<usize>) -> Range<usize> {
        self.fan_starts[rows.start] as usize..self.fan_starts[rows.end] as usize
    }

    /// The relation of a fan.
    #[inline(always)]
    pub fn relation(&self, fan: usize) -> usize {
        self.relations[fan] as usize
    }

    /// The rows that some fans lead to.
    #[inline(always)]
    pub fn targets(&self, fans: Range<usize>) -> &[u32] {
        &self.targets
            [self.target_starts[fans.start] as usize..self.target_starts[fans.end] as usize]
    }
}
