//! Random inputs of awkward shapes.

use std::{
    cell::Cell,
    sync::{Mutex, PoisonError},
};

use gnn_kernels::{Instructions, View, Write};
use graph_core::{Block, Direction, Field, Graph, Loops, Normalization, mix};
use ndarray::Array2;
use proptest::{prelude::*, sample::select};

/// A stream of random values.
#[derive(Clone, Debug)]
pub struct Random(Cell<u64>);

pub fn random() -> impl Strategy<Value = Random> {
    any::<u64>().prop_map(Random::new)
}

/// Every remainder of every vector length, and the sizes where kernels change course.
pub fn width() -> impl Strategy<Value = usize> {
    prop_oneof![3 => 1..50usize, 1 => 50..200usize, 1 => select(vec![7, 16, 44, 256, 300])]
}

pub fn write() -> impl Strategy<Value = Write> {
    select(vec![Write::Set, Write::Add])
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Cell::new(seed))
    }

    pub fn below(&self, bound: usize) -> usize {
        self.0.set(mix(self.0.get()));
        (self.0.get() % bound as u64) as usize
    }

    /// Uniform from −1 to 1.
    pub fn values(&self, count: usize) -> Vec<f32> {
        (0..count).map(|_| self.below(1 << 20) as f32 / (1 << 19) as f32 - 1.0).collect()
    }

    pub fn matrix(&self, height: usize, width: usize) -> Array2<f32> {
        Array2::from_shape_vec((height, width), self.values(height * width)).unwrap()
    }

    /// Half the nodes of a directed graph and their sources; some rows are empty and some long.
    pub fn block(&self, nodes: usize) -> Block {
        let edge = |_| (self.below(nodes) as u32, self.below(1 + self.below(nodes)) as u32);
        let edges: Vec<_> = (0..3 * nodes).map(edge).collect();
        let graph = Graph::unweighted(nodes, edges, Direction::Directed).unwrap();
        let targets: Vec<u32> = (0..nodes as u32).step_by(2).collect();
        Field::around(&graph.normalized(Normalization::Row, Loops::AsGiven), &targets, 1).blocks()
            [0]
        .clone()
    }
}

/// Runs `check` with each set of instructions. The choice is global, so tests take turns.
pub fn with_each_instruction_set(mut check: impl FnMut()) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    for set in Instructions::ALL {
        set.limit_to();
        check();
    }
}

/// What a kernel leaves where `old` was, if its result is `new`.
pub fn written(write: Write, old: &Array2<f32>, new: Array2<f32>) -> Array2<f32> {
    if write == Write::Add { old + new } else { new }
}

/// Sums of up to a few thousand terms near 1, added in another order, differ by less than this.
#[track_caller]
pub fn assert_close(actual: View, expected: View) {
    assert_eq!(actual.dim(), expected.dim());
    for ((at, actual), expected) in actual.indexed_iter().zip(expected) {
        assert!(
            (actual - expected).abs() <= 2e-4 * (1.0 + expected.abs()),
            "{at:?}: {actual} for {expected}"
        );
    }
}

pub fn as_row(values: &[f32]) -> View<'_> {
    View::from_shape((1, values.len()), values).unwrap()
}
