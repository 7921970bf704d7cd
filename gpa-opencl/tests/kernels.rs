//! Real kernels on PoCL, checked against what their own events say.
#![allow(clippy::unwrap_used)]

#[path = "../examples/app/mod.rs"]
mod app;

use std::time::Duration;

use app::App;
use gpa_opencl::{Context, Error, MissingKind, OpenClList, Queue, Results, SampleDesc, Value};
use opencl3::{
    command_queue::{
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE, CommandQueue,
    },
    event::{Event, create_user_event, set_user_event_status},
};

const LIMIT: Duration = Duration::from_secs(60);

fn open() -> (App, Context, Queue) {
    // One test at a time starts the driver, whose start-up is not what is tested.
    static STARTING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _starting = STARTING.lock();
    let mut adapters = gpa_opencl::adapters().unwrap().into_iter().flatten();
    let pocl = adapters.find(|adapter| adapter.info().kind == gpa_core::DeviceKind::Cpu).unwrap();
    let app = App::new(&pocl);
    let context = app.profiler();
    let queue = context.create_queue().unwrap();
    (app, context, queue)
}

fn span(event: &Event) -> (u64, u64) {
    (event.profiling_command_start().unwrap(), event.profiling_command_end().unwrap())
}

fn duration(event: &Event) -> u64 {
    span(event).1 - span(event).0
}

fn value(results: &Results, id: u32, counter: &str) -> Value {
    results.sample(id).unwrap().value(counter).unwrap()
}

#[test]
fn kernels_get_their_times_and_frequency_is_missing_with_the_reason() {
    let (app, context, queue) = open();
    let mut session = context.session(["GPUTime", "AvgGpuCoreFrequencyMHz"]).begin().unwrap();
    assert_eq!(session.passes().len(), 1);
    assert!(!format!("{}{}", context.device().name, context.device().driver).contains('\0'));
    let pass = session.pass(0).unwrap();
    let mut list = pass.begin_list(queue.clone()).unwrap();
    let mut parent = list.region(9, "parent").unwrap();
    let events = [0, 1].map(|id| app.sample(&mut parent, &queue, id, 1000 << id));
    parent.end().unwrap();
    list.region(8, "empty").unwrap().end().unwrap();
    pass.submission([list.end().unwrap()]).unwrap();
    let results = session.end().unwrap().wait(LIMIT).unwrap();

    let [first, second] = events.each_ref().map(duration);
    assert!(first > 0);
    let times = [0, 1, 9, 8].map(|id| value(&results, id, "GPUTime"));
    assert_eq!(times, [first, second, first + second, 0].map(Value::U64));
    let frequency = value(&results, 0, "AvgGpuCoreFrequencyMHz");
    assert!(frequency.missing().unwrap().reason().contains("lacks clCreatePerfCounters"));
}

#[test]
fn a_sample_that_continues_on_another_queue_spans_both() {
    let (app, context, queue) = open();
    let mut session = context.session(["Execution*"]).begin().unwrap();
    let pass = session.pass(0).unwrap();
    let mut list = pass.begin_list(queue.clone()).unwrap();
    list.begin_sample(SampleDesc::region(9, "long")).unwrap();
    let first = app.sample(&mut list, &queue, 0, 100);
    let other = context.create_queue().unwrap();
    let mut next = pass.begin_list(other.clone()).unwrap();
    next.continue_sample(9).unwrap();
    let second = app.churn(&other, 100, &[first.get()]);
    // SAFETY: the event is alive.
    unsafe { next.add_event(second.get()) }.unwrap();
    next.end_sample().unwrap();
    pass.submission([list.end().unwrap(), next.end().unwrap()]).unwrap();
    let results = session.end().unwrap().wait(LIMIT).unwrap();

    let row = ["ExecutionStart", "ExecutionEnd", "ExecutionDuration"];
    let expected = [0, span(&second).1 - span(&first).0, duration(&first) + duration(&second)];
    assert_eq!(row.map(|name| value(&results, 9, name)), expected.map(Value::U64));
}

