//! GraphML, as a table of nodes and a table of edges.

use std::collections::HashMap;

use quick_xml::{
    Reader, XmlVersion,
    escape::unescape,
    events::{BytesStart, Event},
};

use crate::{
    Place, ReadOptions, Role,
    draft::Draft,
    error::Result,
    limits,
    nodes::{self, Wanted},
    source::Source,
    table::{Grid, Row, Table},
    text::{Text, line_breaks},
};

const NODES: usize = 0;
const EDGES: usize = 1;

/// Reads the edges and, with `node_options`, the attributes of the nodes as labels and features.
pub(crate) fn read(
    draft: &mut Draft,
    source: Source,
    node_options: Option<ReadOptions>,
) -> Result<()> {
    let (place, role, options) = (source.place.clone(), source.role, source.options.clone());
    let Document { tables: [mut nodes, mut edges], headers, ids, .. } =
        Document::parse(&Text::new(source)?.into_string()?, &place)?;
    [nodes.header, edges.header] = headers.map(|names| Some(Row::new(0, names)));

    draft.names.intern_all(ids.cells(), &mut Vec::new());
    draft.read_links(Table::new(
        place.clone(),
        role,
        options,
        edges.into_rows(&place)?,
        &draft.names,
    )?)?;
    match node_options.filter(|_| nodes.width() > 1 && nodes.height() > 0) {
        Some(options) => {
            let table = Table::new(
                place.clone(),
                Role::Nodes,
                options,
                nodes.into_rows(&place)?,
                &draft.names,
            )?;
            nodes::read(draft, table, Wanted::Offered)
        }
        None => Ok(()),
    }
}

struct Document {
    tables: [Grid; 2],
    headers: [Vec<String>; 2],
    ids: Row,
    /// The column of each name, in each table.
    columns: HashMap<(usize, String), usize>,
    /// For each declared key, its column in each table that has it.
    keys: HashMap<String, [Option<usize>; 2]>,
    is_directed: bool,
    /// The elements that the parser is inside.
    open: Vec<Element>,
}

#[derive(Clone, Copy)]
enum Element {
    Key([Option<usize>; 2]),
    Default([Option<usize>; 2]),
    Item { table: usize, row: usize },
    Data { table: usize, row: usize, column: usize },
    Other,
}

impl Document {
    fn parse(xml: &str, place: &Place) -> Result<Self> {
        let mut document = Self {
            tables: ["GraphML nodes", "GraphML edges"].map(Grid::new),
            headers: [&["id"][..], &["source", "target", "edgedefault"]]
                .map(|names| names.iter().map(|&name| name.to_owned()).collect()),
            ids: Row::default(),
            columns: HashMap::new(),
            keys: HashMap::new(),
            is_directed: false,
            open: Vec::new(),
        };
        let mut reader = Reader::from_str(xml);
        reader.config_mut().expand_empty_elements = true;
        let (mut line, mut counted, mut content) = (1, 0, String::new());
        loop {
            let position = xml.floor_char_boundary(reader.buffer_position() as usize).max(counted);
            line += line_breaks(&xml[counted..position]);
            counted = position;
            let damaged = |cause: &dyn std::fmt::Display| place.at(line).damaged("GraphML", cause);
            match reader.read_event().map_err(|error| damaged(&error))? {
                Event::Start(_) if document.open.len() == limits::NESTING => {
                    let problem = format!(
                        "elements are nested over {} deep; flatten the graph",
                        limits::NESTING
                    );
                    return Err(place.at(line).too_large(problem));
                }
                Event::Start(tag) => {
                    let element = document.start(&tag, line).map_err(|cause| damaged(&cause))?;
                    document.open.push(element);
                    content.clear();
                }
                Event::Text(text) => content.push_str(&text),
                Event::CData(text) => content.push_str(&text),
                Event::GeneralRef(name) => {
                    content.push_str(
                        &unescape(&format!("&{};", &*name)).map_err(|error| damaged(&error))?,
                    );
                }
                Event::End(_) => document.end(std::mem::take(&mut content)),
                Event::Eof if document.open.is_empty() => return Ok(document),
                Event::Eof => return Err(damaged(&"it ends inside an element")),
                _ => {}
            }
        }
    }

    fn start(&mut self, tag: &BytesStart, line: u64) -> Result<Element, String> {
        let attribute = |name: &str| -> Result<Option<String>, String> {
            let found = tag.try_get_attribute(name).map_err(|error| error.to_string())?;
            let value = found.map(|it| it.normalized_value(XmlVersion::Implicit1_0)).transpose();
            Ok(value.map_err(|error| error.to_string())?.map(|value| value.trim().to_owned()))
        };
        let required = |name: &str| {
            attribute(name)?.filter(|it| !it.is_empty()).ok_or(format!("no {name} attribute"))
        };
        let mut item = |table: usize, cells| Element::Item {
            table,
            row: self.tables[table].add_row(line, cells),
        };
        Ok(match (tag.local_name().as_ref(), self.open.last().copied()) {
            ("node", _) => {
                self.ids.push(&required("id")?);
                item(NODES, vec![required("id")?])
            }
            ("edge", _) => {
                let is_directed =
                    attribute("directed")?.map_or(self.is_directed, |it| it == "true");
                let direction = if is_directed { "directed" } else { "undirected" };
                item(EDGES, vec![required("source")?, required("target")?, direction.to_owned()])
            }
            ("graph", _) => {
                self.is_directed = attribute("edgedefault")?.is_some_and(|it| it == "directed");
                Element::Other
            }
            ("key", _) => {
                let (id, owner) = (required("id")?, attribute("for")?.unwrap_or("all".to_owned()));
                // yEd keeps its drawing under keys that have no name.
                let name = attribute("attr.name")?
                    .or(attribute("yfiles.type")?.is_none().then(|| id.clone()));
                let columns = [(NODES, "node"), (EDGES, "edge")].map(|(table, kind)| {
                    Some(self.column(
                        table,
                        name.as_deref().filter(|_| owner == kind || owner == "all")?,
                    ))
                });
                self.keys.insert(id, columns);
                Element::Key(columns)
            }
            ("default", Some(Element::Key(columns))) => Element::Default(columns),
            ("data", Some(Element::Item { table, row })) => {
                let key = required("key")?;
                let columns = self.keys.get(&key).ok_or("data for a key that was not declared")?;
                columns[table].map_or(Element::Other, |column| Element::Data { table, row, column })
            }
            ("hyperedge", _) => return Err("hyperedges are not supported".to_owned()),
            _ => Element::Other,
        })
    }

    /// The column called `name`. NetworkX declares one name again for each type of value it has.
    fn column(&mut self, table: usize, name: &str) -> usize {
        let header = &mut self.headers[table];
        *self.columns.entry((table, name.to_owned())).or_insert_with(|| {
            // An edge that states no weight has the weight 1.
            let default =
                if table == EDGES && name.eq_ignore_ascii_case("weight") { "1" } else { "" };
            self.tables[table].set_default(header.len(), default.to_owned());
            header.push(name.to_owned());
            header.len() - 1
        })
    }

    fn end(&mut self, content: String) {
        match self.open.pop() {
            Some(Element::Data { table, row, column }) => {
                self.tables[table].set(row, column, content)
            }
            Some(Element::Default(columns)) => {
                for (table, column) in self.tables.iter_mut().zip(columns) {
                    column
                        .into_iter()
                        .for_each(|column| table.set_default(column, content.clone()));
                }
            }
            _ => {}
        }
    }
}
