//! From bytes, as editors and shells save them, to text.

use std::io::{self, Read};

use gpa_counters::text::utf16;

use super::CaptureError;

const MOST_BYTES: u64 = 4 << 30;
const TOO_LARGE: CaptureError = CaptureError::TooLarge("4 GiB");

/// Reads all of `input`, whose size is `expected_size` where that is known, and else 0.
pub(super) fn read_text(input: impl Read, expected_size: u64) -> Result<String, CaptureError> {
    if expected_size > MOST_BYTES {
        return Err(TOO_LARGE);
    }
    let mut input = input.take(MOST_BYTES + 1);
    let mut bytes = Vec::new();
    // A video or an endless device is refused by its start, before it fills the memory.
    input.by_ref().take(4096).read_to_end(&mut bytes)?;
    check_start(&bytes)?;
    bytes.try_reserve_exact(expected_size as usize).map_err(io::Error::from)?;
    input.read_to_end(&mut bytes)?;
    if input.limit() == 0 {
        return Err(TOO_LARGE);
    }
    let text = decode(bytes);
    if text.trim_start().is_empty() { Err(CaptureError::Empty) } else { Ok(text) }
}

fn check_start(bytes: &[u8]) -> Result<(), CaptureError> {
    let archives: [&[u8]; 4] = [b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ"];
    if archives.iter().any(|magic| bytes.starts_with(magic)) {
        return Err(CaptureError::Foreign("it is compressed; unpack it first"));
    }
    let text = decode(bytes.to_vec());
    let text = text.trim_start();
    if text.is_empty() || text.starts_with('{') {
        Ok(())
    } else if text.starts_with("version https://git-lfs") {
        Err(CaptureError::Foreign("it is a Git LFS pointer; run `git lfs pull`"))
    } else {
        Err(CaptureError::Foreign("it does not start with a JSON object"))
    }
}

/// Bytes that are no text become U+FFFD, so that one bad label does not make the whole capture
/// unreadable.
fn decode(mut bytes: Vec<u8>) -> String {
    if let Some(characters) = utf16(&bytes) {
        return characters.map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
    }
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
}
