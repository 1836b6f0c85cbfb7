//! Link models: their gradients, what they learn, and how they are judged.

mod evaluation;
mod gradients;
mod learning;
mod reasoning;

use graph_core::Triplet;
use link_pred::{Fitted, Knowledge, Past, Request, fit};
use semi_sup::Session;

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

/// 20 people who each meet the next or the second next, by the parity of the time. The first ten
/// are described by two words.
fn meetings(times: i64) -> (Knowledge, Past) {
    let at = |time: i64| {
        (0..20).map(move |it| (time, fact(it, time as u32 % 2, (it + 1 + time as u32 % 2) % 20)))
    };
    let described = (0..10).flat_map(|it| [fact(it, 0, it), fact(it, 1, 10 + it % 3)]).collect();
    let past = Past { timeline: (0..times).flat_map(at).collect(), described };
    (Knowledge::new(20, 2, past.timeline.iter().map(|(_, fact)| fact).collect()), past)
}

fn fitted(facts: Knowledge, settings: &str) -> Fitted {
    fit(facts.into(), &request(settings), 0, &Session::default()).unwrap()
}

/// From settings that are separated by `, `.
fn request(settings: &str) -> Request {
    settings.replace(", ", "\n").parse().unwrap()
}
