//! Refuses a plan whose buffers do not fit, before the kernel would end it halfway.

use std::collections::BTreeMap;

use osu_host::MemoryRoom;

use super::Control;
use crate::engine::{EXACT_SAMPLES, Policy, huge_pages};
use crate::failure::Failure;
use crate::plan::{Plan, Sweep};
use crate::sys::{Memory, Pages};

/// How the plan's buffers will be made on this rank, if every rank has room for them.
pub fn provide(control: &Control, plan: &Plan) -> Result<Policy, Failure> {
    let mut policy = Policy {
        lifetime: plan.lifetime(),
        pages: Pages::Default,
        cold_span: None,
        fill_each_size: plan.spec.fill.each_size,
        is_managed: false,
    };
    let mut rooms = osu_host::memory_room();
    if let (Some(placement), Some(gpu)) = (plan.placement, &plan.site.gpu) {
        let memory = placement.of(plan.comm);
        policy.is_managed = placement.0.iter().any(|side| side.is_managed());
        if memory != Memory::Host {
            policy.pages = Pages::Gpu(memory);
        }
        // The host's pools count too: a buffer is written and checked through a copy there.
        let available_bytes = control.all_succeed(gpu.free_bytes())?;
        rooms.extend((memory == Memory::Device).then(|| MemoryRoom {
            id: gpu.uuid.clone(),
            what: format!("the GPU of rank {} ({})", plan.comm.rank, gpu.name),
            available_bytes,
        }));
    }
    if plan.options.cold_cache {
        let cache = osu_host::last_level_cache_bytes()
            .ok_or("--cold-cache: the system does not tell its cache size");
        policy.cold_span = Some(2 * control.all_succeed(cache.map_err(str::to_owned))? as usize);
    }
    let needed = plan
        .sweeps
        .iter()
        .map(|sweep| bytes_needed(plan, sweep, &policy))
        .max()
        .unwrap_or(0);
    let fullest = control
        .judge(&(needed, rooms), check_pools)
        .map_err(Failure::Run)?;
    if plan.options.huge_pages {
        policy.pages = control.all_succeed(huge_pages::choose(fullest.bytes, 2 * fullest.ranks))?;
    }
    Ok(policy)
}

fn bytes_needed(plan: &Plan, sweep: &Sweep, policy: &Policy) -> u64 {
    let (benchmark, case) = (plan.benchmark, plan.largest_case(sweep));
    let measured = benchmark
        .layout(&case)
        .sides()
        .map(|len| policy.mapping_len(len));
    let checked = plan
        .options
        .validation
        .then(|| benchmark.layout(&benchmark.validation(&case).0).sides());
    let samples = plan
        .schedule(sweep.sizes[0], sweep.window)
        .iterations
        .min(EXACT_SAMPLES as u64)
        * size_of::<f64>() as u64;
    measured
        .into_iter()
        .chain(checked.into_iter().flatten())
        .chain([benchmark.library_bytes(&case)])
        .fold(samples, |sum, len| sum.saturating_add(len as u64))
}

/// What the ranks that share a node or a cgroup need together.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
struct Demand {
    bytes: u64,
    ranks: u64,
}

/// Gives the largest demand on any pool, or names a pool that is too small.
fn check_pools(ranks: Vec<(u64, Vec<MemoryRoom>)>) -> Result<Demand, String> {
    let mut pools: BTreeMap<String, (MemoryRoom, Demand)> = BTreeMap::new();
    for (needed, rooms) in ranks {
        for room in rooms {
            let (_, demand) = pools
                .entry(room.id.clone())
                .or_insert((room, Demand::default()));
            *demand = Demand {
                bytes: demand.bytes.saturating_add(needed),
                ranks: demand.ranks + 1,
            };
        }
    }
    let short = pools
        .values()
        .filter(|(room, demand)| demand.bytes > room.available_bytes);
    match short.min_by_key(|(room, _)| room.available_bytes) {
        Some((room, demand)) => Err(format!(
            "the buffers of {} rank(s) need {} MiB, but {} has {} MiB available; lower the largest size with -m",
            demand.ranks,
            demand.bytes.div_ceil(1 << 20),
            room.what,
            room.available_bytes >> 20,
        )),
        None => Ok(pools
            .values()
            .map(|(_, demand)| *demand)
            .max_by_key(|demand| demand.bytes)
            .unwrap_or_default()),
    }
}
