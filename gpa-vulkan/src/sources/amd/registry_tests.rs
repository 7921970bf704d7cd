//! The declarations in [`ffi`](super::ffi), against the registry that Vulkan's headers are made from.

use std::{env, fs, mem::offset_of};

use ash::vk::TaggedStructure;
use roxmltree::{Document, Node};

use super::ffi::*;

/// `make test` puts it in the target folder, somewhere above this program.
fn registry() -> String {
    let program = env::current_exe().unwrap();
    let folders = program.ancestors().flat_map(fs::read_dir).flatten().flatten();
    let mut files = folders.map(|folder| folder.path().join("vulkan_object").join("vk.xml"));
    let recent = |path| fs::read_to_string(path).ok().filter(|xml| xml.contains("VkGpaSessionAMD"));
    files.find_map(recent).expect("vk.xml is missing; `make test` fetches it")
}

fn child<'a>(node: Node<'a, '_>, tag: &str) -> &'a str {
    node.children().find(|child| child.has_tag_name(tag)).and_then(|c| c.text()).unwrap_or("")
}

/// The size of a member or parameter, which is also its alignment.
fn size(node: Node<'_, '_>) -> usize {
    let is_pointer = node.children().filter_map(|child| child.text()).any(|t| t.contains('*'));
    match child(node, "type") {
        _ if is_pointer => size_of::<usize>(),
        "VkDevice" | "VkCommandBuffer" => size_of::<usize>(),
        "VkDeviceSize" | "VkGpaSessionAMD" => 8,
        _ => 4,
    }
}

#[test]
fn structures_constants_and_commands_are_those_of_the_registry() {
    let xml = registry();
    let document = Document::parse(&xml).unwrap();
    let named = |name: &str, attribute: &str| {
        let mut all = document.descendants().filter(|node| node.attribute("name") == Some(name));
        all.find(|node| node.has_attribute(attribute)).unwrap()
    };
    let number = |name, attribute| -> u32 {
        named(name, attribute).attribute(attribute).unwrap().parse().unwrap()
    };
    let first_type = 1_000_000_000 + 1000 * (number(NAME.to_str().unwrap(), "number") - 1);
    let check = |name, s_type: Option<i32>, total: usize, offsets: &[(&str, usize)]| {
        let (mut members, mut end, mut alignment) = (Vec::new(), 0_usize, 4);
        for member in named(name, "category").children().filter(|c| c.has_tag_name("member")) {
            let offset = end.next_multiple_of(size(member));
            (end, alignment) = (offset + size(member), alignment.max(size(member)));
            match (child(member, "name"), member.attribute("values")) {
                (_, Some(value)) => {
                    assert_eq!(s_type, Some((first_type + number(value, "offset")) as i32));
                }
                ("pNext", _) => {}
                (name, _) => members.push((name.to_lowercase(), offset)),
            }
        }
        let own: Vec<_> = offsets.iter().map(|(name, at)| (name.replace('_', ""), *at)).collect();
        assert_eq!((own, total), (members, end.next_multiple_of(alignment)), "{name}");
    };
    macro_rules! check {
        ($name:literal, $own:ident) => {
            check($name, Some($own::STRUCTURE_TYPE.as_raw()), size_of::<$own>(), $own::OFFSETS)
        };
        ($name:literal, $own:ident: $($field:ident)*) => {
            check($name, None, size_of::<$own>(), &[$((stringify!($field), offset_of!($own, $field))),*])
        };
    }
    check!("VkPhysicalDeviceGpaFeaturesAMD", GpaFeatures);
    check!("VkPhysicalDeviceGpaPropertiesAMD", GpaProperties);
    check!("VkPhysicalDeviceGpaProperties2AMD", GpaProperties2);
    check!("VkGpaSampleBeginInfoAMD", SampleBeginInfo);
    check!("VkGpaSessionCreateInfoAMD", SessionCreateInfo);
    check!("VkGpaDeviceClockModeInfoAMD", ClockModeInfo);
    check!("VkGpaPerfCounterAMD", PerfCounter: block_type block_instance event_id);
    check!("VkGpaPerfBlockPropertiesAMD", PerfBlock: block_type flags instance_count max_event_id
        max_global_only_counters max_global_shared_counters max_streaming_counters);

    assert_eq!(number("VK_GPA_SAMPLE_TYPE_CUMULATIVE_AMD", "value"), SAMPLE_TYPE_CUMULATIVE);
    assert_eq!(number("VK_GPA_DEVICE_CLOCK_MODE_DEFAULT_AMD", "value"), CLOCK_MODE_DEFAULT);
    assert_eq!(number("VK_GPA_DEVICE_CLOCK_MODE_PROFILING_AMD", "value"), CLOCK_MODE_PROFILING);
    for &(name, sizes, result) in Functions::SIGNATURES {
        let mut protos = document.descendants().filter(|node| node.has_tag_name("proto"));
        let proto = protos.find(|&proto| Ok(child(proto, "name")) == name.to_str()).unwrap();
        let parameters = proto.next_siblings().filter(|node| node.has_tag_name("param"));
        assert_eq!(parameters.map(size).collect::<Vec<_>>(), sizes, "{name:?}");
        assert_eq!(child(proto, "type") == "void", result.is_empty(), "{name:?}");
    }
}
