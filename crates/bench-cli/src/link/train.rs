//! The job behind `ahat link train`.

use graph_core::{Triplet, mix};
use graph_io::{Container, Vocabulary};
use link_pred::{Data, Embeddings, Knowledge, Request, Tried, fit};
use ndarray::Axis as Dimension;
use semi_sup::{Checkpoint, History, Session, Watcher};
use serde::Serialize;

use super::{NamedFacts, SavedLinks, ask, scores::LinkScores};
use crate::{
    JobError, checkpoint, layout,
    report::{Axis, Dot, Figure, Report, Series, Table},
};

/// The most entities on the map, and on one with names.
const MAPPED: usize = 1_200;
const NAMED: usize = 40;
const SUGGESTED: usize = 15;
const COLOURED: usize = 7;

/// What to do.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// A model, or by default `auto`.
    pub request: Request,
    /// Fixes every random choice.
    pub seed: u64,
    /// What an interrupted run of the same job left in [`SavedLinks::unfinished`].
    pub resumed: Option<(Checkpoint, u32)>,
}

/// A model that has yet to be scored, so that it can be saved first.
#[derive(Debug)]
pub struct Trained {
    /// What `--save` stores.
    pub model: SavedLinks,
    tried: Vec<Tried>,
    chosen: usize,
    /// The facts that were learned before any were put back, and the model of that time.
    first: (Knowledge, Option<Embeddings>),
    /// All that were learned in the end.
    learned: Knowledge,
    held_out: [Vec<Triplet>; 2],
    given_test: Option<(Vec<Triplet>, Vocabulary)>,
}

/// A model's scores, and how it was chosen.
#[derive(Debug, Serialize)]
pub struct Scored<'a> {
    /// Its family.
    pub model: String,
    /// Its settings.
    pub recipe: &'a link_pred::Recipe,
    /// The epochs that it ran, and the one that was kept.
    pub epochs: usize,
    #[allow(missing_docs, reason = "described above")]
    pub kept_epoch: usize,
    /// All that were tried.
    pub candidates: &'a [Tried],
    /// On the facts that chose the model and its epoch.
    pub valid: Option<LinkScores>,
    /// On facts that played no part.
    pub test: Option<LinkScores>,
    /// Whether training was cut short by the watcher.
    pub interrupted: bool,
    #[serde(skip)]
    trained: &'a Trained,
}

impl Job {
    /// Does the job on `facts`.
    pub fn run(self, facts: NamedFacts, watcher: &dyn Watcher) -> Result<Trained, JobError> {
        let (NamedFacts { data, vocabulary, test, .. }, Self { request, seed, resumed }) =
            (facts, self);
        let (identity, learned) = (identity(&data, &request, seed), data.facts.clone());
        let session = Session::new(watcher, checkpoint::of_job(resumed, Some(identity))?);
        let fitted = fit(data, &request, seed, &session)?;
        let unfinished = session.into_checkpoint().map(|checkpoint| (checkpoint, identity));
        Ok(Trained {
            model: SavedLinks {
                predictor: fitted.predictor,
                vocabulary,
                request,
                seed,
                unfinished,
            },
            learned: if fitted.before.is_some() { learned } else { fitted.train.clone() },
            tried: fitted.tried,
            chosen: fitted.chosen,
            first: (fitted.train, fitted.before),
            held_out: fitted.held_out,
            given_test: test,
        })
    }
}

/// A checksum of all that training depends on. More time may be given to a resumed job.
fn identity(
    Data { facts, features, valid, needs_test }: &Data,
    request: &Request,
    seed: u64,
) -> u32 {
    let mut all = Container::new(
        "job",
        &(request.model, &request.settings, seed, needs_test, facts.is_plain()),
    );
    all.put_facts("facts", facts.facts());
    all.put_facts("valid", valid.as_deref().unwrap_or_default());
    let entries = (0..features.node_count() as u32).flat_map(|node| features.row(node));
    all.put(
        "features",
        &entries.flat_map(|(column, value)| [column, value.to_bits()]).collect::<Vec<_>>(),
    );
    all.checksum()
}

impl Trained {
    /// The epochs of the model that was chosen.
    pub fn history(&self) -> &History {
        &self.tried[self.chosen].history
    }

    /// Scores the validation and the test facts, each with a model that never learned them.
    pub fn score(&self) -> Result<Scored<'_>, JobError> {
        let (last, (train, before), [valid, own_test]) =
            (self.model.predictor.embeddings(), &self.first, &self.held_out);
        let (test, names) = self
            .given_test
            .as_ref()
            .map_or((own_test, &self.model.vocabulary), |(facts, all)| (facts, all));
        let of_first = |facts: &[Triplet], others: &[Triplet]| {
            let nameable =
                facts.iter().copied().filter(|it| (it.relation as usize) < names.relations.len());
            LinkScores::of(
                before.as_ref().unwrap_or(last),
                train,
                (nameable.collect(), others),
                &names.relations,
            )
        };
        let test_scores = (!test.is_empty()).then(|| match self.given_test {
            Some(_) => LinkScores::of(last, &self.learned, (test.clone(), valid), &names.relations),
            None => of_first(test, valid),
        });
        let Tried { recipe, history, .. } = &self.tried[self.chosen];
        Ok(Scored {
            model: recipe.model.to_string(),
            recipe,
            epochs: history.epochs.len(),
            kept_epoch: history.kept,
            candidates: &self.tried,
            valid: (!valid.is_empty()).then(|| of_first(valid, test)).transpose()?,
            test: test_scores.transpose()?,
            interrupted: self.model.unfinished.is_some(),
            trained: self,
        })
    }
}

