//! `--duration`: a soak run repeats its tables until its time is up or a signal comes.

use std::cell::Cell;
use std::time::{Duration, Instant};

use signal_hook::low_level::signal_name;

use super::{Control, endings};

/// What the ranks last agreed on. A signal's number is added to [`TIME_IS_UP`].
const GO_ON: i32 = 0;
const TIME_IS_UP: i32 = 1;

/// A job's rounds, which all ranks count alike. A job that is no soak run has one.
pub struct Rounds {
    deadline: Option<Instant>,
    round: Cell<u64>,
    agreed: Cell<i32>,
}

impl Rounds {
    pub fn new(duration: Option<Duration>) -> Self {
        Self {
            deadline: duration.map(|duration| Instant::now() + duration),
            round: Cell::new(0),
            agreed: Cell::new(GO_ON),
        }
    }

    /// Begins the next round, if there is one.
    pub fn advance(&self) -> bool {
        self.round.update(|round| round + 1);
        self.is_first() || self.deadline.is_some() && !self.is_over()
    }

    pub fn is_first(&self) -> bool {
        self.round.get() == 1
    }

    /// For the record.
    pub fn current(&self) -> Option<u64> {
        self.deadline.map(|_| self.round.get())
    }

    /// Whether a signal has reached any rank. All ranks call this together; it also reads the time.
    pub fn is_interrupted(&self, control: &Control) -> bool {
        let Some(deadline) = self.deadline else {
            return false;
        };
        if self.agreed.get() <= TIME_IS_UP {
            self.agreed.set(control.most(match endings::signal() {
                Some(signal) => TIME_IS_UP + signal,
                None if control.is_root() && Instant::now() >= deadline => TIME_IS_UP,
                None => GO_ON,
            }));
        }
        self.signal()
            .inspect(|_| endings::ranks_will_stop())
            .is_some()
    }

    /// Whether no further row is to begin. The first round outlasts the time, so that every
    /// size is measured.
    pub fn is_over(&self) -> bool {
        self.signal().is_some() || self.agreed.get() == TIME_IS_UP && !self.is_first()
    }

    /// The name of the signal that the ranks have agreed to stop for.
    pub fn signal(&self) -> Option<&'static str> {
        let number = Some(self.agreed.get() - TIME_IS_UP).filter(|number| *number > 0)?;
        Some(signal_name(number).unwrap_or("a signal"))
    }
}
