//! Reading a store. Every array is checked before it is used, since anyone can write a checksum.

use std::{ops::Range, sync::Arc};

use bytemuck::Pod;
use crc32fast::Hasher;
use graph_core::{
    Array, Csr, Dataset, Degrees, Direction, Features, Graph, Group, Lists, Names, Shard, Shards,
    Triplet, Triplets, Values,
};
use memmap2::Mmap;
use ndarray::Array2;
use positioned_io::ReadAt;
use rayon::prelude::*;

use super::{
    Contents, Extent, Store,
    arrays::{Mapped, Unmapped, map},
};
use crate::{Container, Loaded, error::Result, wording::counted};

/// The bytes that one thread checks at a time.
const STRETCH: usize = 1 << 18;

impl Store {
    /// The names, labels and split, with neither edges nor features.
    pub fn outline(&self) -> Result<Loaded> {
        let container =
            Container::from_bytes(self.place.clone(), self.owned::<u8>("outline", None)?.into())?;
        let (dataset, Contents { width, arcs, directed, .. }) =
            (container.dataset()?, self.contents());
        if dataset.names.len() != self.contents().nodes()
            || dataset.scaler.as_ref().is_some_and(|it| *width > 0 && !it.fits(*width))
        {
            return Err(self.damaged("its parts do not fit each other"));
        }
        let (edge_rows, nodes) =
            (if *directed { *arcs } else { arcs / 2 }, counted(dataset.names.len(), "node"));
        let notes = vec![format!(
            "{}: a converted graph of {nodes} and {}, with {}",
            self.place,
            counted(edge_rows, "edge"),
            counted(*width, "feature")
        )];
        let (timed, unmatched_ids, nodes_without_features) = Default::default();
        Ok(Loaded {
            dataset,
            notes,
            transform: container.description()?,
            edge_rows,
            timed,
            unmatched_ids,
            nodes_without_features,
        })
    }

    /// All of it, in memory.
    pub fn load(&self) -> Result<Loaded> {
        let (mut loaded, contents) = (self.outline()?, self.contents());
        let shards =
            (0..contents.parts()).map(|part| self.shard(part, None)).collect::<Result<Vec<_>>>()?;
        let (nodes, direction) = (
            contents.nodes(),
            if contents.directed { Direction::Directed } else { Direction::Undirected },
        );
        let rebuilt = || {
            let (lengths, ids, weights, _) = joined(shards.iter().flat_map(|it| &it.edges));
            let (units, weights) = (vec![(); ids.len()], (!weights.is_empty()).then_some(weights));
            let graph = Graph::from_lists(
                Csr::from_lengths(nodes, &lengths, ids, units)?,
                weights,
                direction,
            )?;
            let triplets = match &contents.relations {
                Some(names) => Some(triplets(nodes, names, &shards)?),
                None => None,
            };
            Some((graph, triplets, self.features(&shards)?))
        };
        let Dataset { graph, triplets, features, .. } = &mut loaded.dataset;
        (*graph, *triplets, *features) =
            rebuilt().ok_or_else(|| self.damaged("its parts do not fit each other"))?;
        self.check().map(|()| loaded)
    }

    fn features(&self, shards: &[Shard]) -> Option<Features> {
        let (nodes, width) = (self.contents().nodes(), self.contents().width);
        match self.feature_kind() {
            Features::Dense(_) => {
                let mut all = vec![0.0; nodes * width];
                for Shard { nodes, features, .. } in shards {
                    let Values::Dense(own) = features else { return None };
                    own.read(0, &mut all[nodes.start as usize * width..nodes.end as usize * width]);
                }
                Array2::from_shape_vec((nodes, width), all).ok().map(Features::Dense)
            }
            Features::Sparse(_) => {
                let lists = shards.iter().filter_map(|it| {
                    if let Values::Sparse(lists) = &it.features { Some(lists) } else { None }
                });
                let (lengths, ids, values, _) = joined(lists);
                Some(Features::Sparse(Csr::from_lengths(width, &lengths, ids, values)?.into()))
            }
            absent => Some(absent),
        }
    }

    fn feature_kind(&self) -> Features {
        match *self.contents() {
            Contents { width: 0, .. } => Features::Absent { nodes: self.contents().nodes() },
            Contents { width, stored_values: Some(_), .. } => {
                Features::Sparse(Csr::new(width).into())
            }
            Contents { width, .. } => Features::Dense(Array2::zeros((0, width))),
        }
    }

