//! The checked plan: options with their defaults applied, and contradictions refused.

use std::collections::BTreeMap;
use std::time::Duration;

use osu_model::record::Warning;

use crate::benchmarks::{Benchmark, Case, Spec};
use crate::cli::options::{BufferNum, Format, Fresh, Options};
use crate::data::{Datatype, Init};
use crate::engine::{Goal, Schedule};
use crate::sys::{Comm, MAX_COUNT};

const DEFAULT_WINDOW: u32 = 64;
const DEFAULT_MEM_LIMIT: usize = 512 << 20;
const LOWEST_MEM_LIMIT: usize = 1 << 20;
const DEFAULT_MAX_TIME: Duration = Duration::from_secs(5);
/// With `--samples`, the most for one size over all ranks: a line of about 200 MB.
const MOST_RAW_SAMPLES: u64 = 10_000_000;

/// What a job will measure. It is the same on every rank.
pub struct Plan {
    pub benchmark: &'static dyn Benchmark,
    pub spec: Spec,
    pub options: Options,
    pub comm: Comm,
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

impl Plan {
    pub fn new(
        benchmark: &'static dyn Benchmark,
        options: Options,
        comm: Comm,
    ) -> Result<Self, String> {
        let spec = benchmark.spec();
        let mut plan = Self {
            benchmark,
            spec,
            options,
            comm,
            sweeps: Vec::new(),
            warnings: Vec::new(),
        };
        plan.check_placement()?;
        plan.check_combinations()?;
        plan.sweeps = plan.make_sweeps()?;
        if let Some(required) = spec.ranks.unmet(comm.size) {
            let (name, ranks) = (spec.name, comm.size);
            return Err(format!(
                "this test requires {required}, and the job has {ranks}; for example: mpirun -n 2 osu {name}"
            ));
        }
        Ok(plan)
    }

    pub fn case(&self, sweep: &Sweep, size: usize) -> Case<'_> {
        Case {
            options: &self.options,
            comm: self.comm,
            datatype: sweep.datatype,
            count: size / sweep.datatype.bytes(),
            window: self.window() as usize,
            separate_slots: self.options.buffer_num == Some(BufferNum::Multiple),
        }
    }

