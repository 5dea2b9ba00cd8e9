//! Follows the job's bytes through the hosts' devices. All ranks call these methods together.

use std::collections::HashMap;

use osu_host::network::{self, Flow, Ledger, Watch};
use osu_model::cause::{self, Cause};
use osu_model::metric;
use osu_model::record::{Network, Row, Run, Warning};

use crate::benchmarks::Site;
use crate::ranks::Control;

/// An overload loses packets by design, and those that are sent again pass for another program's.
const EFFECTS_OF_OVERLOAD: [Cause; 2] = [cause::PACKET_LOSS, cause::FOREIGN_TRAFFIC];
const OVERLOAD_GAP: &str =
    "lost packets and other programs' traffic are not judged during a congestion test";

pub struct Wires {
    pub watch: Watch,
    /// Empty on all ranks but 0.
    pub ledger: Ledger,
    /// Whether a row has been measured since the ledger was opened.
    has_rows: bool,
    closed: Vec<Stretch>,
}

/// A part of the job with a ledger of its own, which keeps an overload out of the others'.
struct Stretch {
    ledger: Ledger,
    hosts: Vec<Network>,
    is_overloaded: bool,
}

/// What rank 0 learns of the network during one row.
#[derive(Default)]
pub struct Carriage {
    lost_segments: Option<u64>,
    flows: Vec<Flow>,
}

impl Wires {
    /// `run` is rank 0's.
    pub fn open(control: &Control, run: Option<&Run>) -> Self {
        // On rank 0, each rank's host.
        let mut hosts = Vec::new();
        let (leads_host, spans_hosts) = control.answer(&network::namespace(), |namespaces| {
            let (mut numbers, mut leads) = (HashMap::new(), Vec::new());
            for namespace in namespaces {
                let next = numbers.len() as u32;
                hosts.push(*numbers.entry(namespace).or_insert(next));
                leads.push(numbers.len() as u32 > next);
            }
            Vec::from_iter(leads.into_iter().map(|leads| (leads, numbers.len() > 1)))
        });
        let (watch, inventory) = Watch::open(leads_host, spans_hosts);
        let inventories = control.gather(&inventory).zip(run);
        let ledger = inventories.map(|(all, run)| Ledger::new(run, &hosts, all));
        Self {
            watch,
            ledger: ledger.unwrap_or_default(),
            has_rows: false,
            closed: Vec::new(),
        }
    }

    /// Reads the counters after a row, in which this rank streamed to these `receivers`.
    pub fn read(&mut self, control: &Control, receivers: Vec<u32>) -> Carriage {
        self.has_rows = true;
        // A host's counters are judged only together with those of all others.
        if !self.watch.spans_hosts() || control.is_part() {
            return Carriage::default();
        }
        control.meet();
        let Some(all) = control.gather(&(self.watch.interval(), receivers)) else {
            return Carriage::default();
        };
        let (intervals, receivers): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let from = |(sender, receivers): (u32, Vec<u32>)| {
            (receivers.into_iter()).map(move |receiver| [sender, receiver])
        };
        Carriage {
            lost_segments: self.ledger.add(&intervals),
            flows: (0..).zip(receivers).flat_map(from).collect(),
        }
    }

    /// On rank 0, adds to a row what was read after it.
    pub fn complete(&mut self, row: &mut Row, carriage: &Carriage) {
        let line_rate = row.metric(metric::BANDWIDTH).and_then(|mb_s| {
            let payload = mb_s * row.metric(metric::MEAN)? * row.metric(metric::ITERATIONS)?;
            self.ledger.line_rate(&carriage.flows, mb_s, payload)
        });
        let lost = carriage.lost_segments.map(|count| count as f64);
        for (name, value) in [
            (metric::LINE_RATE, line_rate),
            (metric::RETRANSMISSIONS, lost),
        ] {
            (row.metrics).extend(value.map(|value| (name.to_owned(), value)));
        }
    }

    /// Sets apart what the devices count during `work`, which overloads the network on purpose.
    pub fn overload<T>(&mut self, control: &Control, site: &Site, work: impl FnOnce() -> T) -> T {
        let reopen = |wires: &mut Self| {
            let closed = std::mem::take(&mut wires.closed);
            *wires = Self {
                closed,
                ..Self::open(control, site.run.as_ref())
            };
        };
        if self.has_rows {
            self.end_stretch(control, false);
            reopen(self);
        }
        let result = work();
        self.end_stretch(control, true);
        reopen(self);
        result
    }

    /// On rank 0, each host's line of the record: of the longest stretch, calm ones first.
    pub fn close(&mut self, control: &Control) -> Vec<Network> {
        if self.has_rows || self.closed.is_empty() {
            self.end_stretch(control, false);
        }
        let seconds = |stretch: &Stretch| stretch.hosts.first().map_or(0.0, |host| host.seconds);
        self.closed.sort_by(|a, b| {
            (a.is_overloaded.cmp(&b.is_overloaded)).then(seconds(b).total_cmp(&seconds(a)))
        });
        std::mem::take(&mut self.closed[0].hosts)
    }

    /// Once it is closed: what `judge` finds in the ledgers, each cause once.
    pub fn warnings(&self, judge: impl Fn(&Ledger) -> Vec<Warning>) -> Vec<Warning> {
        let mut all = Vec::<Warning>::new();
        for stretch in &self.closed {
            let mut found = judge(&stretch.ledger);
            found.retain(|warning| {
                let is_effect = |cause: &Cause| cause.name == warning.cause;
                !(stretch.is_overloaded && EFFECTS_OF_OVERLOAD.iter().any(is_effect))
                    && all.iter().all(|known| known.cause != warning.cause)
            });
            all.extend(found);
        }
        all
    }

    fn end_stretch(&mut self, control: &Control, is_overloaded: bool) {
        let spans_hosts = self.watch.spans_hosts();
        let let_the_network_rest = || spans_hosts.then(|| control.meet());
        let_the_network_rest();
        let closing = self.watch.close();
        let_the_network_rest();
        let closings = control.gather(&closing);
        let mut hosts = closings.map_or_else(Vec::new, |all| self.ledger.close(&all));
        for host in hosts.iter_mut().filter(|_| is_overloaded && spans_hosts) {
            host.gaps.push(OVERLOAD_GAP.to_owned());
        }
        self.closed.push(Stretch {
            ledger: std::mem::take(&mut self.ledger),
            hosts,
            is_overloaded,
        });
    }
}
