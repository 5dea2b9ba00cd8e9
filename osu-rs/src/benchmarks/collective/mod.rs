//! Collectives: one description of each, under three drivers.

mod contents;
mod drivers;
mod list;
mod neighborhood;

use std::marker::PhantomData;

use drivers::{Driver, Immediate, Persistent, Step};
use osu_model::metric;

use super::overlap;
use super::spec::Fill;
use super::{Benchmark, Case, Flags, Setup, Site, Sizes, Spec, Unfit};
use crate::cli::options::Options;
use crate::cli::shapes::Root;
use crate::data::Datatype;
use crate::engine::{Buffers, Layout, Loops, Meter, Outcome};
use crate::failure::Failure;
use crate::job::Control;
use crate::output::Columns;
use crate::sys::collective::{Blocks, Call, Form, Geometry, Operation, Parts};
use crate::sys::{MAX_COUNT, Type};

/// `NAME`, `iNAME` and `NAME_persistent` share a description.
pub fn find(name: &'static str) -> Option<Box<dyn Benchmark>> {
    list::find(name, name, Form::Blocking)
        .or_else(|| list::find(name, name.strip_prefix('i')?, Form::Immediate))
        .or_else(|| list::find(name, name.strip_suffix("_persistent")?, Form::Persistent))
}

/// What a collective's [`Call`] does not tell.
#[derive(Clone, Copy)]
struct Description {
    /// Beyond those of every collective.
    flags: Flags,
    /// Whether it adds its inputs up, and does not copy them.
    sums: bool,
    on_graph: bool,
    /// Whether OMB sends zeroes into a buffer of ones, and not the other way round.
    swaps_fill: bool,
    pause: Pause,
    /// By the number of ranks: the bus bandwidth of nccl-tests, in blocks per operation.
    bus_blocks: Option<fn(f64) -> f64>,
}

/// Where an iteration has its untimed barrier.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Pause {
    Before,
    After,
    Never,
}

fn describe<C: Call>(
    name: &'static str,
    form: Form,
    description: Description,
) -> Box<dyn Benchmark> {
    Box::new(Collective::<C> {
        name,
        form,
        description,
        call: PhantomData,
    })
}

struct Collective<C> {
    name: &'static str,
    form: Form,
    description: Description,
    call: PhantomData<fn() -> C>,
}

impl<C: Call> Collective<C> {
    fn most_peers(&self, case: &Case) -> usize {
        if self.description.on_graph {
            case.setup.most_neighbors
        } else {
            case.comm.size as usize
        }
    }

    fn step(&self, case: &Case, buffers: &Buffers) -> Step<C> {
        let root = case.options.root_rank.unwrap_or_default();
        let parts = Parts {
            comm: case.comm,
            graph: case.setup.graph.clone(),
            buffers: [buffers.send.clone(), buffers.receive.clone()],
            count: case.elements().0,
            element: if self.description.sums {
                Type::summable(case.datatype)
            } else {
                case.element()
            },
            in_place: case.options.in_place,
            root: if let Root::Fixed(rank) = root {
                rank
            } else {
                0
            },
        };
        Step {
            operation: Operation::new(self.form, parts, self.most_peers(case)),
            comm: case.comm,
            rotates: root == Root::Rotate,
            pause: self.description.pause,
            summed: self.description.sums.then_some(case.datatype),
        }
    }

    fn bus_bytes(&self, case: &Case) -> Option<f64> {
        let ranks = case.comm.size as usize;
        let unsent = if C::FLOW.output == Blocks::EqualShare {
            case.count % ranks
        } else {
            0
        };
        let block = case.transmitted() - unsent * case.datatype.bytes();
        Some(self.description.bus_blocks?(ranks as f64) * block as f64)
    }
}

