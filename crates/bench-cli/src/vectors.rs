//! The jobs behind `ahat embed` and `ahat similar`.

use std::{io, path::Path};

use graph_core::Names;
use graph_io::{Container, TableWriter};
use ndarray::Array2;
use serde::Serialize;

use crate::{JobError, NodeModel, link::SavedLinks, names};

/// A vector for each node of a model's graph.
#[derive(Clone, Debug)]
pub struct Vectors {
    /// The nodes.
    pub names: Names,
    /// A row for each.
    pub values: Array2<f32>,
}

/// A node that is like another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Neighbor<'a> {
    /// Its name.
    pub node: &'a str,
    /// From 1.
    pub rank: usize,
    /// The cosine of the angle between their vectors; 0 if either is all zeros.
    pub similarity: f32,
}

impl Vectors {
    /// Those of the model in a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, JobError> {
        let file = Container::read(path)?;
        if file.kind() == SavedLinks::KIND {
            let SavedLinks { predictor, vocabulary, .. } = SavedLinks::from_container(&file)?;
            let problem = "redgnn reasons along paths and has no vectors; train with --model complex for those";
            let values =
                predictor.learned().entities().ok_or_else(|| JobError::Mismatch(problem.into()))?;
            return Ok(Self { names: vocabulary.entities, values: values.to_owned() });
        }
        let classifier = NodeModel::from_container(&file)?.classifier;
        Ok(Self { names: classifier.dataset().names.clone(), values: classifier.embeddings()? })
    }

    /// The cosine of two nodes' vectors.
    pub fn cosine(&self, a: u32, b: u32) -> f32 {
        let [a, b] = [a, b].map(|node| self.values.row(node as usize));
        (a.dot(&b) / (a.dot(&a).sqrt() * b.dot(&b).sqrt()).max(f32::MIN_POSITIVE)).clamp(-1.0, 1.0)
    }

    /// The `count` nodes that are most like `node`.
    pub fn similar(&self, node: &str, count: usize) -> Result<Vec<Neighbor<'_>>, JobError> {
        let node = names::find(&self.names, "node", node)?;
        let others = (0..self.names.len() as u32).filter(|&other| other != node);
        let mut ranked: Vec<(u32, f32)> =
            others.map(|other| (other, self.cosine(node, other))).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let best = (1..).zip(ranked).take(count);
        Ok(best
            .map(|(rank, (other, similarity))| Neighbor {
                node: self.names.name(other),
                rank,
                similarity,
            })
            .collect())
    }

    /// Writes `node,x0,x1,…`.
    pub fn write(&self, table: &mut TableWriter<impl io::Write>) -> io::Result<()> {
        let columns = (0..self.values.ncols()).map(|column| format!("x{column}"));
        table.row(["node".to_owned()].into_iter().chain(columns))?;
        self.names.iter().zip(self.values.rows()).try_for_each(|(name, row)| {
            table.row([name.to_owned()].into_iter().chain(row.iter().map(f32::to_string)))
        })
    }
}

impl Serialize for Vectors {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Object<'a> {
            nodes: Vec<&'a str>,
            vectors: Vec<&'a [f32]>,
        }
        let vectors = self.values.rows().into_iter().map(|row| row.to_slice().expect("row-major"));
        Object { nodes: self.names.iter().collect(), vectors: vectors.collect() }
            .serialize(serializer)
    }
}
