//! From a frame's commands and labels to a tree of rows.
//!
//! Labels need not nest with render passes, nor those of a queue with those of its command buffers.
//! A label that does not fit in one place of the tree gets a row for each part, so that every row
//! holds just the work that ran under its label.

use std::ops::Range;

use ash::vk;
use dashmap::DashMap;
use gpa_core::{DeviceInfo, Results, ResultsError, RowDesc, SampleKind, backend::RowTree};

use super::{
    commands::{Attributes, Call, Commands, Item},
    frame::{Entry, Frame, LabelStack},
};
use crate::protocol::CONTINUED;

/// Labels that nest deeper get no rows. Only a program that never ends its labels has any.
const MAX_DEPTH: usize = 128;

/// One event of a queue's work, with the secondaries in their places.
#[derive(Clone, Copy)]
enum Event<'a> {
    /// These two hold the label's position among all of the frame's.
    Begin(usize),
    End(usize),
    Call(&'a Commands, &'a Call),
    Unlisted,
    /// `last_work` is the position of the last event that does work in it.
    RenderPass {
        size: vk::Extent2D,
        name: Option<&'a str>,
        last_work: usize,
    },
    EndRenderPass,
}

struct Label<'a> {
    text: &'a str,
    stack: LabelStack,
    /// The positions of its events. It ends at `usize::MAX` if it outlasts the frame.
    events: Range<usize>,
    /// How many rows it has so far.
    parts: u32,
    /// Whether it goes on from an earlier part of the frame.
    is_continued: bool,
}

/// The open labels of each [`LabelStack`], outermost first.
type Stacks = [Vec<usize>; 2];

/// Lists a queue's events, and finds where each label and render pass ends.
struct Lister<'a, 'b> {
    events: Vec<Event<'a>>,
    labels: &'b mut Vec<Label<'a>>,
    open: Stacks,
    /// The position of the render pass that is going on.
    render_pass: Option<usize>,
}

impl<'a> Lister<'a, '_> {
    fn begin(&mut self, stack: LabelStack, text: &'a str, is_continued: bool) {
        let (label, events) = (self.labels.len(), self.events.len()..usize::MAX);
        self.labels.push(Label { text, stack, events, parts: 0, is_continued });
        self.open[stack as usize].push(label);
        self.events.push(Event::Begin(label));
    }

    fn end(&mut self, stack: LabelStack) {
        if let Some(label) = self.open[stack as usize].pop() {
            self.labels[label].events.end = self.events.len();
            self.events.push(Event::End(label));
        }
    }

    fn work(&mut self, event: Event<'a>) {
        let position = self.events.len();
        self.events.push(event);
        let render_pass = self.render_pass.map(|at| &mut self.events[at]);
        if let Some(Event::RenderPass { last_work, .. }) = render_pass {
            *last_work = position;
        }
    }

    fn end_render_pass(&mut self) {
        self.events.extend(self.render_pass.take().map(|_| Event::EndRenderPass));
    }

    fn commands(&mut self, commands: &'a Commands) {
        for item in &commands.items {
            match item {
                Item::Call(call) => self.work(Event::Call(commands, call)),
                Item::Unlisted => self.work(Event::Unlisted),
                Item::RenderPass { size, names } => {
                    self.end_render_pass();
                    self.render_pass = Some(self.events.len());
                    let name = names.clone().find_map(|name| commands.name(name));
                    self.work(Event::RenderPass { size: *size, name, last_work: 0 });
                }
                Item::EndRenderPass => self.end_render_pass(),
                Item::BeginLabel(text) => self.begin(LabelStack::CommandBuffer, text, false),
                Item::EndLabel => self.end(LabelStack::CommandBuffer),
                Item::Execute(secondary) => self.commands(secondary),
            }
        }
    }
}

fn list_events<'a>(entries: &'a [Entry], labels: &mut Vec<Label<'a>>) -> Vec<Event<'a>> {
    let mut lister =
        Lister { events: Vec::new(), labels, open: Stacks::default(), render_pass: None };
    for entry in entries {
        match entry {
            Entry::BeginLabel(stack, text) => lister.begin(*stack, text, false),
            Entry::ContinueLabel(stack, text) => lister.begin(*stack, text, true),
            Entry::EndQueueLabel => lister.end(LabelStack::Queue),
            Entry::Commands(commands) => {
                lister.commands(commands);
                // It is still open only if sampling failed inside it.
                lister.end_render_pass();
            }
            Entry::Submission(_) => {}
        }
    }
    lister.events
}

