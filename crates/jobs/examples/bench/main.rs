//! Times one entry point of a solver crate on data that is already in memory, for `cargo xtask bench`.
//!
//! It prints the answer under the names that a report has for it, with `seconds.solve`.

mod optimisers;
mod similarity;

use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use formats::Source;
use lp_core::{Control, Matrix};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: bench TASK ARGUMENT... --threads N [--time-limit SECONDS]";

/// Times the work between the data being in memory and the answer being ready.
struct Clock {
    limit: Option<Duration>,
    seconds: f64,
}

impl Clock {
    fn time<T>(&mut self, work: impl FnOnce(&Control) -> Result<T>) -> Result<T> {
        let start = Instant::now();
        let control = self.limit.map_or_else(Control::new, |limit| Control::new().with_time_limit(limit));
        let result = work(&control);
        self.seconds = start.elapsed().as_secs_f64();
        result
    }

    fn print(&self, answer: impl Serialize) -> Result<()> {
        #[derive(Serialize)]
        struct Report<T> {
            #[serde(flatten)]
            answer: T,
            seconds: Value,
        }
        let mut out = BufWriter::new(std::io::stdout().lock());
        serde_json::to_writer(&mut out, &Report { answer, seconds: json!({"solve": self.seconds}) })?;
        Ok(out.flush()?)
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let (task, threads, limit) = match &arguments[..] {
        [task @ .., "--threads", threads] => (task, threads, None),
        [task @ .., "--threads", threads, "--time-limit", limit] => (task, threads, Some(limit.parse()?)),
        _ => return Err(USAGE.into()),
    };
    let mut clock = Clock { limit: limit.map(Duration::try_from_secs_f64).transpose()?, seconds: 0.0 };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.parse()?).build()?;
    Ok(pool.install(|| run(task, &mut clock).map_err(|error| error.to_string()))?)
}

fn run(task: &[&str], clock: &mut Clock) -> Result<()> {
    match *task {
        ["cover", path, method] => optimisers::cover(path, method, clock),
        ["sparse-pca", path, k] => optimisers::sparse_component(matrix(path)?, k.parse()?, clock),
        ["pca", path, count] => optimisers::plain_components(matrix(path)?, count.parse()?, clock),
        ["select", path, k, objective, method] => {
            optimisers::select(matrix(path)?, k.parse()?, objective, method, clock)
        }
        ["cut", path] => optimisers::cut(path, clock),
        ["dedup", path] => similarity::dedup(&texts(&[path])?, clock),
        ["minhash", path, hashes] => similarity::sketch(matrix(path)?, hashes.parse()?, clock),
        ["build", path, metric] => {
            similarity::build(matrix(path)?, metric, clock).and_then(|_| clock.print(json!({})))
        }
        ["query", path, metric, queries, k] => {
            let index = similarity::build(matrix(path)?, metric, clock)?;
            similarity::query(&index, &matrix(queries)?, k.parse()?, clock)
        }
        ["plagiarism", ref paths @ ..] => similarity::passages(&texts(paths)?, clock),
        _ => Err(USAGE.into()),
    }
}

fn matrix(path: &str) -> Result<Matrix<'static>> {
    Ok(formats::matrix::read(&Source::new(path).read()?, &Default::default())?.matrix.into_owned())
}

/// The texts of JSON Lines files.
fn texts(paths: &[&str]) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Record {
        text: String,
    }
    let mut texts = Vec::new();
    for path in paths {
        for record in
            serde_json::Deserializer::from_slice(Source::new(path).read()?.bytes()).into_iter::<Record>()
        {
            texts.push(record?.text);
        }
    }
    Ok(texts)
}
