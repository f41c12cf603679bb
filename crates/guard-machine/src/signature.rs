//! A function's C prototype, and what the calling convention makes of it.

use guard_core::Error;
use guard_smt::Term;

use crate::{Alu, Layout, Surroundings, Word};

const QUALIFIERS: [&str; 6] = ["const", "volatile", "register", "static", "extern", "inline"];
/// RISC-V extends a value of this width with its top bit, whatever its type.
const INT_BITS: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Void,
    Bool,
    Integer {
        bits: u32,
        is_signed: bool,
    },
    Pointer,
    /// An integer that is as wide as a pointer.
    Word {
        is_signed: bool,
    },
    /// A plain `char`, which has a sign on x86 and none on RISC-V.
    Char,
    Float {
        bits: u32,
    },
}

/// A C prototype.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub name: String,
    pub result: Type,
    pub parameters: Vec<Type>,
    /// The name of each parameter that has one.
    pub names: Vec<Option<String>>,
}

/// An argument or the result, as a condition names it.
#[derive(Debug)]
pub(crate) struct Named {
    pub name: String,
    pub register: usize,
    pub width: u32,
    pub is_signed: bool,
    pub is_result: bool,
}

/// An argument whose caller fills the bits of `register` from `from` up to `to`.
#[derive(Debug)]
struct Extension {
    register: usize,
    from: u32,
    to: u32,
    is_signed: bool,
}

/// What a function and its caller promise each other.
#[derive(Debug, Default)]
pub(crate) struct Convention {
    extensions: Vec<Extension>,
    /// The wide registers that hold a `float`, with ones above it.
    boxed: Vec<usize>,
    /// What the convention rests on, if the spec and the file do not state it.
    pub assumptions: Vec<Surroundings>,
    /// The registers of the arguments, each with the number of its bits that count.
    pub arguments: Vec<(usize, u32)>,
    /// The registers of those that are pointers.
    pub pointers: Vec<usize>,
    /// Whether further arguments are on the stack.
    pub uses_stack: bool,
    pub names: Vec<Named>,
    /// The registers of the arguments that are no pointers.
    pub numbers: Vec<usize>,
    /// The registers that hold the result, each with the number of its bits that count.
    pub results: Vec<(usize, u32)>,
}

fn refusal(complaint: &str) -> Error {
    Error::spec(format!("signature: {complaint}"))
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| !first.is_ascii_digit())
        && word.chars().all(|letter| letter == '_' || letter.is_alphanumeric())
}

/// The name at the end of a parameter's declaration, before any brackets.
fn declared_name(text: &str) -> Option<String> {
    let head = text.split('[').next().unwrap_or(text).trim_end();
    let (before, name) = head.rsplit_once(|letter: char| letter == '*' || letter.is_whitespace())?;
    let is_keyword = QUALIFIERS.contains(&name) || Type::spelt(&[name]).is_some();
    (!before.trim().is_empty() && !name.is_empty() && is_name(name) && !is_keyword).then(|| name.to_owned())
}

impl Type {
    /// The width and the signedness of an integer or a pointer.
    fn shape(self, layout: &Layout) -> Option<(u32, bool)> {
        match self {
            Self::Void | Self::Float { bits: _ } => None,
            Self::Bool => Some((1, false)),
            Self::Char => Some((u8::BITS, !layout.extends_integers)),
            Self::Integer { bits, is_signed } => Some((bits, is_signed)),
            Self::Word { is_signed } => Some((layout.bits, is_signed)),
            Self::Pointer => Some((layout.bits, false)),
        }
    }

    /// What `name` means if it is of this type and lies in `register`.
    fn named(self, name: &str, register: usize, layout: &Layout) -> Option<Named> {
        let (width, is_signed) = self.shape(layout).filter(|shape| shape.0 <= layout.bits)?;
        Some(Named { name: name.to_owned(), register, width: width.max(u8::BITS), is_signed, is_result: false })
    }

