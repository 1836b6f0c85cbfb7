//! Headers, encodings, ids and columns.

use crate::{Case, assert_says};

#[test]
fn without_headers_no_first_row_is_lost() {
    let case = Case::edges("ann,bo / cy,di").with("labels", "ann,red / cy,blue");
    assert_eq!(case.answers(), "ann=red bo=red cy=blue di=blue");
    assert_eq!(
        case.notes(),
        "edges.csv: comma-separated text, no header; source = column 1, target = column 2\n\
         labels.csv: comma-separated text, no header; node = column 1, label = column 2\n\
         2 rows, 2 edges, 4 nodes; read as undirected (--directed keeps their direction)\n\
         2 labelled nodes in 2 classes"
    );
}

#[test]
fn ids_are_text_and_come_back_unchanged() {
    let case = Case::edges("007,7 / 7,9007199254740993 / NA,null").with("labels", "007,p / NA,q");
    assert_eq!(case.answers(), "007=p 7=p 9007199254740993=p NA=q null=q");
}

#[test]
fn ids_match_in_any_normal_form_and_are_written_as_first_spelt() {
    let case = Case::edges("Zoe\u{308},bo / cy,di").with("labels", " Zoë ,p / cy,q");
    assert_eq!(case.answers(), "Zoe\u{308}=p bo=p cy=q di=q");
}

#[test]
fn a_european_spreadsheets_export_equals_the_clean_file() {
    let labels = "a,p / c;d,q";
    let saved = Case::new()
        .with_bytes("edges", "\u{feff}Source;Target;Weight\r\na;b;0,5\r\n\"c;d\";b;1\r\n");
    assert_eq!(saved.counts(["nodes", "edges"]), [3, 2]);
    let table =
        |case: Case| case.with("labels", &format!("node,label / {labels}")).exits(0, "classify").0;
    let saved = table(saved);
    assert_eq!(saved, table(Case::edges("source,target,weight / a,b,0.5 / c;d,b,1")));
    assert_ne!(saved, table(Case::edges("source,target,weight / a,b,5 / c;d,b,1")));
}

#[test]
fn chinese_triples_read_alike_in_every_encoding() {
    let text = "头实体,关系,尾实体\n苏州,位于,江苏\n无锡,位于,江苏\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
    };
    let gbk = b"\xcd\xb7\xca\xb5\xcc\xe5,\xb9\xd8\xcf\xb5,\xce\xb2\xca\xb5\xcc\xe5\n\
        \xcb\xd5\xd6\xdd,\xce\xbb\xd3\xda,\xbd\xad\xcb\xd5\n\xce\xde\xce\xfd,\xce\xbb\xd3\xda,\xbd\xad\xcb\xd5\n";
    for content in [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), gbk.to_vec()] {
        let case = Case::new()
            .with_bytes("triples", content)
            .with("labels", "节点,标签 / 苏州,市 / 无锡,市 / 江苏,省");
        assert_eq!(case.answers(), "苏州=市 江苏=省 无锡=市");
    }
}

#[test]
fn triples_are_read_by_header_or_format_and_not_by_position() {
    for lines in ["head,tail,relation / 0,1,7 / 2,3,7", "2 / 0 1 7 / 2 3 7"] {
        let case = Case::new().with("triples", lines).with("labels", "0,p / 2,q");
        assert_eq!(case.counts(["relations", "triples"]), [1, 2]);
        assert_eq!(case.answers(), "0=p 1=p 2=q 3=q");
    }
}

#[test]
fn gephis_label_is_a_name_and_its_type_a_direction() {
    let edges = "Source,Target,Type,Weight / 1,2,Undirected,1 / 3,4,Undirected,2";
    for (role, nodes) in [
        ("nodes", "Id,Label,team / 1,Ann,red / 2,Bo, / 3,Cy,blue / 4,Di,"),
        ("labels", "Id,Label,team / 1,Ann,red / 3,Cy,blue"),
    ] {
        let case = Case::edges(edges).with(role, nodes);
        assert_eq!(case.answers(), "1=red 2=red 3=blue 4=blue");
        assert_eq!(case.counts(["relations", "features"]), [0, 0]);
    }
}

