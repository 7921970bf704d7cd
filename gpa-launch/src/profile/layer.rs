//! Putting the layer where the program's Vulkan loader finds it, and saying why if it did not.

use std::{
    env,
    ffi::OsStr,
    fs,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    process::Command,
};

use gpa_layer::protocol;
use rustix::fs::{StatVfsMountFlags, inotify, statvfs};
use tempfile::TempDir;

use super::Error;

/// Where a packager has installed the layer, which is then not embedded.
const INSTALLED: Option<&str> = option_env!("GPA_LAYER");
static EMBEDDED: &[u8] = if INSTALLED.is_some() { &[] } else { gpa_layer_embed::layer_library!() };
const MANIFESTS: &str = "vulkan/implicit_layer.d";

/// A temporary folder with the layer's manifest, and with its library if that is embedded.
pub(super) struct Layer {
    folder: TempDir,
    /// Each has events once its file has been opened, if the system can tell.
    manifest_watch: Option<OwnedFd>,
    library_watch: Option<OwnedFd>,
}

/// Sets a list to `first` and then what it holds, or else `default`.
fn prepend(command: &mut Command, variable: &str, first: &OsStr, separator: &str, default: &str) {
    let rest = env::var_os(variable).filter(|rest| !rest.is_empty()).unwrap_or(default.into());
    let parts = [first, &rest];
    command.env(variable, parts[..if rest.is_empty() { 1 } else { 2 }].join(OsStr::new(separator)));
}

fn watch(file: &Path) -> Option<OwnedFd> {
    let events = inotify::init(inotify::CreateFlags::CLOEXEC).ok()?;
    inotify::add_watch(&events, file, inotify::WatchFlags::OPEN | inotify::WatchFlags::ONESHOT)
        .ok()?;
    Some(events)
}

impl Layer {
    pub(super) fn unpack() -> Result<Self, Error> {
        let parent = env::temp_dir();
        let cannot_unpack =
            || Error::system(format!("cannot unpack the layer in {}", parent.display()));
        let unusable = |why| {
            let parent = parent.display();
            Err(Error::NoLayer(format!(
                "the layer cannot be loaded from {parent}, {why}; set TMPDIR to another folder"
            )))
        };
        let folder = TempDir::with_prefix("gpa-").map_err(cannot_unpack())?;
        if folder.path().to_str().is_none_or(|path| path.contains(':')) {
            return unusable("whose name has a `:` or is not UTF-8");
        }
        let library = match env::var_os("GPA_LAYER").or(INSTALLED.map(Into::into)) {
            Some(path) => fs::canonicalize(&path)
                .map_err(Error::system(format!("cannot find the layer {}", path.display())))?,
            None if EMBEDDED.is_empty() => {
                let cure =
                    "this build has no layer in it; set GPA_LAYER to the path of libgpa_layer.so";
                return Err(Error::NoLayer(cure.into()));
            }
            None if statvfs(folder.path())
                .is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOEXEC)) =>
            {
                return unusable("which is mounted `noexec`");
            }
            None => {
                let library = folder.path().join("layer.so");
                fs::write(&library, EMBEDDED).map_err(cannot_unpack())?;
                library
            }
        };
        let manifests = folder.path().join(MANIFESTS);
        let manifest = manifests.join("gpa.json");
        fs::create_dir_all(manifests)
            .and_then(|()| fs::write(&manifest, protocol::manifest(&library)))
            .map_err(cannot_unpack())?;
        Ok(Self { manifest_watch: watch(&manifest), library_watch: watch(&library), folder })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Turns the layer on for `command`, with the job in the folder `work`.
    ///
    /// An implicit layer is nearer to the program than explicit ones, so a validation layer checks
    /// our calls too.
    pub(super) fn enable(&self, command: &mut Command, work: &Path) {
        command.env(protocol::FOLDER_VARIABLE, work);
        let system = "/usr/local/share:/usr/share";
        prepend(command, "XDG_DATA_DIRS", self.folder().as_os_str(), ":", system);
        // With this set, the loader looks nowhere else.
        if env::var_os("VK_IMPLICIT_LAYER_PATH").is_some() {
            let manifests = self.folder().join(MANIFESTS);
            prepend(command, "VK_IMPLICIT_LAYER_PATH", manifests.as_os_str(), ":", "");
        }
        // This one outweighs VK_LOADER_LAYERS_DISABLE.
        let name = protocol::LAYER.to_string_lossy();
        prepend(command, "VK_LOADER_LAYERS_ENABLE", OsStr::new(&*name), ",", "");
    }

    /// Why no process reported through the layer, as a sentence about the program `name`.
    pub(super) fn why_unused(&self, name: &str) -> String {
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
