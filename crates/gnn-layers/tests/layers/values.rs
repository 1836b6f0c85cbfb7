//! What layers compute, and what they must not depend on.

use gnn_layers::*;
use graph_core::{Adjacency, Features, Field, Graph, Loops, Normalization};
use ndarray::{Array1, Array2, ArrayRef2, Axis, array};

use crate::awkward::{NODES, RELATIONS, a_hat, dense, infer, rng, run, typed, typed_from};

/// A few layers of `f32` arithmetic on values near 1.
#[track_caller]
fn assert_close(actual: &ArrayRef2<f32>, expected: &ArrayRef2<f32>) {
    assert_eq!(actual.dim(), expected.dim());
    assert!(
        actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4),
        "{actual} for {expected}"
    );
}

/// The nodes whose features change the output of `target`.
fn influences<L: Layer + 'static>(
    build: impl Fn(&mut Layout) -> L,
    adjacency: &Adjacency,
    target: usize,
) -> Vec<usize> {
    let output = |x| infer(&build, adjacency, Features::Dense(x)).row(target).to_owned();
    let x = dense(adjacency.node_count(), 4);
    let changes = |&node: &usize| {
        let mut changed = x.clone();
        changed.row_mut(node).fill(3.0);
        output(changed) != output(x.clone())
    };
    (0..x.nrows()).filter(changes).collect()
}

fn named(params: &Params, name: &str) -> Array2<f32> {
    params.view(params.layout().find(name).unwrap()).to_owned()
}

#[test]
fn compgcn_correlates_as_the_definition_says() {
    for width in [4, 5] {
        let mut layout = Layout::default();
        let shape = Shape::new(width, 2).unbiased();
        let layer = compgcn(&mut layout, "it", shape, RELATIONS, Composition::Correlation);
        let (params, x) = (Params::new(layout, &mut rng()), dense(NODES, width));
        let y = run(Network::new(layer), &params, &typed(), Features::Dense(x.clone()));
        // The last node is isolated, so only its own term counts.
        let (x, z) = (x.row(NODES - 1), named(&params, "it.relations"));
        let own = Array2::from_shape_fn((1, 3 * width), |(_, k)| match k.checked_sub(2 * width) {
            Some(k) => (0..width).map(|i| x[i] * z[[RELATIONS, (i + k) % width]]).sum(),
            None => 0.0,
        });
        assert_close(&y.select(Axis(0), &[NODES - 1]), &own.dot(&named(&params, "it.weight")));
    }
}

#[test]
fn a_gcn_on_one_edge_averages_its_ends() {
    let mut layout = Layout::default();
    let network = Network::new(Gcn::new(&mut layout, "it", Shape::new(1, 1)));
    let mut params = Params::new(layout, &mut rng());
    params.flat_mut().fill(2.0);
    let a_hat =
        Graph::undirected(3, [(0, 1)]).unwrap().normalized(Normalization::Symmetric, Loops::Add);
    let y = run(network, &params, &a_hat, Features::Dense(array![[1.0], [3.0], [5.0]]));
    assert_eq!(y, array![[6.0], [6.0], [12.0]]);
}

#[test]
fn attention_hears_only_a_node_and_its_neighbours() {
    let (shape, heads) = (Shape::new(4, 6), Heads { count: 2, dropout: Noise::default() });
    assert_eq!(influences(|layout| Gat::new(layout, "it", shape, heads), &a_hat(), 3), [2, 3, 7]);
    assert_eq!(influences(|layout| Gatv2::new(layout, "it", shape, heads), &a_hat(), 3), [2, 3, 7]);
}

#[test]
fn two_relational_layers_hear_two_hops_and_not_three() {
    let path = typed_from(5, &[(0, 1), (2, 1), (2, 3), (3, 4)]);
    let two_layers = |layout: &mut Layout| {
        let [first, second] = ["first", "second"]
            .map(|name| rgcn(layout, name, Shape::new(4, 4), RELATIONS, Sharing::None));
        Stack::new(first).activate(Activation::Tanh, Noise::default()).then(second)
    };
    assert_eq!(influences(two_layers, &path, 0), [0, 1, 2]);
}

#[test]
fn a_relational_table_with_bases_is_the_layer_on_an_identity_matrix() {
    let (typed, shape, sharing) = (typed(), Shape::new(NODES, 3), Sharing::Bases(2));
    let (mut of_table, mut of_layer) = (Layout::default(), Layout::default());
    let table = Network::new(rgcn_table(&mut of_table, "it", shape, (&typed, RELATIONS), sharing));
    let layer = Network::new(rgcn(&mut of_layer, "it", shape, RELATIONS, sharing));
    let by_node = Params::new(of_table, &mut rng());
    let mut by_basis = Params::new(of_layer, &mut rng());
    let v = named(&by_node, "it.weight")
        .into_shape_with_order((NODES, 2, 3))
        .unwrap()
        .permuted_axes([1, 0, 2]);
    let weight = by_basis.layout().find("it.weight").unwrap();
    by_basis.slice_mut(weight).copy_from_slice(&Vec::from_iter(v));
    assert_close(
        &run(table, &by_node, &typed, Features::Absent { nodes: NODES }),
        &run(layer, &by_basis, &typed, Features::Dense(Array2::eye(NODES))),
    );
}

