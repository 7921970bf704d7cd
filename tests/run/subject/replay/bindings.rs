//! Each way to tell a shader what to write.

use gpa_vulkan::ash::{
    ext, khr,
    vk::{
        self, DescriptorSetLayoutCreateFlags as Flags, DescriptorType as Type,
        PipelineBindPoint as Point, ShaderStageFlags as Stage,
    },
};

use super::tools::*;
use crate::subject::bytes;

fn buffers<const N: usize>(objects: &Objects<'_>) -> [Buffer; N] {
    let kinds = [Memory::Unmapped, Memory::Mapped];
    std::array::from_fn(|index| objects.buffer(kinds[index % 2], &noise(index as u32, 256)))
}

/// Sets stay bound while others and the pipeline change, and each bind point has its own.
pub(super) fn bind_points(objects: &Objects<'_>, is_linked: bool) {
    let (device, target) = (objects.device, objects.color_target());
    let all @ [source, first, second, pixels] = &buffers(objects);
    let set_layout = objects.set_layout(
        Stage::COMPUTE | Stage::FRAGMENT,
        &[(Type::STORAGE_BUFFER_DYNAMIC, 1)],
        Flags::empty(),
    );
    let layout = objects.pipeline_layout(&[&set_layout; 2]);
    let [forward, backward] = ["b[i] += a[i] + 1;", "a[i] += b[i] + 1;"].map(|statement| {
        let both = "@group(0) @binding(0) var<storage, read_write> a: array<u32>;
            @group(1) @binding(0) var<storage, read_write> b: array<u32>;";
        objects.compute_pipeline(&compute_shader(both, statement), layout, Default::default())
    });
    let counter = "@group(1) @binding(0) var<storage, read_write> count: atomic<u32>;";
    let fragment = fragment_shader(counter, "atomicAdd(&count, 1u);");
    let counting = objects.graphics_pipeline(Graphics {
        fragment: Some(&fragment),
        layout: Some(layout),
        is_linked,
        ..Default::default()
    });
    let set = |buffer: &Buffer| objects.set(&set_layout, &[buffer.range(256, 256)], Update::Writes);
    objects.run(|commands| unsafe {
        let bind = |point, first, sets: &[_], offsets: &[_]| {
            device.cmd_bind_descriptor_sets(commands, point, layout, first, sets, offsets)
        };
        bind(Point::COMPUTE, 0, &[set(source), set(first)], &[256, 512]);
        bind(Point::GRAPHICS, 1, &[set(pixels)], &[256]);
        device.cmd_bind_pipeline(commands, Point::COMPUTE, forward);
        objects.dispatch(commands, 1);
        bind(Point::COMPUTE, 1, &[set(second)], &[0]);
        objects.dispatch(commands, 2);
        objects.render(commands, &target, None, || objects.draw(commands, counting, 1, 10));
        device.cmd_bind_pipeline(commands, Point::COMPUTE, backward);
        objects.dispatch(commands, 3);
    });
    assert_eq!(objects.read(pixels)[128], noise(3, 256)[128] + 10);
    objects.print_digest(&all.each_ref(), &[&target]);
}

/// The specification allows destroying their layout and template once the commands are recorded.
pub(super) fn push_descriptors(objects: &Objects<'_>, destroys_early: bool) {
    let pushing = objects.load(khr::push_descriptor::Device::new);
    let all @ [source, first, second, third] = &buffers(objects);
    let set_layout = |owner: &Objects<'_>| {
        owner.set_layout(Stage::COMPUTE, &Shader::Buffer.bindings(), Flags::PUSH_DESCRIPTOR_KHR)
    };
    let kernel = objects.kernel_of(&Shader::Buffer.code(), set_layout(objects));
    let temporary = Objects::new(objects.rig, Default::default());
    let set_layout = set_layout(&temporary);
    let layout = temporary.pipeline_layout(&[&set_layout]);
    let template = temporary.template(&set_layout, Some(layout));
    let recorded = objects.record(0, |commands| unsafe {
        let push = |descriptors: &[Descriptor], from: usize| {
            let writes = set_layout.writes(Default::default(), descriptors);
            pushing.cmd_push_descriptor_set(commands, Point::COMPUTE, layout, 0, &writes[from..]);
        };
        objects.device.cmd_bind_pipeline(commands, Point::COMPUTE, kernel.pipeline);
        objects.device.cmd_push_constants(commands, layout, Stage::COMPUTE, 0, &[0; 4]);
        push(&[source.whole(), first.range(256, 256)], 0);
        objects.dispatch(commands, 1);
        push(&[source.whole(), second.whole()], 1);
        objects.dispatch(commands, 2);
        let mut data = [first.whole(), third.range(512, vk::WHOLE_SIZE)];
        pushing.cmd_push_descriptor_set_with_template(
            commands,
            template,
            layout,
            0,
            data.as_ptr().cast(),
        );
        std::hint::black_box(&mut data).fill(source.whole());
        objects.dispatch(commands, 3);
    });
    if destroys_early {
        drop(temporary);
    }
    (0..2).for_each(|_| objects.submit(&[recorded]));
    objects.print_digest(&all.each_ref(), &[]);
}

