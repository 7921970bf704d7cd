//! What a command buffer holds, as far as its rows need it.

use std::{ops::Range, sync::Arc};

use ash::vk;
use dashmap::DashMap;
use gpa_core::SampleKind;

use super::action::MAX_ARGUMENTS;
use crate::{call::CommandName, state::Name};

/// A position that no list has.
pub(super) const ABSENT: u32 = u32::MAX;

/// Keys and values. A row leaves out those that are empty.
pub(crate) type Attributes = Vec<(&'static str, String)>;

/// One call of a command.
pub(super) struct Call {
    pub(super) command: CommandName,
    /// Those of `arguments`.
    pub(super) names: &'static &'static [&'static str],
    pub(super) kind: SampleKind,
    pub(super) arguments: [u64; MAX_ARGUMENTS],
    /// A position in [`Commands::pipelines`].
    pub(super) pipeline: u32,
    /// Positions in [`Commands::names`], of what it reads and writes.
    pub(super) objects: [u32; 2],
}

/// The first three are the command buffer's samples, in the same order.
pub(super) enum Item {
    Call(Call),
    /// `names` are positions in [`Commands::names`].
    RenderPass {
        size: vk::Extent2D,
        names: Range<u32>,
    },
    /// Work that gets no row, and counts in the label or render pass around it.
    Unlisted,
    EndRenderPass,
    BeginLabel(Arc<str>),
    EndLabel,
    Execute(Arc<Commands>),
}

/// Bound shaders: the hash of their code, and the pipeline's name.
pub(super) type Pipeline = (Option<u64>, Option<Name>);

#[derive(Default)]
pub(super) struct Commands {
    pub(super) items: Vec<Item>,
    pub(super) pipelines: Vec<Pipeline>,
    pub(super) names: Vec<Name>,
}

impl Commands {
    /// Adds a name, and returns its position.
    #[inline]
    pub(super) fn add_name(&mut self, name: Option<Name>) -> u32 {
        name.map_or(ABSENT, |name| {
            self.names.push(name);
            self.names.len() as u32 - 1
        })
    }

    pub(super) fn name(&self, position: u32) -> Option<&str> {
        self.names.get(position as usize)?.text()
    }
}

impl Call {
    /// Its row's, with those that `pipelines` has for its pipeline's hash.
    pub(super) fn attributes(
        &self,
        commands: &Commands,
        pipelines: &DashMap<u64, Attributes>,
    ) -> Attributes {
        let argument = |(name, value): (&&str, u64)| match *name {
            "size" if value == vk::WHOLE_SIZE => "size=VK_WHOLE_SIZE".to_owned(),
            "vertexOffset" => format!("{name}={}", value as i64),
            _ => format!("{name}={value}"),
        };
        let arguments = self.names.iter().zip(self.arguments).map(argument);
        let objects = self.objects.iter().filter_map(|&name| commands.name(name));
        let (hash, name) = commands.pipelines.get(self.pipeline as usize).unwrap_or(&(None, None));
        let mut all = vec![
            ("command", self.command.text().to_owned()),
            ("arguments", arguments.collect::<Vec<_>>().join(" ")),
            ("pipeline", hash.map(|hash| format!("{hash:016x}")).unwrap_or_default()),
            ("pipeline_name", name.as_ref().and_then(Name::text).unwrap_or_default().to_owned()),
            ("objects", objects.collect::<Vec<_>>().join(" -> ")),
        ];
        hash.and_then(|hash| pipelines.get(&hash))
            .inspect(|further| all.extend_from_slice(further));
        all
    }
}
