//! Six facts and a two-layer R-GCN: small enough to look at every number.

use anyhow::{Context, Result};
use bench_cli::{
    link::{LinkFiles, SavedLinks, train::Job},
    report::{Report, Table},
    vectors::Vectors,
};
use graph_core::Field;
use link_pred::{Query, Scores};

use super::Study;
use crate::workspace;

pub const STUDY: Study = Study { name: "luxun", is_quick: true, recipes: &[RECIPE], run };
const RECIPE: &str = "links/luxun.toml";
const WRITER: &str = "鲁迅";

fn train() -> Result<SavedLinks> {
    let input = graph_io::Input { dataset: Some("luxun".into()), ..Default::default() };
    let request = workspace::read(format!("xtask/recipes/{RECIPE}"), str::parse)?;
    Ok(Job { request, ..Job::default() }
        .run(LinkFiles { input, ..Default::default() }.load()?, &())?
        .model)
}

fn id(model: &SavedLinks, entity: &str) -> u32 {
    model.vocabulary.entities.id(entity).expect("an entity of luxun")
}

/// The score of the writer having written each of `works`.
fn scores(model: &SavedLinks, works: [&str; 2]) -> Vec<f32> {
    let relation = model.vocabulary.relations.id("创作").expect("a relation of luxun");
    model
        .predictor
        .learned()
        .score(&works.map(|work| (Query { entity: id(model, WRITER), relation }, id(model, work))))
}

/// The entities whose embeddings shape the writer's vector after so many layers.
fn reach(model: &SavedLinks, layers: usize) -> Vec<&str> {
    let field = Field::around(
        &model.predictor.knowledge().triplets().adjacency(),
        &[id(model, WRITER)],
        layers,
    );
    field.nodes().iter().map(|&entity| model.vocabulary.entities.name(entity)).collect()
}

fn run() -> Result<Report> {
    let model = train()?;
    let vectors = Vectors {
        names: model.vocabulary.entities.clone(),
        values: model.predictor.learned().entities().context("vectors")?.to_owned(),
    };
    let columns = (1..=vectors.values.ncols()).map(|column| column.to_string());
    let mut of_vectors = Table::new(["entity".to_owned()].into_iter().chain(columns));
    let mut of_cosines = Table::new(["cosine"].into_iter().chain(vectors.names.iter()));
    let row = |name: &str, values: Vec<f32>| {
        [name.to_owned()].into_iter().chain(values.into_iter().map(|it| format!("{it:.2}")))
    };
    for (entity, name) in (0..).zip(vectors.names.iter()) {
        of_vectors.row(row(name, vectors.values.row(entity as usize).to_vec()));
        of_cosines.row(row(
            name,
            (0..vectors.names.len() as u32).map(|other| vectors.cosine(entity, other)).collect(),
        ));
    }
    let mut of_reach = Table::new(["layers".to_owned(), format!("shape {WRITER}")]);
    (1..=2)
        .for_each(|layers| _ = of_reach.row([layers.to_string(), reach(&model, layers).join(" ")]));

    let scores = scores(&model, ["呐喊", "北京"]);
    let mut report = Report::new("Lu Xun: an R-GCN on six facts");
    report
        .verdict(format!("(鲁迅, 创作, 呐喊) scores {:.2}, and (鲁迅, 创作, 北京) scores {:.2}.", scores[0], scores[1]))
        .paragraph("Each entity has a learned embedding of 8 numbers, which two tanh layers take to 8 and then to 4. DistMult scores the result.")
        .table(of_vectors)
        .table(of_cosines)
        .table(of_reach)
        .note(format!("Each layer reaches one fact further, in either direction. Recipe: {RECIPE}."));
    Ok(report)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_true_work_scores_higher_and_two_layers_reach_the_province_but_not_the_country() {
        let model = train().unwrap();
        let scores = scores(&model, ["呐喊", "北京"]);
        assert!(scores[0] > scores[1], "{scores:?}");
        assert_eq!(reach(&model, 2), ["鲁迅", "呐喊", "绍兴", "浙江省"]);
    }
}
