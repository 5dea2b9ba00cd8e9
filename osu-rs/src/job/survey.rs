//! Finds out how and where the job runs, for the record's opening line.

use std::collections::HashMap;
use std::hint::black_box;
use std::time::Instant;

use osu_host::{Description, Identity, Topology};
use osu_model::launcher::Launch;
use osu_model::record::{Clock, FORMAT_VERSION, Node, Rank, Run};

use super::{library, unix_time};
use crate::benchmarks::Site;
use crate::ranks::Control;
use crate::sys;

/// The opening line, on rank 0.
pub fn survey(control: &Control, site: &Site) -> Option<Run> {
    let mut own = osu_host::describe_without_topology();
    if let Some(gpu) = site.open_gpu().cloned() {
        (own.rank.gpu, own.rank.gpu_uuid) = (Some(gpu.name), Some(gpu.uuid));
    }
    let all = control.gather(&own);
    let ((), errand) = control.deal(|| {
        let all = all.as_deref().expect("rank 0 has gathered");
        let reads = (0..).zip(readers(all)).map(|(rank, reader)| rank == reader);
        ((), Vec::from_iter(next_on_node(all).into_iter().zip(reads)))
    });
    let (neighbour, reads_topology) = errand.expect("each rank was dealt its own");
    let found = control.gather(&(
        neighbour.as_ref().map(osu_host::single_copy_allowed),
        reads_topology.then(|| Topology::own().clone()),
    ))?;

    let all = all?;
    let (nodes, mut ranks) = place(&all);
    for ((rank, (single_copy, _)), reader) in ranks.iter_mut().zip(&found).zip(readers(&all)) {
        rank.single_copy = *single_copy;
        let topology = found[reader].1.as_ref();
        topology.expect("a reader sends it").locate(rank);
    }
    let map = osu_host::MemoryMap::read();
    Some(Run {
        format_version: FORMAT_VERSION,
        osu_rs_version: env!("CARGO_PKG_VERSION").to_owned(),
        time: unix_time(),
        arguments: std::env::args_os()
            .map(|word| word.to_string_lossy().into_owned())
            .collect(),
        library: library::describe(&map),
        launcher: Launch::detect().map(|launch| launch.launcher.to_owned()),
        clock: clock(),
        environment: osu_host::tuning_variables(),
        traced: ranks.iter().any(|rank| rank.traced),
        transport: map.transport(),
        nodes,
        ranks,
    })
}

/// Numbers the nodes in order of their lowest rank.
fn place(all: &[Description]) -> (Vec<Node>, Vec<Rank>) {
    let mut nodes = Vec::new();
    let mut numbers = HashMap::new();
    let mut ranks = Vec::new();
    for (rank, description) in (0..).zip(all) {
        let node = *numbers.entry(&description.node.id).or_insert_with(|| {
            nodes.push(description.node.clone());
            nodes.len() as u32 - 1
        });
        ranks.push(Rank {
            rank,
            node,
            ..description.rank.clone()
        });
    }
    (nodes, ranks)
}

/// For each rank, the lowest one of its host, which reads the topology for it. Containers with host
/// names of their own are hosts, since they may be shown other CPUs.
fn readers(all: &[Description]) -> Vec<usize> {
    let mut lowest = HashMap::new();
    let hosts = all.iter().map(|own| (&own.node.id, &own.rank.host));
    Vec::from_iter(
        (0..)
            .zip(hosts)
            .map(|(rank, host)| *lowest.entry(host).or_insert(rank)),
    )
}

/// For each rank, the next one round its node, unless it is alone there.
fn next_on_node(all: &[Description]) -> Vec<Option<Identity>> {
    let mut nodes: HashMap<&str, Vec<usize>> = HashMap::new();
    for (rank, description) in all.iter().enumerate() {
        nodes.entry(&description.node.id).or_default().push(rank);
    }
    let mut neighbours = vec![None; all.len()];
    for ranks in nodes.values().filter(|ranks| ranks.len() > 1) {
        for (&rank, &next) in ranks.iter().zip(ranks.iter().cycle().skip(1)) {
            neighbours[rank] = Some(all[next].identity.clone());
        }
    }
    neighbours
}

/// The cost is the best of a few short trials, since a trial can be interrupted.
fn clock() -> Clock {
    const READINGS: u32 = 200;
    let trial = |_| {
        let start = Instant::now();
        for _ in 0..READINGS {
            black_box(sys::now());
        }
        start.elapsed().as_secs_f64() * 1e9 / f64::from(READINGS)
    };
    Clock {
        source: "MPI_Wtime".into(),
        cost_ns: (0..5).map(trial).fold(f64::MAX, f64::min),
        resolution_ns: mpi::environment::time_resolution() * 1e9,
    }
}
