//! Benchmarks of messages between pairs of ranks.

mod bidirectional;
mod pairing;
mod partitioned;
mod ping_pong;
mod streaming;
mod threads;

use osu_model::catalog::{Entry, Form};
use pairing::Pairing;
use ping_pong::{Kind, Latency};
use streaming::Bandwidth;

use super::Describe;
use crate::data::{Mismatch, Stream};
use crate::sys::Message;

pub const fn description(entry: &Entry) -> Option<Describe> {
    let is_persistent = matches!(entry.form, Form::Persistent);
    Some(match (entry.operation.as_bytes(), is_persistent) {
        (b"latency", false) => |entry| Box::new(Latency(entry, Kind::Plain)),
        (b"latency", true) => |entry| Box::new(Latency(entry, Kind::Persistent)),
        (b"multi_lat", false) => |entry| Box::new(Latency(entry, Kind::ManyPairs)),
        (b"latency_mp", false) => |entry| Box::new(Latency(entry, Kind::Forked)),
        (b"latency_mt", false) => |entry| Box::new(threads::Latency(entry)),
        (b"partitioned_latency", false) => |entry| Box::new(partitioned::Latency(entry)),
        (b"bw", _) => |entry| Box::new(Bandwidth(entry, Pairing::Two)),
        (b"mbw_mr", false) => |entry| Box::new(Bandwidth(entry, Pairing::Halves)),
        (b"bw_fan_in", false) => |entry| Box::new(Bandwidth(entry, Pairing::FanIn)),
        (b"bw_fan_out", false) => |entry| Box::new(Bandwidth(entry, Pairing::FanOut)),
        (b"bibw", false) => |entry| Box::new(bidirectional::Bandwidth::<false>(entry)),
        (b"bibw", true) => |entry| Box::new(bidirectional::Bandwidth::<true>(entry)),
        _ => return None,
    })
}

/// For `-c`: fills messages that go to `peers` peers in turn.
fn fill_slots(messages: &[(Message, u32)], peers: usize, sender: u32, round: u64) {
    for (index, (message, _)) in messages.iter().enumerate() {
        let stream = Stream::new(sender, index / peers, round);
        message.with_bytes(|bytes| stream.fill(bytes));
    }
}

/// Checks messages that came from `peers` peers in turn.
fn check_slots(messages: &[(Message, u32)], peers: usize, round: u64) -> Result<(), Mismatch> {
    messages
        .iter()
        .enumerate()
        .try_for_each(|(index, (message, sender))| {
            let stream = Stream::new(*sender, index / peers, round);
            message.with_bytes(|bytes| stream.check(bytes))
        })
}
