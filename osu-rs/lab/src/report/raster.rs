//! Draws a figure as PNG.

use anyhow::{Context, Result, ensure};
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg;

/// 2240 pixels wide: 300 dpi across a two-column page.
const PNG_SCALE: f32 = 2.0;
const FAMILIES: [&str; 5] = [
    "Helvetica",
    "Arial",
    "Liberation Sans",
    "Noto Sans",
    "DejaVu Sans",
];

pub struct Painter {
    fonts: usvg::FontdbResolver,
}

impl Painter {
    pub fn new() -> Result<Self> {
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
        Ok(Self {
            fonts: usvg::FontdbResolver::new(|| fonts),
        })
    }

    pub fn png(&self, svg: &str) -> Result<Vec<u8>> {
        let resolvers = usvg::Resolvers {
            font: &self.fonts,
            ..usvg::Resolvers::default()
        };
        let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)?;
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
