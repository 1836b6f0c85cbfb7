//! Writing a store.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    ops::Range,
};

use bytemuck::Pod;
use graph_core::{CsrView, Dataset, Degrees, Direction, Features, Graph};

use super::{ALIGNMENT, Contents, Extent, Index, MAGIC, Store, VERSION};
use crate::{Container, FeatureTransform};

struct Writer<W> {
    out: W,
    written: u64,
    arrays: BTreeMap<String, Extent>,
}

impl Store {
    /// Writes `dataset`, whose features are scaled and were read by `transform` if by any. It has
    /// so many `parts` of about equal size, but at least one and at most one for each node.
    pub fn write(
        out: impl Write,
        dataset: &Dataset,
        transform: Option<&FeatureTransform>,
        parts: usize,
    ) -> io::Result<()> {
        let Dataset { graph, triplets, features, .. } = dataset;
        let mut writer = Writer { out, written: 0, arrays: BTreeMap::new() };
        writer.bytes(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
        writer.array("outline".into(), &outline(dataset, transform)?)?;
        let Degrees { loop_weight, factors } = Degrees::of(graph);
        writer.array("factors".into(), &factors)?;

        let (bounds, typed) = (bounds(dataset, parts), triplets.as_ref().map(|it| it.adjacency()));
        for (part, rows) in
            bounds.windows(2).map(|pair| pair[0] as usize..pair[1] as usize).enumerate()
        {
            writer.lists(
                &format!("{part}/edges"),
                (graph.lists(), rows.clone()),
                graph.weights(),
                None,
            )?;
            if let Some(typed) = &typed {
                writer.lists(
                    &format!("{part}/typed"),
                    (typed.matrix(), rows.clone()),
                    Some(typed.matrix().values()),
                    typed.relations(),
                )?;
            }
            match features {
                Features::Absent { .. } => {}
                Features::Dense(x) => {
                    let own = x.slice(ndarray::s![rows, ..]);
                    writer.array(
                        format!("{part}/dense"),
                        own.as_standard_layout().as_slice().expect("row-major"),
                    )?;
                }
                Features::Sparse(x) => writer.lists(
                    &format!("{part}/sparse"),
                    (x.view(), rows),
                    Some(x.view().values()),
                    None,
                )?,
            }
        }
        let contents = Contents {
            bounds,
            arcs: graph.arc_count(),
            width: features.width(),
            stored_values: if let Features::Sparse(x) = features {
                Some(x.entry_count())
            } else {
                None
            },
            classes: dataset.labels.classes().len(),
            relations: triplets
                .as_ref()
                .map(|it| it.relations().iter().map(str::to_owned).collect()),
            directed: graph.direction() == Direction::Directed,
            loop_weight,
        };
        let index =
            serde_json::to_vec(&Index { contents, arrays: std::mem::take(&mut writer.arrays) })?;
        writer.bytes(
            &[
                &index[..],
                &(index.len() as u64).to_le_bytes(),
                &crc32fast::hash(&index).to_le_bytes(),
            ]
            .concat(),
        )
    }
}

/// A container of all but the edges and the features.
fn outline(dataset: &Dataset, transform: Option<&FeatureTransform>) -> io::Result<Vec<u8>> {
    let (Dataset { names, scaling, scaler, labels, split, .. }, nodes) =
        (dataset, dataset.names.len());
    let graph = Graph::undirected(nodes, []).expect("no edges");
    let bare = Dataset::new(names.clone(), graph, Features::Absent { nodes }, labels.clone());
    let (mut container, mut bytes) = (Container::new("outline", &transform), Vec::new());
    container.put_dataset(&Dataset {
        scaling: *scaling,
        scaler: scaler.clone(),
        split: split.clone(),
        ..bare
    });
    container.write(&mut bytes)?;
    Ok(bytes)
}

fn bounds(Dataset { graph, features, .. }: &Dataset, parts: usize) -> Vec<u32> {
    let nodes = graph.node_count();
    let values_before = |node: usize| {
        let of_features = if let Features::Sparse(x) = features {
            2 * x.view().offsets()[node] as usize
        } else {
            node * features.width()
        };
        node + graph.lists().offsets()[node] as usize + of_features
    };
    let (parts, mut bounds) = (parts.clamp(1, nodes.max(1)), vec![0]);
    for part in 1..=parts {
        let mut candidates = bounds[part - 1] as usize + 1..=nodes - (parts - part);
        let last = *candidates.end();
        bounds.push(
            candidates
                .find(|&node| values_before(node) * parts >= values_before(nodes) * part)
                .unwrap_or(last) as u32,
        );
    }
    bounds
}

impl<W: Write> Writer<W> {
    fn bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.written += bytes.len() as u64;
        self.out.write_all(bytes)
    }

    fn array<T: Pod>(&mut self, name: String, values: &[T]) -> io::Result<()> {
        self.bytes(&vec![0; (self.written.next_multiple_of(ALIGNMENT) - self.written) as usize])?;
        let bytes: &[u8] = bytemuck::cast_slice(values);
        self.arrays.insert(
            name,
            Extent {
                start: self.written,
                bytes: bytes.len() as u64,
                checksum: crc32fast::hash(bytes),
            },
        );
        self.bytes(bytes)
    }

    fn lists<T: Copy + Default>(
        &mut self,
        name: &str,
        (all, rows): (CsrView<T>, Range<usize>),
        values: Option<&[f32]>,
        relations: Option<&[u32]>,
    ) -> io::Result<()> {
        let offsets = &all.offsets()[rows.start..=rows.end];
        let span = offsets[0] as usize..offsets[rows.len()] as usize;
        self.array(
            format!("{name}/offsets"),
            &Vec::from_iter(offsets.iter().map(|it| it - offsets[0])),
        )?;
        self.array(format!("{name}/ids"), &all.columns()[span.clone()])?;
        values
            .into_iter()
            .try_for_each(|all| self.array(format!("{name}/values"), &all[span.clone()]))?;
        relations
            .into_iter()
            .try_for_each(|all| self.array(format!("{name}/relations"), &all[span.clone()]))
    }
}
