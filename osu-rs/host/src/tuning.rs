//! The environment variables that tune MPI and its fabrics, without secrets.

use std::collections::BTreeMap;

use osu_model::tuning::is_recordable_variable;
pub use osu_model::tuning::{is_library_setting, recordable_setting};

use crate::files;

/// This process's MPI and fabric tuning variables.
pub fn tuning_variables() -> BTreeMap<String, String> {
    let kept = |(name, value): &(String, String)| is_recordable_variable(name, value);
    files::environment().filter(kept).collect()
}
