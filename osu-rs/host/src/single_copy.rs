//! Whether one rank may read another's memory, as MPI's single-copy transfers (CMA) do.

use std::hash::{BuildHasher, RandomState};
use std::io::IoSliceMut;
use std::os::unix::fs::MetadataExt;
use std::sync::OnceLock;

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

/// Where a peer finds a known value in this process.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pid: i32,
    pid_namespace: Option<u64>,
    address: usize,
    /// Random, so that reading some other process cannot pass for success.
    token: [u8; 8],
}

impl Identity {
    pub(crate) fn own() -> Self {
        static TOKEN: OnceLock<[u8; 8]> = OnceLock::new();
        let token = TOKEN.get_or_init(|| RandomState::new().hash_one(0).to_le_bytes());
        Self {
            pid: Pid::this().as_raw(),
            pid_namespace: pid_namespace(),
            address: token.as_ptr().expose_provenance(),
            token: *token,
        }
    }
}

/// Tries to read from `peer`, which must be running on this node.
pub fn single_copy_allowed(peer: &Identity) -> bool {
    // In another namespace, the peer's number would name an unrelated process.
    if peer.pid_namespace != pid_namespace() {
        return false;
    }
    let mut token = [0; 8];
    let remote = RemoteIoVec {
        base: peer.address,
        len: token.len(),
    };
    let local = IoSliceMut::new(&mut token);
    let read = process_vm_readv(Pid::from_raw(peer.pid), &mut [local], &[remote]);
    read == Ok(remote.len) && token == peer.token
}

fn pid_namespace() -> Option<u64> {
    Some(std::fs::metadata("/proc/self/ns/pid").ok()?.ino())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_described_process_passes() {
        let mut peer = Identity::own();
        assert!(single_copy_allowed(&peer));
        peer.token[0] ^= 1;
        assert!(!single_copy_allowed(&peer));

        let mut peer = Identity::own();
        peer.pid_namespace = Some(1);
        assert!(!single_copy_allowed(&peer));
    }
}