#[test]
fn a_blocked_kernel_is_not_ready_and_a_failed_one_is_missing() {
    for status in [0, -5] {
        let (app, context, queue) = open();
        let gate = Event::new(create_user_event(app.context.get()).unwrap());
        let mut session = context.session(["GPUTime"]).begin().unwrap();
        let pass = session.pass(0).unwrap();
        let mut list = pass.begin_list(queue.clone()).unwrap();
        app.sample(&mut list, &queue, 0, 10).wait().unwrap();
        // SAFETY: the event lives to the end of the statement, and the list retains it.
        unsafe { list.kernel(1, "gated", app.churn(&queue, 10, &[gate.get()]).get()) }.unwrap();
        pass.submission([list.end().unwrap()]).unwrap();
        let early = session.end().unwrap().wait(Duration::from_millis(5));
        assert!(matches!(early, Err(Error::NotReady { .. })));
        set_user_event_status(gate.get(), status).unwrap();
        let results = session.wait(LIMIT).unwrap();
        let kinds = [0, 1].map(|id| value(&results, id, "GPUTime").missing().map(|why| why.kind()));
        assert_eq!(kinds, [None, (status < 0).then_some(MissingKind::DriverError)]);
    }
}

#[test]
fn kernels_that_overlap_on_the_callers_own_queue_add_up_to_no_more_than_their_span() {
    let (app, context, _) = open();
    let properties = CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let own = CommandQueue::create_default(&app.context, properties).unwrap();
    // SAFETY: the queue is alive.
    let queue = unsafe { context.wrap_queue(own.get()) }.unwrap();
    drop(own);
    let mut session = context.session(["GPUTime"]).begin().unwrap();
    let pass = session.pass(0).unwrap();
    let mut list = pass.begin_list(queue.clone()).unwrap();
    let events: Vec<_> = (0..6).map(|id| app.sample(&mut list, &queue, id, 5000)).collect();
    pass.submission([list.end().unwrap()]).unwrap();
    let results = session.end().unwrap().wait(LIMIT).unwrap();
    let total: u64 = (0..6).map(|id| value(&results, id, "GPUTime").as_u64().unwrap()).sum();
    let (starts, ends): (Vec<_>, Vec<_>) = events.iter().map(span).unzip();
    assert!(total > 0 && total <= ends.iter().max().unwrap() - starts.iter().min().unwrap());
}

#[test]
fn a_queue_without_profiling_and_a_foreign_or_null_event_are_refused() {
    let (app, context, queue) = open();
    let plain = CommandQueue::create_default(&app.context, 0).unwrap();
    let foreign = app.churn(&context.create_queue().unwrap(), 1, &[]);
    let session = context.session(["GPUTime"]).begin().unwrap();
    let mut list = session.pass(0).unwrap().begin_list(queue).unwrap();
    // SAFETY: the queue and the event are alive, and a null is checked for.
    let errors = unsafe {
        [
            context.wrap_queue(plain.get()).unwrap_err(),
            list.kernel(0, "foreign", foreign.get()).unwrap_err(),
            list.kernel(0, "null", std::ptr::null_mut()).unwrap_err(),
        ]
    };
    for (error, words) in errors.iter().zip(["PROFILING_ENABLE", "list's queue", "INVALID_EVENT"]) {
        assert!(error.to_string().contains(words), "{error}");
    }
    assert_eq!(session.pass(0).unwrap().sample_count(), 0);
    foreign.wait().unwrap();
}

#[test]
fn a_kernel_whose_event_was_never_added_is_missing_and_not_zero() {
    let (app, context, queue) = open();
    let mut session = context.session(["GPUTime"]).begin().unwrap();
    let pass = session.pass(0).unwrap();
    let mut list = pass.begin_list(queue.clone()).unwrap();
    let sample = list.dispatch(0, "as on other backends").unwrap();
    app.churn(&queue, 100, &[]).wait().unwrap();
    sample.end().unwrap();
    let added = app.sample(&mut list, &queue, 1, 100);
    pass.submission([list.end().unwrap()]).unwrap();
    let results = session.end().unwrap().wait(LIMIT).unwrap();
    assert!(value(&results, 0, "GPUTime").missing().unwrap().reason().contains("add_event"));
    assert_eq!(value(&results, 1, "GPUTime"), Value::U64(duration(&added)));
}

#[test]
fn a_null_context_is_refused() {
    let (app, ..) = open();
    // SAFETY: a null is checked for.
    let refused = unsafe { Context::new(std::ptr::null_mut(), app.context.default_device()) };
    assert!(refused.unwrap_err().to_string().contains("is null"));
}
