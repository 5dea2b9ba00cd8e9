//! What rank 0 records of a finished congestion test.

use std::collections::BTreeMap;

use osu_model::record::{Row, Table, Warning};
use osu_model::{catalog, cause, metric, stats, words};

use super::cast::{Cast, Host};
use super::impact::{FEWEST_CYCLES, HostImpact, Impact, MEDIAN, TAIL, Verdict};
use super::phase::{Sizes, Test};
use super::tally::{Series, Tally};
use super::victim::WINDOW;
use crate::failure::Failure;
use crate::job::Recorder;
use crate::options::Options;

/// Up to this many victim hosts are listed, the worst first.
const LISTED_HOSTS: usize = 16;
/// How many hosts a sentence names.
const NAMED: usize = 8;

pub struct Report<'a> {
    pub options: &'a Options,
    pub cast: &'a Cast,
    pub tally: &'a Tally,
    pub sizes: Sizes,
}

struct Outcome<'a> {
    test: Test,
    series: &'a Series,
    /// On the median and on the tail.
    impacts: [Impact; 2],
    /// For each victim host.
    hosts: Vec<Option<HostImpact>>,
}

impl Outcome<'_> {
    fn has(&self, verdict: Verdict) -> bool {
        self.impacts.iter().any(|impact| impact.verdict == verdict)
    }

    fn is_unaffected(&self) -> bool {
        (self.impacts.iter()).all(|impact| impact.verdict == Verdict::Unaffected)
    }
}

fn names<'a>(hosts: impl IntoIterator<Item = &'a Host>) -> Vec<String> {
    hosts.into_iter().map(|host| host.name.clone()).collect()
}

impl<'a> Report<'a> {
    pub fn write(&self, recorder: &mut Recorder) -> Result<(), Failure> {
        let outcomes = Test::ALL.map(|test| self.judge(test));
        recorder.output().congestion(&self.head())?;
        for outcome in &outcomes {
            let table = Table {
                benchmark: catalog::CONGESTION.name.into(),
                pass: Some(outcome.test.name().into()),
                settings: [("patterns".to_owned(), self.patterns())].into(),
                ..Table::default()
            };
            let verdicts = outcome.impacts.each_ref().map(|one| one.verdict.word());
            recorder.impact(table, self.row(outcome), verdicts, self.observed(outcome))?;
        }
        recorder.output().victims(&self.worst_hosts(&outcomes))?;
        let congestion = outcomes.iter().filter_map(|one| self.congestion(one));
        let findings = Vec::from_iter(congestion.chain(self.doubts(&outcomes)));
        let all_clear = format!(
            "No congestion: the load slowed no median over {} times, and no tail over {} times.",
            MEDIAN.bar, TAIL.bar
        );
        recorder.output().conclusions(&findings, &all_clear)
    }

