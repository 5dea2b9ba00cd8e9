//! Many tables in a few sentences: what changed, and where the results cannot tell.

use std::collections::{BTreeMap, HashSet};

use super::change::{factor_text, magnitude};
use super::judge::{Comparison, Curve, Verdict, launches_needed};
use crate::words;

/// A sentence names this many tables or candidates.
const NAMED: usize = 3;

/// What can be said of a whole table, in the order in which a reader should meet them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Worse,
    Better,
    Missing,
    TooFew,
    /// The launches are enough, and yet some size is neither the same nor different.
    Undecided,
    Same,
}

impl Curve<'_> {
    pub fn standing(&self) -> Standing {
        match self.verdict() {
            Verdict::Worse => Standing::Worse,
            _ if self.extreme(Verdict::Better).is_some() => Standing::Better,
            Verdict::Missing => Standing::Missing,
            Verdict::Same => Standing::Same,
            _ if self.undecidable() => Standing::TooFew,
            _ => Standing::Undecided,
        }
    }
}

/// One table of one candidate.
struct Entry<'a> {
    candidate: &'a str,
    /// `None` if it is the candidate's only one.
    name: Option<String>,
    curve: &'a Curve<'a>,
}

pub struct Summary<'a> {
    comparisons: &'a [Comparison<'a>],
    entries: Vec<Entry<'a>>,
}

