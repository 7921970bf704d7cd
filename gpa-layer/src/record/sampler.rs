//! Turning one command buffer's commands, labels and render passes into nested samples.

use std::sync::Arc;

use ash::vk;
use gpa_vulkan::{
    CommandList, Edge, EndedList, Error, Execution, RenderPass, SampleDesc, SampleKind, Subpass,
    Vulkan, VulkanList,
};

use super::work::Work;
use crate::{
    capture::{self, LastRun, Packed},
    protocol::{Boundary, Event, Job},
};

/// A command buffer that has ended.
pub(crate) struct Recorded {
    pub(crate) list: EndedList,
    /// The pass that it was recorded for; of a group, the first.
    pub(crate) pass: usize,
    /// How many labels of earlier command buffers it ends, and then those that it leaves open.
    pub(crate) labels: (usize, Vec<String>),
    pub(crate) ends_frame: bool,
    /// One for it and each of its secondaries, if they are for simultaneous use.
    pub(crate) simultaneous: Vec<Arc<LastRun>>,
    spared: bool,
}

/// The shaders that are bound for one kind of work.
#[derive(Clone, Copy, Default)]
pub(super) struct Bound {
    pub(super) hash: u64,
    pub(super) name: u32,
}

/// An open render pass.
struct Inside {
    subpasses: std::vec::IntoIter<Subpass>,
    /// Labels that began in it.
    labels: Vec<String>,
    /// How many labels from outside have ended in it, and so end after it.
    late_ends: usize,
    secondaries: Vec<*const Recorded>,
    /// Whether it has other parts, whose secondaries are not known here.
    split: bool,
}

// SAFETY: the pointers are only compared.
unsafe impl Send for Inside {}

pub(super) struct Sampler {
    pub(super) failed: bool,
    /// Whether it is a secondary that has no queries because it could run twice in a render pass.
    pub(super) spared: bool,
    pub(super) simultaneous: Vec<Arc<LastRun>>,
    list: CommandList,
    pass: usize,
    job: &'static Job,
    secondary: bool,
    /// Whether it runs in a render pass of its primary.
    inherited: bool,
    inside: Option<Inside>,
    labels: Vec<String>,
    outer_ends: usize,
    ends_frame: bool,
    /// Whether a sample without a row is open around a run of commands.
    in_run: bool,
    /// For each bind point.
    pub(super) bound: [Bound; 3],
    /// The hash of the shader object at each stage.
    pub(super) shaders: Vec<(vk::ShaderStageFlags, u64)>,
    /// A hash of the commands so far, by which a pass group knows the same work in another frame.
    history: u64,
}

impl Sampler {
    pub(super) fn new(
        list: CommandList,
        pass: usize,
        job: &'static Job,
        secondary: bool,
        inherited: bool,
    ) -> Self {
        Self {
            failed: false,
            spared: false,
            simultaneous: Vec::new(),
            list,
            pass,
            job,
            secondary,
            inherited,
            inside: None,
            labels: Vec::new(),
            outer_ends: 0,
            ends_frame: false,
            in_run: false,
            bound: Default::default(),
            shaders: Vec::new(),
            history: 0,
        }
    }

    /// Adds a row's numbers to the history, and returns its id.
    #[inline]
    fn identify(&mut self, numbers: impl Iterator<Item = u64>) -> u32 {
        let row = numbers.fold(1, |row: u64, number| row.rotate_left(13) ^ number);
        self.history = (self.history.rotate_left(23) ^ row).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (self.history >> 32) as u32
    }

    /// `command` is a position in [`SAMPLED`](super::SAMPLED).
    #[inline]
    pub(super) fn begin_command(
        &mut self,
        command: usize,
        Work { kind, shaders, geometry }: Work,
        arguments: &[u64],
        objects: [u32; 2],
    ) -> Result<(), Error> {
        self.list.set_geometry(geometry)?;
        let bound = shaders.map(|point| self.bound[point as usize]).unwrap_or_default();
        let header = [
            command as u64 + 1,
            bound.hash,
            bound.name.into(),
            objects[0].into(),
            objects[1].into(),
        ];
        let numbers = header.iter().chain(arguments).copied();
        let id = self.identify(numbers.clone());
        if self.job.regions_only {
            let begins = !std::mem::replace(&mut self.in_run, true);
            return if begins {
                self.list.begin_sample(SampleDesc::region(id, "").hidden())
            } else {
                Ok(())
            };
        }
        // Outside render passes, work that the layer does not know may lie between two commands.
        let touching = self.inherited || self.inside.is_some();
        let details = Packed::new(numbers);
        let attributes = [("", details.as_str())];
        self.list
            .begin_sample(SampleDesc::new(id, kind, "").attributes(&attributes).touching(touching))
    }

    #[inline]
    pub(super) fn end_command(&mut self) -> Result<(), Error> {
        if self.job.regions_only { Ok(()) } else { self.list.end_sample() }
    }

