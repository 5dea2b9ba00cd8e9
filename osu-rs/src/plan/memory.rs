//! Refuses a plan whose buffers do not fit, before the kernel would end it halfway.

use std::collections::BTreeMap;
use std::time::Duration;

use osu_host::MemoryRoom;

use super::{Plan, Sweep};
use crate::engine::{EXACT_SAMPLES, Lifetime, Policy, huge_pages};
use crate::failure::Failure;
use crate::options::{Flags, Fresh};
use crate::ranks::{Control, progress};
use crate::sys::{Memory, Pages};

/// In bytes a second, slower than any rank fills or checks memory that is new to it.
const SLOWEST_FILL: f64 = 50e6;

/// How the plan's buffers will be made on this rank, if every rank has room for them.
pub(super) fn provide(control: &Control, plan: &Plan) -> Result<Policy, Failure> {
    let buffers = &plan.options.buffers;
    let mut policy = Policy {
        lifetime: match buffers.fresh {
            Some(Fresh::Iteration) => Lifetime::Iteration,
            None if !buffers.separate_slots => Lifetime::Run,
            _ => Lifetime::Size,
        },
        fill_each_size: plan.spec.fill.each_size,
        ..Policy::PLAIN
    };
    let mut rooms = osu_host::memory_room();
    if let (Some(placement), Some(gpu)) = (plan.placement, plan.site.open_gpu()) {
        let memory = placement.of(plan.site.comm);
        policy.is_managed = placement.is_managed();
        if memory != Memory::Host {
            policy.pages = Pages::Gpu(memory);
        }
        // The host's pools count too: a buffer is written and checked through a copy there.
        let available_bytes = control.all_succeed(gpu.free_bytes())?;
        rooms.extend((memory == Memory::Device).then(|| MemoryRoom {
            id: gpu.uuid.clone(),
            what: format!("the GPU of rank {} ({})", plan.site.comm.rank(), gpu.name),
            available_bytes,
        }));
    }
    if buffers.cold_cache {
        let cache = osu_host::last_level_cache_bytes()
            .ok_or("--cold-cache: the system does not tell its cache size");
        policy.cold_span = Some(2 * control.all_succeed(cache.map_err(str::to_owned))? as usize);
    }
    if buffers.huge_pages {
        policy.pages = choose_huge_pages(control, plan, policy)?;
    }
    let needed = most(plan, |sweep| match policy.pages {
        Pages::Reserved(_) => other_bytes(plan, sweep),
        _ => buffer_bytes(plan, sweep, &policy).saturating_add(other_bytes(plan, sweep)),
    });
    let remedy = plan.spec.takes(Flags::SIZES).then_some(LOWER_SIZES);
    reserve(control, needed, rooms, remedy.unwrap_or_default())?;
    Ok(policy)
}

pub const LOWER_SIZES: &str = "; lower the largest size with -m";

/// Demands room for every rank's `needed` bytes, and gives `--timeout` the time to fill them.
pub fn reserve(
    control: &Control,
    needed: u64,
    rooms: Vec<MemoryRoom>,
    remedy: &str,
) -> Result<(), Failure> {
    let most = control.judge(&(needed, rooms), check_pools);
    let most = most.map_err(|lack| Failure::Run(lack + remedy))?;
    progress::allow_slack(Duration::from_secs_f64(most as f64 / SLOWEST_FILL));
    Ok(())
}

/// Reserved pages if every node and cgroup has enough, or else transparent ones.
fn choose_huge_pages(control: &Control, plan: &Plan, policy: Policy) -> Result<Pages, Failure> {
    let (size, rooms) = osu_host::huge_page_room().unzip();
    let pages = size.map_or(Pages::Default, Pages::Reserved);
    let needed = most(plan, |sweep| {
        buffer_bytes(plan, sweep, &Policy { pages, ..policy })
    });
    let fits = control
        .judge(&(needed, rooms.unwrap_or_default()), check_pools)
        .is_ok();
    if fits && control.most((!huge_pages::is_granted(pages)).into()) == 0 {
        return Ok(pages);
    }
    control.all_succeed(huge_pages::transparent().ok_or_else(|| {
        "--huge-pages: the kernel grants too few; reserve some (vm.nr_hugepages, and in a pod the \
         hugepages resource), or set /sys/kernel/mm/transparent_hugepage/enabled to madvise"
            .to_owned()
    }))
}

fn most(plan: &Plan, bytes: impl Fn(&Sweep) -> u64) -> u64 {
    plan.sweeps.iter().map(bytes).max().unwrap_or(0)
}

/// Of the measured buffers, in whole huge pages if they have those.
fn buffer_bytes(plan: &Plan, sweep: &Sweep, policy: &Policy) -> u64 {
    let page = match policy.pages {
        Pages::Reserved(size) | Pages::Transparent(size) => size as u64,
        Pages::Default | Pages::Gpu(_) => 1,
    };
    let sides = plan
        .setup
        .workload
        .layout(&plan.largest_case(sweep))
        .sides();
    let mapped = sides.map(|len| (policy.mapping_len(len) as u64).max(1).div_ceil(page));
    mapped[0].saturating_add(mapped[1]).saturating_mul(page)
}

/// Of the samples, the buffers of `-c`, and what the library is asked for.
fn other_bytes(plan: &Plan, sweep: &Sweep) -> u64 {
    let (workload, case) = (&plan.setup.workload, plan.largest_case(sweep));
    let checked =
        (plan.options.validation).map(|_| workload.layout(&workload.validation(&case).0).sides());
    let samples = plan.schedule(sweep.sizes[0], sweep.window).iterations;
    // Rank 0 keeps a collective's slowest times too.
    let samples = samples.min(EXACT_SAMPLES as u64) * 2 * size_of::<f64>() as u64;
    let lens = checked
        .into_iter()
        .flatten()
        .chain([workload.library_bytes(&case)]);
    lens.fold(samples, |sum, len| sum.saturating_add(len as u64))
}

/// Gives the most that any rank needs, or names a node's or cgroup's pool that is too small.
fn check_pools(ranks: Vec<(u64, Vec<MemoryRoom>)>) -> Result<u64, String> {
    // Each pool, with the bytes and the number of its ranks.
    let mut pools: BTreeMap<&str, (&MemoryRoom, u64, u64)> = BTreeMap::new();
    for (needed, rooms) in &ranks {
        for room in rooms {
            let (_, bytes, ranks) = pools.entry(&room.id).or_insert((room, 0, 0));
            (*bytes, *ranks) = (bytes.saturating_add(*needed), *ranks + 1);
        }
    }
    let short = pools
        .values()
        .filter(|(room, bytes, _)| *bytes > room.available_bytes);
    match short.min_by_key(|(room, ..)| room.available_bytes) {
        Some((room, bytes, ranks)) => Err(format!(
            "the buffers of {ranks} rank(s) need {} MiB, but {} has {} MiB available",
            bytes.div_ceil(1 << 20),
            room.what,
            room.available_bytes >> 20,
        )),
        None => Ok(ranks.iter().map(|(needed, _)| *needed).max().unwrap_or(0)),
    }
}
