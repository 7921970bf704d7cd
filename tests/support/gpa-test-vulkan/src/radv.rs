//! Mesa's driver for AMD GPUs over its no-op kernel shim, where it records and submits, and
//! nothing runs.

use std::{env, ffi::OsString, fs, path::Path};

/// The environment in which a new process has that driver alone, on a chip such as `NAVI21`, and a
/// [`Rig`](crate::Rig) takes it.
pub fn radv_environment(chip: &str) -> [(&'static str, OsString); 7] {
    let test = env::current_exe().unwrap();
    let mut folders = test.ancestors().map(|folder| folder.join("radv"));
    let folder = folders.find(|folder| folder.join("radv.json").exists());
    let folder = folder.expect("RADV is not unpacked in the target folder; run `make radv`");
    let others = env::var_os("LD_LIBRARY_PATH");
    let libraries =
        [folder.join("lib")].into_iter().chain(others.iter().flat_map(env::split_paths));
    [
        ("LD_LIBRARY_PATH", env::join_paths(libraries).unwrap()),
        ("LD_PRELOAD", folder.join("lib/libamdgpu_noop_drm_shim.so").into()),
        ("VK_DRIVER_FILES", folder.join("radv.json").into()),
        ("AMDGPU_GPU_ID", chip.into()),
        // Waiting for the queue that only binds sparse memory crashes over the shim.
        ("radv_legacy_sparse_binding", "true".into()),
        ("MESA_SHADER_CACHE_DISABLE", "true".into()),
        ("GPA_TEST_DEVICE", chip.into()),
    ]
}

/// The environment for the software driver that is unpacked with RADV. Its manifest goes in `folder`.
pub fn newer_lavapipe(folder: &Path) -> [(&'static str, OsString); 2] {
    let ([libraries, ..], manifest) = (radv_environment(""), folder.join("driver.json"));
    let text = r#"{"file_format_version": "1.0.0",
        "ICD": {"library_path": "libvulkan_lvp.so", "api_version": "1.4.0"}}"#;
    fs::write(&manifest, text).unwrap();
    [libraries, ("VK_DRIVER_FILES", manifest.into())]
}
