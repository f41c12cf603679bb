//! `guard riscv` and `guard x86`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use guard_machine::{Code, CpuLevel, Data, Io, Isa, MachineVerifier, Process};
use smtguard::Error;

use crate::check::{self, Options};

#[derive(clap::Args)]
pub struct Args {
    /// An ELF file, assembly text, or - for standard input
    artifact: PathBuf,
    /// Read ARTIFACT and the file of --equivalent-to as hexadecimal bytes
    #[arg(long)]
    hex: bool,
    /// The register width of RISC-V text or bytes: 32 or 64 [default: 32]
    #[arg(long, value_name = "BITS")]
    xlen: Option<u32>,
    /// The symbol or label to start at
    #[arg(long, value_name = "SYMBOL")]
    entry: Option<String>,
    /// The function's C prototype, such as 'long sum(const int *a, size_t n)'
    #[arg(long, value_name = "PROTOTYPE")]
    signature: Option<String>,
    /// What the artifact's variables hold on entry [default: any]
    #[arg(long, value_parser = ["any", "loaded"])]
    data: Option<String>,
    /// A condition that holds on entry
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    requires: Vec<String>,
    /// A condition that must hold at the end
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    ensures: Vec<String>,
    /// A mnemonic that must be unreachable, or `privileged`
    #[arg(long, value_name = "MNEMONIC", value_delimiter = ',')]
    forbid: Vec<String>,
    /// A range that may be read, without END
    #[arg(long, num_args = 2, value_names = ["START", "END"])]
    readable: Vec<String>,
    /// A range that may be read and written, without END
    #[arg(long, num_args = 2, value_names = ["START", "END"])]
    writable: Vec<String>,
    /// Code that must give the same results
    #[arg(long, value_name = "FILE")]
    equivalent_to: Option<PathBuf>,
    /// A register, or `memory`, on which the two must agree
    #[arg(long, value_name = "PLACE", value_delimiter = ',')]
    observe: Vec<String>,
    /// Run an executable as a process, on every input of up to this many bytes
    #[arg(long, value_name = "N")]
    stdin_max: Option<usize>,
    #[command(flatten)]
    launch: Launch,
    /// Ask whether every run ends, even if nothing else is asked
    #[arg(long)]
    terminates: bool,
    /// Take a loop that is not shown to end for one that does, and list that as an assumption
    #[arg(long, conflicts_with = "terminates")]
    no_terminates: bool,
    #[command(flatten)]
    options: Options,
}

/// How a process is started.
#[derive(clap::Args, Default, PartialEq)]
struct Launch {
    /// An argument of the process, after its name [default: any arguments]
    #[arg(long = "arg", value_name = "TEXT", allow_hyphen_values = true)]
    args: Vec<String>,
    /// Cover all arguments of up to this many bytes
    #[arg(long, value_name = "N", conflicts_with = "args")]
    args_max: Option<usize>,
    /// Cover every environment of up to this many bytes [default: any environment]
    #[arg(long, value_name = "N")]
    env_max: Option<usize>,
    /// `reliable` leaves out short and failed reads and writes [default: any]
    #[arg(long, value_name = "any|reliable")]
    io: Option<Io>,
    /// The folder that holds the dynamic loader and the libraries [default: /]
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,
    /// The level of x86-64: v1, v2, v3, v4 or any [default: any]
    #[arg(long, value_name = "LEVEL")]
    cpu: Option<CpuLevel>,
}

impl Launch {
    fn apply(&self, process: Option<&mut Process>) -> Result<(), Error> {
        let Some(process) = process else {
            let refusal = || Error::spec("the flags that describe a launch need --stdin-max");
            return (*self == Self::default()).then_some(()).ok_or_else(refusal);
        };
        let Self { args, args_max, env_max, io, sysroot, cpu } = self;
        if !args.is_empty() || args_max.is_some() {
            process.args = (!args.is_empty()).then(|| args.clone());
            process.args_max = *args_max;
        }
        process.env_max = env_max.or(process.env_max);
        process.io = io.unwrap_or(process.io);
        process.sysroot = sysroot.clone().or(process.sysroot.take());
        process.cpu = cpu.unwrap_or(process.cpu);
        Ok(())
    }
}

impl Args {
    pub fn run<I: Isa>(self) -> anyhow::Result<ExitCode> {
        self.options.run::<MachineVerifier<I>>(&self.artifact.to_string_lossy(), || {
            let mut spec = self.options.spec::<MachineVerifier<I>>()?;
            spec.xlen = self.xlen.or(spec.xlen);
            spec.entry = self.entry.clone().or(spec.entry);
            spec.signature = self.signature.clone().or(spec.signature);
            spec.data =
                self.data.as_ref().map(|name| if name == "loaded" { Data::Loaded } else { Data::Any }).or(spec.data);
            spec.requires.extend_from_slice(&self.requires);
            spec.ensures.extend_from_slice(&self.ensures);
            spec.forbid.extend_from_slice(&self.forbid);
            spec = self.readable.chunks(2).fold(spec, |spec, range| spec.readable(&range[0], &range[1]));
            spec = self.writable.chunks(2).fold(spec, |spec, range| spec.writable(&range[0], &range[1]));
            spec = self.observe.iter().fold(spec, |spec, place| spec.observe(place));
            spec.equivalent_to =
                self.equivalent_to.as_deref().map(|path| self.read(path)).transpose()?.or(spec.equivalent_to);
            if let Some(stdin_max) = self.stdin_max {
                spec.process.get_or_insert_default().stdin_max = stdin_max;
            }
            self.launch.apply(spec.process.as_mut())?;
            if self.terminates || self.no_terminates {
                spec.terminates = Some(self.terminates);
            }
            Ok((self.read(&self.artifact)?, spec))
        })
    }

    fn read(&self, path: &Path) -> Result<Code, Error> {
        match check::read(path)? {
            Code::Assembly(text) if self.hex => {
                Ok(Code::Binary { hex: text[guard_core::text::unfenced(&text)].parse()? })
            }
            code => Ok(code),
        }
    }
}
