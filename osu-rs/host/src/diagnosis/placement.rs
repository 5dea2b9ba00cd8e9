//! What is wrong before anything is measured.

use std::collections::{BTreeMap, BTreeSet};

use osu_model::cause;
use osu_model::record::{Rank, Run, Warning};

use super::words::{bytes, numbered, way_to_bind};
use crate::{cpu_list, transport};

/// The size that container runtimes give `/dev/shm` unless told otherwise.
const CONTAINER_SHM_BYTES: u64 = 64 << 20;
/// Open MPI and UCX each map a little over 4 MiB a rank; windows and collectives add to that.
const SHM_BYTES_A_RANK: u64 = 8 << 20;

/// The warnings that follow from where the ranks run: at most one for each cause.
pub fn placement(run: &Run) -> Vec<Warning> {
    let nodes = by_node(run);
    let on_first_node = |cause, check: fn(&[&Rank]) -> Option<String>| {
        let mut findings = nodes.iter().filter_map(|ranks| check(ranks));
        let message = findings.next()?;
        Some(match findings.count() {
            0 => Warning::of(cause, message),
            more => Warning::of(
                cause,
                format!("{message} (likewise on {more} more of the nodes)"),
            ),
        })
    };
    let warnings = [
        on_first_node(cause::SHARED_CORE, shared_core),
        on_first_node(cause::SMALL_SHM, small_shm),
        on_first_node(cause::NO_SINGLE_COPY, no_single_copy)
            .or_else(|| single_copy_switched_off(run)),
        traced(run),
    ];
    warnings.into_iter().flatten().collect()
}

/// The warning for ranks whose busy threads outnumber their CPUs. `threads` has each rank's number
/// of them, or is empty where no rank has more than one.
pub fn crowded_threads(run: &Run, threads: &[u32]) -> Option<Warning> {
    threads.iter().find(|count| **count > 1)?;
    let threads_of = |rank: &u32| threads.get(*rank as usize).copied().unwrap_or(1);
    by_node(run).iter().find_map(|ranks| {
        let crowd = crowds(ranks, |rank| &rank.cpu_set, threads_of)
            .into_iter()
            .next()?;
        let message = format!(
            "the {} threads of {} share {} of {}, so they take turns and the times measure the \
             scheduler; give each thread a core (--map-by slot:PE=N or --bind-to none with mpirun, \
             --cpus-per-task with srun), or lower -t",
            crowd.ranks.iter().map(threads_of).sum::<u32>(),
            numbered("rank", crowd.ranks.iter().copied()),
            numbered("CPU", crowd.cpus),
            ranks[0].host,
        );
        Some(Warning::of(cause::CROWDED_THREADS, message))
    })
}

/// The ranks that the `shared_core` warning says take turns.
pub fn crowded_ranks(run: &Run) -> BTreeSet<u32> {
    let nodes = by_node(run);
    let crowds = nodes
        .iter()
        .flat_map(|ranks| crowds(ranks, |rank| &rank.cpu_set, |_| 1));
    crowds.flat_map(|crowd| crowd.ranks).collect()
}

fn by_node(run: &Run) -> Vec<Vec<&Rank>> {
    let mut nodes: BTreeMap<u32, Vec<&Rank>> = BTreeMap::new();
    for rank in &run.ranks {
        nodes.entry(rank.node).or_default().push(rank);
    }
    nodes.into_values().collect()
}

/// More ranks, or threads of ranks, than CPUs, confined to those CPUs.
#[derive(Debug)]
struct Crowd {
    ranks: BTreeSet<u32>,
    cpus: BTreeSet<u32>,
}

/// The crowds among one node's ranks, those on the fewest CPUs first.
fn crowds(ranks: &[&Rank], list: fn(&Rank) -> &str, threads: impl Fn(&u32) -> u32) -> Vec<Crowd> {
    let mut by_set: BTreeMap<BTreeSet<u32>, Vec<u32>> = BTreeMap::new();
    for rank in ranks {
        let set = cpu_list::parse(list(rank));
        if !set.is_empty() {
            by_set.entry(set).or_default().push(rank.rank);
        }
    }
    let all = by_set.keys().flatten().copied().collect();
    let confined_to = |cpus: &BTreeSet<u32>| Crowd {
        ranks: (by_set.iter().filter(|(set, _)| set.is_subset(cpus)))
            .flat_map(|(_, ranks)| ranks.iter().copied())
            .collect(),
        cpus: cpus.clone(),
    };
    let mut crowds: Vec<Crowd> = by_set.keys().chain([&all]).map(confined_to).collect();
    crowds
        .retain(|crowd| crowd.ranks.iter().map(&threads).sum::<u32>() as usize > crowd.cpus.len());
    crowds.sort_by_key(|crowd| crowd.cpus.len());
    crowds
}

