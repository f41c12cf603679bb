//! The arena of terms: a flat, hash-consed list in which children come first.

mod build;
mod op;

use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};

use dashu_int::IBig;
use guard_base::{Context, Watchdog};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use op::{Op, Rounding, Sort};

use crate::{Range, Value};

/// A handle on a term in one [`Terms`]. Two handles are equal when their simplified forms are the same term.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// The simplified node, which every decision uses.
    pub(crate) id: u32,
    /// The node as it was written, which certificates print. It is `id` unless the arena is certifying.
    pub(crate) written: u32,
}

impl Term {
    pub(crate) fn at(id: u32) -> Self {
        Self { id, written: id }
    }

    /// The simplified form alone. A certificate that mentions the result trusts that simplification.
    #[must_use]
    pub fn simplified(self) -> Self {
        Self::at(self.id)
    }

    /// Whether this variable was made before `other`.
    pub fn is_older_than(self, other: Self) -> bool {
        self.id < other.id
    }

    /// Whether both were also written the same way, so that one can stand for the other in a certificate.
    pub fn is_identical(self, other: Self) -> bool {
        self.written == other.written
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

/// An uninterpreted function, from [`Terms::function`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function(pub(crate) u32);

pub(crate) type Args = SmallVec<[u32; 4]>;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub op: Op,
    pub args: Args,
    pub sort: Sort,
    /// Whether a quantifier's variable is free in it.
    pub open: bool,
    /// An index into `Terms::ranges`.
    range: u32,
}

/// A variable or an uninterpreted function.
#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    pub label: String,
    pub params: Vec<Sort>,
    pub sort: Sort,
    /// For an integer variable, the values that it takes.
    pub range: Range,
}

/// An arena of terms. Its constructors are the only way to make one, and they simplify as they build.
///
/// ```
/// use guard_smt::{Sort, Terms};
///
/// let mut terms = Terms::default();
/// let x = terms.var("x", Sort::Bits(32));
/// let (mask, limit) = (terms.bits(32, 15u8), terms.bits(32, 16u8));
/// let low = terms.bv_and(x, mask);
/// let small = terms.bv_ult(low, limit);
/// assert_eq!(terms.as_bool(small), Some(true));
/// ```
#[derive(Clone, Debug)]
pub struct Terms {
    nodes: Vec<Node>,
    shared: FxHashMap<(Op, Args), u32>,
    pub(crate) constants: Vec<Value>,
    constant_nodes: FxHashMap<Value, u32>,
    pub(crate) symbols: Vec<Symbol>,
    arrays: Vec<(Sort, Sort)>,
    ranges: Vec<Range>,
    /// The quantifier variables that are free in each open node, in order.
    free: FxHashMap<u32, Args>,
    certifying: bool,
    /// Charged for each node that is built or visited, so that no loop over terms can outrun the budget.
    pub(crate) watchdog: Watchdog,
    /// How deeply the fold has recursed.
    pub(crate) depth: u32,
}

impl Default for Terms {
    fn default() -> Self {
        Self::with(false, Watchdog::default())
    }
}

impl Terms {
    /// False, in any arena.
    pub const FALSE: Term = Term { id: 0, written: 0 };
    /// True, in any arena.
    pub const TRUE: Term = Term { id: 1, written: 1 };

    /// An arena for one check. If the context asks for a certificate, each term also remembers how it was written.
    pub fn new(cx: &Context) -> Self {
        Self::with(cx.certify, cx.budget.watchdog().clone())
    }

    /// An arena within a check that no certificate will state, as for a concrete run.
    pub fn uncertified(cx: &Context) -> Self {
        Self::with(false, cx.budget.watchdog().clone())
    }

    pub(crate) fn with(certifying: bool, watchdog: Watchdog) -> Self {
        let mut terms = Self {
            nodes: Vec::with_capacity(128),
            shared: FxHashMap::with_capacity_and_hasher(96, Default::default()),
            constants: Vec::with_capacity(24),
            constant_nodes: FxHashMap::with_capacity_and_hasher(24, Default::default()),
            symbols: Vec::new(),
            arrays: Vec::new(),
            ranges: Vec::with_capacity(64),
            free: FxHashMap::default(),
            certifying,
            watchdog,
            depth: 0,
        };
        terms.ranges.push(Range::ALL);
        terms.constant(Value::Bool(false));
        terms.constant(Value::Bool(true));
        terms
    }

