//! The replay that counts `ShaderWork`.
//!
//! Each command runs with instrumented shaders, which add to counters at a device address. So they
//! need no descriptor and no push constant, and the program's layouts stay as they are. The counters
//! are copied before the same shaders run again, and a command's work is the difference between two
//! copies. No copy can stand in a render pass, so that is split as for isolation; where it cannot be,
//! each draw has counters of its own.

mod attributes;
mod binding_tables;
mod cache;
mod device;
mod shaders;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use ash::vk;
use binding_tables::{BindingTables, tables_of};
use cache::Replacement;
pub(super) use cache::{Cache, NO_RECIPE};
pub(crate) use device::{Features, Functions};
use gpa_core::{Missing, Shader, backend::unmeasurable};
use gpa_vulkan::{CommandValues, CommandWork};

use super::{
    Gpu, Reason,
    memory::Location,
    rerecord::Changes,
    scratch::{Buffer, Scratch},
    shader_plan::{LastSet, Plan, Planned},
    steps::Steps,
    variant::Bound,
};
use crate::{call::Call, measure::Profiler};

const NO_MEMORY: &str = "there is no memory for its counters";

/// A command whose shaders are counted.
struct Counted {
    original: Arc<Bound>,
    replacement: Arc<Replacement>,
    last_set: LastSet,
    /// Where the copy of its counters lies among the results.
    offset: u64,
    tables: Option<Box<BindingTables>>,
}

/// One batch's commands, as they are counted.
pub(super) struct Counting {
    /// One for each sample of a command. It has no entry if it runs no shaders.
    commands: Vec<Result<Option<Counted>, Missing>>,
    results: Option<Buffer>,
}

impl Counting {
    /// `changes` has the batch's pieces, and its split draws.
    pub(super) unsafe fn new(
        (functions, cache): (&Functions, &mut Cache),
        (profiler, steps, changes): (&Profiler, &Steps<'_>, &Changes),
        scratch: &mut Scratch<'_>,
    ) -> Result<Self, Reason> {
        let (gpu, objects) = (scratch.gpu, &*profiler.device.objects);
        let plan = Plan::new(
            steps,
            |position| changes.stays_whole((gpu, objects), steps, position),
            |position| changes.rows_of(position),
        );
        let replacements = cache.replacements((gpu, functions), profiler, &plan.uses)?.into_iter();
        let uses = plan.uses.into_iter().zip(replacements).map(|(one, replacement)| {
            Ok((Arc::new(one.bound), replacement.map_err(|why| unmeasurable(&why))?))
        });
        let (uses, mut size): (Vec<Result<_, Missing>>, _) = (uses.collect(), 0);
        let command = |planned| {
            let ((original, replacement), position, last_set) = match planned {
                Planned::NoShaders => return Ok(None),
                Planned::Uncounted(reason) => return Err(unmeasurable(reason)),
                Planned::Counted { shaders, position, last_set } => {
                    (uses[shaders].clone()?, position, last_set)
                }
            };
            let mut call = steps.commands(position).next().map(|(_, command)| command.call);
            let tables =
                match (call.as_mut().and_then(tables_of), &*original, &replacement.variant.bound) {
                    (Some(tables), &Bound::Pipeline(_, own), &Bound::Pipeline(_, replaced)) => {
                        Some(Box::new(
                            BindingTables::new(
                                (functions, objects),
                                scratch,
                                tables,
                                [own, replaced],
                            )
                            .map_err(|why| unmeasurable(&why))?,
                        ))
                    }
                    _ => None,
                };
            let offset = size;
            size += replacement.counters.bytes();
            Ok(Some(Counted { original, replacement, last_set, offset, tables }))
        };
        let mut commands: Vec<_> = plan.commands.into_iter().map(command).collect();
        let results = (size > 0)
            .then(|| scratch.buffer(size, Location::Host, Default::default()).ok())
            .flatten();
        if results.is_none() {
            commands
                .iter_mut()
                .filter(|one| matches!(one, Ok(Some(_))))
                .for_each(|one| *one = Err(unmeasurable(NO_MEMORY)));
        }
        Ok(Self { commands, results })
    }

    fn counted(&self, index: usize) -> Option<&Counted> {
        self.commands.get(index)?.as_ref().ok()?.as_ref()
    }

    fn all_counted(&self) -> impl Iterator<Item = &Counted> {
        self.commands.iter().flatten().flatten()
    }

    /// Whether a replay must first read shader binding tables.
    pub(super) fn needs_tables(&self) -> bool {
        self.all_counted().any(|one| one.tables.is_some())
    }

    /// Follows that replay.
    pub(super) unsafe fn prepare_tables(&self) {
        self.all_counted()
            .filter_map(|one| one.tables.as_ref())
            .for_each(|tables| tables.replace_handles());
    }

    /// Follows a replay that counted: it gives `counts` each command's work, and returns the shaders' sums.
    pub(super) unsafe fn read(&self, counts: &CommandValues) -> Vec<Shader> {
        // Its offset is aligned, as is every allocation's.
        let results: &[u64] = self.results.map_or(&[], |buffer| buffer.words().align_to().1);
        let (mut last, mut difference) = (HashMap::new(), Vec::new());
        let mut work = |Counted { replacement, offset, .. }: &Counted| {
            let counters = &replacement.counters;
            let own = &results[*offset as usize / 8..][..counters.shaders.counters()];
            let before = last
                .insert(counters.buffer, (counters.shaders.clone(), own))
                .map(|(_, before)| before);
            let before = before.unwrap_or_default().iter().chain(std::iter::repeat(&0));
            difference.clear();
            difference
                .extend(own.iter().zip(before).map(|(own, before)| own.wrapping_sub(*before)));
            counters.shaders.work(&difference)
        };
        let each = self.commands.iter().map(|command| {
            Ok(command
                .as_ref()
                .map_err(Missing::clone)?
                .as_ref()
                .map_or(CommandWork::default(), &mut work))
        });
        counts.set(each.collect());
        let mut sums: Vec<_> =
            last.values().flat_map(|(shaders, totals)| shaders.for_capture(totals)).collect();
        sums.sort_by_key(|shader| (shader.hash, shader.uses[0].pipeline));
        sums
    }
}

/// Records the counting into the command buffers of one replay.
pub(super) struct CountingRecorder<'a> {
    gpu: &'a Gpu,
    steps: &'a Steps<'a>,
    counting: &'a Counting,
    /// Otherwise it is the replay that reads tables.
    counts: bool,
    next: usize,
    /// The commands whose counters have yet to be copied, by the buffer of those.
    pending: HashMap<vk::Buffer, &'a Counted>,
}

