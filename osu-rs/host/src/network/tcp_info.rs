//! What the kernel has counted for one TCP socket. The C library's `tcp_info` ends before the
//! counts of bytes, so the fields are taken from their places in `linux/tcp.h`, which never move.
#![allow(unsafe_code)]

use std::os::fd::RawFd;

const LISTENING: u8 = 10;
/// Up to `tcpi_data_segs_out`, which came with Linux 4.6.
const SHORTEST: usize = 160;

/// Fields that the kernel is too old for read 0.
pub struct TcpInfo([u8; 224]);

impl TcpInfo {
    /// `None` for anything but a TCP socket.
    pub fn of(descriptor: RawFd) -> Option<Self> {
        let mut bytes = [0; 224];
        let (start, mut len) = (bytes.as_mut_ptr().cast(), bytes.len() as libc::socklen_t);
        // SAFETY: the kernel writes at most `len` bytes. The call changes nothing in the socket,
        // so it does no harm if its owner has closed the descriptor or reused its number.
        let code =
            unsafe { libc::getsockopt(descriptor, libc::SOL_TCP, libc::TCP_INFO, start, &mut len) };
        (code == 0 && len as usize >= SHORTEST).then_some(Self(bytes))
    }

    fn word(&self, at: usize) -> u32 {
        u32::from_ne_bytes(std::array::from_fn(|index| self.0[at + index]))
    }

    fn long(&self, at: usize) -> u64 {
        u64::from_ne_bytes(std::array::from_fn(|index| self.0[at + index]))
    }

    pub fn is_listening(&self) -> bool {
        self.0[0] == LISTENING
    }

    pub fn mss(&self) -> u32 {
        self.word(16)
    }

    /// With the retransmitted ones. Before Linux 4.19, only those that were acknowledged.
    pub fn sent_bytes(&self) -> u64 {
        self.long(200).max(self.long(120).saturating_sub(1))
    }

    pub fn received_bytes(&self) -> u64 {
        self.long(128)
    }

    /// All segments, sent and received. These and the counts below wrap round.
    pub fn segments(&self) -> [u32; 2] {
        [self.word(136), self.word(140)]
    }

    /// The segments that held data, sent and received.
    pub fn data_segments(&self) -> [u32; 2] {
        [self.word(156), self.word(152)]
    }

    pub fn retransmissions(&self) -> u32 {
        self.word(100)
    }

    /// The retransmitted segments that the peer reported as duplicates: late, but never lost.
    pub fn duplicates(&self) -> u32 {
        self.word(216)
    }
}
