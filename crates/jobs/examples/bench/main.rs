//! Times one entry point of a solver crate on data that is already in memory, for `cargo xtask bench`.
//!
//! It prints the answer under the names that a report has for it, with `seconds.solve`.

mod optimisers;
mod similarity;
mod vectors;

use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use formats::Source;
use lp_core::{Control, Matrix};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: bench TASK OPTIONS FILE... --threads N [--time-limit SECONDS]";

/// The options of all tasks, in JSON and under the names that the command line has for them.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    k: usize,
    components: usize,
    method: Option<String>,
    metric: Option<String>,
    objective: Option<String>,
    deflation: Option<String>,
    values: Option<String>,
    budget: Option<f64>,
    radius: f64,
    recall: Option<f64>,
    threshold: f64,
    partition: bool,
    tfidf: bool,
    weights: Option<String>,
    allow: Option<String>,
}

/// The variant of this name, or the default.
fn variant<T: DeserializeOwned + Default>(name: Option<&str>) -> Result<T> {
    Ok(name.map(|name| serde_json::from_value(name.into())).transpose()?.unwrap_or_default())
}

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
    let [task, settings, ref paths @ ..] = *task else { return Err(USAGE.into()) };
    let settings: &Settings = &serde_json::from_str(settings)?;
    match (task, paths) {
        ("cover", [path]) => optimisers::cover(path, settings, clock),
        ("sites", [path]) => optimisers::sites(matrix(path)?, settings.radius, clock),
        ("sparse-pca", [path]) => optimisers::sparse_components(matrix(path)?, settings, clock),
        ("pca", [path]) => optimisers::plain_components(matrix(path)?, settings, clock),
        ("select", [path]) => optimisers::select(matrix(path)?, settings, clock),
        ("cut", [path]) => optimisers::cut(path, clock),
        ("dedup", _) => similarity::dedup(&texts(paths)?, clock),
        ("near-copies", [path]) => similarity::near_copies(matrix(path)?, settings.threshold, clock),
        ("decontaminate", [path, tests]) => {
            similarity::leaks(&texts(&[path])?, &texts(&[tests])?, settings.k, clock)
        }
        ("minhash", [path]) => similarity::sketch(matrix(path)?, settings.k, clock),
        ("plagiarism", _) => similarity::passages(&texts(paths)?, clock),
        ("build", [path]) => {
            vectors::build(matrix(path)?, settings, clock).and_then(|_| clock.print(json!({})))
        }
        ("query" | "single" | "add", [path, queries]) => {
            let index = vectors::build(matrix(path)?, settings, clock)?;
            vectors::ask(task, index, &matrix(queries)?, settings, clock)
        }
        _ => Err(USAGE.into()),
    }
}

/// A file with a number on each line.
fn numbers(path: &str) -> Result<Vec<f64>> {
    std::fs::read_to_string(path)?.lines().map(|line| Ok(line.parse()?)).collect()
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
