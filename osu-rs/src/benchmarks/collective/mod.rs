//! Collectives: the benchmarks that follow from each description in `sys::collective`.

mod contents;
mod drivers;
mod neighborhood;
mod starter;
mod workload;

use std::marker::PhantomData;

use osu_model::catalog::{self, Entry};
use osu_model::metric;
use workload::Collective;

use super::{Benchmark, Describe, Setup, Site, Sizes, Spec, overlap};
use crate::data::Datatype;
use crate::failure::Failure;
use crate::options::shapes::{Neighborhood, Root};
use crate::options::{Flags, Options, Start};
use crate::ranks::Control;
use crate::sheet::{Body, Column, Design};
use crate::sys::collective::{self, Blocks, Call, Form, Maker, Nature};

pub const fn description(entry: &Entry) -> Option<Describe> {
    match collective::find::<&'static Entry>(entry.operation) {
        Some((flow, describe)) if flow.is_rooted() == entry.is_rooted => Some(describe),
        _ => None,
    }
}

impl Maker for &'static Entry {
    type Made = Box<dyn Benchmark>;

    fn make<C: Call>(self) -> Self::Made {
        Box::new(Description::<C> {
            entry: self,
            form: match self.form {
                catalog::Form::NonBlocking => Form::Immediate,
                catalog::Form::Persistent => Form::Persistent,
                _ => Form::Blocking,
            },
            call: PhantomData,
        })
    }
}

struct Description<C> {
    entry: &'static Entry,
    form: Form,
    call: PhantomData<fn() -> C>,
}

impl<C: Call> Benchmark for Description<C> {
    fn spec(&self) -> Spec {
        let (flow, form, mut spec) = (C::FLOW, self.form, Spec::collective(self.entry));
        let (sums, moves_data) = (flow.nature == Nature::Sums, flow.input != Blocks::Nothing);
        // OMB's broadcast has no -k, and a persistent request is bound to its root.
        let has_root = flow.is_rooted() && flow.input != Blocks::OneAtRoot;
        spec.flags
            .set(Flags::ROOT, has_root && form != Form::Persistent);
        spec.flags.set(Flags::DERIVED, moves_data && !sums);
        spec.flags.set(Flags::IN_PLACE, flow.works_in_place());
        spec.flags
            .set(Flags::NEIGHBORHOOD, flow.nature == Nature::Neighbors);
        spec.flags.set(
            Flags::TEST_CALLS | Flags::COMPUTE_TARGET,
            form == Form::Immediate,
        );
        spec.flags.set(Flags::COLD_CACHE, form != Form::Persistent);
        spec.flags.insert(Flags::START);
        // A neighbourhood is given for one number of ranks.
        (spec.flags).set(Flags::RANK_SWEEP, flow.nature != Nature::Neighbors);
        if sums {
            spec.datatype = Datatype::Int;
        }
        // Towards a root, OMB sends zeroes into a buffer of ones, except in `ireduce`.
        if flow.output.is_at_root() && !(sums && form == Form::Immediate) {
            std::mem::swap(&mut spec.fill.send, &mut spec.fill.receive);
        }
        if !moves_data {
            spec.sizes = Sizes::Absent;
            spec.flags -= Flags::DATA | Flags::MEM_LIMIT;
            spec.idle_flags |= Flags::SIZES | Flags::VALIDATION | Flags::MEM_LIMIT | Flags::DEVICE;
        }
        spec
    }

    fn set_up(&self, options: &Options, site: &Site, control: &Control) -> Result<Setup, Failure> {
        let (own, ranks) = (&options.collective, site.comm.size());
        if let Root::Fixed(root) = own.root
            && root >= ranks
        {
            return Err(Failure::Usage(format!(
                "-k fixed:{root} names no rank: the job has {ranks}, counted from 0"
            )));
        }
        if self.form == Form::Persistent {
            site.require(
                "persistent collectives",
                &self.form.function(C::NAMES, false),
            )?;
        }
        let neighbors = (C::FLOW.nature == Nature::Neighbors)
            .then(|| neighborhood::connect(&own.neighborhood, site.comm, control))
            .transpose()?;
        let mut design = Design {
            above_title: neighbors
                .iter()
                .map(|found| found.report.as_str())
                .collect(),
            ..design(self.form, options.output.full)
        };
        let by_clock = own.start == Start::Clock;
        if let (Body::Columns(columns), true) = (&mut design.body, by_clock) {
            design.below_title.insert_str(0, "# Start: clock\n");
            columns.extend([
                Column::figure("Slowest(us)", metric::SLOWEST_MEAN),
                Column::figure("Clock Error(us)", metric::CLOCK_ERROR),
                Column::whole("Missed Starts", metric::MISSED_STARTS),
            ]);
        }
        let workload = Collective::<C>::new(self.form, own.clone(), neighbors);
        let shape = Some(&own.neighborhood).filter(|shape| **shape != Neighborhood::default());
        Ok(Setup::new(workload, design)
            .with_some(
                "test_calls",
                Some(own.test_calls).filter(|calls| *calls > 0),
            )
            .with_some(
                "root",
                Some(own.root).filter(|root| *root != Root::default()),
            )
            .with_some("start", by_clock.then_some("clock"))
            .with_some("in_place", own.in_place.then_some(true))
            .with_some("neighborhood", shape))
    }
}

fn design(form: Form, full: bool) -> Design {
    let mut design = Design::latency();
    if form == Form::Immediate {
        design = overlap::design(full);
        design.below_title = "# Overall = Coll. Init + Compute + MPI_Test + MPI_Wait\n\n".into();
    } else if let (Body::Columns(columns), true) = (&mut design.body, full) {
        columns.extend([
            Column::figure("Min Latency(us)", metric::RANK_MIN),
            Column::figure("Max Latency(us)", metric::RANK_MAX),
            Column {
                width: 12,
                ..Column::whole("Iterations", metric::ITERATIONS)
            },
        ]);
    }
    design
}
