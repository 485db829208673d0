//! The arguments that several commands share.

use std::time::Duration;

/// The options of every command.
#[derive(clap::Args)]
#[command(next_help_heading = "Common options", next_display_order = 900)]
pub struct Common {
    /// Print the report as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Seed of all random choices
    #[arg(long, global = true, default_value_t = 0, value_name = "N")]
    pub seed: u64,
    /// Number of threads [default: all]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=jobs::MAX_THREADS))]
    pub threads: Option<u16>,
    /// Encoding of text input, such as windows-1252 [default: UTF-8, or UTF-16 with a byte-order mark]
    #[arg(long, global = true, value_name = "LABEL")]
    pub encoding: Option<formats::Encoding>,
    /// Show no progress and no notices
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

/// The option of every optimiser.
#[derive(clap::Args)]
pub struct TimeLimit {
    /// Work until a proof or this many seconds from the start [default: a fixed amount of work]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time_limit: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.ok_or("expected a number of seconds that is not negative, such as 2.5")
}
