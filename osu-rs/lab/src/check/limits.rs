//! The limits file, and the rows held against it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use osu_model::cause::MACHINE_NAMES;
use osu_model::{catalog, metric, units};
use serde::Deserialize;

use super::scope::Scope;
use super::{Case, Doubt, budget, context};
use crate::data::{Log, Row, Table};
use crate::error::Usage;
use crate::read::read_toml;
use crate::words;

pub const FORMAT_VERSION: u32 = 1;
const NO_ROW: &str = "the results have no such row";
const NO_LINE_RATE: &str = "it has no line_rate_pct; `osu-lab explain` says why";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    #[serde(rename = "format_version")]
    _version: Option<u32>,
    /// Causes of warnings, such as `cpu_quota`.
    #[serde(default)]
    fail_on_warnings: Vec<String>,
    #[serde(default)]
    limits: Vec<Limit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Limit {
    /// Without one, every table that has the metric.
    benchmark: Option<String>,
    datatype: Option<String>,
    ranks: Option<u32>,
    #[serde(alias = "class")]
    pass: Option<String>,
    size: Option<Sizes>,
    /// Without one, the table's main figure.
    metric: Option<String>,
    min: Option<f64>,
    max: Option<f64>,
}

/// A number of bytes, or text such as `1K:1M`.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
struct Sizes(RangeInclusive<u64>, String);

impl TryFrom<toml::Value> for Sizes {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = match value {
            toml::Value::Integer(bytes) => bytes.to_string(),
            toml::Value::String(text) => text,
            _ => return Err("expected a size such as 8, \"1M\" or \"1K:1M\"".to_owned()),
        };
        Ok(Self(units::sizes_to_select(&text)?, text))
    }
}

impl Limits {
    pub fn read(path: &Path) -> Result<Self, Usage> {
        let read = || {
            let file: Self = read_toml(path, "limits file", FORMAT_VERSION)?;
            ensure!(
                !file.limits.is_empty() || !file.fail_on_warnings.is_empty(),
                "it sets no limit: add a [[limits]] table"
            );
            if let Some(cause) = file
                .fail_on_warnings
                .iter()
                .find(|cause| !MACHINE_NAMES.contains(&cause.as_str()))
            {
                bail!(
                    "`{cause}` is none of the causes {}",
                    MACHINE_NAMES.join(", ")
                );
            }
            for (limit, number) in file.limits.iter().zip(1..) {
                limit
                    .validate()
                    .with_context(|| format!("limit {number}"))?;
            }
            Ok(file)
        };
        read().map_err(|error| Usage(format!("{}: {error:#}", path.display())))
    }

    pub fn cases(&self, logs: &[Log], scope: &Scope) -> Vec<Case> {
        let of_causes = self.fail_on_warnings.iter().map(|cause| {
            let warnings = |log: &Log| {
                let mut all = log.tables.iter().flat_map(|table| &table.warnings);
                match all.find(|warning| warning.cause == *cause) {
                    Some(warning) => Some(format!("{}: {}", log.source, warning.message)),
                    None if log.tables.iter().any(|table| table.run.is_none()) => Some(format!(
                        "{}: only a record can show that there was no warning",
                        log.source
                    )),
                    None => None,
                }
            };
            let faults = logs.iter().filter_map(warnings).collect();
            Case::new("limit", format!("no {cause} warning"), faults)
        });
        let of_limits = self.limits.iter();
        let mut cases = Vec::from_iter(of_limits.filter_map(|limit| limit.case(logs, scope)));
        if cases.is_empty() && !self.limits.is_empty() {
            let fault = "--benchmark, --sizes and --metric leave out every limit".to_owned();
            cases.push(Case::new("limit", "some limit applies".into(), vec![fault]));
        }
        let lacks_rows = |case: &Case| case.faults == [NO_ROW];
        if budget::limited(logs) && !cases.iter().all(lacks_rows) {
            for case in cases.iter_mut().filter(|case| lacks_rows(case)) {
                case.faults.clear();
                case.details.push(budget::LEFT_OUT.to_owned());
                case.doubt = Some(Doubt::NotCompared);
            }
        }
        cases.extend(of_causes);
        cases
    }
}

impl Limit {
    fn validate(&self) -> Result<()> {
        if let Some(name) = self
            .benchmark
            .as_ref()
            .filter(|name| catalog::find(name).is_none())
        {
            bail!("there is no benchmark named `{name}`");
        }
        ensure!(
            self.benchmark.is_some() || self.metric.is_some(),
            "it needs a benchmark or a metric"
        );
        ensure!(self.min.or(self.max).is_some(), "it needs a min or a max");
        ensure!(
            self.min
                .iter()
                .chain(&self.max)
                .all(|bound| bound.is_finite()),
            "min and max must be finite"
        );
        ensure!(
            self.min.zip(self.max).is_none_or(|(min, max)| min <= max),
            "min is above max"
        );
        Ok(())
    }

