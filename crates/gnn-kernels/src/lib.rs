//! Vectorised, threaded kernels for graph learning.
//!
//! A kernel takes its destination first. The two products, [`matmul`] and [`aggregate`], either
//! [`Set`] or [`Add`] to it, and finish each tile of rows with an [`Epilogue`] while it is in cache.
//! Vector instructions are chosen at run time. Threads are those of the current rayon pool, and
//! their number never changes a bit of the result.
//!
//! ```
//! use gnn_kernels::{Activation, Epilogue, Set, matmul};
//! use ndarray::{Array2, array};
//!
//! let (x, w) = (array![[1.0, 2.0]], array![[1.0, -1.0], [3.0, -3.0]]);
//! let mut y = Array2::zeros((1, 2));
//! let relu = Epilogue { activation: Activation::Relu, ..Epilogue::NONE };
//! matmul(y.view_mut(), Set, x.view(), w.view(), relu);
//! assert_eq!(y, array![[7.0, 0.0]]);
//! ```
//!
//! # Panics
//! Every kernel panics if shapes disagree, or if the values within a row are not adjacent in
//! memory (the operands of [`matmul`] excepted).

#![allow(unsafe_code, reason = "vector loads and stores live here, so that no layer needs any")]
#![allow(clippy::needless_range_loop, reason = "counted loops over registers must unroll")]

#[macro_use]
mod instructions;

mod aggregate;
mod attention;
mod bases;
mod buffers;
mod candidates;
mod compose;
mod dropout;
mod epilogue;
mod fans;
mod gates;
mod gelu;
mod matmul;
mod maximum;
mod normalize;
mod rows;
mod scores;
mod sequences;
mod sphere;
mod threads;
mod update;
mod vector;

pub use crate::{
    aggregate::{aggregate, aggregate_then},
    attention::{Attention, attend, attend_backward},
    bases::{Bases, mix_bases, mix_bases_backward},
    buffers::{Aligned, Buffers, Matrix},
    candidates::{count_rivals, exponentiate, map_values, with_vectors, zip_values},
    compose::{Operation, Terms, compose, cubed_norms, row_dots, scatter},
    dropout::{Dropout, drop_entries},
    epilogue::{Activation, Blend, Epilogue, epilogue_backward},
    fans::{FanGradients, Fans, GATE_WIDTH, send, send_backward},
    gates::{gru, gru_backward, time_gate, time_gate_backward},
    gelu::{gelu, gelu_backward},
    instructions::Instructions,
    matmul::{Factor, matmul},
    maximum::{maximum, maximum_backward},
    normalize::{layer_norm, layer_norm_backward, scale_columns, sum_products},
    rows::{copy, copy_scaled, gather, softmax, sum_rows},
    scores::{Scores, scores_backward},
    sequences::{SelfAttention, Sequences},
    sphere::{angle_hinge, unit_rows, unit_rows_backward},
    threads::{Rows, each_alone, for_parts, in_pool, join},
    update::{AdamStep, adagrad, adam},
};
pub use Write::{Add, Set};

/// A borrowed matrix: `ndarray::ArrayView2<f32>`, spelt so that its lifetime can shrink.
pub type View<'a> = ndarray::ArrayBase<ndarray::ViewRepr<&'a f32>, ndarray::Ix2, f32>;
/// A matrix borrowed for writing.
pub type ViewMut<'a> = ndarray::ArrayViewMut2<'a, f32>;

/// What a kernel does with the old contents of its destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// Ignores them.
    Set,
    /// Adds its result to them.
    Add,
}
