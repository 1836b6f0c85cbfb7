//! Edges and triples in delimited text.

use graph_io::{Decimal, ReadOptions, Role, Vocabulary};

use crate::support::{Files, assert_says, gzip};

#[test]
fn every_ordinary_form_gives_the_same_edges() {
    for text in [
        "ann,bo,0.5\nbo,cy,1500\n",
        "source,target,weight\r\nann,bo,0.5\r\nbo,cy,1500",
        "SRC\tDST\tW\rann\tbo\t5e-1\rbo\tcy\t1500.0\r",
        "weight|to|from\n0.5|bo|ann\n1500|cy|bo\n",
        "  ann   bo\t0.5\n\nbo cy 1500  \n",
        "ann bo 0,5\nbo cy 1500\n",
        "ann bo {'weight': 0.5, 'kind': 'x'}\nbo cy {'weight': np.int64(1500)}\n",
        "sep=;\nFrom;To;Weight\nann;bo;0,5\nbo;cy;1.500\n;;\n",
        "\"node_1\", \"node_2\", \"weight\"\n\"ann\", \"bo\", \"0.5\"\nbo , cy, \"1,500.00\"\n",
        ",source,target,weight\n0,ann,bo,0.5\n1,bo,cy,1500\n",
        "Unnamed: 0,user1,user2,weight\n0,ann,bo,0.5\n1,bo,cy,1500\n",
        "source target weight\n\"1\" ann bo 0.5\n\"2\" bo cy 1500\n",
        "0,1,2\nann,bo,0.5\nbo,cy,1500\n",
        "Friends, by year,\nExported:,today,\n\nsource,target,weight\nann,bo,0.5\nbo,cy,1500\nTotal,,1500.5\n",
        "source,target,weight\n-,-,(kg)\nann,bo,0.5\nbo,cy,1500\n",
        "ann,bo,0.5,,,\n\nbo,cy,1500,,,\n",
        "Our friends\n\nann,bo,0.5\nbo,cy,1500\n",
        "# made today\n# source,target,weight\nann,bo,0.5\n% more\n#unchecked\nbo,cy,1500\n",
        "id,from_account,to_account,weight,note,\n1,ann,bo,0.5,x,\n2,bo,cy,1500,y,\n",
        "source,target,weight\nann,bo,0.5\nsource,target,weight\nbo,cy,1500\n",
        "起点,终点,权重\nann,bo,0.5\nbo,cy,1500\n",
        ":START_ID,:END_ID,weight:float\nann,bo,0.5\nbo,cy,1500\n",
    ] {
        assert_eq!(Files::edges(text).edge_list(), "ann-bo:0.5 bo-cy:1500", "{text}");
    }
}

#[test]
fn gzip_is_unpacked_through_all_its_members() {
    assert_eq!(Files::edges([gzip("a,b\n"), gzip("b,c\n")].concat()).edge_list(), "a-b b-c");
}

#[test]
fn an_encoding_may_first_show_deep_in_a_file() {
    let mut content = "ann,bo\n".repeat(100_000).into_bytes();
    content.extend(b"Andr\xe9 M\xfcller,Fran\xe7ois\n");
    assert_eq!(Files::edges(content).edge_list(), "André Müller-François ann-bo");
}

#[test]
fn bytes_that_are_not_in_the_encoding_are_refused_and_not_replaced() {
    let files =
        Files::edges(b"a,b\nc,\xe9\n").set(Role::Edges, |it| it.encoding = Some("utf-8".into()));
    assert_eq!(
        files.error(),
        "edges:2: this is not UTF-8 text; if the file is text, name its encoding with --encoding, \
         such as utf-16le, gbk or windows-1252"
    );
}

#[test]
fn ids_that_look_like_a_header_are_data() {
    for (text, edges) in [
        ("node_1,node_2\nnode_3,node_4\n", "node_1-node_2 node_3-node_4"),
        ("u,v\nw,x\n", "u-v w-x"),
        ("source,a\na,sink\n", "a-sink a-source"),
        ("0,1\n1,2\n", "0-1 1-2"),
        ("root,1\n1,2\n", "1-2 1-root"),
    ] {
        assert_eq!(Files::edges(text).edge_list(), edges);
    }
}

#[test]
fn unusual_names_above_other_kinds_of_cell_are_a_header() {
    assert_eq!(Files::edges("payer,payee\n1,2\n").edge_list(), "1-2");
    for header in ["user_id,item_id", "User,Friend", "parent,child", "A,B"] {
        assert_eq!(Files::edges(format!("{header}\nann,hat\n")).edge_list(), "ann-hat", "{header}");
    }
    assert_eq!(Files::edges("source,target\nshop,target\n").edge_list(), "shop-target");
}

#[test]
fn a_first_row_that_may_be_a_header_is_pointed_out() {
    let files = Files::edges("payer,payee\nann,bo\nbo,cy\ncy,di\ndi,ann\n");
    assert_says(&files.notes(), "edges:1: read as data, but no other row has these nodes");
    assert_eq!(files.set(Role::Edges, |it| it.header = Some(true)).dataset().names.len(), 4);
}

