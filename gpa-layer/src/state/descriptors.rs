//! What the storage descriptors of each set point at, since shaders can write through no others. Under
//! `--explain`, the same for textures.

use std::{
    collections::BTreeMap,
    ffi::c_void,
    ops::Range,
    sync::{Arc, OnceLock},
};

use ash::vk::{self, DescriptorType as Type};

use super::{Details, Objects};
use crate::chain::array;

/// What a descriptor lets a shader write, or sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    /// The size may be `VK_WHOLE_SIZE`.
    Buffer {
        buffer: vk::Buffer,
        offset: u64,
        size: u64,
    },
    Image(vk::ImageView),
    TexelBuffer(vk::BufferView),
    Texture(vk::ImageView),
}

impl Target {
    /// What each descriptor of a write points at, if it is of a kind that is kept.
    unsafe fn all_of(write: &vk::WriteDescriptorSet<'_>) -> impl Iterator<Item = Option<Self>> {
        (0..write.descriptor_count as usize).map(|index| match write.descriptor_type {
            Type::STORAGE_BUFFER | Type::STORAGE_BUFFER_DYNAMIC => {
                let vk::DescriptorBufferInfo { buffer, offset, range } =
                    write.p_buffer_info.add(index).read_unaligned();
                Some(Self::Buffer { buffer, offset, size: range })
            }
            Type::STORAGE_IMAGE => {
                Some(Self::Image(write.p_image_info.add(index).read_unaligned().image_view))
            }
            Type::STORAGE_TEXEL_BUFFER => {
                Some(Self::TexelBuffer(write.p_texel_buffer_view.add(index).read_unaligned()))
            }
            Type::SAMPLED_IMAGE | Type::COMBINED_IMAGE_SAMPLER => {
                Some(Self::Texture(write.p_image_info.add(index).read_unaligned().image_view))
            }
            _ => None,
        })
    }
}

/// A binding that can hold descriptors which are kept.
#[derive(PartialEq, Eq)]
pub(crate) struct KeptBinding {
    pub(crate) number: u32,
    /// Its descriptors' numbers. A write that is too long for one binding goes on in the next.
    pub(crate) slots: Range<u64>,
    /// If it is dynamic, the position of its first offset among those of the set.
    pub(crate) first_offset: Option<u32>,
}

/// A program may destroy a layout or a render pass while command buffers or pipelines that it made
/// with it live on. The layer's copies of those need it, so it goes when the last of them does.
#[derive(Default)]
pub(crate) struct Destruction(OnceLock<Box<dyn Fn() + Send + Sync>>);

impl Destruction {
    pub(crate) fn request(&self, destroy: impl Fn() + Send + Sync + 'static) {
        self.0.get_or_init(|| Box::new(destroy));
    }
}

impl Drop for Destruction {
    fn drop(&mut self) {
        self.0.get().inspect(|destroy| destroy());
    }
}

pub(crate) struct PipelineLayout {
    pub(crate) destruction: Destruction,
    pub(crate) sets: Vec<Option<Arc<SetLayout>>>,
}

#[derive(Default)]
pub(crate) struct SetLayout {
    pub(crate) destruction: Destruction,
    /// Sorted by number.
    pub(crate) bindings: Vec<KeptBinding>,
    /// How many dynamic offsets it takes.
    pub(crate) offsets: u32,
}

impl SetLayout {
    pub(crate) unsafe fn new(
        info: &vk::DescriptorSetLayoutCreateInfo<'_>,
        objects: &Objects,
    ) -> Self {
        let mut all = array(info.p_bindings, info.binding_count).to_vec();
        all.sort_by_key(|binding| binding.binding);
        let (mut layout, mut slot) = (Self::default(), 0);
        for binding in all {
            let (kind, count) = (binding.descriptor_type, binding.descriptor_count);
            if objects.keeps(kind) || kind == Type::MUTABLE_EXT {
                let first_offset = (kind == Type::STORAGE_BUFFER_DYNAMIC).then_some(layout.offsets);
                let slots = slot..slot + u64::from(count);
                slot = slots.end;
                layout.bindings.push(KeptBinding { number: binding.binding, slots, first_offset });
            }
            if matches!(kind, Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC) {
                layout.offsets += count;
            }
        }
        layout
    }

