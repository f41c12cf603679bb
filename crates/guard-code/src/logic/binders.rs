//! Quantifiers, aggregates and substitution.
//!
//! Outside this module every term is closed: a body is written on an ordinary variable, which is bound afterwards.
//! The bound variable depends only on how deeply binders nest in the body, so equal formulas are the same term.

use guard_smt::{Op, Sort, Term};
use rustc_hash::FxHashMap;

use super::{Logic, Symbol, TRUE};
use crate::syntax::deeper;

/// A function of the first `n` values of a body. Its operands are the body, `n`, and for some a position `j`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    /// Marks a body, and is no function of it.
    Body,
    Sum,
    Product,
    /// The concatenation of strings.
    Join,
    /// The first position at which the body is true, or else `n`.
    First,
    /// The first position of the greatest value.
    Greatest,
    /// The first position of the least value.
    Least,
    /// The position of the value that is the `j`th to be 1, where each is 0 or 1.
    Nth,
    /// The position of the value at which the running total passes `j`, where none is negative.
    Span,
    /// The position of the value that a stable sort puts at `j`.
    Sorted,
    /// Where a stable sort puts the value at `j`.
    Rank,
}

/// What a term mentions.
#[derive(Clone, Copy, Default)]
struct Outline {
    /// One more than its highest symbol that is not fixed.
    newest: Symbol,
    /// One more than the highest level of a binder in it.
    height: u32,
    /// A bit for the level of each bound variable that is free in it.
    free: u64,
}

#[derive(Default)]
pub(super) struct Binders {
    /// The bound variable of each level.
    levels: Vec<Term>,
    outlines: FxHashMap<Term, Outline>,
}

impl Binders {
    pub fn is_empty(&self) -> bool {
        self.levels.is_empty()
    }
}

/// Terms to replace by others, and functions to replace by formulas.
#[derive(Clone)]
pub struct Substitution {
    terms: FxHashMap<Term, Term>,
    functions: FxHashMap<Symbol, (Vec<Term>, Term)>,
    /// A term without a symbol as new as this, and without these bound variables, stays as it is.
    oldest: Symbol,
    free: u64,
}

impl Default for Substitution {
    fn default() -> Self {
        Self { terms: FxHashMap::default(), functions: FxHashMap::default(), oldest: Symbol::MAX, free: 0 }
    }
}

impl Substitution {
    pub fn of(t: &Logic, pairs: impl IntoIterator<Item = (Term, Term)>) -> Self {
        let mut substitution = Self::default();
        pairs.into_iter().for_each(|(old, new)| substitution.replace(t, old, new));
        substitution
    }

    /// The parameters of the symbol of `unknown`, and what replaces it.
    pub fn value_of(&self, t: &Logic, unknown: Term) -> Option<(&[Term], Term)> {
        match t.op(unknown) {
            Op::Apply(symbol) => self.functions.get(&symbol).map(|(params, value)| (&params[..], value.simplified())),
            _ => self.terms.get(&unknown).map(|&value| (&[][..], value)),
        }
    }

    /// All that it puts in.
    pub fn results(&self) -> impl Iterator<Item = Term> {
        self.terms.values().chain(self.functions.values().map(|function| &function.1)).copied()
    }

    /// Replaces the term `old`, which is not a constant.
    pub fn replace(&mut self, t: &Logic, old: Term, new: Term) {
        let outline = t.outline(old);
        self.free |= outline.free;
        if outline.free == 0 {
            self.oldest = self.oldest.min(outline.newest.saturating_sub(1));
        }
        self.terms.insert(old, new.simplified());
    }

    /// Replaces the symbol of `unknown`, a variable or a function of distinct variables, so that it equals `new`.
    pub fn define(&mut self, t: &Logic, unknown: Term, new: Term) {
        let Op::Apply(symbol) = t.op(unknown) else { return self.replace(t, unknown, new) };
        self.oldest = self.oldest.min(symbol);
        self.functions.insert(symbol, (t.args(unknown).to_vec(), new));
    }
}

