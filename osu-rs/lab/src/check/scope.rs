//! The flags that choose which figures are judged. A run's health is always checked as a whole.

use std::ops::RangeInclusive;

use osu_model::metric::{self, Better};
use osu_model::{catalog, units};

use super::Case;
use crate::data::{Log, Row};
use crate::error::Usage;
use crate::load::Selection;

#[derive(clap::Args)]
#[command(next_help_heading = "What to judge")]
pub struct Scope {
    /// Only these benchmarks
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "NAME,…",
        requires = "figures"
    )]
    benchmark: Vec<String>,
    /// Only these message sizes: `8`, `1K:1M`, `64K:`
    #[arg(long, value_name = "MIN:MAX", value_parser = units::sizes_to_select, requires = "figures")]
    sizes: Option<RangeInclusive<u64>>,
    /// Only these metrics, such as p99_us [default: each table's median, mean and tail]
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "NAME,…",
        requires = "figures"
    )]
    pub metric: Vec<String>,
}

impl Scope {
    /// The benchmarks and the sizes.
    pub fn selection(&self) -> Selection {
        Selection::of(self.benchmark.clone(), self.sizes.clone())
    }

    pub fn has_benchmark(&self, name: &str) -> bool {
        let mut wanted = self.benchmark.iter();
        self.benchmark.is_empty() || wanted.any(|wanted| catalog::short_name(wanted) == name)
    }

    /// A row without a size, such as a barrier's, always counts.
    pub fn has_size(&self, size: Option<u64>) -> bool {
        size.is_none_or(|size| self.has_some_of(&(size..=size)))
    }

    pub fn has_some_of(&self, sizes: &RangeInclusive<u64>) -> bool {
        (self.sizes.as_ref())
            .is_none_or(|own| own.start() <= sizes.end() && sizes.start() <= own.end())
    }

    pub fn has_metric(&self, name: &str) -> bool {
        self.metric.is_empty() || self.metric.iter().any(|wanted| wanted == name)
    }

    pub fn refuse_neutral_metrics(&self) -> Result<(), Usage> {
        let mut declared = self.metric.iter().filter_map(|name| metric::find(name));
        match declared.find(|metric| metric.better == Better::Neither) {
            Some(metric) => Err(Usage(format!(
                "`{}` says nothing about speed, so no value of it is worse than another",
                metric.name
            ))),
            None => Ok(()),
        }
    }

    /// A sentence for each name that selects no row, since a misspelt one must not pass unseen.
    pub fn unmatched(&self, logs: &[Log]) -> Vec<String> {
        let tables = logs.iter().flat_map(|log| &log.tables);
        let rows: Vec<(&str, &Row)> = tables
            .filter(|table| self.has_benchmark(&table.shape.benchmark))
            .flat_map(|table| table.rows.iter().map(|row| (&*table.shape.benchmark, row)))
            .filter(|(_, row)| self.has_size(row.size))
            .collect();
        let place = if self.sizes.is_some() {
            " at these sizes"
        } else {
            ""
        };
        let benchmarks = self.benchmark.iter().filter(|wanted| {
            let wanted = catalog::short_name(wanted);
            !rows.iter().any(|(name, _)| *name == wanted)
        });
        let mut sentences =
            Vec::from_iter(benchmarks.map(|name| format!("there is no row of `{name}`{place}")));
        let metrics = (self.metric.iter())
            .filter(|name| rows.iter().all(|(_, row)| row.value(name).is_none()));
        sentences.extend(metrics.map(|name| format!("no row has the metric `{name}`{place}")));
        if sentences.is_empty() && rows.is_empty() && self.sizes.is_some() {
            sentences.push("there is no row at these sizes".to_owned());
        }
        sentences
    }

    /// Fails if the results lack something that was asked for.
    pub fn case(&self, logs: &[Log]) -> Option<Case> {
        let faults = self.unmatched(logs);
        let name = "the results have what was selected".to_owned();
        (!faults.is_empty()).then(|| Case::new("run", name, faults))
    }
}
