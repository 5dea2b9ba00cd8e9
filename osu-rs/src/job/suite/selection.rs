//! Which benchmarks a suite runs, and with which flags.

use osu_model::catalog::{self, Entry, Family};

use crate::benchmarks::{self, Benchmark, Flags, Site, Sizes, Spec};
use crate::cli::options::Options;
use crate::data::Datatype;
use crate::failure::Failure;

const FAMILIES: [(&str, Family); 6] = [
    ("pt2pt", Family::PointToPoint),
    ("blocking", Family::Blocking),
    ("non_blocking", Family::NonBlocking),
    ("persistent", Family::Persistent),
    ("neighborhood", Family::Neighborhood),
    ("one_sided", Family::OneSided),
];

/// Library, benchmark, and a setting that avoids the fault. Plain C programs fail in the same way.
#[rustfmt::skip]
const FAULTS: [(&str, &str, Option<[&str; 2]>); 6] = [
    ("MPICH 4.0", "allgather_persistent", Some(["MPIR_CVAR_IALLGATHER_INTRA_ALGORITHM", "tsp_ring"])),
    ("MPICH 4.0", "gather_persistent", Some(["MPIR_CVAR_IGATHER_INTRA_ALGORITHM", "tsp_tree"])),
    ("MPICH 4.0", "scatter_persistent", Some(["MPIR_CVAR_ISCATTER_INTRA_ALGORITHM", "tsp_tree"])),
    ("Intel(R) MPI Library 2021", "allgather_persistent", None),
    ("Intel(R) MPI Library 2021", "gather_persistent", None),
    ("Intel(R) MPI Library 2021", "scatter_persistent", None),
];

fn is_among(entry: &Entry, names: &[String]) -> bool {
    let mut names = names.iter().map(|name| catalog::short_name(name));
    names.any(|name| name == entry.name || FAMILIES.contains(&(&name, entry.family)))
}

/// In the catalog's order.
pub fn chosen(options: &Options) -> Result<Vec<&'static dyn Benchmark>, String> {
    let names = &options.chosen;
    let is_known = |name: &&String| {
        let name = std::slice::from_ref(*name);
        catalog::BENCHMARKS
            .iter()
            .any(|entry| is_among(entry, name))
    };
    if let Some(name) = names
        .iter()
        .chain(&options.suite.skip)
        .find(|name| !is_known(name))
    {
        let families = FAMILIES.map(|(name, _)| name.replace('_', "-")).join(", ");
        return Err(format!(
            "the suite has no '{name}'; `osu list` names its benchmarks, and its families are {families}"
        ));
    }
    let is_chosen =
        |benchmark: &&dyn Benchmark| names.is_empty() || is_among(benchmark.spec().entry(), names);
    Ok(benchmarks::all().filter(is_chosen).collect())
}

/// Why the benchmark is left out, if that is known before it is planned.
pub fn admit(benchmark: &dyn Benchmark, options: &Options, site: &Site) -> Result<(), Failure> {
    let entry = benchmark.spec().entry();
    if is_among(entry, &options.suite.skip) {
        return Err(Failure::Usage("left out by --skip".into()));
    }
    if entry.family == Family::Startup || ["latency_mt", "latency_mp"].contains(&entry.name) {
        return Err(Failure::Usage("it needs a launch of its own".into()));
    }
    if let Some(required) = benchmark.spec().ranks.unmet(site.comm.size) {
        return Err(Failure::Usage(format!("it needs {required}")));
    }
    if meets_ucx_atomics(benchmark.spec(), options, site) {
        return Err(Failure::Run(format!(
            "between hosts, the UCX component of {} cannot do it on MPI_CHAR; use -T mpi_int",
            site.library
        )));
    }
    let fault = FAULTS.iter().find(|(library, name, remedy)| {
        let is_avoided = remedy.is_some_and(|[variable, _]| std::env::var_os(variable).is_some());
        site.library.starts_with(library) && *name == entry.name && !is_avoided
    });
    fault.map_or(Ok(()), |(_, _, remedy)| {
        let remedy = remedy.map_or(String::new(), |[variable, value]| {
            format!(", unless {variable}={value} is set")
        });
        Err(Failure::Run(format!(
            "it fails on {}{remedy}",
            site.library
        )))
    })
}

/// UCX has no atomics of one byte. Open MPI 4 then reports success, and has done nothing.
fn meets_ucx_atomics(spec: Spec, options: &Options, site: &Site) -> bool {
    spec.sizes == Sizes::OneElement
        && options.datatypes(spec.datatype).contains(&Datatype::Char)
        && site.library.starts_with("Open MPI 4")
        && site.hosts.iter().any(|host| *host > 0)
        && osu_host::loaded_library("mca_osc_ucx").is_some()
}

/// The suite's flags, less those that the benchmark does not take.
pub fn flags_for(spec: Spec, suite: &Options) -> Options {
    let mut options = Options {
        in_suite: true,
        ..suite.clone()
    };
    options.message_size.take_if(|_| !spec.takes(Flags::SIZES));
    options.window_size.take_if(|_| !spec.takes(Flags::WINDOW));
    options.accelerator.take_if(|_| !spec.takes(Flags::DEVICE));
    options.placement.retain(|_| spec.takes(Flags::DEVICE));
    options.datatypes.retain(|_| spec.takes(Flags::TYPE));
    options.validation &= spec.takes(Flags::VALIDATION);
    options.full &= spec.takes(Flags::FULL);
    options
}
