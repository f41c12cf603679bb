//! What the problem and the earlier steps have established about the variables.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Claim, Judge};
use crate::kernel::algebra::{Algebra, Branch, Calc, Stop};
use crate::kernel::expr::{Expr, Formula, Op, Rel, Var};
use crate::names::Names;
use crate::read::Chain;

/// A group of more premises than this starts afresh.
const MOST_PREMISES: usize = 32;
/// A call is not replaced by a larger body than this.
const LARGEST_BODY: usize = 256;

/// Premises that share variables, and their solutions.
#[derive(Clone)]
pub(super) struct Group {
    pub premises: Vec<Rc<Formula>>,
    pub branches: Vec<Branch>,
    pub tainted_by: Option<usize>,
    /// Whether a premise may have been misread, or may not hold together with the rest.
    pub is_tentative: bool,
}

impl Default for Group {
    fn default() -> Self {
        Self { premises: Vec::new(), branches: vec![Branch::default()], tainted_by: None, is_tentative: false }
    }
}

impl Group {
    /// Whether the premises leave `var` only finitely many values.
    pub fn pins(&self, var: Var, algebra: &Algebra<'_>) -> bool {
        let is_fixed = |binding: &(Var, _)| binding.0 == var && algebra.vars(&binding.1).is_empty();
        self.branches.iter().all(|branch| branch.bindings.iter().any(is_fixed))
    }

    /// Whether the premises leave only finitely many solutions.
    pub fn is_solved(&self) -> bool {
        let is_fixed = |branch: &Branch, var: Var| branch.bindings.iter().any(|binding| binding.0 == var);
        let mut vars = self.premises.iter().flat_map(|premise| premise.vars()).peekable();
        vars.peek().is_some() && vars.all(|var| self.branches.iter().all(|branch| is_fixed(branch, var)))
    }
}

/// Where values were found that satisfy a new premise.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    /// They satisfy the premises before it too.
    Together,
    /// Only once its names stand for new variables.
    Alone,
    Nowhere,
}

#[derive(Clone)]
pub(super) struct Function {
    pub params: Vec<Var>,
    pub body: Expr,
    pub tainted_by: Option<usize>,
}

#[derive(Clone, Default)]
pub(super) struct Facts {
    /// The variable that each name now stands for, if it has been reused.
    current: FxHashMap<Var, Var>,
    groups: FxHashMap<Var, Rc<Group>>,
    pub functions: FxHashMap<Var, Function>,
    /// Those that were given a second formula, which may hold in only one case.
    pub redefined: FxHashSet<Var>,
    /// The latest `y = ...` for each name, which `dy/dx` is the slope of.
    pub curves: FxHashMap<Var, Expr>,
    /// Where the last chain with each name starts.
    last_used: FxHashMap<Var, usize>,
    /// The variables that have been given a value in so many words.
    pub valued: FxHashSet<Var>,
    /// Those of them whose value was worked out.
    pub derived: FxHashSet<Var>,
    /// What the words say of each name.
    pub domains: FxHashMap<Var, Vec<Formula>>,
    /// The functions of which an equation says something for every argument, though it defines none of them.
    pub constrained: FxHashSet<Var>,
    /// The latest equation between terms of each sequence, by the sequence's name.
    pub recurrences: FxHashMap<String, [Expr; 2]>,
    pub splits: Vec<super::premises::Split>,
    pub congruences: Vec<super::congruences::Congruence>,
    /// The names that have been given to a point or a matrix.
    pub points: FxHashMap<Var, Expr>,
    /// The equations that call a function which had no definition, with its name.
    pub calls: Vec<(Var, [Expr; 2])>,
    /// Whether the latest statement may have been misread.
    pub is_previous_tentative: bool,
    /// The latest statement about variables, and where it is.
    pub previous: Option<(Formula, std::ops::Range<usize>)>,
}

impl Facts {
    pub fn foresee(&mut self, chains: &[Chain]) {
        for chain in chains {
            let names = chain.sides.iter().flat_map(|side| &side.expr).flat_map(Expr::vars);
            self.last_used.extend(names.map(|name| (name, chain.sides[0].range.start)));
        }
    }

    pub fn is_used_later(&self, names: &[Var], at: usize) -> bool {
        names.iter().any(|name| self.last_used.get(name).is_some_and(|&last| last >= at))
    }

