//! Reads the files of `-D indx:`, `-N graph:` and `--model`: two whole numbers a line.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Far beyond any real file. It keeps a device or a wrong path from filling the memory.
const MOST_BYTES: u64 = 256 << 20;
/// They stand where a number was, yet would pass for comments.
const SPREADSHEET_ERRORS: [&str; 7] = [
    "#N/A", "#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!",
];

#[derive(Debug, PartialEq, Eq)]
pub struct Pair {
    /// Counts from 1.
    pub line: usize,
    pub numbers: [u32; 2],
}

impl Pair {
    pub fn fault(&self, path: &Path, fault: impl Display) -> String {
        format!("{}, line {}: {fault}", path.display(), self.line)
    }
}

/// Never empty. `columns` names the two numbers.
pub fn read(path: &Path, columns: [&str; 2]) -> Result<Vec<Pair>, String> {
    load(path, columns, None)
}

/// Like [`read`], but lines have a second number only below a header that names both. Otherwise
/// `1,024` could be one number or two.
pub fn read_with_default(
    path: &Path,
    columns: [&str; 2],
    second: u32,
) -> Result<Vec<Pair>, String> {
    load(path, columns, Some(second))
}

fn load(path: &Path, columns: [&str; 2], default: Option<u32>) -> Result<Vec<Pair>, String> {
    parse(&text(path)?, columns, default).map_err(|fault| format!("{}{fault}", path.display()))
}

/// The whole of a file that a flag names.
pub fn text(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    if bytes.len() as u64 == MOST_BYTES {
        return Err(format!(
            "{} is larger than {} MiB",
            path.display(),
            MOST_BYTES >> 20
        ));
    }
    Ok(decode(&bytes))
}

/// UTF-16 by its byte-order mark, or else UTF-8, in which a comment may hold any bytes.
fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

fn parse(text: &str, columns: [&str; 2], mut default: Option<u32>) -> Result<Vec<Pair>, String> {
    let mut pairs = Vec::new();
    for (line, text) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let is_lost = SPREADSHEET_ERRORS
            .iter()
            .any(|error| text.trim_start().starts_with(error));
        let data = if is_lost {
            text
        } else {
            text.split('#').next().unwrap_or_default()
        };
        let cells = data.split(|letter: char| letter.is_whitespace() || ",;\"".contains(letter));
        let cells: Vec<&str> = cells.filter(|cell| !cell.is_empty()).collect();
        // Only the expected names count as a header: any other could mean the other order.
        let names = |names: &[&str]| {
            let is_same = |(cell, name): (&&str, &&str)| cell.eq_ignore_ascii_case(name);
            pairs.is_empty() && cells.len() == names.len() && cells.iter().zip(names).all(is_same)
        };
        default.take_if(|_| names(&columns));
        if cells.is_empty() || names(&columns) || default.is_some() && names(&columns[..1]) {
            continue;
        }
        let number = |cell: &&str| cell.parse::<i32>().ok()?.try_into().ok();
        let numbers = cells.iter().map(number).chain(default.map(Some));
        let numbers = numbers.collect::<Option<Vec<u32>>>();
        let Some(numbers) = numbers.and_then(|numbers| numbers.try_into().ok()) else {
            let shown: String = text.trim().chars().take(60).collect();
            let [first, second] = columns;
            let expected = match default {
                None => format!("{first},{second} as two whole numbers"),
                Some(_) => format!(
                    "{first} (a second column needs the header {first},{second}) as a whole number"
                ),
            };
            return Err(format!(
                ", line {line}: expected {expected} from 0 to {}, or a # comment, but found {shown:?}",
                i32::MAX
            ));
        };
        pairs.push(Pair { line, numbers });
    }
    if pairs.is_empty() {
        let expected = &columns[..2 - usize::from(default.is_some())];
        return Err(format!(" has no {} line", expected.join(",")));
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(bytes: &[u8]) -> Result<Vec<[u32; 2]>, String> {
        let pairs = parse(&decode(bytes), ["source", "destination"], None)?;
        Ok(pairs.into_iter().map(|pair| pair.numbers).collect())
    }

    #[test]
    fn files_read_as_people_save_them() {
        let wide: Vec<u8> = "\u{feff}0,1\r\n2,30"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for bytes in [
            &b"#Source, Destination\n0, 1\n2,30\n"[..],
            b"\xef\xbb\xbf0,1\r\n\r\n  2 ,\t30  # caf\xe9\r\n,\r\n",
            b"Source;Destination\r\"0\";\"1\"\r2 30,",
            &wide,
        ] {
            assert_eq!(numbers(bytes), Ok(vec![[0, 1], [2, 30]]), "{bytes:?}");
        }
    }

    #[test]
    fn a_bad_line_is_named_by_number() {
        for line in [
            "1",
            "1,2,3",
            "1,-2",
            "1.5,2",
            "1,2x",
            "#N/A,2",
            "1,2147483648",
            "source,destination",
        ] {
            let error = numbers(format!("# note\r\n0,1\r\n\r\n{line}\r\n").as_bytes()).unwrap_err();
            assert!(error.contains("line 4") && error.contains(line), "{error}");
        }
        assert!(
            numbers(b"destination,source\n0,1")
                .unwrap_err()
                .contains("line 1")
        );
        assert!(
            numbers(b"# nothing\n")
                .unwrap_err()
                .contains("no source,destination line")
        );
    }
}
