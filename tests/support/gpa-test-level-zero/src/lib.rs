//! A Level Zero driver without a GPU, which the real loader loads for tests.
//!
//! Its only work is the memory fill. A fill of *n* bytes takes 10 *n* ns and adds *n* times its
//! [`weight`] to each count; on the device with two tiles, a quarter of it falls to the first. Work
//! runs as late as it may, when the host waits for it, and retires only at a barrier. Each broken
//! rule is noted, and fails the test that holds the [`Driver`].
#![allow(clippy::expect_used, clippy::panic, reason = "this crate is part of the tests")]

mod driver;
#[allow(dead_code, reason = "the driver needs only some of them")]
#[path = "../../../../gpa-level-zero/src/sys/types.rs"]
mod types;

use std::{
    env::consts::{DLL_PREFIX, DLL_SUFFIX},
    ffi::{CString, OsString, c_char},
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

pub use driver::catalog::weight;
use libloading::Library;
use parking_lot::{Mutex, MutexGuard};

/// The positions of its devices among the adapters.
pub mod device {
    /// One tile, with metrics.
    pub const PLAIN: usize = 0;
    /// A root device with two tiles. Like Ponte Vecchio, it cannot skip work.
    pub const TILED: usize = 1;
    /// The tiles of that device.
    pub const TILES: [usize; 2] = [2, 3];
    /// No metric groups.
    pub const BARE: usize = 4;
}

fn library() -> PathBuf {
    let test = std::env::current_exe().expect("the test's own path");
    test.with_file_name(format!("{DLL_PREFIX}gpa_test_level_zero{DLL_SUFFIX}"))
}

/// The libraries without which the driver, like Intel's, does not start once metrics are asked for.
pub const METRICS_LIBRARIES: [&str; 2] = ["libigdmd.so.1", "libigdml.so.1"];

/// A folder with an empty library under each of those names.
fn metrics_folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = library().with_file_name("gpa-test-metrics");
        fs::create_dir_all(&folder).expect("a folder beside the test");
        for name in METRICS_LIBRARIES.into_iter().filter(|name| !folder.join(name).exists()) {
            // Other tests may be loading it, so it appears in one step.
            let draft = folder.join(std::process::id().to_string());
            let mut compiler = Command::new("cc");
            compiler.args(["-shared", "-xc", "/dev/null", &format!("-Wl,-soname,{name}"), "-o"]);
            assert!(compiler.arg(&draft).status().expect("a C compiler").success());
            fs::rename(draft, folder.join(name)).expect("the compiled library");
        }
        folder
    });
    &FOLDER
}

/// The environment in which the loader loads this driver, and validates parameters.
pub fn environment() -> [(&'static str, OsString); 4] {
    let mut search_path = OsString::from(metrics_folder());
    if let Some(others) = std::env::var_os("LD_LIBRARY_PATH") {
        search_path.extend([":".into(), others]);
    }
    [
        ("LD_LIBRARY_PATH", search_path),
        ("ZE_ENABLE_ALT_DRIVERS", library().into()),
        ("ZE_ENABLE_VALIDATION_LAYER", "1".into()),
        ("ZE_ENABLE_PARAMETER_VALIDATION", "1".into()),
    ]
}

/// The sole use of the driver, in its initial state. Dropping it asserts that no rule was broken
/// and that every object was destroyed.
pub struct Driver(MutexGuard<'static, Library>);

impl Driver {
    /// Waits for other tests to be done with the driver. Call it before anything uses Level Zero.
    pub fn take() -> Self {
        static LOADED: LazyLock<Mutex<Library>> = LazyLock::new(|| {
            for (name, value) in
                environment().into_iter().chain([("ZET_ENABLE_METRICS", "1".into())])
            {
                // SAFETY: the loader has not started, and other tests wait here before they start it.
                unsafe { std::env::set_var(name, value) };
            }
            // The search path of a running process is fixed, but a loaded library is found by name.
            for name in METRICS_LIBRARIES {
                // SAFETY: the library is empty.
                let empty = unsafe { Library::new(metrics_folder().join(name)) };
                std::mem::forget(empty.expect("an empty library"));
            }
            // SAFETY: the library is this crate, which has no initialisers.
            Mutex::new(unsafe { Library::new(library()) }.expect("the test driver's library"))
        });
        let driver = Self(LOADED.lock());
        driver.control("reset");
        driver
    }

    /// Runs one of the commands that `driver/control.rs` lists, and returns its answer.
    pub fn control(&self, command: &str) -> u64 {
        let command = CString::new(command).expect("a command without a NUL");
        // SAFETY: this is the function's signature, and the text outlives the call.
        unsafe {
            let control =
                self.0.get::<unsafe extern "C" fn(*const c_char) -> u64>(b"gpaTestControl");
            control.expect("the driver's control function")(command.as_ptr())
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.control("violations"), 0, "rules were broken; see standard error");
            assert_eq!(self.control("objects"), 0, "objects were never destroyed");
        }
    }
}
