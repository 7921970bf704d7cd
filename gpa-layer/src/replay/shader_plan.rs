//! Which shaders each command of a batch runs, and in what state.

use std::collections::{BTreeMap, HashMap};

use ash::vk::{self, Handle, StencilFaceFlags as Face};

use super::{Gpu, steps::Steps, variant::Bound};
use crate::{
    call::{Call, Command},
    measure::{Action, BindPoint, follow::Boundary},
};

/// The most draws that are counted in a render pass that stays whole. Each needs a pipeline of its own.
const MOST_SLOTS: u32 = 2048;

/// Shaders that the program has bound, as some commands use them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Use {
    pub(super) bound: Bound,
    /// The dynamic state, which holds unless the pipeline has its own.
    pub(super) sets_alpha_to_coverage: bool,
    /// Which of their counters they add to. It is 0 where those can be copied after each command.
    pub(super) slot: u32,
}

/// The positions of the last commands that set the dynamic state which a replacement disturbs.
#[derive(Clone, Copy, Default)]
pub(super) struct LastSet {
    pub(super) depth_write: Option<u32>,
    /// For the front and the back.
    pub(super) stencil_masks: [Option<u32>; 2],
    pub(super) stack_size: Option<u32>,
    pub(super) scissor: Option<u32>,
}

impl LastSet {
    /// Records a draw with each of the `read_only` shaders, which write no depth or stencil, and then with the
    /// program's `own`. State is set before shaders are bound, which is allowed whether or not it is
    /// dynamic for them.
    pub(super) unsafe fn draw_again<'a>(
        self,
        (gpu, handle): (&Gpu, vk::CommandBuffer),
        steps: &Steps<'_>,
        (read_only, own): (impl IntoIterator<Item = &'a Bound>, &Bound),
        draw: &dyn Fn(),
    ) {
        let mut positions = [self.depth_write, self.stencil_masks[0], self.stencil_masks[1]];
        positions.sort_unstable();
        let disturbed = positions.into_iter().filter_map(|position| steps.at(position));
        for command in disturbed.clone() {
            let call = match command.call {
                Call::SetStencilWriteMask { faceMask, .. } => {
                    Call::SetStencilWriteMask { faceMask, writeMask: 0 }
                }
                _ => Call::SetDepthWriteEnable { depthWriteEnable: vk::FALSE },
            };
            gpu.commands.record(handle, &Command { call, ..*command });
        }
        for shaders in read_only {
            shaders.bind(gpu, handle);
            draw();
        }
        disturbed.for_each(|command| gpu.commands.record(handle, command));
        own.bind(gpu, handle);
        draw();
    }
}

#[derive(Clone, Copy)]
pub(super) enum Planned {
    NoShaders,
    Uncounted(&'static str),
    /// `shaders` is a position among the uses, and `position` one among the steps.
    Counted {
        shaders: usize,
        position: usize,
        last_set: LastSet,
    },
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) uses: Vec<Use>,
    /// One for each sample of a command.
    pub(super) commands: Vec<Planned>,
}

#[derive(Default)]
struct State {
    bound: [Option<Bound>; 3],
    objects: BTreeMap<vk::ShaderStageFlags, vk::ShaderEXT>,
    last_set: LastSet,
    alpha_to_coverage: bool,
    has_transform_feedback: bool,
    /// In a render pass that stays whole, how many slots its draws have taken.
    slots: Option<u32>,
}

