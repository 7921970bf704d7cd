//! Calls that record the engine's command whatever fails.

use std::cell::Cell;

use gpa_core::{
    Edge, Error, Execution, ListOptions, RenderPass, SampleDesc, Subpass, testing::Simulator,
};

use crate::support::*;

/// Both counters' tables, and the error, of a list that `record` makes a mistake on.
fn run(record: impl Fn(&mut Recorder, &SimPass)) -> ([String; 2], Error) {
    let mut session = session(&BOTH);
    let errors = session.passes().map(|pass| {
        let mut list = Recorder::new(&pass);
        record(&mut list, &pass);
        let (ended, error) = list.list.end_anyway();
        pass.submission([ended]).unwrap().run();
        error.unwrap()
    });
    let error = Vec::from_iter(errors).remove(0);
    let results = session.end().unwrap().wait(NOW).unwrap();
    (BOTH.map(|counter| table(&results, counter)), error)
}

#[test]
fn a_refused_sample_costs_only_its_own_row() {
    let (tables, error) = run(|list, _| {
        let calls = Cell::new(0);
        let count = || calls.set(calls.get() + 1);
        let commands = list.begin(1).commands.clone();
        let mut opaque = list.list.render_pass_anyway(
            SampleDesc::render_pass(1, "opaque"),
            RenderPass::new(1, 1),
            count,
            count,
        );
        let rock = opaque.draw(2, "rock").unwrap();
        commands.work(gpa_core::testing::Work::lasting(3).counts(|_| 3));
        drop(rock);
        drop(opaque);
        assert_eq!(calls.get(), 2);
        list.close();
    });
    assert_eq!(tables, ["sample 1=3 sample 1/rock=3"; 2]);
    assert!(matches!(error, Error::DuplicateSample { id: 1, .. }));
}

#[test]
fn after_a_refused_edge_the_list_opens_no_query_and_keeps_what_had_ended() {
    fn begin() -> Edge<'static, Simulator> {
        Edge::BeginRenderPass(RenderPass::new(1, 1))
    }
    type Mistake = fn(&mut Recorder) -> Vec<Edge<'static, Simulator>>;
    let mistakes: [Mistake; 4] = [
        |_| vec![Edge::EndRenderPass],
        |_| vec![Edge::NextSubpass(Subpass::new()), Edge::EndRenderPass],
        |_| vec![begin(), begin(), Edge::EndRenderPass],
        |list| list.list.begin_edge(begin()).map(|()| vec![Edge::EndRenderPass]).unwrap(),
    ];
    for mistake in mistakes {
        let (tables, _) = run(|list, _| {
            for edge in mistake(list.script("before=1 around =2")) {
                assert_eq!(list.list.edge_anyway(edge, || 7), 7);
            }
            let queries = list.commands.query_count();
            list.script("inside=4 ) after=8");
            assert_eq!(list.commands.query_count(), queries);
        });
        assert_eq!(tables, ["before=1 around=? around/inside=? after=?"; 2]);
    }
}

#[test]
fn a_refused_execution_spoils_the_one_whose_queries_it_uses_again() {
    let (tables, error) = run(|list, pass| {
        let secondary = scripted(pass, ListOptions::secondary(), "tree=2");
        list.script("rock=1").execute(&secondary);
        let again = Edge::Execute(&[Execution::new(&secondary.0)]);
        list.list.edge_anyway(again, || list.commands.execute(&secondary.1));
    });
    assert_eq!(tables, ["rock=1 tree=?"; 2]);
    assert!(matches!(error, Error::NotRepeated { .. }));
}

#[test]
fn whichever_driver_call_fails_both_commands_are_recorded() {
    for call in 0..6 {
        let simulator = Simulator::new().unwrap();
        let gpu = simulator.gpu();
        let session = simulator.context().session(["IAVertices"]).begin().unwrap();
        let mut list = Recorder::new(&session.pass(0).unwrap()).list;
        let calls = Cell::new(0);
        let count = || calls.set(calls.get() + 1);
        gpu.fail_call(call);
        drop(list.render_pass_anyway(
            SampleDesc::render_pass(1, ""),
            RenderPass::new(1, 1),
            count,
            count,
        ));
        assert!(
            matches!((calls.get(), list.end_anyway().1), (2, Some(Error::Driver { .. }))),
            "{call}"
        );
    }
}
