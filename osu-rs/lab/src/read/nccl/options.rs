//! What a run of nccl-tests was asked to do.

use std::iter::successors;

#[derive(Clone, Copy)]
pub enum Step {
    Factor(u64),
    Bytes(u64),
}

pub struct Options {
    pub minimum: Option<u64>,
    pub maximum: Option<u64>,
    pub step: Option<Step>,
    pub iterations: Option<u64>,
    pub aggregated: u64,
    pub graph_launches: u64,
    pub misalignment: u64,
    pub is_blocking: bool,
}

impl Options {
    /// How many sizes a sweep has.
    pub fn sizes(&self) -> Option<u64> {
        let (minimum, maximum) = (self.minimum?, self.maximum?.max(self.minimum?));
        match self.step? {
            Step::Bytes(step) => (maximum - minimum).checked_div(step)?.checked_add(1),
            Step::Factor(factor) if factor > 1 && minimum > 0 => {
                let sizes = successors(Some(minimum), |size| size.checked_mul(factor));
                Some(sizes.take_while(|size| *size <= maximum).count() as u64)
            }
            Step::Factor(_) => None,
        }
    }

    /// Those that change what a time means.
    pub fn mode(&self) -> String {
        let modes = [
            (self.aggregated > 1).then(|| format!("{} aggregated", self.aggregated)),
            (self.graph_launches > 0).then(|| "graph".to_owned()),
            (self.misalignment > 0).then(|| format!("unaligned by {}", self.misalignment)),
            self.is_blocking.then(|| "blocking".to_owned()),
        ];
        let modes = modes
            .into_iter()
            .flatten()
            .reduce(|all, next| format!("{all}, {next}"));
        modes.unwrap_or_else(|| "default".to_owned())
    }
}