impl<C: Call> Benchmark for Collective<C> {
    fn spec(&self) -> Spec {
        let Description {
            flags,
            sums,
            swaps_fill,
            ..
        } = self.description;
        let mut spec = Spec {
            name: self.name,
            flags: Spec::COLLECTIVE.flags | flags,
            ..Spec::COLLECTIVE
        };
        if sums {
            spec.datatype = Datatype::Int;
        }
        if swaps_fill {
            spec.fill = Fill {
                send: spec.fill.receive,
                receive: spec.fill.send,
                ..spec.fill
            };
        }
        if C::FLOW.input == Blocks::Nothing {
            spec.sizes = Sizes::Absent;
            spec.flags -= Flags::DATA | Flags::MEM_LIMIT;
            spec.idle_flags |= Flags::SIZES | Flags::VALIDATION | Flags::MEM_LIMIT | Flags::DEVICE;
        }
        match self.form {
            Form::Blocking => spec,
            Form::Immediate => Spec {
                flags: spec.flags | Flags::TEST_CALLS,
                columns: Columns::Overlap,
                ..spec
            },
            // A request is bound to its root, too.
            Form::Persistent => Spec {
                flags: spec.flags - Flags::ROOT,
                ..spec
            }
            .with_fixed_addresses(),
        }
    }

    fn demands(&self, options: &Options, site: &Site) -> Result<(), Unfit> {
        let ranks = site.comm.size;
        match options.root_rank {
            Some(Root::Fixed(root)) if root >= ranks => Err(Unfit::Ranks(format!(
                "-k fixed:{root} names no rank: the job has {ranks}, counted from 0"
            ))),
            _ if self.description.on_graph => neighborhood::demands(options, ranks),
            _ if self.form == Form::Persistent => site.require(
                "persistent collectives",
                &self.form.function(C::NAMES, false),
            ),
            _ => Ok(()),
        }
    }

    fn set_up(&self, options: &Options, site: &Site, control: &Control) -> Result<Setup, Failure> {
        let tests = options.test_calls().map_err(Failure::Usage)?;
        let mut setup = match self.description.on_graph {
            true => neighborhood::set_up(options, site.comm, control)?,
            false => Setup::default(),
        };
        if self.form == Form::Immediate {
            setup.below_title = "# Overall = Coll. Init + Compute + MPI_Test + MPI_Wait\n\n".into();
        }
        setup
            .settings
            .extend((tests > 0).then(|| ("test_calls", tests.to_string())));
        let root = options.root_rank.filter(|root| *root != Root::default());
        setup
            .settings
            .extend(root.map(|root| ("root", root.to_string())));
        Ok(setup)
    }

    fn layout(&self, case: &Case) -> Layout {
        let (count, extent) = case.elements();
        let geometry = Geometry::new(
            case.comm,
            case.setup.graph.as_deref(),
            count,
            case.options.in_place,
        );
        let roles: &[bool] = match case.options.root_rank.unwrap_or_default() {
            Root::Rotate => &[true, false],
            Root::Fixed(root) => &[root == case.comm.rank],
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

    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        let step = self.step(case, buffers);
        match self.form {
            Form::Blocking => Box::new(Driver(step, drivers::Blocking)),
            Form::Immediate => Box::new(Driver(step, Immediate)),
            Form::Persistent => Box::new(Driver(step, Persistent)),
        }
    }

    fn measure(&self, case: &Case, meter: &mut Meter) -> Outcome {
        let mut outcome = meter.measure(self.figure(case), &|buffers| self.kernel(case, buffers));
        if let (Some(row), Some(bytes)) = (&mut outcome.row, self.bus_bytes(case)) {
            let bandwidth =
                Some(bytes / row.metrics[metric::LATENCY]).filter(|value| value.is_finite());
            row.metrics
                .extend(bandwidth.map(|value| (metric::BUS_BANDWIDTH.to_owned(), value)));
        }
        if self.form != Form::Immediate {
            return outcome;
        }
        let shape = overlap::Shape {
            legs: 1,
            tests: case.options.test_calls().expect("checked in `set_up`"),
        };
        overlap::measure(meter, outcome, shape, &|buffers, overlapped| {
            let step = Step {
                pause: Pause::After,
                ..self.step(case, buffers)
            };
            Box::new(Driver(step, overlapped))
        })
    }
}
