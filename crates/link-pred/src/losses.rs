//! The loss of some queries against their answers and a list of negatives.

use gnn_kernels::{
    Add, Buffers, Epilogue, Factor, Matrix, Set, View, aggregate, exponentiate, for_parts,
    map_values, matmul, row_dots,
};
use graph_core::Csr;
use ndarray::s;

use crate::{Loss, similarity::Similarity};

/// The most scores that exist at once.
const TILE: usize = 1 << 22;
/// A score that takes no part.
const ABSENT: f32 = -1e30;

/// For lifted queries `Q`, negatives `C` and answers `T`:
///
/// ```text
/// (1) S = f(Q Cᵀ)     s⁺ = f(q · t) for each answer of each query
/// (2) softmax       ℓ = Σ_answers ln(Σ exp s⁺ + Σⱼ nⱼ exp Sⱼ) − s⁺       negative j stands for nⱼ
///     adversarial   ℓ = −½ Σ_answers ln σ(γ + s⁺) + Σⱼ pⱼ ln σ(−γ − Sⱼ)   p = softmax(a S), held constant
/// (3) ∂Q = ∂Z C + Σ ∂z⁺ t      ∂C = ∂Zᵀ Q      ∂t = ∂z⁺ q
/// ```
/// A query's answers are exact terms of its softmax, so only the rest of it is sampled.
pub(crate) struct Contrast<'a> {
    pub(crate) loss: Loss,
    pub(crate) similarity: Similarity,
    /// `γ` and `a`.
    pub(crate) adversary: (f32, f32),
    /// What the sum over answers is multiplied by.
    pub(crate) weight: f32,
    /// `ln nⱼ`.
    pub(crate) offsets: &'a [f32],
    /// Where each query's answers start among the rows of `T`, and where the last one's end.
    pub(crate) starts: &'a [u32],
    /// Calls back with each negative that is in truth an answer to a query.
    pub(crate) hits: Hits<'a>,
}

pub(crate) type Hits<'a> = &'a (dyn Fn(usize, &mut dyn FnMut(usize)) + Sync);

