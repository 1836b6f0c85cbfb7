//! Ranks, splits and leaks.

use link_pred::{Knowledge, Known, Leaks, LinkError, Query, Scores, evaluate, hold_out};

use crate::{fact, towns};

/// The same score for each of five entities.
struct Constant(f32);

impl Scores for Constant {
    fn map<T: Send>(
        &self,
        queries: &[Query],
        read: impl Fn(usize, &mut [f32]) -> T + Sync,
    ) -> Vec<T> {
        (0..queries.len()).map(|at| read(at, &mut [self.0; 5])).collect()
    }
}

fn five() -> Knowledge {
    Knowledge::new(5, 2, vec![fact(0, 0, 2), fact(1, 0, 3), fact(3, 0, 4)])
}

#[test]
fn ties_take_their_mean_rank_among_the_filtered_candidates() {
    let (train, test) = (five(), [fact(0, 0, 1)]);
    let ranks = evaluate(&Constant(1.0), &train, &Known::new(&train, &test), &test).unwrap().ranks;
    // Four candidates for the tail, and five for the head.
    assert_eq!((ranks.mean_rank, ranks.hits_at_1), ((2.5 + 3.0) / 2.0, 0.0));
}

#[test]
fn a_score_that_is_no_number_is_an_error() {
    let (train, test) = (five(), [fact(0, 0, 1)]);
    let result = evaluate(&Constant(f32::NAN), &train, &Known::new(&train, &test), &test);
    assert!(matches!(result, Err(LinkError::NotANumber)));
}

#[test]
fn an_unseen_entity_stays_in_the_metric_and_ranks_last() {
    let (train, test) = (five(), [fact(0, 0, 5)]);
    let result = evaluate(&Constant(1.0), &train, &Known::new(&train, &test), &test).unwrap();
    assert_eq!((result.unseen, result.ranks.facts, result.ranks.mean_rank), (1, 1, 6.0));
}

#[test]
fn repeats_and_reverses_under_another_relation_are_leaks() {
    let leaks = Leaks::of(&five(), &[fact(0, 0, 2), fact(3, 1, 1), fact(0, 0, 1)]);
    assert_eq!(leaks, Leaks { repeated: 1, reversed: 1 });
}

#[test]
fn a_split_takes_both_directions_of_a_pair_and_strands_no_entity() {
    let one_way = towns(60);
    let back = one_way.facts().iter().map(|it| fact(it.tail, (it.relation + 1) % 3, it.head));
    let all = one_way.with(one_way.facts().iter().copied().chain(back).collect());
    for seed in 0..10 {
        let (train, parts) = hold_out(&all, [100, 300], false, seed);
        let held = parts.concat();
        assert!(held.len() >= 300 && held.len() + train.facts().len() == all.facts().len());
        assert_eq!(Leaks::of(&train, &held), Leaks::default());
        assert!((0..68).all(|it| train.facts().iter().any(|fact| fact.head == it)));
    }
}
