//! The kernel: it alone finds a claim valid, and files it with the ledger.
//!
//! It sees formulas over numbered variables, and no word or name. The reader uses the same algebra to choose what to
//! claim, but nothing that it concludes is trusted: each claim is decided again here, from its premises.

pub(crate) mod algebra;
pub(crate) mod certificate;
mod docket;
pub(crate) mod expr;
pub(crate) mod lower;
mod witness;

use std::rc::Rc;

use guard_core::{Context, Reason};
use rustc_hash::FxHashMap;

use algebra::{Algebra, Bindings, Branch, Calc, Stop};
pub(crate) use docket::Docket;
use expr::{Expr, Formula, Op, Var};

/// What a claim's variables range over.
#[derive(Clone, Default)]
pub(crate) struct Domain {
    /// Whether they may be complex. If not, they are real.
    pub is_complex: bool,
    /// Those that a derivative takes to be constant.
    pub constants: Vec<Var>,
}

/// A formula, and the premises under which it is claimed.
///
/// With no premise, a relation is claimed wherever both sides are defined. With premises, it is claimed to be defined
/// and true wherever they hold.
#[derive(Clone)]
pub(crate) struct Claim {
    pub premises: Vec<Rc<Formula>>,
    pub formula: Formula,
    /// Whether it is worth the solver's time, if the algebra does not settle it.
    pub is_for_solver: bool,
}

impl From<Formula> for Claim {
    fn from(formula: Formula) -> Self {
        Self { premises: Vec::new(), formula, is_for_solver: false }
    }
}

/// The kernel's word that a claim holds, and that its premises can. No other module can make one.
pub(crate) struct Theorem<'a> {
    claim: &'a Claim,
    domain: &'a Domain,
    /// The solutions of the premises.
    solutions: Rc<[Branch]>,
}

/// Why a claim is no theorem.
pub(crate) enum Unproved {
    /// No values were found at which its premises all hold.
    Unwitnessed,
    Stopped(Stop),
    Unsolved(Reason),
}

impl From<Stop> for Unproved {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

/// The solutions of some premises.
#[derive(Clone)]
struct Solved {
    /// It keeps the premises alive, so that their addresses stand for them.
    _premises: Vec<Rc<Formula>>,
    branches: Rc<[Branch]>,
    is_witnessed: bool,
}

pub(crate) struct Kernel<'a, 'b> {
    algebra: &'a mut Algebra<'b>,
    cx: &'a Context,
    solved: FxHashMap<(bool, Vec<*const Formula>), Solved>,
    everywhere: Rc<[Branch]>,
}

impl<'a, 'b> Kernel<'a, 'b> {
    pub fn new(algebra: &'a mut Algebra<'b>, cx: &'a Context) -> Self {
        Self { algebra, cx, solved: FxHashMap::default(), everywhere: Rc::new([Branch::default()]) }
    }

    /// Decides `claim`.
    pub fn prove<'c>(&mut self, claim: &'c Claim, domain: &'c Domain) -> Result<Theorem<'c>, Unproved> {
        self.algebra.enter(domain);
        let Claim { premises, formula, is_for_solver } = claim;
        let solutions = if premises.is_empty() { self.everywhere.clone() } else { self.solutions(claim)? };
        if domain.is_complex && self.takes_variable_for_real(formula, &solutions) {
            return Err(Stop::Unsupported.into());
        }
        let holds = if premises.is_empty() {
            self.is_law(formula)
        } else {
            Ok(self.algebra.entails(&solutions, formula).always)
        };
        let theorem = Theorem { claim, domain, solutions };
        match holds {
            Ok(true) => Ok(theorem),
            _ if *is_for_solver && !domain.is_complex => match lower::exception(claim, self.algebra, self.cx) {
                Ok(None) => Ok(theorem),
                Ok(Some(_)) => Err(Stop::Unsupported.into()),
                Err(reason) => Err(Unproved::Unsolved(reason)),
            },
            Ok(false) => Err(Stop::Unsupported.into()),
            Err(stop) => Err(stop.into()),
        }
    }

    /// Whether, at `point`, the premises of `claim` hold and its formula does not.
    pub fn refutes(&mut self, claim: &Claim, domain: &Domain, point: &Bindings) -> bool {
        self.algebra.enter(domain);
        claim.premises.iter().all(|premise| self.algebra.truth(premise, point) == Ok(true))
            && self.algebra.truth(&claim.formula, point) == Ok(false)
    }

    /// The solutions of the premises of `claim`, of which there is at least one.
    fn solutions(&mut self, claim: &Claim) -> Result<Rc<[Branch]>, Unproved> {
        let key = (self.algebra.is_complex, claim.premises.iter().map(Rc::as_ptr).collect());
        let solved = match self.solved.get(&key) {
            Some(solved) => solved.clone(),
            None => {
                let mut premises = claim.premises.iter();
                let branches =
                    premises.try_fold(vec![Branch::default()], |all, next| self.algebra.assume(all, next))?;
                let is_witnessed = branches.iter().any(|branch| self.algebra.has_point(branch));
                self.algebra.refill();
                let solved = Solved { _premises: claim.premises.clone(), branches: branches.into(), is_witnessed };
                self.solved.entry(key).or_insert(solved).clone()
            }
        };
        let all = || Formula::All(claim.premises.iter().map(|premise| Formula::clone(premise)).collect());
        let is_possible =
            solved.is_witnessed || claim.is_for_solver && lower::is_satisfiable(&all(), self.algebra, self.cx);
        if is_possible { Ok(solved.branches) } else { Err(Unproved::Unwitnessed) }
    }

    /// Whether `formula` holds wherever it is defined, which is somewhere.
    fn is_law(&mut self, formula: &Formula) -> Calc<bool> {
        match formula {
            Formula::All(parts) => parts.iter().try_fold(true, |all, part| Ok(all && self.is_law(part)?)),
            Formula::Any(parts) if let [Formula::Not(premise), conclusion] = &parts[..] => {
                let branches = self.algebra.assume(vec![Branch::default()], premise)?;
                Ok(self.algebra.entails(&branches, conclusion).always)
            }
            Formula::Rel(..) | Formula::Any(_) | Formula::Not(_) | Formula::Same(..) => {
                match self.algebra.truth(formula, &Vec::new()) {
                    Ok(holds) => Ok(holds && !self.algebra.may_be_empty(formula)),
                    Err(Stop::Unsupported) => Ok(self.algebra.entails(&self.everywhere, formula).always),
                    Err(stop) => Err(stop),
                }
            }
        }
    }

    /// The normal forms of sizes and roots hold only of real numbers.
    fn takes_variable_for_real(&mut self, formula: &Formula, solutions: &[Branch]) -> bool {
        let mut operands = Vec::new();
        for side in formula.relations().into_iter().flat_map(|(left, _, right)| [left, right]) {
            side.visit(&mut |part| {
                if let Expr::Op(Op::Abs | Op::Root(_) | Op::Ln, args) = part {
                    operands.push(&args[0]);
                }
            });
        }
        solutions.iter().any(|branch| {
            operands.iter().any(|operand| {
                !self.algebra.eval(operand, &branch.bindings).is_ok_and(|value| self.algebra.vars(&value).is_empty())
            })
        })
    }
}
