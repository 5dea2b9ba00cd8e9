//! Bandwidth both ways: each rank posts a window of receives and a window of sends.

use osu_model::catalog::Entry;

use super::{check_slots, fill_slots};
use crate::benchmarks::{Benchmark, Case, Setup, Site, Spec, Workload};
use crate::data::Mismatch;
use crate::engine::{Buffers, Figure, Kernel, Layout, Loops, Timing};
use crate::failure::Failure;
use crate::options::Options;
use crate::ranks::Control;
use crate::sheet::Design;
use crate::sys::Window;

/// By the rank that sends.
const TAGS: [i32; 2] = [100, 10];

#[derive(Clone, Copy)]
pub struct Bandwidth<const PERSISTENT: bool>(pub &'static Entry);

impl<const PERSISTENT: bool> Benchmark for Bandwidth<PERSISTENT> {
    fn spec(&self) -> Spec {
        match PERSISTENT {
            true => Spec::bandwidth(self.0).with_fixed_addresses(),
            false => Spec::bandwidth(self.0),
        }
    }

    fn set_up(&self, _: &Options, _: &Site, _: &Control) -> Result<Setup, Failure> {
        Ok(Setup::new(*self, Design::bandwidth()))
    }
}

impl<const PERSISTENT: bool> Workload for Bandwidth<PERSISTENT> {
    fn layout(&self, case: &Case) -> Layout {
        Layout::both(case.slots_len(case.window))
    }

    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        match case.comm.rank() {
            0 => Box::new(Exchange::<0, PERSISTENT>::new(case, buffers)),
            _ => Box::new(Exchange::<1, PERSISTENT>::new(case, buffers)),
        }
    }

    fn figure(&self, case: &Case) -> Figure {
        Figure::Bandwidth {
            messages: 2 * case.window,
            bytes_each: case.transmitted(),
        }
    }

    fn receivers(&self, case: &Case) -> Vec<u32> {
        vec![1 - case.comm.rank()]
    }

    fn validation<'a>(&self, case: &Case<'a>) -> (Case<'a>, u64) {
        case.in_checkable_parts(1)
    }
}

struct Exchange<const RANK: u32, const PERSISTENT: bool> {
    sends: Window<true, PERSISTENT>,
    receives: Window<false, PERSISTENT>,
}

impl<const RANK: u32, const PERSISTENT: bool> Exchange<RANK, PERSISTENT> {
    fn new(case: &Case, buffers: &Buffers) -> Self {
        let peer = 1 - RANK;
        let messages = |buffer| {
            case.slots(buffer, case.window)
                .into_iter()
                .map(|slot| (slot, peer))
                .collect()
        };
        Self {
            sends: Window::new(case.comm, messages(&buffers.send), TAGS[RANK as usize]),
            receives: Window::new(case.comm, messages(&buffers.receive), TAGS[peer as usize]),
        }
    }
}

impl<const RANK: u32, const PERSISTENT: bool> Kernel for Exchange<RANK, PERSISTENT> {
    const TIMING: Timing = if RANK == 0 {
        Timing::Bracketed
    } else {
        Timing::Untimed
    };

    #[inline(always)]
    fn start(&mut self) {
        self.receives.post();
        self.sends.post();
        // OMB's order.
        if RANK == 0 || PERSISTENT {
            self.sends.wait_all();
            self.receives.wait_all();
        } else {
            self.receives.wait_all();
            self.sends.wait_all();
        }
    }

    fn fill(&mut self, round: u64) {
        fill_slots(self.sends.messages(), 1, RANK, round);
    }

    fn check(&mut self, round: u64) -> Result<(), Mismatch> {
        check_slots(self.receives.messages(), 1, round)
    }
}
