//! The benchmarks. This builds what is timed, and the driver in `xtask/bench` does the rest.

use std::process::Command;

use crate::shell::{self, root, show_and_run};
use crate::{Result, python};

/// `options` go to the driver, which lists them under `--help`.
pub fn run(options: &[&str]) -> Result {
    let [binary, runner] = shell::build(
        &["--release", "--package=cli", "--package=jobs", "--bin=nearopt", "--example=bench"],
        ["nearopt", "bench"],
    )?;
    let python = python::environment("bench", &root().join("xtask/bench/requirements.txt"))?;
    if options.contains(&"--spark") {
        show_and_run(Command::new(&python).args(["-m", "pip", "install", "--quiet", "nearopt[spark]"]))?;
    }
    let mut driver = Command::new(python);
    // With -P, nothing in the user's folder passes for a library.
    driver.env("PYTHONPATH", root().join("xtask")).args(["-P", "-m", "bench"]);
    driver.arg("--binary").arg(binary).arg("--runner").arg(runner);
    show_and_run(driver.arg("--inputs").arg(root().join("target/bench")).args(options))
}
