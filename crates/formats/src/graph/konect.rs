//! The first line of a KONECT edge list, such as `% bip unweighted`. A time may follow each edge's weight.

use super::{Edge, Names};
use crate::names::Interner;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Banner {
    OneMode,
    /// Each column numbers its own vertices, so that `1 1` is no loop.
    Bipartite,
}

impl Banner {
    pub fn of(text: &[u8]) -> Option<Self> {
        let mut words =
            text.trim_ascii_start().strip_prefix(b"%")?.trim_ascii_start().split(u8::is_ascii_whitespace);
        match words.next()? {
            b"bip" => Some(Self::Bipartite),
            b"sym" | b"asym" => Some(Self::OneMode),
            _ => None,
        }
    }
}

/// Gives the two sides vertices of their own, called `L1` and `R1`.
pub(super) fn part_sides(vertices: &Names, edges: &mut [Edge]) -> Names {
    let (mut parted, mut numbers) = (Interner::default(), vec![[None; 2]; vertices.count()]);
    for (u, v, _) in edges {
        for (side, vertex) in [u, v].into_iter().enumerate() {
            let name = || format!("{}{}", ["L", "R"][side], vertices.get(*vertex as usize));
            *vertex =
                *numbers[*vertex as usize][side].get_or_insert_with(|| parted.number(name().as_bytes()));
        }
    }
    parted.into()
}
