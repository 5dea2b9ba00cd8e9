//! Bytes to lines: gzip, UTF-16, any line end, and the limits on size.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use anyhow::{Result, bail};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

/// Applies to a file as stored, and again to its unpacked text.
const MAX_FILE_BYTES: u64 = 1 << 30;
/// A file that starts as a record may be this large, if all the rest is a map's links.
const MAX_MAP_BYTES: u64 = 4 << 30;
const RECORD_START: &str = r#"{"type":"run","#;
pub const LINKS_START: &str = r#"{"type":"links","#;
const SIZES_START: &str = r#"{"type":"link_sizes","#;
/// A record's row is one line, and holds every rank's samples under `--samples`.
const MAX_LINE_BYTES: usize = 64 << 20;
const HEAD_BYTES: u64 = 512;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
/// A log can have zero bytes in it, where two jobs wrote to it at once.
const TITLE_MARKS: [&str; 3] = ["# OSU", "# nThread", "MPI Benchmarks"];
const SUMMARY_MARKS: [&str; 2] = [
    r#"<meta name="generator" content="osu-lab "#,
    r#"<testsuite name="osu-lab check""#,
];

fn check_size(bytes: u64, limit: u64) -> Result<()> {
    if bytes > limit {
        bail!("larger than the limit of {} GiB a file", limit >> 30);
    }
    Ok(())
}

pub struct Line<'a> {
    pub text: Cow<'a, str>,
    /// Counts from 1.
    pub number: usize,
    /// False for a last line without a line end, which may have been cut.
    pub ended: bool,
}

pub struct Lines<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    line: Vec<u8>,
    number: usize,
    bytes: u64,
    /// Those of them that were a map's links, in a file that may have many.
    link_bytes: Option<u64>,
    after_return: bool,
    /// Whether the input starts as no text does.
    pub binary: bool,
    /// Whether it is a report or a JUnit file of osu-lab. Those quote the failures of earlier
    /// runs, and often lie beside the results.
    pub is_own_summary: bool,
    /// Whether any line so far ended in a carriage return.
    pub saw_return: bool,
    /// Whether a gzip stream stopped before its end.
    pub cut_archive: bool,
}

/// The first bytes of `input`, and a reader that still starts with them.
fn peek<'a>(
    mut input: impl Read + 'a,
    cut_archive: &mut bool,
) -> io::Result<(Vec<u8>, Box<dyn Read + 'a>)> {
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    match input.by_ref().take(HEAD_BYTES).read_to_end(&mut head) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => *cut_archive = true,
        other => _ = other?,
    }
    Ok((head.clone(), Box::new(Cursor::new(head).chain(input))))
}

/// Without a byte-order mark, UTF-16 shows in the zero half of nearly every character.
fn utf16(head: &[u8]) -> Option<&'static Encoding> {
    let share = |low: usize| {
        let ascii = |pair: &&[u8]| pair[low] != 0 && pair[1 - low] == 0;
        head.chunks_exact(2).filter(ascii).count() * 3 > head.len()
    };
    match head {
        [0xff, 0xfe, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] => Some(UTF_16BE),
        _ if !head.contains(&0) => None,
        _ if share(0) => Some(UTF_16LE),
        _ if share(1) => Some(UTF_16BE),
        _ => None,
    }
}

impl<'a> Lines<'a> {
    pub fn new(input: impl Read + 'a) -> Result<Self> {
        let mut cut_archive = false;
        let (mut head, mut input) = peek(input, &mut cut_archive)?;
        if head.starts_with(GZIP_MAGIC) {
            (head, input) = peek(MultiGzDecoder::new(input), &mut cut_archive)?;
        }
        let encoding = utf16(&head);
        if encoding.is_some() {
            input = Box::new(
                DecodeReaderBytesBuilder::new()
                    .encoding(encoding)
                    .build(input),
            );
        }
        let is_in_head = |mark: &&str| memchr::memmem::find(&head, mark.as_bytes()).is_some();
        Ok(Self {
            input: BufReader::new(input),
            line: Vec::new(),
            number: 0,
            bytes: 0,
            link_bytes: head.starts_with(RECORD_START.as_bytes()).then_some(0),
            after_return: false,
            binary: encoding.is_none() && head.contains(&0) && !TITLE_MARKS.iter().any(is_in_head),
            is_own_summary: SUMMARY_MARKS.iter().any(is_in_head),
            saw_return: false,
            cut_archive,
        })
    }

    /// Of the whole file, as it is stored.
    pub fn check_file_size(&self, bytes: u64) -> Result<()> {
        check_size(
            bytes,
            self.link_bytes.map_or(MAX_FILE_BYTES, |_| MAX_MAP_BYTES),
        )
    }

    pub fn next(&mut self) -> Result<Option<Line<'_>>> {
        self.line.clear();
        self.number += 1;
        let ended = self.fill_line()?;
        if !ended && self.line.is_empty() {
            return Ok(None);
        }
        let bytes = self
            .line
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&self.line);
        let text = match str::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(_) => WINDOWS_1252.decode_without_bom_handling(bytes).0,
        };
        Ok(Some(Line {
            text,
            number: self.number,
            ended,
        }))
    }

    /// Gives whether a line end was reached.
    fn fill_line(&mut self) -> Result<bool> {
        loop {
            let chunk = match self.input.fill_buf() {
                Ok([]) => return Ok(false),
                Ok(chunk) => chunk,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    self.cut_archive = true;
                    return Ok(false);
                }
                Err(error) => return Err(error.into()),
            };
            let start = usize::from(std::mem::take(&mut self.after_return) && chunk[0] == b'\n');
            let end = memchr::memchr2(b'\n', b'\r', &chunk[start..]).map(|at| start + at);
            self.line
                .extend_from_slice(&chunk[start..end.unwrap_or(chunk.len())]);
            self.after_return = end.is_some_and(|end| chunk[end] == b'\r');
            self.saw_return |= self.after_return;
            let used = end.map_or(chunk.len(), |end| end + 1);
            self.input.consume(used);
            self.bytes += used as u64;
            let starts = |start: &&str| self.line.starts_with(start.as_bytes());
            if let Some(bytes) = self
                .link_bytes
                .as_mut()
                .filter(|_| [LINKS_START, SIZES_START].iter().any(starts))
            {
                *bytes += used as u64;
            }
            self.check_file_size(self.bytes)?;
            check_size(self.bytes - self.link_bytes.unwrap_or(0), MAX_FILE_BYTES)?;
            if self.line.len() > MAX_LINE_BYTES {
                bail!(
                    "line {} is longer than the limit of {} MiB",
                    self.number,
                    MAX_LINE_BYTES >> 20
                );
            }
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}
