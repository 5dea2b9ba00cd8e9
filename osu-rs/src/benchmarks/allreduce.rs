//! Allreduce: every rank gets the sum of all ranks' vectors.

use super::{Benchmark, Case, Spec};
use crate::data::{Datatype, Mismatch, Series};
use crate::engine::{Buffers, Kernel, Layout, Loops, Timing};
use crate::sys::{Comm, Message, Reduction, Type};

pub struct Allreduce;

impl Benchmark for Allreduce {
    fn spec(&self) -> Spec {
        Spec {
            name: "allreduce",
            datatype: Datatype::Int,
            ..Spec::COLLECTIVE
        }
    }

    fn layout(&self, case: &Case) -> Layout {
        Layout {
            send: if case.options.in_place {
                0
            } else {
                case.bytes()
            },
            receive: case.bytes(),
        }
    }

    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        let message = |buffer| Message::new(buffer, 0, case.count, &Type::summable(case.datatype));
        let input = (!case.options.in_place).then(|| message(&buffers.send));
        let reduction = Reduction::new(input, message(&buffers.receive));
        Box::new(Sum {
            comm: case.comm,
            datatype: case.datatype,
            reduction,
        })
    }
}

struct Sum {
    comm: Comm,
    datatype: Datatype,
    reduction: Reduction,
}

impl Kernel for Sum {
    const TIMING: Timing = Timing::Bracketed;

    #[inline(always)]
    fn start(&mut self) {
        self.reduction.allreduce(self.comm);
    }

    #[inline(always)]
    fn after(&mut self) {
        self.comm.barrier();
    }

    fn fill(&mut self, round: u64) {
        let addends = Series::addends(self.datatype, self.comm.rank, self.comm.size, round);
        self.reduction
            .input()
            .with_bytes(|bytes| addends.fill(bytes));
    }

    fn check(&mut self, round: u64) -> Result<(), Mismatch> {
        let sums = Series::sums(self.datatype, self.comm.size, round);
        self.reduction
            .output()
            .with_bytes(|bytes| sums.check(0, bytes))
    }
}
