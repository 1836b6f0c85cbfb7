//! Attention among the tokens of short sequences, under a mask.

use std::ops::Range;

use ndarray::{Array2, s};
use pulp::Simd;

use crate::{
    Buffers, Dropout, Matrix, Set, View, ViewMut,
    matmul::small_product,
    vector::{Mask, Vector, lane_numbers, row, row_mut, steps},
};

/// Sequences laid end to end, and which tokens of its own sequence each token sees.
#[derive(Clone, Debug)]
pub struct Sequences {
    ends: Vec<usize>,
    /// For each token, `words` sets of 32 bits.
    visible: Vec<u32>,
    words: usize,
}

impl Sequences {
    /// None yet. None may be longer than `longest`.
    pub fn new(longest: usize) -> Self {
        Self { ends: Vec::new(), visible: Vec::new(), words: longest.div_ceil(32) }
    }

    /// Adds a sequence. Returns the bits of each of its tokens, all clear: bit `j % 32` of word
    /// `j / 32` says that it sees token `j`. Each token must see at least one.
    pub fn push(&mut self, length: usize) -> std::slice::ChunksExactMut<'_, u32> {
        assert!(length <= 32 * self.words, "a sequence of {length} tokens");
        let start = self.tokens();
        self.ends.push(start + length);
        self.visible.resize(self.tokens() * self.words, 0);
        self.visible[start * self.words..].chunks_exact_mut(self.words)
    }

    /// The number of tokens in all.
    pub fn tokens(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The tokens of each sequence.
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        [0].iter().chain(&self.ends).zip(&self.ends).map(|(&start, &end)| start..end)
    }

    /// Whether `token` sees the token at `position` in its sequence.
    pub fn sees(&self, token: usize, position: usize) -> bool {
        self.visible[token * self.words + position / 32] >> (position % 32) & 1 == 1
    }

    #[inline(always)]
    fn mask<S: Simd>(&self, simd: S, token: u32, at: usize) -> Mask<S> {
        let bits =
            simd.splat_u32s(self.visible[token as usize * self.words + at / 32] >> (at % 32));
        let own = simd.wrapping_dyn_shr_u32s(bits, lane_numbers::<S>());
        simd.greater_than_u32s(simd.and_u32s(own, simd.splat_u32s(1)), simd.splat_u32s(0))
    }
}

/// For each sequence and each head of width `d`:
///
/// ```text
/// (1) P = softmax(Q Kᵀ / √d) over the visible      (1a) ∂S = P ⊙ (∂P − Σⱼ P ∂P) / √d
///                                                  (1b) ∂Q = ∂S K      ∂K = ∂Sᵀ Q
/// (2) Y = drop(P) V                                (2a) ∂P = drop(∂Y Vᵀ)      ∂V = drop(P)ᵀ ∂Y
/// ```
/// These kernels use one thread, since the callers run several batches side by side.
#[derive(Clone, Copy, Debug)]
pub struct SelfAttention<'a> {
    /// The tokens.
    pub sequences: &'a Sequences,
    /// Those that ask, in ascending order.
    pub askers: &'a [u32],
    /// A row for each of those.
    pub q: View<'a>,
    /// A row for each token: its key, and then its value.
    pub kv: View<'a>,
    /// The number of heads, which divides the width.
    pub heads: usize,
    /// Of `P`.
    pub dropout: Option<Dropout>,
}

/// One head of one sequence.
struct Part {
    head: usize,
    tokens: Range<usize>,
    askers: Range<usize>,
    /// Columns of `kv`; the keys' are also those of `q`.
    keys: Range<usize>,
    values: Range<usize>,
    /// Rows of `P`.
    weights: Range<usize>,
}

