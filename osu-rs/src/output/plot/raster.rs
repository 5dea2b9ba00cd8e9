//! A plot as PNG.

use font8x8::legacy::BASIC_LEGACY;

use super::{BLACK, HEIGHT, LETTER, Shape, WIDTH};

pub(super) fn png(shapes: &[Shape]) -> Vec<u8> {
    let mut pixels = vec![[255u8; 3]; WIDTH * HEIGHT];
    let mut paint = |x: usize, y: usize, colour| {
        if x < WIDTH && y < HEIGHT {
            pixels[y * WIDTH + x] = colour;
        }
    };
    for shape in shapes {
        match *shape {
            Shape::Box {
                x,
                y,
                width,
                height,
                colour,
            } => {
                (y..y + height).for_each(|y| (x..x + width).for_each(|x| paint(x, y, colour)));
            }
            Shape::Text { x, y, ref text } => {
                for (left, letter) in (x..).step_by(LETTER).zip(text.bytes()) {
                    for (y, bits) in (y..).zip(BASIC_LEGACY[usize::from(letter & 127)]) {
                        (0..8)
                            .filter(|bit| bits >> bit & 1 == 1)
                            .for_each(|bit| paint(left + bit, y, BLACK));
                    }
                }
            }
        }
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgb);
    let written = encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(pixels.as_flattened()));
    written.expect("writing to memory succeeds");
    file
}
