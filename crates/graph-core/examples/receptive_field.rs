//! Normalises a small graph and prints the blocks that one node can see in two hops.

use graph_core::{Field, Graph, GraphError, Loops, Names, Normalization};

fn main() -> Result<(), GraphError> {
    let mut names = Names::default();
    let pairs = [("ann", "bo"), ("bo", "cy"), ("bo", "di"), ("di", "ed"), ("ed", "flo")];
    let edges = pairs.map(|(a, b)| (names.intern(a), names.intern(b)));
    let a_hat =
        Graph::undirected(names.len(), edges)?.normalized(Normalization::Symmetric, Loops::Add);

    let field = Field::around(&a_hat, &[names.intern("ann")], 2);
    for (layer, block) in (1..).zip(field.blocks()) {
        let sources: Vec<&str> = block.nodes().iter().map(|&node| names.name(node)).collect();
        println!("layer {layer}: {sources:?} → {:?}", &sources[..block.destinations()]);
        println!("{:.2}", block.matrix().to_dense());
    }
    Ok(())
}
