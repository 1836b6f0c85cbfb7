//! Compares a GCN with label propagation on a ring that is coloured in four arcs.

use graph_core::{Dataset, Features, Graph, Labels, Names};
use semi_sup::{Method, Recipe, Trial, compare, splits};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let ring = Graph::undirected(
        200,
        (0..200).flat_map(|node| [1, 5].map(|step| (node, (node + step) % 200))),
    )?;
    let labels = Labels::single(Names::numbered(4), (0..200).map(|node| Some(node / 50)));
    let dataset = Dataset::new(Names::numbered(200), ring, Features::Absent { nodes: 200 }, labels);

    let trial = |seed| Trial { split: splits::per_class(&dataset.labels, 3, 0, seed), seed };
    let trials: Vec<Trial> = (0..20).map(trial).collect();
    let results =
        compare(&dataset, &[Method::Gcn, Method::Propagation].map(Recipe::of), &trials, || ())?;

    for result in &results {
        println!("{}: {:.3}", result.approach.name(), result.spread(|fit| fit.accuracy).mean);
    }
    let lead = results[0].lead_over(&results[1]);
    println!("the GCN's lead: {:.3} ± {:.3}", lead.mean, lead.margin);
    Ok(())
}
