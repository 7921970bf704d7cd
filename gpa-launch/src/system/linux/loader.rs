//! Where the Vulkan loader looks for the layer, and why it may not have loaded it.

use std::{
    env,
    ffi::OsStr,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    process::Command,
};

use gpa_layer::protocol;
use rustix::fs::{StatVfsMountFlags, inotify, statvfs};

use crate::system::prepend;

/// The folder of the manifest, inside the one that is given to [`enable`].
pub(crate) const MANIFESTS: &str = "vulkan/implicit_layer.d";
/// What parts the folders in the loader's variables, and the variable for the temporary folder.
pub(crate) const SEPARATOR: &str = ":";
pub(crate) const TEMPORARY_VARIABLE: &str = "TMPDIR";

pub(crate) fn forbids_code(folder: &Path) -> bool {
    statvfs(folder).is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

/// What is known beforehand to keep the layer out.
pub(crate) fn obstacle() -> Option<&'static str> {
    None
}

/// An implicit layer is nearer to the program than explicit ones, so a validation layer checks
/// our calls too.
pub(crate) fn enable(command: &mut Command, folder: &Path) {
    prepend(command, "XDG_DATA_DIRS", folder.as_os_str(), SEPARATOR, "/usr/local/share:/usr/share");
    // With this set, the loader looks nowhere else.
    if env::var_os("VK_IMPLICIT_LAYER_PATH").is_some() {
        let manifests = folder.join(MANIFESTS);
        prepend(command, "VK_IMPLICIT_LAYER_PATH", manifests.as_os_str(), SEPARATOR, "");
    }
    // This one outweighs VK_LOADER_LAYERS_DISABLE.
    let name = protocol::LAYER.to_string_lossy();
    prepend(command, "VK_LOADER_LAYERS_ENABLE", OsStr::new(&*name), ",", "");
}

/// Each has events once its file has been opened, if the system can tell.
pub(crate) struct Watch {
    manifest_watch: Option<OwnedFd>,
    library_watch: Option<OwnedFd>,
}

fn watch(file: &Path) -> Option<OwnedFd> {
    let events = inotify::init(inotify::CreateFlags::CLOEXEC).ok()?;
    inotify::add_watch(&events, file, inotify::WatchFlags::OPEN | inotify::WatchFlags::ONESHOT)
        .ok()?;
    Some(events)
}

impl Watch {
    pub(crate) fn new(manifest: &Path, library: &Path) -> Self {
        Self { manifest_watch: watch(manifest), library_watch: watch(library) }
    }

    /// Why no process reported through the layer, as a sentence about the program `name`.
    pub(crate) fn why_unused(&self, name: &str) -> String {
        let was_opened =
            |watch: &Option<OwnedFd>| Some(rustix::io::ioctl_fionread(watch.as_ref()?).ok()? > 0);
        let cause = match (was_opened(&self.manifest_watch), was_opened(&self.library_watch)) {
            (_, Some(true)) => {
                return format!(
                    "the layer did not start in {name}; the program must keep {}, be built for {}, and have a C library as new as gpa's",
                    protocol::FOLDER_VARIABLE,
                    env::consts::ARCH,
                );
            }
            (Some(true), _) => format!(
                "{name} started the Vulkan loader but created no instance through the layer; vkCreateInstance may have failed for lack of a driver, layer or extension, which VK_LOADER_DEBUG=error,warn shows"
            ),
            _ => format!(
                "{name} never used Vulkan through the system's loader; a program that opens a driver itself, or loses XDG_DATA_DIRS as in a sandbox, cannot be profiled"
            ),
        };
        match loader_settings() {
            Some(file) => format!(
                "the loader settings in {} may keep the layer out; if they do not, {cause}",
                file.display()
            ),
            None => cause,
        }
    }
}

/// The file by which a tool such as Vulkan Configurator decides the layers of every program.
fn loader_settings() -> Option<PathBuf> {
    let home = env::home_dir().unwrap_or_default();
    let chosen = ["XDG_CONFIG_HOME", "XDG_DATA_HOME"].into_iter().filter_map(env::var_os);
    let folders = chosen.map(PathBuf::from).chain([
        home.join(".config"),
        home.join(".local/share"),
        "/etc".into(),
    ]);
    folders
        .map(|folder| folder.join("vulkan/loader_settings.d/vk_loader_settings.json"))
        .find(|file| file.is_file())
}
