use graph_core::{
    Direction, Graph,
    Loops::{self, Add, AsGiven},
    Normalization::{self, Row, Symmetric},
};
use ndarray::{Array1, Array2, ArrayRef, Axis, Dimension};
use proptest::{collection::vec, prelude::*};

use crate::sketch::{Sketch, any_sketch, undirected_sketch, unweighted_sketch};

const FORMS: [(Normalization, Loops); 4] =
    [(Symmetric, Add), (Symmetric, AsGiven), (Row, Add), (Row, AsGiven)];

fn dense(sketch: &Sketch, (normalization, loops): (Normalization, Loops)) -> Array2<f32> {
    sketch.graph().normalized(normalization, loops).matrix().to_dense()
}

/// `A` or `A + I`, straight from the stated rules.
fn unnormalized(sketch: &Sketch, loops: Loops) -> Array2<f32> {
    let mut a = Array2::<f32>::zeros((sketch.nodes, sketch.nodes));
    for &(source, target, weight) in &sketch.edges {
        let entry = &mut a[[target as usize, source as usize]];
        *entry = if sketch.weighted { *entry + weight } else { 1.0 };
    }
    if sketch.direction == Direction::Undirected {
        a = Array2::from_shape_fn(a.dim(), |(i, j)| a[[i, j]].max(a[[j, i]]));
    }
    if loops == Add {
        a.diag_mut().mapv_inplace(|weight| if weight == 0.0 { 1.0 } else { weight });
    }
    a
}

/// A few roundings of `f32`, at the size of these values.
fn close<D: Dimension>(a: &ArrayRef<f32, D>, b: &ArrayRef<f32, D>) -> bool {
    a.shape() == b.shape() && a.iter().zip(b).all(|(a, b)| (a - b).abs() <= 1e-5 * (1.0 + b.abs()))
}

/// Gaussian elimination meets only positive pivots exactly if all eigenvalues are positive.
fn is_positive_definite(mut m: Array2<f64>) -> bool {
    (0..m.nrows()).all(|k| {
        let pivot = m.row(k).to_owned();
        for mut row in m.rows_mut().into_iter().skip(k + 1) {
            let factor = row[k] / pivot[k];
            row.scaled_add(-factor, &pivot);
        }
        pivot[k] > 0.0
    })
}