    fn slot(&self, binding: u32, element: u32) -> Option<u64> {
        let position = self.bindings.binary_search_by_key(&binding, |one| one.number).ok()?;
        Some(self.bindings[position].slots.start + u64::from(element))
    }
}

pub(crate) struct DescriptorSet {
    pub(crate) layout: Arc<SetLayout>,
    /// By slot. An entry may be stale: its object destroyed, and its handle used again.
    pub(crate) targets: BTreeMap<u64, Target>,
    /// Whether it may hold descriptors that the program wrote through a mapping, unseen.
    pub(crate) is_opaque: bool,
}

impl DescriptorSet {
    pub(crate) fn new(layout: Arc<SetLayout>) -> Self {
        Self { layout, targets: BTreeMap::new(), is_opaque: false }
    }

    /// A mutable descriptor that stops being one for storage keeps its target, which only saves more.
    pub(crate) unsafe fn write(&mut self, write: &vk::WriteDescriptorSet<'_>) {
        if let Some(first) = self.layout.slot(write.dst_binding, write.dst_array_element) {
            self.targets.extend((first..).zip(Target::all_of(write).flatten()));
        }
    }
}

/// A `VkDescriptorUpdateTemplate`.
pub(crate) struct Template {
    pub(crate) bind_point: vk::PipelineBindPoint,
    entries: Vec<vk::DescriptorUpdateTemplateEntry>,
}

impl Template {
    pub(crate) unsafe fn new(info: &vk::DescriptorUpdateTemplateCreateInfo<'_>) -> Self {
        let entries = array(info.p_descriptor_update_entries, info.descriptor_update_entry_count);
        Self { bind_point: info.pipeline_bind_point, entries: entries.to_vec() }
    }

    pub(crate) fn has_kept(&self, objects: &Objects) -> bool {
        self.entries.iter().any(|entry| objects.keeps(entry.descriptor_type))
    }

    /// A write for each descriptor in `data`, and where that lies. They name no set.
    pub(crate) fn writes(
        &self,
        data: *const c_void,
    ) -> impl Iterator<Item = (vk::WriteDescriptorSet<'static>, *const c_void)> {
        let entries = self.entries.iter();
        entries.filter(|entry| entry.descriptor_type != Type::INLINE_UNIFORM_BLOCK).flat_map(
            move |entry| {
                (0..entry.descriptor_count).map(move |index| {
                    // Some programs give null data, and addresses as offsets.
                    let place =
                        data.wrapping_byte_add(entry.offset + index as usize * entry.stride);
                    let write = vk::WriteDescriptorSet {
                        dst_binding: entry.dst_binding,
                        dst_array_element: entry.dst_array_element + index,
                        descriptor_count: 1,
                        descriptor_type: entry.descriptor_type,
                        p_image_info: place.cast(),
                        p_buffer_info: place.cast(),
                        p_texel_buffer_view: place.cast(),
                        ..Default::default()
                    };
                    (write, place)
                })
            },
        )
    }
}

impl Objects {
    /// Whether descriptors of this type are followed.
    fn keeps(&self, kind: Type) -> bool {
        match kind {
            Type::STORAGE_BUFFER
            | Type::STORAGE_BUFFER_DYNAMIC
            | Type::STORAGE_IMAGE
            | Type::STORAGE_TEXEL_BUFFER => true,
            Type::SAMPLED_IMAGE | Type::COMBINED_IMAGE_SAMPLER => self.keeps_textures,
            _ => false,
        }
    }

