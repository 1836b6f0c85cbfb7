//! Reading further files of facts under the names that are known already.

use std::path::Path;

use graph_core::{Dataset, Names, Triplet};
use graph_io::{Facts, Input, Loaded, Role, TimeStep, Vocabulary};
use link_pred::{Examples, Timeline};

use crate::JobError;

/// Reads each file as `input` reads its own, and adds the names that are new.
pub(super) struct Reader<'a> {
    pub(super) input: &'a Input,
    pub(super) is_plain: bool,
    /// If the facts have times.
    pub(super) clock: Option<TimeStep>,
    pub(super) names: Vocabulary,
    pub(super) notes: Vec<String>,
}

impl Reader<'_> {
    /// With their times, if there is a clock.
    pub(super) fn examples(&mut self, path: &Path) -> Result<Examples, JobError> {
        let (facts, rows) = self.read(path, self.clock.is_some())?;
        match self.clock {
            Some(clock) => {
                Ok(timeline(rows, clock, self.is_plain, &path.display().to_string())?.into())
            }
            None => Ok(facts.into()),
        }
    }

    /// Without times.
    pub(super) fn facts(&mut self, path: &Path) -> Result<Vec<Triplet>, JobError> {
        Ok(self.read(path, false)?.0)
    }

    /// The distinct facts, and the rows with their times.
    fn read(
        &mut self,
        path: &Path,
        is_timed: bool,
    ) -> Result<(Vec<Triplet>, Option<Facts>), JobError> {
        let role =
            if self.is_plain || self.input.edges.is_some() { Role::Edges } else { Role::Triples };
        let Loaded { dataset: Dataset { names, graph, triplets, .. }, notes, mut timed, .. } =
            load(self.input, (role, path), is_timed)?;
        self.notes.extend(about_files(notes));
        let ids =
            |own: &Names, all: &mut Names| Vec::from_iter(own.iter().map(|name| all.intern(name)));
        let (facts, relations) = match triplets.filter(|_| !self.is_plain) {
            Some(typed) => {
                (typed.facts().to_vec(), ids(typed.relations(), &mut self.names.relations))
            }
            None if self.is_plain => (
                graph.edges().map(|(head, tail, _)| Triplet { head, relation: 0, tail }).collect(),
                Vec::new(),
            ),
            None => {
                let problem = "has no relations, though the model's facts do; add that column";
                return Err(JobError::Mismatch(format!("{}: {problem}", path.display())));
            }
        };
        let entities = ids(&names, &mut self.names.entities);
        let renamed = |fact: Triplet| Triplet {
            head: entities[fact.head as usize],
            relation: relations.get(fact.relation as usize).copied().unwrap_or(0),
            tail: entities[fact.tail as usize],
        };
        timed
            .iter_mut()
            .flat_map(|rows| &mut rows.triplets)
            .for_each(|fact| *fact = renamed(*fact));
        Ok((facts.into_iter().map(renamed).collect(), timed))
    }

    /// A static graph. Each end that is an entity is described by the other, as a word.
    pub(super) fn descriptions(&mut self, path: &Path) -> Result<Vec<Triplet>, JobError> {
        let Loaded { dataset: Dataset { names, triplets, .. }, notes, .. } =
            load(self.input, (Role::Triples, path), false)?;
        self.notes.extend(about_files(notes));
        let describe = |fact: Triplet| {
            Some(Triplet { head: self.names.entities.id(names.name(fact.head))?, ..fact })
        };
        let described =
            Vec::from_iter(triplets.iter().flat_map(|it| it.with_inverses()).filter_map(describe));
        match described.is_empty() {
            true => Err(JobError::Mismatch(format!(
                "{}: names no entity of the facts; spell them alike",
                path.display()
            ))),
            false => Ok(described),
        }
    }
}

fn load(like: &Input, (role, path): (Role, &Path), is_timed: bool) -> Result<Loaded, JobError> {
    let mut file = Input { reading: like.reading.clone(), ..Input::default() };
    *if role == Role::Edges { &mut file.edges } else { &mut file.triples } = Some(path.to_owned());
    let options = file.options_mut(role);
    options.timed = is_timed;
    options.columns.time.take_if(|_| !is_timed);
    Ok(file.load()?)
}

/// The `rows` of the file called `place`, by step.
pub(super) fn timeline(
    rows: Option<Facts>,
    clock: TimeStep,
    is_plain: bool,
    place: &str,
) -> Result<Timeline, JobError> {
    let refuse = |problem: &str| JobError::Mismatch(format!("{place}: {problem}"));
    let Facts { triplets, times, .. } =
        rows.ok_or_else(|| refuse("has no times; give a table with a column of them"))?;
    let rows = clock.steps(&times).map_err(|problem| refuse(&problem))?.into_iter().zip(triplets);
    let undirected = |(time, it): (i64, Triplet)| {
        (it.head != it.tail).then_some((
            time,
            Triplet { head: it.head.min(it.tail), relation: 0, tail: it.head.max(it.tail) },
        ))
    };
    Ok(if is_plain { rows.filter_map(undirected).collect() } else { rows.collect() })
}

/// Without the line on the graph as a whole, which speaks of edges and of their direction.
pub(super) fn about_files(notes: Vec<String>) -> impl Iterator<Item = String> {
    notes.into_iter().filter(|note| !note.contains("; read as "))
}