impl Contrast<'_> {
    /// The loss, `∂Q`, and the gradient of `entities`, which holds `C` and then `T`.
    pub(crate) fn run(&self, q: View, entities: View, buffers: &Buffers) -> (f32, Matrix, Matrix) {
        let (count, none) = (self.offsets.len(), Epilogue::NONE);
        let (c, t) = entities.split_at(ndarray::Axis(0), count);
        let owners = self
            .starts
            .windows(2)
            .zip(0..)
            .flat_map(|(span, query)| (span[0]..span[1]).map(move |_| query));
        let (owners, mut positives) = (Vec::<u32>::from_iter(owners), vec![0.0; t.nrows()]);
        row_dots(&mut positives, q, &owners, t);

        let [mut d_q, mut d_entities] =
            [q.nrows(), entities.nrows()].map(|rows| buffers.matrix(rows, q.ncols()));
        let ((across, along), mut total) =
            (rayon::join(|| Factor::new(c.t()), || Factor::new(c)), 0.0);
        let height =
            q.nrows().div_ceil((q.nrows() * count).div_ceil(TILE).min(q.nrows().div_ceil(256)));
        for first in (0..q.nrows()).step_by(height) {
            let rows = first..q.nrows().min(first + height);
            // Rows whose length is a power of two would all fall in one set of the cache.
            let mut scores = buffers.matrix(rows.len(), count.next_multiple_of(32) + 16);
            let (q, mut z) =
                (q.slice(s![rows.clone(), ..]), scores.view_mut().slice_move(s![.., ..count]));
            across.multiply(z.view_mut(), Set, q, none); // (1)
            let own =
                &mut positives[self.starts[rows.start] as usize..self.starts[rows.end] as usize];
            total += self.replace_with_gradients(
                z.view_mut(),
                Spans { starts: &self.starts[rows.start..=rows.end], values: own },
                first,
            ); // (2)
            along.multiply(d_q.view_mut().slice_move(s![rows, ..]), Set, z.view(), none); // (3)
            matmul(d_entities.top_mut(count), if first == 0 { Set } else { Add }, z.t(), q, none);
        }
        let entries = owners
            .iter()
            .zip(0..)
            .zip(&positives)
            .map(|((&query, answer), &d_z)| (query, answer, d_z));
        let by_query = Csr::from_entries(q.nrows(), t.nrows(), entries);
        aggregate(d_q.view_mut(), Add, by_query.view(), t, none);
        aggregate(
            d_entities.view_mut().slice_move(s![count.., ..]),
            Set,
            by_query.view().transposed().view(),
            q,
            none,
        );
        (total, d_q, d_entities)
    }

    /// Turns `Z` and `z⁺` of the queries from `first` on into their gradients, and returns the loss.
    fn replace_with_gradients(
        &self,
        z: gnn_kernels::ViewMut,
        positives: Spans,
        first: usize,
    ) -> f32 {
        let (mut total, per_score) = ([0.0], if self.loss == Loss::Softmax { 2 } else { 30 });
        for_parts(
            z.nrows(),
            per_score * z.len(),
            (z, positives),
            &mut total,
            |rows, (mut z, positives), total| {
                let (mut scores, mut own_scores) = (Vec::new(), Vec::new());
                for ((query, row), span) in rows.zip(z.rows_mut()).zip(positives.starts.windows(2))
                {
                    let [start, end] =
                        [span[0], span[1]].map(|at| (at - positives.starts[0]) as usize);
                    let (negatives, own) =
                        (row.into_slice().expect("plain rows"), &mut positives.values[start..end]);
                    for (values, kept) in
                        [(&mut *negatives, &mut scores), (&mut *own, &mut own_scores)]
                    {
                        self.similarity.finish(values);
                        if self.similarity != Similarity::Dot {
                            values.clone_into(kept);
                        }
                    }
                    (self.hits)(first + query, &mut |at| negatives[at] = ABSENT);
                    total[0] += self.weight
                        * match self.loss {
                            Loss::Softmax => softmax((negatives, self.offsets), own, self.weight),
                            Loss::Adversarial => self.adversarial(negatives, own),
                        };
                    self.similarity.backward(negatives, &scores);
                    self.similarity.backward(own, &own_scores);
                }
            },
        );
        total[0]
    }

    fn adversarial(&self, negatives: &mut [f32], own: &mut [f32]) -> f32 {
        let ((margin, temperature), answers, half) =
            (self.adversary, own.len() as f32, self.weight / 2.0);
        let mut p: Vec<f32> =
            negatives.iter().map(|&s| if s == ABSENT { ABSENT } else { temperature * s }).collect();
        let (_, sum) = exponentiate(&mut p, self.offsets, ABSENT / 2.0);
        let mut loss = 0.0;
        for (s, p) in negatives.iter_mut().zip(p) {
            let (share, (cost, slope)) =
                (answers * p / sum.max(f32::MIN_POSITIVE), softplus(margin + *s));
            (loss, *s) = (loss + share * cost, half * share * slope);
        }
        for s in own {
            let (cost, slope) = softplus(-margin - *s);
            (loss, *s) = (loss + cost, -half * slope);
        }
        loss / 2.0
    }
}

/// The softmax loss of one query. Its scores become their gradients, times `weight`.
pub(crate) fn softmax(
    (negatives, offsets): (&mut [f32], &[f32]),
    own: &mut [f32],
    weight: f32,
) -> f32 {
    let (answers, best) = (own.len() as f32, own.iter().copied().fold(f32::MIN, f32::max));
    let (largest, others) = exponentiate(negatives, offsets, best);
    let sum = others + own.iter().map(|s| (s - largest).exp()).sum::<f32>();
    let loss = answers * (largest + sum.ln()) - own.iter().sum::<f32>();
    let share = weight * answers / sum;
    map_values(negatives, |power| share * power);
    own.iter_mut().for_each(|s| *s = share * (*s - largest).exp() - weight);
    loss
}

/// The logistic loss of a score, which becomes its gradient. Both are times `weight`.
pub(crate) fn logistic(score: &mut f32, is_true: bool, weight: f32) -> f32 {
    let sign = if is_true { -1.0 } else { 1.0 };
    let (cost, slope) = softplus(sign * *score);
    *score = weight * sign * slope;
    weight * cost
}

/// `ln(1 + eˣ)` and its slope.
pub(crate) fn softplus(x: f32) -> (f32, f32) {
    let small = (-x.abs().min(40.0)).exp();
    (x.max(0.0) + (1.0 + small).ln(), if x > 0.0 { 1.0 } else { small } / (1.0 + small))
}

/// Some values for each query.
struct Spans<'a> {
    starts: &'a [u32],
    values: &'a mut [f32],
}

impl gnn_kernels::Rows for Spans<'_> {
    fn cut(self, rows: usize) -> (Self, Self) {
        let (first, second) =
            self.values.split_at_mut((self.starts[rows] - self.starts[0]) as usize);
        (
            Self { starts: &self.starts[..=rows], values: first },
            Self { starts: &self.starts[rows..], values: second },
        )
    }
}
