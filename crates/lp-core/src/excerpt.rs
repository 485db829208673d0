//! The user's text in a message.

/// A piece of the user's input in quotes, cut short enough for a message.
pub fn excerpt(piece: impl AsRef<[u8]>) -> String {
    const LONGEST: usize = 40;
    let piece = piece.as_ref();
    let shown = String::from_utf8_lossy(&piece[..piece.len().min(LONGEST)]);
    format!("\"{shown}{}\"", if piece.len() > LONGEST { "…" } else { "" })
}
