//! A JSON object from each node to its label, or to its list of features as MUSAE writes it.

use std::fmt;

use serde::{
    Deserializer as _,
    de::{MapAccess, Visitor},
};
use serde_json::Value;

use crate::{
    error::Result,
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

/// Keeps the order and the repeats of the keys, and only one value as a tree at a time.
struct NodeRows;

impl<'de> Visitor<'de> for NodeRows {
    type Value = Grid;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object from each node to a value or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Grid, A::Error> {
        let mut rows = Grid::new("JSON");
        while let Some((node, value)) = map.next_entry::<String, Value>()? {
            let cell = match value {
                Value::Null => String::new(),
                Value::String(text) => text,
                Value::Object(_) => {
                    return Err(serde::de::Error::custom("a node has an object for its value"));
                }
                other => other.to_string(),
            };
            let row = rows.add_row(rows.height() as u64 + 1);
            rows.set(row, 0, node);
            rows.set(row, 1, cell);
        }
        Ok(rows)
    }
}
