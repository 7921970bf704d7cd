//! What a batch does to each subresource of the images that it uses, and so what must be put back.

use std::{collections::BTreeMap, ops::Range};

use ash::vk::{self, ImageLayout as Layout, ImageUsageFlags as Usage};

use super::{Reason, barriers::is_initial_layout};
use crate::state::{
    Objects,
    image::{Image, Shape},
    resources::{Backing, Resource},
    transitions::Transition,
};

/// The first thing that a command says of a subresource. Shaders may read it earlier, unseen.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FirstUse {
    None,
    KeepsContents,
    Discards { after_other_work: bool },
}

#[derive(Clone, Copy)]
struct Use {
    /// Its layouts before the batch, and after the commands so far.
    initial: Layout,
    current: Layout,
    first: FirstUse,
    is_written: bool,
    /// Whether it ever has a layout in which shaders can store to it.
    is_ever_general: bool,
}

struct ImageUse {
    image: Image,
    subresources: Vec<Use>,
    /// Whether another image has taken its memory since it was last used.
    is_superseded: bool,
    shares_with_buffer: bool,
}

/// What must be done to a subresource after a replay.
#[derive(Clone, Copy)]
pub(super) struct Undo {
    pub(super) subresource: usize,
    pub(super) initial: Layout,
    pub(super) last: Layout,
    pub(super) needs_contents: bool,
}

pub(super) struct ImageUses<'a> {
    objects: &'a Objects,
    all: BTreeMap<vk::Image, ImageUse>,
    /// Whether a command so far may have read images.
    pub(super) has_acted: bool,
    /// Whether a command changed an image that no hook saw made.
    has_unknown: bool,
    /// Whether a shader could reach an image that others may be writing meanwhile.
    has_shared: bool,
}

impl<'a> ImageUses<'a> {
    pub(super) fn new(objects: &'a Objects) -> Self {
        Self {
            objects,
            all: BTreeMap::new(),
            has_acted: false,
            has_unknown: false,
            has_shared: false,
        }
    }

    fn get(&mut self, handle: vk::Image) -> Option<&mut ImageUse> {
        if !self.all.contains_key(&handle) {
            let image = self.objects.image(handle, |image| image.clone())?;
            let subresources = (0..image.shape.subresource_count()).map(|index| {
                let initial = image.layouts.get(index).copied().unwrap_or(Layout::UNDEFINED);
                Use {
                    initial,
                    current: initial,
                    first: FirstUse::None,
                    is_written: false,
                    is_ever_general: initial == Layout::GENERAL,
                }
            });
            let subresources = subresources.collect();
            self.all.insert(
                handle,
                ImageUse { image, subresources, is_superseded: false, shares_with_buffer: false },
            );
        }
        self.all.get_mut(&handle)
    }

    fn for_each(
        &mut self,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
        mut act: impl FnMut(&mut Use),
    ) {
        match self.get(image) {
            Some(one) => one
                .image
                .shape
                .subresources(range)
                .flatten()
                .for_each(|index| act(&mut one.subresources[index])),
            None => self.has_unknown = true,
        }
    }

    pub(super) fn is_unused(&mut self, transition: &Transition) -> bool {
        let mut is_unused = true;
        self.for_each(transition.image, transition.range, |one| {
            is_unused &= one.first == FirstUse::None
        });
        is_unused
    }

    /// One that `is_one_time` is made before the snapshot. A render pass also `writes`.
    pub(super) fn transition(
        &mut self,
        Transition { image, range, old, new, .. }: Transition,
        is_one_time: bool,
        writes: bool,
    ) {
        // With two equal layouts, a barrier may name any. It counts only if nothing else has named one.
        if old == new && !writes && !is_one_time {
            return self.for_each(image, range, |one| {
                if one.current == Layout::UNDEFINED && one.first == FirstUse::None {
                    (one.initial, one.current) = (new, new);
                    one.is_ever_general = new == Layout::GENERAL;
                }
            });
        }
        let (old, after_other_work) = (if is_one_time { new } else { old }, self.has_acted);
        self.for_each(image, range, |one| {
            match (one.first, old) {
                (FirstUse::None, Layout::UNDEFINED) => {
                    one.first = FirstUse::Discards { after_other_work }
                }
                (FirstUse::None, _) => (one.first, one.initial) = (FirstUse::KeepsContents, old),
                _ => {}
            }
            one.is_written |= writes || old == Layout::UNDEFINED;
            one.is_ever_general |= old == Layout::GENERAL || new == Layout::GENERAL;
            one.current = new;
        });
    }

