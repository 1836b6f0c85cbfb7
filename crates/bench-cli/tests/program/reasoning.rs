//! `ahat link` on paths, time and context.

use std::fs;

use crate::{Case, assert_says, lines};

const BIRTHS: &str = "ann,born,lyon / lyon,in,fr / ann,citizen,fr / bo,born,nice / nice,in,fr";
const FORECAST: &str = "link train -q --model regcn --hidden 8 --epochs 2 --save model";

/// People of whom all but the first are said to be citizens of the country of their birth.
fn births(prefix: &str, people: u32) -> String {
    lines(0..people, |i| {
        let (town, land) = (format!("{prefix}town{}", i % 15), format!("{prefix}land{}", i % 5));
        let citizen = if i == 0 { String::new() } else { format!(" / {prefix}{i},citizen,{land}") };
        format!("{prefix}{i},born,{town} / {town},in,{land}{citizen}")
    })
}

/// Three meetings on each of 20 days of March, which `day` spells.
fn meetings(day: impl Fn(u32) -> String) -> Case {
    let rows =
        lines(0..60, |i| format!("p{},meets,p{},{}", i % 7, (i + 1 + i / 30) % 7, day(1 + i / 3)));
    Case::new().with("triples", &format!("head,relation,tail,date / {rows}"))
}

#[test]
fn an_explanation_is_the_same_on_every_run_and_says_what_it_is() {
    for (model, kind, words) in [
        ("complex", "evidence", "not the model's reason"),
        ("redgnn", "reason", "are the model's reason"),
    ] {
        let case = Case::new().with("triples", BIRTHS);
        case.exits(0, &format!("link train --model {model} --epochs 5 --save model"));
        let case = case.bare().flags("--head bo --relation citizen --tail fr");
        let (text, result) = (
            case.exits(0, "link explain model --report page.html").0,
            case.json("link explain model"),
        );
        assert_eq!(
            [&result["kind"], &result["paths"][0]["text"]],
            [kind, "bo —born→ nice —in→ fr"]
        );
        assert_says(&text.replace('\n', " "), words);
        assert_eq!(text, case.exits(0, "link explain model --threads 1").0);
        assert_says(&String::from_utf8(case.read("page.html")).unwrap(), "<svg");
    }
}

#[test]
fn redgnn_answers_about_a_graph_that_it_never_saw_and_vectors_say_that_they_cannot() {
    let case = Case::new().with("triples", &births("a", 60));
    case.exits(0, "link train --model redgnn --layers 2 --hidden 16 --epochs 10 --save paths");
    case.exits(0, "link train --model complex --hidden 16 --save vectors");
    let case = case.bare().with("triples", &births("b", 30));
    assert_says(
        &case.exits(0, "link query paths --head b0 --relation citizen --top 1").0,
        "b0,citizen,bland0",
    );
    assert_says(
        &case.exits(1, "link query vectors --head b0 --relation citizen").1,
        "--model redgnn",
    );
    let case = case.with("test", "b0,citizen,bland0");
    assert!(case.json("link eval paths")["test"]["mrr"].as_f64() > Some(0.7));

    let case = case.bare().with("triples", "new,born,atown3");
    for model in ["paths", "vectors"] {
        let query = format!("link query {model} --head new --relation citizen --top 1");
        assert_says(&case.exits(0, &query).0, "new,citizen,aland3");
    }
    assert_says(&case.bare().exits(1, "embed paths").1, "has no vectors");
}

#[test]
fn check_lists_the_least_likely_fact_first_with_any_model() {
    for model in ["complex --hidden 16", "redgnn --layers 2 --hidden 16 --epochs 10"] {
        let case = Case::new().with("triples", &births("a", 60));
        case.exits(0, &format!("link train --model {model} --save model"));
        let case = case.bare().with(
            "triples",
            "a0,citizen,aland0 / a0,citizen,aland1 / a1,born,atown1 / x,born,atown1",
        );
        let (table, _) = case.exits(0, "link check model");
        let rows: Vec<&str> = table.lines().collect();
        assert!(
            rows[1].starts_with("a0,citizen,aland1,0.") && rows[1].ends_with(",new"),
            "{table}"
        );
        assert!(table.contains(",known\n") && rows[4] == "x,born,atown1,,,unknown", "{table}");
    }
}