    fn end_run(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.in_run) { self.list.end_sample() } else { Ok(()) }
    }

    pub(super) fn see_label(&mut self, label: &str) {
        self.ends_frame |= matches!(&self.job.boundary, Boundary::Label(name) if name == label);
    }

    pub(super) fn begin_label(&mut self, label: String) -> Result<(), Error> {
        self.see_label(&label);
        self.end_run()?;
        self.list.begin_sample(SampleDesc::region(0, &label).hollow())?;
        self.inside.as_mut().map_or(&mut self.labels, |inside| &mut inside.labels).push(label);
        Ok(())
    }

    pub(super) fn end_label(&mut self) -> Result<(), Error> {
        self.end_run()?;
        if self
            .inside
            .as_mut()
            .map_or(&mut self.labels, |inside| &mut inside.labels)
            .pop()
            .is_some()
        {
            return self.list.end_sample();
        }
        if let Some(inside) = &mut self.inside {
            inside.late_ends += 1;
        } else if !self.secondary {
            self.outer_ends += 1;
            self.list.end_outer_sample();
        }
        Ok(())
    }

    /// Precedes the command that begins a render pass. `split` says that it suspends or resumes,
    /// so that no timestamp may stand around it.
    pub(super) fn begin_render_pass(
        &mut self,
        render_pass: RenderPass,
        later_subpasses: Vec<Subpass>,
        split: bool,
        (size, name): (vk::Extent2D, u32),
    ) -> Result<(), Error> {
        self.end_run()?;
        let numbers = [0, size.width.into(), size.height.into(), name.into()].into_iter();
        let (id, details) = (self.identify(numbers.clone()), Packed::new(numbers));
        let attributes = [("", details.as_str())];
        let sample = SampleDesc::new(id, SampleKind::RenderPass, "").attributes(&attributes);
        // A counter of render-pass scope needs a query of the render pass's own.
        let whole = self.list.counts_whole_render_passes();
        self.list.begin_sample(if split {
            sample.hollow()
        } else if whole {
            sample
        } else {
            sample.container()
        })?;
        let render_pass = render_pass.later_secondaries(!later_subpasses.is_empty());
        let subpasses = later_subpasses.into_iter();
        self.inside = Some(Inside {
            subpasses,
            labels: Vec::new(),
            late_ends: 0,
            secondaries: Vec::new(),
            split,
        });
        self.list.begin_edge(Edge::BeginRenderPass(render_pass))
    }

    pub(super) fn next_subpass(&mut self, contents: gpa_vulkan::Contents) -> Result<(), Error> {
        self.end_run()?;
        let subpass = self.inside.as_mut().and_then(|inside| inside.subpasses.next());
        self.list.begin_edge(Edge::NextSubpass(subpass.unwrap_or_default().contents(contents)))
    }

    pub(super) fn end_render_pass(&mut self) -> Result<(), Error> {
        self.end_run()?;
        let open = self.inside.as_ref().map_or(0, |inside| inside.labels.len());
        (0..open).try_for_each(|_| self.list.end_sample())?;
        self.list.begin_edge(Edge::EndRenderPass)
    }

    /// Labels may cross a render pass's edge and rows may not, so such labels move to after it.
    pub(super) fn after_render_pass(&mut self) -> Result<(), Error> {
        self.finish_edge()?;
        let Some(Inside { labels, late_ends, .. }) = self.inside.take() else { return Ok(()) };
        self.list.end_sample()?;
        (0..late_ends).try_for_each(|_| self.end_label())?;
        labels.into_iter().try_for_each(|label| self.begin_label(label))
    }

    pub(super) fn execute(&mut self, secondary: Option<Arc<Recorded>>) -> Result<(), Error> {
        self.end_run()?;
        if let Some((inside, secondary)) = self.inside.as_mut().zip(secondary.as_ref()) {
            if secondary.spared
                && (inside.split || inside.secondaries.contains(&Arc::as_ptr(secondary)))
            {
                capture::log_once(Event::SecondaryRanTwice);
            }
            inside.secondaries.extend(secondary.spared.then_some(Arc::as_ptr(secondary)));
        }
        if let Some(secondary) = &secondary {
            self.ends_frame |= secondary.ends_frame;
            self.simultaneous.extend_from_slice(&secondary.simultaneous);
        }
        let secondary = secondary.filter(|secondary| secondary.pass == self.pass);
        let execution = secondary
            .as_ref()
            .map_or(Execution::unsampled(), |s| Execution::<Vulkan>::new(&s.list));
        self.list.begin_edge(Edge::Execute(&[execution]))
    }

    pub(super) fn finish_edge(&mut self) -> Result<(), Error> {
        self.list.finish_edge()
    }

    pub(super) fn own_query(&mut self, query_type: vk::QueryType, open: bool) -> Result<(), Error> {
        self.list.set_own_query(query_type, open)
    }

    pub(super) fn prepare_end(&mut self) -> Result<(), Error> {
        self.end_run()?;
        while self.secondary && !self.labels.is_empty() {
            self.end_label()?;
        }
        Ok(())
    }

    pub(super) fn end(self) -> Recorded {
        let (list, error) = self.list.end_anyway();
        error.into_iter().for_each(capture::fault);
        Recorded {
            list,
            pass: self.pass,
            labels: (self.outer_ends, self.labels),
            ends_frame: self.ends_frame,
            simultaneous: self.simultaneous,
            spared: self.spared,
        }
    }
}
