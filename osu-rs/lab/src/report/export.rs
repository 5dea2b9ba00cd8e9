//! Figures as files, for papers.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg;

use super::figure::Figure;

/// 2240 pixels wide: 300 dpi across a two-column page.
const PNG_SCALE: f32 = 2.0;
const FAMILIES: [&str; 5] = [
    "Helvetica",
    "Arial",
    "Liberation Sans",
    "Noto Sans",
    "DejaVu Sans",
];

pub struct Exporter {
    folder: PathBuf,
    fonts: usvg::FontdbResolver,
    count: usize,
}

impl Exporter {
    pub fn new(folder: PathBuf) -> Result<Self> {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_system_fonts();
        let installed: Vec<_> = fonts
            .faces()
            .flat_map(|face| &face.families)
            .map(|(name, _)| name.clone())
            .collect();
        ensure!(
            !installed.is_empty(),
            "PNG figures need a font, and none is installed; on Debian, install fonts-dejavu-core"
        );
        fonts.set_sans_serif_family(
            FAMILIES
                .into_iter()
                .find(|family| installed.iter().any(|name| name == family))
                .unwrap_or(&installed[0]),
        );
        fs::create_dir_all(&folder).with_context(|| folder.display().to_string())?;
        Ok(Self {
            folder,
            fonts: usvg::FontdbResolver::new(|| fonts),
            count: 0,
        })
    }

    pub fn save(&mut self, figure: &Figure, name: &str) -> Result<()> {
        self.count += 1;
        let name = format!("{:02}-{name}", self.count);
        for (extension, content) in [
            ("svg", figure.svg.clone().into_bytes()),
            ("png", self.png(figure)?),
        ] {
            let path = self.folder.join(&name).with_extension(extension);
            fs::write(&path, content).with_context(|| path.display().to_string())?;
        }
        Ok(())
    }

    fn png(&self, figure: &Figure) -> Result<Vec<u8>> {
        let resolvers = usvg::Resolvers {
            font: &self.fonts,
            ..usvg::Resolvers::default()
        };
        let tree = usvg::Tree::from_str(&figure.svg, &usvg::Options::default(), &resolvers)?;
        let size = tree.size().to_int_size().scale_by(PNG_SCALE);
        let mut pixels = size
            .and_then(|size| Pixmap::new(size.width(), size.height()))
            .context("the figure is too large for PNG")?;
        resvg::render(
            &tree,
            Transform::from_scale(PNG_SCALE, PNG_SCALE),
            &mut pixels.as_mut(),
        );
        Ok(pixels.encode_png()?)
    }
}
