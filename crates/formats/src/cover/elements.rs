//! A list of elements as people and programs write it: `a b`, `a, b`, `{1,2}` or `['a', 'b']`.

/// What stands between two elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    Blank,
    /// A comma or a semicolon, so that an element may have blanks.
    Comma,
    Either,
}

/// The list without the braces or square brackets around all of it.
pub(super) fn unwrapped(list: &[u8]) -> &[u8] {
    match list.trim_ascii() {
        whole @ ([b'{', inner @ .., b'}'] | [b'[', inner @ .., b']'])
            if closing(whole) == Some(inner.len() + 1) =>
        {
            inner.trim_ascii()
        }
        b"set()" => b"",
        bare => bare,
    }
}

/// The place of the bracket that closes the one at the start, among brackets of its kind.
pub(super) fn closing(text: &[u8]) -> Option<usize> {
    /// Past this an opening bracket within a name is taken for a letter, so that many of them cost little.
    const MAX_INNER_BYTES: usize = 1 << 10;
    let (open, mut depth) = (*text.first()?, 0);
    let close = b")]}"[b"([{".iter().position(|&bracket| bracket == open)?];
    let reach =
        if text.ends_with(&[close]) && open != b'(' { text.len() } else { text.len().min(MAX_INNER_BYTES) };
    memchr::memchr2_iter(open, close, &text[..reach]).find(|&place| {
        depth += if text[place] == open { 1 } else { -1 };
        depth == 0
    })
}

/// The elements as they are written. A separator in brackets or quotation marks belongs to its element.
pub(super) fn split(mut rest: &[u8], separator: Separator) -> impl Iterator<Item = &[u8]> {
    let separates = move |byte: u8| match byte {
        b',' | b';' => separator != Separator::Blank,
        _ => byte <= b' ' && separator != Separator::Comma,
    };
    let mut has_open_bracket = false;
    std::iter::from_fn(move || {
        rest = &rest[rest.iter().position(|&byte| byte > b' ' && !separates(byte))?..];
        let is_quoted = matches!(rest[0], b'"' | b'\'');
        let closes = |&end: &usize| rest.get(end + 2).is_none_or(|&next| next <= b' ' || separates(next));
        let mut end = is_quoted
            .then(|| memchr::memchr(rest[0], &rest[1..]))
            .flatten()
            .filter(closes)
            .map_or(0, |end| end + 2);
        while end < rest.len() && !separates(rest[end]) {
            if !has_open_bracket && b"([{".contains(&rest[end]) {
                let length = closing(&rest[end..]);
                has_open_bracket = length.is_none();
                end += length.unwrap_or(0);
            }
            end += 1;
        }
        let (element, after) = rest.split_at(end);
        rest = after;
        Some(element.trim_ascii_end())
    })
}

pub(super) fn unquoted(element: &[u8]) -> &[u8] {
    match element {
        [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] if !inner.is_empty() => inner,
        _ => element,
    }
}
