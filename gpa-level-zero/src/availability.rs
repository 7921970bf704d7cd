//! Finding out what is really missing when there is no device, or no metrics.

use std::fs;

use gpa_core::Error;
use gpa_intel::{ANOTHER_PROCESS, DISCOVERY_LIBRARIES, METRICS_LIBRARY, missing_permission};
use libloading::Library;

use crate::sys::*;

const INTEL_DRIVER: &str = "libze_intel_gpu.so.1";
const TIMES_ONLY: &str = "with ZET_ENABLE_METRICS=0 it starts, and gives times";

/// What Intel's driver needs of the machine before it offers metrics.
#[derive(Clone, Debug)]
struct Prerequisites {
    enabled: bool,
    absent_libraries: Vec<&'static str>,
    permission: Option<String>,
}

impl Prerequisites {
    fn probe() -> Self {
        let enabled = std::env::var_os("ZET_ENABLE_METRICS").is_some_and(|value| value == "1");
        Self { enabled, absent_libraries: absent_libraries(), permission: missing_permission() }
    }

    fn unmet(&self) -> Option<String> {
        let mut unmet = Vec::new();
        // Without the libraries, setting the variable would only keep the driver from starting.
        if !self.absent_libraries.is_empty() {
            let names = self.absent_libraries.join(" and ");
            unmet.push(format!("Intel's driver needs {names}, which cannot be loaded"));
        } else if !self.enabled {
            unmet.push("ZET_ENABLE_METRICS=1 must be set before zeInit".to_owned());
        }
        unmet.extend(self.permission.clone());
        (!unmet.is_empty()).then(|| unmet.join("; "))
    }
}

fn absent_libraries() -> Vec<&'static str> {
    let mut absent = Vec::new();
    if cfg!(target_os = "linux") {
        let discovery = DISCOVERY_LIBRARIES.into_iter().any(loads);
        absent.extend((!discovery).then_some(DISCOVERY_LIBRARIES[0]));
        absent.extend((!loads(METRICS_LIBRARY)).then_some(METRICS_LIBRARY));
    }
    absent
}

/// Whether Intel's metrics libraries can be loaded. Without them its driver does not start under
/// `ZET_ENABLE_METRICS=1`, so ask this before you set that. It does not start Level Zero.
pub fn has_metrics_libraries() -> bool {
    absent_libraries().is_empty()
}

fn loads(name: &str) -> bool {
    // SAFETY: these are libraries that the loader or the driver load into this process too.
    // They stay loaded, since not all of them survive being unloaded.
    unsafe { Library::new(name) }.map(std::mem::forget).is_ok()
}

fn read(path: &str) -> Option<String> {
    fs::read_to_string(path).ok()
}

/// Why a device lists no metric groups. `failure` is the driver's own answer, if it gave one.
pub(crate) fn why_no_metrics(failure: Option<Error>) -> String {
    Prerequisites::probe().unmet().unwrap_or_else(|| match failure {
        Some(error) => error.to_string(),
        None => "the driver lists no metric groups for this device, or was started before \
                 ZET_ENABLE_METRICS=1 was set"
            .to_owned(),
    })
}

/// Adds the likely cause to a failure to reach the counters, which Intel's driver leaves out.
pub(crate) fn check_access(status: Status) -> Result<(), Error> {
    let taken = || (status.code == ZE_RESULT_ERROR_UNKNOWN).then(|| ANOTHER_PROCESS.to_owned());
    status.check().map_err(|error| match (error, missing_permission().or_else(taken)) {
        (Error::Driver { call, reason }, Some(cause)) => {
            Error::Driver { call, reason: format!("{reason}; {cause}") }
        }
        (error, _) => error,
    })
}

/// Says why `zeInit` failed, if it did.
pub(crate) fn check_init(status: Status) -> Result<(), Error> {
    status.check().map_err(|error| match status.code {
        ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE => {
            Error::Unavailable(format!("{}; {TIMES_ONLY}", why_no_metrics(Some(error))))
        }
        ZE_RESULT_ERROR_UNINITIALIZED => why_no_device(),
        _ => error,
    })
}

pub(crate) fn why_no_device() -> Error {
    Error::Unavailable(no_device(loads(INTEL_DRIVER), intel_node(), Prerequisites::probe))
}

/// The render node of an Intel GPU, and whether this process may open it.
fn intel_node() -> Option<(String, bool)> {
    let names = fs::read_dir("/sys/class/drm").ok()?.flatten();
    let mut names = names.filter_map(|entry| entry.file_name().into_string().ok());
    let vendor = |name: &str| read(&format!("/sys/class/drm/{name}/device/vendor"));
    let is_intel = |name: &str| vendor(name).is_some_and(|vendor| vendor.trim() == "0x8086");
    let name = names.find(|name| name.starts_with("renderD") && is_intel(name))?;
    let path = format!("/dev/dri/{name}");
    let opens = fs::File::options().read(true).write(true).open(&path).is_ok();
    Some((path, opens))
}

fn no_device(
    has_driver: bool,
    node: Option<(String, bool)>,
    prerequisites: impl FnOnce() -> Prerequisites,
) -> String {
    match (has_driver, node) {
        (false, _) => {
            format!("the loader finds no driver with a device; Intel's is {INTEL_DRIVER}")
        }
        (true, None) => "Intel's driver is installed, but finds no Intel GPU".to_owned(),
        (true, Some((path, false))) => {
            format!("this user may not open the Intel GPU at {path}; join the group that owns it")
        }
        // Once metrics are asked for, the driver does not start without their libraries.
        (true, Some((path, true))) => match prerequisites() {
            asked if asked.enabled && !asked.absent_libraries.is_empty() => {
                format!("{}; {TIMES_ONLY}", asked.unmet().unwrap_or_default())
            }
            _ => format!("Intel's driver does not support the GPU at {path}; try a newer one"),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MET: Prerequisites =
        Prerequisites { enabled: true, absent_libraries: Vec::new(), permission: None };

    fn without_library() -> Prerequisites {
        Prerequisites { absent_libraries: vec![METRICS_LIBRARY], ..MET }
    }

    #[test]
    fn only_what_is_missing_is_named() {
        assert_eq!(MET.unmet(), None);
        let cases = [
            (Prerequisites { enabled: false, ..MET }, "ZET_ENABLE_METRICS"),
            (without_library(), "libigdml"),
            (Prerequisites { permission: Some("run sysctl".into()), ..MET }, "sysctl"),
        ];
        for (prerequisites, cause) in &cases {
            let message = prerequisites.unmet().unwrap();
            assert!(cases.iter().all(|(_, word)| message.contains(word) == (word == cause)));
        }
    }

    #[test]
    fn a_missing_driver_gpu_access_and_library_are_told_apart() {
        let node = |opens| Some(("/dev/dri/renderD128".to_owned(), opens));
        assert!(no_device(false, node(true), || MET).contains("no driver"));
        assert!(no_device(true, None, || MET).contains("no Intel GPU"));
        assert!(no_device(true, node(false), || MET).contains("may not open"));
        assert!(no_device(true, node(true), without_library).contains("libigdml"));
        assert!(no_device(true, node(true), || MET).contains("does not support"));
    }
}
