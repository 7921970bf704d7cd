//! Memory and Vulkan objects over very many frames and sessions. This is a program of its own, so
//! that no other test's memory is counted.
#![allow(clippy::unwrap_used, clippy::undocumented_unsafe_blocks)]

use std::{sync::atomic::Ordering::SeqCst, time::Duration};

use ash::vk;
use gpa_test_vulkan::{Commands, Control, CountingAllocator, Options, Rig};
use gpa_vulkan::Pass;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::new();

const COUNTERS: [&str; 3] = ["GPUTime", "CSInvocations", "Workgroups"];
const LIMIT: Duration = Duration::from_secs(60);

fn frame(rig: &Rig, commands: &Commands<'_>, pass: &Pass) {
    commands.begin(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
    let mut list = pass.begin_list(commands.target()).unwrap();
    drop(list.region(1, "frame").unwrap());
    let list = list.end().unwrap();
    commands.end();
    unsafe { pass.submission([list]).unwrap().submit(rig.queue(0), vk::Fence::null()) }.unwrap();
    assert!(rig.context().wait_idle(LIMIT));
}

#[test]
fn memory_and_pools_stay_flat_over_100_000_frames_and_thousands_of_sessions() {
    let control = &*Box::leak(Box::<Control>::default());
    let rig = Rig::new(Options { validation: false, control: Some(control), ..Options::default() });
    let commands = rig.commands();
    commands.end();
    let held = || (ALLOCATOR.live_bytes(), control.objects_created.load(SeqCst));

    let mut profiler = rig.context().session(COUNTERS).frame_profiler().unwrap();
    let mut after = |frames| {
        (0..frames).for_each(|_| frame(&rig, &commands, &profiler.begin_frame()));
        held()
    };
    // Both are multiples of the three passes, so the same frame is in flight at both measurements.
    let (early, late) = (after(1_200), after(99_000));
    assert!(late.0 <= early.0 + 4096 && late.1 == early.1, "{early:?} grew to {late:?}");
    let frames = profiler.find(&["frame"]).unwrap().statistics("Workgroups").unwrap();
    assert_eq!((frames.count, profiler.take_error().is_none()), (120, true));
    drop(profiler);

    let after = |sessions| {
        for _ in 0..sessions {
            let mut session = rig.context().session(&COUNTERS[..2]).begin().unwrap();
            session.passes().for_each(|pass| frame(&rig, &commands, &pass));
            assert_eq!(session.end().unwrap().wait(LIMIT).unwrap().len(), 1);
        }
        held()
    };
    let (early, late) = (after(100), after(3_000));
    assert!(late.0 <= early.0 + 4096 && late.1 == early.1, "{early:?} grew to {late:?}");
}
