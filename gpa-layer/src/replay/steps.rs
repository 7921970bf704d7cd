//! A batch's commands in the order in which they run, with the secondaries in their places.

use std::{collections::HashMap, ops::Range, sync::Arc};

use ash::vk;

use crate::{
    call::{Call, Command},
    measure::{Lookup, Recording},
    state::{descriptors::PipelineLayout, stored::NoCopy},
};

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Command(&'a Command),
    BeginSecondary,
    /// Of a primary or a secondary.
    EndCommandBuffer,
}

#[derive(Default)]
pub(super) struct Steps<'a> {
    pub(super) all: Vec<Step<'a>>,
    /// The positions of each primary's. Drivers reset their state between two, so they stay apart.
    pub(super) primaries: Vec<Range<usize>>,
    /// The pipeline layouts that they name, which the program may have destroyed.
    pub(super) layouts: HashMap<vk::PipelineLayout, &'a Arc<PipelineLayout>>,
}

impl<'a> Steps<'a> {
    pub(super) unsafe fn of(primaries: &[&'a Recording], lookup: Lookup) -> Result<Self, NoCopy> {
        let mut steps = Self::default();
        for primary in primaries {
            let first = steps.all.len();
            steps.add(primary, lookup)?;
            steps.primaries.push(first..steps.all.len());
        }
        Ok(steps)
    }

    unsafe fn add(&mut self, recording: &'a Recording, lookup: Lookup) -> Result<(), NoCopy> {
        let commands = recording.stored.commands()?;
        self.layouts
            .extend(recording.stored.layouts().iter().map(|(handle, layout)| (*handle, layout)));
        self.all.reserve(commands.len() + 1);
        for command in commands {
            // It reads the state that another command buffer had when it was recorded.
            if let Call::PreprocessGeneratedCommandsEXT { .. } = command.call {
                return Err(NoCopy::Uncopyable(command.name));
            }
            let Call::ExecuteCommands { commandBufferCount: count, pCommandBuffers: all } =
                command.call
            else {
                self.all.push(Step::Command(command));
                continue;
            };
            for &secondary in all.array(count) {
                self.all.push(Step::BeginSecondary);
                self.add(lookup(secondary).ok_or(NoCopy::NotStored)?, lookup)?;
            }
        }
        self.all.push(Step::EndCommandBuffer);
        Ok(())
    }

    /// The command at a position, if one is given.
    pub(super) fn at(&self, position: Option<u32>) -> Option<&'a Command> {
        self.commands(position? as usize).next().map(|(_, command)| command)
    }

    /// The commands from a position on, each after its own.
    pub(super) fn commands(&self, first: usize) -> impl Iterator<Item = (usize, &'a Command)> {
        (first..).zip(&self.all[first..]).filter_map(|(position, step)| match step {
            Step::Command(command) => Some((position, *command)),
            _ => None,
        })
    }
}
