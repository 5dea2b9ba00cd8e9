//! Finds and reads the files of a profile.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::saved::{Begin, End, Record};
use crate::tally::Tally;
use crate::trace::{Event, Lines, Parser, line};

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
/// How a report's table begins. Saved beside the profiles, it must not pass for a `-c` table.
pub const REPORT_TITLE: &str = "strace-profile report of ";
/// How much of a file [`is_profile`] looks at.
const SNIFFED_BYTES: u64 = 1 << 16;

/// Why a path could not be loaded.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: String,
}

impl Error {
    fn new(path: &Path, cause: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }
}

/// What one rank did in one run.
#[derive(Debug, Clone)]
pub struct Trace {
    pub path: PathBuf,
    /// The other files of the same `strace -ff`.
    pub joined: Vec<PathBuf>,
    /// Its position in the file, since profiles can be joined with `cat`.
    pub part: usize,
    pub rank: Option<u32>,
    /// `None` for a trace that `run` did not make.
    pub begin: Option<Begin>,
    pub end: Option<End>,
    /// The first timestamp, in nanoseconds.
    pub first_time: Option<u64>,
    pub tally: Tally,
}

impl Trace {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.path).chain(&self.joined)
    }
}

/// Whether `path` is a saved profile or strace's output, or a folder with one somewhere below.
/// Only the start of each file is read.
pub fn is_profile(path: impl AsRef<Path>) -> bool {
    let looks_traced = |file: &PathBuf| {
        let mut start = Vec::new();
        let read =
            File::open(file).and_then(|file| file.take(SNIFFED_BYTES).read_to_end(&mut start));
        read.is_ok()
            && (Record::starts(&start)
                || read_stream(file, &start[..], &mut |_, _| {})
                    .is_ok_and(|found| !found.is_empty()))
    };
    let mut files = Vec::new();
    find_files(path.as_ref(), &mut HashSet::new(), &mut files).is_ok()
        && files.iter().any(looks_traced)
}

/// Regular files at or below `path`, in name order, each once however many links lead to it.
fn find_files(
    path: &Path,
    seen: &mut HashSet<PathBuf>,
    files: &mut Vec<PathBuf>,
) -> Result<(), Error> {
    let fail = |error: io::Error| Error::new(path, error);
    if !seen.insert(path.canonicalize().map_err(fail)?) {
        return Ok(());
    }
    if path.is_file() {
        files.push(path.to_owned());
    } else if path.is_dir() {
        let entries: io::Result<Vec<_>> = fs::read_dir(path).map_err(fail)?.collect();
        let mut entries = entries.map_err(fail)?;
        entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries
            .iter()
            .map(fs::DirEntry::path)
            .filter(|entry| entry.exists())
        {
            find_files(&entry, seen, files)?;
        }
    }
    Ok(())
}

/// Every trace under `paths`. Each path must hold one; other files in a folder earn a note.
pub fn load(paths: &[&Path], notes: &mut Vec<String>) -> Result<Vec<Trace>, Error> {
    let mut traces = Vec::new();
    let mut seen = HashSet::new();
    for &path in paths {
        let mut files = Vec::new();
        if path.is_file() || path.is_dir() {
            let known = seen.len();
            find_files(path, &mut seen, &mut files)?;
            if files.is_empty() && (seen.len() == known || path_was_loaded(path, &traces)) {
                continue;
            }
        } else {
            files.push(path.to_owned());
        }
        let (before, mut others) = (traces.len(), Vec::new());
        for file in &files {
            let found = read(file, &mut |_, _| {})?;
            if found.is_empty() {
                others.push(file);
            }
            traces.extend(found);
        }
        if traces.len() == before {
            return Err(Error::new(path, why_empty(path)));
        }
        if let Some(first) = others.first() {
            let (count, first) = (others.len(), first.display());
            notes.push(format!(
                "files passed over for holding no syscalls: {count}, such as {first}"
            ));
        }
    }
    Ok(traces)
}

fn path_was_loaded(path: &Path, traces: &[Trace]) -> bool {
    traces.iter().any(|trace| trace.path.starts_with(path))
}

