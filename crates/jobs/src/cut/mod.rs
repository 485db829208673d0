//! `cut`: splits a graph so that the most weight crosses.
//!
//! ```
//! use formats::graph::{Graph, Names};
//! use lp_core::Control;
//!
//! let names = Names::Given(["hub", "left", "right"].map(String::from).to_vec());
//! let star = Graph::new(names, vec![(0, 1, 1.0), (0, 2, 2.5)]);
//! let options = jobs::cut::Options { directed: true, ..Default::default() };
//! let (answer, _notices) = jobs::cut::run(&star, &options, &Control::new())?;
//! assert_eq!((answer.selected, answer.claims.value), (vec!["hub".to_owned()], 3.5));
//! # Ok::<(), jobs::Error>(())
//! ```

use std::fmt;

use formats::graph::{self, Format, Graph, Names};
use formats::options::{choice, default};
use formats::{Content, Message, excerpt, message};
use lp_core::{Control, Sense};
use serde::{Deserialize, Serialize};
use submodular::cut::{self, Problem, Step};
pub use submodular::cut::{Certificate, Method};

use crate::phrase::{count, list, number, percent};
use crate::saved::{Findings, Given, parse, settings};
use crate::{Body, Claims, Error, Evidence, Result};

/// Names that a summary shows.
pub(crate) const NAMES_SHOWN: usize = 20;

/// What to solve, and how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[group(skip)]
pub struct Options {
    /// Count only the arcs that leave S
    #[arg(long)]
    pub directed: bool,
    /// How to find the cut; auto also has the strongest bounds
    #[arg(long, value_parser = choice::<Method>(), default_value = default::<Method>())]
    pub method: Method,
    /// Keep the best of this many draws of a classical method [default: 1, or 64 hyperplanes]
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<usize>,
    /// The seed of all random choices.
    #[arg(from_global)]
    pub seed: u64,
    /// How the graph was read.
    #[command(flatten)]
    pub layout: graph::Options,
}

/// A cut, with the proof of its bound.
#[derive(Clone, Debug, Serialize)]
pub struct Answer {
    /// What was solved, and how.
    #[serde(flatten)]
    pub options: Options,
    /// The layout that was read, if the graph came from a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
    /// The number of vertices.
    pub vertices: usize,
    /// The number of edges, with loops and repeats.
    pub edges: usize,
    /// The share of the optimum that a classical method reaches in expectation, where that holds.
    pub guarantee: Option<f64>,
    /// The value and the bounds.
    #[serde(flatten)]
    pub claims: Claims,
    /// The names of the vertices in S.
    pub selected: Vec<String>,
    /// The proof of the certified bound.
    pub certificate: Certificate,
}

/// The best cut that `options` finds, and the notices that go with it.
pub fn run(graph: &Graph, options: &Options, control: &Control) -> Result<(Answer, Vec<Message>)> {
    let &Options { directed, method, repeats, seed, .. } = options;
    check_repeats(repeats, !matches!(method, Method::Auto | Method::DeterministicDoubleGreedy))?;
    let problem = Problem::new(graph.vertices.count(), &graph.edges, directed).map_err(Error::invalid)?;
    let solution = cut::solve(&problem, &cut::Options { method, repeats, seed }, control);

    let mut notices = [graph.notices.clone(), graph.cut_notices(directed)].concat();
    if !graph.vertex_weights.is_empty() {
        notices.push("the weights of vertices play no part in a cut".into());
    }
    let mut guarantee = method.guarantee(&problem);
    if let Some(share) = guarantee.take_if(|_| problem.has_negative_weight()) {
        notices.push(void_guarantee(share, "non-negative weights, and this graph has negative ones"));
    }
    let members = (0..problem.vertices()).filter(|&vertex| solution.sides[vertex]);
    let answer = Answer {
        options: *options,
        format: graph.format,
        vertices: problem.vertices(),
        edges: graph.edges.len(),
        guarantee,
        claims: Claims::of(&solution),
        selected: members.map(|vertex| graph.vertices.get(vertex).into_owned()).collect(),
        certificate: solution.certificate,
    };
    Ok((answer, notices))
}

