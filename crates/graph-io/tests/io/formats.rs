//! Workbooks, Parquet, RDF, GraphML, OpenKE and OGB.

use std::sync::Arc;

use graph_core::Split;
use graph_io::Role;
use parquet::{
    data_type::{ByteArrayType, DoubleType, Int64Type},
    file::writer::SerializedFileWriter,
    schema::parser::parse_message_type,
};

use crate::support::{Files, assert_says, gzip, zip};

/// A workbook of named sheets, each given as lines of cells between commas.
pub fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let cell = |text: &str| match text.parse::<f64>() {
        Ok(_) => format!("<c><v>{text}</v></c>"),
        Err(_) => format!("<c t=\"inlineStr\"><is><t>{text}</t></is></c>"),
    };
    let row = |line: &str| format!("<row>{}</row>", line.split(',').map(cell).collect::<String>());
    let relation = |id: &str, kind: &str, target: &str| {
        let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
        format!("<Relationship Id=\"{id}\" Type=\"{kinds}/{kind}\" Target=\"{target}\"/>")
    };
    let (mut listed, mut relations, mut files) = (String::new(), String::new(), Vec::new());
    for (name, lines) in sheets {
        listed += &format!("<sheet name=\"{name}\" r:id=\"{name}\"/>");
        relations += &relation(name, "worksheet", &format!("worksheets/{name}.xml"));
        let rows: String = lines.lines().map(row).collect();
        files.push((
            format!("xl/worksheets/{name}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        ));
    }
    let root = relation("root", "officeDocument", "xl/workbook.xml");
    files.extend([
        ("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")),
        ("xl/workbook.xml".into(), format!("<workbook><sheets>{listed}</sheets></workbook>")),
        (
            "xl/_rels/workbook.xml.rels".into(),
            format!("<Relationships>{relations}</Relationships>"),
        ),
    ]);
    zip(&files
        .iter()
        .map(|(name, xml)| (name.as_str(), xml.clone().into_bytes()))
        .collect::<Vec<_>>())
}

pub fn parquet_edges() -> Vec<u8> {
    let schema = "message edges { required int64 dst; required binary src (STRING); required double weight; }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for at in 0..3 {
        let mut column = group.next_column().unwrap().unwrap();
        match at {
            0 => column.typed::<Int64Type>().write_batch(&[1, 2], None, None),
            1 => {
                column.typed::<ByteArrayType>().write_batch(&["é".into(), "007".into()], None, None)
            }
            _ => column.typed::<DoubleType>().write_batch(&[0.5, 2.0], None, None),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

pub const GRAPHML: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="c" for="node" attr.name="club"><default>none</default></key>
  <key id="a" for="node" attr.name="age"/>
  <key id="w" for="edge" attr.name="weight"/>
  <graph edgedefault="undirected">
    <edge source="a&amp;b" target="c"><data key="w">2.5</data></edge>
    <edge source="c" target="d"/>
    <node id="a&amp;b"><data key="c">R&amp;D</data><data key="a">30</data></node>
    <node id="c"><data key="a">40</data></node>
    <node id="lone"><data key="a">50</data></node>
  </graph>
</graphml>"#;

#[test]
fn each_table_of_a_workbook_finds_its_sheet() {
    let book = workbook(&[
        ("Notes", "Made in May"),
        ("People", "Our people\n\n,id,label\n,1,red\n,b,blue"),
        ("Links", "From,To,Weight\n1,b,1.234"),
    ]);
    let files = Files::edges(&book).with(Role::Labels, &book);
    assert_eq!(
        (files.edge_list(), files.label_list()),
        ("1-b:1.234".into(), "1=red b=blue".into())
    );
}

#[test]
fn two_sheets_that_fit_stop_the_run() {
    let files = Files::edges(workbook(&[("May", "a,b"), ("June", "c,d")]));
    assert_eq!(
        files.error(),
        "edges: cannot tell which of the sheets \"May\", \"June\" holds the edges; pass --sheet edges=NAME"
    );
    assert_eq!(files.set(Role::Edges, |it| it.sheet = Some("june".into())).edge_list(), "c-d");
}

#[test]
fn parquet_is_read_by_the_names_of_its_columns() {
    assert_eq!(Files::edges(parquet_edges()).edge_list(), "007-2:2 1-é:0.5");
}

#[test]
fn turtle_and_n_triples_give_the_same_facts() {
    let turtle = "\u{feff}@prefix : <x:> .\n:ann :knows :bo, _:n ; :name \"Zo\\u00EB\"@fr .\n";
    let lines =
        "<x:ann> <x:knows> <x:bo> .\n\n<x:ann> <x:knows> _:n .\n<x:ann> <x:name> \"Zoë\"@fr .\n";
    for (name, content) in [("g.ttl", turtle.into()), ("g.nt.gz", gzip(lines)), ("g", lines.into())]
    {
        let files = Files::new()
            .with_named(Role::Triples, name, content)
            .with(Role::Labels, "x:ann,p\n<x:bo>,q\n");
        assert_eq!(
            files.fact_list(),
            "x:ann>x:knows>_:n x:ann>x:knows>x:bo x:ann>x:name>\"Zoë\"@fr"
        );
        assert_eq!(files.label_list(), "x:ann=p x:bo=q");
    }
}

#[test]
fn anonymous_nodes_get_the_same_names_on_every_run() {
    let files = Files::new().with_named(Role::Triples, "g.ttl", "[] <p> [] .");
    assert_eq!(files.fact_list(), "_:[0]>p>_:[1]");
    let broken = Files::new().with_named(Role::Triples, "g.ttl", "<a> <p> <b> .\n<a> <p> .\n");
    assert_says(&broken.error(), "g.ttl:2: not valid Turtle or N-Triples");
}

#[test]
fn graphml_gives_edges_labels_and_features() {
    let files = Files::edges(GRAPHML);
    assert_eq!(files.edge_list(), "a&b-c:2.5 c-d:1");

    assert_eq!(files.label_list(), "a&b=R&D c=none lone=none");
    assert_eq!(files.feature_rows(), [[30.0], [40.0], [50.0], [40.0]]);
    let files = files.set(Role::Nodes, |it| it.columns.label = Some("age".into()));
    assert_eq!(files.label_list(), "a&b=30 c=40 lone=50");
    assert!(files.with(Role::Labels, "c,x\n").dataset().features.is_absent());
}

#[test]
fn openke_ids_take_their_names_and_their_count_is_checked() {
    let files = Files::new().with(Role::Triples, "2\r\n0 1 0\r\n1 2 1\r\n");
    files.write("entity2id.txt", "3\n\"Al\" Y\t2\nann\t0\nbo\t1\n");
    files.write("relation2id.txt", "2\nlikes\t0\nhires\t1\n");
    assert_eq!(files.fact_list(), "ann>likes>bo bo>hires>\"Al\" Y");
    assert_says(
        &files.with(Role::Triples, "2\n0 1 0\n").error(),
        "it declares 2 triples and has 1",
    );
}

#[test]
fn an_ogb_folder_gives_a_whole_dataset() {
    let mut files = Files::new();
    for (name, content) in [
        ("raw/edge", "2,0\n0,1\n"),
        ("raw/num-node-list", "4\n"),
        ("raw/node-feat", "3,1\n2,1\n1,1\n0,1\n"),
        ("raw/node-label", "1\n0\nnan\n1\n"),
        ("split/time/train", "0\n1\n"),
        ("split/time/test", "3\n"),
    ] {
        files.write(&format!("ogbn/{name}.csv.gz"), gzip(content));
    }
    for folder in ["ogbn", "ogbn/raw"] {
        files.input.edges = Some(files.folder.path().join(folder));
        assert_eq!(
            (files.edge_list(), files.label_list()),
            ("0-1 0-2".into(), "0=1 1=0 3=1".into())
        );
        assert_eq!(files.feature_rows()[0], [3.0, 1.0]);
        assert_eq!(
            files.dataset().split,
            Some(Split { train: vec![0, 1], valid: vec![], test: vec![3] })
        );
    }
}
