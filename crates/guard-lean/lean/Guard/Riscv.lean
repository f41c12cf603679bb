import Guard.Smt

/-!
RV32IM and RV64IM, after the unprivileged specification. These definitions are trusted, and tests hold them to QEMU.

There is one hart, which allows misaligned access. Instructions come from the program, and no store changes them.
A word that is no such instruction, as `ecall` and `ebreak` are not, has no successor, so a run that ends meets none.
-/

namespace Guard.Riscv

inductive Op | add | sub | sll | slt | sltu | xor | srl | sra | or | and | mul | mulh | mulhsu | mulhu | div | divu | rem | remu

def Op.apply {n : Nat} (a b : BitVec n) : Op → BitVec n
  | add => a + b
  | sub => a - b
  | sll => a <<< (b &&& .ofNat n (n - 1))
  | srl => a >>> (b &&& .ofNat n (n - 1))
  | sra => a.sshiftRight' (b &&& .ofNat n (n - 1))
  | slt => bif a.slt b then 1#n else 0#n
  | sltu => bif a.ult b then 1#n else 0#n
  | xor => a ^^^ b
  | or => a ||| b
  | and => a &&& b
  | mul => a * b
  | mulh => (a.signExtend 128 * b.signExtend 128).extractLsb' n n
  | mulhsu => (a.signExtend 128 * b.setWidth 128).extractLsb' n n
  | mulhu => (a.setWidth 128 * b.setWidth 128).extractLsb' n n
  | div => bif b == 0#n then .allOnes n else a.sdiv b
  | divu => bif b == 0#n then .allOnes n else a / b
  | rem => a.srem b
  | remu => a % b

inductive Test | eq | ne | lt | ge | ltu | geu

def Test.holds {n : Nat} (a b : BitVec n) : Test → Bool
  | eq => a == b
  | ne => !(a == b)
  | lt => a.slt b
  | ge => !a.slt b
  | ltu => a.ult b
  | geu => !a.ult b

inductive Operand | register (number : Nat) | immediate (value : Int)

inductive Instruction
  | lui (rd : Nat) (value : Int)
  | auipc (rd : Nat) (offset : Int)
  | jal (rd : Nat) (offset : Int)
  | jalr (rd rs1 : Nat) (offset : Int)
  | branch (test : Test) (rs1 rs2 : Nat) (offset : Int)
  | load (size : Nat) (isSigned : Bool) (rd rs1 : Nat) (offset : Int)
  | store (size rs1 rs2 : Nat) (offset : Int)
  | compute (op : Op) (rd rs1 : Nat) (operand : Operand)
  /-- RV64's forms that end in `w`. -/
  | computeWord (op : Op) (rd rs1 : Nat) (operand : Operand)

/-- The operation that `funct7` and `funct3` name. -/
def operation (funct7 funct3 : Nat) : Option Op :=
  match funct7, funct3 with
  | 0, _ => [.add, .sll, .slt, .sltu, .xor, .srl, .or, .and][funct3]?
  | 1, _ => [.mul, .mulh, .mulhsu, .mulhu, .div, .divu, .rem, .remu][funct3]?
  | 32, 0 => some .sub
  | 32, 5 => some .sra
  | _, _ => none

def decode (n word : Nat) : Option Instruction :=
  let bits (low count : Nat) := word >>> low % 2 ^ count
  let signed (count value : Nat) := (BitVec.ofNat count value).toInt
  let (rd, funct3, rs1, rs2, funct7) := (bits 7 5, bits 12 3, bits 15 5, bits 20 5, bits 25 7)
  let immediate := signed 12 (bits 20 12)
  let upper := signed 32 (bits 12 20 <<< 12)
  let size := 2 ^ (funct3 % 4)
  -- A shift's count has `count` bits, and the rest of the immediate names the shift.
  let withImmediate (count : Nat) : Option Op :=
    if funct3 % 4 ≠ 1 then operation 0 funct3
    else let rest := bits 20 12 >>> count <<< count; if rest = 0 ∨ rest = 0x400 then operation (rest >>> 5) funct3 else none
  match bits 0 7 with
  | 0b0110111 => some (.lui rd upper)
  | 0b0010111 => some (.auipc rd upper)
  | 0b1101111 => some (.jal rd (signed 21 (bits 31 1 <<< 20 + bits 12 8 <<< 12 + bits 20 1 <<< 11 + bits 21 10 <<< 1)))
  | 0b1100111 => if funct3 = 0 then some (.jalr rd rs1 immediate) else none
  | 0b1100011 =>
    let offset := signed 13 (bits 31 1 <<< 12 + bits 7 1 <<< 11 + bits 25 6 <<< 5 + bits 8 4 <<< 1)
    ([(0, Test.eq), (1, .ne), (4, .lt), (5, .ge), (6, .ltu), (7, .geu)].lookup funct3).map (.branch · rs1 rs2 offset)
  | 0b0000011 => if 8 * size < n ∨ 8 * size = n ∧ funct3 < 4 then some (.load size (funct3 < 4) rd rs1 immediate) else none
  | 0b0100011 => if 8 * size ≤ n ∧ funct3 < 4 then some (.store size rs1 rs2 (signed 12 (funct7 <<< 5 + rd))) else none
  | 0b0010011 => (withImmediate n.log2).map (.compute · rd rs1 (.immediate immediate))
  | 0b0110011 => (operation funct7 funct3).map (.compute · rd rs1 (.register rs2))
  | 0b0011011 =>
    if n = 64 ∧ funct3 ∈ [0, 1, 5] then (withImmediate 5).map (.computeWord · rd rs1 (.immediate immediate)) else none
  | 0b0111011 =>
    if n = 64 ∧ funct3 ∈ (if funct7 = 1 then [0, 4, 5, 6, 7] else [0, 1, 5])
    then (operation funct7 funct3).map (.computeWord · rd rs1 (.register rs2)) else none
  | _ => none

