//! Turning a saved model to facts or a time that it was not trained on.

use std::path::Path;

use graph_core::{Names, Triplet};
use graph_io::{DateOrder, Input, Vocabulary, wording::counted};
use link_pred::{Examples, Learned};

use super::{SavedLinks, reader::Reader};
use crate::JobError;

impl SavedLinks {
    pub(super) fn reader<'a>(&self, input: &'a Input) -> Reader<'a> {
        let is_plain = self.predictor.knowledge().is_plain();
        Reader {
            input,
            is_plain,
            clock: self.clock,
            names: self.vocabulary.clone(),
            notes: Vec::new(),
        }
    }

    /// Makes it know the facts of a file too, which is read as `input` says, and returns notes on that.
    ///
    /// If they share no entity with its own, or if `is_separate`, they take the place of its graph.
    pub fn add_graph(
        &mut self,
        input: &Input,
        path: &Path,
        is_separate: bool,
    ) -> Result<Vec<String>, JobError> {
        let mut reader = self.reader(input);
        let added = reader.examples(path)?;
        let Reader { names, mut notes, .. } = reader;
        notes.extend(self.add(added, names, is_separate)?);
        Ok(notes)
    }

    /// Whether none of `facts` has an entity of the model.
    pub(super) fn is_foreign(&self, facts: &[Triplet]) -> bool {
        facts.iter().all(|fact| fact.head.min(fact.tail) as usize >= self.vocabulary.entities.len())
    }

    /// `names` are its own, followed by any others of `added`.
    pub(super) fn add(
        &mut self,
        added: Examples,
        names: Vocabulary,
        is_separate: bool,
    ) -> Result<Vec<String>, JobError> {
        let (predictor, before) = (&self.predictor, self.vocabulary.entities.len());
        let is_usable = |fact: &Triplet| match predictor.takes_newcomers() {
            true => (fact.relation as usize) < self.vocabulary.relations.len(),
            false => predictor.knowledge().covers(*fact),
        };
        let (usable, unusable): (Vec<Triplet>, Vec<Triplet>) =
            added.facts.iter().copied().partition(is_usable);
        let is_separate = is_separate || self.is_foreign(&added.facts);
        let mut entities =
            if is_separate { Names::default() } else { self.vocabulary.entities.clone() };
        let mut id = |entity| entities.intern(names.entities.name(entity));
        let facts = Vec::from_iter(usable.iter().map(|it| Triplet {
            head: id(it.head),
            tail: id(it.tail),
            ..*it
        }));

        let count = counted(facts.len(), "fact");
        let mut notes = vec![match entities.len().saturating_sub(before) {
            _ if is_separate => format!(
                "{count} about {} entities take the place of the model's graph",
                entities.len()
            ),
            0 => format!("added {count} to the model's graph"),
            new => format!(
                "added {count} to the model's graph (new entities: {new}); if they are another graph, pass --separate"
            ),
        }];
        let lacking =
            if predictor.takes_newcomers() { "a relation" } else { "an entity or a relation" };
        notes.extend((!unusable.is_empty()).then(|| {
            format!(
                "left out {} with {lacking} that the model never learned",
                counted(unusable.len(), "fact")
            )
        }));
        self.predictor = match predictor.learned() {
            _ if is_separate => predictor.moved(entities.len(), facts)?,
            Learned::Forecast(it) => {
                let knowledge = predictor.grown(before, &facts).knowledge().clone();
                predictor.replaced(Learned::Forecast(it.after(&added.timeline)), knowledge)
            }
            _ => predictor.grown(entities.len(), &facts),
        };
        self.vocabulary.entities = entities;
        Ok(notes)
    }

    /// Makes it forecast `time`, and by default the step after its last fact. Says what it reads.
    pub fn forecast(
        &mut self,
        time: Option<&str>,
        order: Option<DateOrder>,
    ) -> Result<Option<String>, JobError> {
        let Some((forecaster, clock)) = self.predictor.learned().forecaster().zip(self.clock)
        else {
            let problem = "the model knows nothing of time; drop --at, or train with --model regcn";
            return time.map_or(Ok(None), |_| Err(JobError::Mismatch(problem.into())));
        };
        let step = time.map(|text| clock.read(text, order)).transpose();
        let step = step
            .map_err(|problem| JobError::Mismatch(format!("--at: {problem}")))?
            .unwrap_or(forecaster.time());
        let timeline = &forecaster.past().timeline;
        let Some((latest, _)) = timeline.iter().rfind(|&(time, _)| time < step) else {
            let first = timeline.span().map(|(first, _)| clock.label(first)).unwrap_or_default();
            return Err(JobError::Mismatch(format!(
                "--at: no fact is earlier than that; give a time after {first}"
            )));
        };
        let mut note = format!(
            "a forecast for {}, from the facts up to {}",
            clock.label(step),
            clock.label(latest)
        );
        if timeline.span().is_some_and(|(_, last)| step <= last) {
            note += "; the weights were fitted on later ones too, so this is no test of the model";
        }
        if step != forecaster.time() {
            self.predictor = self.predictor.replaced(
                Learned::Forecast(forecaster.at(step)),
                self.predictor.knowledge().clone(),
            );
        }
        Ok(Some(note))
    }
}
