//! What a recipe is given and has no use for, so that a user can be told.

use graph_core::{Dataset, Direction};

use crate::{Aggregator, Method, Recipe, Skip};

impl Recipe {
    /// The properties of the dataset's edges that play no part: `types`, `weights`, `directions`.
    pub fn unused_properties(&self, dataset: &Dataset) -> impl Iterator<Item = &'static str> {
        use Method::*;
        let takes_maximum = self.model == Sage && self.aggregator == Aggregator::Max;
        let unused = [
            ("types", dataset.triplets.is_some() && self.model != Rgcn),
            (
                "weights",
                dataset.graph.is_weighted()
                    && (takes_maximum || matches!(self.model, Gat | Gatv2 | Rgcn)),
            ),
            (
                "directions",
                dataset.graph.direction() == Direction::Directed && self.model == Propagation,
            ),
        ];
        let reads_edges = !matches!(self.model, Majority | Mlp);
        unused.into_iter().filter(move |&(_, unused)| unused && reads_edges).map(|(what, _)| what)
    }

    /// Whether the setting with this name in TOML plays a part.
    pub fn uses(&self, setting: &str) -> bool {
        use Method::*;
        let model = self.model;
        let is_layered = model.is_stack() || matches!(model, Mlp | Appnp);
        // The layers that come between two others, and so keep the width.
        let readout = self.readout || self.jumping.is_some() || model == Hgcn;
        let has_middle = self.layers + usize::from(self.embed) + usize::from(readout) > 2;
        match setting {
            "model" | "correct_and_smooth" | "smoothing" => true,
            "layers" => is_layered || model == Gcnii,
            "hidden" | "dropout" | "activation" => model.is_trained() && model != Sgc,
            "residual" => is_layered && (has_middle || self.residual != Some(Skip::Identity)),
            "embed" | "readout" | "jumping" => is_layered,
            "norm" => is_layered || model == Grand,
            "heads" | "output_heads" | "attention_dropout" => matches!(model, Gat | Gatv2),
            "aggregator" => model == Sage,
            "bases" | "blocks" => model == Rgcn,
            "hops" => matches!(model, Propagation | Sgc | Appnp | Grand),
            "restart" => matches!(model, Propagation | Appnp | Gcnii),
            "lambda" => model == Gcnii,
            "node_dropout" => model == Grand,
            "warm_up" | "balance" | "temperature" => self.consistency > 0.0,
            "fanout" => self.can_sample() && model != Mlp,
            "batch_size" => self.can_sample(),
            "clamp" => model == Propagation,
            _ => model.is_trained(),
        }
    }
}