    pub fn largest_case(&self, sweep: &Sweep) -> Case<'_> {
        self.case(sweep, *sweep.sizes.last().expect("a sweep has a size"))
    }

    pub fn schedule(&self, size: usize) -> Schedule {
        let Options {
            precision,
            max_time,
            samples,
            ..
        } = self.options;
        let (iterations, warmup) = self.spec.class.counts(size);
        let goal = (precision.is_some() || max_time.is_some()).then(|| Goal {
            precision,
            max_time: max_time.unwrap_or(DEFAULT_MAX_TIME),
        });
        let default = match goal {
            None => iterations.into(),
            Some(_) if samples => self.most_raw_samples(),
            Some(_) => u64::MAX,
        };
        let warmup = self.options.warmup.unwrap_or(warmup).into();
        Schedule {
            warmup,
            iterations: self.options.iterations.map_or(default, u64::from),
            goal,
        }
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
        let settings = [
            ("send_init", Some(sweep.send.name())),
            ("recv_init", Some(sweep.receive.name())),
            (
                "window",
                self.spec
                    .takes("window_size")
                    .then(|| self.window().to_string()),
            ),
            (
                "buffer_num",
                (options.buffer_num == Some(BufferNum::Multiple)).then(|| "multiple".into()),
            ),
            ("in_place", switch(options.in_place)),
            ("fresh_buffers", fresh.map(str::to_owned)),
            ("cold_cache", switch(options.cold_cache)),
        ];
        settings
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect()
    }

    fn window(&self) -> u32 {
        if self.spec.takes("window_size") {
            self.options.window_size.unwrap_or(DEFAULT_WINDOW)
        } else {
            1
        }
    }

    fn most_raw_samples(&self) -> u64 {
        MOST_RAW_SAMPLES / u64::from(self.comm.size)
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

    fn check_placement(&mut self) -> Result<(), String> {
        let words = &self.options.placement;
        if let Some(stray) = words
            .iter()
            .find(|word| !["H", "D"].contains(&word.as_str()))
        {
            return Err(format!("unexpected argument '{stray}' (see --help)"));
        }
        if ![0, 2].contains(&words.len()) {
            return Err(format!(
                "the buffer placement '{}' needs one word for each side, as in H H",
                words.join(" ")
            ));
        }
        if words.iter().any(|word| word == "D") {
            let message = format!(
                "'{}' without -d: the buffers are in host memory",
                words.join(" ")
            );
            self.warn("host_memory", message);
        }
        Ok(())
    }

    fn check_combinations(&self) -> Result<(), String> {
        let options = &self.options;
        if options.cold_cache && options.fresh_buffers == Some(Fresh::Iteration) {
            return Err(
                "--cold-cache needs buffers that last, so it excludes --fresh-buffers iteration"
                    .into(),
            );
        }
        if options.samples && options.output.is_none() && options.format != Format::Jsonl {
            return Err(
                "--samples go in the JSON record: add --output FILE or --format jsonl".into(),
            );
        }
        let (iterations, most) = (self.schedule(0).iterations, self.most_raw_samples());
        if options.samples && iterations > most {
            let ranks = self.comm.size;
            return Err(format!(
                "--samples holds at most {most} iterations on {ranks} ranks, not {iterations}; lower -i"
            ));
        }
        Ok(())
    }

    fn make_sweeps(&mut self) -> Result<Vec<Sweep>, String> {
        let mut datatypes: Vec<Datatype> = Vec::new();
        for datatype in self.options.datatypes.iter().flat_map(|entry| &entry.0) {
            if !datatypes.contains(datatype) {
                datatypes.push(*datatype);
            }
        }
        if datatypes.is_empty() {
            datatypes.push(self.spec.datatype);
        }
        let mut sweeps = Vec::new();
        for (pass, receive) in self.passes() {
            let (send, receive) = self.contents(receive)?;
            for &datatype in &datatypes {
                let (pass, opens_pass, sizes) = (
                    pass.clone(),
                    datatype == datatypes[0],
                    self.sizes(datatype)?,
                );
                sweeps.push(Sweep {
                    pass,
                    opens_pass,
                    datatype,
                    sizes,
                    send,
                    receive,
                });
            }
        }
        Ok(sweeps)
    }

    /// Each pass's label, and the receive buffer's contents if the user chose them.
    fn passes(&self) -> Vec<(Option<String>, Option<Init>)> {
        let passes = &self.options.passes;
        if passes.is_empty() {
            return vec![(None, self.options.recv_init)];
        }
        let label = |index: usize, init: Init| match passes[..index]
            .iter()
            .filter(|earlier| **earlier == init)
            .count()
        {
            0 => init.name(),
            earlier => format!("{}#{}", init.name(), earlier + 1),
        };
        passes
            .iter()
            .enumerate()
            .map(|(index, &init)| (Some(label(index, init)), Some(init)))
            .collect()
    }

    /// The contents of the send and receive buffers.
    fn contents(&mut self, receive: Option<Init>) -> Result<(Init, Init), String> {
        let (send, default) = (self.options.send_init, self.spec.fill);
        if !self.options.in_place {
            if send == Some(Init::Untouched) {
                let message = "an untouched send buffer reads the kernel's one zero page, which stays in the \
                               cache and can inflate bandwidth";
                self.warn("untouched_send", message.into());
            }
            return Ok((
                send.unwrap_or(default.send),
                receive.unwrap_or(default.receive),
            ));
        }
        let one_buffer = "in place (-l), one buffer is both sent and received, so it cannot be";
        match (send, receive) {
            (None, Some(Init::Untouched)) => Err(format!(
                "{one_buffer} untouched and also hold data to send; add --send-init untouched, or drop -l"
            )),
            (Some(send), Some(receive)) if send != receive => Err(format!(
                "{one_buffer} both {} and {}",
                send.name(),
                receive.name()
            )),
            _ => {
                let both = receive.or(send).unwrap_or(default.receive);
                Ok((both, both))
            }
        }
    }

    fn sizes(&mut self, datatype: Datatype) -> Result<Vec<usize>, String> {
        let range = self.options.message_size.unwrap_or_default();
        let min = range.min.unwrap_or(1);
        let max = range.max.unwrap_or(self.spec.class.max_size);
        let (element, type_name) = (datatype.bytes(), datatype.name());
        let doubling = std::iter::successors(Some(min.max(1)), |size| Some(size * 2));
        let asked: Vec<usize> = doubling
            .take_while(|size| *size <= max)
            .filter(|size| *size >= element)
            .collect();
        if let Some(odd) = asked.iter().find(|size| *size % element != 0) {
            let sent = odd - odd % element;
            self.warn(
                "rounded_size",
                format!(
                    "{odd} bytes are no whole number of {type_name}; its row shows the {sent} sent"
                ),
            );
        }
        let empty = (min == 0 && self.spec.has_empty_size).then_some(0);
        let mut sizes: Vec<usize> = empty
            .into_iter()
            .chain(asked.iter().map(|size| size - size % element))
            .collect();
        if min > max {
            return Err(format!(
                "-m starts at {min} bytes, above the default maximum of {max}; give MIN:MAX"
            ));
        }
        if sizes.is_empty() {
            return Err(format!(
                "-m {min}:{max} has no size that holds one {type_name} of {element} bytes"
            ));
        }
        self.apply_mem_limit(&mut sizes)?;
        match sizes.iter().find(|size| *size / element > MAX_COUNT) {
            Some(size) => Err(format!(
                "a message of {size} bytes is above MPI's limit of {MAX_COUNT} elements of {type_name}"
            )),
            None => Ok(sizes),
        }
    }

    fn apply_mem_limit(&mut self, sizes: &mut Vec<usize>) -> Result<(), String> {
        if !self.spec.takes("mem_limit") {
            return Ok(());
        }
        let asked = self.options.mem_limit.unwrap_or(DEFAULT_MEM_LIMIT);
        let limit = asked.max(LOWEST_MEM_LIMIT);
        if asked < limit {
            self.warn(
                "mem_limit",
                format!("-M {asked} is below the lowest limit, so {limit} applies"),
            );
        }
        let fitting = sizes.partition_point(|size| *size <= limit);
        if let Some(size) = sizes.get(fitting) {
            let message = format!(
                "{size} bytes and more do not fit the memory limit of {limit}; raise it with -M"
            );
            if fitting == 0 {
                return Err(message);
            }
            self.warn("mem_limit", message);
        }
        sizes.truncate(fitting);
        Ok(())
    }
}
