//! Which catalog in a folder belongs to which device.

use std::{
    collections::BTreeMap,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use crate::{Error, text};

/// Maps `744C`, a PCI device id, to the name of a catalog. Where the revisions of one id need
/// different catalogs, the keys have those too, as in `744C:C8`.
#[derive(Debug, Default)]
pub struct Index(BTreeMap<String, String>);

/// Where a catalog of this name lies.
pub fn catalog_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.catalog.json"))
}

fn key(id: u32, revision: Option<u32>) -> String {
    revision.map_or_else(|| format!("{id:04X}"), |revision| format!("{id:04X}:{revision:02X}"))
}

impl Index {
    /// From each card's device id, revision and catalog. A card without a revision stands for all.
    pub(super) fn new(cards: &[(u32, Option<u32>, &str)]) -> Self {
        let mut shared = BTreeMap::new();
        for &(id, _, name) in cards {
            let shared = shared.entry(id).or_insert(Some(name));
            *shared = shared.filter(|&shared| shared == name);
        }
        let entry = |&(id, revision, name): &(u32, Option<u32>, &str)| {
            (key(id, revision.filter(|_| shared[&id].is_none())), name.to_owned())
        };
        Self(cards.iter().map(entry).collect())
    }

    /// Where it lies.
    pub fn path(folder: &Path) -> PathBuf {
        folder.join("devices.json")
    }

    /// That of a folder, which is empty if nothing is installed there.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let path = Self::path(folder);
        let json = match text::read(&path) {
            Err(Error::Read { cause, .. }) if cause.kind() == ErrorKind::NotFound => {
                return Ok(Self::default());
            }
            json => json?,
        };
        let invalid = |error: serde_json::Error| Error::Read { path, cause: error.into() };
        serde_json::from_str(&json).map(Self).map_err(invalid)
    }

    /// The contents of its file.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self.0))
    }

    /// The name of a device's catalog.
    pub fn find(&self, id: u32, revision: Option<u32>) -> Option<&str> {
        let named = |key: String| self.0.iter().find(|(own, _)| own.eq_ignore_ascii_case(&key));
        named(key(id, revision)).or_else(|| named(key(id, None))).map(|(_, name)| name.as_str())
    }

    /// How many of its entries have this catalog.
    pub fn count(&self, name: &str) -> usize {
        self.0.values().filter(|&own| own == name).count()
    }
}
