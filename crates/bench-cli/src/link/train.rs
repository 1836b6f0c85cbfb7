//! The job behind `ahat link train`.

use graph_io::{Container, Vocabulary};
use link_pred::{
    Data, Examples, Family, Fitted, Knowledge, Learned, Predictor, Query, Request, Tried, fit,
};
use semi_sup::{Checkpoint, History, Session, Watcher};
use serde::Serialize;

use super::{NamedFacts, SavedLinks, ask, explain, map, scores::LinkScores};
use crate::{
    JobError, checkpoint,
    report::{Axis, Figure, Report, Series, Table},
};

/// The new facts on the page, and the paths of the first.
const SUGGESTED: usize = 15;
const PATHS: usize = 5;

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
    /// The winner before it knew any held-out fact.
    first: Predictor,
    is_retrained: bool,
    /// The facts that were given to learn.
    given: Knowledge,
    held_out: [Examples; 2],
    given_test: Option<(Examples, Vocabulary)>,
}

/// A model's scores, and how it was chosen.
#[derive(Debug, Serialize)]
pub struct Scored<'a> {
    /// Its family, or those of a blend joined by `+`.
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
        let (NamedFacts { data, vocabulary, clock, test, .. }, Self { request, seed, resumed }) =
            (facts, self);
        let (identity, given) = (identity(&data, &request, seed), data.facts.clone());
        let session = Session::new(watcher, checkpoint::of_job(resumed, Some(identity))?);
        let Fitted { predictor, first, is_retrained, tried, chosen, held_out } =
            fit(data, &request, seed, &session)?;
        let unfinished = session.into_checkpoint().map(|checkpoint| (checkpoint, identity));
        let model = SavedLinks { predictor, vocabulary, clock, request, seed, unfinished };
        Ok(Trained { model, tried, chosen, first, is_retrained, given, held_out, given_test: test })
    }
}

/// A checksum of all that training depends on. More time may be given to a resumed job.
fn identity(
    Data { facts, features, past, valid, needs_test, pretrained }: &Data,
    request: &Request,
    seed: u64,
) -> u32 {
    let mut all = Container::new(
        "job",
        &(request.model, &request.settings, seed, needs_test, facts.is_plain()),
    );
    all.put_facts("facts", facts.facts());
    all.put_facts("valid", valid.as_ref().map_or(&[], |it| &it.facts));
    if let Some(valid) = valid.as_ref().filter(|it| !it.negatives.is_empty()) {
        all.put_facts("negatives", &valid.negatives);
    }
    if let Some(past) = past {
        let (times, facts): (Vec<_>, Vec<_>) =
            past.timeline.iter().chain(valid.iter().flat_map(|it| it.timeline.iter())).unzip();
        all.put_json("times", &times);
        all.put_facts("past", &[&facts[..], &past.described].concat());
    }
    pretrained.iter().for_each(|judge| all.put("blocks", judge.values()));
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
        let (last, [valid, own_test]) = (&self.model.predictor, &self.held_out);
        let (test, names) = self
            .given_test
            .as_ref()
            .map_or((own_test, &self.model.vocabulary), |(facts, all)| (facts, all));
        let of = |predictor: &Predictor, [asked, others]: [&Examples; 2]| {
            let is_named =
                |fact: &graph_core::Triplet| (fact.relation as usize) < names.relations.len();
            let (facts, timeline) = (
                asked.facts.iter().copied().filter(is_named),
                asked.timeline.iter().filter(|it| is_named(&it.1)),
            );
            let asked = Examples {
                facts: facts.collect(),
                timeline: timeline.collect(),
                negatives: asked.negatives.clone(),
            };
            (!asked.facts.is_empty())
                .then(|| LinkScores::of(predictor, [&asked, others], &names.relations))
                .transpose()
        };
        let test_scores = match self.given_test {
            Some(_) => {
                of(&last.replaced(last.learned().clone(), self.given.clone()), [test, valid])
            }
            None => of(&self.first, [test, valid]),
        };
        let Tried { recipe, history, .. } = &self.tried[self.chosen];
        Ok(Scored {
            model: format!(
                "{}{}",
                recipe.model,
                if let Learned::Blend(_) = last.learned() { "+redgnn" } else { "" }
            ),
            recipe,
            epochs: history.epochs.len(),
            kept_epoch: history.kept,
            candidates: &self.tried,
            valid: of(&self.first, [valid, test])?,
            test: test_scores?,
            interrupted: self.model.unfinished.is_some(),
            trained: self,
        })
    }
}

impl Scored<'_> {
    /// What was done and how far to trust it, in a few sentences.
    pub fn summary(&self) -> Vec<String> {
        let (
            Trained { tried, chosen, first, is_retrained, held_out, .. },
            Self { epochs, kept_epoch, .. },
        ) = (self.trained, self);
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
        match first.learned() {
            Learned::Blend(blend) => lines.push(format!(
                "RED-GNN's paths did better still on the validation facts, so they make up {:.0} % of each score.",
                100.0 * blend.weight
            )),
            Learned::Context(_) if self.recipe.pretrain_epochs > 0 && self.recipe.keep_tables => {
                lines.push("It was pre-trained on the same facts and kept its tokens, so this shows no transfer.".into());
            }
            _ => {}
        }
        match (&self.test, &self.valid) {
            (Some(test), _) => lines.extend(test.summary("test")),
            (None, Some(valid)) => {
                lines.extend(valid.summary("validation"));
                lines.push("These facts also chose the model, so the scores flatter a little; --test gives fair ones.".into());
            }
            (None, None) => lines.push("Nothing can be held out, since there are so few facts: the model answers, but is unevaluated.".into()),
        }
        if *is_retrained {
            lines.push(format!(
                "The {} facts that were held out have since been learned too.",
                held_out.iter().map(|it| it.facts.len()).sum::<usize>()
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
        match self.recipe.model {
            Family::Regcn => "raw validation MRR",
            family if family == Family::Kgtransformer || self.trained.given.is_plain() => {
                "validation ROC-AUC"
            }
            _ => "validation MRR",
        }
    }

    /// The report with the learning curves, a map of the entities, the likeliest new facts and the
    /// paths behind the first of those.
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
            let curves = self.candidates.iter().take(map::COLOURED).map(curve);
            report.heading("Learning curves").figure(Figure::lines(
                caption,
                Axis::linear("epoch"),
                Axis::linear(self.monitor()),
                curves,
            ));
        }
        if let Some(figure) = map::of(model) {
            report.heading("Map of the entities").figure(figure);
        }
        let suggested = ask::suggest(model, SUGGESTED, None)?;
        report.section(suggested.report());
        if let Some(fact) = suggested.results.first().map(|it| it.fact) {
            let query = Query { entity: fact.head, relation: fact.relation };
            report.section(explain::run(model, query, Some(fact.tail), PATHS)?.report());
        }
        Ok(report)
    }
}
