//! One-sided benchmarks: an operation, a synchronisation and a kind of window.

mod access;
mod epochs;

use std::rc::Rc;

use access::{Access, Operation};
use epochs::Pattern;

use super::spec::Fill;
use super::{Benchmark, Case, Flags, Setup, Site, Sizes, Spec};
use crate::cli::options::{Options, Synchronization, WindowKind};
use crate::data::Init;
use crate::engine::{Buffers, Figure, Layout, Loops, Meter, Outcome};
use crate::failure::Failure;
use crate::job::Control;
use crate::output::Columns;
use crate::sys::{Exposure, MAX_COUNT, RemoteWindow};

/// An iteration that moves this many bytes takes hundreds of times as long as a clock reading.
const HIDES_THE_CLOCK: usize = 1 << 20;

pub fn find(name: &'static str) -> Option<Box<dyn Benchmark>> {
    let (operation, pattern) = match name {
        "put_latency" => (Operation::Put, Pattern::Latency),
        "get_latency" => (Operation::Get, Pattern::Latency),
        "acc_latency" => (Operation::Accumulate, Pattern::Latency),
        "get_acc_latency" => (Operation::GetAccumulate, Pattern::Latency),
        "fop_latency" => (Operation::FetchAndAdd, Pattern::Latency),
        "cas_latency" => (Operation::CompareAndSwap, Pattern::Latency),
        "put_bw" => (Operation::Put, Pattern::OneWay),
        "get_bw" => (Operation::Get, Pattern::OneWay),
        "put_bibw" => (Operation::Put, Pattern::BothWays),
        _ => return None,
    };
    Some(Box::new(OneSided {
        name,
        operation,
        pattern,
    }))
}

struct OneSided {
    name: &'static str,
    operation: Operation,
    pattern: Pattern,
}

impl OneSided {
    fn window_kind(&self, options: &Options) -> WindowKind {
        options.win_options.unwrap_or(match self.operation {
            Operation::GetAccumulate => WindowKind::Create,
            _ if options.uses_gpu() => WindowKind::Create,
            _ => WindowKind::Allocate,
        })
    }

    fn synchronization(&self, options: &Options) -> Synchronization {
        options
            .sync_option
            .unwrap_or(match (self.operation, self.pattern) {
                (Operation::GetAccumulate, _) => Synchronization::Lock,
                (_, Pattern::BothWays) => Synchronization::Pscw,
                _ => Synchronization::Flush,
            })
    }

    /// Whether rank 1 issues operations too.
    fn is_mutual(&self, options: &Options) -> bool {
        self.pattern != Pattern::OneWay && self.synchronization(options).is_active()
    }

    fn arrangement(&self, case: &Case) -> access::Arrangement {
        let is_mutual = self.is_mutual(case.options);
        access::Arrangement {
            operation: self.operation,
            window_kind: self.window_kind(case.options),
            is_origin: case.comm.rank == 0 || is_mutual,
            is_target: case.comm.rank == 1 || is_mutual,
        }
    }

    fn kernel_on(
        &self,
        kept: Option<Rc<RemoteWindow>>,
        case: &Case,
        buffers: &Buffers,
    ) -> Box<dyn Loops> {
        let access = Access::new(self.arrangement(case), case, buffers, kept);
        epochs::kernel(
            access,
            case.comm,
            self.synchronization(case.options),
            self.pattern,
        )
    }

    /// In a suite, one allocated window serves all sizes: faulting each size's own in would take
    /// longer than measuring it.
    fn kept_window(&self, case: &Case) -> Option<Rc<RemoteWindow>> {
        if !case.options.in_suite || self.window_kind(case.options) != WindowKind::Allocate {
            return None;
        }
        let (mut kept, len) = (
            case.setup.window.borrow_mut(),
            case.largest_bytes * case.window,
        );
        kept.take_if(|window| window.len() < len);
        let allocate = || Rc::new(RemoteWindow::new(case.comm, Exposure::Allocate(len)));
        Some(Rc::clone(kept.get_or_insert_with(allocate)))
    }

    /// Memory from `MPI_Win_allocate` is the library's, so nothing can be promised of its pages.
    fn check_allocated(&self, options: &Options) -> Result<(), String> {
        let untouched = match self.operation {
            Operation::Get => options.send_init == Some(Init::Untouched),
            _ => options
                .recv_init
                .iter()
                .chain(&options.passes)
                .any(|init| *init == Init::Untouched),
        };
        match [
            (options.huge_pages, "--huge-pages"),
            (untouched, "an untouched window"),
            (options.uses_gpu(), "a window on the GPU"),
        ]
        .iter()
        .find(|asked| asked.0)
        {
            Some((_, wish)) => Err(format!(
                "{wish} needs memory that osu-rs maps, not MPI_Win_allocate; add -w create"
            )),
            None => Ok(()),
        }
    }

