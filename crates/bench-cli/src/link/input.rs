//! All that `link train` reads.

use std::path::PathBuf;

use graph_core::{Dataset, Names, Scaling, Triplet};
use graph_io::{Facts, Input, Loaded, Role, TimeStep, Vocabulary, datasets, wording::counted};
use link_pred::{Data, Examples, Knowledge, Learned, Past};

use super::{
    SavedLinks,
    reader::{Reader, about_files, timeline},
};
use crate::JobError;

/// What the one relation of a plain graph is called.
const LINK: &str = "link";

/// The files to learn from.
#[derive(Clone, Debug, Default)]
pub struct LinkFiles {
    /// The facts, and perhaps features of the entities. A named set brings its own split.
    pub input: Input,
    /// Facts to choose by.
    pub valid: Option<PathBuf>,
    /// Facts that serve only for scoring.
    pub test: Option<PathBuf>,
    /// False facts to go with each of those two.
    pub negatives: [Option<PathBuf>; 2],
    /// Whether times are read; by default, only those of a named set.
    pub timed: Option<bool>,
    /// How long a step is; by default a day, or 1.
    pub time_step: Option<TimeStep>,
    /// Facts that hold at all times.
    pub static_graph: Option<PathBuf>,
    /// Whether to leave out the static graph of a named set.
    pub skips_static: bool,
    /// A saved KGTransformer, whose blocks are used.
    pub pretrained: Option<PathBuf>,
}

/// Facts under the user's names.
#[derive(Clone, Debug)]
pub struct NamedFacts {
    /// What a model learns from.
    pub data: Data,
    /// The names in the facts to learn.
    pub vocabulary: Vocabulary,
    /// The length of a step, if the facts have times.
    pub clock: Option<TimeStep>,
    /// The given test facts, with those names followed by any others of theirs.
    pub test: Option<(Examples, Vocabulary)>,
    /// How the files were read.
    pub notes: Vec<String>,
}

impl LinkFiles {
    /// Reads everything. No id of the facts to learn depends on the other files.
    pub fn load(&self) -> Result<NamedFacts, JobError> {
        let named = self.input.dataset.as_deref().map(datasets::find).transpose()?;
        let mut facts = match named.filter(|entry| entry.has_facts()) {
            Some(entry) => self.published(entry)?,
            None => self.own()?,
        };
        let names = facts.test.as_ref().map_or(&facts.vocabulary, |(_, all)| all).clone();
        let (data, clock) = (&mut facts.data, facts.clock);
        let mut reader = Reader {
            input: &self.input,
            is_plain: data.facts.is_plain(),
            clock,
            names,
            notes: Vec::new(),
        };
        if let Some((path, past)) = self.static_graph.as_ref().zip(data.past.as_mut()) {
            past.described = reader.descriptions(path)?;
        }
        let mut parts = [data.valid.take(), facts.test.take().map(|(test, _)| test)];
        for ((part, path), negatives) in
            parts.iter_mut().zip([&self.valid, &self.test]).zip(&self.negatives)
        {
            *part = path.as_ref().map(|path| reader.examples(path)).transpose()?.or(part.take());
            if let Some((part, path)) = part.as_mut().zip(negatives.as_ref()) {
                part.negatives = reader.facts(path)?;
            }
            part.iter().try_for_each(|part| data.check_later(part))?;
        }
        let [valid, test] = parts;
        (data.valid, data.needs_test) = (valid, test.is_none());
        data.pretrained = self.pretrained.as_ref().map(blocks_of).transpose()?;
        facts.notes.extend(reader.notes);
        facts.notes.extend(
            clock.zip(data.past.as_ref()).and_then(|(clock, past)| about_times(clock, past)),
        );
        Ok(NamedFacts { test: test.map(|test| (test, reader.names)), ..facts })
    }

    fn own(&self) -> Result<NamedFacts, JobError> {
        let (mut input, is_timed) = (self.input.clone(), self.timed == Some(true));
        [Role::Edges, Role::Triples]
            .into_iter()
            .for_each(|role| input.options_mut(role).timed = is_timed);
        let mut loaded = input.load()?;
        let rows = loaded.timed.take();
        let mut facts = of_dataset(loaded);
        if is_timed {
            let place = input
                .paths()
                .next()
                .map_or("the dataset".into(), |path| path.display().to_string());
            let clock = self.clock(rows.as_ref().unwrap_or(&Facts::default()));
            let timeline = timeline(rows, clock, facts.data.facts.is_plain(), &place)?;
            (facts.clock, facts.data.past) =
                (Some(clock), Some(Past { timeline, described: Vec::new() }));
        }
        Ok(facts)
    }

