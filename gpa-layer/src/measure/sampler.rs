//! Adding samples to one command buffer, and noting what each of them is.

use std::sync::Arc;

use ash::vk;
use gpa_vulkan::{
    CommandList, Contents, Edge, EndedList, Error, Execution, SampleDesc, SampleKind, Subpass,
    Vulkan, VulkanList,
};

use super::{
    commands::{ABSENT, Call, Command, Commands, Item, MAX_ARGUMENTS, Pipeline},
    launcher,
    sharing::LastRun,
    work::{BindPoint, Work},
};
use crate::{
    protocol::{Boundary, Event, Job},
    state::{Name, Objects, RenderPassInstance},
};

/// A command buffer that has ended.
pub(crate) struct Recorded {
    pub(super) list: EndedList,
    pub(super) commands: Arc<Commands>,
    pub(super) summary: Summary,
}

/// What a submission, or a command buffer that executes it, must know of a command buffer.
#[derive(Default)]
pub(super) struct Summary {
    /// The pass that it was recorded for; of a group, the first.
    pub(super) pass: usize,
    /// How many labels of earlier command buffers it ends.
    pub(super) ended_labels: usize,
    /// The labels that it leaves open.
    pub(super) open_labels: Vec<Arc<str>>,
    pub(super) ends_frame: bool,
    /// One for it and each of its secondaries, if they are for simultaneous use.
    pub(super) simultaneous: Vec<Arc<LastRun>>,
    /// Of those, the secondaries that have no queries, because they could run twice before a reset.
    pub(super) unmeasured: Vec<Arc<LastRun>>,
}

/// An open render pass.
struct OpenPass {
    later_subpasses: std::vec::IntoIter<Subpass>,
    /// The unmeasured secondaries that it has executed.
    unmeasured: Vec<Arc<LastRun>>,
    /// Whether it has other parts, whose secondaries are not known here.
    is_split: bool,
}

pub(crate) struct Sampler {
    pub(super) summary: Summary,
    list: CommandList,
    commands: Commands,
    job: &'static Job,
    is_secondary: bool,
    /// Whether it runs in a render pass of its primary.
    inherits_pass: bool,
    render_pass: Option<OpenPass>,
    /// Whether a sample of [`Item::Unlisted`] is open.
    in_unlisted: bool,
    /// For each bind point, a position in [`Commands::pipelines`].
    bound: [u32; 3],
    /// The hash of the shader object at each stage.
    shaders: Vec<(vk::ShaderStageFlags, u64)>,
    /// A hash of the commands so far, by which a pass group knows the same work in another frame.
    history: u64,
}

impl Sampler {
    pub(super) fn new(
        list: CommandList,
        summary: Summary,
        job: &'static Job,
        is_secondary: bool,
        inherits_pass: bool,
    ) -> Self {
        Self {
            summary,
            list,
            commands: Commands::default(),
            job,
            is_secondary,
            inherits_pass,
            render_pass: None,
            in_unlisted: false,
            bound: [ABSENT; 3],
            shaders: Vec::new(),
            history: 0,
        }
    }

    /// Adds a sample's numbers to the history, and returns its id. Only a pass group uses that id:
    /// rows are numbered by their position.
    #[inline]
    fn identify(&mut self, numbers: impl IntoIterator<Item = u64>) -> u32 {
        let row = numbers.into_iter().fold(1, |row: u64, number| row.rotate_left(13) ^ number);
        self.history = (self.history.rotate_left(23) ^ row).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (self.history >> 32) as u32
    }

    /// Rows are matched to samples by their order, so the two are only added together.
    #[inline]
    fn begin_sample(&mut self, sample: SampleDesc<'_>, item: Item) -> Result<(), Error> {
        self.list.begin_sample(sample)?;
        self.commands.items.push(item);
        Ok(())
    }

    /// `values` are those of the command's arguments, and `objects` what it reads and writes.
    #[inline]
    pub(crate) fn begin_command<const N: usize>(
        &mut self,
        command: &'static Command,
        Work { kind, shaders, geometry }: Work,
        values: [u64; N],
        objects: [Option<Name>; 2],
    ) -> Result<(), Error> {
        self.list.set_geometry(geometry)?;
        let pipeline = shaders.map_or(ABSENT, |point| self.bound[point as usize]);
        let hash = self.commands.pipelines.get(pipeline as usize).and_then(|(hash, _)| *hash);
        let identity = [std::ptr::from_ref(command).addr() as u64, hash.unwrap_or(0)];
        let id = self.identify(identity.into_iter().chain(values));
        if self.job.regions_only {
            return self.begin_unlisted(SampleDesc::region(id, ""));
        }
        let mut arguments = [0; MAX_ARGUMENTS];
        const { assert!(N <= MAX_ARGUMENTS) };
        arguments[..N].copy_from_slice(&values);
        let objects = objects.map(|name| self.commands.add_name(name));
        // Outside render passes, work that the layer does not know may lie between two commands.
        let touching = self.inherits_pass || self.render_pass.is_some();
        let call = Call { command, kind, arguments, pipeline, objects };
        self.begin_sample(
            SampleDesc::new(id, kind, "").shares_previous_timestamp(touching),
            Item::Call(call),
        )
    }