#[test]
fn every_spelling_of_the_dates_gives_the_same_forecast() {
    let spellings: [fn(u32) -> String; 9] = [
        |day| format!("2024-03-{day:02}"),
        |day| format!("2024-03-{day:02}T18:30:00+01:00"),
        |day| format!("{day}/3/2024"),
        |day| format!("03/{day:02}/24 9:05 PM"),
        |day| format!("{day:02}.03.2024"),
        |day| format!("\"March {day}, 2024\""),
        |day| format!("2024年3月{day}日"),
        |day| format!("202403{day:02}"),
        |day| format!("{}", 1_709_251_200 + 86_400 * (day - 1) + 77),
    ];
    let models = spellings.map(|spelling| {
        let case = meetings(spelling);
        case.exits(0, FORECAST);
        case.read("model")
    });
    assert_eq!(models.iter().position(|it| *it != models[0]), None);
}

#[test]
fn a_date_that_has_two_readings_or_none_is_refused_with_its_line() {
    let case = meetings(|day| format!("{}/{}/2024", 1 + day % 10, 1 + day / 10));
    assert_says(
        &case.exits(1, FORECAST).1,
        "triples.csv:2: the date \"2/1/2024\" may have its day or its month first",
    );
    case.flags("--date-order day-first").exits(0, FORECAST);
    let case = meetings(|day| format!("2023-02-{}", day + 9));
    assert_says(&case.exits(1, FORECAST).1, "triples.csv:59: the time \"2023-02-29\"");
    assert_says(
        &meetings(|day| day.to_string()).flags("--time-step week").exits(1, FORECAST).1,
        "plain numbers",
    );
}

#[test]
fn a_forecast_is_scored_beside_the_past_and_can_be_asked_for_a_time() {
    let case =
        meetings(|day| format!("2024-03-{day:02}")).with("static", "p1,role,chief / p2,role,chief");
    let result = case.json("link train --time-step day --hidden 8 --epochs 2 --save model");
    let test = &result["test"];
    assert!(
        result["model"] == "regcn"
            && test["facts"] == 6
            && test["raw"]["mrr"].as_f64() <= test["mrr"].as_f64()
    );
    assert!(test["baseline"]["mrr"].as_f64() > Some(0.9));

    let case = case.bare().flags("--head p0 --relation meets");
    let (table, note) = case.exits(0, "link query model");
    assert_says(&note, "a forecast for 2024-03-21, from the facts up to 2024-03-20");
    assert_says(&table, "p0,meets,p2");
    assert_eq!(table, case.exits(0, "link query model --at 21.3.2024").0);
    assert_ne!(table, case.exits(0, "link query model --at 2024-03-10").0);
    assert_says(&case.exits(1, "link query model --at 2024-03-01").1, "no fact is earlier");
}

#[test]
fn test_facts_from_the_past_are_refused() {
    let case = meetings(|day| day.to_string()).with("test", "p0,meets,p3,20 / p0,meets,p4,21");
    assert_says(&case.exits(1, FORECAST).1, "must come after");
}

#[test]
fn blocks_from_one_graph_are_tuned_on_another_and_judged_on_given_false_facts() {
    let train =
        "link train --model kgtransformer --epochs 1 --set pretrain_epochs=1 --set context=4";
    let case = Case::new().with("triples", BIRTHS);
    case.exits(0, &format!("{train} --hidden 8 --save blocks"));
    let case = case
        .bare()
        .with("triples", &births("a", 15))
        .with("test", "a0,citizen,aland0")
        .with("test-negatives", "a0,born,a1");
    let result = case.json(&format!("{train} --pretrained blocks --save model"));
    assert!(
        result["recipe"]["hidden"] == 8 && result["test"]["classification"]["false_facts"] == 1
    );
    assert_says(
        &case.exits(1, &format!("{train} --pretrained blocks --hidden 16")).1,
        "hidden = 8",
    );
    fs::write(case.folder.path().join("blocks"), "not a model").unwrap();
    case.exits(1, &format!("{train} --pretrained blocks"));
    assert_says(
        &case.bare().exits(0, "link query model --head a0 --relation citizen").0,
        "a0,citizen,",
    );
}

#[test]
fn threads_change_none_of_the_three() {
    for model in ["redgnn --layers 2", "regcn", "kgtransformer --set pretrain_epochs=1"] {
        let [one, three] = [1, 3].map(|threads| {
            let case = meetings(|day| day.to_string());
            case.exits(0, &format!("link train --model {model} --hidden 8 --epochs 2 --threads {threads} --save model"));
            case.read("model")
        });
        assert!(one == three, "{model}");
    }
}
