//! A function's signature, and calldata that is well formed for it.

use alloy_json_abi::{Function, Param};
use alloy_primitives::{I256, U256};
use guard_core::Error;
use guard_smt::{Path, Sort, Term, Terms};

use crate::Bytecode;
use crate::memory::{Slice, Source};
use crate::run::Run;
use crate::words::Words;

const MOST_WORDS: usize = 512;
const MOST_SIZED_WORDS: usize = 4096;
const LONGEST_SIGNATURE: usize = 4096;
const LONGEST_TYPE: usize = 100;

/// A type that fills one word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scalar {
    Bool,
    Unsigned(u32),
    Signed(u32),
    /// `bytesN`, at the top of its word.
    Leading(u32),
}

/// A parameter's shape.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    Scalar(Scalar),
    /// A tuple or a fixed array of static parts.
    Group(Vec<Shape>),
    /// An array of one-word elements.
    Array(Scalar),
    /// `bytes` or `string`.
    Bytes,
    /// A dynamic type with dynamic or long parts.
    Nested,
}

impl Scalar {
    pub fn parse(name: &str) -> Option<Self> {
        let size = |digits: &str, most: u32| {
            if digits.is_empty() { Some(most) } else { digits.parse().ok().filter(|size| (1..=most).contains(size)) }
        };
        match name {
            "bool" => Some(Self::Bool),
            "address" => Some(Self::Unsigned(160)),
            "function" => Some(Self::Leading(192)),
            "bytes" => None,
            _ => (name.strip_prefix("uint").and_then(|bits| size(bits, 256)).map(Self::Unsigned))
                .or_else(|| name.strip_prefix("int").and_then(|bits| size(bits, 256)).map(Self::Signed))
                .or_else(|| {
                    name.strip_prefix("bytes").and_then(|bytes| size(bytes, 32)).map(|bytes| Self::Leading(8 * bytes))
                }),
        }
    }

    pub fn width(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Unsigned(width) | Self::Signed(width) | Self::Leading(width) => width,
        }
    }

    /// The word that encodes `value`.
    pub fn encode(self, terms: &mut Terms, value: Term) -> Term {
        match self {
            Self::Signed(_) => terms.resize_signed(value, 256),
            Self::Leading(width @ ..256) => {
                let padding = terms.bits(256 - width, 0u8);
                terms.concat(value, padding)
            }
            _ => terms.widen(value),
        }
    }

    /// The bits of `word` that hold the value.
    pub fn decode(self, terms: &mut Terms, word: Term) -> Term {
        let low = if let Self::Leading(width) = self { 256 - width } else { 0 };
        terms.extract(word, low + self.width() - 1, low)
    }
}

impl Shape {
    pub fn of(param: &Param) -> Result<Self, Error> {
        Self::parse(&param.ty, &param.components)
            .ok_or_else(|| Error::spec(format!("function: the type `{}` is not known, or is too large", param.ty)))
    }

    pub fn parse(name: &str, components: &[Param]) -> Option<Self> {
        if name.len() > LONGEST_TYPE {
            return None;
        }
        let parts = match name.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
            Some((element, "")) => {
                return Some(if let Self::Scalar(scalar) = Self::parse(element, components)? {
                    Self::Array(scalar)
                } else {
                    Self::Nested
                });
            }
            Some((element, count)) => {
                vec![Self::parse(element, components)?; count.parse().ok().filter(|&count| count <= MOST_WORDS)?]
            }
            None if name == "tuple" => {
                components.iter().map(|part| Self::parse(&part.ty, &part.components)).collect::<Option<_>>()?
            }
            None if matches!(name, "bytes" | "string") => return Some(Self::Bytes),
            None => return Scalar::parse(name).map(Self::Scalar),
        };
        let is_static = parts.iter().all(|part| matches!(part, Self::Scalar(_) | Self::Group(_)));
        Some(if is_static { Self::Group(parts) } else { Self::Nested })
            .filter(|shape| (1..=MOST_WORDS).contains(&shape.head_words()))
    }

    /// The type of each word of the head. An offset has none.
    pub fn head(&self) -> Vec<Option<Scalar>> {
        match self {
            Self::Scalar(scalar) => vec![Some(*scalar)],
            Self::Group(parts) => parts.iter().flat_map(Self::head).collect(),
            Self::Array(_) | Self::Bytes | Self::Nested => vec![None],
        }
    }

    pub fn head_words(&self) -> usize {
        if let Self::Group(parts) = self { parts.iter().map(Self::head_words).sum() } else { 1 }
    }
}