#[test]
fn files_are_joined_by_id_and_strangers_are_reported() {
    let case = |features| {
        Case::edges("4,6 / 2,6").with("features", features).with("labels", "4,p / 2,q / 44,p")
    };
    let (table, notes) = case("6,0.6 / 4,0.4 / 2,0.2").exits(0, "classify");
    assert_eq!(table, case("2,0.2 / 6,0.6 / 4,0.4").exits(0, "classify").0);
    assert_says(&notes, "labels.csv: 1 id not in the graph, left out: \"44\"");
    assert_eq!(
        Case::edges("4,6").with("labels", "5,p / 7,q").refusal(),
        "error: labels.csv: none of its ids (\"5\", \"7\") is a node of the graph (\"4\", \"6\"); \
         spell them alike, or name their column with --node-column"
    );
}

#[test]
fn ids_saved_as_floating_point_are_explained() {
    assert_eq!(
        Case::edges("4,6 / 2,6").with("labels", "4.0,p / 2.0,q").refusal(),
        "error: labels.csv:1: no node is called \"4.0\", but one is called \"4\": ids are text, \
         and one file has saved them as numbers; spell them alike in both files"
    );
}

#[test]
fn the_label_column_never_becomes_a_feature() {
    let table = "id,age,team / a,30,red / b,41,blue / c,35,red";
    let once = Case::edges("a,b / b,c").with("labels", table).flags("--features labels.csv");
    let copied = Case::edges("a,b / b,c").with("labels", table).with("features", table);
    for case in [once, copied] {
        assert_eq!(case.flags("--label-column team").counts(["features", "labelled"]), [1, 3]);
    }
    let usual = Case::edges("a,b")
        .with("labels", "id,label,age / a,0,30 / b,1,41")
        .flags("--features labels.csv");
    assert_eq!(usual.counts(["features", "labelled"]), [1, 2]);
}

#[test]
fn a_mixed_table_is_encoded_and_its_gap_reported() {
    let case = Case::edges("a,b / b,c")
        .with("features", "id,age,balance,city / a,30,-30,Oslo / b,41,90000,Lima / c,,5,Oslo");
    assert_says(
        &case.notes(),
        "features.csv: 4 features; numbers in \"age\", \"balance\"; categories in \"city\"; \
         1 gap in \"age\" filled with the mean",
    );
}

#[test]
fn a_column_of_types_is_the_relation() {
    for header in ["source,target,relation", ":START_ID,:END_ID,:TYPE"] {
        let case =
            Case::edges(&format!("{header} / a,b,KNOWS / c,d,PAYS")).with("labels", "a,p / c,q");
        assert_eq!(case.counts(["relations"]), [2]);
        assert_says(&case.exits(0, "classify --model gcn").1, "gcn ignores");
    }
}

#[test]
fn an_unnamed_extra_column_is_neither_a_weight_nor_dropped() {
    let times = Case::edges("a,b,1700000000 / b,c,1700000500");
    assert_eq!(
        times.refusal(),
        "error: edges.csv:1: column 3 (\"1700000000\") looks like Unix times; pass \
         --ignore-columns edges=3 to leave it out, or --weight-column 3 to use it"
    );
    assert_eq!(times.flags("--ignore-columns edges=3").json("inspect")["weighted"], false);

    let words = Case::edges("a,b,knows / b,c,pays");
    assert_says(
        &words.refusal(),
        "holds words; pass --ignore-columns edges=3 to leave it out, or --relation-column 3",
    );
    assert_eq!(words.flags("--relation-column 3").counts(["relations"]), [2]);

    assert_says(
        &Case::new().with("triples", "a,r,b,2014 / b,r,c,2015").refusal(),
        "column 4 (\"2014\") is not part of a triple",
    );
    assert_says(
        &Case::new().with("triples", "head,relation,tail,year / a,r,b,2014").notes(),
        "ignored \"year\"",
    );
    assert_says(&Case::edges("from,to,when / a,b,1700000000").notes(), "ignored \"when\"");
}

#[test]
fn an_override_may_be_for_one_file() {
    let case = Case::edges("payer,payee / ann,bo / cy,di").with("labels", "ann,red / cy,blue");
    assert_eq!(case.flags("--header edges=yes").answers(), "ann=red bo=red cy=blue di=blue");
}

#[test]
fn one_file_may_come_from_standard_input() {
    let case = Case::new().with("labels", "a,p / c,q").flags("--edges -");
    let output = case.command("classify").write_stdin("a b\nc d\n").output().unwrap();
    assert_says(&String::from_utf8(output.stdout).unwrap(), "\nd,q,");
    assert_says(
        &case.flags("--features -").exits(2, "classify").1,
        "only one file can come from standard input",
    );
}
