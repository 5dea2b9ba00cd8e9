//! Plots as a PDF, one on a page.

use pdf_writer::{Content, Name, Pdf, Rect, Ref, Str};

use super::{HEIGHT, LETTER, Shape, WIDTH};

const FONT: Name = Name(b"F");

pub(super) fn pdf(plots: impl Iterator<Item = Vec<Shape>>) -> Vec<u8> {
    let mut next = Ref::new(1);
    let [catalog, tree, font] = [(); 3].map(|()| next.bump());
    let mut pdf = Pdf::new();
    pdf.catalog(catalog).pages(tree);
    // Every reader has this font.
    pdf.type1_font(font).base_font(Name(b"Courier"));
    let mut pages = Vec::new();
    for shapes in plots {
        let (page, drawing) = (next.bump(), next.bump());
        pdf.stream(drawing, &draw(&shapes));
        let area = Rect::new(0.0, 0.0, WIDTH as f32, HEIGHT as f32);
        pdf.page(page)
            .parent(tree)
            .media_box(area)
            .contents(drawing)
            .resources()
            .fonts()
            .pair(FONT, font);
        pages.push(page);
    }
    pdf.pages(tree).count(pages.len() as i32).kids(pages);
    pdf.finish()
}

fn draw(shapes: &[Shape]) -> Vec<u8> {
    let mut content = Content::new();
    // PDF counts from the bottom.
    let up = |y: usize| HEIGHT as f32 - y as f32;
    for shape in shapes {
        match *shape {
            Shape::Box {
                x,
                y,
                width,
                height,
                colour,
            } => {
                let [red, green, blue] = colour.map(|level| f32::from(level) / 255.0);
                content.set_fill_rgb(red, green, blue);
                content
                    .rect(x as f32, up(y + height), width as f32, height as f32)
                    .fill_nonzero();
            }
            Shape::Text { x, y, ref text } => {
                content
                    .set_fill_gray(0.0)
                    .begin_text()
                    .set_font(FONT, LETTER as f32 / 0.6);
                content
                    .next_line(x as f32, up(y + 8))
                    .show(Str(text.as_bytes()))
                    .end_text();
            }
        }
    }
    content.finish().to_vec()
}
