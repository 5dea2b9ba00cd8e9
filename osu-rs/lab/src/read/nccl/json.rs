//! Finds the JSON of nccl-tests and rccl-tests among a file's lines, as they write it or as a
//! formatter such as jq has spread it out.

use std::mem::take;

use super::document;
use super::rccl_list::Entry;
use super::run::Run;
use crate::data::{Log, Table};
use crate::read::text::{Line, Reader};

/// How nccl-tests' document starts, also with its keys sorted.
const DOCUMENT_STARTS: [&str; 2] = ["{\"version\"", "{\"args\""];
const ENTRY_START: &str = "{\"numCycle\"";

#[derive(Default)]
pub struct JsonReader {
    runs: Vec<Run>,
    /// Whether the line before was a lone `{`.
    follows_brace: bool,
    /// An object with a line for each key: its text so far, and the keys' indentation.
    spread: Option<(String, usize)>,
    /// Whether a `[` has come, and no entry yet.
    follows_bracket: bool,
    /// Whether the latest run is one of rccl-tests that may get more entries.
    takes_entries: bool,
    /// Whether those are in a list, which has to end. Some versions write no list.
    is_in_list: bool,
    last_line: usize,
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_ascii_start().len()
}

impl JsonReader {
    /// Gives whether `line` holds a document or entries.
    fn objects(&mut self, line: Line<'_>) -> bool {
        let text = line.text;
        if text.contains(ENTRY_START) {
            for (start, _) in text.match_indices(ENTRY_START) {
                self.follows_bracket |= text[..start].ends_with('[');
                self.entry(&text[start..], line);
            }
            self.is_in_list &= !text.trim_end().ends_with(']');
            return true;
        }
        let starts = DOCUMENT_STARTS.iter().filter_map(|start| text.find(start));
        let start = text.contains("\"env\"").then(|| starts.min()).flatten();
        let run = start.and_then(|start| document::read(&text[start..], line.number));
        run.map(|run| self.begin(run)).is_some()
    }

    fn begin(&mut self, run: Run) {
        self.end_entries();
        self.runs.push(run);
    }

    fn end_entries(&mut self) {
        self.takes_entries = false;
        if let (true, Some(run)) = (take(&mut self.is_in_list), self.runs.last_mut()) {
            run.failure = Some("its JSON is cut".to_owned());
        }
    }

    fn entry(&mut self, json: &str, line: Line<'_>) {
        let entry = Entry::parse(json);
        let own = entry.as_ref().map(Entry::run);
        let starts_list = take(&mut self.follows_bracket);
        let is_like = |last: &Run| {
            let is_alike =
                |own: &Run| (&own.collective, own.ranks) == (&last.collective, last.ranks);
            own.as_ref().is_none_or(is_alike)
        };
        if starts_list || !self.takes_entries || !self.runs.last().is_some_and(is_like) {
            let is_in_list = starts_list || take(&mut self.is_in_list);
            let mut run = own.unwrap_or_default();
            run.is_rccl = true;
            self.begin(run);
            (self.takes_entries, self.is_in_list) = (true, is_in_list);
        }
        match (entry, self.runs.last_mut()) {
            (Some(entry), Some(run)) => entry.add_to(run),
            (None, Some(run)) => run.flaws.add(line),
            (_, None) => {}
        }
    }

    fn end_spread(&mut self, ended: bool) {
        let number = self.last_line;
        if let Some((text, _)) = &self.spread.take() {
            self.objects(Line {
                text,
                number,
                ended,
            });
        }
    }
}

impl Reader for JsonReader {
    fn take(&mut self, line: Line<'_>) -> bool {
        self.last_line = line.number;
        let text = line.text.trim_ascii();
        if let Some((object, depth)) = &mut self.spread {
            let is_inside = indentation(line.text) >= *depth || text.is_empty();
            let is_own = is_inside || text.starts_with('}');
            object.push_str(if is_own { text } else { "" });
            if !is_inside {
                self.end_spread(true);
            }
            if is_own {
                return true;
            }
        }
        let follows_brace = std::mem::replace(&mut self.follows_brace, text == "{");
        if memchr::memchr(b'"', text.as_bytes()).is_none() {
            match text {
                "[" => self.follows_bracket = true,
                "]" => (self.takes_entries, self.is_in_list) = (false, false),
                "{" => {}
                _ => self.follows_bracket = false,
            }
            return false;
        }
        let is_first_key = |start: &&str| text.starts_with(&start[1..]);
        let depth = indentation(line.text);
        if follows_brace
            && depth > 0
            && DOCUMENT_STARTS
                .iter()
                .chain([&ENTRY_START])
                .any(is_first_key)
        {
            self.spread = Some((format!("{{{text}"), depth));
            return true;
        }
        self.objects(line)
    }

    fn runs(&self) -> usize {
        self.runs.len()
    }

    fn give_way(&mut self, _: Line<'_>) {
        self.end_entries();
    }

    fn finish(&mut self, _: &mut Log) -> Vec<Vec<Table>> {
        self.end_spread(false);
        self.end_entries();
        self.runs.drain(..).map(Run::into_tables).collect()
    }
}