/// The selector of a canonical `signature`.
pub(crate) fn selector_of(signature: &str) -> u64 {
    (U256::from_be_bytes(alloy_primitives::keccak256(signature).0) >> 224u32).to()
}

pub(crate) fn has_dynamic_argument(function: &Function) -> bool {
    function.inputs.iter().filter_map(|param| Shape::of(param).ok()).any(|shape| shape.head().contains(&None))
}

/// A signature with its parameters' names.
pub(crate) fn signature(function: &Function) -> String {
    let parameter = |param: &Param| format!("{} {}", param.selector_type(), param.name).trim_end().to_owned();
    format!("{}({})", function.name, function.inputs.iter().map(parameter).collect::<Vec<_>>().join(","))
}

/// The function that `text` is the signature of, or the name of in the artifact's ABI.
pub(crate) fn function(text: &str, artifact: &Bytecode) -> Result<Function, Error> {
    let listed = || artifact.abi.iter().flat_map(|abi| abi.functions());
    if text.len() > LONGEST_SIGNATURE {
        return Err(Error::limit(format!("function: a signature may have at most {LONGEST_SIGNATURE} bytes")));
    }
    if text.contains('(') {
        let parsed =
            Function::parse(text.trim()).map_err(|_| Error::spec(format!("function: `{text}` is not a signature")))?;
        let has_names = parsed.inputs.iter().any(|param| !param.name.is_empty());
        return Ok(match listed().find(|known| known.selector() == parsed.selector()) {
            Some(known) if has_names => Function { inputs: parsed.inputs, ..known.clone() },
            Some(known) => known.clone(),
            None => parsed,
        });
    }
    match listed().filter(|known| known.name == text.trim()).collect::<Vec<_>>().as_slice() {
        [only] => Ok((*only).clone()),
        [] => Err(Error::spec(format!("function: `{text}` is not in the artifact's ABI; give its whole signature"))),
        several => Err(Error::spec(format!(
            "function: choose one of {}",
            several.iter().map(|one| signature(one)).collect::<Vec<_>>().join(", ")
        ))),
    }
}

