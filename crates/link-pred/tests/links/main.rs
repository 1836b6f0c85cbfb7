//! Link models: their gradients, what they learn, and how they are judged.

mod evaluation;
mod gradients;
mod learning;

use graph_core::Triplet;
use link_pred::{Knowledge, Request};

fn fact(head: u32, relation: u32, tail: u32) -> Triplet {
    Triplet { head, relation, tail }
}

/// `people` who each live in one of 6 towns, in 2 countries, and know some of their townsfolk.
fn towns(people: u32) -> Knowledge {
    let (town, country) = (|person| people + person % 6, |person| people + 6 + person % 2);
    let about = |it| {
        let friends = [1, 3, 7].map(|step| fact(it, 2, (it + 6 * step) % people));
        [fact(it, 0, town(it)), fact(it, 1, country(it))].into_iter().chain(friends)
    };
    Knowledge::new(people as usize + 8, 3, (0..people).flat_map(about).collect())
}

/// From settings that are separated by `, `.
fn request(settings: &str) -> Request {
    settings.replace(", ", "\n").parse().unwrap()
}
