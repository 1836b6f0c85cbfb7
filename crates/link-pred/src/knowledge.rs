//! Facts, the questions that they answer, and an index from one to the other.

use graph_core::{Csr, CsrView, Direction, Graph, Names, Triplet, Triplets};
use rayon::prelude::*;

/// Distinct facts about entities `0..n`.
///
/// Each fact `(h, r, t)` answers two queries: `(h, r)` with `t`, and `(t, r + R)` with `h`. In a
/// plain graph there is one relation, which is its own inverse.
#[derive(Clone, Debug, PartialEq)]
pub struct Knowledge {
    entities: usize,
    relations: usize,
    is_plain: bool,
    facts: Vec<Triplet>,
}

/// Asks for the tails of an entity under a relation, which may be an inverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Query {
    pub entity: u32,
    pub relation: u32,
}

impl Knowledge {
    /// Sorts the facts and drops repeats.
    ///
    /// # Panics
    /// If an id is out of range.
    pub fn new(entities: usize, relations: usize, facts: Vec<Triplet>) -> Self {
        Self { entities, relations, is_plain: false, facts: Vec::new() }.with(facts)
    }

    /// An undirected graph, whose loops are dropped.
    ///
    /// # Panics
    /// If an id is out of range.
    pub fn plain(entities: usize, edges: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let facts = edges.into_iter().map(|(head, tail)| Triplet { head, relation: 0, tail });
        Self { entities, relations: 1, is_plain: true, facts: Vec::new() }.with(facts.collect())
    }

    /// Other facts about the same entities and relations.
    ///
    /// # Panics
    /// If an id is out of range.
    pub fn with(&self, facts: Vec<Triplet>) -> Self {
        assert!(facts.iter().all(|&fact| self.covers(fact)), "an id is out of range");
        Self { facts: self.distinct(facts), ..*self }
    }

    /// `facts` sorted and without repeats; in a plain graph, without loops and with the lower end first.
    pub fn distinct(&self, mut facts: Vec<Triplet>) -> Vec<Triplet> {
        if self.is_plain {
            facts.retain(|fact| fact.head != fact.tail);
            facts
                .iter_mut()
                .for_each(|it| (it.head, it.tail) = (it.head.min(it.tail), it.head.max(it.tail)));
        }
        facts.par_sort_unstable();
        facts.dedup();
        facts
    }

    /// These facts but for some, given in ascending order.
    pub(crate) fn without(&self, hidden: &[Triplet]) -> Self {
        let rest = self.facts.iter().filter(|fact| hidden.binary_search(fact).is_err());
        Self { facts: rest.copied().collect(), ..*self }
    }

    /// Other facts under the same relations, about so many entities.
    ///
    /// # Panics
    /// If an id is out of range.
    pub fn resized(&self, entities: usize, facts: Vec<Triplet>) -> Self {
        Self { entities, facts: Vec::new(), ..*self }.with(facts)
    }

    /// The position of `fact` among the facts; in a plain graph, whichever end comes first.
    pub fn position(&self, fact: Triplet) -> Option<usize> {
        let Triplet { head, tail, .. } = fact;
        let turned = Triplet { head: head.min(tail), tail: head.max(tail), ..fact };
        self.facts.binary_search(if self.is_plain { &turned } else { &fact }).ok()
    }

    /// Whether the entities and the relation of `fact` are among these.
    pub fn covers(&self, fact: Triplet) -> bool {
        (fact.head.max(fact.tail) as usize) < self.entities
            && (fact.relation as usize) < self.relations
    }

    /// The number of entities.
    pub fn entities(&self) -> usize {
        self.entities
    }

    /// The number of relations.
    pub fn relations(&self) -> usize {
        self.relations
    }

    /// The number of relations with their inverses.
    pub fn directions(&self) -> usize {
        if self.is_plain { 1 } else { 2 * self.relations }
    }

    /// Whether it is an undirected graph without types.
    pub fn is_plain(&self) -> bool {
        self.is_plain
    }

    /// The facts, in ascending order.
    pub fn facts(&self) -> &[Triplet] {
        &self.facts
    }

    /// The inverse of a relation or of an inverse.
    pub fn inverse(&self, relation: u32) -> u32 {
        (relation + self.relations as u32) % self.directions() as u32
    }

    /// The two queries that `fact` answers, each with its answer.
    pub fn queries(&self, Triplet { head, relation, tail }: Triplet) -> [(Query, u32); 2] {
        [
            (Query { entity: head, relation }, tail),
            (Query { entity: tail, relation: self.inverse(relation) }, head),
        ]
    }

    /// The fact that an answer to `query` states.
    pub fn fact(&self, Query { entity, relation }: Query, answer: u32) -> Triplet {
        match (relation as usize) < self.relations {
            true => Triplet { head: entity, relation, tail: answer },
            false => Triplet { head: answer, relation: self.inverse(relation), tail: entity },
        }
    }

    /// The edges without their types or directions.
    pub fn graph(&self) -> Graph {
        let edges = self.facts.iter().map(|fact| (fact.head, fact.tail));
        Graph::unweighted(self.entities, edges, Direction::Undirected).expect("ids in range")
    }

    /// The typed edges that messages travel along.
    pub fn triplets(&self) -> Triplets {
        let back = self.facts.iter().filter(|_| self.is_plain).map(|&it| Triplet {
            head: it.tail,
            tail: it.head,
            ..it
        });
        let facts = self.facts.iter().copied().chain(back).collect();
        Triplets::new(self.entities, Names::numbered(self.relations), facts).expect("ids in range")
    }
}

/// The answers to every query.
#[derive(Clone, Debug)]
pub struct Known {
    /// Entities × relations, holding the answers; each row ascends.
    index: Csr<u32>,
}

impl Known {
    /// Indexes the facts of `knowledge`, and those of `more` that it covers.
    pub fn new(knowledge: &Knowledge, more: &[Triplet]) -> Self {
        let facts = knowledge.facts().iter().chain(more).filter(|&&fact| knowledge.covers(fact));
        let entries = facts
            .flat_map(|&fact| knowledge.queries(fact))
            .map(|(it, answer)| (it.entity, it.relation, answer));
        Self {
            index: Csr::from_entries(knowledge.entities(), knowledge.directions(), entries)
                .sorted(),
        }
    }

    /// For each entity, its relations and inverses with their answers, sorted.
    pub fn edges(&self) -> CsrView<'_, u32> {
        self.index.view()
    }

    /// The answers to `query`, in ascending order.
    pub fn answers(&self, Query { entity, relation }: Query) -> &[u32] {
        let (span, relations) =
            (self.index.view().span(entity as usize), self.index.columns_of(entity as usize));
        let [start, end] =
            [relation, relation + 1].map(|bound| relations.partition_point(|&it| it < bound));
        &self.index.view().values()[span.start + start..span.start + end]
    }

    /// The relations, inverses too, under which `entity` has `answer`.
    pub fn relations_between(&self, entity: u32, answer: u32) -> impl Iterator<Item = u32> {
        let mut relations = self.index.columns_of(entity as usize).to_vec();
        relations.dedup();
        relations.into_iter().filter(move |&relation| {
            self.answers(Query { entity, relation }).binary_search(&answer).is_ok()
        })
    }

    /// Every query that has an answer, in ascending order.
    pub fn queries(&self) -> impl Iterator<Item = Query> {
        (0..self.index.height() as u32).flat_map(move |entity| {
            let groups = self.index.columns_of(entity as usize).chunk_by(|a, b| a == b);
            groups.map(move |group| Query { entity, relation: group[0] })
        })
    }
}
