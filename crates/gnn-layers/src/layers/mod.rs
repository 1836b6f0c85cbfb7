//! The layers, one to a file.

mod batch_norm;
mod bias;
mod compgcn;
mod diffusion;
mod drop_nodes;
mod evolve;
mod gat;
mod gatv2;
mod gcn;
mod gcnii;
mod gelu;
mod gru;
mod head_mean;
mod hgcn;
mod jump;
mod layer_norm;
mod linear;
mod linear_norm;
mod patches;
mod redgnn;
mod residual;
mod rgcn;
mod rgcn_table;
mod sage;
mod stack;
mod transformer;
mod words;

pub use self::{
    batch_norm::BatchNorm,
    bias::Biased,
    compgcn::{Composition, compgcn},
    diffusion::Diffusion,
    drop_nodes::DropNodes,
    evolve::{Evolve, Evolved, Snapshot},
    gat::{Gat, Heads},
    gatv2::Gatv2,
    gcn::Gcn,
    gcnii::{Gcnii, GcniiSettings},
    gelu::Gelu,
    gru::{Gates, Gru},
    head_mean::HeadMean,
    hgcn::{MobiusBias, hgcn},
    jump::{Join, Jump},
    layer_norm::LayerNorm,
    linear::{Linear, Shape},
    linear_norm::LinearNorm,
    patches::{Patches, Regrouped},
    redgnn::RedGnn,
    residual::Residual,
    rgcn::{Sharing, rgcn},
    rgcn_table::rgcn_table,
    sage::{Aggregator, sage},
    stack::{Identity, Stack},
    transformer::Transformer,
    words::{Descriptions, Words},
};
