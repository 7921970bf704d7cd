//! Intel's path, on stand-ins for its driver's extension and its library, over PoCL's kernels.
//! They are C++, so that the compiler lays out the tables that the crate calls through.
#![allow(clippy::unwrap_used)]

#[path = "../../examples/app/mod.rs"]
mod app;
mod stress;

use std::{
    path::PathBuf,
    process::Command,
    sync::{LazyLock, Mutex, MutexGuard},
    time::Duration,
};

use app::App;
use gpa_opencl::{Context, MissingKind, Queue, Results, Value};
use libloading::Library;

fn compile(name: &str, options: &[&str]) -> PathBuf {
    let library = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("stand-in-{name}.so"));
    let source = format!("{}/tests/intel/{name}.cpp", env!("CARGO_MANIFEST_DIR"));
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++17", "-shared", "-fPIC", "-fno-gnu-unique", &source]).args(options);
    assert!(compiler.arg("-o").arg(&library).status().unwrap().success());
    library
}

/// The sole use of the stand-ins. The libraries can be found by name only while this has them
/// loaded.
struct Intel {
    discovery: Option<Library>,
    metrics: Option<Library>,
    driver: MutexGuard<'static, (Library, [PathBuf; 2])>,
}

impl Intel {
    fn take(with_library: bool) -> Self {
        static DRIVER: LazyLock<Mutex<(Library, [PathBuf; 2])>> = LazyLock::new(|| {
            let driver = compile("driver", &["-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-ldl"]);
            let discovery = compile("discovery", &["-Wl,-soname,libigdmd.so.1"]);
            let metrics = compile("metrics", &["-Wl,-soname,libigdml.so.1"]);
            // SAFETY: the other tests wait here, and the library is the one just built.
            unsafe {
                std::env::set_var("OPENCL_DYLIB_PATH", &driver);
                Mutex::new((Library::new(driver).unwrap(), [discovery, metrics]))
            }
        });
        let driver = DRIVER.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        // SAFETY: this is the function's signature, and the library is the one just built.
        unsafe {
            driver.0.get::<unsafe extern "C" fn()>(b"restart_reports").unwrap()();
            let discovery = with_library.then(|| Library::new(&driver.1[0]).unwrap());
            Self { discovery, metrics: Some(Library::new(&driver.1[1]).unwrap()), driver }
        }
    }

    /// Makes the driver's `nth` call from now fail, and says whether the last such failure came.
    fn fail_call(&self, nth: i32) -> bool {
        // SAFETY: this is the function's signature.
        unsafe { self.driver.0.get::<extern "C" fn(i32) -> i32>(b"fail_call") }.unwrap()(nth) <= 0
    }

    /// Replaces one of the library's variables, and returns what it held.
    fn swap(&self, variable: &str, value: i32) -> i32 {
        let library = self.discovery.as_ref().unwrap();
        // SAFETY: each is an `int`, and no other thread is in the library.
        unsafe { library.get::<*mut i32>(variable.as_bytes()).unwrap().replace(value) }
    }
}

fn app() -> App {
    App::new(&gpa_opencl::adapters().unwrap().remove(0).unwrap())
}

/// Samples 1 and 2 inside sample 0.
fn measure(app: &App, context: &Context, queue: &Queue) -> Results {
    let mut session = context.session(["GPUTime", "ComputeBasic"]).begin().unwrap();
    for pass in session.passes() {
        let mut list = pass.begin_list(queue.clone()).unwrap();
        let mut parent = list.region(0, "parent").unwrap();
        (1..=2).for_each(|id| drop(app.sample(&mut parent, queue, id, 1000 * id)));
        parent.end().unwrap();
        pass.submission([list.end().unwrap()]).unwrap();
    }
    session.end().unwrap().wait(Duration::from_secs(60)).unwrap()
}

fn column(results: &Results, counter: &str) -> [Value; 3] {
    [0, 1, 2].map(|id| results.sample(id).unwrap().value(counter).unwrap())
}

/// Asserts that times work, and returns why the frequency is missing.
fn times_only(results: &Results) -> String {
    assert!(column(results, "GPUTime").iter().all(|time| time.as_u64() > Some(0)));
    column(results, "AvgGpuCoreFrequencyMHz")[1].missing().unwrap().reason().to_owned()
}

#[test]
fn each_kernel_gets_its_frequency_and_the_rest_of_the_set() {
    let intel = Intel::take(true);
    {
        let app = app();
        let context = app.profiler();
        let queues = [(); 2].map(|()| context.create_queue().unwrap());
        assert_eq!(queues[1].why_no_hardware_counters(), None);
        let results = measure(&app, &context, &queues[1]);
        let numbers = |counter| column(&results, counter).map(|value| value.as_f64().unwrap());
        let [total, first, second] = numbers("intel.GpuTime");
        assert_eq!(total, first + second);
        let mean = |a: f64, b: f64| (a * first + b * second) / total;
        assert_eq!(numbers("AvgGpuCoreFrequencyMHz"), [mean(100.0, 200.0).round(), 100.0, 200.0]);
        assert_eq!(numbers("EuActive"), [mean(10.0, 20.0), 10.0, 20.0]);
        assert_eq!(numbers("CsThreads"), [3.0, 1.0, 2.0]);
        assert_eq!(results.counters().len(), 5);
    }
    assert_eq!([intel.swap("active_sets", 0), intel.swap("open_devices", 0)], [0, 0]);
}

#[test]
fn a_lost_report_is_missing_with_its_parent() {
    let intel = Intel::take(true);
    intel.swap("lost_report", 2);
    let app = app();
    let context = app.profiler();
    let results = measure(&app, &context, &context.create_queue().unwrap());
    let kinds = column(&results, "CsThreads").map(|value| value.missing().map(|why| why.kind()));
    assert_eq!(kinds, [Some(MissingKind::Invalid), None, Some(MissingKind::Invalid)]);
}

#[test]
fn times_work_whatever_keeps_the_counters_away() {
    for (failing_call, cause) in [(0, "libigdmd.so.1"), (1, "OpenMetricsDevice"), (2, "Activate")] {
        let intel = Intel::take(failing_call != 0);
        if failing_call != 0 {
            intel.swap("failing_call", failing_call);
        }
        let app = app();
        let context = app.profiler();
        let queue = context.create_queue().unwrap();
        let reason = times_only(&measure(&app, &context, &queue));
        assert!(reason.contains(cause), "{reason}");
        assert_eq!(queue.why_no_hardware_counters(), Some(reason.as_str()));
    }
}

#[test]
fn without_the_metrics_library_the_counters_are_missing_and_it_is_named() {
    let mut intel = Intel::take(true);
    drop(intel.metrics.take());
    let adapter = gpa_opencl::adapters().unwrap().remove(0).unwrap();
    let listed = adapter.why_no_hardware_counters().unwrap();
    assert!(listed.contains("libigdml.so.1") && !listed.contains("libigdmd"), "{listed}");
    let app = App::new(&adapter);
    let context = app.profiler();
    assert_eq!(times_only(&measure(&app, &context, &context.create_queue().unwrap())), listed);
}

#[test]
fn a_wrapped_queue_has_times_only() {
    let _intel = Intel::take(true);
    let app = app();
    let context = app.profiler();
    // SAFETY: the queue lives to the end of the statement, and the wrapper retains it.
    let queue = unsafe { context.wrap_queue(context.create_queue().unwrap().handle()) }.unwrap();
    assert!(times_only(&measure(&app, &context, &queue)).contains("create_queue"));
}
