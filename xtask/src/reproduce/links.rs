//! Training and scoring a link model for a row of a table, and testing its explanations.

use anyhow::{Context, Result};
use bench_cli::{
    link::{
        LinkFiles, NamedFacts,
        scores::LinkScores,
        train::{Job, Trained},
    },
    report::{Report, Table},
};
use graph_core::Triplet;
use graph_io::datasets;
use link_pred::{Examples, Learned, Predictor, Query, Request};
use rand::{SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::Study;

pub const PATHS: Study = Study { name: "paths", is_quick: false, recipes: &[], run: delete_paths };

/// What a row does beyond `ahat link train --dataset`.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setup {
    /// Another set, on whose training facts its validation and test facts are the test.
    new_graph: Option<String>,
    /// Another set, on which the same recipe gives the blocks.
    pretrained_on: Option<String>,
    no_static: bool,
}

impl Setup {
    /// The scores on the test facts and on the validation facts.
    pub fn run(
        &self,
        dataset: &str,
        request: Request,
        seed: u64,
    ) -> Result<[Option<LinkScores>; 2]> {
        let mut facts = self.load(dataset, &request)?;
        if let Some(other) = &self.pretrained_on {
            // Tuning leaves the blocks as they are.
            let request = request.with(toml::toml! { epochs = 1 })?;
            let trained = train(self.load(other, &request)?, request, seed)?;
            let Learned::Context(judge) = trained.model.predictor.learned() else {
                anyhow::bail!("no blocks")
            };
            facts.data.pretrained = Some(judge.clone());
        }
        let trained = train(facts, request, seed)?;
        let curve = trained
            .history()
            .epochs
            .iter()
            .filter_map(|it| Some(format!("{:.3}", it.validation?.score)));
        eprintln!("validation by epoch: {}", Vec::from_iter(curve).join(" "));
        let scored = trained.score()?;
        let test = match &self.new_graph {
            Some(name) => {
                let (predictor, asked) = moved(&trained, name)?;
                Some(LinkScores::of(
                    &predictor,
                    [&asked, &Examples::default()],
                    &trained.model.vocabulary.relations,
                )?)
            }
            None => scored.test,
        };
        test.iter().flat_map(|it| it.summary("test")).for_each(|line| eprintln!("{line}"));
        Ok([test, scored.valid])
    }

    fn load(&self, dataset: &str, request: &Request) -> Result<NamedFacts> {
        let input = graph_io::Input { dataset: Some(dataset.to_owned()), ..Default::default() };
        Ok(LinkFiles {
            input,
            timed: request.reads_times(),
            skips_static: self.no_static,
            ..Default::default()
        }
        .load()?)
    }
}

fn train(facts: NamedFacts, request: Request, seed: u64) -> Result<Trained> {
    Ok(Job { request, seed, resumed: None }.run(facts, &())?)
}

/// The model on the training facts of the set called `name`, and the other facts of that set.
fn moved(Trained { model, .. }: &Trained, name: &str) -> Result<(Predictor, Examples)> {
    let graph = datasets::load_facts(name)?;
    let renamed = |facts: &[Triplet]| {
        let relation = |id| model.vocabulary.relations.id(graph.vocabulary.relations.name(id));
        let each = facts.iter().map(|it| Some(Triplet { relation: relation(it.relation)?, ..*it }));
        each.collect::<Option<Vec<Triplet>>>().context("a relation that the model lacks")
    };
    let predictor =
        model.predictor.moved(graph.vocabulary.entities.len(), renamed(&graph.train.triplets)?)?;
    Ok((predictor, renamed(&[&graph.valid.triplets[..], &graph.test.triplets].concat())?.into()))
}

fn delete_paths() -> Result<Report> {
    let request = Request::named("redgnn")?;
    let trained = train(Setup::default().load("fb237_v1", &request)?, request, 0)?;
    let ((predictor, asked), rng) =
        (moved(&trained, "fb237_v1_ind")?, &mut ChaCha8Rng::seed_from_u64(0));
    let (knowledge, mut falls) = (predictor.knowledge(), Vec::new());
    for fact in &asked.facts {
        let query = Query { entity: fact.head, relation: fact.relation };
        let explanation = predictor.explain(query, fact.tail, 30)?;
        let Some(top) = explanation.paths.first() else { continue };
        let heaviest =
            explanation.paths.iter().max_by(|a, b| a.weight.total_cmp(&b.weight)).unwrap_or(top);
        let own = top.facts(query.entity, knowledge);
        let is_on_path = |entity| own.iter().any(|it| it.head == entity || it.tail == entity);
        let near = knowledge
            .facts()
            .iter()
            .filter(|it| (is_on_path(it.head) || is_on_path(it.tail)) && !own.contains(it));
        let others = Vec::from_iter(Vec::from_iter(near.copied()).sample(rng, own.len()).copied());
        if others.len() == own.len() {
            let deleted = [own, heaviest.facts(query.entity, knowledge), others];
            falls.push(deleted.map(|facts| {
                f64::from(explanation.score - predictor.score_without(facts, query, fact.tail))
            }));
        }
    }
    let (mut report, mut table) = (
        Report::new("Deleting the paths of an explanation"),
        Table::new(["deleted", "the score falls by"]),
    );
    let names = [
        "the top path",
        "the path with the most attention",
        "as many other facts that touch the top path",
    ];
    for (at, name) in names.into_iter().enumerate() {
        table.row([
            name.to_owned(),
            format!("{:.2}", falls.iter().map(|it| it[at]).sum::<f64>() / falls.len() as f64),
        ]);
    }
    report.table(table).note(format!(
        "Means over the {} held-out facts of fb237_v1_ind that have a path, for RED-GNN at its defaults on fb237_v1. \
         The top path is chosen by this very fall; attention alone is not.",
        falls.len()
    ));
    Ok(report)
}
