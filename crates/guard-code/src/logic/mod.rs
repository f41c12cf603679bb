//! Terms, with quantifiers and aggregates over sequences on top of those of `guard-smt`.
//!
//! The arena sits behind a shared reference, so that a formula can be written as one expression.

mod binders;
mod ground;
mod lemmas;
mod linear;
mod relax;
mod spelling;
mod sums;

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::sync::Arc;

pub use binders::{Aggregate, Substitution};
pub use ground::{Depth, Strings};
use guard_smt::{IBig, Op, Range, Sort, Term, Terms, Value};
pub use linear::Linear;
pub use relax::NEAREST;
use rustc_hash::FxHashMap;

pub const TRUE: Term = Terms::TRUE;
pub const FALSE: Term = Terms::FALSE;

/// The number of a variable or a function. Later ones have higher numbers.
pub type Symbol = u32;

/// What is true of every application of a function, stated on variables that stand for its arguments.
#[derive(Clone)]
struct Axiom {
    params: Vec<Term>,
    fact: Term,
    /// Whether it mentions another application of the same function.
    is_recursive: bool,
}

/// An arena of terms.
#[derive(Default)]
pub struct Logic {
    terms: RefCell<Terms>,
    next_symbol: Cell<Symbol>,
    /// Whether there has been any arithmetic on floats.
    pub has_floats: Cell<bool>,
    /// The functions whose meaning is the same everywhere, by name and by the sorts of their arguments.
    named: RefCell<FxHashMap<(String, Vec<Sort>), Symbol>>,
    /// Each such function, with the aggregate that it is, if any.
    fixed: RefCell<FxHashMap<Symbol, Option<Aggregate>>>,
    axioms: RefCell<FxHashMap<Symbol, Axiom>>,
    /// A way to work out some functions from their parameters, for trying values.
    definitions: RefCell<FxHashMap<Symbol, (Vec<Term>, Term)>>,
    binders: RefCell<binders::Binders>,
    grounding: RefCell<ground::Memory>,
}

macro_rules! constructors {
    ($($name:ident($($arg:ident),*))*) => {
        impl Logic {
            $(pub fn $name(&self $(, $arg: Term)*) -> Term {
                self.terms.borrow_mut().$name($($arg),*)
            })*
        }
    };
}

constructors! {
    not(a) and(a, b) or(a, b) and_not(a, b) implies(a, b) ite(c, a, b) eq(a, b) ne(a, b) is_zero(a) zero_like(a)
    add(a, b) sub(a, b) mul(a, b) div(a, b) int_div(a, b) modulo(a, b) neg(a) abs(a) min(a, b) max(a, b)
    lt(a, b) le(a, b) to_real(a) floor(a) bool_to_int(a) signed(a)
    fp_neg(a) fp_abs(a) fp_sqrt(a) fp_lt(a, b) fp_le(a, b) fp_eq(a, b) fp_is_nan(a) fp_is_infinite(a)
    fp_is_negative(a) fp_from_real(a) fp_to_real(a) fp_from_signed(a)
    str_concat(a, b) substr(a, b, c) contains(a, b) prefix_of(a, b) suffix_of(a, b) index_of(a, b, c)
    replace(a, b, c) str_lt(a, b) to_code(a) str_from_code(a) str_from_int(a) str_to_int(a)
}

impl Logic {
    pub fn new(terms: Terms) -> Self {
        Self { terms: RefCell::new(terms), ..Self::default() }
    }

