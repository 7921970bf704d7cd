//! Giving each command of a render pass an instance of its own, so that barriers can stand around it.
//!
//! The first piece does the program's loads and the last its stores; those between load and store
//! everything. Bound state lasts from one instance to the next.

use std::collections::HashMap;

use ash::vk::{
    self, AttachmentLoadOp as Load, AttachmentStoreOp as Store, ImageLayout as Layout,
    RenderingFlags as Flags,
};

use super::{Gpu, Reason, gpu::failed, queries::QueryUses, scratch::Scratch, steps::Steps};
use crate::{
    call::{Call, Command, Pointer},
    chain::{array, find, links},
    copy::DeepCopy,
    measure::follow::Boundary,
    state::Objects,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Piece {
    First,
    Middle,
    Last,
    Whole,
}

const PIECES: [Piece; 3] = [Piece::First, Piece::Middle, Piece::Last];

impl Piece {
    /// Whether it loads, and whether it stores, as the program does.
    fn is_own(self) -> (bool, bool) {
        (matches!(self, Self::First | Self::Whole), matches!(self, Self::Last | Self::Whole))
    }
}

/// Makes an attachment keep its contents, except where `(loads, stores)` says that it is as given.
fn keep(load: &mut Load, store: &mut Store, (loads, stores): (bool, bool)) {
    if !loads && *load != Load::NONE_KHR {
        *load = Load::LOAD;
    }
    if !stores && *store != Store::NONE {
        *store = Store::STORE;
    }
}

unsafe fn begin_info<'a>(call: &Call) -> Option<&'a vk::RenderPassBeginInfo<'a>> {
    match *call {
        Call::BeginRenderPass { pRenderPassBegin, .. }
        | Call::BeginRenderPass2 { pRenderPassBegin, .. } => Some(pRenderPassBegin.get()),
        _ => None,
    }
}

