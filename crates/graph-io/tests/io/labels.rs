//! Tables of labels.

use graph_core::Split;
use graph_io::{Format, Role};

use crate::support::{Files, assert_says};

fn labelled(labels: &str) -> Files {
    Files::edges("ann,bo\nbo,cy\ncy,di\n").with(Role::Labels, labels)
}

#[test]
fn every_ordinary_form_gives_the_same_labels() {
    for text in [
        "ann,red\ncy,blue\n",
        "ann red\nbo NA\ncy blue\ndi\n",
        "person,team\nann,red\ncy,blue\n",
        "Class;Node\nred;ann\nblue;cy\n",
        "节点,标签\nann,red\ncy,blue\n",
        ",team\nann,red\ncy,blue\n",
        ",person,team\n0,ann,red\n1,cy,blue\n",
        "id,person,label_team\n1,ann,red\n2,cy,blue\n",
        "node,name,team\nann,Ann Lee,red\ncy,Cy Young,blue\n",
        "personId:ID,name,:LABEL\nann,Ann,red\ncy,Cy,blue\n",
        "Teams in May\n\nann,red\nann,red\ncy,blue\n",
        "node,label,probability,status\nann,red,1,given\nbo,,,unknown\ncy,blue,1,given\n",
    ] {
        assert_eq!(labelled(text).label_list(), "ann=red cy=blue", "{text}");
    }
}

#[test]
fn a_split_is_found_by_its_name_or_its_cells() {
    let split = Some(Split { train: vec![0, 3], valid: vec![1], test: vec![2] });
    for text in [
        "node,label,split\nann,x,train\nbo,y,valid\ncy,x,test\ndi,y,train\n",
        "ann,x,Train\nbo,y,val\ncy,x,TEST\ndi,y,training\n",
        "node,y,train_mask,val_mask,test_mask\nann,x,True,False,False\nbo,y,0,1,0\ncy,x,0,0,1\ndi,y,1,0,0\n",
        "node,fold,label\nann,,x\nbo,validation,y\ncy,test,x\ndi,,y\n",
    ] {
        assert_eq!(labelled(text).dataset().split, split, "{text}");
    }
}

#[test]
fn a_split_that_leaks_or_is_misspelt_is_refused() {
    assert_eq!(
        labelled("ann,x,train\nann,x,test\n").error(),
        "labels:2: \"ann\" is in test here but in train on line 1; keep it in one"
    );
    assert_eq!(
        labelled("node,label,split\nann,x,trian\n").error(),
        "labels:2: the split is \"trian\"; write train, valid or test, or leave it empty"
    );
}

#[test]
fn classes_are_sorted_and_survive_floating_point() {
    let classes =
        labelled("ann,10\nbo,2.0\ncy,2\ndi,-1.000e+00\n").dataset().labels.classes().clone();
    assert_eq!(classes.iter().collect::<Vec<_>>(), ["2", "10"]);
}

#[test]
fn classes_that_look_alike_are_pointed_out() {
    for class in ["Red", "red.", "ｒｅｄ"] {
        assert_says(
            &labelled(&format!("ann,red\nbo,{class}\n")).notes(),
            "are two classes; if they are one",
        );
    }
}

#[test]
fn what_means_no_label_can_be_named() {
    let files = labelled("ann,NA\nbo,-1\ncy,0\ndi,none\n");
    let files = files.set(Role::Labels, |it| it.missing = Some(vec!["none".into()]));
    assert_eq!(files.label_list(), "ann=NA bo=-1 cy=0");
}

#[test]
fn several_labels_come_as_rows_lists_or_communities() {
    let mut files = labelled("node,label\nann,jazz\nann,folk\nbo,jazz;pop\ncy,\"['pop']\"\n");
    files.input.multi_label = true;
    assert_eq!(files.label_list(), "ann=folk ann=jazz bo=jazz bo=pop cy=pop");
    let files = labelled("ann\tbo\tcy\ncy\tdi\n")
        .set(Role::Labels, |it| it.format = Some(Format::Communities));
    assert_eq!(files.label_list(), "ann=1 bo=1 cy=1 cy=2 di=2");
}

#[test]
fn two_columns_that_could_hold_the_labels_stop_the_run() {
    assert_eq!(
        labelled("node,team,city\nann,red,Oslo\n").error(),
        "labels: cannot tell which of \"team\", \"city\" holds the labels; name it with --label-column"
    );
}

#[test]
fn an_index_that_could_be_the_nodes_stops_the_run() {
    let files = Files::edges("0,1\n1,2\n").with(Role::Labels, ",user,label\n0,2,x\n1,0,y\n");
    assert_says(&files.error(), "the nodes may be in column 1 or in \"user\"");
    let files = files.set(Role::Labels, |it| it.columns.node = Some("user".into()));
    assert_eq!(files.label_list(), "0=y 2=x");
}

#[test]
fn ids_that_were_changed_by_another_program_are_explained() {
    let files = Files::edges("007,008\n").with(Role::Labels, "7,x\n8,y\n");
    assert_says(&files.error(), "no node is called \"7\", but one is called \"007\"");
    assert_says(&labelled("Ann,x\nCy,y\n").error(), "ids are matched in their letter case");
}

#[test]
fn one_label_on_each_line_belongs_to_the_node_of_that_number() {
    let files = Files::edges("2,1\n1,0\n").with(Role::Labels, "1\n1\n0\n");
    assert_eq!(files.label_list(), "0=1 1=1 2=0");
    let files = Files::edges("1,2\n2,3\n").with(Role::Labels, "1\n1\n0\n");
    assert_says(
        &files.error(),
        "its 3 rows stand for the nodes 0 to 2, but the graph has a node \"3\"",
    );
}
