//! Paths, time and context: what each model reads, and what it must not.

use std::sync::Arc;

use link_pred::{
    ContextObjective, Data, Examples, Family, Forecaster, Judge, Knowledge, Known, Learned, Past,
    Query, Recipe, Scores, Stage, Timeline, evaluate, fit,
};
use semi_sup::Session;

use crate::{fact, fitted, meetings, request, towns};

/// `people` who are born in one of `people / 3` towns, and are citizens of that town's country.
fn births(people: u32) -> Knowledge {
    let (town, country) = (|person| people + person % (people / 3), |town| 2 * people + town % 7);
    let about = |it| {
        [
            fact(it, 0, town(it)),
            fact(town(it), 1, country(town(it))),
            fact(it, 2, country(town(it))),
        ]
    };
    Knowledge::new(2 * people as usize + 7, 3, (0..people).flat_map(about).collect())
}

#[test]
fn paths_answer_and_explain_in_a_graph_that_was_never_seen() {
    let trained =
        fitted(births(60), "model = 'redgnn', hidden = 16, layers = 2, epochs = 8").predictor;
    let (other, missing) = (births(33), fact(4, 2, 66 + 37 % 7));
    let known = other.facts().iter().copied().filter(|&it| it != missing).collect();
    let (predictor, query) =
        (trained.moved(other.entities(), known).unwrap(), Query { entity: 4, relation: 2 });
    assert_eq!(predictor.answers(&[query], 1).unwrap()[0][0].entity, missing.tail);

    let explanation = predictor.explain(query, missing.tail, 3).unwrap();
    let top = explanation.paths[0].facts(4, predictor.knowledge());
    assert!(explanation.is_reason && top == [fact(4, 0, 37), fact(37, 1, missing.tail)]);
    let fall = |facts| explanation.score - predictor.score_without(facts, query, missing.tail);
    assert!(fall(top) > 3.0 * fall(vec![fact(15, 0, 37), fact(26, 0, 37)]).abs());
}

#[test]
fn a_newcomer_gets_a_vector_from_its_facts_and_the_others_keep_theirs() {
    for model in ["complex", "transe", "compgcn"] {
        let before =
            fitted(towns(120), &format!("model = '{model}', hidden = 32, epochs = 25")).predictor;
        let friends = (0..6)
            .flat_map(|town| [town, town + 6, town + 12].map(|friend| fact(128 + town, 2, friend)));
        let after = before.grown(134, &Vec::from_iter(friends));
        assert_eq!(
            after.learned().entities().unwrap().slice(ndarray::s![..128, ..]),
            before.learned().entities().unwrap()
        );
        let queries = Vec::from_iter((128..134).map(|entity| Query { entity, relation: 0 }));
        let friends_of_old = Vec::from_iter((18..120).map(|entity| Query { entity, relation: 2 }));
        let likeliest = after.answers(&friends_of_old, 1).unwrap();
        assert!(likeliest.iter().filter(|best| best[0].entity >= 128).count() < 35, "{model}");
        let homes = after.answers(&queries, 1).unwrap().into_iter().zip(120..);
        assert!(homes.filter(|(best, town)| best[0].entity == *town).count() >= 5, "{model}");
    }
}

#[test]
fn a_false_fact_among_the_known_ones_is_the_least_likely() {
    let (right, wrong) = (births(60), fact(0, 2, 120 + 61 % 7));
    let all = right.with([right.facts(), &[wrong]].concat());
    for model in ["'redgnn', hidden = 16, layers = 2, epochs = 8", "'complex', hidden = 8"] {
        let predictor = fitted(all.clone(), &format!("model = {model}")).predictor;
        let citizens = Vec::from_iter(all.facts().iter().copied().filter(|it| it.relation == 2));
        let checked = predictor.check(&citizens).unwrap();
        let least =
            (0..citizens.len()).min_by(|&a, &b| checked[a].score.total_cmp(&checked[b].score));
        assert_eq!(citizens[least.unwrap()], wrong, "{model}");
    }
}