#[test]
fn diffusions_equal_their_dense_formulas() {
    let (a, x) = (a_hat().matrix().to_dense(), dense(NODES, 3));
    let of = |layer: Diffusion| infer(|_| layer, &a_hat(), Features::Dense(x.clone()));
    let page_rank = (0..3).fold(x.clone(), |z, _| a.dot(&z) * 0.8 + &x * 0.2);
    assert_close(&of(Diffusion::page_rank(3, 0.2)), &page_rank);
    assert_close(&of(Diffusion::mean_of_powers(2)), &((&x + a.dot(&x) + a.dot(&a.dot(&x))) / 3.0));
}

#[test]
fn gcnii_equals_its_dense_formula() {
    let mut layout = Layout::default();
    let settings = GcniiSettings { layers: 2, width: 3, alpha: 0.1, lambda: 0.5, dropout: 0.5 };
    let network = Network::new(Gcnii::new(&mut layout, "it", settings));
    let (params, a, x) =
        (Params::new(layout, &mut rng()), a_hat().matrix().to_dense(), dense(NODES, 3));
    let step = |h: &Array2<f32>, l: u8| {
        let (s, beta) = (a.dot(h) * 0.9 + &x * 0.1, (1.0 + 0.5 / f32::from(l)).ln());
        &s * (1.0 - beta) + s.dot(&named(&params, &format!("it{l}.weight"))) * beta
    };
    let expected = step(&step(&x, 1).mapv(|value| value.max(0.0)), 2);
    assert_close(&run(network, &params, &a_hat(), Features::Dense(x)), &expected);
}

fn mobius_bias(b: &Array1<f32>, log_curvature: f32) -> (Network, Params) {
    let mut layout = Layout::default();
    let network = Network::new(MobiusBias::new(&mut layout, "it", b.len()));
    let [bias, theta] = ["it.bias", "it.log_curvature"].map(|name| layout.find(name).unwrap());
    let mut params = Params::new(layout, &mut rng());
    params.view_mut(bias).assign(b);
    params.view_mut(theta).fill(log_curvature);
    (network, params)
}

#[test]
fn a_mobius_bias_equals_the_maps_of_the_poincare_ball() {
    let (c, b, x) = (1.7f32, array![0.3, -0.2, 0.4], dense(NODES, 3));
    let radial = |v: Array1<f32>, f: fn(f32) -> f32| {
        let r = (c * v.dot(&v)).sqrt();
        v * f(r) / r
    };
    let mut expected = x.clone();
    for mut row in expected.rows_mut() {
        let (p, q) = (radial(row.to_owned(), f32::tanh), radial(b.clone(), f32::tanh));
        let [pp, pq, qq] = [p.dot(&p), p.dot(&q), q.dot(&q)].map(|dot| c * dot);
        let sum = (p * (1.0 + 2.0 * pq + qq) + q * (1.0 - pp)) / (1.0 + 2.0 * pq + pp * qq);
        row.assign(&radial(sum, f32::atanh));
    }
    let (network, params) = mobius_bias(&b, c.ln());
    assert_close(&run(network, &params, &a_hat(), Features::Dense(x)), &expected);
}

#[test]
fn a_mobius_bias_and_its_gradient_stay_finite_at_the_boundary() {
    let x =
        Features::Dense(array![[0.0, 0.0], [1e-30, 0.0], [5.0, 0.0], [-5.0, 0.0], [1e30, -1e30]]);
    let batch = Batch::new(Field::whole(&typed_from(5, &[]), 0), &x);
    for (b, log_curvature) in [(0.0, 0.0), (5.0, 0.0), (1e6, 20.0), (1.0, -20.0)] {
        let (mut network, params) = mobius_bias(&array![b, 0.0], log_curvature);
        let (y, mut grads) = (
            network.forward(&params, &batch, Mode::Train { seed: 0, step: 0 }),
            params.zeros_like(),
        );
        assert!(y.values().iter().all(|value| value.is_finite()));
        network.backward(&params, &batch, y, &mut grads);
        assert!(grads.flat().iter().all(|value| value.is_finite()));
    }
}

#[test]
fn batch_norm_learns_the_statistics_that_inference_uses() {
    let mut layout = Layout::default();
    let mut network = Network::new(BatchNorm::new(&mut layout, "it", 3));
    let mut params = Params::new(layout, &mut rng());
    let (mut grads, mut optimizer) =
        (params.zeros_like(), Optimizer::new(Rule::Adam, 0.0, &params));
    let x = dense(NODES, 3) * 4.0 + 7.0;
    let expected = (&x - x.mean_axis(Axis(0)).unwrap()) / x.std_axis(Axis(0), 0.0);
    let x = Features::Dense(x);
    let batch = Batch::new(Field::whole(&a_hat(), 0), &x);
    for step in 0..200 {
        let y = network.forward(&params, &batch, Mode::Train { seed: 0, step });
        assert_close(&y.view(), &expected);
        network.backward(&params, &batch, y, &mut grads);
        optimizer.step(&mut params, &mut grads);
    }
    assert_close(&network.forward(&params, &batch, Mode::Infer).view(), &expected);
}