/// Refuses repeats of a method that has no draws, and none of one that has.
pub(crate) fn check_repeats(repeats: Option<usize>, has_draws: bool) -> Result<()> {
    match repeats {
        Some(0) => Err(Error::invalid("the number of repeats must be at least 1")),
        Some(_) if !has_draws => {
            Err(Error::invalid("only a classical method that is random can be repeated"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn void_guarantee(share: f64, need: &str) -> Message {
    let share = percent(share);
    message!("this method's guarantee of {} of the optimum needs {}; the bound still holds", share, need)
}

/// For each of `names`, whether a report lists it. Refutes a name that is unknown or repeated.
fn sides_of(names: &Names, selected: &[String]) -> Result<Vec<bool>> {
    let (find, mut sides) = (names.finder(), vec![false; names.count()]);
    for name in selected {
        let place =
            find(name).ok_or_else(|| Error::refuted(format!("the input has no {}", excerpt(name))))?;
        if std::mem::replace(&mut sides[place], true) {
            return Err(Error::refuted(format!("{} is listed twice", excerpt(name))));
        }
    }
    Ok(sides)
}

pub(crate) fn verify(report: &Content, input: Given<'_, Graph>) -> Result<Findings> {
    #[derive(Deserialize)]
    struct Saved {
        directed: bool,
        #[serde(default)]
        layout: graph::Options,
        selected: Vec<String>,
        certificate: Certificate,
        method: Method,
        guarantee: Option<f64>,
        vertices: usize,
        edges: usize,
    }
    let Saved { directed, layout, selected, certificate, method, guarantee, vertices, edges } =
        parse(report)?;
    let size = (vertices, edges);
    let Graph { vertices, edges, .. } = match input {
        Given::Memory(graph) => graph.clone(),
        Given::File(file) => graph::read(file, &layout, directed)?,
    };
    let problem = Problem::new(vertices.count(), edges, directed).map_err(Error::invalid)?;
    if size != (problem.vertices(), problem.edges().len()) {
        return Err(Error::refuted("the graph has other numbers of vertices and edges"));
    }
    if guarantee.is_some() && (guarantee != method.guarantee(&problem) || problem.has_negative_weight()) {
        return Err(Error::refuted("the method has no such guarantee on this graph"));
    }
    let value = problem.value(&sides_of(&vertices, &selected)?);
    drop((vertices, selected));
    let certified_bound = cut::certified_bound(&problem, &certificate).map_err(Error::refuted)?;
    let (kind, link) = if directed { ("directed cut", "arc") } else { ("cut", "edge") };
    let statement = format!(
        "the heaviest {kind} of {} vertices and {}{}",
        size.0,
        count(size.1, link),
        settings(&layout)
    );
    Ok(Findings::new(statement, Evidence { sense: Sense::Max, value, certified_bound, margin: 0.0 }))
}

impl Body for Answer {
    const COMMAND: &'static str = "cut";
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { claims, selected, vertices, .. } = self;
        let edges = count(self.edges, if self.options.directed { "arc" } else { "edge" });
        writeln!(f, "{vertices} {} and {edges}", if *vertices == 1 { "vertex" } else { "vertices" })?;
        writeln!(f, "Cut of weight {}, {claims}.", number(claims.value))?;
        let source = match &self.certificate {
            Certificate::PositiveWeights {} => "the positive weights",
            Certificate::Lp { .. } => "the linear relaxation",
            Certificate::Sdp(_) => "the semidefinite relaxation",
            Certificate::Steps(steps) => match steps.as_slice() {
                [.., Step::Reduce, Step::Enumerate] => "trying all that could be better",
                [.., Step::Reduce, Step::Close(_)] => "a relaxation with added inequalities",
                _ => "branch and bound",
            },
        };
        writeln!(
            f,
            "No cut of these {edges} weighs more than {}, by {source}.",
            number(claims.certified_bound)
        )?;
        write!(f, "S has {} of the {vertices} vertices", selected.len())?;
        if selected.is_empty() { f.write_str(".") } else { write!(f, ": {}", list(selected, NAMES_SHOWN)) }
    }
}
