//! One graph convolution by hand, `ReLU(Â X W)`, from the two products.

use gnn_kernels::{Activation, Epilogue, Instructions, Set, aggregate, matmul};
use graph_core::{Graph, GraphError, Loops, Normalization};
use ndarray::{Array2, array};

fn main() -> Result<(), GraphError> {
    let a_hat =
        Graph::undirected(3, [(0, 1), (1, 2)])?.normalized(Normalization::Symmetric, Loops::Add);
    let x = array![[1.0, 0.0], [0.0, 0.0], [0.0, 1.0]];
    let w = array![[1.0, -1.0], [-1.0, 1.0]];

    let (mut p, mut y) = (Array2::zeros((3, 2)), Array2::zeros((3, 2)));
    matmul(p.view_mut(), Set, x.view(), w.view(), Epilogue::NONE);
    let relu = Epilogue { activation: Activation::Relu, ..Epilogue::NONE };
    aggregate(y.view_mut(), Set, a_hat.matrix(), p.view(), relu);
    println!("With {:?} instructions:\n{y:.3}", Instructions::current());
    Ok(())
}
