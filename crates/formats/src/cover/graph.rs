//! Hypergraphs in PACE's layout, and graphs as vertex cover and dominating set instances.

use lp_core::Lists;

use super::{Entries, Format, Instance, Kind, Names, checked_cost};
use crate::graph::dimacs::{COMMENT, at_vertex_weight, check_count, read_header};
use crate::graph::{self, Graph};
use crate::scanner::Scanner;
use crate::{Content, Result};

/// `p hs n m`, then a line of vertices for each set to hit.
pub(super) fn read_hypergraph(mut scanner: Scanner<'_>) -> Result<Instance> {
    let (vertices, edges) = read_header(&mut scanner)?;
    let mut lists = Lists::default();
    while scanner.has_line(COMMENT) {
        lists.try_push(std::iter::from_fn(|| {
            scanner.has_word_on_line().then(|| scanner.index("a vertex", vertices))
        }))?;
    }
    check_count(&scanner, edges, lists.len())?;
    Ok(Instance::of_sets(lists, Names::Numbered(edges), Names::Numbered(vertices), true))
}

/// A graph in any layout, as a vertex cover or a dominating set instance.
pub(super) fn read(
    content: &Content,
    scanner: Scanner<'_>,
    format: Format,
    header: Option<bool>,
) -> Result<Instance> {
    // A damaged header such as `p ds 9` must not pass for an edge.
    let layout = problem_word(scanner.clone()).and_then(format_of).map(|_| graph::Format::Dimacs);
    let Graph { vertices, edges, vertex_weights, mut notices, .. } =
        graph::read(content, &graph::Options { format: layout, header }, false)?;
    if edges.iter().any(|&(_, _, weight)| weight != 1.0) {
        notices.push("the edges' weights play no part in a cover".into());
    }
    let mut costs = vec![1.0; vertices.count()];
    for (place, (vertex, weight)) in vertex_weights.into_iter().enumerate() {
        let fault =
            |cause| at_vertex_weight(scanner.clone(), place).error(format!("vertex {}: {cause}", vertex + 1));
        costs[vertex as usize] = checked_cost(weight).map_err(fault)?;
    }
    let (kind, lists, rows) = if format == Format::VertexCover {
        (Kind::VertexCover, edges.iter().map(|&(u, v, _)| [u, v]).collect(), Names::Numbered(edges.len()))
    } else {
        let itself = (0..vertices.count() as u32).map(|vertex| (vertex, vertex));
        let neighbours = edges.iter().flat_map(|&(u, v, _)| [(u, v), (v, u)]);
        (Kind::DominatingSet, Lists::grouped(vertices.count(), itself.chain(neighbours)), vertices.clone())
    };
    Ok(Instance { costs: Some(costs), notices, ..Instance::new(kind, Entries::ByRow(lists), rows, vertices) })
}

/// The word after `p`, if the first line that is no comment is a header.
pub(super) fn problem_word<'a>(mut scanner: Scanner<'a>) -> Option<&'a [u8]> {
    if !scanner.has_line(COMMENT) || !scanner.word().eq_ignore_ascii_case(b"p") || !scanner.has_word_on_line()
    {
        return None;
    }
    let word = scanner.word();
    let has_size = scanner.has_word_on_line() && scanner.word().iter().all(u8::is_ascii_digit);
    (has_size || format_of(word).is_some()).then_some(word)
}

/// The format that a header's problem word stands for.
pub(super) fn format_of(word: &[u8]) -> Option<Format> {
    match &word.to_ascii_lowercase()[..] {
        b"hs" => Some(Format::Hgr),
        b"ds" => Some(Format::DominatingSet),
        b"edge" | b"edges" | b"col" | b"td" | b"vc" => Some(Format::VertexCover),
        _ => None,
    }
}
