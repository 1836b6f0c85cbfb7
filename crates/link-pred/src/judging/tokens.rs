//! Facts as sequences of tokens, and which tokens see each other.

use std::ops::Range;

use gnn_kernels::Sequences;
use graph_core::Triplet;

use crate::Recipe;

/// The rows of the table of tokens: four types, five special tokens, the relations, the entities.
const ENTITY: u32 = 0;
const RELATION: u32 = 1;
const SPECIAL: u32 = 2;
const TAIL: u32 = 3;
const MARKERS: [u32; 2] = [4, 5];
const SEPARATOR: u32 = 6;
const TASK: u32 = 7;
pub(super) const MASK: u32 = 8;
pub(super) const SPECIALS: Range<usize> = 4..9;

/// The tokens of a head, a relation and a tail.
pub(super) type Phrase = [u32; 3];

/// Sequences of the form `[CLS] h r t [SEP] … [SEP_G] h r t [SEP] … [TASK] h r t [SEP]`.
#[derive(Clone, Debug)]
pub struct Tokens {
    /// Their lengths, and what each token sees.
    pub sequences: Sequences,
    /// For each token, its row of the table and that of its type.
    pub rows: [Vec<u32>; 2],
    /// The tokens whose final states are read, in ascending order.
    pub wanted: Vec<u32>,
    first_entity: u32,
    types: [u32; 4],
}

impl Tokens {
    pub(super) fn new(recipe: &Recipe, relations: usize) -> Self {
        Self {
            sequences: Sequences::new(4 * recipe.context + 7),
            rows: Default::default(),
            wanted: Vec::new(),
            first_entity: (SPECIALS.end + relations) as u32,
            types: [ENTITY, RELATION, if recipe.typed_tails { TAIL } else { ENTITY }, SPECIAL],
        }
    }

    pub(super) fn phrase(&self, Triplet { head, relation, tail }: Triplet) -> Phrase {
        [self.first_entity + head, SPECIALS.end as u32 + relation, self.first_entity + tail]
    }

    /// Adds one segment, and wants its masked tokens.
    pub(super) fn push_masked(&mut self, phrases: &[Phrase]) {
        let start = self.push(&[phrases], None)[0];
        self.wanted.extend(
            (start..self.rows[0].len() as u32).filter(|&at| self.rows[0][at as usize] == MASK),
        );
    }

    /// Adds two segments and perhaps a prompt. Wants the first marker and the last.
    pub(super) fn push_pair(&mut self, contexts: [Vec<Triplet>; 2], prompt: Option<Triplet>) {
        let [first, second] =
            contexts.map(|facts| Vec::from_iter(facts.into_iter().map(|it| self.phrase(it))));
        let starts = self.push(&[&first, &second], prompt.map(|it| self.phrase(it)));
        self.wanted.extend([starts[0], starts[starts.len() - 1]]);
    }

    /// Returns the token that starts each segment, and the prompt.
    ///
    /// Within a segment, special tokens see and are seen by all, and two facts see each other if
    /// they share a token that is not masked. The prompt sees and is seen by everything.
    fn push(&mut self, segments: &[&[Phrase]], prompt: Option<Phrase>) -> Vec<u32> {
        let (first, mut starts) = (self.rows[0].len(), Vec::new());
        for (marker, phrases) in MARKERS
            .into_iter()
            .zip(segments.iter().copied())
            .chain(prompt.as_ref().map(|it| (TASK, std::slice::from_ref(it))))
        {
            starts.push(self.rows[0].len() as u32);
            self.rows[0].extend(
                [marker]
                    .into_iter()
                    .chain(phrases.iter().flat_map(|&[h, r, t]| [h, r, t, SEPARATOR])),
            );
            self.rows[1]
                .extend([SPECIAL].into_iter().chain(phrases.iter().flat_map(|_| self.types)));
        }
        let length = self.rows[0].len() - first;
        let (mut tokens, of_prompt) =
            (self.sequences.push(length), length - 5 * prompt.iter().len()..length);
        let mut write = |seen: &[u32], count: usize| {
            tokens.by_ref().take(count).for_each(|bits| bits.copy_from_slice(&seen[..bits.len()]));
        };
        for (phrases, start) in
            segments.iter().zip(starts.iter().map(|&start| start as usize - first))
        {
            let mut shared = Bits::of(of_prompt.clone());
            let mut whole = shared.clone();
            whole.set(start..start + 1 + 4 * phrases.len());
            (0..=phrases.len()).for_each(|at| shared.set(start + 4 * at..start + 4 * at + 1));
            write(&whole.0, 1);
            for (own, phrase) in phrases.iter().enumerate() {
                let (mut seen, is_shared) =
                    (shared.clone(), |token: &u32| *token != MASK && phrase.contains(token));
                let related = (0..phrases.len())
                    .filter(|&other| other == own || phrases[other].iter().any(is_shared));
                related.for_each(|other| seen.set(start + 1 + 4 * other..start + 4 + 4 * other));
                write(&seen.0, 3);
                write(&whole.0, 1);
            }
        }
        write(&Bits::of(0..length).0, of_prompt.len());
        starts
    }
}

/// A set of positions, in the longest sequence that a recipe allows.
#[derive(Clone)]
struct Bits([u32; 33]);

impl Bits {
    fn of(positions: Range<usize>) -> Self {
        let mut bits = Self([0; 33]);
        bits.set(positions);
        bits
    }

    fn set(&mut self, positions: Range<usize>) {
        positions.for_each(|at| self.0[at / 32] |= 1 << (at % 32));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Family, Knowledge};

    #[test]
    fn facts_see_each_other_only_through_a_readable_token_and_segments_only_through_the_prompt() {
        let mut tokens =
            Tokens::new(&Recipe::of(Family::Kgtransformer, &Knowledge::new(9, 3, vec![])), 3);
        let (first, second) = ([[20, 9, 21], [21, 10, MASK], [22, 11, MASK]], [[20, 9, 21]]);
        assert_eq!(tokens.push(&[&first, &second], Some([20, 9, 22])), [0, 13, 18]);
        let seen =
            |token| Vec::from_iter((0..23).filter(|&other| tokens.sequences.sees(token, other)));
        assert_eq!(seen(1), Vec::from_iter((0..9).chain([12]).chain(18..23)));
        assert_eq!(seen(11), Vec::from_iter([0, 4].into_iter().chain(8..13).chain(18..23)));
        assert_eq!(seen(14), Vec::from_iter(13..23));
        assert_eq!(seen(19), Vec::from_iter(0..23));
        assert!((0..23).all(|a| seen(a).into_iter().all(|b| tokens.sequences.sees(b, a))));
    }
}
