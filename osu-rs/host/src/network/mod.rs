//! Which devices carry a job's bytes, and what their counters do meanwhile.
//!
//! Every rank has a [`Watch`] on its own TCP sockets, and each host's lowest rank also watches the
//! host's devices. Their readings go to rank 0, where a [`Ledger`] adds them up. Addresses serve
//! only to tell the hosts apart, and never leave the ledger.

mod host;
mod interfaces;
mod ledger;
mod line_rate;
mod port;
mod rdma;
mod sockets;
#[cfg(test)]
pub(crate) mod staged;
mod tcp_info;
mod watch;
mod wire;

pub(crate) use host::Host;
pub use ledger::Ledger;
pub use line_rate::Flow;
pub(crate) use port::Role;
pub(crate) use rdma::{inactive_ports, lockable_bytes};
pub use watch::{Closing, Interval, Inventory, Watch, namespace};
pub(crate) use wire::Wire;
