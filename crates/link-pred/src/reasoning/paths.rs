//! The paths that RED-GNN's attention favours.

use std::collections::BTreeMap;

use gnn_kernels::Buffers;

use super::Reasoner;
use crate::{Query, explanation::Step};

/// The steps of a path, and its weight.
type Weighted = (Vec<Step>, f32);

impl Reasoner {
    /// The `count` heaviest paths from the query's entity to `answer` that visit no entity twice. A
    /// path weighs the product of its gates, summed over the layers in which it could wait.
    pub(crate) fn attended(&self, query: Query, answer: u32, count: usize) -> Vec<Weighted> {
        let (mut walker, buffers) = (self.walker(), Buffers::default());
        self.walk(&mut walker, &buffers, &[query]);
        let (reach, waiting) = (&walker.reach, self.facts.edges().width());
        let Some(end) = reach.row(0, answer) else { return Vec::new() };

        // From the last layer back: the rows that can still arrive.
        let mut arrives = vec![Vec::from_iter((0..reach.keys().len()).map(|row| row == end))];
        for &rows in reach.sizes()[1..walker.layers].iter().rev() {
            let later = &arrives[arrives.len() - 1];
            let leads_on =
                |row| reach.targets(reach.fans(row..row + 1)).iter().any(|&it| later[it as usize]);
            arrives.push((0..rows).map(leads_on).collect());
        }

        let mut paths = BTreeMap::from([(0, vec![(Vec::new(), 1.0)])]);
        for (alpha, arrives) in walker.network.attention().zip(arrives.iter().rev()) {
            let mut next: BTreeMap<usize, Vec<Weighted>> = BTreeMap::new();
            for (row, so_far) in paths {
                for fan in reach.fans(row..row + 1) {
                    for &target in
                        reach.targets(fan..fan + 1).iter().filter(|&&it| arrives[it as usize])
                    {
                        let step = Step {
                            relation: reach.relation(fan) as u32,
                            entity: reach.pair(target as usize).1,
                        };
                        let step = (reach.relation(fan) != waiting).then_some(step);
                        let longer = so_far.iter().filter_map(|(path, weight): &Weighted| {
                            let visited = path.iter().map(|it| it.entity).chain([query.entity]);
                            let is_simple = step.is_none_or(|step| {
                                step.entity == answer || visited.clone().all(|it| it != step.entity)
                            });
                            let has_arrived = path.last().is_some_and(|it| it.entity == answer);
                            (is_simple && !(has_arrived && step.is_some())).then(|| {
                                (path.iter().copied().chain(step).collect(), weight * alpha[fan])
                            })
                        });
                        next.entry(target as usize).or_default().extend(longer);
                    }
                }
            }
            paths = next.into_iter().map(|(row, all)| (row, heaviest(all, count))).collect();
        }
        paths.into_values().flatten().filter(|(path, _)| !path.is_empty()).collect()
    }
}

fn heaviest(all: Vec<Weighted>, count: usize) -> Vec<Weighted> {
    let mut sums = BTreeMap::new();
    all.into_iter().for_each(|(path, weight)| *sums.entry(path).or_insert(0.0) += weight);
    let mut distinct = Vec::from_iter(sums);
    distinct.sort_by(|a, b| b.1.total_cmp(&a.1));
    distinct.truncate(count);
    distinct
}
