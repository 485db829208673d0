//! Without a time limit, the same seed gives the same answer on any number of threads.

use serde_json::Value;

use super::inputs::Inputs;
use crate::support::Scratch;

/// Runs each command with each of its variants, in order, on 1, 2 and 8 threads. The reports and the bytes of the
/// file `out` must not differ.
fn assert_repeatable(inputs: &[(&str, String)], commands: &[(&str, &[&str])]) {
    let folders = [1, 2, 8].map(|threads| (threads, Scratch::new()));
    for (name, content) in inputs {
        folders.iter().for_each(|(_, scratch)| _ = scratch.write(name, content));
    }
    for (command, variants) in commands {
        for variant in *variants {
            let command = command.replace("{}", variant);
            let outcomes = folders.each_ref().map(|(threads, scratch)| -> (Vec<Value>, _) {
                let run = |step| {
                    let mut report = scratch.report(&format!("{step} --seed 7 --threads {threads}"));
                    report["seconds"].take();
                    report
                };
                (command.split(" && ").map(run).collect(), std::fs::read(scratch.path("out")).ok())
            });
            assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{command}");
        }
    }
}

#[test]
fn cover() {
    let mut inputs = Inputs::new();
    let textbook = ["greedy", "lp-round", "lp-random"];
    assert_repeatable(
        &[
            ("small", inputs.lines(150, 6, 100)),
            ("searched", inputs.lines(900, 6, 300)),
            ("wide", inputs.lines(20_000, 8, 100)),
            ("graph", inputs.lines(1200, 2, 300)),
            ("tiles", inputs.partitionable(120, 45)),
        ],
        &[
            ("cover searched --format sets {}", &["", "--times 2 --share 0.9"]),
            ("cover small --method exact{}", &[""]),
            ("cover tiles --format sets {}", &["--partition", "--budget 12"]),
            ("cover wide --method {}", &textbook),
            ("cover graph --format {}", &["vertex-cover"]),
        ],
    );
}

#[test]
fn pca_and_topics() {
    let mut inputs = Inputs::new();
    assert_repeatable(
        &[
            ("tall", inputs.table(1200, 104)),
            ("wide", inputs.table(70, 1100)),
            ("counts", inputs.counts(1500, 600, 30)),
            ("documents", inputs.documents("d", 1200)),
        ],
        &[
            ("pca tall -k 9 --method {}", &["auto", "heuristic", "sdp-round", "l1-round"]),
            ("pca wide --scale {}", &["-k 8,6", "--components 6 --scores out"]),
            ("pca counts --tfidf {}", &["-k 3", "--components 6"]),
            ("topics documents --groups 5 {}", &["--html out", "-k 10"]),
        ],
    );
}

#[test]
fn dedup_plagiarism_and_index() {
    let mut inputs = Inputs::new();
    let vectors = "index build vectors -o out --metric {} && index add out more && index query out more";
    let documents = "index build documents -o out --metric {} && index add out later";
    assert_repeatable(
        &[
            ("documents", inputs.documents("d", 2500)),
            ("later", Inputs::new().documents("l", 100)),
            ("vectors", inputs.table(5000, 24)),
            ("more", inputs.table(300, 24)),
        ],
        &[
            ("dedup documents {} out", &["-o", "--pairs", "--removed"]),
            (
                "plagiarism {}",
                &["documents --html out", "documents --method angle", "later --sources documents"],
            ),
            (
                vectors,
                &["cosine", "l2", "l1", "cosine --method tables", "l1 --method tables", "l2 --method exact"],
            ),
            (&format!("{documents} && index query out later"), &["jaccard", "jaccard --method exact"]),
            (&format!("{documents} && plagiarism later --sources out"), &["passages"]),
        ],
    );
}

#[test]
fn select() {
    let mut inputs = Inputs::new();
    assert_repeatable(
        &[
            ("rows", inputs.table(700, 16)),
            ("long", inputs.table(10_000, 3)),
            ("counts", inputs.counts(3000, 900, 9)),
        ],
        &[
            ("select rows -k 20 --method {}", &["auto", "greedy", "stochastic"]),
            ("select rows -k 8 --objective {}", &["graph-cut", "log-det", "saturated-coverage"]),
            ("select rows {}", &["--reach 90000", "--metric cosine --budget 90 --cost-column 1"]),
            ("select counts -k 30 --objective {}", &["coverage", "features", "budget-additive --cap 4"]),
            ("select long --method fast -k {}", &["20", "400"]),
            ("select long -k 5 --method stream --objective {}", &["facility-location", "features"]),
        ],
    );
}

#[test]
fn cut_and_submodular() {
    let mut inputs = Inputs::new();
    let classical = ["random-half --repeats 9", "double-greedy --repeats 9", "deterministic-double-greedy"];
    assert_repeatable(
        &[
            ("graph", inputs.lines(1200, 3, 300)),
            ("network", inputs.function(200, true)),
            ("coverage", inputs.function(18, false)),
        ],
        &[
            ("cut graph {}", &["", "--directed", "--method hyperplane"]),
            ("cut graph --method {}", &classical),
            ("submodular maximize {}", &["network", "coverage", "coverage -k 4"]),
            ("submodular maximize coverage --method {}", &classical),
            ("submodular minimize network --method {}", &["max-flow", "minimum-norm"]),
            ("submodular check {} --samples 200", &["coverage"]),
        ],
    );
}
