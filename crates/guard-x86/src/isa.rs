//! x86-64 as an instruction set of `guard-machine`.

use guard_core::{Budget, Error, Kind};
use guard_machine::{
    Alu, Control, Cpu, DynamicRelocation, Flow, Image, Isa, Layout, Placement, Relocation, Stop, Syscall, Word,
};
use iced_x86::{
    Code, Decoder, EncodingKind, FastFormatter, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    Register, UsedRegister,
};

use crate::operands::Execution;
use crate::registers::{self, Extent, LESS, OF, SF};
use crate::{assemble, decode, relocate};

/// Other names for a mnemonic or for a condition code, and the names that the decoder uses.
#[rustfmt::skip]
const SYNONYMS: [(&str, &str); 18] = [
    ("z", "e"), ("nz", "ne"), ("c", "b"), ("nc", "ae"), ("nae", "b"), ("nb", "ae"), ("na", "be"), ("nbe", "a"),
    ("nge", "l"), ("nl", "ge"), ("ng", "le"), ("nle", "g"), ("pe", "p"), ("po", "np"),
    ("sal", "shl"), ("movabs", "mov"), ("retq", "ret"), ("callq", "call"),
];

/// x86-64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct X86 {
    extent: Extent,
    /// Whether the auxiliary carry is kept up to date, for code that reads all the flags at once.
    keeps_all_flags: bool,
}

/// More code than this is not searched for the registers that it needs, and gets them all.
const MOST_SEARCHED: usize = 256 << 10;

/// Whether `name`, in lower case, means `mnemonic`.
fn means(name: &str, mnemonic: Mnemonic) -> bool {
    let own = format!("{:?}", if mnemonic == Mnemonic::Sal { Mnemonic::Shl } else { mnemonic }).to_ascii_lowercase();
    let is_synonym = |stem: &str| {
        let endings = name.strip_prefix(stem).zip(own.strip_prefix(stem));
        endings.is_some_and(|endings| SYNONYMS.contains(&endings))
    };
    own == name || ["", "j", "set", "cmov"].into_iter().any(is_synonym)
}

pub(crate) fn show(instruction: &Instruction) -> String {
    let mut formatter = FastFormatter::new();
    let mut text = String::new();
    formatter.options_mut().set_space_after_operand_separator(true);
    formatter.options_mut().set_use_hex_prefix(true);
    formatter.options_mut().set_uppercase_hex(false);
    formatter.format(instruction, &mut text);
    text
}

impl Isa for X86 {
    const KIND: Kind = Kind::X86;
    const ELF_MACHINE: u16 = 62;
    const JUMP_RELOCATIONS: &'static [u32] = relocate::JUMPS;
    const NARROW_RELOCATIONS: &'static [u32] = relocate::NARROW;
    const THREAD_RELOCATIONS: &'static [u32] = relocate::THREAD;

    type Instruction = Instruction;

    fn new(bits: Option<u32>) -> Result<Self, Error> {
        if bits.is_none_or(|bits| bits == 64) {
            Ok(Self::default())
        } else {
            Err(Error::artifact("only 64-bit x86 code can be checked"))
        }
    }

    fn fitted(mut self, images: &[&Image]) -> Self {
        let stretches = || images.iter().flat_map(|image| image.code_stretches());
        if stretches().map(<[u8]>::len).sum::<usize>() > MOST_SEARCHED {
            return Self { extent: Extent::Avx512, ..self };
        }
        // The first bytes of VEX and EVEX, and the instructions for all the flags.
        let may_need_more = |bytes: &&[u8]| bytes.iter().any(|byte| matches!(byte, 0xc4 | 0xc5 | 0x62 | 0x9c..=0x9f));
        for instruction in stretches().filter(may_need_more).flat_map(|bytes| Decoder::new(64, bytes, 0)) {
            let uses_all_flags = matches!(instruction.code(), Code::Pushfq | Code::Popfq | Code::Lahf | Code::Sahf);
            let registers = || (0..instruction.op_count()).map(|operand| instruction.op_register(operand));
            let extent = match instruction.encoding() {
                EncodingKind::EVEX => Extent::Avx512,
                EncodingKind::VEX if registers().any(Register::is_k) => Extent::Avx512,
                EncodingKind::VEX if instruction.op_count() == 0 || registers().any(Register::is_vector_register) => {
                    Extent::Avx
                }
                _ if uses_all_flags => Extent::Avx,
                _ => Extent::Sse,
            };
            self.extent = self.extent.max(extent);
            self.keeps_all_flags |= uses_all_flags;
        }
        self
    }

