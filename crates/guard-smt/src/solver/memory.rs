//! How many solver processes may run at once, and how large each may grow.

use std::thread;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// Few questions that need more are ever decided.
const LARGEST_MB: u64 = 2048;
/// Z3 needs about this much for an ordinary question about strings.
const SMALLEST_MB: u64 = 256;

/// A share of the machine's memory for each of a number of solvers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Allowance {
    pub children: usize,
    pub megabytes: u64,
}

impl Allowance {
    /// The allowance for this machine, or for this container if it has less.
    pub fn here() -> Self {
        let system =
            System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
        let bytes = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        Self::of(bytes >> 20, thread::available_parallelism().map_or(1, |cores| cores.get() as u64))
    }

    /// Together the solvers get three quarters of the `total` megabytes. The rest is for the host.
    fn of(total: u64, cores: u64) -> Self {
        let shared = total / 4 * 3;
        let megabytes = (shared / cores).clamp(SMALLEST_MB, LARGEST_MB);
        Self { children: (shared / megabytes).max(1) as usize, megabytes }
    }
}

#[cfg(test)]
mod tests {
    use super::Allowance;

    #[test]
    fn the_solvers_together_fit_in_the_machine() {
        assert_eq!(Allowance::of(24_576, 2), Allowance { children: 9, megabytes: 2048 });
        assert_eq!(Allowance::of(16_384, 16), Allowance { children: 16, megabytes: 768 });
        assert_eq!(Allowance::of(2048, 64), Allowance { children: 6, megabytes: 256 });
    }
}
