//! KGTransformer's table of tokens, its blocks and its heads.

use gnn_kernels::{Matrix, Set, aggregate, epilogue_backward, scatter};
use gnn_layers::{
    Activation, Init, Layout, Linear, Noise, Param, Params, Pass, Shape, Transformer,
};
use graph_core::Csr;

use super::tokens::{SPECIALS, Tokens};
use crate::{Knowledge, Recipe};

pub(super) struct Network {
    pub(super) table: Param,
    dropout: Noise,
    blocks: Transformer,
    /// For a masked relation, a masked entity, a pair of entities, and a fact.
    pub(super) heads: [Linear; 4],
    /// `0, 1, …`.
    row_ids: Vec<u32>,
    /// The input of the last pass.
    x: Option<Matrix>,
}

impl Network {
    pub(super) fn new(recipe: &Recipe, sizes: &Knowledge, is_frozen: bool) -> (Self, Layout) {
        let (&Recipe { hidden, layers, heads, dropout, .. }, mut layout) =
            (recipe, Layout::default());
        layout.weight_decay = recipe.weight_decay;
        let rows = SPECIALS.end + sizes.relations() + sizes.entities();
        let table = layout.weight("tokens", (rows, hidden), Init::Normal(recipe.init));
        layout.frozen = is_frozen;
        let blocks = Transformer::new(&mut layout, layers, hidden, heads, dropout);
        layout.frozen = false;
        let heads = [
            ("masked_relation", hidden, sizes.relations()),
            ("masked_entity", hidden, hidden),
            ("pair", 2 * hidden, 1),
            ("verdict", 2 * hidden, 1),
        ]
        .map(|(name, input, output)| Linear::new(&mut layout, name, Shape::new(input, output)));
        (
            Self {
                table,
                dropout: layout.dropout(dropout),
                blocks,
                heads,
                row_ids: Vec::new(),
                x: None,
            },
            layout,
        )
    }

    /// The final state of each wanted token.
    pub(super) fn forward(&mut self, pass: Pass, tokens: &Tokens) -> Matrix {
        let (count, table) = (tokens.sequences.tokens(), pass.params.view(self.table));
        self.row_ids.extend(self.row_ids.len() as u32..count as u32);
        let (pass, mut sums) =
            (Pass { nodes: &self.row_ids, ..pass }, Csr::with_capacity(table.nrows(), 2 * count));
        tokens.rows[0]
            .iter()
            .zip(&tokens.rows[1])
            .for_each(|(&own, &kind)| sums.push_row([(own, 1.0), (kind, 1.0)]));
        let x = self.x.insert(pass.buffers.matrix(count, table.ncols()));
        aggregate(
            x.view_mut(),
            Set,
            sums.view(),
            table,
            pass.finish(Activation::Identity, self.dropout),
        );
        self.blocks.forward(pass, (&tokens.sequences, &tokens.wanted), x.view())
    }

    pub(super) fn backward(
        &mut self,
        pass: Pass,
        tokens: &Tokens,
        d_z: Matrix,
        grads: &mut Params,
    ) {
        let (pass, x) =
            (Pass { nodes: &self.row_ids, ..pass }, self.x.take().expect("a pass comes first"));
        let mut d_x =
            self.blocks.backward(pass, (&tokens.sequences, &tokens.wanted), x.view(), d_z, grads);
        epilogue_backward(
            d_x.view_mut(),
            x.view(),
            pass.finish(Activation::Identity, self.dropout),
        );
        tokens.rows.iter().for_each(|rows| scatter(grads.view_mut(self.table), rows, d_x.view()));
    }
}

/// Copies the blocks and the special tokens, which are all that means anything in another graph.
pub(super) fn carry_blocks(from: &Params, to: &mut Params) {
    for entry in from.layout().entries() {
        let width = entry.param.shape().1;
        let carried = match entry.name.as_str() {
            "tokens" => SPECIALS.start * width..SPECIALS.end * width,
            name if name.starts_with("block") => 0..entry.param.range().len(),
            _ => continue,
        };
        let param = to.layout().find(&entry.name).expect("blocks of the same shape");
        to.slice_mut(param)[carried.clone()].copy_from_slice(&from.slice(entry.param)[carried]);
    }
}