    pub fn variable(&self, name: Var) -> Var {
        self.current.get(&name).copied().unwrap_or(name)
    }

    pub fn group_of(&self, name: Var) -> Option<&Rc<Group>> {
        self.group(self.variable(name))
    }

    pub fn group(&self, var: Var) -> Option<&Rc<Group>> {
        self.groups.get(&var)
    }

    /// `formula` with each name replaced by the variable that it now stands for.
    pub fn resolve(&self, formula: &Formula) -> Formula {
        fn resolve(facts: &Facts, expr: &Expr) -> Expr {
            match expr {
                Expr::Num(..) => expr.clone(),
                Expr::Var(name) => Expr::Var(facts.variable(*name)),
                Expr::Op(op, args) => {
                    let op = match *op {
                        Op::Sum(name) => Op::Sum(facts.variable(name)),
                        Op::Product(name) => Op::Product(facts.variable(name)),
                        Op::Derivative(name) => Op::Derivative(facts.variable(name)),
                        op => op,
                    };
                    Expr::Op(op, args.iter().map(|arg| resolve(facts, arg)).collect())
                }
            }
        }
        formula.map(&mut |expr| resolve(self, expr))
    }

    /// `expr` with each call replaced by the function's body, or by a variable if there is none.
    pub fn expand(&self, expr: &Expr) -> Expr {
        expr.rewrite(&mut |part| {
            if let Expr::Op(op @ Op::Derivative(_), args) = part
                && let [Expr::Var(curve)] = args[..]
            {
                return self.curves.get(&curve).map(|body| op.of([body.clone()]));
            }
            let Expr::Op(Op::Call(name, written), args) = part else { return None };
            let Some(function) = self.functions.get(name).filter(|function| function.params.len() == args.len()) else {
                return Some(match &args[..] {
                    [factor] if self.is_coefficient(*name) => Expr::Var(*name).times(self.expand(factor)),
                    _ => Expr::Var(*written),
                });
            };
            let args: Vec<Expr> = args.iter().map(|arg| self.expand(arg)).collect();
            if function.body.size() * args.iter().map(Expr::size).max().unwrap_or(1) > LARGEST_BODY {
                return Some(Expr::Var(*written));
            }
            Some(function.body.rewrite(&mut |part| {
                function.params.iter().position(|param| *part == Expr::Var(*param)).map(|at| args[at].clone())
            }))
        })
    }

    /// Whether `name` is a constant in the body of a function, so that `a(1)` is a product.
    fn is_coefficient(&self, name: Var) -> bool {
        let mut functions = self.functions.values().take(MOST_PREMISES);
        !self.curves.contains_key(&name)
            && functions.any(|it| !it.params.contains(&name) && it.body.vars().contains(&name))
    }

    /// Lets names stand again for the variables of `claim`, a false one that the trace has taken back.
    pub fn restore(&mut self, claim: &Claim, names: &mut Names) {
        for var in claim.formula.vars() {
            let name = names.name(var).to_owned();
            self.current.insert(names.intern(&name), var);
            self.previous = None;
        }
    }

    pub fn function_taint(&self, expr: &Expr) -> Option<usize> {
        let Expr::Op(Op::Call(name, _), _) = expr else { return None };
        self.functions.get(name)?.tainted_by
    }

    /// All that is known about the variables that `names` stand for.
    pub fn gather(&self, names: &[Var]) -> Calc<Group> {
        let (mut all, mut seen) = (Group::default(), Vec::<&Rc<Group>>::new());
        for group in names.iter().filter_map(|&name| self.group_of(name)) {
            if !seen.iter().any(|other| Rc::ptr_eq(other, group)) {
                seen.push(group);
                all.premises.extend(group.premises.iter().cloned());
                all.branches = Branch::join(&all.branches, &group.branches).ok_or(Stop::Unsupported)?;
                all.tainted_by = all.tainted_by.or(group.tainted_by);
                all.is_tentative |= group.is_tentative;
            }
        }
        if all.premises.len() > MOST_PREMISES { Err(Stop::Unsupported) } else { Ok(all) }
    }
}

