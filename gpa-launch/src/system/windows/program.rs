//! A program in a job object, which holds all that it starts.

use std::{
    io,
    os::windows::{
        io::{AsRawHandle, OwnedHandle},
        process::CommandExt,
    },
    path::Path,
    process::{Child, Command, ExitStatus},
    ptr, thread,
    time::{Duration, Instant},
};

use windows_sys::Win32::{
    Foundation::ERROR_ELEVATION_REQUIRED,
    System::{
        JobObjects::{
            AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
            JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicProcessIdList,
            JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject,
            TerminateJobObject,
        },
        Threading::{
            CREATE_SUSPENDED, OpenProcess, OpenThread, PROCESS_SYNCHRONIZE, ResumeThread,
            THREAD_SUSPEND_RESUME, WaitForSingleObject,
        },
    },
};

use super::{check, own, processes, terminal::SavedConsole};

const KILL_LIMIT: Duration = Duration::from_secs(5);
const MOST_PROCESSES: usize = 1024;

/// `JOBOBJECT_BASIC_PROCESS_ID_LIST`, with room for its ids.
#[repr(C)]
struct IdList {
    assigned: u32,
    listed: u32,
    ids: [usize; MOST_PROCESSES],
}

/// Call this first in `main`. On Windows it does nothing, since a job object needs no supervisor.
pub fn supervise_if_asked() {}

/// A running program. Dropping it ends the program and its descendants.
#[derive(Debug)]
pub struct Program {
    job: OwnedHandle,
    child: Child,
    console: SavedConsole,
}

fn new_job() -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    // No program inherits the handle, so it closes when this process dies.
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: both of the first call's pointers may be null. The structure is that of its class.
    unsafe {
        let job = own(CreateJobObjectW(ptr::null(), ptr::null()))?;
        check(SetInformationJobObject(
            job.as_raw_handle(),
            class,
            (&raw const limits).cast(),
            size,
        ))?;
        Ok(job)
    }
}

impl Program {
    /// Starts the program of `command`, with its arguments, folder and added or removed variables.
    /// Nothing else of `command` is used: not `env_clear`, its streams or its flags.
    ///
    /// It shares the caller's standard input and console. All its output goes to standard error. If
    /// the caller dies first, the folder `scratch` stays.
    pub fn start(command: &Command, _scratch: Option<&Path>) -> io::Result<Self> {
        let (job, console) = (new_job()?, SavedConsole::save());
        let mut own_command = Command::new(command.get_program());
        crate::system::copy_surroundings(command, &mut own_command);
        // It must start nothing before it is in the job.
        own_command.args(command.get_args()).stdout(io::stderr()).creation_flags(CREATE_SUSPENDED);
        let child = own_command.spawn().map_err(|error| match error.raw_os_error() {
            Some(code) if code as u32 == ERROR_ELEVATION_REQUIRED => io::Error::other(
                "it asks to run as administrator, and the Vulkan loader ignores gpa's layer in such a process",
            ),
            _ => error,
        })?;
        let program = Self { job, child, console };
        // SAFETY: the handles are open.
        unsafe {
            let (job, child) = (program.job.as_raw_handle(), program.child.as_raw_handle());
            check(AssignProcessToJobObject(job, child))?;
            for id in processes::threads(program.id())? {
                let thread = own(OpenThread(THREAD_SUSPEND_RESUME, 0, id))?;
                check((ResumeThread(thread.as_raw_handle()) != u32::MAX).into())?;
            }
        }
        Ok(program)
    }

    /// The process id of the program itself.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The status of the program itself, once it has exited.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok()?
    }

    /// Whether the program, or anything that it started, is still running. This does not wait.
    pub fn is_any_alive(&mut self) -> bool {
        // A process leaves its job a moment before it has a status.
        !self.ids().is_empty() || self.status().is_none()
    }

    /// The id and name of each process of the program that is running.
    pub fn processes(&self) -> Vec<(u32, String)> {
        let mut all = processes::all();
        self.ids().into_iter().filter_map(|id| Some((id, all.remove(&id)?.1))).collect()
    }

    fn ids(&self) -> Vec<u32> {
        let mut list = IdList { assigned: 0, listed: 0, ids: [0; MOST_PROCESSES] };
        let (job, size) = (self.job.as_raw_handle(), size_of::<IdList>() as u32);
        // SAFETY: the structure is that of its class. If there are more ids, those that fit are given.
        unsafe {
            let class = JobObjectBasicProcessIdList;
            QueryInformationJobObject(job, class, (&raw mut list).cast(), size, ptr::null_mut())
        };
        list.ids.iter().take(list.listed as usize).map(|&id| id as u32).collect()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let deadline = Instant::now() + KILL_LIMIT;
        // SAFETY: the calls take only numbers and open handles.
        unsafe {
            let open = |id| own(OpenProcess(PROCESS_SYNCHRONIZE, 0, id)).ok();
            let all = Vec::from_iter(self.ids().into_iter().filter_map(open));
            TerminateJobObject(self.job.as_raw_handle(), 1);
            // It fails if the program has ended, and is needed if that never got into the job.
            _ = self.child.kill();
            // The layer's file cannot be removed while a process has it loaded.
            for process in all {
                let left = deadline.saturating_duration_since(Instant::now());
                WaitForSingleObject(process.as_raw_handle(), left.as_millis() as u32);
            }
        }
        while self.is_any_alive() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(2));
        }
        self.console.restore();
    }
}
