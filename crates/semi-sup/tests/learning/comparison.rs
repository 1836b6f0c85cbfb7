use semi_sup::{Conclusion, Contender, Trial, Verdict, compare, splits};

use crate::graphs::{Kind, bare, planted, recipe};

fn contest(dataset: &graph_core::Dataset, settings: &[&str], trials: u64) -> Vec<Contender> {
    let trial = |seed| Trial { split: splits::stratified(&dataset.labels, 0.3, 0.0, seed), seed };
    let recipes: Vec<_> = settings.iter().map(|settings| recipe(settings)).collect();
    compare(dataset, &recipes, &(0..trials).map(trial).collect::<Vec<_>>(), || ()).unwrap()
}

fn verdict(results: &[Contender], has_features: bool) -> Verdict {
    Verdict::of(&results.iter().map(|it| it.record.clone()).collect::<Vec<_>>(), has_features)
}

#[test]
fn a_clear_lead_wins_and_a_near_twin_prevents_a_winner() {
    let settings = [
        "model = 'majority'",
        "model = 'propagation'; hops = 9",
        "model = 'propagation'; hops = 10",
    ];
    let results = contest(&planted(300, 4, Kind::Absent), &settings, 5);
    assert_eq!(verdict(&results[..2], false).winner.as_deref(), Some("propagation"));
    let all = verdict(&results, false);
    assert_eq!(
        (all.answer("graph_helps"), all.answer("features_help"), all.winner),
        (Some(Conclusion::Yes), None, None)
    );
}

#[test]
fn no_number_of_trials_makes_a_winner_from_four_nodes() {
    let dataset = bare(4, &[(0, 1), (2, 3)], &[(0, 0), (1, 0), (2, 1), (3, 1)]);
    let results = contest(&dataset, &["model = 'propagation'", "model = 'majority'"], 200);
    let verdict = verdict(&results, false);
    assert_eq!((results[0].lead_over(&results[1]).mean, verdict.winner), (0.5, None));
    assert!(verdict.text.starts_with("Too few labels to tell: propagation leads majority by 50.0"));
}
