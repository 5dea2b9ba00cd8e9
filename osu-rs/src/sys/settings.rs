//! The library's effective settings, wherever they were made.

use std::ffi::{CStr, c_char, c_int};
use std::sync::Mutex;

unsafe extern "C" {
    fn osu_settings_open() -> c_int;
    fn osu_settings_close();
    fn osu_setting_name(index: c_int, name: *mut c_char, room: c_int) -> c_int;
    fn osu_setting_value(index: c_int, text: *mut c_char, room: c_int) -> c_int;
}

type Read = unsafe extern "C" fn(c_int, *mut c_char, c_int) -> c_int;

/// The names and values of the control variables that are `wanted`; `None` without MPI_T.
/// It can take a quarter of a second, and leaves more of the library loaded than before.
pub fn control_variables(wanted: impl Fn(&str) -> bool) -> Option<Vec<(String, String)>> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let text = |read: Read, index| {
        let mut bytes = [0u8; 512];
        // SAFETY: MPI_T is open, the call writes no more than its room, and the lock guards its
        // static buffer.
        let found = unsafe { read(index, bytes.as_mut_ptr().cast(), bytes.len() as c_int) };
        let text = CStr::from_bytes_until_nul(&bytes)
            .ok()
            .filter(|_| found != 0)?;
        Some(text.to_string_lossy().into_owned())
    };
    // SAFETY: MPI_T may be opened at any time.
    let count = Some(unsafe { osu_settings_open() }).filter(|count| *count >= 0)?;
    let variable = |index| {
        let name = text(osu_setting_name, index).filter(|name| wanted(name))?;
        Some((name, text(osu_setting_value, index)?))
    };
    let variables = (0..count).filter_map(variable).collect();
    // SAFETY: it was opened above, and no handle is left.
    unsafe { osu_settings_close() };
    Some(variables)
}
