//! Cuts a stream of chunks into lines.

/// Room for the largest summary record.
const LONGEST_LINE: usize = 24 << 20;
/// Of a longer line only this much of each end is kept: the name is at one, the result at the other.
const KEPT_END: usize = 1 << 16;

#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
}

impl Lines {
    /// Calls `each` for every line that `chunk` completes, without its line end.
    pub fn feed(&mut self, chunk: &[u8], mut each: impl FnMut(&[u8])) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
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
