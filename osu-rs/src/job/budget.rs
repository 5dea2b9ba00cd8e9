//! `--budget`: how much of the job's time is left for measuring.

use std::time::{Duration, Instant};

use nix::unistd::{SysconfVar, sysconf};

use super::wording;
use crate::benchmarks::Site;
use crate::failure::{Failure, tell};
use crate::options::{Format, Options};
use crate::ranks::Control;

/// The seconds to end MPI and the launcher, and to read the library's settings for a record.
const ENDING: f64 = 0.25;
const READING_SETTINGS: f64 = 0.3;
/// Where MPI is slow to start, it is slow to end.
const SHARE_OF_START_UP: f64 = 0.5;
/// Across hosts, a launcher takes about this long before the processes start and after they end.
/// A short budget gives it no more than this share.
const LAUNCHER: f64 = 0.6;
const LAUNCHER_SHARE: f64 = 0.1;
/// Against a stall in the last rows.
const SHARE_OF_BUDGET: f64 = 0.02;

/// All times are in seconds. Only rank 0's clock counts.
#[derive(Clone, Copy)]
pub struct Budget {
    whole: f64,
    start_up: f64,
    opened: Instant,
    closing: f64,
}

impl Budget {
    /// All ranks call this together.
    pub fn open(whole: Duration, options: &Options, site: &Site, control: &Control) -> Self {
        let age = process_age().unwrap_or(0.0).max(site.start_up_seconds);
        let whole = whole.as_secs_f64();
        let has_record = options.output.record.is_some() || options.output.format == Format::Jsonl;
        let launcher = match site.hosts.count {
            1 => 0.0,
            _ => LAUNCHER.min(LAUNCHER_SHARE * whole),
        };
        Self {
            whole,
            start_up: f64::from(control.most((age * 1e3) as i32)) / 1e3,
            opened: Instant::now(),
            closing: ENDING
                + launcher
                + if has_record { READING_SETTINGS } else { 0.0 }
                + SHARE_OF_START_UP * site.start_up_seconds
                + SHARE_OF_BUDGET * whole,
        }
    }

    /// Sets time aside for what comes after the benchmarks: a share of what is left, and at
    /// `most` that. All ranks call this together.
    pub fn hold_back(&mut self, share: f64, most: Duration, control: &Control) -> Duration {
        let held = control.decide(|| most.min(Duration::from_secs_f64(share * self.left())));
        self.closing += held.as_secs_f64();
        held
    }

    fn used(&self) -> f64 {
        self.start_up + self.opened.elapsed().as_secs_f64()
    }

    pub fn left(&self) -> f64 {
        (self.whole - self.used() - self.closing).max(0.0)
    }

    pub fn is_too_small(&self) -> Failure {
        let [whole, start_up, closing] = [self.whole, self.start_up, self.closing];
        Failure::Run(format!(
            "a --budget of {} is too small for any benchmark: starting took {}, closing needs about {}, and no table fits the rest; raise it, or lower -m or -i",
            wording::time(whole),
            wording::time(start_up),
            wording::time(closing),
        ))
    }

    /// Once the record is closed.
    pub fn account(&self, job: &str) {
        let [used, whole] = [self.used(), self.whole].map(wording::time);
        tell(&match self.used() > self.whole {
            true => {
                format!("# warning: the job took {used}, and so overran its --budget of {whole}")
            }
            false => format!("# {job}: the job took {used} of its budget of {whole}"),
        });
    }
}

/// The seconds since this process was made, which includes loading the program and its libraries.
fn process_age() -> Option<f64> {
    let read = |path| std::fs::read_to_string(path).ok();
    let ticks_a_second = sysconf(SysconfVar::CLK_TCK).ok()?? as f64;
    let now: f64 = read("/proc/uptime")?.split(' ').next()?.parse().ok()?;
    Some(now - start_ticks(&read("/proc/self/stat")?)? / ticks_a_second)
}

/// The 22nd field. The second is the program's name, which can hold spaces and brackets.
fn start_ticks(stat: &str) -> Option<f64> {
    let (_, from_third) = stat.rsplit_once(") ")?;
    from_third.split(' ').nth(19)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_start_is_found_behind_any_name() {
        let stat = "7 (a) b) R 1 7 7 0 -1 4194304 90 0 0 0 0 0 0 0 20 0 1 0 123456 2723840 230";
        assert_eq!(start_ticks(stat), Some(123_456.0));
    }
}
