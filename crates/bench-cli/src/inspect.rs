//! What is in a dataset, and what that means for learning on it.

use graph_core::{Dataset, Direction, Features, Graph, Labels};
use graph_io::Loaded;
use semi_sup::{FitError, Method, Model, Recipe};
use serde::Serialize;

use crate::report::{Report, Table};

/// The facts about a dataset that `ahat inspect` prints.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    /// How each file was read.
    pub notes: Vec<String>,
    /// The number of nodes.
    pub nodes: usize,
    /// The edges as the file lists them.
    pub rows: usize,
    /// Distinct edges, loops included and relations ignored.
    pub edges: usize,
    /// Rows that were merged into another, or had the weight 0.
    pub repeats: usize,
    /// Edges from a node to itself.
    pub loops: usize,
    /// Whether edges go one way only.
    pub directed: bool,
    /// Whether edges have weights.
    pub weighted: bool,
    /// The number of relations; 0 if edges have no types.
    pub relations: usize,
    /// The number of distinct typed edges.
    pub triples: usize,
    /// The number of connected components, direction ignored.
    pub components: usize,
    /// The nodes in the largest of them.
    pub largest_component: usize,
    /// Nodes that have no neighbour but themselves.
    pub isolated: usize,
    /// The number of other nodes that a node is linked to, in either direction.
    pub degree: Degrees,
    /// The number of features.
    pub features: usize,
    /// Whether the features are stored sparsely.
    pub sparse_features: bool,
    /// Nodes that the table of features lacks.
    pub nodes_without_features: usize,
    /// Ids that were left out because the graph has no such node.
    pub unmatched_ids: Vec<String>,
    /// The number of nodes that have a label.
    pub labelled: usize,
    /// The classes, largest first.
    pub classes: Vec<ClassSize>,
    /// The sizes of the given split.
    pub split: Option<SplitSizes>,
    /// `None` if no edge joins two labelled nodes.
    pub homophily: Option<Homophily>,
    /// How near the unlabelled nodes are to a label.
    pub reach: Reach,
    /// Roughly the most memory that the data and one default GCN take.
    pub training_bytes: usize,
}

/// A summary of the degrees.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "the usual statistics")]
pub struct Degrees {
    pub min: usize,
    pub median: usize,
    pub mean: f64,
    pub max: usize,
}

/// A class, and the number of nodes in it.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "described above")]
pub struct ClassSize {
    pub name: String,
    pub nodes: usize,
}

/// The number of nodes in each part of a split.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "described above")]
pub struct SplitSizes {
    pub train: usize,
    pub valid: usize,
    pub test: usize,
}

/// Whether linked nodes agree, over the edges that join two different labelled nodes.
#[derive(Clone, Debug, Serialize)]
pub struct Homophily {
    /// The number of such edges.
    pub edges: usize,
    /// The share of them whose ends have a class in common.
    pub agreement: f64,
    /// The same share if their ends were paired at random; `None` with several labels to a node.
    pub chance: Option<f64>,
}

/// The nodes without a label to train on, by their distance from the nearest with one.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Reach {
    /// One edge away.
    pub one_hop: usize,
    /// Two edges away, which is as far as two layers see.
    pub two_hops: usize,
    /// Further, but connected.
    pub further: usize,
    /// In a component without any.
    pub unreached: usize,
}

