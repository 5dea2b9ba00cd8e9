//! One collective in one form, set up for a job.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;

use osu_model::known_fault::Circumstance;
use osu_model::metric;

use super::drivers::{Blocking, Drive, Driver, Immediate, Pause, Persistent, Step};
use super::neighborhood::Neighbors;
use super::starter::{OnTime, Starter};
use crate::benchmarks::{Calls, Case, Workload, overlap};
use crate::engine::{Buffers, Layout, Loops, Meter, Method, Outcome};
use crate::options::{self, Start, shapes::Root};
use crate::sys::collective::{Blocks, Call, Form, Geometry, Nature, Operation, Parts};
use crate::sys::{Graph, MAX_COUNT, Type};

/// Above this size, MPICH reduces by another algorithm.
const SHORT_REDUCE_BYTES: usize = 2048;

pub struct Collective<C> {
    form: Form,
    options: options::Collective,
    neighbors: Option<Neighbors>,
    call: PhantomData<C>,
}

impl<C: Call> Collective<C> {
    const SUMS: bool = matches!(C::FLOW.nature, Nature::Sums);

    pub fn new(form: Form, options: options::Collective, neighbors: Option<Neighbors>) -> Self {
        Self {
            form,
            options,
            neighbors,
            call: PhantomData,
        }
    }

    fn graph(&self) -> Option<&Rc<Graph>> {
        self.neighbors.as_ref().map(|neighbors| &neighbors.graph)
    }

    fn most_peers(&self, case: &Case) -> usize {
        let on_graph = self.neighbors.as_ref().map(|neighbors| neighbors.most);
        on_graph.unwrap_or(case.comm.size() as usize)
    }

    fn step(&self, case: &Case, buffers: &Buffers) -> Step<C> {
        let parts = Parts {
            comm: case.comm,
            graph: self.graph().cloned(),
            buffers: [buffers.send.clone(), buffers.receive.clone()],
            count: case.elements().0,
            element: match Self::SUMS {
                true => Type::summable(case.datatype),
                false => case.element(),
            },
            in_place: self.options.in_place,
            root: match self.options.root {
                Root::Fixed(rank) => rank,
                Root::Rotate => 0,
            },
        };
        Step {
            operation: Operation::new(self.form, parts, self.most_peers(case)),
            comm: case.comm,
            rotates: self.options.root == Root::Rotate,
            // OMB's places.
            pause: match (C::FLOW.output, self.form) {
                (Blocks::Nothing, _) => Pause::Never,
                (Blocks::OneAtRoot, Form::Blocking) => Pause::Before,
                _ => Pause::After,
            },
            summed: Self::SUMS.then_some(case.datatype),
        }
    }

    fn started_by(&self, agreed: Agreed, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        let step = self.step(case, buffers);
        match self.form {
            Form::Blocking => driven(step, Blocking, agreed),
            Form::Immediate => driven(step, Immediate, agreed),
            Form::Persistent => driven(step, Persistent, agreed),
        }
    }

    /// What nccl-tests counts for its bus bandwidth: the bytes through the busiest link.
    fn bus_bytes(&self, case: &Case) -> Option<f64> {
        let ranks = f64::from(case.comm.size());
        let blocks = match (C::FLOW.input, C::FLOW.output) {
            _ if self.neighbors.is_some() => return None,
            (Blocks::Nothing, _) => return None,
            (input, output) if input.is_per_peer() || output.is_per_peer() => ranks - 1.0,
            (_, Blocks::Share | Blocks::EqualShare) => (ranks - 1.0) / ranks,
            _ if C::FLOW.is_rooted() => 1.0,
            _ => 2.0 * (ranks - 1.0) / ranks,
        };
        Some(blocks * self.moved_bytes(case) as f64)
    }
}

impl<C: Call> Workload for Collective<C> {
    fn layout(&self, case: &Case) -> Layout {
        let ((count, extent), graph) = (case.elements(), self.graph().map(Rc::as_ref));
        let geometry = Geometry::new(case.comm, graph, count, self.options.in_place);
        let roles: &[bool] = match self.options.root {
            Root::Rotate => &[true, false],
            Root::Fixed(root) => &[root == case.comm.rank()],
        };
        let [send, receive] = [0, 1].map(|side| {
            let needs = roles
                .iter()
                .map(|&is_root| C::FLOW.elements(&geometry, is_root)[side]);
            needs.max().unwrap_or(0).saturating_mul(extent)
        });
        Layout { send, receive }
    }

