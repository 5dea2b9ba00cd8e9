//! Records of runs between hosts, with their network lines, for a test to change.

use serde_json::{Value, json};

use crate::support::json_lines;

pub struct Record {
    pub run: Value,
    /// Tables, rows and warnings.
    pub body: Vec<Value>,
    pub hosts: Vec<Value>,
    pub settings: Option<Value>,
}

impl Record {
    /// One rank on each of the hosts h0, h1, …, joined by TCP at 10 Gbit/s.
    pub fn new(hosts: u32) -> Self {
        let ranks = (0..hosts).map(|n| json!({"rank": n, "node": n, "host": format!("h{n}")}));
        let nodes = (0..hosts).map(|n| json!({"name": format!("h{n}")}));
        let host = |n: u32| {
            json!({"type": "network", "host": format!("h{n}"), "node": n, "ranks": [n], "devices": [
                {"name": "eth0", "kind": "tcp", "carried": true, "rate_mbit_s": 10_000, "mtu": 9000, "sent_bytes": n},
                {"name": "idle0", "kind": "tcp", "carried": false, "rate_mbit_s": 1000},
            ]})
        };
        Self {
            run: json!({
                "type": "run", "format_version": 1, "library": {"name": "Open MPI 4.1.4"},
                "transport": "pml ob1; btl self,tcp", "environment": {},
                "ranks": Vec::from_iter(ranks), "nodes": Vec::from_iter(nodes),
            }),
            body: Vec::new(),
            hosts: (0..hosts).map(host).collect(),
            settings: Some(
                json!({"btl_tcp_eager_limit": "65536", "btl_vader_eager_limit": "4096"}),
            ),
        }
    }

    /// A sweep from 1 B to 4 MiB.
    pub fn table(mut self, benchmark: &str, metrics: impl Fn(f64) -> Value) -> Self {
        let table = self.body.len() + 1;
        self.body
            .push(json!({"type": "table", "table": table, "benchmark": benchmark}));
        self.body.extend((0..23).map(|shift| {
            let size = 1 << shift;
            json!({"type": "row", "table": table, "size": size, "metrics": metrics(f64::from(size))})
        }));
        self
    }

    /// 20 µs and 1,000 MB/s, with 60 µs more from `step` bytes on.
    pub fn latency(self, step: f64) -> Self {
        self.table("latency", |size| {
            let time = 20.0 + size / 1e3 + if size >= step { 60.0 } else { 0.0 };
            json!({"latency_us": time, "p50_us": time, "p99_us": time * 1.5, "iterations": 1000})
        })
    }

    /// Rises to this share of 10 Gbit/s, and has half of it at 3,000 bytes.
    pub fn bandwidth(self, share_pct: f64) -> Self {
        self.table("bw", |size| {
            let share = share_pct * size / (size + 3000.0);
            json!({"bandwidth_mb_s": share * 12.5, "line_rate_pct": share})
        })
    }

    pub fn warning(mut self, cause: &str, message: &str) -> Self {
        self.body
            .push(json!({"type": "warning", "cause": cause, "message": message}));
        self
    }

    /// Changes a field of the device that carried the bytes, on every host.
    pub fn device(mut self, field: &str, value: Value) -> Self {
        for host in &mut self.hosts {
            host["devices"][0][field] = value.clone();
        }
        self
    }

    /// As on an interface whose speed cannot be trusted.
    pub fn without_rate(mut self) -> Self {
        for metrics in self
            .body
            .iter_mut()
            .filter_map(|line| line.get_mut("metrics"))
        {
            metrics.as_object_mut().unwrap().remove("line_rate_pct");
        }
        self.device("rate_mbit_s", Value::Null)
            .device("rate_doubt", json!("it states no speed"))
    }

    /// As an earlier release wrote it.
    pub fn old(mut self) -> Self {
        (self.hosts, self.settings) = (Vec::new(), None);
        self
    }

    pub fn text(&self) -> String {
        let rows = self
            .body
            .iter()
            .filter(|line| line["type"] == "row")
            .count();
        let mut lines = [std::slice::from_ref(&self.run), &self.body[..], &self.hosts].concat();
        let settings = self.settings.iter();
        lines.extend(settings.map(|all| json!({"type": "library_settings", "settings": all})));
        lines.push(json!({"type": "end", "status": "complete", "rows": rows}));
        json_lines(&lines)
    }
}

pub fn healthy() -> Record {
    Record::new(2).latency(65536.0).bandwidth(96.0)
}
