//! Text ids.

use std::{borrow::Cow, hash::BuildHasher, ops::Range};

use hashbrown::HashTable;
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
    ids: HashTable<Slot>,
    hasher: foldhash::fast::RandomState,
}

/// The hash is kept so that the table grows, and tells names apart, without reading them.
#[derive(Clone, Copy, Debug)]
struct Slot {
    id: u32,
    hash: u32,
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
        self.intern_hashed(name, self.hash(name))
    }

    /// Appends the id of each name to `ids`, as [`Names::intern`] would give them but sooner.
    ///
    /// Among millions of names, a look-up waits for memory three times in turn. Taking each of
    /// those steps for a run of names lets the processor overlap the waits.
    pub fn intern_all<'a>(&mut self, names: impl IntoIterator<Item = &'a str>, ids: &mut Vec<u32>) {
        const RUN: usize = 256;
        let mut names = names.into_iter().peekable();
        let mut run: Vec<(&str, u32, Option<u32>)> = Vec::with_capacity(RUN);
        while names.peek().is_some() {
            run.clear();
            run.extend(names.by_ref().take(RUN).map(|name| (name, self.hash(name), None)));
            for (_, hash, guess) in &mut run {
                *guess =
                    self.ids.find(spread(*hash), |slot| slot.hash == *hash).map(|slot| slot.id);
            }
            let spellings: Vec<&[u8]> = (run.iter())
                .map(|(_, _, guess)| {
                    guess.map_or(&[][..], |id| &self.text.as_bytes()[span(&self.ends, id)])
                })
                .collect();
            for ((name, _, guess), spelling) in run.iter_mut().zip(spellings) {
                *guess = guess.filter(|_| name.as_bytes() == spelling);
            }
            ids.extend(
                run.iter()
                    .map(|&(name, hash, id)| id.unwrap_or_else(|| self.intern_hashed(name, hash))),
            );
        }
    }

    /// The id of `name`, if it is known.
    pub fn id(&self, name: &str) -> Option<u32> {
        self.find(name, self.hash(name))
    }

    fn hash(&self, name: &str) -> u32 {
        self.hasher.hash_one(matched_form(name)) as u32
    }

    fn find(&self, name: &str, hash: u32) -> Option<u32> {
        let is_it = |slot: &Slot| {
            slot.hash == hash && matched_form(self.name(slot.id)) == matched_form(name)
        };
        self.ids.find(spread(hash), is_it).map(|slot| slot.id)
    }

    fn intern_hashed(&mut self, name: &str, hash: u32) -> u32 {
        self.find(name, hash).unwrap_or_else(|| {
            let id = u32::try_from(self.ends.len()).expect("at most u32::MAX names");
            self.text.push_str(name);
            self.ends.push(self.text.len());
            self.ids.insert_unique(spread(hash), Slot { id, hash }, |slot| spread(slot.hash));
            id
        })
    }

    /// The name of `id`.
    ///
    /// # Panics
    /// If there is no such id.
    pub fn name(&self, id: u32) -> &str {
        &self.text[span(&self.ends, id)]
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

fn span(ends: &[usize], id: u32) -> Range<usize> {
    id.checked_sub(1).map_or(0, |before| ends[before as usize])..ends[id as usize]
}

/// The table takes its positions from the low bits of a hash and its tags from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn matched_form(name: &str) -> Cow<'_, str> {
    match name.trim() {
        name if name.is_ascii() || is_nfc(name) => name.into(),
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
        Names::default().intern_all(texts.iter().map(String::as_str), &mut ids);
        assert_eq!(ids, texts.iter().map(|text| in_turn.intern(text)).collect::<Vec<_>>());
    }
}
