//! NumPy's `.npy` arrays.

use std::io::Read;

use crate::{Place, error::Result, limits, wording::quoted};

pub(crate) const SIGNATURE: &[u8] = b"\x93NUMPY";

/// An array whose elements are decoded as they are asked for, in row-major order.
pub(crate) struct Array {
    pub place: Place,
    pub shape: Vec<usize>,
    element: Element,
    is_column_major: bool,
    bytes: Vec<u8>,
}

/// A `dtype` such as `<f4`.
#[derive(Clone, Copy)]
pub(crate) struct Element {
    kind: u8,
    size: usize,
    is_big_endian: bool,
}

impl Element {
    pub fn parse(dtype: &str) -> Option<Self> {
        let code = dtype.trim_start_matches(['<', '>', '|', '=']);
        let (kind, count) = (*code.as_bytes().first()?, code.get(1..)?.parse::<u32>().ok()?);
        let size = match (kind, count as usize) {
            (b'b', size @ 1)
            | (b'i' | b'u', size @ (1 | 2 | 4 | 8))
            | (b'f', size @ (2 | 4 | 8)) => size,
            (b'S', size @ 1..) => size,
            (b'U', letters @ 1..) => letters.checked_mul(4)?,
            _ => return None,
        };
        Some(Self { kind, size, is_big_endian: dtype.starts_with('>') })
    }

    #[inline]
    fn bits(self, bytes: &[u8]) -> u64 {
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        match *bytes {
            _ if self.is_big_endian => bytes.iter().fold(0, append),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => bytes.iter().rev().fold(0, append),
        }
    }

    #[inline]
    fn signed(self, bytes: &[u8]) -> i64 {
        let unused = 64 - 8 * self.size;
        (self.bits(bytes) << unused) as i64 >> unused
    }
}

impl Array {
    /// Reads no more than the file holds, whatever its header declares.
    pub fn read(mut file: impl Read, place: &Place) -> Result<Self> {
        let damaged = |cause: &str| place.damaged("as a .npy array", cause);
        let mut take = |count: usize| {
            let mut bytes = Vec::new();
            let read = file.by_ref().take(count as u64).read_to_end(&mut bytes);
            match read.map_err(|error| place.unreadable(error))? {
                read if read == count => Ok(bytes),
                read => Err(damaged(&format!("it ends after {read} of the next {count} bytes"))),
            }
        };
        let length = match take(8)?.strip_prefix(SIGNATURE) {
            Some([1, _]) => take(2)?,
            Some([2 | 3, _]) => take(4)?,
            _ => return Err(damaged("no signature of a known version")),
        };
        let length = length.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
        if length > limits::LINE_BYTES {
            return Err(damaged("the header is too long"));
        }
        let header = String::from_utf8_lossy(&take(length)?).replace('"', "'").replace(' ', "");
        let field = |key: &str, end: char| Some(header.split_once(key)?.1.split_once(end)?.0);

        let dtype = field("'descr':'", '\'').unwrap_or("records");
        let element = Element::parse(dtype).ok_or_else(|| {
            place.invalid(format!(
                "its type is {}, and only plain numbers and text are read; save it with astype(float) or astype(str)",
                quoted(dtype)
            ))
        })?;
        let sides =
            field("'shape':(", ')').ok_or_else(|| damaged("no shape"))?.split_terminator(',');
        let shape =
            sides.map(|side| side.trim_end_matches('L').parse().ok()).collect::<Option<Vec<_>>>();
        let shape =
            shape.filter(|it| it.len() <= limits::NESTING).ok_or_else(|| damaged("a bad shape"))?;
        let bytes =
            take(byte_count(&shape, element).ok_or_else(|| damaged("an impossible shape"))?)?;
        Self::new(place, shape, element, header.contains("'fortran_order':True"), bytes)
    }

