//! The sets that are published as Python pickles.

use std::{fs, path::Path};

use graph_core::{Features, Names};
use ndarray::Array2;

use crate::{
    Place, ReadOptions,
    draft::{Draft, FeatureRows},
    error::Result,
    formats::{
        arrays::{self, Sparse},
        pickle::{Pickle, Value},
    },
    nodes::{LabelRows, Part},
};

/// The nodes after the training ones that the public split validates on.
const PLANETOID_VALID: usize = 500;

/// What `extract` finds in the pickle at `path`.
fn unpickle<T>(path: &Path, extract: impl FnOnce(Value, &Place) -> Option<T>) -> Result<T> {
    let place = Place::file(path);
    let bytes = fs::read(path).map_err(|error| place.unreadable(error))?;
    extract(Pickle::parse(&bytes, &place)?.root(), &place)
        .ok_or_else(|| place.damaged("for this set", "another layout"))
}

/// Reads Yang, Cohen and Salakhutdinov's files, whose names start with `stem`.
///
/// Row `i` of `allx` and `ally` is node `i`, and row `i` of `tx` and `ty` is node `test.index[i]`.
/// CiteSeer has nodes in neither, which get no features and no label.
pub(super) fn read_planetoid(draft: &mut Draft, stem: &Path) -> Result<()> {
    let (path, place) = (|ending: &str| stem.with_added_extension(ending), Place::file(stem));
    let test = fs::read_to_string(path("test.index")).map_err(|error| place.unreadable(error))?;
    let test: Vec<u32> = test.lines().filter_map(|line| line.parse().ok()).collect();

    let (nodes, ends) = unpickle(&path("graph"), |graph, _| {
        let ends = graph.numbered_entries().flat_map(|(node, neighbors)| {
            neighbors.items().filter_map(Value::number).flat_map(move |other| [node, other as u32])
        });
        Some((graph.numbered_entries().count(), ends.collect()))
    })?;
    draft.number_nodes(nodes, &place)?;
    draft.links.ends = ends;

    let (mut entries, mut width) = (Vec::new(), 0);
    let mut labels = LabelRows::new(&place, &ReadOptions::default(), draft.multi_label);
    for (group, is_test) in [("all", false), ("t", true)] {
        let node = |row: usize| if is_test { test[row] } else { row as u32 };
        let rows = unpickle(&path(&format!("{group}x")), |matrix, place| {
            width = *matrix.get("_shape")?.sides()?.get(1)?;
            let part = |key| matrix.get(key)?.array(place);
            Sparse::expand(&part("indptr")?, &part("indices")?, &part("data")?).ok()
        })?;
        entries.extend(
            rows.into_iter().map(|(row, column, value)| (node(row as usize), column, value)),
        );

        let one_hot = unpickle(&path(&format!("{group}y")), |array, place| array.array(place))?;
        for (row, class, _) in one_hot.entries() {
            labels.push(node(row as usize), &class.to_string(), 0);
        }
    }
    arrays::read_sparse_features(draft, Sparse::new(&place, [nodes, width], entries)?)?;

    let (train, _) = unpickle(&path("y"), |array, place| array.array(place))?.sides()?;
    for node in 0..train + PLANETOID_VALID {
        labels.assign(node as u32, if node < train { Part::Train } else { Part::Valid }, 0);
    }
    test.iter().for_each(|&node| labels.assign(node, Part::Test, 0));
    draft.labels = Some(labels);
    Ok(())
}

/// Reads Chami et al.'s NetworkX graph. Of each airport's five numbers, four are features and the
/// last, the population of its country, is cut into four classes.
pub(super) fn read_airport(draft: &mut Draft, path: &Path) -> Result<()> {
    const CLASS_BOUNDS: [f64; 3] = [1.0, 8.0 / 7.0, 9.0 / 7.0];
    unpickle(path, |graph, place| {
        let airports = graph.get("_node")?.numbered_entries();
        let names: Names = airports.clone().map(|(id, _)| id.to_string()).collect();
        let mut labels = LabelRows::new(place, &ReadOptions::default(), draft.multi_label);
        let mut features = Vec::new();
        for (node, (_, airport)) in (0..).zip(airports) {
            let numbers: Vec<f64> =
                airport.get("feat")?.items().filter_map(Value::number).collect();
            let (population, rest) = numbers.split_last()?;
            features.extend(rest.iter().map(|&value| value as f32));
            labels.push(
                node,
                &CLASS_BOUNDS.partition_point(|bound| bound <= population).to_string(),
                0,
            );
        }
        for (from, routes) in graph.get("_adj")?.numbered_entries() {
            for id in routes.numbered_entries().flat_map(|(to, _)| [from, to]) {
                draft.links.ends.push(names.id(&id.to_string())?);
            }
        }
        let features = Array2::from_shape_vec((names.len(), 4), features).ok()?;
        draft.features = Some(FeatureRows::Matrix(Features::Dense(features)));
        (draft.names, draft.labels) = (names, Some(labels));
        Some(())
    })
}
