//! The library's settings in a series of launches, and those in which two series differ.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::network::Settings;

/// Launches that are pooled mostly agree, so a few variants stand for all.
const MOST_VARIANTS: usize = 6;
/// Open MPI has these for each interface in use, so they come and go with the devices.
const PER_INTERFACE: [&str; 2] = ["btl_tcp_bandwidth_", "btl_tcp_latency_"];

#[derive(Debug, Clone, Default)]
pub struct Variants(BTreeMap<u64, Rc<Settings>>);

impl Variants {
    pub fn add(&mut self, settings: &Rc<Settings>) {
        if self.0.len() < MOST_VARIANTS {
            (self.0.entry(settings.digest)).or_insert_with(|| Rc::clone(settings));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.values().for_each(|settings| self.add(settings));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let all = self.0.values().flat_map(|settings| settings.values.keys());
        all.map(String::as_str)
    }

    fn values(&self, name: &str) -> BTreeSet<&str> {
        let all = self.0.values();
        all.filter_map(|settings| Some(settings.values.get(name)?.as_str()))
            .collect()
    }

    /// Each setting that differs, with its values on either side. Those that both have come first.
    pub fn differences(sides: [&Self; 2], is_one_library: bool) -> Vec<(&str, [String; 2])> {
        if sides[0].0.keys().eq(sides[1].0.keys()) {
            return Vec::new();
        }
        let components = sides.map(|side| BTreeSet::from_iter(side.names().map(component)));
        let (mut shared, mut lone) = (Vec::new(), Vec::new());
        for name in BTreeSet::from_iter(sides.into_iter().flat_map(Self::names)) {
            let values = sides.map(|side| side.values(name));
            // What changes from launch to launch on both sides does so by chance.
            if values[0] == values[1] || values.iter().all(|values| values.len() > 1) {
                continue;
            }
            let is_shown_by_device = PER_INTERFACE.iter().any(|start| name.starts_with(start));
            // Another library, or a component that was not loaded, lacks whole families of them.
            let is_known = |side: &BTreeSet<_>| side.contains(&component(name));
            if values.iter().all(|values| !values.is_empty()) {
                shared.push((name, values.map(in_words)));
            } else if is_one_library
                && !is_shown_by_device
                && (!name.contains('_') || components.iter().all(is_known))
            {
                lone.push((name, values.map(in_words)));
            }
        }
        shared.append(&mut lone);
        shared
    }
}

/// `btl_tcp` of `btl_tcp_eager_limit`.
fn component(name: &str) -> &str {
    let end = name.match_indices('_').nth(1);
    end.map_or(name, |(end, _)| &name[..end])
}

fn in_words(mut values: BTreeSet<&str>) -> String {
    if values.remove("") || values.is_empty() {
        values.insert("none");
    }
    Vec::from_iter(values).join("; ")
}
