//! Results against those that were saved. Unlike `compare`, this needs only one launch a side.

mod curve;
mod distance;
mod maps;
mod rule;
mod tolerance;

use std::collections::BTreeMap;
use std::path::Path;

use curve::Curve;
use osu_model::{catalog, metric};
use rule::{Role, Rule};

use super::measured::Measured;
use super::noise::Noise;
use super::scope::Scope;
use super::{Case, Doubt, budget, context, read_logs};
use crate::compare::pair;
use crate::data::Log;
use crate::error::Usage;
use crate::words;

const GROUP: &str = "baseline";

pub struct Baseline {
    pub logs: Vec<Log>,
    tables: Vec<Measured>,
}

/// A table of the baseline, its match in the results, and the metrics to judge.
struct Pair<'a> {
    saved: &'a Measured,
    found: &'a Measured,
    metrics: Vec<(&'a str, Role)>,
}

impl Baseline {
    pub fn read(path: &Path, scope: &Scope) -> Result<Self, Usage> {
        let logs =
            read_logs(path, |_| ()).map_err(|error| Usage(format!("the baseline: {error:#}")))?;
        let mut saved = Self {
            tables: Measured::all_in(&logs, scope),
            logs,
        };
        (saved.tables).retain(|table| !metrics(table, None, scope, false).is_empty());
        if let Some(failure) = saved.logs.iter().flat_map(Log::failure_reports).next() {
            return Err(Usage(format!(
                "the baseline must be of healthy runs: {failure}"
            )));
        }
        let path = path.display();
        match scope.unmatched(&saved.logs).first() {
            Some(gap) => Err(Usage(format!("in the baseline {path}, {gap}"))),
            None if saved.tables.is_empty() => {
                Err(Usage(format!("the baseline {path} has no figures")))
            }
            None => Ok(saved),
        }
    }

    /// A case for each table of the baseline. Tables that it lacks are no fault.
    pub fn cases(&self, logs: &[Log], scope: &Scope, tolerance: Option<f64>) -> Vec<Case> {
        let found = Measured::all_in(logs, scope);
        let (pairs, missing) = self.pairs(&found, scope, tolerance.is_some());
        let may_lack = budget::limited(logs);
        let noise = Noise::of(&self.tables);
        let rule = Rule::new(&noise, pairs.iter().map(Pair::slowdown).collect());

        let mut cases = Vec::new();
        for (place, pair) in pairs.iter().enumerate() {
            let mut case = Case::new(GROUP, pair.saved.kind.title(), Vec::new());
            match tolerance {
                Some(tolerance) => pair.hold_within(tolerance, &mut case),
                None => pair.judge(&rule, place, &mut case),
            }
            pair.note_gaps(may_lack, &mut case);
            if !case.faults.is_empty() {
                case.context = context::warnings(logs, &pair.found.kind.shape);
                case.context
                    .extend(context::differences(pair.saved, pair.found));
            }
            cases.push(case);
        }
        cases.extend(
            missing
                .iter()
                .map(|saved| missing_case(saved, logs, may_lack)),
        );
        let judges_maps = scope.has_benchmark(catalog::LINK_MAP.name)
            && scope.has_size(None)
            && scope.has_metric(metric::BANDWIDTH);
        if judges_maps && tolerance.is_none() {
            cases.extend(maps::cases(&self.logs, logs));
        }
        if cases.iter().all(|case| case.open_doubt().is_some()) {
            let fault = "every table was left out or too noisy, so nothing was shown to hold";
            let name = "some table can be judged".to_owned();
            cases.push(Case::new(GROUP, name, vec![fault.to_owned()]));
        }
        cases
    }

    /// The pairs in the order in which the results ran, and the baseline's tables without one.
    fn pairs<'a>(
        &'a self,
        found: &'a [Measured],
        scope: &'a Scope,
        is_plain: bool,
    ) -> (Vec<Pair<'a>>, Vec<&'a Measured>) {
        let [old, new] = [&self.tables[..], found].map(|tables| {
            BTreeMap::from_iter(
                tables
                    .iter()
                    .enumerate()
                    .map(|(place, table)| (&table.kind, place)),
            )
        });
        let [old_kinds, new_kinds] =
            [&old, &new].map(|places| Vec::from_iter(places.keys().copied()));
        let (mut places, mut missing) = (Vec::new(), Vec::new());
        for kinds in pair(&old_kinds, &new_kinds, false) {
            match kinds {
                [Some(one), Some(other)] => places.push((new[other], old[one])),
                [Some(one), None] => missing.push(&self.tables[old[one]]),
                [None, _] => {}
            }
        }
        places.sort_unstable();
        let pairs = places.into_iter().map(|(new, old)| {
            let (saved, found) = (&self.tables[old], &found[new]);
            Pair {
                saved,
                found,
                metrics: metrics(saved, Some(found), scope, is_plain),
            }
        });
        (pairs.collect(), missing)
    }
}

