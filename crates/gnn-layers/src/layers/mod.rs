//! The layers, one to a file.

mod batch_norm;
mod bias;
mod compgcn;
mod diffusion;
mod drop_nodes;
mod gat;
mod gatv2;
mod gcn;
mod gcnii;
mod head_mean;
mod hgcn;
mod jump;
mod layer_norm;
mod linear;
mod patches;
mod residual;
mod rgcn;
mod rgcn_table;
mod sage;
mod stack;

pub use self::{
    batch_norm::BatchNorm,
    bias::Biased,
    compgcn::{Composition, compgcn},
    diffusion::Diffusion,
    drop_nodes::DropNodes,
    gat::{Gat, Heads},
    gatv2::Gatv2,
    gcn::Gcn,
    gcnii::{Gcnii, GcniiSettings},
    head_mean::HeadMean,
    hgcn::{MobiusBias, hgcn},
    jump::{Join, Jump},
    layer_norm::LayerNorm,
    linear::{Linear, Shape},
    patches::{Patches, Regroup},
    residual::Residual,
    rgcn::{Sharing, rgcn},
    rgcn_table::rgcn_table,
    sage::{Aggregator, sage},
    stack::{Identity, Stack},
};
