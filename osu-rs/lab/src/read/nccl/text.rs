//! What nccl-tests prints, with NCCL's own messages in between.

use std::collections::HashSet;

use super::columns::{Header, Misfit};
use super::run::{Run, collective_of};
use super::signs::{self, Command, Sign};
use super::transport::Message;
use crate::data::{Log, Table};
use crate::read::flaws::resembles_row;
use crate::read::streams::{Streams, comments};
use crate::read::text::{Line, Reader};

const JSON_NOTE: &str = "Writing JSON output to ";

/// A run, and how far its text has got.
#[derive(Default)]
struct Printout {
    run: Run,
    /// That of its latest sign.
    place: u8,
    only_pass: Option<&'static str>,
    header: Option<Header>,
    /// The start of a row that a message interrupted, and its line.
    fragment: Option<(String, usize)>,
    last_width: usize,
}

impl Printout {
    fn is_open(&self) -> bool {
        self.run.out_of_bounds.is_none()
    }

    fn takes_rows(&self) -> bool {
        self.is_open() && self.header.is_some()
    }

    /// Takes the lines that came before the heading.
    fn recall(&mut self, lines: &[String]) {
        let mut commands = Vec::new();
        for line in lines {
            match Message::parse(line) {
                Some(message) => self.note(&message),
                None if line.contains(JSON_NOTE) => self.run.has_twin = true,
                None => commands.extend(Command::parse(line)),
            }
        }
        // A job that lists its whole script first does not show which of the programs this is.
        if let Some(last) = commands.pop()
            && commands
                .iter()
                .all(|other| other.collective == last.collective)
            && let Some(collective) = last.collective
        {
            self.run.collective = Some(collective.to_owned());
            self.run.is_rccl = last.is_rccl;
            self.run.command = Some(last.line);
        }
    }

    fn note(&mut self, message: &Message<'_>) {
        if let Some(fact) = message.fact() {
            let host = self
                .known_host(message.lead)
                .unwrap_or(message.host())
                .to_owned();
            self.run.transport.add(&host, &fact);
        }
    }