    fn layout(&self) -> &'static Layout {
        self.extent.layout()
    }

    fn widest_float_argument(&self, _: Option<u32>) -> u32 {
        64
    }

    fn assemble(&self, text: &str, placement: Placement, budget: &Budget) -> Result<Image, Error> {
        assemble::assemble(text, placement, budget)
    }

    fn relocate(&self, bytes: &mut [u8], start: u64, relocations: &[Relocation]) -> Vec<Relocation> {
        relocate::relocate(bytes, start, relocations)
    }

    fn dynamic_relocation(&self, kind: u32) -> Option<DynamicRelocation> {
        relocate::dynamic(kind)
    }

    fn decode(&self, bytes: &[u8], address: u64) -> Option<(Instruction, u8)> {
        decode::decode(bytes, address).map(|instruction| (instruction, instruction.len() as u8))
    }

    fn control(&self, instruction: &Instruction, address: u64) -> Control {
        let target = Some(instruction.near_branch_target());
        match instruction.flow_control() {
            _ if instruction.is_string_instruction()
                && (instruction.has_rep_prefix() || instruction.has_repne_prefix()) =>
            {
                Control { continues: true, target: Some(address) }
            }
            FlowControl::UnconditionalBranch => Control { continues: false, target },
            FlowControl::ConditionalBranch => Control { continues: true, target },
            FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall => {
                Control { continues: true, target: None }
            }
            _ => Control { continues: false, target: None },
        }
    }

    fn only_reads(&self, instruction: &Instruction) -> bool {
        let mut factory = InstructionInfoFactory::new();
        let info = factory.info(instruction);
        let is_read = |access| matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess);
        let keeps_stack =
            |used: &UsedRegister| is_read(used.access()) || used.register().full_register() != Register::RSP;
        let is_plain = matches!(
            instruction.flow_control(),
            FlowControl::Next | FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch
        );
        instruction.code() == Code::Retnq
            || (is_plain
                && info.used_memory().iter().all(|used| is_read(used.access()))
                && info.used_registers().iter().all(keeps_stack))
    }

    #[inline]
    fn execute(&self, instruction: &Instruction, cpu: &mut Cpu<'_, '_>) -> Result<Flow, Stop> {
        Execution { cpu, instruction, keeps_all_flags: self.keeps_all_flags }.execute()
    }

    fn show(&self, instruction: &Instruction, _: u64) -> String {
        show(instruction)
    }

    fn is_mnemonic(name: &str) -> bool {
        Mnemonic::values().skip(1).any(|mnemonic| means(name, mnemonic))
    }

    fn is_named(&self, instruction: &Instruction, name: &str) -> bool {
        use Mnemonic::*;
        let mnemonic = instruction.mnemonic();
        if name != "privileged" {
            return means(name, mnemonic);
        }
        let is_trap = matches!(instruction.flow_control(), FlowControl::Interrupt | FlowControl::Exception);
        let is_system =
            matches!(mnemonic, Syscall | Sysenter | Iret | Iretd | Iretq | Rdtsc | Rdtscp | Rdpmc | Xgetbv | Vmcall);
        is_trap || is_system || matches!(mnemonic, Sgdt | Sidt | Sldt | Smsw | Str) || instruction.is_privileged()
    }

    fn register(&self, name: &str) -> Option<(usize, u32, u32)> {
        registers::named(name).filter(|found| found.0 < self.layout().registers.len())
    }

    fn derive(&self, alu: &mut Alu, registers: &mut [Word]) {
        registers[LESS] = alu.xor(registers[SF], registers[OF]);
    }

    fn syscall(&self, number: u64) -> Option<Syscall> {
        Some(match number {
            0 => Syscall::Read,
            1 => Syscall::Write,
            5 => Syscall::Fstat,
            8 => Syscall::Lseek,
            9 => Syscall::Mmap,
            10 => Syscall::Mprotect,
            11 => Syscall::Munmap,
            12 => Syscall::Brk,
            13 => Syscall::Sigaction,
            14 => Syscall::Sigprocmask,
            16 => Syscall::Ioctl,
            20 => Syscall::Writev,
            25 => Syscall::Mremap,
            39 | 186 => Syscall::Getpid,
            56..=58 | 435 => Syscall::Clone,
            60 | 231 => Syscall::Exit,
            158 => Syscall::ArchPrctl,
            2 => Syscall::Open { path: 1 },
            3 => Syscall::Close,
            7 => Syscall::Poll,
            17 => Syscall::Pread,
            19 => Syscall::Readv,
            21 => Syscall::Access { path: 1 },
            28 => Syscall::Madvise,
            89 | 267 => Syscall::Readlink,
            96 => Syscall::Gettimeofday,
            131 => Syscall::Sigaltstack,
            200 => Syscall::Kill { signal: 2 },
            201 => Syscall::Time,
            202 => Syscall::Futex,
            204 => Syscall::Getaffinity,
            218 => Syscall::SetTidAddress,
            228 => Syscall::ClockGettime,
            234 => Syscall::Kill { signal: 3 },
            257 => Syscall::Open { path: 2 },
            262 => Syscall::Fstatat,
            302 => Syscall::Prlimit,
            318 => Syscall::Getrandom,
            // uname, set_robust_list and rseq.
            63 | 273 | 334 => Syscall::StartUp,
            _ => return None,
        })
    }
}
