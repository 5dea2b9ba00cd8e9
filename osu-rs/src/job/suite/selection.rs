//! Which benchmarks a suite runs.

use osu_model::catalog::{self, Entry, Family};

use crate::benchmarks::{self, Benchmark, Site, Spec};
use crate::failure::Failure;
use crate::options::{Options, Suite};
use crate::ranks::Control;

const FAMILIES: [(&str, Family); 6] = [
    ("pt2pt", Family::PointToPoint),
    ("blocking", Family::Blocking),
    ("non_blocking", Family::NonBlocking),
    ("persistent", Family::Persistent),
    ("neighborhood", Family::Neighborhood),
    ("one_sided", Family::OneSided),
];

fn is_among(entry: &Entry, names: &[String]) -> bool {
    let mut names = names.iter().map(|name| catalog::short_name(name));
    names.any(|name| name == entry.name || FAMILIES.contains(&(&name, entry.family)))
}

/// It loads the whole network, so only its own name chooses it.
pub fn has_congestion(options: &Suite) -> bool {
    let is_in = |names: &[String]| is_among(catalog::CONGESTION, names);
    is_in(&options.chosen) && !is_in(&options.skip)
}

/// In the catalog's order.
pub fn chosen(options: &Suite) -> Result<Vec<&'static dyn Benchmark>, String> {
    let names = &options.chosen;
    let is_known = |name: &&String| {
        let name = std::slice::from_ref(*name);
        catalog::BENCHMARKS
            .iter()
            .chain([catalog::CONGESTION])
            .any(|entry| is_among(entry, name))
    };
    if let Some(name) = names
        .iter()
        .chain(&options.skip)
        .find(|name| !is_known(name))
    {
        let families = FAMILIES.map(|(name, _)| name.replace('_', "-")).join(", ");
        return Err(format!(
            "the suite has no '{name}'; `osu list` names its benchmarks, and its families are {families}"
        ));
    }
    let is_chosen =
        |benchmark: &&dyn Benchmark| names.is_empty() || is_among(benchmark.spec().entry, names);
    Ok(benchmarks::all().filter(is_chosen).collect())
}

/// Why the benchmark is left out, if that is known before it is planned.
pub fn admit(spec: Spec, options: &Suite, ranks: u32) -> Result<(), Failure> {
    Err(Failure::Usage(match spec.ranks.unmet(ranks) {
        _ if is_among(spec.entry, &options.skip) => "left out by --skip".into(),
        _ if spec.entry.needs_own_launch => "it needs a launch of its own".into(),
        Some(required) => format!("it needs {required}"),
        None => return Ok(()),
    }))
}

/// Whether its plan is likely to be accepted, as far as can be told without making a communicator.
/// `options` are the benchmark's own. All ranks call this together.
pub fn is_likely(
    benchmark: &dyn Benchmark,
    options: &Options,
    site: &Site,
    control: &Control,
) -> bool {
    let (spec, ranks) = (benchmark.spec(), site.comm.size());
    admit(spec, &options.suite, ranks).is_ok()
        && match spec.entry.family {
            Family::PointToPoint => benchmark.set_up(options, site, control).is_ok(),
            Family::Neighborhood => ranks >= 3,
            _ => true,
        }
}
