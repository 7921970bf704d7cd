//! Command buffers and performance queries as the specification describes them.

use std::{
    collections::{HashMap, HashSet},
    sync::atomic::Ordering::SeqCst,
};

use ash::vk::{self, PerformanceCounterScopeKHR as Scope};

use crate::{
    Control, Driver,
    amd::{GpaCommand, Sessions},
    counters::{Counter, Work, passes},
};

type Query = (vk::QueryPool, u32);

#[derive(Clone, Debug)]
pub(crate) enum Command {
    Draw(u64),
    Dispatch(u64),
    RenderPass { inside: bool, views: u32, suspends: bool },
    Execute(vk::CommandBuffer),
    Timestamp(Query),
    Begin(Query),
    End(Query),
    Reset(vk::QueryPool, std::ops::Range<u32>),
    Gpa(GpaCommand),
}

#[derive(Default)]
pub(crate) struct Buffer {
    pub(crate) pool: vk::CommandPool,
    pub(crate) began_under_lock: bool,
    pub(crate) in_render_pass: bool,
    pub(crate) commands: Vec<Command>,
    pub(crate) open: Option<Query>,
}

pub(crate) struct PerformancePool {
    pub(crate) family: u32,
    pub(crate) counters: Vec<&'static Counter>,
    pub(crate) size: u32,
    /// For each query that has been reset, the work of each pass that has run since.
    pub(crate) queries: HashMap<u32, HashMap<u32, Work>>,
    /// The queries of further views that never become available.
    pub(crate) never_ready: HashSet<u32>,
}

impl PerformancePool {
    fn has(&self, scope: Scope) -> bool {
        self.counters.iter().any(|counter| counter.scope == scope)
    }
}

pub(crate) struct Model {
    pub(crate) control: &'static Control,
    pub(crate) families: HashMap<vk::CommandPool, u32>,
    pub(crate) buffers: HashMap<vk::CommandBuffer, Buffer>,
    pub(crate) pools: HashMap<vk::QueryPool, PerformancePool>,
    pub(crate) timestamps: HashMap<Query, u64>,
    pub(crate) sessions: Sessions,
}

impl Model {
    pub(crate) fn record(&mut self, handle: vk::CommandBuffer, command: Command) {
        let (control, buffer) = (self.control, self.buffers.entry(handle).or_default());
        if let Some(Command::End((pool, _))) = buffer.commands.last() {
            let ends_buffer =
                self.pools.get(pool).is_some_and(|pool| pool.has(Scope::COMMAND_BUFFER));
            control.require(!ends_buffer, "03227: a command follows a command-buffer query");
        }
        match &command {
            Command::Begin(query) => {
                let pool = &self.pools[&query.0];
                control.require(query.1 < pool.size, "00802: the query is out of range");
                control.require(buffer.began_under_lock, "03223: recording began without the lock");
                control
                    .require(self.families[&buffer.pool] == pool.family, "07289: another family");
                let first = buffer.commands.is_empty();
                control.require(first || !pool.has(Scope::COMMAND_BUFFER), "03224: not first");
                let allowed = !buffer.in_render_pass || !pool.has(Scope::RENDER_PASS);
                control.require(allowed, "03225: begun in a render pass");
                control.require(buffer.open.replace(*query).is_none(), "01922: two are open");
            }
            Command::End(query) => {
                let allowed =
                    !buffer.in_render_pass || !self.pools[&query.0].has(Scope::RENDER_PASS);
                control.require(allowed, "03228: ended in a render pass");
                control.require(buffer.open.take() == Some(*query), "01923: it is not open");
            }
            Command::Execute(_) => control.require(buffer.open.is_none(), "07594: open in execute"),
            Command::RenderPass { inside, .. } => buffer.in_render_pass = *inside,
            Command::Gpa(own) => self.sessions.record(handle, self.families[&buffer.pool], *own),
            _ => {}
        }
        buffer.commands.push(command);
    }

    pub(crate) fn reset(&mut self, pool: vk::QueryPool, queries: std::ops::Range<u32>) {
        if let Some(pool) = self.pools.get_mut(&pool) {
            pool.never_ready.retain(|query| !queries.contains(query));
            pool.queries.extend(queries.map(|query| (query, HashMap::new())));
        }
    }