/// No command names the buffers that are written: their addresses lie in another buffer.
pub(super) fn addresses(objects: &Objects<'_>) {
    let targets = [Memory::Unmapped, Memory::Mapped].map(|kind| objects.buffer(kind, &[5; 64]));
    let addresses = targets.each_ref().map(|target| objects.address(target) + 40);
    let links = addresses.map(|address| [address as u32, (address >> 32) as u32]);
    let links = objects.address(&objects.buffer(Memory::Mapped, links.as_flattened()));
    let layout = objects.pipeline_layout(&[]);
    let pipeline = objects.compute_pipeline(
        &assembled::increment_through_addresses(),
        layout,
        Default::default(),
    );
    objects.run(|commands| unsafe {
        objects.device.cmd_bind_pipeline(commands, Point::COMPUTE, pipeline);
        for link in [links, links + 8, links] {
            objects.device.cmd_push_constants(
                commands,
                layout,
                Stage::COMPUTE,
                0,
                &link.to_ne_bytes(),
            );
            objects.dispatch(commands, 1);
        }
    });
    assert_eq!(targets.each_ref().map(|target| objects.read(target)[10]), [7, 6]);
    objects.print_digest(&targets.each_ref(), &[]);
}

/// Writes a buffer and an image, through two sets in one descriptor buffer.
pub(super) fn descriptor_buffers(objects: &Objects<'_>) {
    let functions = objects.load(ext::descriptor_buffer::Device::new);
    let mut sizes = vk::PhysicalDeviceDescriptorBufferPropertiesEXT::default();
    let (instance, mut properties) =
        (&objects.rig.instance, vk::PhysicalDeviceProperties2::default().push_next(&mut sizes));
    unsafe { instance.handle.get_physical_device_properties2(instance.gpu, &mut properties) };
    let [source, sum] = buffers(objects);
    let image = objects.image(image_info(COLOR, vk::ImageUsageFlags::STORAGE));
    let stored = objects.image_descriptor(&image, FIRST, vk::ImageLayout::GENERAL);
    let ranges = [&source, &sum].map(|buffer| {
        vk::DescriptorAddressInfoEXT::default().address(objects.address(buffer)).range(buffer.size)
    });
    // Buffers are robust on the rig's device, which may make their descriptors larger.
    let [from_buffer, to_buffer] = ranges.each_ref().map(|range| {
        (
            Type::STORAGE_BUFFER,
            vk::DescriptorDataEXT { p_storage_buffer: range },
            sizes.robust_storage_buffer_descriptor_size,
        )
    });
    let to_image = (
        Type::STORAGE_IMAGE,
        vk::DescriptorDataEXT { p_storage_image: &raw const stored.image },
        sizes.storage_image_descriptor_size,
    );
    let brighten = compute_shader(
        "@group(0) @binding(0) var image: texture_storage_2d<rgba8unorm, read_write>;",
        "let at = vec2u(i % 16, i / 16); textureStore(image, at, textureLoad(image, at) + 0.125);",
    );
    let mut contents = vec![0; 8192];
    let work =
        [(0, Shader::Buffer.code(), &[from_buffer, to_buffer][..]), (4096, brighten, &[to_image])];
    let work = work.map(|(offset, code, descriptors)| {
        let bindings: Vec<_> = descriptors.iter().map(|&(kind, ..)| (kind, 1)).collect();
        let set_layout =
            objects.set_layout(Stage::COMPUTE, &bindings, Flags::DESCRIPTOR_BUFFER_EXT);
        for (binding, &(kind, data, size)) in (0..).zip(descriptors) {
            unsafe {
                let at =
                    functions.get_descriptor_set_layout_binding_offset(set_layout.handle, binding);
                let info = vk::DescriptorGetInfoEXT::default().ty(kind).data(data);
                functions.get_descriptor(&info, &mut contents[(offset + at) as usize..][..size]);
            }
        }
        let (layout, flags) = (
            objects.pipeline_layout(&[&set_layout]),
            vk::PipelineCreateFlags::DESCRIPTOR_BUFFER_EXT,
        );
        (offset, layout, objects.compute_pipeline(&code, layout, flags))
    });
    let address = objects
        .rig
        .addressable(vk::BufferUsageFlags2KHR::RESOURCE_DESCRIPTOR_BUFFER_EXT, &contents)
        .address;
    let usage = vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT
        | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
    let binding = [vk::DescriptorBufferBindingInfoEXT::default().address(address).usage(usage)];
    objects.run(|commands| unsafe {
        functions.cmd_bind_descriptor_buffers(commands, &binding);
        for (offset, layout, pipeline) in work {
            objects.device.cmd_bind_pipeline(commands, Point::COMPUTE, pipeline);
            functions.cmd_set_descriptor_buffer_offsets(
                commands,
                Point::COMPUTE,
                layout,
                0,
                &[0],
                &[offset],
            );
            objects.dispatch(commands, 2);
        }
    });
    assert_ne!(objects.read(&sum), noise(1, 256));
    objects.print_digest(&[&sum], &[&image]);
}

