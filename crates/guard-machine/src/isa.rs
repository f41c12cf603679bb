//! What an instruction set supplies.

use std::ops::Range;

use guard_core::{Budget, Error, Kind};

use crate::{Alu, Cpu, Image, Placement, Stop, Word};

/// One register, or one flag.
#[derive(Clone, Copy, Debug)]
pub struct Register {
    /// Its name in a counterexample.
    pub name: &'static str,
    /// Its width, which is 0 for a flag.
    pub width: u32,
    /// What it holds on entry.
    pub start: Start,
}

/// What a register holds on entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// Anything.
    Any,
    /// Zero.
    Clear,
    /// What [`Isa::derive`] makes of the other registers.
    Derived,
}

/// The registers, and the roles that the calling conventions give them. Each role is an index into `registers`.
#[derive(Debug)]
pub struct Layout {
    /// The width of an address.
    pub bits: u32,
    /// Every register.
    pub registers: &'static [Register],
    /// The stack pointer.
    pub stack: usize,
    /// The frame pointer, in code that has one.
    pub frame: usize,
    /// The register that holds the return address on entry. Without one, that is on top of the stack.
    pub link: Option<usize>,
    /// The register that holds a function's result, and a system call's.
    pub result: usize,
    /// The register that holds the second half of a wide result.
    pub second_result: usize,
    /// The parts of the register that holds a floating-point result, from the lowest, and then those of a second one.
    pub float_results: [&'static [usize]; 2],
    /// The registers of a function's integer arguments.
    pub arguments: &'static [usize],
    /// Whether a narrow argument or result is extended to fill its register.
    pub extends_integers: bool,
    /// The registers of its floating-point arguments.
    pub float_arguments: &'static [usize],
    /// The bytes below the stack pointer that no signal or interrupt changes.
    pub red_zone: u32,
    /// The registers that a caller expects back unchanged, and the stack pointer.
    pub preserved: &'static [usize],
    /// The flag that says which way string instructions go.
    pub direction: Option<usize>,
    /// A system call's number, then its arguments.
    pub syscall: [usize; 7],
    /// The register that points at thread-local storage.
    pub thread: Option<usize>,
    /// Whether a copy of that pointer lies where it points, with the variables below it.
    pub keeps_thread_pointer: bool,
    /// The register by which a linked file finds its small variables.
    pub global: Option<usize>,
    /// Where `st_mode` is in `struct stat`.
    pub stat_mode: u64,
    /// That of `st_nlink`.
    pub stat_links: u64,
    /// That of `st_uid`, which `st_gid` follows.
    pub stat_owner: u64,
    /// The words of the kernel's `struct sigaction` before its set of signals.
    pub action_words: usize,
    /// The flags of that which the kernel keeps.
    pub action_flags: u32,
    /// The string behind AT_PLATFORM, with its terminator.
    pub platform: Option<&'static [u8]>,
    /// How many of the first registers a process starts with. See [`Cpu::grow`].
    pub first_registers: usize,
    /// How many of the first registers are for integers and addresses.
    pub general_registers: usize,
    /// The bits of a return address that a return ignores.
    pub ignored_bits: i64,
    /// The CPU that a process finds itself on.
    pub cpu: &'static str,
    /// A word of that CPU's description, and the offsets from it at which the C library keeps the rest.
    pub cpu_description: Option<(u32, Range<i64>)>,
}

/// Where an instruction sends control.
#[derive(Clone, Copy, Debug)]
pub enum Flow {
    /// To the next instruction.
    Next,
    /// To the address if the flag is set, else to the next instruction.
    Branch(Word, u64),
    /// To the address.
    Jump(Word),
    /// To the address, with the next instruction as the place to return to.
    Call(Word),
    /// To the address, which must be the caller's.
    Return(Word),
    /// Into the kernel.
    Syscall,
}

/// Where an instruction can send control within its function, as far as its encoding says.
#[derive(Clone, Copy, Debug)]
pub struct Control {
    /// Whether the next instruction can follow. It can after a call.
    pub continues: bool,
    /// The address that it can jump to.
    pub target: Option<u64>,
}

/// The system calls that are modelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Syscall {
    Read,
    Readv,
    Pread,
    Write,
    Writev,
    Exit,
    Brk,
    Mmap,
    Mremap,
    Munmap,
    Mprotect,
    Fstat,
    Fstatat,
    Ioctl,
    Lseek,
    Getpid,
    Sigaction,
    Sigprocmask,
    Sigaltstack,
    /// `tkill` or `tgkill`, and which argument its signal is.
    Kill {
        signal: usize,
    },
    /// `open` or `openat`, and which argument its path is.
    Open {
        path: usize,
    },
    /// Likewise `access` or `faccessat`.
    Access {
        path: usize,
    },
    Close,
    Readlink,
    Madvise,
    Poll,
    Futex,
    Time,
    ClockGettime,
    Gettimeofday,
    Getrandom,
    Prlimit,
    Getaffinity,
    SetTidAddress,
    ArchPrctl,
    Clone,
    /// One that the C library makes before `main`, and can do without.
    StartUp,
}

