//! NVIDIA's libraries on Linux.

use std::path::{Path, PathBuf};

pub(super) const DRIVER: &str = "libcuda.so.1";
pub(super) const CUPTI: &str = "libcupti.so";
/// CUPTI opens these by name alone, so outside the loader's path they must be open already.
pub(super) const COMPANIONS: [&str; 2] = ["libnvperf_host.so", "libnvperf_target.so"];
/// Where the toolkit is, if no variable says so.
pub(super) const TOOLKIT: Option<&str> = Some("/usr/local/cuda");

pub(super) const NO_PERMISSION: &str = "this user may not read NVIDIA's performance counters \
    (ERR_NVGPUCTRPERM); run with CAP_SYS_ADMIN, or load the module nvidia with \
    NVreg_RestrictProfilingToAdminUsers=0";

/// The empty folder stands for the loader's own search.
pub(super) fn search_path() -> Vec<PathBuf> {
    vec![PathBuf::new()]
}

/// The names to try, newest first, up to this major version of CUDA.
pub(super) fn cupti_names(_folder: &Path, newest: i32) -> Vec<String> {
    (12..=newest).rev().map(|major| format!("{CUPTI}.{major}")).collect()
}
