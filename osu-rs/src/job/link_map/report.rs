//! What rank 0 records of a finished link map.

use std::collections::BTreeMap;

use osu_host::network::Ledger;
use osu_model::links::{self, Class, Examination, Link, Places, Summary, Verdict};
use osu_model::record::{Line, LinkMap, RankRow, Row, Table, Warning};
use osu_model::{catalog, cause, metric, stats, words};

use super::meetings::Sizes;
use super::pair::Damage;
use crate::failure::Failure;
use crate::job::Recorder;
use crate::job::wires::Carriage;
use crate::output::{Details, widen};

/// Up to this many ranks, the table has every pair.
const LISTED_RANKS: usize = 16;

pub struct Report<'a> {
    pub map: &'a LinkMap,
    pub places: &'a Places,
    pub links: &'a [Link],
    pub sizes: Sizes,
    pub line_rates: BTreeMap<Class, f64>,
    pub carriage: Carriage,
    pub found: Examination,
    /// `None` without `-c`.
    pub damage: Option<&'a [Damage]>,
}

/// By class: the share of the line rate that its median link has, if the rates of all are known.
pub fn line_rates(places: &Places, links: &[Link], ledger: &mut Ledger) -> BTreeMap<Class, f64> {
    let share = |class: Class| {
        let links = links.iter().filter(|link| places.class(link.ends) == class);
        Some((
            class,
            ledger.links_rate(links.map(|link| (link.ends, link.bandwidth_mb_s.into())))?,
        ))
    };
    Class::ALL
        .into_iter()
        .filter(|class| class.leaves_host())
        .filter_map(share)
        .collect()
}

/// At most two decimals, and never rounded down: it is a promise.
fn factor(value: f32) -> f64 {
    (widen(value) * 100.0 - 1e-6).ceil() / 100.0
}

