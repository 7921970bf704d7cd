//! A device's objects, each known from its creation to its destruction.

use ash::vk::{self, Handle};
use dashmap::DashMap;

use super::{Name, RenderPassInfo};

/// What the layer must know of an object, besides its name.
pub(crate) enum Details {
    Buffer,
    /// A shader module, shader object or pipeline, with the hash of its shaders if they are known.
    Shaders(Option<u64>),
    RenderPass(RenderPassInfo),
    Framebuffer {
        layers: u32,
    },
    Image {
        samples: u32,
    },
    ImageView {
        image: vk::Image,
    },
    QueryPool(vk::QueryType),
    CommandPool {
        family: u32,
        flags: vk::CommandPoolCreateFlags,
    },
    /// The highest values that submitted work waits for and signals.
    Timeline {
        awaited: u64,
        signalled: u64,
    },
    Swapchain {
        window: u32,
        images: Vec<vk::Image>,
    },
}

struct Object {
    name: Name,
    details: Details,
}

type Key = (vk::ObjectType, u64);

fn key<H: Handle>(handle: H) -> Key {
    (H::TYPE, handle.as_raw())
}

#[derive(Default)]
pub(crate) struct Objects {
    all: DashMap<Key, Object>,
    /// The hash of the code behind each identifier, which stays valid when its module is gone.
    pub(super) module_identifiers: DashMap<Vec<u8>, u64>,
}

impl Objects {
    pub(crate) fn insert(&self, handle: impl Handle, details: Details) {
        self.all.insert(key(handle), Object { name: Name::default(), details });
    }

    /// Call it before the object is destroyed, since its handle may then be used again at once.
    pub(crate) fn remove(&self, handle: impl Handle) -> Option<Details> {
        let (_, Object { details, .. }) = self.all.remove(&key(handle))?;
        if let Details::Swapchain { images, .. } = &details {
            images.iter().for_each(|&image| _ = self.remove(image));
        }
        Some(details)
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

    pub(crate) fn name(&self, handle: impl Handle) -> Option<Name> {
        Some(self.all.get(&key(handle))?.name.clone())
    }

    /// Names of other objects than those kept here are never shown, and so are dropped.
    pub(crate) fn set_name(&self, object_type: vk::ObjectType, handle: u64, text: &str) {
        if let Some(mut object) = self.all.get_mut(&(object_type, handle)) {
            object.name.set(text);
        }
    }

    /// The hash of a module, shader object or pipeline, and its name.
    pub(crate) fn shaders(&self, handle: impl Handle) -> (Option<u64>, Option<Name>) {
        match self.all.get(&key(handle)).as_deref() {
            Some(Object { name, details: Details::Shaders(hash) }) => (*hash, Some(name.clone())),
            _ => (None, None),
        }
    }

    /// No call creates or destroys these, so they come and go with their swapchain.
    pub(crate) fn add_swapchain_images(&self, swapchain: vk::SwapchainKHR, all: &[vk::Image]) {
        let mut new = all.to_vec();
        match self.all.get_mut(&key(swapchain)).as_deref_mut() {
            Some(Object { details: Details::Swapchain { images, .. }, .. }) => {
                new.retain(|image| !images.contains(image));
                images.extend(&new);
            }
            _ => return,
        }
        new.into_iter().for_each(|image| self.insert(image, Details::Image { samples: 1 }));
    }

    /// Notes the values that submitted work waits for and signals. Binary semaphores are ignored.
    pub(crate) fn use_semaphore(&self, semaphore: vk::Semaphore, wait: u64, signal: u64) {
        if let Some(Object { details: Details::Timeline { awaited, signalled }, .. }) =
            self.all.get_mut(&key(semaphore)).as_deref_mut()
        {
            (*awaited, *signalled) = (wait.max(*awaited), signal.max(*signalled));
        }
    }

    /// Whether submitted work waits for a value that only the program can still signal.
    /// `value` reads a timeline semaphore, which is not destroyed meanwhile.
    pub(crate) fn awaits_program(&self, value: impl Fn(vk::Semaphore) -> Option<u64>) -> bool {
        self.all.iter().any(|object| match object.details {
            Details::Timeline { awaited, signalled } if awaited > signalled => {
                value(vk::Semaphore::from_raw(object.key().1)).is_some_and(|now| now < awaited)
            }
            _ => false,
        })
    }
}
