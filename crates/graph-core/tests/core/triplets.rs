use graph_core::{Names, Triplet, Triplets};

/// 0 and 1 both stand in relation 0 to 2, and 2 in relation 1 to 0.
fn facts() -> Triplets {
    let facts = [(0, 0, 2), (1, 0, 2), (2, 1, 0), (0, 0, 2)];
    let facts = facts.map(|(head, relation, tail)| Triplet { head, relation, tail });
    Triplets::new(3, Names::from_iter(["in", "has"]), facts.to_vec()).unwrap()
}

#[test]
fn an_inverse_relation_reverses_its_edges() {
    assert_eq!(facts().with_inverses().count(), 6);
    assert_eq!(facts().graph_of(0).neighbors(2), [0, 1]);
    assert_eq!(facts().graph_of(2).neighbors(1), [2]);
}

#[test]
fn a_node_hears_the_mean_of_each_relation() {
    let adjacency = facts().adjacency();
    assert_eq!(adjacency.matrix().row(2).collect::<Vec<_>>(), [(0, 0.5), (1, 0.5), (0, 1.0)]);
    assert_eq!(adjacency.relations().unwrap()[adjacency.matrix().span(2)], [0, 0, 3]);
}