impl Report<'_> {
    /// `ranks` has the counters of the whole map, which go in its first row.
    pub fn write(
        &self,
        mut ranks: Vec<RankRow>,
        full: bool,
        recorder: &mut Recorder,
    ) -> Result<(), Failure> {
        let classes = links::summarize(self.places, self.links);
        for (index, (class, summary)) in classes.iter().enumerate() {
            let wrong = self.damage.map(|_| self.damage_in_words(Some(*class)));
            let mut row = self.row(summary, wrong.as_deref());
            row.ranks = std::mem::take(&mut ranks);
            let line_rate = self.line_rates.get(class);
            (row.metrics).extend(line_rate.map(|share| (metric::LINE_RATE.to_owned(), *share)));
            // The last class is that of the network.
            if index + 1 == classes.len() {
                recorder.wires.complete(&mut row, &self.carriage);
                let ratio = self
                    .found
                    .outcome
                    .oversubscription
                    .map(|ratio| widen(ratio * 100.0).round() / 100.0);
                for (name, value) in [
                    (metric::BISECTION, self.bisection()),
                    (metric::OVERSUBSCRIPTION, ratio),
                ] {
                    row.metrics
                        .extend(value.map(|value| (name.to_owned(), value)));
                }
            }
            let details = Details {
                wrong,
                ..Details::default()
            };
            recorder.link_class(self.table(*class), row, details, index == 0)?;
        }
        if full || self.map.ranks.len() <= LISTED_RANKS {
            let mut listed = self.links.to_vec();
            listed.sort_unstable_by_key(|link| link.ends);
            recorder.output().pairs(self.places, &listed)?;
        }

        let Verdict { unconfirmed, .. } = &self.found.verdict;
        let mut warnings = Vec::new();
        if *unconfirmed > 0 {
            let message = format!(
                "{unconfirmed} more links looked slow, but time ran out before they were measured alone; if the pairs of a round contend for the network, say with --groups which hosts share a switch, or raise --slow-factor"
            );
            warnings.push(Warning::of(cause::UNCONFIRMED_LINKS, message));
        }
        for (class, _) in classes.iter().filter(|(_, summary)| summary.links == 1) {
            let name = class.name();
            let message =
                format!("there is only one {name} link, so there is none to compare it with");
            warnings.push(Warning::of(cause::LONE_LINK, message));
        }
        let damaged = self.damage.and_then(<[Damage]>::first);
        let is_clear = self.findings() == 0 && damaged.is_none() && warnings.is_empty();
        let groups = self.found.groups.clone().map(Line::LinkGroups);
        groups
            .iter()
            .try_for_each(|line| recorder.output().write(line))?;
        recorder
            .output()
            .findings(&self.found, self.closing(is_clear, &classes))?;
        recorder.warn(&warnings)?;
        let Some(damaged) = damaged else {
            return Ok(());
        };
        recorder.output().damaged_link(damaged.size as u64)?;
        Err(Failure::Validation(words::some_of(
            self.damage_in_words(None),
            4,
        )))
    }

    /// A bottleneck counts only if it is a fault.
    fn findings(&self) -> usize {
        let thin = self.found.bottlenecks.iter().filter(|found| found.is_fault);
        self.found.verdict.slow.len() + thin.count()
    }

    fn bisection(&self) -> Option<f64> {
        let totals = self.found.outcome.pairings_mb_s.iter();
        stats::median_of(totals.map(|total| widen(*total)))
    }

    /// The comments under the findings.
    fn closing(&self, is_clear: bool, classes: &BTreeMap<Class, Summary>) -> Vec<String> {
        let outcome = &self.found.outcome;
        let mut lines = Vec::new();
        for class in classes.keys() {
            let bytes = self.sizes[*class as usize]
                .filter(|bytes| u64::from(*bytes) < self.map.bandwidth_bytes);
            lines.extend(bytes.map(|bytes| {
                format!(
                    "The {} links were measured at {}; larger messages need more --pair-time.",
                    class.name(),
                    words::size(bytes.into())
                )
            }));
        }
        if let Some(median) = self.bisection() {
            let lowest = outcome
                .pairings_mb_s
                .iter()
                .copied()
                .fold(f32::MAX, f32::min);
            let pairings = words::count(outcome.pairings_mb_s.len(), "random pairing");
            lines.push(format!("Bisection bandwidth: {median:.1} MB/s, the median of {pairings}; the lowest had {lowest:.1} MB/s."));
        }
        lines.extend(
            (outcome.doubt.iter())
                .map(|doubt| format!("There may be a bottleneck that was not found: {doubt}.")),
        );
        if self.damage.is_some_and(<[Damage]>::is_empty) {
            lines.push("Every checked message arrived intact.".to_owned());
        }
        let unconfirmed = self.found.verdict.unconfirmed;
        lines.extend((unconfirmed > 0).then(|| format!("Unconfirmed suspects: {unconfirmed}")));
        if is_clear {
            lines.push(format!(
                "No link is over {} times worse than its like.",
                factor(outcome.slow_factor)
            ));
            let link = outcome
                .bandwidth_factor
                .filter(|link| *link < outcome.slow_factor);
            let finer = [(link, "single link"), (outcome.host_factor, "whole host")].into_iter();
            let finer = Vec::from_iter(
                finer.filter_map(|(limit, what)| Some(format!("{} for a {what}", factor(limit?)))),
            );
            lines.extend((!finer.is_empty()).then(|| {
                format!(
                    "For bandwidth between hosts, the factor looked for was {}.",
                    finer.join(" and ")
                )
            }));
        }
        lines
    }

    fn table(&self, class: Class) -> Table {
        let sizes = [
            ("latency_bytes", self.map.latency_bytes),
            ("bandwidth_bytes", self.map.bandwidth_bytes),
        ];
        Table {
            benchmark: catalog::LINK_MAP.name.into(),
            pass: Some(class.name().into()),
            settings: sizes
                .map(|(name, bytes)| (name.to_owned(), bytes.to_string()))
                .into(),
            ..Table::default()
        }
    }

    fn row(&self, summary: &Summary, wrong: Option<&[String]>) -> Row {
        let figures = [
            (metric::LATENCY, widen(summary.median.latency_us)),
            (metric::WORST_LATENCY, widen(summary.worst.latency_us)),
            (metric::BANDWIDTH, widen(summary.median.bandwidth_mb_s)),
            (metric::WORST_BANDWIDTH, widen(summary.worst.bandwidth_mb_s)),
            (metric::LINKS, summary.links as f64),
            (metric::SLOW_FINDINGS, self.findings() as f64),
        ];
        let passed = wrong.map(|wrong| (metric::VALIDATION_PASSED, wrong.is_empty().into()));
        let unconfirmed = self.found.verdict.unconfirmed;
        let doubt = (unconfirmed > 0).then_some((metric::UNCONFIRMED_LINKS, unconfirmed as f64));
        let metrics = figures.into_iter().chain(passed).chain(doubt);
        Row {
            metrics: metrics
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
            ..Row::default()
        }
    }

    /// Each damaged direction of a link once, of one class or of all.
    fn damage_in_words(&self, class: Option<Class>) -> Vec<String> {
        let mut damage = self.damage.unwrap_or_default().to_vec();
        damage.retain(|found| class.is_none_or(|class| self.places.class(found.ends) == class));
        damage.sort_by_key(|found| found.ends);
        damage.dedup_by_key(|found| found.ends);
        let describe = |Damage { ends, size, wrong }| {
            let [from, to] =
                ends.map(|rank| format!("rank {rank} on {}", self.places.host_name(rank)));
            format!("validation failed on the link from {from} to {to} at size {size} ({wrong})")
        };
        damage.into_iter().map(describe).collect()
    }
}
