//! The user's text in a message.

/// A piece of the user's input in quotes, short enough for a message. A long one loses its middle, since paths and
/// tests' ids differ at their ends.
pub fn excerpt(piece: impl AsRef<[u8]>) -> String {
    const END_BYTES: usize = 100;
    let (piece, text) = (piece.as_ref(), String::from_utf8_lossy);
    if piece.len() <= 2 * END_BYTES {
        return format!("\"{}\"", text(piece));
    }
    let (start, end) = (text(&piece[..END_BYTES]), text(&piece[piece.len() - END_BYTES..]));
    // The cuts may fall within a character.
    format!("\"{}…{}\"", start.trim_end_matches('\u{fffd}'), end.trim_start_matches('\u{fffd}'))
}

#[test]
fn a_long_name_keeps_both_ends() {
    let name = "tests/integration/test_checkout.py::TestBasket::test_discount[17]";
    assert_eq!(excerpt(name), format!("\"{name}\""));
    let shown = excerpt(format!("a{}z", "é".repeat(500)));
    assert_eq!(shown, format!("\"a{0}…{0}z\"", "é".repeat(49)));
}
