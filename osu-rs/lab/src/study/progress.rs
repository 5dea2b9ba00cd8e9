//! How far a study is: a bar on a terminal, and a line for each launch in a log.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::plan::Launch;
use crate::words;

pub struct Progress {
    bar: ProgressBar,
    total: usize,
    done: usize,
    /// For each case: launches left, launches timed, and the time that those took.
    cases: Vec<(u32, u32, Duration)>,
}

impl Progress {
    pub fn new(total: usize, cases: usize, pending: &[&Launch]) -> Self {
        let done = total - pending.len();
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {wide_msg}")
            .expect("the template is fixed");
        let mut cases = vec![(0, 0, Duration::ZERO); cases];
        pending.iter().for_each(|launch| cases[launch.case].0 += 1);
        Self {
            bar: ProgressBar::new(total as u64)
                .with_style(style)
                .with_position(done as u64),
            total,
            done,
            cases,
        }
    }

    /// Cases differ widely in length, so each is estimated from its own launches once it has any.
    fn time_left(&self) -> Option<Duration> {
        let (timed, time) = self.cases.iter().fold((0, Duration::ZERO), |sum, case| {
            (sum.0 + case.1, sum.1 + case.2)
        });
        let overall = time.checked_div(timed)?;
        Some(
            self.cases
                .iter()
                .map(|&(left, timed, time)| time.checked_div(timed).unwrap_or(overall) * left)
                .sum(),
        )
    }

    pub fn start(&self, name: &str) {
        let left = self
            .time_left()
            .map(|time| format!(", about {} left", words::duration(time)))
            .unwrap_or_default();
        if self.bar.is_hidden() {
            self.say(&format!("[{}/{}] {name}{left}", self.done + 1, self.total));
        }
        self.bar.set_message(format!("{name}{left}"));
    }

    /// `time` is `None` for a launch that was left out.
    pub fn finish(&mut self, launch: &Launch, time: Option<Duration>) {
        let case = &mut self.cases[launch.case];
        *case = (
            case.0 - 1,
            case.1 + u32::from(time.is_some()),
            case.2 + time.unwrap_or_default(),
        );
        self.done += 1;
        self.bar.inc(1);
    }

    pub fn say(&self, message: &str) {
        // A study goes on when its terminal has gone.
        let _ = self
            .bar
            .suspend(|| writeln!(io::stderr(), "{}", words::printable(message)));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