    /// The parts that the process `rank` of `group` holds.
    fn parts_of(&self, rank: usize, group: &dyn Group) -> Range<usize> {
        let first = |rank: usize| self.contents().parts() * rank / group.size();
        first(rank)..first(rank + 1)
    }

    /// The bytes of this process's parts.
    pub fn own_bytes(&self, group: &dyn Group) -> usize {
        let own = self.parts_of(group.rank(), group);
        let is_own = |name: &str| {
            name.split('/')
                .next()
                .and_then(|part| part.parse().ok())
                .is_some_and(|part| own.contains(&part))
        };
        self.index
            .arrays
            .iter()
            .filter(|(name, _)| is_own(name))
            .map(|(_, extent)| extent.bytes as usize)
            .sum()
    }

    /// This process's parts, left in the file. Unless `is_mapped` they take no memory, and are slower.
    pub fn shards<'a>(&self, group: &'a dyn Group, is_mapped: bool) -> Result<Shards<'a>> {
        let Contents { bounds, loop_weight, .. } = self.contents();
        if self.contents().parts() < group.size() {
            let (parts, size) = (counted(self.contents().parts(), "part"), group.size());
            return Err(self.place.invalid(format!(
                "has {parts} for {size} processes; convert it again with --parts {size}"
            )));
        }
        let map = is_mapped
            .then(|| map(&self.file))
            .transpose()
            .map_err(|error| self.place.unreadable(error))?
            .map(Arc::new);
        let own = self
            .parts_of(group.rank(), group)
            .map(|part| self.shard(part, map.as_ref()))
            .collect::<Result<_>>()?;
        let degrees = Degrees {
            loop_weight: *loop_weight,
            factors: self.owned("factors", Some(self.contents().nodes()))?,
        };
        let firsts =
            (0..=group.size()).map(|rank| bounds[self.parts_of(rank, group).start]).collect();
        Ok(Shards::new(own, firsts, self.feature_kind(), degrees, group))
    }

    fn shard(&self, part: usize, map: Option<&Arc<Mmap>>) -> Result<Shard<'static>> {
        let Contents { bounds, width, relations, .. } = self.contents();
        let (nodes, all) = (bounds[part]..bounds[part + 1], self.contents().nodes());
        let lists = |name: &str, width, relations| {
            self.lists(&format!("{part}/{name}"), (nodes.len(), width), relations, map)
        };
        let features = match self.feature_kind() {
            Features::Absent { .. } => Values::Absent,
            Features::Dense(_) => Values::Dense(self.array(
                &format!("{part}/dense"),
                nodes.len() * width,
                f32::is_finite,
                map,
            )?),
            Features::Sparse(_) => Values::Sparse(lists("sparse", *width, None)?),
        };
        let weighed = relations
            .as_ref()
            .map(|names| lists("typed", all, Some(2 * names.len())))
            .transpose()?;
        Ok(Shard { edges: Some(lists("edges", all, None)?), weighed, features, nodes })
    }

    fn lists(
        &self,
        name: &str,
        (height, width): (usize, usize),
        relations: Option<usize>,
        map: Option<&Arc<Mmap>>,
    ) -> Result<Lists<'static>> {
        let offsets: Vec<u32> = self.owned(&format!("{name}/offsets"), Some(height + 1))?;
        if offsets[0] != 0 || !offsets.is_sorted() {
            return Err(self.damaged(&format!("{name} is out of order")));
        }
        let (count, values) = (offsets[height] as usize, format!("{name}/values"));
        let ids = |part: &str, bound: usize| {
            self.array(&format!("{name}/{part}"), count, move |id: u32| (id as usize) < bound, map)
        };
        let has_values = !name.ends_with("edges") || self.index.arrays.contains_key(&values);
        Ok(Lists {
            offsets: offsets.into(),
            ids: ids("ids", width)?,
            values: has_values
                .then(|| self.array(&values, count, f32::is_finite, map))
                .transpose()?,
            relations: relations.map(|bound| ids("relations", bound)).transpose()?,
        })
    }

    fn extent<T>(&self, name: &str, count: Option<usize>) -> Result<Extent> {
        let fits =
            |it: &&Extent| count.is_none_or(|count| it.bytes == (count * size_of::<T>()) as u64);
        self.index
            .arrays
            .get(name)
            .filter(fits)
            .copied()
            .ok_or_else(|| self.damaged(&format!("{name} is missing or of another size")))
    }

    /// An array that is small enough for memory, of `count` values if that is known.
    fn owned<T: Pod>(&self, name: &str, count: Option<usize>) -> Result<Vec<T>> {
        let Extent { start, bytes, checksum } = self.extent::<T>(name, count)?;
        let mut values = vec![T::zeroed(); bytes as usize / size_of::<T>()];
        self.file
            .read_exact_at(start, bytemuck::cast_slice_mut(&mut values))
            .map_err(|error| self.place.unreadable(error))?;
        match crc32fast::hash(bytemuck::cast_slice(&values)) == checksum {
            true => Ok(values),
            false => Err(self.damaged(&format!("the checksum of {name} does not match"))),
        }
    }

    /// An array that stays in the file, once all its values have passed `is_sound`.
    fn array<T: Pod + Send + Sync>(
        &self,
        name: &str,
        count: usize,
        is_sound: impl Fn(T) -> bool + Sync,
        map: Option<&Arc<Mmap>>,
    ) -> Result<Box<dyn Array<T>>> {
        let (Extent { start, bytes, checksum }, each) =
            (self.extent::<T>(name, Some(count))?, STRETCH / size_of::<T>());
        let unmapped = Unmapped { file: self.file.clone(), start, faults: self.faults.clone() };
        let check = |values: &mut Vec<T>, first: usize| {
            let (values, mut hasher) = (&mut values[..each.min(count - first)], Hasher::new());
            unmapped.read(first, values);
            hasher.update(bytemuck::cast_slice(values));
            (hasher, values.iter().fold(true, |all, &value| all & is_sound(value)))
        };
        let stretches = (0..count)
            .into_par_iter()
            .step_by(each)
            .map_init(|| vec![T::zeroed(); each.min(count)], check);
        let (hasher, is_sound) = stretches.reduce(
            || (Hasher::new(), true),
            |(mut first, a), (second, b)| {
                first.combine(&second);
                (first, a && b)
            },
        );
        self.check()?;
        match map {
            _ if hasher.finalize() != checksum => {
                Err(self.damaged(&format!("the checksum of {name} does not match")))
            }
            _ if !is_sound => Err(self.damaged(&format!("{name} is out of range"))),
            Some(map) if start + bytes <= map.len() as u64 => {
                Ok(Box::new(Mapped(map.clone(), start as usize..(start + bytes) as usize)))
            }
            _ => Ok(Box::new(unmapped)),
        }
    }
}

