//! Drawing training, validation and test nodes.
//!
//! Draws are stratified; a node of several classes counts under its rarest.

use graph_core::{Labels, Split};
use rand::seq::SliceRandom;

use crate::random::Stream;

/// A validation set smaller than this picks an epoch mostly by chance, so none is drawn.
pub const FEWEST_VALID: usize = 20;

/// `train` nodes of each class to fit and up to `valid` to validate; the rest test.
///
/// A small class keeps one node to test if it has two, and validates on at most half of what
/// training leaves.
pub fn per_class(labels: &Labels, train: usize, valid: usize, seed: u64) -> Split {
    by_counts(labels, seed, |members| {
        let train = train.min(members - 1).max(1);
        (train, valid.min((members - train) / 2))
    })
}

/// These shares of each class to fit and to validate; the rest test. Every class is trained on.
pub fn stratified(labels: &Labels, train: f64, valid: f64, seed: u64) -> Split {
    by_counts(labels, seed, |members| {
        let count = |share: f64| ((share * members as f64).round() as usize).clamp(1, members);
        (count(train), count(train + valid).saturating_sub(count(train)))
    })
}

/// `count` splits whose test sets divide the labelled nodes. Each validates on the next one's test
/// set, if there are at least three.
///
/// # Panics
/// If `count` is below 2.
pub fn folds(labels: &Labels, count: usize, seed: u64) -> Vec<Split> {
    assert!(count >= 2, "at least two folds");
    let dealt = shuffled_classes(labels, seed).concat();
    let fold = |test: usize| {
        let mut split = Split::default();
        for (at, &node) in dealt.iter().enumerate() {
            match (at + count - test) % count {
                0 => split.test.push(node),
                1 if count > 2 => split.valid.push(node),
                _ => split.train.push(node),
            }
        }
        sorted(split)
    };
    (0..count).map(fold).collect()
}

/// The nodes for each of `count` parts, as positions in a list of `len`, drawn with no regard to
/// class. No part is empty.
pub(crate) fn parts(len: usize, count: usize, seed: u64) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..len).collect();
    order.shuffle(&mut Stream::Parts.of(seed));
    (0..count.min(len)).map(|part| order[part..].iter().copied().step_by(count).collect()).collect()
}

/// `counts(members)` says how many of a class train and validate.
fn by_counts(labels: &Labels, seed: u64, counts: impl Fn(usize) -> (usize, usize)) -> Split {
    let mut split = Split::default();
    for members in shuffled_classes(labels, seed).iter().filter(|members| !members.is_empty()) {
        let (train, valid) = counts(members.len());
        split.train.extend(&members[..train]);
        split.valid.extend(&members[train..train + valid]);
        split.test.extend(&members[train + valid..]);
    }
    if split.valid.len() < FEWEST_VALID {
        split.test.append(&mut split.valid);
    }
    sorted(split)
}

fn shuffled_classes(labels: &Labels, seed: u64) -> Vec<Vec<u32>> {
    let labelled = labels.labelled();
    let sizes = labels.class_counts(&labelled);
    let mut classes = vec![Vec::new(); sizes.len()];
    for node in labelled {
        let rarest = labels.of(node).iter().min_by_key(|&&class| sizes[class as usize]);
        classes[*rarest.expect("labelled") as usize].push(node);
    }
    let mut rng = Stream::Splits.of(seed);
    classes.iter_mut().for_each(|members| members.shuffle(&mut rng));
    classes
}

fn sorted(mut split: Split) -> Split {
    for nodes in [&mut split.train, &mut split.valid, &mut split.test] {
        nodes.sort_unstable();
    }
    split
}
