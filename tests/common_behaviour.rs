//! What every command promises, whatever its problem.

use std::process::Stdio;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::{Run, Scratch, gzip};

/// Each optimiser, on an input that it cannot prove optimal in any time that matters here.
const OPTIMISERS: [&str; 4] =
    ["cover sets.txt", "pca noise.csv -k 25", "select noise.csv -k 30", "cut graph.txt"];

fn with_inputs() -> Scratch {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut lines = |count: usize, width: usize, limit: u32, separator: &str| -> String {
        let mut line = || (0..width).map(|_| rng.random_range(1..=limit).to_string()).collect::<Vec<_>>();
        (0..count).map(|_| line().join(separator) + "\n").collect()
    };
    let scratch = Scratch::new();
    scratch.write("sets.txt", lines(900, 9, 400, " "));
    scratch.write("noise.csv", lines(400, 200, 1000, ","));
    scratch.write("graph.txt", lines(3000, 2, 500, " "));
    scratch
}

fn input_of(command: &str) -> &str {
    command.split(' ').nth(1).unwrap()
}

#[test]
fn with_no_time_at_all_there_is_still_an_answer_and_a_bound() {
    let scratch = with_inputs();
    for command in OPTIMISERS {
        let report = scratch.report(&format!("{command} --time-limit 0"));
        assert_eq!((&report["schema"], &report["stopped"]), (&json!(1), &json!("time-limit")), "{command}");
        scratch.confirms(&report, input_of(command));
    }
}

#[cfg(unix)]
#[test]
fn an_interruption_prints_the_best_answer_so_far() {
    let scratch = with_inputs();
    let commands = OPTIMISERS.into_iter().chain(["cover sets.txt --method exact"]);
    for (command, signal) in commands.zip(["-TERM", "-INT"].into_iter().cycle()) {
        let interrupt_after = |milliseconds| -> Run {
            let mut process = scratch.command(&format!("{command} --time-limit 600 --json"));
            let child = process.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            std::thread::sleep(std::time::Duration::from_millis(milliseconds));
            std::process::Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap();
            child.wait_with_output().unwrap().into()
        };
        // A signal that comes while the input is being read leaves nothing to print, so wait longer then.
        let mut runs = [100, 1000, 10_000].into_iter().map(interrupt_after);
        let run = runs.find(|run| !run.stdout.is_empty()).expect(command);
        let report: Value = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!((run.code, &report["stopped"]), (Some(130), &json!("interrupted")), "{command}");
        scratch.confirms(&report, input_of(command));
    }
}

#[test]
fn verify_refuses_a_better_value_or_a_tighter_certified_bound() {
    let scratch = with_inputs();
    for command in OPTIMISERS {
        let honest = scratch.report(&format!("{command} --time-limit 0.1"));
        let figure = |name: &str| honest[name].as_f64().unwrap();
        let halfway = (figure("value") + figure("certified_bound")) / 2.0;
        for (value, bound) in [(halfway, figure("certified_bound")), (figure("value"), halfway)] {
            let mut report = honest.clone();
            let gap = (value - bound).abs() / value.max(bound);
            for (name, claim) in
                [("value", value), ("bound", bound), ("certified_bound", bound), ("gap", gap)]
            {
                report[name] = json!(claim);
            }
            assert_eq!(scratch.verify(&report, input_of(command)).code, Some(1), "{command}");
        }
    }
}

#[test]
fn compressed_standard_input_is_read_like_the_file() {
    let scratch = with_inputs();
    for command in OPTIMISERS {
        let piped = format!("{} --time-limit 0 --json", command.replace(input_of(command), "-"));
        let run = scratch.run_with_input(&piped, gzip(scratch.read(input_of(command)).as_bytes()));
        scratch.confirms(&serde_json::from_str(&run.stdout).expect(&run.stderr), input_of(command));
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let scratch = with_inputs();
    for arguments in ["cover sets.txt --method greedy --json", "completions bash", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::from(scratch.command(arguments).stdout(writer).output().unwrap());
        assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""), "{arguments}");
    }
}

#[test]
fn bad_input_and_bad_usage_exit_with_2_and_say_why() {
    let scratch = with_inputs();
    scratch
        .write("newer.json", r#"{"schema": 2, "command": "cover"}"#)
        .write("deep.json", "[".repeat(100_000));
    for (arguments, message) in [
        ("cover absent.txt", "absent.txt: "),
        ("cover sets.txt --time-limit -1", "not negative"),
        ("cover sets.txt --threads 0", "--threads"),
        ("cover sets.txt -o sets.txt", "sets.txt: it is also an input"),
        ("cover sets.txt -o absent/out.txt", "cannot write"),
        ("verify sets.txt sets.txt", "sets.txt: not a report"),
        ("verify deep.json sets.txt", "deep.json: not a report"),
        ("verify newer.json sets.txt", "schema 2"),
    ] {
        scratch.fails(arguments, 2, message);
    }
}

#[test]
fn every_help_has_an_example() {
    let scratch = Scratch::new();
    let mut commands = vec![String::new()];
    while let Some(command) = commands.pop() {
        let help = scratch.run(&format!("{command} --help")).stdout;
        assert!(help.contains("Example"), "nearopt {command} --help");
        let listed =
            help.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        commands.extend(
            names.filter(|name| !["", "help"].contains(name)).map(|name| format!("{command} {name}")),
        );
    }
}
