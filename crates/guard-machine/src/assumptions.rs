//! Every assumption that a verdict on machine code can list.

use guard_core::{Assumption, AssumptionKind};

use crate::Image;

/// A fact about the CPU, the kernel, the linker or the caller, which the code cannot tell us.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Surroundings {
    /// What the symbols of code with no address of its own are bound to.
    Placement,
    /// Where assembly text that runs as a process is linked.
    LinkedText,
    /// Nothing outside the code changes it or its constants.
    ConstantsStay,
    /// What the caller's pointers lead to.
    CallersMemory,
    /// No count of elements is larger than memory.
    ArraysFit,
    /// Where the caller's stack is.
    SeparateStack,
    /// The stack pointer is aligned as the ABI says.
    AlignedStack,
    /// The caller extends narrow arguments as the ABI says for the types in the file's DWARF.
    DeclaredArguments,
    /// The caller passes floats in floating-point registers.
    HardFloats,
    /// The caller passes floats in integer registers.
    SoftFloats,
    /// RISC-V's `gp` is as the file's start-up code sets it.
    GlobalPointer,
    /// The thread pointer leads to a thread's own variables.
    ThreadPointer,
    /// x86's direction flag is clear on entry.
    DirectionClear,
    /// The stack protector's canary may be read.
    Canary,
    /// Nothing makes RISC-V's `sc` fail.
    Reservation,
    /// The CPU has the instructions that an older one runs as others.
    BitCounts,
    /// The CPU has the vector extensions that the code uses.
    VectorExtensions,
    /// RISC-V's vector registers have this many bits.
    VectorLength(u32),
    /// The floating-point environment is as a process starts with it.
    UsualFloats,
    /// The code may use this control and status register.
    Privilege(&'static str),
    /// This function of the C library is as the standard says.
    LibraryFunction(String),
    /// This function, which neither artifact defines, cannot tell two calls that are alike apart.
    CalledAlike(String),
    /// No signal handler looks at the state in which a trap leaves the code.
    TrapsAreFinal,
    /// The caller reads a result from this register alone.
    ResultOnlyIn(&'static str),
    /// A process runs on this CPU.
    Cpu(&'static str),
    /// How a process is started.
    Launch,
    /// What the kernel does for a process.
    Kernel,
    /// What a process finds in `argv[0]`.
    ProgramName,
    /// The least size of a stack for signal handlers, as the kernel gives it.
    SignalStack(u64),
    /// A process does not start with the signal of a crash ignored.
    CrashesAreFatal,
    /// The file that a dynamically linked process gets for its loader or for a library.
    Library {
        /// Where the process finds it.
        path: String,
        /// Its hash, in hexadecimal.
        sha256: String,
    },
    /// The kernel has memory to give.
    EnoughMemory,
    /// The spec, with `terminates = false`, vouches for the loop at this place.
    LoopEnds(String),
}

impl From<Surroundings> for Assumption {
    fn from(fact: Surroundings) -> Self {
        use AssumptionKind::{Environment, NoAliasing, Resources, Scope, Termination};
        match fact {
            Surroundings::Placement => Self::new(Environment, "no other file overrides the code's symbols"),
            Surroundings::LinkedText => Self::new(
                Environment,
                format!("the text is linked with its code at {:#x} and its data at {:#x}", Image::CODE, Image::DATA),
            ),
            Surroundings::ConstantsStay => Self::new(Environment, "nothing else changes the code or its constants"),
            Surroundings::CallersMemory => Self::new(
                Environment,
                "the caller's data leads to mapped memory of its own, which allows misaligned access and which no other \
                 thread changes",
            ),
            Surroundings::ArraysFit => Self::new(
                Environment,
                "an array that both artifacts walk to its given length is smaller than the address space",
            ),
            Surroundings::SeparateStack => Self::new(
                NoAliasing,
                "the caller's stack has room for the frame, apart from the image, from what its pointers lead to and \
                 from any fixed address that the code uses",
            ),
            Surroundings::AlignedStack => Self::new(Environment, "the caller aligns the stack as the ABI says"),
            Surroundings::DeclaredArguments => {
                Self::new(Environment, "the caller passes arguments of the types that DWARF declares, as the ABI says")
            }
            Surroundings::HardFloats => {
                Self::new(Environment, "the caller's ABI passes floats in floating-point registers")
            }
            Surroundings::SoftFloats => Self::new(Environment, "the caller's ABI passes floats in integer registers"),
            Surroundings::GlobalPointer => Self::new(Environment, "`gp` holds `__global_pointer$` on entry"),
            Surroundings::ThreadPointer => Self::new(
                Environment,
                "the thread pointer is as the ABI says, and the thread's variables lie apart from the image",
            ),
            Surroundings::DirectionClear => Self::new(Environment, "the direction flag is clear on entry"),
            Surroundings::Canary => Self::new(Environment, "the stack protector's canary is readable"),
            Surroundings::Reservation => {
                Self::new(Environment, "no other hart runs, so `sc` succeeds when its `lr` reserved the same address")
            }
            Surroundings::BitCounts => Self::new(Environment, "the CPU has `lzcnt` and `tzcnt`"),
            Surroundings::VectorExtensions => {
                Self::new(Environment, "the CPU has the vector extensions that the code uses")
            }
            Surroundings::VectorLength(bits) => Self::new(
                Environment,
                format!(
                    "vector registers have {bits} bits, `vsetvli` gives as many elements as fit, and the caller keeps \
                     no value and reads no result in those registers"
                ),
            ),
            Surroundings::UsualFloats => Self::new(
                Environment,
                "on entry, floats round to nearest, keep subnormals and do not trap, and the caller does not read the \
                 exception flags",
            ),
            Surroundings::Privilege(register) => Self::new(
                Environment,
                format!("the code has the privilege to use `{register}`, and nothing else writes it"),
            ),
            Surroundings::LibraryFunction(name) => {
                Self::new(Environment, format!("`{name}` does what the C library's specification says"))
            }
            Surroundings::CalledAlike(name) => Self::new(
                Environment,
                format!(
                    "`{name}` keeps to its prototype and the ABI, does not call back into the artifact, and does the same whenever its arguments, the memory and the earlier calls are the same"
                ),
            ),
            Surroundings::TrapsAreFinal => Self::new(Environment, "a trap ends the program: no handler resumes it"),
            Surroundings::ResultOnlyIn(register) => {
                Self::new(Scope, format!("the caller reads a result from {register}, and from no other register"))
            }
            Surroundings::Cpu(cpu) => Self::new(Environment, format!("the CPU is {cpu}")),
            Surroundings::Launch => Self::new(
                Scope,
                "the launch loads no other code, as LD_PRELOAD would, and the C library does on every environment, \
                 and wherever its data lies, what it does on the launches that were followed",
            ),
            Surroundings::Kernel => Self::new(
                Environment,
                "the standard streams are pipes, no signal comes, SIGPIPE included, the stack may have 8 MiB, and there \
                 is no vDSO",
            ),
            Surroundings::ProgramName => Self::new(Scope, "the program is started under the name `program`"),
            Surroundings::SignalStack(size) => Self::new(Environment, format!("AT_MINSIGSTKSZ is {size}")),
            Surroundings::CrashesAreFatal => {
                Self::new(Environment, "the process does not start with the signal of a crash ignored")
            }
            Surroundings::Library { path, sha256 } => {
                Self::new(Environment, format!("the process loads `{path}`, whose SHA-256 is {sha256}"))
            }
            Surroundings::EnoughMemory => {
                Self::new(Resources, "the kernel gives the process the memory that it asks for")
            }
            Surroundings::LoopEnds(place) => Self::new(Termination, format!("the loop at {place} ends")),
        }
    }
}
