//! Outputs and gradients against PyTorch Geometric's, as `fixtures/regenerate.py` recorded them.

use std::collections::BTreeMap;

use gnn_layers::{kernels::Buffers, *};
use graph_core::{
    Adjacency, Direction, Field, Graph, Loops, Names, Normalization, Triplet, Triplets,
};
use ndarray::Array2;
use serde::Deserialize;

use crate::awkward::rng;

#[derive(Deserialize)]
struct Fixtures {
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    kind: String,
    settings: Settings,
    nodes: usize,
    directed: bool,
    /// Source, target, and perhaps a weight or a relation.
    edges: Vec<Vec<f32>>,
    x: Array,
    d_y: Array,
    parameters: BTreeMap<String, Array>,
    y: Array,
    d_x: Array,
    gradients: BTreeMap<String, Array>,
}

#[derive(Deserialize)]
struct Settings {
    outputs: usize,
    heads: Option<usize>,
    concat: Option<bool>,
    aggregation: Option<Aggregator>,
    relations: Option<usize>,
    bases: Option<usize>,
    blocks: Option<usize>,
}

#[derive(Deserialize)]
struct Array {
    shape: Vec<usize>,
    values: Vec<f32>,
}

impl Array {
    fn matrix(&self) -> Array2<f32> {
        Array2::from_shape_vec((self.shape[0], self.shape[1]), self.values.clone()).unwrap()
    }
}

impl Case {
    fn adjacency(&self) -> Adjacency {
        let edges =
            self.edges.iter().map(|e| (e[0] as u32, e[1] as u32, e.get(2).copied().unwrap_or(1.0)));
        if let Some(relations) = self.settings.relations {
            let facts = edges.map(|(head, tail, relation)| Triplet {
                head,
                relation: relation as u32,
                tail,
            });
            return Triplets::new(self.nodes, Names::numbered(relations), facts.collect())
                .unwrap()
                .adjacency();
        }
        let direction = if self.directed { Direction::Directed } else { Direction::Undirected };
        let graph = Graph::weighted(self.nodes, edges, direction).unwrap();
        match self.kind.as_str() {
            "sage" => graph.normalized(Normalization::Row, Loops::AsGiven),
            _ => graph.normalized(Normalization::Symmetric, Loops::Add),
        }
    }

    fn layer(&self, layout: &mut Layout) -> Box<dyn Layer> {
        let settings = &self.settings;
        let heads = Heads { count: settings.heads.unwrap_or(1), dropout: Noise::default() };
        let shape = Shape::new(self.x.shape[1], heads.count * settings.outputs);
        let sharing = settings.bases.map(Sharing::Bases).or(settings.blocks.map(Sharing::Blocks));
        let layer: Box<dyn Layer> = match self.kind.as_str() {
            "gcn" => Box::new(Gcn::new(layout, "it", shape)),
            "gat" => Box::new(Gat::new(layout, "it", shape, heads)),
            "gatv2" => Box::new(Gatv2::new(layout, "it", shape, heads)),
            "sage" => Box::new(sage(layout, "it", shape, settings.aggregation.unwrap())),
            _ => Box::new(rgcn(
                layout,
                "it",
                shape,
                2 * settings.relations.unwrap(),
                sharing.unwrap_or(Sharing::None),
            )),
        };
        match settings.concat {
            Some(false) => Box::new(Stack::new(layer).then(HeadMean(heads.count))),
            _ => layer,
        }
    }

    fn param(&self, layout: &Layout, name: &str) -> Param {
        let ours = match name {
            "b" if matches!(self.kind.as_str(), "sage" | "rgcn") => "self.bias",
            "b" => "bias",
            "w" => "weight",
            "w_self" => "self.weight",
            "w_neighbors" => "neighbors.weight",
            "w_source" => "from.weight",
            "b_source" => "from.bias",
            "w_target" => "to.weight",
            "b_target" => "to.bias",
            "a" => "attention",
            "a_source" => "attention_from",
            "a_target" => "attention_to",
            same => same,
        };
        layout.find(&format!("it.{ours}")).unwrap()
    }

    fn assert_close(&self, what: &str, ours: &[f32], theirs: &Array) {
        assert_eq!(ours.len(), theirs.values.len(), "{}: {what}", self.name);
        assert!(
            ours.iter().zip(&theirs.values).all(|(a, b)| (a - b).abs() < 1e-4),
            "{}: {what}",
            self.name
        );
    }

    fn check(&self) {
        let mut layout = Layout::default();
        let mut layer = self.layer(&mut layout);
        let mut params = Params::new(layout.clone(), &mut rng());
        assert_eq!(layout.entries().len(), self.parameters.len());
        // Where heads are averaged, each has a copy of PyG's one bias, and a share of its gradient.
        for (name, theirs) in &self.parameters {
            let ours = params.slice_mut(self.param(&layout, name));
            ours.chunks_mut(theirs.values.len())
                .for_each(|copy| copy.copy_from_slice(&theirs.values));
        }

        let (field, buffers) = (Field::whole(&self.adjacency(), 1), Buffers::default());
        let mode = Mode::Train { seed: 0, step: 0 };
        let pass = Pass {
            params: &params,
            blocks: field.blocks(),
            nodes: field.nodes(),
            buffers: &buffers,
            mode,
        };
        let (x, d_y, mut grads) = (self.x.matrix(), self.d_y.matrix(), params.zeros_like());
        self.assert_close(
            "y",
            layer.forward(pass, x.view().into(), Epilogue::NONE).values(),
            &self.y,
        );

        let mut d = Grads::new(&mut grads, &buffers, Some(x.dim()));
        layer.backward(pass, x.view().into(), Held::Borrowed(d_y.view()), &mut d);
        self.assert_close("d_x", d.into_input().values(), &self.d_x);
        for (name, theirs) in &self.gradients {
            let (ours, count) = (grads.slice(self.param(&layout, name)), theirs.values.len());
            let summed: Vec<f32> =
                (0..count).map(|at| ours[at..].iter().step_by(count).sum()).collect();
            self.assert_close(name, &summed, theirs);
        }
    }
}

#[test]
fn outputs_and_gradients_match_pytorch_geometric() {
    let fixtures: Fixtures = serde_json::from_str(include_str!("../fixtures/pyg.json")).unwrap();
    for kind in ["gcn", "gat", "gatv2", "sage", "rgcn"] {
        assert!(fixtures.cases.iter().filter(|case| case.kind == kind).count() >= 3, "{kind}");
    }
    fixtures.cases.iter().for_each(Case::check);
}
