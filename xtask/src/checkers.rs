//! The checkers' independence: code under a `verify/` folder names the problem, the certificate and plain
//! arithmetic, and nothing that a search runs on.

use std::fs;

use crate::Result;
use crate::sandbox::files_under;
use crate::shell::root;

const SOLVERS: [&str; 3] = ["set-cover", "sparse-pca", "submodular"];
/// The modules of its own crate from which a checker may take anything.
const OPEN_MODULES: [&str; 5] = ["error", "problem", "solution", "certificate", "verify"];
/// Those from which it may take only the types that state a problem.
const PROBLEM_MODULES: [&str; 6] = ["function", "builtin", "select", "cut", "maximize", "minimize"];
/// Beside its types, which hold data, these are the parts of `lp_core` that a checker may use.
const CORE_PARTS: [&str; 3] = ["rounding", "excerpt", "match_matrix"];
/// Libraries that a solver crate has for its search.
const SEARCH_LIBRARIES: [&str; 5] = ["pulp", "rand", "rand_distr", "highs", "bytemuck"];

pub fn faults() -> Result<Vec<String>> {
    let mut faults = Vec::new();
    for solver in SOLVERS {
        let source = root().join("crates").join(solver).join("src");
        for file in files_under(&source)? {
            let stem = file.with_extension("");
            let module =
                Vec::from_iter(stem.iter().filter_map(|part| part.to_str()).filter(|&part| part != "mod"));
            if module.contains(&"verify") && !module.contains(&"tests") {
                let forbidden = forbidden_paths(&module, &fs::read_to_string(source.join(&file))?);
                let fault = |path| format!("{solver}/src/{}: a checker must not use {path}", file.display());
                faults.extend(forbidden.into_iter().map(fault));
            }
        }
    }
    Ok(faults)
}

/// The paths that the code of this module names and must not. Its tests, which come last, are free.
fn forbidden_paths(module: &[&str], code: &str) -> Vec<String> {
    let lines = code
        .lines()
        .take_while(|line| !matches!(*line, "#[cfg(test)]" | "#[test]") || code.contains("mod tests;"));
    let code = Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//"))).join("\n");
    // A visibility names a module and uses nothing of it.
    let code = code.replace("pub(in crate::", "pub(in ");
    let (mut paths, mut rest) = (Vec::new(), code.as_str());
    while let Some(start) = rest.find(is_in_name) {
        rest = read_tree(&rest[start..], Vec::new(), &mut paths);
    }
    paths
        .into_iter()
        .filter(|path| path.len() > 1 && !is_allowed(module, path))
        .map(|path| path.join("::"))
        .collect()
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '*')
}

/// Adds the paths of a tree such as `a::{b, c::d}` at the start of `text`, and returns what follows it.
fn read_tree<'a>(text: &'a str, mut prefix: Vec<&'a str>, paths: &mut Vec<Vec<&'a str>>) -> &'a str {
    if let Some(mut rest) = text.strip_prefix('{') {
        while let Some(next) = rest.find(|character| character == '}' || is_in_name(character)) {
            if let Some(after) = rest[next..].strip_prefix('}') {
                return after;
            }
            rest = read_tree(&rest[next..], prefix.clone(), paths);
            // Past any `as NAME`.
            rest = &rest[rest.find([',', '}']).unwrap_or(rest.len())..];
        }
        return "";
    }
    let (name, rest) = text.split_at(text.find(|character| !is_in_name(character)).unwrap_or(text.len()));
    prefix.push(name);
    match rest.strip_prefix("::") {
        Some(rest) => read_tree(rest, prefix, paths),
        None => {
            paths.push(prefix);
            rest
        }
    }
}

fn is_allowed(module: &[&str], path: &[&str]) -> bool {
    let is_type = |name: &str| name.starts_with(char::is_uppercase);
    let steps_up = path.iter().take_while(|&&name| name == "super").count();
    let in_crate = match path[0] {
        // These are faer's products, compiled once for all crates.
        "lp_core" if matches!(path[1..], ["linalg", "View" | "set_product"]) => return true,
        "lp_core" => return is_type(path[1]) || CORE_PARTS.contains(&path[1]),
        "crate" => path[1..].to_vec(),
        "super" => [&module[..module.len().saturating_sub(steps_up)], &path[steps_up..]].concat(),
        other => return !SEARCH_LIBRARIES.contains(&other),
    };
    let first_other = in_crate.iter().find(|name| !PROBLEM_MODULES.contains(name));
    first_other.is_some_and(|name| is_type(name) || OPEN_MODULES.contains(name))
}

#[test]
fn a_checker_that_reaches_into_the_search_is_named() {
    let forbidden = |code| forbidden_paths(&["cut", "verify", "dual"], code);
    let plain =
        "use crate::{Problem, error::ensure}; use super::{require, super::Edge}; lp_core::rounding::gamma(1)";
    assert_eq!(forbidden(plain), [""; 0]);
    assert_eq!(
        forbidden("use crate::{Problem as P, cut::{search::Tiles, solve}};"),
        ["crate::cut::search::Tiles", "crate::cut::solve"]
    );
    assert_eq!(
        forbidden("fn f() { super::super::search::run(lp_core::simd::arch()) }"),
        ["super::super::search::run", "lp_core::simd::arch"]
    );
    assert_eq!(forbidden("use crate::*; use pulp::Arch;\n// crate::search::run"), ["crate::*", "pulp::Arch"]);
}
