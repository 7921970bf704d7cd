//! Pictures of a frame, and of what its render passes and draws drew.

use std::sync::Arc;

use super::Results;

/// An image file. Rows name it by its hash, as 16 hexadecimal digits, in one of these attributes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Picture {
    /// That of its bytes.
    pub hash: u64,
    /// The frames that presented it, in rising order.
    pub frames: Vec<u32>,
    bytes: Arc<[u8]>,
    media_type: &'static str,
}

impl Picture {
    /// A render pass's target, after it has run.
    pub const TARGET: &str = "picture";
    /// How often a render pass shaded each pixel, as colours.
    pub const OVERDRAW: &str = "overdraw_picture";
    /// The pixels of its render pass's target that a draw covers. They are faint where it is hidden, and
    /// the rest is transparent.
    pub const COVERAGE: &str = "coverage_picture";

    /// `None` unless the bytes begin as those of a PNG or JPEG file.
    pub fn new(hash: u64, bytes: impl Into<Arc<[u8]>>) -> Option<Self> {
        let bytes = bytes.into();
        let media_type = match *bytes {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xFF, 0xD8, 0xFF, ..] => "image/jpeg",
            _ => return None,
        };
        Some(Self { hash, frames: Vec::new(), bytes, media_type })
    }

    /// Those of the file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// `image/png` or `image/jpeg`.
    pub fn media_type(&self) -> &'static str {
        self.media_type
    }
}

impl Results {
    /// Adds to its [`pictures`](Self::pictures). One that it has already only gains frames.
    pub fn add_pictures<'a>(&mut self, pictures: impl IntoIterator<Item = &'a Picture>) {
        for picture in pictures {
            let own = match self.pictures.binary_search_by_key(&picture.hash, |known| known.hash) {
                Ok(position) => &mut self.pictures[position],
                Err(position) => self.pictures.insert_mut(position, picture.clone()),
            };
            own.frames.extend(&picture.frames);
            own.frames.sort_unstable();
            own.frames.dedup();
        }
    }

    /// The picture that the value of an attribute names.
    pub fn picture(&self, hash: &str) -> Option<&Picture> {
        let hash = u64::from_str_radix(hash, 16).ok()?;
        self.pictures.get(self.pictures.binary_search_by_key(&hash, |known| known.hash).ok()?)
    }
}
