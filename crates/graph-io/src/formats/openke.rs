//! Triples written as ids, with the names in `entity2id.txt` and `relation2id.txt` beside them.

use std::{collections::HashMap, path::Path};

use graph_core::{Names, Triplet};

use crate::{
    Place, ReadOptions, Role,
    draft::Draft,
    error::Result,
    source::Source,
    table::{Row, Rows, Table},
    text::Text,
    wording::quoted,
};

/// Whether a file starts as OpenKE's do: with a count, and then three ids.
pub(crate) fn begins(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    let mut lines =
        text.trim_start_matches('\u{feff}').split(['\r', '\n']).filter(|line| !line.is_empty());
    [1, 3].iter().all(|&count| {
        let ids = lines.next().unwrap_or_default().split_whitespace();
        ids.clone().count() == count && ids.into_iter().all(|id| id.parse::<u64>().is_ok())
    })
}

/// Reads OpenKE's count line, then head, tail and relation.
pub(crate) fn read(draft: &mut Draft, source: Source) -> Result<()> {
    let mut rows = IdRows::new(source, &["head", "tail", "relation"])?;
    let count = rows.text.next_line()?.and_then(|(_, line)| line.parse().ok());
    rows.declared =
        Some(count.ok_or_else(|| rows.text.place.at(1).damaged("OpenKE", "no count of triples"))?);
    rows.read_into(draft, ReadOptions::default())
}

/// Reads head, relation, tail and time step, as temporal benchmarks write them.
pub(crate) fn read_timed(draft: &mut Draft, source: Source) -> Result<()> {
    let mut options = ReadOptions::default();
    options.columns.time = Some("time".to_owned());
    IdRows::new(source, &["head", "relation", "tail", "time"])?.read_into(draft, options)
}

/// Reads the ids of an entity, a type and a word, of those entities that are `known`.
pub(crate) fn read_described(path: &Path, known: &Names) -> Result<Vec<Triplet>> {
    let source = Source::open(path, Role::Triples, &ReadOptions::default())?;
    let (mut rows, mut row, mut facts) =
        (IdRows::new(source, &["head", "type", "word"])?, Row::default(), Vec::new());
    while rows.read(&mut row)? {
        let number = |at| {
            row.get(at)
                .parse()
                .map_err(|error| Place::file(path).at(row.line).damaged("ids", error))
        };
        let (relation, tail) = (number(1)?, number(2)?);
        facts.extend(known.id(row.get(0)).map(|head| Triplet { head, relation, tail }));
    }
    Ok(facts)
}

struct IdRows {
    text: Text,
    columns: &'static [&'static str],
    /// By id, if there is a file of them.
    entities: Option<HashMap<String, String>>,
    relations: Option<HashMap<String, String>>,
    declared: Option<u64>,
    count: u64,
}

impl IdRows {
    fn new(source: Source, columns: &'static [&'static str]) -> Result<Self> {
        let names = |file| read_names(&source.place.path.with_file_name(file), &source.options);
        let (entities, relations) = (names("entity2id.txt")?, names("relation2id.txt")?);
        Ok(Self {
            text: Text::new(source)?,
            columns,
            entities,
            relations,
            declared: None,
            count: 0,
        })
    }

    fn read_into(self, draft: &mut Draft, options: ReadOptions) -> Result<()> {
        let place = self.text.place.clone();
        draft.read_links(Table::new(place, Role::Triples, options, Box::new(self), &draft.names)?)
    }
}

impl Rows for IdRows {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Self { text, columns, entities, relations, declared, count } = self;
        let Some((line, ids)) = text.next_line()? else {
            return match declared.filter(|declared| declared != count) {
                Some(declared) => Err(text
                    .place
                    .damaged("OpenKE", format!("it declares {declared} triples and has {count}"))),
                None => Ok(false),
            };
        };
        *count += 1;
        row.clear();
        row.line = line;
        let mut ids = ids.split_whitespace();
        let named = columns.iter().zip(ids.by_ref()).try_for_each(|(&column, id)| {
            let names = match column {
                "head" | "tail" => entities.as_ref(),
                "relation" => relations.as_ref(),
                _ => None,
            };
            let name = names.map_or(Some(id), |names| names.get(id).map(String::as_str));
            name.map(|name| row.push(name))
                .ok_or_else(|| format!("the {column} {} has no name", quoted(id)))
        });
        let is_long = declared.is_some() && ids.next().is_some();
        match named {
            Err(cause) => Err(text
                .place
                .at(line)
                .invalid(format!("{cause}; add it to the file of names beside this one"))),
            Ok(()) if is_long || row.len() < columns.len() => Err(text
                .place
                .at(line)
                .invalid(format!("each line needs the ids of {}", columns.join(", ")))),
            Ok(()) => Ok(true),
        }
    }

    fn describe(&self) -> String {
        let names = if self.entities.is_some() { ", named by entity2id.txt" } else { "" };
        format!("ids in the order {}{names}", self.columns.join(", "))
    }

    fn header(&self) -> Option<Row> {
        Some(Row::new(0, self.columns))
    }
}

/// Reads `name<tab>id` lines. Names hold bare quotes, so this is not a table of the usual kind.
fn read_names(path: &Path, options: &ReadOptions) -> Result<Option<HashMap<String, String>>> {
    if !path.is_file() {
        return Ok(None);
    }
    let mut text = Text::new(Source::open(path, Role::Nodes, options)?)?;
    let mut names = HashMap::new();
    while let Some((line, content)) = text.next_line()? {
        match content.split_once('\t').or_else(|| content.rsplit_once(' ')) {
            Some((name, rest)) => {
                let id = rest.split_whitespace().next().unwrap_or_default();
                names.insert(id.to_owned(), name.trim().to_owned());
            }
            None if names.is_empty() => {}
            None => {
                return Err(Place::file(path)
                    .at(line)
                    .invalid("each line needs a name, a tab and an id"));
            }
        }
    }
    Ok(Some(names))
}
