//! Foundry's cheatcodes. `assume` and the assertions are modelled, and any other gives `unknown`.

use std::sync::LazyLock;

use alloy_primitives::{U256, keccak256, uint};
use guard_core::Reason;
use guard_smt::{Path, Term, Terms};
use rustc_hash::FxHashMap;

use super::calls::{Call, Outcome};
use super::{Explorer, Role};
use crate::assumption::Surroundings;
use crate::memory::{Slice, Source};
use crate::state::State;
use crate::words::{Words, to_ubig};
use crate::{Forbidden, opcode as op};

const FOUNDRY: U256 = uint!(0x7109709ecfa91a80626ff3989d68f67f5b1dd12d_U256);
const HALMOS: U256 = uint!(0xf3993a62377bcd56ae39d773740a5390411e8bc9_U256);

/// An address at which a test runner answers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cheats {
    Foundry,
    Halmos,
}

impl Cheats {
    pub fn at(address: U256) -> Option<Self> {
        [(FOUNDRY, Self::Foundry), (HALMOS, Self::Halmos)].into_iter().find(|one| one.0 == address).map(|one| one.1)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Cheatcode {
    Assume,
    /// It fails unless the test comes out as the flag says.
    Assert(Test, bool),
}

/// A test of a cheatcode's first arguments.
#[derive(Clone, Copy, PartialEq)]
enum Test {
    IsTrue,
    Equal,
    Less {
        is_signed: bool,
    },
    Greater {
        is_signed: bool,
    },
    /// Two arrays or strings, whose elements have this many bytes, are equal.
    EqualData(usize),
    /// The first two are at most the third apart.
    Near {
        is_signed: bool,
    },
    /// The first two are within some proportion of each other. It is not modelled.
    NearInProportion,
}

static CHEATCODES: LazyLock<FxHashMap<u64, Cheatcode>> = LazyLock::new(|| {
    let mut signatures = vec![("assume(bool)".to_owned(), Cheatcode::Assume)];
    let mut assertion = |name: &str, parameters: &str, test, expected| {
        for message in ["", ",string"] {
            signatures.push((format!("assert{name}({parameters}{message})"), Cheatcode::Assert(test, expected)));
        }
    };
    assertion("True", "bool", Test::IsTrue, true);
    assertion("False", "bool", Test::IsTrue, false);
    for (name, expected) in [("Eq", true), ("NotEq", false)] {
        for kind in ["bool", "uint256", "int256", "address", "bytes32"] {
            assertion(name, &format!("{kind},{kind}"), Test::Equal, expected);
            assertion(name, &format!("{kind}[],{kind}[]"), Test::EqualData(32), expected);
        }
        for kind in ["bytes", "string"] {
            assertion(name, &format!("{kind},{kind}"), Test::EqualData(1), expected);
        }
    }
    for (kind, is_signed) in [("uint256", false), ("int256", true)] {
        let pair = format!("{kind},{kind}");
        for (name, parameters, test, expected) in [
            ("Eq", &pair, Test::Equal, true),
            ("NotEq", &pair, Test::Equal, false),
            ("Lt", &pair, Test::Less { is_signed }, true),
            ("Ge", &pair, Test::Less { is_signed }, false),
            ("Gt", &pair, Test::Greater { is_signed }, true),
            ("Le", &pair, Test::Greater { is_signed }, false),
            ("ApproxEqAbs", &format!("{pair},uint256"), Test::Near { is_signed }, true),
            ("ApproxEqRel", &format!("{pair},uint256"), Test::NearInProportion, true),
        ] {
            assertion(name, parameters, test, expected);
            assertion(&format!("{name}Decimal"), &format!("{parameters},uint256"), test, expected);
        }
    }
    let selector = |signature: &str| (U256::from_be_bytes(keccak256(signature).0) >> 224u32).to::<u64>();
    signatures.into_iter().map(|(signature, cheatcode)| (selector(&signature), cheatcode)).collect()
});

impl Explorer<'_, '_> {
    fn cheatcode(&mut self, path: Path, call: &Call) -> Option<Cheatcode> {
        let selector = self.run.selector(path, &call.input);
        CHEATCODES.get(&self.run.terms.as_u64(selector)?).copied()
    }

    /// When `call` is one of Foundry's assertions, if the spec minds those.
    pub(super) fn is_cheat_assertion(&mut self, state: &State, call: &Call) -> Term {
        if self.plan.panic_rule().is_none() || !matches!(self.cheatcode(state.path, call), Some(Cheatcode::Assert(..)))
        {
            return Terms::FALSE;
        }
        let address = self.run.terms.word(to_ubig(FOUNDRY));
        self.run.terms.eq(call.target, address)
    }

    pub(super) fn cheat(&mut self, mut state: State, call: &Call, cheats: Cheats) -> Vec<Outcome> {
        let is_plain = matches!(call.opcode, op::CALL | op::STATICCALL) && self.run.terms.as_u64(call.value) == Some(0);
        // To discard an input is sound only for the call whose inputs the spec ranges over.
        let is_modelled =
            cheats == Cheats::Foundry && is_plain && self.plan.role == Role::Checked && !self.plan.compares;
        let cheatcode = if is_modelled { self.cheatcode(state.path, call) } else { None };
        let test = match cheatcode {
            Some(Cheatcode::Assume) => self.test(state.path, &call.input, Test::IsTrue),
            Some(Cheatcode::Assert(test, _)) => self.test(state.path, &call.input, test),
            None => None,
        };
        let (Some(cheatcode), Some(test)) = (cheatcode, test) else {
            let selector = self.run.selector(state.path, &call.input);
            let name =
                self.run.terms.as_u64(selector).map_or_else(String::new, |selector| format!(" {selector:#010x}"));
            self.cut(&state, Reason::unsupported(format!("this use of the cheatcode{name} is not modelled")));
            return Vec::new();
        };
        self.run.grant(Surroundings::Cheatcodes);
        let Cheatcode::Assert(_, expected) = cheatcode else {
            self.run.has_discarded = true;
            self.run.assume(&mut state, test);
            return if test == Terms::FALSE { Vec::new() } else { vec![self.bare(state, Terms::TRUE)] };
        };
        let fails = if expected { self.run.terms.not(test) } else { test };
        self.breach(&state, fails, &[Forbidden::Assert, Forbidden::Panic]);
        let [failed, passed] = self.split(state, fails);
        let mut outcomes: Vec<Outcome> = passed.map(|state| self.bare(state, Terms::TRUE)).into_iter().collect();
        if let Some(state) = failed {
            let (message, _) = self.run.any_data(None);
            let returned = Slice { source: Source::Reply(message.source.clone().into()), ..message };
            outcomes.push(Outcome { state, success: Terms::FALSE, returned });
        }
        outcomes
    }

    /// The word at `offset` behind the selector, if `input` surely has it.
    fn argument(&mut self, path: Path, input: &Slice, offset: usize) -> Option<Term> {
        let [index, end] = [4, 36].map(|more| self.run.terms.word(offset + more));
        let is_short = self.run.terms.bv_ult(input.size, end);
        self.run.rules_out(path, is_short).then(|| self.run.read_slice(path, input, index))
    }

    /// The length and the contents of the array or string whose head is `head`, if its length is known.
    fn contents(&mut self, path: Path, input: &Slice, head: Term, element_size: usize) -> Option<(usize, Vec<Term>)> {
        let offset = self.run.terms.small(head)?;
        let length = self.argument(path, input, offset)?;
        let size = self.run.terms.small(length)? * element_size;
        let start = self.run.terms.plus(input.start, offset + 36);
        let data = Slice { source: input.source.clone(), start, size: self.run.terms.word(size) };
        Some((size, self.run.parts(path, &data)?))
    }

    fn test(&mut self, path: Path, input: &Slice, test: Test) -> Option<Term> {
        let less = |terms: &mut Terms, is_signed, a, b| if is_signed { terms.bv_slt(a, b) } else { terms.bv_ult(a, b) };
        let a = self.argument(path, input, 0)?;
        let b = if test == Test::IsTrue { a } else { self.argument(path, input, 32)? };
        Some(match test {
            Test::IsTrue => self.run.terms.is_set(a),
            Test::Equal => self.run.terms.eq(a, b),
            Test::Less { is_signed } => less(&mut self.run.terms, is_signed, a, b),
            Test::Greater { is_signed } => less(&mut self.run.terms, is_signed, b, a),
            Test::EqualData(element_size) => {
                let (size, ours) = self.contents(path, input, a, element_size)?;
                let (other_size, theirs) = self.contents(path, input, b, element_size)?;
                if size != other_size {
                    return Some(Terms::FALSE);
                }
                let same: Vec<Term> = ours.into_iter().zip(theirs).map(|(a, b)| self.run.terms.eq(a, b)).collect();
                self.run.terms.all(same)
            }
            Test::NearInProportion => return None,
            Test::Near { is_signed } => {
                let most = self.argument(path, input, 64)?;
                let terms = &mut self.run.terms;
                let is_less = less(terms, is_signed, a, b);
                let [up, down] = [terms.bv_sub(b, a), terms.bv_sub(a, b)];
                let distance = terms.ite(is_less, up, down);
                terms.bv_ule(distance, most)
            }
        })
    }
}
