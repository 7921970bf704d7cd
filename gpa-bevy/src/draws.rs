//! Wrapping each draw function of a phase, so that each batch gets a scope.

use std::{
    any::type_name,
    cell::RefCell,
    fmt::Write,
    marker::PhantomData,
    mem::{replace, swap},
    ptr,
    sync::{Arc, OnceLock},
};

use bevy::{
    prelude::*,
    render::render_phase::{
        Draw, DrawError, DrawFunctions, PhaseItem, PhaseItemExtraIndex, TrackedRenderPass,
    },
};
use gpa_wgpu::{Pass, ScopeDesc, ScopeList, wgpu};

use crate::{frame::report, names::Names};

thread_local! {
    /// Those of the system that this thread runs, in a measured frame.
    static BATCHES: RefCell<Option<Batches>> = const { RefCell::new(None) };
}

/// The scopes that one system records in its passes.
pub(crate) struct Batches {
    pass: Pass,
    system: Arc<str>,
    /// There is none before the first batch.
    list: Option<ScopeList>,
    /// The phase and the view of the latest batch, until a phase begins anew.
    run: Option<(&'static str, Entity)>,
    /// These two only save allocations.
    label: String,
    number: String,
}

impl Batches {
    pub(crate) fn new(pass: &Pass, system: &Arc<str>) -> Self {
        let (list, run, label, number) = default();
        Self { pass: pass.clone(), system: system.clone(), list, run, label, number }
    }

    /// A thread that waits inside one system may run another, so the outer one's are put back.
    pub(crate) fn during<T>(batches: &mut Option<Self>, run: impl FnOnce() -> T) -> T {
        BATCHES.with_borrow_mut(|current| swap(current, batches));
        let result = run();
        BATCHES.with_borrow_mut(|current| swap(current, batches));
        result
    }

    pub(crate) fn into_list(self) -> Option<ScopeList> {
        self.list
    }

    fn begin<P: PhaseItem>(
        &mut self,
        world: &World,
        pass: &mut wgpu::RenderPass<'_>,
        view: Entity,
        item: &P,
    ) -> Option<()> {
        let is_first = self.list.is_none();
        if is_first {
            self.list = Some(ScopeList::child(&self.pass, &self.system).map_err(report).ok()?);
        }
        let (list, run) = (self.list.as_mut()?, Some((type_name::<P>(), view)));
        let follows = replace(&mut self.run, run) == run;
        if !follows {
            (!is_first).then(|| list.end_scope(pass));
            let phase = ShortName::of::<P>().to_string();
            let attributes = Vec::from_iter(shadow_map(world, view).map(|name| ("view", name)));
            list.begin_scope(pass, ScopeDesc::group(&phase).attributes(&attributes));
        }
        // Of a multi-draw, the item has only the first mesh's instances.
        let (key, count) = match item.extra_index() {
            PhaseItemExtraIndex::IndirectParametersIndex { range, .. } if range.len() > 1 => {
                ("meshes", range.len())
            }
            _ => ("instances", item.batch_range().len()),
        };
        self.label.clear();
        self.number.clear();
        world.resource::<Names>().write(item.main_entity(), "entity", &mut self.label);
        if count > 1 {
            self.label.push_str(" and others");
            _ = write!(self.number, "{count}");
        }
        let attributes = [(key, &*self.number)];
        let scope = ScopeDesc::draw(&self.label).attributes(&attributes[..usize::from(count > 1)]);
        list.begin_scope(pass, if follows { scope.follows_previous() } else { scope });
        Some(())
    }
}

fn shadow_map(world: &World, view: Entity) -> Option<&str> {
    cfg_select! {
        feature = "pbr" => Some(&world.get::<bevy::pbr::ShadowView>(view)?.pass_name),
        _ => { _ = (world, view); None }
    }
}

/// The pass inside a tracked one. Bevy forgets what is bound whenever it lends that, and binding
/// all again for each batch would cost more than the queries do, on the GPU too.
fn untracked<'a, 'w>(tracked: &'a mut TrackedRenderPass<'w>) -> &'a mut wgpu::RenderPass<'w> {
    static OFFSET: OnceLock<Option<usize>> = OnceLock::new();
    let offset = OFFSET.get_or_init(|| {
        let start = ptr::from_mut(tracked).addr();
        let offset = ptr::from_mut(tracked.wgpu_pass()).addr().checked_sub(start)?;
        (offset < size_of::<TrackedRenderPass<'_>>()).then_some(offset)
    });
    match *offset {
        // SAFETY: the pass is a field of that struct, and so has this offset in each. The pointer
        // comes from an exclusive borrow of the whole. Queries change no state that Bevy tracks.
        Some(offset) => unsafe { &mut *ptr::from_mut(tracked).byte_add(offset).cast() },
        None => tracked.wgpu_pass(),
    }
}

struct Measured<P>(Box<dyn Draw<P>>);

impl<P: PhaseItem> Draw<P> for Measured<P> {
    fn prepare(&mut self, world: &World) {
        BATCHES.with_borrow_mut(|own| own.iter_mut().for_each(|own| own.run = None));
        self.0.prepare(world);
    }

    fn draw<'w>(
        &mut self,
        world: &'w World,
        pass: &mut TrackedRenderPass<'w>,
        view: Entity,
        item: &P,
    ) -> Result<(), DrawError> {
        let begun =
            BATCHES.with_borrow_mut(|own| own.as_mut()?.begin(world, untracked(pass), view, item));
        let drawn = self.0.draw(world, pass, view, item);
        if begun.is_some() {
            BATCHES.with_borrow_mut(|own| {
                own.as_mut()?.list.as_mut().map(|list| list.end_scope(untracked(pass)))
            });
        }
        drawn
    }
}

/// A kind of phase item.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Phase(fn(&mut World));

/// How many of a phase's draw functions are wrapped. Plugins may add more at any time.
#[derive(Resource)]
struct Wrapped<P>(usize, PhantomData<fn(P)>);

impl Phase {
    pub(crate) fn of<P: PhaseItem>() -> Self {
        Self(|world| {
            let Some(functions) = world.get_resource::<DrawFunctions<P>>() else { return };
            let done = world.get_resource::<Wrapped<P>>().map_or(0, |wrapped| wrapped.0);
            let count = {
                let all = &mut functions.write().draw_functions;
                for own in all.split_off(done.min(all.len())) {
                    all.push(Box::new(Measured(own)));
                }
                all.len()
            };
            world.insert_resource(Wrapped::<P>(count, PhantomData));
        })
    }

    pub(crate) fn wrap(self, world: &mut World) {
        self.0(world)
    }
}
