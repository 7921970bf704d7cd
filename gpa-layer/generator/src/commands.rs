//! Writing the list of commands that can be recorded into a command buffer.

use std::fmt::Write;

use anyhow::Context;

use crate::{
    layouts::{is_followed, layout_of},
    registry::{Command, Member, Registry},
};

/// Every stored command takes the room of the largest, so those with more parameters are left out.
const MAX_PARAMETERS: usize = 11;

/// The types that keep their name in ash. Others become the number that they are.
const NAMED_TYPES: [&str; 14] = [
    "VkBuffer",
    "VkDependencyFlags",
    "VkDescriptorUpdateTemplate",
    "VkEvent",
    "VkImage",
    "VkImageLayout",
    "VkPipeline",
    "VkPipelineBindPoint",
    "VkPipelineLayout",
    "VkPipelineStageFlags",
    "VkQueryPool",
    "VkQueryResultFlags",
    "VkShaderStageFlags",
    "VkSubpassContents",
];

pub(crate) fn source(registry: &Registry<'_>) -> anyhow::Result<String> {
    let mut source = registry.header();
    source += "\n/// Gives a macro each command: its variant of `Call`, its tasks, its names after their numbers, its\n\
        /// parameters, and for each pointer what lies there, or `?` if vk.xml does not tell.\n\
        macro_rules! for_each_command { ($macro:ident) => { $macro! {\n";
    let mut number = 0;
    for (name, command) in &registry.commands {
        let Some(variant) = name.strip_prefix("vkCmd") else { continue };
        if command.returns_value || command.parameters.len() > MAX_PARAMETERS {
            continue;
        }
        let aliases = registry.aliases.iter().filter(|(_, target)| *target == name);
        let names = [name].into_iter().chain(aliases.map(|(alias, _)| alias)).map(|name| {
            number += 1;
            format!("{} c\"{name}\"", number - 1)
        });
        let names = names.collect::<Vec<_>>().join(" ");
        let own = command.parameters.get(1..).context("a command has no command buffer")?;
        let parameter = |one| Ok(format!("{}: {}", name_of(one), type_of(registry, one)?));
        let parameters = own.iter().map(parameter).collect::<anyhow::Result<Vec<_>>>()?.join(", ");
        let pointers = own.iter().filter(|one| is_pointer(one)).map(|one| {
            let target = target(registry, own, one).unwrap_or("?".into());
            format!("{}({target})", name_of(one))
        });
        let (tasks, pointers) = (tasks(command), pointers.collect::<Vec<_>>().join(" "));
        writeln!(source, "    {variant} {tasks} [{names}] ({parameters}) {{{pointers}}}")?;
    }
    Ok(source + "} }; }\npub(crate) use for_each_command;\n")
}

fn tasks(command: &Command<'_>) -> &'static str {
    let has = |task| command.tasks.contains(&task);
    match () {
        _ if has("synchronization") || command.tasks == ["indirection"] => "Synchronises",
        _ if command.tasks == ["state"] => "SetsState",
        _ => "Acts",
    }
}

fn name_of(parameter: &Member<'_>) -> String {
    if parameter.name == "type" { "r#type".into() } else { parameter.name.into() }
}

fn is_pointer(parameter: &Member<'_>) -> bool {
    parameter.pointers > 0 || !parameter.dimensions.is_empty()
}

fn type_of<'a>(registry: &Registry<'a>, parameter: &Member<'a>) -> anyhow::Result<String> {
    Ok(match parameter.type_name {
        _ if is_pointer(parameter) => "Pointer".into(),
        "float" => "f32".into(),
        "int32_t" => "i32".into(),
        name if NAMED_TYPES.contains(&name) => name.replacen("Vk", "vk::", 1),
        name => layout_of(registry, name)
            .filter(|layout| !layout.starts_with("Vk"))
            .with_context(|| format!("a {name} is passed by value"))?
            .to_lowercase(),
    })
}

/// The layout and number of what a parameter points at.
fn target<'a>(registry: &Registry<'a>, all: &[Member<'a>], one: &Member<'a>) -> Option<String> {
    let length = match (&one.dimensions[..], &one.lengths[..]) {
        _ if !is_followed(one) || one.pointers > 1 || one.is_strided => return None,
        ([fixed], []) => fixed,
        ([], []) if one.type_name != "void" => "1",
        ([], [length]) => all.iter().find(|other| other.name == *length)?.name,
        _ => return None,
    };
    let layout = if one.type_name == "void" { "U8" } else { layout_of(registry, one.type_name)? };
    Some(format!("{layout}, {length}"))
}