    /// OMB's report after the tables of the atomic operations, for a run that passed.
    fn atomic_report(&self, options: &Options) -> String {
        let passed = format!(
            "PASSED: All {} combinations of ops and datatypes tested passed.\n",
            options.datatypes(self.spec().datatype).len()
        );
        let rule = "-".repeat(43);
        let section = |rank, has_checked| {
            let verdict = if has_checked { passed.as_str() } else { "" };
            format!("{rule}\nAtomic Data Validation results for Rank={rank}:\n{verdict}{rule}\n")
        };
        match self.operation {
            Operation::Put | Operation::Get => String::new(),
            operation => {
                section(0, operation.fetches() || self.is_mutual(options)) + &section(1, true)
            }
        }
    }
}

impl Benchmark for OneSided {
    fn spec(&self) -> Spec {
        let flags = Flags::LOOP | Flags::DATA | Flags::ONE_SIDED;
        let latency = Spec {
            name: self.name,
            flags,
            columns: Columns::OneSidedLatency,
            sizes: Sizes::Doubling,
            // As in OMB, so that a compare-and-swap finds what it expects.
            fill: Fill {
                receive: Spec::LATENCY.fill.send,
                ..Spec::LATENCY.fill
            },
            ..Spec::LATENCY
        };
        let spec = match (self.operation, self.pattern) {
            // Its table has no line that would name the type.
            (Operation::GetAccumulate, _) => Spec {
                flags: flags - Flags::TYPE,
                ..latency
            },
            (Operation::FetchAndAdd | Operation::CompareAndSwap, _) => Spec {
                flags: flags - Flags::SIZES,
                idle_flags: Flags::SIZES,
                sizes: Sizes::OneElement,
                ..latency
            },
            (_, Pattern::Latency) => latency,
            _ => Spec {
                class: Spec::BANDWIDTH.class,
                flags: flags | Flags::WINDOW,
                columns: Columns::Bandwidth,
                ..latency
            },
        };
        spec.with_fixed_addresses()
    }

    fn set_up(&self, options: &Options, site: &Site, control: &Control) -> Result<Setup, Failure> {
        let (kind, synchronization) = (self.window_kind(options), self.synchronization(options));
        if self.pattern == Pattern::BothWays && !synchronization.is_active() {
            return Err(Failure::Usage(format!(
                "{} takes only -s pscw or -s fence",
                self.name
            )));
        }
        if kind == WindowKind::Allocate {
            self.check_allocated(options).map_err(Failure::Usage)?;
        }
        // The library's own error would end the rest of the suite too.
        if options.in_suite {
            let lacks_windows = !RemoteWindow::is_possible(site.comm, kind == WindowKind::Allocate);
            if control.most(lacks_windows.into()) > 0 {
                let remedy = if site.library.starts_with("Open MPI 4") {
                    "; over TCP, it needs --mca osc pt2pt"
                } else {
                    ""
                };
                return Err(Failure::Run(format!(
                    "{} cannot make a window between these ranks{remedy}",
                    site.library
                )));
            }
        }
        let (kind, synchronization) = (kind.call(), synchronization.calls());
        let setup = Setup {
            below_title: format!(
                "# Window creation: {kind}\n# Synchronization: {synchronization}\n"
            ),
            trailer: if options.validation {
                self.atomic_report(options)
            } else {
                String::new()
            },
            ..Setup::default()
        };
        Ok(setup
            .with("window_creation", kind)
            .with("synchronization", synchronization))
    }

    fn layout(&self, case: &Case) -> Layout {
        self.arrangement(case).layout(case)
    }

    fn library_bytes(&self, case: &Case) -> usize {
        match self.window_kind(case.options) {
            WindowKind::Allocate => case.bytes() * case.window,
            _ => 0,
        }
    }

    fn beyond_int(&self, case: &Case) -> Option<(usize, String)> {
        (case.count > MAX_COUNT).then(|| (case.count, "MPI_Put_c".into()))
    }

    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        self.kernel_on(None, case, buffers)
    }

    fn figure(&self, case: &Case) -> Figure {
        let ways = 1 + u32::from(self.is_mutual(case.options));
        match self.pattern {
            Pattern::Latency => Figure::Latency { legs: ways },
            _ => Figure::Bandwidth {
                messages: case.window * ways as usize,
                bytes_each: case.bytes(),
            },
        }
    }

    fn measure(&self, case: &Case, meter: &mut Meter) -> Outcome {
        if !self.synchronization(case.options).is_active() {
            // The target waits in a barrier, and sees progress only when a batch ends.
            let limits = [
                meter.schedule.longest_batch,
                case.options.timeout.map(|timeout| timeout / 8),
            ];
            meter.schedule.longest_batch = limits.into_iter().flatten().min();
        }
        meter.takes_span = case.bytes() * case.window < HIDES_THE_CLOCK;
        meter.measure(self.figure(case), &|buffers| {
            self.kernel_on(self.kept_window(case), case, buffers)
        })
    }

    fn validation<'a>(&self, case: &Case<'a>) -> (Case<'a>, u64) {
        case.in_checkable_parts(1)
    }
}
