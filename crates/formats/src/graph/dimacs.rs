//! DIMACS: `p edge n m`, then `e u v [weight]`. Arcs start with `a`, and PACE's files leave the letter out.

use super::{Graph, Names, read_last_weight, read_numbered_edge, words};
use crate::Result;
use crate::delimited::is_whole_number;
use crate::scanner::Scanner;

pub(crate) const COMMENT: &[u8] = b"cC#%";

/// Whether the first line that is no comment is `p`, a word and two more, as no line of an edge list is.
pub(super) fn has_header(mut scanner: Scanner<'_>) -> bool {
    scanner.has_line(COMMENT);
    let words: Vec<_> = words(scanner.rest_of_line()).take(5).collect();
    matches!(words[..], [b"p" | b"P", _, vertices, _] if is_whole_number(vertices))
}

/// The numbers of vertices and edges.
pub(crate) fn read_header(scanner: &mut Scanner<'_>) -> Result<(usize, usize)> {
    scanner.has_line(COMMENT);
    if !has_header(scanner.clone()) {
        return Err(scanner.error("expected a header: p, the problem, and the numbers of vertices and edges"));
    }
    scanner.word();
    scanner.has_word();
    scanner.word();
    read_sizes(scanner)
}

pub(super) fn read_sizes(scanner: &mut Scanner<'_>) -> Result<(usize, usize)> {
    Ok((scanner.claimed_count("the number of vertices")?, scanner.integer("the number of edges")? as usize))
}

/// Refuses a file with another number of edges than it announced.
pub(crate) fn check_count(scanner: &Scanner<'_>, announced: usize, found: usize) -> Result<()> {
    if announced == found {
        return Ok(());
    }
    let hint = if found < announced { "; is it cut short?" } else { "" };
    Err(scanner.error(format!("the header announces {announced} edges, and the file has {found}{hint}")))
}

/// Moves from the start of a file to the line of the vertex weight at `place` among them.
pub(crate) fn at_vertex_weight(mut scanner: Scanner<'_>, mut place: usize) -> Scanner<'_> {
    while scanner.has_line(COMMENT) {
        if b"nNvV".contains(&scanner.peek()) {
            let Some(next) = place.checked_sub(1) else { break };
            place = next;
        }
        scanner.rest_of_line();
    }
    scanner
}

pub(super) fn read(mut scanner: Scanner<'_>) -> Result<Graph> {
    let (vertices, announced) = read_header(&mut scanner)?;
    let mut graph =
        Graph::new(Names::Numbered(vertices), Vec::with_capacity(announced.min(scanner.left() / 4)));
    while scanner.has_line(COMMENT) {
        let mark = scanner.peek().to_ascii_lowercase();
        scanner.skip(usize::from(matches!(mark, b'e' | b'a' | b'n' | b'v')));
        if matches!(mark, b'n' | b'v') {
            let vertex = scanner.index("a vertex", vertices)?;
            scanner.has_word_on_line();
            graph.vertex_weights.push((vertex, read_last_weight(&mut scanner)?));
        } else {
            graph.edges.push(read_numbered_edge(&mut scanner, vertices, false)?);
        }
    }
    check_count(&scanner, announced, graph.edges.len())?;
    Ok(graph)
}