    /// Whether terms remember how they were written.
    pub fn is_certifying(&self) -> bool {
        self.certifying
    }

    /// The number of nodes so far, for callers that bound their own size.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// A constant.
    pub fn constant(&mut self, value: Value) -> Term {
        self.watchdog.charge();
        if let Some(&id) = self.constant_nodes.get(&value) {
            return Term::at(id);
        }
        let range = value.whole().map_or(Range::ALL, Range::exactly);
        let id = self.push(Op::Const(self.constants.len() as u32), Args::new(), value.sort(), range);
        self.constants.push(value.clone());
        self.constant_nodes.insert(value, id);
        Term::at(id)
    }

    /// A new variable. The label appears only in a certificate's comments, and need not be unique.
    pub fn var(&mut self, label: impl Into<String>, sort: Sort) -> Term {
        let symbol = self.symbol(label.into(), &[], sort, Range::ALL);
        Term::at(self.push(Op::Var(symbol), Args::new(), sort, Range::of_sort(sort)))
    }

    /// A new integer variable that takes only the values in `range`, which must not be empty.
    pub fn int_var_in(&mut self, label: impl Into<String>, range: Range) -> Term {
        debug_assert!(!range.is_empty());
        let symbol = self.symbol(label.into(), &[], Sort::Int, range.clone());
        Term::at(self.push(Op::Var(symbol), Args::new(), Sort::Int, range))
    }

    /// A constant that a certificate shows as a named input, and the assertion that gives the input its value.
    pub fn pinned(&mut self, label: impl Into<String>, value: Value) -> (Term, Term) {
        let (var, constant) = (self.var(label, value.sort()), self.constant(value));
        let written = if self.certifying { var.id } else { constant.id };
        let input = Term { id: constant.id, written };
        (input, self.eq(input, constant))
    }

    /// A new variable for [`for_all`](Self::for_all) or [`for_all_in`](Self::for_all_in) to bind.
    pub fn bound(&mut self, sort: Sort) -> Term {
        let id = self.nodes.len() as u32;
        self.push(Op::Bound(id), Args::new(), sort, Range::of_sort(sort));
        self.nodes[id as usize].open = true;
        self.free.insert(id, Args::from_slice(&[id]));
        Term::at(id)
    }

    /// A new uninterpreted function of at least one parameter.
    pub fn function(&mut self, label: impl Into<String>, params: &[Sort], result: Sort) -> Function {
        Function(self.symbol(label.into(), params, result, Range::ALL))
    }

    /// The sort of arrays from `index` to `element`. Models cover arrays of scalars only.
    pub fn array_sort(&mut self, index: Sort, element: Sort) -> Sort {
        let found = self.arrays.iter().position(|&pair| pair == (index, element));
        Sort::Array(found.unwrap_or_else(|| {
            self.arrays.push((index, element));
            self.arrays.len() - 1
        }) as u32)
    }

    /// The index and element sorts of an array sort.
    pub fn array_parts(&self, sort: Sort) -> Option<(Sort, Sort)> {
        if let Sort::Array(at) = sort { self.arrays.get(at as usize).copied() } else { None }
    }

    /// `op` applied to `args`, simplified. The named constructors all come through here.
    pub fn apply(&mut self, op: Op, args: &[Term]) -> Term {
        let id = self.fold(op, args.iter().map(|arg| arg.id).collect());
        if !self.certifying {
            return Term::at(id);
        }
        let written: Args = args.iter().map(|arg| arg.written).collect();
        // The literals true and false are scaffolding from the verifier, such as the empty path condition.
        let written = match (op, written.as_slice()) {
            (Op::And, &[1, other] | &[other, 1]) | (Op::Or, &[0, other] | &[other, 0]) => other,
            (Op::And, &[0, _] | &[_, 0]) | (Op::Not, &[1]) => 0,
            (Op::Or, &[1, _] | &[_, 1]) | (Op::Not, &[0]) => 1,
            (Op::Ite, &[1, chosen, _] | &[0, _, chosen]) => chosen,
            (Op::Ite, &[_, a, b]) if a == b => a,
            _ => self.intern(op, written),
        };
        Term { id, written }
    }

