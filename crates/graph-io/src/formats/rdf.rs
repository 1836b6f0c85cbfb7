//! RDF as Turtle, of which N-Triples is a subset.

use std::io::{self, Read};

use graph_core::Names;
use oxttl::{TurtleParseError, TurtleParser, turtle::ReaderTurtleParser};

use crate::{
    Place,
    error::Result,
    limits,
    source::Source,
    table::{Row, Rows},
    text::Text,
};

/// Statements as rows. An IRI loses its angle brackets, and each distinct literal is a node.
pub(crate) struct Statements {
    place: Place,
    parser: ReaderTurtleParser<Shallow>,
    /// The parser names anonymous nodes at random, so blank nodes are numbered as they appear.
    blank_nodes: Names,
    count: u64,
}

impl Statements {
    pub fn new(source: Source) -> Result<Self> {
        let place = source.place.clone();
        // Lenient, because published dumps hold IRIs that are relative or not escaped.
        let parser = TurtleParser::new().lenient().for_reader(Shallow {
            text: Text::new(source)?,
            open: 0,
            last: 0,
        });
        Ok(Self { place, parser, blank_nodes: Names::default(), count: 0 })
    }
}

impl Rows for Statements {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let statement = match self.parser.next() {
            None => return Ok(false),
            Some(Ok(statement)) => statement,
            Some(Err(TurtleParseError::Io(error))) => {
                return Err(error.downcast().unwrap_or_else(|error| self.place.unreadable(error)));
            }
            Some(Err(TurtleParseError::Syntax(error))) => {
                let place = self.place.at(error.location().start.line + 1);
                return Err(place.damaged("Turtle or N-Triples", error.message()));
            }
        };
        self.count += 1;
        row.clear();
        row.line = self.count;
        for term in [
            statement.subject.to_string(),
            statement.predicate.to_string(),
            statement.object.to_string(),
        ] {
            match term.strip_prefix('<').and_then(|iri| iri.strip_suffix('>')) {
                Some(iri) => row.push(iri),
                None if term.starts_with("_:") && is_generated(&term[2..]) => {
                    row.push(&format!("_:[{}]", self.blank_nodes.intern(&term)));
                }
                None => row.push(&term),
            }
        }
        Ok(true)
    }

    fn describe(&self) -> String {
        "RDF".to_owned()
    }

    fn header(&self) -> Option<Row> {
        Some(Row::new(0, ["subject", "predicate", "object"]))
    }
}

/// Text that fails once too many brackets are open, since the parser keeps each one in memory.
/// Those in literals count too, so the count starts again where a line ends a statement.
struct Shallow {
    text: Text,
    open: usize,
    last: u8,
}

impl Read for Shallow {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        for &byte in &buffer[..count] {
            self.open = match (std::mem::replace(&mut self.last, byte), byte) {
                (_, b'(' | b'[') => self.open + 1,
                (_, b')' | b']') => self.open.saturating_sub(1),
                (b'.', b'\n' | b'\r') => 0,
                _ => self.open,
            };
        }
        if self.open > limits::OPEN_BRACKETS {
            let problem =
                format!("over {} brackets are open; flatten the statement", limits::OPEN_BRACKETS);
            return Err(io::Error::other(self.text.place.at(self.text.line()).too_large(problem)));
        }
        Ok(count)
    }
}

/// Whether `label` has the form that the parser gives to `[]`: 128 random bits in hexadecimal.
fn is_generated(label: &str) -> bool {
    label.len() > 20 && u128::from_str_radix(label, 16).is_ok()
}
