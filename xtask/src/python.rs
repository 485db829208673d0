//! The Python package: its wheel, environments for it under `target/python`, and its checks.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::shell::{self, output_of, root, show_and_run};
use crate::{Result, setup};

/// The interpreters to try, unless `PYTHON` names one.
const INTERPRETERS: [&str; 6] = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11"];
const IS_USABLE: &str = "import sys, venv, ensurepip; sys.exit(sys.version_info < (3, 11))";

/// The environment of the tests, with all but the wheel.
pub fn prepare() -> Result<Environment> {
    let environment = Environment::open("test")?;
    show_and_run(environment.install().arg("--requirement").arg(package().join("requirements-dev.txt")))?;
    Ok(environment)
}

/// Builds the wheel, installs it, and runs the linters and the tests.
pub fn test(with_spark: bool) -> Result {
    if with_spark {
        setup::java()?;
    }
    let environment = prepare()?;
    environment.install_wheel("dev", if with_spark { "[spark]" } else { "" })?;

    show_and_run(environment.tool("ruff").arg("check"))?;
    show_and_run(environment.tool("ruff").args(["format", "--check"]))?;
    let in_package = |tool| {
        let mut command = environment.tool(tool);
        command.current_dir(package()).env("MYPY_CACHE_DIR", environment.folder.join("mypy-cache"));
        command
    };
    show_and_run(in_package("mypy").args((!with_spark).then_some("--exclude=/spark/")))?;
    show_and_run(in_package("mypy.stubtest").args([
        "--mypy-config-file=pyproject.toml",
        "--allowlist=stubtest-allowlist.txt",
        "nearopt._native",
    ]))?;
    show_and_run(in_package("pytest").args(with_spark.then_some("--spark")).env("NEAROPT", shell::binary()?))
}

/// Makes the environment of this name, with the release wheel and these requirements. Gives its interpreter.
pub fn environment(name: &str, requirements: &Path) -> Result<PathBuf> {
    let environment = Environment::open(name)?;
    show_and_run(environment.install().args(["maturin>=1.9.4,<2", "--requirement"]).arg(requirements))?;
    environment.install_wheel("release", "")?;
    Ok(environment.python())
}

fn package() -> PathBuf {
    root().join("crates/python")
}

/// A virtual environment, which is kept between runs.
pub struct Environment {
    folder: PathBuf,
}

impl Environment {
    fn open(name: &str) -> Result<Self> {
        let environment = Self { folder: root().join("target/python").join(name) };
        if !succeeds(environment.tool("pip").arg("--version")) {
            show_and_run(interpreter()?.args(["-m", "venv", "--clear"]).arg(&environment.folder))?;
        }
        Ok(environment)
    }

    fn programs(&self) -> PathBuf {
        self.folder.join(if cfg!(windows) { "Scripts" } else { "bin" })
    }

    fn python(&self) -> PathBuf {
        self.programs().join("python")
    }

    /// `python -m module`, at the top of the workspace. It sees only what is installed here.
    fn tool(&self, module: &str) -> Command {
        let mut command = shell::at_root(self.python());
        command.args(["-m", module]).env_remove("PYTHONPATH");
        command
    }

    fn install(&self) -> Command {
        let mut command = self.tool("pip");
        // Compiling every module of SciPy and pandas in advance takes longer than the tests lose by it.
        command.args(["install", "--quiet", "--disable-pip-version-check", "--no-compile"]);
        command
    }

    /// Builds in the workspace's own target folder, where all but PyO3 and the package itself is compiled already.
    fn install_wheel(&self, profile: &str, extras: &str) -> Result {
        let wheels = self.folder.join("wheel");
        if wheels.exists() {
            fs::remove_dir_all(&wheels)?;
        }
        let mut maturin = shell::at_root(self.programs().join("maturin"));
        maturin
            .args(["build", "--locked", "--profile", profile, "--manifest-path"])
            .arg(package().join("Cargo.toml"));
        // The wheel stays on this machine, so it need not suit the C++ library of any other.
        maturin.args(["--compatibility=linux", "--auditwheel=skip", "--interpreter"]).arg(self.python());
        show_and_run(maturin.arg("--out").arg(&wheels))?;

        let mut wheel =
            fs::read_dir(&wheels)?.next().ok_or("maturin built no wheel")??.path().into_os_string();
        wheel.push(extras);
        // pip would take an older build of the same version for this one.
        output_of(self.tool("pip").args(["uninstall", "--yes", "-qq", "nearopt"]))?;
        show_and_run(self.install().arg(wheel))
    }
}

fn interpreter() -> Result<Command> {
    let chosen = std::env::var_os("PYTHON");
    let mut names =
        chosen.map_or_else(|| INTERPRETERS.map(Into::into).to_vec(), |name| vec![name]).into_iter();
    let name = names.find(|name| succeeds(Command::new(name).args(["-c", IS_USABLE])));
    Ok(Command::new(name.ok_or(
        "The Python package needs Python 3.11 or later with venv (on Debian, python3-venv). PYTHON can name one.",
    )?))
}

fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}
