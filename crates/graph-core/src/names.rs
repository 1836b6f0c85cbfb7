//! Text ids.

use std::hash::BuildHasher;

use hashbrown::{HashTable, hash_table::Entry};

/// Distinct texts, numbered from 0 in order of first appearance.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// All names end to end, which spares an allocation for each.
    text: String,
    ends: Vec<usize>,
    ids: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
}

impl Names {
    /// The names `0`, `1`, … of rows that have no others.
    pub fn numbered(count: usize) -> Self {
        (0..count).map(|row| row.to_string()).collect()
    }

    /// The id of `name`, which is added if it is new.
    ///
    /// # Panics
    /// Past `u32::MAX` names.
    pub fn intern(&mut self, name: &str) -> u32 {
        let Self { text, ends, ids, hasher } = self;
        let name_of = |id: &u32| slice(text, ends, *id);
        let hash = hasher.hash_one(name);
        match ids.entry(hash, |id| name_of(id) == name, |id| hasher.hash_one(name_of(id))) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => {
                let id = u32::try_from(ends.len()).expect("at most u32::MAX names");
                text.push_str(name);
                ends.push(text.len());
                *slot.insert(id).get()
            }
        }
    }

    /// The id of `name`, if it is known.
    pub fn id(&self, name: &str) -> Option<u32> {
        self.ids.find(self.hasher.hash_one(name), |&id| self.name(id) == name).copied()
    }

    /// The name of `id`.
    ///
    /// # Panics
    /// If there is no such id.
    pub fn name(&self, id: u32) -> &str {
        slice(&self.text, &self.ends, id)
    }

    /// The number of names.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no names.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The names in order of id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len() as u32).map(|id| self.name(id))
    }
}

fn slice<'a>(text: &'a str, ends: &[usize], id: u32) -> &'a str {
    let start = id.checked_sub(1).map_or(0, |before| ends[before as usize]);
    &text[start..ends[id as usize]]
}

impl<S: AsRef<str>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut all = Self::default();
        for name in names {
            all.intern(name.as_ref());
        }
        all
    }
}
