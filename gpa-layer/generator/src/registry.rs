//! The parts of `vk.xml` that describe structures and commands.

use std::collections::BTreeMap;

use anyhow::Context;
use roxmltree::{Document, Node};

/// A member of a structure, or a parameter of a command.
pub(crate) struct Member<'a> {
    pub(crate) name: &'a str,
    pub(crate) type_name: &'a str,
    /// How many `*` its type has.
    pub(crate) pointers: usize,
    /// The lengths of a fixed array, as numbers or names of constants.
    pub(crate) dimensions: Vec<String>,
    pub(crate) is_bit_field: bool,
    /// For each pointer, what gives the number of elements.
    pub(crate) lengths: Vec<&'a str>,
    /// Whether it may hold anything where the specification says that it is ignored.
    pub(crate) may_be_ignored: bool,
    /// Whether another parameter gives the distance between its elements.
    pub(crate) is_strided: bool,
    /// The value that it must have, for `sType`.
    pub(crate) value: Option<&'a str>,
}

pub(crate) struct Structure<'a> {
    pub(crate) is_union: bool,
    pub(crate) members: Vec<Member<'a>>,
    pub(crate) extends: Vec<&'a str>,
}

pub(crate) struct Command<'a> {
    pub(crate) parameters: Vec<Member<'a>>,
    pub(crate) returns_value: bool,
    /// Of `action`, `state`, `synchronization` and `indirection`, what it does.
    pub(crate) tasks: Vec<&'a str>,
}

#[derive(Default)]
pub(crate) struct Registry<'a> {
    /// The patch number of Vulkan's headers.
    pub(crate) header_version: String,
    pub(crate) structures: BTreeMap<&'a str, Structure<'a>>,
    /// The type that each alias, handle, enumeration and set of flags comes down to.
    pub(crate) definitions: BTreeMap<&'a str, &'a str>,
    /// Constants, and the values of `VkStructureType`.
    pub(crate) numbers: BTreeMap<&'a str, u32>,
    pub(crate) commands: BTreeMap<&'a str, Command<'a>>,
    /// The command that each other name stands for.
    pub(crate) aliases: BTreeMap<&'a str, &'a str>,
}

/// The children of a tag that are of Vulkan itself, and not only of Vulkan SC.
fn children<'a>(node: Node<'a, 'a>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    let is_vulkan = |node: &Node<'_, '_>| {
        let apis = node.attribute("api").or(node.attribute("supported"));
        apis.is_none_or(|apis| apis.split(',').any(|api| api == "vulkan"))
    };
    node.children().filter(move |child| child.has_tag_name(tag)).filter(is_vulkan)
}

fn child_text<'a>(node: Node<'a, 'a>, tag: &'static str) -> Option<&'a str> {
    children(node, tag).next()?.text()
}

fn list<'a>(node: Node<'a, 'a>, attribute: &str) -> Vec<&'a str> {
    node.attribute(attribute).map(|list| list.split(',').collect()).unwrap_or_default()
}

fn member<'a>(node: Node<'a, 'a>) -> anyhow::Result<Member<'a>> {
    let parts = node.children().filter(|child| !child.has_tag_name("comment"));
    let declaration: String = parts.filter_map(|part| part.text()).collect();
    let dimensions =
        declaration.split('[').skip(1).map(|rest| rest.trim().trim_end_matches(']').into());
    Ok(Member {
        name: child_text(node, "name").context("a member has no name")?,
        type_name: child_text(node, "type").context("a member has no type")?,
        pointers: declaration.matches('*').count(),
        dimensions: dimensions.collect(),
        is_bit_field: declaration.contains(':'),
        lengths: list(node, "len"),
        may_be_ignored: node.attribute("noautovalidity") == Some("true"),
        is_strided: node.has_attribute("stride"),
        value: node.attribute("values"),
    })
}