    /// The host of the printing rank, if `lead` ends in its name. Only its messages get into rows.
    fn known_host<'a>(&self, lead: &'a str) -> Option<&'a str> {
        let host = &self.run.devices.first()?.host;
        let before = lead.strip_suffix(host)?;
        // `gpu-node1` is not `node1`, whereas `-1node1` is the end of a row.
        let is_whole =
            lead.starts_with(|c: char| c.is_ascii_digit()) && before.trim_end().contains(' ');
        is_whole.then(|| &lead[before.len()..])
    }

    fn sign(&mut self, sign: Sign<'_>) {
        self.place = sign.place().unwrap_or(self.place);
        let run = &mut self.run;
        match sign {
            Sign::Version {
                is_rccl,
                version,
                library,
            } => {
                run.is_rccl = is_rccl;
                run.version = Some(version.to_owned());
                library.into_iter().for_each(|code| run.set_library(code));
            }
            Sign::Program(program) => {
                let named = collective_of(program).or(program.strip_suffix("_perf"));
                if run.collective.as_deref() != named {
                    run.command = None;
                }
                run.collective = named.map(str::to_owned);
            }
            Sign::Options { options, is_rccl } => {
                run.is_rccl |= is_rccl;
                run.options = Some(options);
            }
            Sign::Blocking => run
                .options
                .iter_mut()
                .for_each(|options| options.is_blocking = true),
            Sign::Device(device) => run.devices.push(device),
            Sign::LowerMaximum(bytes) => {
                run.options
                    .iter_mut()
                    .for_each(|options| options.maximum = Some(bytes));
            }
            Sign::Passes(only_pass) => self.only_pass = only_pass,
            Sign::Header(mut header) => {
                if let [pass] = &mut header.passes[..] {
                    *pass = self.only_pass;
                }
                self.header = Some(header);
            }
            Sign::OutOfBounds(count) => run.out_of_bounds = Some(count),
            Sign::TooSlow => run.fail_as_too_slow(),
        }
    }

    /// Gives whether `text` was a row or a part of one. It `goes_on` if a message ended its line.
    fn row(&mut self, text: &str, line: Line<'_>, goes_on: bool) -> bool {
        let Some(header) = &self.header else {
            return false;
        };
        if let Some((start, number)) = &self.fragment {
            let (whole, number) = (format!("{start} {text}"), *number);
            match header.row(&whole) {
                Ok((key, readings)) if line.ended => {
                    self.run.add(&key, readings);
                    self.fragment = None;
                    return true;
                }
                Err(Misfit::Short) if goes_on => {
                    self.fragment = Some((whole, number));
                    return true;
                }
                _ => {}
            }
        }
        match header.row(text) {
            // A last cell shows no sign of being cut, but it is right-aligned like the one above.
            Ok(_) if !line.ended && !is_whole(text, self.last_width) => self.run.flaws.add(line),
            Ok((key, readings)) => {
                self.run.add(&key, readings);
                self.last_width = last_cell_width(text);
            }
            Err(Misfit::Short) if goes_on => {
                self.drop_fragment();
                self.fragment = Some((text.to_owned(), line.number));
                return true;
            }
            Err(_) if resembles_row(text, line.ended) => self.run.flaws.add(line),
            Err(_) => return false,
        }
        self.drop_fragment();
        true
    }

    fn drop_fragment(&mut self) {
        if let Some((_, number)) = self.fragment.take() {
            self.run.flaws.add_at(number, false);
        }
    }

    /// nccl-tests prints a row in parts, and NCCL's message may follow any of them.
    fn row_before(&mut self, text: &str, line: Line<'_>) {
        let Some(Message { lead, .. }) = Message::parse(text) else {
            return;
        };
        if !lead.starts_with(|c: char| c.is_ascii_digit()) || !lead.trim_end().contains(' ') {
            return;
        }
        let glued = lead.rsplit(' ').next().unwrap_or_default();
        let host = self.known_host(lead).unwrap_or_else(|| {
            let is_figure = |c: char| c.is_ascii_digit() || matches!(c, '-' | '.');
            (glued.strip_prefix("N/A")).unwrap_or(glued.trim_start_matches(is_figure))
        });
        let start = &lead[..lead.len() - host.len()];
        // Newer messages start with the time, in brackets.
        self.row(start.split('[').next().unwrap_or_default(), line, true);
    }
}

/// With the spaces before it.
fn last_cell_width(row: &str) -> usize {
    row.len() - row.trim_end_matches(|c| c != ' ').trim_end().len()
}

fn is_whole(row: &str, usual_width: usize) -> bool {
    row.ends_with(" 0") || row.ends_with(" N/A") || last_cell_width(row) == usual_width
}

#[derive(Default)]
pub struct TextReader {
    streams: Streams<Printout>,
    /// Whether a command was echoed, and no run has begun since.
    awaits_run: bool,
}

impl TextReader {
    pub fn awaits_run(&self) -> bool {
        self.awaits_run
    }

    pub fn note_command(&mut self, line: &str) {
        if Command::parse(line).is_some() {
            self.streams.keep(line);
            self.awaits_run = true;
        }
    }

    fn begin(&mut self, before: &str) -> &mut Printout {
        self.awaits_run = false;
        let (printout, earlier) = self.streams.begin(before);
        printout.recall(&earlier);
        printout
    }

    fn comment(&mut self, before: &str, comment: &str, line: Line<'_>) -> bool {
        let Some(sign) = Sign::parse(comment) else {
            if comment.starts_with(JSON_NOTE) {
                self.streams.keep(line.text);
            }
            return false;
        };
        let place = sign.place();
        let goes_on = |printout: &&mut Printout| {
            place.is_none_or(|place| place > printout.place && printout.is_open())
        };
        match self.streams.at(before).filter(goes_on) {
            // A cut line could have lost a part of a name, or a whole pass.
            Some(_) if !line.ended && place.is_some() => {}
            Some(printout) => printout.sign(sign),
            None if place.is_some() => self.begin(before).sign(sign),
            None => return false,
        }
        true
    }

