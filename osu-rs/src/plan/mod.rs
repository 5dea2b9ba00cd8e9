//! The checked plan: options with their defaults applied, and contradictions refused.

mod checks;
mod derived;
pub mod memory;
mod pace;
mod sheets;
mod sizes;
mod sweeps;

use std::collections::BTreeMap;

use osu_model::catalog;
use osu_model::cause::Cause;
use osu_model::record::Warning;
pub use pace::{SUITE_MAX_TIME, SUITE_PRECISION, warmup};
pub use sizes::likely_sizes;

use crate::benchmarks::{Benchmark, Case, Setup, Site, Spec};
use crate::data::{Datatype, Derived, Init};
use crate::engine::Policy;
use crate::failure::Failure;
use crate::options::{Flags, Fresh, Options, Placement};
use crate::ranks::Control;
use crate::sys::Pages;

/// What a job will measure. It is the same on every rank, and all ranks drop it together.
pub struct Plan<'a> {
    pub spec: Spec,
    pub options: Options,
    pub site: &'a Site,
    pub setup: Setup,
    /// `None` for a job without a GPU.
    pub placement: Option<Placement>,
    pub derived: Option<Derived>,
    pub sweeps: Vec<Sweep>,
    pub policy: Policy,
}

/// One table: a pass over the sizes with one datatype.
pub struct Sweep {
    /// The `--passes` entry.
    pub pass: Option<String>,
    /// Whether it is the first of its pass, and so stands under a title.
    pub opens_pass: bool,
    pub datatype: Datatype,
    /// Messages in flight at once.
    pub window: usize,
    /// The bytes really sent, ascending. Never empty.
    pub sizes: Vec<usize>,
    pub send: Init,
    pub receive: Init,
}

impl<'a> Plan<'a> {
    /// All ranks call this together, and get the same result.
    pub fn new(
        benchmark: &'static dyn Benchmark,
        options: Options,
        site: &'a Site,
        control: &Control,
    ) -> Result<Self, Failure> {
        let spec = benchmark.spec();
        let placement = checks::flags(&spec, &options, site).map_err(Failure::Usage)?;
        spec.fit_ranks(site.comm.size())?;
        let mut plan = Self {
            setup: benchmark.set_up(&options, site, control)?,
            spec,
            options,
            site,
            placement,
            derived: None,
            sweeps: Vec::new(),
            policy: Policy::PLAIN,
        };
        plan.warn_of_flags();
        if let Some(choice) = &plan.options.sweep.derived {
            let (shape, name) = derived::resolve(choice, control).map_err(Failure::Usage)?;
            plan.derived = Some(shape);
            plan.setup.settings.insert("derived".into(), name);
        }
        plan.check_samples().map_err(Failure::Usage)?;
        plan.sweeps = plan.make_sweeps().map_err(Failure::Usage)?;
        plan.avoid_known_faults(control)?;
        plan.policy = memory::provide(control, &plan)?;
        Ok(plan)
    }

    pub fn case(&self, sweep: &Sweep, size: usize) -> Case<'_> {
        Case {
            derived: self.derived.as_ref(),
            comm: self.site.comm,
            datatype: sweep.datatype,
            count: size / sweep.datatype.bytes(),
            largest_bytes: sweep.sizes.last().copied().unwrap_or(size),
            window: sweep.window,
            separate_slots: self.options.buffers.separate_slots,
            contents: [sweep.send, sweep.receive],
        }
    }

    pub fn largest_case(&self, sweep: &Sweep) -> Case<'_> {
        self.case(sweep, *sweep.sizes.last().expect("a sweep has a size"))
    }

    /// Whether the timed call moves no data, although the row's size is not 0.
    pub fn is_empty_call(&self, case: &Case) -> bool {
        case.count > 0 && self.setup.workload.moved_bytes(case) == 0
    }

    /// The options that change what a sweep measures, by which readers tell tables apart.
    pub fn settings(&self, sweep: &Sweep) -> BTreeMap<String, String> {
        let (buffers, takes) = (&self.options.buffers, |flags| self.spec.takes(flags));
        let word = |is_on: bool, word: &str| is_on.then(|| word.to_owned());
        let huge_pages = match self.policy.pages {
            Pages::Default | Pages::Gpu(_) => None,
            Pages::Reserved(_) => Some("reserved"),
            Pages::Transparent(_) => Some("transparent"),
        };
        let settings = [
            ("send_init", word(takes(Flags::BUFFERS), &sweep.send.name())),
            (
                "recv_init",
                word(takes(Flags::BUFFERS), &sweep.receive.name()),
            ),
            (
                "window",
                word(takes(Flags::WINDOW), &sweep.window.to_string()),
            ),
            ("buffer_num", word(buffers.separate_slots, "multiple")),
            (
                "fresh_buffers",
                buffers.fresh.map(Fresh::name).map(str::to_owned),
            ),
            ("cold_cache", word(buffers.cold_cache, "true")),
            ("huge_pages", huge_pages.map(str::to_owned)),
            (
                catalog::RANKS_SETTING,
                (self.options.sweep.min_ranks).map(|_| self.site.comm.size().to_string()),
            ),
            ("session", word(self.options.launch.session, "true")),
            ("accelerator", word(self.placement.is_some(), "CUDA")),
            ("buffers", self.placement.map(Placement::words)),
        ];
        let given = |(name, value): (&str, Option<String>)| Some((name.to_owned(), value?));
        let shared = settings.into_iter().filter_map(given);
        shared.chain(self.setup.settings.clone()).collect()
    }

    fn warn(&mut self, cause: Cause, message: String) {
        self.setup.warnings.push(Warning::of(cause, message));
    }
}
