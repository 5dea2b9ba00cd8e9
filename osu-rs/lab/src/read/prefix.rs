//! What a launcher, kubectl or a logger writes before every line.
//!
//! A prefix is learned from a table's header, so no list of loggers is needed. Words that look
//! like times or counters may change from line to line; the others name the stream, which keeps
//! the interleaved lines of two pods apart.

#[derive(Debug, Default, Clone, PartialEq, Eq, Hash)]
pub struct Prefix(Vec<Word>);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Word {
    Fixed(String),
    Changing,
}

pub fn is_day_or_month(word: &str) -> bool {
    word.len() == 3
        && "Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
            .split(' ')
            .any(|name| name == word)
}

fn is_rank_label(word: &str) -> bool {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    word.strip_suffix(':').is_some_and(digits)
}

fn changes(word: &str) -> bool {
    let has_time = word
        .as_bytes()
        .windows(3)
        .any(|w| w[0].is_ascii_digit() && w[1] == b':' && w[2].is_ascii_digit());
    let is_number = word.contains(|c: char| c.is_ascii_digit())
        && !word
            .trim_end_matches(['s', ':', ']'])
            .contains(char::is_alphabetic);
    has_time || (is_number && !is_rank_label(word)) || is_day_or_month(word)
}

impl Prefix {
    pub fn learn(text: &str) -> Self {
        // A bracket stands alone only while the number after it is padded: `[ 9.5]`, `[10.5]`.
        let words = text.split_whitespace().filter(|&word| word != "[");
        Self(
            words
                .map(|word| {
                    if changes(word) {
                        Word::Changing
                    } else {
                        Word::Fixed(word.to_owned())
                    }
                })
                .collect(),
        )
    }

    /// Without a last word such as `0:`, in which the ranks of one job differ.
    pub fn without_rank(&self) -> Self {
        let mut words = self.0.clone();
        words.pop_if(|word| matches!(word, Word::Fixed(text) if is_rank_label(text)));
        Self(words)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The rest of `line`, if it belongs to this stream.
    pub fn strip<'a>(&self, line: &'a str) -> Option<&'a str> {
        let mut rest = line;
        for word in &self.0 {
            rest = rest.strip_prefix("[ ").unwrap_or(rest).trim_start();
            rest = match word {
                Word::Fixed(text) => rest.strip_prefix(text.as_str())?,
                Word::Changing => {
                    let (first, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
                    changes(first).then_some(after)?
                }
            }
            .trim_start();
        }
        Some(rest)
    }
}