impl<'a> Registry<'a> {
    pub(crate) fn read(document: &'a Document<'a>) -> anyhow::Result<Self> {
        let (root, mut registry) = (document.root_element(), Self::default());
        for node in children(root, "types").flat_map(|types| children(types, "type")) {
            registry.add_type(node)?;
        }
        for node in children(root, "commands").flat_map(|all| children(all, "command")) {
            if let Some(name) = children(node, "proto").find_map(|proto| child_text(proto, "name"))
            {
                let parameters = children(node, "param").map(member).collect::<Result<_, _>>()?;
                let returned = children(node, "proto").find_map(|proto| child_text(proto, "type"));
                let (returns_value, tasks) = (returned != Some("void"), list(node, "tasks"));
                registry.commands.insert(name, Command { parameters, returns_value, tasks });
            }
            registry.aliases.extend(node.attribute("name").zip(node.attribute("alias")));
        }
        for group in children(root, "enums") {
            match group.attribute("name") {
                Some("API Constants" | "VkStructureType") => {
                    children(group, "enum").for_each(|node| registry.add_number(node, None));
                }
                Some(name) if group.attribute("bitwidth") == Some("64") => {
                    registry.definitions.insert(name, "uint64_t");
                }
                _ => {}
            }
        }
        let extensions = children(root, "extensions").flat_map(|all| children(all, "extension"));
        for owner in children(root, "feature").chain(extensions) {
            let added = children(owner, "require").flat_map(|require| children(require, "enum"));
            for node in added.filter(|node| node.attribute("extends") == Some("VkStructureType")) {
                registry.add_number(node, owner.attribute("number"));
            }
        }
        Ok(registry)
    }

    fn add_type(&mut self, node: Node<'a, 'a>) -> anyhow::Result<()> {
        let prototype = || children(node, "proto").find_map(|proto| child_text(proto, "name"));
        let name = node.attribute("name").or(child_text(node, "name")).or_else(prototype);
        let Some(name) = name else { return Ok(()) };
        let text = || node.descendants().filter(Node::is_text).filter_map(|part| part.text());
        let definition = match (node.attribute("alias"), node.attribute("category")) {
            (Some(alias), _) => Some(alias),
            (_, Some(category @ ("struct" | "union"))) => {
                let members = children(node, "member").map(member).collect::<Result<_, _>>()?;
                let (is_union, extends) = (category == "union", list(node, "structextends"));
                self.structures.insert(name, Structure { is_union, members, extends });
                None
            }
            (_, Some("handle")) if child_text(node, "type") == Some("VK_DEFINE_HANDLE") => {
                Some("size_t")
            }
            (_, Some("handle")) => Some("uint64_t"),
            (_, Some("enum")) => Some("uint32_t"),
            (_, Some("funcpointer")) => Some("size_t"),
            (_, Some("basetype")) if text().any(|part| part.contains('*')) => Some("size_t"),
            (_, Some("basetype" | "bitmask")) => child_text(node, "type"),
            _ if name == "VK_HEADER_VERSION" => {
                self.header_version = text().next_back().unwrap_or_default().trim().into();
                None
            }
            _ => None,
        };
        self.definitions.extend(definition.map(|definition| (name, definition)));
        Ok(())
    }

    /// An extension's values are numbered from its own number, unless they name another's.
    fn add_number(&mut self, node: Node<'a, 'a>, extension: Option<&str>) {
        let of_extension = || {
            let extension: u32 = node.attribute("extnumber").or(extension)?.parse().ok()?;
            Some(
                1_000_000_000
                    + (extension - 1) * 1000
                    + node.attribute("offset")?.parse::<u32>().ok()?,
            )
        };
        let number =
            node.attribute("value").and_then(|value| value.parse().ok()).or_else(of_extension);
        self.numbers.extend(node.attribute("name").zip(number));
    }

    /// What a generated file begins with.
    pub(crate) fn header(&self) -> String {
        format!(
            "//! Generated by `make generate` from vk.xml, header version {}. Do not edit.\n\
             //!\n\
             //! vk.xml is Copyright The Khronos Group Inc., under Apache-2.0 OR MIT.\n",
            self.header_version
        )
    }

    /// The structure or C type behind a name.
    pub(crate) fn resolve(&self, mut name: &'a str) -> &'a str {
        while let Some(definition) = self.definitions.get(name) {
            name = definition;
        }
        name
    }
}
