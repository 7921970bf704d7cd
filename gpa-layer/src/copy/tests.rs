#![allow(clippy::undocumented_unsafe_blocks)]

use ash::vk::{Handle, TaggedStructure};

use super::*;
use crate::chain::{array, find, links};

const UNKNOWN: vk::StructureType = vk::StructureType::from_raw(1_999_999_000);

fn address<T>(structure: &T) -> *const c_void {
    ptr::from_ref(structure).cast()
}

#[test]
fn sizes_agree_with_ashs() {
    fn check<T: TaggedStructure>() {
        let size = layout_of(T::STRUCTURE_TYPE).map(|layout| layout.size);
        assert_eq!(size, Some(size_of::<T>()), "{:?}", T::STRUCTURE_TYPE);
    }
    check::<vk::DeviceCreateInfo<'_>>();
    check::<vk::PhysicalDeviceFeatures2<'_>>();
    check::<vk::PhysicalDeviceVulkan12Features<'_>>();
    check::<vk::RenderingAttachmentInfo<'_>>();
    check::<vk::ImageMemoryBarrier2<'_>>();
    check::<vk::AccelerationStructureBuildGeometryInfoKHR<'_>>();
    check::<vk::AccelerationStructureGeometryKHR<'_>>();
    check::<vk::DebugUtilsLabelEXT<'_>>();
    check::<vk::WriteDescriptorSet<'_>>();
    check::<vk::CommandBufferSubmitInfo<'_>>();
    check::<vk::Win32KeyedMutexAcquireReleaseInfoKHR<'_>>();
    assert!(BY_TYPE.is_sorted_by_key(|&(number, _)| number));
}

#[test]
fn a_copy_outlives_the_arrays_strings_and_chains_that_it_was_made_from() {
    let mut copy = DeepCopy::default();
    let copied = {
        let (mut name, mut priorities) = (*b"VK_x\0", [0.5, 0.25]);
        let mut priority = vk::DeviceQueueGlobalPriorityCreateInfoKHR::default()
            .global_priority(vk::QueueGlobalPriorityKHR::HIGH);
        let queue = vk::DeviceQueueCreateInfo::default();
        let queues = [
            queue.queue_priorities(&[1.0]),
            queue.queue_priorities(&priorities).push_next(&mut priority),
        ];
        let (names, gpus) = ([name.as_ptr().cast()], [vk::PhysicalDevice::from_raw(7)]);
        let mut group = vk::DeviceGroupDeviceCreateInfo::default().physical_devices(&gpus);
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let copied = unsafe {
            copy.chain(address(&info.enabled_extension_names(&names).push_next(&mut group)))
        };
        (name[3], priorities[1], priority.global_priority) = (b'y', 0.0, Default::default());
        std::hint::black_box((&name, &priorities, &priority));
        copied
    };
    assert!(!copy.borrows());
    unsafe {
        let info = &*copied.cast::<vk::DeviceCreateInfo<'_>>();
        assert_eq!(CStr::from_ptr(*info.pp_enabled_extension_names), c"VK_x");
        let queue = &array(info.p_queue_create_infos, 2)[1];
        assert_eq!(array(queue.p_queue_priorities, queue.queue_count), [0.5, 0.25]);
        let priority = find::<vk::DeviceQueueGlobalPriorityCreateInfoKHR<'_>>(queue.p_next);
        assert_eq!(priority.unwrap().global_priority, vk::QueueGlobalPriorityKHR::HIGH);
        let group = find::<vk::DeviceGroupDeviceCreateInfo<'_>>(info.p_next).unwrap();
        assert!(
            copy.owns(group.p_physical_devices.cast()) && (*group.p_physical_devices).as_raw() == 7
        );
    }
}

#[test]
fn a_pointer_that_may_be_ignored_is_never_followed() {
    let nowhere = ptr::without_provenance(3);
    let begin = vk::CommandBufferBeginInfo { p_inheritance_info: nowhere, ..Default::default() };
    let mut copy = DeepCopy::default();
    let copied = unsafe { &*copy.chain(address(&begin)).cast::<vk::CommandBufferBeginInfo<'_>>() };
    assert!(copy.borrows() && copied.p_inheritance_info == nowhere);

    let buffers = [vk::DescriptorBufferInfo::default().range(5)];
    let write = vk::WriteDescriptorSet { p_image_info: nowhere.cast(), ..Default::default() };
    let write = write.descriptor_type(vk::DescriptorType::STORAGE_BUFFER).buffer_info(&buffers);
    let mut copy = DeepCopy::default();
    let copied = unsafe { &*copy.chain(address(&write)).cast::<vk::WriteDescriptorSet<'_>>() };
    assert!(
        !copy.borrows() && copied.p_image_info.is_null() && copy.owns(copied.p_buffer_info.cast())
    );

    let empty = vk::SubmitInfo { p_command_buffers: nowhere.cast(), ..Default::default() };
    let mut copy = DeepCopy::default();
    unsafe { copy.chain(address(&empty)) };
    assert!(!copy.borrows());
}

#[test]
fn what_follows_an_unknown_structure_is_changed_in_place_and_put_back() {
    let mut last = vk::PhysicalDeviceFeatures2::default();
    let last = &raw mut last;
    let unknown =
        vk::BaseOutStructure { s_type: UNKNOWN, p_next: last.cast(), ..Default::default() };
    let first = vk::PhysicalDeviceVulkan12Features {
        p_next: address(&unknown).cast_mut(),
        ..Default::default()
    };
    unsafe {
        let chain = WritableChain::new(address(&first)).unwrap();
        let all: Vec<*const c_void> =
            links(chain.first).map(|link| link.cast_const().cast()).collect();
        assert!(
            all[0] != address(&first) && all[1..] == [address(&unknown), last.cast_const().cast()]
        );
        (*last).features.pipeline_statistics_query = 1;
        drop(chain);
        assert_eq!((*last).features.pipeline_statistics_query, 0);
    }
}

#[test]
fn a_read_only_structure_is_copied_or_else_refused() {
    static READ_ONLY: [u64; 32] = {
        let mut words = [0; 32];
        words[0] = vk::StructureType::PHYSICAL_DEVICE_FEATURES_2.as_raw() as u64;
        words
    };
    let copied = unsafe { WritableChain::new(address(&READ_ONLY)) }.unwrap();
    assert!(copied.first != address(&READ_ONLY));
    let unknown = vk::BaseInStructure {
        s_type: UNKNOWN,
        p_next: address(&READ_ONLY).cast(),
        ..Default::default()
    };
    let refusal = unsafe { WritableChain::new(address(&unknown)) }.err().unwrap();
    assert!(refusal.contains("FEATURES_2) is read-only"), "{refusal}");
}