fn why_empty(path: &Path) -> &'static str {
    let mut start = [0; 2];
    if path.is_file() {
        // An unreadable or shorter file gets the general message.
        let _ = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    }
    match start {
        _ if path.is_dir() => "no profile or strace output in this folder",
        [0x1f, 0x8b] | [0x28, 0xb5] | [0xfd, b'7'] | [b'B', b'Z'] => {
            "this file is compressed; unpack it, or pipe it in and give - as the path"
        }
        [0xff, 0xfe] | [0xfe, 0xff] => {
            "this file is UTF-16; convert it with iconv -f utf-16 -t utf-8"
        }
        _ => "no syscalls found; expected a profile, strace's lines or its -c table",
    }
}

/// The traces in one file, or on standard input for `-`. `observe` gets each event with its part.
pub fn read(path: &Path, observe: &mut impl FnMut(usize, Event<'_>)) -> Result<Vec<Trace>, Error> {
    if path == Path::new("-") {
        return read_stream(path, io::stdin().lock(), observe);
    }
    let file = File::open(path).map_err(|error| match error.kind() {
        io::ErrorKind::PermissionDenied => Error::new(
            path,
            "permission denied; profiles are private to the user who made them, who can share them with chmod",
        ),
        _ => Error::new(path, error),
    })?;
    read_stream(path, file, observe)
}

pub fn read_stream(
    path: &Path,
    mut input: impl Read,
    observe: &mut impl FnMut(usize, Event<'_>),
) -> Result<Vec<Trace>, Error> {
    let mut reader = Reader::default();
    let mut lines = Lines::default();
    let mut chunk = vec![0; 1 << 17];
    while reader.fault.is_none() {
        match input.read(&mut chunk) {
            Ok(0) => break,
            Ok(length) => lines.feed(&chunk[..length], |line| reader.line(path, line, observe)),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(Error::new(path, error)),
        }
    }
    if let Some(line) = lines.rest() {
        reader.line(path, line::without_cut_string(line), observe);
    }
    reader.close_part(path);
    match reader.fault {
        Some(cause) => Err(Error::new(path, cause)),
        None => Ok(reader.traces),
    }
}

#[derive(Default)]
struct Reader {
    traces: Vec<Trace>,
    line_number: u64,
    fault: Option<String>,
    part: usize,
    begin: Option<Begin>,
    summary: Option<Tally>,
    end: Option<End>,
    parser: Parser,
    is_report: bool,
}

impl Reader {
    fn line(&mut self, path: &Path, line: &[u8], observe: &mut impl FnMut(usize, Event<'_>)) {
        self.line_number += 1;
        let line = line.strip_prefix(UTF8_MARK).unwrap_or(line);
        self.is_report |= self.begin.is_none() && line.starts_with(REPORT_TITLE.as_bytes());
        match Record::parse(line.trim_ascii_start()) {
            None if self.is_report => {}
            None => self
                .parser
                .line(line, &mut |event| observe(self.part, event)),
            Some(Ok(Record::Begin(begin))) => {
                self.close_part(path);
                self.parser = Parser::hiding(begin.hidden.clone());
                self.begin = Some(begin);
                self.is_report = false;
            }
            Some(Ok(Record::Summary(tally))) => self.summary = Some(tally),
            Some(Ok(Record::End(end))) => self.end = Some(end),
            Some(Err(cause)) => {
                self.fault
                    .get_or_insert(format!("line {}: {cause}", self.line_number));
            }
        }
    }

    fn close_part(&mut self, path: &Path) {
        let trace = Trace {
            path: path.to_owned(),
            joined: Vec::new(),
            part: self.part,
            rank: self.begin.as_ref().map(|begin| begin.rank),
            begin: self.begin.take(),
            end: self.end.take(),
            first_time: self.parser.first_time(),
            tally: self.summary.take().unwrap_or_else(|| self.parser.tally()),
        };
        self.part += 1;
        // Under a filter, a rank that ended or marked a phase without one such call is a finding.
        let ran = trace.end.is_some() || trace.tally.sections.len() > 1;
        if ran || trace.tally.has_calls() {
            self.traces.push(trace);
        }
    }
}
