//! The jobs behind `classify` and `predict` on a graph that is too large to train on whole, or that
//! several processes share.

mod answers;
mod model;
mod source;

use graph_core::{Dataset, Group, Split, fixed_sample};
use graph_io::Container;
use semi_sup::{Answers, Approach, Checkpoint, Labeller, LargeFit, Watcher, splits};

pub use self::{
    answers::Labelled,
    model::LargeModel,
    source::{Source, needs_samples},
};
use crate::{JobError, checkpoint, scores::Evaluation};

/// The most labels that are held out where no split is given, and the most that are scored.
const HELD_OUT: f64 = 10_000.0;
const SCORED: usize = 50_000;

/// What to do.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// A recipe, or by default a search.
    pub approach: Approach,
    /// Fixes every random choice.
    pub seed: u64,
    /// What an unfinished run of the same job left in [`LargeModel::unfinished`].
    pub resumed: Option<(Checkpoint, u32)>,
}

/// Stores a model.
pub type Save<'a> = &'a mut (dyn FnMut(&LargeModel) + Send);

impl Job {
    /// Trains, and labels every node. `save` is given the model after each epoch and at the end. Only
    /// the first process of `group` is given either that or the labels.
    pub fn run(
        self,
        mut source: Source,
        group: &dyn Group,
        watcher: &dyn Watcher,
        save: Save,
    ) -> Result<Option<Labelled>, JobError> {
        let (truth, test) = source.dataset_mut().hide_test_labels();
        let (split, identity) = (split(source.dataset(), self.seed), self.identity(&source));
        let resumed = checkpoint::of_job(self.resumed.clone(), Some(identity))?;
        let mut store = |fit: &LargeFit, sharpness| {
            if group.rank() == 0 && source.check().is_ok() {
                save(&LargeModel::new(&self, &source, fit, (sharpness, identity)));
            }
        };
        let dataset = source.dataset();
        let (fit, picked, evaluation, exchanged) =
            source.open(&dataset.labels, group, |large, spill| {
                let fit = large.fit(
                    (&self.approach, self.seed),
                    &split,
                    (watcher, resumed),
                    &mut |fit| store(fit, None),
                )?;
                let exchanged = large.shards.bytes_received();
                store(&fit, None);
                watcher.progress(0.0, format_args!("labelling every node"));
                let mut labeller =
                    large.labeller(&fit.recipe, &fit.params, spill).map_err(source::no_room)?;
                let own =
                    |nodes: &[u32]| if group.rank() == 0 { sample(nodes) } else { Vec::new() };
                labeller.calibrate(&own(&split.valid));
                store(&fit, labeller.sharpness);
                let evaluation = match test.is_empty() {
                    true => {
                        evaluate("valid", &labeller, dataset, (&dataset.labels, &own(&split.valid)))
                    }
                    false => evaluate("test", &labeller, dataset, (&truth, &own(&test))),
                };
                Ok((fit, answers::picked(&labeller, dataset, group), evaluation, exchanged))
            })?;
        let classes = dataset.labels.classes().clone();
        let labelled = Labelled {
            dataset: source.into_dataset(),
            classes,
            picked,
            fit: Some(fit),
            evaluation,
            processes: group.size(),
            exchanged,
        };
        Ok((group.rank() == 0).then_some(labelled))
    }

    /// A checksum of all that training depends on. More time or other processes may be given to a resumed job.
    fn identity(&self, source: &Source) -> u32 {
        let untimed =
            self.approach.with([("time_budget".to_owned(), 1.0.into())].into_iter().collect());
        Container::new("large job", &(untimed.ok(), self.seed, source.checksum())).checksum()
    }
}

/// The given split, or else a tenth of the labels to validate on, which are never learned.
fn split(dataset: &Dataset, seed: u64) -> Split {
    dataset.split.clone().unwrap_or_else(|| {
        let share = (HELD_OUT / dataset.labels.labelled().len() as f64).min(0.1);
        let Split { train, valid, test } =
            splits::stratified(&dataset.labels, 1.0 - share, share, seed);
        Split { train: [train, test].concat(), valid, test: Vec::new() }
    })
}

/// At most [`SCORED`] of `nodes`, in ascending order.
fn sample(nodes: &[u32]) -> Vec<u32> {
    let mut sample = fixed_sample(nodes.iter().copied(), SCORED);
    sample.sort_unstable();
    sample
}

fn evaluate(
    on: &'static str,
    labeller: &Labeller,
    known: &Dataset,
    (truth, nodes): (&graph_core::Labels, &[u32]),
) -> Option<Evaluation> {
    let p = labeller.answers(nodes).in_classes(known.labels.classes(), truth);
    (!nodes.is_empty())
        .then(|| Evaluation::of(on, Answers::new(truth, nodes, p.probabilities()), known))
}