    fn name(&self) -> String {
        let words = [
            Some(self.benchmark.clone().unwrap_or_else(|| "every".to_owned())),
            self.datatype.clone(),
            self.pass.clone(),
            self.metric.clone(),
            self.size.as_ref().map(|size| format!("at {}", size.1)),
            self.ranks.map(|ranks| format!("on {ranks} ranks")),
            self.min.map(|min| format!("at least {min}")),
            self.max.map(|max| format!("at most {max}")),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn covers_table(&self, Table { shape, .. }: &Table) -> bool {
        let is_same = |wanted: &Option<String>, found: &Option<String>| {
            wanted.as_ref().is_none_or(|wanted| {
                found
                    .as_ref()
                    .is_some_and(|found| found.eq_ignore_ascii_case(wanted))
            })
        };
        self.benchmark
            .as_ref()
            .is_none_or(|name| catalog::short_name(name) == shape.benchmark)
            && is_same(&self.datatype, &shape.datatype)
            && is_same(&self.pass, &shape.pass)
            && self.ranks.is_none_or(|ranks| shape.ranks == Some(ranks))
    }

    fn covers_row(&self, row: &Row) -> bool {
        (self.size.as_ref())
            .is_none_or(|sizes| row.size.is_some_and(|size| sizes.0.contains(&size)))
    }

    /// Whether its own keys rule out every row that `scope` selects.
    fn lies_outside(&self, scope: &Scope) -> bool {
        (self.benchmark.as_ref())
            .is_some_and(|name| !scope.has_benchmark(&catalog::short_name(name)))
            || (self.size.as_ref()).is_some_and(|sizes| !scope.has_some_of(&sizes.0))
            || (self.metric.as_ref()).is_some_and(|name| !scope.has_metric(name))
    }

    /// A bandwidth lacks its share where the rate is unknown, and other launches must not hide that.
    fn expects_line_rate(&self, table: &Table, row: &Row) -> bool {
        self.benchmark.is_some()
            || (row.value(metric::BANDWIDTH).is_some() && !table.shape.is_link_map())
    }

    /// `None` if `scope` leaves out all that it covers.
    fn case(&self, logs: &[Log], scope: &Scope) -> Option<Case> {
        if self.lies_outside(scope) {
            return None;
        }
        let (mut faults, mut covered, mut held) = (Vec::new(), None, 0);
        let (mut unknown, mut is_narrowed, mut context) = (BTreeSet::new(), false, None);
        for (log, table) in logs
            .iter()
            .flat_map(|log| log.tables.iter().map(move |table| (log, table)))
            .filter(|(_, table)| self.covers_table(table))
        {
            for row in table.rows.iter().filter(|row| self.covers_row(row)) {
                let metric = (self.metric.as_deref())
                    .or_else(|| table.main_metric(row))
                    .unwrap_or_default();
                if !(scope.has_benchmark(&table.shape.benchmark)
                    && scope.has_size(row.size)
                    && scope.has_metric(metric))
                {
                    is_narrowed = true;
                    continue;
                }
                covered = Some(row);
                let Some(value) = row.value(metric) else {
                    if metric == metric::LINE_RATE && self.expects_line_rate(table, row) {
                        let title = table.shape.title();
                        unknown.insert(format!("{}: {title}: {NO_LINE_RATE}", log.source));
                    }
                    continue;
                };
                held += 1;
                if self.min.is_some_and(|min| value < min)
                    || self.max.is_some_and(|max| value > max)
                {
                    context.get_or_insert_with(|| context::warnings(logs, &table.shape));
                    let size = words::at_size(row.size);
                    let time = row
                        .value(metric::TIME)
                        .map(|time| format!(", {}", words::moment(time)))
                        .unwrap_or_default();
                    faults.push(format!(
                        "{}: {}{size}{time}: {metric} is {}",
                        log.source,
                        table.shape.title(),
                        words::figure(value)
                    ));
                }
            }
        }
        match covered {
            None if is_narrowed => return None,
            None => faults.push(NO_ROW.to_owned()),
            Some(_) if !unknown.is_empty() => faults.extend(unknown),
            Some(row) if held == 0 => {
                let names: Vec<_> = row.values.iter().map(|(name, _)| &**name).collect();
                faults.push(format!(
                    "the rows have no such metric; there are: {}",
                    names.join(", ")
                ));
            }
            Some(_) => {}
        }
        Some(Case {
            context: context.unwrap_or_default(),
            ..Case::new("limit", self.name(), faults)
        })
    }
}
