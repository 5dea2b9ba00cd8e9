//! Tells which of a tool's runs a line belongs to, where the lines of several jobs are interleaved.

use std::collections::VecDeque;

use super::prefix::Prefix;

/// Streams that can be open at once. Each line is tried against them all.
const MAX_STREAMS: usize = 64;
/// Lines that can wait for their run.
const MAX_WAITING: usize = 1 << 16;

/// Each way to split `line` into a prefix and a comment without its `#`.
pub fn comments(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let starts = memchr::memchr_iter(b'#', line.as_bytes()).take(4);
    let parts = starts.map(|start| (&line[..start], line[start + 1..].trim_ascii()));
    // A syscall trace quotes what the benchmark printed.
    parts.take_while(|(before, _)| !before.contains("write("))
}

struct Stream {
    /// That of the rank which prints the tables.
    prefix: Prefix,
    /// What the lines of all the job's ranks, and of its launcher, start with.
    job: Prefix,
    run: usize,
}

/// The runs of one tool, of which each stream's latest is open.
pub struct Streams<R> {
    pub runs: Vec<R>,
    /// The latest comes last.
    open: Vec<Stream>,
    /// Lines that tell about a run which has yet to begin, each with how many others began since.
    waiting: VecDeque<(usize, String)>,
}

impl<R> Default for Streams<R> {
    fn default() -> Self {
        Self {
            runs: Vec::new(),
            open: Vec::new(),
            waiting: VecDeque::new(),
        }
    }
}

impl<R: Default> Streams<R> {
    pub fn is_idle(&self) -> bool {
        self.open.is_empty()
    }

    /// The open run of the stream whose lines start like `before`.
    pub fn at(&mut self, before: &str) -> Option<&mut R> {
        let prefix = Prefix::learn(before);
        let stream = self.open.iter().rfind(|stream| stream.prefix == prefix)?;
        Some(&mut self.runs[stream.run])
    }

    /// Begins a run in that stream, and gives it with the lines that waited for it.
    pub fn begin(&mut self, before: &str) -> (&mut R, Vec<String>) {
        let prefix = Prefix::learn(before);
        let job = prefix.without_rank();
        let run = self.runs.len();
        let own = self.end_wait(&job);
        self.open.retain(|stream| stream.prefix != prefix);
        if self.open.len() == MAX_STREAMS {
            self.open.remove(0);
        }
        self.open.push(Stream { prefix, job, run });
        self.runs.push(R::default());
        (&mut self.runs[run], own)
    }

    /// The run, among those that `want` lines, whose printing rank wrote `line`, and the line
    /// without its prefix.
    pub fn printer<'a>(
        &mut self,
        line: &'a str,
        wants: impl Fn(&R) -> bool,
    ) -> Option<(&mut R, &'a str)> {
        let open = self.open.iter().filter(|open| wants(&self.runs[open.run]));
        let fits = open.filter_map(|stream| Some((stream, stream.prefix.strip(line)?)));
        // Every line fits the stream without a prefix.
        let (stream, text) = fits.max_by_key(|(stream, _)| !stream.prefix.is_empty())?;
        Some((&mut self.runs[stream.run], text))
    }

    /// The run of the job that wrote `line`. A job without a prefix counts only `with_bare`.
    pub fn job(&mut self, line: &str, with_bare: bool) -> Option<&mut R> {
        let open = (self.open.iter()).filter(|stream| with_bare || !stream.job.is_empty());
        let fits = open.filter(|stream| stream.job.strip(line).is_some());
        let stream = fits.max_by_key(|stream| !stream.job.is_empty())?;
        Some(&mut self.runs[stream.run])
    }

    /// Keeps `line` for the next run of its job.
    pub fn keep(&mut self, line: &str) {
        if self.waiting.len() == MAX_WAITING {
            self.waiting.pop_front();
        }
        self.waiting.push_back((0, line.to_owned()));
    }

    pub fn waiting(&self) -> impl Iterator<Item = &str> {
        self.waiting.iter().map(|(_, line)| line.as_str())
    }

    /// Another tool has begun a run with `line`.
    pub fn give_way(&mut self, line: &str) {
        self.open.retain(|stream| stream.job.strip(line).is_none());
        if !self.waiting.is_empty() {
            let before = comments(line).next().map_or("", |(before, _)| before);
            self.end_wait(&Prefix::learn(before).without_rank());
        }
    }

    /// Takes the waiting lines of a job that has begun a run.
    fn end_wait(&mut self, job: &Prefix) -> Vec<String> {
        let mut own = Vec::new();
        self.waiting.retain_mut(|(passed, line)| {
            let is_own = job.strip(line).is_some();
            own.extend(is_own.then(|| std::mem::take(line)));
            *passed += 1;
            !is_own && *passed < MAX_STREAMS
        });
        own
    }
}