enum Content<'a> {
    Queue((u32, u32)),
    /// The label's position, and which of its parts this is, from 1.
    Label(usize, u32),
    RenderPass(Option<&'a str>),
    Call(&'a Commands, &'a Call),
}

struct Row<'a> {
    content: Content<'a>,
    parent: Option<usize>,
    /// The size of the render area that it lies in.
    target: Option<vk::Extent2D>,
}

/// A render pass whose row is open.
struct OpenPass {
    row: usize,
    /// From its own event to its last work. A label holds it only by holding all of these.
    work: Range<usize>,
    /// The rows of labels inside it.
    labels: Vec<(usize, usize)>,
}

#[derive(Default)]
struct Builder<'a> {
    rows: Vec<Row<'a>>,
    row_of_sample: Vec<Option<u32>>,
    labels: Vec<Label<'a>>,
    open: Stacks,
    /// The row of the queue, if there are several.
    root: Option<usize>,
    /// The open rows of labels outside render passes, each after its label.
    outer: Vec<(usize, usize)>,
    render_pass: Option<OpenPass>,
}

impl<'a> Builder<'a> {
    fn push(&mut self, content: Content<'a>, parent: Option<usize>) -> usize {
        let target = parent.and_then(|parent| self.rows[parent].target);
        self.rows.push(Row { content, parent, target });
        self.rows.len() - 1
    }

    /// The open labels, outermost first. A queue's label is the outer one unless it lies wholly in
    /// the other, since it holds whole submissions.
    fn nested_labels(&self) -> Vec<usize> {
        let [mut of_queue, mut of_commands] =
            self.open.each_ref().map(|stack| stack.iter().copied().take(MAX_DEPTH).peekable());
        let holds = |outer: usize, inner: usize| {
            let [outer, inner] = [outer, inner].map(|label| &self.labels[label].events);
            outer.start < inner.start && outer.end >= inner.end
        };
        let next = || match of_queue.peek() {
            Some(&queue) => {
                of_commands.next_if(|&own| holds(own, queue)).or_else(|| of_queue.next())
            }
            None => of_commands.next(),
        };
        std::iter::from_fn(next).collect()
    }

    fn holds(&self, label: usize, work: &Range<usize>) -> bool {
        let events = &self.labels[label].events;
        events.start < work.start && events.end > work.end
    }

    /// Makes `open` the rows of `wanted` under `base`, and returns the innermost.
    fn open_rows(
        &mut self,
        open: &mut Vec<(usize, usize)>,
        wanted: &[usize],
        base: Option<usize>,
    ) -> Option<usize> {
        let kept = open.iter().zip(wanted).take_while(|(open, wanted)| open.0 == **wanted).count();
        open.truncate(kept);
        for &label in &wanted[kept..] {
            self.labels[label].parts += 1;
            let parent = open.last().map(|&(_, row)| row).or(base);
            open.push((label, self.push(Content::Label(label, self.labels[label].parts), parent)));
        }
        open.last().map(|&(_, row)| row).or(base)
    }

    /// The parent of what comes next, which may be a render pass with this `work`.
    fn parent(&mut self, work: Option<&Range<usize>>) -> Option<usize> {
        let mut wanted = self.nested_labels();
        if let Some(mut pass) = self.render_pass.take() {
            wanted.retain(|&label| !self.holds(label, &pass.work));
            let parent = self.open_rows(&mut pass.labels, &wanted, Some(pass.row));
            self.render_pass = Some(pass);
            return parent;
        }
        wanted.retain(|&label| work.is_none_or(|work| self.holds(label, work)));
        let mut outer = std::mem::take(&mut self.outer);
        let parent = self.open_rows(&mut outer, &wanted, self.root);
        self.outer = outer;
        parent
    }

    /// Gives an empty row to the innermost label of a stack, unless it has a row.
    fn show_innermost(&mut self, stack: LabelStack) {
        let open = &self.open[stack as usize];
        if open.len() <= MAX_DEPTH && open.last().is_some_and(|&last| self.labels[last].parts == 0)
        {
            self.parent(None);
        }
    }