    pub(crate) fn template(&self, handle: vk::DescriptorUpdateTemplate) -> Option<Arc<Template>> {
        self.get(handle, |details| match details {
            Details::Template(template) => Some(template.clone()),
            _ => None,
        })
    }

    pub(crate) fn set_layout(&self, handle: vk::DescriptorSetLayout) -> Option<Arc<SetLayout>> {
        self.get(handle, |details| match details {
            Details::SetLayout(layout) => Some(layout.clone()),
            _ => None,
        })
    }

    pub(crate) fn pipeline_layout(
        &self,
        handle: vk::PipelineLayout,
    ) -> Option<Arc<PipelineLayout>> {
        self.get(handle, |details| match details {
            Details::PipelineLayout(layout) => Some(layout.clone()),
            _ => None,
        })
    }

    pub(crate) fn descriptor_set<T>(
        &self,
        handle: vk::DescriptorSet,
        act: impl FnOnce(&mut DescriptorSet) -> T,
    ) -> Option<T> {
        self.change(handle, |details| match details {
            Details::DescriptorSet(set) => Some(act(set)),
            _ => None,
        })
    }

    /// Sets without such bindings or dynamic offsets are not kept.
    pub(crate) unsafe fn add_descriptor_sets(
        &self,
        info: &vk::DescriptorSetAllocateInfo<'_>,
        sets: &[vk::DescriptorSet],
    ) {
        for (&layout, &set) in array(info.p_set_layouts, info.descriptor_set_count).iter().zip(sets)
        {
            let layout = self.set_layout(layout);
            if let Some(layout) = layout.filter(|one| one.offsets > 0 || !one.bindings.is_empty()) {
                self.insert(set, Details::DescriptorSet(DescriptorSet::new(layout)));
                self.descriptor_pool(info.descriptor_pool, |all| all.insert(set));
            }
        }
    }

    /// Frees these sets of a pool, or all.
    pub(crate) fn free_descriptor_sets(
        &self,
        pool: vk::DescriptorPool,
        sets: Option<&[vk::DescriptorSet]>,
    ) {
        let freed = self.descriptor_pool(pool, |all| match sets {
            Some(sets) => sets.iter().filter_map(|set| all.take(set)).collect(),
            None => std::mem::take(all),
        });
        freed.into_iter().flatten().for_each(|set| _ = self.remove(set));
    }

    fn descriptor_pool<T>(
        &self,
        pool: vk::DescriptorPool,
        act: impl FnOnce(&mut std::collections::BTreeSet<vk::DescriptorSet>) -> T,
    ) -> Option<T> {
        self.change(pool, |details| match details {
            Details::DescriptorPool(sets) => Some(act(sets)),
            _ => None,
        })
    }

    pub(crate) unsafe fn write_descriptors(
        &self,
        set: vk::DescriptorSet,
        write: &vk::WriteDescriptorSet<'_>,
    ) {
        if self.keeps(write.descriptor_type) {
            self.descriptor_set(set, |set| set.write(write));
        }
    }

    pub(crate) fn copy_descriptors(&self, copy: &vk::CopyDescriptorSet<'_>) {
        let copied = self.descriptor_set(copy.src_set, |set| {
            let first = set.layout.slot(copy.src_binding, copy.src_array_element)?;
            let targets = set.targets.range(first..first + u64::from(copy.descriptor_count));
            let targets: Vec<_> = targets.map(|(slot, target)| (slot - first, *target)).collect();
            Some((targets, set.is_opaque))
        });
        let Some((copied, is_opaque)) = copied.flatten() else { return };
        self.descriptor_set(copy.dst_set, |set| {
            let first = set.layout.slot(copy.dst_binding, copy.dst_array_element)?;
            set.is_opaque |= is_opaque;
            set.targets.extend(copied.into_iter().map(|(index, target)| (first + index, target)));
            Some(())
        });
    }
}
