//! When the suite shows its place and the time left.

/// The seconds before the first line, and the most between two. The pauses double in between.
const PAUSES: [f64; 2] = [5.0, 30.0];

/// Times are in seconds since the suite began.
#[derive(Default)]
pub struct Bulletin {
    latest: f64,
}

impl Bulletin {
    /// Whether to say something `now`, before work that is expected to take `ahead`.
    pub fn is_due(&mut self, now: f64, ahead: f64) -> bool {
        let is_due = now >= self.latest + self.latest.clamp(PAUSES[0], PAUSES[1])
            || is_long(ahead) && now + ahead >= self.latest + PAUSES[1];
        if is_due {
            self.latest = now;
        }
        is_due
    }
}

/// Whether a row's own time is worth telling, because nothing can be said during its timed loop.
pub fn is_long(seconds: f64) -> bool {
    seconds >= 2.0 * PAUSES[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_thin_out_to_two_a_minute() {
        let mut bulletin = Bulletin::default();
        let times = (0..150).filter(|now| bulletin.is_due(f64::from(*now), 1.0));
        assert_eq!(Vec::from_iter(times), [5, 10, 20, 40, 70, 100, 130]);
    }

    #[test]
    fn a_long_row_is_announced() {
        let mut bulletin = Bulletin::default();
        assert!(!bulletin.is_due(1.0, 9.0) && bulletin.is_due(1.0, 100.0));
    }
}
