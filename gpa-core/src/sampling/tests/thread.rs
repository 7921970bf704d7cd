//! When the thread sets up, starts and stops a sampler.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use gpa_counters::CatalogBuilder;
use parking_lot::Mutex;

use super::Conditions;
use crate::{
    Error,
    sampling::{
        Limits, PendingReports, Quantity, Reporter, Reports, Sampler, SamplerThread, Settings,
    },
};

const LIMIT: Duration = Duration::from_secs(60);

/// Notes the calls that it gets.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

struct Opened(Log);

impl Log {
    fn note(&self, call: &str) {
        self.0.lock().push(call.into());
    }

    fn calls(&self) -> String {
        self.0.lock().join(" ")
    }
}

impl Sampler for Log {
    fn add_counters(&self, _: &mut CatalogBuilder) {}

    fn quantity(&self, _: &str) -> Option<Quantity> {
        None
    }

    fn limits(&self) -> Limits {
        Conditions::quiet().limits()
    }

    fn open(&self, settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
        self.note(&settings.counters[0]);
        match &*settings.counters[0] {
            "refused" => Err(Error::Unavailable("another profiler counts".into())),
            _ => Ok(Box::new(Opened(self.clone()))),
        }
    }
}

impl Reporter for Opened {
    fn start(&mut self) -> Result<(), Error> {
        self.0.note("start");
        Ok(())
    }

    fn stop(&mut self) -> Result<Reports, Error> {
        self.0.note("stop");
        Ok(Reports { ends: vec![1], ..Reports::default() })
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        self.0.note("close");
    }
}

fn spawn() -> (SamplerThread, Log) {
    let log = Log::default();
    (SamplerThread::spawn(Arc::new(log.clone())).unwrap(), log)
}

/// A submission with room for so many milliseconds, and the flag that finishes it.
fn submit(
    thread: &SamplerThread,
    counter: &str,
    capacity: u64,
) -> (PendingReports, Arc<AtomicBool>) {
    let settings = Settings { counters: [counter.to_owned()].into(), period: 1_000_000, capacity };
    let finished = Arc::new(AtomicBool::new(false));
    let seen = finished.clone();
    (thread.start(settings, move || seen.load(SeqCst), LIMIT), finished)
}

#[test]
fn submissions_of_one_pass_share_a_run_and_another_pass_waits_for_its_end() {
    let (thread, log) = spawn();
    let submissions = [(); 2].map(|()| submit(&thread, "a", 600_000));
    assert_eq!(log.calls(), "a start");
    submissions[0].1.store(true, SeqCst);
    assert!(submissions[0].0.wait(Duration::from_millis(20)).is_none());
    submissions[1].1.store(true, SeqCst);
    let other = submit(&thread, "b", 600_000);
    assert_eq!(log.calls(), "a start stop close b start");
    let [first, second] = submissions.map(|(pending, _)| pending.wait(LIMIT).unwrap().unwrap());
    assert!(Arc::ptr_eq(&first, &second));
    drop(thread);
    assert_eq!(log.calls(), "a start stop close b start stop close");
    assert!(other.0.wait(LIMIT).is_some());
}

#[test]
fn it_stops_before_the_buffer_overflows() {
    let (thread, log) = spawn();
    assert!(submit(&thread, "a", 5).0.wait(LIMIT).unwrap().is_ok());
    assert!(log.calls().starts_with("a start stop"));
}

#[test]
fn a_refusal_is_the_reason_and_the_next_submission_tries_again() {
    let (thread, _) = spawn();
    let refused = submit(&thread, "refused", 5).0.wait(LIMIT).unwrap().unwrap_err();
    assert!(refused.reason().contains("another profiler counts"));
    assert!(submit(&thread, "a", 5).0.wait(LIMIT).unwrap().is_ok());
}
