//! Puts figures on the page, and saves them if `--figures` asks for that.

use std::path::PathBuf;

use anyhow::Result;
use maud::{Markup, html};

use super::export::Exporter;
use super::figure::Figure;
use super::names::Names;

pub struct Gallery {
    exporter: Option<Exporter>,
    file_names: Names,
}

impl Gallery {
    pub fn new(folder: Option<PathBuf>) -> Result<Self> {
        Ok(Self {
            exporter: folder.map(Exporter::new).transpose()?,
            file_names: Names::default(),
        })
    }

    /// A figure that is not `shown` waits for the reader to choose it, and is not saved.
    pub fn hang(&mut self, figure: &Figure, shown: bool) -> Result<Markup> {
        let name = self.file_names.unique(figure.caption.file_name());
        if let Some(exporter) = self.exporter.as_mut().filter(|_| shown) {
            exporter.save(figure, &name)?;
        }
        Ok(
            html! { figure aria-label=(figure.caption.text()) data-name=(name) { (figure.inline()) } },
        )
    }
}
