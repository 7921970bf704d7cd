//! Putting the layer where the program's Vulkan loader finds it, and saying why if it did not.

use std::{
    env::{
        self,
        consts::{DLL_PREFIX, DLL_SUFFIX},
    },
    fs,
    path::{self, Path},
    process::Command,
};

use gpa_layer::protocol;
use tempfile::TempDir;

use super::Error;
use crate::system::loader::{self, MANIFESTS, SEPARATOR, TEMPORARY_VARIABLE, Watch};

/// Where a packager has installed the layer, which is then not embedded.
const INSTALLED: Option<&str> = option_env!("GPA_LAYER");
static EMBEDDED: &[u8] = if INSTALLED.is_some() { &[] } else { gpa_layer_embed::layer_library!() };

/// A temporary folder with the layer's manifest, and with its library if that is embedded.
pub(super) struct Layer {
    folder: TempDir,
    watch: Watch,
}

impl Layer {
    pub(super) fn unpack() -> Result<Self, Error> {
        let parent = env::temp_dir();
        let cannot_unpack =
            || Error::system(format!("cannot unpack the layer in {}", parent.display()));
        let unusable = |why: &str| {
            let parent = parent.display();
            Err(Error::NoLayer(format!(
                "the layer cannot be loaded from {parent}, {why}; set {TEMPORARY_VARIABLE} to another folder"
            )))
        };
        let folder = TempDir::with_prefix("gpa-").map_err(cannot_unpack())?;
        if folder.path().to_str().is_none_or(|path| path.contains(SEPARATOR)) {
            return unusable(&format!("whose name has a `{SEPARATOR}` or is not UTF-8"));
        }
        let library = match env::var_os("GPA_LAYER").or(INSTALLED.map(Into::into)) {
            Some(path) => fs::metadata(&path)
                .and_then(|_| path::absolute(&path))
                .map_err(Error::system(format!("cannot find the layer {}", path.display())))?,
            None if EMBEDDED.is_empty() => {
                return Err(Error::NoLayer(format!(
                    "this build has no layer in it; set GPA_LAYER to the path of {DLL_PREFIX}gpa_layer{DLL_SUFFIX}"
                )));
            }
            None if loader::forbids_code(folder.path()) => {
                return unusable("which is mounted `noexec`");
            }
            None => {
                let library = folder.path().join(format!("layer{DLL_SUFFIX}"));
                fs::write(&library, EMBEDDED).map_err(cannot_unpack())?;
                library
            }
        };
        let manifests = folder.path().join(MANIFESTS);
        let manifest = manifests.join("gpa.json");
        fs::create_dir_all(manifests)
            .and_then(|()| fs::write(&manifest, protocol::manifest(&library)))
            .map_err(cannot_unpack())?;
        Ok(Self { watch: Watch::new(&manifest, &library), folder })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Turns the layer on for `command`, with the job in the folder `work`.
    pub(super) fn enable(&self, command: &mut Command, work: &Path) {
        loader::enable(command.env(protocol::FOLDER_VARIABLE, work), self.folder());
    }

    /// Why no process reported through the layer, as a sentence about the program `name`.
    pub(super) fn why_unused(&self, name: &str) -> String {
        self.watch.why_unused(name)
    }
}
