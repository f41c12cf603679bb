//! Foundry's `assume` and its assertions, which are the cheatcodes that need no test runner.

use std::sync::LazyLock;

use guard_core::Reason;
use guard_smt::{Effort, Path, Sort, Term, Terms, UBig};
use rustc_hash::FxHashMap;

use super::calls::{Call, Outcome};
use super::foundry::{CHEATS, Cheats, Fault};
use super::{Explorer, Role};
use crate::assumption::Surroundings;
use crate::calldata::selector_of;
use crate::memory::Slice;
use crate::state::State;
use crate::words::Words;
use crate::{Forbidden, opcode as op};

/// A proportion of 100%.
const WHOLE: u64 = 10u64.pow(18);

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
    /// Two strings are equal. Forge reads whatever is not UTF-8 in them as one and the same character.
    EqualText,
    /// The first two are at most the third apart.
    Near {
        is_signed: bool,
    },
    /// The first two are apart by at most a proportion of the second, which is the third.
    NearInProportion {
        is_signed: bool,
    },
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
        assertion(name, "bytes,bytes", Test::EqualData(1), expected);
        assertion(name, "string,string", Test::EqualText, expected);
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
            ("ApproxEqRel", &format!("{pair},uint256"), Test::NearInProportion { is_signed }, true),
        ] {
            assertion(name, parameters, test, expected);
            assertion(&format!("{name}Decimal"), &format!("{parameters},uint256"), test, expected);
        }
    }
    signatures.into_iter().map(|(signature, cheatcode)| (selector_of(&signature), cheatcode)).collect()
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
        let address = self.run.terms.account(CHEATS);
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
            let name = self.run.terms.as_u64(selector).map_or_else(String::new, |selector| self.cheat_name(selector));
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
        outcomes.extend(failed.and_then(|state| self.fault(state, Fault::Assertion)));
        outcomes
    }

    /// The word at `offset` behind the selector, if `input` surely has it.
    pub(super) fn argument(&mut self, path: Path, input: &Slice, offset: usize) -> Option<Term> {
        let [index, end] = [4, 36].map(|more| self.run.terms.word(offset + more));
        let is_short = self.run.terms.bv_ult(input.size, end);
        self.run.rules_out(path, is_short).then(|| self.run.read_slice(path, input, index))
    }

    /// The contents of the array or string whose offset is `head`, if they surely lie within `input`.
    pub(super) fn contents(&mut self, path: Path, input: &Slice, head: Term, element_size: usize) -> Option<Slice> {
        let run = &mut *self.run;
        let place = run.terms.plus(head, 4);
        let at = run.terms.bv_add(input.start, place);
        let length = run.read(path, &input.source, at);
        let terms = &mut run.terms;
        let element_size = terms.word(element_size);
        let size = terms.bv_mul(length, element_size);
        let first = terms.plus(place, 32);
        let end = terms.bv_add(first, size);
        let huge = terms.word(u32::MAX);
        let flaws = [terms.bv_ult(huge, head), terms.bv_ult(huge, length), terms.bv_ult(input.size, end)];
        let is_malformed = terms.any(flaws);
        let start = terms.bv_add(input.start, first);
        run.refutes(path, is_malformed, Effort::Quick).then(|| Slice { source: input.source.clone(), start, size })
    }

    fn is_same_text(&mut self, path: Path, texts: &[Slice; 2]) -> Term {
        let differs = self.run.differs(path, &texts[0], &texts[1]);
        let is_same = self.run.terms.not(differs);
        let read = |text| self.run.known_slice(path, text).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let known = texts.each_ref().map(read);
        let is_exact = known.iter().flatten().any(|text| !text.contains(char::REPLACEMENT_CHARACTER));
        if is_exact || !self.is_under_forge() {
            return is_same;
        }
        let reads_alike = match known {
            [Some(ours), Some(theirs)] => self.run.terms.bool(ours == theirs),
            _ => self.run.terms.var("two strings that are not UTF-8 read alike", Sort::Bool),
        };
        self.run.terms.or(is_same, reads_alike)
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
                let ours = self.contents(path, input, a, element_size)?;
                let theirs = self.contents(path, input, b, element_size)?;
                let differs = self.run.differs(path, &ours, &theirs);
                self.run.terms.not(differs)
            }
            Test::EqualText => {
                let texts = [self.contents(path, input, a, 1)?, self.contents(path, input, b, 1)?];
                self.is_same_text(path, &texts)
            }
            Test::NearInProportion { is_signed } => {
                let most = self.argument(path, input, 64)?;
                let terms = &mut self.run.terms;
                let [a, b] = [a, b].map(|word| if is_signed { terms.signed(word) } else { terms.unsigned(word) });
                let difference = terms.sub(a, b);
                let [distance, size] = [difference, b].map(|number| terms.abs(number));
                let [unit, one, limit] =
                    [UBig::from(WHOLE), UBig::ONE, UBig::ONE << 256].map(|number| terms.int(number));
                let scaled = terms.mul(distance, unit);
                let most = terms.unsigned(most);
                let above = terms.add(most, one);
                let allowed = terms.mul(above, size);
                let ways = [terms.eq(a, b), terms.lt(scaled, allowed)];
                let is_near = terms.any(ways);
                // Foundry's releases differ on a product that does not fit in a word.
                let fits = terms.lt(scaled, limit);
                let is_wide = terms.var("Foundry computes in 512 bits", Sort::Bool);
                let is_computed = terms.or(fits, is_wide);
                terms.and(is_computed, is_near)
            }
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
