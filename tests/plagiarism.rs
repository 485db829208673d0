//! `nearopt plagiarism`.

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::pages::{MARKUP, measured};
use crate::support::{Scratch, fixture};

/// Random words, which share no phrase with those of another seed.
fn words(seed: u64, count: usize) -> String {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let mut word = || (0..6).map(|_| random.random_range('a'..='z')).collect::<String>();
    (0..count).map(|_| word()).collect::<Vec<_>>().join(" ")
}

fn records<'a>(documents: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    documents.into_iter().map(|(id, text)| format!("{}\n", json!({"id": id, "text": text}))).collect()
}

fn pairs(report: &Value) -> Vec<[&str; 2]> {
    let matches = report["matches"].as_array().unwrap();
    matches.iter().map(|found| ["document", "source"].map(|side| found[side].as_str().unwrap())).collect()
}

/// A class of `size` that shares one long passage, in which every tenth pair shares another.
fn class(size: u64) -> Scratch {
    let scratch = Scratch::new();
    for student in 0..size {
        let private = words(if student % 20 < 2 { 1000 + student / 20 } else { 2000 + student }, 40);
        let text = [words(3000 + student, 100), words(1, 80), words(4000 + student, 100), private].join(". ");
        scratch.write(&format!("class/{student:03}.txt"), text);
    }
    scratch
}

#[test]
fn places_are_characters_of_the_original_texts() {
    let passage = words(1, 30);
    let scratch = Scratch::new();
    let utf16 = format!("\u{feff}😀 Größe\r\n{passage}!")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    scratch.write("essay.txt", utf16).write("source.md", format!("# 東京\n\n*{passage}*"));
    let report = scratch.report("plagiarism essay.txt --sources source.md");
    let found = &report["matches"][0]["passages"][0];
    let places =
        ["start", "end", "source_start", "source_end"].map(|field| found[field].as_u64().unwrap() as usize);
    assert_eq!(places, [9, 9 + passage.len(), 7, 7 + passage.len()]);
    assert_eq!(report["documents"][0]["coverage"], 30.0 / 31.0);
    assert_eq!(report["sure_run"], 20);
}

#[test]
fn files_without_text_are_not_checked_and_the_others_are() {
    let scratch = Scratch::new();
    let pdf = std::fs::read(fixture("plagiarism/class/essays/essay-03.pdf")).unwrap();
    scratch.write("in/a.txt", words(1, 30)).write("in/cut.pdf", &pdf[..900]).write("in/empty.txt", " \n");
    scratch
        .write("in/latin.txt", b"caf\xe9")
        .write("old/b.txt", words(1, 30))
        .write("old/c.docx", b"PK\x03\x04");
    let report = scratch.report("plagiarism in --sources old --html page.html");
    assert_eq!(pairs(&report), [["in/a.txt", "old/b.txt"]]);
    assert_eq!(report["documents"].as_array().unwrap().len(), 1);
    let listed = report["not_checked"].as_array().unwrap().iter();
    let listed: Vec<_> =
        listed.map(|file| format!("{} {}", file["role"], file["id"]).replace('"', "")).collect();
    assert_eq!(
        listed,
        ["submission in/empty.txt", "submission in/cut.pdf", "submission in/latin.txt", "source old/c.docx"]
    );
    assert!(scratch.read("page.html").contains("Not checked: 4"));
}

#[test]
fn an_extended_index_gives_what_its_documents_give_after_they_are_gone() {
    let [first, second, own] = [1, 2, 3].map(|seed| words(seed, 100));
    let thesis = format!("{own} {} {} {}", &first[..209], words(4, 40), &second[..279]);
    let scratch = Scratch::new();
    scratch.write("2024.jsonl", records([("first", &*first), ("other", "unrelated")]));
    scratch.write("2025.jsonl", records([("second", &*second), ("thesis", &*thesis)]));
    scratch.write("new.jsonl", records([("thesis", &*thesis)]));
    let expected = scratch.report("plagiarism new.jsonl --sources 2024.jsonl --sources 2025.jsonl");
    assert_eq!(pairs(&expected), [["thesis", "second"], ["thesis", "first"]]);
    assert_eq!(expected["documents"][0]["own_entry"], "thesis");

    scratch.report("index build 2024.jsonl -o archive.idx --metric passages");
    scratch.report("index add archive.idx 2025.jsonl");
    scratch.write("2024.jsonl", "").write("2025.jsonl", "");
    let report = scratch.report("plagiarism new.jsonl --sources archive.idx --html page.html");
    assert_eq!([&report["matches"], &report["documents"]], [&expected["matches"], &expected["documents"]]);
    assert!(scratch.read("page.html").contains(&second[280..300]));

    let index = std::fs::read(scratch.path("archive.idx")).unwrap();
    scratch.write("cut.idx", &index[..index.len() / 2]);
    scratch.fails("plagiarism new.jsonl --sources cut.idx", 2, "cut.idx: the index is truncated");
}

