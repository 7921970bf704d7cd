//! The names of the main world's entities, for the render world.

use std::fmt::Write;

use bevy::{
    ecs::entity::EntityHashMap,
    prelude::*,
    render::{Extract, sync_world::MainEntity},
};

use crate::frame::Timing;

#[derive(Resource, Default)]
pub(crate) struct Names(EntityHashMap<Name>);

impl Names {
    /// Appends an entity's name, or else `noun` and its id.
    pub(crate) fn write(&self, entity: MainEntity, noun: &str, label: &mut String) {
        match self.0.get(&entity.id()) {
            Some(name) => label.push_str(name),
            None => _ = write!(label, "{noun} {}", entity.id()),
        }
    }
}

pub(crate) fn add_to(render_app: &mut SubApp) {
    let extract = extract.after(Timing::advance).run_if(|it: Res<Timing>| it.is_due);
    render_app.init_resource::<Names>().add_systems(ExtractSchedule, extract);
}

fn extract(mut names: ResMut<Names>, named: Extract<Query<(Entity, Ref<Name>)>>) {
    let mut count = 0;
    for (entity, name) in &named {
        count += 1;
        if name.is_changed() {
            names.0.insert(entity, Name::clone(&name));
        }
    }
    // Messages about removals expire in the frames that are not measured.
    if names.0.len() > count {
        names.0.retain(|&entity, _| named.contains(entity));
    }
}
