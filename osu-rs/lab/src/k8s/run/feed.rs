//! Lines that come from a pod through kubectl, and go on where a connection dropped.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::{fs, thread};

use anyhow::Result;
use tempfile::NamedTempFile;

use super::kubectl::{Kubectl, Running, complaint};

/// A pod's lines, and how far they have been read.
enum Source {
    /// A kubelet rotates a log, so a line is known by its time and not by its place. A connection
    /// starts at the second of the last one, and standard output and error are not quite in order.
    Log {
        last_time: String,
        /// A hash of each line with its time.
        seen: HashSet<u64>,
    },
    File {
        path: &'static str,
        bytes: u64,
    },
}

pub enum News {
    Line(String),
    Nothing,
    /// With kubectl's error, after which another try may work.
    Closed(Result<()>),
}

pub struct Feed<'a> {
    kubectl: &'a Kubectl,
    pub pod: String,
    source: Source,
    connection: Option<(Running, Receiver<Vec<u8>>, NamedTempFile)>,
}

impl<'a> Feed<'a> {
    pub fn log(kubectl: &'a Kubectl, launcher: &str) -> Self {
        let source = Source::Log {
            last_time: String::new(),
            seen: HashSet::new(),
        };
        Self::new(kubectl, launcher, source)
    }

    pub fn file(kubectl: &'a Kubectl, worker: &str, path: &'static str) -> Self {
        Self::new(kubectl, worker, Source::File { path, bytes: 0 })
    }

    fn new(kubectl: &'a Kubectl, pod: &str, source: Source) -> Self {
        Self {
            kubectl,
            pod: pod.to_owned(),
            source,
            connection: None,
        }
    }

    pub fn is_log(&self) -> bool {
        matches!(self.source, Source::Log { .. })
    }

    pub fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    /// Replaces the connection. One that does not `follow` closes after the last line so far.
    pub fn connect(&mut self, follow: bool) -> Result<()> {
        let mut command;
        match &self.source {
            Source::Log { last_time, .. } => {
                command = self.kubectl.command(&[
                    "logs",
                    "--container=launcher",
                    "--timestamps",
                    &self.pod,
                ]);
                command.args(follow.then_some("--follow"));
                command.args((!last_time.is_empty()).then(|| format!("--since-time={last_time}")));
            }
            Source::File { path, bytes } => {
                let script = match follow {
                    true => r#"exec tail -c "+$0" --follow=name --retry "$1" 2>/dev/null"#,
                    false => r#"[ ! -e "$1" ] || exec tail -c "+$0" "$1""#,
                };
                command = self
                    .kubectl
                    .command(&["exec", &self.pod, "--container=worker", "--"]);
                command.args(["sh", "-c", script, &(*bytes + 1).to_string(), path]);
            }
        }
        let errors = NamedTempFile::new()?;
        command.stdout(Stdio::piped()).stderr(errors.reopen()?);
        let mut child = Running(command.spawn()?);
        let mut input = BufReader::new(child.0.stdout.take().expect("it is piped"));
        // A line with samples can have tens of megabytes.
        let (sender, lines) = mpsc::sync_channel(16);
        thread::spawn(move || {
            let mut line = Vec::new();
            // A line without its end was cut by the connection, and will come again.
            while input.read_until(b'\n', &mut line).is_ok()
                && line.pop() == Some(b'\n')
                && sender.send(std::mem::take(&mut line)).is_ok()
            {}
        });
        self.connection = Some((child, lines, errors));
        Ok(())
    }

    /// It does not wait.
    pub fn next(&mut self) -> Result<News> {
        while let Some((child, lines, errors)) = &mut self.connection {
            match lines.try_recv() {
                Ok(line) => {
                    if let Some(line) = self.source.take(&line) {
                        return Ok(News::Line(line));
                    }
                }
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => {
                    let (status, said) = (child.0.wait()?, fs::read(errors.path())?);
                    self.connection = None;
                    let failure = (!status.success()).then(|| complaint(status, &said));
                    return Ok(News::Closed(failure.map_or(Ok(()), Err)));
                }
            }
        }
        Ok(News::Nothing)
    }
}

impl Source {
    /// `None` for a line that an earlier connection has brought.
    fn take(&mut self, line: &[u8]) -> Option<String> {
        let text = String::from_utf8_lossy(line);
        match self {
            Self::File { bytes, .. } => {
                *bytes += line.len() as u64 + 1;
                Some(text.into_owned())
            }
            Self::Log { last_time, seen } => {
                if !seen.insert(seen.hasher().hash_one(line)) {
                    return None;
                }
                let is_time = |word: &str| word.starts_with('2') && word.contains('T');
                let stamped = text.split_once(' ').filter(|(time, _)| is_time(time));
                let (time, rest) = stamped.unwrap_or(("", &text));
                // The times have a fixed width, so they compare as text.
                *last_time = time.max(last_time).to_owned();
                Some(rest.to_owned())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_goes_on_after_its_last_line_even_if_its_start_is_gone() {
        let mut log = Source::Log {
            last_time: String::new(),
            seen: HashSet::new(),
        };
        let mut connection = |lines: &str| {
            let taken = lines
                .split(',')
                .filter_map(|line| log.take(line.as_bytes()));
            String::from_iter(taken)
        };
        assert_eq!(connection("2T1 a,2T3 b,2T2 c,2T4 d"), "abcd");
        assert_eq!(connection("2T2 c,2T4 d,2T4 e,2T5 f"), "ef");
        assert_eq!(connection("2T7 g,2T6 h"), "gh");
        assert_eq!(connection("2T7 g,2T6 h"), "");
    }
}
