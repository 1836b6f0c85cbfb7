//! From a recipe to a network: each model as a composition of layers.

use gnn_layers::{Gcn, Layer, Layout, Linear, Network, Shape, Stack};
use graph_core::{Adjacency, Dataset, Loops, Normalization};

use crate::{Method, Recipe, Start};

/// The weights that a method's layers expect on their blocks.
pub(crate) fn adjacency(dataset: &Dataset, _: &Recipe) -> Adjacency {
    dataset.graph.normalized(Normalization::Symmetric, Loops::Add)
}

/// The network of a trained method, and the layout of its parameters.
pub(crate) fn build(dataset: &Dataset, recipe: &Recipe) -> (Network, Layout) {
    let mut layout = Layout::default();
    (layout.weight_decay, layout.he_init) = (recipe.weight_decay, recipe.init == Start::He);
    let features = &dataset.features;
    let mut width = if features.is_absent() { features.node_count() } else { features.width() };

    let mut stack = Stack::default();
    for depth in 1..=recipe.layers {
        let last = depth == recipe.layers;
        let output = if last { dataset.labels.classes().len() } else { recipe.hidden };
        let (name, shape) =
            (format!("layer{depth}"), Shape { input: width, output, bias: recipe.bias });
        let layer: Box<dyn Layer> = match recipe.model {
            Method::Gcn => Box::new(Gcn::new(&mut layout, &name, shape)),
            _ => Box::new(Linear::new(&mut layout, &name, shape)),
        };
        stack = stack.then(layer);
        if !last {
            stack = stack.activate(recipe.activation, layout.dropout(recipe.dropout));
        }
        layout.weight_decay = recipe.inner_weight_decay.unwrap_or(recipe.weight_decay);
        width = output;
    }
    let network = Network::new(stack)
        .input_dropout(layout.dropout(recipe.input_dropout))
        .edge_dropout(layout.dropout(recipe.edge_dropout));
    (network, layout)
}