#[test]
fn a_file_is_its_own_entry_under_any_path_but_not_under_another_students() {
    let scratch = Scratch::new();
    scratch.write("all/one/essay.txt", words(1, 50)).write("all/two/essay.txt", words(1, 50));
    let report = scratch.report("plagiarism all/two/../one/essay.txt --sources ./all");
    assert_eq!(pairs(&report), [["all/two/../one/essay.txt", "./all/two/essay.txt"]]);
}

#[test]
fn a_class_gives_one_group_and_the_same_report_on_any_number_of_threads() {
    let scratch = class(100);
    let [mut one, mut many] =
        [1, 8].map(|threads| scratch.report(&format!("plagiarism class --threads {threads}")));
    [&mut one, &mut many].into_iter().for_each(|report| report["seconds"] = Value::Null);
    assert_eq!(one, many);
    assert_eq!(one["groups"].as_array().unwrap().len(), 1);
    assert_eq!(one["groups"][0]["text"], words(1, 80));
    assert_eq!(one["groups"][0]["members"].as_array().unwrap().len(), 100);
    assert_eq!(pairs(&one).len(), 99 + 4);
    assert!(pairs(&one).contains(&["class/081.txt", "class/080.txt"]));
}

#[test]
fn a_check_that_could_only_come_out_clean_is_refused() {
    let scratch = Scratch::new();
    scratch
        .write("in/a.txt", words(1, 30))
        .write("bad.pdf", "%PDF-")
        .write("empty.txt", "\n")
        .write("twice.jsonl", records([("x", "a"), ("x", "b")]));
    std::fs::create_dir(scratch.path("none")).unwrap();
    for (arguments, cause) in [
        ("none --sources in", "no submissions"),
        ("in --sources none", "no sources"),
        ("in --sources empty.txt", "no sources to compare with; empty.txt: it holds no text"),
        ("bad.pdf empty.txt --sources in", "can be checked; bad.pdf: the PDF is damaged"),
        ("in -o grades.xlsx", "must end in .csv or .tsv"),
        ("in --sources bad.pdf", "bad.pdf: the PDF is damaged"),
        ("in --template bad.pdf", "bad.pdf: the PDF is damaged"),
        ("in --sources absent", "absent"),
        ("twice.jsonl", "repeated"),
        ("in --html in/a.txt", "also an input"),
        ("in --min-words 2", "at least 8 words"),
        ("in --near 2", "need --method angle"),
        ("in --method angle --near 20", "near < far"),
    ] {
        scratch.fails(&format!("plagiarism {arguments}"), 2, cause);
    }
    assert_eq!(scratch.read("in/a.txt"), words(1, 30));
    let said = scratch.write("b.txt", words(2, 30)).run("plagiarism in b.txt bad.pdf").stdout;
    assert!(said.starts_with("Compared 2 submissions with each other; 1 document could not"), "{said}");
}

#[test]
fn records_that_are_only_numbered_are_their_own_entries_only_in_their_own_collection() {
    let [first, second] = [1, 2].map(|seed| words(seed, 60));
    let (scratch, both) = (Scratch::new(), records([("1", &*first), ("2", &*second)]));
    scratch.write("new.jsonl", &both).write("old.jsonl", &both).write("one.jsonl", records([("1", &*first)]));
    scratch.report("index build new.jsonl -o new.idx --metric passages");
    for (arguments, matches) in [
        ("new.jsonl --sources old.jsonl", 2),
        ("new.jsonl --sources new.jsonl", 0),
        ("new.jsonl --sources new.jsonl --sources old.jsonl", 2),
        ("new.jsonl --sources new.idx", 0),
        ("one.jsonl --sources new.idx", 1),
    ] {
        assert_eq!(pairs(&scratch.report(&format!("plagiarism {arguments}"))).len(), matches, "{arguments}");
    }
}

/// Bo and Cy share 100 words, which Cy disguises. Al has a draft, and Di a file that cannot be read.
fn students() -> Scratch {
    let (scratch, shared) = (Scratch::new(), words(1, 100));
    scratch.write("class/Al/draft.txt", words(2, 50)).write("class/Al/final.md", words(2, 50));
    scratch.write("class/Bo/essay.html", format!("<p>{shared}<p>{} &lt;b&gt;", words(3, 99)));
    scratch
        .write("class/=Cy/essay.txt", shared.replace('a', "\u{430}"))
        .write("class/Di/essay.rtf", r"{\rtf1}");
    scratch
}

