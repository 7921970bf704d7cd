//! Text as people type and save it. Shared with gpa-report and the command; not for outside use.

use std::{borrow::Cow, fmt, fs::File, io, io::Read, marker::PhantomData, path::Path};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};

use crate::{Error, limits};

/// Reads and decodes a file, refusing one past the size limit without reading all of it.
pub fn read(path: &Path) -> Result<String, Error> {
    File::open(path).and_then(read_from).map_err(|cause| Error::Read { path: path.into(), cause })
}

/// The same for an open file or a pipe.
pub fn read_from(reader: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    reader.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limits::FILE_BYTES {
        let problem = format!("it is larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
    }
    let text = decode(&bytes).map_err(|why| io::Error::new(io::ErrorKind::InvalidData, why))?;
    Ok(text.into_owned())
}

/// Decodes UTF-8, or the UTF-16 that Windows tools write, and drops a byte-order mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    if let Some(characters) = utf16(bytes) {
        let text: Option<String> = characters.collect();
        let text = text.filter(|_| bytes.len().is_multiple_of(2)).map(Cow::Owned);
        return text
            .ok_or("it starts as UTF-16 text but is damaged; save the file as UTF-8".into());
    }
    match str::from_utf8(bytes) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').into()),
        Err(error) => {
            let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
            Err(format!("line {line} is not UTF-8 text; save the file as UTF-8"))
        }
    }
}

/// The characters of bytes that start as UTF-16 does, with `None` for each that is damaged.
pub fn utf16(bytes: &[u8]) -> Option<impl Iterator<Item = Option<char>>> {
    let (bytes, unit): (_, fn([u8; 2]) -> u16) = match bytes {
        [0xFF, 0xFE, rest @ ..] => (rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => (rest, u16::from_be_bytes),
        [1..=0x7F, 0, ..] => (bytes, u16::from_le_bytes),
        [0, 1..=0x7F, ..] => (bytes, u16::from_be_bytes),
        _ => return None,
    };
    Some(char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)).map(Result::ok))
}

/// A JSON error without its line and column, which mislead where only a part was parsed.
pub fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).into()
}

/// The form in which names are compared.
pub fn fold(name: &str) -> String {
    let name = name.trim();
    // `str::to_lowercase` has two forms of sigma, and would disagree with `CounterInfo::is_named`.
    match name.is_ascii() {
        true => name.to_ascii_lowercase(),
        false => name.chars().flat_map(char::to_lowercase).collect(),
    }
}

/// A JSON object in file order. Unlike a map it keeps a repeated key, so that it can be refused.
#[derive(Debug)]
pub struct Pairs<T>(pub Vec<(String, T)>);

impl<T> Default for Pairs<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Pairs<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(PairsVisitor(PhantomData))
    }
}

struct PairsVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for PairsVisitor<T> {
    type Value = Pairs<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of names and values")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Pairs<T>, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Pairs)
    }
}