impl Logic {
    fn outline(&self, term: Term) -> Outline {
        let op = self.op(term);
        match op {
            Op::Const(_) => return Outline::default(),
            Op::Var(symbol) => return Outline { newest: symbol + 1, ..Outline::default() },
            _ => {}
        }
        if let Some(&known) = self.binders.borrow().outlines.get(&term) {
            return known;
        }
        let (args, mut outline) = (self.args(term), Outline::default());
        for &arg in args.iter() {
            let inner = deeper(|| self.outline(arg));
            outline = Outline {
                newest: outline.newest.max(inner.newest),
                height: outline.height.max(inner.height),
                free: outline.free | inner.free,
            };
        }
        match op {
            Op::Apply(symbol) if !self.is_fixed(symbol) => outline.newest = outline.newest.max(symbol + 1),
            Op::ForAll | Op::ForAllIn => {
                let bit = self.outline(args[0]).free;
                outline.free &= !bit;
                outline.height = outline.height.max(bit.trailing_zeros() + 1);
            }
            _ => {}
        }
        self.binders.borrow_mut().outlines.insert(term, outline);
        outline
    }

    /// Whether `term` mentions a symbol that is not fixed and is at least `symbol`.
    pub fn mentions_since(&self, term: Term, symbol: Symbol) -> bool {
        self.outline(term).newest > symbol
    }

    /// Whether `term` mentions a symbol that is not fixed and that `is_wanted`.
    pub fn mentions(&self, term: Term, is_wanted: impl Fn(Symbol) -> bool) -> bool {
        self.has(term, |part| self.symbol(part).is_some_and(|symbol| is_wanted(symbol) && !self.is_fixed(symbol)))
    }

    pub fn is_closed(&self, term: Term) -> bool {
        self.outline(term).free == 0
    }

    pub fn has_binder(&self, term: Term) -> bool {
        self.outline(term).height > 0
    }

    pub fn substitute(&self, term: Term, substitution: &Substitution) -> Term {
        self.substitute_with(term, substitution, &mut FxHashMap::default())
    }

    /// `term` with `new` in place of `old`.
    pub fn with(&self, term: Term, old: Term, new: Term) -> Term {
        self.substitute(term, &Substitution::of(self, [(old, new)]))
    }

    /// [`substitute`](Self::substitute), sharing the work in `done` with other calls for the same substitution.
    pub fn substitute_with(&self, term: Term, by: &Substitution, done: &mut FxHashMap<Term, Term>) -> Term {
        let outline = self.outline(term);
        if outline.newest <= by.oldest && outline.free & by.free == 0 {
            return term;
        }
        if let Some(&new) = by.terms.get(&term).or_else(|| done.get(&term)) {
            return new;
        }
        let (op, args) = (self.op(term), self.args(term));
        let mut inside = |part: Term| deeper(|| self.substitute_with(part, by, done));
        let new = match (op, &args[..]) {
            (_, []) => term,
            // A function's formula may have binders of its own, which must not capture this one's variable.
            (Op::ForAll | Op::ForAllIn, &[bound, ref range @ .., body]) if !by.functions.is_empty() => {
                let var = self.var("a position", Sort::Int);
                let range: Vec<Term> = range.iter().map(|&end| inside(end)).collect();
                self.bind(op, var, &range, inside(self.with(body, bound, var)))
            }
            _ => {
                let args: Vec<Term> = args.iter().map(|&arg| inside(arg)).collect();
                match if let Op::Apply(symbol) = op { by.functions.get(&symbol) } else { None } {
                    Some((params, body)) => {
                        self.substitute(*body, &Substitution::of(self, params.iter().copied().zip(args)))
                    }
                    None if op == Op::StrLen => self.str_len(args[0]),
                    None if op == Op::Substr && self.as_i64(args[2]) == Some(1) => self.char_at(args[0], args[1]),
                    None => self.apply(op, &args),
                }
            }
        };
        done.insert(term, new.simplified());
        new.simplified()
    }

    fn bind(&self, op: Op, var: Term, range: &[Term], body: Term) -> Term {
        let level = self.outline(body).height.min(63) as usize;
        let bound = {
            let binders = &mut *self.binders.borrow_mut();
            while binders.levels.len() <= level {
                let bound = self.terms_mut().bound(Sort::Int);
                binders.outlines.insert(bound, Outline { free: 1 << binders.levels.len(), ..Outline::default() });
                binders.levels.push(bound);
            }
            binders.levels[level]
        };
        let args: Vec<Term> = [&[bound], range, &[self.with(body, var, bound)]].concat();
        self.apply(op, &args).simplified()
    }

    /// Whether `body` holds for each `var` from 0 up to `count`.
    pub fn for_all(&self, var: Term, count: Term, body: Term) -> Term {
        if body == TRUE {
            return TRUE;
        }
        if !self.mentions(body, |symbol| Some(symbol) == self.symbol(var)) {
            return self.implies(self.is_positive(count), body);
        }
        self.bind(Op::ForAllIn, var, &[self.int(0), count], body)
    }

