//! A graph with a loop, a hub, one-way edges and an isolated node, and ways to run a layer on it.

use gnn_layers::{Batch, Layer, Layout, Mode, Network, Params};
use graph_core::{
    Adjacency, Direction, Features, Field, Graph, Loops, Names, Normalization, Triplet, Triplets,
};
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const NODES: usize = 9;
/// Inverses included.
pub const RELATIONS: usize = 4;
const EDGES: [(u32, u32); 11] =
    [(0, 1), (1, 0), (2, 1), (3, 1), (1, 1), (4, 2), (5, 4), (6, 5), (3, 6), (7, 3), (2, 3)];

pub fn rng() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(1)
}

pub fn plain(normalization: Normalization, loops: Loops) -> Adjacency {
    Graph::unweighted(NODES, EDGES, Direction::Directed).unwrap().normalized(normalization, loops)
}

pub fn a_hat() -> Adjacency {
    plain(Normalization::Symmetric, Loops::Add)
}

/// The relation of each edge is the parity of its head.
pub fn typed_from(nodes: usize, edges: &[(u32, u32)]) -> Adjacency {
    let facts = edges.iter().map(|&(head, tail)| Triplet { head, relation: head % 2, tail });
    Triplets::new(nodes, Names::numbered(2), facts.collect()).unwrap().adjacency()
}

pub fn typed() -> Adjacency {
    typed_from(NODES, &EDGES)
}

pub fn dense(nodes: usize, width: usize) -> Array2<f32> {
    let mut rng = rng();
    Array2::from_shape_simple_fn((nodes, width), || rng.random_range(-1.0..1.0))
}

/// The output for every node, at the starting weights.
pub fn infer<L: Layer + 'static>(
    build: impl Fn(&mut Layout) -> L,
    adjacency: &Adjacency,
    x: Features,
) -> Array2<f32> {
    let mut layout = Layout::default();
    let network = Network::new(build(&mut layout));
    run(network, &Params::new(layout, &mut rng()), adjacency, x)
}

pub fn run(
    mut network: Network,
    params: &Params,
    adjacency: &Adjacency,
    x: Features,
) -> Array2<f32> {
    let batch = Batch::new(Field::whole(adjacency, network.hops()), &x);
    network.forward(params, &batch, Mode::Infer).view().to_owned()
}
