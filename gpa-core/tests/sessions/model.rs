//! Random call sequences, legal and illegal, against a model that knows nothing of segments.

use std::collections::BTreeMap;

use gpa_core::{Error, RenderPass, SampleDesc};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Call {
    Begin(u32),
    Next(u32),
    End,
    Continue(u32),
    Work(u64),
    EnterRenderPass,
    LeaveRenderPass,
    /// Ends and submits the list, and begins another in its place.
    Submit,
}

#[derive(Debug, Default)]
struct Sample {
    parent: Option<u32>,
    ended: bool,
    work: u64,
}

#[derive(Default)]
struct Model {
    samples: BTreeMap<u32, Sample>,
    stacks: [Vec<u32>; 3],
    in_render_pass: [bool; 3],
}

impl Model {
    /// Applies a call, or names the error that it must give.
    fn apply(&mut self, list: usize, call: Call) -> Result<(), &'static str> {
        let stack = &mut self.stacks[list];
        match call {
            Call::End | Call::Next(_) if stack.is_empty() => return Err("NoOpenSample"),
            Call::Begin(id) | Call::Next(id) if self.samples.contains_key(&id) => {
                return Err("DuplicateSample");
            }
            Call::Begin(id) => {
                self.samples
                    .insert(id, Sample { parent: stack.last().copied(), ..Sample::default() });
                stack.push(id);
            }
            Call::Next(id) => {
                return self.apply(list, Call::End).and(self.apply(list, Call::Begin(id)));
            }
            Call::End => self.samples.get_mut(&stack.pop().unwrap()).unwrap().ended = true,
            Call::Continue(id) if stack.contains(&id) => return Err("ContinuedOnSameList"),
            Call::Continue(_) if !stack.is_empty() => return Err("ContinuedInsideSample"),
            Call::Continue(id) if self.samples.get(&id).ok_or("UnknownSample")?.ended => {
                return Err("SampleNotOpen");
            }
            Call::Continue(id) => {
                stack.extend(std::iter::successors(Some(id), |id| self.samples[id].parent));
                stack.reverse();
            }
            Call::Work(amount) => {
                stack.iter().for_each(|id| self.samples.get_mut(id).unwrap().work += amount);
            }
            Call::EnterRenderPass if self.in_render_pass[list] => return Err("InRenderPass"),
            Call::LeaveRenderPass if !self.in_render_pass[list] => return Err("NotInRenderPass"),
            Call::EnterRenderPass | Call::LeaveRenderPass => self.in_render_pass[list] ^= true,
            Call::Submit => (*stack, self.in_render_pass[list]) = (Vec::new(), false),
        }
        Ok(())
    }
}

fn perform(pass: &SimPass, recorder: &mut Recorder, call: Call) -> Result<(), Error> {
    let list = &mut recorder.list;
    match call {
        Call::Begin(id) => list.begin_sample(SampleDesc::draw(id, "")),
        Call::Next(id) => list.next_sample(SampleDesc::draw(id, "")),
        Call::End => list.end_sample(),
        Call::Continue(id) => list.continue_sample(id),
        Call::EnterRenderPass => list.begin_render_pass(RenderPass::new(1, 1), || ()),
        Call::LeaveRenderPass => list.end_render_pass(|| ()),
        Call::Work(amount) => {
            recorder.work(amount);
            Ok(())
        }
        Call::Submit => {
            _ = list.end_render_pass(|| ());
            std::mem::replace(recorder, Recorder::new(pass)).run(pass);
            Ok(())
        }
    }
}

fn call() -> impl Strategy<Value = Call> {
    prop_oneof![
        4 => (0..24u32).prop_map(Call::Begin),
        1 => (0..24u32).prop_map(Call::Next),
        4 => Just(Call::End),
        4 => (0..24u32).prop_map(Call::Continue),
        4 => (1..1000u64).prop_map(Call::Work),
        1 => Just(Call::EnterRenderPass),
        1 => Just(Call::LeaveRenderPass),
        1 => Just(Call::Submit),
    ]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::with_cases(500) })]

    #[test]
    fn random_calls_agree_with_the_model(calls in prop::collection::vec((0..3usize, call()), 0..120)) {
        let mut session = session(&BOTH);
        let mut model = Model::default();
        for pass in session.passes() {
            model = Model::default();
            let mut lists = [(); 3].map(|()| Recorder::new(&pass));
            for &(list, call) in calls.iter().chain(&[0, 1, 2].map(|list| (list, Call::Submit))) {
                let actual = perform(&pass, &mut lists[list], call).map_err(|e| format!("{e:?}"));
                let variant = actual.as_ref().map_err(|error| error.split(' ').next().unwrap());
                prop_assert_eq!(variant.copied(), model.apply(list, call));
            }
            lists.into_iter().for_each(|recorder| recorder.list.discard());
        }
        let unended: Vec<u32> = model.samples.iter().filter(|(_, s)| !s.ended).map(|(&id, _)| id).collect();
        match session.end() {
            Ok(_) => prop_assert!(unended.is_empty()),
            Err(error) => prop_assert!(matches!(error, Error::SampleNotEnded { id, .. } if id == unended[0]), "{}", error),
        }
        let lineage = |&id: &u32| std::iter::successors(Some(id), |id| model.samples[id].parent);
        let affected: Vec<u32> = unended.iter().flat_map(lineage).collect();
        let results = session.partial(NOW);
        prop_assert_eq!(results.len(), model.samples.len());
        for row in results.rows() {
            let sample = &model.samples[&row.id()];
            prop_assert_eq!(row.parent().map(|parent| parent.id()), sample.parent);
            let expected = (!affected.contains(&row.id())).then_some(sample.work);
            prop_assert_eq!(row.values().map(|value| value.as_u64()).collect::<Vec<_>>(), [expected; 2]);
        }
    }
}
