//! NVIDIA's libraries on Windows.

use std::{
    env,
    path::{Path, PathBuf},
};

pub(super) const DRIVER: &str = "nvcuda.dll";
pub(super) const CUPTI: &str = "cupti64_*.dll";
/// CUPTI opens these by name alone, so outside the search path they must be open already.
pub(super) const COMPANIONS: [&str; 2] = ["nvperf_host.dll", "nvperf_target.dll"];
/// Its installer sets `CUDA_PATH`.
pub(super) const TOOLKIT: Option<&str> = None;

pub(super) const NO_PERMISSION: &str = "this user may not read NVIDIA's performance counters \
    (ERR_NVGPUCTRPERM); allow all users to, in the developer settings of NVIDIA's control panel";

/// The names hold CUPTI's own version. This one came with CUDA 13.0.
const FIRST_OF_13: &str = "cupti64_2025.3";

pub(super) fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

/// The names to try, newest first, up to this major version of CUDA.
pub(super) fn cupti_names(folder: &Path, newest: i32) -> Vec<String> {
    let files = folder.read_dir().into_iter().flatten();
    let names = files.filter_map(|file| file.ok()?.file_name().into_string().ok());
    let mut names = Vec::from_iter(names.filter(|name| {
        name.starts_with("cupti64_")
            && name.ends_with(".dll")
            && (newest >= 13 || **name < *FIRST_OF_13)
    }));
    names.sort_unstable_by(|a, b| b.cmp(a));
    names
}
