//! A JSON array of records as a stream of JSON Lines, so that it need not fit in memory. The records are checked later.

use std::io::{self, BufRead, Read};

/// Whether `head` opens an array whose first item is an object with a key.
pub(super) fn starts_array(head: &[u8]) -> bool {
    head.iter().filter(|byte| !byte.is_ascii_whitespace()).take(3).eq(b"[{\"")
}

pub(super) struct ArrayLines<R> {
    stream: R,
    /// The open brackets and braces, the array's own included.
    depth: usize,
    has_closed: bool,
    is_in_string: bool,
    is_escaped: bool,
    /// Indentation is dropped.
    is_indenting: bool,
}

impl<R: BufRead> ArrayLines<R> {
    pub fn new(stream: R) -> Self {
        Self {
            stream,
            depth: 0,
            has_closed: false,
            is_in_string: false,
            is_escaped: false,
            is_indenting: true,
        }
    }
}

impl<R: BufRead> Read for ArrayLines<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut written = 0;
        while written == 0 && !out.is_empty() {
            let bytes = self.stream.fill_buf()?;
            if bytes.is_empty() {
                let cut_short = || io::Error::other("the JSON array is never closed; is the file cut short?");
                return if self.depth == 0 { Ok(0) } else { Err(cut_short()) };
            }
            let (bytes, mut at) = (&bytes[..bytes.len().min(out.len())], 0);
            while at < bytes.len() {
                if self.is_in_string && !self.is_escaped {
                    let plain = memchr::memchr3(b'"', b'\\', b'\n', &bytes[at..]).unwrap_or(bytes.len() - at);
                    out[written..][..plain].copy_from_slice(&bytes[at..][..plain]);
                    (at, written) = (at + plain, written + plain);
                }
                let Some(&byte) = bytes.get(at) else { break };
                at += 1;
                let was_indenting = std::mem::take(&mut self.is_indenting);
                out[written] = match byte {
                    // Still not allowed in a string, and no longer the end of a record.
                    b'\n' if self.is_in_string => b'\r',
                    _ if self.is_in_string => {
                        self.is_in_string = self.is_escaped || byte != b'"';
                        self.is_escaped = !self.is_escaped && byte == b'\\';
                        byte
                    }
                    b' ' | b'\t' | b'\r' | b'\n' => {
                        self.is_indenting = true;
                        if was_indenting || self.depth < 2 {
                            continue;
                        }
                        b' '
                    }
                    b'[' if self.depth == 0 && !self.has_closed => {
                        self.depth = 1;
                        continue;
                    }
                    _ if self.depth == 0 => {
                        return Err(io::Error::other("this is not one JSON array of records"));
                    }
                    b',' if self.depth == 1 => b'\n',
                    b']' if self.depth == 1 => {
                        (self.depth, self.has_closed) = (0, true);
                        b'\n'
                    }
                    _ => {
                        self.is_in_string = byte == b'"';
                        self.depth += usize::from(matches!(byte, b'[' | b'{'));
                        self.depth -= usize::from(matches!(byte, b']' | b'}') && self.depth > 1);
                        byte
                    }
                };
                written += 1;
            }
            self.stream.consume(at);
        }
        Ok(written)
    }
}