/// Those of the subpasses of the render pass that a command begins.
pub(super) unsafe fn view_masks(call: &Call, objects: &Objects) -> Vec<u32> {
    match *call {
        Call::BeginRendering { pRenderingInfo } => {
            vec![pRenderingInfo.get::<vk::RenderingInfo<'_>>().view_mask]
        }
        _ => begin_info(call)
            .and_then(|info| objects.render_pass(info.render_pass))
            .unwrap_or_default()
            .view_masks
            .clone(),
    }
}

/// A piece of dynamic rendering. It neither suspends nor resumes, but stores and loads.
pub(super) struct Rendering {
    info: vk::RenderingInfo<'static>,
    _attachments: Vec<vk::RenderingAttachmentInfo<'static>>,
}

impl Rendering {
    pub(super) unsafe fn new(given: &vk::RenderingInfo<'static>, piece: Piece) -> Self {
        let (loads, stores) = piece.is_own();
        let own = (
            loads && !given.flags.contains(Flags::RESUMING),
            stores && !given.flags.contains(Flags::SUSPENDING),
        );
        let others = [given.p_depth_attachment, given.p_stencil_attachment]
            .map(|one| one.as_ref().copied().unwrap_or_default());
        let mut all =
            [&others, array(given.p_color_attachments, given.color_attachment_count)].concat();
        for one in &mut all {
            keep(&mut one.load_op, &mut one.store_op, own);
            if !own.1 {
                (one.resolve_mode, one.resolve_image_view) = Default::default();
            }
        }
        let dropped = Flags::SUSPENDING
            | Flags::RESUMING
            | Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS
            | Flags::CONTENTS_INLINE_EXT;
        let info = vk::RenderingInfo {
            flags: given.flags & !dropped,
            p_depth_attachment: if given.p_depth_attachment.is_null() {
                std::ptr::null()
            } else {
                &all[0]
            },
            p_stencil_attachment: if given.p_stencil_attachment.is_null() {
                std::ptr::null()
            } else {
                &all[1]
            },
            p_color_attachments: all[2..].as_ptr(),
            ..*given
        };
        Self { info, _attachments: all }
    }

    pub(super) fn call(&self) -> Call {
        Call::BeginRendering { pRenderingInfo: Pointer::to(&self.info) }
    }
}

/// Changes a copy of either kind of create info into that of a piece, which stays compatible with it.
/// Says whether it could.
macro_rules! make_piece {
    ($info:ident, $piece:expr, $has_stencil_layout:expr) => {{
        let own = $piece.is_own();
        let subpasses = array($info.p_subpasses, $info.subpass_count);
        let used = subpasses.iter().flat_map(|one| {
            let colours = [one.p_color_attachments, one.p_resolve_attachments].map(|all| array(all, one.color_attachment_count));
            colours.into_iter().flatten().chain(one.p_depth_stencil_attachment.as_ref())
        });
        (0..$info.attachment_count).all(|index| {
            let one = &mut *$info.p_attachments.add(index as usize).cast_mut();
            // In the layout in which it is drawn to, an instance begins and ends with no transition.
            let drawn = used.clone().find(|used| used.attachment == index).map(|used| used.layout);
            let drawn = drawn.filter(|&layout| !is_of_one_aspect(layout) || $has_stencil_layout(&*one));
            let between = drawn.unwrap_or(one.final_layout);
            keep(&mut one.load_op, &mut one.store_op, own);
            keep(&mut one.stencil_load_op, &mut one.stencil_store_op, own);
            one.initial_layout = if own.0 { one.initial_layout } else { between };
            one.final_layout = if own.1 { one.final_layout } else { between };
            !one.flags.contains(vk::AttachmentDescriptionFlags::MAY_ALIAS)
        })
    }};
}

fn is_of_one_aspect(layout: Layout) -> bool {
    matches!(
        layout,
        Layout::DEPTH_ATTACHMENT_OPTIMAL
            | Layout::DEPTH_READ_ONLY_OPTIMAL
            | Layout::STENCIL_ATTACHMENT_OPTIMAL
            | Layout::STENCIL_READ_ONLY_OPTIMAL
    )
}

/// Creates a piece of the render pass that `given` made, unless its attachments share memory.
unsafe fn create_piece(
    gpu: &Gpu,
    given: Pointer,
    piece: Piece,
) -> Result<Option<vk::RenderPass>, Reason> {
    type StencilLayout<'a> = vk::AttachmentDescriptionStencilLayout<'a>;
    let (mut copy, mut handle) = (DeepCopy::default(), vk::RenderPass::null());
    let (first, device) = (Pointer(copy.chain(given.0)), gpu.device.handle());
    let result = match gpu.create_render_pass2 {
        Some(create)
            if *first.get::<vk::StructureType>()
                == vk::StructureType::RENDER_PASS_CREATE_INFO_2 =>
        {
            let info = first.get::<vk::RenderPassCreateInfo2<'_>>();
            let chains = array(info.p_attachments, info.attachment_count)
                .iter()
                .flat_map(|one| links(one.p_next));
            for link in chains.filter(|&link| {
                (*link).s_type == StencilLayout::default().s_type && piece != Piece::First
            }) {
                let own = &mut *link.cast::<StencilLayout<'_>>();
                own.stencil_initial_layout = own.stencil_final_layout;
            }
            let has_own = |one: &vk::AttachmentDescription2<'_>| {
                find::<StencilLayout<'_>>(one.p_next).is_some()
            };
            make_piece!(info, piece, has_own)
                .then(|| create(device, info, std::ptr::null(), &mut handle))
        }
        _ => {
            let (info, create) = (
                first.get::<vk::RenderPassCreateInfo<'_>>(),
                gpu.device.fp_v1_0().create_render_pass,
            );
            make_piece!(info, piece, |_| false)
                .then(|| create(device, info, std::ptr::null(), &mut handle))
        }
    };
    result
        .map(|result| result.result_with_success(handle).map_err(failed("vkCreateRenderPass")))
        .transpose()
}

/// The pieces of each of a batch's render pass objects, if it can have any.
pub(super) struct Pieces(HashMap<vk::RenderPass, Option<Vec<vk::RenderPass>>>);

