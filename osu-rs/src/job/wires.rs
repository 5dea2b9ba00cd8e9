//! Follows the job's bytes through the hosts' devices. All ranks call these methods together.

use std::collections::HashMap;

use osu_host::network::{self, Flow, Ledger, Watch};
use osu_model::metric;
use osu_model::record::{Network, Row, Run};

use crate::ranks::Control;

pub struct Wires {
    pub watch: Watch,
    /// Empty on all ranks but 0.
    pub ledger: Ledger,
}

/// What rank 0 learns of the network during one row.
#[derive(Default)]
pub struct Carriage {
    lost_segments: Option<u64>,
    flows: Vec<Flow>,
}

impl Wires {
    /// `run` is rank 0's.
    pub fn open(control: &Control, rank: u32, run: Option<&Run>) -> Self {
        let hosts: Vec<u32> = control.judge(&network::namespace(), |namespaces| {
            let mut numbers = HashMap::new();
            let mut number = |namespace| {
                let next = numbers.len() as u32;
                *numbers.entry(namespace).or_insert(next)
            };
            namespaces.into_iter().map(&mut number).collect()
        });
        let leads_host = !hosts[..rank as usize].contains(&hosts[rank as usize]);
        let (watch, inventory) = Watch::open(leads_host, hosts.iter().any(|host| *host > 0));
        let inventories = control.gather(&inventory).zip(run);
        let ledger = inventories.map(|(all, run)| Ledger::new(run, &hosts, all));
        Self {
            watch,
            ledger: ledger.unwrap_or_default(),
        }
    }

    /// Reads the counters after a row, in which this rank streamed to these `receivers`.
    pub fn read(&mut self, control: &Control, receivers: Vec<u32>) -> Carriage {
        if !self.watch.spans_hosts() {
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

    /// On rank 0, each host's line of the record.
    pub fn close(&mut self, control: &Control) -> Vec<Network> {
        let spans_hosts = self.watch.spans_hosts();
        let let_the_network_rest = || spans_hosts.then(|| control.meet());
        let_the_network_rest();
        let closing = self.watch.close();
        let_the_network_rest();
        let closings = control.gather(&closing);
        closings.map_or_else(Vec::new, |all| self.ledger.close(&all))
    }
}
