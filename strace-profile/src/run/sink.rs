//! Saves one rank's profile under a name of its own.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use crate::message::say;
use crate::saved::{Begin, End, Record};
use crate::trace::{Lines, Parser};

/// How much of a summary a killed rank can lose.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);

pub struct Sink {
    path: PathBuf,
    file: File,
    begin: Vec<u8>,
    summary: Option<Summary>,
    /// Whether the file holds more than its first record; if not, it is removed.
    has_content: bool,
    failed: bool,
}

struct Summary {
    lines: Lines,
    parser: Parser,
    unsaved_since: Option<Instant>,
}

/// Exclusive creation is atomic on NFS too, and follows no link that someone else has planted.
fn create_private(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)
}

fn explain(path: &Path, error: &io::Error) -> String {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    let remedy = match error.kind() {
        StorageFull | QuotaExceeded | FileTooLarge => {
            "free some space, choose another --out, or save less with --summary or --filter"
        }
        _ => "give --out a folder that this user can write, such as a mounted volume",
    };
    format!("cannot write {}: {error}; {remedy}", path.display())
}

impl Sink {
    pub fn create(folder: &Path, begin: &Begin, summary: bool) -> Result<Self> {
        let fail = |error| anyhow!(explain(folder, &error));
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)
            .map_err(fail)?;
        let launch = begin.launch.as_ref().map_or("run", |digest| &digest[8..]);
        let mut number = begin.started_unix_us;
        let (file, path) = loop {
            let path = folder.join(format!("{launch}-rank{}-{number}.strace", begin.rank));
            match create_private(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                result => break (result.map_err(fail)?, path),
            }
        };
        let mut sink = Self {
            path,
            file,
            begin: Record::Begin(begin.clone()).to_line(),
            summary: summary.then(|| Summary {
                lines: Lines::default(),
                parser: Parser::hiding(begin.hidden.clone()),
                unsaved_since: None,
            }),
            has_content: false,
            failed: false,
        };
        // A network file system reports a full disk only on closing, hence the clone.
        (sink
            .file
            .write_all(&sink.begin)
            .and_then(|()| close(sink.file.try_clone()?)))
        .map_err(fail)?;
        Ok(sink)
    }

    pub fn write(&mut self, text: &[u8]) {
        if let Some(summary) = &mut self.summary {
            summary
                .lines
                .feed(text, |line| summary.parser.line(line, &mut |_| {}));
            summary.unsaved_since.get_or_insert_with(Instant::now);
        } else if !self.failed {
            // A write that fails may have saved its first lines.
            self.has_content = true;
            let result = self.file.write_all(text);
            self.settle(result);
        }
    }

    /// Returns the time until the next checkpoint, if one is needed.
    pub fn checkpoint_if_due(&mut self) -> Option<Duration> {
        let waited = self.summary.as_ref()?.unsaved_since?.elapsed();
        if waited >= CHECKPOINT_INTERVAL {
            self.checkpoint();
        }
        CHECKPOINT_INTERVAL.checked_sub(waited)
    }

    pub fn checkpoint(&mut self) {
        if (self.summary.as_ref()).is_some_and(|summary| summary.unsaved_since.is_some()) {
            self.save_summary(b"");
        }
    }

    /// Replaces the file in one step, so that a kill leaves the old summary or the new.
    fn save_summary(&mut self, end: &[u8]) {
        let Some(summary) = &mut self.summary else {
            return;
        };
        summary.unsaved_since = None;
        let text = [
            &self.begin,
            &Record::Summary(summary.parser.tally()).to_line(),
            end,
        ]
        .concat();
        let name = self.path.file_name().unwrap_or_default().display();
        let draft = self.path.with_file_name(format!(".{name}"));
        let result = create_private(&draft).and_then(|mut file| {
            file.write_all(&text)?;
            close(file)?;
            fs::rename(&draft, &self.path)
        });
        if result.is_err() {
            let _ = fs::remove_file(&draft);
        }
        self.settle(result);
    }

    /// A failed write is told at once, but the program runs on: its results may be worth more.
    fn settle(&mut self, result: io::Result<()>) {
        match &result {
            Ok(()) => self.has_content = true,
            Err(error) if !self.failed => say("error", explain(&self.path, error)),
            Err(_) => {}
        }
        self.failed = result.is_err();
    }

    /// Returns whether the whole profile was saved.
    pub fn finish(mut self, end: End) -> bool {
        let end = Record::End(end).to_line();
        if self.summary.is_some() {
            self.save_summary(&end);
        } else if !self.failed {
            // The newline ends a line that a killed strace left open.
            let result = self.file.write_all(&[b"\n", &end[..]].concat());
            self.settle(result.and_then(|()| close(self.file.try_clone()?)));
        }
        !self.failed
    }
}

/// Unlike dropping, this reports errors.
fn close(file: File) -> io::Result<()> {
    Ok(nix::unistd::close(file)?)
}

impl Drop for Sink {
    fn drop(&mut self) {
        if !self.has_content {
            let _ = fs::remove_file(&self.path);
        }
    }
}