impl Pieces {
    pub(super) unsafe fn new(
        steps: &Steps<'_>,
        objects: &Objects,
        scratch: &mut Scratch<'_>,
    ) -> Result<Self, Reason> {
        let mut all = HashMap::new();
        for handle in steps
            .commands(0)
            .filter_map(|(_, command)| Some(begin_info(&command.call)?.render_pass))
        {
            let known = objects.render_pass(handle).filter(|_| !all.contains_key(&handle));
            let Some(given) = known.as_ref().and_then(|known| known.create_info.as_ref()) else {
                continue;
            };
            let pieces = PIECES.into_iter().map(|piece| {
                create_piece(scratch.gpu, given.first, piece)
                    .inspect(|&made| scratch.render_passes.extend(made))
            });
            all.insert(handle, pieces.collect::<Result<_, _>>()?);
        }
        Ok(Self(all))
    }

    /// The render pass that begins at a position, unless it must stay whole: multiview leaves bound
    /// state undefined in each instance, and transform feedback and queries cannot span several.
    pub(super) unsafe fn broken<'a>(
        &self,
        (gpu, handle): (&'a Gpu, vk::CommandBuffer),
        steps: &Steps<'a>,
        position: usize,
        objects: &Objects,
        queries: &QueryUses,
    ) -> Option<Broken<'a>> {
        let calls = steps.commands(position).map(|(_, command)| &command.call);
        let mut calls = calls.take_while(|call| !matches!(Boundary::of(call), Some(Boundary::End)));
        let begin = calls.next()?;
        let masks = view_masks(begin, objects);
        let spans_draws = |call: &Call| {
            matches!(
                call,
                Call::BeginTransformFeedbackEXT { .. } | Call::BeginTransformFeedback2EXT { .. }
            ) || matches!(queries.replayed(call), Some(Some(_)))
        };
        if masks.iter().any(|&mask| mask != 0) || calls.any(spans_draws) {
            return None;
        }
        let kind = match *begin {
            Call::BeginRendering { pRenderingInfo } => Kind::Dynamic(Box::new(
                PIECES.map(|piece| Rendering::new(pRenderingInfo.get(), piece)),
            )),
            _ => {
                let info = *begin_info(begin)?;
                Kind::Object {
                    info,
                    pieces: self.0.get(&info.render_pass)?.clone()?,
                    subpasses: masks.len(),
                }
            }
        };
        Some(Broken { gpu, handle, kind, subpass: 0, state: [None; 2] })
    }
}

enum Kind {
    Dynamic(Box<[Rendering; 3]>),
    Object { info: vk::RenderPassBeginInfo<'static>, pieces: Vec<vk::RenderPass>, subpasses: usize },
}

/// A render pass of the program's that is being recorded in pieces.
pub(super) struct Broken<'a> {
    gpu: &'a Gpu,
    handle: vk::CommandBuffer,
    kind: Kind,
    subpass: usize,
    /// The commands that set the locations and the indexes of attachments, which each instance resets.
    state: [Option<&'a Command>; 2],
}

impl<'a> Broken<'a> {
    pub(super) fn next_subpass(&mut self) {
        self.subpass += 1;
    }

    pub(super) fn set(&mut self, command: &'a Command) {
        self.state
            [usize::from(matches!(command.call, Call::SetRenderingAttachmentLocations { .. }))] =
            Some(command);
    }

    /// Records an instance, with what `record` records in the current subpass.
    pub(super) unsafe fn instance(&self, piece: Piece, record: impl FnOnce()) {
        let (gpu, handle, inline) = (self.gpu, self.handle, vk::SubpassContents::INLINE);
        match &self.kind {
            Kind::Dynamic(pieces) => {
                gpu.record(handle, pieces[piece as usize].call());
                self.state
                    .iter()
                    .flatten()
                    .for_each(|command| gpu.commands.record(handle, command));
                record();
                gpu.record(handle, Call::EndRendering {});
            }
            Kind::Object { info, pieces, subpasses } => {
                gpu.device.cmd_begin_render_pass(
                    handle,
                    &info.render_pass(pieces[piece as usize]),
                    inline,
                );
                (0..self.subpass).for_each(|_| gpu.device.cmd_next_subpass(handle, inline));
                record();
                (self.subpass + 1..*subpasses)
                    .for_each(|_| gpu.device.cmd_next_subpass(handle, inline));
                gpu.device.cmd_end_render_pass(handle);
            }
        }
    }
}