    pub fn terms(&self) -> Ref<'_, Terms> {
        self.terms.borrow()
    }

    pub fn terms_mut(&self) -> RefMut<'_, Terms> {
        self.terms.borrow_mut()
    }

    pub fn apply(&self, op: Op, args: &[Term]) -> Term {
        self.terms_mut().apply(op, args)
    }

    pub fn constant(&self, value: Value) -> Term {
        self.terms_mut().constant(value)
    }

    pub fn bool(&self, value: bool) -> Term {
        if value { TRUE } else { FALSE }
    }

    pub fn int(&self, value: impl Into<IBig>) -> Term {
        self.constant(Value::Int(value.into()))
    }

    pub fn text(&self, text: &str) -> Term {
        self.constant(Value::text(text))
    }

    pub fn codes(&self, codes: &[u32]) -> Term {
        self.constant(Value::Str(codes.into()))
    }

    pub fn all(&self, items: impl IntoIterator<Item = Term>) -> Term {
        items.into_iter().fold(TRUE, |all, item| self.and(all, item))
    }

    pub fn any(&self, items: impl IntoIterator<Item = Term>) -> Term {
        items.into_iter().fold(FALSE, |any, item| self.or(any, item))
    }

    pub fn plus(&self, a: Term, offset: i64) -> Term {
        self.add(a, self.int(offset))
    }

    pub fn is_negative(&self, a: Term) -> Term {
        self.lt(a, self.zero_like(a))
    }

    pub fn is_positive(&self, a: Term) -> Term {
        self.lt(self.zero_like(a), a)
    }

    /// `a`, or zero if that is more.
    pub fn natural(&self, a: Term) -> Term {
        self.max(a, self.int(0))
    }

    /// `0 <= index < count`.
    pub fn is_index(&self, index: Term, count: Term) -> Term {
        self.and_not(self.lt(index, count), self.is_negative(index))
    }

    /// `low <= a <= high`.
    pub fn between(&self, low: Term, a: Term, high: Term) -> Term {
        self.and(self.le(low, a), self.le(a, high))
    }

    /// A string's length, as arithmetic where the string's form gives it away.
    pub fn str_len(&self, text: Term) -> Term {
        self.len_within(text, &mut 48)
    }

    fn len_within(&self, text: Term, fuel: &mut u32) -> Term {
        *fuel = fuel.saturating_sub(1);
        match (self.op(text), &self.args(text)[..]) {
            (Op::StrConcat, &[a, b]) if *fuel > 0 => self.add(self.len_within(a, fuel), self.len_within(b, fuel)),
            (Op::Ite, &[condition, a, b]) if *fuel > 0 => {
                self.ite(condition, self.len_within(a, fuel), self.len_within(b, fuel))
            }
            (Op::Substr, &[whole, at, count]) if *fuel > 0 && self.as_i64(count) == Some(1) => {
                self.bool_to_int(self.is_index(at, self.len_within(whole, fuel)))
            }
            (Op::FromCode, &[code]) => self.bool_to_int(self.is_index(code, self.int(spelling::ALPHABET))),
            (Op::Substr, &[whole, start, count]) if *fuel > 0 => {
                let taken = self.natural(self.min(count, self.sub(self.len_within(whole, fuel), start)));
                self.ite(self.is_negative(start), self.int(0), taken)
            }
            _ => self.apply(Op::StrLen, &[text]),
        }
    }

    /// The character at `position`, or the empty string, read from the parts that the string is made of.
    pub fn char_at(&self, text: Term, position: Term) -> Term {
        self.char_within(text, position, &mut 16)
    }

    fn char_within(&self, text: Term, position: Term, fuel: &mut u32) -> Term {
        *fuel = fuel.saturating_sub(1);
        match (self.op(text), &self.args(text)[..]) {
            (Op::StrConcat, &[a, b]) if *fuel > 0 => {
                let later = self.char_within(b, self.sub(position, self.str_len(a)), fuel);
                self.ite(self.lt(position, self.str_len(a)), self.char_within(a, position, fuel), later)
            }
            (Op::Ite, &[condition, a, b]) if *fuel > 0 => {
                self.ite(condition, self.char_within(a, position, fuel), self.char_within(b, position, fuel))
            }
            (Op::Substr, &[whole, start, count]) if *fuel > 0 => {
                let is_inside = self.and_not(self.is_index(position, count), self.is_negative(start));
                self.ite(is_inside, self.char_within(whole, self.add(start, position), fuel), self.text(""))
            }
            _ => self.substr(text, position, self.int(1)),
        }
    }

    /// The strings that `text` is the concatenation of.
    pub fn pieces_of(&self, text: Term) -> Vec<Term> {
        let (mut pieces, mut pending) = (Vec::new(), vec![text]);
        while let Some(piece) = pending.pop() {
            match self.op(piece) {
                Op::StrConcat if pieces.len() + pending.len() < 64 => pending.extend(self.args(piece).iter().rev()),
                _ => pieces.push(piece),
            }
        }
        pieces
    }

    pub fn op(&self, term: Term) -> Op {
        self.terms().op(term)
    }

    pub fn args(&self, term: Term) -> impl std::ops::Deref<Target = [Term]> + use<> {
        self.terms().args(term)
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.terms().sort(term)
    }

    pub fn range(&self, term: Term) -> Range {
        self.terms().range(term).clone()
    }

    pub fn value(&self, term: Term) -> Option<Value> {
        self.terms().value(term).cloned()
    }

    pub fn is_constant(&self, term: Term) -> bool {
        matches!(self.op(term), Op::Const(_))
    }

    pub fn as_int(&self, term: Term) -> Option<IBig> {
        self.terms().as_int(term).cloned()
    }

    pub fn as_i64(&self, term: Term) -> Option<i64> {
        i64::try_from(self.terms().as_int(term)?).ok()
    }

    pub fn as_f64(&self, term: Term) -> Option<f64> {
        self.terms().value(term)?.as_float()
    }

    pub fn as_codes(&self, term: Term) -> Option<Arc<[u32]>> {
        if let Value::Str(codes) = self.terms().value(term)? { Some(codes.clone()) } else { None }
    }

    /// The constant string, unless it holds a surrogate.
    pub fn as_string(&self, term: Term) -> Option<String> {
        self.as_codes(term)?.iter().map(|&code| char::from_u32(code)).collect()
    }

    /// The most that a count can be, if that is known.
    pub fn most(&self, count: Term) -> Option<usize> {
        let terms = self.terms();
        let high = terms.range(count).high.as_ref()?;
        if *high < IBig::ZERO { Some(0) } else { usize::try_from(high).ok() }
    }

    /// The number of the variable that `term` is, or of the function that it applies.
    pub fn symbol(&self, term: Term) -> Option<Symbol> {
        if let Op::Var(symbol) | Op::Apply(symbol) = self.op(term) { Some(symbol) } else { None }
    }

    /// Every symbol made from now on has at least this number.
    pub fn next_symbol(&self) -> Symbol {
        self.next_symbol.get()
    }

    fn made(&self, term: Term) -> Term {
        self.next_symbol.set(self.symbol(term).map_or(self.next_symbol(), |symbol| symbol + 1));
        term
    }

    pub fn var(&self, label: &str, sort: Sort) -> Term {
        let var = self.terms_mut().var(label, sort);
        self.made(var)
    }

    pub fn int_var_in(&self, label: &str, range: Range) -> Term {
        let var = self.terms_mut().int_var_in(label, range);
        self.made(var)
    }

    /// A new variable for a position in a sequence.
    pub fn index_var(&self) -> Term {
        self.int_var_in("a position", Range::at_least(0))
    }

    /// A new unknown that depends on `args` alone.
    pub fn unknown(&self, label: &str, args: &[Term], sort: Sort) -> Term {
        if args.is_empty() {
            return self.var(label, sort);
        }
        let sorts: Vec<Sort> = args.iter().map(|&arg| self.sort(arg)).collect();
        let function = self.terms_mut().function(label, &sorts, sort);
        let applied = self.terms_mut().call(function, args);
        self.made(applied)
    }

    /// Records that `fact` is true of `applied`, an unknown of distinct variables, whatever they are.
    pub fn axiom(&self, applied: Term, fact: Term) {
        if let Op::Apply(symbol) = self.op(applied) {
            let is_recursive = self.has(fact, |part| part != applied && self.op(part) == Op::Apply(symbol));
            self.axioms.borrow_mut().insert(symbol, Axiom { params: self.args(applied).to_vec(), fact, is_recursive });
        }
    }

    /// The parameters of the function `symbol`, and what is true of it.
    pub fn axiom_of(&self, symbol: Symbol) -> Option<(Vec<Term>, Term)> {
        self.axioms.borrow().get(&symbol).map(|axiom| (axiom.params.clone(), axiom.fact))
    }

    /// Records one `value` that `applied`, an unknown of distinct variables, may have. No proof relies on it.
    pub fn exemplify(&self, applied: Term, value: Term) {
        self.definitions
            .borrow_mut()
            .extend(self.symbol(applied).map(|symbol| (symbol, (self.args(applied).to_vec(), value.simplified()))));
    }

    pub fn definition(&self, symbol: Symbol) -> Option<(Vec<Term>, Term)> {
        self.definitions.borrow().get(&symbol).cloned()
    }

    /// Records that `applied` is `value`, in which it and the functions made with it may recur on smaller arguments.
    pub fn define(&self, applied: Term, value: Term) {
        let axiom = Axiom { params: self.args(applied).to_vec(), fact: self.eq(applied, value), is_recursive: true };
        self.axioms.borrow_mut().extend(self.symbol(applied).map(|symbol| (symbol, axiom)));
        self.exemplify(applied, value);
    }

    /// A new function of `params` whose meaning is the same everywhere.
    pub fn fixed_unknown(&self, label: &str, params: &[Term], sort: Sort) -> Term {
        let applied = self.unknown(label, params, sort).simplified();
        self.fixed.borrow_mut().insert(self.next_symbol() - 1, None);
        applied
    }

    /// The function `name` on `args`. All that is known of it is what `facts` says of its arguments and result.
    pub fn abstracted(&self, name: &str, args: &[Term], sort: Sort, facts: impl FnOnce(&[Term], Term) -> Term) -> Term {
        let key = (name.to_owned(), args.iter().map(|&arg| self.sort(arg)).collect::<Vec<_>>());
        let known = self.named.borrow().get(&key).copied();
        let symbol = known.unwrap_or_else(|| {
            let params: Vec<Term> = key.1.iter().map(|&sort| self.var("an argument", sort)).collect();
            let applied = self.fixed_unknown(name, &params, sort);
            let symbol = self.next_symbol() - 1;
            self.named.borrow_mut().insert(key, symbol);

            let fact = facts(&params, applied);
            if fact != TRUE {
                self.axiom(applied, fact);
            }
            symbol
        });
        self.apply(Op::Apply(symbol), args)
    }

    /// Whether `term` applies the function that [`abstracted`](Self::abstracted) knows as `name`.
    pub fn is_named(&self, term: Term, name: &str) -> bool {
        let key = (name.to_owned(), self.args(term).iter().map(|&arg| self.sort(arg)).collect());
        self.named.borrow().get(&key).is_some_and(|&symbol| self.op(term) == Op::Apply(symbol))
    }

    /// Whether the symbol means the same in every state.
    pub fn is_fixed(&self, symbol: Symbol) -> bool {
        self.fixed.borrow().contains_key(&symbol)
    }

    /// Whether there is nothing in the arena that a solver needs lemmas for.
    pub fn is_plain(&self) -> bool {
        self.axioms.borrow().is_empty() && self.binders.borrow().is_empty()
    }

    /// Calls `visit` once on each subterm of `roots`, parents first. It says whether to go below.
    pub fn walk(&self, roots: &[Term], mut visit: impl FnMut(Term) -> bool) {
        let (mut seen, mut pending) = (rustc_hash::FxHashSet::default(), roots.to_vec());
        while let Some(term) = pending.pop() {
            if seen.insert(term) && visit(term) {
                pending.extend(self.args(term).iter().rev());
            }
        }
    }

    /// The subterms of `term` that pass `test`, parents first.
    pub fn parts(&self, term: Term, test: impl Fn(Term) -> bool) -> Vec<Term> {
        let mut found = Vec::new();
        self.walk(&[term], |part| {
            found.extend(test(part).then_some(part));
            true
        });
        found
    }

    /// Whether any subterm of `term` passes `test`.
    pub fn has(&self, term: Term, test: impl Fn(Term) -> bool) -> bool {
        let mut found = false;
        self.walk(&[term], |part| {
            found = found || test(part);
            !found
        });
        found
    }

    /// The conditions whose conjunction `term` is.
    pub fn conjuncts(&self, term: Term) -> Vec<Term> {
        let (mut found, mut seen, mut pending) = (Vec::new(), rustc_hash::FxHashSet::default(), vec![term]);
        while let Some(term) = pending.pop() {
            match (self.op(term), &self.args(term)[..]) {
                _ if term == TRUE || !seen.insert(term) => {}
                (Op::And, &[a, b]) => pending.extend([b, a]),
                (Op::Not, &[inner]) if self.op(inner) == Op::Or => {
                    pending.extend(self.args(inner).iter().map(|&part| self.not(part)));
                }
                _ => found.push(term),
            }
        }
        found
    }
}
