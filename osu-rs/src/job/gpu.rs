//! Gives each rank its GPU, or refuses the job. Buffers never fall back on host memory.

use std::collections::HashMap;

use osu_model::launcher::Launch;
use osu_model::record::{Run, Warning};

use super::Control;
use crate::benchmarks::{Flags, Site};
use crate::cli::Subject;
use crate::cli::options::Options;
use crate::failure::Failure;
use crate::plan::Placement;
use crate::sys::{Gpu, Memory, mpi_takes_gpu_memory};

/// The result of opening the GPU before MPI started, if that was tried.
pub type Early = Option<Result<Gpu, String>>;

fn is_wanted(subject: Subject, options: &Options) -> bool {
    options.uses_gpu() && subject.spec().takes(Flags::DEVICE)
}

/// Some libraries tie themselves to the GPU that is current in `MPI_Init`, so it is opened before
/// that wherever the launcher tells the local rank. `LOCAL_RANK` overrides it, as in OMB.
pub fn open_early(subject: Subject, options: &Options, launch: Option<&Launch>) -> Early {
    let chosen = std::env::var("LOCAL_RANK")
        .ok()
        .and_then(|text| text.parse().ok());
    let local_rank = chosen.or(launch.and_then(|launch| launch.local_rank));
    local_rank
        .filter(|_| is_wanted(subject, options))
        .map(Gpu::open)
}

/// All ranks call this together.
pub fn admit(
    early: Early,
    subject: Subject,
    options: &Options,
    site: &Site,
    control: &Control,
) -> Result<Option<Gpu>, Failure> {
    let placement = Placement::new(options).map_err(Failure::Usage)?;
    let Some(placement) = placement.filter(|_| is_wanted(subject, options)) else {
        return Ok(None);
    };
    let (before, rest) = site.hosts.split_at(site.comm.rank as usize);
    let local_rank = before.iter().filter(|host| **host == rest[0]).count();
    let gpu = control.all_succeed(early.unwrap_or_else(|| Gpu::open(local_rank as u32)))?;

    let verdict = match mpi_takes_gpu_memory() {
        Some(true) => None,
        Some(false) => Some("says that it is not CUDA-aware"),
        None => Some("does not say whether it is CUDA-aware (it has no MPIX_Query_cuda_support)"),
    };
    let needs_awareness = placement.0 != [Memory::Host; 2] && !options.assume_cuda_aware;
    control.all_succeed(verdict.filter(|_| needs_awareness).map_or(Ok(()), |verdict| {
        Err(format!(
            "{} {verdict}, so GPU buffers could crash it; use a CUDA-aware MPI, or add --assume-cuda-aware if you know better",
            site.library
        ))
    }))?;
    control.all_succeed(match placement.of(site.comm) {
        Memory::Host => Ok(()),
        memory => gpu.try_out(memory),
    })?;
    Ok(Some(gpu))
}

/// Ranks on one GPU measure a copy within it, and no link.
pub fn sharing(run: &Run) -> Option<Warning> {
    let mut users = HashMap::new();
    run.ranks.iter().find_map(|rank| {
        let first = users.insert(rank.gpu_uuid.as_ref()?, rank.rank)?;
        let message = format!(
            "ranks {first} and {} share one GPU on {}, so their messages never leave it; start one rank for each GPU",
            rank.rank, rank.host
        );
        Some(Warning::new("shared_gpu", message))
    })
}
