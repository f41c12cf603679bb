//! The `guard` command.

mod audit;
mod batch;
mod check;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "code")]
mod code;
mod doctor;
#[cfg(feature = "evm")]
mod evm;
mod interrupt;
#[cfg(any(feature = "riscv", feature = "x86"))]
mod machine;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "trace")]
mod outputs;
mod render;
#[cfg(feature = "tool")]
mod tool;
#[cfg(feature = "trace")]
mod trace;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;
use guard_core::text::one_line;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Proves an AI's output safe before it acts, or shows the input that breaks it.
///
/// A check exits with 0 if proved, 1 if refuted, 2 on an error and 3 if unknown.
#[derive(Parser)]
#[command(name = "guard", version, defer = true)]
enum Command {
    #[cfg(feature = "code")]
    #[command(flatten)]
    Code(code::Command),
    #[cfg(feature = "tool")]
    #[command(flatten)]
    Tool(tool::Command),
    #[cfg(feature = "trace")]
    #[command(flatten)]
    Trace(trace::Command),
    #[cfg(feature = "cli")]
    #[command(flatten)]
    Cli(cli::Command),
    /// Check RISC-V assembly or a binary
    #[cfg(feature = "riscv")]
    Riscv(machine::Args),
    /// Check an x86-64 function or process
    #[cfg(feature = "x86")]
    X86(machine::Args),
    /// Check a smart contract's bytecode
    #[cfg(feature = "evm")]
    Evm(evm::Args),
    /// Answer one JSON request a line with one JSON report a line
    Batch(batch::Args),
    /// Serve the checks to an agent, as MCP tools on standard input and output
    #[cfg(feature = "mcp")]
    Mcp(mcp::Args),
    /// Make an Ed25519 key for signing certificates
    Keygen(audit::Keygen),
    /// Recheck every certificate under a folder
    VerifyAll(audit::VerifyAll),
    /// Install the tested release of Z3 for this user
    Setup,
    /// Show which solver, hooks and policy are in use, and whether they work
    Doctor,
    /// Print a completion script for a shell
    Completions { shell: Shell },
}

fn completions(shell: Shell) -> anyhow::Result<ExitCode> {
    // Written straight to a closed pipe, the script would make `generate` panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "guard", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        #[cfg(feature = "code")]
        Command::Code(command) => command.run(),
        #[cfg(feature = "tool")]
        Command::Tool(command) => command.run(),
        #[cfg(feature = "trace")]
        Command::Trace(command) => command.run(),
        #[cfg(feature = "cli")]
        Command::Cli(command) => command.run(),
        #[cfg(feature = "riscv")]
        Command::Riscv(args) => args.run::<smtguard::riscv::Riscv>(),
        #[cfg(feature = "x86")]
        Command::X86(args) => args.run::<smtguard::x86::X86>(),
        #[cfg(feature = "evm")]
        Command::Evm(args) => args.run(),
        Command::Batch(args) => args.run(),
        #[cfg(feature = "mcp")]
        Command::Mcp(args) => args.run(),
        Command::Keygen(args) => args.run(),
        Command::VerifyAll(args) => args.run(),
        Command::Setup => doctor::setup(),
        Command::Doctor => doctor::run(),
        Command::Completions { shell } => completions(shell),
    };
    if result.is_ok() && interrupt::CANCEL.is_cancelled() {
        return interrupt::EXIT.into();
    }
    result.unwrap_or_else(|error| {
        let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
        if !error.downcast_ref().is_some_and(is_closed_pipe) && !check::Stdout::is_closed() {
            anstream::eprintln!("error: {}", one_line(&format!("{error:#}")));
        }
        ExitCode::from(check::EXIT_ERROR)
    })
}