impl Run<'_> {
    /// Any calldata, or any for `function`, which may have to be well formed.
    pub fn calldata(&mut self, function: Option<(&Function, &[Shape])>, is_well_formed: bool) -> Slice {
        let selector = match function {
            Some((function, _)) => self.terms.bits(32, u32::from_be_bytes(function.selector().0)),
            None => self.terms.var("the selector", Sort::Bits(32)),
        };
        let (any, table) = self.any_data(Some(selector));
        let (Some((_, shapes)), true) = (function, is_well_formed) else {
            if let Some((_, shapes)) = function {
                let usual = self.terms.word(4 + 32 * shapes.iter().map(Shape::head_words).sum::<usize>());
                self.ledger.prefer(self.terms.eq(any.size, usual));
            }
            self.prefer_small(any.size, [4 + 32 * 4, 1024]);
            return any;
        };
        let (mut heads, mut tails) = (Vec::new(), Vec::new());
        // Where the next tail starts, counted from the first head.
        let mut end = self.terms.word(32 * shapes.iter().map(Shape::head_words).sum::<usize>());
        let mut pending: Vec<&Shape> = shapes.iter().rev().collect();
        while let Some(shape) = pending.pop() {
            match shape {
                Shape::Group(parts) => pending.extend(parts.iter().rev()),
                Shape::Scalar(scalar) => {
                    let value = self.terms.var("an argument", Sort::Bits(scalar.width()));
                    heads.push(scalar.encode(&mut self.terms, value));
                }
                _ => {
                    let (length, bytes) = if *shape == Shape::Bytes {
                        let length = self.any("a length in bytes", 24);
                        self.prefer_small(length, [64, 1280]);
                        let above = self.terms.plus(length, 31);
                        (length, self.round_down(above))
                    } else {
                        let (words, size) = (self.any("a length in words", 19), self.terms.word(32u8));
                        self.prefer_small(words, [2, 40]);
                        (words, self.terms.bv_mul(words, size))
                    };
                    heads.push(end);
                    tails.extend((*shape != Shape::Nested).then(|| (self.terms.plus(end, 4), length)));
                    end = self.terms.bv_add(end, bytes);
                    end = self.terms.plus(end, 32);
                }
            }
        }
        let offsets: Vec<Term> = (0..heads.len()).map(|at| self.terms.word(4 + 32 * at)).collect();
        self.tables[table].entries.extend(offsets.into_iter().zip(heads).chain(tails));
        let size = self.terms.plus(end, 4);
        self.note_data(size);
        Slice { source: Source::Table { prefix: Some(selector), table, size }, size, ..any }
    }

    /// That `calldata` starts with the selector of one of `functions`.
    pub fn selects<'f>(&mut self, calldata: &Slice, functions: impl Iterator<Item = &'f Function>) -> Term {
        let selector = match calldata.source {
            Source::Table { prefix: Some(prefix), .. } => prefix,
            _ => self.selector(Path::default(), calldata),
        };
        let mut is_listed = Terms::FALSE;
        for function in functions {
            let listed = self.terms.bits(32, u32::from_be_bytes(function.selector().0));
            let is_this = self.terms.eq(selector, listed);
            is_listed = self.terms.or(is_listed, is_this);
        }
        let least = self.terms.word(4u8);
        let is_short = self.terms.bv_ult(calldata.size, least);
        self.terms.and_not(is_listed, is_short)
    }

    pub fn prefer_small(&mut self, size: Term, [tiny, small]: [usize; 2]) {
        let [tiny, small] = [tiny, small].map(|most| self.terms.word(most)).map(|most| self.terms.bv_ule(size, most));
        self.ledger.prefer_most(small);
        self.ledger.prefer(tiny);
    }
}

fn word_at(calldata: &[u8], offset: usize) -> Option<U256> {
    Some(U256::from_be_slice(calldata.get(4..)?.get(offset..)?.get(..32)?))
}

/// A type's name, and its components.
type Type<'p> = (&'p str, &'p [Param]);

/// The parts of an array or a struct of type `name`, and whether their number comes first. A dynamic array has `count`.
fn parts_of<'p>(name: &'p str, components: &'p [Param], count: usize) -> Option<(Vec<Type<'p>>, bool)> {
    match name.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        Some((element, "")) => Some((vec![(element, components); count], true)),
        Some((element, count)) => Some((vec![(element, components); count.parse().ok()?], false)),
        None => Some((components.iter().map(|part| (part.ty.as_str(), &part.components[..])).collect(), false)),
    }
}

/// How long each dynamic array is, how long each `bytes` or `string`, and how many bits an unsigned number may have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sizes {
    pub elements: usize,
    pub bytes: usize,
    pub bits: u32,
}

