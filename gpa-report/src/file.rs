//! Files that are written whole or not at all.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

const MOST_LINKS: usize = 40;

/// Creates or replaces the file at `path` with what `write` produces.
///
/// The file changes only once everything is on the disk: after an error, an earlier file is as it
/// was. A link is followed. A pipe or a device cannot be replaced, and is written directly.
pub fn write_file(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let path = path.as_ref();
    if !is_replaceable(path) {
        return buffered(File::options().append(true).open(path)?, |out| write(out));
    }
    let (existing, target) = (fs::metadata(path).ok(), follow_links(path)?);
    if existing.is_some() {
        // Renaming would replace even a file that its owner has protected.
        File::options().append(true).open(&target)?;
    }
    let folder = target.parent().unwrap_or(&target);
    let draft =
        tempfile::Builder::new().prefix(".gpa-").make_in(folder, |p| File::create_new(p))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    buffered(draft.as_file(), |out| write(out))?;
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    Ok(())
}

/// Whether [`write_file`] replaces what is at `path`, and does not add to it.
pub fn is_replaceable(path: &Path) -> bool {
    !names_a_descriptor(path) && fs::metadata(path).ok().is_none_or(|file| file.is_file())
}

/// Unlike `fs::canonicalize`, this follows a link to a file that is yet to be made.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let Ok(next) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(next);
    }
    Err(io::Error::other("its links lead in a circle"))
}

/// Such a name leads to whatever file the shell opened, which is not ours to replace.
fn names_a_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|name| path.starts_with(name))
}

/// Gives `write` a buffer over `out`, and flushes it, which dropping it would do in silence.
pub(crate) fn buffered<W: Write>(
    out: W,
    write: impl FnOnce(&mut BufWriter<W>) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write(&mut out)?;
    out.flush()
}
