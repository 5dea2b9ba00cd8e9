//! Cuts a stream of chunks into lines.

use std::borrow::Cow;

/// Room for the largest summary record.
const LONGEST_LINE: usize = 24 << 20;
/// Of a longer line only this much of each end is kept: the name is at one, the result at the other.
const KEPT_END: usize = 1 << 16;

#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
}

impl Lines {
    /// Calls `each` for every line that `chunk` completes, without its last byte.
    pub fn feed(&mut self, chunk: &[u8], mut each: impl FnMut(&[u8])) {
        let mut start = 0;
        // strace escapes a carriage return, so a bare one is a line end or a progress bar's.
        for end in memchr::memchr2_iter(b'\n', b'\r', chunk) {
            if chunk[end..].starts_with(b"\r\n") {
                continue;
            }
            if self.partial.is_empty() {
                each(&chunk[start..end]);
            } else {
                self.partial.extend_from_slice(&chunk[start..end]);
                each(&self.partial);
                self.partial.clear();
            }
            start = end + 1;
        }
        self.partial.extend_from_slice(&chunk[start..]);
        if self.partial.len() > LONGEST_LINE {
            self.partial.drain(KEPT_END..self.partial.len() - KEPT_END);
        }
    }

    /// The last line, if nothing ended it.
    pub fn rest(&self) -> Option<&[u8]> {
        (!self.partial.is_empty()).then_some(&self.partial)
    }
}

/// The line without a terminal's colours or a web page's no-break spaces. strace's own text is
/// ASCII, so nothing of it is lost.
pub fn plain(line: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr2(0x1b, 0xc2, line).is_none() {
        return line.into();
    }
    let (mut rest, mut text) = (line, Vec::new());
    loop {
        rest = match rest {
            [] => return text.into(),
            [0x1b, b'[', code @ ..] => {
                let length = code.iter().position(|byte| !(b' '..b'@').contains(byte));
                &code[length.map_or(code.len(), |length| length + 1)..]
            }
            [0xc2, 0xa0, rest @ ..] => {
                text.push(b' ');
                rest
            }
            [byte, rest @ ..] => {
                text.push(*byte);
                rest
            }
        };
    }
}
