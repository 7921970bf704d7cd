use std::time::Duration;

use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use gpa_cuda::{ListOptions, MissingKind, SampleDesc};

use crate::support::*;

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn what_cupti_cannot_do_is_refused_and_the_session_goes_on() {
    let rig = Rig::new();
    let mut session = rig.context.session(["GPUTime", BLOCKS, BUSY]).begin().unwrap();
    let passes: Vec<_> = session.passes().collect();
    let begin = |pass: usize| passes[pass].begin_list(rig.app.handle());
    assert_refused(
        passes[0].begin_list_with(rig.app.handle(), ListOptions::secondary()),
        "secondary",
    );
    rig.list(&passes[0], |list| {
        assert_refused(begin(1), "timing list is still recording");
        rig.kernel(list, 9);
    });
    assert_refused(begin(2), "record pass 1 before 2");

    let mut list = begin(1).unwrap();
    let other_thread = std::thread::scope(|scope| scope.spawn(|| begin(1)).join().unwrap());
    assert_refused(other_thread, "one list at a time");
    assert_refused(begin(0), "one list at a time");
    rig.kernel(&mut list, 9);
    let list = list.end().unwrap();
    passes[1].submission([&list]).unwrap();
    assert_refused(passes[2].submission([&list]), "launch the work again");

    passes[2..].iter().for_each(|pass| rig.kernels(pass, [9]));
    assert_refused(begin(1), "pass 1 is over");
    assert_eq!(number(&finish(&mut session), 9, BLOCKS), 9.0);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_group_that_was_interrupted_says_so_and_can_be_restarted() {
    let rig = Rig::new();
    let mut session = rig.context.session(["GPUTime", BLOCKS, BUSY]).begin().unwrap();
    let passes: Vec<_> = session.passes().collect();
    rig.kernels(&passes[1], [4]);
    rig.kernels(&passes[0], [4]);
    assert_refused(passes[2].begin_list(rig.app.handle()), "back to back");
    session.restart();

    // This time it is given up in the middle of a range.
    let mut list = session.pass(1).unwrap().begin_list(rig.app.handle()).unwrap();
    list.begin_sample(SampleDesc::region(0, "open")).unwrap();
    drop(list);
    session.restart();
    assert_eq!(number(&rig.measure(session, |pass| rig.kernels(pass, [4])), 4, BLOCKS), 4.0);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_sample_that_one_pass_lacks_or_repeats_is_missing_and_affects_no_other() {
    let rig = Rig::new();
    let counters = [BLOCKS, "sm__inst_executed.sum", "l1tex__t_sectors.sum", BUSY];
    let session = rig.context.session(counters).begin().unwrap();
    for pass in session.passes() {
        if pass.index() == 2 {
            let mut list = pass.begin_list(rig.app.handle()).unwrap();
            rig.kernel(&mut list, 20);
            list.discard();
        }
        rig.kernels(&pass, [10, 20, 30].into_iter().filter(|&id| (pass.index(), id) != (1, 10)));
    }
    let results = session.partial(Duration::from_secs(20));
    assert_eq!(
        [10, 20].map(|id| missing(&results, id, BLOCKS).kind()),
        [MissingKind::NotRecorded; 2]
    );
    assert_eq!([0, 2].map(|at| number(&results, 30, counters[at])), [30.0, 480.0]);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_graph_is_sampled_at_its_launch_and_not_while_it_is_captured() {
    let rig = Rig::new();
    let (stream, session) = (&rig.app.stream, rig.context.session([BLOCKS]).begin().unwrap());
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
    assert_refused(session.pass(0).unwrap().begin_list(rig.app.handle()), "capturing");
    rig.launch(3);
    rig.launch(40);
    let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let graph = stream.end_capture(flags).unwrap().unwrap();
    let results = rig.measure(session, |pass| {
        rig.list(pass, |list| {
            let _sample = list.region(0, "graph").unwrap();
            graph.launch().unwrap();
        });
    });
    assert_eq!(number(&results, 0, BLOCKS), 43.0);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_kernel_that_outlasts_the_time_limit_does_not_block_the_caller() {
    let rig = Rig::new();
    let request = rig.context.session([BLOCKS]).time_limit(Duration::from_millis(20));
    let mut session = request.begin().unwrap();
    let mut list = session.pass(0).unwrap().begin_list(rig.app.handle()).unwrap();
    let sample = list.dispatch(0, "slow").unwrap();
    rig.app
        .launch(crate::app::Kernel { blocks: 4096, threads: 256, rounds: 3_000_000, stride: 1 })
        .unwrap();
    let start = std::time::Instant::now();
    assert_refused(sample.end(), "raise the session's time limit");
    assert!(start.elapsed() < Duration::from_millis(100));
    list.discard();
    session.restart();
    assert_eq!(number(&rig.measure(session, |pass| rig.kernels(pass, [4])), 4, BLOCKS), 4.0);
}
