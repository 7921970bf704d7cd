//! Pictures in a capture file.

use base64::{Engine, prelude::BASE64_STANDARD};
use gpa_core::Picture;
use serde::{Deserialize, Serialize};

use super::{CaptureError, error::damaged};

#[derive(Serialize, Deserialize)]
pub(super) struct PictureRecord {
    hash: String,
    frames: Vec<u32>,
    /// Readers may rely on it. gpa itself looks at the data.
    #[serde(default)]
    media_type: String,
    data: String,
}

impl From<&Picture> for PictureRecord {
    fn from(picture: &Picture) -> Self {
        Self {
            hash: format!("{:016x}", picture.hash),
            frames: picture.frames.clone(),
            media_type: picture.media_type().into(),
            data: BASE64_STANDARD.encode(picture.bytes()),
        }
    }
}

impl TryFrom<PictureRecord> for Picture {
    type Error = CaptureError;

    fn try_from(record: PictureRecord) -> Result<Self, CaptureError> {
        let hash = u64::from_str_radix(&record.hash, 16)
            .map_err(|_| damaged("a picture has a hash that is not hexadecimal"))?;
        let picture =
            BASE64_STANDARD.decode(record.data).ok().and_then(|bytes| Self::new(hash, bytes));
        let mut picture = picture.ok_or_else(|| {
            damaged(format_args!("picture {hash:016x} is no PNG or JPEG file in Base64"))
        })?;
        picture.frames = record.frames;
        Ok(picture)
    }
}