#[test]
fn a_folder_for_each_student_gives_a_row_for_each() {
    let scratch = students();
    assert!(scratch.run("plagiarism class").stderr.contains("give --per-folder"));
    for sources in ["", "--sources ./class"] {
        let report = scratch.report(&format!("plagiarism class --per-folder -o grades.csv {sources}"));
        assert_eq!(report["documents"][0]["flags"][0]["kind"], "look-alike-letters");
        let table = scratch.read("grades.csv");
        let rows: Vec<_> =
            table.lines().map(|row| row.split(',').take(6).collect::<Vec<_>>().join(",")).collect();
        let expected = [
            "id,name,status,coverage,unmarked_coverage,words",
            "class/=Cy,'=Cy,overlap,1,1,100",
            "class/Al,Al,no-overlap,0,0,100",
            "class/Bo,Bo,overlap,0.5,0.5,200",
            "class/Di,Di,not-checked,,,",
        ];
        assert_eq!(rows, expected);
    }
    assert_eq!(
        scratch.report("plagiarism class --per-folder")["clusters"],
        json!([["class/=Cy", "class/Bo"]])
    );
}

#[test]
fn a_students_page_has_their_whole_text_and_nobody_else() {
    let scratch = students();
    scratch.report("plagiarism class --per-folder --student-pages pages");
    let page = scratch.read("pages/Bo.html");
    assert!(page.contains(&format!(
        "data-source=\"1\">{}</mark>\n{} &#60;b&#62;",
        words(1, 100),
        words(3, 99)
    )));
    assert!(["Cy", "Al", "class/", "\u{430}"].iter().all(|other| !page.contains(other)));
    assert!(scratch.read("pages/Al.html").contains("No overlap was found"));
}

#[test]
fn an_earlier_runs_pages_go_and_all_other_files_stay() {
    let scratch = Scratch::new();
    for (seed, name) in (1..).zip(["stays", "also", "left", "emptied", "edited"]) {
        scratch.write(&format!("class/{name}"), words(seed, 60));
    }
    scratch.report("plagiarism class --student-pages pages");
    scratch.write("pages/edited.html", scratch.read("pages/edited.html").replace("<main", "Well done<main"));
    scratch.write("pages/copy.html", scratch.read("pages/left.html")).write("pages/index.html", "<p>Mine");
    scratch.write("class/emptied", "");
    let run = scratch.run("plagiarism class/stays class/also class/emptied --student-pages pages");
    let names = std::fs::read_dir(scratch.path("pages")).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names = Vec::from_iter(names);
    names.sort();
    assert_eq!(names, ["also.html", "copy.html", "edited.html", "index.html", "stays.html"]);
    for notice in
        ["removed: pages/emptied.html, pages/left.html", "edited it: pages/copy.html, pages/edited.html"]
    {
        assert!(run.stderr.contains(notice), "{}", run.stderr);
    }
}

#[test]
fn an_archive_of_web_pages_holds_no_markup() {
    let scratch = Scratch::new();
    let page = |seed| format!("<html><p title='{}'>{}", words(1, 60), words(seed, 60));
    scratch.write("old/a.html", page(2)).write("copy.txt", words(2, 60)).write("markup.txt", words(1, 60));
    scratch.report("index build old -o old.idx --metric passages");
    assert_eq!(
        pairs(&scratch.report("plagiarism copy.txt markup.txt --sources old.idx")),
        [["copy.txt", "old/a.html"]]
    );
}

/// A page of 300 submissions and two more that have markup in their names and texts.
fn page_with_markup() -> Scratch {
    let scratch = class(300);
    let (name, text) = (format!("{MARKUP}2"), format!("{MARKUP} {0} {MARKUP} {0} {MARKUP}", words(9, 30)));
    scratch.write("markup.jsonl", records([(MARKUP, &*text), (&*name, &*text), ("<b>empty", "")]));
    scratch.report("plagiarism class markup.jsonl --html page.html");
    scratch
}

#[test]
fn the_page_keeps_markup_as_text_and_grows_with_the_class_not_its_pairs() {
    let page = page_with_markup().read("page.html");
    assert!(["<script", "<img", "<b>empty", "<link", "://"].iter().all(|markup| !page.contains(markup)));
    assert_eq!(page.matches("<article").count(), 300 + 30 + 2);
    assert!(page.len() < 2 << 20, "{} bytes", page.len());
    for link in page.split("href=\"#").skip(1) {
        let target = link.split('"').next().unwrap();
        assert!(page.contains(&format!("id=\"{target}\"")), "nothing is named {target}");
    }
}

#[test]
#[ignore = "needs Chromium: cargo xtask test-pages"]
fn chromium_lays_the_passages_out_side_by_side() {
    let measures = "[page.title, all('script, img').length, all('#ranking tbody tr').length,
        all('article').map(article => [...article.querySelectorAll('.text')].map(text => text.getBoundingClientRect()))
            .filter(([here, there]) => here.top == there.top && here.right < there.left && here.width > 400).length,
        page.documentElement.scrollWidth <= 1200, all('#ranking a')[0].textContent.startsWith('</div><script>')]";
    assert_eq!(measured(&page_with_markup(), "page.html", measures), "Text overlap,0,302,332,true,true");
}