    fn add_queue(&mut self, place: Option<(u32, u32)>, entries: &'a [Entry]) {
        self.root = place.map(|place| self.push(Content::Queue(place), None));
        (self.open, self.outer) = Default::default();
        for (position, event) in list_events(entries, &mut self.labels).into_iter().enumerate() {
            match event {
                Event::Begin(label) => self.open[self.labels[label].stack as usize].push(label),
                Event::End(label) => {
                    self.show_innermost(self.labels[label].stack);
                    self.open[self.labels[label].stack as usize].pop();
                }
                Event::Call(commands, call) => {
                    let parent = self.parent(None);
                    let row = self.push(Content::Call(commands, call), parent);
                    self.row_of_sample.push(Some(row as u32));
                }
                Event::Unlisted => {
                    let parent = self.parent(None);
                    self.row_of_sample.push(parent.map(|row| row as u32));
                }
                Event::RenderPass { size, name, last_work } => {
                    let work = position..last_work;
                    let parent = self.parent(Some(&work));
                    let row = self.push(Content::RenderPass(name), parent);
                    self.rows[row].target = Some(size);
                    self.row_of_sample.push(Some(row as u32));
                    self.render_pass = Some(OpenPass { row, work, labels: Vec::new() });
                }
                Event::EndRenderPass => self.render_pass = None,
            }
        }
        self.show_innermost(LabelStack::Queue);
        self.show_innermost(LabelStack::CommandBuffer);
    }
}

/// When each queue's rows lie under a row for that queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum QueueRows {
    IfSeveral,
    Always,
}

/// The further attributes of each command's and each render pass's row, in the order of the rows.
/// It is empty unless some submission has any.
fn details(frame: &Frame) -> Vec<Option<&Attributes>> {
    let mut all = Vec::new();
    let queues = frame.queues.iter().filter(|_| frame.submitted().any(|one| one.details.is_some()));
    for entries in
        queues.flat_map(|(_, entries)| entries.split_inclusive(|entry| entry.submitted().is_some()))
    {
        let own = entries.last().and_then(|last| last.submitted()?.details.as_deref());
        let mut commands = own.into_iter().flat_map(|own| &own.commands);
        let mut render_passes = own.into_iter().flat_map(|own| &own.render_passes);
        all.extend(list_events(entries, &mut Vec::new()).into_iter().filter_map(
            |event| match event {
                Event::Call(..) => Some(commands.next()),
                Event::RenderPass { .. } => Some(render_passes.next()),
                _ => None,
            },
        ));
    }
    all
}

pub(super) fn tree(
    frame: &Frame,
    number: u32,
    (device, pipelines): (&DeviceInfo, &DashMap<u64, Attributes>),
    queue_rows: QueueRows,
) -> Result<RowTree, ResultsError> {
    let mut builder = Builder::default();
    let has_queue_rows = frame.queues.len() > 1 || queue_rows == QueueRows::Always;
    for (place, entries) in &frame.queues {
        builder.add_queue(has_queue_rows.then_some(*place), entries);
    }
    let (mut rows, mut details) = (Results::new(device.clone()), details(frame).into_iter());
    for (id, row) in (0..).zip(&builder.rows) {
        let (kind, label, mut attributes) = match row.content {
            Content::Queue((family, index)) => {
                (SampleKind::Region, &*format!("queue {family}.{index}"), Vec::new())
            }
            Content::Label(label, part) => {
                let Label { text, parts, is_continued, .. } = builder.labels[label];
                let continued = (is_continued && part == 1).then(|| (CONTINUED, "yes".to_owned()));
                let part = (parts > 1).then(|| ("part", format!("{part} of {parts}")));
                (SampleKind::Region, text, part.into_iter().chain(continued).collect())
            }
            Content::RenderPass(name) => {
                (SampleKind::RenderPass, name.unwrap_or("render pass"), Vec::new())
            }
            Content::Call(commands, call) => {
                (call.kind, call.command.text(), call.attributes(commands, pipelines))
            }
        };
        attributes
            .extend(row.target.map(|size| ("target", format!("{}x{}", size.width, size.height))));
        let has_details = matches!(row.content, Content::Call(..) | Content::RenderPass(_));
        let further = has_details.then(|| details.next()).flatten().flatten();
        let attributes = attributes
            .iter()
            .chain(further.into_iter().flatten())
            .filter(|(_, value)| !value.is_empty());
        let attributes: Vec<_> = attributes.map(|(key, value)| (*key, value.as_str())).collect();
        let mut desc = RowDesc::new(id, kind, label);
        (desc.frame, desc.parent, desc.attributes) = (number, row.parent, &attributes);
        rows.push_row(desc)?;
    }
    Ok(RowTree { rows, row_of_sample: builder.row_of_sample })
}