impl<'a> CountingRecorder<'a> {
    pub(super) fn new(
        gpu: &'a Gpu,
        steps: &'a Steps<'a>,
        counting: &'a Counting,
        counts: bool,
    ) -> Self {
        Self { gpu, steps, counting, counts, next: 0, pending: HashMap::new() }
    }

    /// Precedes the first command.
    pub(super) unsafe fn begin(&self, handle: vk::CommandBuffer) {
        let buffers: HashSet<_> =
            self.counting.all_counted().map(|one| one.replacement.counters.buffer).collect();
        buffers.into_iter().for_each(|buffer| {
            self.gpu.device.cmd_fill_buffer(handle, buffer, 0, vk::WHOLE_SIZE, 0)
        });
        self.gpu.barrier(handle, &[], &[]);
    }

    /// Copies the counters of all commands so far. No render pass is open.
    pub(super) unsafe fn copy_counters(&mut self, handle: vk::CommandBuffer) {
        let Some(results) = self.counting.results.filter(|_| !self.pending.is_empty()) else {
            return;
        };
        self.gpu.barrier(handle, &[], &[]);
        for (buffer, one) in self.pending.drain() {
            let region = vk::BufferCopy::default()
                .dst_offset(one.offset)
                .size(one.replacement.counters.bytes());
            self.gpu.device.cmd_copy_buffer(handle, buffer, results.handle, &[region]);
        }
        self.gpu.barrier(handle, &[], &[]);
    }

    /// Precedes each sample's command, and any instance of its own. It returns what records that
    /// command, given what records a call.
    pub(super) unsafe fn next_command(
        &mut self,
        handle: vk::CommandBuffer,
    ) -> impl Fn(Call, &dyn Fn(Call)) + use<'a> {
        let (gpu, steps, counted) = (self.gpu, self.steps, self.counting.counted(self.next));
        self.next += 1;
        match (counted, self.counts) {
            (Some(one), true) => {
                let buffer = one.replacement.counters.buffer;
                self.pending.contains_key(&buffer).then(|| self.copy_counters(handle));
                self.pending.insert(buffer, one);
            }
            (Some(Counted { tables: Some(tables), .. }), false) => tables.copy(gpu, handle),
            _ => {}
        }
        let counted = counted.filter(|_| self.counts);
        move |call, record| match counted {
            Some(one) => one.record((gpu, handle), steps, call, record),
            None => record(call),
        }
    }
}

impl Counted {
    /// It leaves the program's shaders and state as they were.
    unsafe fn record(
        &self,
        target: (&Gpu, vk::CommandBuffer),
        steps: &Steps<'_>,
        call: Call,
        record: &dyn Fn(Call),
    ) {
        let (own, replacement) = (&*self.original, &self.replacement.variant.bound);
        if self.replacement.counters.shaders.only_count {
            return self.last_set.draw_again(target, steps, ([replacement], own), &|| record(call));
        }
        replacement.bind(target.0, target.1);
        record(self.tables.as_ref().map_or(call, |tables| tables.put_in(call)));
        let stack_size = self.last_set.stack_size.filter(|_| self.tables.is_some());
        steps.at(stack_size).inspect(|command| target.0.commands.record(target.1, command));
        own.bind(target.0, target.1);
    }
}
