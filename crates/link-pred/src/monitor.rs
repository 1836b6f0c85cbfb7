//! The score that chooses an epoch.

use graph_core::Triplet;
use semi_sup::Validation;

use crate::{Knowledge, Known, Scores, evaluate, evaluate_pairs};

/// Held-out facts, judged by their MRR or, in a plain graph, their ROC-AUC.
pub(crate) struct Monitor<'a> {
    knowledge: &'a Knowledge,
    valid: &'a [Triplet],
    known: Known,
}

impl<'a> Monitor<'a> {
    /// `None` if nothing is held out.
    pub(crate) fn new(knowledge: &'a Knowledge, valid: &'a [Triplet]) -> Option<Self> {
        (!valid.is_empty()).then(|| Self { knowledge, valid, known: Known::new(knowledge, valid) })
    }

    pub(crate) fn judge(&self, model: &impl Scores) -> Validation {
        let Self { knowledge, valid, known } = self;
        let score = match knowledge.is_plain() {
            true => evaluate_pairs(model, knowledge, known, valid).map(|it| it.roc_auc),
            false => evaluate(model, knowledge, known, valid).map(|it| it.ranks.mrr),
        };
        // Scores that are no numbers are about to show in the loss.
        Validation { score: score.unwrap_or(0.0), loss: 0.0 }
    }
}
