//! wgpu's side of the backend trait.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use gpa_core::{
    Catalog, DeviceInfo, Error, ListOptions,
    backend::{
        Backend, Begin, Begun, Clock, End, Executed, PassDesc, Placement, Progress, Reading, Rules,
        SessionDesc, Submitted,
    },
};
use parking_lot::Mutex;

use super::{
    ContextOptions, Submission,
    catalog::{self, Field},
    list_queries::{ListDesc, ListQueries, MissingFeatures},
    queries::QueryAllocator,
    read,
    recorder::Commands,
    submit::{self, Completion},
    wgpu,
};

/// The wgpu backend, as it stands in the types of sessions and passes.
pub struct Wgpu {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    pub(crate) features: wgpu::Features,
    pub(crate) options: ContextOptions,
    pub(crate) missing_features: MissingFeatures,
    pub(crate) allocator: Arc<QueryAllocator>,
    pub(crate) calibration: Mutex<Option<(u64, Instant)>>,
    info: DeviceInfo,
    catalog: Catalog,
    clock: Clock,
}

/// What one run of a pass measures.
pub struct Pass {
    pub(crate) fields: Vec<Field>,
}

impl Wgpu {
    pub(crate) fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        info: DeviceInfo,
        options: ContextOptions,
    ) -> Result<Self, Error> {
        // wgpu does not tell where timestamps wrap. A sample that spans a wrap reads as invalid.
        let clock = Clock { period: queue.get_timestamp_period().into(), bits: 64 };
        let features = device.features();
        Ok(Self {
            device: device.clone(),
            queue: queue.clone(),
            features,
            options,
            missing_features: MissingFeatures::new(features),
            allocator: Arc::new(QueryAllocator::new(device, queue)?),
            calibration: Mutex::default(),
            catalog: catalog::build(&info.name, features, clock.period)?,
            info,
            clock,
        })
    }

    /// Lets wgpu run its callbacks, for no longer than `limit`, unless `progress` needs none.
    pub(crate) fn wait_for(
        &self,
        limit: Duration,
        progress: impl Fn() -> Result<Progress, Error>,
    ) -> Result<Progress, Error> {
        const POLL_INTERVAL: Duration = Duration::from_micros(200);
        if progress()? == Progress::Pending {
            let polled = self.device.poll(match limit {
                Duration::ZERO => wgpu::PollType::Poll,
                _ => wgpu::PollType::Wait { submission_index: None, timeout: Some(limit) },
            });
            // The queue is idle, so the work has yet to be submitted: do not spin.
            if polled.is_ok() && progress()? == Progress::Pending {
                thread::sleep(limit.min(POLL_INTERVAL));
            }
        }
        progress()
    }
}

impl Backend for Wgpu {
    type Target = ListDesc;
    type Recorder<'a> = dyn Commands + 'a;
    type Session = ();
    type Pass = Pass;
    type List = ListQueries;
    type Submission = Submission;
    type Completion = Completion;

    const FIRST_AUTOMATIC_ID: u32 = 0;

    fn device(&self) -> &DeviceInfo {
        &self.info
    }

    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn open_session(&self, _desc: &SessionDesc<'_>) -> Result<(), Error> {
        Ok(())
    }

    fn open_pass(&self, (): &(), desc: &PassDesc<'_>) -> Result<(Pass, Rules), Error> {
        let fields = desc.raw.iter().filter_map(|&raw| Field::of(self.catalog.raw(raw).name()));
        let fields: Vec<_> = fields.collect();
        let placement = match fields.first() {
            None | Some(Field::Time) => Placement::Overlapping,
            Some(_) => Placement::OneAtATime,
        };
        Ok((Pass { fields }, Rules { placement, ..Rules::default() }))
    }

    fn begin_list(
        &self,
        pass: &Pass,
        target: ListDesc,
        _options: &ListOptions,
        _group_index: u32,
    ) -> Result<ListQueries, Error> {
        Ok(ListQueries::new(self, pass, target))
    }

    #[inline]
    fn begin(
        &self,
        list: &mut ListQueries,
        commands: &mut (dyn Commands + '_),
        segment: &Begin<'_>,
    ) -> Result<Begun, Error> {
        list.begin(&self.missing_features, commands, segment)
    }

    #[inline]
    fn end(
        &self,
        list: &mut ListQueries,
        commands: &mut (dyn Commands + '_),
        segment: End,
    ) -> Result<u32, Error> {
        list.end(&self.missing_features, commands, segment.begin)
    }

    fn execute(&self, list: &mut ListQueries, child: &ListQueries) -> Result<(), Error> {
        list.append(child);
        Ok(())
    }

    fn end_list(
        &self,
        list: &mut ListQueries,
        commands: &mut (dyn Commands + '_),
    ) -> Result<(), Error> {
        list.read_back(commands.encoder());
        Ok(())
    }

    fn submit(
        &self,
        _pass: &Pass,
        _group_index: u32,
        lists: &[Submitted<'_, Self>],
    ) -> Result<(Submission, Completion), Error> {
        Ok(submit::prepare(lists))
    }

    fn wait(&self, completion: &mut Completion, limit: Duration) -> Result<Progress, Error> {
        self.wait_for(limit, || completion.progress())
    }

    fn read(
        &self,
        pass: &Pass,
        completion: &mut Completion,
        execution: &Executed<'_, Self>,
    ) -> Result<Reading, Error> {
        let Executed { list, segments, position, call, .. } = execution;
        Ok(match completion.take(*position, *call).read(&self.allocator) {
            Err(missing) => Reading::Missing(missing),
            Ok(words) if list.counts() => read::counts(&words, &pass.fields, list, segments),
            Ok(words) => read::spans(&words, self.clock, segments),
        })
    }

    fn calibrate(&self) -> Option<(u64, Instant)> {
        *self.calibration.lock()
    }
}