    /// Whether `body` holds at each position below `count`.
    pub fn every(&self, count: Term, body: impl FnOnce(Term) -> Term) -> Term {
        let var = self.index_var();
        self.for_all(var, count, body(var))
    }

    /// The count of a quantifier, and its body at `position`.
    pub fn instance(&self, quantifier: Term, position: Term) -> (Term, Term) {
        let args = self.args(quantifier);
        (args[2], self.with(args[3], args[0], position))
    }

    fn marked(&self, aggregate: Aggregate, name: &str, args: &[Term], sort: Sort) -> Term {
        let applied = self.abstracted(name, args, sort, |_, _| TRUE).simplified();
        self.fixed.borrow_mut().extend(self.symbol(applied).map(|symbol| (symbol, Some(aggregate))));
        applied
    }

    /// `body` as a function of `var`, packed into one term.
    pub fn body(&self, var: Term, body: Term) -> Term {
        let wrapped = self.abstracted("a body's value", &[var, body], Sort::Bool, |_, _| TRUE);
        self.marked(Aggregate::Body, "a body", &[self.bind(Op::ForAll, var, &[], wrapped)], Sort::Int)
    }

    /// The bound variable of a packed `body`, and its value.
    pub fn unpacked(&self, body: Term) -> (Term, Term) {
        let binder = self.args(self.args(body)[0]);
        (binder[0], self.args(binder[1])[1])
    }

    /// The value of a packed `body` at `position`.
    pub fn body_at(&self, body: Term, position: Term) -> Term {
        let (var, value) = self.unpacked(body);
        self.with(value, var, position)
    }

    /// The operator by which `total`, which is a sum, a product or a concatenation, is made, and its unit.
    pub fn monoid(&self, aggregate: Aggregate, total: Term) -> (Op, Term) {
        match aggregate {
            Aggregate::Product if self.sort(total) == Sort::Int => (Op::Mul, self.int(1)),
            Aggregate::Product => (Op::Mul, self.to_real(self.int(1))),
            Aggregate::Sum => (Op::Add, self.zero_like(total)),
            _ => (Op::StrConcat, self.zero_like(total)),
        }
    }

    /// The aggregate of `operands`, of which the first is a packed body.
    pub fn aggregate(&self, aggregate: Aggregate, operands: &[Term]) -> Term {
        let sort = match aggregate {
            Aggregate::Sum | Aggregate::Product | Aggregate::Join => self.sort(self.unpacked(operands[0]).1),
            _ => Sort::Int,
        };
        self.marked(aggregate, &format!("{aggregate:?} ({sort:?})"), operands, sort)
    }

    /// The aggregate of `body` for each `var` from 0 up to `count`.
    pub fn aggregate_of(&self, aggregate: Aggregate, var: Term, count: Term, body: Term) -> Term {
        self.aggregate(aggregate, &[self.body(var, body), count])
    }

    pub fn as_aggregate(&self, term: Term) -> Option<Aggregate> {
        let Op::Apply(symbol) = self.op(term) else { return None };
        *self.fixed.borrow().get(&symbol)?
    }

    /// The substitution that makes each symbol of `roots` that is at least `since` a function of `var` too.
    pub fn depending_on(&self, var: Term, since: Symbol, roots: &[Term], kept: &[Term]) -> Substitution {
        let (mut substitution, mut seen) = (Substitution::default(), Vec::new());
        self.walk(roots, |part| {
            if let Some(symbol) = self.symbol(part)
                && symbol >= since
                && !(self.is_fixed(symbol) || seen.contains(&symbol) || kept.contains(&part))
            {
                seen.push(symbol);
                let params: Vec<Term> =
                    self.args(part).iter().map(|&arg| self.var("an argument", self.sort(arg))).collect();
                let mut new = self.unknown("a value at a position", &[&[var], &params[..]].concat(), self.sort(part));
                let range = self.range(part);
                new = range.low.into_iter().fold(new, |new, low| self.max(new, self.int(low)));
                new = range.high.into_iter().fold(new, |new, high| self.min(new, self.int(high)));
                let old = if params.is_empty() { part } else { self.apply(Op::Apply(symbol), &params) };
                substitution.define(self, old, new);
            }
            self.mentions_since(part, since)
        });
        substitution
    }
}
