//! Adding samples to one command buffer, and noting what each of them is.

use std::sync::Arc;

use ash::vk;
use gpa_vulkan::{
    Baseline, CommandList, Contents, Edge, EndedList, Error, Execution, Geometry, SampleDesc,
    SampleKind, Subpass, Vulkan, VulkanList,
};

use super::{
    Profiler,
    action::{Action, BindPoint, Work},
    commands::{ABSENT, Call, Commands, Item, Pipeline},
    launcher,
    sharing::LastRun,
};
use crate::{
    call::CommandName,
    protocol::{Event, Job},
    state::{Objects, RenderPassInstance},
};

/// A command buffer that has ended.
pub(crate) struct Recorded {
    pub(super) list: EndedList,
    pub(super) commands: Arc<Commands>,
    pub(super) summary: Summary,
}

impl Recorded {
    pub(crate) fn lacks_values(&self) -> bool {
        self.summary.lacks_values
    }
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
    /// Whether some of its work has no queries, or the program's own queries keep ours out.
    pub(super) lacks_values: bool,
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
    /// Whether conditional rendering may be active.
    pub(super) is_conditional: bool,
    counts_discarded_dispatches: bool,
    list: CommandList,
    commands: Commands,
    job: &'static Job,
    /// Whether it runs in a render pass of its primary.
    inherits_pass: bool,
    render_pass: Option<OpenPass>,
    /// Whether it is in a render pass whose commands each have an instance.
    has_baseline: bool,
    /// Whether a sample of [`Item::Call`] is open.
    in_action: bool,
    /// For the secondary whose commands it is given, and each around that, how many labels were open
    /// before. None of those can be ended there.
    outer_labels: Vec<usize>,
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
        profiler: &Profiler,
        is_secondary: bool,
        inherits_pass: bool,
    ) -> Self {
        Self {
            summary,
            list,
            commands: Commands::default(),
            job: profiler.job,
            is_conditional: false,
            counts_discarded_dispatches: profiler.device.counts_discarded_dispatches,
            inherits_pass,
            in_action: false,
            outer_labels: Vec::from_iter(is_secondary.then_some(0)),
            render_pass: None,
            has_baseline: false,
            in_unlisted: false,
            bound: [ABSENT; 3],
            shaders: Vec::new(),
            history: 0,
        }
    }

    /// Gives its samples other ids than the same commands have at another position.
    pub(super) fn at(self, position: usize) -> Self {
        Self { history: position as u64, ..self }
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

    #[inline]
    pub(crate) fn begin_action(
        &mut self,
        objects: &Objects,
        command: CommandName,
        action: &Action,
    ) -> Result<(), Error> {
        let Action { work: Work { kind, shaders, geometry }, names, values: arguments, .. } =
            *action;
        let is_miscounted = self.is_conditional
            && self.counts_discarded_dispatches
            && shaders == Some(BindPoint::Compute);
        self.list.set_geometry(if is_miscounted {
            Geometry::ConditionalDispatches
        } else {
            geometry
        })?;
        let pipeline = shaders.map_or(ABSENT, |point| self.bound[point as usize]);
        let hash = self.commands.pipelines.get(pipeline as usize).and_then(|(hash, _)| *hash);
        let id = self.identify([command.0.into(), hash.unwrap_or(0)].into_iter().chain(arguments));
        if self.job.regions_only {
            return self.begin_unlisted(SampleDesc::region(id, ""));
        }
        let objects = action
            .objects
            .map(|object| self.commands.add_name(object.and_then(|key| objects.name(key))));
        // Outside render passes, work that the layer does not know may lie between two commands.
        let touching = self.inherits_pass || self.render_pass.is_some() || self.has_baseline;
        let call = Call { command, names, kind, arguments, pipeline, objects };
        self.in_action = true;
        self.begin_sample(
            SampleDesc::new(id, kind, "").shares_previous_timestamp(touching),
            Item::Call(call),
        )
    }

    /// Does nothing unless an action has a sample open.
    #[inline]
    pub(crate) fn end_action(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.in_action) { self.list.end_sample() } else { Ok(()) }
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
    ) {
        BindPoint::of_pipeline(point)
            .inspect(|&point| self.bind(point, objects.hash_and_name(pipeline)));
    }

    /// No `shaders` at all unbinds the stages.
    pub(crate) fn bind_shaders(
        &mut self,
        objects: &Objects,
        stages: &[vk::ShaderStageFlags],
        shaders: &[vk::ShaderEXT],
    ) {
        let hashes = shaders.iter().map(|&shader| objects.hash_and_name(shader).0.unwrap_or(0));
        self.shaders.retain(|(stage, _)| !stages.contains(stage));
        self.shaders.extend(stages.iter().copied().zip(hashes));
        for point in stages.iter().copied().map(BindPoint::of_shader_object) {
            let bound = self.shaders.iter().filter(|s| BindPoint::of_shader_object(s.0) == point);
            let hash = bound.map(|&(_, hash)| hash).fold(0, u64::wrapping_add);
            self.bind(point, (Some(hash), None));
        }
    }

    pub(crate) fn begin_label(&mut self, label: &str) -> Result<(), Error> {
        self.end_unlisted()?;
        let label = Arc::<str>::from(label);
        self.commands.items.push(Item::BeginLabel(label.clone()));
        self.summary.open_labels.push(label);
        Ok(())
    }

    pub(crate) fn end_label(&mut self) -> Result<(), Error> {
        self.end_unlisted()?;
        // A secondary may not end a label of its primary.
        if self.outer_labels.last() == Some(&self.summary.open_labels.len()) {
            return Ok(());
        }
        self.summary.ended_labels += usize::from(self.summary.open_labels.pop().is_none());
        self.commands.items.push(Item::EndLabel);
        Ok(())
    }

    /// Precedes the command that begins a render pass.
    pub(crate) fn begin_render_pass(&mut self, instance: RenderPassInstance) -> Result<(), Error> {
        self.begin_render_pass_row(&instance)?;
        let RenderPassInstance { render_pass, later_subpasses, is_split, .. } = instance;
        let render_pass = render_pass.later_secondaries(!later_subpasses.is_empty());
        let later_subpasses = later_subpasses.into_iter();
        self.render_pass = Some(OpenPass { later_subpasses, unmeasured: Vec::new(), is_split });
        self.list.begin_edge(Edge::BeginRenderPass(render_pass))
    }

    /// By itself, it begins a render pass whose commands each run in an instance of their own, so
    /// that their queries lie outside.
    pub(crate) fn begin_render_pass_row(
        &mut self,
        instance: &RenderPassInstance,
    ) -> Result<(), Error> {
        let RenderPassInstance { is_split, size, ref names, .. } = *instance;
        self.end_unlisted()?;
        let id = self.identify([size.width.into(), size.height.into()]);
        let sample = match SampleDesc::new(id, SampleKind::RenderPass, "") {
            sample if is_split => sample.without_queries(),
            // A counter of render-pass scope needs a query of the render pass's own.
            sample if self.list.counts_whole_render_passes() => sample,
            sample => sample.container(),
        };
        let first_name = self.commands.names.len() as u32;
        self.commands.names.extend_from_slice(names);
        let names = first_name..self.commands.names.len() as u32;
        self.begin_sample(sample, Item::RenderPass { size, names })
    }

    /// See [`VulkanList::set_baseline`].
    pub(crate) fn set_baseline(&mut self, baseline: Option<Baseline<'_>>) -> Result<(), Error> {
        self.has_baseline = baseline.is_some();
        self.list.set_baseline(baseline)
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
        self.end_render_pass_row()
    }

    pub(crate) fn end_render_pass_row(&mut self) -> Result<(), Error> {
        self.end_unlisted()?;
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
            self.summary.lacks_values = true;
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
            self.summary.lacks_values |= secondary.lacks_values;
            self.summary.simultaneous.extend_from_slice(&secondary.simultaneous);
            if !self.outer_labels.is_empty() {
                self.summary.unmeasured.extend_from_slice(&secondary.unmeasured);
            }
        }
    }

    pub(crate) fn own_query(&mut self, query_type: vk::QueryType, open: bool) -> Result<(), Error> {
        self.summary.lacks_values = true;
        self.list.set_own_query(query_type, open)
    }

    /// Precedes the commands of a secondary that are recorded into this buffer.
    pub(crate) fn begin_inlined(&mut self) -> Result<(), Error> {
        self.outer_labels.push(self.summary.open_labels.len());
        self.end_unlisted()
    }

    /// Follows the commands of a command buffer: its own, or those of one that it stands for.
    pub(crate) fn end_commands(&mut self) -> Result<(), Error> {
        while self.outer_labels.last().is_some_and(|&outer| outer < self.summary.open_labels.len())
        {
            self.end_label()?;
        }
        self.outer_labels.pop();
        self.shaders.clear();
        self.end_unlisted()
    }

    pub(crate) fn end(self) -> Recorded {
        let (list, error) = self.list.end_anyway();
        error.into_iter().for_each(launcher::fault);
        Recorded { list, commands: Arc::new(self.commands), summary: self.summary }
    }
}