impl Run<'_> {
    /// Any well-formed calldata for `function` whose dynamic parts have these `sizes`, unless it would be very long.
    pub fn sized_calldata(&mut self, function: &Function, sizes: Sizes) -> Option<Slice> {
        let (_, words) = self.any_encoding("tuple", &function.inputs, sizes)?;
        let selector = self.terms.bits(32, u32::from_be_bytes(function.selector().0));
        Some(self.tabulate(Some(selector), &words, 4 + 32 * words.len()))
    }

    /// Any `size` bytes, in words that end in zeros.
    pub fn any_words(&mut self, size: usize) -> Vec<Term> {
        let mut word = |start: usize| {
            let scalar = Scalar::Leading(8 * (size - start).min(32) as u32);
            let value = self.terms.var("some bytes", Sort::Bits(scalar.width()));
            scalar.encode(&mut self.terms, value)
        };
        (0..size).step_by(32).map(&mut word).collect()
    }

    /// Whether the type is dynamic, and the words of any value of it.
    fn any_encoding(&mut self, name: &str, components: &[Param], sizes: Sizes) -> Option<(bool, Vec<Term>)> {
        if let Some(mut scalar) = Scalar::parse(name) {
            if name.starts_with("uint") {
                scalar = Scalar::Unsigned(scalar.width().min(sizes.bits));
            }
            let value = self.terms.var("an argument", Sort::Bits(scalar.width()));
            return Some((false, vec![scalar.encode(&mut self.terms, value)]));
        }
        if matches!(name, "bytes" | "string") {
            return Some((true, [vec![self.terms.word(sizes.bytes)], self.any_words(sizes.bytes)].concat()));
        }
        let (parts, is_counted) = parts_of(name, components, sizes.elements)?;
        let encode = |(name, components)| self.any_encoding(name, components, sizes);
        let parts: Vec<(bool, Vec<Term>)> = parts.into_iter().map(encode).collect::<Option<_>>()?;
        let head_words: usize = parts.iter().map(|(is_dynamic, words)| if *is_dynamic { 1 } else { words.len() }).sum();
        let mut heads: Vec<Term> = is_counted.then(|| self.terms.word(parts.len())).into_iter().collect();
        let mut tails = Vec::new();
        for (is_dynamic, words) in &parts {
            if *is_dynamic {
                heads.push(self.terms.word(32 * (head_words + tails.len())));
            }
            (if *is_dynamic { &mut tails } else { &mut heads }).extend(words);
        }
        let is_dynamic = is_counted || !tails.is_empty();
        heads.extend(tails);
        (heads.len() <= MOST_SIZED_WORDS).then_some((is_dynamic, heads))
    }
}

/// `calldata` as a call of `function`, if it is a well-formed one. A nested argument is not looked into.
pub(crate) fn decoded(function: &Function, calldata: &[u8]) -> Option<String> {
    fn scalar(scalar: Scalar, word: U256) -> Option<String> {
        let unused = 256 - scalar.width() as usize;
        match scalar {
            Scalar::Bool => (word <= U256::ONE).then(|| (word == U256::ONE).to_string()),
            Scalar::Unsigned(160) => (word.leading_zeros() >= unused).then(|| format!("{word:#x}")),
            Scalar::Unsigned(_) => (word.leading_zeros() >= unused).then(|| word.to_string()),
            Scalar::Signed(_) => Some(I256::from_raw(word))
                .filter(|value| (*value << unused).asr(unused) == *value)
                .map(|value| value.to_string()),
            Scalar::Leading(_) => (word.trailing_zeros() >= unused).then(|| format!("{:#x}", word >> unused)),
        }
    }
    fn value(shape: &Shape, calldata: &[u8], at: &mut usize) -> Option<String> {
        if let Shape::Group(parts) = shape {
            return Some(format!(
                "({})",
                parts.iter().map(|part| value(part, calldata, at)).collect::<Option<Vec<_>>>()?.join(", ")
            ));
        }
        let head = word_at(calldata, std::mem::replace(at, *at + 32))?;
        let tail = || {
            usize::try_from(head)
                .ok()
                .and_then(|start| Some((start.checked_add(32)?, usize::try_from(word_at(calldata, start)?).ok()?)))
        };
        match shape {
            Shape::Scalar(kind) => scalar(*kind, head),
            Shape::Array(kind) => {
                let (start, count) = tail()?;
                let elements = (0..count).map(|index| scalar(*kind, word_at(calldata, start + 32 * index)?));
                Some(format!("[{}]", elements.collect::<Option<Vec<_>>>()?.join(", ")))
            }
            Shape::Bytes => tail()
                .and_then(|(start, count)| calldata.get(4 + start..)?.get(..count))
                .map(alloy_primitives::hex::encode_prefixed),
            _ => Some("…".to_owned()),
        }
    }
    let mut at = 0;
    let mut argument = |param: &Param| {
        let value = value(&Shape::of(param).ok()?, calldata, &mut at)?;
        Some(if param.name.is_empty() { value } else { format!("{} = {value}", param.name) })
    };
    let arguments: Vec<String> = function.inputs.iter().map(&mut argument).collect::<Option<_>>()?;
    calldata.starts_with(&function.selector().0).then(|| format!("{}({})", function.name, arguments.join(", ")))
}