    /// The type that `words` spell, if they spell nothing else.
    fn spelt(words: &[&str]) -> Option<Self> {
        let mut words = words.to_vec();
        words.sort_unstable();
        let is_signed = !words.contains(&"unsigned");
        let integer = |bits| Self::Integer { bits, is_signed };
        let rest: Vec<&str> = words.iter().copied().filter(|word| !["signed", "unsigned"].contains(word)).collect();
        Some(match (&words[..], &rest[..]) {
            ([], _) => return None,
            (["void"], _) => Self::Void,
            (["bool" | "_Bool"], _) => Self::Bool,
            (["float"], _) => Self::Float { bits: 32 },
            (["double"], _) => Self::Float { bits: 64 },
            ([name @ ("size_t" | "ssize_t" | "ptrdiff_t" | "intptr_t")], _) => {
                Self::Word { is_signed: *name != "size_t" }
            }
            (["uintptr_t"], _) => Self::Pointer,
            (["char"], _) => Self::Char,
            (_, ["char"]) => integer(8),
            (_, ["short"] | ["int", "short"]) => integer(16),
            (_, [] | ["int"]) => integer(INT_BITS),
            (_, ["long"] | ["int", "long"]) => Self::Word { is_signed },
            (_, ["long", "long"] | ["int", "long", "long"]) => integer(64),
            (_, ["__int128"]) => integer(128),
            ([name], _) => {
                let name = name.trim_start_matches("__");
                let bits = name.strip_prefix('u').unwrap_or(name).strip_prefix("int")?.strip_suffix("_t")?;
                let bits = bits.parse().ok().filter(|bits| [8, 16, 32, 64, 128].contains(bits))?;
                Self::Integer { bits, is_signed: !name.starts_with('u') }
            }
            _ => return None,
        })
    }

    /// The type that `text` declares. A name may follow it if it `is_parameter`.
    fn declared(text: &str, is_parameter: bool) -> Result<Self, Error> {
        if text.contains(['*', '[']) {
            return Ok(Self::Pointer);
        }
        let words: Vec<&str> = text.split_whitespace().filter(|word| !QUALIFIERS.contains(word)).collect();
        let is_type_word = |word| ["complex", "_Complex"].contains(&word) || Self::spelt(&[word]).is_some();
        let before_name = || match words.split_last()? {
            (name, before) if is_parameter && is_name(name) && !is_type_word(name) => Self::spelt(before),
            _ => None,
        };
        Self::spelt(&words).or_else(before_name).ok_or_else(|| {
            refusal(&format!(
                "`{}` is not `void`, a pointer, a standard integer type, `float` or `double`. Spell out a typedef, and \
                 name a structure's registers in `observe`",
                text.trim()
            ))
        })
    }
}

