//! From a kind's name to its verifier type.

use guard_core::{Error, Kind, Verifier};

/// Work that is written once, for any verifier.
pub(crate) trait Task {
    type Output;

    #[allow(dead_code, reason = "a build may have no kinds")]
    fn run<V: Verifier + 'static>(self) -> Result<Self::Output, Error>;
}

/// Runs `task` with the verifier of `kind`. A fault in it fails this one task, and not its neighbours in a batch.
pub(crate) fn dispatch<T: Task>(kind: Kind, task: T) -> Result<T::Output, Error> {
    guard_core::catching(|| run(kind, task))
}

fn run<T: Task>(kind: Kind, task: T) -> Result<T::Output, Error> {
    match kind {
        #[cfg(feature = "cli")]
        Kind::Cli => task.run::<guard_cli::CliVerifier>(),
        #[cfg(feature = "code")]
        Kind::Code => task.run::<guard_code::CodeVerifier>(),
        #[cfg(feature = "riscv")]
        Kind::Riscv => task.run::<guard_riscv::RiscvVerifier>(),
        #[cfg(feature = "tool")]
        Kind::Tool => task.run::<guard_tool::ToolVerifier>(),
        #[cfg(feature = "trace")]
        Kind::Trace => task.run::<guard_trace::TraceVerifier>(),
        #[cfg(feature = "x86")]
        Kind::X86 => task.run::<guard_x86::X86Verifier>(),
        #[cfg(feature = "evm")]
        Kind::Evm => task.run::<guard_evm::EvmVerifier>(),
        #[allow(unreachable_patterns, reason = "a build may lack some kinds")]
        _ => {
            drop(task);
            Err(Error::spec(format!("this build of smtguard cannot check the kind `{kind}`")))
        }
    }
}
