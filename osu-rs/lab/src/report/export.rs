//! Figures as files, for papers.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::figure::Figure;

pub struct Exporter {
    folder: PathBuf,
    #[cfg(feature = "png")]
    painter: super::raster::Painter,
    count: usize,
}

impl Exporter {
    pub fn new(folder: PathBuf) -> Result<Self> {
        #[cfg(not(feature = "png"))]
        crate::words::warn("this osu-lab was built without its png feature, so it saves only SVG");
        let exporter = Self {
            folder,
            #[cfg(feature = "png")]
            painter: super::raster::Painter::new()?,
            count: 0,
        };
        let folder = &exporter.folder;
        fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        Ok(exporter)
    }

    pub fn save(&mut self, figure: &Figure, name: &str) -> Result<()> {
        self.count += 1;
        let stem = self.folder.join(format!("{:02}-{name}", self.count));
        let write = |extension, content: &[u8]| {
            let path = stem.with_extension(extension);
            fs::write(&path, content).with_context(|| path.display().to_string())
        };
        #[cfg(feature = "png")]
        write("png", &self.painter.png(&figure.svg)?)?;
        write("svg", figure.svg.as_bytes())
    }
}
