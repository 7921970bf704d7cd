//! Hooks for buffers, images and memory. Under replay, each is made so that it can be copied.

use ash::vk::{self, Handle};

use super::{
    handles::{Allocator, Device},
    hook::{Next, hooks},
    objects::{create, destroy},
};
use crate::{
    chain::{array, find, links},
    measure::launcher::log,
    protocol::Event,
    replay::usage::Copyable,
    state::{
        Details, WINDOWS,
        image::{Image, Shape},
        resources::{Backing, Buffer, Memory, Resource},
        transitions::{NO_TRANSFER, Transition},
    },
};

type Requirements<'a> = *mut vk::MemoryRequirements2<'a>;

hooks! {
    static HOOKS: Resources;

    PFN_vkAllocateMemory(
        handle: vk::Device, info: *const vk::MemoryAllocateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::DeviceMemory,
    ) -> vk::Result = |device, next| create(device, next.forward(), out, || memory(&*info));
    PFN_vkFreeMemory(handle: vk::Device, object: vk::DeviceMemory, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkMapMemory(
        handle: vk::Device, memory: vk::DeviceMemory, offset: u64, size: u64, flags: vk::MemoryMapFlags,
        out: *mut *mut std::ffi::c_void,
    ) -> vk::Result = |device, next| { set_mapped(device, memory, true); next.forward() };
    PFN_vkMapMemory2 | PFN_vkMapMemory2KHR(
        handle: vk::Device, info: *const vk::MemoryMapInfoKHR<'_>, out: *mut *mut std::ffi::c_void,
    ) -> vk::Result = |device, next| { set_mapped(device, (*info).memory, true); next.forward() };
    PFN_vkUnmapMemory(handle: vk::Device, memory: vk::DeviceMemory)
        = |device, next| { set_mapped(device, memory, false); next.forward() };
    PFN_vkUnmapMemory2 | PFN_vkUnmapMemory2KHR(handle: vk::Device, info: *const vk::MemoryUnmapInfoKHR<'_>) -> vk::Result
        = |device, next| { set_mapped(device, (*info).memory, false); next.forward() };

    PFN_vkCreateBuffer(
        handle: vk::Device, info: *const vk::BufferCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::Buffer,
    ) -> vk::Result = |device, next| {
        let own = Copyable::buffer(device.replayer.get(), &*info);
        create(device, next.call((handle, &own.info, allocator, out)), out, || buffer(&own.info))
    };
    PFN_vkGetDeviceBufferMemoryRequirements | PFN_vkGetDeviceBufferMemoryRequirementsKHR(
        handle: vk::Device, info: *const vk::DeviceBufferMemoryRequirements<'_>, out: Requirements<'_>,
    ) = |device, next| {
        let own = (*info).p_create_info.as_ref().map(|info| Copyable::buffer(device.replayer.get(), info));
        let mut info = *info;
        own.as_ref().inspect(|own| info.p_create_info = &own.info);
        next.call((handle, &info, out));
    };
    PFN_vkDestroyBuffer(handle: vk::Device, object: vk::Buffer, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkBindBufferMemory(handle: vk::Device, buffer: vk::Buffer, memory: vk::DeviceMemory, offset: u64) -> vk::Result
        = |device, next| then(next, || bind_buffer(device, buffer, memory, offset));
    PFN_vkBindBufferMemory2 | PFN_vkBindBufferMemory2KHR(
        handle: vk::Device, count: u32, all: *const vk::BindBufferMemoryInfo<'_>,
    ) -> vk::Result = |device, next| {
        then(next, || array(all, count).iter().for_each(|one| bind_buffer(device, one.buffer, one.memory, one.memory_offset)))
    };
    PFN_vkGetBufferDeviceAddress | PFN_vkGetBufferDeviceAddressKHR | PFN_vkGetBufferDeviceAddressEXT(
        handle: vk::Device, info: *const vk::BufferDeviceAddressInfo<'_>,
    ) -> u64 = |device, next| {
        let address = next.forward();
        device.objects.buffer((*info).buffer, |buffer| buffer.address = Some(address));
        address
    };
    PFN_vkCreateBufferView(
        handle: vk::Device, info: *const vk::BufferViewCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::BufferView,
    ) -> vk::Result = |device, next| {
        let vk::BufferViewCreateInfo { buffer, offset, range: size, .. } = *info;
        create(device, next.forward(), out, || Details::BufferPart { buffer, offset, size })
    };
    PFN_vkDestroyBufferView(handle: vk::Device, object: vk::BufferView, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkCreateAccelerationStructureKHR(
        handle: vk::Device, info: *const vk::AccelerationStructureCreateInfoKHR<'_>, allocator: Allocator<'_>,
        out: *mut vk::AccelerationStructureKHR,
    ) -> vk::Result = |device, next| {
        let vk::AccelerationStructureCreateInfoKHR { buffer, offset, size, .. } = *info;
        create(device, next.forward(), out, || Details::BufferPart { buffer, offset, size })
    };
    PFN_vkDestroyAccelerationStructureKHR(handle: vk::Device, object: vk::AccelerationStructureKHR, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);

    PFN_vkCreateImage(
        handle: vk::Device, info: *const vk::ImageCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::Image,
    ) -> vk::Result = |device, next| {
        let own = Copyable::image(device.replayer.get(), &*info);
        create(device, next.call((handle, &own.info, allocator, out)), out, || {
            let mut image = Image::new(own.shape(), own.is_copyable, Backing::None);
            if own.info.initial_layout != vk::ImageLayout::UNDEFINED {
                image.layouts = vec![own.info.initial_layout; image.shape.subresource_count()];
            }
            Details::Image(Box::new(image))
        })
    };
    PFN_vkGetDeviceImageMemoryRequirements | PFN_vkGetDeviceImageMemoryRequirementsKHR(
        handle: vk::Device, info: *const vk::DeviceImageMemoryRequirements<'_>, out: Requirements<'_>,
    ) = |device, next| {
        let own = (*info).p_create_info.as_ref().map(|info| Copyable::image(device.replayer.get(), info));
        let mut info = *info;
        own.as_ref().inspect(|own| info.p_create_info = &own.info);
        next.call((handle, &info, out));
    };
    PFN_vkDestroyImage(handle: vk::Device, object: vk::Image, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkBindImageMemory(handle: vk::Device, image: vk::Image, memory: vk::DeviceMemory, offset: u64) -> vk::Result
        = |device, next| then(next, || bind_image(device, handle, image, memory, offset));
    PFN_vkBindImageMemory2 | PFN_vkBindImageMemory2KHR(
        handle: vk::Device, count: u32, all: *const vk::BindImageMemoryInfo<'_>,
    ) -> vk::Result = |device, next| then(next, || {
        array(all, count).iter().for_each(|one| bind_image(device, handle, one.image, one.memory, one.memory_offset));
    });
    PFN_vkTransitionImageLayout | PFN_vkTransitionImageLayoutEXT(
        handle: vk::Device, count: u32, all: *const vk::HostImageLayoutTransitionInfoEXT<'_>,
    ) -> vk::Result = |device, next| {
        let _turn = device.between_replays();
        then(next, || for one in array(all, count) {
            let (range, old, new) = (one.subresource_range, one.old_layout, one.new_layout);
            device.objects.apply(&Transition { image: one.image, range, old, new, families: NO_TRANSFER });
        })
    };
    PFN_vkCopyMemoryToImage | PFN_vkCopyMemoryToImageEXT(
        handle: vk::Device, info: *const vk::CopyMemoryToImageInfoEXT<'_>,
    ) -> vk::Result = |device, next| { let _turn = device.between_replays(); next.forward() };
    PFN_vkCopyImageToImage | PFN_vkCopyImageToImageEXT(
        handle: vk::Device, info: *const vk::CopyImageToImageInfoEXT<'_>,
    ) -> vk::Result = |device, next| { let _turn = device.between_replays(); next.forward() };
    PFN_vkCreateImageView(
        handle: vk::Device, info: *const vk::ImageViewCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::ImageView,
    ) -> vk::Result = |device, next| {
        let vk::ImageViewCreateInfo { image, subresource_range: range, .. } = *info;
        let is_copyable = device.objects.image(image, |image| image.is_copyable) == Some(true);
        let own = Copyable::view(device.replayer.get().filter(|_| is_copyable), &*info);
        create(device, next.call((handle, &own.info, allocator, out)), out, || Details::ImageView { image, range })
    };
    PFN_vkDestroyImageView(handle: vk::Device, object: vk::ImageView, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
    PFN_vkCreateFramebuffer(
        handle: vk::Device, info: *const vk::FramebufferCreateInfo<'_>, allocator: Allocator<'_>, out: *mut vk::Framebuffer,
    ) -> vk::Result = |device, next| {
        let own = Copyable::framebuffer(device.replayer.get(), &*info);
        let is_imageless = own.info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS);
        let attachments = array(own.info.p_attachments, if is_imageless { 0 } else { own.info.attachment_count }).to_vec();
        create(device, next.call((handle, &own.info, allocator, out)), out, || {
            Details::Framebuffer { layers: own.info.layers, attachments }
        })
    };
    PFN_vkDestroyFramebuffer(handle: vk::Device, object: vk::Framebuffer, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);

    PFN_vkCreateSwapchainKHR(
        handle: vk::Device, info: *const vk::SwapchainCreateInfoKHR<'_>, allocator: Allocator<'_>, out: *mut vk::SwapchainKHR,
    ) -> vk::Result = |device, next| {
        let own = Copyable::swapchain(device.replayer.get(), &*info);
        create(device, next.call((handle, &own.info, allocator, out)), out, || swapchain(&*info, own.is_copyable))
    };
    PFN_vkGetSwapchainImagesKHR(
        handle: vk::Device, swapchain: vk::SwapchainKHR, count: *mut u32, out: *mut vk::Image,
    ) -> vk::Result = |device, next| {
        let result = next.forward();
        if matches!(result, vk::Result::SUCCESS | vk::Result::INCOMPLETE) {
            device.objects.add_swapchain_images(swapchain, array(out, *count));
        }
        result
    };
    PFN_vkDestroySwapchainKHR(handle: vk::Device, object: vk::SwapchainKHR, allocator: Allocator<'_>)
        = |device, next| destroy(device, next, object);
}

/// Forwards a call, and acts if it succeeds.
pub(super) unsafe fn then<A: Copy>(next: &Next<A, vk::Result>, act: impl FnOnce()) -> vk::Result {
    let result = next.forward();
    (result == vk::Result::SUCCESS).then(act);
    result
}

unsafe fn memory(info: &vk::MemoryAllocateInfo<'_>) -> Details {
    use vk::StructureType as Type;
    let external = [
        Type::EXPORT_MEMORY_ALLOCATE_INFO,
        Type::IMPORT_MEMORY_FD_INFO_KHR,
        Type::IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
        Type::IMPORT_MEMORY_WIN32_HANDLE_INFO_KHR,
    ];
    Details::Memory(Memory {
        size: info.allocation_size,
        type_index: info.memory_type_index,
        is_mapped: false,
        is_external: links(info.p_next).any(|link| external.contains(&(*link).s_type)),
        bound: Default::default(),
    })
}

fn set_mapped(device: &Device, memory: vk::DeviceMemory, is_mapped: bool) {
    let _turn = device.between_replays();
    device.objects.memory(memory, |memory| memory.is_mapped = is_mapped);
}

unsafe fn buffer(info: &vk::BufferCreateInfo<'_>) -> Details {
    let wider = find::<vk::BufferUsageFlags2CreateInfoKHR<'_>>(info.p_next);
    Details::Buffer(Buffer {
        size: info.size,
        usage: wider.map_or(info.usage, |wider| {
            vk::BufferUsageFlags::from_raw(wider.usage.as_raw() as u32)
        }),
        is_concurrent: info.sharing_mode == vk::SharingMode::CONCURRENT,
        is_protected: info.flags.contains(vk::BufferCreateFlags::PROTECTED),
        backing: Backing::None,
        address: None,
    })
}

fn bind_buffer(device: &Device, buffer: vk::Buffer, memory: vk::DeviceMemory, offset: u64) {
    if let Some(size) = device.objects.buffer(buffer, |buffer| buffer.size) {
        device.objects.bind(
            Resource::Buffer(buffer),
            Backing::Memory(memory, offset..offset.saturating_add(size)),
        );
    }
}

unsafe fn bind_image(
    device: &Device,
    handle: vk::Device,
    image: vk::Image,
    memory: vk::DeviceMemory,
    offset: u64,
) {
    let is_whole = device
        .objects
        .image(image, |image| !image.shape.flags.contains(vk::ImageCreateFlags::DISJOINT));
    let mut backing = Backing::Elsewhere;
    if is_whole == Some(true) && !memory.is_null() {
        let mut needs = vk::MemoryRequirements::default();
        (device.functions.get_image_memory_requirements)(handle, image, &mut needs);
        backing = Backing::Memory(memory, offset..offset.saturating_add(needs.size));
    }
    device.objects.bind(Resource::Image(image), backing);
}

fn swapchain(info: &vk::SwapchainCreateInfoKHR<'_>, is_copyable: bool) -> Details {
    let (window, is_new) = WINDOWS.lock().add_swapchain(info.surface);
    if is_new {
        log(Event::Window { width: info.image_extent.width, height: info.image_extent.height });
    }
    let image = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(info.image_format)
        .extent(info.image_extent.into())
        .mip_levels(1)
        .array_layers(info.image_array_layers)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(info.image_usage)
        .sharing_mode(info.image_sharing_mode);
    let image = Box::new(Image::new(Shape::new(&image), is_copyable, Backing::Elsewhere));
    Details::Swapchain { window, image, images: Vec::new() }
}