abbrev Memory (n : Nat) := BitVec n → BitVec 8

def read {n : Nat} (memory : Memory n) (address : BitVec n) : Nat → BitVec n
  | 0 => 0#n
  | size + 1 => (memory address).setWidth n ||| read memory (address + 1#n) size <<< 8

def write {n : Nat} (memory : Memory n) (address value : BitVec n) : Nat → Memory n
  | 0 => memory
  | size + 1 => write (Smt.store memory address (value.setWidth 8)) (address + 1#n) (value >>> 8) size

structure State (n : Nat) where
  /-- `x0` to `x31`. -/
  registers : List (BitVec n)
  memory : Memory n
  pc : BitVec n

def State.get {n : Nat} (s : State n) (number : Nat) : BitVec n := s.registers.getD number 0#n

def State.operand {n : Nat} (s : State n) : Operand → BitVec n
  | .register number => s.get number
  | .immediate value => .ofInt n value

/-- Puts `value` in `rd`, unless that is `x0`, and goes to `pc`. -/
def State.put {n : Nat} (s : State n) (rd : Nat) (value : BitVec n) (pc := s.pc + 4#n) : State n :=
  ⟨if rd = 0 then s.registers else s.registers.set rd value, s.memory, pc⟩

def execute {n : Nat} (s : State n) : Instruction → State n
  | .lui rd value => s.put rd (.ofInt n value)
  | .auipc rd offset => s.put rd (s.pc + .ofInt n offset)
  | .jal rd offset => s.put rd (s.pc + 4#n) (s.pc + .ofInt n offset)
  | .jalr rd rs1 offset => s.put rd (s.pc + 4#n) ((s.get rs1 + .ofInt n offset) &&& ~~~1#n)
  | .branch test rs1 rs2 offset =>
    { s with pc := bif test.holds (s.get rs1) (s.get rs2) then s.pc + .ofInt n offset else s.pc + 4#n }
  | .load size isSigned rd rs1 offset =>
    let value := read s.memory (s.get rs1 + .ofInt n offset) size
    s.put rd (bif isSigned then (value <<< (n - 8 * size)).sshiftRight (n - 8 * size) else value)
  | .store size rs1 rs2 offset =>
    { s with memory := write s.memory (s.get rs1 + .ofInt n offset) (s.get rs2) size, pc := s.pc + 4#n }
  | .compute op rd rs1 operand => s.put rd (op.apply (s.get rs1) (s.operand operand))
  | .computeWord op rd rs1 operand =>
    s.put rd ((op.apply ((s.get rs1).setWidth 32) ((s.operand operand).setWidth 32)).signExtend n)

/-- Whether a run may read, or if the flag is set write, the byte at an address. It is also given `sp`. -/
abbrev Policy (n : Nat) := Bool → BitVec n → BitVec n → Bool

def allBytes {n : Nat} (allowed : BitVec n → Bool) (address : BitVec n) : Nat → Bool
  | 0 => true
  | size + 1 => allowed address && allBytes allowed (address + 1#n) size

def permits {n : Nat} (policy : Policy n) (s : State n) : Instruction → Bool
  | .load size _ _ rs1 offset => allBytes (policy false (s.get 2)) (s.get rs1 + .ofInt n offset) size
  | .store size rs1 _ offset => allBytes (policy true (s.get 2)) (s.get rs1 + .ofInt n offset) size
  | _ => true

/-- Addresses, and the words of code at them. -/
abbrev Program := List (Nat × Nat)

def Program.fetch (program : Program) (n address : Nat) : Option Instruction := (program.lookup address).bind (decode n)

/-- From this state the program keeps to `policy`, and in finitely many steps reaches a state that meets `goal`. -/
inductive Reaches {n : Nat} (program : Program) (policy : Policy n) (goal : State n → Prop) : State n → Prop
  | here {s} : goal s → Reaches program policy goal s
  | later {s} (instruction) : program.fetch n s.pc.toNat = some instruction → permits policy s instruction = true →
    Reaches program policy goal (execute s instruction) → Reaches program policy goal s

/-- The frame lies below the stack pointer on entry, down to 4 KiB below the current one, and has at most 8 MiB. -/
def inFrame {n : Nat} (entry current address : BitVec n) : Bool :=
  (entry - address - 1#n).ult (entry - current + 4096#n) && (entry - address - 1#n).ult 0x800000#n

end Guard.Riscv
