//! The library's effective settings, wherever they were made.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::sync::{Mutex, MutexGuard};

use osu_model::tuning::variables_of;

unsafe extern "C" {
    fn osu_settings_open() -> c_int;
    fn osu_settings_close();
    fn osu_setting_name(index: c_int, name: *mut c_char, room: c_int) -> c_int;
    fn osu_setting_value(index: c_int, text: *mut c_char, room: c_int) -> c_int;
    fn osu_setting_help(index: c_int, text: *mut c_char, room: c_int) -> c_int;
    fn osu_setting_choice(index: c_int, number: c_int, text: *mut c_char, room: c_int) -> c_int;
    fn osu_setting_swap(index: c_int, value: *mut c_int) -> c_int;
}

/// The library's control variables, through MPI_T. Only one can be open at a time.
pub struct Variables {
    indices: BTreeMap<String, c_int>,
    /// It guards the static buffer of `osu_setting_value`.
    _turn: MutexGuard<'static, ()>,
}

/// A variable that is to be written.
#[derive(Clone, Copy)]
pub struct Knob(c_int);

/// What `read` writes into the room that it is given, if it succeeds.
fn text(read: impl FnOnce(*mut c_char, c_int) -> c_int) -> Option<String> {
    let mut bytes = [0u8; 4096];
    let found = read(bytes.as_mut_ptr().cast(), bytes.len() as c_int);
    let text = (CStr::from_bytes_until_nul(&bytes).ok()).filter(|_| found != 0)?;
    Some(text.to_string_lossy().into_owned())
}

impl Variables {
    /// `None` without MPI_T. It can take a quarter of a second, and leaves more of the library
    /// loaded than before.
    pub fn open() -> Option<Self> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock().expect("a panic ends the job");
        // SAFETY: MPI_T may be opened at any time.
        let count = Some(unsafe { osu_settings_open() }).filter(|count| *count >= 0)?;
        let named = |index| {
            // SAFETY: MPI_T is open, and the call writes no more than its room.
            let name = text(|at, room| unsafe { osu_setting_name(index, at, room) })?;
            Some((name, index))
        };
        let indices = (0..count).filter_map(named).collect();
        Some(Self { indices, _turn })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.indices.keys().map(String::as_str)
    }

    pub fn value(&self, name: &str) -> Option<String> {
        let index = *self.indices.get(name)?;
        // SAFETY: MPI_T is open, the call writes no more than its room, and this is its turn.
        let told = text(|at, room| unsafe { osu_setting_value(index, at, room) })?;
        // Of a text, MPICH tells only the default.
        let is_default = name.starts_with("MPIR_CVAR_") && told.parse::<f64>().is_err();
        let mut variables = variables_of(name).into_iter().filter(|_| is_default);
        (variables.find_map(|variable| std::env::var(variable).ok())).or(Some(told))
    }

    pub fn help(&self, name: &str) -> Option<String> {
        let index = *self.indices.get(name)?;
        // SAFETY: MPI_T is open, and the call writes no more than its room.
        text(|at, room| unsafe { osu_setting_help(index, at, room) })
    }

    /// What the variable's enumeration calls a number.
    pub fn choice(&self, name: &str, number: i32) -> Option<String> {
        let index = *self.indices.get(name)?;
        // SAFETY: MPI_T is open, and the call writes no more than its room.
        text(|at, room| unsafe { osu_setting_choice(index, number, at, room) })
    }

    pub fn knob(&self, name: &str) -> Option<Knob> {
        self.indices.get(name).copied().map(Knob)
    }

    /// Exchanges an integer variable's value with `value`, and gives whether the library let it.
    pub fn swap(&self, Knob(index): Knob, value: &mut i32) -> bool {
        // SAFETY: MPI_T is open, and the call reads and writes only a variable that is one `int`.
        unsafe { osu_setting_swap(index, value) != 0 }
    }
}

impl Drop for Variables {
    fn drop(&mut self) {
        // SAFETY: `open` opened it, and no handle is left.
        unsafe { osu_settings_close() };
    }
}
