//! Which labels are held out while a classifier is chosen and calibrated.

use graph_core::{Dataset, Labels, Split};

use crate::splits;

/// With fewer labels than this, choosing among models would be choosing by chance.
const FEWEST: usize = 10;
/// Further folds are run until this many labels have been held out.
const ENOUGH: usize = 500;
/// The most probabilities that are kept of each model, unless that leaves under [`ENOUGH`] nodes.
const MOST_CELLS: usize = 200_000;
pub(crate) const COUNT: usize = 5;

/// Splits whose `valid` nodes do not overlap.
pub(crate) struct Folds {
    pub(crate) splits: Vec<Split>,
    /// The `valid` nodes of each split in turn.
    pub(crate) nodes: Vec<u32>,
    /// Whether the one split trains on all that may be trained on, so that no second fit follows.
    pub(crate) is_final: bool,
}

impl Folds {
    /// For one named model: the given split, or else a fifth of the labels if that is enough.
    pub(crate) fn single(dataset: &Dataset, seed: u64) -> Self {
        let split = dataset.split.clone().unwrap_or_else(|| {
            let drawn = splits::stratified(&dataset.labels, 0.8, 0.2, seed);
            match drawn.valid.is_empty() {
                true => Split { train: dataset.training_nodes(), ..Split::default() },
                false => drawn,
            }
        });
        Self::new(dataset, vec![split])
    }

    /// For a search: the given validation nodes, or else folds of the training nodes. Holds out
    /// nothing if there are too few.
    pub(crate) fn for_search(dataset: &Dataset, seed: u64) -> Self {
        let train = dataset.training_nodes();
        let labels = dataset.labels.only(&train);
        let repeated = labels.class_counts(&train).iter().filter(|&&count| count > 1).count();
        let mut splits = match &dataset.split {
            Some(given) if given.valid.len() >= FEWEST => vec![given.clone()],
            _ if train.len() >= FEWEST && repeated > 1 => {
                let mut folds = cross_validation(&labels, seed);
                folds.truncate(ENOUGH.div_ceil(folds[0].valid.len()));
                folds
            }
            _ => vec![Split { train, ..Split::default() }],
        };
        let most = (MOST_CELLS / labels.classes().len()).clamp(ENOUGH, 20 * ENOUGH);
        for Split { valid, .. } in splits.iter_mut().filter(|split| split.valid.len() > most) {
            let drawn = splits::parts(valid.len(), 1, seed).concat();
            *valid = drawn[..most].iter().map(|&at| valid[at]).collect();
        }
        Self::new(dataset, splits)
    }

    fn new(dataset: &Dataset, splits: Vec<Split>) -> Self {
        let nodes = splits.iter().flat_map(|split| &split.valid).copied().collect();
        let is_final = splits[0].train.len() == dataset.training_nodes().len();
        Self { splits, nodes, is_final }
    }
}

/// Splits that hold out each labelled node once, and train on all the others.
pub(crate) fn cross_validation(labels: &Labels, seed: u64) -> Vec<Split> {
    let folds = splits::folds(labels, COUNT, seed).into_iter().filter(|it| !it.test.is_empty());
    let rearranged = folds.map(|Split { train, valid, test }| {
        let mut train = [train, valid].concat();
        train.sort_unstable();
        Split { train, valid: test, test: Vec::new() }
    });
    rearranged.collect()
}

/// A split with nothing held out.
pub(crate) fn only_training(train: &[u32]) -> Split {
    Split { train: train.to_vec(), ..Split::default() }
}
