//! Numbers as spreadsheets write them in any locale.

use anyhow::{Result, anyhow, bail};

const GROUP_MARKS: [char; 7] = ['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}'];

/// The digits of `1,048,576` or `1 024`, where no mark is `decimal`.
fn ungrouped(text: &str, decimal: Option<char>) -> Option<String> {
    let groups: Vec<_> = text
        .split(|c| GROUP_MARKS.contains(&c) && Some(c) != decimal)
        .collect();
    let (first, rest) = groups.split_first()?;
    let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
    let grouped = rest.is_empty() || (leads && rest.iter().all(|group| group.len() == 3));
    Some(groups.concat()).filter(|digits| {
        grouped && !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    })
}

fn number_with(text: &str, decimal: char) -> Option<f64> {
    let (sign, text) = text
        .strip_prefix(['-', '−'])
        .map_or((1.0, text), |rest| (-1.0, rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
    let whole = if whole.is_empty() && !fraction.is_empty() {
        "0"
    } else {
        whole
    };
    let value: f64 = format!("{}.{fraction}e{exponent}", ungrouped(whole, Some(decimal))?)
        .parse()
        .ok()?;
    value.is_finite().then_some(sign * value)
}

/// The decimal mark, if only one of the two makes a number of `text`.
pub fn decimal_mark(text: &str) -> Option<char> {
    match (number_with(text, '.'), number_with(text, ',')) {
        (Some(_), None) => Some('.'),
        (None, Some(_)) => Some(','),
        _ => None,
    }
}

pub fn number(text: &str, decimal: Option<char>) -> Result<f64> {
    let value = number_with(text, decimal.unwrap_or('.')).ok_or_else(|| match decimal {
        Some(mark) => anyhow!("`{text}` is not a number with `{mark}` as its decimal mark"),
        None => anyhow!("`{text}` is not a number"),
    })?;
    if decimal.is_none() && number_with(text, ',') != Some(value) {
        bail!(
            "`{text}` could hold a decimal mark or a thousands mark: save the file with commas between cells and points in numbers"
        );
    }
    Ok(value)
}

pub fn whole_number(text: &str, decimal: Option<char>) -> Result<u64> {
    if text.contains(['e', 'E']) && number_with(text, decimal.unwrap_or('.')).is_some() {
        bail!("`{text}` has lost digits: format the column as whole numbers before saving");
    }
    let exact = number_with(text, decimal.unwrap_or('.'))
        .filter(|value| value.fract() == 0.0 && (0.0..9e15).contains(value));
    let whole = exact
        .map(|value| value as u64)
        .or_else(|| ungrouped(text, decimal)?.parse().ok());
    whole.ok_or_else(|| anyhow!("`{text}` is not a whole number"))
}