    /// The `layout` that a command names counts only where no barrier has named one, since several mean the same.
    pub(super) fn write(
        &mut self,
        image: vk::Image,
        layout: Layout,
        range: vk::ImageSubresourceRange,
    ) {
        self.for_each(image, range, |one| {
            if one.first == FirstUse::None {
                one.first = FirstUse::KeepsContents;
                if one.initial == Layout::UNDEFINED {
                    (one.initial, one.current) = (layout, layout);
                }
            }
            one.is_written = true;
        });
    }

    pub(super) fn write_layers(
        &mut self,
        image: vk::Image,
        layout: Layout,
        part: vk::ImageSubresourceLayers,
    ) {
        let vk::ImageSubresourceLayers {
            aspect_mask,
            mip_level: base_mip_level,
            base_array_layer,
            layer_count,
        } = part;
        let range = vk::ImageSubresourceRange {
            aspect_mask,
            base_mip_level,
            level_count: 1,
            base_array_layer,
            layer_count,
        };
        self.write(image, layout, range);
    }

    /// Follows all commands. A shader may store to this range of an image, or to all of it.
    /// If it `is_one_of_many` that the shader could choose, it may just as well be in other hands.
    pub(super) fn may_store(
        &mut self,
        handle: vk::Image,
        range: Option<vk::ImageSubresourceRange>,
        is_one_of_many: bool,
    ) {
        let can_store = |image: &mut Image| {
            image.shape.usage.contains(Usage::STORAGE) && image.backing != Backing::None
        };
        if self.objects.image(handle, can_store) == Some(true) {
            if is_one_of_many && !self.all.contains_key(&handle) {
                if self.objects.image(handle, |image| image.is_released) == Some(true) {
                    return;
                }
                self.has_shared |= self.is_shared(handle);
            }
            let all =
                vk::ImageSubresourceRange::default().aspect_mask(!vk::ImageAspectFlags::empty());
            let all = all.level_count(u32::MAX).layer_count(u32::MAX);
            self.for_each(handle, range.unwrap_or(all), |one| {
                one.is_written |= one.is_ever_general
            });
        }
    }

    /// Whether something other than the device's queues can write an image that shaders can store to.
    fn is_shared(&self, handle: vk::Image) -> bool {
        let place = self.objects.image(handle, |image| match image.backing {
            Backing::Memory(memory, _) if image.layouts.contains(&Layout::GENERAL) => {
                Some((memory, image.shape.tiling == vk::ImageTiling::LINEAR))
            }
            _ => None,
        });
        place.flatten().is_some_and(|(memory, is_linear)| {
            self.objects.memory(memory, |one| one.is_external || (one.is_mapped && is_linear))
                == Some(true)
        })
    }

    /// Adds the images in the memory of those that are written, and returns the bytes of such buffers.
    pub(super) fn find_aliases(&mut self) -> Vec<(vk::Buffer, Range<u64>)> {
        let (objects, mut buffers) = (self.objects, Vec::new());
        let overlapping = |handle, one: &ImageUse| match &one.image.backing {
            Backing::Memory(memory, bytes) => {
                (bytes.clone(), objects.overlapping(Resource::Image(handle), *memory, bytes))
            }
            _ => Default::default(),
        };
        let written =
            self.all.iter().filter(|(_, one)| one.subresources.iter().any(|one| one.is_written));
        let mut pending: Vec<_> = written.map(|(&handle, _)| (handle, true)).collect();
        while let Some((handle, is_written)) = pending.pop() {
            let Some(one) = self.get(handle) else { continue };
            let (bytes, others) = overlapping(handle, one);
            for (other, its) in others {
                match other {
                    Resource::Image(other) => {
                        one.is_superseded |= objects.image(other, |other| other.discarded_at)
                            > Some(one.image.discarded_at);
                        pending.extend(is_written.then_some((other, false)));
                    }
                    Resource::Buffer(buffer) => {
                        one.shares_with_buffer = true;
                        let shared = bytes.start.saturating_sub(its.start)
                            ..bytes.end.min(its.end) - its.start;
                        buffers.extend(is_written.then_some((buffer, shared)));
                    }
                }
            }
            one.subresources.iter_mut().for_each(|one| one.is_written |= !is_written);
        }
        buffers
    }

