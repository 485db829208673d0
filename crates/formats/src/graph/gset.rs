//! Gset, as the program rudy writes it: `n m`, then `u v weight`.

use super::dimacs::{check_count, read_sizes};
use super::{COMMENT, Graph, Names, read_numbered_edge, words};
use crate::Result;
use crate::delimited::is_whole_number;
use crate::scanner::Scanner;

/// The number of edges, if the first line is two whole numbers.
fn announced(scanner: &mut Scanner<'_>) -> Option<usize> {
    scanner.has_line(COMMENT);
    let words: Vec<_> = words(scanner.rest_of_line()).take(3).collect();
    let [vertices, edges] = words[..] else { return None };
    (is_whole_number(vertices) && is_whole_number(edges))
        .then(|| str::from_utf8(edges).ok().and_then(|edges| edges.parse().ok()).unwrap_or(usize::MAX))
}

/// Whether two numbers are followed by a line of three words, or announce no edges and have none.
pub(super) fn is_likely(mut scanner: Scanner<'_>) -> bool {
    announced(&mut scanner).is_some_and(|edges| match scanner.has_line(COMMENT) {
        true => words(scanner.rest_of_line()).count() == 3 || is_damaged_after(edges, 1, scanner),
        false => edges == 0,
    })
}

/// Whether a file that fails as Gset is too much like one to be read as an edge list, header and all.
pub(super) fn is_damaged(mut scanner: Scanner<'_>) -> bool {
    announced(&mut scanner).is_some_and(|edges| is_damaged_after(edges, 0, scanner))
}

/// `others` lines that do not have three words have been read already.
fn is_damaged_after(announced: usize, mut others: usize, mut scanner: Scanner<'_>) -> bool {
    /// With this many lines that have no weight, a file is an edge list, and the rest need not be counted.
    const MAX_DAMAGED: usize = 100;
    let mut whole = 0;
    while others < MAX_DAMAGED && scanner.has_line(COMMENT) {
        *(if words(scanner.rest_of_line()).count() == 3 { &mut whole } else { &mut others }) += 1;
    }
    others < MAX_DAMAGED && (10 * others <= whole || (others < whole && whole + others == announced))
}

pub(super) fn read(mut scanner: Scanner<'_>) -> Result<Graph> {
    scanner.has_line(COMMENT);
    if announced(&mut scanner.clone()).is_none() {
        return Err(scanner.error("expected a header: the numbers of vertices and edges"));
    }
    let (vertices, announced) = read_sizes(&mut scanner)?;
    let mut edges = Vec::with_capacity(announced.min(scanner.left() / 6));
    while scanner.has_line(COMMENT) {
        edges.push(read_numbered_edge(&mut scanner, vertices, true)?);
    }
    check_count(&scanner, announced, edges.len())?;
    Ok(Graph::new(Names::Numbered(vertices), edges))
}
