//! Benchmarks of messages between pairs of ranks.

mod bidirectional;
mod pairing;
mod partitioned;
mod ping_pong;
mod streaming;
mod threads;

use pairing::Pairing;
use ping_pong::Latency;

use super::Benchmark;
use crate::data::{Mismatch, Stream};
use crate::sys::Message;

pub fn find(name: &'static str) -> Option<Box<dyn Benchmark>> {
    let latency = |kind| Box::new(Latency { name, kind });
    let bandwidth = |pairing, persistent| {
        Box::new(streaming::Bandwidth {
            name,
            pairing,
            persistent,
        })
    };
    Some(match name {
        "latency" => latency(ping_pong::Kind::Plain),
        "multi_lat" => latency(ping_pong::Kind::ManyPairs),
        "latency_mp" => latency(ping_pong::Kind::Forked),
        "latency_persistent" => latency(ping_pong::Kind::Persistent),
        "partitioned_latency" => Box::new(partitioned::Latency),
        "latency_mt" => Box::new(threads::ThreadedLatency),
        "bw" => bandwidth(Pairing::Two, false),
        "bw_persistent" => bandwidth(Pairing::Two, true),
        "mbw_mr" => bandwidth(Pairing::Halves, false),
        "bw_fan_in" => bandwidth(Pairing::FanIn, false),
        "bw_fan_out" => bandwidth(Pairing::FanOut, false),
        "bibw" => Box::new(bidirectional::Bandwidth::<false>),
        "bibw_persistent" => Box::new(bidirectional::Bandwidth::<true>),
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
