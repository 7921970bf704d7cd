//! From pixels and cells to image files.

use gpa_core::Picture;
use gpa_spirv::Grid;
use image::{
    DynamicImage, GrayAlphaImage, RgbImage,
    codecs::{
        jpeg::JpegEncoder,
        png::{CompressionType, FilterType, PngEncoder},
    },
};
use xxhash_rust::xxh3::xxh3_64;

use super::readback::Pixels;

const QUALITY: u8 = 85;
/// That of pixels at which a draw lies behind something.
const HIDDEN_OPACITY: u8 = 96;

/// Times shaded, and their colours. The report's legend has the same.
const HEAT: [(f32, [u8; 3]); 7] = [
    (0.0, [0x00, 0x00, 0x00]),
    (1.0, [0x1F, 0x3A, 0x93]),
    (2.0, [0x1A, 0x98, 0x50]),
    (3.0, [0xD9, 0xEF, 0x8B]),
    (4.0, [0xFD, 0xAE, 0x61]),
    (6.0, [0xD7, 0x30, 0x27]),
    (8.0, [0xFF, 0xFF, 0xFF]),
];

fn png(image: DynamicImage) -> Option<Picture> {
    let mut bytes = Vec::new();
    image
        .write_with_encoder(PngEncoder::new_with_quality(
            &mut bytes,
            CompressionType::Default,
            FilterType::Up,
        ))
        .ok()?;
    Picture::new(xxh3_64(&bytes), bytes)
}

pub(super) fn target(pixels: Pixels) -> Option<Picture> {
    let (mut bytes, image) = (
        Vec::new(),
        match pixels {
            // Few programs keep anything visible in alpha.
            Pixels::Colour(image) => DynamicImage::from(DynamicImage::from(image).into_rgb8()),
            Pixels::Depth(image) => image.into(),
        },
    );
    image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, QUALITY)).ok()?;
    Picture::new(xxh3_64(&bytes), bytes)
}

fn heat(times: f32) -> [u8; 3] {
    let Some(&[(low, from), (high, to)]) = HEAT.array_windows().find(|[_, upper]| times < upper.0)
    else {
        return HEAT[HEAT.len() - 1].1;
    };
    let share = (times - low) / (high - low);
    std::array::from_fn(|at| {
        (f32::from(from[at]) + share * (f32::from(to[at]) - f32::from(from[at]))).round() as u8
    })
}

/// The cells of a grid, over a render area of this size.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub(super) grid: Grid,
    pub(super) area: [u32; 2],
    pub(super) all: &'a [[u32; Grid::CELL_WORDS]],
}

impl Cells<'_> {
    fn at(&self, x: u32, y: u32) -> [u32; Grid::CELL_WORDS] {
        self.all[(y * self.grid.size[0] + x) as usize]
    }

    /// `None` if nothing was shaded.
    pub(super) fn overdraw(self) -> Option<Picture> {
        // The last cell of a row or column may have fewer pixels.
        let pixels = |at: u32, axis: usize| {
            (self.area[axis] - (at << self.grid.shift)).min(1 << self.grid.shift) as f32
        };
        let colour = |x, y| heat(self.at(x, y)[0] as f32 / (pixels(x, 0) * pixels(y, 1))).into();
        self.all
            .iter()
            .any(|cell| cell[0] > 0)
            .then(|| png(RgbImage::from_fn(self.grid.size[0], self.grid.size[1], colour).into()))?
    }

    pub(super) fn coverage(self, mark: u32) -> Option<Picture> {
        let pixel = |x, y| match self.at(x, y).map(|marks| marks & mark != 0) {
            [_, true, _] => [u8::MAX; 2].into(),
            [.., true] => [u8::MAX, HIDDEN_OPACITY].into(),
            _ => [0; 2].into(),
        };
        png(GrayAlphaImage::from_fn(self.grid.size[0], self.grid.size[1], pixel).into())
    }
}