impl Scored<'_> {
    /// What was done and how far to trust it, in a few sentences.
    pub fn summary(&self) -> Vec<String> {
        let (Trained { tried, chosen, first, held_out, .. }, Self { epochs, kept_epoch, .. }) =
            (self.trained, self);
        let (name, kept) = (
            &tried[*chosen].name,
            if kept_epoch == epochs {
                String::new()
            } else {
                format!(", and kept epoch {kept_epoch}")
            },
        );
        let mut lines = vec![match tried.len() {
            1 => format!("Trained {name} until epoch {epochs}{kept}."),
            count => format!(
                "Of {count} models tried, auto chose {name}. It trained until epoch {epochs}{kept}."
            ),
        }];
        match (&self.test, &self.valid) {
            (Some(test), _) => lines.extend(test.summary("test")),
            (None, Some(valid)) => {
                lines.extend(valid.summary("validation"));
                lines.push("These facts also chose the model, so the scores flatter a little; --test gives fair ones.".into());
            }
            (None, None) => lines.push("Nothing can be held out, since there are so few facts: the model answers, but is unevaluated.".into()),
        }
        if first.1.is_some() {
            lines.push(format!(
                "The {} facts that were held out have since been learned too.",
                held_out.concat().len()
            ));
        }
        lines
    }

    /// The summary and the tables.
    pub fn report(&self) -> Report {
        let mut report = Report::new("Links");
        report.verdicts(self.summary());
        self.test.iter().chain(&self.valid).take(1).for_each(|scores| scores.add_to(&mut report));
        if self.candidates.len() > 1 {
            let mut table = Table::new(["model", "epochs", self.monitor()]);
            for Tried { name, validation, history, .. } in self.candidates {
                table.row([
                    name,
                    &history.kept.to_string(),
                    &validation.map(|it| format!("{it:.3}")).unwrap_or_default(),
                ]);
            }
            report.heading("What was tried").table(table);
        }
        report
    }

    fn monitor(&self) -> &'static str {
        if self.trained.learned.is_plain() { "validation ROC-AUC" } else { "validation MRR" }
    }

    /// The report with the learning curves, a map of the entities and the likeliest new facts.
    pub fn page(&self) -> Result<Report, JobError> {
        let (mut report, model) = (self.report(), &self.trained.model);
        if self.valid.is_some() {
            let curve = |it: &Tried| {
                Series::new(
                    &it.name,
                    it.history
                        .epochs
                        .iter()
                        .filter_map(|it| Some((it.number as f64, it.validation?.score))),
                )
            };
            let caption = "On a sample of the validation facts. Test facts are not filtered out here, so it runs lower than the test score.";
            let curves = self.candidates.iter().take(COLOURED).map(curve);
            report.heading("Learning curves").figure(Figure::lines(
                caption,
                Axis::linear("epoch"),
                Axis::linear(self.monitor()),
                curves,
            ));
        }
        report.heading("Map of the entities").figure(map(model));
        report.section(ask::suggest(model, SUGGESTED, None)?.report());
        Ok(report)
    }
}

/// Each entity is coloured by its commonest part in a fact, which hints at its kind.
fn map(SavedLinks { predictor, vocabulary, .. }: &SavedLinks) -> Figure {
    let knowledge = predictor.knowledge();
    let mut entities: Vec<usize> = (0..knowledge.entities()).collect();
    entities.sort_by_cached_key(|&entity| mix(entity as u64));
    entities.truncate(MAPPED);
    let mut parts = vec![Vec::new(); knowledge.entities()];
    knowledge
        .facts()
        .iter()
        .flat_map(|&fact| knowledge.queries(fact))
        .for_each(|(it, _)| parts[it.entity as usize].push(it.relation));
    let by_count = |mut all: Vec<u32>| {
        all.sort_unstable();
        let mut runs: Vec<&[u32]> = all.chunk_by(|a, b| a == b).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        runs.iter().map(|run| run[0]).collect::<Vec<u32>>()
    };
    let commonest: Vec<Option<u32>> =
        entities.iter().map(|&it| by_count(parts[it].clone()).first().copied()).collect();
    let mut groups = by_count(commonest.iter().flatten().copied().collect());
    groups.truncate(COLOURED);
    let places =
        layout::of_vectors(&predictor.embeddings().entities().select(Dimension(0), &entities));
    let dots = entities.iter().zip(&commonest).zip(places).map(|((&entity, part), place)| Dot {
        place,
        group: groups.iter().position(|group| Some(group) == part.as_ref()),
        is_marked: false,
        name: (entities.len() <= NAMED).then(|| vocabulary.entities.name(entity as u32).to_owned()),
    });
    let name = |&part: &u32| match knowledge.inverse(part) {
        _ if knowledge.is_plain() => "node".to_owned(),
        inverse if inverse > part => format!("head of {}", vocabulary.relations.name(part)),
        inverse => format!("tail of {}", vocabulary.relations.name(inverse)),
    };
    let caption = format!(
        "The vectors of {} entities, by t-SNE. Colour is the part that each most often plays.",
        entities.len()
    );
    Figure::map(caption, groups.iter().map(name).collect(), dots.collect(), Vec::new())
}
