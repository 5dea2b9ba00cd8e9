//! Strict parsers for the values of flags. C's `atoi` would read `1M` and `1e6` as 1.

use std::ops::RangeInclusive;

use osu_model::units::whole_number;

use super::Percent;
use crate::data::{Datatype, Init};

pub fn count(allowed: RangeInclusive<u32>) -> impl Fn(&str) -> Result<u32, String> + Clone {
    move |text| {
        whole_number(text)
            .and_then(|number| u32::try_from(number).ok())
            .filter(|number| allowed.contains(number))
            .ok_or_else(|| {
                format!(
                    "expected a whole number from {} to {}",
                    allowed.start(),
                    allowed.end()
                )
            })
    }
}

/// One entry of `-T`, which `all` makes several types.
#[derive(Debug, Clone)]
pub struct Datatypes(pub Vec<Datatype>);

pub fn datatypes(text: &str) -> Result<Datatypes, String> {
    if text.eq_ignore_ascii_case("all") {
        return Ok(Datatypes(vec![
            Datatype::Char,
            Datatype::Int,
            Datatype::Float,
        ]));
    }
    let named = Datatype::ALL
        .into_iter()
        .find(|datatype| datatype.name().eq_ignore_ascii_case(text));
    let named = named.ok_or("expected mpi_char, mpi_int, mpi_float, mpi_double or all")?;
    Ok(Datatypes(vec![named]))
}

pub fn init(text: &str) -> Result<Init, String> {
    let named = Init::CHOICES
        .into_iter()
        .find(|init| init.name().eq_ignore_ascii_case(text));
    named.ok_or_else(|| "expected untouched, zero, ones, pattern or random".into())
}

pub fn percentile(text: &str) -> Result<Percent, String> {
    let percent = text.parse().ok().and_then(Percent::new);
    percent.ok_or_else(|| "expected a percentile from 0 to 100, with at most six decimals".into())
}

pub fn percentage(text: &str) -> Result<f64, String> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent
        .filter(|percent| *percent > 0.0 && *percent <= 100.0)
        .ok_or_else(|| "expected a percentage above 0, at most 100".into())
}

pub fn factor(text: &str) -> Result<f64, String> {
    let factor = text
        .parse()
        .ok()
        .filter(|factor| *factor > 1.0 && *factor <= 1e9);
    factor.ok_or_else(|| "expected a number above 1".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_never_cut_short() {
        let parse = count(1..=u32::MAX);
        assert_eq!(parse("1e6"), Ok(1_000_000));
        assert_eq!(parse("2.5e3"), Ok(2500));
        for bad in [
            "0",
            "-1",
            "4294967297",
            "1.5",
            "1.000",
            "1,000",
            "10x",
            "1e-1",
            "inf",
            "",
        ] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }
}
