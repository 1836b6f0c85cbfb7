//! A JSON object from each node to its label, or to its list of features as MUSAE writes it.

use std::fmt;

use serde::{
    Deserializer as _,
    de::{Error, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{
    error::Result,
    limits,
    source::Source,
    table::{Grid, Row},
    text::Text,
};

pub(crate) fn read(source: Source) -> Result<Grid> {
    let (place, role) = (source.place.clone(), source.role);
    let text = Text::new(source)?.into_string()?;
    let mut parser = serde_json::Deserializer::from_str(&text);
    let rows = parser.deserialize_map(NodeRows).and_then(|rows| parser.end().map(|()| rows));
    let mut rows = rows.map_err(|error| place.damaged("as JSON of nodes", error))?;
    rows.header = Some(Row::new(0, ["node", &role.to_string()]));
    Ok(rows)
}

/// Keeps the order and the repeats of the keys, and each list as the text that it is.
struct NodeRows;

impl<'de> Visitor<'de> for NodeRows {
    type Value = Grid;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object from each node to a value or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Grid, A::Error> {
        let mut rows = Grid::new("JSON");
        while let Some((node, value)) = map.next_entry::<String, &RawValue>()? {
            let cell = match value.get() {
                "null" => String::new(),
                text if text.starts_with('"') => {
                    serde_json::from_str(text).map_err(A::Error::custom)?
                }
                text if text.len() > limits::LINE_BYTES
                    || text.starts_with("[[")
                    || text.starts_with('{') =>
                {
                    return Err(A::Error::custom("a value is nested or enormous"));
                }
                text => text.to_owned(),
            };
            rows.add_row(rows.height() as u64 + 1, vec![node, cell]);
        }
        Ok(rows)
    }
}
