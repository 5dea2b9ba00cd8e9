//! Each rank's neighbours, from a periodic grid or from a file.

use std::path::Path;
use std::rc::Rc;

use crate::benchmarks::{Setup, Unfit};
use crate::cli::options::Options;
use crate::cli::pair_file;
use crate::cli::shapes::Neighborhood;
use crate::failure::Failure;
use crate::job::Control;
use crate::sys::{Comm, Graph, grid_extents, now};

pub fn demands(options: &Options, ranks: u32) -> Result<(), Unfit> {
    let shape = options.nhbr.clone().unwrap_or_default();
    let Neighborhood::Grid { dimensions, radius } = shape else {
        return Ok(());
    };
    let (extents, least) = (grid_extents(ranks, dimensions), 2 * radius + 1);
    if extents.iter().all(|extent| *extent >= least) {
        return Ok(());
    }
    let extents: Vec<_> = extents.iter().map(u32::to_string).collect();
    Err(Unfit::Ranks(format!(
        "-N {shape} requires at least {least} processes along each axis, but the job's {ranks} make a grid of {}",
        extents.join(" x ")
    )))
}

pub fn set_up(options: &Options, comm: Comm, control: &Control) -> Result<Setup, Failure> {
    let shape = options.nhbr.clone().unwrap_or_default();
    let mut above_title = String::new();
    let (sources, destinations, most_neighbors) = match &shape {
        &Neighborhood::Grid { dimensions, radius } => {
            let extents = grid_extents(comm.size, dimensions);
            let listed: String = extents.iter().map(|extent| format!("{extent} ")).collect();
            above_title = format!("Dimensions size = {listed}\n");
            let near = within(&extents, radius, comm.rank);
            (near.clone(), near.clone(), near.len())
        }
        Neighborhood::File(path) => {
            let edges = control
                .decide(|| read_edges(path, comm.size))
                .map_err(Failure::Usage)?;
            let mut degrees = vec![[0, 0]; comm.size as usize];
            for edge in &edges {
                (0..2).for_each(|end| degrees[edge[end] as usize][end] += 1);
            }
            let far_ends = |own: usize| {
                edges
                    .iter()
                    .filter(move |edge| edge[own] == comm.rank)
                    .map(move |edge| edge[1 - own])
            };
            (
                far_ends(1).collect(),
                far_ends(0).collect(),
                degrees.into_iter().flatten().max().unwrap_or(0),
            )
        }
    };
    let start = now();
    let graph = Some(Rc::new(Graph::new(comm, sources, destinations)));
    let mut microseconds = [(now() - start) * 1e6];
    control.average_on_root(1, &mut microseconds, true);
    above_title += &format!(
        "Time took to create topology graph:{:.2} us.\n",
        microseconds[0]
    );
    let settings = Vec::from_iter(
        (shape != Neighborhood::default()).then(|| ("neighborhood", shape.to_string())),
    );
    Ok(Setup {
        graph,
        most_neighbors,
        above_title,
        settings,
        ..Setup::default()
    })
}

/// The other ranks that lie at most `radius` steps away on every axis. The last axis runs fastest.
fn within(extents: &[u32], radius: u32, rank: u32) -> Vec<u32> {
    let mut stride: u32 = extents.iter().product();
    let mut near = vec![0];
    for &extent in extents {
        stride /= extent;
        let own = rank / stride % extent;
        let along = |base: u32| {
            (0..=2 * radius)
                .map(move |step| base + (own + extent - radius + step) % extent * stride)
        };
        near = near.into_iter().flat_map(along).collect();
    }
    near.retain(|other| *other != rank);
    near
}

fn read_edges(path: &Path, ranks: u32) -> Result<Vec<[u32; 2]>, String> {
    let lines = pair_file::read(path, ["source", "destination"])?;
    let edge = |line: pair_file::Pair| match line.numbers.into_iter().find(|rank| *rank >= ranks) {
        Some(rank) => Err(line.fault(
            path,
            format!("there is no rank {rank}: the job has {ranks}, counted from 0"),
        )),
        None => Ok(line.numbers),
    };
    lines.into_iter().map(edge).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_wraps_round_and_includes_the_diagonals() {
        assert_eq!(within(&[5], 1, 0), [4, 1]);
        assert_eq!(within(&[5], 2, 4), [2, 3, 0, 1]);
        assert_eq!(within(&[4, 3], 1, 0), [11, 9, 10, 2, 1, 5, 3, 4]);
        assert_eq!(within(&[5, 5, 5], 2, 7).len(), 124);
    }
}
