//! A square MatrixMarket matrix, each of whose entries is an edge from its row to its column.

use super::{Edge, Graph, Names};
use crate::matrix::market::Header;
use crate::{Content, Result, matrix, message};

pub(super) fn read(content: &Content, text: &str, is_directed: bool) -> Result<Graph> {
    let (file, header) = (content.name(), Header::read(content.name(), text)?);
    if header.rows != header.columns {
        let cause = format!("a graph needs a square matrix, not {} × {}", header.rows, header.columns);
        return Err(content.error(cause));
    }
    let mut edges = if header.is_array {
        written_entries(content, header.mirror.is_some())?
    } else {
        let entries = header.read_entries(file, text.as_bytes(), header.start)?.concat();
        header.check_count(file, entries.len())?;
        entries
    };
    match (header.mirror, is_directed) {
        (Some(sign), true) => {
            let written = edges.len();
            edges.extend_from_within(..);
            edges[written..].iter_mut().for_each(|edge| *edge = (edge.1, edge.0, sign * edge.2));
        }
        (Some(-1.0), false) => {
            return Err(
                content.error(message!("a skew-symmetric matrix is a graph only with <directed=true>"))
            );
        }
        _ => {}
    }
    let has_both_triangles =
        edges.iter().any(|edge| edge.0 < edge.1) && edges.iter().any(|edge| edge.0 > edge.1);
    let mut graph = Graph::new(Names::Numbered(header.rows), edges);
    if has_both_triangles && !is_directed {
        graph.notices.push("each entry is an edge, so entries on both sides of the diagonal add up".into());
    }
    Ok(graph)
}

/// The entries of an array that are not zero; of a mirrored one, those from the diagonal down.
fn written_entries(content: &Content, is_mirrored: bool) -> Result<Vec<Edge>> {
    let options = matrix::Options { format: Some(matrix::Format::Mtx), ..Default::default() };
    let matrix = matrix::read(content, &options)?.matrix;
    let (mut edges, mut entries) = (Vec::new(), vec![0.0; matrix.columns()]);
    for row in 0..matrix.rows() as u32 {
        matrix.copy_row(row as usize, &mut entries);
        let all = (0..).zip(&entries).map(|(column, &weight)| (row, column, weight));
        edges.extend(all.filter(|&(_, column, weight)| weight != 0.0 && (column <= row || !is_mirrored)));
    }
    Ok(edges)
}
