//! A device's objects, each known from its creation to its destruction.

use std::{collections::BTreeSet, sync::Arc};

use ash::vk::{self, Handle};
use dashmap::DashMap;

use super::{
    Name, RenderPassInfo,
    descriptors::{DescriptorSet, PipelineLayout, SetLayout, Template},
    image::Image,
    resources::{Buffer, Memory},
    shaders::Shaders,
    timelines::Timelines,
    transitions::Waiting,
};

/// What the layer must know of an object, besides its name.
pub(crate) enum Details {
    Memory(Memory),
    Buffer(Buffer),
    /// A buffer view or an acceleration structure. The size may be `VK_WHOLE_SIZE`.
    BufferPart {
        buffer: vk::Buffer,
        offset: u64,
        size: u64,
    },
    Image(Box<Image>),
    ImageView {
        image: vk::Image,
        range: vk::ImageSubresourceRange,
    },
    /// A shader module, shader object or pipeline.
    Shaders(Shaders),
    PipelineLayout(Arc<PipelineLayout>),
    SetLayout(Arc<SetLayout>),
    /// With those of its sets that are kept.
    DescriptorPool(BTreeSet<vk::DescriptorSet>),
    DescriptorSet(DescriptorSet),
    Template(Arc<Template>),
    RenderPass(Arc<RenderPassInfo>),
    /// An imageless one has no attachments.
    Framebuffer {
        layers: u32,
        attachments: Vec<vk::ImageView>,
    },
    QueryPool {
        query_type: vk::QueryType,
        count: u32,
        statistics: vk::QueryPipelineStatisticFlags,
    },
    CommandPool {
        family: u32,
        flags: vk::CommandPoolCreateFlags,
    },
    /// Each of its `images` begins as `image`.
    Swapchain {
        window: u32,
        image: Box<Image>,
        images: Vec<vk::Image>,
    },
}

struct Object {
    name: Name,
    details: Details,
}

pub(crate) type Key = (vk::ObjectType, u64);

pub(crate) fn key<H: Handle>(handle: H) -> Key {
    (H::TYPE, handle.as_raw())
}

#[derive(Default)]
pub(crate) struct Objects {
    all: DashMap<Key, Object>,
    /// Whether it follows the descriptors of textures.
    pub(super) keeps_textures: bool,
    pub(crate) timelines: Timelines,
    pub(super) waiting: Waiting,
    /// The code behind each identifier, which stays valid when its module is gone.
    pub(super) module_identifiers: DashMap<Vec<u8>, Shaders>,
}

impl Objects {
    pub(crate) fn new(keeps_textures: bool) -> Self {
        Self { keeps_textures, ..Self::default() }
    }

    pub(crate) fn insert(&self, handle: impl Handle, details: Details) {
        self.all.insert(key(handle), Object { name: Name::default(), details });
    }

    /// Call it before the object is destroyed, since its handle may then be used again at once.
    pub(crate) fn remove(&self, handle: impl Handle) -> Option<Details> {
        let ((_, handle), Object { details, .. }) = self.all.remove(&key(handle))?;
        self.unbind(handle, &details);
        if let Details::Swapchain { images, .. } = &details {
            images.iter().for_each(|&image| _ = self.remove(image));
        }
        Some(details)
    }

    /// Precedes the destruction of the device, which some of them still need.
    pub(crate) fn clear(&self) {
        self.all.clear();
    }

    #[cfg(test)]
    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    /// What `read` finds in an object's details.
    pub(crate) fn get<T>(
        &self,
        handle: impl Handle,
        read: impl FnOnce(&Details) -> Option<T>,
    ) -> Option<T> {
        read(&self.all.get(&key(handle))?.details)
    }

    /// As [`get`](Self::get), to change them. Neither may be called again from inside.
    pub(crate) fn change<T>(
        &self,
        handle: impl Handle,
        change: impl FnOnce(&mut Details) -> Option<T>,
    ) -> Option<T> {
        change(&mut self.all.get_mut(&key(handle))?.details)
    }

    /// What `read` finds in each object, which it is given with the handle.
    pub(crate) fn find_all<T>(&self, read: impl Fn(u64, &Details) -> Option<T>) -> Vec<T> {
        self.all.iter().filter_map(|object| read(object.key().1, &object.details)).collect()
    }

    pub(crate) fn name(&self, object: Key) -> Option<Name> {
        Some(self.all.get(&object)?.name.clone())
    }

    /// Names of other objects than those kept here are never shown, and so are dropped.
    pub(crate) fn set_name(&self, object_type: vk::ObjectType, handle: u64, text: &str) {
        if let Some(mut object) = self.all.get_mut(&(object_type, handle)) {
            object.name.set(text);
        }
    }

    /// The hash of a module, shader object or pipeline, and its name.
    pub(crate) fn hash_and_name(&self, handle: impl Handle) -> (Option<u64>, Option<Name>) {
        match self.all.get(&key(handle)).as_deref() {
            Some(Object { name, details: Details::Shaders(shaders) }) => {
                (shaders.hash, Some(name.clone()))
            }
            _ => (None, None),
        }
    }

    /// No call creates or destroys these, so they come and go with their swapchain.
    pub(crate) fn add_swapchain_images(&self, swapchain: vk::SwapchainKHR, all: &[vk::Image]) {
        let mut new = all.to_vec();
        let image = self.change(swapchain, |details| match details {
            Details::Swapchain { image, images, .. } => {
                new.retain(|image| !images.contains(image));
                images.extend(&new);
                Some(image.clone())
            }
            _ => None,
        });
        let Some(image) = image else { return };
        new.into_iter().for_each(|handle| self.insert(handle, Details::Image(image.clone())));
    }
}