    fn message(&mut self, message: &Message<'_>, line: Line<'_>) -> bool {
        let Some(printout) = self
            .streams
            .job(line.text, true)
            .filter(|printout| printout.is_open())
        else {
            // Other ranks can be heard before the first has printed the heading.
            if message.fact().is_some() {
                self.streams.keep(line.text);
            }
            return false;
        };
        printout.note(message);
        if let Some((printout, text)) = self.streams.printer(line.text, Printout::takes_rows) {
            printout.row_before(text, line);
        }
        true
    }

    /// Reads `NCCL version 2.9.9+cuda11.2`, or `rccl-tests: Version develop:ae3e635`.
    fn version(&mut self, line: &str) {
        let Some(printout) = self
            .streams
            .job(line, true)
            .filter(|printout| printout.is_open())
        else {
            return;
        };
        let run = &mut printout.run;
        if let Some((before, rest)) = line.split_once("CCL version ") {
            run.is_rccl |= before.ends_with('R');
            let version = rest
                .trim_start_matches([':', ' '])
                .split(['+', '-', ' '])
                .next();
            let version =
                version.filter(|version| version.starts_with(|c: char| c.is_ascii_digit()));
            run.library_version = run.library_version.take().or(version.map(str::to_owned));
        } else if let Some((_, version)) = line.split_once("rccl-tests: Version ") {
            run.is_rccl = true;
            run.version = Some(version.to_owned());
        }
    }
}

impl Reader for TextReader {
    fn take(&mut self, line: Line<'_>) -> bool {
        let text = line.text;
        if text.contains("CCL ") {
            if text.contains("CCL version ") {
                self.version(text);
            }
            if let Some(message) = Message::parse(text) {
                return self.message(&message, line);
            }
        }
        if comments(text).any(|(before, comment)| self.comment(before, comment, line)) {
            return true;
        }
        if let Some(reason) = signs::failure(text) {
            if !self.take_failure(line, &reason, true) {
                self.begin("").run.failure = Some(reason);
            }
            return true;
        }
        if !self.streams.is_idle() {
            if let Some((printout, own)) = self.streams.printer(text, Printout::takes_rows)
                && printout.row(own, line, false)
            {
                return true;
            }
            if text.contains("rccl-tests: ") {
                self.version(text);
            }
        }
        self.note_command(text);
        false
    }

    fn runs(&self) -> usize {
        self.streams.runs.len()
    }

    fn give_way(&mut self, line: Line<'_>) {
        self.streams.give_way(line.text);
        self.awaits_run = false;
    }

    fn take_failure(&mut self, line: Line<'_>, reason: &str, is_latest: bool) -> bool {
        // After the echo of a new command, the failure is that command's.
        let printout = match self.awaits_run {
            true => Some(self.begin("")),
            false => self.streams.job(line.text, is_latest),
        };
        let Some(Printout { run, .. }) = printout else {
            return false;
        };
        // The launcher also reports the exit status of a run that found wrong values.
        if run.out_of_bounds.is_none_or(|count| count == 0) {
            run.failure.get_or_insert_with(|| reason.to_owned());
        }
        true
    }

    fn finish(&mut self, _: &mut Log) -> Vec<Vec<Table>> {
        let mut printouts = std::mem::take(&mut self.streams.runs);
        // The messages of other ranks, where their output was put after that of the first.
        if let Some(last) = printouts.last_mut() {
            let hosts = HashSet::<String>::from_iter(
                last.run.devices.iter().map(|device| device.host.clone()),
            );
            let late = self.streams.waiting().filter_map(Message::parse);
            late.filter(|message| hosts.contains(message.host()) && !self.awaits_run)
                .for_each(|message| last.note(&message));
        }
        let tables = |mut printout: Printout| {
            printout.drop_fragment();
            printout.run.into_tables()
        };
        printouts.into_iter().map(tables).collect()
    }
}
