//! Failing calls, panics, many threads and many sessions.

use std::{
    panic::{self, AssertUnwindSafe},
    time::Duration,
};

use gpa_opencl::{Context, Error, Handle, OpenClList, Pass, Queue, Results, Value};
use opencl3::event::Event;

use crate::{Intel, app};

const LIMIT: Duration = Duration::from_secs(60);
const TIMES: [&str; 3] = ["GPUTime", "ExecutionDuration", "intel.GpuTime"];

/// A kernel that has run, whose event can stand in any number of samples.
struct Rig {
    event: Event,
    nanoseconds: Value,
    queue: Queue,
    context: Context,
    _app: app::App,
    intel: Intel,
}

impl Rig {
    fn new() -> Self {
        let (intel, app) = (Intel::take(true), app());
        let context = app.profiler();
        let queue = context.create_queue().unwrap();
        let event = app.churn(&queue, 100, &[]);
        event.wait().unwrap();
        let ran = event.profiling_command_end().unwrap() - event.profiling_command_start().unwrap();
        Self { event, nanoseconds: Value::U64(ran), queue, context, _app: app, intel }
    }

    fn measure(&self, record: impl Fn(&Pass)) -> Results {
        let mut session = self.context.session(TIMES).begin().unwrap();
        session.passes().for_each(|pass| record(&pass));
        session.end().unwrap().wait(LIMIT).unwrap()
    }

    fn submit(&self, pass: &Pass) -> Result<(), Error> {
        submit(pass, &self.queue, 0, self.event.get())
    }

    #[track_caller]
    fn assert_right(&self, results: &Results, rows: usize) {
        assert_eq!(results.len(), rows);
        for (row, name) in results.rows().flat_map(|row| TIMES.map(|name| (row, name))) {
            assert_eq!(row.value(name).unwrap(), self.nanoseconds, "{name}");
        }
    }

    #[track_caller]
    fn assert_works(&self) {
        self.assert_right(&self.measure(|pass| self.submit(pass).unwrap()), 1);
    }
}

fn submit(pass: &Pass, queue: &Queue, id: u32, event: Handle) -> Result<(), Error> {
    let mut list = pass.begin_list(queue.clone())?;
    // SAFETY: the rig keeps the event.
    unsafe { list.kernel(id, "churn", event) }?;
    pass.submission([list.end()?]).map(drop)
}

#[test]
fn any_failing_call_corrupts_no_value_and_no_later_session() {
    let rig = Rig::new();
    let (mut failures, mut noticed) = (0, 0);
    loop {
        let session = rig.context.session(TIMES).begin().unwrap();
        rig.intel.fail_call(failures + 1);
        let refused = session.passes().filter(|pass| rig.submit(pass).is_err()).count();
        let results = session.partial(LIMIT);
        if !rig.intel.fail_call(0) {
            break;
        }
        let values = TIMES.map(|name| results.sample(0).unwrap().value(name).unwrap());
        assert!(
            values.iter().all(|v| *v == rig.nanoseconds || v.missing().is_some()),
            "{values:?}"
        );
        noticed += usize::from(refused > 0 || values.iter().any(|v| v.missing().is_some()));
        failures += 1;
        drop(session);
        rig.assert_works();
    }
    // A failed query of an event's status is simply repeated.
    assert!(failures >= 20 && noticed >= 15, "{noticed} of {failures}");
}

#[test]
fn thousands_of_sessions_keep_no_event_and_no_activation() {
    let rig = Rig::new();
    let references = rig.event.reference_count().unwrap();
    (0..2000).for_each(|_| rig.assert_works());
    assert!(rig.context.wait_idle(LIMIT));
    assert!(rig.event.reference_count().unwrap() <= references);
    let Rig { queue, intel, .. } = rig;
    drop(queue);
    assert_eq!(intel.swap("active_sets", 0), 0);
}

#[test]
fn sixty_four_threads_record_one_pass() {
    let rig = Rig::new();
    let (queue, event) = (&rig.queue, &rig.event);
    let results = rig.measure(|pass| {
        std::thread::scope(|scope| {
            for id in 0..64 {
                scope.spawn(move || submit(pass, queue, id, event.get()).unwrap());
            }
        });
    });
    rig.assert_right(&results, 64);
}

#[test]
fn a_panic_inside_a_sample_frees_its_id_and_the_pass_goes_on() {
    let rig = Rig::new();
    let mut session = rig.context.session(TIMES).begin().unwrap();
    let pass = session.pass(0).unwrap();
    let caught = panic::catch_unwind(AssertUnwindSafe(|| {
        let mut list = pass.begin_list(rig.queue.clone()).unwrap();
        let _sample = list.dispatch(0, "doomed").unwrap();
        panic::resume_unwind(Box::new("the program's own bug"));
    }));
    assert!(caught.is_err());
    session.passes().for_each(|pass| rig.submit(&pass).unwrap());
    assert!(matches!(session.end(), Err(Error::ListDropped { .. })));
    rig.assert_right(&session.end().unwrap().wait(LIMIT).unwrap(), 1);
}
