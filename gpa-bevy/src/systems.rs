//! Wrapping each system of a camera's schedule, so that its command buffers get a scope.

use std::{any::TypeId, mem::replace, sync::Arc};

use bevy::{
    ecs::{
        schedule::{InternedScheduleLabel, SystemWithAccess},
        system::{Adapt, AdapterSystem, PipeSystem, RunSystemError},
    },
    prelude::*,
};
use gpa_wgpu::ScopeList;
use parking_lot::Mutex;

use crate::{
    draws::Batches,
    frame::{Frame, OTHER},
};

/// Those of one run of a system, from before it until its command buffers are gathered.
type Slot = Arc<Mutex<Option<Batches>>>;

/// A schedule that has run no longer shows its systems, whose work is then [`OTHER`].
pub(crate) fn wrap_all(world: &mut World, labels: &[InternedScheduleLabel]) {
    let mut schedules = world.resource_mut::<Schedules>();
    for &label in labels {
        let Some(schedule) = schedules.get_mut(label) else { continue };
        let systems = &mut schedule.graph_mut().systems;
        for key in Vec::from_iter(systems.iter().map(|(key, ..)| key)) {
            let Some(system) = systems.get_mut(key) else { continue };
            // The executor knows this one by its type.
            if system.system_type() != TypeId::of::<ApplyDeferred>() {
                let own = replace(system, SystemWithAccess::new(Box::new(ApplyDeferred)));
                *system = wrap(own);
            }
        }
    }
}

/// The parts of a pipe apply their commands in order, so ours come just before and after the
/// system's command buffers are gathered. The schedule's order stays as it is.
fn wrap(system: SystemWithAccess) -> SystemWithAccess {
    let (name, slot) = (system.name(), Slot::default());
    let label = Arc::<str>::from(name.shortname().to_string());
    let before = IntoSystem::into_system({
        let (label, slot) = (label.clone(), slot.clone());
        move |frame: Option<Res<Frame>>, mut commands: Commands| {
            let Some(frame) = frame else { return };
            *slot.lock() = Some(Batches::new(&frame.pass, &label));
            commands.queue(|world: &mut World| add_scope(world, OTHER, None));
        }
    });
    let own = AdapterSystem::new(WithBatches(slot.clone()), system, name.clone());
    let after = IntoSystem::into_system(move |mut commands: Commands| {
        let Some(batches) = slot.lock().take() else { return };
        let label = label.clone();
        commands.queue(move |world: &mut World| add_scope(world, &label, batches.into_list()));
    });
    let both = PipeSystem::new(before, own, name.clone());
    SystemWithAccess::new(Box::new(PipeSystem::new(both, after, name)))
}

fn add_scope(world: &mut World, label: &str, batches: Option<ScopeList>) {
    world.try_resource_scope(|world, mut frame: Mut<Frame>| frame.add_scope(world, label, batches));
}

/// Lets the draw functions that a system calls find its batches.
struct WithBatches(Slot);

impl Adapt<SystemWithAccess> for WithBatches {
    type In = ();
    type Out = ();

    fn adapt(
        &mut self,
        (): (),
        run: impl FnOnce(()) -> Result<(), RunSystemError>,
    ) -> Result<(), RunSystemError> {
        let mut batches = self.0.lock().take();
        let result = Batches::during(&mut batches, || run(()));
        // After an error the rest of the pipe is skipped, and the pass must not be held.
        *self.0.lock() = batches.filter(|_| result.is_ok());
        result
    }
}
