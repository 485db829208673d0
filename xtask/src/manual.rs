//! Runs the commands in the README and the manual, each page's in a copy of `docs/examples`.
//!
//! A command is a line of an `sh` block, a `$` line of a `console` block, or a table's cell of code, if it starts
//! with `nearopt`. It must succeed, and in a `console` block print exactly the lines that follow it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::{Sandbox, files_under};
use crate::{Result, shell};

#[derive(Debug, PartialEq)]
struct Example<'a> {
    line: usize,
    command: &'a str,
    output: Option<String>,
}

pub fn run(binary: &Path) -> Result {
    let (mut ran, mut faults) = (0, Vec::new());
    for page in pages()? {
        let text = fs::read_to_string(shell::root().join(&page))?;
        let sandbox = Sandbox::new(&shell::root().join("docs/examples"), binary)?;
        for example in examples(&text) {
            ran += 1;
            if let Some(fault) = fault_of(&example, &sandbox)? {
                faults.push(format!("{}:{}: {}\n{fault}", page.display(), example.line, example.command));
            }
        }
    }
    println!("commands in the manual: {} passed, {} failed", ran - faults.len(), faults.len());
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}

fn pages() -> Result<Vec<PathBuf>> {
    let files = files_under(&shell::root().join("docs"))?;
    let manual = files.into_iter().filter(|file| !file.starts_with("examples"));
    let manual = manual.filter(|file| file.extension().is_some_and(|extension| extension == "md"));
    Ok(std::iter::once("README.md".into()).chain(manual.map(|file| Path::new("docs").join(file))).collect())
}

fn fault_of(example: &Example, sandbox: &Sandbox) -> Result<Option<String>> {
    let run = sandbox.run_in_shell(example.command)?;
    Ok(match &example.output {
        _ if run.exit != Some(0) => Some(format!("exit {:?}: {}", run.exit, run.stderr)),
        Some(shown) if *shown != run.stdout => {
            Some(format!("the page shows:\n{shown}but it prints:\n{}", run.stdout))
        }
        _ => None,
    })
}

fn examples(page: &str) -> Vec<Example<'_>> {
    let (mut found, mut block) = (Vec::<Example>::new(), None);
    for (line, text) in (1..).zip(page.lines()) {
        let example = |command, output| Example { line, command, output };
        match (block, text.strip_prefix("```")) {
            (None, Some(language)) => block = Some(language),
            (Some(_), Some(_)) => block = None,
            (Some("sh"), None) => found.push(example(text, None)),
            (Some("console"), None) => match text.strip_prefix("$ ") {
                Some(command) => found.push(example(command, Some(String::new()))),
                None => {
                    if let Some(output) = found.last_mut().and_then(|last| last.output.as_mut()) {
                        output.extend([text, "\n"]);
                    }
                }
            },
            (None, None) if text.starts_with('|') => {
                let code =
                    text.split('|').filter_map(|cell| cell.trim().strip_prefix('`')?.strip_suffix('`'));
                // A name such as `nearopt cover`, or a list of such names, is no command to run.
                let whole = code.filter(|code| !code.contains('`') && code.split(' ').count() > 2);
                found.extend(whole.map(|command| example(command, None)));
            }
            _ => {}
        }
    }
    found.retain(|example| example.command.starts_with("nearopt "));
    found
}

#[test]
fn commands_are_found_in_blocks_and_tables_but_not_in_prose() {
    let page = "Run `nearopt cut a`.\n```sh\ncargo build\nnearopt cut b # note\n```\n\
                ```console\n$ cd there\n$ nearopt cut c\nCut: 3\n```\n```text\nnearopt cut d\n```\n\
                | `nearopt cut` | `nearopt cut e` |\n";
    let example =
        |line, command, output: Option<&str>| Example { line, command, output: output.map(Into::into) };
    assert_eq!(
        examples(page),
        [
            example(4, "nearopt cut b # note", None),
            example(8, "nearopt cut c", Some("Cut: 3\n")),
            example(14, "nearopt cut e", None)
        ]
    );
}
