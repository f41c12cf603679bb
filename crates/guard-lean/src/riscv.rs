//! The claim that a RISC-V function meets its spec, in terms of its words and `Guard.Riscv`. It is trusted.
//!
//! Conditions are terms of SMT-LIB. `x0` to `x31` are the registers on entry and `m0` the memory; `y0` to `y31` and
//! `m1` are those at the end.

use crate::Unproved;
use crate::smt::{GIVEN, Sort, Translator};

const RA: usize = 1;
const SP: usize = 2;

/// Instructions at their addresses.
#[derive(Clone, Debug)]
pub struct Program {
    /// Each address, and the word there.
    pub words: Vec<(u64, u32)>,
    /// Where a run starts.
    pub entry: u64,
    /// The address at which a run ends as if it had returned.
    pub end: Option<u64>,
}

/// A second program, and what it must leave as the first does.
#[derive(Clone, Debug)]
pub struct Equivalent {
    /// It starts from the same registers and memory.
    pub program: Program,
    /// The numbers of the registers that must agree.
    pub registers: Vec<usize>,
    /// Whether the memory must, apart from the 4 KiB below the stack pointer.
    pub memory: bool,
}

/// A function and its spec.
#[derive(Clone, Debug)]
pub struct Function {
    /// Whether registers have 64 bits, and not 32.
    pub is_wide: bool,
    /// Its code.
    pub program: Program,
    /// The bytes that memory holds on entry, by address.
    pub constants: Vec<(u64, u8)>,
    /// What holds on entry.
    pub requires: Vec<String>,
    /// What must hold at the end.
    pub ensures: Vec<String>,
    /// When the byte at `a` may be read, and when written, outside the frame.
    pub bounds: Option<[String; 2]>,
    /// What it must agree with.
    pub equivalent: Option<Equivalent>,
}

impl Function {
    /// From any registers and memory that `requires` admits, each program returns, keeps within the bounds, and ends as
    /// the spec says.
    pub(crate) fn claim(&self) -> Result<String, Unproved> {
        let Self { is_wide, program, constants, requires, ensures, bounds, equivalent } = self;
        let n = if *is_wide { 64 } else { 32 };
        let names = ["x", "y"].map(|state| (0..32).map(|number| format!("{state}{number}")).collect::<Vec<_>>());
        let memory_sort = Sort::Array([Sort::Bits(n), Sort::Bits(8)].into());
        let mut translator = Translator::default();
        let registers = names.iter().flatten().map(|name| translator.variable(name, Sort::Bits(n)));
        let registers = registers.collect::<Result<Vec<_>, _>>()?;
        let (before, after) = registers.split_at(32);
        let memory = translator.variable("m0", memory_sort.clone())?;
        let last_memory = translator.variable("m1", memory_sort)?;
        let address = translator.variable("a", Sort::Bits(n))?;
        let (ra, sp) = (&before[RA], &before[SP]);

        let mut claim = format!("{GIVEN}  let {} := 0#{n};\n", before[0]);
        claim += &format!("  ∀ ({} anywhere : BitVec {n}) ({memory} : Riscv.Memory {n}),\n", before[1..].join(" "));
        claim.extend(constants.iter().map(|(at, byte)| format!("  ({memory} {at:#x}#{n} == {byte:#x}#8) = true →\n")));
        for condition in requires {
            claim += &format!("  {} = true →\n", translator.condition(condition)?);
        }
        let policy = match bounds {
            Some([read, write]) => {
                let (read, write) = (translator.condition(read)?, translator.condition(write)?);
                format!("fun isWrite sp {address} => Riscv.inFrame {sp} sp {address} || cond isWrite {write} {read}")
            }
            None => "fun _ _ _ => true".to_owned(),
        };
        let run = |Program { words, entry, end }: &Program, last: &str, goal: &str| {
            let words =
                words.iter().filter(|(at, _)| Some(*at) != *end).map(|(at, word)| format!("({at:#x}, {word:#010x})"));
            let falls_off = end.map(|end| format!(" || {last}.pc == {end:#x}#{n}")).unwrap_or_default();
            format!(
                "Riscv.Reaches (n := {n}) [{}]\n    ({policy})\n    (fun {last} => ({last}.pc == ({ra} &&& ~~~1#{n}){falls_off}) = true \
                 ∧\n    {goal})\n    ⟨[{}], {memory}, {entry:#x}#{n}⟩",
                words.collect::<Vec<_>>().join(", "),
                before.join(", "),
            )
        };

        let mut goal: String =
            after.iter().enumerate().map(|(number, name)| format!("let {name} := last.get {number}; ")).collect();
        goal += &format!("let {last_memory} := last.memory;\n    ");
        for condition in ensures {
            goal += &format!("{} = true ∧\n    ", translator.condition(condition)?);
        }
        goal += &match equivalent {
            Some(Equivalent { program, registers, memory }) => {
                let mut agree: String =
                    registers.iter().map(|it| format!("last.get {it} == other.get {it} && ")).collect();
                agree += &if *memory {
                    format!("(Riscv.inFrame {sp} {sp} anywhere || last.memory anywhere == other.memory anywhere)")
                } else {
                    "true".to_owned()
                };
                run(program, "other", &format!("({agree}) = true"))
            }
            None => "true = true".to_owned(),
        };
        Ok(format!("{claim}  {}", run(program, "last", &goal)))
    }
}