    fn blocks(&self, case: &Case) -> usize {
        if C::FLOW.input.is_per_peer() || C::FLOW.output.is_per_peer() {
            self.most_peers(case)
        } else {
            1
        }
    }

    fn beyond_int(&self, case: &Case) -> Option<(usize, String)> {
        let (count, extent) = case.elements();
        let largest = C::FLOW.largest_number(count, extent, self.most_peers(case));
        (largest > MAX_COUNT).then(|| (largest, self.form.function(C::NAMES, true)))
    }

    fn moved_bytes(&self, case: &Case) -> usize {
        let unsent = match C::FLOW.output {
            Blocks::EqualShare => case.count % case.comm.size() as usize,
            _ => 0,
        };
        case.transmitted() - unsent * case.datatype.bytes()
    }

    fn circumstance(&self, case: &Case) -> Option<Circumstance> {
        if self.neighbors.as_ref().is_some_and(|found| found.is_uneven) {
            return Some(Circumstance::UnevenGraph);
        }
        let is_away = self.options.in_place && self.options.root != Root::Fixed(0);
        (is_away && case.bytes() > SHORT_REDUCE_BYTES)
            .then_some(Circumstance::LargeInPlaceAwayFromRankZero)
    }

    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        self.started_by(None, case, buffers)
    }

    fn measure(&self, case: &Case, meter: &mut Meter) -> Outcome {
        let starter = (self.options.start == Start::Clock).then(|| Starter::new(meter.control));
        let start = |meter: &Meter| Some((starter.as_ref()?, meter.schedule.warmup));
        meter.method = Method::SamplesAndSlowest;
        let agreed = start(meter);
        let mut outcome = meter.measure(self.figure(case), &|buffers| {
            self.started_by(agreed, case, buffers)
        });
        if let (Some(row), Some(bytes)) = (&mut outcome.row, self.bus_bytes(case)) {
            // Not the mean over ranks: an eager sender returns before its bytes have left. When
            // the root moves, so does the slowest rank, and every rank's own mean is too low.
            let slowest_us = row.metrics[match self.options.root {
                Root::Rotate => metric::SLOWEST_MEAN,
                Root::Fixed(_) => metric::RANK_MAX,
            }];
            let bandwidth = Some(bytes / slowest_us).filter(|value| value.is_finite());
            row.metrics
                .extend(bandwidth.map(|value| (metric::BUS_BANDWIDTH.to_owned(), value)));
        }
        if self.form == Form::Immediate {
            meter.method = Method::Samples;
            let shape = overlap::Shape {
                legs: 1,
                tests: self.options.test_calls,
            };
            let agreed = start(meter);
            outcome = overlap::measure(meter, outcome, shape, &|buffers, overlapped| {
                let step = Step {
                    pause: Pause::After,
                    ..self.step(case, buffers)
                };
                driven(step, overlapped, agreed)
            });
        }
        if let Some(starter) = &starter {
            starter.borrow_mut().account(outcome.row.as_mut());
        }
        outcome
    }

    fn single_calls(&self, case: &Case, buffers: &Buffers) -> Option<Box<dyn Calls>> {
        (self.form == Form::Blocking).then(|| Box::new(self.step(case, buffers)) as Box<dyn Calls>)
    }
}

/// With `--start clock`: what starts the iterations, and how many of them are the warm-up.
type Agreed<'a> = Option<(&'a Rc<RefCell<Starter>>, u64)>;

fn driven<C: Call>(step: Step<C>, drive: impl Drive + 'static, agreed: Agreed) -> Box<dyn Loops> {
    let Some((starter, warmup)) = agreed else {
        return Box::new(Driver(step, drive));
    };
    let step = Step {
        pause: Pause::Never,
        ..step
    };
    Box::new(Driver(step, OnTime::new(drive, starter, warmup)))
}
