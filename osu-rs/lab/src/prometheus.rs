//! Results as Prometheus text, in base units. Launches and rounds of one kind become one sample.

use std::collections::BTreeMap;

use osu_model::metric::{self, Pool};
use osu_model::record::Run;

use crate::data::{Log, Shape};

/// A metric's name after `osu_`, its pooling and its help.
type Gauge = (&'static str, Pool, &'static str);

const STARTED: Gauge = (
    "run_timestamp_seconds",
    Pool::Most,
    "When the latest run began.",
);
const COMPLETE: Gauge = ("run_complete", Pool::Least, "1 if every run finished.");
const WARNING: Gauge = (
    "warning",
    Pool::Most,
    "1 for each cause that a run warned of.",
);
const WARNED_NODE: Gauge = (
    "warned_node",
    Pool::Most,
    "1 for each node that a warning names, by its cause.",
);
const FINDINGS: Gauge = (
    "slow_findings",
    Pool::Most,
    "Slow links and nodes that a link map named.",
);
const SLOW_NODE: Gauge = (
    "slow_node",
    Pool::Most,
    "1 for each node that a link map named.",
);
const SLOW_LINK: Gauge = (
    "slow_link",
    Pool::Most,
    "1 for each pair of hosts between which a link map named a link.",
);
const CHECKS: Gauge = ("checks", Pool::Most, "Checks of osu-lab check, by result.");
const PASSED: Gauge = ("check_passed", Pool::Least, "1 if every check passed.");

/// By name: the gauge, and the values under each set of labels.
#[derive(Default)]
pub struct Exposition(BTreeMap<&'static str, (Gauge, BTreeMap<String, Vec<f64>>)>);

fn shape_labels(shape: &Shape, size: Option<u64>) -> [(&'static str, String); 8] {
    let settings: Vec<_> = shape
        .settings
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    [
        ("benchmark", Some(shape.benchmark.clone())),
        ("datatype", shape.datatype.clone()),
        ("options", shape.options.clone()),
        (
            if shape.is_link_map() { "class" } else { "pass" },
            shape.pass.clone(),
        ),
        ("ranks", shape.ranks.map(|ranks| ranks.to_string())),
        ("settings", Some(settings.join(","))),
        ("size", size.map(|size| size.to_string())),
        ("traced", shape.traced.then(|| "true".to_owned())),
    ]
    .map(|(name, value)| (name, value.unwrap_or_default()))
}

/// The run's nodes whose names stand in a message as words.
fn named(run: &Run, message: &str) -> Vec<String> {
    let words = message.split(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter));
    let words = Vec::from_iter(words.map(|word| word.trim_end_matches('.')));
    let names = run.nodes.iter().map(|node| &node.name);
    let names = names.filter(|name| !name.is_empty() && words.contains(&name.as_str()));
    names.cloned().collect()
}

impl Exposition {
    fn note(&mut self, gauge: Gauge, labels: &[(&str, String)], value: f64) {
        let escape = |text: &str| {
            text.replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('\n', r"\n")
        };
        // To Prometheus, an empty label is no label.
        let stated = labels.iter().filter(|(_, value)| !value.is_empty());
        let labels: Vec<_> = stated
            .map(|(name, value)| format!("{name}=\"{}\"", escape(value)))
            .collect();
        let (_, series) = self.0.entry(gauge.0).or_insert((gauge, BTreeMap::new()));
        series.entry(labels.join(",")).or_default().push(value);
    }

    pub fn add(&mut self, log: &Log) {
        if !log.is_empty() {
            self.note(COMPLETE, &[], log.failure_reports().next().is_none().into());
        }
        for table in &log.tables {
            if let Some(run) = table.run.as_ref().filter(|run| run.time > 0.0) {
                self.note(STARTED, &[], run.time.floor());
            }
            for warning in &table.warnings {
                self.note(WARNING, &[("cause", warning.cause.clone())], 1.0);
                for node in table
                    .run
                    .iter()
                    .flat_map(|run| named(run, &warning.message))
                {
                    let labels = [("cause", warning.cause.clone()), ("node", node)];
                    self.note(WARNED_NODE, &labels, 1.0);
                }
            }
            for row in &table.rows {
                let labels = shape_labels(&table.shape, row.size);
                for metric in metric::ALL {
                    if let Some((name, pool)) = metric.gauge
                        && let Some(value) = row.value(metric.name)
                    {
                        let value = value * metric.unit.to_base();
                        self.note((name, pool, metric.meaning), &labels, value);
                    }
                }
                row.value(metric::SLOW_FINDINGS)
                    .into_iter()
                    .for_each(|count| self.note(FINDINGS, &[], count));
            }
        }
        for name in log.findings().filter_map(|slow| slow.node.clone()) {
            self.note(SLOW_NODE, &[("node", name)], 1.0);
        }
        for map in &log.maps {
            for slow in map.slow.iter().filter(|slow| slow.node.is_none()) {
                let known = slow.ranks.iter().filter(|rank| **rank < map.places.ranks());
                let hosts = known.map(|rank| map.places.host_name(*rank).to_owned());
                let labels = Vec::from_iter(["from", "to"].into_iter().zip(hosts));
                self.note(SLOW_LINK, &labels, 1.0);
            }
        }
    }

    pub fn add_checks(&mut self, all: usize, failed: usize) {
        self.note(
            CHECKS,
            &[("result", "passed".into())],
            (all - failed) as f64,
        );
        self.note(CHECKS, &[("result", "failed".into())], failed as f64);
        self.note(PASSED, &[], (failed == 0).into());
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for ((name, pool, help), series) in self.0.values() {
            text += &format!("# HELP osu_{name} {help}\n# TYPE osu_{name} gauge\n");
            for (labels, values) in series {
                let value = pool.of(values.iter().copied());
                // Twelve digits drop the binary noise that a change of unit leaves.
                let value: f64 = format!("{:.11e}", value.unwrap_or(f64::NAN))
                    .parse()
                    .unwrap_or(f64::NAN);
                let labels = if labels.is_empty() {
                    String::new()
                } else {
                    format!("{{{labels}}}")
                };
                text += &format!("osu_{name}{labels} {value}\n");
            }
        }
        text
    }
}
