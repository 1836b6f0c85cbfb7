//! Where the entities' vectors come from: a table, or a network over the facts.

use std::{borrow::Cow, sync::Arc};

use gnn_layers::{
    Activation, Batch, BatchNorm, Gcn, Init, Layout, Linear, Network, Param, Shape, Sharing, Stack,
    compgcn, hgcn, rgcn,
};
use graph_core::{Adjacency, Csr, Features, Field, Loops, Normalization, Shards, Weighing};
use semi_sup::settings::draws;

use crate::{Family, Knowledge, Recipe};

pub(crate) enum Encoder {
    Table(Param),
    Network(Box<Network>),
}

impl Encoder {
    pub(crate) fn new(
        layout: &mut Layout,
        recipe: &Recipe,
        knowledge: &Knowledge,
        features: &Features,
    ) -> Self {
        let Recipe { model, hidden, layers, activation, .. } = *recipe;
        if !model.is_encoder() {
            return Self::Table(layout.weight(
                "entities",
                (knowledge.entities(), hidden),
                Init::Normal(recipe.init),
            ));
        }
        let (inner, relations) = (recipe.inner.unwrap_or(hidden), 2 * knowledge.relations());
        let mut width = if features.is_absent() { knowledge.entities() } else { features.width() };
        let mut stack = Stack::default();
        if matches!(model, Family::Rgcn | Family::Compgcn) {
            // Glorot's bound shrinks with the number of entities, though each reads only its own row.
            layout.gain =
                features.is_absent().then(|| recipe.init * ((width + inner) as f32 / 2.0).sqrt());
            stack =
                stack.then(Linear::new(layout, "entities", Shape::new(width, inner).unbiased()));
            (layout.gain, width) = (None, inner);
            stack = stack.activate(Activation::Identity, layout.dropout(recipe.input_dropout));
        }
        for layer in 1..=layers {
            let (name, shape) = (
                format!("layer{layer}"),
                Shape::new(width, if layer == layers { hidden } else { inner }),
            );
            let sharing = recipe.bases.map(Sharing::Bases).or(recipe.blocks.map(Sharing::Blocks));
            stack = match model {
                Family::Rgcn => stack.then(rgcn(
                    layout,
                    &name,
                    shape,
                    relations,
                    sharing.unwrap_or(Sharing::None),
                )),
                Family::Compgcn => stack
                    .then(compgcn(layout, &name, shape.unbiased(), relations, recipe.composition))
                    .then(BatchNorm::new(layout, &format!("{name}.norm"), shape.output)),
                Family::Hgcn => stack.then(hgcn(layout, &name, shape)),
                _ => stack.then(Gcn::new(layout, &name, shape)),
            };
            if layer < layers {
                stack = stack.activate(activation, layout.dropout(recipe.input_dropout));
            } else if recipe.activate_last {
                stack = stack.activate(activation, Default::default());
            }
            width = shape.output;
        }
        let reads_features =
            matches!(model, Family::Gcn | Family::Hgcn) && matches!(features, Features::Sparse(_));
        let dropout = layout.dropout(if reads_features { recipe.input_dropout } else { 0.0 });
        Self::Network(Box::new(Network::new(stack).input_dropout(dropout)))
    }
}

/// How entities hear each other along `facts`.
pub(crate) fn adjacency(recipe: &Recipe, facts: &Knowledge) -> Adjacency {
    match recipe.model {
        Family::Gcn => facts.graph().normalized(Normalization::Symmetric, Loops::Add),
        Family::Hgcn => facts.graph().normalized(Normalization::Row, Loops::Add),
        _ => facts.triplets().adjacency(),
    }
}

/// All entities.
pub(crate) fn batch<'a>(recipe: &Recipe, facts: &Knowledge, features: &'a Features) -> Batch<'a> {
    Batch::new(Field::whole(&adjacency(recipe, facts), recipe.layers), features)
}

/// Some `entities` in ascending order, with the neighbours that a seed and a step draw.
pub(crate) fn sample<'a>(
    recipe: &Recipe,
    (edges, features): (&Adjacency, &'a Features),
    entities: &[u32],
    key: (u64, u64),
) -> Batch<'a> {
    let (draws, nothing) = (
        draws(recipe.fanout.as_deref(), recipe.layers, Weighing::Stored, key),
        Features::Absent { nodes: edges.node_count() },
    );
    Batch::new(
        Field::sampled(&Shards::in_memory(None, Some(edges), &nothing), entities, &draws),
        features,
    )
}

/// The features that an encoder reads: with a column for each entity, if it learns rows besides.
pub(crate) fn input<'a>(recipe: &Recipe, features: &'a Features) -> Cow<'a, Features> {
    if !recipe.own_rows || features.is_absent() {
        return Cow::Borrowed(features);
    }
    let (nodes, width) = (features.node_count(), features.width());
    let mut rows = Csr::new(width + nodes);
    (0..nodes as u32)
        .for_each(|node| rows.push_row(features.row(node).chain([(width as u32 + node, 1.0)])));
    Cow::Owned(Features::Sparse(Arc::new(rows)))
}
