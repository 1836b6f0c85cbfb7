//! Small random graphs, with repeats, loops and isolated nodes.

use graph_core::{Direction, Graph};
use proptest::{collection::vec, prelude::*};

#[derive(Clone, Debug)]
pub struct Sketch {
    pub nodes: usize,
    pub edges: Vec<(u32, u32, f32)>,
    pub weighted: bool,
    pub direction: Direction,
}

impl Sketch {
    pub fn graph(&self) -> Graph {
        let edges = self.edges.iter().copied();
        match self.weighted {
            true => Graph::weighted(self.nodes, edges, self.direction),
            false => Graph::unweighted(self.nodes, edges.map(|(a, b, _)| (a, b)), self.direction),
        }
        .unwrap()
    }
}

pub fn any_sketch() -> impl Strategy<Value = Sketch> {
    (1..12u32, any::<bool>(), any::<bool>()).prop_flat_map(|(nodes, weighted, directed)| {
        let direction = if directed { Direction::Directed } else { Direction::Undirected };
        vec((0..nodes, 0..nodes, 0.1..5.0f32), 0..25).prop_map(move |edges| Sketch {
            nodes: nodes as usize,
            edges,
            weighted,
            direction,
        })
    })
}

pub fn undirected_sketch() -> impl Strategy<Value = Sketch> {
    any_sketch().prop_map(|sketch| Sketch { direction: Direction::Undirected, ..sketch })
}

pub fn unweighted_sketch() -> impl Strategy<Value = Sketch> {
    any_sketch().prop_map(|sketch| Sketch { weighted: false, ..sketch })
}