    fn clock(&self, rows: &Facts) -> TimeStep {
        // Plain numbers may well count days or years.
        let is_own_unit = |step: &TimeStep| {
            !rows.times.is_dated && matches!(step, TimeStep::Day | TimeStep::Year)
        };
        self.time_step
            .filter(|step| !is_own_unit(step))
            .unwrap_or(TimeStep::default_for(&rows.times))
    }

    fn published(&self, entry: &datasets::Entry) -> Result<NamedFacts, JobError> {
        let graph = datasets::load_facts(&entry.name)?;
        let (all, train) = (graph.vocabulary, &graph.train.triplets);
        let has_times = !graph.train.times.values.is_empty();
        let clock = self.timed.unwrap_or(has_times).then(|| self.clock(&graph.train));
        // Names are numbered as they first appear, so those of the training facts come first. A set
        // with times lists all its names beforehand, and a later one may be part of the past.
        let first = |names: &Names, id: fn(&Triplet) -> u32| -> Names {
            let count = train.iter().map(id).max().map_or(0, |last| last as usize + 1);
            names.iter().take(if clock.is_some() { names.len() } else { count }).collect()
        };
        let (entities, relations) = (
            first(&all.entities, |it| it.head.max(it.tail)),
            first(&all.relations, |it| it.relation),
        );
        let facts = Knowledge::new(entities.len(), relations.len(), train.clone());
        let notes =
            vec![format!("{}: {} ({})", entry.name, entry.about, entry.credit), sizes(&facts)];
        let examples = |rows: Facts, negatives: Facts| match clock {
            Some(clock) => {
                timeline(has_times.then_some(rows), clock, false, &entry.name).map(Examples::from)
            }
            None => Ok(Examples { negatives: negatives.triplets, ..rows.triplets.into() }),
        };
        let (timeline, [of_valid, of_test]) =
            (examples(graph.train, Facts::default())?.timeline, graph.negatives);
        let past = clock.map(|_| Past {
            timeline,
            described: if self.skips_static { Vec::new() } else { graph.described },
        });
        let data = Data { valid: Some(examples(graph.valid, of_valid)?), past, ..facts.into() };
        let test = Some((examples(graph.test, of_test)?, all));
        Ok(NamedFacts { data, vocabulary: Vocabulary { entities, relations }, clock, test, notes })
    }
}

fn blocks_of(path: &PathBuf) -> Result<link_pred::Judge, JobError> {
    match SavedLinks::load(path)?.predictor.learned() {
        Learned::Context(judge) => Ok(judge.clone()),
        _ => Err(JobError::Mismatch(format!(
            "{}: has no blocks; make some with `ahat link train --model kgtransformer --save`",
            path.display()
        ))),
    }
}

fn about_times(clock: TimeStep, Past { timeline, described }: &Past) -> Option<String> {
    let ((first, last), count) = (timeline.span()?, timeline.snapshots().count());
    let of_static = if described.is_empty() {
        String::new()
    } else {
        format!("; {}", counted(described.len(), "static fact"))
    };
    Some(format!(
        "{} from {} to {}, with --time-step {clock}{of_static}",
        counted(count, "time"),
        clock.label(first),
        clock.label(last)
    ))
}

fn of_dataset(Loaded { mut dataset, notes, .. }: Loaded) -> NamedFacts {
    if dataset.scaling == Scaling::Rows {
        dataset.scaling = Scaling::Length;
    }
    dataset.scale_features();
    let Dataset { names: entities, graph, triplets, features, .. } = dataset;
    let (knowledge, relations) = match triplets {
        Some(typed) => (
            Knowledge::new(entities.len(), typed.relations().len(), typed.facts().to_vec()),
            typed.relations().clone(),
        ),
        None => (
            Knowledge::plain(entities.len(), graph.edges().map(|(a, b, _)| (a, b))),
            Names::from_iter([LINK]),
        ),
    };
    let mut notes: Vec<String> = about_files(notes).chain([sizes(&knowledge)]).collect();
    notes.extend(
        graph.is_weighted().then(|| "link prediction ignores the weights of the edges".to_owned()),
    );
    let data = Data { features, ..knowledge.into() };
    NamedFacts {
        data,
        vocabulary: Vocabulary { entities, relations },
        clock: None,
        test: None,
        notes,
    }
}

fn sizes(knowledge: &Knowledge) -> String {
    let (facts, entities) = (knowledge.facts().len(), knowledge.entities());
    match knowledge.is_plain() {
        true => format!(
            "{} among {}, read as undirected and without loops",
            counted(facts, "distinct edge"),
            counted(entities, "node")
        ),
        false => format!(
            "{} about {entities} entities, in {}",
            counted(facts, "distinct fact"),
            counted(knowledge.relations(), "relation")
        ),
    }
}
