//! A tour of the commands, on the fixtures that are marked for it.

use crate::fixtures::{Case, all_cases};
use crate::sandbox::Sandbox;
use crate::{Result, shell};

pub fn run() -> Result {
    let binary = shell::binary()?;
    for case in all_cases()?.iter().filter(|case| case.demo) {
        println!("\n── fixtures/{} ──\n{}", case.name, case.about);
        show(case, &Sandbox::new(&case.folder(), &binary)?)?;
    }
    println!("\nFor your own files: cargo run -p cli -- --help");
    Ok(())
}

fn show(case: &Case, sandbox: &Sandbox) -> Result {
    let show_run = |arguments: &[String]| -> Result {
        println!("\n$ nearopt {}", arguments.join(" "));
        let run = sandbox.succeed(arguments)?;
        print!("{}{}", run.stderr, run.stdout);
        Ok(())
    };
    case.before.iter().chain([&case.command]).try_for_each(|command| show_run(command))?;
    let report = sandbox.succeed(&case.json_command())?.stdout;
    if let Some(verify) = case.prepare_verify(sandbox, &report)? {
        print!("\n$ nearopt {} > {}", case.json_command().join(" "), verify[1]);
        show_run(&verify)?;
    }
    Ok(())
}
