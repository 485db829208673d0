//! Installing what HiGHS needs to build, besides Rust and a C++ compiler, and what Spark and the tests of pages need.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::shell::{show_and_run, spelled};

/// The package managers, in the order in which they are looked for.
const MANAGERS: [&str; 3] = ["apt-get", "dnf", "brew"];

/// What a person calls a program or a library, and its package under each of the [`MANAGERS`].
type Need = (&'static str, [&'static str; 3]);

const CMAKE: Need = ("cmake", ["cmake"; 3]);
const MAKE: Need = ("make", ["make"; 3]);
const LIBCLANG: Need = ("libclang", ["libclang-dev", "clang-devel", "llvm"]);
const JAVA: Need = ("Java 17 or 21", ["default-jre-headless", "java-21-openjdk-headless", "temurin@21"]);
const CHROMIUM: Need = ("chromium", ["chromium"; 3]);

/// Installs what is missing for a build.
pub fn run() -> Result {
    let needs = [(CMAKE, has("cmake")), (MAKE, cfg!(windows) || has("make")), (LIBCLANG, has_libclang())];
    let missing = needs.into_iter().filter_map(|(need, is_there)| (!is_there).then_some(need));
    install(&Vec::from_iter(missing), "Building HiGHS")
}

/// Installs Java, unless Spark would find one.
pub fn java() -> Result {
    if has("java") || std::env::var_os("JAVA_HOME").is_some() { Ok(()) } else { install(&[JAVA], "Spark") }
}

/// Installs Chromium, unless it is there.
pub fn chromium() -> Result {
    if has("chromium") { Ok(()) } else { install(&[CHROMIUM], "Testing the pages") }
}

/// The commands are shown first, and a person at a terminal is asked.
fn install(missing: &[Need], purpose: &str) -> Result {
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(" and ");
    let mut by_hand = format!("Install {names}, then run this again.");
    if missing.contains(&LIBCLANG) {
        by_hand += " LIBCLANG_PATH can name the folder of libclang.";
    }
    let manager = MANAGERS.into_iter().position(has);
    let manager = manager.ok_or_else(|| format!("There is no apt, dnf or brew here. {by_hand}"))?;
    let mut commands = commands(manager, missing, is_root());
    eprintln!("{purpose} needs {names}. To install:");
    commands.iter().for_each(|command| eprintln!("    {}", spelled(command)));
    if io::stdin().is_terminal() && !is_agreed()? {
        return Err(by_hand.into());
    }
    commands.iter_mut().try_for_each(show_and_run).map_err(|error| format!("{error}. {by_hand}").into())
}

/// What installs the `missing` packages, for the manager at this place among the [`MANAGERS`].
fn commands(manager: usize, missing: &[Need], is_root: bool) -> Vec<Command> {
    let program = MANAGERS[manager];
    let command = |action: &str| {
        let needs_sudo = !is_root && program != "brew";
        let mut command = Command::new(if needs_sudo { "sudo" } else { program });
        command.args(needs_sudo.then_some(program)).arg(action).env("DEBIAN_FRONTEND", "noninteractive");
        command
    };
    let mut install = command("install");
    install.args((program != "brew").then_some("-y"));
    install.args(missing.iter().map(|(_, packages)| packages[manager]));
    (program == "apt-get").then(|| command("update")).into_iter().chain([install]).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_manager_gets_its_own_package_names() {
        let typed = |manager, is_root| {
            commands(manager, &[CMAKE, LIBCLANG], is_root).iter().map(spelled).collect::<Vec<_>>()
        };
        assert_eq!(typed(0, true), ["apt-get update", "apt-get install -y cmake libclang-dev"]);
        assert_eq!(typed(1, false), ["sudo dnf install -y cmake clang-devel"]);
        assert_eq!(typed(2, false), ["brew install cmake llvm"]);
    }

    #[test]
    fn only_the_c_library_counts_as_libclang() {
        assert!(["libclang.so", "libclang-14.so.1", "libclang.dylib"].into_iter().all(is_libclang));
        assert!(!["libclang-cpp.so.14", "libclangAST.a", "libclang_rt.asan.so"].into_iter().any(is_libclang));
    }
}
