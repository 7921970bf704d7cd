//! The implementation of gpa-core's backend trait.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use ash::{khr, vk};
use gpa_core::{
    Catalog, Clocks, DeviceInfo, Error, ListOptions, Missing,
    backend::{
        Backend, Begin, Begun, End, Executed, PassDesc, Progress, Reading, Rules, SessionDesc,
        Submitted,
    },
};
use parking_lot::Mutex;

use crate::{
    CommandBuffer, Submission,
    gpu::Gpu,
    list::List,
    pass::{Pass, Session},
    queries::{FreeBuffers, PoolKind, QueryAllocator},
    sources::{QueueFamily, amd::ClockMode, performance::ProfilingLock, sampler::DeviceSampler},
    submit::{self, Completion, FreeSubmitResources},
};

/// What is recycled within one queue family.
#[derive(Default)]
pub(crate) struct FamilyResources {
    allocators: Mutex<HashMap<PoolKind, Arc<QueryAllocator>>>,
    pub(crate) free_submit_resources: FreeSubmitResources,
    pub(crate) free_buffers: FreeBuffers,
}

/// The Vulkan backend: the type parameter of sessions, passes and lists.
pub struct Vulkan {
    pub(crate) gpu: Arc<Gpu>,
    pub(crate) catalog: Catalog,
    pub(crate) families: Vec<FamilyResources>,
    pub(crate) lock: ProfilingLock,
    pub(crate) sampler: Option<Arc<DeviceSampler>>,
    pub(crate) clock_mode: Option<ClockMode>,
}

impl Vulkan {
    pub(crate) fn new(
        gpu: Gpu,
        catalog: Catalog,
        locking: Option<khr::performance_query::Device>,
        clock_mode: Option<ClockMode>,
    ) -> Self {
        Self {
            families: gpu.adapter.families.iter().map(|_| FamilyResources::default()).collect(),
            lock: ProfilingLock::new(locking),
            sampler: gpu.adapter.sampler().map(DeviceSampler::new),
            gpu: Arc::new(gpu),
            catalog,
            clock_mode,
        }
    }

    /// The allocator that all sessions share for this kind of query.
    pub(crate) fn query_allocator(
        &self,
        family: QueueFamily,
        kind: PoolKind,
    ) -> Arc<QueryAllocator> {
        let mut allocators = self.families[family.index as usize].allocators.lock();
        let new = |kind: &PoolKind| QueryAllocator::new(&self.gpu, kind.clone());
        allocators.entry(kind).or_insert_with_key(new).clone()
    }

    /// For a layer: whether a family can reset and copy queries, which a transfer queue cannot.
    #[doc(hidden)]
    pub fn handles_queries(&self, family: u32) -> bool {
        self.gpu.family(family).is_ok_and(QueueFamily::handles_queries)
    }

    /// For a layer: whether a sampler measures this raw counter.
    #[doc(hidden)]
    pub fn samples(&self, raw_counter: &str) -> bool {
        self.gpu.adapter.sampler().is_some_and(|sampler| sampler.quantity(raw_counter).is_some())
    }

    /// For a layer: how long the work of the lists from here on takes, if that is known.
    #[doc(hidden)]
    pub fn expect_duration(&self, duration: Option<Duration>) {
        self.sampler.as_ref().inspect(|sampler| sampler.tuning.lock().expect(duration));
    }

    /// For a layer whose process exits: ends the sampler's thread, which must not outlast its
    /// libraries, and restores the GPU's clocks.
    #[doc(hidden)]
    pub fn prepare_exit(&self) {
        self.sampler.as_ref().inspect(|sampler| sampler.close());
        self.clock_mode.as_ref().inspect(|mode| mode.restore());
    }
}

impl Backend for Vulkan {
    type Target = CommandBuffer;
    type Recorder<'a> = ();
    type Session = Session;
    type Pass = Pass;
    type List = List;
    type Submission = Submission;
    type Completion = Completion;

    const REUSES_LISTS: bool = true;

    fn device(&self) -> &DeviceInfo {
        &self.gpu.adapter.info
    }

    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn open_session(&self, desc: &SessionDesc<'_>) -> Result<Session, Error> {
        Session::open(self, desc)
    }

    fn open_pass(&self, session: &Session, desc: &PassDesc<'_>) -> Result<(Pass, Rules), Error> {
        Pass::open(self, session, desc)
    }

    fn begin_list(
        &self,
        pass: &Pass,
        target: CommandBuffer,
        options: &ListOptions,
        _group_index: u32,
    ) -> Result<List, Error> {
        List::new(self, pass, target, options)
    }

    fn skipped(&self, list: &List) -> Vec<(usize, Missing)> {
        list.plan.skipped.iter().map(|skipped| (skipped.position, skipped.reason.clone())).collect()
    }

    #[inline(always)]
    fn begin(&self, list: &mut List, (): &mut (), segment: &Begin<'_>) -> Result<Begun, Error> {
        list.recorder.begin(&self.gpu, &list.commands, segment)
    }

    #[inline(always)]
    fn end(&self, list: &mut List, (): &mut (), segment: End) -> Result<u32, Error> {
        list.recorder.end(&self.gpu, &list.commands, segment)
    }

    fn execute(&self, list: &mut List, secondary: &List) -> Result<(), Error> {
        list.execute(&self.gpu, secondary)
    }

    fn left_render_pass(&self, list: &mut List, (): &mut ()) -> Result<(), Error> {
        list.record_pending_copies(&self.gpu);
        Ok(())
    }

    fn before_suspension(&self, list: &mut List) -> Result<(), Error> {
        list.recorder.before_suspension(&list.commands)
    }

    fn end_list(&self, list: &mut List, (): &mut ()) -> Result<(), Error> {
        list.recorder.finish(&self.gpu, &list.commands)
    }

    fn copies_results(&self, list: &List) -> bool {
        list.copies_results()
    }

    fn submit(
        &self,
        pass: &Pass,
        group_index: u32,
        lists: &[Submitted<'_, Self>],
    ) -> Result<(Submission, Completion), Error> {
        submit::prepare(self, pass, group_index, lists)
    }

    fn wait(&self, completion: &mut Completion, limit: Duration) -> Result<Progress, Error> {
        completion.wait(&self.gpu, limit)
    }

    fn read(
        &self,
        _pass: &Pass,
        completion: &mut Completion,
        execution: &Executed<'_, Self>,
    ) -> Result<Reading, Error> {
        completion.read(&self.gpu, execution)
    }

    fn clocks(&self) -> Clocks {
        if self.clock_mode.as_ref().is_some_and(ClockMode::is_set) {
            return Clocks::Stable;
        }
        self.gpu.adapter.pci.as_ref().map(|pci| pci.clocks()).unwrap_or_default()
    }

    /// The device's clock is read between two readings of the CPU's, which works on every system.
    fn calibrate(&self) -> Option<(u64, Instant)> {
        let calibration = self.gpu.calibration.as_ref()?;
        let domain =
            [vk::CalibratedTimestampInfoEXT::default().time_domain(vk::TimeDomainEXT::DEVICE)];
        let reading = |_| {
            let before = Instant::now();
            // SAFETY: the extension is on, and the device has this time domain.
            let (ticks, _) = unsafe { calibration.get_calibrated_timestamps(&domain) }.ok()?;
            Some((before.elapsed(), before, *ticks.first()?))
        };
        let (took, before, ticks) = (0..3).filter_map(reading).min()?;
        Some((ticks, before + took / 2))
    }
}
