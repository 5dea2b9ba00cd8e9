//! How a study runs nccl-tests, rccl-tests and IMB: the program for a benchmark, and its flags.

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Parser;
use clap::error::ContextKind;
use osu_model::catalog::{self, Family};
use osu_model::peer::{self, Counterpart, Size, Tool};
use osu_model::units;

/// The flags of OMB that mean something to the other tools.
#[derive(Parser)]
#[command(
    no_binary_name = true,
    args_override_self = true,
    disable_help_flag = true
)]
struct Shared {
    #[arg(short, long, value_parser = units::sizes_to_measure)]
    message_size: Option<[Option<usize>; 2]>,
    #[arg(short, long)]
    iterations: Option<u32>,
    #[arg(short = 'x', long)]
    warmup: Option<u32>,
}

/// What a study's benchmark is to the tool of one environment.
pub struct Job {
    pub tool: Tool,
    /// Such as `imb_pingpong`.
    pub benchmark: String,
    /// If the study gives OMB's name for it. Then its arguments are OMB's too.
    counterpart: Option<Counterpart>,
    ranks: u32,
}

impl Job {
    pub fn new(tool: Tool, name: &str, ranks: u32) -> Result<Self> {
        let (benchmark, counterpart) = match Tool::of(name) {
            named if named == tool => (name.to_owned(), None),
            Tool::Omb => {
                let found = tool.equivalent(name, ranks).with_context(|| {
                    format!(
                        "{} has no benchmark that measures what {name} does on {ranks} ranks",
                        tool.name()
                    )
                })?;
                (found.0, Some(found.1))
            }
            other => {
                let counterpart = peer::counterparts(name).next();
                let remedy = counterpart
                    .map(|found| format!("; write `{}`, which each tool takes", found.omb));
                bail!(
                    "it runs {}, and {name} is a benchmark of {}{}",
                    tool.name(),
                    other.name(),
                    remedy.unwrap_or_default()
                )
            }
        };
        Ok(Self {
            tool,
            benchmark,
            counterpart,
            ranks,
        })
    }

    /// Whether a table of `benchmark` is what it asks for. A launcher that names the program
    /// itself may run another tool's equivalent.
    pub fn is_met_by(&self, benchmark: &str) -> bool {
        benchmark == self.benchmark
            || peer::counterparts(benchmark).any(|found| found.omb == self.benchmark)
    }

    /// The words after the program that choose the benchmark.
    pub fn selectors(&self) -> Vec<String> {
        let name = peer::own_name(&self.benchmark);
        match self.tool {
            // Otherwise it also runs on 2, 4, 8 and so on of the ranks.
            Tool::Imb => [name, "-npmin", &self.ranks.to_string()]
                .map(str::to_owned)
                .into(),
            _ => Vec::new(),
        }
    }

    /// The study's `arguments` in the tool's own flags.
    pub fn translate(&self, arguments: Vec<String>) -> Result<Vec<String>> {
        let Some(counterpart) = self.counterpart else {
            return Ok(arguments);
        };
        let name = self.tool.name();
        let shared = Shared::try_parse_from(&arguments).map_err(|error| {
            let flag = error.get(ContextKind::InvalidArg).map(ToString::to_string);
            anyhow!(
                "`{}` cannot be passed on to {name}, which gets only -m, -i and -x; put each tool's own flags in the `arguments` of its environment",
                flag.unwrap_or_else(|| shell_words::join(&arguments))
            )
        })?;
        let [min, max] = self.sizes(counterpart, shared.message_size.unwrap_or_default())?;
        let counts =
            [shared.iterations, shared.warmup].map(|count| count.map(|count| count.to_string()));
        let [iterations, warmup] = counts;
        let flags = if self.tool == Tool::Imb {
            ensure!(
                warmup.is_none(),
                "IMB has no flag like -x; put it in the `arguments` of the other environments"
            );
            ensure!(
                min.is_power_of_two(),
                "IMB's sizes are powers of two, and it would have to start at {min} bytes"
            );
            // By default it cuts the count for large sizes.
            let policy = iterations.is_some().then(|| "off".to_owned());
            vec![
                ("-msglog", Some(format!("{}:{}", min.ilog2(), max.ilog2()))),
                ("-iter", iterations),
                ("-iter_policy", policy),
            ]
        } else {
            vec![
                ("-b", Some(min.to_string())),
                ("-e", Some(max.to_string())),
                ("-f", Some("2".to_owned())),
                ("-n", iterations),
                ("-w", warmup),
            ]
        };
        let given = |(flag, value): (&str, Option<String>)| Some([flag.to_owned(), value?]);
        Ok(flags.into_iter().filter_map(given).flatten().collect())
    }

    /// The ends of `-m`, or OMB's defaults, as the tool counts sizes.
    fn sizes(&self, counterpart: Counterpart, [min, max]: [Option<usize>; 2]) -> Result<[u64; 2]> {
        let family = catalog::find(counterpart.omb).map(|entry| entry.family);
        let default_max = if family == Some(Family::PointToPoint) {
            4 << 20
        } else {
            1 << 20
        };
        let [min, max] =
            [min.unwrap_or(1).max(1), max.unwrap_or(default_max)].map(|size| size as u64);
        ensure!(min <= max, "-m {min}:{max} has no size above 0");
        let ranks = u64::from(self.ranks);
        Ok(match counterpart.size {
            Size::Total => [min, max].map(|size| size.saturating_mul(ranks)),
            Size::Block => {
                ensure!(
                    ranks.is_power_of_two(),
                    "the sizes of {} meet those of {} only if the rank count is a power of two",
                    self.benchmark,
                    counterpart.omb
                );
                [min, max].map(|size| (size / ranks).max(1))
            }
            _ => [min, max],
        })
    }
}
