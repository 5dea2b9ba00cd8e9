//! Whether a run's iteration counts were set beforehand, or chosen as it ran.

use osu_model::catalog;

use crate::load::facts::COMMAND;
use crate::load::{Series, Side};

/// With these, osu-rs ends each size by the clock or by the precision that it has reached.
const PACING_FLAGS: [&str; 3] = ["--precision", "--max-time", "--budget"];

pub struct Pacing {
    /// For the tables that state no command, as in a CSV file.
    is_paced_by_default: bool,
}

impl Pacing {
    pub fn of(side: &Side) -> Self {
        let mut silent = side
            .series
            .values()
            .filter(|series| !series.facts.stated.contains_key(COMMAND));
        Self {
            is_paced_by_default: silent.any(has_rising_counts),
        }
    }

    /// Whether the launches of `series` chose their own counts, which then differ as a rule.
    pub fn is_paced(&self, series: &Series) -> bool {
        match series.facts.stated.get(COMMAND) {
            Some(commands) => commands.iter().all(|command| paces_itself(command)),
            None => self.is_paced_by_default,
        }
    }
}

/// No benchmark plans more iterations for a larger message.
fn has_rising_counts(series: &Series) -> bool {
    let counts = series.cells.values().filter_map(|cell| cell.iterations);
    !counts.is_sorted_by(|smaller, larger| smaller[0] >= larger[0] && smaller[1] >= larger[1])
}

fn paces_itself(command: &str) -> bool {
    let words = shell_words::split(command).unwrap_or_default();
    let flags = || words.iter().filter_map(|word| word.split('=').next());
    let names = words.iter().filter_map(|word| word.rsplit('/').next());
    let mut from_suite = names
        .skip_while(|name| catalog::short_name(name) != catalog::SUITE.name)
        .peekable();
    let is_count = |word: &str| word.starts_with("-i") || word.starts_with("--iterations");
    flags().any(|flag| PACING_FLAGS.contains(&flag))
        || (from_suite.peek().is_some() && !from_suite.any(is_count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suite_or_a_goal_sets_the_pace_and_a_count_does_not() {
        for (command, expected) in [
            ("osu suite --output a.jsonl", true),
            ("docker run -it image /opt/osu-suite blocking", true),
            ("osu suite -i 100", false),
            ("osu suite -i100 --max-time=2", true),
            ("osu latency --precision 1", true),
            ("osu latency --output suite.jsonl", false),
        ] {
            assert_eq!(paces_itself(command), expected, "{command}");
        }
    }
}
