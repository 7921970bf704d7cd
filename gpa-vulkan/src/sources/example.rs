//! The smallest source, which shows that one needs no query pool. Only this test has it.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use ash::vk;
use gpa_core::{
    CounterInfo, Error, Value, ValueType,
    backend::{Begin, Begun, End, Placement, Reading, Segment},
};
use gpa_counters::{CatalogBuilder, CounterDesc, RawDesc};
use gpa_test_vulkan::Rig;

use super::{
    AnyRecorder, CommandState, FamilyPlan, PassCounters, PassRules, QueueFamily, Recorder, Source,
    column::column,
};
use crate::{
    Adapter, CommandBuffer, Context, ContextDesc, Features, Vulkan, gpu::Gpu, queries::QueryReader,
};

/// A segment's number in its list, from 1, plus 100 for each time that the list was submitted.
const COUNTER: &str = "SegmentNumber";

pub(super) struct SegmentNumbers;

impl Source for SegmentNumbers {
    fn add_counters(&self, _: &Adapter, catalog: &mut CatalogBuilder) {
        catalog.raw(RawDesc::new(COUNTER, gpa_core::Source::Hardware));
        catalog.counter(CounterDesc::new(CounterInfo::new(COUNTER, ValueType::U64)).raw([COUNTER]));
    }

    fn measures(&self, _: &Adapter, counter: &str) -> bool {
        counter == COUNTER
    }

    fn open_pass(&self, _: &Vulkan, _: PassCounters<'_>) -> Result<PassRules, Error> {
        Ok(PassRules {
            placement: Placement::OneAtATime,
            inheritable: false,
            copyable: false,
            copies_secondaries: false,
            needs_counter_pass_index: false,
        })
    }

    fn plan(&self, _: &Vulkan, pass: PassCounters<'_>, _: QueueFamily) -> FamilyPlan {
        FamilyPlan {
            skipped: vec![None; pass.names.len()],
            new_recorder: Box::new(|| Ok(AnyRecorder::boxed(NumberRecorder::default()))),
        }
    }
}

#[derive(Default)]
struct NumberRecorder {
    segments: u32,
    is_finished: bool,
    submissions: AtomicU64,
}

impl Recorder for NumberRecorder {
    fn begin(&mut self, _: &Gpu, _: &CommandState, _: &Begin<'_>) -> Result<Begun, Error> {
        self.segments += 1;
        Ok(Begun::At(self.segments))
    }

    fn end(&mut self, _: &Gpu, _: &CommandState, _: End) -> Result<u32, Error> {
        Ok(0)
    }

    fn finish(&mut self, _: &Gpu, _: &CommandState) -> Result<(), Error> {
        self.is_finished = true;
        Ok(())
    }

    fn is_empty(&self) -> bool {
        self.segments == 0
    }

    fn submitted(&self, _: u32) {
        assert!(self.is_finished);
        self.submissions.fetch_add(1, Relaxed);
    }

    fn read(&self, _: &QueryReader<'_>, segments: &[Segment]) -> Result<Reading, Error> {
        let value = |s: &Segment| Ok(u64::from(s.begin) + 100 * self.submissions.load(Relaxed));
        let columns = vec![column(ValueType::U64, segments, value)];
        Ok(Reading::Values { columns, durations: Vec::new() })
    }
}

#[test]
fn a_source_without_queries_is_recorded_fenced_and_read_beside_the_others() {
    let rig = Rig::default();
    let gpa_test_vulkan::Instance { entry, handle, gpu, .. } = &rig.instance;
    let desc =
        ContextDesc::new(*gpu, Features { pipeline_statistics: true, ..Features::default() });
    // SAFETY: the device has that feature enabled, and the rig is dropped last.
    let context = unsafe { Context::new(entry, handle, &rig.device, desc) }.unwrap();
    let mut session = context.session([COUNTER, "CSInvocations"]).begin().unwrap();
    let mut submissions = Vec::new();
    for pass in session.passes() {
        let commands = rig.commands();
        // SAFETY: the buffer is recording, and runs only through the submission below.
        let mut list = pass.begin_list(unsafe { CommandBuffer::new(commands.handle, 0) }).unwrap();
        for id in 0..2 {
            let _sample = list.dispatch(id, "").unwrap();
            commands.dispatch(id + 1);
        }
        let list = list.end().unwrap();
        commands.end();
        submissions.push(pass.submission([list]).unwrap());
    }
    session.end().unwrap();
    assert_eq!(submissions.len(), 2);
    for submission in submissions {
        // The example's pass is the last, so this shows that its submission is waited for too.
        assert!(session.wait(Duration::from_millis(50)).is_err());
        // SAFETY: the buffers have ended, and only this thread uses the queue.
        unsafe { submission.submit(rig.queue(0), vk::Fence::null()) }.unwrap();
    }
    let results = session.wait(Duration::from_secs(60)).unwrap();
    let values = |name| results.column(name).unwrap().iter().collect::<Vec<_>>();
    let workgroup = gpa_test_vulkan::WORKGROUP;
    assert_eq!(values(COUNTER), [101, 102].map(Value::U64));
    assert_eq!(values("CSInvocations"), [workgroup, 2 * workgroup].map(Value::U64));
}
