//! Python pickles, read as plain data. Nothing in them is ever imported or called.
//!
//! Only the opcodes that the pickled public sets use are known, and only those sets come here,
//! after their checksums have been verified.

use super::npy::{Array, Element};
use crate::{Place, error::Result};

/// The objects of a pickle, which refer to each other by position.
pub(crate) struct Pickle<'a> {
    objects: Vec<Object<'a>>,
    root: usize,
}

enum Object<'a> {
    /// `None`, or the name of a class.
    Opaque,
    Number(f64),
    Bytes(&'a [u8]),
    /// A tuple or list; a dictionary as keys and values in turn; an instance as its arguments.
    Items {
        items: Vec<usize>,
        state: Option<usize>,
    },
}

/// One object of a [`Pickle`].
#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    pickle: &'a Pickle<'a>,
    at: usize,
}

struct Machine<'a> {
    bytes: &'a [u8],
    objects: Vec<Object<'a>>,
    stack: Vec<usize>,
    marks: Vec<usize>,
    memo: std::collections::HashMap<usize, usize>,
}

impl<'a> Pickle<'a> {
    pub fn parse(bytes: &'a [u8], place: &Place) -> Result<Self> {
        let (objects, stack, marks, memo) = Default::default();
        let mut machine = Machine { bytes, objects, stack, marks, memo };
        match machine.run() {
            Some(root) => Ok(Self { objects: machine.objects, root }),
            None => Err(place
                .damaged("as a pickle", format!("at byte {}", bytes.len() - machine.bytes.len()))),
        }
    }

    pub fn root(&self) -> Value<'_> {
        Value { pickle: self, at: self.root }
    }
}

impl<'a> Machine<'a> {
    /// The opcodes go by their names in Python's `pickletools`.
    fn run(&mut self) -> Option<usize> {
        loop {
            match self.take(1)?[0] {
                b'.' => return self.stack.pop(),           // STOP
                0x80 => drop(self.take(1)?),               // PROTO
                b'(' => self.marks.push(self.stack.len()), // MARK
                b'N' => self.push(Object::Opaque),         // NONE
                code @ (0x88 | 0x89) => self.push(Object::Number(f64::from(code == 0x88))), // NEWTRUE, NEWFALSE
                b'K' => self.push_integer(1)?, // BININT1
                b'M' => self.push_integer(2)?, // BININT2
                b'J' => self.push_integer(4)?, // BININT
                b'G' => {
                    // BINFLOAT
                    let value = f64::from_be_bytes(self.take(8)?.try_into().ok()?);
                    self.push(Object::Number(value));
                }
                b'U' => self.push_bytes(1)?,        // SHORT_BINSTRING
                b'T' | b'X' => self.push_bytes(4)?, // BINSTRING, BINUNICODE
                b'c' => {
                    // GLOBAL
                    self.take(memchr::memchr_iter(b'\n', self.bytes).nth(1)? + 1)?;
                    self.push(Object::Opaque);
                }
                b')' | b']' | b'}' => self.gather(self.stack.len())?, // EMPTY_TUPLE, _LIST, _DICT
                code @ 0x85..=0x87 => self.gather(self.below(usize::from(code - 0x84))?)?, // TUPLE1, 2, 3
                b't' => self.marks.pop().and_then(|mark| self.gather(mark))?,              // TUPLE
                b'a' => self.append(self.below(1)?)?,                                      // APPEND
                b's' => self.append(self.below(2)?)?, // SETITEM
                b'e' | b'u' => self.marks.pop().and_then(|mark| self.append(mark))?, // APPENDS, SETITEMS
                b'R' | 0x81 => self.gather(self.below(2)?)?, // REDUCE, NEWOBJ
                b'b' => {
                    // BUILD
                    let built = self.stack.pop();
                    let Object::Items { state, .. } = &mut self.objects[*self.stack.last()?] else {
                        return None;
                    };
                    *state = built;
                }
                code @ (b'q' | b'r') => {
                    // BINPUT, LONG_BINPUT
                    let key = self.integer(if code == b'q' { 1 } else { 4 })?;
                    self.memo.insert(key as usize, *self.stack.last()?);
                }
                code @ (b'h' | b'j') => {
                    // BINGET, LONG_BINGET
                    let key = self.integer(if code == b'h' { 1 } else { 4 })?;
                    self.stack.push(*self.memo.get(&(key as usize))?);
                }
                _ => return None,
            }
        }
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.bytes.split_off(..count)
    }

