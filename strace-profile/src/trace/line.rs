//! The grammar of one line: `[PID] [TIME] NAME(ARGUMENTS) = RESULT [<SECONDS>]`.

use memchr::{memchr, memrchr};

const SECOND: u64 = 1_000_000_000;
/// Above every PID and every plausible gap between calls, below every Unix time since 1973.
const UNIX_TIMES_FROM: u64 = 100_000_000;

/// A line's timestamp, in nanoseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stamp {
    Unix(u64),
    OfDay(u64),
    SinceLast(u64),
}

/// What stands before the call. `thread` is 0 where strace printed none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Leader {
    pub thread: u32,
    pub stamp: Option<Stamp>,
}

/// How a line ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending<'a> {
    Returned(Outcome<'a>),
    /// `<unfinished ...>`: a later line resumes the call.
    Unfinished,
    /// `= ?` or `<detached ...>`. strace's own summary leaves these out.
    NeverReturned,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Outcome<'a> {
    /// The line up to and including the bracket that closes the arguments.
    pub before: &'a [u8],
    pub value: &'a [u8],
    pub errno: Option<&'a [u8]>,
    pub nanoseconds: Option<u64>,
}

pub fn integer(text: &[u8]) -> Option<(u64, &[u8])> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let value = || (text[..digits].iter()).fold(0, |sum, byte| sum * 10 + u64::from(byte - b'0'));
    (1..=19)
        .contains(&digits)
        .then(|| (value(), &text[digits..]))
}

/// Seconds with an optional fraction, as nanoseconds. `strace -c` follows the locale's decimal comma.
pub fn seconds(text: &[u8]) -> Option<(u64, &[u8])> {
    let (whole, rest) = integer(text)?;
    let whole = whole.checked_mul(SECOND)?;
    let [b'.' | b',', fraction @ ..] = rest else {
        return Some((whole, rest));
    };
    let (value, rest) = integer(fraction)?;
    let missing_digits = 9_usize.checked_sub(fraction.len() - rest.len())?;
    let total = whole.checked_add(value * 10_u64.pow(missing_digits as u32))?;
    Some((total, rest))
}

fn after(byte: u8, text: &[u8]) -> Option<&[u8]> {
    memchr(byte, text).map(|at| text[at + 1..].trim_ascii_start())
}

/// `123 `, `123<comm> `, `[pid 123] ` or `[pid 123<comm>] `.
fn thread(text: &[u8]) -> Option<(u32, &[u8])> {
    let (id, rest) = match text.strip_prefix(b"[pid ") {
        Some(inner) => {
            let (id, rest) = integer(inner.trim_ascii_start())?;
            let rest = match rest.first()? {
                b'<' => after(b'>', rest)?,
                _ => rest,
            };
            (id, after(b']', rest)?)
        }
        None => match integer(text)? {
            (id, rest @ [b' ' | b'\t', ..]) => (id, rest.trim_ascii_start()),
            (id, rest @ [b'<', ..]) => (id, after(b'>', rest)?),
            _ => return None,
        },
    };
    (id < UNIX_TIMES_FROM).then_some((id as u32, rest))
}

fn stamp(text: &[u8]) -> Option<(Stamp, &[u8])> {
    let (stamp, rest) = match seconds(text)? {
        (hours, [b':', rest @ ..]) if hours < 24 * SECOND => {
            let (minutes, rest) = seconds(rest)?;
            let (rest_of_minute, rest) = seconds(rest.strip_prefix(b":")?)?;
            if minutes.max(rest_of_minute) > 61 * SECOND {
                return None;
            }
            let time = (hours * 60 + minutes) * 60 + rest_of_minute;
            (Stamp::OfDay(time), rest)
        }
        (time, rest) if time >= UNIX_TIMES_FROM * SECOND => (Stamp::Unix(time), rest),
        (time, rest) => (Stamp::SinceLast(time), rest),
    };
    let spaced = rest.first()?.is_ascii_whitespace();
    spaced.then_some((stamp, rest.trim_ascii_start()))
}

/// Splits off the columns of `-f`, `-t`, `-tt`, `-ttt`, `-r`, `-n`, `-i` and `-Y`.
pub fn leader(line: &[u8]) -> (Leader, &[u8]) {
    let mut leader = Leader::default();
    let mut rest = line.trim_ascii_start();
    if let Some(found) = thread(rest) {
        (leader.thread, rest) = found;
    }
    if let Some((stamp, text)) = stamp(rest) {
        (leader.stamp, rest) = (Some(stamp), text);
    }
    loop {
        let next = match rest {
            [b'(', b'+', ..] => after(b')', rest),
            [b'[', ..] if !rest.starts_with(b"[pid ") => after(b']', rest),
            _ => None,
        };
        match next {
            Some(text) => rest = text,
            None => return (leader, rest),
        }
    }
}

pub fn is_name_byte(byte: &u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')
}

fn name_before<'a>(end: &[u8], text: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let length = text.iter().take_while(|byte| is_name_byte(byte)).count();
    let rest = text[length..].strip_prefix(end)?;
    (1..=40).contains(&length).then(|| (&text[..length], rest))
}