impl<'a> Summary<'a> {
    /// `comparisons` share their baseline.
    pub fn of(comparisons: &'a [Comparison<'a>]) -> Self {
        let mut entries = Vec::new();
        for comparison in comparisons {
            let curves = &comparison.curves;
            let names = words::short_titles(curves.iter().map(|curve| curve.title.as_str()));
            entries.extend(curves.iter().zip(names).map(|(curve, name)| Entry {
                candidate: &comparison.candidate.label,
                name: (curves.len() > 1).then_some(name),
                curve,
            }));
        }
        Self {
            comparisons,
            entries,
        }
    }

    fn baseline(&self) -> &str {
        self.comparisons
            .first()
            .map_or("", |first| &first.baseline.label)
    }

    fn with(&self, standing: Standing) -> impl Iterator<Item = &Entry<'a>> {
        (self.entries.iter()).filter(move |entry| entry.curve.standing() == standing)
    }

    /// The candidate that has `verdict` by the largest factor, and what to say after its name.
    fn changed(&self, verdict: Verdict, than: &str) -> Option<(&str, String)> {
        let factor = |entry: &Entry<'_>| Some(magnitude(entry.curve.extreme(verdict)?.1));
        let mut changed =
            Vec::from_iter((self.entries.iter()).filter_map(|entry| Some((entry, factor(entry)?))));
        changed.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (first, factor) = *changed.first()?;
        let (own, others): (Vec<_>, Vec<_>) = (changed.iter().map(|(entry, _)| *entry))
            .partition(|entry| entry.candidate == first.candidate);
        let verdict = verdict.name();
        let mut text = format!("up to {} {verdict}{than}", factor_text(factor, 1));
        let names = distinct(own.iter().filter_map(|entry| entry.name.as_deref()));
        let mut all = self
            .entries
            .iter()
            .filter(|entry| entry.candidate == first.candidate);
        let benchmark = |entry: &Entry<'a>| &entry.curve.kind().shape.benchmark;
        let is_whole = all.clone().count() == own.len()
            && all.all(|entry| benchmark(entry) == benchmark(first));
        if !is_whole {
            text += &format!(" in {}", list(names));
        }
        match &distinct(others.iter().map(|entry| entry.candidate))[..] {
            [] => {}
            [other] => text += &format!("; {other} is {verdict} too"),
            more => text += &format!("; {} more are {verdict} too", more.len()),
        }
        Some((first.candidate, text))
    }

    /// The changes by name. Without any, it claims sameness only if every size has shown that.
    pub fn headline(&self) -> String {
        let than = format!(" than {}", self.baseline());
        let changes = match (
            self.changed(Verdict::Worse, &than),
            self.changed(Verdict::Better, &than),
        ) {
            (Some((one, worse)), Some((other, better))) => {
                let other = if one == other && self.comparisons.len() == 1 {
                    "It"
                } else {
                    other
                };
                format!(
                    "{one} is {worse}. {other} is {}",
                    better.replacen(&than, "", 1)
                )
            }
            (Some((candidate, change)), None) | (None, Some((candidate, change))) => {
                format!("{candidate} is {change}")
            }
            (None, None) => return self.unchanged(),
        };
        let open = [Standing::Missing, Standing::TooFew, Standing::Undecided];
        match open
            .into_iter()
            .flat_map(|standing| self.with(standing))
            .count()
        {
            0 => changes,
            open => format!(
                "{changes}. Cannot tell for {open} of {} tables",
                self.entries.len()
            ),
        }
    }

    fn unchanged(&self) -> String {
        let baseline = self.baseline();
        let is_open = |comparison: &&Comparison<'_>| comparison.verdict() != Verdict::Same;
        let label = |comparison: &'a Comparison<'a>| comparison.candidate.label.as_str();
        let open = Vec::from_iter(self.comparisons.iter().filter(is_open).map(label));
        if open.is_empty() {
            let all = Vec::from_iter(self.comparisons.iter().map(label));
            let is = if all.len() == 1 { "is" } else { "are" };
            return format!("{} {is} the same as {baseline}", list(all));
        }
        let commonest = [Standing::Undecided, Standing::TooFew, Standing::Missing]
            .map(|standing| (standing, self.with(standing).count()))
            .into_iter()
            .max_by_key(|(_, count)| *count);
        let (standing, count) = commonest.unwrap_or((Standing::Missing, 0));
        let reason = match standing {
            Standing::TooFew => "too few launches",
            Standing::Missing => "missing results",
            _ => "the test is inconclusive",
        };
        let share = match &self.entries[..] {
            [] => String::new(),
            [only] if standing == Standing::Undecided && only.curve.points.len() > 1 => {
                let points = &only.curve.points;
                let open = points.iter().filter(|point| point.verdict != Verdict::Same);
                format!(" at {} of {} sizes", open.count(), points.len())
            }
            [_] => String::new(),
            all if all.len() == count => format!(" in all {count} tables"),
            all => format!(" in {count} of {} tables", all.len()),
        };
        let differs = if open.len() == 1 { "differs" } else { "differ" };
        format!(
            "Cannot tell whether {} {differs} from {baseline}: {reason}{share}",
            list(open)
        )
    }

    /// How many tables have each standing, and how many runs failed.
    pub fn tally(&self) -> Option<String> {
        let mut counts = BTreeMap::new();
        for entry in &self.entries {
            *counts.entry(entry.curve.standing()).or_insert(0) += 1;
        }
        let part = |(standing, count): (Standing, usize)| match standing {
            Standing::Worse => format!("{count} worse"),
            Standing::Better => format!("{count} better"),
            Standing::Missing => format!("{count} with missing results"),
            Standing::TooFew => {
                let family = self.with(standing).map(|entry| entry.curve.family).max();
                let needed = launches_needed(family.unwrap_or(1));
                format!("{count} with too few launches to tell (that takes {needed} a side)")
            }
            Standing::Undecided => format!("{count} inconclusive"),
            Standing::Same => format!("{count} the same"),
        };
        let tables = (self.entries.len() > 1).then(|| {
            let parts = Vec::from_iter(counts.into_iter().map(part));
            format!("Of {} tables: {}.", self.entries.len(), parts.join(", "))
        });
        let baseline = self.comparisons.first().map(|first| first.baseline);
        let sides = baseline
            .into_iter()
            .chain(self.comparisons.iter().map(|one| one.candidate));
        let failed = sides.filter(|side| !side.failures.is_empty()).map(|side| {
            format!(
                "{} of {} failed.",
                words::count(side.failures.len(), "run"),
                side.label
            )
        });
        let sentences = Vec::from_iter(tables.into_iter().chain(failed));
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    /// The widest gaps in the tables where no test has shown a change.
    pub fn gaps(&self) -> Option<String> {
        let open = (self.entries.iter()).filter(|entry| entry.curve.standing() > Standing::Better);
        let mut gaps = Vec::from_iter(open.filter_map(|entry| Some((entry, entry.curve.gap()?))));
        gaps.sort_by_key(|(_, gap)| gap.order());
        // Each direction names its own, so that gains do not crowd out losses.
        let parts = [true, false].into_iter().filter_map(|is_worse| {
            let alike = gaps
                .iter()
                .filter(|(_, gap)| (gap.slowdown > 1.0) == is_worse);
            let named = alike.map(|(entry, gap)| {
                let candidate =
                    (self.comparisons.len() > 1 || entry.name.is_none()).then_some(entry.candidate);
                let name = Vec::from_iter(entry.name.as_deref().into_iter().chain(candidate));
                format!(
                    "{} ({})",
                    name.join(" of "),
                    entry.curve.change(gap.slowdown)
                )
            });
            Some(words::some_of(named, NAMED)).filter(|part| !part.is_empty())
        });
        let parts = Vec::from_iter(parts).join("; ");
        (!parts.is_empty()).then(|| format!("Far apart, but not confirmed by a test: {parts}."))
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}

/// `a`, `a, b and c`, or `a, b, c and 4 more`.
fn list(names: Vec<&str>) -> String {
    match names.split_last() {
        Some((last, rest)) if (1..NAMED).contains(&rest.len()) => {
            format!("{} and {last}", rest.join(", "))
        }
        _ => words::some_of(names.into_iter().map(str::to_owned), NAMED),
    }
}