    #[inline]
    pub(crate) fn end_command(&mut self) -> Result<(), Error> {
        if self.job.regions_only { Ok(()) } else { self.list.end_sample() }
    }

    fn begin_unlisted(&mut self, sample: SampleDesc<'_>) -> Result<(), Error> {
        match std::mem::replace(&mut self.in_unlisted, true) {
            true => Ok(()),
            false => self.begin_sample(sample, Item::Unlisted),
        }
    }

    fn end_unlisted(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.in_unlisted) { self.list.end_sample() } else { Ok(()) }
    }

    fn bind(&mut self, point: BindPoint, pipeline: Pipeline) {
        self.bound[point as usize] = self.commands.pipelines.len() as u32;
        self.commands.pipelines.push(pipeline);
    }

    pub(crate) fn bind_pipeline(
        &mut self,
        objects: &Objects,
        point: vk::PipelineBindPoint,
        pipeline: vk::Pipeline,
    ) -> Result<(), Error> {
        BindPoint::of_pipeline(point).inspect(|&point| self.bind(point, objects.shaders(pipeline)));
        Ok(())
    }

    /// No `shaders` at all unbinds the stages.
    pub(crate) fn bind_shaders(
        &mut self,
        objects: &Objects,
        stages: &[vk::ShaderStageFlags],
        shaders: &[vk::ShaderEXT],
    ) -> Result<(), Error> {
        let hashes = shaders.iter().map(|&shader| objects.shaders(shader).0.unwrap_or(0));
        self.shaders.retain(|(stage, _)| !stages.contains(stage));
        self.shaders.extend(stages.iter().copied().zip(hashes));
        for point in stages.iter().copied().map(BindPoint::of_shader_object) {
            let bound = self.shaders.iter().filter(|s| BindPoint::of_shader_object(s.0) == point);
            let hash = bound.map(|&(_, hash)| hash).fold(0, u64::wrapping_add);
            self.bind(point, (Some(hash), None));
        }
        Ok(())
    }

    pub(crate) fn insert_label(&mut self, label: &str) -> Result<(), Error> {
        self.summary.ends_frame |=
            matches!(&self.job.boundary, Boundary::Label(name) if name == label);
        Ok(())
    }

    pub(crate) fn begin_label(&mut self, label: &str) -> Result<(), Error> {
        self.insert_label(label)?;
        self.end_unlisted()?;
        let label = Arc::<str>::from(label);
        self.commands.items.push(Item::BeginLabel(label.clone()));
        self.summary.open_labels.push(label);
        Ok(())
    }

    pub(crate) fn end_label(&mut self) -> Result<(), Error> {
        self.end_unlisted()?;
        match self.summary.open_labels.pop() {
            // A secondary may not end a label of its primary.
            None if self.is_secondary => return Ok(()),
            None => self.summary.ended_labels += 1,
            Some(_) => {}
        }
        self.commands.items.push(Item::EndLabel);
        Ok(())
    }

    /// Precedes the command that begins a render pass.
    pub(crate) fn begin_render_pass(&mut self, instance: RenderPassInstance) -> Result<(), Error> {
        let RenderPassInstance { render_pass, later_subpasses, is_split, size, names } = instance;
        self.end_unlisted()?;
        let id = self.identify([size.width.into(), size.height.into()]);
        let sample = match SampleDesc::new(id, SampleKind::RenderPass, "") {
            sample if is_split => sample.without_queries(),
            // A counter of render-pass scope needs a query of the render pass's own.
            sample if self.list.counts_whole_render_passes() => sample,
            sample => sample.container(),
        };
        let first_name = self.commands.names.len() as u32;
        self.commands.names.extend(names);
        let names = first_name..self.commands.names.len() as u32;
        self.begin_sample(sample, Item::RenderPass { size, names })?;
        let render_pass = render_pass.later_secondaries(!later_subpasses.is_empty());
        let later_subpasses = later_subpasses.into_iter();
        self.render_pass = Some(OpenPass { later_subpasses, unmeasured: Vec::new(), is_split });
        self.list.begin_edge(Edge::BeginRenderPass(render_pass))
    }

    pub(crate) fn next_subpass(&mut self, contents: Contents) -> Result<(), Error> {
        self.end_unlisted()?;
        let subpass = self.render_pass.as_mut().and_then(|pass| pass.later_subpasses.next());
        self.list.begin_edge(Edge::NextSubpass(subpass.unwrap_or_default().contents(contents)))
    }

    pub(crate) fn end_render_pass(&mut self) -> Result<(), Error> {
        self.end_unlisted()?;
        self.list.begin_edge(Edge::EndRenderPass)
    }

    /// Follows the command that begins a render pass or a subpass.
    pub(crate) fn after_boundary(&mut self) -> Result<(), Error> {
        self.list.finish_edge()
    }

    pub(crate) fn after_render_pass(&mut self) -> Result<(), Error> {
        self.list.finish_edge()?;
        self.render_pass = None;
        self.commands.items.push(Item::EndRenderPass);
        self.list.end_sample()
    }

    /// How many of these secondaries can run in one call. It ends before one whose queries are
    /// still in use, so that they can be reset; that is never needed inside a render pass.
    pub(crate) fn executable_together(&self, secondaries: &[Option<Arc<Recorded>>]) -> usize {
        if self.inherits_pass || self.render_pass.is_some() {
            return secondaries.len();
        }
        let mut seen = std::collections::HashSet::new();
        let is_fresh = |secondary: &&Option<Arc<Recorded>>| match secondary {
            Some(recorded) if recorded.summary.unmeasured.is_empty() => {
                seen.insert(Arc::as_ptr(recorded))
            }
            _ => true,
        };
        secondaries.iter().take_while(is_fresh).count()
    }

    /// Precedes a call that executes secondaries. `None` stands for one that is not sampled.
    pub(crate) fn execute(&mut self, secondaries: &[Option<Arc<Recorded>>]) -> Result<(), Error> {
        self.end_unlisted()?;
        self.inherit_summaries(secondaries.iter().flatten().map(|recorded| &recorded.summary));
        let pass = self.summary.pass;
        let sampled = secondaries.iter().map(|one| one.as_ref().filter(|r| r.summary.pass == pass));
        if sampled.clone().any(|recorded| recorded.is_none()) {
            // The labels around it then know that they lack work.
            self.begin_unlisted(SampleDesc::region(0, "").without_queries())?;
        }
        let executions = sampled.clone().map(|recorded| {
            recorded.map_or(Execution::unsampled(), |r| Execution::<Vulkan>::new(&r.list))
        });
        self.list.begin_edge(Edge::Execute(&executions.collect::<Vec<_>>()))?;
        self.commands.items.extend(sampled.flatten().map(|r| Item::Execute(r.commands.clone())));
        Ok(())
    }

    pub(crate) fn after_execute(&mut self) -> Result<(), Error> {
        self.list.finish_edge()?;
        self.end_unlisted()
    }

    fn inherit_summaries<'a>(&mut self, secondaries: impl Iterator<Item = &'a Summary>) {
        // Queries are reset after the render pass, or else after the primary's call.
        let mut in_this_call = Vec::new();
        let (before_reset, is_split) = match &mut self.render_pass {
            Some(pass) => (&mut pass.unmeasured, pass.is_split),
            None => (&mut in_this_call, false),
        };
        for secondary in secondaries {
            for unmeasured in &secondary.unmeasured {
                if is_split || before_reset.iter().any(|earlier| Arc::ptr_eq(earlier, unmeasured)) {
                    launcher::log_once(Event::SecondaryRanTwice);
                }
                before_reset.push(unmeasured.clone());
            }
            self.summary.ends_frame |= secondary.ends_frame;
            self.summary.simultaneous.extend_from_slice(&secondary.simultaneous);
            if self.is_secondary {
                self.summary.unmeasured.extend_from_slice(&secondary.unmeasured);
            }
        }
    }

    pub(crate) fn own_query(&mut self, query_type: vk::QueryType, open: bool) -> Result<(), Error> {
        self.list.set_own_query(query_type, open)
    }

    pub(super) fn prepare_end(&mut self) -> Result<(), Error> {
        while self.is_secondary && !self.summary.open_labels.is_empty() {
            self.end_label()?;
        }
        self.end_unlisted()
    }

    pub(super) fn end(self) -> Recorded {
        let (list, error) = self.list.end_anyway();
        error.into_iter().for_each(launcher::fault);
        Recorded { list, commands: Arc::new(self.commands), summary: self.summary }
    }
}
