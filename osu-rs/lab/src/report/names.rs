//! Names of files and anchors, which must differ even where users' labels reduce to one slug.

use std::collections::HashMap;

/// How often each name was asked for.
#[derive(Default)]
pub struct Names(HashMap<String, usize>);

impl Names {
    /// `slug`, or from its second use on `slug--2` and so on, which no slug ends in.
    pub fn unique(&mut self, slug: String) -> String {
        let uses = self.0.entry(slug.clone()).or_default();
        *uses += 1;
        match *uses {
            1 => slug,
            number => format!("{slug}--{number}"),
        }
    }
}
