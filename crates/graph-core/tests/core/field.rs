use graph_core::{Adjacency, Field, Graph, Loops, Normalization, Side};
use ndarray::{Array2, Axis};
use proptest::prelude::*;

use crate::sketch::any_sketch;

fn path(nodes: u32) -> Adjacency {
    let graph = Graph::undirected(nodes as usize, (1..nodes).map(|node| (node - 1, node))).unwrap();
    graph.normalized(Normalization::Symmetric, Loops::Add)
}

/// The product of a field's blocks: targets × all nodes.
fn reach(field: &Field, nodes: usize) -> Array2<f32> {
    let rows: Vec<usize> = field.nodes().iter().map(|&node| node as usize).collect();
    let inputs = Array2::eye(nodes).select(Axis(0), &rows);
    field.blocks().iter().fold(inputs, |x, block| block.matrix().to_dense().dot(&x))
}

#[test]
fn a_field_holds_exactly_the_nodes_in_reach_nearest_first() {
    let field = Field::around(&path(9), &[4], 2);
    assert_eq!((field.nodes(), field.sizes()), (&[4, 3, 5, 2, 6][..], &[5, 3, 1][..]));
}

#[test]
fn layers_share_a_block_once_the_field_stops_growing() {
    let field = Field::around(&path(3), &[0], 5);
    let blocks = field.blocks();
    assert!(blocks[0].is(&blocks[2]) && !blocks[2].is(&blocks[3]));
}

proptest! {
    #[test]
    fn targets_hear_what_they_would_in_the_whole_graph(sketch in any_sketch(), hops in 0..4usize, thin: bool) {
        let a = sketch.graph().normalized(Normalization::Symmetric, Loops::AsGiven);
        let targets: Vec<usize> = (0..sketch.nodes).rev().step_by(4).collect();
        let ids: Vec<u32> = targets.iter().map(|&node| node as u32).collect();
        let [part, whole] = [Field::around(&a, &ids, hops), Field::whole(&a, hops)]
            .map(|field| reach(&if thin { field.thinned(|key| key % 2 == 0, 2.0) } else { field }, sketch.nodes));
        let difference = part - whole.select(Axis(0), &targets);
        prop_assert!(difference.iter().all(|value| value.abs() < 1e-3));
    }

    #[test]
    fn an_edge_has_one_key_on_both_sides_and_in_every_field(sketch in any_sketch()) {
        let a = sketch.graph().normalized(Normalization::Row, Loops::Add);
        let last = sketch.nodes - 1;
        let (part, whole) = (Field::around(&a, &[last as u32], 1), Field::whole(&a, 1));
        let (part, whole) = (part.blocks()[0].edges(), whole.blocks()[0].edges());
        prop_assert_eq!(part.keys(Side::Forward), &whole.keys(Side::Forward)[a.matrix().span(last)]);
        let moved: Vec<u32> = whole.origins().iter().map(|&at| whole.keys(Side::Forward)[at as usize]).collect();
        prop_assert_eq!(moved, whole.keys(Side::Transposed));
    }
}
