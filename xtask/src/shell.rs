//! Running cargo and other programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::Result;

/// The top of the workspace.
pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

/// The cargo that started this program, at the top of the workspace.
pub fn cargo() -> Command {
    at_root(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// A program at the top of the workspace. It may start cargo.
pub fn at_root(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    // These describe xtask itself. A build script that watches one would run again after each plain `cargo`.
    for (name, _) in std::env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            command.env_remove(name);
        }
    }
    command
}

/// A command as it would be typed.
pub fn spelled(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_stem().unwrap_or_default();
    let words = std::iter::once(program).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

/// Prints the command and runs it.
pub fn show_and_run(command: &mut Command) -> Result {
    eprintln!("$ {}", spelled(command));
    let status = command.status().map_err(|error| format!("cannot run {}: {error}", spelled(command)))?;
    if status.success() { Ok(()) } else { Err(format!("`{}` failed", spelled(command)).into()) }
}

/// What a command that must succeed prints.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(format!("`{}` failed", spelled(command)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Builds `nearopt` as `cargo run -p cli` does, and gives its path.
pub fn binary() -> Result<PathBuf> {
    build(&["--package=cli"], ["nearopt"]).map(|[binary]| binary)
}

/// Runs `cargo build`, and gives the paths of the programs with these names.
pub fn build<const N: usize>(arguments: &[&str], names: [&str; N]) -> Result<[PathBuf; N]> {
    let output =
        output_of(cargo().args(["build", "--message-format=json-render-diagnostics"]).args(arguments))?;
    let messages: Vec<Value> = output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let path_of = |name: &&str| {
        let built = messages.iter().find(|message| message["target"]["name"] == *name)?;
        built["executable"].as_str().map(PathBuf::from)
    };
    let paths: Vec<PathBuf> = names.iter().filter_map(path_of).collect();
    paths.try_into().map_err(|_| format!("cargo built no {}", names.join(" or ")).into())
}
