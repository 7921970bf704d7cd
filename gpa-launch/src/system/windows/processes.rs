//! The system's processes and threads.

use std::{
    collections::HashMap,
    io,
    os::windows::io::{AsRawHandle, OwnedHandle},
};

use windows_sys::{
    Win32::{
        Foundation::HANDLE,
        System::Diagnostics::ToolHelp::{
            CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW,
            TH32CS_SNAPPROCESS, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
        },
    },
    core::BOOL,
};

use super::own;

/// The id of a parent that has ended may be another process's now, so parents can form a circle.
const MOST_ANCESTORS: usize = 64;

type Step<T> = unsafe extern "system" fn(HANDLE, *mut T) -> BOOL;

/// The entries of a snapshot. `entry` has its size set.
fn entries<T: Copy>(kind: u32, mut entry: T, [first, next]: [Step<T>; 2]) -> io::Result<Vec<T>> {
    // SAFETY: the call takes only numbers, and makes a handle.
    let snapshot: OwnedHandle = unsafe { own(CreateToolhelp32Snapshot(kind, 0)) }?;
    let steps = std::iter::once(first).chain(std::iter::repeat(next));
    let read = |step: Step<T>| {
        // SAFETY: the handle is open, and each function fills an entry of its own type.
        (unsafe { step(snapshot.as_raw_handle(), &mut entry) } != 0).then_some(entry)
    };
    Ok(steps.map_while(read).collect())
}

/// The parent and the name of each process, by its id.
pub(super) fn all() -> HashMap<u32, (u32, String)> {
    let blank =
        PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    let all = entries(TH32CS_SNAPPROCESS, blank, [Process32FirstW, Process32NextW]);
    let described = all.into_iter().flatten().map(|one| {
        let name = one.szExeFile.split(|&unit| unit == 0).next().unwrap_or_default();
        (one.th32ProcessID, (one.th32ParentProcessID, String::from_utf16_lossy(name)))
    });
    described.collect()
}

pub(super) fn threads(process: u32) -> io::Result<impl Iterator<Item = u32>> {
    let blank = THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    let all = entries(TH32CS_SNAPTHREAD, blank, [Thread32First, Thread32Next])?.into_iter();
    Ok(all.filter(move |one| one.th32OwnerProcessID == process).map(|one| one.th32ThreadID))
}

/// A process, its parent, and so on.
pub(crate) fn lineage(process: u32) -> impl Iterator<Item = u32> {
    let all = all();
    std::iter::successors(Some(process), move |id| Some(all.get(id)?.0)).take(MOST_ANCESTORS)
}
