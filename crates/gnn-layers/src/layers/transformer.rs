//! The encoder blocks of a transformer.

use gnn_kernels::{
    Activation, Add, Epilogue, Matrix, SelfAttention, Sequences, View, copy, epilogue_backward,
    scatter,
};

use crate::{
    Gelu, Held, Layer, LayerNorm, Layout, Linear, Noise, Params, Pass, Residual, Shape, Stack,
};

/// Blocks that normalise after each sum, as in BERT (Devlin et al. 2019):
///
/// ```text
/// (1) A = attention(X W_q, X W_kv)      over the visible tokens, as in `SelfAttention`
/// (2) S = X + drop(A W_o)
/// (3) X′ = norm(S)      Y = norm(X′ + drop(GELU(X′ W₁) W₂))      with inner width 4d
/// ```
/// The last block computes only the tokens that are wanted.
pub struct Transformer {
    blocks: Vec<Block>,
    /// The results of all blocks but the last, in the last pass.
    states: Vec<Matrix>,
}

struct Block {
    heads: usize,
    q: Linear,
    kv: Linear,
    output: Linear,
    /// Of the attention, and of the output.
    dropouts: [Noise; 2],
    /// (3).
    rest: Stack,
    /// `Q`, `KV`, the attention's weights, `A` and `S`.
    kept: Option<[Matrix; 5]>,
}

impl Transformer {
    /// Declares `block1.…` and so on. `heads` divides `width`.
    pub fn new(
        layout: &mut Layout,
        blocks: usize,
        width: usize,
        heads: usize,
        dropout: f32,
    ) -> Self {
        let mut block = |number: usize| {
            let name = |part: &str| format!("block{number}.{part}");
            let [q, kv, output, up, down] =
                [("q", 1, 1), ("kv", 1, 2), ("output", 1, 1), ("up", 1, 4), ("down", 4, 1)].map(
                    |(part, from, to)| {
                        Linear::new(layout, &name(part), Shape::new(from * width, to * width))
                    },
                );
            let feed = Stack::new(up)
                .then(Gelu)
                .then(down)
                .activate(Activation::Identity, layout.dropout(dropout));
            let rest = Stack::new(LayerNorm::new(layout, &name("norm1"), width))
                .then(Residual::new(feed, None))
                .then(LayerNorm::new(layout, &name("norm2"), width));
            Block {
                heads,
                q,
                kv,
                output,
                dropouts: [(); 2].map(|()| layout.dropout(dropout)),
                rest,
                kept: None,
            }
        };
        Self { blocks: (1..=blocks).map(&mut block).collect(), states: Vec::new() }
    }

    /// A row for each of the `wanted` tokens, which ascend. [`Pass::nodes`] is `0, 1, …`.
    pub fn forward(
        &mut self,
        pass: Pass,
        (sequences, wanted): (&Sequences, &[u32]),
        x: View,
    ) -> Matrix {
        self.states.clear();
        let last = self.blocks.len() - 1;
        for (at, block) in self.blocks.iter_mut().enumerate() {
            let askers = if at == last { wanted } else { &pass.nodes[..x.nrows()] };
            let y = block.forward(
                pass,
                (sequences, askers),
                self.states.last().map_or(x.view(), Matrix::view),
            );
            self.states.push(y);
        }
        self.states.pop().expect("at least one block")
    }

    /// `∂X`, for the last training pass.
    pub fn backward(
        &mut self,
        pass: Pass,
        (sequences, mut askers): (&Sequences, &[u32]),
        x: View,
        mut d_y: Matrix,
        grads: &mut Params,
    ) -> Matrix {
        let all = Vec::from(&pass.nodes[..x.nrows()]);
        for block in self.blocks.iter_mut().rev() {
            let input = self.states.pop();
            let tokens = (sequences, std::mem::replace(&mut askers, &all));
            d_y = block.backward(
                pass,
                tokens,
                input.as_ref().map_or(x.view(), Matrix::view),
                d_y,
                grads,
            );
        }
        d_y
    }
}

/// The rows of `x` that ask.
fn asking<'a>(pass: Pass, x: View<'a>, askers: &[u32]) -> Held<'a> {
    match askers.len() == x.nrows() {
        true => Held::Borrowed(x),
        false => Held::Owned(pass.buffers.gathered(x, askers)),
    }
}

impl Block {
    fn attention<'a>(
        &self,
        pass: Pass,
        (sequences, askers): (&'a Sequences, &'a [u32]),
        [q, kv]: [&'a Matrix; 2],
    ) -> SelfAttention<'a> {
        let dropout = self.dropouts[0].draw(pass.mode);
        SelfAttention { sequences, askers, q: q.view(), kv: kv.view(), heads: self.heads, dropout }
    }

    fn forward(&mut self, pass: Pass, tokens: (&Sequences, &[u32]), x: View) -> Matrix {
        let (pass, own, none) =
            (Pass { nodes: tokens.1, ..pass }, asking(pass, x, tokens.1), Epilogue::NONE);
        let (q, kv) =
            (self.q.forward(pass, own.view().into(), none), self.kv.forward(pass, x.into(), none));
        let mut a = pass.buffers.matrix(q.nrows(), q.ncols());
        let weights = self.attention(pass, tokens, [&q, &kv]).forward(a.view_mut(), pass.buffers); // (1)
        let mut s = self.output.forward(
            pass,
            a.view().into(),
            pass.finish(Activation::Identity, self.dropouts[1]),
        );
        copy(s.view_mut(), Add, own.view(), none); // (2)
        let y = self.rest.forward(pass, s.view().into(), none); // (3)
        self.kept = pass.keep([q, kv, weights, a, s]);
        y
    }

    fn backward(
        &mut self,
        pass: Pass,
        tokens: (&Sequences, &[u32]),
        x: View,
        d_y: Matrix,
        grads: &mut Params,
    ) -> Matrix {
        let (pass, own) = (Pass { nodes: tokens.1, ..pass }, asking(pass, x, tokens.1));
        let [q, kv, weights, a, s] = self.kept.take().expect("a training pass comes first");
        let (d_s, mut d_output) = (self.rest.back(pass, s.view(), d_y.view(), grads, None), d_y);
        d_output.values_mut().copy_from_slice(d_s.values());
        epilogue_backward(
            d_output.view_mut(),
            s.view(),
            pass.finish(Activation::Identity, self.dropouts[1]),
        );
        let d_a = self.output.back(pass, a.view(), d_output.view(), grads, None);

        let (mut d_q, mut d_kv) = (d_output, pass.buffers.matrix(kv.nrows(), kv.ncols()));
        self.attention(pass, tokens, [&q, &kv]).backward(
            d_q.view_mut(),
            d_kv.view_mut(),
            weights.view(),
            d_a.view(),
        );
        let d_own = self.q.back(pass, own.view(), d_q.view(), grads, Some(d_s));
        if let Held::Borrowed(_) = own {
            return self.kv.back(pass, x, d_kv.view(), grads, Some(d_own));
        }
        let mut d_x = self.kv.back(pass, x, d_kv.view(), grads, None);
        scatter(d_x.view_mut(), tokens.1, d_own.view());
        d_x
    }
}
