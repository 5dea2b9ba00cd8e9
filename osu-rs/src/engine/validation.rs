//! `-c`: a pass of its own, on buffers of its own, after a size has been timed.

use osu_host::network::Watch;

use super::Loops;
use crate::data::Mismatch;
use crate::ranks::{Control, Rounds};

/// A soak run looks for a signal whenever it has checked about this many bytes.
const BYTES_BETWEEN_LOOKS: usize = 4 << 20;

pub struct Check {
    pub kernel: Box<dyn Loops>,
    pub iterations: u64,
    /// The kernel's rounds that stand for one iteration, and the bytes of each.
    pub rounds_each: u64,
    pub round_bytes: usize,
    /// The operations before each checked one.
    pub unchecked: u32,
}

impl Check {
    /// On rank 0, gives each rank that met a wrong byte, earliest first, with its iteration.
    pub fn run(
        mut self,
        control: &Control,
        rounds: &Rounds,
        watch: &mut Watch,
        mut now_and_then: impl FnMut(),
    ) -> Option<Vec<(u64, u32, Mismatch)>> {
        let between_looks = (BYTES_BETWEEN_LOOKS / self.round_bytes.max(4096)).max(1) as u64;
        let mut first_wrong = None;
        // A rank that has seen a wrong byte goes on, or the others would wait for it.
        for round in 0..self.iterations * self.rounds_each {
            if round % between_looks == 0 {
                now_and_then();
                if rounds.is_interrupted(control) {
                    break;
                }
            }
            let wrong = self.kernel.validate(round, self.unchecked).err();
            first_wrong = first_wrong.or(wrong.map(|wrong| (round / self.rounds_each, wrong)));
        }
        watch.note_connections();
        let found = (0..).zip(control.gather(&first_wrong)?);
        let mut found: Vec<_> = found
            .filter_map(|(rank, wrong)| wrong.map(|(iteration, wrong)| (iteration, rank, wrong)))
            .collect();
        found.sort_by_key(|(iteration, ..)| *iteration);
        Some(found)
    }
}
