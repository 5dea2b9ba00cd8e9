//! The entries that rccl-tests writes for `-Z json`.

use osu_model::metric;
use serde::Deserialize;
use serde_json::Value;

use super::run::{self, Check, IN_PLACE, Key, OUT_OF_PLACE, Reading, Run};
use crate::data::observed;

/// One size of one pass, as rccl-tests writes it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    name: String,
    nodes: Option<u32>,
    /// Processes, where it was built with MPI.
    ranks: Option<u32>,
    #[serde(alias = "gpus")]
    gpus_per_rank: u32,
    size: u64,
    #[serde(rename = "type")]
    datatype: String,
    redop: String,
    in_place: u8,
    time: f64,
    alg_bw: f64,
    bus_bw: f64,
    wrong: Value,
}

impl Entry {
    /// Reads the entry that `json` starts with.
    pub fn parse(json: &str) -> Option<Self> {
        serde_json::Deserializer::from_str(json)
            .into_iter()
            .next()?
            .ok()
    }

    /// The run that it belongs to, still without rows.
    pub fn run(&self) -> Run {
        let nodes = self.nodes.unwrap_or(1).to_string();
        Run {
            is_rccl: true,
            collective: run::collective_titled(&self.name).map(str::to_owned),
            ranks: self.ranks.unwrap_or(1).checked_mul(self.gpus_per_rank),
            observed: [(observed::NODES.to_owned(), nodes)].into(),
            ..Run::default()
        }
    }

    pub fn add_to(&self, run: &mut Run) {
        let pass = if self.in_place == 0 {
            OUT_OF_PLACE
        } else {
            IN_PLACE
        };
        let mut reading = Reading::new(Some(pass), self.size);
        reading.add(metric::LATENCY, self.time);
        reading.add_gigabytes(metric::BANDWIDTH, self.alg_bw);
        reading.add_gigabytes(metric::BUS_BANDWIDTH, self.bus_bw);
        let wrong = (self.wrong.as_f64()).or_else(|| self.wrong.as_str()?.parse().ok());
        reading.check = wrong.map_or(Check::NotMade, Check::Wrong);
        let key = Key {
            datatype: &self.datatype,
            redop: Some(&self.redop),
            root: None,
            bytes_per_count: None,
        };
        run.add(&key, [reading]);
    }
}