impl Signature {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let malformed = || refusal("this is not a C prototype, such as `long sum(const int *a, size_t n)`");
        let text = text[guard_core::text::unfenced(text)].trim();
        let (head, list) = text.trim_end_matches(';').trim_end().split_once('(').ok_or_else(malformed)?;
        let list = list.strip_suffix(')').ok_or_else(malformed)?;
        let head = head.trim_end();
        let name = head.rsplit(|letter: char| letter == '*' || letter.is_whitespace()).next().unwrap_or(head);
        let result = &head[..head.len() - name.len()];
        if !is_name(name) || result.is_empty() || list.contains('/') {
            return Err(malformed());
        }
        let mut depth = 0;
        let is_separator = |letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth == 0 && letter == ','
        };
        let declarations: Vec<&str> = match list.trim() {
            "" | "void" => Vec::new(),
            list => list.split(is_separator).collect(),
        };
        let parameters: Vec<Type> =
            declarations.iter().map(|text| Type::declared(text, true)).collect::<Result<_, _>>()?;
        let names = declarations.into_iter().map(declared_name).collect();
        if parameters.contains(&Type::Void) {
            return Err(malformed());
        }
        Ok(Self { name: name.to_owned(), result: Type::declared(result, false)?, parameters, names })
    }

    /// Whether two prototypes have the same types.
    pub fn is_like(&self, other: &Self) -> bool {
        self.result == other.result && self.parameters == other.parameters
    }

    pub fn has_floats(&self) -> bool {
        self.parameters.iter().chain([&self.result]).any(|one| matches!(one, Type::Float { bits: _ }))
    }

    /// The convention of an ABI that passes floats of up to `widest_float` bits in floating-point registers.
    pub fn convention(&self, layout: &Layout, widest_float: u32) -> Result<Convention, Error> {
        let shapes = self.parameters.iter().chain([&self.result]).filter_map(|one| one.shape(layout));
        if let Some(bits) = shapes.map(|shape| shape.0).find(|&bits| bits > 2 * layout.bits) {
            return Err(refusal(&format!("this CPU has no {bits}-bit integers")));
        }
        let mut convention = Convention { results: self.results(layout, widest_float), ..Convention::default() };
        let result = self.result.named("result", layout.result, layout);
        convention.names.extend(result.map(|named| Named { is_result: true, ..named }));
        self.place_arguments(layout, widest_float, &mut convention);
        Ok(convention)
    }

    fn place_arguments(&self, layout: &Layout, widest_float: u32, convention: &mut Convention) {
        let mut registers = layout.arguments.iter().copied();
        let mut floats = layout.float_arguments.iter().copied();
        for (&parameter, name) in self.parameters.iter().zip(&self.names) {
            let from = match parameter {
                Type::Float { bits }
                    if bits <= widest_float
                        && let Some(register) = floats.next() =>
                {
                    convention.arguments.push((register, bits));
                    convention.boxed.extend((layout.extends_integers && bits < u64::BITS).then_some(register));
                    continue;
                }
                // Only RISC-V passes the other floats as it does integers.
                Type::Float { bits } => Some(bits).filter(|_| layout.extends_integers),
                _ => parameter.shape(layout).map(|shape| shape.0),
            };
            // Nothing is assumed of the arguments from the first that goes on the stack.
            let Some(from) = from.filter(|from| from.div_ceil(layout.bits) as usize <= registers.len()) else {
                convention.uses_stack = true;
                break;
            };
            let halves: Vec<usize> = registers.by_ref().take(from.div_ceil(layout.bits) as usize).collect();
            convention.arguments.extend(halves.iter().map(|&half| (half, from.clamp(u8::BITS, layout.bits))));
            let Some(((_, is_signed), &register)) = parameter.shape(layout).zip(halves.last()) else { continue };
            let is_signed = is_signed || from == INT_BITS;
            let to = if layout.extends_integers { layout.bits } else { from.max(u8::BITS) };
            if from < to {
                convention.extensions.push(Extension { register, from, to, is_signed });
            }
            convention.names.extend(name.as_ref().and_then(|name| parameter.named(name, register, layout)));
            convention.pointers.extend((parameter == Type::Pointer).then_some(register));
            // A function with no pointer may take an address as an integer.
            if parameter != Type::Pointer && self.parameters.contains(&Type::Pointer) {
                convention.numbers.push(register);
            }
        }
    }

    fn results(&self, layout: &Layout, widest_float: u32) -> Vec<(usize, u32)> {
        let integer = |bits| vec![(layout.result, if layout.extends_integers { layout.bits } else { bits })];
        let float = layout.float_results[0][0];
        match self.result {
            Type::Void => Vec::new(),
            Type::Bool | Type::Char => integer(u8::BITS),
            Type::Pointer | Type::Word { is_signed: _ } => integer(layout.bits),
            Type::Float { bits } if bits <= widest_float => {
                vec![(float, if layout.extends_integers { u64::BITS } else { bits })]
            }
            Type::Float { bits } if bits <= layout.bits => vec![(layout.result, bits)],
            Type::Integer { bits, is_signed: _ } if bits <= layout.bits => integer(bits),
            Type::Integer { .. } | Type::Float { .. } => {
                vec![(layout.result, layout.bits), (layout.second_result, layout.bits)]
            }
        }
    }
}

impl Convention {
    /// That each narrow argument in `registers` is extended as the ABI says.
    pub fn premises(&self, alu: &mut Alu, registers: &[Word]) -> Vec<Term> {
        let is_extended = |&Extension { register, from, to, is_signed }| {
            let given = alu.field(registers[register], 0, to);
            let value = alu.field(given, 0, from);
            let extended = if is_signed { alu.sext(value, to) } else { alu.zext(value, to) };
            let is_same = alu.eq(given, extended);
            alu.term(is_same)
        };
        let mut premises: Vec<Term> = self.extensions.iter().map(is_extended).collect();
        for &register in &self.boxed {
            let above = alu.field(registers[register], u32::BITS, u32::BITS);
            let is_boxed = alu.eq(above, above.like(-1));
            premises.push(alu.term(is_boxed));
        }
        premises
    }

    /// Whether it says anything of the arguments' values.
    pub fn has_premises(&self) -> bool {
        !self.extensions.is_empty() || !self.boxed.is_empty()
    }
}
