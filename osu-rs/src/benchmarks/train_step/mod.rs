//! `osu train-step`: the allreduces of a Horovod-style step, against a simulated computation.

mod model;
mod replay;

use std::rc::Rc;

use model::Model;
use osu_model::{catalog, metric};
use replay::{Replay, Step};

use super::spec::{Class, Fill};
use super::{Benchmark, Case, Ranks, Setup, Site, Sizes, Spec, Workload};
use crate::data::{Datatype, Init};
use crate::engine::{Buffers, Layout, Loops, Meter, Outcome};
use crate::failure::Failure;
use crate::options::{Flags, Options};
use crate::ranks::Control;
use crate::sheet::Design;

const GRADIENT: Datatype = Datatype::Float;

pub struct TrainStep;

impl Benchmark for TrainStep {
    fn spec(&self) -> Spec {
        Spec {
            about: Some("Replay the communication of a data-parallel training step"),
            class: Class {
                small: (20, 3),
                large: (20, 3),
                ..Class::COLLECTIVE
            },
            ranks: Ranks::Any,
            flags: (Flags::LOOP - Flags::EVENTS)
                | Flags::VALIDATION
                | Flags::DEVICE
                | Flags::TRAINING,
            idle_flags: Flags::empty(),
            datatype: GRADIENT,
            // Zeroes, which sums in place never drive to infinity.
            fill: Fill {
                send: Init::ZERO,
                receive: Init::ZERO,
                each_size: false,
            },
            sizes: Sizes::Own,
            ..Spec::collective(catalog::TRAIN_STEP)
        }
    }

    fn set_up(&self, options: &Options, site: &Site, control: &Control) -> Result<Setup, Failure> {
        let training = &options.training;
        let model = control
            .decide(|| Model::named(&training.model))
            .map_err(Failure::Usage)?;
        let compute = training.compute_time.or(model.compute_time).ok_or_else(|| {
            Failure::Usage(
                "a model from a file needs --compute-time: how long one rank's forward and backward pass take".into(),
            )
        })?;
        let name = &training.model;
        let [compute_ms, cycle_ms] =
            [compute, training.cycle_time].map(|time| time.as_nanos() as f64 / 1e6);
        let below_title = format!(
            "# Model: {name}, {} parameters in {} tensors. Ranks: {}\n\
             # The compute is simulated: {compute_ms} ms a step, in which no rank computes.\n\
             # Fusion: up to {} bytes, every {cycle_ms} ms\n",
            model
                .layers
                .iter()
                .map(|layer| u64::from(layer.parameters))
                .sum::<u64>(),
            model.layers.len(),
            site.comm.size(),
            training.fusion,
        );
        let design = Design {
            below_title,
            is_spaced: false,
            ..Design::of([
                ("Step(us)", metric::STEP),
                ("Compute(us)", metric::COMPUTE),
                ("Pure Comm.(us)", metric::PURE_COMMUNICATION),
                ("Exposed(us)", metric::EXPOSED_COMMUNICATION),
                ("Efficiency(%)", metric::SCALING_EFFICIENCY),
            ])
        };
        let replay = Rc::new(Replay::new(&model, compute, training));
        let setup = Setup {
            own_size: Some(replay.bytes()),
            ..Setup::new(replay, design)
        };
        Ok(setup
            .with("model", name)
            .with("simulated_compute_ms", compute_ms)
            .with("fusion_bytes", training.fusion)
            .with("cycle_ms", cycle_ms))
    }
}

impl Workload for Rc<Replay> {
    fn layout(&self, case: &Case) -> Layout {
        Layout {
            send: 0,
            receive: case.bytes(),
        }
    }

    /// No allreduce is larger than an `int` can count.
    fn beyond_int(&self, _case: &Case) -> Option<(usize, String)> {
        None
    }

    /// A step without computation: the pure communication, which is also all that `-c` needs.
    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        Box::new(Step::new(
            Rc::clone(self),
            case.comm,
            &buffers.receive,
            false,
        ))
    }

    fn measure(&self, case: &Case, meter: &mut Meter) -> Outcome {
        let pure = meter.measure(self.figure(case), &|buffers| self.kernel(case, buffers));
        let mut outcome = meter.measure(self.figure(case), &|buffers| {
            Box::new(Step::new(
                Rc::clone(self),
                case.comm,
                &buffers.receive,
                true,
            ))
        });
        if let (Some(row), Some(pure)) = (&mut outcome.row, pure.row) {
            let step = row
                .metrics
                .remove(metric::LATENCY)
                .expect("the figure is a latency");
            let compute = self.compute_seconds * 1e6;
            let figures = [
                (metric::STEP, step),
                (metric::COMPUTE, compute),
                (metric::PURE_COMMUNICATION, pure.metrics[metric::LATENCY]),
                (metric::EXPOSED_COMMUNICATION, step - compute),
                (metric::SCALING_EFFICIENCY, 100.0 * compute / step),
            ];
            row.metrics
                .extend(figures.map(|(name, value)| (name.to_owned(), value)));
        }
        outcome
    }
}
