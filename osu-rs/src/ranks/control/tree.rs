//! Moves values between rank 0 and the others along a binomial tree.
//!
//! A library's own `MPI_Gatherv` has every rank send straight to rank 0, which floods a large job's
//! first node. Here rank 0 has log2 P children, and no other rank sees more than its own subtree.
//! That is the run of ranks from its own on, whose length is the lowest set bit of its number.

use mpi::traits::{Communicator, Destination, Equivalence, Source};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Control;
use crate::ranks::{abort, endings};

const TAG: i32 = 31_998;

/// The distances from a rank to its children, nearest first. Each is also that child's span.
fn steps(rank: i32, ranks: i32) -> Vec<i32> {
    let powers = (0..rank.trailing_zeros().min(31)).map(|power| 1 << power);
    Vec::from_iter(powers.take_while(|step| *step < ranks - rank))
}

impl Control {
    /// Every rank's value, in rank order, on rank 0.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, value: &T) -> Option<Vec<T>> {
        endings::halt_if_ending();
        let mut lines = encode(value);
        for step in steps(self.comm.rank(), self.comm.size()) {
            lines.append(&mut self.receive(self.comm.rank() + step));
        }
        if self.is_root {
            return Some(split(&lines).map(decode).collect());
        }
        self.send(self.parent(), &lines);
        None
    }

    /// Leaves in rank 0's `items` those of all ranks, which `merge` takes in rank order.
    pub(super) fn fold<const N: usize>(
        &self,
        items: &mut [[f64; N]],
        merge: impl Fn([f64; N], [f64; N]) -> [f64; N],
    ) {
        for step in steps(self.comm.rank(), self.comm.size()) {
            let theirs = self.receive::<f64>(self.comm.rank() + step);
            for (own, other) in items.iter_mut().zip(theirs.as_chunks().0) {
                *own = merge(*own, *other);
            }
        }
        if !self.is_root {
            self.send(self.parent(), items.as_flattened());
        }
    }

    /// Asks the rank above this one, which must be in [`answer_children`](Self::answer_children).
    pub fn ask_parent(&self) -> [f64; 2] {
        self.send::<f64>(self.parent(), &[]);
        self.receive(self.parent()).as_chunks().0[0]
    }

    /// Answers that many `questions` of each rank below this one.
    pub fn answer_children(&self, questions: usize, answer: impl Fn() -> [f64; 2]) {
        for step in steps(self.comm.rank(), self.comm.size()).into_iter().rev() {
            for _ in 0..questions {
                self.receive::<f64>(self.comm.rank() + step);
                self.send(self.comm.rank() + step, &answer());
            }
        }
    }

    /// Whether the rank above this one has sent it something.
    pub(super) fn has_word(&self) -> bool {
        let parent = self.comm.process_at_rank(self.parent());
        parent.immediate_probe_with_tag(TAG).is_some()
    }

    /// Runs `decision` on rank 0. Every rank gets its first result, and its own of the second.
    pub fn deal<C, V>(&self, decision: impl FnOnce() -> (C, Vec<V>)) -> (C, Option<V>)
    where
        C: Serialize + DeserializeOwned,
        V: Serialize + DeserializeOwned,
    {
        let message = match self.is_root {
            true => {
                let (common, each) = decision();
                let mut message = encode(&common);
                message.extend(each.iter().flat_map(encode));
                message
            }
            false => self.receive(self.parent()),
        };
        let mut lines = Vec::from_iter(split(&message));
        // The farthest child has the most to pass on, so it is served first.
        for step in steps(self.comm.rank(), self.comm.size()).into_iter().rev() {
            let mut theirs = lines.split_off(lines.len().min(1 + step as usize));
            theirs.insert(0, lines[0]);
            self.send(self.comm.rank() + step, &theirs.concat());
        }
        (decode(lines[0]), lines.get(1).copied().map(decode))
    }

    fn parent(&self) -> i32 {
        self.comm.rank() & (self.comm.rank() - 1)
    }

    fn send<T: Equivalence>(&self, to: i32, values: &[T]) {
        self.comm.process_at_rank(to).send_with_tag(values, TAG);
    }

    fn receive<T: Equivalence>(&self, from: i32) -> Vec<T> {
        self.comm.process_at_rank(from).receive_vec_with_tag(TAG).0
    }
}

/// One line: compact JSON has no line end in it.
fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("map keys are all text");
    line.push(b'\n');
    line
}

fn split(lines: &[u8]) -> impl Iterator<Item = &[u8]> {
    lines.split_inclusive(|byte| *byte == b'\n')
}

fn decode<T: DeserializeOwned>(line: &[u8]) -> T {
    serde_json::from_slice(line).unwrap_or_else(|error| {
        abort(format_args!(
            "cannot read another rank's message ({error}); do all ranks run the same osu-rs?"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subtree(rank: i32, ranks: i32) -> Vec<i32> {
        let below = steps(rank, ranks).into_iter();
        let below = below.flat_map(|step| subtree(rank + step, ranks));
        Vec::from_iter([rank].into_iter().chain(below))
    }

    #[test]
    fn the_tree_reaches_every_rank_once_and_in_order() {
        for ranks in (1..70).chain([10_000]) {
            assert_eq!(subtree(0, ranks), Vec::from_iter(0..ranks));
        }
        assert_eq!(steps(0, 10_000).len(), 14);
    }
}
