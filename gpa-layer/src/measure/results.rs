//! From a frame that has finished to its tables.

use std::{error::Error, sync::Arc};

use gpa_core::{Column, DeviceKind, Results, SampleKind, backend::unmeasurable};
use gpa_counters::standard::{EXECUTION_END, EXECUTION_START};

use super::{
    Profiler, Recorded, Run,
    frame::{Entry, Frame, Queries},
    launcher::log_once,
    rows::{self, QueueRows},
    steps::Step,
};
use crate::protocol::Event;

const STALLED: &str = "replay held the program up between its submissions; ask for it without other passes, or use --relaunch";
const IN_PARTS: &str = "the program ended abruptly, so its work was saved in parts";

/// How much of a frame is to be saved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Whole,
    Part,
}

impl Profiler {
    /// Calls `each` with every repeat and its table. `earlier` is what ran in the other passes of a
    /// group that was not replayed.
    pub(super) fn tables(
        &self,
        (step, ran, extent): (Step, &Frame, Extent),
        earlier: &[Vec<Queries>],
        mut each: impl FnMut(u32, Results),
    ) -> Result<(), Box<dyn Error>> {
        let queue_rows =
            if extent == Extent::Part { QueueRows::Always } else { QueueRows::IfSeveral };
        let tree =
            rows::tree(ran, step.frame, (self.context.device(), &self.pipelines), queue_rows)?;
        let mut deliver = |repeat, mut results: Results| {
            results.warnings.extend(ran.submitted().find_map(|one| one.warning.clone()));
            results.warnings.extend(self.left_out.clone());
            results
                .add_shaders(ran.submitted().filter(|_| repeat == 0).flat_map(|one| &one.shaders));
            let details =
                || ran.submitted().filter(|_| repeat == 0).filter_map(|one| one.details.as_deref());
            let mut presented = details().filter_map(|one| one.presented.as_ref()).last().cloned();
            presented.iter_mut().for_each(|picture| picture.frames.push(step.frame));
            results.add_pictures(details().flat_map(|one| &one.pictures).chain(&presented));
            results.incomplete.extend(ran.incomplete.map(str::to_owned));
            results.empty_frames.extend(results.is_empty().then_some(step.frame));
            self.check_timeline(ran, extent, &mut results).map(|()| each(repeat, results))
        };
        let Some(runs) = &self.runs else {
            return Ok(deliver(
                step.repeat,
                self.session.results(step.pass, &ran.queries(0), earlier, &tree)?,
            )?);
        };
        for repeat in 0..self.job.repeats {
            let own = runs.all.iter().enumerate().filter(|(_, run)| run.repeat == repeat);
            let passes = own.map(|(position, run)| (run.pass, ran.queries(position)));
            deliver(repeat, self.session.replayed_results(passes, &tree)?)?;
        }
        Ok(())
    }

    /// Each draw's and dispatch's value of the counter that a replay ranks by, and `None` for other commands.
    pub(crate) fn command_costs(
        &self,
        run: Run,
        recorded: &[Arc<Recorded>],
        queries: &Queries,
    ) -> Option<Vec<Option<u64>>> {
        let entries = recorded.iter().map(|one| Entry::Commands(one.commands.clone()));
        let ran = Frame { queues: vec![((0, 0), entries.collect())], incomplete: None };
        let tree =
            rows::tree(&ran, 0, (self.context.device(), &Default::default()), QueueRows::IfSeveral)
                .ok()?;
        let results =
            self.session.results(run.pass, std::slice::from_ref(queries), &[], &tree).ok()?;
        let (values, commands) = (
            results.column(run.ranks?)?,
            results.rows().filter(|row| row.attribute("command").is_some()),
        );
        Some(
            commands
                .map(|row| {
                    values.get(row.index())?.as_u64().filter(|_| row.kind() != SampleKind::Transfer)
                })
                .collect(),
        )
    }

    pub(crate) fn is_cpu(&self) -> bool {
        self.context.device().kind == DeviceKind::Cpu
    }

    /// Makes the times missing that count from the frame's start, if they would be wrong.
    fn check_timeline(
        &self,
        ran: &Frame,
        extent: Extent,
        results: &mut Results,
    ) -> Result<(), gpa_core::ResultsError> {
        let is_stalled =
            ran.submitted().nth(1).is_some() && ran.submitted().any(|one| one.has_stalled);
        let reason = match extent {
            Extent::Part => IN_PARTS,
            Extent::Whole if is_stalled => STALLED,
            Extent::Whole => return Ok(()),
        };
        for name in [EXECUTION_START, EXECUTION_END] {
            let Some(position) = results.counter_index(name) else { continue };
            let counter = results.counters()[position].clone();
            let missing =
                Column::all_missing(counter.value_type, results.len(), &unmeasurable(reason));
            results.push_column(counter, missing, None)?;
            let pass =
                results.passes.iter().position(|pass| pass.enabled.iter().any(|raw| raw == name));
            pass.filter(|_| reason == STALLED)
                .inspect(|&pass| log_once(Event::TimelineStalled(pass)));
        }
        Ok(())
    }
}
