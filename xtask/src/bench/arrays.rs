//! A problem as the `.npy` files that `xtask/peers/problem.py` reads.

use std::{fs, path::Path};

use anyhow::{Result, ensure};
use graph_core::{Dataset, Features, Split};
use ndarray::{Array1, Array2, arr0, aview1};
use ndarray_npy::write_npy;
use semi_sup::{Method, Model};

use super::cases::Work;

pub fn write(folder: &Path, model: &Model, split: &Split, work: Work) -> Result<()> {
    let Dataset { graph, labels, triplets, .. } = model.dataset();
    ensure!(!graph.is_weighted(), "the peers take no edge weights");
    ensure!(!labels.is_multi_label(), "the peers take one label for each node");
    fs::write(folder.join("recipe.json"), serde_json::to_string(model.recipe())?)?;
    let path = |name: &str| folder.join(name).with_extension("npy");
    let nodes = 0..graph.node_count() as u32;

    if let Some(triplets) = triplets.as_ref().filter(|_| model.recipe().model == Method::Rgcn) {
        let facts = triplets.with_inverses();
        write_npy(path("edges"), &two_rows(facts.clone().map(|fact| [fact.head, fact.tail])))?;
        write_npy(path("relations"), &row(facts.map(|fact| fact.relation)))?;
    } else {
        let into = |target| graph.neighbors(target).iter().map(move |&source| [source, target]);
        write_npy(path("edges"), &two_rows(nodes.clone().flat_map(into)))?;
    }

    write_npy(path("labels"), &row(nodes.map(|node| labels.class_of(node).map_or(-1, i64::from))))?;
    for (name, nodes) in [("train", &split.train), ("valid", &split.valid), ("test", &split.test)] {
        write_npy(path(name), &row(nodes.iter().copied()))?;
    }

    if work == Work::CorrectAndSmooth {
        write_npy(path("probabilities"), &model.fit(split, 0)?.prediction.probabilities())?;
    }
    match model.features() {
        Features::Absent { .. } => {}
        Features::Dense(x) => write_npy(path("x"), x)?,
        Features::Sparse(x) => {
            write_npy(path("x_entries"), &two_rows(x.view().entries().map(|(i, j, _)| [i, j])))?;
            write_npy(path("x_values"), &aview1(x.view().values()))?;
            write_npy(path("x_width"), &arr0(x.width() as i64))?;
        }
    }
    Ok(())
}

fn row(values: impl Iterator<Item: Into<i64>>) -> Array1<i64> {
    values.map(Into::into).collect()
}

fn two_rows(pairs: impl Iterator<Item = [u32; 2]>) -> Array2<i64> {
    let pairs: Vec<[i64; 2]> = pairs.map(|pair| pair.map(i64::from)).collect();
    Array2::from(pairs).t().as_standard_layout().into_owned()
}