    /// Whether a quantifier's variable is free in the term.
    pub fn is_quantified(&self, term: Term) -> bool {
        self.node(term.id).open
    }

    /// The term's sort.
    pub fn sort(&self, term: Term) -> Sort {
        self.node(term.id).sort
    }

    /// The width of a bit-vector term, and 0 for any other.
    pub fn width(&self, term: Term) -> u32 {
        if let Sort::Bits(width) = self.sort(term) { width } else { 0 }
    }

    /// The top operator of the simplified term.
    pub fn op(&self, term: Term) -> Op {
        self.node(term.id).op
    }

    /// The operands of the simplified term.
    pub fn args(&self, term: Term) -> SmallVec<[Term; 4]> {
        self.node(term.id).args.iter().map(|&id| Term::at(id)).collect()
    }

    /// The term's value, if it simplified to a constant.
    pub fn value(&self, term: Term) -> Option<&Value> {
        self.value_at(term.id)
    }

    /// The term's truth value, if it simplified to one.
    pub fn as_bool(&self, term: Term) -> Option<bool> {
        (term.id <= 1).then_some(term.id == 1)
    }

    /// The term's value, if it simplified to an integer.
    pub fn as_int(&self, term: Term) -> Option<&IBig> {
        self.value(term)?.as_int()
    }

    /// The term's unsigned value, if it simplified to a bit-vector that fits.
    pub fn as_u64(&self, term: Term) -> Option<u64> {
        self.value(term)?.as_u64()
    }

    /// Bounds on an integer term, or on a bit-vector term read as unsigned.
    pub fn range(&self, term: Term) -> &Range {
        self.range_at(term.id)
    }

    /// The variables in the simplified `roots`, oldest first.
    pub fn variables(&self, roots: &[Term]) -> Vec<Term> {
        let cone = self.cone(roots.iter().map(|root| root.id));
        cone.into_iter().filter(|&id| matches!(self.node(id).op, Op::Var(_))).map(Term::at).collect()
    }

    /// Every part of the simplified `roots`, children first.
    pub fn parts_of(&self, roots: &[Term]) -> Vec<Term> {
        self.cone(roots.iter().map(|root| root.id)).into_iter().map(Term::at).collect()
    }

    /// `roots`, with each variable in `replacements` replaced.
    pub fn substitute(&mut self, roots: &[Term], replacements: &[(Term, Term)]) -> Vec<Term> {
        let mut new: FxHashMap<u32, Term> = replacements.iter().map(|(old, new)| (old.id, *new)).collect();
        for id in self.cone(roots.iter().flat_map(|root| [root.id, root.written])) {
            let Node { op, args, .. } = self.node(id);
            if !new.contains_key(&id) && args.iter().any(|arg| new.contains_key(arg)) {
                let args: SmallVec<[Term; 4]> =
                    args.iter().map(|&arg| new.get(&arg).copied().unwrap_or(Term::at(arg))).collect();
                new.insert(id, self.apply(*op, &args));
            }
        }
        let replaced = |root: &Term| Term {
            id: new.get(&root.id).map_or(root.id, |term| term.id),
            written: new.get(&root.written).map_or(root.written, |term| term.written),
        };
        roots.iter().map(replaced).collect()
    }

    pub(crate) fn node(&self, id: u32) -> &Node {
        &self.nodes[id as usize]
    }

    pub(crate) fn value_at(&self, id: u32) -> Option<&Value> {
        if let Op::Const(at) = self.node(id).op { Some(&self.constants[at as usize]) } else { None }
    }

    pub(crate) fn range_at(&self, id: u32) -> &Range {
        &self.ranges[self.node(id).range as usize]
    }

    pub(crate) fn free_in(&self, id: u32) -> &[u32] {
        if self.node(id).open { self.free.get(&id).map_or(&[], |free| free) } else { &[] }
    }

    /// Every node under `roots`, children first.
    pub(crate) fn cone(&self, roots: impl IntoIterator<Item = u32>) -> Vec<u32> {
        let mut seen = FxHashSet::with_capacity_and_hasher(64, Default::default());
        let mut cone: Vec<u32> = roots.into_iter().filter(|&root| seen.insert(root)).collect();
        let mut next = 0;
        while let Some(&id) = cone.get(next) {
            self.watchdog.charge();
            cone.extend(self.node(id).args.iter().filter(|&&arg| seen.insert(arg)));
            next += 1;
        }
        cone.sort_unstable();
        cone
    }

