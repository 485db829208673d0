//! Graphs with weights: Gset, DIMACS, MatrixMarket and edge lists.
//!
//! ```
//! use formats::{Content, graph};
//!
//! let content = Content::from_bytes("roads.txt", "# distances\nOslo Bergen 4.5\nBergen Bodø\n")?;
//! let graph = graph::read(&content, &graph::Options::default(), false)?;
//! assert_eq!(graph.edges, [(0, 1, 4.5), (1, 2, 1.0)]);
//! assert_eq!(graph.vertices.get(2), "Bodø");
//! # Ok::<(), formats::Error>(())
//! ```

pub(crate) mod dimacs;
mod edge_header;
mod edge_list;
mod gset;
mod konect;
mod market;
#[cfg(test)]
mod tests;

use std::hash::BuildHasher;

use serde::{Deserialize, Serialize};

pub use crate::names::Names;
use crate::options::{HeaderSwitches, choice};
use crate::scanner::Scanner;
use crate::{Content, Message, Result, kinds, matrix, message};

/// The solvers' limit, checked here so that the message can name the line.
const MAX_WEIGHT: f64 = 1e100;
/// The marks that start a comment in every layout but DIMACS's.
const COMMENT: &[u8] = b"#%";

/// Two vertices, numbered from 0, and a weight.
pub type Edge = (u32, u32, f64);

/// The layout of a graph's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// `n m`, then `u v weight`, with vertices from 1.
    Gset,
    /// `p edge n m`, then `e u v [weight]`.
    Dimacs,
    /// A square MatrixMarket matrix.
    Mtx,
    /// `u v [weight]`, with any names and any usual separator.
    Edges,
}

/// How to read a graph. A report records this, so that `verify` reads the same one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[group(skip)]
#[command(next_help_heading = "Reading the graph", no_header = "The first line of the edge list is an edge")]
pub struct Options {
    /// The graph's format [default: told from the content]
    #[arg(long, value_parser = choice::<Format>())]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
    /// The first line of the edge list is no edge
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<bool>,
}

/// A graph as its file has it: in order, and with its loops and repeated edges.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    /// The names of the vertices.
    pub vertices: Names,
    /// The edges, or the arcs from tail to head.
    pub edges: Vec<Edge>,
    /// The vertices that a DIMACS file gives a weight, with those weights.
    pub vertex_weights: Vec<(u32, f64)>,
    /// The layout that was read, if this came from a file.
    pub format: Option<Format>,
    /// What the reader set aside or assumed, for the user to see.
    pub notices: Vec<Message>,
}

impl Graph {
    /// A graph with no weights on its vertices.
    pub fn new(vertices: Names, edges: Vec<Edge>) -> Self {
        Self { vertices, edges, vertex_weights: Vec::new(), format: None, notices: Vec::new() }
    }

    /// Notices of what counts for nothing in a cut, or twice.
    pub fn cut_notices(&self, is_directed: bool) -> Vec<Message> {
        let mut notices = Vec::new();
        let loops = self.edges.iter().filter(|&&(u, v, weight)| u == v && weight != 0.0).count();
        if loops > 0 {
            let qubo = "if they are the linear terms of a QUBO, this is not its optimum";
            notices.push(message!("{} of the edges are loops, which no cut counts; {}", loops, qubo));
        }
        let rising = self.edges.iter().filter(|edge| edge.0 < edge.1).count();
        let falling = self.edges.iter().filter(|edge| edge.0 > edge.1).count();
        let hasher = foldhash::quality::FixedState::default();
        let imbalance = |&(u, v, _): &Edge| hasher.hash_one((u, v)).wrapping_sub(hasher.hash_one((v, u)));
        let is_noted = is_directed || self.format == Some(Format::Mtx);
        if !is_noted
            && rising > 0
            && rising == falling
            && self.edges.iter().map(imbalance).fold(0, u64::wrapping_add) == 0
        {
            notices.push(message!("each edge is listed in both directions, and so counts twice; with <directed=true> it counts once"));
        }
        notices
    }

