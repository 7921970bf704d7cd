//! A context on the stand-ins, and work whose values are known.

use std::{
    ffi::c_int,
    path::Path,
    sync::{
        LazyLock,
        atomic::{AtomicI32, AtomicI64, Ordering::SeqCst},
    },
};

use gpa_cuda::{Adapter, CommandList, Context, Error, Pass, StreamHandle};
use libloading::Library;
use parking_lot::{Mutex, MutexGuard};

use crate::libraries::{CUPTI_FILE, DRIVER_FILE, SETTINGS, build_in};

/// The stand-in for CUPTI, through which the driver's symbols are found too.
static LOADED: LazyLock<(Library, Adapter)> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cuda-stand-ins");
    std::fs::create_dir_all(&folder).unwrap();
    build_in(&folder);
    // SAFETY: the other tests wait here, and the libraries are those just built. Once the driver is
    // loaded, its name finds it and no real one.
    let library = unsafe {
        SETTINGS.into_iter().for_each(|(name, value)| std::env::set_var(name, value));
        std::env::set_var("GPA_CUPTI", &folder);
        let _driver = Library::new(folder.join(DRIVER_FILE)).unwrap();
        Library::new(folder.join(CUPTI_FILE)).unwrap()
    };
    let adapter = gpa_cuda::adapters().unwrap().remove(0).unwrap();
    assert_eq!((adapter.info().name.as_str(), adapter.chip()), ("Stand-in", Some("GH100")));
    (library, adapter)
});

pub(crate) fn variable(name: &str) -> &'static AtomicI32 {
    // SAFETY: each is an `atomic_int` of a library that stays loaded.
    unsafe { &**LOADED.0.get::<*const AtomicI32>(name.as_bytes()).unwrap() }
}

/// The sole use of the stand-ins. Dropping it asserts that they were left as they were found.
struct Alone(#[expect(dead_code, reason = "it is only held")] MutexGuard<'static, ()>);

impl Drop for Alone {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        for name in ["live_events", "primary_references", "profilers_enabled", "broken_rules"] {
            assert_eq!(variable(name).load(SeqCst), 0, "{name}");
        }
        // SAFETY: this is the function's signature.
        let pushed =
            unsafe { LOADED.0.get::<extern "C" fn() -> c_int>(b"stand_in_contexts_pushed") };
        assert_eq!(pushed.unwrap()(), 0, "the thread did not get its own context back");
    }
}

pub(crate) struct Rig {
    pub(crate) context: Context,
    _alone: Alone,
}

impl Rig {
    pub(crate) fn new() -> Self {
        static STAND_INS: Mutex<()> = Mutex::new(());
        let _alone = Alone(STAND_INS.lock());
        Self { context: LOADED.1.open().unwrap(), _alone }
    }
}

/// A stream, which to the stand-in is its clock.
#[derive(Default)]
pub(crate) struct Stream(AtomicI64);

impl Stream {
    pub(crate) fn begin_list(&self, pass: &Pass) -> Result<CommandList, Error> {
        // SAFETY: the tests keep a stream for longer than its lists record.
        pass.begin_list(unsafe { StreamHandle::new(self.0.as_ptr().cast()) })
    }

    pub(crate) fn launch(&self, blocks: u32) {
        // SAFETY: this is the function's signature.
        let launch = unsafe { LOADED.0.get::<extern "C" fn(*mut i64, u32)>(b"stand_in_launch") };
        launch.unwrap()(self.0.as_ptr(), blocks);
    }

    /// Submits a list of kernels with as many blocks as their ids say, and work between them. It
    /// goes on after any error, as a program would, and returns the first.
    pub(crate) fn kernels(&self, pass: &Pass, ids: &[u32]) -> Result<(), Error> {
        let mut list = self.begin_list(pass)?;
        let mut outcome = Ok(());
        for &id in ids {
            self.launch(100);
            let sample = list.dispatch(id, "kernel");
            self.launch(id);
            outcome = outcome.and(sample.and_then(|sample| sample.end()));
        }
        let (list, error) = list.end_anyway();
        outcome.and(error.map_or(Ok(()), Err)).and(pass.submission([list]).map(drop))
    }
}
