//! The hook of every command that is recorded into a command buffer, made from `vk.xml`'s list.
#![allow(non_snake_case, reason = "parameters have Vulkan's names")]

use std::{ffi::CStr, mem::transmute};

use ash::vk;

use super::{handles::CommandBuffer, hook::Dispatchable};
use crate::{
    call::{Call, Command, CommandName, Function, NAMES, Pointer, Tasks},
    generated::for_each_command,
    measure::{Sampler, launcher::guarded},
    state::transitions,
};

macro_rules! command_hooks {
    ($($variant:ident $tasks:ident [$($number:literal $name:literal)+]
        ($($parameter:ident: $type:ty),*) {$($pointers:tt)*})*
    ) => {
        /// The hook of a name.
        pub(super) fn hook(name: CommandName) -> Option<Function> {
            $(unsafe extern "system" fn $variant<const NAME: u16>(
                handle: vk::CommandBuffer $(, $parameter: $type)*
            ) {
                type Signature = unsafe extern "system" fn(vk::CommandBuffer $(, $type)*);
                let Some(buffer) = handle.owner() else { return };
                let name = CommandName(NAME);
                if matches!(Tasks::$tasks, Tasks::Synchronises) || buffer.recording().sees_all {
                    record(buffer, handle, &Command { name, call: Call::$variant { $($parameter),* } });
                } else if let Some(next) = buffer.device.commands.get(name) {
                    transmute::<Function, Signature>(next)(handle $(, $parameter)*);
                }
            })*
            let hook = match name.0 {
                $($($number => $variant::<$number> as *const (),)+)*
                _ => return None,
            };
            // SAFETY: the loader calls it with the signature of its name.
            Some(unsafe { transmute::<*const (), Function>(hook) })
        }
    };
}
for_each_command!(command_hooks);

pub(super) fn find(name: &CStr) -> Option<CommandName> {
    let is_command = name.to_bytes().starts_with(b"vkCmd");
    let position = is_command.then(|| NAMES.iter().position(|known| *known == name))??;
    Some(CommandName(position as u16))
}

/// Forwards a command, and keeps what the layer needs of it. It is forwarded after a panic too.
#[inline(never)]
unsafe fn record(buffer: &CommandBuffer, handle: vk::CommandBuffer, command: &Command) {
    let (device, recording) = (&*buffer.device, buffer.recording());
    guarded(|| {
        recording.stored.add(command, &device.objects, &device.commands);
        if command.call.tasks() == Tasks::Synchronises && device.replayer.get().is_some() {
            transitions::of(&command.call, &device.objects, |one| recording.transitions.push(one));
        }
        recording.look_for_frame_label(&command.call);
        recording.recorder.sample(|sampler| sampler.before(&device.objects, command));
    });
    if let Call::ExecuteCommands { commandBufferCount, pCommandBuffers } = command.call {
        return execute(buffer, pCommandBuffers.array(commandBufferCount), |some| {
            let (commandBufferCount, pCommandBuffers) = (some.len() as u32, Pointer::to(some));
            let call = Call::ExecuteCommands { commandBufferCount, pCommandBuffers };
            device.commands.record(handle, &Command { call, ..*command });
        });
    }
    device.commands.record(handle, command);
    guarded(|| recording.recorder.sample(|sampler| sampler.after(&device.objects, &command.call)));
}

/// Executes secondaries with `call`: all at once, unless the sampler must reset queries between two.
unsafe fn execute(
    buffer: &CommandBuffer,
    all: &[vk::CommandBuffer],
    call: impl Fn(&[vk::CommandBuffer]),
) {
    let recording = buffer.recording();
    let secondaries = all.iter().map(|&one| CommandBuffer::recording_of(one));
    recording.transitions.extend(secondaries.clone().flatten().flat_map(|one| &one.transitions));
    recording.ends_frame |= secondaries.clone().flatten().any(|one| one.ends_frame);
    let recorded: Vec<_> = secondaries.map(|one| one?.recorder.recorded()).collect();
    let mut start = 0;
    while start < all.len() {
        let mut end = all.len();
        guarded(|| {
            recording.recorder.sample(|sampler| {
                end = start + sampler.executable_together(&recorded[start..]);
                sampler.execute(&recorded[start..end])
            });
        });
        call(&all[start..end]);
        guarded(|| recording.recorder.sample(Sampler::after_execute));
        start = end;
    }
}
