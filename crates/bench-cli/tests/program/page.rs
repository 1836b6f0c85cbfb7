//! The HTML page, as a browser sees it.

use std::process::Command;

use crate::{Case, assert_says, lines};

const MARKUP: &str = "<img src=x onerror=document.write(1)>";

fn page(command: &str) -> (Case, String) {
    let name = |i: u32| if i == 1 { MARKUP.to_owned() } else { format!("节点{i}") };
    let case = Case::edges(&lines(0..120, |i| {
        format!("{},{}", name(i / 3), name(i / 60 * 20 + i * 7 % 20))
    }))
    .with(
        "labels",
        &lines(2..38, |i| format!("{},{}", name(i), ["北京", "</svg><script>"][i as usize / 20])),
    );
    case.exits(0, &format!("{command} --epochs 10 --report page.html"));
    let page = String::from_utf8(case.read("page.html")).unwrap();
    (case, page)
}

#[test]
fn the_page_starts_with_the_verdict_and_stands_alone() {
    for command in ["classify", "compare --models majority,gcn --labels-per-class 4 --trials 2"] {
        let (_, page) = page(command);
        let parts = [
            "class=\"verdict\"",
            "Each thin line",
            "Learning curves",
            "mistaken for what",
            "probabilities hold",
            "t-SNE",
            "Every node and edge",
        ];
        let places = parts.map(|part| page.find(part).unwrap_or_else(|| panic!("no {part}")));
        assert!(places.is_sorted(), "{command}");
        assert!(["<script", "<img", "<link", "url("].iter().all(|outside| !page.contains(outside)));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_names_stay_text() {
    let (case, _) = page("classify");
    let folder = case.folder.path().display();
    let shown = Command::new("chromium")
        .args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run"])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--dump-dom",
        ])
        .args([format!("--user-data-dir={folder}/profile"), format!("file://{folder}/page.html")])
        .output()
        .expect("chromium is installed");
    let tree = String::from_utf8(shown.stdout).unwrap();
    assert_eq!(
        [
            tree.matches("<svg").count(),
            tree.matches("<script").count(),
            tree.matches("<img").count()
        ],
        [6, 0, 0]
    );
    ["节点7", "北京", "&lt;/svg&gt;&lt;script&gt;", "&lt;img src"]
        .iter()
        .for_each(|text| assert_says(&tree, text));
}