/// Of each array, element 0 is destroyed, 1 is updated after recording and again between two
/// submissions, and the rest are never written.
pub(super) fn bindless(objects: &Objects<'_>) {
    let code = compute_shader(
        "@group(0) @binding(0) var<storage, read_write> blocks: binding_array<Block, 8>;
        @group(0) @binding(1) var images: binding_array<texture_storage_2d<rgba8unorm, read_write>, 8>;
        var<immediate> chosen: u32;",
        "blocks[chosen].words[i] += 1;
        textureStore(images[chosen], vec2u(i, 0), textureLoad(images[chosen], vec2u(i, 0)) + 0.125);",
    );
    let bindings = [(Type::STORAGE_BUFFER, 8), (Type::STORAGE_IMAGE, 8)];
    let kernel = objects.kernel_of(
        &code,
        objects.set_layout(Stage::COMPUTE, &bindings, Flags::UPDATE_AFTER_BIND_POOL),
    );
    let set = objects.set(&kernel.set_layout, &[], Update::Writes);
    let put = |owner: &Objects<'_>, element: usize| {
        let ([buffer], image) =
            (buffers(owner), owner.image(image_info(COLOR, vk::ImageUsageFlags::STORAGE)));
        let descriptors =
            [buffer.whole(), owner.image_descriptor(&image, FIRST, vk::ImageLayout::GENERAL)]
                .map(|one| [one; 8]);
        let writes = kernel.set_layout.writes(set, descriptors.as_flattened());
        unsafe {
            objects.device.update_descriptor_sets(&[writes[element], writes[8 + element]], &[])
        };
        (buffer, image)
    };
    put(&Objects::new(objects.rig, Default::default()), 0);
    let recorded = objects.record(0, |commands| unsafe {
        objects.bind(commands, &kernel, set, &[]);
        objects.device.cmd_push_constants(commands, kernel.layout, Stage::COMPUTE, 0, &bytes(&[1]));
        objects.dispatch(commands, 1);
    });
    let [first, second] = [(); 2].map(|()| {
        let written = put(objects, 1);
        objects.submit(&[recorded]);
        written
    });
    assert_eq!(objects.read(&second.0)[0], noise(0, 1)[0] + 1);
    objects.print_digest(&[&first.0, &second.0], &[&first.1, &second.1]);
}

/// A shader object replaces a pipeline that writes less, and is replaced by it again.
pub(super) fn shader_objects(objects: &Objects<'_>) {
    let functions = objects.load(ext::shader_object::Device::new);
    let all @ [source, first, second] = &buffers(objects);
    let idle = objects.kernel_of(
        &compute_shader("", ""),
        objects.set_layout(Stage::COMPUTE, &Shader::Array.bindings(), Flags::empty()),
    );
    let (code, set_layouts) = (bytes(&Shader::Array.code()), [idle.set_layout.handle]);
    let constants = [vk::PushConstantRange::default().stage_flags(Stage::COMPUTE).size(16)];
    let info = vk::ShaderCreateInfoEXT::default()
        .code_type(vk::ShaderCodeTypeEXT::SPIRV)
        .stage(Stage::COMPUTE);
    let info =
        info.code(&code).name(c"main").set_layouts(&set_layouts).push_constant_ranges(&constants);
    let shaders = unsafe { functions.create_shaders(&[info], None) }.unwrap();
    let set = objects.set(
        &idle.set_layout,
        &[source.whole(), first.whole(), second.whole()],
        Update::Writes,
    );
    objects.run(|commands| unsafe {
        objects.bind(commands, &idle, set, &[]);
        functions.cmd_bind_shaders(commands, &[Stage::COMPUTE], &shaders);
        objects.dispatch(commands, 2);
        objects.bind(commands, &idle, set, &[]);
        objects.dispatch(commands, 1);
    });
    unsafe { functions.destroy_shader(shaders[0], None) };
    assert_ne!(objects.read(first), noise(1, 256));
    objects.print_digest(&all.each_ref(), &[]);
}
