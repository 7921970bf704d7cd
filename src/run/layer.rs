//! Putting the layer where the program's Vulkan loader finds it, and saying why if it did not.

use std::{
    env,
    ffi::OsStr,
    fs, io,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use gpa_layer::protocol;
use rustix::fs::{StatVfsMountFlags, inotify, statvfs};
use tempfile::TempDir;

static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer.so"));
const MANIFESTS: &str = "vulkan/implicit_layer.d";

/// A temporary folder with the layer in it.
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
    pub(super) fn unpack() -> anyhow::Result<Self> {
        let parent = env::temp_dir();
        let unusable = |why| {
            format!(
                "the layer cannot be loaded from {}, {why}; set TMPDIR to another folder",
                parent.display()
            )
        };
        let unpack = || -> io::Result<Self> {
            let folder = TempDir::with_prefix("gpa-")?;
            let (library, manifests) =
                (folder.path().join("layer.so"), folder.path().join(MANIFESTS));
            let manifest = manifests.join("gpa.json");
            fs::write(&library, LIBRARY)?;
            fs::create_dir_all(&manifests)?;
            fs::write(&manifest, protocol::manifest(&library))?;
            Ok(Self { manifest_watch: watch(&manifest), library_watch: watch(&library), folder })
        };
        let layer =
            unpack().with_context(|| format!("cannot unpack the layer in {}", parent.display()))?;
        ensure!(
            layer.folder().to_str().is_some_and(|path| !path.contains(':')),
            unusable("whose name has a `:` or is not UTF-8")
        );
        let flags = statvfs(layer.folder()).map(|mount| mount.f_flag);
        ensure!(
            !flags.is_ok_and(|flags| flags.contains(StatVfsMountFlags::NOEXEC)),
            unusable("which is mounted `noexec`")
        );
        Ok(layer)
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