    fn judge(&self, test: Test) -> Outcome<'a> {
        let series = &self.tally.tests[test as usize];
        let mut impacts = [MEDIAN, TAIL].map(|statistic| Impact::of(&series.cycles, statistic));
        let hosts = Vec::from_iter(series.hosts.iter().map(|cycles| HostImpact::of(cycles)));
        for impact in &mut impacts {
            if impact.verdict == Verdict::Unaffected && self.weak_load().is_some() {
                impact.verdict = Verdict::Unclear;
            }
        }
        // A few hosts among many move no percentile.
        if hosts.iter().flatten().any(|host| host.has_suffered) {
            impacts[0].verdict = Verdict::Congested;
        }
        Outcome {
            test,
            series,
            impacts,
            hosts,
        }
    }

    /// Why the load cannot clear the network, if it was not the one that was asked for.
    fn weak_load(&self) -> Option<String> {
        let [sent, asked] = [self.sizes.load, self.options.congestion.load_bytes];
        if sent < asked {
            let [sent, asked] = [sent, asked].map(|bytes| words::size(bytes as u64));
            return Some(format!(
                "the congestors' messages had to shrink from {asked} to {sent} to fit the time"
            ));
        }
        (self.load_mb_s() == 0.0).then(|| "no message of the congestors arrived in time".to_owned())
    }

    fn load_mb_s(&self) -> f64 {
        stats::median_of(self.tally.loads_mb_s.iter().copied()).unwrap_or(0.0)
    }

    fn patterns(&self) -> String {
        let patterns = self.options.congestion.patterns.iter();
        Vec::from_iter(patterns.map(|pattern| pattern.name())).join(",")
    }

    fn head(&self) -> [String; 3] {
        let side = |hosts| words::some_of(names(hosts), NAMED);
        [
            format!("Victims: {}", side(&self.cast.victims)),
            format!("Congestors: {}", side(&self.cast.congestors)),
            format!(
                "Load: {} in messages of {} B, {:.2} MB/s in all; {}",
                self.patterns(),
                self.sizes.load,
                self.load_mb_s(),
                words::count(self.tally.loads_mb_s.len(), "cycle"),
            ),
        ]
    }

    fn row(&self, outcome: &Outcome) -> Row {
        let ([median, tail], cycles) = (&outcome.impacts, &outcome.series.cycles);
        let mean = |condition: usize| {
            cycles.iter().map(|one| one[condition].mean_us).sum::<f64>() / cycles.len() as f64
        };
        let loaded_samples: u64 = cycles.iter().map(|[_, _, loaded]| loaded.samples).sum();
        let mut metrics = vec![
            (metric::IMPACT_P50, median.plain()),
            (metric::IMPACT_P99, tail.plain()),
            (metric::NET_IMPACT_P50, median.net()),
            (metric::NET_IMPACT_P99, tail.net()),
            (metric::CONGESTED, outcome.has(Verdict::Congested).into()),
            (metric::UNAFFECTED, outcome.is_unaffected().into()),
            (metric::LOAD, self.load_mb_s()),
            (metric::LOADED_SAMPLES, loaded_samples as f64),
            (metric::CYCLES, cycles.len() as f64),
        ];
        for (names, times) in [
            (
                [metric::ALONE_P50, metric::CONTROL_P50, metric::LOADED_P50],
                median.times_us,
            ),
            (
                [metric::ALONE_P99, metric::CONTROL_P99, metric::LOADED_P99],
                tail.times_us,
            ),
            (
                [
                    metric::ALONE_MEAN,
                    metric::CONTROL_MEAN,
                    metric::LOADED_MEAN,
                ],
                [0, 1, 2].map(mean),
            ),
        ] {
            metrics.extend(names.into_iter().zip(times));
        }
        for (names, interval) in [
            (
                [metric::IMPACT_P50_LOW, metric::IMPACT_P50_HIGH],
                median.interval,
            ),
            (
                [metric::IMPACT_P99_LOW, metric::IMPACT_P99_HIGH],
                tail.interval,
            ),
        ] {
            metrics.extend(names.into_iter().zip(interval.into_iter().flatten()));
        }
        let worst = outcome
            .hosts
            .iter()
            .flatten()
            .map(|host| host.plain)
            .reduce(f64::max);
        metrics.extend(worst.map(|impact| (metric::WORST_HOST_IMPACT, impact)));
        if outcome.test == Test::Bandwidth {
            let [alone, _, loaded] =
                (median.times_us).map(|us| (WINDOW * self.sizes.bandwidth) as f64 / us);
            metrics.extend([
                (metric::ALONE_BANDWIDTH, alone),
                (metric::LOADED_BANDWIDTH, loaded),
            ]);
        }
        Row {
            size: Some(self.sizes.of(outcome.test) as u64),
            metrics: (metrics.into_iter())
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
            histogram: true,
            ..Row::default()
        }
    }

    fn observed(&self, outcome: &Outcome) -> BTreeMap<String, String> {
        let sufferers = self.sufferers(outcome).into_iter().map(|(host, _)| host);
        let facts = [
            ("victims", names(&self.cast.victims).join(",")),
            ("congestors", names(&self.cast.congestors).join(",")),
            ("congestor_bytes", self.sizes.load.to_string()),
            ("suffered", names(sufferers).join(",")),
        ];
        let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
        facts
            .map(|(name, value)| (name.to_owned(), value))
            .collect()
    }

    /// In the order of their names, each with its impact.
    fn sufferers(&self, outcome: &Outcome) -> Vec<(&'a Host, f64)> {
        let hosts = self.cast.victims.iter().zip(&outcome.hosts);
        let sufferer = |(host, impact): (&'a Host, &Option<HostImpact>)| {
            Some((host, impact.filter(|impact| impact.has_suffered)?.plain))
        };
        hosts.filter_map(sufferer).collect()
    }

    /// Each with its impact in each test.
    fn worst_hosts(&self, outcomes: &[Outcome; 3]) -> Vec<(&'a str, [Option<f64>; 3])> {
        let impacts = |host: usize| outcomes.each_ref().map(|one| Some(one.hosts[host]?.plain));
        let hosts = self.cast.victims.iter().enumerate();
        let mut hosts = Vec::from_iter(hosts.map(|(index, host)| (&*host.name, impacts(index))));
        // All victims wait for each other in the allreduce, so it tells none apart.
        let worst =
            |impacts: &[Option<f64>; 3]| impacts[..2].iter().flatten().fold(0.0, |a, b| b.max(a));
        hosts.sort_by(|a, b| worst(&b.1).total_cmp(&worst(&a.1)));
        hosts.truncate(if self.options.output.full {
            usize::MAX
        } else {
            LISTED_HOSTS
        });
        hosts
    }

    fn congestion(&self, outcome: &Outcome) -> Option<Warning> {
        let [median, tail] = &outcome.impacts;
        let mut sufferers = self.sufferers(outcome);
        sufferers.sort_by(|a, b| b.1.total_cmp(&a.1));
        let each = sufferers
            .iter()
            .map(|(host, impact)| format!("{} ({impact:.1})", host.name));
        let who = match sufferers.is_empty() {
            true => String::new(),
            false => format!(", and {} suffered", words::some_of(each, NAMED)),
        };
        let message = format!(
            "other hosts' traffic made {} take {:.1} times as long at the median and {:.1} times at p99, against {:.1} and {:.1} from busy CPUs alone{who}; look for thin uplinks between the victims with osu link-map",
            outcome.test.name(),
            median.plain(),
            tail.plain(),
            median.of_control(),
            tail.of_control(),
        );
        (outcome.has(Verdict::Congested)).then(|| Warning::of(cause::CONGESTION, message))
    }

    /// One for each reason that leaves some test without an answer.
    fn doubts(&self, outcomes: &[Outcome; 3]) -> Vec<Warning> {
        let open = outcomes
            .iter()
            .filter(|one| !one.has(Verdict::Congested) && !one.is_unaffected());
        let (busy, others): (Vec<_>, Vec<_>) = open.partition(|one| one.has(Verdict::BusyCpus));
        let cycles = self.tally.loads_mb_s.len();
        let lack = match self.weak_load() {
            _ if cycles < FEWEST_CYCLES => format!(
                "there was time for only {cycles} of the {FEWEST_CYCLES} cycles that an interval needs"
            ),
            Some(weakness) => weakness,
            None => "the interval allows both".to_owned(),
        };
        let busy_cpus = "the congestors slow the victims even when they send nothing, so the control cannot separate the network from busy CPUs; run on hosts that share no CPUs";
        let doubt = |(outcomes, why): (Vec<&Outcome>, String)| {
            let tests = Vec::from_iter(outcomes.iter().map(|one| one.test.name())).join(", ");
            let message =
                format!("cannot tell whether the network slows {tests} under load: {why}");
            (!outcomes.is_empty()).then(|| Warning::of(cause::UNCLEAR_IMPACT, message))
        };
        let reasons = [
            (busy, busy_cpus.to_owned()),
            (others, lack + "; raise --congestion-time"),
        ];
        reasons.into_iter().filter_map(doubt).collect()
    }
}
