//! The `nearopt` command line: arguments in, a summary or one JSON object out.

mod arguments;
mod commands;
mod progress;
mod session;
mod terminal;

use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use jobs::Error;
use lp_core::HugePages;

use arguments::Common;
use commands::Command;
use session::{INTERRUPTED, Session};

/// Set cover, sparse PCA, similarity search and subset selection, with answers that can be checked.
#[derive(Parser)]
#[command(name = "nearopt", version, max_term_width = 110, after_help = EXAMPLE)]
#[command(mut_subcommands = with_negative_numbers)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

const EXAMPLE: &str = "Example:
  nearopt cover tests.txt --json > report.json
  nearopt verify report.json tests.txt

Exit codes: 0 answered; 1 infeasible, or verify said no; 2 bad input or usage; 3 verify could not show the
bound; 130 interrupted";

/// Lets a negative number reach the check that can say what is wrong with it, and not pass for an unknown flag.
fn with_negative_numbers(command: clap::Command) -> clap::Command {
    command.mut_subcommands(with_negative_numbers).mut_args(|arg| {
        let takes_values = !arg.is_positional()
            && arg.get_action().takes_values()
            && arg.get_num_args().is_none_or(|count| count.takes_values());
        arg.allow_negative_numbers(takes_values)
    })
}

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

/// Ends the run as bad input does: with a message, and with the old outputs. Nothing here allocates.
extern "C" fn out_of_memory(size: usize) -> ! {
    formats::discard_unfinished();
    let _ = writeln!(
        std::io::stderr(),
        "nearopt: out of memory: a block of {} MiB was refused; the input is too large for this machine, or damaged",
        size.div_ceil(1 << 20)
    );
    std::process::exit(2)
}

fn main() -> ExitCode {
    let start = Instant::now();
    HugePages::on_refusal(out_of_memory);
    std::panic::set_hook(formats::quiet_panic_hook(std::panic::take_hook()));
    let Cli { command, common } = Cli::parse();
    let encoding = common.encoding.unwrap_or_default();
    let outcome = Session::open(common, start).and_then(|mut session| {
        encoding.scope(|| command.run(&mut session))?;
        Ok(session.exit_code())
    });
    ExitCode::from(outcome.unwrap_or_else(|error| {
        terminal::tell(format_args!("nearopt: {error}"));
        match error {
            Error::Infeasible(_) | Error::Refuted(_) => 1,
            Error::File(_) | Error::Invalid(_) => 2,
            Error::Interrupted => INTERRUPTED,
        }
    }))
}

#[test]
fn the_arguments_are_consistent() {
    <Cli as clap::CommandFactory>::command().debug_assert();
}
