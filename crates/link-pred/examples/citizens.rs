//! Learns who lives in which country, and fills in the one fact that was left out.

use graph_core::Triplet;
use link_pred::{Knowledge, Query, Request, fit};
use semi_sup::Session;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let fact = |head, relation, tail| Triplet { head, relation, tail };
    let (lives_in, citizen_of) = (0, 1);
    // Entities 0 to 199 are people, 200 to 209 towns, and 210 and 211 countries.
    let towns = (0..200).map(|person| fact(person, lives_in, 200 + person % 10));
    let countries = (1..200).map(|person| fact(person, citizen_of, 210 + person % 2));
    let knowledge = Knowledge::new(212, 2, towns.chain(countries).collect());

    let fitted = fit(knowledge.into(), &Request::named("auto")?, 0, &Session::default())?;
    println!("auto chose {}", fitted.tried[fitted.chosen].name);
    for answer in &fitted.predictor.answers(&[Query { entity: 0, relation: citizen_of }], 2)?[0] {
        println!("person 0 is a citizen of {}: score {:.2}", answer.entity, answer.score);
    }
    Ok(())
}
