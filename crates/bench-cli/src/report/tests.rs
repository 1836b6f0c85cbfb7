use std::fs;

use super::*;

const MARKUP: &str = "<script>alert(1)</script>";

/// One figure of each kind and on each kind of axis, with `name` wherever text can go.
fn figures(name: &str, values: &[f64]) -> Vec<Figure> {
    let of_each_kind = |axis: Axis| {
        let series = Series::with_band(name, values.iter().map(|&value| (value, value, value)));
        let bars = values.iter().map(|&value| Bar::new(name, value).with_spread(value));
        [
            Figure::lines(name, axis.clone(), axis.clone(), [series]),
            Figure::paired(name, axis.clone(), [(name, values.to_vec()), (name, vec![])]),
            Figure::bars(name, axis, bars),
        ]
    };
    [Axis::linear(name), Axis::log(name)].into_iter().flat_map(of_each_kind).collect()
}

fn report_saying(text: &str) -> Report {
    let mut table = Table::new([text]);
    table.row([text]);
    let mut report = Report::new(text);
    report.heading(text).verdict(text).paragraph(text).note(text).table(table);
    for figure in figures(text, &[1.0, 2.0]) {
        report.figure(figure);
    }
    report
}

fn markdown_of(report: &Report) -> (String, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my report.md");
    report.write_markdown(&path).unwrap();
    (fs::read_to_string(path).unwrap(), folder)
}

fn labels_in(svg: &str) -> Vec<&str> {
    let lines: Vec<&str> = svg.lines().collect();
    lines.windows(2).filter(|pair| pair[1] == "</text>").map(|pair| pair[0]).collect()
}

#[test]
fn terminal_tables_line_up_wide_characters_and_put_figures_on_the_right() {
    let mut table = Table::new(["name", "score", "class"]);
    table.row(["鲁迅", "0.5", "作家"]).row(["Lao She", "-12.25"]);
    let expected = "\
name      score  class
──────────────────────
鲁迅        0.5  作家
Lao She  -12.25";
    assert_eq!(table.to_string(), expected);
}

#[test]
fn markup_stays_text_in_html_and_its_figures() {
    let page = report_saying(MARKUP).to_html();
    assert!(!page.contains("<script"));
    assert!(page.contains("<td>&lt;script&gt;alert(1)&lt;/script&gt;</td>"));
    assert_eq!(page.matches("<svg").count(), 6);
}

#[test]
fn control_characters_reach_no_format() {
    let report = report_saying("red\u{1b}[31m\0");
    for text in [report.to_string(), report.to_html(), markdown_of(&report).0] {
        assert!(!text.contains(['\u{1b}', '\0']));
    }
}

#[test]
fn markdown_escapes_markup_and_links_its_figures() {
    let mut table = Table::new(["a|b", "n"]);
    table.row(["*x*", "1"]);
    let mut section = Report::new("<b>");
    section.heading("[x](y)").paragraph("1. no list").verdict("- nor this").table(table);
    let mut report = Report::new("Title");
    report.section(section).figure(Figure::bars("0.5 each", Axis::linear("x"), []));

    let (text, folder) = markdown_of(&report);
    let expected = r"# Title

## \<b\>

### \[x\](y)

1\. no list

> \- nor this

| a\|b | n |
| --- | --: |
| \*x\* | 1 |

![Figure 1](my%20report-1.svg)

0.5 each
";
    assert_eq!(text, expected);
    assert!(fs::read_to_string(folder.path().join("my report-1.svg")).unwrap().starts_with("<svg"));
}

#[test]
fn awkward_values_still_give_figures_that_can_be_kept() {
    let awkward: [&[f64]; 6] = [
        &[],
        &[0.0],
        &[0.3, 0.3],
        &[1.0, 1.0 + f64::EPSILON],
        &[f64::NAN, f64::INFINITY, -1.0, 2.0],
        &[1e-300, 1e300],
    ];
    for figure in awkward.iter().flat_map(|values| figures("name", values)) {
        let svg = figure.to_svg();
        assert!(svg.trim_end().ends_with("</svg>") && !svg.contains("NaN"), "{figure:?}");
        let kept = serde_json::to_string(&figure).unwrap();
        assert_eq!(serde_json::from_str::<Figure>(&kept).unwrap().caption(), "name");
    }
}

#[test]
fn ticks_are_round_and_depths_are_their_own_ticks() {
    let points = [(1.0, 0.1), (4.0, 0.35), (32.0, 0.7)];
    let svg = Figure::lines("", Axis::log("x"), Axis::linear("y"), [Series::new("s", points)]);
    let expected = ["s", "y", "x", "0.1", "0.2", "0.3", "0.4", "0.5", "0.6", "0.7", "1", "4", "32"];
    assert_eq!(labels_in(&svg.to_svg()), expected);
}

#[test]
fn a_paired_plot_has_a_line_for_each_trial_and_states_the_means() {
    let methods = [("a", vec![0.5, 0.6, 0.7]), ("b", vec![0.8, 0.8, 0.95])];
    let svg = Figure::paired("", Axis::linear("accuracy"), methods).to_svg();
    let translucent = |line: &&str| line.starts_with("<polyline") && line.contains("opacity=\"0.7");
    assert_eq!(svg.lines().filter(translucent).count(), 3);
    assert!(labels_in(&svg).ends_with(&["0.600", "0.850"]));
}
