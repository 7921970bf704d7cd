//! What a render pass draws to.

use ash::vk::{self, AttachmentStoreOp as Store, ImageLayout as Layout};

use crate::{
    call::Call,
    chain::array,
    state::{Objects, image::Shape},
};

/// One layer of one level of an image, in the layout that it has when it is read.
#[derive(Clone, Copy)]
pub(super) struct Surface {
    pub(super) image: vk::Image,
    pub(super) shape: Shape,
    pub(super) level: u32,
    pub(super) layer: u32,
    pub(super) layout: Layout,
    pub(super) is_copyable: bool,
}

impl Surface {
    pub(super) fn of_image(objects: &Objects, image: vk::Image, layout: Layout) -> Option<Self> {
        let (shape, is_copyable) = objects.image(image, |own| (own.shape, own.is_copyable))?;
        Some(Self { image, shape, level: 0, layer: 0, layout, is_copyable })
    }

    pub(super) fn of_view(objects: &Objects, view: vk::ImageView, layout: Layout) -> Option<Self> {
        let (image, range) = objects.view(view)?;
        Some(Self {
            level: range.base_mip_level,
            layer: range.base_array_layer,
            ..Self::of_image(objects, image, layout)?
        })
    }

    pub(super) fn size(&self) -> vk::Extent2D {
        let [width, height] = [self.shape.extent.width, self.shape.extent.height]
            .map(|side| side.unbounded_shr(self.level).max(1));
        vk::Extent2D { width, height }
    }

    pub(super) fn is_colour(&self) -> bool {
        self.shape.aspects() == [vk::ImageAspectFlags::COLOR]
    }
}

pub(super) struct Attachment {
    /// As the render pass leaves it.
    pub(super) surface: Surface,
    pub(super) is_stored: bool,
    /// Whether it gets the resolved samples of another.
    pub(super) is_resolve: bool,
}

#[derive(Default)]
pub(super) struct Targets {
    pub(super) area: vk::Rect2D,
    /// Of a render pass object, those of later subpasses come first.
    pub(super) attachments: Vec<Attachment>,
}

/// For either kind of create info, the attachments that are drawn or resolved to: each one's index, and
/// the other two fields of an [`Attachment`].
macro_rules! used {
    ($info:expr) => {{
        let all = array($info.p_attachments, $info.attachment_count);
        Vec::from_iter(array($info.p_subpasses, $info.subpass_count).iter().rev().flat_map(|one| {
            let [drawn, resolved] = [one.p_color_attachments, one.p_resolve_attachments]
                .map(|all| array(all, one.color_attachment_count));
            let drawn = drawn
                .iter()
                .chain(one.p_depth_stencil_attachment.as_ref())
                .map(|used| (used, false));
            drawn.chain(resolved.iter().map(|used| (used, true))).filter_map(
                |(used, is_resolve)| {
                    let index = used.attachment as usize;
                    Some((index, all.get(index)?.store_op != Store::DONT_CARE, is_resolve))
                },
            )
        }))
    }};
}

impl Targets {
    /// Those of the render pass that a command begins.
    pub(super) unsafe fn of(call: &Call, objects: &Objects) -> Self {
        match *call {
            Call::BeginRendering { pRenderingInfo } => {
                Self::of_rendering(pRenderingInfo.get(), objects)
            }
            Call::BeginRenderPass { pRenderPassBegin, .. }
            | Call::BeginRenderPass2 { pRenderPassBegin, .. } => {
                Self::of_object(pRenderPassBegin.get(), objects)
            }
            _ => Self::default(),
        }
    }

    unsafe fn of_rendering(info: &vk::RenderingInfo<'_>, objects: &Objects) -> Self {
        // A replay stores a suspended one's attachments, and does not resolve them yet.
        let suspends = info.flags.contains(vk::RenderingFlags::SUSPENDING);
        let all = array(info.p_color_attachments, info.color_attachment_count)
            .iter()
            .chain(info.p_depth_attachment.as_ref());
        let attachments = all.flat_map(|one| {
            let drawn = Surface::of_view(objects, one.image_view, one.image_layout);
            let resolves = !one.resolve_mode.is_empty() && !suspends;
            let resolved =
                Surface::of_view(objects, one.resolve_image_view, one.resolve_image_layout)
                    .filter(|_| resolves);
            let drawn = drawn.map(|surface| Attachment {
                surface,
                is_stored: suspends || one.store_op != Store::DONT_CARE,
                is_resolve: false,
            });
            drawn.into_iter().chain(resolved.map(|surface| Attachment {
                surface,
                is_stored: true,
                is_resolve: true,
            }))
        });
        Self { area: info.render_area, attachments: attachments.collect() }
    }

    unsafe fn of_object(info: &vk::RenderPassBeginInfo<'_>, objects: &Objects) -> Self {
        let (known, views) =
            (objects.render_pass(info.render_pass).unwrap_or_default(), objects.attachments(info));
        let mut used = match known.create_info.as_ref().map(|own| own.first) {
            Some(first)
                if *first.get::<vk::StructureType>()
                    == vk::StructureType::RENDER_PASS_CREATE_INFO_2 =>
            {
                used!(first.get::<vk::RenderPassCreateInfo2<'_>>())
            }
            Some(first) => used!(first.get::<vk::RenderPassCreateInfo<'_>>()),
            None => Vec::new(),
        };
        let mut seen = std::collections::HashSet::new();
        used.retain(|&(index, ..)| seen.insert(index));
        let attachment = |(index, is_stored, is_resolve): (usize, _, _)| {
            let (view, layouts) = views.get(index)?;
            Some(Attachment {
                surface: Surface::of_view(objects, *view, layouts.main[1])?,
                is_stored,
                is_resolve,
            })
        };
        Self {
            area: info.render_area,
            attachments: used.into_iter().filter_map(attachment).collect(),
        }
    }

    /// Those that can be shown, the most telling first: colour before depth, and resolved before not.
    pub(super) fn to_show(&self) -> Vec<Surface> {
        let mut all = Vec::from_iter(
            self.attachments.iter().filter(|one| one.is_stored).map(|one| one.surface),
        );
        all.sort_by_key(|one| (!one.is_colour(), one.shape.samples.as_raw()));
        all
    }
}
