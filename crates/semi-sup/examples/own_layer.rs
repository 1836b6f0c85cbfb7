//! A layer of one's own: write it, check its gradient, train it.

use gnn_layers::{
    Activation, Epilogue, Grads, Held, Init, Input, Layer, Layout, Linear, Matrix, Param, Pass,
    Shape, Stack, check_gradients,
    kernels::{Add, Set, aggregate, copy_scaled},
};
use graph_core::{Dataset, Features, Field, Graph, Labels, Names};
use rand::SeedableRng;
use semi_sup::{Method, Metric, Model, Recipe, splits};

/// A graph convolution that learns how much more a node should count than its neighbours.
///
/// ```text
/// (1) P = X W + b
/// (2) Y = Â P + ε P      (2a) ∂ε = Σᵢ ∂Yᵢ · Pᵢ      (2b) ∂P = Âᵀ ∂Y + ε ∂Y
/// ```
struct Selfish {
    linear: Linear,
    epsilon: Param,
    p: Option<Matrix>, // sources × d_out
}

impl Selfish {
    fn new(layout: &mut Layout, name: &str, shape: Shape) -> Self {
        let epsilon = layout.weight(&format!("{name}.epsilon"), (1, 1), Init::Constant(0.0));
        Self { linear: Linear::new(layout, name, shape), epsilon, p: None }
    }
}

impl Layer for Selfish {
    fn hops(&self) -> usize {
        1
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let p = self.linear.forward(pass, x, Epilogue::NONE); // (1)
        let mut y = pass.buffers.matrix(pass.destinations(x), p.ncols());
        let plus_own = epilogue.after_blend(1.0, pass.params.slice(self.epsilon)[0], p.view());
        aggregate(y.view_mut(), Set, pass.block().matrix(), p.view(), plus_own); // (2)
        self.p = pass.keep(p);
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let (p, epsilon) =
            (self.p.take().expect("forward comes first"), pass.params.slice(self.epsilon)[0]);
        // The destinations are the first of the sources, so their rows line up.
        d.add(self.epsilon, [d_y.view().iter().zip(p.values()).map(|(d_y, p)| d_y * p).sum()]); // (2a)
        let mut d_p = pass.buffers.matrix(p.nrows(), p.ncols());
        aggregate(d_p.view_mut(), Set, pass.block().transposed(), d_y.view(), Epilogue::NONE); // (2b)
        copy_scaled(d_p.top_mut(pass.destinations(x)), Add, epsilon, d_y.view(), Epilogue::NONE);
        self.linear.backward(pass, x, Held::Owned(d_p), d); // (1)
    }
}

/// Checks the layer and returns its accuracy on two rings of 20 nodes, joined by one edge.
fn check_and_train() -> Result<f64, Box<dyn std::error::Error>> {
    let rings =
        (0..40).flat_map(|node| [1, 3].map(|step| (node, node / 20 * 20 + (node + step) % 20)));
    let graph = Graph::undirected(40, rings.chain([(0, 20)]))?;
    let labels =
        Labels::single(Names::from_iter(["first", "second"]), (0..40).map(|node| Some(node / 20)));
    let dataset = Dataset::new(Names::numbered(40), graph, Features::Absent { nodes: 40 }, labels);

    let layers = |layout: &mut Layout| {
        Stack::new(Selfish::new(layout, "first", Shape::new(40, 8)))
            .activate(Activation::Relu, layout.dropout(0.5))
            .then(Selfish::new(layout, "second", Shape::new(8, 2)))
    };
    let model = Model::new(&dataset, &Recipe::of(Method::Gcn))?.with_layers(&layers);

    let (mut layout, field) = (Layout::default(), Field::around(model.adjacency(), &[0, 25], 2));
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    check_gradients(layers(&mut layout), layout, &field, model.features(), &mut rng)?;

    let split = splits::per_class(&dataset.labels, 4, 0, 0);
    Ok(model.fit(&split, 0)?.prediction.score(Metric::Accuracy, &dataset.labels, &split.test))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("The gradients are right, and the test accuracy is {:.2}.", check_and_train()?);
    Ok(())
}

#[test]
fn the_layer_is_right_and_learns() {
    assert!(check_and_train().unwrap() > 0.8);
}
