//! Writing the layout of each structure that the layer may copy.

use std::{collections::BTreeSet, fmt::Write};

use anyhow::Context;

use crate::registry::{Member, Registry};

/// Besides every `vkCmd…`, the commands whose parameters can be copied.
const COMMANDS: [&str; 14] = [
    "vkCreateDevice",
    "vkCreateBuffer",
    "vkCreateImage",
    "vkCreateImageView",
    "vkCreateFramebuffer",
    "vkCreateRenderPass",
    "vkCreateRenderPass2",
    "vkCreateGraphicsPipelines",
    "vkCreateComputePipelines",
    "vkCreateRayTracingPipelinesKHR",
    "vkCreateShadersEXT",
    "vkBeginCommandBuffer",
    "vkQueueSubmit",
    "vkQueueSubmit2",
];

/// Pointers that vk.xml makes no promise for, and that the specification requires to be null or valid.
const NULL_OR_VALID: [&str; 6] = [
    "pSetLayouts",
    "pClearValues",
    "pColor",
    "pSizes",
    "pCounterBuffers",
    "pColorAttachmentLocations",
];

/// Structures whose ignored pointers the layer clears before it follows them, in `state/recipe/`.
const CLEARED: [&str; 5] = [
    "VkGraphicsPipelineCreateInfo",
    "VkPipelineViewportStateCreateInfo",
    "VkPipelineMultisampleStateCreateInfo",
    "VkPipelineColorBlendStateCreateInfo",
    "VkPipelineRenderingCreateInfo",
];

/// The pointers of `VkWriteDescriptorSet`, each with the function that tells whether it is valid.
const BY_DESCRIPTOR_TYPE: [(&str, &str); 3] = [
    ("pImageInfo", "writes_images"),
    ("pBufferInfo", "writes_buffers"),
    ("pTexelBufferView", "writes_texel_buffers"),
];

pub(crate) fn is_followed(pointer: &Member<'_>) -> bool {
    !pointer.may_be_ignored || NULL_OR_VALID.contains(&pointer.name)
}

pub(crate) fn source(registry: &Registry<'_>) -> anyhow::Result<String> {
    let mut source = registry.header()
        + "#![allow(dead_code, non_upper_case_globals, reason = \"it has all of Vulkan's names\")]\n\n\
           use crate::layout::{Length::*, Member::*, *};\n\n";
    let mut tagged = BTreeSet::new();
    for name in reachable(registry) {
        let structure = &registry.structures[name];
        let kind = if structure.is_union { "union" } else { "structure" };
        let members = members(registry, name)?.join(", ");
        writeln!(source, "pub(crate) static {name}: Layout = {kind}(&[{members}]);")?;
        tagged.extend(s_type(registry, name).map(|number| (number, name)));
    }
    writeln!(
        source,
        "\n/// Sorted by `sType`.\npub(crate) static BY_TYPE: &[(i32, &Layout)] = &["
    )?;
    tagged.iter().try_for_each(|(number, name)| writeln!(source, "    ({number}, &{name}),"))?;
    Ok(source + "];\n")
}

fn s_type(registry: &Registry<'_>, name: &str) -> Option<u32> {
    registry.numbers.get(registry.structures.get(name)?.members.first()?.value?).copied()
}

/// The structures that the commands take, with their members and all that extend them.
fn reachable<'a>(registry: &Registry<'a>) -> BTreeSet<&'a str> {
    let is_root = |name: &str| name.starts_with("vkCmd") || COMMANDS.contains(&name);
    let roots = registry.commands.iter().filter(|(name, _)| is_root(name));
    let mut pending: Vec<_> =
        roots.flat_map(|(_, command)| &command.parameters).map(|one| one.type_name).collect();
    let mut found = BTreeSet::new();
    while let Some(name) = pending.pop().map(|name| registry.resolve(name)) {
        let Some(structure) = registry.structures.get(name) else { continue };
        if layout_of(registry, name).is_some() && found.insert(name) {
            pending.extend(structure.members.iter().map(|member| member.type_name));
            let extending =
                registry.structures.iter().filter(|(_, other)| other.extends.contains(&name));
            pending.extend(extending.map(|(name, _)| *name));
        }
    }
    found
}

