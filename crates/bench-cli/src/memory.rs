//! How much memory the process may use.

use sysinfo::System;

/// What the program takes before it has any data.
pub(crate) const BASE: usize = 32 << 20;

/// The container's limit, or else the machine's memory.
pub fn available() -> usize {
    let Ok(mut system) = System::new() else { return usize::MAX };
    system.refresh_memory();
    let bytes = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    usize::try_from(bytes).ok().filter(|&bytes| bytes > 0).unwrap_or(usize::MAX)
}
