//! Gives each rank its GPU, or refuses the job. Only `D` without `-d` makes do with host memory.

use std::collections::HashMap;

use osu_model::cause;
use osu_model::launcher::Launch;
use osu_model::record::{Run, Warning};

use super::Subject;
use crate::benchmarks::Site;
use crate::failure::Failure;
use crate::options::{Flags, MemoryWish, Options, Placement};
use crate::ranks::Control;
use crate::sys::{Gpu, Memory, mpi_takes_gpu_memory};

/// The result of opening the GPU before MPI started, if that was tried.
pub type Early = Option<Result<Gpu, String>>;

fn wish(subject: Subject, options: &Options) -> Option<MemoryWish> {
    let wish = options.buffers.memory;
    wish.filter(|wish| wish.wants_gpu() && subject.spec().takes(Flags::DEVICE))
}

/// Some libraries tie themselves to the GPU that is current in `MPI_Init`, so it is opened before
/// that wherever the local rank is known.
pub fn open_early(subject: Subject, options: &Options, launch: Option<&Launch>) -> Early {
    wish(subject, options)?;
    Launch::local_rank_of(launch).map(Gpu::open)
}

/// Gives [`Site::gpu`]. All ranks call this together.
pub fn admit(
    early: Early,
    subject: Subject,
    options: &Options,
    site: &Site,
    control: &Control,
) -> Result<Option<Result<Gpu, String>>, Failure> {
    let Some(MemoryWish { placement, is_firm }) = wish(subject, options) else {
        return Ok(None);
    };
    let opened = control.all_succeed(early.unwrap_or_else(|| Gpu::open(site.hosts.local_rank)));
    let usable = opened.and_then(|gpu| {
        if placement != Placement::HOST && !options.buffers.assumes_cuda_aware {
            control.all_succeed(demand_awareness(site))?;
        }
        Ok(gpu)
    });
    let gpu = match usable {
        Err(reason) if !is_firm => return Ok(Some(Err(reason.to_string()))),
        usable => usable?,
    };
    control.all_succeed(match placement.of(site.comm) {
        Memory::Host => Ok(()),
        memory => gpu.try_out(memory),
    })?;
    Ok(Some(Ok(gpu)))
}

fn demand_awareness(site: &Site) -> Result<(), String> {
    let verdict = match mpi_takes_gpu_memory() {
        Some(true) => return Ok(()),
        Some(false) => "says that it is not CUDA-aware",
        None => "does not say whether it is CUDA-aware (it has no MPIX_Query_cuda_support)",
    };
    Err(format!(
        "{} {verdict}, so GPU buffers could crash it; use a CUDA-aware MPI, or add --assume-cuda-aware if you know better",
        site.library
    ))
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
        Some(Warning::of(cause::SHARED_GPU, message))
    })
}
