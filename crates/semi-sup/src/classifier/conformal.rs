//! Sets of classes that hold the truth as often as is asked.

use serde::{Deserialize, Serialize};

use crate::{Answers, picked};

/// Split conformal prediction (Sadinle et al. 2019). A set is the predicted class and every other
/// whose probability reaches a threshold, which is found on held-out nodes.
///
/// The coverage holds on average over nodes that are like the labelled ones, not for each node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conformal {
    /// The number of held-out nodes.
    nodes: usize,
    /// For each of them that was answered wrongly, the threshold that takes in its true classes.
    /// Ascending.
    thresholds: Vec<f32>,
    multi_label: bool,
}

impl Conformal {
    /// From answers that were not fitted to their labels.
    pub fn fit(answers: Answers) -> Self {
        let multi_label = answers.labels().is_multi_label();
        // An unknown node gets every class, so it is never missed.
        let known = answers.rows().filter(|(_, p)| p.iter().any(|&p| p > 0.0));
        let thresholds = known.filter_map(|(truth, p)| {
            let missed =
                truth.iter().filter(|&&class| picked(p, multi_label).all(|it| it != class));
            missed.map(|&class| p[class as usize]).min_by(f32::total_cmp)
        });
        let mut thresholds: Vec<f32> = thresholds.collect();
        thresholds.sort_by(f32::total_cmp);
        Self { nodes: answers.nodes().len(), thresholds, multi_label }
    }

    /// The classes for a node with the probabilities `p`, the likeliest first.
    pub fn set(&self, p: &[f32], coverage: f64) -> Vec<u32> {
        let allowed_misses = ((self.nodes + 1) as f64 * (1.0 - coverage) + 1e-9) as usize;
        let threshold = match allowed_misses.checked_sub(1) {
            Some(at) if p.iter().any(|&p| p > 0.0) => {
                self.thresholds.get(at).copied().unwrap_or(2.0)
            }
            _ => 0.0,
        };
        let predicted: Vec<u32> = picked(p, self.multi_label).collect();
        let is_in = |class: &u32| p[*class as usize] >= threshold || predicted.contains(class);
        let mut set: Vec<u32> = (0..p.len() as u32).filter(is_in).collect();
        set.sort_by(|&a, &b| p[b as usize].total_cmp(&p[a as usize]));
        set
    }
}
