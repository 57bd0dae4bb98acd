//! The calls that only Linux has. On another system each does nothing, or says that it cannot tell.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The link still leads to the running program after an upgrade has replaced its file.
pub fn own_program() -> io::Result<PathBuf> {
    let link = PathBuf::from("/proc/self/exe");
    if link.exists() { Ok(link) } else { std::env::current_exe() }
}

pub fn resident_bytes(process: u32) -> Option<u64> {
    let sizes = fs::read_to_string(format!("/proc/{process}/statm")).ok()?;
    let pages: u64 = sizes.split(' ').nth(1)?.parse().ok()?;
    Some(pages * rustix::param::page_size() as u64)
}

/// This process is to end with its parent, and to be the first to go if memory runs out.
pub fn be_expendable() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    drop(fs::write("/proc/self/oom_score_adj", "1000"));
    Ok(())
}

/// The devices of the kernel's own file systems.
pub fn kernel_devices() -> Vec<u64> {
    ["/proc/self", "/sys/kernel"].iter().flat_map(fs::metadata).map(|it| it.dev()).collect()
}

/// Writes a file that gets its name when it is complete, so not even `kill -9` leaves a part of one.
#[cfg(target_os = "linux")]
pub fn write_nameless(
    path: &Path,
    mode: u32,
    fill: impl Fn(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    use std::os::fd::AsRawFd;

    let (dir, flags) =
        (path.with_file_name(""), OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC);
    let mut file = File::from(rustix::fs::open(dir, flags, Mode::from_raw_mode(mode))?);
    fill(&mut file)?;
    drop(fs::remove_file(path));
    let nameless = format!("/proc/self/fd/{}", file.as_raw_fd());
    match rustix::fs::linkat(CWD, nameless, CWD, path, AtFlags::SYMLINK_FOLLOW) {
        // Another process has just written the same.
        Err(rustix::io::Errno::EXIST) => Ok(()),
        result => Ok(result?),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn write_nameless(_: &Path, _: u32, _: impl Fn(&mut File) -> io::Result<()>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