/// What `saved` is judged by. `is_plain` takes only its usual figures, as `--tolerance` does.
fn metrics<'a>(
    saved: &'a Measured,
    found: Option<&Measured>,
    scope: &'a Scope,
    is_plain: bool,
) -> Vec<(&'a str, Role)> {
    let with_median = found.is_none_or(|found| found.has(metric::P50));
    if !scope.metric.is_empty() {
        let named = scope.metric.iter().filter(|name| saved.has(name));
        named.map(|name| (name.as_str(), Role::of(name))).collect()
    } else if is_plain {
        let usual = saved.usual_figures(with_median).into_iter();
        usual.map(|name| (name, Role::Usual)).collect()
    } else {
        rule::roles(saved, with_median)
    }
}

impl Pair<'_> {
    fn curve<'a>(&self, name: &'a str) -> Option<Curve<'a>> {
        Curve::new(self.saved, self.found, name)
    }

    /// Of its first metric, unless that is a tail.
    fn slowdown(&self) -> Option<f64> {
        let (name, _) = self
            .metrics
            .first()
            .filter(|(_, role)| *role == Role::Usual)?;
        Some(self.curve(name)?.slowdown())
    }

    fn hold_within(&self, tolerance: f64, case: &mut Case) {
        for (name, _) in &self.metrics {
            (case.faults).extend(tolerance::faults(self.saved, self.found, name, tolerance));
        }
    }

    fn judge(&self, rule: &Rule<'_>, place: usize, case: &mut Case) {
        let (mut summaries, mut weakness, mut allowance) = (Vec::new(), None, None);
        for (index, &(name, role)) in self.metrics.iter().enumerate() {
            let Some(curve) = self.curve(name) else {
                continue;
            };
            let judgement = rule.judge(place, self.saved, &curve, role);
            // A slow median drags the mean and the tail along, which then say nothing new.
            if case.faults.is_empty() || role == Role::Usual {
                case.faults.extend(judgement.faults);
            }
            if index == 0 || role == Role::Usual {
                summaries.extend(judgement.summary);
            }
            weakness = weakness.or(judgement.weakness);
            allowance = allowance.or(curve.allowance());
        }
        if case.faults.is_empty() {
            case.doubt = weakness.is_some().then_some(Doubt::TooNoisy);
            case.details.extend(summaries.into_iter().chain(weakness));
        }
        case.details.extend(allowance);
    }

    /// Reports the metrics and the sizes that the results lack.
    fn note_gaps(&self, may_lack: bool, case: &mut Case) {
        let Some(&(first, _)) = self.metrics.first() else {
            return;
        };
        let lacking = self
            .metrics
            .iter()
            .filter(|(name, _)| !self.found.has(name));
        let lacking = Vec::from_iter(lacking.map(|(name, _)| *name));
        if lacking.contains(&first) {
            return case.faults.push(format!("the results have no {first}"));
        } else if !lacking.is_empty() {
            let names = lacking.join(", ");
            (case.details).push(format!(
                "not compared, because the results lack it: {names}"
            ));
        }
        let sizes = self.saved.metrics[first].keys().copied();
        let absent = Vec::from_iter(sizes.filter(|size| self.found.values(first, *size).is_none()));
        if !may_lack {
            let fault =
                |size: &Option<u64>| format!("{}the results have no such row", place(*size));
            case.faults.extend(absent.iter().map(fault));
        } else if !absent.is_empty() {
            if absent.len() == self.saved.metrics[first].len() {
                case.doubt = Some(Doubt::NotCompared);
            }
            let sizes = words::some_of(absent.into_iter().map(words::row_size), 6);
            (case.details).push(format!(
                "not compared, because the suite's budget left them out: {sizes}"
            ));
        }
    }
}

fn missing_case(saved: &Measured, logs: &[Log], may_lack: bool) -> Case {
    let mut case = Case::new(GROUP, saved.kind.title(), Vec::new());
    let mut skipped = logs.iter().flat_map(|log| &log.skipped);
    let skipped = skipped.find(|skipped| skipped.benchmark == saved.kind.shape.benchmark);
    let reason = skipped.map(|skipped| format!("the suite skipped it: {}", skipped.reason));
    if may_lack {
        case.doubt = Some(Doubt::NotCompared);
        case.details.push(budget::LEFT_OUT.to_owned());
        case.details.extend(reason);
    } else {
        case.faults
            .push("the results have no such table".to_owned());
        case.context.extend(reason);
    }
    case
}

/// `at 8 B: `, or nothing for a row without a size.
fn place(size: Option<u64>) -> String {
    size.map_or_else(String::new, |size| format!("at {}: ", words::size(size)))
}
