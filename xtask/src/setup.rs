//! Installing what HiGHS needs to build, besides Rust and a C++ compiler, and what Spark needs to run.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::shell::{show_and_run, spelled};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Need {
    Cmake,
    Make,
    Libclang,
    Java,
}

#[derive(Clone, Copy, Debug)]
enum Manager {
    Apt,
    Dnf,
    Brew,
}

/// Installs what is missing for a build.
pub fn run() -> Result {
    install(&missing(), "Building HiGHS")
}

/// Installs Java, unless Spark would find one.
pub fn java() -> Result {
    if has("java") || std::env::var_os("JAVA_HOME").is_some() {
        Ok(())
    } else {
        install(&[Need::Java], "Spark")
    }
}

/// The commands are shown first, and a person at a terminal is asked.
fn install(missing: &[Need], purpose: &str) -> Result {
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.iter().map(|need| need.name()).collect::<Vec<_>>().join(" and ");
    let mut by_hand = format!("Install {names}, then run this again.");
    if missing.contains(&Need::Libclang) {
        by_hand += " LIBCLANG_PATH can name the folder of libclang.";
    }
    let manager =
        [Manager::Apt, Manager::Dnf, Manager::Brew].into_iter().find(|manager| has(manager.program()));
    let manager = manager.ok_or_else(|| format!("There is no apt, dnf or brew here. {by_hand}"))?;
    let mut commands = manager.commands(missing, is_root());
    eprintln!("{purpose} needs {names}. To install:");
    commands.iter().for_each(|command| eprintln!("    {}", spelled(command)));
    if io::stdin().is_terminal() && !is_agreed()? {
        return Err(by_hand.into());
    }
    commands.iter_mut().try_for_each(show_and_run).map_err(|error| format!("{error}. {by_hand}").into())
}

fn missing() -> Vec<Need> {
    let needs = [
        (Need::Cmake, has("cmake")),
        (Need::Make, cfg!(windows) || has("make")),
        (Need::Libclang, has_libclang()),
    ];
    needs.into_iter().filter(|&(_, is_there)| !is_there).map(|(need, _)| need).collect()
}

fn is_agreed() -> io::Result<bool> {
    eprint!("Run that now? [Y/n] ");
    let mut answer = String::new();
    let has_answered = io::stdin().read_line(&mut answer)? > 0;
    Ok(has_answered && matches!(answer.trim().to_lowercase().as_str(), "" | "y" | "yes"))
}

fn has(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok_and(|output| output.status.success())
}

fn is_root() -> bool {
    Command::new("id").arg("-u").output().is_ok_and(|output| output.stdout.trim_ascii() == b"0")
}

/// Looks where bindgen will: in `LIBCLANG_PATH` alone if it is set, or else in the usual folders.
fn has_libclang() -> bool {
    const FOLDERS: [&str; 8] = [
        "/usr/lib",
        "/usr/lib64",
        "/usr/local/lib",
        "/usr/local/opt/llvm/lib",
        "/opt/homebrew/opt/llvm/lib",
        "/Library/Developer/CommandLineTools/usr/lib",
        "/Applications/Xcode.app/Contents/Developer/Toolchains/XcodeDefault.xctoolchain/usr/lib",
        "C:\\Program Files\\LLVM\\bin",
    ];
    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_library = |path: PathBuf| path.file_name().and_then(|name| name.to_str()).is_some_and(is_libclang);
    let holds = |folder: &Path| entries(folder).any(is_library);
    match std::env::var_os("LIBCLANG_PATH") {
        Some(path) => holds(Path::new(&path)) || is_library(path.into()),
        // Debian keeps it in a folder for the architecture, and in llvm-N/lib.
        None => FOLDERS.iter().map(Path::new).any(|folder| {
            holds(folder) || entries(folder).any(|inner| holds(&inner) || holds(&inner.join("lib")))
        }),
    }
}

/// `libclang-cpp` is another library, which bindgen cannot use.
fn is_libclang(name: &str) -> bool {
    let Some(rest) = name.strip_prefix("libclang") else { return false };
    let rest = rest.trim_start_matches(|c: char| c == '-' || c.is_ascii_digit());
    rest.starts_with(".so") || rest == ".dylib" || rest == ".dll"
}

impl Need {
    fn name(self) -> &'static str {
        match self {
            Self::Cmake => "cmake",
            Self::Make => "make",
            Self::Libclang => "libclang",
            Self::Java => "Java 17 or 21",
        }
    }
}

impl Manager {
    fn program(self) -> &'static str {
        match self {
            Self::Apt => "apt-get",
            Self::Dnf => "dnf",
            Self::Brew => "brew",
        }
    }

    fn package(self, need: Need) -> &'static str {
        match (self, need) {
            (Self::Apt, Need::Libclang) => "libclang-dev",
            (Self::Dnf, Need::Libclang) => "clang-devel",
            (Self::Brew, Need::Libclang) => "llvm",
            (Self::Apt, Need::Java) => "default-jre-headless",
            (Self::Dnf, Need::Java) => "java-21-openjdk-headless",
            (Self::Brew, Need::Java) => "temurin@21",
            _ => need.name(),
        }
    }

    fn commands(self, missing: &[Need], is_root: bool) -> Vec<Command> {
        let command = |arguments: &[&str]| {
            let needs_sudo = !is_root && !matches!(self, Self::Brew);
            let mut command = Command::new(if needs_sudo { "sudo" } else { self.program() });
            command
                .args(needs_sudo.then_some(self.program()))
                .args(arguments)
                .env("DEBIAN_FRONTEND", "noninteractive");
            command
        };
        let mut install = command(if matches!(self, Self::Brew) { &["install"] } else { &["install", "-y"] });
        install.args(missing.iter().map(|&need| self.package(need)));
        matches!(self, Self::Apt).then(|| command(&["update"])).into_iter().chain([install]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_manager_gets_its_own_package_names() {
        let typed = |manager: Manager, is_root| {
            manager.commands(&[Need::Cmake, Need::Libclang], is_root).iter().map(spelled).collect::<Vec<_>>()
        };
        assert_eq!(typed(Manager::Apt, true), ["apt-get update", "apt-get install -y cmake libclang-dev"]);
        assert_eq!(typed(Manager::Dnf, false), ["sudo dnf install -y cmake clang-devel"]);
        assert_eq!(typed(Manager::Brew, false), ["brew install cmake llvm"]);
    }

    #[test]
    fn only_the_c_library_counts_as_libclang() {
        assert!(["libclang.so", "libclang-14.so.1", "libclang.dylib"].into_iter().all(is_libclang));
        assert!(!["libclang-cpp.so.14", "libclangAST.a", "libclang_rt.asan.so"].into_iter().any(is_libclang));
    }
}