/// The name of a type's layout. It has none if it holds a bit field or a type from outside Vulkan,
/// or is of an extension that is disabled or only of Vulkan SC.
pub(crate) fn layout_of<'a>(registry: &Registry<'a>, type_name: &'a str) -> Option<&'a str> {
    Some(match registry.resolve(type_name) {
        "char" | "uint8_t" | "int8_t" => "U8",
        "uint16_t" | "int16_t" => "U16",
        "uint32_t" | "int32_t" | "int" | "float" | "DWORD" => "U32",
        "uint64_t" | "int64_t" | "double" => "U64",
        "size_t" | "HANDLE" | "LPCWSTR" => "USIZE",
        name => {
            let members = &registry.structures.get(name)?.members;
            let is_enabled = members.first()?.value.is_none() || s_type(registry, name).is_some();
            let is_known = |member: &Member<'a>| {
                !member.is_bit_field
                    && (member.pointers > 0 || layout_of(registry, member.type_name).is_some())
            };
            (is_enabled && members.iter().all(is_known)).then_some(name)?
        }
    })
}

/// A structure's members as Rust. Values of one type in a row become one, unless one is a length.
fn members<'a>(registry: &Registry<'a>, name: &'a str) -> anyhow::Result<Vec<String>> {
    let structure = &registry.structures[name];
    let is_length =
        |member: &Member<'_>| structure.members.iter().any(|m| m.lengths.contains(&member.name));
    let joins = |a: &Member<'a>, b: &Member<'a>| {
        let is_value = |member| !is_length(member) && member.pointers == 0;
        let is_alike = layout_of(registry, a.type_name) == layout_of(registry, b.type_name);
        !structure.is_union && is_value(a) && is_value(b) && is_alike
    };
    let runs: Vec<&[Member<'a>]> = structure.members.chunk_by(joins).collect();
    let position =
        |name: &str| runs.iter().position(|run| run[0].name == name && run[0].pointers == 0);
    let describe = |run: &&[Member<'a>]| {
        // A command takes only the device address of such a union.
        if run[0].pointers > 0 && name.starts_with("VkDeviceOrHostAddress") {
            return Ok("Values(&USIZE, 1)".into());
        }
        if run[0].pointers > 0 {
            return Ok(pointer(registry, (&run[0], CLEARED.contains(&name)), position)
                .unwrap_or("Opaque".into()));
        }
        let layout = layout_of(registry, run[0].type_name).context("a member has no layout")?;
        let count =
            run.iter().map(|member| elements(registry, member)).sum::<anyhow::Result<u32>>()?;
        Ok(format!("Values(&{layout}, {count})"))
    };
    runs.iter().map(describe).collect()
}

fn elements(registry: &Registry<'_>, member: &Member<'_>) -> anyhow::Result<u32> {
    let number = |text: &String| text.parse().ok().or(registry.numbers.get(&**text).copied());
    let all: Option<u32> = member.dimensions.iter().map(number).product();
    all.with_context(|| format!("{} has an unknown length", member.name))
}

/// A pointer that can be followed. `position` finds the member that holds a length.
fn pointer<'a>(
    registry: &Registry<'a>,
    (member, is_cleared): (&Member<'a>, bool),
    position: impl Fn(&str) -> Option<usize>,
) -> Option<String> {
    let (target, length) = match (member.pointers, &member.lengths[..]) {
        _ if member.name == "pNext" => return Some("Next".into()),
        (1, ["descriptorCount"])
            if let Some((_, test)) = BY_DESCRIPTOR_TYPE.iter().find(|one| one.0 == member.name) =>
        {
            let (target, length) =
                (layout_of(registry, member.type_name)?, position("descriptorCount")?);
            return Some(format!("PointerIf(&{target}, In({length}), {test})"));
        }
        // That holds up to 32 samples, and the layer copies no pipeline with more.
        _ if is_cleared && member.name == "pSampleMask" => {
            return Some("Pointer(&U32, One)".into());
        }
        _ if !is_cleared && !is_followed(member) => return None,
        (2, [length, "1"]) => {
            let (target, length) = (layout_of(registry, member.type_name)?, position(length)?);
            return Some(format!("Pointer(&structure(&[Pointer(&{target}, One)]), In({length}))"));
        }
        (1, ["null-terminated"]) => return Some("Text".into()),
        (1, []) => {
            return Some(format!("Pointer(&{}, One)", layout_of(registry, member.type_name)?));
        }
        (1, [length]) if member.type_name == "void" => ("U8", length),
        (1, [length]) => (layout_of(registry, member.type_name)?, length),
        (2, [length, "null-terminated"]) => ("TEXT", length),
        _ => return None,
    };
    Some(format!("Pointer(&{target}, In({}))", position(length)?))
}