fn shared_core(ranks: &[&Rank]) -> Option<String> {
    let host = &ranks[0].host;
    if let Some(crowd) = crowds(ranks, |rank| &rank.cpu_set, |_| 1)
        .into_iter()
        .next()
    {
        return Some(format!(
            "{} share {} of {host}, so they take turns and the times measure the scheduler; give \
             each rank a core of its own ({}), or start fewer ranks there",
            numbered("rank", crowd.ranks),
            numbered("core", crowd.cpus),
            way_to_bind(ranks[0], "--bind-to core"),
        ));
    }
    let crowd = crowds(ranks, |rank| &rank.cores, |_| 1)
        .into_iter()
        .next()?;
    Some(format!(
        "{} run on hardware threads of the same physical {} of {host}, so they share caches and \
         execution units; give each rank a whole core ({})",
        numbered("rank", crowd.ranks),
        numbered("core", crowd.cpus),
        way_to_bind(ranks[0], "--map-by core --bind-to core"),
    ))
}

fn small_shm(ranks: &[&Rank]) -> Option<String> {
    let enough = ranks.len() as u64 * SHM_BYTES_A_RANK;
    let sizes = ranks
        .iter()
        .filter_map(|rank| Some((rank.shm_bytes?, &rank.host)));
    let (size, host) = sizes.min()?;
    (ranks.len() > 1 && (size <= CONTAINER_SHM_BYTES || size < enough)).then(|| {
        format!(
            "/dev/shm on {host} holds only {} for {} ranks; when it fills, MPI falls back to a \
             slower transport or dies of SIGBUS; enlarge it to {} (--shm-size, or in Kubernetes an \
             emptyDir with medium: Memory)",
            bytes(size),
            ranks.len(),
            bytes((2 * enough).next_multiple_of(1 << 30)),
        )
    })
}

fn no_single_copy(ranks: &[&Rank]) -> Option<String> {
    let denied = || ranks.iter().filter(|rank| rank.single_copy == Some(false));
    let host = &denied().next()?.host;
    let who = numbered("rank", denied().map(|rank| rank.rank));
    Some(match ranks.iter().find(|rank| rank.host != *host) {
        Some(other) => format!(
            "{host} and {} are containers on one node, and {who} cannot use single-copy between \
             them, so the figures show neither the network nor shared memory at its best; spread \
             the containers over nodes, or put the node's ranks in one container",
            other.host
        ),
        None => format!(
            "single-copy is not allowed on {host}: {who} cannot read a peer's memory with \
             process_vm_readv, so large messages are copied twice; run the ranks as one user in \
             one PID and user namespace, and allow that call (seccomp, CAP_SYS_PTRACE, \
             kernel.yama.ptrace_scope)"
        ),
    })
}

/// A variable counts only if the transport that reads it is open.
fn single_copy_switched_off(run: &Run) -> Option<Warning> {
    let excludes_cma = |list: &str| {
        let excluded = list.strip_prefix('^').unwrap_or_default();
        excluded.split(',').any(|name| name == "cma")
    };
    let transport = run.transport.as_deref()?;
    let (name, value) = run
        .environment
        .iter()
        .find(|(name, value)| match name.as_str() {
            "OMPI_MCA_btl_vader_single_copy_mechanism" => {
                transport.contains(transport::VADER)
                    && ["none", "emulated"].contains(&value.as_str())
            }
            "OMPI_MCA_smsc" => transport.contains(transport::SM) && excludes_cma(value),
            "UCX_TLS" => transport.contains(transport::UCX) && excludes_cma(value),
            _ => false,
        })?;
    run.ranks
        .iter()
        .find(|rank| rank.single_copy == Some(true))?;
    let message = format!(
        "the kernel allows single-copy, but {name}={value} switches it off, so large messages \
         within a node are copied twice; remove that setting"
    );
    Some(Warning::of(cause::NO_SINGLE_COPY, message))
}

fn traced(run: &Run) -> Option<Warning> {
    let traced = || run.ranks.iter().filter(|rank| rank.traced);
    let who = match traced().next() {
        Some(_) => numbered("rank", traced().map(|rank| rank.rank)),
        None if run.traced => "the job".to_owned(),
        None => return None,
    };
    let message = format!(
        "{who} ran under a tracer, which slows every traced system call; take timings from a run \
         without it"
    );
    Some(Warning::of(cause::TRACED, message))
}
