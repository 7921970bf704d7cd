//! What each row draws to, in what state, and with which textures.

use std::{collections::HashMap, sync::Arc};

use ash::vk::{self, DynamicState as Dynamic};
use gpa_spirv::Binding;

use super::{
    Explanation, Shaded,
    targets::{Surface, Targets},
};
use crate::{
    call::Call,
    chain::{array, find},
    measure::{Action, Attributes, BindPoint, RowDetails},
    replay::{bindings::Bindings, variant::Bound},
    state::{Objects, recipe::Recipe},
};

/// A binding with more textures is summed up, and a command lists no more than the second.
const LONGEST_ARRAY: usize = 4;
const MOST_TEXTURES: usize = 16;

/// `None` stands for state that a pipeline leaves dynamic, or that no command has set.
#[derive(Clone, Copy, Default)]
struct State {
    discards: Option<bool>,
    cull: Option<vk::CullModeFlags>,
    tests_depth: Option<bool>,
    writes_depth: Option<bool>,
    compare: Option<vk::CompareOp>,
    /// These two are of the first colour attachment.
    blends: Option<bool>,
    factors: Option<[vk::BlendFactor; 2]>,
}

impl State {
    fn or(self, other: Self) -> Self {
        Self {
            discards: self.discards.or(other.discards),
            cull: self.cull.or(other.cull),
            tests_depth: self.tests_depth.or(other.tests_depth),
            writes_depth: self.writes_depth.or(other.writes_depth),
            compare: self.compare.or(other.compare),
            blends: self.blends.or(other.blends),
            factors: self.factors.or(other.factors),
        }
    }

    unsafe fn fixed_in(recipe: &Recipe) -> Self {
        let Some(info) = find::<vk::GraphicsPipelineCreateInfo<'_>>(recipe.create_info.first.0)
        else {
            return Self::default();
        };
        let dynamic = info
            .p_dynamic_state
            .as_ref()
            .map(|all| array(all.p_dynamic_states, all.dynamic_state_count));
        let is_fixed = |state| !dynamic.unwrap_or_default().contains(&state);
        let raster = |state| info.p_rasterization_state.as_ref().filter(|_| is_fixed(state));
        let depth = |state| info.p_depth_stencil_state.as_ref().filter(|_| is_fixed(state));
        let blend = |state| {
            info.p_color_blend_state
                .as_ref()
                .and_then(|all| array(all.p_attachments, all.attachment_count).first())
                .filter(|_| is_fixed(state))
        };
        let own = Self {
            discards: raster(Dynamic::RASTERIZER_DISCARD_ENABLE)
                .map(|own| own.rasterizer_discard_enable != 0),
            cull: raster(Dynamic::CULL_MODE).map(|own| own.cull_mode),
            tests_depth: depth(Dynamic::DEPTH_TEST_ENABLE).map(|own| own.depth_test_enable != 0),
            writes_depth: depth(Dynamic::DEPTH_WRITE_ENABLE).map(|own| own.depth_write_enable != 0),
            compare: depth(Dynamic::DEPTH_COMPARE_OP).map(|own| own.depth_compare_op),
            blends: blend(Dynamic::COLOR_BLEND_ENABLE_EXT).map(|own| own.blend_enable != 0),
            factors: blend(Dynamic::COLOR_BLEND_EQUATION_EXT)
                .map(|own| [own.src_color_blend_factor, own.dst_color_blend_factor]),
        };
        recipe.libraries.iter().fold(own, |state, library| state.or(Self::fixed_in(library)))
    }

    unsafe fn follow(&mut self, call: &Call) {
        use Call::*;
        match *call {
            SetRasterizerDiscardEnable { rasterizerDiscardEnable: is_on } => {
                self.discards = Some(is_on != 0)
            }
            SetCullMode { cullMode } => self.cull = Some(vk::CullModeFlags::from_raw(cullMode)),
            SetDepthTestEnable { depthTestEnable } => self.tests_depth = Some(depthTestEnable != 0),
            SetDepthWriteEnable { depthWriteEnable } => {
                self.writes_depth = Some(depthWriteEnable != 0)
            }
            SetDepthCompareOp { depthCompareOp } => {
                self.compare = Some(vk::CompareOp::from_raw(depthCompareOp as i32))
            }
            SetColorBlendEnableEXT {
                firstAttachment: 0,
                attachmentCount: 1..,
                pColorBlendEnables: all,
            } => self.blends = Some(*all.get::<u32>() != 0),
            SetColorBlendEquationEXT {
                firstAttachment: 0,
                attachmentCount: 1..,
                pColorBlendEquations: all,
            } => {
                let first = all.get::<vk::ColorBlendEquationEXT>();
                self.factors = Some([first.src_color_blend_factor, first.dst_color_blend_factor]);
            }
            _ => {}
        }
    }