impl Judge<'_> {
    /// Lets each of `names` stand for a new variable.
    pub(super) fn reuse(&mut self, names: &[Var]) {
        for &name in names {
            if self.facts.group_of(name).is_some() {
                self.facts.current.insert(name, self.names.fresh(name));
            }
        }
    }

    /// Drops what `group` says of single variables, if `formula`, which is over names, fits the equations that are left.
    pub(super) fn forget_values(&mut self, group: &Group, formula: &Formula) -> bool {
        let general: Vec<_> = group.premises.iter().filter(|premise| premise.vars().len() > 1).cloned().collect();
        let branches =
            general.iter().try_fold(vec![Branch::default()], |all, premise| self.algebra.assume(all, premise));
        let Some(branches) = branches.ok().filter(|_| !general.is_empty()) else { return false };
        if !self.algebra.assume(branches.clone(), &self.facts.resolve(formula)).is_ok_and(|left| !left.is_empty()) {
            return false;
        }
        for var in group.premises.iter().flat_map(|premise| premise.vars()) {
            self.facts.groups.remove(&var);
            self.facts.valued.remove(&var);
            self.facts.derived.remove(&var);
        }
        let kept = Rc::new(Group { premises: general, branches, tainted_by: group.tainted_by, is_tentative: true });
        self.facts
            .groups
            .extend(kept.premises.iter().flat_map(|premise| premise.vars()).map(|var| (var, kept.clone())));
        true
    }

    /// Adds `formula`, which is over names, to the premises. If no values satisfy them all, its names are being reused.
    pub(super) fn accept(&mut self, formula: &Formula, tainted_by: Option<usize>, mut is_tentative: bool) -> Fit {
        let names = formula.vars();
        for fit in [Fit::Together, Fit::Alone] {
            let (resolved, known) = (self.facts.resolve(formula), self.facts.gather(&names));
            let solved = known
                .and_then(|group| Ok(Group { branches: self.algebra.assume(group.branches, &resolved)?, ..group }));
            if let Some(mut group) = solved.ok().filter(|group| !group.branches.is_empty()) {
                let has_point = group.branches.iter().any(|branch| self.algebra.has_point(branch));
                self.algebra.refill();
                is_tentative |= !has_point;
                if has_point || fit == Fit::Alone {
                    group.premises.push(Rc::new(resolved));
                    group.tainted_by = group.tainted_by.or(tainted_by);
                    group.is_tentative |= is_tentative;
                    let group = Rc::new(group);
                    let vars = group.premises.iter().flat_map(|premise| premise.vars());
                    self.facts.groups.extend(vars.map(|var| (var, group.clone())));
                    return if has_point { fit } else { Fit::Nowhere };
                }
            }
            self.reuse(&names);
        }
        Fit::Nowhere
    }

    /// Whether `formula`, which is over names, follows from the premises.
    pub(super) fn follows(&mut self, formula: &Formula) -> bool {
        let group = self.facts.gather(&formula.vars()).ok().filter(|group| !group.premises.is_empty());
        group.is_some_and(|group| self.algebra.entails(&group.branches, &self.facts.resolve(formula)).always)
    }

    pub(super) fn claim(&self, group: &Group, formula: Formula) -> Claim {
        Claim { premises: group.premises.clone(), formula, is_for_solver: false }
    }

    /// After `x = 3 + 4 = 8`, the trace goes on with the last value.
    pub(super) fn follow_drift(&mut self, chain: &Chain, tainted_by: Option<usize>) {
        match (&chain.sides[0].expr, chain.sides.last().and_then(|side| side.expr.as_ref())) {
            (Some(Expr::Var(name)), last) if chain.rels.iter().all(|rel| matches!(rel, Rel::Eq | Rel::Approx)) => {
                self.reuse(&[*name]);
                if let Some(last) = last {
                    let formula = Formula::relating(&Expr::Var(*name), Rel::Eq, &self.facts.expand(last), 0);
                    self.accept(&formula, tainted_by, tainted_by.is_none());
                    self.facts.valued.insert(self.facts.variable(*name));
                }
                self.facts.previous = None;
            }
            (Some(Expr::Op(Op::Call(name, _), _)), _)
                if chain.sides[1].expr.as_ref().is_some_and(|body| !body.vars().is_empty()) =>
            {
                drop(self.facts.functions.remove(name))
            }
            _ => {}
        }
    }
}
