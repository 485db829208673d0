//! Running the binary in a scratch folder.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

/// A folder that is the working directory of each run, and is deleted afterwards.
pub struct Scratch(tempfile::TempDir);

/// What a run printed, and how it ended.
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary with these arguments, which are separated by blanks.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nearopt"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command
    }

    /// A run after a shell has done `setup`, such as setting a limit.
    #[cfg(target_os = "linux")]
    pub fn run_after(&self, setup: &str, arguments: &str) -> Run {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{setup}; exec \"$@\""), "sh", env!("CARGO_BIN_EXE_nearopt")]);
        shell.args(arguments.split_whitespace()).current_dir(&self.0).output().unwrap().into()
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    pub fn run_with_input(&self, arguments: &str, input: impl Into<Vec<u8>>) -> Run {
        assert_cmd::Command::from_std(self.command(arguments)).write_stdin(input).output().unwrap().into()
    }

    /// The JSON report of a run that must succeed.
    #[track_caller]
    pub fn report(&self, arguments: &str) -> Value {
        let run = self.run(&format!("{arguments} --json"));
        assert_eq!(run.code, Some(0), "nearopt {arguments}: {}", run.stderr);
        serde_json::from_str(&run.stdout).unwrap()
    }

    /// The message of a run that must fail with `code`.
    #[track_caller]
    pub fn failure(&self, arguments: &str, code: i32) -> String {
        let run = self.run(arguments);
        assert_eq!(run.code, Some(code), "nearopt {arguments}: {}{}", run.stdout, run.stderr);
        run.stderr
    }

    /// Asserts that a run fails with `code`, and gives `cause`.
    #[track_caller]
    pub fn fails(&self, arguments: &str, code: i32, cause: &str) {
        let message = self.failure(arguments, code);
        assert!(message.contains(cause), "nearopt {arguments}: {message}");
    }

    /// Asserts that `verify` accepts a report.
    #[track_caller]
    pub fn confirms(&self, report: &Value, input: &str) {
        let run = self.verify(report, input);
        assert_eq!(run.code, Some(0), "{}{report}", run.stderr);
    }

    /// Runs `verify` on a report, which may have been altered.
    pub fn verify(&self, report: &Value, input: &str) -> Run {
        self.run_with_input(&format!("verify - {input}"), report.to_string())
    }
}

/// The path of a file under `fixtures/`.
pub fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../../fixtures", name].iter().collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
