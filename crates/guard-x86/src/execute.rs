//! Which semantics each instruction has, and those of moves, the stack, control and the CPU itself.

use guard_machine::{Flow, Stop, Trap, Word};
use iced_x86::Mnemonic::*;
use iced_x86::{Code, Register};

use crate::operands::Execution;
use crate::registers::{CF, DF, OF, R11, RAX, RBP, RCX, RDX, RSP};

impl Execution<'_, '_, '_> {
    pub fn execute(&mut self) -> Result<Flow, Stop> {
        let instruction = self.instruction;
        match instruction.mnemonic() {
            _ if instruction.is_string_instruction() => return self.string(),
            Mov | Movnti | Movzx => {
                let value = self.read_low(1, self.width(0))?;
                self.write(0, value)?;
            }
            Movsx | Movsxd => {
                let value = self.read(1)?;
                let width = self.width(0);
                let value = self.sext(value, width);
                self.write(0, value)?;
            }
            Lea => {
                let address = self.offset_in_segment()?;
                let width = self.width(0);
                let address = self.field(address, 0, width);
                self.write(0, address)?;
            }
            Xchg => self.pair().and_then(|(first, second)| self.exchange(second, first))?,
            Not => {
                let value = self.read(0)?;
                let value = self.not(value);
                self.write(0, value)?;
            }
            Bswap | Movbe if instruction.code() != Code::Bswap_r16 => {
                let value = self.read(instruction.op_count() - 1)?;
                let value = self.swap_bytes(value);
                self.write(0, value)?;
            }
            Add | Adc | Sub | Sbb | Cmp | And | Or | Xor | Test | Inc | Dec | Neg | Xadd => self.combine()?,
            Cmpxchg => self.compare_and_exchange()?,
            mnemonic @ (Mul | Imul) => self.multiply(mnemonic == Imul)?,
            mnemonic @ (Div | Idiv) => self.divide(mnemonic == Idiv)?,
            Shl | Sal | Shr | Sar | Shld | Shrd => self.shift()?,
            mnemonic @ (Rol | Ror) => self.rotate(mnemonic == Rol)?,
            mnemonic @ (Rcl | Rcr) => self.rotate_with_carry(mnemonic == Rcl)?,
            Adcx => self.add_through(CF)?,
            Adox => self.add_through(OF)?,
            Mulx => self.multiply_quietly()?,
            Cmpxchg8b | Cmpxchg16b => self.compare_and_exchange_pair()?,
            mnemonic @ (Pdep | Pext) => self.move_bits(mnemonic == Pdep)?,
            Bzhi | Bextr => self.cut_bits()?,
            Crc32 => self.checksum()?,
            Lahf => self.packed_flags(8).map(|flags| self.set_part(RAX, 8, flags))?,
            Sahf => {
                let whole = self.get(RAX);
                let flags = self.field(whole, 8, 8);
                self.unpack_flags(flags)?;
            }
            Pushfq => self.packed_flags(64).and_then(|flags| self.push(flags))?,
            Popfq => {
                let top = self.get(RSP);
                self.load(top, 64).and_then(|flags| self.unpack_flags(flags))?;
                self.release(top, 8);
            }
            Shlx | Shrx | Sarx | Rorx => self.plain_shift()?,
            Andn | Blsr | Blsi | Blsmsk => self.lowest_bit()?,
            Bt | Bts | Btr | Btc => self.test_bit()?,
            Bsf | Bsr | Tzcnt | Lzcnt | Popcnt => self.count_bits()?,
            mnemonic @ (Cbw | Cwde | Cdqe | Cwd | Cdq | Cqo) => {
                let width = [(Cbw, 8), (Cwde, 16), (Cwd, 16), (Cdqe, 32), (Cdq, 32)]
                    .into_iter()
                    .find(|known| known.0 == mnemonic);
                let value = self.low(RAX, width.map_or(64, |known| known.1));
                let (register, extended) = match mnemonic {
                    Cbw | Cwde | Cdqe => (RAX, self.sext(value, 2 * value.width())),
                    _ => (RDX, self.ashr(value, value.like(i64::from(value.width() - 1)))),
                };
                self.set_part(register, 0, extended);
            }
            mnemonic @ (Clc | Stc) => self.set(CF, Word::flag(mnemonic == Stc)),
            mnemonic @ (Cld | Std) => self.set(DF, Word::flag(mnemonic == Std)),
            Cmc => {
                let carry = self.get(CF);
                let flipped = self.not(carry);
                self.set(CF, flipped);
            }
            Nop | Endbr64 | Pause | Lfence | Sfence | Mfence => {}
            Prefetchnta | Prefetcht0 | Prefetcht1 | Prefetcht2 | Prefetchw => {}
            // Without a shadow stack this does nothing.
            Rdsspq if self.is_process() => {}
            Cpuid => self.identify()?,
            Xgetbv => self.get_enabled_state()?,
            Fnstcw if self.is_process() => self.store_x87_control()?,
            mnemonic @ (Fxsave | Xsave) if self.is_loader() => self.save_state(mnemonic == Xsave)?,
            mnemonic @ (Fxrstor | Xrstor) if self.is_loader() => self.restore_state(mnemonic == Xrstor)?,
            Rdtsc => {
                for register in [RAX, RDX] {
                    let half = self.outside_value(32);
                    self.set_part(register, 0, half);
                }
            }
            Ud0 | Ud1 | Ud2 => return Err(Stop::Fault(Trap::IllegalInstruction)),
            Int3 => return Err(Stop::Fault(Trap::Breakpoint)),
            Hlt if self.is_process() => return Err(Stop::Fault(Trap::PrivilegedInstruction)),
            Push | Pop | Leave | Call | Ret | Jmp | Jrcxz | Jecxz | Loop | Loope | Loopne | Syscall => {
                return self.transfer();
            }
            _ if instruction.is_jcc_short_or_near() => {
                return Ok(Flow::Branch(self.condition(), instruction.near_branch_target()));
            }
            Seto | Setno | Setb | Setae | Sete | Setne | Setbe | Seta | Sets | Setns | Setp | Setnp | Setl | Setge
            | Setle | Setg => {
                let holds = self.condition();
                let value = self.count(holds, 8);
                self.write(0, value)?;
            }
            Cmovo | Cmovno | Cmovb | Cmovae | Cmove | Cmovne | Cmovbe | Cmova | Cmovs | Cmovns | Cmovp | Cmovnp
            | Cmovl | Cmovge | Cmovle | Cmovg => {
                let holds = self.condition();
                let value = self.pair().map(|(old, new)| self.ite(holds, new, old))?;
                self.write(0, value)?;
            }
            Vzeroupper => self.clear_vectors(2)?,
            Vzeroall => self.clear_vectors(0)?,
            _ => self.vector()?,
        }
        Ok(Flow::Next)
    }

    fn push(&mut self, value: Word) -> Result<(), Stop> {
        let top = self.get(RSP);
        let top = self.offset(top, -8);
        self.store(top, value).map(|()| self.set(RSP, top))
    }

    /// Loads the word that `register` points to, and puts the stack pointer `size` bytes above it.
    fn pop(&mut self, register: usize, size: i32) -> Result<Word, Stop> {
        let top = self.get(register);
        let value = self.load(top, 64)?;
        self.release(top, size);
        Ok(value)
    }

    fn release(&mut self, top: Word, size: i32) {
        let above = self.offset(top, size.into());
        self.set(RSP, above);
    }

    /// The stack and control, in their 64-bit forms only.
    fn transfer(&mut self) -> Result<Flow, Stop> {
        let instruction = self.instruction;
        Ok(match instruction.code() {
            Code::Push_r64 | Code::Push_rm64 | Code::Pushq_imm8 | Code::Pushq_imm32 => {
                self.read(0).and_then(|value| self.push(value))?;
                Flow::Next
            }
            Code::Pop_r64 | Code::Pop_rm64 if !self.is_memory(0) => {
                self.pop(RSP, 8).and_then(|value| self.write(0, value))?;
                Flow::Next
            }
            // An address that uses the stack pointer would see its new value.
            Code::Pop_rm64 if instruction.memory_base().full_register() != Register::RSP => {
                let top = self.get(RSP);
                self.load(top, 64).and_then(|value| self.write(0, value))?;
                self.release(top, 8);
                Flow::Next
            }
            Code::Leaveq => {
                self.pop(RBP, 8).map(|saved| self.set(RBP, saved))?;
                Flow::Next
            }
            Code::Call_rel32_64 | Code::Call_rm64 => {
                let target = self.read(0)?;
                self.push(self.code_address(Word::new(64, self.next)))?;
                Flow::Call(target)
            }
            Code::Retnq | Code::Retnq_imm16 => Flow::Return(self.pop(RSP, instruction.stack_pointer_increment())?),
            Code::Jmp_rel8_64 | Code::Jmp_rel32_64 | Code::Jmp_rm64 => Flow::Jump(self.read(0)?),
            code @ (Code::Jrcxz_rel8_64 | Code::Jecxz_rel8_64) => {
                let count = self.low(RCX, if code == Code::Jrcxz_rel8_64 { 64 } else { 32 });
                Flow::Branch(self.is_zero(count), instruction.near_branch_target())
            }
            Code::Loop_rel8_64_RCX => {
                let left = self.count_down();
                Flow::Branch(self.ne(left, left.like(0)), instruction.near_branch_target())
            }
            Code::Loope_rel8_64_RCX | Code::Loopne_rel8_64_RCX => {
                let operands = [self.count_down(), self.condition()];
                let repeats = self.calculate(operands, |[left, holds]| (!left.is_zero() & holds).word);
                Flow::Branch(repeats, instruction.near_branch_target())
            }
            Code::Syscall => {
                let next = self.code_address(Word::new(64, self.next));
                let saved_flags = self.undefined(64);
                self.set(RCX, next);
                self.set(R11, saved_flags);
                Flow::Syscall
            }
            _ => return Err(self.unmodelled()),
        })
    }
}