    fn integer(&mut self, size: usize) -> Option<u32> {
        Some(self.take(size)?.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte)))
    }

    /// The height of the stack without its top `count` objects.
    fn below(&self, count: usize) -> Option<usize> {
        self.stack.len().checked_sub(count)
    }

    fn push(&mut self, object: Object<'a>) {
        self.stack.push(self.objects.len());
        self.objects.push(object);
    }

    fn push_integer(&mut self, size: usize) -> Option<()> {
        self.integer(size).map(|value| self.push(Object::Number(f64::from(value as i32))))
    }

    fn push_bytes(&mut self, size_of_length: usize) -> Option<()> {
        let length = self.integer(size_of_length)?;
        self.take(length as usize).map(|bytes| self.push(Object::Bytes(bytes)))
    }

    fn pop_from(&mut self, height: usize) -> Option<Vec<usize>> {
        (height <= self.stack.len()).then(|| self.stack.split_off(height))
    }

    fn gather(&mut self, height: usize) -> Option<()> {
        self.pop_from(height).map(|items| self.push(Object::Items { items, state: None }))
    }

    fn append(&mut self, height: usize) -> Option<()> {
        let more = self.pop_from(height)?;
        let Object::Items { items, .. } = &mut self.objects[*self.stack.last()?] else {
            return None;
        };
        items.extend(more);
        Some(())
    }
}

impl<'a> Value<'a> {
    fn object(self) -> &'a Object<'a> {
        &self.pickle.objects[self.at]
    }

    pub fn number(self) -> Option<f64> {
        if let Object::Number(value) = self.object() { Some(*value) } else { None }
    }

    fn bytes(self) -> Option<&'a [u8]> {
        if let Object::Bytes(bytes) = self.object() { Some(bytes) } else { None }
    }

    /// The items of a tuple or list.
    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        let items = if let Object::Items { items, .. } = self.object() { &items[..] } else { &[] };
        items.iter().map(move |&at| Self { at, ..self })
    }

    /// The entries of a dictionary whose keys are numbers.
    pub fn numbered_entries(self) -> impl Iterator<Item = (u32, Self)> + Clone {
        self.entries().filter_map(|(key, value)| Some((key.number()? as u32, value)))
    }

    fn entries(self) -> impl Iterator<Item = (Self, Self)> + Clone {
        self.items().step_by(2).zip(self.items().skip(1).step_by(2))
    }

    /// The value of a dictionary's key, or of an instance's attribute.
    pub fn get(self, key: &str) -> Option<Self> {
        let mut entries = self.state().unwrap_or(self).entries();
        entries.find(|(name, _)| name.bytes() == Some(key.as_bytes())).map(|(_, value)| value)
    }

    fn state(self) -> Option<Self> {
        let Object::Items { state, .. } = self.object() else { return None };
        state.map(|at| Self { at, ..self })
    }

    /// The items of a tuple that gives a shape.
    pub fn sides(self) -> Option<Vec<usize>> {
        self.items().map(|side| Some(side.number()? as usize)).collect()
    }

    /// The NumPy array, whose state is (version, shape, dtype, is_fortran, data).
    pub fn array(self, place: &Place) -> Option<Array> {
        let state: Vec<Self> = self.state()?.items().collect();
        let [_, shape, dtype, is_fortran, data] = state[..] else { return None };
        let code = dtype.items().nth(1)?.items().next()?.bytes()?;
        let order = dtype.state()?.items().nth(1)?.bytes()?;
        let element = Element::parse(str::from_utf8(&[order, code].concat()).ok()?)?;
        Array::new(
            place,
            shape.sides()?,
            element,
            is_fortran.number()? == 1.0,
            data.bytes()?.to_vec(),
        )
        .ok()
    }
}

/// Parses `bytes` and looks at each object in every way, since no public call reaches this module.
#[cfg(feature = "fuzzing")]
pub fn walk(bytes: &[u8]) {
    let place = Place::default();
    let Ok(pickle) = Pickle::parse(bytes, &place) else { return };
    for value in (0..pickle.objects.len()).map(|at| Value { pickle: &pickle, at }) {
        let texts = value.array(&place).map(|array| array.texts());
        std::hint::black_box((
            texts,
            value.get("data").is_some(),
            value.numbered_entries().count(),
        ));
    }
}