/// The lengths of the rows, and the ids, values and relations of all their entries.
fn joined<'a>(
    parts: impl Iterator<Item = &'a Lists<'a>>,
) -> (Vec<u32>, Vec<u32>, Vec<f32>, Vec<u32>) {
    fn append<T: Pod>(all: &mut Vec<T>, array: Option<&dyn Array<T>>, count: usize) {
        let (Some(array), before) = (array, all.len()) else { return };
        all.resize(before + count, T::zeroed());
        array.read(0, &mut all[before..]);
    }
    let mut all: (Vec<u32>, _, _, _) = Default::default();
    for Lists { offsets, ids, values, relations } in parts {
        let count = offsets[offsets.len() - 1] as usize;
        all.0.extend(offsets.windows(2).map(|pair| pair[1] - pair[0]));
        append(&mut all.1, Some(&**ids), count);
        append(&mut all.2, values.as_deref(), count);
        append(&mut all.3, relations.as_deref(), count);
    }
    all
}

/// A fact is an edge into its tail under a relation that is no inverse.
fn triplets(nodes: usize, names: &[String], shards: &[Shard]) -> Option<Triplets> {
    let (lengths, heads, _, relations) = joined(shards.iter().flat_map(|it| &it.weighed));
    let tails =
        (0..).zip(lengths).flat_map(|(tail, length)| std::iter::repeat_n(tail, length as usize));
    let edges = heads
        .into_iter()
        .zip(relations)
        .zip(tails)
        .map(|((head, relation), tail)| Triplet { head, relation, tail });
    let relations = Some(Names::from_iter(names)).filter(|it| it.len() == names.len())?;
    Triplets::new(
        nodes,
        relations,
        edges.filter(|it| (it.relation as usize) < names.len()).collect(),
    )
    .ok()
}
