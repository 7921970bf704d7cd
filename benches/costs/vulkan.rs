//! The library on a Vulkan driver, beside the same calls written by hand.

use std::time::Duration;

use gpa_core::DeviceKind;
use gpa_test_vulkan::{Commands, Options, Rendering, Rig};
use gpa_vulkan::{Context, Pass, SampleDesc, ash::vk};

use crate::{Figure, best_of, fetching, nanoseconds_each, subject, timed};

const DRAWS: u32 = 10_000;
const LABEL: &str = "opaque/rock";
const LIMIT: Duration = Duration::from_secs(300);
const BOTTOM: vk::PipelineStageFlags = vk::PipelineStageFlags::BOTTOM_OF_PIPE;

struct Bench<'a> {
    rig: &'a Rig,
    commands: Commands<'a>,
    timestamps: vk::QueryPool,
}

/// How long recording the draws took, and how long it took from submitting them until idle.
type Times = (Duration, Duration);

impl Bench<'_> {
    fn draw(&self) {
        unsafe { self.rig.device.cmd_draw(self.commands.handle, 3, 1, 0, 0) };
    }

    fn begin_render_pass(&self) {
        self.commands.begin(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        self.commands.begin_rendering(Rendering::default());
        self.commands.bind(1);
    }

    /// With two timestamps for each draw, or with one that it shares with the next.
    fn by_hand(&self, touching: bool, run: bool) -> Times {
        let (device, commands, queue) = (&self.rig.device, &self.commands, self.rig.queue(0));
        let timestamp = |query| unsafe {
            device.cmd_write_timestamp(commands.handle, BOTTOM, self.timestamps, query)
        };
        self.begin_render_pass();
        let recording = timed(|| {
            for index in 0..DRAWS {
                if !touching {
                    timestamp(DRAWS + index);
                }
                self.draw();
                timestamp(index);
            }
        });
        commands.end_rendering();
        let buffers = [commands.end()];
        unsafe { device.reset_query_pool(self.timestamps, 0, 2 * DRAWS) };
        let running = timed(|| unsafe {
            let batches = run.then(|| vk::SubmitInfo::default().command_buffers(&buffers));
            device.queue_submit(queue, batches.as_slice(), vk::Fence::null()).unwrap();
            device.queue_wait_idle(queue).unwrap();
        });
        (recording, running)
    }

    fn sampled(&self, pass: &Pass, touching: bool, run: bool) -> Times {
        let (commands, rendering, queue) =
            (&self.commands, Rendering::default(), self.rig.queue(0));
        commands.begin(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let mut list = pass.begin_list(commands.target()).unwrap();
        list.begin_render_pass(rendering.describe(), || commands.begin_rendering(rendering))
            .unwrap();
        commands.bind(1);
        let recording = timed(|| {
            if touching {
                let mut sample = list.draw(0, LABEL).unwrap();
                self.draw();
                for id in 1..DRAWS {
                    sample.next(SampleDesc::draw(id, LABEL)).unwrap();
                    self.draw();
                }
            } else {
                for id in 0..DRAWS {
                    let _sample = list.draw(id, LABEL).unwrap();
                    self.draw();
                }
            }
        });
        list.end_render_pass(|| commands.end_rendering()).unwrap();
        let ended = list.end().unwrap();
        commands.end();
        let submission = run.then(|| pass.submission([ended]).unwrap());
        let running = timed(|| unsafe {
            submission.into_iter().for_each(|s| s.submit(queue, vk::Fence::null()).unwrap());
            self.rig.device.queue_wait_idle(queue).unwrap();
        });
        (recording, running)
    }

    fn timed_pass(&self, touching: bool, run: bool) -> Times {
        let session = self.rig.context().session(["GPUTime"]).begin().unwrap();
        self.sampled(&session.pass(0).unwrap(), touching, run)
    }

    /// The first reading of a finished session: the time outside the driver, and that inside.
    fn resolve(&self, context: &Context) -> Times {
        let counters = [
            "GPUTime",
            "IAVertices",
            "IAPrimitives",
            "VSInvocations",
            "PSInvocations",
            "CPrimitives",
            "SamplesPassed",
        ];
        let mut session = context.session(counters).begin().unwrap();
        session.passes().for_each(|pass| _ = self.sampled(&pass, false, true));
        session.end().unwrap();
        let mut results = None;
        let (all, in_driver) =
            fetching::time_with_driver_share(|| results = Some(session.wait(LIMIT)));
        let primitives = results.unwrap().unwrap().column("IAPrimitives").unwrap().bits().to_vec();
        assert_eq!(primitives, [1; DRAWS as usize]);
        (all - in_driver, in_driver)
    }
}

pub(crate) fn measure() -> Vec<Figure> {
    let rig = Rig::new(Options { validation: false, ..Options::default() });
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(vk::QueryType::TIMESTAMP)
        .query_count(2 * DRAWS);
    let timestamps = unsafe { rig.device.create_query_pool(&info, None) }.unwrap();
    let bench = Bench {
        commands: rig.allocate_commands(0, vk::CommandBufferLevel::PRIMARY),
        rig: &rig,
        timestamps,
    };
    let device = rig.context().device().clone();
    println!("Vulkan figures: {} ({})", device.name, device.driver);

    let each = |time| nanoseconds_each(time, DRAWS);
    let ratio = |key, what, [ours, by_hand]: [Duration; 2]| {
        let beside = format!("{:.0} ns a draw over {:.0} by hand", each(ours), each(by_hand));
        Figure::new(key, what, each(ours) / each(by_hand), beside)
    };
    let recording = best_of(
        1000,
        [&mut || bench.timed_pass(false, false).0, &mut || bench.by_hand(false, false).0],
    );
    let mut figures = vec![ratio("record_ratio", "recording 10,000 timed draws", recording)];
    let context = fetching::context(&rig);
    let (ours, driver) = (0..30).map(|_| bench.resolve(&context)).min().unwrap();
    let beside = format!("{:.0} more in vkGetQueryPoolResults", each(driver));
    figures.push(Figure::new(
        "resolve_ns",
        "a time and six counts, to results",
        each(ours),
        beside,
    ));
    let mut by_hand = || best_of(100, [&mut || bench.by_hand(true, false).0])[0];
    let mut under_layer = || {
        let each = subject::result(subject::under(subject::gpa(), "--counters GPUTime", "draws"));
        Duration::from_secs_f64(each * f64::from(DRAWS) / 1e9)
    };
    let [layered, by_hand] = best_of(10, [&mut under_layer, &mut by_hand]).map(each);
    let beside = format!("{layered:.0} ns a draw, less {by_hand:.0} with a timestamp by hand");
    figures.push(Figure::new("", "what the layer adds to a draw, ns", layered - by_hand, beside));
    // A software driver takes tens of microseconds over each timestamp, which says nothing about a GPU.
    if device.kind != DeviceKind::Cpu {
        let running = best_of(
            30,
            [&mut || bench.timed_pass(true, true).1, &mut || bench.by_hand(true, true).1],
        );
        figures.push(ratio("", "GPU time of touching samples", running));
    }
    rig.context().wait_idle(LIMIT);
    unsafe { rig.device.destroy_query_pool(timestamps, None) };
    figures
}
