//! The checked plan: options with their defaults applied, and contradictions refused.

mod checks;
mod derived;
mod pace;
mod placement;
mod sizes;
mod sweeps;

use std::collections::BTreeMap;

use osu_model::record::Warning;
pub use pace::{SUITE_MAX_TIME, SUITE_PRECISION};
pub use placement::Placement;

use crate::benchmarks::{self, Benchmark, Case, Flags, Setup, Site, Spec};
use crate::cli::options::{BufferNum, Fresh, Options};
use crate::data::{Datatype, Init};
use crate::failure::Failure;
use crate::job::Control;
use crate::sys::Comm;

/// The windows of `-V`.
pub const VARIED_WINDOWS: [usize; 8] = [1, 2, 4, 8, 16, 32, 64, 128];

/// What a job will measure. It is the same on every rank, and all ranks drop it together.
pub struct Plan<'a> {
    pub benchmark: &'static dyn Benchmark,
    pub spec: Spec,
    pub options: Options,
    pub comm: Comm,
    pub site: &'a Site,
    pub setup: Setup,
    /// `None` for a job without a GPU.
    pub placement: Option<Placement>,
    pub sweeps: Vec<Sweep>,
    pub warnings: Vec<Warning>,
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

/// How long a mapping serves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Run,
    Size,
    Iteration,
}

impl<'a> Plan<'a> {
    /// All ranks call this together, and get the same result.
    pub fn new(
        benchmark: &'static dyn Benchmark,
        options: Options,
        site: &'a Site,
        control: &Control,
    ) -> Result<Self, Failure> {
        let mut plan = Self {
            benchmark,
            spec: benchmark.spec(),
            options,
            comm: site.comm,
            site,
            setup: Setup::default(),
            placement: None,
            sweeps: Vec::new(),
            warnings: Vec::new(),
        };
        plan.check_flags().map_err(Failure::Usage)?;
        benchmarks::fit(benchmark, &plan.options, site)?;
        plan.setup = benchmark.set_up(&plan.options, site, control)?;
        if let Some(choice) = &plan.options.ddt {
            let (shape, name) = derived::resolve(choice, control).map_err(Failure::Usage)?;
            plan.setup.derived = Some(shape);
            plan.setup.settings.push(("derived", name));
        }
        plan.sweeps = plan.make_sweeps().map_err(Failure::Usage)?;
        Ok(plan)
    }

    pub fn case(&self, sweep: &Sweep, size: usize) -> Case<'_> {
        Case {
            options: &self.options,
            site: self.site,
            setup: &self.setup,
            comm: self.comm,
            datatype: sweep.datatype,
            count: size / sweep.datatype.bytes(),
            largest_bytes: sweep.sizes.last().copied().unwrap_or(size),
            window: sweep.window,
            separate_slots: self.options.buffer_num == Some(BufferNum::Multiple),
            contents: [sweep.send, sweep.receive],
        }
    }

    pub fn largest_case(&self, sweep: &Sweep) -> Case<'_> {
        self.case(sweep, *sweep.sizes.last().expect("a sweep has a size"))
    }

    pub fn lifetime(&self) -> Lifetime {
        match (self.options.fresh_buffers, self.options.buffer_num) {
            (Some(Fresh::Iteration), _) => Lifetime::Iteration,
            (Some(Fresh::Size), _) | (_, Some(BufferNum::Multiple)) => Lifetime::Size,
            _ => Lifetime::Run,
        }
    }

    /// The options that change what a sweep measures, by which readers tell tables apart.
    pub fn settings(&self, sweep: &Sweep) -> BTreeMap<String, String> {
        let options = &self.options;
        let switch = |on: bool| on.then(|| "true".to_owned());
        let fresh = options.fresh_buffers.map(|when| {
            if when == Fresh::Size {
                "size"
            } else {
                "iteration"
            }
        });
        let has_buffers = self.spec.takes(Flags::BUFFERS);
        let settings = [
            ("send_init", has_buffers.then(|| sweep.send.name())),
            ("recv_init", has_buffers.then(|| sweep.receive.name())),
            (
                "window",
                self.spec
                    .takes(Flags::WINDOW)
                    .then(|| sweep.window.to_string()),
            ),
            (
                "buffer_num",
                (options.buffer_num == Some(BufferNum::Multiple)).then(|| "multiple".into()),
            ),
            ("in_place", switch(options.in_place)),
            ("fresh_buffers", fresh.map(str::to_owned)),
            ("cold_cache", switch(options.cold_cache)),
            ("session", switch(options.session)),
            ("accelerator", self.placement.map(|_| "CUDA".into())),
            ("buffers", self.placement.map(Placement::words)),
        ];
        let own = self
            .setup
            .settings
            .iter()
            .map(|(name, value)| (*name, Some(value.clone())));
        settings
            .into_iter()
            .chain(own)
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect()
    }

    fn warn(&mut self, cause: &str, message: String) {
        if !self
            .warnings
            .iter()
            .any(|warning| warning.message == message)
        {
            self.warnings.push(Warning::new(cause, message));
        }
    }
}