    pub(crate) fn find(&self, op: Op, args: Args) -> Option<u32> {
        self.shared.get(&(op, args)).copied()
    }

    /// The node for `op` on `args`, exactly as given.
    pub(crate) fn intern(&mut self, op: Op, args: Args) -> u32 {
        let id = self.nodes.len() as u32;
        match self.shared.entry((op, args.clone())) {
            Entry::Occupied(known) => return *known.get(),
            Entry::Vacant(slot) => slot.insert(id),
        };
        let sort = self.sort_of(op, &args);
        let range = Range::of_node(self, op, &args, sort);
        let mut free: Args = args.iter().flat_map(|&arg| self.free_in(arg)).copied().collect();
        if matches!(op, Op::ForAll | Op::ForAllIn) {
            free.retain(|bound| *bound != args[0]);
        }
        self.push(op, args, sort, range);
        if !free.is_empty() {
            free.sort_unstable();
            free.dedup();
            self.nodes[id as usize].open = true;
            self.free.insert(id, free);
        }
        id
    }

    fn push(&mut self, op: Op, args: Args, sort: Sort, range: Range) -> u32 {
        let at = if range == Range::ALL {
            0
        } else {
            self.ranges.push(range);
            self.ranges.len() as u32 - 1
        };
        self.nodes.push(Node { op, args, sort, open: false, range: at });
        self.nodes.len() as u32 - 1
    }

    fn symbol(&mut self, label: String, params: &[Sort], sort: Sort, range: Range) -> u32 {
        self.symbols.push(Symbol { label, params: params.to_vec(), sort, range });
        self.symbols.len() as u32 - 1
    }

    pub(crate) fn sort_of(&self, op: Op, args: &[u32]) -> Sort {
        use Op::*;
        let sort = |at: usize| self.node(args[at]).sort;
        let width = |at: usize| self.width(Term::at(args[at]));
        match op {
            Const(at) => self.constants[at as usize].sort(),
            Var(symbol) | Apply(symbol) => self.symbols[symbol as usize].sort,
            Bound(id) => self.node(id).sort,
            Builtin(_, sort) => sort,
            Eq | Lt | Le | BvUlt | BvSlt | FpLt | FpLe | FpEq | StrLt => {
                debug_assert_eq!(sort(0), sort(1), "operands of {op:?}");
                Sort::Bool
            }
            ForAll | ForAllIn | Not | And | Or | FpIsNan | FpIsInfinite | FpIsNegative => Sort::Bool,
            Contains | PrefixOf | SuffixOf | InRe => Sort::Bool,
            Ite => {
                debug_assert_eq!((sort(0), sort(1)), (Sort::Bool, sort(2)), "operands of {op:?}");
                sort(1)
            }
            Add | Sub | Mul | Div | IntDiv | Mod | BvAdd | BvSub | BvMul | BvUdiv | BvUrem | BvSdiv | BvSrem
            | BvAnd | BvOr | BvXor | BvShl | BvLshr | BvAshr => {
                debug_assert_eq!(sort(0), sort(1), "operands of {op:?}");
                sort(0)
            }
            BvNot | Store => sort(0),
            ToReal | FpToReal => Sort::Real,
            Floor | Unsigned | Signed | StrLen | IndexOf | ToCode | StrToInt => Sort::Int,
            Concat => Sort::Bits(width(0) + width(1)),
            Extract(high, low) => Sort::Bits(high - low + 1),
            ZeroExtend(extra) | SignExtend(extra) => Sort::Bits(width(0) + extra),
            Wrap(width) | FpToSigned(width) => Sort::Bits(width),
            FpAdd | FpSub | FpMul | FpDiv | FpNeg | FpAbs | FpSqrt | FpRound(_) | FpFromReal | FpFromSigned => {
                Sort::Float
            }
            StrConcat | Substr | Replace | FromCode | StrFromInt => Sort::Str,
            ToRe | ReRange(..) | ReNone | ReAll | ReConcat | ReUnion | ReInter | ReComplement | ReStar | ReLoop(..) => {
                Sort::Regex
            }
            Select => self.array_parts(sort(0)).map_or(sort(0), |(_, element)| element),
        }
    }
}
