//! Each rank's neighbours, from a periodic grid or from a file.

use std::path::Path;
use std::rc::Rc;

use crate::failure::Failure;
use crate::options::pair_file;
use crate::options::shapes::Neighborhood;
use crate::ranks::Control;
use crate::sys::{Comm, Graph, grid_extents, now};

pub struct Neighbors {
    pub graph: Rc<Graph>,
    /// The most sources or destinations that any rank has.
    pub most: usize,
    /// Whether some rank has unequally many of the two.
    pub is_uneven: bool,
    /// OMB's lines above the title.
    pub report: String,
}

/// All ranks call this together.
pub fn connect(shape: &Neighborhood, comm: Comm, control: &Control) -> Result<Neighbors, Failure> {
    let (mut report, mut is_uneven) = (String::new(), false);
    let (sources, destinations, most) = match shape {
        &Neighborhood::Grid { dimensions, radius } => {
            let extents = grid_extents(comm.size(), dimensions);
            let least = 2 * radius + 1;
            if extents.iter().any(|extent| *extent < least) {
                let extents: Vec<_> = extents.iter().map(u32::to_string).collect();
                return Err(Failure::Usage(format!(
                    "-N {shape} requires at least {least} processes along each axis, but the job's {} make a grid of {}",
                    comm.size(),
                    extents.join(" x ")
                )));
            }
            let listed: String = extents.iter().map(|extent| format!("{extent} ")).collect();
            report = format!("Dimensions size = {listed}\n");
            let near = within(&extents, radius, comm.rank());
            (near.clone(), near.clone(), near.len())
        }
        Neighborhood::File(path) => {
            let edges = control
                .decide(|| read_edges(path, comm.size()))
                .map_err(Failure::Usage)?;
            let mut degrees = vec![[0, 0]; comm.size() as usize];
            for edge in &edges {
                (0..2).for_each(|end| degrees[edge[end] as usize][end] += 1);
            }
            is_uneven = degrees.iter().any(|[out, into]| out != into);
            let far_ends = |own: usize| {
                edges
                    .iter()
                    .filter(move |edge| edge[own] == comm.rank())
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
    let graph = Rc::new(Graph::new(comm, sources, destinations));
    let mut microseconds = [(now() - start) * 1e6];
    control.average_on_root(1, &mut microseconds, true);
    report += &format!(
        "Time took to create topology graph:{:.2} us.\n",
        microseconds[0]
    );
    Ok(Neighbors {
        graph,
        most,
        is_uneven,
        report,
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
