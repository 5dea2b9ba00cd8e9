//! What rank 0 records of a finished link map.

use osu_host::network::Ledger;
use osu_model::links::{self, Class, Link, Places, Summary, Verdict};
use osu_model::record::{LinkMap, RankRow, Row, Table, Warning};
use osu_model::{catalog, cause, metric, words};

use super::pair::Damage;
use crate::failure::Failure;
use crate::job::Recorder;
use crate::output::{Details, widen};

/// Up to this many ranks, the table has every pair.
const LISTED_RANKS: usize = 16;

pub struct Report<'a> {
    pub map: &'a LinkMap,
    pub places: &'a Places,
    pub links: &'a [Link],
    pub verdict: Verdict,
    /// `None` without `-c`.
    pub damage: Option<&'a [Damage]>,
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
            let line_rate = self.line_rate(*class, &mut recorder.wires.ledger);
            (row.metrics).extend(line_rate.map(|share| (metric::LINE_RATE.to_owned(), share)));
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

        let Verdict {
            slow, unconfirmed, ..
        } = &self.verdict;
        let mut warnings = Vec::new();
        if *unconfirmed > 0 {
            let message = format!(
                "{unconfirmed} more links looked slow, but time ran out before they were measured alone; if the pairs of a round contend for the network, raise --slow-factor"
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
        let (factor, is_clear) = (self.map.slow_factor, slow.is_empty() && damaged.is_none());
        let closing = match unconfirmed {
            0 => (is_clear && warnings.is_empty())
                .then(|| format!("No link is over {factor} times worse than its like.")),
            _ => Some(format!("Unconfirmed suspects: {unconfirmed}")),
        };
        let intact = self.damage.filter(|damage| damage.is_empty());
        let intact = intact.map(|_| "Every checked message arrived intact.".to_owned());
        recorder
            .output()
            .findings(slow, intact.into_iter().chain(closing))?;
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

    /// That of the class's median link, if the rates of all its links are known.
    fn line_rate(&self, class: Class, ledger: &mut Ledger) -> Option<f64> {
        let links = (self.links.iter()).filter(|link| self.places.class(link.ends) == class);
        ledger.links_rate(links.map(|link| (link.ends, link.bandwidth_mb_s.into())))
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
            (metric::SLOW_FINDINGS, self.verdict.slow.len() as f64),
        ];
        let passed = wrong.map(|wrong| (metric::VALIDATION_PASSED, wrong.is_empty().into()));
        let unconfirmed = self.verdict.unconfirmed;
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
