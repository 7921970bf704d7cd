//! A device's queues, with their labels and what each has run in this frame.

use std::{collections::HashMap, sync::Arc};

use ash::vk;
use parking_lot::Mutex;

use super::{
    frame::{Entry, Frame, LabelStack, OpenLabels, Submitted},
    sampler::Summary,
    sharing::QueueLog,
};

#[derive(Default)]
pub(super) struct Queue {
    /// Its family and index.
    pub(super) place: (u32, u32),
    pub(super) labels: OpenLabels,
    /// What it has run in this frame, if that is measured.
    frame: Option<QueueLog>,
    /// How many of those entries have been saved in parts.
    saved: usize,
}

impl Queue {
    pub(super) fn begin_label(&mut self, label: Arc<str>) {
        let begin = Entry::BeginLabel(LabelStack::Queue, label.clone());
        self.frame.as_ref().inspect(|log| log.lock().push(begin));
        self.labels.push((LabelStack::Queue, label));
    }

    pub(super) fn end_label(&mut self) {
        self.frame.as_ref().inspect(|log| log.lock().push(Entry::EndQueueLabel));
        self.pop(LabelStack::Queue);
    }

    /// Follows the labels that a command buffer ends and leaves open.
    pub(super) fn add_labels(&mut self, summary: &Summary) {
        let stack = LabelStack::CommandBuffer;
        (0..summary.ended_labels).for_each(|_| self.pop(stack));
        self.labels.extend(summary.open_labels.iter().map(|text| (stack, text.clone())));
    }

    fn pop(&mut self, stack: LabelStack) {
        if let Some(innermost) = self.labels.iter().rposition(|label| label.0 == stack) {
            self.labels.remove(innermost);
        }
    }

    /// The log of this frame, which begins with the labels that earlier ones left open.
    pub(super) fn log(&mut self) -> QueueLog {
        let open = self.labels.iter().map(|(stack, text)| Entry::BeginLabel(*stack, text.clone()));
        self.frame.get_or_insert_with(|| Arc::new(Mutex::new(open.collect()))).clone()
    }

    /// The unsaved entries up to the last submission of a run that `has_finished`, and whether any are left.
    fn take_part(&mut self, has_finished: impl Fn(&Submitted) -> bool) -> (Vec<Entry>, bool) {
        let Some(log) = self.frame.as_ref().map(|log| log.lock()) else {
            return (Vec::new(), false);
        };
        let (saved, unsaved) = log.split_at(self.saved);
        let mut submissions =
            (1..).zip(unsaved).filter_map(|(end, one)| Some((end, one.submitted()?))).peekable();
        let finished =
            std::iter::from_fn(|| submissions.next_if(|(_, one)| has_finished(one))).last();
        let Some((end, _)) = finished else { return (Vec::new(), submissions.peek().is_some()) };
        let open =
            saved.last().and_then(Entry::submitted).into_iter().flat_map(|last| &last.labels_after);
        let open = open.map(|(stack, text)| Entry::ContinueLabel(*stack, text.clone()));
        self.saved += end;
        (open.chain(unsaved[..end].iter().cloned()).collect(), submissions.peek().is_some())
    }
}

#[derive(Default)]
pub(super) struct Queues(pub(super) HashMap<vk::Queue, Queue>);

fn frame(queues: impl Iterator<Item = ((u32, u32), Vec<Entry>)>) -> Frame {
    let mut queues: Vec<_> = queues.collect();
    queues.sort_by_key(|(place, _)| *place);
    Frame { queues, incomplete: None }
}

impl Queues {
    pub(super) fn get(&mut self, handle: vk::Queue) -> &mut Queue {
        self.0.entry(handle).or_default()
    }

    pub(super) fn have_run(&self) -> bool {
        self.0.values().any(|queue| queue.frame.is_some())
    }

    /// What has run in this frame.
    pub(super) fn frame_so_far(&self) -> Frame {
        frame(
            self.0.values().filter_map(|one| Some((one.place, one.frame.as_ref()?.lock().clone()))),
        )
    }

    pub(super) fn end_frame(&mut self) -> Frame {
        let ran = self.frame_so_far();
        self.0.values_mut().for_each(|queue| (queue.frame, queue.saved) = (None, 0));
        ran
    }

    /// What has finished since the last part, and whether other work has not.
    pub(super) fn take_part(&mut self, has_finished: impl Fn(&Submitted) -> bool) -> (Frame, bool) {
        let mut is_pending = false;
        let parts = self.0.values_mut().filter_map(|queue| {
            let (entries, has_more) = queue.take_part(&has_finished);
            is_pending |= has_more;
            (!entries.is_empty()).then_some((queue.place, entries))
        });
        (frame(parts), is_pending)
    }

    /// Makes the next part start at the beginning of the frame.
    pub(super) fn restart_parts(&mut self) {
        self.0.values_mut().for_each(|queue| queue.saved = 0);
    }
}