    fn read_as(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }
}

/// Reads a whole graph. `is_directed` matters only to a symmetric matrix, whose entries then stand for two arcs.
pub fn read(content: &Content, options: &Options, is_directed: bool) -> Result<Graph> {
    let text = crate::workbook::table_text(content)?;
    let (file, bytes) = (content.name(), text.as_bytes());
    let scanner = Scanner::new(file, bytes);
    if options.format.is_none() {
        kinds::refuse_textual(file, bytes)?;
        if kinds::is_json(bytes) {
            return Err(content.error("this is JSON; write the graph's edges as a list, one a line"));
        }
    }
    let format = options.format.unwrap_or_else(|| {
        if matrix::Format::of(bytes) == matrix::Format::Mtx {
            Format::Mtx
        } else if dimacs::has_header(scanner.clone()) {
            Format::Dimacs
        } else if options.header.is_none()
            && konect::Banner::of(bytes).is_none()
            && gset::is_likely(scanner.clone())
        {
            Format::Gset
        } else {
            Format::Edges
        }
    });
    let graph = match format {
        Format::Mtx => market::read(content, &text, is_directed)?,
        Format::Dimacs => dimacs::read(scanner)?,
        Format::Edges => edge_list::read(file, bytes, options)?,
        Format::Gset => match gset::read(scanner.clone()) {
            Ok(graph) => graph,
            Err(error) if options.format.is_some() => return Err(error),
            Err(error) if gset::is_damaged(scanner) => {
                let cause = message!(
                    "{} (if the first line is an edge, not a header, use <format=edges>)",
                    error.cause
                );
                return Err(crate::Error { cause, ..error });
            }
            Err(_) => return Ok(edge_list::read(file, bytes, options)?.read_as(Format::Edges)),
        },
    };
    Ok(graph.read_as(format))
}

/// Reads the rest of a line: two vertices from 1, and a weight that is 1 if it is missing and may be.
#[inline(always)]
fn read_numbered_edge(scanner: &mut Scanner<'_>, vertices: usize, needs_weight: bool) -> Result<Edge> {
    let mut vertex = || match scanner.has_word_on_line() {
        true => scanner.index("a vertex", vertices),
        false => Err(scanner.error("the line ends where a vertex should be")),
    };
    let (u, v) = (vertex()?, vertex()?);
    match (scanner.has_word_on_line(), needs_weight) {
        (true, _) => Ok((u, v, read_last_weight(scanner)?)),
        (false, false) => Ok((u, v, 1.0)),
        (false, true) => Err(scanner.error("the line ends where a weight should be")),
    }
}

#[inline(always)]
fn read_last_weight(scanner: &mut Scanner<'_>) -> Result<f64> {
    let weight = match scanner.short_integer() {
        Some(whole) => whole.into(),
        None => {
            let word = scanner.word();
            checked_weight(word, fast_float2::parse(word).ok()).map_err(|cause| scanner.error(cause))?
        }
    };
    if scanner.has_word_on_line() {
        let rest = scanner.rest_of_line();
        if !COMMENT.contains(&rest[0]) {
            return Err(scanner.error(format!("{} follows the weight", crate::excerpt(rest))));
        }
    }
    Ok(weight)
}

/// The number that `word` was read as, or why it is no weight.
#[inline]
fn checked_weight(word: &[u8], number: Option<f64>) -> std::result::Result<f64, String> {
    number.filter(|weight| weight.abs() <= MAX_WEIGHT).ok_or_else(|| {
        format!("expected a finite weight of at most 1e100, and found {}", crate::excerpt(word))
    })
}

/// The blank-separated words of a line, up to any comment.
fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).enumerate();
    words.take_while(|&(place, word)| place < 2 || word[0] != b'#').map(|(_, word)| word)
}
