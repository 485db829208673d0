//! A full disk, a kill or Ctrl-C, during every command that writes a file.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::support::{Run, Scratch};

/// Every output is under `out`. `old.idx` is there beforehand, and so is every other file that is named.
const COMMANDS: [&str; 14] = [
    "cover sets.txt --method greedy -o out/chosen.txt --fractional out/lp.csv",
    "pca rows.csv --components 2 --scores out/scores.csv --plot out/plot.svg",
    "pca rows.csv --project report.json --scores out/scores.csv.gz",
    "topics texts.jsonl --groups 2 --html out/page.html",
    "select rows.csv -k 60 --method greedy -o out/picks.csv --plot out/plot.svg",
    "select rows.csv -k 60 --method stream -o out/picks.csv",
    "dedup texts.jsonl -o out/kept.jsonl.zst --pairs out/pairs.tsv --removed out/removed.tsv",
    "dedup texts.parquet -o out/kept.parquet",
    "dedup essays -o out/folder",
    "plagiarism essays --html out/page.html",
    "index build texts.jsonl --metric jaccard -o out/old.idx",
    "index add out/old.idx rows.csv",
    "index remove out/old.idx 3",
    "index query out/old.idx rows.csv -o out/nearest.tsv",
];
/// The moments of a run at which a signal is sent.
const MOMENTS: u32 = 8;

/// The content of each file under `out`, by its path there.
type Files = BTreeMap<String, Vec<u8>>;

/// A command's outputs before it runs, and after it has run undisturbed.
struct Trial<'a> {
    scratch: &'a Scratch,
    command: &'a str,
    old: Files,
    new: Files,
}

