//! IMB's `Mbytes/sec` counts 10^6 bytes from version 2018 on, and counted 2^20 up to 4.1.

use osu_model::metric;

use crate::data::Row;

const BINARY: f64 = 1.048576;

#[derive(Clone, Copy, PartialEq)]
pub enum Megabyte {
    Decimal,
    Binary,
}

impl Megabyte {
    /// Of a version such as `2019 Update 5` or `V3.2.4`. The source of 2017 is not public.
    pub fn of_version(version: &str) -> Option<Self> {
        let major = version.trim_start_matches('V').split(['.', ' ']).next()?;
        match major.parse::<u32>().ok()? {
            ..=4 => Some(Self::Binary),
            2018.. => Some(Self::Decimal),
            _ => None,
        }
    }

    /// The one that `row` proves. Its rate is its size times a whole number of messages over the
    /// slowest rank's time, or its size times its message rate.
    pub fn of_row(row: &Row) -> Option<Self> {
        const LAST_DIGIT: f64 = 0.005;
        let (size, rate) = (row.size? as f64, row.value(metric::BANDWIDTH)?);
        let (messages, rounding) = match row.value(metric::MESSAGE_RATE) {
            Some(per_second) => (rate * 1e6 / size / per_second, 0.5 / per_second),
            None => {
                let time = row.value(metric::RANK_MAX).or(row.value(metric::LATENCY))?;
                (rate * time / size, LAST_DIGIT / time)
            }
        };
        let slack = 2.0 * (rounding + LAST_DIGIT / rate);
        let is_whole = |count: f64| (count - count.round()).abs() <= count * slack && count > 0.5;
        match (is_whole(messages), is_whole(messages * BINARY)) {
            (true, false) => Some(Self::Decimal),
            (false, true) => Some(Self::Binary),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Decimal => "10^6",
            Self::Binary => "2^20",
        }
    }

    /// Turns the row's rate into our MB/s.
    pub fn convert(self, row: &mut Row) {
        for (name, rate) in &mut row.values {
            if self == Self::Binary && name == metric::BANDWIDTH {
                *rate = (*rate * BINARY * 1e8).round() / 1e8;
            }
        }
    }
}
