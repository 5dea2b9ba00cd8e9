//! Signs that a collective runs a worse algorithm than its library has.

use osu_model::tuning::variables_of;
use osu_model::{metric, rules};
use serde::Serialize;

use super::figures::medians;
use crate::data::Shape;
use crate::load::survey::Setup;
use crate::words;

/// An allreduce must take this many times as long as its two parts, and this many µs longer.
const SLOWER_THAN_PARTS: (f64, f64) = (1.25, 10.0);

#[derive(Serialize)]
pub struct Hint {
    pub collective: &'static str,
    /// The setting that forces an algorithm, as `NAME=VALUE`.
    pub forced: Option<String>,
    /// Where an allreduce took longer than a reduce and a broadcast, from the worst size.
    pub slower_than_parts: Vec<Excess>,
    /// Whether it casts doubt on figures at hand. One size alone may be noise.
    #[serde(skip)]
    pub matters: bool,
}

#[derive(Serialize)]
pub struct Excess {
    pub size: u64,
    pub factor: f64,
}

impl Hint {
    pub fn all_of(setup: &Setup) -> Vec<Self> {
        let is_measured = |name| {
            setup
                .sweeps
                .keys()
                .any(|(shape, _)| shape.benchmark == name)
        };
        let forcing = rules::COLLECTIVES.into_iter().filter_map(|collective| {
            Some(Self {
                collective,
                forced: Some(forced(setup, collective)?),
                slower_than_parts: Vec::new(),
                matters: is_measured(collective),
            })
        });
        let allreduces = setup
            .sweeps
            .keys()
            .filter(|(shape, _)| shape.benchmark == "allreduce");
        let worst = allreduces
            .map(|(shape, _)| excesses(setup, shape))
            .max_by_key(Vec::len);
        let slow = worst.filter(|sizes| !sizes.is_empty()).map(|sizes| Self {
            collective: "allreduce",
            forced: None,
            matters: sizes.len() > 1,
            slower_than_parts: sizes,
        });
        forcing.chain(slow).collect()
    }

    pub fn reason(&self) -> String {
        match self.forced {
            Some(_) => format!("an algorithm is forced on {}", self.collective),
            None => "allreduce is slower than reduce and bcast together".to_owned(),
        }
    }

    pub fn remedy(&self) -> String {
        format!(
            "run `osu tune {} --rules FILE` on the same ranks, to find the fastest algorithm for each size",
            self.collective
        )
    }

    pub fn sentence(&self) -> String {
        let finding = match (&self.forced, &self.slower_than_parts[..]) {
            (_, [worst, others @ ..]) => format!(
                "allreduce at {} takes {:.1}× as long as reduce and bcast together{}",
                words::size(worst.size),
                worst.factor,
                match others.len() {
                    0 => String::new(),
                    more => format!(", and longer at {} too", words::count(more, "other size")),
                }
            ),
            (forced, []) => format!(
                "{} forces one algorithm on all sizes",
                forced.as_deref().unwrap_or_default()
            ),
        };
        format!(
            "{finding}; `osu tune {}` races the library's algorithms",
            self.collective
        )
    }
}

/// What the library told, or else what the environment asked of it.
fn forced(setup: &Setup, collective: &str) -> Option<String> {
    let value = |name: &str| {
        let told = (setup.settings.as_ref()).and_then(|own| own.values.get(name));
        let asked = |variable: &String| setup.run.as_ref()?.environment.get(variable);
        told.or_else(|| variables_of(name).iter().find_map(asked))
            .cloned()
    };
    let is_on = |value: String| !["0", "false", "no", "disabled"].contains(&&*value);
    let open_mpi = value("coll_tuned_use_dynamic_rules")
        .is_some_and(is_on)
        .then(|| rules::open_mpi_setting(collective));
    let mut settings = open_mpi
        .into_iter()
        .chain([rules::mpich_setting(collective)]);
    settings.find_map(|name| {
        Some(format!(
            "{name}={}",
            value(&name).filter(|value| rules::is_forced(value))?
        ))
    })
}

/// Only the slowest rank's time can be added up: a reduce's mean leaves out the wait for its root.
fn excesses(setup: &Setup, allreduce: &Shape) -> Vec<Excess> {
    let times = |name: &str| {
        let is_alike = |shape: &Shape| {
            let telling = |shape: &'_ Shape| {
                let mut settings = shape.settings.clone();
                // OMB fills a reduce's buffers in its own way.
                settings.retain(|name, _| !name.ends_with("_init"));
                (
                    shape.ranks,
                    shape.traced,
                    shape.options.clone(),
                    shape.pass.clone(),
                    settings,
                )
            };
            let sums_alike = name == "bcast" || shape.datatype == allreduce.datatype;
            shape.benchmark == name && sums_alike && telling(shape) == telling(allreduce)
        };
        let found = setup.sweeps.iter().find(|((shape, _), _)| is_alike(shape));
        found.map_or_else(Vec::new, |(_, sweeps)| {
            medians(sweeps, |row| row.value(metric::SLOWEST_P50))
        })
    };
    let [whole, reduce, bcast] = ["allreduce", "reduce", "bcast"].map(times);
    let excess = |(size, time): (Option<u64>, f64)| {
        let at = |part: &[(Option<u64>, f64)]| Some(part.iter().find(|own| own.0 == size)?.1);
        let parts = at(&reduce)? + at(&bcast)?;
        let is_slow = time >= (parts * SLOWER_THAN_PARTS.0).max(parts + SLOWER_THAN_PARTS.1);
        is_slow.then_some(Excess {
            size: size?,
            factor: time / parts,
        })
    };
    let mut all = Vec::from_iter(whole.into_iter().filter_map(excess));
    all.sort_by(|a, b| b.factor.total_cmp(&a.factor));
    all
}
