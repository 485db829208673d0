//! Development tasks, run as `cargo xtask TASK`. This crate builds with the bare Rust toolchain, so that it can
//! install what the others need.

mod bench;
mod checkers;
mod demo;
mod fixtures;
mod manual;
mod python;
mod sandbox;
mod setup;
mod shell;
mod tidy;

use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: cargo xtask TASK

  demo           run each command on a small example
  test           run all tests, the fixtures and the Python package included   [--spark]
  test-fixtures  run the cases under fixtures/   [--bless] [--binary PATH] [PART-OF-NAME]
  test-docs      run the commands in the README and the manual   [--binary PATH]
  test-python    build the wheel, lint all Python and run its tests   [--spark]
  test-pages     lay the HTML pages out in Chromium
  bench          time everything beside its peers   [--area NAME...] [--markdown FILE] [--help]
  tidy           check the layering, what the checkers import, and that each crate builds alone
  setup          install a missing cmake or libclang; the other tasks do this first";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[&str]) -> Result {
    match arguments {
        ["demo"] => setup::run().and_then(|()| demo::run()),
        ["test", spark @ ..] if matches!(spark, [] | ["--spark"]) => {
            setup::run().and_then(|()| test(!spark.is_empty()))
        }
        ["test-python", spark @ ..] if matches!(spark, [] | ["--spark"]) => {
            setup::run().and_then(|()| python::test(!spark.is_empty()))
        }
        ["test-fixtures", options @ ..] => {
            let options = fixtures::Options::parse(options).ok_or(USAGE)?;
            setup::run().and_then(|()| fixtures::run(&options))
        }
        ["test-docs"] => setup::run().and_then(|()| manual::run(&shell::binary()?)),
        ["test-docs", "--binary", binary] => manual::run(binary.as_ref()),
        ["test-pages"] => setup::run().and_then(|()| setup::chromium()).and_then(|()| test_pages()),
        ["bench", options @ ..] => setup::run().and_then(|()| bench::run(options)),
        ["tidy"] => setup::run().and_then(|()| tidy::run()),
        ["setup"] => setup::run(),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => Err(USAGE.into()),
    }
}

fn test(with_spark: bool) -> Result {
    // Python's packages are downloaded while Rust compiles.
    let download = std::thread::spawn(|| python::prepare().map(drop).map_err(|error| error.to_string()));
    let tested = shell::show_and_run(shell::cargo().args(["test", "--workspace", "--locked"]));
    let downloaded = download.join().expect("pip's errors are results");
    tested?;
    fixtures::run(&fixtures::Options::default())?;
    manual::run(&shell::binary()?)?;
    downloaded?;
    python::test(with_spark)
}

/// These are the only end-to-end tests that are ignored.
fn test_pages() -> Result {
    shell::show_and_run(shell::cargo().args([
        "test",
        "--workspace",
        "--locked",
        "--test=end_to_end",
        "--",
        "--ignored",
    ]))
}
