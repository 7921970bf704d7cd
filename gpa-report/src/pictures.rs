//! What reports need to know of a capture's pictures.

use gpa_core::{Picture, Results};

/// The attributes whose values name pictures.
pub(crate) const PICTURE_KEYS: [&str; 3] = [Picture::TARGET, Picture::OVERDRAW, Picture::COVERAGE];

/// What a frame presented, or else the target of its last render pass that has a picture.
pub(crate) fn frame_picture(results: &Results, frame: u32) -> Option<&Picture> {
    results.pictures.iter().find(|picture| picture.frames.contains(&frame)).or_else(|| {
        let mut rows = results.rows().rev().filter(|row| row.frame() == frame);
        rows.find_map(|row| results.picture(row.attribute(Picture::TARGET)?))
    })
}

/// The width and height in the file's header, if that is whole.
pub(crate) fn picture_size(picture: &Picture) -> Option<[u32; 2]> {
    let bytes = picture.bytes();
    let number = |at: usize, length: usize| {
        Some(bytes.get(at..at + length)?.iter().fold(0, |sum, &byte| sum << 8 | u32::from(byte)))
    };
    if picture.media_type() == "image/png" {
        return Some([number(16, 4)?, number(20, 4)?]);
    }
    // A JPEG segment has a marker and its length. These three markers start a frame.
    let mut at = 2;
    while !matches!(number(at, 2)?, 0xFFC0..=0xFFC2) {
        at += 2 + number(at + 2, 2)? as usize;
    }
    Some([number(at + 7, 2)?, number(at + 5, 2)?])
}