/// The name and the rest of `name(…`.
pub fn call(text: &[u8]) -> Option<(&[u8], &[u8])> {
    name_before(b"(", text)
}

/// The name and the rest of `<... name resumed>…`.
pub fn resumption(text: &[u8]) -> Option<(&[u8], &[u8])> {
    name_before(b" resumed>", text.strip_prefix(b"<... ")?)
}

/// Reads a line from its end, where no argument's text can be mistaken for syntax.
pub fn ending(text: &[u8]) -> Option<Ending<'_>> {
    if text.ends_with(b" ...>") {
        let note = &text[memrchr(b'<', text)?..];
        return Some(match note.starts_with(b"<detached") {
            true => Ending::NeverReturned,
            false => Ending::Unfinished,
        });
    }
    let (text, nanoseconds) = split_duration(text);
    let mut end = text.len();
    loop {
        end = memrchr(b'=', &text[..end])?;
        if let ([.., b' ' | b'\t'], [b' ', result @ ..]) = (&text[..end], &text[end + 1..]) {
            let before = text[..end].trim_ascii_end();
            if before.ends_with(b")") {
                return outcome(before, result, nanoseconds);
            }
        }
    }
}

fn split_duration(text: &[u8]) -> (&[u8], Option<u64>) {
    if text.ends_with(b">")
        && let Some(at) = text.iter().rposition(|&byte| byte == b'<')
        && let Some((nanoseconds, b">")) = seconds(&text[at + 1..])
    {
        return (text[..at].trim_ascii_end(), Some(nanoseconds));
    }
    (text, None)
}

fn outcome<'a>(before: &'a [u8], result: &'a [u8], nanoseconds: Option<u64>) -> Option<Ending<'a>> {
    let length = match result {
        [b'?'] => return Some(Ending::NeverReturned),
        [b'?', ..] => 1,
        [b'-', b'0'..=b'9', ..] | [b'0'..=b'9', ..] => {
            let digit = |byte: &&u8| byte.is_ascii_hexdigit() || **byte == b'x';
            1 + result[1..].iter().take_while(digit).count()
        }
        _ => return None,
    };
    let (value, remark) = result.split_at(length);
    // The `=` was inside a string, on a line that the program's output broke off.
    if has_open_quote(remark) {
        return None;
    }
    let errno = match remark {
        [b' ', name @ ..] if name.starts_with(b"E") && matches!(value, b"-1" | b"?") => {
            let part = |byte: &&u8| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_');
            let length = name.iter().take(40).take_while(part).count();
            // strace always explains an errno, so a name at the very end was cut.
            Some(if length < name.len() {
                &name[..length]
            } else {
                b"unknown"
            })
        }
        _ if remark.starts_with(b" (errno ") => Some(&b"unknown"[..]),
        [] if value == b"-1" => Some(&b"unknown"[..]),
        [] | [b'<', ..] | [b' ', b'(' | b'<' | b'/', ..] => None,
        _ => return None,
    };
    Some(Ending::Returned(Outcome {
        before,
        value,
        errno,
        nanoseconds,
    }))
}

fn has_open_quote(text: &[u8]) -> bool {
    let (mut open, mut bytes) = (false, text.iter());
    while let Some(&byte) = bytes.next() {
        open ^= byte == b'"';
        if byte == b'\\' {
            bytes.next();
        }
    }
    open
}

/// A file's last line without its strings if it was cut inside one, whose text could pass for a result.
pub fn without_cut_string(line: &[u8]) -> &[u8] {
    match memchr(b'"', line) {
        Some(at) if has_open_quote(line) => &line[..=at],
        _ => line,
    }
}

/// The first quoted string among a call's arguments, with strace's escapes undone.
pub fn first_string(arguments: &[u8]) -> Option<String> {
    let quotes = memchr::memchr_iter(b'"', arguments);
    // `-y` prints the directory of a descriptor first, and escapes the quotes in it.
    let start = { quotes }.find(|&at| at == 0 || arguments[at - 1] != b'\\')?;
    let mut rest = &arguments[start + 1..];
    let mut text = Vec::new();
    loop {
        let (byte, length) = match rest {
            [] => return None,
            [b'"', ..] => return Some(String::from_utf8_lossy(&text).into_owned()),
            [b'\\', b'x', digits @ ..] => code(digits, 16, 2).map(|(b, n)| (b, n + 2))?,
            [b'\\', b'0'..=b'7', ..] => code(&rest[1..], 8, 3).map(|(b, n)| (b, n + 1))?,
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'v', ..] => (0x0b, 2),
            [b'\\', b'f', ..] => (0x0c, 2),
            [b'\\', byte, ..] => (*byte, 2),
            [byte, ..] => (*byte, 1),
        };
        text.push(byte);
        rest = &rest[length..];
    }
}

/// The byte that up to `most` digits spell, and how many they were.
fn code(text: &[u8], radix: u32, most: usize) -> Option<(u8, usize)> {
    let is_digit = |byte: &&u8| char::from(**byte).is_digit(radix);
    let length = text.iter().take(most).take_while(is_digit).count();
    let digits = std::str::from_utf8(&text[..length]).ok()?;
    Some((u8::from_str_radix(digits, radix).ok()?, length))
}