impl State {
    unsafe fn follow(&mut self, position: u32, call: &Call) {
        use Call::*;
        match *call {
            BindPipeline { pipelineBindPoint: at, pipeline }
                if let Some(point) = BindPoint::of_pipeline(at) =>
            {
                self.objects.retain(|&stage, _| BindPoint::of_shader_object(stage) != point);
                self.bound[point as usize] = Some(Bound::Pipeline(at, pipeline));
            }
            BindPipelineShaderGroupNV { .. } => self.bound[BindPoint::Graphics as usize] = None,
            BindShadersEXT { stageCount, pStages, pShaders } => {
                let shaders = pShaders
                    .array::<vk::ShaderEXT>(stageCount)
                    .iter()
                    .copied()
                    .chain(std::iter::repeat(Default::default()));
                for (&stage, shader) in pStages.array(stageCount).iter().zip(shaders) {
                    self.objects.insert(stage, shader);
                    let point = BindPoint::of_shader_object(stage);
                    let own = self.objects.iter().filter(|&(&stage, shader)| {
                        !shader.is_null() && BindPoint::of_shader_object(stage) == point
                    });
                    let (stages, all) = own.unzip();
                    self.bound[point as usize] = Some(Bound::Objects(stages, all));
                }
            }
            SetDepthWriteEnable { .. } => self.last_set.depth_write = Some(position),
            SetStencilWriteMask { faceMask, .. } => {
                let faces = self.last_set.stencil_masks.iter_mut().zip([Face::FRONT, Face::BACK]);
                faces
                    .filter(|(_, face)| faceMask & face.as_raw() != 0)
                    .for_each(|(last, _)| *last = Some(position));
            }
            SetScissor { .. } | SetScissorWithCount { .. } => {
                self.last_set.scissor = Some(position)
            }
            SetRayTracingPipelineStackSizeKHR { .. } => self.last_set.stack_size = Some(position),
            SetAlphaToCoverageEnableEXT { alphaToCoverageEnable } => {
                self.alpha_to_coverage = alphaToCoverageEnable != 0
            }
            BeginTransformFeedbackEXT { .. } | BeginTransformFeedback2EXT { .. } => {
                self.has_transform_feedback = true
            }
            EndTransformFeedbackEXT { .. } | EndTransformFeedback2EXT { .. } => {
                self.has_transform_feedback = false
            }
            _ => {}
        }
    }

    /// The shaders of the next command, if it runs any.
    fn next_use(&mut self, call: &Call, action: &Action) -> Result<Option<Use>, &'static str> {
        const UNSEEN: &str = "the device chooses its shaders";
        let point = match (call, action.bind_point()) {
            (
                Call::ExecuteGeneratedCommandsEXT { .. }
                | Call::ExecuteGeneratedCommandsNV { .. }
                | Call::TraceRaysIndirect2KHR { .. },
                _,
            ) => return Err(UNSEEN),
            (_, None) => return Ok(None),
            _ if self.has_transform_feedback => {
                return Err("no other shaders can be bound during transform feedback");
            }
            (_, Some(point)) => point,
        };
        self.slots = self.slots.map(|taken| taken + 1);
        if self.slots > Some(MOST_SLOTS) {
            return Err("only 2,048 draws are counted in a render pass that cannot be split");
        }
        let bound = self.bound[point as usize].clone().ok_or(UNSEEN)?;
        let sets_alpha_to_coverage = self.alpha_to_coverage && point == BindPoint::Graphics;
        Ok(Some(Use { bound, sets_alpha_to_coverage, slot: self.slots.unwrap_or(0) }))
    }
}

impl Plan {
    /// For the position of a step, `stays_whole` tells that of the render pass which it begins, and
    /// `samples` gives the number of draws that it is split into.
    pub(super) unsafe fn new(
        steps: &Steps<'_>,
        stays_whole: impl Fn(usize) -> bool,
        samples: impl Fn(usize) -> usize,
    ) -> Self {
        let (mut plan, mut state, mut known) = (Self::default(), State::default(), HashMap::new());
        for (position, command) in steps.commands(0) {
            match (Action::of(&command.call), Boundary::of(&command.call)) {
                (Some(action), _) => plan.commands.extend((0..samples(position)).map(|_| {
                    match state.next_use(&command.call, &action) {
                        Ok(Some(wanted)) => {
                            let shaders = *known.entry(wanted).or_insert_with_key(|wanted| {
                                plan.uses.push(wanted.clone());
                                plan.uses.len() - 1
                            });
                            Planned::Counted { shaders, position, last_set: state.last_set }
                        }
                        Ok(None) => Planned::NoShaders,
                        Err(reason) => Planned::Uncounted(reason),
                    }
                })),
                (_, Some(Boundary::Begin)) => state.slots = stays_whole(position).then_some(0),
                (_, Some(Boundary::End)) => state.slots = None,
                _ => state.follow(position as u32, &command.call),
            }
        }
        plan
    }
}
