//! Takes off what terminals, launchers, mail and web pages add inside a line.

use std::borrow::Cow;

/// Removes colour codes, and the rank labels that a launcher may put even in the middle of a row.
pub fn undecorate(line: &str) -> Cow<'_, str> {
    if memchr::memchr3(0x1b, b'[', 0, line.as_bytes()).is_none() {
        return line.into();
    }
    let line = without_open_mpi_tags(&without_colour(line));
    match hydra_label(&line) {
        Some(label) => line.replace(label, "").into(),
        None => line.into(),
    }
}

fn without_colour(line: &str) -> String {
    let mut plain = String::with_capacity(line.len());
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' => match chars.next() {
                Some('[') => _ = chars.find(|c| ('@'..='~').contains(c)),
                Some(']') => _ = chars.find(|&c| c == '\x07' || c == '\\'),
                Some('(' | ')') => _ = chars.next(),
                _ => {}
            },
            '\0' => {}
            _ => plain.push(c),
        }
    }
    plain
}

/// `[1,0]<stdout>:` from `--tag-output`, with the date of `--timestamp-output` before it.
fn without_open_mpi_tags(line: &str) -> String {
    const DATE_LENGTH: usize = "Fri Dec 25 08:02:05 2026".len();
    let mut plain = String::with_capacity(line.len());
    let mut rest = line;
    while let Some((before, after)) = rest.split_once("]<stdout>:") {
        let mut kept = before.rfind('[').map_or(before, |start| &before[..start]);
        if let Some(start) = kept.len().checked_sub(DATE_LENGTH)
            && kept
                .get(start..start + 3)
                .is_some_and(super::prefix::is_day_or_month)
        {
            kept = &kept[..start];
        }
        plain.push_str(kept);
        rest = after;
    }
    plain + rest
}

/// `[0] ` from `mpirun -l`.
fn hydra_label(line: &str) -> Option<&str> {
    let digits = line
        .strip_prefix('[')?
        .bytes()
        .take_while(u8::is_ascii_digit)
        .count();
    let label = line.get(..digits + 3)?;
    (digits > 0 && label.ends_with("] ")).then_some(label)
}

/// Quoted-printable mail breaks a long line with `=`, as it must once spaces are spelled out.
pub fn before_soft_break(line: &str) -> Option<&str> {
    line.strip_suffix('=')
        .filter(|start| start.len() <= 76 && start.contains("=A0"))
}

/// Undoes HTML, quoted-printable mail and typographic spaces. `<br>` becomes a line end.
pub fn unpaste(line: &str) -> Cow<'_, str> {
    if line.is_ascii() && memchr::memchr3(b'<', b'&', b'=', line.as_bytes()).is_none() {
        return line.into();
    }
    #[rustfmt::skip]
    const SPELLINGS: [(&str, &str); 14] = [
        ("&nbsp;", " "), ("&#160;", " "), ("&#xa0;", " "), ("&#xA0;", " "), ("&gt;", ">"),
        ("&lt;", "<"), ("&#35;", "#"), ("&#x2F;", "/"), ("&#47;", "/"), ("&amp;", "&"),
        ("=C2=A0", " "), ("=A0", " "), ("=20", " "), ("=09", " "),
    ];
    let mut text = without_tags(line);
    for (spelling, meaning) in SPELLINGS {
        if text.contains(spelling) {
            text = text.replace(spelling, meaning);
        }
    }
    let plain = text.chars().filter_map(|c| match c {
        '\u{200b}' | '\u{feff}' | '\u{ad}' => None,
        '\u{2028}' | '\u{2029}' | '\u{85}' => Some('\n'),
        _ if c.is_whitespace() && !c.is_ascii() => Some(' '),
        _ => Some(c),
    });
    plain.collect::<String>().into()
}

fn without_tags(line: &str) -> String {
    let mut pieces = line.split('<');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let tag = piece.split_once('>').and_then(|(tag, rest)| {
            let name = tag.trim_start_matches('/').split([' ', '/']).next()?;
            let replacement = match name.to_ascii_lowercase().as_str() {
                "br" | "p" | "div" | "tr" | "li" | "pre" | "blockquote" => "\n",
                "td" | "th" => "  ",
                "span" | "code" | "b" | "i" | "em" | "strong" | "tt" | "font" | "a" | "o:p" => "",
                _ => return None,
            };
            Some([replacement, rest])
        });
        plain.extend(tag.unwrap_or(["<", piece]));
    }
    plain
}

/// Removes indentation, the marks of a quoted mail and a Markdown fence on the same line.
pub fn unquote(line: &str) -> &str {
    line.trim_start_matches([' ', '\t', '>', '`'])
        .trim_end_matches([' ', '\t', '`'])
}
