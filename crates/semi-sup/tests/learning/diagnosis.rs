use graph_core::Graph;
use ndarray::array;
use semi_sup::{
    Spread, Trial,
    diagnosis::{DepthScore, Probe, Wiring, dirichlet_energy, recommended, sweep_depths},
    splits,
};

use crate::graphs::{Kind, bare, planted, recipe};

#[test]
fn energy_is_the_mean_squared_difference_across_an_edge() {
    let path = Graph::undirected(3, [(0, 1), (1, 2), (2, 2)]).unwrap();
    assert_eq!(dirichlet_energy(&path, array![[0.0, 0.0], [3.0, 4.0], [3.0, 5.0]].view()), 13.0);
}

#[test]
fn a_deep_plain_stack_over_smooths_and_jumps_save_it() {
    let dataset = planted(150, 4, Kind::Dense);
    let trial = Trial { split: splits::stratified(&dataset.labels, 0.3, 0.0, 0), seed: 0 };
    let scores =
        sweep_depths(&dataset, &recipe("model = 'gcn'; epochs = 40"), &[2, 32], &[trial], |_| ())
            .unwrap();
    let [shallow, _, _, deep, _, jumping] = scores[..] else { panic!("two depths, three wirings") };
    assert!(
        deep.energy < shallow.energy / 10.0 && deep.accuracy.mean < jumping.accuracy.mean - 0.2,
        "{scores:?}"
    );
}

#[test]
fn a_deeper_model_is_recommended_only_for_a_gain_beyond_chance() {
    let score = |(layers, mean)| DepthScore {
        layers,
        wiring: Wiring::Plain,
        accuracy: Spread { mean, std: 0.0 },
        energy: 1.0,
    };
    let scores = [(1, 0.7), (2, 0.8), (4, 0.81)].map(score);
    assert_eq!([100, 100_000].map(|nodes| recommended(&scores, nodes).unwrap().layers), [2, 4]);
}

#[test]
fn influence_is_shared_among_exactly_the_nodes_in_reach() {
    let dataset = bare(6, &[(0, 1), (1, 2), (1, 3), (3, 4), (4, 5)], &[(0, 0), (5, 1)]);
    let trial = Trial { split: splits::per_class(&dataset.labels, 1, 0, 0), seed: 0 };
    let hops = Probe::fit(&dataset, &recipe("model = 'gcn'; epochs = 10"), &trial)
        .unwrap()
        .influences_on(0);
    let nodes: Vec<Vec<u32>> =
        hops.iter().map(|hop| hop.iter().map(|it| it.node).collect()).collect();
    assert_eq!(nodes, [vec![0], vec![1], vec![2, 3]]);
    assert!((hops.concat().iter().map(|it| it.share).sum::<f64>() - 1.0).abs() < 1e-9);
    // Both hang on node 1 alone, so they differ only by the roots of their degrees with a loop.
    assert!((hops[2][0].share / hops[2][1].share - 1.5f64.sqrt()).abs() < 1e-4);
}
