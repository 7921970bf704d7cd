//! A glTF file whose parts are parsed and loaded only when they are asked for, so that nothing
//! that the picture does not need can fail it.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use serde_json::Value;

use super::{
    extensions,
    schema::{Buffer, Part},
};

const GLB_HEADER: usize = 12;

pub(super) struct Document {
    path: PathBuf,
    pub(super) root: Value,
    binary_chunk: Option<Vec<u8>>,
    buffers: Vec<OnceCell<Vec<u8>>>,
    /// The unknown extensions that were passed over.
    pub(super) ignored: RefCell<BTreeSet<String>>,
}

impl Document {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let (mut root, binary_chunk) =
            parse(&read_file(path)?).map_err(|error| anyhow!("it is not valid glTF: {error}"))?;
        let version = root["asset"]["version"].as_str();
        let version = version.context("it is not valid glTF: it has no asset.version")?;
        ensure!(version.starts_with("2."), "it is glTF {version}; convert it to 2.0");
        make_integers(&mut root);
        extensions::check_required(&root)?;
        let buffers = vec![OnceCell::new(); root["buffers"].as_array().map_or(0, Vec::len)];
        Ok(Self { path: path.to_owned(), root, binary_chunk, buffers, ignored: RefCell::default() })
    }

    /// An item of one of the file's arrays, unless it has an extension that cannot be drawn.
    pub(super) fn get<T: Part>(&self, index: usize) -> Result<T> {
        let item = self.root[T::ARRAY].get(index);
        let item = item.with_context(|| format!("{}[{index}] does not exist", T::ARRAY))?;
        let ignored = extensions::check_part(&self.root, T::ARRAY, item)
            .with_context(|| format!("{}[{index}]", T::ARRAY))?;
        self.ignored.borrow_mut().extend(ignored);
        T::deserialize(item).with_context(|| format!("{}[{index}] is not valid glTF", T::ARRAY))
    }

    pub(super) fn buffer(&self, index: usize) -> Result<&[u8]> {
        if let Some(loaded) = self.buffers.get(index).and_then(OnceCell::get) {
            return Ok(loaded);
        }
        let Some(uri) = self.get::<Buffer>(index)?.uri else {
            let chunk = self.binary_chunk.as_deref().filter(|_| index == 0);
            return chunk.context("its binary chunk is missing");
        };
        let bytes = read_uri(&self.path, &uri)?;
        Ok(self.buffers[index].get_or_init(|| bytes))
    }
}

fn parse(bytes: &[u8]) -> Result<(Value, Option<Vec<u8>>)> {
    let json = |text: &[u8]| {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        serde_json::from_slice::<Value>(text)
    };
    match bytes {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => bail!("its text is UTF-16; save it as UTF-8"),
        [b'g', b'l', b'T', b'F', _, _, _, _, a, b, c, d, ..] => {
            // The gltf crate panics on a length that is less than the header's own.
            let length = u32::from_le_bytes([*a, *b, *c, *d]);
            ensure!(length as usize >= GLB_HEADER, "its header gives a length of {length}");
            let glb = gltf::Glb::from_slice(bytes)?;
            Ok((json(&glb.json)?, glb.bin.map(|chunk| chunk.into_owned())))
        }
        _ => Ok((json(bytes)?, None)),
    }
}

/// glTF lets an integer be written as `3.0` or `3e2`.
fn make_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_integers),
        Value::Object(fields) => fields.values_mut().for_each(make_integers),
        _ => {
            if let Some(whole) = value.as_f64().filter(|&real| real == real as u64 as f64) {
                *value = (whole as u64).into();
            }
        }
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    ensure!(fs::metadata(path)?.is_file(), "it is not a file");
    Ok(fs::read(path)?)
}

fn read_uri(file: &Path, uri: &str) -> Result<Vec<u8>> {
    if let Some(data) = uri.strip_prefix("data:") {
        let (_, text) = data.split_once(";base64,").context("a buffer is not in base64")?;
        return base64::prelude::BASE64_STANDARD.decode(text).context("a buffer is damaged");
    }
    let name = percent_encoding::percent_decode_str(uri).decode_utf8_lossy();
    let path = file.with_file_name(&*name);
    read_file(&path).with_context(|| format!("cannot read its buffer {}", path.display()))
}
