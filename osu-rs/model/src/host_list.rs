//! Lists of hosts as Slurm and Flux write them: `n[01-03,07],login`.

use std::collections::BTreeMap;

/// No list may stand for more hosts than this.
pub const MOST_HOSTS: usize = 1 << 20;

/// What comes before a name's last number, the number's digits, and what follows.
fn parts(name: &str) -> Option<(&str, &str, &str)> {
    let end = name.rfind(|letter: char| letter.is_ascii_digit())? + 1;
    let start = name[..end].trim_end_matches(|letter: char| letter.is_ascii_digit());
    Some((start, &name[start.len()..end], &name[end..]))
}

/// Sorts `n9` before `n10`.
pub fn order(name: &str) -> (&str, usize, &str, &str) {
    let (start, digits, end) = parts(name).unwrap_or((name, "", ""));
    (start, digits.len(), digits, end)
}

/// The names in order and each once, with runs of numbers folded.
pub fn fold<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = Vec::from_iter(names);
    names.sort_unstable_by_key(|name| order(name));
    names.dedup();
    // By the text before the number: each run's first and last digits.
    let mut families = BTreeMap::<_, Vec<[&str; 2]>>::new();
    for name in names {
        let Some((start, digits, "")) = parts(name) else {
            families.insert((name, false), Vec::new());
            continue;
        };
        let follows = |[first, last]: &[&str; 2]| {
            let next = last.parse::<u32>().map(|last| u64::from(last) + 1);
            next.is_ok_and(|next| format!("{next:0width$}", width = first.len()) == digits)
        };
        let runs = families.entry((start, true)).or_default();
        match runs.last_mut().filter(|run| follows(run)) {
            Some(run) => run[1] = digits,
            None => runs.push([digits; 2]),
        }
    }
    let run = |&[first, last]: &[&str; 2]| match first == last {
        true => first.to_owned(),
        false => format!("{first}-{last}"),
    };
    let family = |((start, _), runs): ((&str, _), Vec<[&str; 2]>)| match runs[..] {
        [] => start.to_owned(),
        [[first, last]] if first == last => format!("{start}{first}"),
        _ => format!(
            "{start}[{}]",
            Vec::from_iter(runs.iter().map(run)).join(",")
        ),
    };
    Vec::from_iter(families.into_iter().map(family)).join(",")
}

/// The names in a list, whose entries are separated by commas or spaces.
pub fn expand(list: &str) -> Result<Vec<String>, String> {
    let (mut names, mut is_inside) = (Vec::new(), false);
    let separates = |letter: char| {
        is_inside = letter == '[' || is_inside && letter != ']';
        !is_inside && (letter == ',' || letter.is_whitespace())
    };
    for entry in list.split(separates).filter(|entry| !entry.is_empty()) {
        let (mut starts, mut rest) = (vec![String::new()], entry);
        while let Some((text, after)) = rest.split_once('[') {
            let unclosed = || format!("'{entry}' has a [ without its ]");
            let (ranges, after) = after.split_once(']').ok_or_else(unclosed)?;
            let numbers = numbers(
                ranges,
                MOST_HOSTS.saturating_sub(names.len()) / starts.len(),
            )?;
            let continued = |start: &String| {
                Vec::from_iter(
                    numbers
                        .iter()
                        .map(|number| format!("{start}{text}{number}")),
                )
            };
            (starts, rest) = (starts.iter().flat_map(continued).collect(), after);
        }
        let first = format!("{}{rest}", starts[0]);
        if first.len() > 255
            || !first
                .chars()
                .all(|letter| letter.is_alphanumeric() || "-_.".contains(letter))
        {
            return Err(format!("'{}' is no host name", entry.escape_debug()));
        }
        names.extend(starts.into_iter().map(|start| start + rest));
    }
    Ok(names)
}

fn numbers(ranges: &str, most: usize) -> Result<Vec<String>, String> {
    let mut numbers = Vec::new();
    for range in ranges.split(',').map(str::trim) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (low, high) = match [first, last].map(str::parse::<u32>) {
            [Ok(low), Ok(high)] if low <= high && first.len() <= 10 => (low, high),
            _ => {
                return Err(format!(
                    "'{range}' is no rising range of numbers, such as 01-16"
                ));
            }
        };
        if numbers.len() + (high - low) as usize >= most {
            return Err(format!("a list may have {MOST_HOSTS} hosts at most"));
        }
        numbers.extend((low..=high).map(|number| format!("{number:0width$}", width = first.len())));
    }
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_folded_and_keep_their_zeros() {
        let names = "n10 n9 n8 n8 g007 g008 g010 login r1n2 h2 a1b".split(' ');
        assert_eq!(fold(names), "a1b,g[007-008,010],h2,login,n[8-10],r1n2");
    }

    #[test]
    fn a_folded_list_expands_to_its_names() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut name = |_| format!("n{:0width$}", random.u32(..14), width = random.usize(1..4));
            let mut names = Vec::from_iter((0..20).map(&mut name));
            let folded = fold(names.iter().map(String::as_str));
            names.sort_by(|a, b| order(a).cmp(&order(b)));
            names.dedup();
            assert_eq!(expand(&folded), Ok(names));
        }
    }

    #[test]
    fn ranges_multiply_and_bad_lists_are_refused() {
        assert_eq!(
            expand("r[1-2]n[09-10]x, a").unwrap(),
            ["r1n09x", "r1n10x", "r2n09x", "r2n10x", "a"]
        );
        for (list, phrase) in [
            ("n[1-2", "without its ]"),
            ("n1]", "no host name"),
            ("n[3-1]", "no rising range"),
            ("n[]", "no rising range"),
            ("n[0-4000000000]", "at most"),
            ("n[1-2000]m[1-2000]", "at most"),
        ] {
            assert!(expand(list).unwrap_err().contains(phrase), "{list}");
        }
    }
}
