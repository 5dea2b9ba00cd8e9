//! A one-sided benchmark, set up for a job.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use osu_model::known_fault::Circumstance;

use super::access::{Access, Arrangement};
use super::epochs::{self, Pattern};
use crate::benchmarks::{Case, Workload};
use crate::engine::{Buffers, Figure, Layout, Loops, Meter, Method, Outcome};
use crate::options::Synchronization;
use crate::sys::{Exposure, MAX_COUNT, Operation, RemoteWindow, WindowKind};

/// An iteration that moves this many bytes takes hundreds of times as long as a clock reading.
const HIDES_THE_CLOCK: usize = 1 << 20;

pub struct Traffic {
    pub operation: Operation,
    pub pattern: Pattern,
    pub kind: WindowKind,
    pub synchronization: Synchronization,
    /// In a suite, one allocated window serves all sizes: faulting each size's own in would take
    /// longer than measuring it.
    pub keeps_window: bool,
    pub kept: RefCell<Option<Rc<RemoteWindow>>>,
    pub timeout: Option<Duration>,
    pub hazard: Option<(Circumstance, usize)>,
}

impl Traffic {
    /// Whether rank 1 issues operations too.
    pub fn is_mutual(&self) -> bool {
        self.pattern != Pattern::OneWay && self.synchronization.is_active()
    }

    fn arrangement(&self, case: &Case) -> Arrangement {
        Arrangement {
            operation: self.operation,
            window_kind: self.kind,
            is_origin: case.comm.rank() == 0 || self.is_mutual(),
            is_target: case.comm.rank() == 1 || self.is_mutual(),
        }
    }

    fn kernel_on(
        &self,
        kept: Option<Rc<RemoteWindow>>,
        case: &Case,
        buffers: &Buffers,
    ) -> Box<dyn Loops> {
        let access = Access::new(self.arrangement(case), case, buffers, kept);
        epochs::kernel(access, case.comm, self.synchronization, self.pattern)
    }

    fn kept_window(&self, case: &Case) -> Rc<RemoteWindow> {
        let (mut kept, len) = (self.kept.borrow_mut(), case.largest_bytes * case.window);
        kept.take_if(|window| window.len() < len);
        let allocate = || Rc::new(RemoteWindow::new(case.comm, Exposure::Allocate(len)));
        Rc::clone(kept.get_or_insert_with(allocate))
    }
}

impl Workload for Traffic {
    fn layout(&self, case: &Case) -> Layout {
        self.arrangement(case).layout(case)
    }

    fn library_bytes(&self, case: &Case) -> usize {
        match self.kind {
            WindowKind::Allocate => case.bytes() * case.window,
            _ => 0,
        }
    }

    fn beyond_int(&self, case: &Case) -> Option<(usize, String)> {
        (case.count > MAX_COUNT).then(|| (case.count, "MPI_Put_c".into()))
    }

    fn circumstance(&self, case: &Case) -> Option<Circumstance> {
        let (circumstance, bytes) = self.hazard?;
        (case.datatype.bytes() == bytes).then_some(circumstance)
    }

    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        self.kernel_on(None, case, buffers)
    }

    fn figure(&self, case: &Case) -> Figure {
        let ways = 1 + u32::from(self.is_mutual());
        match self.pattern {
            Pattern::Latency => Figure::Latency { legs: ways },
            _ => Figure::Bandwidth {
                messages: case.window * ways as usize,
                bytes_each: case.bytes(),
            },
        }
    }

    /// A get's data flows the other way, at the same rates.
    fn receivers(&self, case: &Case) -> Vec<u32> {
        Vec::from_iter(
            self.arrangement(case)
                .is_origin
                .then(|| 1 - case.comm.rank()),
        )
    }

    fn measure(&self, case: &Case, meter: &mut Meter) -> Outcome {
        if !self.synchronization.is_active() {
            // The target waits in a barrier, and sees progress only when a batch ends.
            let limits = [
                meter.schedule.longest_batch,
                self.timeout.map(|timeout| timeout / 8),
            ];
            meter.schedule.longest_batch = limits.into_iter().flatten().min();
        }
        if case.bytes() * case.window < HIDES_THE_CLOCK {
            meter.method = Method::Span;
        }
        meter.measure(self.figure(case), &|buffers| {
            let kept = self.keeps_window.then(|| self.kept_window(case));
            self.kernel_on(kept, case, buffers)
        })
    }

    fn validation<'a>(&self, case: &Case<'a>) -> (Case<'a>, u64) {
        case.in_checkable_parts(1)
    }
}
