//! What there is to learn from, and what is held out.

use graph_core::{Features, Triplet};

use crate::{Judge, Knowledge, LinkError, Past, Timeline, hold_out};

/// The share of the facts that is held out for one purpose, and the most of them.
const HELD_OUT: (f64, usize) = (0.05, 5_000);
/// The share for facts that have times, of which the last are held out.
const HELD_OUT_LAST: f64 = 0.1;

/// What there is to learn from.
#[derive(Clone, Debug)]
pub struct Data {
    /// The facts.
    pub facts: Knowledge,
    /// A scaled row for each entity, or absent.
    pub features: Features,
    /// The same facts with their times, for RE-GCN.
    pub past: Option<Past>,
    /// Other facts to choose by. Without them, some are held out and later learned too.
    pub valid: Option<Examples>,
    /// Whether facts are held out for a test as well.
    pub needs_test: bool,
    /// A KGTransformer whose blocks take the place of pre-training.
    pub pretrained: Option<Judge>,
}

/// Facts that a model is judged on. They may name entities and relations that it lacks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Examples {
    /// True facts.
    pub facts: Vec<Triplet>,
    /// The same with their times, if they have any.
    pub timeline: Timeline,
    /// Facts that are known to be false, if any are.
    pub negatives: Vec<Triplet>,
}

impl From<Knowledge> for Data {
    fn from(facts: Knowledge) -> Self {
        let features = Features::Absent { nodes: facts.entities() };
        Self { facts, features, past: None, valid: None, needs_test: true, pretrained: None }
    }
}

impl From<Vec<Triplet>> for Examples {
    fn from(facts: Vec<Triplet>) -> Self {
        Self { facts, ..Self::default() }
    }
}

impl From<Timeline> for Examples {
    fn from(timeline: Timeline) -> Self {
        Self {
            facts: timeline.iter().map(|(_, fact)| fact).collect(),
            timeline,
            negatives: Vec::new(),
        }
    }
}

impl Data {
    /// What is learned first, the validation facts, and the test facts.
    pub(crate) fn split(&self, seed: u64) -> Result<(Self, [Examples; 2]), LinkError> {
        let (mut train, facts) = (self.clone(), &self.facts);
        let held_out = match (&self.valid, &mut train.past) {
            (Some(given), _) => [
                Examples { facts: facts.distinct(given.facts.clone()), ..given.clone() },
                Examples::default(),
            ],
            (None, Some(Past { timeline, .. })) => {
                let wanted = (HELD_OUT_LAST * timeline.iter().count() as f64).ceil() as usize;
                let tested = usize::from(self.needs_test && timeline.snapshots().count() > 3);
                let (test, valid) =
                    (timeline.split_off(tested * wanted), timeline.split_off(wanted));
                train.facts = facts.with(timeline.iter().map(|(_, fact)| fact).collect());
                [valid.into(), test.into()]
            }
            (None, None) => {
                let count = facts.facts().len();
                let wanted =
                    ((HELD_OUT.0 * count as f64) as usize).max(20.min(count / 8)).min(HELD_OUT.1);
                // A plain graph is tested on twice as many, as is usual.
                let for_test =
                    usize::from(self.needs_test) * wanted * (1 + usize::from(facts.is_plain()));
                let (rest, parts) =
                    hold_out(facts, [wanted, for_test], !self.features.is_absent(), seed);
                train.facts = rest;
                parts.map(Examples::from)
            }
        };
        train.check_later(&held_out[0])?;
        Ok((train, held_out))
    }

    /// Refuses facts of a time that is learned from, since the weights would have seen it.
    pub fn check_later(&self, examples: &Examples) -> Result<(), LinkError> {
        let last = self.past.as_ref().and_then(|past| past.timeline.span()).map(|(_, last)| last);
        match last.zip(examples.timeline.span()) {
            Some((last, (first, _))) if first <= last => Err(LinkError::NotLater),
            _ => Ok(()),
        }
    }
}
