//! The lists that end the table: what failed, and who stands out.

use std::cmp::Reverse;
use std::io;

use super::Table;
use crate::report::merge::{self, Dimension};
use crate::report::output::{grid, or_blank, rate};
use crate::report::unlike;
use crate::tally::Stage;

impl Table<'_> {
    pub(super) fn errors(&mut self) -> io::Result<()> {
        let phases = merge::by(self.profile, &[Dimension::Phase]);
        let mut errors = Vec::new();
        for (key, merged) in &phases {
            for (name, count) in &merged.syscalls {
                errors.extend(
                    count
                        .errnos
                        .iter()
                        .map(|(errno, &errors)| (key.phase, name, errno, errors)),
                );
            }
        }
        errors.sort_by_key(|&(phase, _, _, errors)| {
            Reverse((phase.is_some_and(Stage::iterates), errors))
        });
        let rows: Vec<_> = (errors.into_iter())
            .map(|(phase, name, errno, errors)| {
                vec![
                    or_blank(phase.map(Stage::name)),
                    name.clone(),
                    errno.clone(),
                    errors.to_string(),
                ]
            })
            .collect();
        grid(
            self.out,
            "Errors by errno",
            &["<phase", "<syscall", "<errno", "errors"],
            &rows,
            self.top,
        )
    }

    pub(super) fn failed_opens(&mut self) -> io::Result<()> {
        let rows: Vec<_> = (merge::failed_opens(self.profile).into_iter())
            .map(|open| {
                vec![
                    open.phase.name().to_owned(),
                    open.calls.to_string(),
                    open.errno,
                    open.path,
                ]
            })
            .collect();
        grid(
            self.out,
            "Failed opens",
            &["<phase", "tries", "<errno", "<path"],
            &rows,
            self.top,
        )
    }

    pub(super) fn unlike_ranks(&mut self) -> io::Result<()> {
        let rows: Vec<_> = (unlike::find(self.profile).into_iter())
            .map(|odd| {
                let measure = if odd.measure == "seconds" {
                    self.seconds_heading()
                } else {
                    odd.measure
                };
                let rank = format!("{} of {}", odd.rank, odd.ranks);
                vec![
                    rank,
                    odd.phase.name().to_owned(),
                    odd.syscall,
                    measure.to_owned(),
                    rate(odd.value),
                    rate(odd.median),
                ]
            })
            .collect();
        if rows.is_empty() && self.profile.runs.iter().any(|run| run.traces.len() >= 3) {
            return writeln!(self.out, "\nNo rank is unlike the rest.");
        }
        let headings = [
            "rank",
            "<phase",
            "<syscall",
            "<measure",
            "this rank",
            "median rank",
        ];
        grid(
            self.out,
            "Ranks unlike the rest (in one run)",
            &headings,
            &rows,
            self.top,
        )
    }
}