impl Inspection {
    /// Takes time and memory in proportion to the size of the data.
    pub fn of(loaded: &Loaded) -> Result<Self, FitError> {
        let dataset = &loaded.dataset;
        let Dataset { graph, triplets, features, labels, split, .. } = dataset;
        let directed = graph.direction() == Direction::Directed;
        let undirected = &*graph.to_undirected();

        let sizes = tally(graph.components());
        let degrees = sorted_degrees(undirected);
        let labelled = labels.labelled();
        let triples = triplets.as_ref().map(|typed| typed.facts().len());
        let fit_bytes = match Model::new(dataset, &Recipe::of(Method::Gcn)) {
            Err(FitError::TooLarge { bytes, .. }) => bytes,
            model => model?.memory_estimate(),
        };
        Ok(Self {
            notes: loaded.notes.clone(),
            nodes: graph.node_count(),
            rows: loaded.edge_rows,
            edges: graph.edge_count(),
            repeats: loaded.edge_rows.saturating_sub(triples.unwrap_or(graph.edge_count())),
            loops: graph.loop_count(),
            directed,
            weighted: graph.is_weighted(),
            relations: triplets.as_ref().map_or(0, |typed| typed.relations().len()),
            triples: triples.unwrap_or(0),
            components: sizes.len(),
            largest_component: sizes.into_iter().max().unwrap_or(0),
            isolated: degrees.partition_point(|&degree| degree == 0),
            degree: Degrees::of(&degrees),
            features: features.width(),
            sparse_features: matches!(features, Features::Sparse(_)),
            nodes_without_features: loaded.nodes_without_features.len(),
            unmatched_ids: loaded.unmatched_ids.clone(),
            labelled: labelled.len(),
            classes: class_sizes(labels, &labelled),
            split: split.as_ref().map(|it| SplitSizes {
                train: it.train.len(),
                valid: it.valid.len(),
                test: it.test.len(),
            }),
            homophily: Homophily::of(undirected, labels),
            reach: Reach::of(undirected, &dataset.training_nodes()),
            training_bytes: data_bytes(dataset) + fit_bytes,
        })
    }
}

/// How often each of `0, 1, …` occurs.
fn tally(values: impl IntoIterator<Item = u32>) -> Vec<usize> {
    let mut counts = Vec::new();
    for value in values {
        counts.resize(counts.len().max(value as usize + 1), 0);
        counts[value as usize] += 1;
    }
    counts
}

fn sorted_degrees(graph: &Graph) -> Vec<usize> {
    let degree = |node| graph.neighbors(node).len() - usize::from(graph.has_edge(node, node));
    let mut degrees: Vec<usize> = (0..graph.node_count() as u32).map(degree).collect();
    degrees.sort_unstable();
    degrees
}

fn class_sizes(labels: &Labels, labelled: &[u32]) -> Vec<ClassSize> {
    let sizes = tally(labelled.iter().flat_map(|&node| labels.of(node)).copied());
    let classes = labels.classes().iter().zip(sizes);
    let mut classes: Vec<_> =
        classes.map(|(name, nodes)| ClassSize { name: name.to_owned(), nodes }).collect();
    classes.sort_by_key(|class| std::cmp::Reverse(class.nodes));
    classes
}

/// The names, the edges in both directions and the features, as they are stored.
fn data_bytes(Dataset { names, graph, features, .. }: &Dataset) -> usize {
    let features = match features {
        Features::Absent { .. } => 0,
        Features::Dense(values) => 4 * values.len(),
        Features::Sparse(values) => 8 * values.entry_count(),
    };
    names.iter().map(|name| name.len() + 32).sum::<usize>() + 8 * graph.edge_count() + features
}

impl Degrees {
    fn of(sorted: &[usize]) -> Self {
        let at = |position: usize| sorted.get(position).copied().unwrap_or(0);
        let mean = sorted.iter().sum::<usize>() as f64 / sorted.len().max(1) as f64;
        Self {
            min: at(0),
            median: at(sorted.len() / 2),
            mean,
            max: at(sorted.len().wrapping_sub(1)),
        }
    }
}

impl Homophily {
    /// `None` if no edge joins two labelled nodes.
    pub fn of(graph: &Graph, labels: &Labels) -> Option<Self> {
        let ends =
            graph.edges().filter(|(a, b, _)| a != b).map(|(a, b, _)| [labels.of(a), labels.of(b)]);
        let ends = ends.filter(|[a, b]| !a.is_empty() && !b.is_empty());
        let edges = ends.clone().count();
        let agreeing = ends
            .clone()
            .filter(|[a, b]| a.iter().any(|class| b.binary_search(class).is_ok()))
            .count();
        let shares = tally(ends.flatten().map(|classes| classes[0])).into_iter();
        let chance = shares.map(|count| (count as f64 / (2 * edges) as f64).powi(2)).sum();
        let chance = (!labels.is_multi_label()).then_some(chance);
        (edges > 0).then(|| Self { edges, agreement: agreeing as f64 / edges as f64, chance })
    }
}