proptest! {
    #[test]
    fn equals_the_dense_definition(sketch in any_sketch()) {
        for form @ (normalization, loops) in FORMS {
            let a = unnormalized(&sketch, loops);
            let power = |p: f32| Array2::from_diag(&a.sum_axis(Axis(1)).mapv(|d| if d > 0.0 { d.powf(p) } else { 0.0 }));
            let expected = match normalization {
                Symmetric => power(-0.5).dot(&a).dot(&power(-0.5)),
                Row => power(-1.0).dot(&a),
            };
            prop_assert!(close(&dense(&sketch, form), &expected));
        }
    }

    #[test]
    fn is_symmetric_for_an_undirected_graph(sketch in undirected_sketch()) {
        for loops in [Add, AsGiven] {
            let a_hat = dense(&sketch, (Symmetric, loops));
            prop_assert_eq!(a_hat.t(), a_hat.view());
        }
    }

    #[test]
    fn has_eigenvalues_from_minus_one_to_one(sketch in undirected_sketch()) {
        for loops in [Add, AsGiven] {
            let a_hat = dense(&sketch, (Symmetric, loops)).mapv(f64::from);
            let bound = Array2::<f64>::eye(sketch.nodes) * (1.0 + 1e-5);
            prop_assert!(is_positive_definite(&bound - &a_hat) && is_positive_definite(&bound + &a_hat));
        }
    }

    #[test]
    fn keeps_the_roots_of_the_degrees(sketch in undirected_sketch()) {
        let roots = unnormalized(&sketch, Add).sum_axis(Axis(1)).mapv(f32::sqrt);
        prop_assert!(close(&dense(&sketch, (Symmetric, Add)).dot(&roots), &roots));
    }

    #[test]
    fn rows_that_have_an_edge_sum_to_one(sketch in any_sketch()) {
        for loops in [Add, AsGiven] {
            let has_edge = unnormalized(&sketch, loops).sum_axis(Axis(1)).mapv(|d| f32::from(d > 0.0));
            prop_assert!(close(&dense(&sketch, (Row, loops)).sum_axis(Axis(1)), &has_edge));
        }
    }

    #[test]
    fn relabelling_nodes_permutes_it(sketch in any_sketch(), mut new in Just(Vec::from_iter(0..12usize)).prop_shuffle()) {
        new.retain(|&node| node < sketch.nodes);
        let edges = sketch.edges.iter().map(|&(a, b, w)| (new[a as usize] as u32, new[b as usize] as u32, w));
        let relabelled = Sketch { edges: edges.collect(), ..sketch };
        for form in FORMS {
            let restored = dense(&relabelled, form).select(Axis(0), &new).select(Axis(1), &new);
            prop_assert!(close(&restored, &dense(&sketch, form)));
        }
    }

    #[test]
    fn edge_order_changes_no_bit(
        (sketch, edges) in any_sketch().prop_flat_map(|s| (Just(s.clone()), Just(s.edges).prop_shuffle()))
    ) {
        let shuffled = Sketch { edges, ..sketch };
        for form in FORMS {
            prop_assert_eq!(dense(&shuffled, form), dense(&sketch, form));
        }
    }

    #[test]
    fn repeats_change_nothing_without_weights(sketch in unweighted_sketch(), count in 0..30usize) {
        let mut repeated = sketch.clone();
        repeated.edges.extend(sketch.edges.iter().cycle().take(count));
        for form in FORMS {
            prop_assert_eq!(dense(&repeated, form), dense(&sketch, form));
        }
    }

    #[test]
    fn existing_loops_change_nothing_where_loops_are_added(sketch in unweighted_sketch()) {
        let mut without = sketch.clone();
        without.edges.retain(|edge| edge.0 != edge.1);
        for normalization in [Symmetric, Row] {
            prop_assert_eq!(dense(&without, (normalization, Add)), dense(&sketch, (normalization, Add)));
        }
    }

    #[test]
    fn with_typical_loops_the_unit_of_the_weights_changes_nothing(sketch in any_sketch()) {
        let edges = sketch.edges.iter().map(|&(a, b, weight)| (a, b, weight / 1000.0));
        let small = Sketch { edges: edges.collect(), ..sketch };
        prop_assert!(close(&dense(&small, (Symmetric, Loops::Typical)), &dense(&sketch, (Symmetric, Loops::Typical))));
    }

    #[test]
    fn an_isolated_node_stays_finite(sketch in any_sketch()) {
        let (last, grown) = (sketch.nodes, Sketch { nodes: sketch.nodes + 1, ..sketch });
        for form in FORMS {
            let a = dense(&grown, form);
            prop_assert!(a.iter().all(|value| value.is_finite()));
            prop_assert_eq!(a.row(last).sum(), f32::from(form.1 == Add));
        }
    }

    #[test]
    fn the_transpose_is_the_adjoint(sketch in any_sketch(), x in vec(-1.0..1.0f32, 12), y in vec(-1.0..1.0f32, 12)) {
        let [x, y] = [x, y].map(|values| Array1::from(values[..sketch.nodes].to_vec()));
        for (normalization, loops) in FORMS {
            let a = sketch.graph().normalized(normalization, loops);
            let forward = a.matrix().to_dense().dot(&x).dot(&y);
            let backward = x.dot(&a.matrix().transposed().view().to_dense().dot(&y));
            prop_assert!((forward - backward).abs() < 1e-4);
        }
    }
}

#[test]
fn a_weighted_loop_keeps_its_weight() {
    let graph = Graph::weighted(2, [(0, 0, 3.0), (0, 1, 1.0)], Direction::Undirected).unwrap();
    assert_eq!(
        graph.normalized(Row, Add).matrix().to_dense(),
        ndarray::array![[0.75, 0.25], [0.5, 0.5]]
    );
}

#[test]
fn extreme_weights_stay_finite() {
    let edges = [(0, 1, f32::MAX), (0, 1, f32::MAX), (0, 2, f32::MAX), (3, 4, 1e-44)];
    for direction in [Direction::Undirected, Direction::Directed] {
        let graph = Graph::weighted(5, edges, direction).unwrap();
        for (normalization, loops) in FORMS {
            assert!(
                graph
                    .normalized(normalization, loops)
                    .matrix()
                    .values()
                    .iter()
                    .all(|w| w.is_finite())
            );
        }
    }
}
