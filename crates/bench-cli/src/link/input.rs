//! Reading facts, from files of triples or of edges.

use std::path::{Path, PathBuf};

use graph_core::{Dataset, Features, Names, Scaling, Triplet};
use graph_io::{Input, Loaded, Role, Vocabulary, datasets, wording::counted};
use link_pred::{Data, Knowledge};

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
}

/// Facts under the user's names.
#[derive(Clone, Debug)]
pub struct NamedFacts {
    /// What a model learns from.
    pub data: Data,
    /// The names in the facts to learn.
    pub vocabulary: Vocabulary,
    /// The given test facts, with those names followed by any others of theirs.
    pub test: Option<(Vec<Triplet>, Vocabulary)>,
    /// How the files were read.
    pub notes: Vec<String>,
}

impl LinkFiles {
    /// Reads everything. No id of the facts to learn depends on the other files.
    pub fn load(&self) -> Result<NamedFacts, JobError> {
        let named = self.input.dataset.as_deref().map(datasets::find).transpose()?;
        let (mut facts, mut all) = match named.filter(|entry| entry.has_facts()) {
            Some(entry) => published(entry)?,
            None => {
                let facts = of_dataset(self.input.load()?);
                let all = facts.vocabulary.clone();
                (facts, all)
            }
        };
        let is_plain = facts.data.facts.is_plain();
        if let Some(path) = &self.valid {
            facts.data.valid = Some(read(&self.input, path, is_plain, &mut all, &mut facts.notes)?);
        }
        if let Some(path) = &self.test {
            facts.test =
                Some((read(&self.input, path, is_plain, &mut all, &mut facts.notes)?, all));
        }
        facts.data.needs_test = facts.test.is_none();
        Ok(facts)
    }
}

/// Reads one more file of facts as `input` reads its own, adding the names that are new.
pub(super) fn read(
    input: &Input,
    path: &Path,
    is_plain: bool,
    all: &mut Vocabulary,
    notes: &mut Vec<String>,
) -> Result<Vec<Triplet>, JobError> {
    let mut file = Input { reading: input.reading.clone(), ..Input::default() };
    let role = if is_plain || input.edges.is_some() { Role::Edges } else { Role::Triples };
    *if role == Role::Edges { &mut file.edges } else { &mut file.triples } = Some(path.to_owned());
    let Loaded { dataset: Dataset { names, graph, triplets, .. }, notes: said, .. } =
        file.load()?;
    notes.extend(about_files(said));
    let entities: Vec<u32> = names.iter().map(|name| all.entities.intern(name)).collect();
    let fact = |head: u32, relation, tail: u32| Triplet {
        head: entities[head as usize],
        relation,
        tail: entities[tail as usize],
    };
    match triplets.filter(|_| !is_plain) {
        Some(typed) => {
            let relations: Vec<u32> =
                typed.relations().iter().map(|name| all.relations.intern(name)).collect();
            Ok(typed
                .facts()
                .iter()
                .map(|it| fact(it.head, relations[it.relation as usize], it.tail))
                .collect())
        }
        None if is_plain => Ok(graph.edges().map(|(a, b, _)| fact(a, 0, b)).collect()),
        None => Err(JobError::Mismatch(format!(
            "{}: has no relations, though the model's facts do; add that column",
            path.display()
        ))),
    }
}

/// Without the line on the graph as a whole, which speaks of edges and of their direction.
fn about_files(notes: Vec<String>) -> impl Iterator<Item = String> {
    notes.into_iter().filter(|note| !note.contains("; read as "))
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
    NamedFacts { data, vocabulary: Vocabulary { entities, relations }, test: None, notes }
}

/// With the names of all three parts.
fn published(entry: &datasets::Entry) -> Result<(NamedFacts, Vocabulary), JobError> {
    let graph = datasets::load_facts(&entry.name)?;
    let (all, train) = (graph.vocabulary, graph.train.triplets);
    // Names are numbered as they first appear, so those of the training facts come first.
    let first = |names: &Names, id: fn(&Triplet) -> u32| -> Names {
        names.iter().take(train.iter().map(id).max().map_or(0, |last| last as usize + 1)).collect()
    };
    let (entities, relations) =
        (first(&all.entities, |it| it.head.max(it.tail)), first(&all.relations, |it| it.relation));
    let facts = Knowledge::new(entities.len(), relations.len(), train);
    let notes = vec![format!("{}: {} ({})", entry.name, entry.about, entry.credit), sizes(&facts)];
    let data = Data {
        features: Features::Absent { nodes: entities.len() },
        facts,
        valid: Some(graph.valid.triplets),
        needs_test: false,
    };
    let test = Some((graph.test.triplets, all.clone()));
    Ok((NamedFacts { data, vocabulary: Vocabulary { entities, relations }, test, notes }, all))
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
