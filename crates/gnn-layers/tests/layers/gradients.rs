//! Every layer against finite differences.

use gnn_layers::*;
use graph_core::{Adjacency, Features, Field, Loops, Normalization};

use crate::awkward::{NODES, RELATIONS, a_hat, dense, plain, rng, typed};

const WIDTH: usize = 4;

/// On the whole graph and on a field that shrinks with each hop.
#[track_caller]
fn check_on<L: Layer + 'static>(
    adjacency: &Adjacency,
    features: &Features,
    build: &impl Fn(&mut Layout) -> L,
) {
    let hops = build(&mut Layout::default()).hops();
    for field in [Field::whole(adjacency, hops), Field::around(adjacency, &[8, 1, 5], hops)] {
        let mut layout = Layout::default();
        assert_eq!(
            check_gradients(build(&mut layout), layout, &field, features, &mut rng()),
            Ok(())
        );
    }
}

/// With dense and with sparse features.
#[track_caller]
fn check<L: Layer + 'static>(adjacency: &Adjacency, build: impl Fn(&mut Layout) -> L) {
    let sparse = Features::from_dense(dense(NODES, WIDTH).mapv(|x| if x > 0.3 { x } else { 0.0 }));
    assert!(matches!(sparse, Features::Sparse(_)));
    for features in [Features::Dense(dense(NODES, WIDTH)), sparse] {
        check_on(adjacency, &features, &build);
    }
}

fn to(output: usize) -> Shape {
    Shape::new(WIDTH, output)
}

fn heads(layout: &mut Layout, count: usize) -> Heads {
    Heads { count, dropout: layout.dropout(0.3) }
}

#[test]
fn linear() {
    check(&a_hat(), |layout| Linear::new(layout, "it", to(3)));
    check_on(&a_hat(), &Features::Absent { nodes: NODES }, &|layout| {
        Linear::new(layout, "it", Shape::new(NODES, 3))
    });
}

#[test]
fn gcn_in_both_orders_and_as_sgc() {
    for shape in [to(2), to(2).unbiased(), to(9)] {
        for hops in [1, 3] {
            check(&a_hat(), |layout| Gcn::new(layout, "it", shape).power(hops));
        }
    }
}

#[test]
fn a_stack_with_each_activation_and_dropout() {
    for activation in [Activation::Identity, Activation::Relu, Activation::Tanh, Activation::Elu] {
        check(&a_hat(), |layout| {
            Stack::new(Gcn::new(layout, "first", to(5)))
                .activate(activation, layout.dropout(0.4))
                .then(Gcn::new(layout, "second", Shape::new(5, 2)))
        });
    }
}

#[test]
fn gat() {
    check(&a_hat(), |layout| {
        let heads = heads(layout, 2);
        Stack::new(Gat::new(layout, "it", to(6), heads)).then(HeadMean(2))
    });
}

#[test]
fn gatv2() {
    check(&a_hat(), |layout| {
        let heads = heads(layout, 2);
        Gatv2::new(layout, "it", to(6), heads)
    });
}

#[test]
fn graph_sage() {
    for aggregator in [Aggregator::Mean, Aggregator::Max] {
        check(&plain(Normalization::Row, Loops::AsGiven), |layout| {
            sage(layout, "it", to(3), aggregator)
        });
    }
}

#[test]
fn relational_layers_with_each_sharing() {
    let typed = typed();
    for sharing in [Sharing::None, Sharing::Bases(2), Sharing::Blocks(2)] {
        check(&typed, |layout| rgcn(layout, "it", to(6), RELATIONS, sharing));
        check_on(&typed, &Features::Absent { nodes: NODES }, &|layout| {
            rgcn_table(layout, "it", Shape::new(NODES, 3), (&typed, RELATIONS), sharing)
        });
    }
}

#[test]
fn compgcn_with_each_composition() {
    for composition in [Composition::Subtraction, Composition::Product, Composition::Correlation] {
        check(&typed(), |layout| compgcn(layout, "it", to(3), RELATIONS, composition));
    }
}

#[test]
fn a_convolution_of_patches() {
    for (patch, padding) in [((2, 2), 0), ((2, 3), 1)] {
        let patches = Patches { image: (2, 3), patch, padding };
        check_on(&a_hat(), &Features::Dense(dense(NODES, WIDTH)), &|layout| {
            let filters = Linear::new(layout, "filters", Shape::new(patches.size(), 3).unbiased());
            Stack::new(Linear::new(layout, "image", to(6)))
                .then(patches)
                .then(LinearNorm::new(filters, BatchNorm::new(layout, "norm", 3)))
                .then(Regrouped(Linear::new(layout, "joined", Shape::new(3 * patches.count(), 2))))
        });
    }
}

#[test]
fn gelu_and_the_leaky_activation() {
    check(&a_hat(), |layout| {
        let first = Stack::new(Linear::new(layout, "it", to(5))).then(Gelu);
        first
            .then(Linear::new(layout, "next", Shape::new(5, 3)))
            .activate(Activation::Leaky, layout.dropout(0.2))
    });
}

#[test]
fn hyperbolic_layers_inside_the_ball_and_at_its_edge() {
    check(&plain(Normalization::Row, Loops::Add), |layout| hgcn(layout, "it", to(3)));
    for scale in [0.0, 0.01, 2.0, 10.0] {
        let features = Features::Dense(dense(NODES, WIDTH) * scale);
        check_on(&a_hat(), &features, &|layout| MobiusBias::new(layout, "it", WIDTH));
    }
}

#[test]
fn diffusion_and_dropped_nodes() {
    check(&a_hat(), |_| Diffusion::page_rank(3, 0.2));
    check(&a_hat(), |layout| Biased(Diffusion::mean_of_powers(2), Some(layout.bias("it", WIDTH))));
    check(&a_hat(), |layout| DropNodes(layout.dropout(0.5)));
}

#[test]
fn gcnii() {
    let settings = GcniiSettings { layers: 3, width: WIDTH, alpha: 0.2, lambda: 1.5, dropout: 0.2 };
    check(&a_hat(), |layout| Gcnii::new(layout, "it", settings));
}

#[test]
fn residuals_and_jumps() {
    check(&a_hat(), |layout| Residual::new(Gcn::new(layout, "it", to(WIDTH)), None));
    for join in [Join::Concat, Join::Max] {
        check(&a_hat(), |layout| Jump::new(Gcn::new(layout, "it", to(WIDTH)), join));
    }
}

#[test]
fn normalisation() {
    check(&a_hat(), |layout| LayerNorm::new(layout, "it", WIDTH));
    check(&a_hat(), |layout| BatchNorm::new(layout, "it", WIDTH));
}

#[test]
fn the_checker_names_a_wrong_gradient() {
    struct Twice(Linear);
    impl Layer for Twice {
        fn hops(&self) -> usize {
            0
        }
        fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
            self.0.forward(pass, x, epilogue)
        }
        fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
            (0..2).for_each(|_| self.0.backward(pass, x, d_y.lend(), d));
        }
    }
    let mut layout = Layout::default();
    let layer = Twice(Linear::new(&mut layout, "it", to(2)));
    let (field, features) = (Field::whole(&a_hat(), 0), Features::Dense(dense(NODES, WIDTH)));
    let mismatch = check_gradients(layer, layout, &field, &features, &mut rng()).unwrap_err();
    assert_eq!(mismatch.name, "it.weight");
}
