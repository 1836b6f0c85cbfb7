//! Telling held-out edges of a plain graph from as many pairs that are no edge.

use graph_core::{Graph, Triplet};
use rand::RngExt;
use serde::Serialize;

use crate::{Knowledge, Known, LinkError, Query, Scores, batches::stream, ranking::check_numbers};

/// The ROC-AUC of a model and of two counts of shared neighbours, on the same pairs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PairScores {
    /// The model's.
    pub roc_auc: f64,
    /// By the number of neighbours that the two share.
    pub common_neighbours: f64,
    /// The same, each counting `1 / ln(its degree)` (Adamic & Adar 2003).
    pub adamic_adar: f64,
}

/// Sets `edges` against uniform pairs that are not `known`, which are the same on every run. An
/// edge that `knowledge` does not cover scores lowest.
pub fn evaluate_pairs(
    model: &impl Scores,
    knowledge: &Knowledge,
    known: &Known,
    edges: &[Triplet],
) -> Result<PairScores, LinkError> {
    let (mut rng, count) = (stream(0, 4, edges.len() as u64), knowledge.entities() as u32);
    let query = |entity| Query { entity, relation: 0 };
    // A graph that is nearly complete has few other pairs to find.
    let drawn = std::iter::repeat_with(|| (rng.random_range(0..count), rng.random_range(0..count)))
        .take(100 * edges.len());
    let others = drawn
        .filter(|&(a, b)| a != b && known.answers(query(a)).binary_search(&b).is_err())
        .take(edges.len());
    let covered =
        edges.iter().filter(|&&edge| knowledge.covers(edge)).map(|edge| (edge.head, edge.tail));
    let (mut pairs, graph) = (Vec::from_iter(covered), knowledge.graph());
    let positives = pairs.len();
    pairs.extend(others);

    let both_ways: Vec<(Query, u32)> =
        pairs.iter().flat_map(|&(a, b)| [(query(a), b), (query(b), a)]).collect();
    let scores = model.score(&both_ways);
    check_numbers(&scores)?;
    let area = |score: &dyn Fn(usize) -> f32| {
        let unseen = std::iter::repeat_n((f32::MIN, true), edges.len() - positives);
        semi_sup::roc_auc(
            (0..pairs.len()).map(|at| (score(at), at < positives)).chain(unseen).collect(),
        )
        .unwrap_or(f64::NAN)
    };
    Ok(PairScores {
        roc_auc: area(&|at| scores[2 * at] + scores[2 * at + 1]),
        common_neighbours: area(&|at| shared(&graph, pairs[at]).count() as f32),
        adamic_adar: area(&|at| {
            shared(&graph, pairs[at])
                .map(|it| (graph.neighbors(it).len() as f32).ln().recip())
                .sum()
        }),
    })
}

fn shared(graph: &Graph, (a, b): (u32, u32)) -> impl Iterator<Item = u32> {
    let (few, many) =
        if graph.neighbors(a).len() < graph.neighbors(b).len() { (a, b) } else { (b, a) };
    graph.neighbors(few).iter().copied().filter(move |&other| graph.has_edge(other, many))
}
