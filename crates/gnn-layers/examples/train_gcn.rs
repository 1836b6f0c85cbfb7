//! Trains a two-layer GCN on two triangles joined by an edge, from one label in each.

use gnn_layers::{
    Activation, Batch, CrossEntropy, Gcn, Layout, Mode, Network, Optimizer, Params, Rule, Shape,
    Stack, probabilities,
};
use graph_core::{Features, Field, Graph, GraphError, Labels, Loops, Names, Normalization};
use rand::SeedableRng;

fn main() -> Result<(), GraphError> {
    let graph = Graph::undirected(6, [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 5), (5, 3)])?;
    let a_hat = graph.normalized(Normalization::Symmetric, Loops::Add);
    let labels = Labels::single(
        Names::from_iter(["left", "right"]),
        [Some(0), None, None, None, None, Some(1)],
    );
    let batch = Batch::new(Field::whole(&a_hat, 2), &Features::Absent { nodes: 6 });
    let loss = CrossEntropy::new(&labels, &[0, 5], vec![0, 5]);

    let mut layout = Layout::default();
    let mut network = Network::new(
        Stack::new(Gcn::new(&mut layout, "first", Shape::new(6, 8)))
            .activate(Activation::Relu, layout.dropout(0.2))
            .then(Gcn::new(&mut layout, "second", Shape::new(8, 2))),
    );
    let mut params = Params::new(layout, &mut rand_chacha::ChaCha8Rng::seed_from_u64(0));
    let (mut grads, mut optimizer) =
        (params.zeros_like(), Optimizer::new(Rule::Adam, 0.02, &params));

    for step in 0..50 {
        let logits = network.forward(&params, &batch, Mode::Train { seed: 0, step });
        let evaluation = loss.forward(network.buffers(), logits.view());
        let mut d_logits = network.buffers().zeros(6, 2);
        loss.backward(d_logits.view_mut(), &evaluation, 1.0);
        network.backward(&params, &batch, d_logits, &mut grads);
        optimizer.step(&mut params, &mut grads);
    }

    let mut p = ndarray::Array2::zeros((6, 2));
    probabilities(p.view_mut(), network.forward(&params, &batch, Mode::Infer).view(), false);
    println!("P(left) of each node: {:.2}", p.column(0));
    Ok(())
}