#[test]
fn no_fact_at_or_after_a_time_reaches_its_forecast() {
    let (knowledge, past) = meetings(12);
    let recipe = Recipe { hidden: 8, ..Recipe::of(Family::Regcn, &knowledge) };
    let weights = Forecaster::starting_params(&recipe, &knowledge, &past, 0);
    let forecast_with = |times: std::ops::Range<i64>| {
        let changed = past
            .timeline
            .iter()
            .map(|(time, it)| (time, if times.contains(&time) { fact(it.tail, 1, 0) } else { it }));
        let past = Arc::new(Past { timeline: changed.collect(), ..past.clone() });
        let model = Forecaster::new(&recipe, weights.flat(), &knowledge, past).unwrap().at(7);
        model.vectors().map(&[Query { entity: 3, relation: 0 }], |_, scores| scores.to_vec())
    };
    assert_eq!(forecast_with(7..12), forecast_with(0..0));
    assert_ne!(forecast_with(6..7), forecast_with(0..0));
}

#[test]
fn a_forecaster_is_chosen_on_later_facts_that_its_weights_never_saw() {
    let (facts, past) = meetings(40);
    let first = |timeline: Timeline| {
        let data = Data { past: Some(Past { timeline, ..past.clone() }), ..facts.clone().into() };
        fit(
            data,
            &request("model = 'regcn', hidden = 16, epochs = 6, lr = 0.01"),
            0,
            &Session::default(),
        )
        .unwrap()
    };
    let result = first(past.timeline.clone());
    let (model, [valid, test]) = (result.first.learned().forecaster().unwrap(), &result.held_out);
    let spans =
        [&model.past().timeline, &valid.timeline, &test.timeline].map(|it| it.span().unwrap());
    assert_eq!(spans, [(0, 31), (32, 35), (36, 39)]);
    // A guess among 20 has 0.18.
    let scores = model.evaluate(&test.timeline, &valid.timeline).unwrap();
    assert!(scores.model[0].ranks.mrr > 0.4, "{:?}", scores.model[0].ranks);

    let other_test = past
        .timeline
        .iter()
        .map(|(time, it)| (time, if time > 35 { fact(it.head, 1, it.head) } else { it }));
    assert_eq!(
        first(other_test.collect()).first.learned().forecaster().unwrap().values(),
        model.values()
    );
}

#[test]
fn a_prompt_is_never_in_its_own_context() {
    let facts = births(12);
    let recipe = Recipe { batch_size: 64, ..Recipe::of(Family::Kgtransformer, &facts) };
    for lesson in
        ContextObjective::new(&recipe, &facts, (Stage::Tuning([&[], &[]]), false), 0).lessons(1)
    {
        let mut truth: &[u32] = &[];
        for (span, is_true) in lesson.tokens.sequences.spans().zip(&lesson.labels) {
            let (context, prompt) = lesson.tokens.rows[0][span.clone()].split_at(span.len() - 4);
            truth = if *is_true { prompt } else { truth };
            assert!(context.len() > 10 && context.windows(4).all(|phrase| phrase != truth));
        }
    }
}

#[test]
fn pretrained_blocks_stay_frozen_on_another_graph_and_still_judge_it() {
    let settings = "model = 'kgtransformer', hidden = 16, context = 8, lr = 0.01, popularity = 0.0, batch_size = 16, epochs = 10, pretrain_epochs = 2";
    let Learned::Context(blocks) = fitted(births(30), settings).predictor.learned().clone() else {
        panic!()
    };
    let data = Data { pretrained: Some(blocks.clone()), ..towns(120).into() };
    let result = fit(data, &request(settings), 0, &Session::default()).unwrap();
    let Learned::Context(tuned) = result.first.learned() else { panic!() };
    let of_blocks = |judge: &Judge, sizes: &Knowledge| {
        let layout = Judge::starting_params(judge.recipe(), sizes, None, 0).layout().clone();
        judge.values()[layout.find("block2.up.weight").unwrap().range()].to_vec()
    };
    assert_eq!(of_blocks(tuned, &towns(120)), of_blocks(&blocks, &births(30)));

    let (train, test) = (result.first.knowledge(), &result.held_out[1].facts);
    let negatives = link_pred::Corrupter::new(&towns(120), 0.0).one_each(test);
    let judged = result.first.classify(&Examples { negatives, ..test.clone().into() }).unwrap();
    let mrr = evaluate(tuned, train, &Known::new(train, test), &test[..5]).unwrap().ranks.mrr;
    assert!(judged.roc_auc > 0.65 && mrr > 0.1, "{judged:?}, MRR {mrr}");
}
