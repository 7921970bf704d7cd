//! Each check of the model fails on the mistake that it is for, and on nothing else.

use std::cell::RefCell;

use ash::vk::{self, Handle};

use super::{GpaCommand::*, *};
use crate::{Control, model::Command};

thread_local!(pub(crate) static BROKEN: RefCell<Vec<String>> = RefCell::default());

const TA: u32 = 8;

/// A device in the profiling clock mode, with session 1 and one command buffer.
struct Program {
    sessions: Sessions,
    buffer: u64,
    family: u32,
    commands: Vec<Command>,
}

impl Program {
    fn new(features: [bool; 2]) -> Self {
        let control = &*Box::leak(Box::<Control>::default());
        control.radeon.set(Radeon::Whole).unwrap();
        let mut sessions = Sessions::new(control, features);
        _ = sessions.set_clock_mode(2);
        sessions.create(0);
        Self { sessions, buffer: 1, family: 0, commands: Vec::new() }
    }

    fn record(&mut self, command: GpaCommand) -> &mut Self {
        self.sessions.record(vk::CommandBuffer::from_raw(self.buffer), self.family, command);
        self.commands.push(Command::Gpa(command));
        self
    }

    fn begin(&mut self, counters: &[PerfCounter]) -> &mut Self {
        let id = self.sessions.add_sample(1, counters, 0);
        self.record(BeginSample(1, id))
    }

    fn sampling(&mut self) -> &mut Self {
        self.record(BeginSession(1)).begin(&[[TA, 3, 99], [TA, 0, 1], [TA, 1, 1]])
    }

    fn recorded(&mut self) -> &mut Self {
        self.sampling().commands.push(Command::Draw(3));
        self.record(EndSample(1, 0)).record(EndSession(1))
    }

    fn submit(&mut self) -> &mut Self {
        self.sessions.submit(&self.commands, vk::Fence::null());
        self
    }

    fn wait(&mut self) -> &mut Self {
        self.sessions.finish(None);
        assert!(self.sessions.is_ready(1));
        self
    }

    fn with<T>(&mut self, call: impl FnOnce(&mut Sessions) -> T) -> &mut Self {
        call(&mut self.sessions);
        self
    }

    fn change(&mut self, change: impl FnOnce(&mut Self)) -> &mut Self {
        change(self);
        self
    }
}

#[test]
fn a_program_that_keeps_the_rules_gets_its_counts() {
    let mut program = Program::new([true; 2]);
    assert!(!program.recorded().submit().sessions.is_ready(1));
    let sessions = &mut program.wait().sessions;
    assert_eq!(sessions.results(1, 0), [9200, 8998, 9098].map(|weight| weight * 21 * 3));
    sessions.reset(1);
    sessions.destroy(1);
    _ = sessions.set_clock_mode(0);
    sessions.destroy_device();
    assert_eq!(BROKEN.take(), [""; 0]);
}

#[test]
fn each_rule_can_be_broken() {
    type Mistake = fn(&mut Program) -> &mut Program;
    const fn render_pass(inside: bool) -> Command {
        Command::RenderPass { inside, views: 1, suspends: inside }
    }
    #[rustfmt::skip]
    let mistakes: [(&str, Mistake); 31] = [
        ("12412: perfCounters", |p| p.change(|p| *p = Program::new([false, true])).sampling()),
        ("12415: clockModes", |p| p.change(|p| *p = Program::new([true, false]))),
        ("not default or profiling", |p| p.with(|s| s.set_clock_mode(5))),
        ("transfer queue", |p| p.change(|p| p.family = 2).record(BeginSession(1))),
        ("does not exist", |p| p.record(BeginSession(7))),
        ("12410: two sessions", |p| p.with(|s| s.create(0)).sampling().record(BeginSession(2))),
        ("12409: the session was not reset", |p| p.recorded().record(BeginSession(1))),
        ("12411: it has not begun", |p| p.record(EndSession(1))),
        ("ends with an open sample", |p| p.sampling().record(EndSession(1))),
        ("its session is not open", |p| p.begin(&[RUNS])),
        ("not open in this command", |p| p.sampling().change(|p| p.buffer = 2).record(EndSample(1, 0))),
        ("samples nest", |p| p.sampling().begin(&[RUNS]).submit()),
        ("is suspended", |p| p.change(|p| p.commands.extend([true, false].map(render_pass))).record(BeginSession(1)).submit()),
        ("no counters", |p| p.sampling().begin(&[])),
        ("no such block", |p| p.sampling().begin(&[[9, 0, 0]])),
        ("no such instance", |p| p.sampling().begin(&[[TA, 4, 0]])),
        ("no such event", |p| p.sampling().begin(&[[TA, 0, 100]])),
        ("too many events", |p| p.sampling().begin(&[[TA, 0, 1], [TA, 1, 2], [TA, 2, 3]])),
        ("12461: the copy's source", |p| p.sampling().with(|s| s.create(1))),
        ("is no copy", |p| p.record(Copy(1))),
        ("source has no results", |p| p.recorded().with(|s| (s.create(1), s.reset(1))).record(Copy(2)).submit()),
        ("a copy is reset", |p| p.recorded().with(|s| (s.create(1), s.reset(2)))),
        ("an open session is reset", |p| p.sampling().with(|s| s.reset(1))),
        ("a pending session is reset", |p| p.recorded().submit().with(|s| s.reset(1))),
        ("12408: a pending session", |p| p.recorded().submit().with(|s| s.destroy(1))),
        ("before the status", |p| p.recorded().submit().with(|s| (s.finish(None), s.results(1, 0)))),
        ("while it runs again", |p| p.recorded().submit().wait().submit().with(|s| (assert!(s.is_ready(1)), s.results(1, 0)))),
        ("no such sample", |p| p.recorded().submit().wait().with(|s| s.results(1, 1))),
        ("without the profiling clock", |p| p.with(|s| s.set_clock_mode(0)).recorded().submit().wait().with(|s| s.results(1, 0))),
        ("outlives its device", |p| p.with(|s| (s.set_clock_mode(0), s.destroy_device()))),
        ("is not restored", |p| p.with(|s| (s.destroy(1), s.destroy_device()))),
    ];
    for (rule, mistake) in mistakes {
        mistake(&mut Program::new([true; 2]));
        let broken = BROKEN.take();
        assert!(matches!(&broken[..], [only] if only.contains(rule)), "{rule}: {broken:?}");
    }
}