    pub fn new(
        place: &Place,
        shape: Vec<usize>,
        element: Element,
        is_column_major: bool,
        bytes: Vec<u8>,
    ) -> Result<Self> {
        // An empty array could declare any number of rows at no cost.
        let is_hollow = bytes.is_empty() && shape.iter().any(|&side| side > limits::EMPTY_ROWS);
        if byte_count(&shape, element) != Some(bytes.len()) || is_hollow {
            return Err(place.damaged("as an array", "its shape does not fit its data"));
        }
        let is_column_major = is_column_major && shape.len() == 2;
        Ok(Self { place: place.clone(), shape, element, is_column_major, bytes })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.element.size
    }

    /// The rows and columns, a vector being one column.
    pub fn sides(&self) -> Result<(usize, usize)> {
        match self.shape[..] {
            [rows] => Ok((rows, 1)),
            [rows, columns] => Ok((rows, columns)),
            _ => Err(self
                .place
                .invalid(format!("its shape is {:?}; save a vector or a matrix", self.shape))),
        }
    }

    pub fn is_text(&self) -> bool {
        matches!(self.element.kind, b'S' | b'U')
    }

    #[inline]
    fn bytes_of(&self, index: usize) -> &[u8] {
        let at = match self.shape[..] {
            [rows, columns] if self.is_column_major => index % columns * rows + index / columns,
            _ => index,
        };
        &self.bytes[at * self.element.size..][..self.element.size]
    }

    /// The element at `index`, or NaN if it is text.
    #[inline]
    pub fn number(&self, index: usize) -> f64 {
        let (element, bytes) = (self.element, self.bytes_of(index));
        match (element.kind, element.size) {
            (b'f', 4) => f32::from_bits(element.bits(bytes) as u32).into(),
            (b'f', 8) => f64::from_bits(element.bits(bytes)),
            (b'f', _) => half_precision(element.bits(bytes) as u16),
            (b'i', _) => element.signed(bytes) as f64,
            (b'u' | b'b', _) => element.bits(bytes) as f64,
            _ => f64::NAN,
        }
    }

    pub fn numbers(&self) -> impl ExactSizeIterator<Item = f64> + Clone {
        (0..self.len()).map(|index| self.number(index))
    }

    /// The row, column and value of each element that is not zero.
    pub fn entries(&self) -> impl Iterator<Item = (u32, u32, f32)> {
        let columns = self.shape.get(1).copied().unwrap_or(1);
        let stored = self.numbers().enumerate().filter(|&(_, value)| value != 0.0);
        stored.map(move |(at, value)| ((at / columns) as u32, (at % columns) as u32, value as f32))
    }

    /// The element at `index`, written out.
    pub fn text(&self, index: usize) -> String {
        let (element, bytes) = (self.element, self.bytes_of(index));
        let letter =
            |unit| char::from_u32(element.bits(unit) as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
        match element.kind {
            b'U' => bytes.chunks(4).map(letter).take_while(|&letter| letter != '\0').collect(),
            b'S' => String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned(),
            b'i' => element.signed(bytes).to_string(),
            b'u' => element.bits(bytes).to_string(),
            _ => self.number(index).to_string(),
        }
    }

    pub fn texts(&self) -> Vec<String> {
        (0..self.len()).map(|index| self.text(index)).collect()
    }

    /// The elements, which must all be positions: whole, not negative, and within 32 bits.
    pub fn indices(&self) -> Result<Vec<u32>> {
        let index = |value: f64| match value as u32 {
            index if f64::from(index) == value => Ok(index),
            _ => Err(self
                .place
                .invalid(format!("{value} cannot be a position, which is a whole number from 0"))),
        };
        self.numbers().map(index).collect()
    }
}

fn byte_count(shape: &[usize], element: Element) -> Option<usize> {
    shape.iter().try_fold(element.size, |bytes, &side| bytes.checked_mul(side))
}

/// IEEE 754 binary16: a sign, five bits of exponent and ten of fraction.
fn half_precision(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023) / 1024.0);
    let magnitude = match exponent {
        0 => fraction * 2f64.powi(-14),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1.0 + fraction) * 2f64.powi(exponent - 15),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}
