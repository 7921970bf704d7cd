//! One launch of the program under the layer.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs, io,
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::Context;
use gpa_layer::protocol::{self, Event, Job, Log, Message};
use tempfile::TempDir;

use super::{
    outcome::Launch,
    process::{POLL, Program},
};
use crate::{interrupt, output};

static LAYER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer.so"));

/// How long a launcher's orphans get to start using Vulkan, or to exit.
const ORPHAN_LIMIT: Duration = Duration::from_secs(3);
/// How long without a measurement before the user is told how frames end.
const HINT_AFTER: Duration = Duration::from_secs(15);

/// A temporary folder with the layer in it.
pub(super) struct Launcher<'a> {
    program: &'a [OsString],
    folder: TempDir,
}

/// Sets a list of paths or names to `first` and then what it holds, or else `default`.
fn prepend(command: &mut Command, variable: &str, first: &OsStr, default: &str) {
    let rest = env::var_os(variable).filter(|rest| !rest.is_empty()).unwrap_or(default.into());
    let parts = [first, &rest];
    command.env(variable, parts[..if rest.is_empty() { 1 } else { 2 }].join(OsStr::new(":")));
}

impl<'a> Launcher<'a> {
    const MANIFESTS: &'static str = "vulkan/explicit_layer.d";

    pub(super) fn new(program: &'a [OsString]) -> anyhow::Result<Self> {
        let unpack = || -> io::Result<TempDir> {
            let folder = TempDir::with_prefix("gpa-")?;
            let (library, manifests) =
                (folder.path().join("layer.so"), folder.path().join(Self::MANIFESTS));
            fs::write(&library, LAYER)?;
            fs::create_dir_all(&manifests)?;
            fs::write(manifests.join("gpa.json"), protocol::manifest(&library))?;
            Ok(folder)
        };
        let folder = unpack()
            .with_context(|| format!("cannot unpack the layer in {}", env::temp_dir().display()))?;
        Ok(Self { program, folder })
    }

    fn command(&self, work: &Path) -> Command {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]).stdout(io::stderr()).env(protocol::FOLDER_VARIABLE, work);
        // First in the list is nearest to the program, so a validation layer checks our calls too.
        prepend(
            &mut command,
            "VK_INSTANCE_LAYERS",
            OsStr::new(&*protocol::LAYER.to_string_lossy()),
            "",
        );
        prepend(
            &mut command,
            "XDG_DATA_DIRS",
            self.folder.path().as_os_str(),
            "/usr/local/share:/usr/share",
        );
        // With this set, the loader looks nowhere else.
        if env::var_os("VK_LAYER_PATH").is_some() {
            prepend(
                &mut command,
                "VK_LAYER_PATH",
                self.folder.path().join(Self::MANIFESTS).as_os_str(),
                "",
            );
        }
        command
    }

    /// Runs the program until the layer is done or it has ended. `repeat` is added to its frames'.
    pub(super) fn launch(&self, job: &Job, repeat: u32) -> anyhow::Result<Launch> {
        let prepare = || -> io::Result<(Log, TempDir)> {
            let work = TempDir::new_in(self.folder.path())?;
            fs::write(work.path().join(protocol::JOB_FILE), serde_json::to_vec(job)?)?;
            Ok((Log::create(work.path())?, work))
        };
        let (mut log, work) =
            prepare().with_context(|| format!("cannot write in {}", env::temp_dir().display()))?;
        let name = self.program[0].to_string_lossy();
        let mut program = Program::start(&mut self.command(work.path()))
            .with_context(|| format!("cannot start {name}"))?;

        let mut messages = Vec::<Message>::new();
        let (mut hint_at, mut orphaned_at) = (Some(Instant::now() + HINT_AFTER), None);
        let has =
            |messages: &[Message], is: fn(&Event) -> bool| messages.iter().any(|m| is(&m.event));
        let status = loop {
            // Looked at before the log is read, so that nothing written before the end is missed.
            let (alive, status) = (program.any_alive(), program.status());
            log.read(&mut messages)?;
            let measuring = has(&messages, |event| matches!(event, Event::Device { .. }));
            let refused = has(&messages, |event| matches!(event, Event::Refused(_)));
            let idle_orphans = status.is_some()
                && orphaned_at.get_or_insert_with(Instant::now).elapsed() > ORPHAN_LIMIT
                && !messages.iter().any(|m| Path::new(&format!("/proc/{}", m.process)).exists());
            if has(&messages, |event| matches!(event, Event::Done)) || (refused && !measuring) {
                break None;
            } else if !alive || idle_orphans || interrupt::happened() {
                break status;
            } else if hint_at.take_if(|at| Instant::now() > *at).is_some() {
                output::note(
                    "still waiting for the frames; see --frame-boundary, or press Ctrl-C to keep what there is",
                );
            }
            std::thread::sleep(POLL);
        };
        drop(program);
        let mut launch = Launch::read(work.path(), &messages, repeat)?;
        launch.judge(job, &messages, status, &name);
        Ok(launch)
    }
}
