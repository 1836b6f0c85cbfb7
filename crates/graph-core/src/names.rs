//! Text ids.

use std::{borrow::Cow, hash::BuildHasher, hint::black_box, ops::Range};

use rayon::prelude::*;
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// Distinct texts, numbered from 0 in order of first appearance.
///
/// Texts are matched without the blanks around them and in Unicode's composed form (NFC), and
/// kept as they were first spelt.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// All names end to end, which spares an allocation for each.
    text: String,
    ends: Vec<usize>,
    /// A hash table with linear probing, whose size is a power of two.
    slots: Vec<Slot>,
    hasher: foldhash::fast::RandomState,
}

/// The hash is kept so that the table grows, and tells names apart, without reading them.
#[derive(Clone, Copy, Debug)]
struct Slot {
    id: u32,
    hash: u32,
}

const VACANT: Slot = Slot { id: u32::MAX, hash: 0 };

/// The number of names that are looked up together.
const RUN: usize = 256;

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
        let hash = self.hash(name);
        self.find(name, hash).unwrap_or_else(|| self.add(name, hash))
    }

    /// Appends the id of each name to `ids`, as [`Names::intern`] would give them but sooner.
    pub fn intern_all<'a>(&mut self, names: impl IntoIterator<Item = &'a str>, ids: &mut Vec<u32>) {
        let names = Vec::from_iter(names);
        let first = ids.len();
        ids.resize(first + names.len(), VACANT.id);
        let runs = names.par_chunks(RUN).zip(ids[first..].par_chunks_mut(RUN));
        runs.for_each(|(names, ids)| self.find_run(names, ids));
        // New names are added in order, so that no id depends on the number of threads.
        let new = ids[first..].iter_mut().zip(names).filter(|(id, _)| **id == VACANT.id);
        new.for_each(|(id, name)| *id = self.intern(name));
    }

    /// The id of `name`, if it is known.
    pub fn id(&self, name: &str) -> Option<u32> {
        self.find(name, self.hash(name))
    }

    /// The name of `id`.
    ///
    /// # Panics
    /// If there is no such id.
    #[inline]
    pub fn name(&self, id: u32) -> &str {
        let start = id.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.text[start..self.ends[id as usize]]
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

/// The hash table.
impl Names {
    #[inline]
    fn hash(&self, name: &str) -> u32 {
        self.hasher.hash_one(matched_form(name)) as u32
    }

    /// The positions at which a name with `hash` is looked for, in turn.
    #[inline]
    fn probes(&self, hash: u32) -> impl Iterator<Item = usize> + use<> {
        let size = self.slots.len();
        (0..size).map(move |step| (hash as usize).wrapping_add(step) & (size - 1))
    }

    /// The ids of the names that have `hash`.
    #[inline]
    fn candidates(&self, hash: u32) -> impl Iterator<Item = u32> {
        let slots =
            self.probes(hash).map(|at| self.slots[at]).take_while(|slot| slot.id != VACANT.id);
        slots.filter(move |slot| slot.hash == hash).map(|slot| slot.id)
    }

    #[inline]
    fn find(&self, name: &str, hash: u32) -> Option<u32> {
        let is_it = |known: &str| known == name || matched_form(known) == matched_form(name);
        self.candidates(hash).find(|&id| is_it(self.name(id)))
    }

    fn add(&mut self, name: &str, hash: u32) -> u32 {
        assert!(self.len() < VACANT.id as usize, "at most u32::MAX names");
        if 2 * self.len() >= self.slots.len() {
            let larger = vec![VACANT; (2 * self.slots.len()).max(8)];
            let old = std::mem::replace(&mut self.slots, larger);
            old.into_iter().filter(|slot| slot.id != VACANT.id).for_each(|slot| self.place(slot));
        }
        let id = self.len() as u32;
        self.text.push_str(name);
        self.ends.push(self.text.len());
        self.place(Slot { id, hash });
        id
    }

    fn place(&mut self, slot: Slot) {
        let vacant = self.probes(slot.hash).find(|&at| self.slots[at].id == VACANT.id);
        self.slots[vacant.expect("the table is at most half full")] = slot;
    }

    /// Sets the id of each name that is known in this very spelling, and makes the others vacant.
    ///
    /// Among millions of names a look-up waits for memory three times: for the slot, the bounds and
    /// the text. Loops that only load let the processor overlap those waits
    /// (`cargo xtask bench loading`).
    fn find_run(&self, names: &[&str], ids: &mut [u32]) {
        let hashes: Vec<u32> = names.iter().map(|name| self.hash(name)).collect();
        let firsts = hashes.iter().filter_map(|&hash| self.probes(hash).next());
        black_box(firsts.fold(0, |seen, at| seen ^ self.slots[at].id));
        for (id, hash) in ids.iter_mut().zip(hashes) {
            *id = self.candidates(hash).next().unwrap_or(VACANT.id);
        }

        let end = |id: u32| self.ends.get(id as usize).copied().unwrap_or(0);
        let spans: Vec<_> = ids.iter().map(|&id| end(id.wrapping_sub(1))..end(id)).collect();
        // Comparing texts reads 32 bytes at a time, whatever their length.
        let (text, reach) =
            (self.text.as_bytes(), |span: &Range<usize>| span.end.max(span.start + 31));
        let byte = |at: usize| text.get(at).unwrap_or(&0);
        black_box(spans.iter().fold(0, |seen, span| seen ^ byte(span.start) ^ byte(reach(span))));
        for ((id, span), name) in ids.iter_mut().zip(spans).zip(names) {
            if text.get(span) != Some(name.as_bytes()) {
                *id = VACANT.id;
            }
        }
    }
}

#[inline]
fn matched_form(name: &str) -> Cow<'_, str> {
    // Most names are visible ASCII throughout, which one quick pass shows.
    if name.bytes().fold(true, |all, byte| all & byte.is_ascii_graphic()) {
        return name.into();
    }
    match name.trim() {
        name if is_nfc(name) => name.into(),
        name => name.nfc().collect::<String>().into(),
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_matches_in_any_normal_form_and_keeps_its_first_spelling() {
        let mut names = Names::from_iter(["Zoe\u{308}", "007", "7"]);
        assert_eq!(names.intern("Zoë"), 0);
        assert_eq!(names.id(" 7 "), Some(2));
        assert_eq!(names.iter().collect::<Vec<_>>(), ["Zoe\u{308}", "007", "7"]);
    }

    #[test]
    fn interning_together_gives_the_ids_of_interning_in_turn() {
        let texts: Vec<String> =
            (0..3000).map(|i| format!("{}{}", ["é", "e\u{301}"][i % 2], i * i % 701)).collect();
        let (mut in_turn, mut ids) = (Names::default(), Vec::new());
        let mut together = Names::default();
        texts
            .chunks(300)
            .for_each(|texts| together.intern_all(texts.iter().map(String::as_str), &mut ids));
        assert_eq!(ids, texts.iter().map(|text| in_turn.intern(text)).collect::<Vec<_>>());
    }
}
