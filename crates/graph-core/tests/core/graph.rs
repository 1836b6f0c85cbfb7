use graph_core::{Direction::*, Graph, Names};

#[test]
fn repeats_and_reversals_are_one_edge() {
    let graph = Graph::undirected(3, [(0, 1), (1, 0), (0, 1), (1, 2), (2, 2)]).unwrap();
    assert_eq!((graph.edge_count(), graph.loop_count()), (3, 1));
}

#[test]
fn weighted_repeats_add_up_but_the_two_directions_do_not() {
    let edges = [(0, 1, 1.0), (0, 1, 2.0), (1, 0, 3.0), (1, 2, 0.0)];
    let edges_of =
        |direction| Graph::weighted(3, edges, direction).unwrap().edges().collect::<Vec<_>>();
    assert_eq!(edges_of(Undirected), [(0, 1, 3.0)]);
    assert_eq!(edges_of(Directed), [(1, 0, 3.0), (0, 1, 3.0)]);
}

#[test]
fn a_directed_edge_is_heard_by_its_target_only() {
    let graph = Graph::unweighted(2, [(0, 1)], Directed).unwrap();
    assert_eq!((graph.neighbors(0), graph.neighbors(1)), (&[][..], &[0][..]));
    assert_eq!(graph.to_undirected().neighbors(0), [1]);
}

#[test]
fn bad_edges_are_refused_by_position() {
    assert_eq!(
        Graph::undirected(2, [(0, 1), (2, 0)]).unwrap_err().to_string(),
        "edge 1 names node 2, but there are only 2 nodes, counted from 0"
    );
    assert_eq!(
        Graph::weighted(2, [(0, 1, f32::NAN)], Directed).unwrap_err().to_string(),
        "edge 0 has weight NaN; a weight must be finite and not negative"
    );
}

#[test]
fn components_are_numbered_by_first_appearance() {
    let graph = Graph::unweighted(6, [(4, 1), (5, 3), (3, 0), (2, 2)], Directed).unwrap();
    assert_eq!(graph.components(), [0, 1, 2, 0, 1, 0]);
}

#[test]
fn names_are_text_and_keep_their_order() {
    let names = Names::from_iter(["007", "7", "", "007", "鲁迅"]);
    assert_eq!(names.iter().collect::<Vec<_>>(), ["007", "7", "", "鲁迅"]);
    assert_eq!((names.id("鲁迅"), names.id("07")), (Some(3), None));
}
