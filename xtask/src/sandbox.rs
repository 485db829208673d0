//! Running the binary in a copy of a folder, so that no run changes a fixture or an example.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;

pub struct Sandbox {
    binary: PathBuf,
    folder: tempfile::TempDir,
}

pub struct Run {
    pub exit: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new(original: &Path, binary: &Path) -> Result<Self> {
        let sandbox = Self { binary: std::path::absolute(binary)?, folder: tempfile::tempdir()? };
        for file in files_under(original)? {
            let copy = sandbox.path(&file);
            copy.parent().map(fs::create_dir_all).transpose()?;
            fs::copy(original.join(file), copy)?;
        }
        Ok(sandbox)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn run(&self, arguments: &[String]) -> Result<Run> {
        self.finish(Command::new(&self.binary).args(arguments))
    }

    /// Runs a line as a user would type it, with `nearopt` standing for the binary.
    pub fn run_in_shell(&self, line: &str) -> Result<Run> {
        let script = format!("nearopt() {{ \"$NEAROPT\" \"$@\"; }}\n{line}");
        self.finish(Command::new("bash").args(["-o", "pipefail", "-c", &script]).env("NEAROPT", &self.binary))
    }

    fn finish(&self, command: &mut Command) -> Result<Run> {
        let output = command.current_dir(&self.folder).output()?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ok(Run { exit: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) })
    }

    pub fn succeed(&self, arguments: &[String]) -> Result<Run> {
        let run = self.run(arguments)?;
        if run.exit != Some(0) {
            return Err(format!("`nearopt {}` failed: {}", arguments.join(" "), run.stderr.trim_end()).into());
        }
        Ok(run)
    }
}

/// The paths of all files under `top`, relative to it and in order.
pub fn files_under(top: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir()? {
            let path = entry?.path();
            if path.is_dir() { folders.push(path) } else { files.push(path.strip_prefix(top)?.to_owned()) }
        }
    }
    files.sort();
    Ok(files)
}
