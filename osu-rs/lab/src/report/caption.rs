//! What a figure shows, in words that tell it from every other figure.

use crate::words;

/// Letters in a line of a caption. Only the viewer knows the font, so this is for a wide one.
const TITLE_WIDTH: usize = 64;
const DETAIL_WIDTH: usize = 86;
const MOST_LINES: usize = 3;
const LINE_HEIGHT: u32 = 36;
const MARGIN: u32 = 14;

pub struct Caption {
    /// Whose data it is, such as `allreduce · MPI_INT · 2 ranks`.
    pub title: String,
    /// Which of their figures, such as `mean latency in shm, tcp; median of 6 launches`.
    pub detail: String,
}

/// A line of a caption, ready for XML.
pub struct Line {
    pub text: String,
    pub top: u32,
    pub is_title: bool,
}

impl Line {
    pub fn font_size(&self) -> u32 {
        if self.is_title { 30 } else { 27 }
    }
}

impl Caption {
    pub fn text(&self) -> String {
        format!("{}: {}", self.title, self.detail)
    }

    pub fn lines(&self) -> Vec<Line> {
        let title = wrap(&self.title, TITLE_WIDTH).map(|text| (text, true));
        let detail = wrap(&self.detail, DETAIL_WIDTH).map(|text| (text, false));
        let line = |((text, is_title), row): (_, u32)| Line {
            text,
            top: MARGIN + row * LINE_HEIGHT,
            is_title,
        };
        title.chain(detail).zip(0..).map(line).collect()
    }

    pub fn height(&self) -> u32 {
        MARGIN + self.lines().len() as u32 * LINE_HEIGHT
    }

    /// Without an extension.
    pub fn file_name(&self) -> String {
        let subject = self.detail.split(';').next().unwrap_or_default();
        let parts = [&self.title, subject].map(|part| words::slug(&shorten_middle(part, 70), "-"));
        parts.join("-")
    }
}

/// Paths and host names often differ only at their ends, so those are kept.
pub fn shorten_middle(text: &str, length: usize) -> String {
    let letters = Vec::from_iter(text.chars());
    if letters.len() <= length {
        return text.to_owned();
    }
    let head = length / 3;
    let tail = &letters[letters.len() - (length - head - 1)..];
    letters[..head].iter().chain(&['…']).chain(tail).collect()
}

fn wrap(text: &str, width: usize) -> impl Iterator<Item = String> {
    let text = shorten_middle(&words::for_xml(text), width * MOST_LINES);
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.chars().count() + 1 + word.chars().count() <= width => {
                line.push(' ');
                line.push_str(word);
            }
            _ => lines.extend(
                Vec::from_iter(word.chars())
                    .chunks(width)
                    .map(String::from_iter),
            ),
        }
    }
    lines.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_caption_wraps_and_keeps_its_end() {
        let caption = Caption {
            title: format!("{}monday.jsonl", "folder/".repeat(50)),
            detail: "mean latency; one launch".to_owned(),
        };
        let lines = caption.lines();
        assert_eq!(lines.len(), 4);
        assert!(lines[2].text.ends_with("monday.jsonl"));
        assert!(caption.file_name().ends_with("monday-jsonl-mean-latency"));
    }
}
