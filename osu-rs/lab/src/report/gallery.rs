//! Puts figures on the page, and saves them if `--figures` asks for that.

use std::path::PathBuf;

use anyhow::Result;
use maud::{Markup, html};

use super::export::Exporter;
use super::figure::Figure;
use crate::words;

pub struct Gallery(Option<Exporter>);

impl Gallery {
    pub fn new(folder: Option<PathBuf>) -> Result<Self> {
        folder.map(Exporter::new).transpose().map(Self)
    }

    /// A figure that is not `shown` waits for the reader to choose it.
    pub fn hang(&mut self, figure: &Figure, shown: bool) -> Result<Markup> {
        if let Some(exporter) = self.0.as_mut().filter(|_| shown) {
            exporter.save(figure)?;
        }
        Ok(html! {
            figure hidden[!shown] aria-label=(figure.title) data-name=(words::slug(&figure.title, "-")) { (figure.inline()) }
        })
    }
}
