//! A first, brief look at the network, so that a budget starts no row blind.

use std::time::Instant;

use super::forecast::Network;
use crate::benchmarks::Site;
use crate::ranks::{Control, progress};

const SIZES: [usize; 6] = [4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20];
/// An exchange of this many seconds shows the rate of the wire, and not of a buffer before it.
const LONG_ENOUGH: f64 = 0.008;

/// All ranks call this together, and get the same result.
pub fn sound(site: &Site, control: &Control) -> Network {
    // Whether ranks are dealt out in blocks or in turn, this distance leads to another host.
    let distance = site.hosts.first_elsewhere.unwrap_or(1);
    let seconds = |bytes: usize| {
        let (outgoing, mut incoming) = (vec![1; bytes], vec![1; bytes]);
        let [_, times @ ..] = [(); 4].map(|()| {
            let start = Instant::now();
            control.shift(distance, &outgoing, &mut incoming);
            progress::tick();
            control.most(start.elapsed().as_micros().try_into().unwrap_or(i32::MAX))
        });
        // The first exchange makes connections, and fills buffers on the way. A stall spoils another.
        f64::from(times.into_iter().fold(i32::MAX, i32::min).max(1)) / 1e6
    };
    control.meet();
    let mut network = Network {
        per_exchange: seconds(1),
        ..Network::FAST
    };
    for bytes in SIZES {
        let time = seconds(bytes);
        network.per_byte = (time - network.per_exchange).max(time / 2.0) / bytes as f64;
        if time > LONG_ENOUGH.max(4.0 * network.per_exchange) && bytes > SIZES[0] {
            break;
        }
    }
    network
}