    /// An image that the batch leaves ready to be presented.
    pub(super) fn presented(&self) -> Option<vk::Image> {
        let is_ready =
            |one: &Use| one.current == Layout::PRESENT_SRC_KHR && one.first != FirstUse::None;
        let ready =
            self.all.iter().filter(|(_, one)| one.subresources.first().is_some_and(is_ready));
        ready.max_by_key(|(_, one)| one.image.shape.extent.width).map(|(&handle, _)| handle)
    }

    /// For each image that needs any, what must be put back.
    pub(super) fn undoing(&self) -> Result<Vec<(vk::Image, Shape, Vec<Undo>)>, Reason> {
        if self.has_unknown {
            return Err("it changes an image that gpa did not see created".into());
        }
        if self.has_shared {
            return Err(
                "its shaders can reach an image that is shared with the host or another API".into(),
            );
        }
        let all =
            self.all.iter().map(|(&handle, one)| Ok((handle, one.image.shape, one.undoing()?)));
        all.filter(|one| !matches!(one, Ok((.., undo)) if undo.is_empty())).collect()
    }
}

impl ImageUse {
    fn undoing(&self) -> Result<Vec<Undo>, Reason> {
        let shape = &self.image.shape;
        let only_written = Usage::COLOR_ATTACHMENT
            | Usage::DEPTH_STENCIL_ATTACHMENT
            | Usage::INPUT_ATTACHMENT
            | Usage::TRANSIENT_ATTACHMENT
            | Usage::TRANSFER_DST;
        let is_surely_in_use =
            self.subresources.iter().any(|one| one.first == FirstUse::KeepsContents);
        let may_be_in_use = is_surely_in_use || !self.is_superseded;
        let has_contents = |one: &Use| match one.first {
            FirstUse::KeepsContents => true,
            _ if one.initial == Layout::UNDEFINED || !may_be_in_use => false,
            FirstUse::None => true,
            FirstUse::Discards { after_other_work } => {
                let is_readable =
                    one.initial != Layout::PRESENT_SRC_KHR && !is_initial_layout(one.initial);
                after_other_work && is_readable && !only_written.contains(shape.usage)
            }
        };
        // Depth and stencil change their layouts together, unless the program keeps them apart.
        let (count, per_aspect) = (self.subresources.len(), (shape.levels * shape.layers) as usize);
        let in_all_aspects = |index: usize| {
            (index % per_aspect..count).step_by(per_aspect).map(|at| &self.subresources[at])
        };
        let mut undoing = Vec::new();
        for (subresource, one) in self.subresources.iter().enumerate() {
            let is_changed = |one: &Use| one.is_written && has_contents(one);
            let needs_contents =
                one.initial != Layout::UNDEFINED && in_all_aspects(subresource).any(is_changed);
            if needs_contents || (has_contents(one) && one.current != one.initial) {
                undoing.push(Undo {
                    subresource,
                    initial: one.initial,
                    last: one.current,
                    needs_contents,
                });
            }
        }
        let copies = undoing.iter().any(|one| one.needs_contents);
        // Reading an image whose memory holds other data could change that.
        let is_doubtful =
            self.shares_with_buffer && !is_surely_in_use && shape.tiling != vk::ImageTiling::LINEAR;
        Err(match () {
            _ if undoing.iter().any(|one| is_initial_layout(one.initial)) => {
                "it ends the initial layout of an image outside a barrier"
            }
            _ if copies && !self.image.is_copyable => "it changes an image that cannot be copied",
            _ if copies && is_doubtful => {
                "an image shares its memory with a buffer, and either may hold data"
            }
            _ => return Ok(undoing),
        }
        .into())
    }
}