impl SelfAttention<'_> {
    fn parts(&self) -> impl Iterator<Item = Part> {
        let (all, width) = (self.q.ncols(), self.q.ncols() / self.heads);
        assert_eq!(
            self.kv.dim(),
            (self.sequences.tokens(), 2 * self.heads * width),
            "keys and values"
        );
        self.sequences.spans().flat_map(move |tokens| {
            let [first, end] = [tokens.start, tokens.end]
                .map(|bound| self.askers.partition_point(|&it| (it as usize) < bound));
            (0..self.heads).map(move |head| Part {
                head,
                tokens: tokens.clone(),
                askers: first..end,
                keys: head * width..(head + 1) * width,
                values: all + head * width..all + (head + 1) * width,
                weights: head * self.askers.len() + first..head * self.askers.len() + end,
            })
        })
    }

    fn scratch(&self) -> Array2<f32> {
        Array2::zeros((32 * self.sequences.words, 32 * self.sequences.words))
    }

    #[inline(always)]
    fn dropped<S: Simd>(&self, x: Vector<S>, (token, head): (u32, usize), at: usize) -> Vector<S> {
        match self.dropout {
            Some(mask) => mask.apply(x, token, head * 32 * self.sequences.words + at),
            None => x,
        }
    }

    /// Sets `Y`, and returns `P`.
    pub fn forward(&self, mut y: ViewMut, buffers: &Buffers) -> Matrix {
        let mut all = buffers.matrix(self.heads * self.askers.len(), 32 * self.sequences.words);
        let mut dropped = self.scratch();
        for part in self.parts().filter(|part| !part.askers.is_empty()) {
            let (of_q, length) = (s![part.askers.clone(), part.keys.clone()], part.tokens.len());
            let [k, v] = part.keys_and_values(self.kv);
            let mut p = all.view_mut().slice_move(s![part.weights.clone(), ..]);
            small_product(p.slice_mut(s![.., ..length]), Set, self.q.slice(of_q), k.t());
            vectorized!(|simd| self.softmax(simd, &part, &mut p, &mut dropped.view_mut())); // (1)
            small_product(y.slice_mut(of_q), Set, dropped.slice(s![..p.nrows(), ..length]), v); // (2)
        }
        all
    }

    #[inline(always)]
    fn softmax<S: Simd>(&self, simd: S, part: &Part, p: &mut ViewMut, dropped: &mut ViewMut) {
        let (length, scale) = (part.tokens.len(), (part.keys.len() as f32).sqrt().recip());
        for (i, &token) in self.askers[part.askers.clone()].iter().enumerate() {
            let (p, dropped) = (row_mut(p, i), row_mut(dropped, i));
            let [mut largest, mut total] = [Vector::splat(simd, -1e30), Vector::splat(simd, 0.0)];
            for at in steps(simd, length) {
                let seen = self.sequences.mask(simd, token, at);
                let score = (Vector::load(simd, p, at) * scale).when(seen, -1e30);
                score.store(p, at);
                largest = largest.max(score);
            }
            let largest = largest.largest();
            for at in steps(simd, length) {
                let power = (Vector::load(simd, p, at) - largest).exp();
                power.store(p, at);
                total = total + power;
            }
            let share = total.sum().recip();
            for at in steps(simd, length) {
                let weight = Vector::load(simd, p, at) * share;
                weight.store(p, at);
                self.dropped(weight, (token, part.head), at).store(dropped, at);
            }
        }
    }

    /// Sets `∂Q` and `∂KV`, given the `P` of the forward pass.
    pub fn backward(&self, mut d_q: ViewMut, mut d_kv: ViewMut, all: View, d_y: View) {
        let (mut d_s, mut dropped) = (self.scratch(), self.scratch());
        for part in self.parts() {
            let of_q = s![part.askers.clone(), part.keys.clone()];
            let used = s![..part.askers.len(), ..part.tokens.len()];
            let ([k, v], p, d_y) = (
                part.keys_and_values(self.kv),
                all.slice(s![part.weights.clone(), ..]),
                d_y.slice(of_q),
            );
            small_product(d_s.slice_mut(used), Set, d_y, v.t());
            let mut written = [d_s.view_mut(), dropped.view_mut()];
            vectorized!(|simd| self.softmax_backward(simd, &part, p, &mut written));
            small_product(d_q.slice_mut(of_q), Set, d_s.slice(used), k); // (1b)
            let (d_k, d_v) = d_kv.multi_slice_mut((
                s![part.tokens.clone(), part.keys],
                s![part.tokens, part.values],
            ));
            small_product(d_k, Set, d_s.slice(used).t(), self.q.slice(of_q));
            small_product(d_v, Set, dropped.slice(used).t(), d_y); // (2a)
        }
    }

    #[inline(always)]
    fn softmax_backward<S: Simd>(
        &self,
        simd: S,
        part: &Part,
        p: View,
        [d_s, dropped]: &mut [ViewMut; 2],
    ) {
        let (length, scale) = (part.tokens.len(), (part.keys.len() as f32).sqrt().recip());
        for (i, &token) in self.askers[part.askers.clone()].iter().enumerate() {
            let (p, d_s, dropped) = (row(&p, i), row_mut(d_s, i), row_mut(dropped, i));
            let mut along = Vector::splat(simd, 0.0);
            for at in steps(simd, length) {
                let kept = self.dropped(Vector::load(simd, p, at), (token, part.head), at);
                let product = kept * Vector::load(simd, d_s, at);
                kept.store(dropped, at);
                product.store(d_s, at);
                along = along + product;
            }
            let along = along.sum();
            for at in steps(simd, length) {
                let d = Vector::load(simd, p, at).mul_add(-along, Vector::load(simd, d_s, at));
                (d * scale).store(d_s, at); // (1a)
            }
        }
    }
}

impl Part {
    fn keys_and_values<'a>(&self, kv: View<'a>) -> [View<'a>; 2] {
        [&self.keys, &self.values]
            .map(|columns| kv.slice_move(s![self.tokens.clone(), columns.clone()]))
    }
}