fn each_trial(mut test: impl FnMut(&Trial<'_>)) {
    let scratch = Scratch::new();
    let lines = |line: &dyn Fn(usize) -> String| (0..200).map(|row| line(row) + "\n").collect::<String>();
    let words =
        |topic: usize| (0..200).map(|word| format!("w{} ", (word * word + topic) % 997)).collect::<String>();
    scratch
        .write("sets.txt", lines(&|set| format!("a set with the number {set}: {set} {}", set + 1)))
        .write("rows.csv", lines(&|row| format!("{}.25,{}.125,{}.5", row * row % 97, row % 13, row * 7 % 31)))
        .write("texts.jsonl", lines(&|row| format!(r#"{{"text": "{}"}}"#, words(row % 40))))
        .write(
            "texts.parquet",
            std::fs::read(crate::support::fixture("saved/documents/pandas.parquet")).unwrap(),
        );
    (0..6).for_each(|essay| _ = scratch.write(&format!("essays/{essay}.txt"), words(essay % 3)));
    scratch.write("report.json", scratch.report("pca rows.csv").to_string());
    scratch.report("index build rows.csv --metric l2 -o first.idx");

    for command in COMMANDS {
        let names =
            command.split(' ').filter_map(|word| word.strip_prefix("out/")).filter(|name| name.contains('.'));
        let mut old: Files = names.map(|name| (name.into(), b"earlier output".into())).collect();
        old.insert("old.idx".into(), std::fs::read(scratch.path("first.idx")).unwrap());
        let mut trial = Trial { scratch: &scratch, command, old, new: Files::new() };
        trial.reset();
        scratch.report(command);
        trial.new = trial.files();
        assert_ne!(trial.old, trial.new, "{command}");
        test(&trial);
    }
}

impl Trial<'_> {
    fn reset(&self) {
        let _ = std::fs::remove_dir_all(self.scratch.path("out"));
        self.old.iter().for_each(|(name, content)| _ = self.scratch.write(&format!("out/{name}"), content));
    }

    fn files(&self) -> Files {
        fn add(folder: &Path, prefix: &str, files: &mut Files) {
            for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let name = format!("{prefix}{}", entry.file_name().display());
                match std::fs::read(entry.path()) {
                    Ok(content) => _ = files.insert(name, content),
                    Err(_) => add(&entry.path(), &(name + "/"), files),
                }
            }
        }
        let mut files = Files::new();
        add(&self.scratch.path("out"), "", &mut files);
        files
    }

    /// Each output, a folder included, is as it was or as it should become. Only a kill may leave anything else.
    #[track_caller]
    fn assert_whole(&self, was_killed: bool) {
        let mut found = self.files();
        found.retain(|name, _| !(was_killed && name.starts_with(".nearopt-")));
        for name in found.keys().chain(self.new.keys()) {
            let output = name.split('/').next().unwrap();
            let is_like = |files: &Files| {
                let is_part = |(name, _): &(&String, &Vec<u8>)| name.starts_with(output);
                files.iter().filter(is_part).eq(found.iter().filter(is_part))
            };
            assert!(is_like(&self.old) || is_like(&self.new), "{}: {name}", self.command);
        }
    }

    /// Sizes, in the shell's blocks of 512 bytes, that each output in turn just fails to fit in; and zero.
    fn tight_sizes(&self) -> Vec<usize> {
        let changed = self.new.iter().filter(|&(name, content)| self.old.get(name) != Some(content));
        changed.map(|(_, content)| (content.len() - 1) / 512).chain([0]).collect()
    }
}

#[test]
fn a_full_disk_is_named_and_leaves_every_output_whole() {
    each_trial(|trial| {
        for blocks in trial.tight_sizes() {
            trial.reset();
            let run = trial.scratch.run_after(&format!("trap '' XFSZ; ulimit -f {blocks}"), trial.command);
            let is_named = run.stderr.contains("out/") && run.stderr.contains("cannot write");
            assert!(run.code == Some(2) && is_named, "{}: {:?} {}", trial.command, run.code, run.stderr);
            trial.assert_whole(false);
        }
        // The report is an output too.
        trial.reset();
        let run = trial.scratch.run_after("exec >/dev/full", trial.command);
        assert!(
            run.code == Some(2) && run.stderr.contains("cannot write"),
            "{}: {}",
            trial.command,
            run.stderr
        );
        trial.assert_whole(false);
    });
}

#[test]
fn a_kill_in_the_middle_of_a_write_leaves_every_output_whole_and_the_next_run_works() {
    each_trial(|trial| {
        for blocks in trial.tight_sizes() {
            trial.reset();
            // The system kills a process that writes past this limit.
            let run = trial.scratch.run_after(&format!("ulimit -c 0; ulimit -f {blocks}"), trial.command);
            assert_eq!(run.code, None, "{}: {}", trial.command, run.stderr);
            trial.assert_whole(true);
        }
        trial.scratch.report(trial.command);
        assert!(trial.new.iter().all(|(name, content)| trial.files().get(name) == Some(content)));
    });
}

#[test]
fn a_signal_at_any_moment_leaves_every_output_whole() {
    each_trial(|trial| {
        trial.reset();
        let start = Instant::now();
        trial.scratch.report(trial.command);
        let duration = start.elapsed();
        for (moment, is_kill) in (0..MOMENTS).flat_map(|moment| [(moment, true), (moment, false)]) {
            trial.reset();
            let mut process = trial.scratch.command(&format!("{} --json", trial.command));
            let mut child = process.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            std::thread::sleep(duration * moment / MOMENTS);
            if is_kill {
                child.kill().unwrap();
            } else {
                Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
            }
            let run = Run::from(child.wait_with_output().unwrap());
            assert!([None, Some(0), Some(130)].contains(&run.code), "{}: {}", trial.command, run.stderr);
            if run.stdout.contains(r#""stopped":"interrupted""#) {
                // The best answer so far is another one, and is written in full.
                let ends = |files: Files| {
                    Vec::from_iter(files.into_iter().map(|(name, mut bytes)| (name, bytes.pop())))
                };
                assert_eq!(ends(trial.files()), ends(trial.new.clone()), "{}", trial.command);
            } else {
                trial.assert_whole(is_kill);
            }
        }
    });
}

#[test]
fn kept_files_are_as_private_as_their_inputs() {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    let files = [
        ("a.jsonl", 0o600, 0o600),
        ("b.txt", 0o640, 0o640),
        ("c.txt", 0o666, 0o644),
        ("own/d.jsonl", 0o644, 0o600),
    ];
    for (number, (name, mode, _)) in files.iter().enumerate() {
        let path = format!("in/{name}");
        scratch.write(
            &path,
            if name.ends_with("txt") { number.to_string() } else { format!("{{\"text\": \"{number}\"}}") },
        );
        std::fs::set_permissions(scratch.path(&path), Permissions::from_mode(*mode)).unwrap();
    }
    for (folder, mode) in [("in", 0o755), ("in/own", 0o700)] {
        std::fs::set_permissions(scratch.path(folder), Permissions::from_mode(mode)).unwrap();
    }
    assert_eq!(scratch.run_after("umask 022", "dedup in -o out/").code, Some(0));
    for (name, _, mode) in files {
        assert_eq!(
            scratch.path("out").join(name).metadata().unwrap().permissions().mode() & 0o777,
            mode,
            "{name}"
        );
    }
}
