//! Where the Vulkan loader looks for the layer, and why it may not have loaded it.

use std::{env, ffi::OsStr, os::windows::io::AsRawHandle, path::Path, process::Command, ptr};

use gpa_layer::protocol;
use windows_sys::Win32::{
    Security::{
        GetSidSubAuthority, GetTokenInformation, TOKEN_MANDATORY_LABEL, TOKEN_QUERY,
        TokenIntegrityLevel,
    },
    System::{
        SystemServices::SECURITY_MANDATORY_HIGH_RID,
        Threading::{GetCurrentProcess, OpenProcessToken},
    },
};

use super::{check, own};
use crate::system::prepend;

/// The folder of the manifest, inside the one that is given to [`enable`].
pub(crate) const MANIFESTS: &str = "manifests";
/// What parts the folders in the loader's variables, and the variable for the temporary folder.
pub(crate) const SEPARATOR: &str = ";";
pub(crate) const TEMPORARY_VARIABLE: &str = "TMP";

const ELEVATED: &str = "gpa is running as administrator, and in such a process the Vulkan loader ignores the path of gpa's layer; start it from a terminal that is not elevated";

pub(crate) fn forbids_code(_: &Path) -> bool {
    false
}

/// The loader judges by this too.
fn integrity_level() -> Option<u32> {
    // Room for the label and its identifier, aligned for a pointer.
    let (mut token, mut label) = (ptr::null_mut(), [0_usize; 32]);
    let (place, size) = (label.as_mut_ptr(), size_of_val(&label) as u32);
    // SAFETY: the buffer has the size that is given. The identifier of an integrity level lies in it
    // then, and has one sub-authority.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token)).ok()?;
        let token = own(token).ok()?;
        let class = TokenIntegrityLevel;
        check(GetTokenInformation(token.as_raw_handle(), class, place.cast(), size, &mut 0))
            .ok()?;
        Some(*GetSidSubAuthority((*place.cast::<TOKEN_MANDATORY_LABEL>()).Label.Sid, 0))
    }
}

/// What is known beforehand to keep the layer out. A program's own build of the loader may differ.
pub(crate) fn obstacle() -> Option<&'static str> {
    (integrity_level()? >= SECURITY_MANDATORY_HIGH_RID as u32).then_some(ELEVATED)
}

/// Older loaders find implicit layers only in the registry, so this is an explicit one. As the first
/// that the variable names, it is nearer to the program than other explicit layers.
pub(crate) fn enable(command: &mut Command, folder: &Path) {
    // With the first set, the loader looks nowhere else.
    let is_overridden = env::var_os("VK_LAYER_PATH").is_some_and(|paths| !paths.is_empty());
    let variable = if is_overridden { "VK_LAYER_PATH" } else { "VK_ADD_LAYER_PATH" };
    prepend(command, variable, folder.join(MANIFESTS).as_os_str(), SEPARATOR, "");
    let name = protocol::LAYER.to_string_lossy();
    prepend(command, "VK_INSTANCE_LAYERS", OsStr::new(&*name), SEPARATOR, "");
}

/// Windows does not tell whether a file has been opened.
pub(crate) struct Watch;

impl Watch {
    pub(crate) fn new(_manifest: &Path, _library: &Path) -> Self {
        Self
    }

    /// Why no process reported through the layer, as a sentence about the program `name`.
    pub(crate) fn why_unused(&self, name: &str) -> String {
        let cause = obstacle().map(String::from).unwrap_or_else(|| format!(
            "it must use Vulkan through a loader of 1.3.211 or later, be built for {}, and keep gpa's variables, which a program that Steam or another launcher starts anew does not",
            env::consts::ARCH,
        ));
        format!("the layer did not start in {name}: {cause}")
    }
}