/// One place in an object file that needs an address.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    /// The ELF relocation type.
    pub kind: u32,
    /// The address to change.
    pub place: u64,
    /// The symbol's address.
    pub symbol: u64,
    /// What to add to it.
    pub addend: i64,
    /// The address of a constant that holds the symbol's address.
    pub slot: u64,
}

/// What the dynamic loader stores for a relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DynamicRelocation {
    /// Nothing.
    Nothing,
    /// The load address plus the addend.
    Relative,
    /// The symbol's address plus the addend.
    Absolute,
    /// The symbol's address.
    Slot,
    /// The symbol's contents in another file.
    Copy,
    /// What the resolver at the load address plus the addend returns.
    Indirect,
    /// The place of a thread-local variable.
    ThreadLocal {
        /// How many words that takes.
        words: u64,
    },
}

/// An instruction set.
pub trait Isa: Sized + Send + Sync + 'static {
    /// The kind that it is checked as.
    const KIND: Kind;
    /// Its `e_machine` in an ELF header.
    const ELF_MACHINE: u16;
    /// The relocation types of an object file that only a jump or a call has.
    const JUMP_RELOCATIONS: &'static [u32];
    /// Those that hold an address in 32 bits, so that the file must be loaded below 4 GiB.
    const NARROW_RELOCATIONS: &'static [u32];
    /// Those that give a thread-local variable's distance from the thread pointer, or the address of a constant with that.
    const THREAD_RELOCATIONS: &'static [u32];

    /// A decoded instruction.
    type Instruction: Copy;

    /// The variant with addresses of `bits` bits, or the default one.
    ///
    /// # Errors
    /// If there is no such variant.
    fn new(bits: Option<u32>) -> Result<Self, Error>;

    /// The variant with the registers that the code of `images` seems to need. Registers cost time even if nothing
    /// uses them. An instruction that needs one which the layout lacks must be `unknown`.
    fn fitted(self, _images: &[&Image]) -> Self {
        self
    }

    /// Its registers and conventions.
    fn layout(&self) -> &'static Layout;

    /// The widest float that is passed in a floating-point register, given an ELF header's `e_flags` if there is one.
    fn widest_float_argument(&self, flags: Option<u32>) -> u32;

    /// Assembles `text`.
    ///
    /// # Errors
    /// `Artifact` if it is malformed, and `Limit` if it is too large.
    fn assemble(&self, text: &str, placement: Placement, budget: &Budget) -> Result<Image, Error>;

    /// Applies `relocations` to a section's `bytes`, which lie at `start`. It gives those that it could not apply.
    fn relocate(&self, bytes: &mut [u8], start: u64, relocations: &[Relocation]) -> Vec<Relocation>;

    /// What a dynamic relocation of type `kind` stores, if that is modelled.
    fn dynamic_relocation(&self, kind: u32) -> Option<DynamicRelocation>;

    /// The instruction that `bytes`, which lie at `address`, start with, and its length.
    fn decode(&self, bytes: &[u8], address: u64) -> Option<(Self::Instruction, u8)>;

    /// Where `instruction` can go next.
    fn control(&self, instruction: &Self::Instruction, address: u64) -> Control;

    /// Whether `instruction` surely writes no memory, and goes on only as [`control`](Self::control) says or by
    /// returning. It does not change where a return goes.
    fn only_reads(&self, instruction: &Self::Instruction) -> bool;

    /// Runs `instruction`. It may be run again after a [`Stop`], so it changes nothing before its last memory access.
    ///
    /// # Errors
    /// If it does not finish.
    fn execute(&self, instruction: &Self::Instruction, cpu: &mut Cpu<'_, '_>) -> Result<Flow, Stop>;

    /// The instruction as assembly text, which starts with its mnemonic.
    fn show(&self, instruction: &Self::Instruction, address: u64) -> String;

    /// Whether `name`, in lower case, is a mnemonic that `forbid` may hold.
    fn is_mnemonic(name: &str) -> bool;

    /// Whether `forbid` means this instruction by `name`, which is a mnemonic or `privileged`.
    fn is_named(&self, instruction: &Self::Instruction, name: &str) -> bool;

    /// The register that a condition means by `name`, and the lowest bit and the width of the part that it means.
    fn register(&self, name: &str) -> Option<(usize, u32, u32)>;

    /// Works out the registers that are derived from others, on entry.
    fn derive(&self, _alu: &mut Alu, _registers: &mut [Word]) {}

    /// The Linux system call with this number.
    fn syscall(&self, number: u64) -> Option<Syscall>;
}