impl Reach {
    fn of(graph: &Graph, sources: &[u32]) -> Self {
        let mut is_reached = vec![false; graph.node_count()];
        sources.iter().for_each(|&node| is_reached[node as usize] = true);
        let (mut ring, mut by_distance) = (sources.to_vec(), [0; 3]);
        for distance in (0..).map(|hops: usize| hops.min(2)) {
            let neighbors = ring.iter().flat_map(|&node| graph.neighbors(node)).copied();
            ring = neighbors
                .filter(|&node| !std::mem::replace(&mut is_reached[node as usize], true))
                .collect();
            by_distance[distance] += ring.len();
            if ring.is_empty() {
                break;
            }
        }
        let [one_hop, two_hops, further] = by_distance;
        Self { one_hop, two_hops, further, unreached: is_reached.iter().filter(|&&it| !it).count() }
    }
}

impl Inspection {
    /// The same facts for a reader.
    pub fn report(&self) -> Report {
        let mut report = Report::new("What is in the data");
        report.heading("How it was read");
        for note in &self.notes {
            report.paragraph(note);
        }
        report.heading("Graph").table(self.graph_table());
        if self.labelled > 0 {
            report.heading("Labels").table(self.label_table()).table(self.class_table());
        }
        if let Some(Homophily { edges, agreement, chance }) = self.homophily {
            let chance = chance.map(|chance| format!(", where chance gives {chance:.2}"));
            report.paragraph(format!(
                "Homophily, the share of edges whose ends agree, is {agreement:.2}{} (edges with both labels: {edges}).",
                chance.unwrap_or_default()
            ));
        }
        let megabytes = self.training_bytes.div_ceil(1_000_000);
        report.verdict(format!("Training one default GCN will need up to about {megabytes} MB."));
        report
    }

    fn graph_table(&self) -> Table {
        let Degrees { min, median, mean, max } = self.degree;
        let direction = if self.directed { "directed" } else { "undirected" };
        let weights = if self.weighted { "weighted" } else { "unweighted" };
        let storage = if self.sparse_features { "stored sparsely" } else { "" };
        let mut table = Table::new(["what", "count", "remark"]);
        for (name, count, remark) in [
            ("nodes", self.nodes, String::new()),
            ("edges", self.edges, format!("{direction}, {weights}")),
            ("repeats merged", self.repeats, format!("of {} rows", self.rows)),
            ("loops", self.loops, "each counted once among the edges".to_owned()),
            (
                "components",
                self.components,
                format!(
                    "the largest has {} of the nodes",
                    share(self.largest_component, self.nodes)
                ),
            ),
            ("isolated nodes", self.isolated, String::new()),
            ("median degree", median, format!("least {min}, mean {mean:.1}, most {max}")),
            ("features", self.features, storage.to_owned()),
        ] {
            table.row([name, &count.to_string(), &remark]);
        }
        for (name, count) in [
            ("nodes without features", self.nodes_without_features),
            ("relations", self.relations),
            ("triples", self.triples),
            ("unmatched ids", self.unmatched_ids.len()),
        ] {
            if count > 0 {
                table.row([name, &count.to_string()]);
            }
        }
        table
    }

    fn label_table(&self) -> Table {
        let Reach { one_hop, two_hops, further, unreached } = self.reach;
        let mut table = Table::new(["nodes", "count", "share"]);
        for (name, count) in [
            ("labelled", self.labelled),
            ("1 hop from a training label", one_hop),
            ("2 hops from one", two_hops),
            ("further from one", further),
            ("connected to none", unreached),
        ] {
            table.row([name, &count.to_string(), &share(count, self.nodes)]);
        }
        table
    }

    fn class_table(&self) -> Table {
        const SHOWN: usize = 20;
        let mut table = Table::new(["class", "nodes", "share"]);
        for ClassSize { name, nodes } in self.classes.iter().take(SHOWN) {
            table.row([name, &nodes.to_string(), &share(*nodes, self.labelled)]);
        }
        if self.classes.len() > SHOWN {
            table.row([format!("and {} more", self.classes.len() - SHOWN)]);
        }
        table
    }
}

fn share(part: usize, whole: usize) -> String {
    format!("{:.1} %", 100.0 * part as f64 / whole.max(1) as f64)
}
