//! The layers, one to a file.

mod gcn;
mod linear;
mod stack;

pub use self::{
    gcn::Gcn,
    linear::{Linear, Shape},
    stack::{Identity, Stack},
};
