//! From the flags as typed to typed options with their defaults.

use std::collections::BTreeSet;

use osu_model::catalog::Form;
use osu_model::host_list;

use super::arguments::{Accelerator, Arguments, BufferNum};
use crate::benchmarks::Spec;
use crate::options::{self, Flags, MemoryWish, Options};
use crate::sys::Memory;

/// `idle` are the flags given that have no effect.
pub fn options(given: Arguments, spec: &Spec, idle: Vec<String>) -> Result<Options, String> {
    // The suite's benchmarks and families share their place with the buffers' words.
    let (words, chosen) = match spec.takes(Flags::SUITE) {
        true => names(&given.placement).partition(|word| Memory::named(word).is_some()),
        false => (given.placement, Vec::new()),
    };
    let (words, collectives) = match spec.takes(Flags::TUNING) {
        true => (Vec::new(), names(&words).collect()),
        false => (words, Vec::new()),
    };
    let accelerator = given.accelerator.map(|kind| match kind {
        Accelerator::Cuda => Memory::Device,
        Accelerator::Managed => Memory::ManagedOnDevice,
    });
    let mut datatypes = Vec::new();
    for datatype in given.datatypes.into_iter().flat_map(|entry| entry.0) {
        if !datatypes.contains(&datatype) {
            datatypes.push(datatype);
        }
    }
    let test_calls = given
        .num_test_calls
        .filter(|_| spec.entry.form == Form::NonBlocking);
    let validates = given.validation || given.validation_log.is_some();
    let (events, event_counts) = given
        .papi
        .map(|choice| (choice.events, choice.path))
        .unzip();
    Ok(Options {
        launch: options::Launching {
            session: given.session,
            timeout: given.timeout,
            budget: given.budget,
            expect_nodes: given.expect_nodes,
            ignores_known_faults: given.ignore_known_faults,
        },
        sweep: options::Sweeping {
            sizes: given.message_size.unwrap_or_default(),
            min_ranks: given.min_ranks,
            datatypes,
            window: (!given.vary_window).then(|| given.window_size.unwrap_or(64) as usize),
            mem_limit: given.mem_limit.unwrap_or(512 << 20),
            derived: given.ddt,
        },
        pace: options::Pace {
            iterations: given.iterations,
            warmup: given.warmup,
            precision: given.precision,
            max_time: given.max_time,
            duration: given.duration,
            in_suite: false,
        },
        sampling: options::Sampling {
            percentiles: given.tail_lat,
            keeps_samples: given.samples,
            keeps_trace: !given.graph.is_empty(),
            events: events.unwrap_or_default(),
        },
        buffers: options::Buffering {
            send: given.send_init,
            receive: given.recv_init,
            passes: given.passes,
            fresh: given.fresh_buffers,
            separate_slots: given.buffer_num == Some(BufferNum::Multiple),
            cold_cache: given.cold_cache,
            huge_pages: given.huge_pages,
            memory: MemoryWish::new(&words, accelerator)?,
            assumes_cuda_aware: given.assume_cuda_aware,
        },
        validation: (validates && spec.takes(Flags::VALIDATION))
            .then(|| given.validation_warmup.unwrap_or(0)),
        output: options::Writing {
            format: given.format,
            record: given.output,
            rank_detail: given.rank_detail,
            quiet: given.quiet,
            full: given.full,
            plots: given.graph,
            event_counts,
            validation_log: given.validation_log,
        },
        point_to_point: options::PointToPoint {
            pairs: given.num_pairs,
            prints_rate: given.print_rate != Some(0),
            partitions: given.partitions.unwrap_or(8),
            helpers: given.num_test_calls,
        },
        collective: options::Collective {
            root: given.root_rank.unwrap_or_default(),
            in_place: given.in_place,
            start: given.start,
            test_calls: test_calls.map_or(Ok(0), |counts| counts.as_test_calls())?,
            neighborhood: given.nhbr.unwrap_or_default(),
        },
        one_sided: options::OneSided {
            window: given.win_options,
            synchronization: given.sync_option,
        },
        training: options::Training {
            model: given.model.into(),
            compute_time: given.compute_time,
            fusion: given.fusion,
            cycle_time: given.cycle_time,
        },
        links: options::Links {
            nodes: given.nodes,
            rounds: given.rounds,
            pair_time: given.pair_time,
            slow_factor: given.slow_factor,
            group_file: given.groups,
            groups: given.group,
            pairings: given.pairings,
        },
        congestion: options::Congestion {
            victims: host_list::expand(&given.victims.join(","))
                .map_err(|fault| format!("--victims: {fault}"))?,
            victim_share_pct: given.victim_share,
            patterns: Vec::from_iter(BTreeSet::from_iter(given.patterns)),
            load_bytes: given.congestor_size,
            time: given.congestion_time,
            seed: given.seed,
        },
        suite: options::Suite {
            chosen,
            skip: given.skip,
            link_map: given.link_map,
        },
        tuning: options::Tuning {
            collectives,
            rules: given.rules,
        },
        idle,
    })
}

fn names(words: &[String]) -> impl Iterator<Item = String> {
    (words.iter().flat_map(|word| word.split(','))).map(str::to_owned)
}