    pub(crate) fn flatten(&self, buffer: vk::CommandBuffer) -> Vec<Command> {
        let commands = self.buffers.get(&buffer).into_iter().flat_map(|buffer| &buffer.commands);
        let inline = |command: &Command| match command {
            Command::Execute(secondary) => self.flatten(*secondary),
            _ => vec![command.clone()],
        };
        commands.flat_map(inline).collect()
    }

    pub(crate) fn run(&mut self, primary: vk::CommandBuffer, pass: u32) {
        let control = self.control;
        let (mut work, mut begun, mut reset) = (Work::default(), HashSet::new(), HashSet::new());
        let mut views = 1;
        for command in self.flatten(primary) {
            match command {
                Command::Draw(vertices) => {
                    (work.vertices, work.draws) = (work.vertices + vertices, work.draws + 1);
                    control.clock.fetch_add(vertices, SeqCst);
                }
                Command::Dispatch(workgroups) => work.workgroups += workgroups,
                Command::Timestamp(query) => {
                    _ = self.timestamps.insert(query, control.clock.load(SeqCst))
                }
                Command::Reset(pool, queries) => {
                    reset.insert(pool);
                    self.reset(pool, queries);
                }
                Command::Begin((pool, _)) => {
                    begun.insert(pool);
                    work = Work::default();
                }
                Command::End((pool, query)) => {
                    control.require(control.lock_held.load(SeqCst), "03220: the lock was released");
                    let Some(pool) = self.pools.get_mut(&pool) else {
                        control.require(false, "its pool was destroyed");
                        continue;
                    };
                    let known = (pass as usize) < passes(&pool.counters).len();
                    control.require(known, "03221: there is no such pass");
                    // As with Mesa's drivers, the first view's query gets all of the work.
                    for (view, query) in (query..query + views).enumerate() {
                        let work = if view == 0 { work } else { Work::default() };
                        let ran = pool.queries.get_mut(&query).map(|ran| ran.insert(pass, work));
                        control
                            .require(matches!(ran, Some(None)), "00807: the query was not reset");
                        if view > 0 && control.is(Driver::V3dv) {
                            pool.never_ready.insert(query);
                        }
                    }
                }
                Command::RenderPass { views: new, .. } => views = new,
                Command::Execute(_) | Command::Gpa(_) => {}
            }
        }
        control.require(begun.len() < 2 || !control.has_one_pool(), "03226: two pools");
        control.require(begun.is_disjoint(&reset), "02863: reset and begun in one command buffer");
    }

    /// A counter gets only the work of the passes that hold it.
    pub(crate) fn results(&self, (pool, query): Query) -> Vec<vk::PerformanceCounterResultKHR> {
        let pool = &self.pools[&pool];
        let banks = passes(&pool.counters);
        let work = |pass: u32| {
            let own = *pool.queries.get(&query)?.get(&pass)?;
            let all = pool.queries.values().filter_map(|passes| passes.get(&pass).copied());
            Some(match query {
                _ if !self.control.is(Driver::OldTurnip) => own,
                0 => all.fold(Work::default(), Work::plus),
                _ => Work::default(),
            })
        };
        let ran = (0..banks.len() as u32).all(|pass| work(pass).is_some());
        self.control.require(ran, "09441: read before it ran in every pass");
        let result = |counter: &&Counter| {
            let holding = (0..).zip(&banks).filter(|(_, bank)| counter.banks.contains(bank));
            counter.encode(holding.filter_map(|(pass, _)| work(pass)).map(counter.value).sum())
        };
        pool.counters.iter().map(result).collect()
    }

    pub(crate) fn release_lock(&self) {
        let counts =
            |buffer: &Buffer| buffer.commands.iter().any(|c| matches!(c, Command::Begin(_)));
        self.control.require(!self.buffers.values().any(counts), "03220: a buffer is not reset");
        self.control.require(self.control.lock_held.swap(false, SeqCst), "03235: it is not held");
    }
}
