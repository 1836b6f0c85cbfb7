//! The file that `ahat convert` writes.

use graph_core::{Alone, Dataset, Draw, Field, Shards, Weighing};
use graph_io::{Container, Role, Store};

use crate::support::{Files, assert_says};

/// With weights, a loop, an isolated node, directions, relations and each kind of features.
fn datasets() -> Vec<Dataset> {
    let edges = || Files::edges("source,target,weight\na,b,2\nb,c,0.5\nc,c,1\nd,a,3\nd,b,1\n");
    let mut directed = edges().with(Role::Features, "id,x,y\na,1,2\nb,3,5\nc,4,4\nd,9,1\ne,2,7\n");
    directed.input.directed = true;
    let words = (0..40).map(|node| format!("n{node},w{}\n", node % 20));
    let inputs = [
        edges().with(Role::Labels, "id,class\na,x\nd,y\n"),
        directed,
        Files::edges("n0,n1\nn1,n2\n")
            .with(Role::Features, format!("id,word\n{}", String::from_iter(words))),
        Files::new().with(Role::Triples, "a,likes,b\nb,likes,c\nc,fears,a\na,fears,b\n"),
    ];
    let scaled = |files: &Files| {
        let mut dataset = files.dataset();
        dataset.scale_features();
        dataset
    };
    inputs.iter().map(scaled).collect()
}

fn bytes(dataset: &Dataset, parts: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    Store::write(&mut bytes, dataset, None, parts).unwrap();
    bytes
}

fn content(dataset: &Dataset) -> u32 {
    let mut all = Container::new("dataset", &());
    all.put_dataset(dataset);
    all.checksum()
}

#[test]
fn a_store_gives_back_its_dataset_in_any_number_of_parts() {
    for dataset in datasets() {
        for parts in [1, 3, 100] {
            let files = Files::new();
            let store = Store::open(files.write("store", bytes(&dataset, parts))).unwrap();
            assert_eq!(content(&store.load().unwrap().dataset), content(&dataset));
        }
    }
}

#[test]
fn the_same_neighbours_are_drawn_from_memory_from_a_map_and_from_reads() {
    let draws = [1, 2].map(|key| Draw { fanout: 2, key, weighing: Weighing::Symmetric });
    let drawn = |shards: &Shards| format!("{:?}", Field::sampled(shards, &[0, 2], &draws));
    for dataset in datasets() {
        let files = Files::new();
        let store = Store::open(files.write("store", bytes(&dataset, 2))).unwrap();
        let expected = drawn(&Shards::in_memory(Some(&dataset.graph), None, &dataset.features));
        for is_mapped in [true, false] {
            assert_eq!(drawn(&store.shards(&Alone, is_mapped).unwrap()), expected);
        }
    }
}

#[test]
fn a_changed_or_missing_byte_is_refused_unless_it_is_padding() {
    let (dataset, files) = (datasets().swap_remove(1), Files::new());
    let whole = bytes(&dataset, 2);
    let load = |bytes: &[u8]| {
        let store = Store::open(files.write("store", bytes))?;
        store.shards(&Alone, true)?;
        store.load()
    };
    for at in 0..whole.len() {
        assert!(load(&whole[..at]).is_err(), "cut at {at}");
        let mut changed = whole.clone();
        changed[at] ^= 0x41;
        if let Ok(loaded) = load(&changed) {
            assert_eq!((whole[at], content(&loaded.dataset)), (0, content(&dataset)));
        }
    }
    let later = [&whole[..8], &2u32.to_le_bytes(), &whole[12..]].concat();
    assert_says(&load(&later).unwrap_err().to_string(), "has format 2");
}