#[test]
fn hashtags_are_ids_and_a_doubtful_line_stops_the_run() {
    assert_eq!(Files::edges("#rust,#go\nann,#go\n").edge_list(), "#go-#rust #go-ann");
    let files = Files::edges("ann,bo\n#cy,di\nbo,eve\n");
    assert_eq!(
        files.error(),
        "edges:2: this line may be a comment, or a row whose first cell starts with #; \
         pass --comments yes or --comments no"
    );
    let files = files.set(Role::Edges, |it| it.comments = Some(true));
    assert_eq!(files.edge_list(), "ann-bo bo-eve");
    let files = files.set(Role::Edges, |it| it.comments = Some(false));
    assert_eq!(files.edge_list(), "#cy-di ann-bo bo-eve");
}

#[test]
fn a_number_with_two_readings_stops_the_run() {
    let files = Files::edges("a;b;1,500\nb;c;2\n");
    assert_eq!(
        files.error(),
        "edges:1: \"1,500\" in column 3 may have a decimal mark or a thousands mark; \
         pass --decimal point or --decimal comma"
    );
    assert_eq!(
        files.set(Role::Edges, |it| it.decimal = Some(Decimal::Comma)).edge_list(),
        "a-b:1.5 b-c:2"
    );
}

#[test]
fn a_broken_row_is_named_by_its_line() {
    for (text, message) in [
        (
            "a,b\r\n\"x\r\ny\",c\r\nd\r\n",
            "edges:4: this row has 1 cell where the table has 2 columns",
        ),
        ("a,b\rb,c\rLee, Ann,c\r", "edges:3: this row has 3 cells where the table has 2 columns"),
        ("source,target\na,b\nc,\n", "edges:3: \"target\" is empty"),
        ("a,b\nb,\"c\nc,d\n", "edges:2: a quote opened here is never closed"),
        ("a,b,#DIV/0!\nb,c,1\nc,d,2\n", "edges:1: \"#DIV/0!\" in column 3 is not a number"),
        ("1,2.0\n2,3.0\n", "edges:1: the id \"2.0\" has a fraction, so it would match no id"),
        ("7,8\n8,9.0072E+15\n", "edges:2: the id \"9.0072E+15\" has lost digits"),
        (",a,b,c\na,0,2,0\nb,2,0,1\nc,0,1,0\n", "edges: looks like an adjacency matrix"),
        ("0 1 0\n1 0 1\n0 1 0\n", "edges: looks like an adjacency matrix"),
        ("source,target\n", "edges: has no rows of edges"),
        ("", "edges: has no rows of edges"),
        ("a\nb\n", "edges:1: each row needs a source and a target"),
        ("deal,payer,payee,n\nx,ann,bo,1\n", "cannot tell which of \"deal\", \"payer\", \"payee\""),
    ] {
        assert_says(&Files::edges(text).error(), message);
    }
}

#[test]
fn a_mistyped_column_is_an_error() {
    let files = || Files::edges("source,target,cost\na,b,2\n");
    assert_eq!(
        files().set(Role::Edges, |it| it.columns.weight = Some("costs".into())).error(),
        "edges: --weight-column \"costs\" is not a column; choose among \"source\", \"target\", \"cost\""
    );
    let ignoring = files().set(Role::Edges, |it| it.columns.ignore = vec!["costs".into()]);
    assert_eq!(ignoring.error(), "no table has a column \"costs\"; check its spelling");
    assert_eq!(
        files().set(Role::Edges, |it| it.columns.weight = Some("COST".into())).edge_list(),
        "a-b:2"
    );
}

#[test]
fn the_ends_can_be_picked_out_of_many_unnamed_columns() {
    let files = Files::edges("2B,AER,7,KZN,0\n2B,ASF,8,KZN,1\n").set(Role::Edges, |it| {
        (it.columns.source, it.columns.target) = (Some("2".into()), Some("4".into()));
    });
    assert_eq!(files.edge_list(), "AER-KZN ASF-KZN");
    assert_says(&files.notes(), "ignored column 1, column 3, column 5");
}

#[test]
fn an_edge_marked_undirected_goes_both_ways_in_a_directed_graph() {
    let mut files = Files::edges("Source,Target,Type\na,b,Directed\nb,c,Undirected\n");
    files.input.directed = true;
    assert_eq!(files.edge_list(), "a-b b-c c-b");
}

#[test]
fn the_files_of_a_knowledge_graph_share_one_vocabulary() {
    let (files, mut names, options) = (Files::new(), Vocabulary::default(), ReadOptions::default());
    let train = names.read(files.write("train", "Zoë\tin\tfr\nfr\tnear\tit\n"), &options).unwrap();
    let test = names
        .read(files.write("test", "tail,relation,head\nZoe\u{308},near,es\n"), &options)
        .unwrap();
    assert_eq!(names.entities.iter().collect::<Vec<_>>(), ["Zoë", "fr", "it", "es"]);
    let fact = test.triplets[0];
    assert_eq!((train.triplets.len(), [fact.head, fact.relation, fact.tail]), (2, [3, 1, 0]));
}

#[test]
fn queries_may_lack_any_one_part() {
    let files = Files::new();
    let read = |text: &str| -> Vec<String> {
        let (queries, _) =
            graph_io::read_queries(files.write("q", text), &ReadOptions::default()).unwrap();
        let parts = queries.into_iter().map(|query| [query.head, query.relation, query.tail]);
        parts.map(|parts| parts.map(|part| part.unwrap_or("_".into())).join(" ")).collect()
    };
    assert_eq!(read("ann,born\n"), ["ann born _"]);
    assert_eq!(read("Relation;Tail\nborn;lyon\n"), ["_ born lyon"]);
    assert_eq!(read(",born,lyon\nann,?,lyon\n"), ["_ born lyon", "ann _ lyon"]);
}
