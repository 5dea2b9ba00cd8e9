//! Every cause that a warning can name, declared once.

/// What a warning is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Origin {
    /// The machine, the library or the placement of the ranks. Limits can forbid these.
    Machine,
    /// What the command line asked for.
    Request,
    /// A line that `osu-lab` found in a text log.
    Log,
}

/// The cause of a warning.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Cause {
    /// Its stable identifier in a record.
    pub name: &'static str,
    pub origin: Origin,
    pub meaning: &'static str,
}

macro_rules! causes {
    ($($origin:ident as $names:ident { $($constant:ident = $name:literal, $meaning:literal;)* })*) => {
        $(
            $(
                #[doc = $meaning]
                pub const $constant: Cause = Cause { name: $name, origin: Origin::$origin, meaning: $meaning };
            )*
            #[doc = concat!("The names of the causes of [`Origin::", stringify!($origin), "`].")]
            pub const $names: &[&str] = &[$($name),*];
        )*
        pub const ALL: &[Cause] = &[$($($constant,)*)*];
    };
}

causes! {
    Machine as MACHINE_NAMES {
        BUSY_NEIGHBOUR = "busy_neighbour", "A rank waited for a CPU that other work was using.";
        CONGESTION = "congestion", "In a congestion test, other hosts' traffic slowed the victims, and busy CPUs alone did not.";
        CPU_QUOTA = "cpu_quota", "A CPU limit stopped the ranks, or is too low to keep them running.";
        CROWDED_THREADS = "crowded_threads", "The benchmark's threads outnumber the CPUs that they may use.";
        FOREIGN_TRAFFIC = "foreign_traffic", "A device that carried the job also carried much traffic that was not the job's.";
        IDLE_RAIL = "idle_rail", "One RDMA port of several stayed unused while another was under full load.";
        LATE_STARTS = "late_starts", "With `--start clock`, ranks kept missing the agreed start, and their delay is part of the times.";
        LIBRARY_FAULT = "library_fault", "The benchmark ran although the MPI library is known to get it wrong.";
        LINK_ERRORS = "link_errors", "A port's error counters rose during the run.";
        LINK_SPEED = "link_speed", "A host's negotiated rate or PCIe link is slower than its peers'.";
        LONE_LINK = "lone_link", "A link map has only one link of some class, and nothing to compare it with.";
        LOW_MEMLOCK = "low_memlock", "The limit on locked memory is too low for a host's RDMA port.";
        MTU_MISMATCH = "mtu_mismatch", "A host's MTU is unlike its peers'.";
        NO_RDMA_DEVICE = "no_rdma_device", "A host has an active RDMA port, but its ranks cannot open the port's device files.";
        NO_SHARED_MEMORY = "no_shared_memory", "Ranks of one host talk through the network stack.";
        NO_SINGLE_COPY = "no_single_copy", "Ranks of one node cannot read each other's memory, so large messages are copied twice.";
        PACKET_LOSS = "packet_loss", "Packets were lost and had to be sent again.";
        PAGE_FAULTS = "page_faults", "The timed loop spent time on mapping memory.";
        SHARED_CORE = "shared_core", "Several ranks are confined to the same cores.";
        SHARED_GPU = "shared_gpu", "Two ranks use one GPU, so their messages never leave it.";
        SLOW_INTERFACE = "slow_interface", "Bytes went over an interface while a faster one led to the same peers.";
        SLOW_RANK = "slow_rank", "One rank holds up the others.";
        SMALL_SHM = "small_shm", "`/dev/shm` is too small for the ranks of a node.";
        STEAL_TIME = "steal_time", "The hypervisor took a rank's CPU.";
        TCP_FALLBACK = "tcp_fallback", "The job used TCP beside an active RDMA port.";
        TRACED = "traced", "A rank ran under a tracer.";
        UNBOUND_RANKS = "unbound_ranks", "A rank is not bound to a core, and moved or waited because of it.";
        UNCLEAR_IMPACT = "unclear_impact", "A congestion test could neither show congestion nor rule it out.";
        UNCONFIRMED_LINKS = "unconfirmed_links", "A link map ran out of time before it had measured every suspect link again.";
        UNKNOWN = "unknown", "The run stalled, and no counter explains why.";
        WINDOW_BYPASS = "window_bypass", "One-sided operations do not use the transport that was chosen for messages.";
        WRONG_ALGORITHM = "wrong_algorithm", "`osu tune` found an algorithm of the library that delivers wrong data.";
    }
    Request as REQUEST_NAMES {
        EMPTY_CALL = "empty_call", "Some sizes are so small that the timed call moves no data.";
        HOST_MEMORY = "host_memory", "`D` was asked for without `-d`, and the buffers are in host memory.";
        MEM_LIMIT = "mem_limit", "The limit of `-M` left sizes out, or was itself too low.";
        NOT_TUNED = "not_tuned", "`osu tune` left a collective or some of its sizes out, or found a setting that its rules must replace.";
        NO_EFFECT = "no_effect", "A flag has no effect on this benchmark.";
        ROUNDED_SIZE = "rounded_size", "A size is no whole number of elements, so fewer bytes were sent.";
        UNTOUCHED_SEND = "untouched_send", "An untouched send buffer can inflate bandwidth.";
    }
    Log as LOG_NAMES {
        LOST_SINGLE_COPY = "lost_single_copy", "Open MPI printed that single-copy between ranks was denied.";
        NCCL_SOCKETS = "nccl_sockets", "NCCL or RCCL printed that it carried the data between hosts over TCP sockets.";
        LOGGED = "warning", "A text log holds a `# warning:` line whose words do not show its cause.";
    }
}

/// The causes that lie in the network, from the one that usually costs most. The last clause of
/// such a warning, after its last `; `, is the remedy.
pub const NETWORK: &[Cause] = &[
    NO_RDMA_DEVICE,
    TCP_FALLBACK,
    NCCL_SOCKETS,
    SLOW_INTERFACE,
    NO_SHARED_MEMORY,
    LINK_ERRORS,
    FOREIGN_TRAFFIC,
    PACKET_LOSS,
    LINK_SPEED,
    IDLE_RAIL,
    MTU_MISMATCH,
    LOW_MEMLOCK,
    CONGESTION,
];
