//! One-sided benchmarks: an operation, a synchronisation and a kind of window.

mod access;
mod component;
mod epochs;
mod workload;

use epochs::Pattern;
use osu_model::catalog::Entry;
use osu_model::metric;
use workload::Traffic;

use super::spec::Class;
use super::{Benchmark, Describe, Setup, Site, Sizes, Spec};
use crate::data::Init;
use crate::failure::Failure;
use crate::options::{Buffering, Flags, Options, Synchronization};
use crate::ranks::Control;
use crate::sheet::Design;
use crate::sys::{Operation, WindowKind};

pub const fn description(entry: &Entry) -> Option<Describe> {
    use {Operation::*, Pattern::*};
    Some(match entry.operation.as_bytes() {
        b"put_latency" => |entry| Box::new(OneSided(entry, Put, Latency)),
        b"get_latency" => |entry| Box::new(OneSided(entry, Get, Latency)),
        b"acc_latency" => |entry| Box::new(OneSided(entry, Accumulate, Latency)),
        b"get_acc_latency" => |entry| Box::new(OneSided(entry, GetAccumulate, Latency)),
        b"fop_latency" => |entry| Box::new(OneSided(entry, FetchAndAdd, Latency)),
        b"cas_latency" => |entry| Box::new(OneSided(entry, CompareAndSwap, Latency)),
        b"put_bw" => |entry| Box::new(OneSided(entry, Put, OneWay)),
        b"get_bw" => |entry| Box::new(OneSided(entry, Get, OneWay)),
        b"put_bibw" => |entry| Box::new(OneSided(entry, Put, BothWays)),
        _ => return None,
    })
}

struct OneSided(&'static Entry, Operation, Pattern);

impl Benchmark for OneSided {
    fn spec(&self) -> Spec {
        let Self(entry, operation, pattern) = *self;
        let mut spec = Spec {
            flags: Flags::LOOP | Flags::DATA | Flags::ONE_SIDED,
            sizes: Sizes::Doubling,
            ..Spec::latency(entry)
        };
        // As in OMB, so that a compare-and-swap finds what it expects.
        spec.fill.receive = spec.fill.send;
        match (operation, pattern) {
            // Its table has no line that would name the type.
            (Operation::GetAccumulate, _) => spec.flags -= Flags::TYPE,
            (Operation::FetchAndAdd | Operation::CompareAndSwap, _) => {
                spec.flags -= Flags::SIZES;
                (spec.idle_flags, spec.sizes) = (Flags::SIZES, Sizes::OneElement);
            }
            (_, Pattern::Latency) => {}
            _ => (spec.class, spec.flags) = (Class::BANDWIDTH, spec.flags | Flags::WINDOW),
        }
        spec.with_fixed_addresses()
    }

    fn set_up(&self, options: &Options, site: &Site, control: &Control) -> Result<Setup, Failure> {
        let Self(entry, operation, pattern) = *self;
        let on_gpu = site.open_gpu().is_some();
        let kind = options.one_sided.window.unwrap_or(match operation {
            Operation::GetAccumulate => WindowKind::Create,
            _ if on_gpu => WindowKind::Create,
            _ => WindowKind::Allocate,
        });
        let synchronization = options.one_sided.synchronization;
        let synchronization = synchronization.unwrap_or(match (operation, pattern) {
            (Operation::GetAccumulate, _) => Synchronization::Lock,
            (_, Pattern::BothWays) => Synchronization::Pscw,
            _ => Synchronization::Flush,
        });
        if pattern == Pattern::BothWays && !synchronization.is_active() {
            let message = format!("{} takes only -s pscw or -s fence", entry.name);
            return Err(Failure::Usage(message));
        }
        if kind == WindowKind::Allocate {
            check_allocated(operation, &options.buffers, on_gpu).map_err(Failure::Usage)?;
        }
        let component = component::find(kind, site, control)?;
        let traffic = Traffic {
            operation,
            pattern,
            kind,
            synchronization,
            keeps_window: options.pace.in_suite && kind == WindowKind::Allocate,
            kept: Default::default(),
            timeout: options.launch.timeout,
            hazard: component.as_ref().and_then(|found| found.hazard),
        };

        let (kind, synchronization) = (kind.call(), synchronization.calls());
        let reports =
            options.validation.is_some() && ![Operation::Put, Operation::Get].contains(&operation);
        let design = Design {
            below_title: format!(
                "# Window creation: {kind}\n# Synchronization: {synchronization}\n"
            ),
            trailer: match reports {
                true => atomic_report(&traffic, options.sweep.datatypes.len().max(1)),
                false => String::new(),
            },
            is_spaced: false,
            repeats_title: true,
            verdict: |passed| if passed == 1.0 { "passed" } else { "failed" }.into(),
            ..match pattern {
                Pattern::Latency => Design::of([("Latency (us)", metric::LATENCY)]),
                _ => Design::bandwidth(),
            }
        };
        let mut setup = Setup::new(traffic, design)
            .with("window_creation", kind)
            .with("synchronization", synchronization);
        if let Some(component) = component {
            setup.observed.insert("osc".into(), component.name);
            setup.warnings.extend(component.bypass);
        }
        Ok(setup)
    }
}

/// Memory from `MPI_Win_allocate` is the library's, so nothing can be promised of its pages.
fn check_allocated(operation: Operation, buffers: &Buffering, on_gpu: bool) -> Result<(), String> {
    let untouched = match operation {
        Operation::Get => buffers.send == Some(Init::Untouched),
        _ => buffers.receive == Some(Init::Untouched) || buffers.passes.contains(&Init::Untouched),
    };
    let wishes = [
        (buffers.huge_pages, "--huge-pages"),
        (untouched, "an untouched window"),
        (on_gpu, "a window on the GPU"),
    ];
    match wishes.iter().find(|wish| wish.0) {
        Some((_, wish)) => Err(format!(
            "{wish} needs memory that osu-rs maps, not MPI_Win_allocate; add -w create"
        )),
        None => Ok(()),
    }
}

/// OMB's report after the tables of the atomic operations, for a run that passed.
fn atomic_report(traffic: &Traffic, datatypes: usize) -> String {
    let passed =
        format!("PASSED: All {datatypes} combinations of ops and datatypes tested passed.\n");
    let rule = "-".repeat(43);
    let section = |rank, has_checked| {
        let verdict = if has_checked { passed.as_str() } else { "" };
        format!("{rule}\nAtomic Data Validation results for Rank={rank}:\n{verdict}{rule}\n")
    };
    section(0, traffic.operation.fetches() || traffic.is_mutual()) + &section(1, true)
}
