//! Vulkan's side of the backend trait.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use ash::{khr, vk};
use gpa_core::{
    Catalog, Clocks, DeviceInfo, Error, ListOptions, Missing,
    backend::{
        Backend, Begin, Begun, End, Executed, PassDesc, Placement, Progress, Reading, Rules,
        SessionDesc, Submitted,
    },
};
use gpa_counters::RawId;
use parking_lot::Mutex;

use crate::{
    CommandBuffer, Submission,
    catalog::Field,
    gpu::Gpu,
    list::List,
    pass::{Pass, Session},
    performance::{MAX_GROUP_PASSES, ProfilingLock},
    queries::{PoolKind, Shelf, SpareBuffers},
    submit::{self, Completion, SpareKits},
};

/// What is recycled within one queue family.
#[derive(Default)]
pub(crate) struct Spares {
    shelves: Mutex<HashMap<PoolKind, Arc<Shelf>>>,
    pub(crate) kits: SpareKits,
    pub(crate) buffers: SpareBuffers,
}

/// The Vulkan backend, as it stands in the types of sessions, passes and lists.
pub struct Vulkan {
    pub(crate) gpu: Arc<Gpu>,
    catalog: Catalog,
    /// By raw counter.
    fields: Vec<Option<Field>>,
    pub(crate) families: Vec<Spares>,
    pub(crate) lock: ProfilingLock,
}

impl Vulkan {
    pub(crate) fn new(
        gpu: Gpu,
        catalog: Catalog,
        locking: Option<khr::performance_query::Device>,
    ) -> Self {
        Self {
            fields: catalog
                .raw_counters()
                .map(|(_, raw)| Field::of(&gpu.adapter, raw.name()))
                .collect(),
            families: gpu.adapter.families.iter().map(|_| Spares::default()).collect(),
            lock: ProfilingLock::new(locking),
            gpu: Arc::new(gpu),
            catalog,
        }
    }

    pub(crate) fn field(&self, raw: RawId) -> Option<Field> {
        *self.fields.get(raw.index())?
    }

    pub(crate) fn shelf(&self, family: u32, kind: PoolKind) -> Arc<Shelf> {
        let mut shelves = self.families[family as usize].shelves.lock();
        shelves.entry(kind).or_insert_with_key(|kind| Shelf::new(&self.gpu, kind.clone())).clone()
    }

    /// For a layer: whether a family can reset and copy queries, which a transfer queue cannot.
    #[doc(hidden)]
    pub fn handles_queries(&self, family: u32) -> bool {
        self.gpu.family(family).is_ok_and(crate::gpu::handles_queries)
    }
}

impl Backend for Vulkan {
    type Target = CommandBuffer;
    type Recorder<'a> = ();
    type Session = Arc<Session>;
    type Pass = Pass;
    type List = List;
    type Submission = Submission;
    type Completion = Completion;

    fn device(&self) -> &DeviceInfo {
        &self.gpu.adapter.info
    }

    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn open_session(&self, desc: &SessionDesc<'_>) -> Result<Arc<Session>, Error> {
        for &raw in desc.raw.iter().filter(|&&raw| self.catalog.raw(raw).unavailable().is_none()) {
            if let Some(feature) = self.field(raw).and_then(|field| field.lacks(self.gpu.features))
            {
                let counter = self.catalog.raw(raw).name().to_owned();
                let call = "gpa_vulkan::Features::enable when the device is created";
                return Err(Error::FeatureNotEnabled { counter, feature, call });
            }
        }
        let lock = desc
            .hardware
            .then(|| self.lock.acquire(self.gpu.adapter.driver, desc.time_limit))
            .transpose()?;
        Ok(Arc::new(Session::new(desc.samples, lock)))
    }

    fn open_pass(
        &self,
        session: &Arc<Session>,
        desc: &PassDesc<'_>,
    ) -> Result<(Pass, Rules), Error> {
        let group = desc.group.map(|group| group.count);
        if let Some(passes) = group.filter(|&passes| passes > MAX_GROUP_PASSES) {
            return Err(Error::Unsupported(format!(
                "the driver needs {passes} passes for one group of counters; at most {MAX_GROUP_PASSES} fit"
            )));
        }
        let pass = Pass::new(self, session, desc.raw, group);
        let placement = match pass.fields.first() {
            None | Some(Field::Time { .. }) => Placement::Overlapping,
            Some(&Field::Hardware(counter)) => {
                self.gpu.adapter.counters.all[counter].scope.placement()
            }
            Some(_) => Placement::OneAtATime,
        };
        let inheritable =
            self.gpu.features.inherited_queries && !pass.is_hardware() && !pass.isolates();
        Ok((pass, Rules { placement, inheritable, runs_alone: false }))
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
        let fields = list.plan.fields.iter().enumerate();
        fields.filter_map(|(position, field)| Some((position, field.clone().err()?))).collect()
    }

    #[inline(always)]
    fn begin(&self, list: &mut List, (): &mut (), segment: &Begin<'_>) -> Result<Begun, Error> {
        list.begin(&self.gpu, segment)
    }

    #[inline(always)]
    fn end(&self, list: &mut List, (): &mut (), segment: End) -> Result<u32, Error> {
        list.end(&self.gpu, segment.views)
    }

    fn execute(&self, list: &mut List, secondary: &List) -> Result<(), Error> {
        list.execute(&self.gpu, secondary)
    }

    fn left_render_pass(&self, list: &mut List, (): &mut ()) -> Result<(), Error> {
        list.save_secondaries(&self.gpu);
        Ok(())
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
        pass: &Pass,
        completion: &mut Completion,
        execution: &Executed<'_, Self>,
    ) -> Result<Reading, Error> {
        completion.read(&self.gpu, pass, execution)
    }

    fn clocks(&self) -> Clocks {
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
