//! For `-c`: what goes into a collective and what must come out, worked out from its flow.

use crate::data::{Datatype, Mismatch, Series, Stream};
use crate::sys::Graph;
use crate::sys::collective::{Blocks, Operands};

/// The ranks that an input's blocks go to, or that an output's come from.
fn peers(operands: &Operands, neighbors: fn(&Graph) -> &[u32]) -> Vec<u32> {
    match operands.graph() {
        Some(graph) => neighbors(graph).to_vec(),
        None => (0..operands.geometry().ranks as u32).collect(),
    }
}

/// What `source` sends to `destination`.
fn stream(operands: &Operands, source: u32, destination: u32, round: u64) -> Stream {
    let part = if operands.flow.input.is_per_peer() {
        destination as usize
    } else {
        0
    };
    Stream::new(source, part, round)
}

pub fn fill(operands: &Operands, summed: Option<Datatype>, round: u64) {
    let (rank, ranks) = (
        operands.geometry().rank as u32,
        operands.geometry().ranks as u32,
    );
    let Some(input) = operands.input().filter(|input| input.bytes() > 0) else {
        return;
    };
    if let Some(datatype) = summed {
        let addends = Series::addends(datatype, rank, ranks, round);
        return input.with_bytes(|bytes| addends.fill(bytes));
    }
    let destinations = if operands.flow.input.is_per_peer() {
        peers(operands, Graph::destinations)
    } else {
        vec![0]
    };
    let streams: Vec<_> = destinations
        .iter()
        .map(|to| stream(operands, rank, *to, round))
        .collect();
    input.with_bytes(|bytes| {
        let blocks = bytes.chunks_mut(bytes.len() / streams.len());
        blocks
            .zip(&streams)
            .for_each(|(block, stream)| stream.fill(block));
    });
}

/// An offset counts from the start of the output.
pub fn check(operands: &Operands, summed: Option<Datatype>, round: u64) -> Result<(), Mismatch> {
    let (geometry, blocks) = (operands.geometry(), operands.flow.output);
    let Some(output) = operands.output().filter(|output| output.bytes() > 0) else {
        return Ok(());
    };
    if let Some(datatype) = summed {
        let first = match blocks {
            Blocks::Share | Blocks::EqualShare => geometry.share(blocks, geometry.rank).0,
            _ => 0,
        };
        let sums = Series::sums(datatype, geometry.ranks as u32, round);
        return output.with_bytes(|bytes| sums.check(first, bytes));
    }
    let sources = if blocks.is_per_peer() {
        peers(operands, Graph::sources)
    } else {
        vec![operands.root()]
    };
    let streams: Vec<_> = sources
        .iter()
        .map(|from| stream(operands, *from, geometry.rank as u32, round))
        .collect();
    output.with_bytes(|bytes| {
        let len = bytes.len() / streams.len();
        bytes
            .chunks(len)
            .zip(&streams)
            .enumerate()
            .try_for_each(|(index, (block, stream))| {
                stream.check(block).map_err(|wrong| Mismatch {
                    offset: index * len + wrong.offset,
                    ..wrong
                })
            })
    })
}
