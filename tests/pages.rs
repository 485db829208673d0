//! The HTML pages, as Chromium shows them.

use std::process::Command;

use serde_json::json;

use crate::support::Scratch;

pub const MARKUP: &str =
    "</div><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">";

/// The value of a script on a page 1,200 pixels wide, which it knows as `page` and searches with `all`. It runs in a
/// frame around the page, since the page itself allows no script.
pub fn measured(scratch: &Scratch, page: &str, script: &str) -> String {
    let frame = format!(
        r#"<iframe src="{page}" width="1200" height="800" onload="
        const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
        document.title = {script}"></iframe>"#
    );
    scratch.write("frame.html", frame);
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--allow-file-access-from-files",
    ]);
    // Chromium refuses to start its sandbox as root.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&scratch.path("").metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    chromium.arg(format!("--user-data-dir={}", scratch.path("profile").display()));
    let output = chromium.arg("--dump-dom").arg(scratch.path("frame.html")).output().unwrap();
    let dom = String::from_utf8_lossy(&output.stdout);
    let title = dom.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    title.unwrap_or_else(|| panic!("{dom}{}", String::from_utf8_lossy(&output.stderr))).0.into()
}

#[test]
#[ignore = "needs Chromium: cargo xtask test-pages"]
fn markup_in_a_document_is_shown_as_text_within_the_window() {
    let scratch = Scratch::new();
    let record = |number: usize| {
        let words = Vec::from_iter(
            (0..60).map(|word| format!("{}{}", ["river", "engine"][number % 2], "x".repeat(word % 20))),
        );
        let id = if number == 0 { "first".into() } else { format!("{MARKUP}{number}") };
        format!("{}\n", json!({"id": id, "text": format!("{MARKUP} {} own{number}", words.join(" "))}))
    };
    scratch.write("in.jsonl", String::from_iter((0..6).map(record)));
    let measures = "[all('script, img').length, page.body.innerText.includes('</div><script>'),
        page.documentElement.scrollWidth <= 1200]";
    for (command, page) in [
        ("dedup in.jsonl --html dedup.html", "dedup.html"),
        ("topics in.jsonl --groups 2 --html topics.html", "topics.html"),
        ("plagiarism in.jsonl --student-pages pages", "pages/first.html"),
    ] {
        scratch.report(command);
        assert_eq!(measured(&scratch, page, measures), "0,true,true", "{command}");
    }
}