    /// State for attachments that the render pass lacks has no effect.
    fn attributes(self, targets: &Targets) -> Attributes {
        let has =
            |is_colour| targets.attachments.iter().any(|one| one.surface.is_colour() == is_colour);
        let blend = match self.factors.filter(|_| has(true) && self.blends == Some(true)) {
            Some([source, target]) => format!("{source:?} {target:?}"),
            None => "off".into(),
        };
        let depth = match self.compare.filter(|_| has(false) && self.tests_depth == Some(true)) {
            Some(compare) => format!(
                "{compare:?}{}",
                if self.writes_depth == Some(true) { " write" } else { "" }
            ),
            None => "off".into(),
        };
        let cull = match self.cull.unwrap_or_default() {
            _ if self.discards == Some(true) => "all",
            vk::CullModeFlags::NONE => "off",
            vk::CullModeFlags::FRONT => "front",
            vk::CullModeFlags::BACK => "back",
            _ => "all",
        };
        vec![("blend", blend), ("depth", depth), ("cull", cull.into())]
    }
}

fn of_targets(targets: &Targets) -> Attributes {
    let drawn =
        || targets.attachments.iter().filter(|one| !one.is_resolve).map(|one| one.surface.shape);
    let formats = Vec::from_iter(drawn().map(|shape| format!("{:?}", shape.format))).join(" ");
    let samples = drawn().map(|shape| shape.samples.as_raw()).max();
    vec![
        ("formats", formats),
        ("samples", samples.map(|count| count.to_string()).unwrap_or_default()),
    ]
}

/// What is bound at one binding, as in `512x512 BC1_RGB_UNORM_BLOCK levels=10`.
fn textures(views: &[vk::ImageView], objects: &Objects) -> Vec<String> {
    let surface = |&view| {
        Some((
            Surface::of_view(objects, view, Default::default())?,
            objects.view(view)?.1.level_count,
        ))
    };
    let all: Vec<(Surface, u32)> = views.iter().filter_map(surface).collect();
    let size = |surface: &Surface| {
        let vk::Extent2D { width, height } = surface.size();
        format!("{width}x{height}")
    };
    match all
        .iter()
        .max_by_key(|(one, _)| u64::from(one.size().width) * u64::from(one.size().height))
    {
        Some((largest, _)) if all.len() > LONGEST_ARRAY => {
            vec![format!("an array of {} up to {}", all.len(), size(largest))]
        }
        _ => all
            .iter()
            .map(|(one, levels)| {
                format!(
                    "{} {:?} levels={}",
                    size(one),
                    one.shape.format,
                    one.shape.levels.saturating_sub(one.level).min(*levels)
                )
            })
            .collect(),
    }
}

/// What the shaders that are bound together fix and use.
struct Shaders {
    state: State,
    textures: Vec<Binding>,
}

impl Shaders {
    unsafe fn new(recipes: &[Arc<Recipe>]) -> Self {
        let stages = recipes.iter().flat_map(|recipe| recipe.all_stages());
        let mut textures: Vec<_> = stages
            .flat_map(|one| gpa_spirv::texture_bindings(&one.code.words).unwrap_or_default())
            .collect();
        textures.sort_unstable();
        textures.dedup();
        Self {
            state: recipes.first().map(|one| State::fixed_in(one)).unwrap_or_default(),
            textures,
        }
    }
}

pub(super) unsafe fn of(explanation: &Explanation<'_>) -> RowDetails {
    let (steps, objects) =
        (explanation.context.steps, &*explanation.context.profiler.device.objects);
    let targets = explanation.render_passes.iter().map(|one| {
        steps.at(Some(one.position as u32)).map(|begin| Targets::of(&begin.call, objects))
    });
    let targets: Vec<_> = targets.map(Option::unwrap_or_default).collect();
    let mut details = RowDetails {
        render_passes: targets.iter().map(of_targets).collect(),
        ..RowDetails::default()
    };
    let (mut bindings, mut dynamic) = (Bindings::default(), State::default());
    let (mut shaders, mut of_sets) = (HashMap::<&Bound, _>::new(), HashMap::new());
    for (position, command) in steps.commands(0) {
        if Action::of(&command.call).is_none() {
            bindings.follow(&command.call, objects, steps);
            dynamic.follow(&command.call);
            continue;
        }
        let (rows, mut attributes) = (explanation.context.changes.rows_of(position), Vec::new());
        if let Some(Ok(Shaded { bound, point, render_pass, .. })) =
            explanation.commands.get(details.commands.len())
            && let Some(own) = shaders
                .entry(bound)
                .or_insert_with(|| bound.recipes(objects).map(|all| Shaders::new(&all)))
        {
            if let Some(pass) = render_pass.filter(|_| *point == BindPoint::Graphics) {
                attributes = [
                    details.render_passes[pass].clone(),
                    own.state.or(dynamic).attributes(&targets[pass]),
                ]
                .concat();
            }
            let listed = own.textures.iter().flat_map(|&at| {
                let list = || textures(&bindings.textures(*point, at, objects), objects);
                // A set does not change during a batch, and may hold a million.
                bindings.set_of(*point, at).map_or_else(list, |set| {
                    of_sets.entry((set, at.binding)).or_insert_with(list).clone()
                })
            });
            attributes.push(("textures", Vec::from_iter(listed.take(MOST_TEXTURES)).join(", ")));
        }
        details.commands.extend(std::iter::repeat_n(attributes, rows));
    }
    details
}
