//! The solutions of some formulas, and what follows from them.

use super::evaluate::samples;
use super::{Algebra, Bindings, Calc, Stop, Value};
use crate::kernel::expr::{Expr, Formula, Op, Rel, Var};

const MOST_BRANCHES: usize = 16;
/// A long division is given up after this many steps.
const MOST_REDUCTIONS: usize = 32;

/// One family of solutions: the variables that are solved for, and the conditions on the rest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Branch {
    pub bindings: Bindings,
    /// The formulas that the bindings leave open.
    pub open: Vec<Formula>,
    /// Solved equations, which a later binding may yet leave undefined.
    solved: Vec<Formula>,
}

/// How a claim stands to some solutions.
#[derive(Debug, Default)]
pub(crate) struct Entailment {
    /// Every solution satisfies it.
    pub always: bool,
    /// Every solution at which it is defined satisfies it.
    pub where_defined: bool,
    /// No solution does.
    pub never: bool,
    /// A solution that does not.
    pub exception: Option<Bindings>,
}

impl Branch {
    /// The formulas that its solutions satisfy.
    pub fn conditions(&self) -> impl Iterator<Item = &Formula> {
        self.open.iter().chain(&self.solved)
    }

    /// The variables of its conditions that are not solved for.
    pub fn free(&self) -> Vec<Var> {
        let mut free: Vec<Var> = self.conditions().flat_map(Formula::vars).collect();
        free.retain(|var| self.bindings.iter().all(|binding| binding.0 != *var));
        free.sort_unstable();
        free.dedup();
        free
    }

    /// The solutions of both, which share no variable.
    pub fn join(these: &[Self], those: &[Self]) -> Option<Vec<Self>> {
        let both = |a: &Self, b: &Self| Self {
            bindings: [&a.bindings[..], &b.bindings].concat(),
            open: [&a.open[..], &b.open].concat(),
            solved: [&a.solved[..], &b.solved].concat(),
        };
        (these.len() * those.len() <= MOST_BRANCHES)
            .then(|| these.iter().flat_map(|a| those.iter().map(move |b| both(a, b))).collect())
    }
}

/// What holds where a condition of definedness fails, if its operand has a value.
fn opposite(condition: &Formula) -> Formula {
    match condition {
        Formula::Rel(operand, Rel::Ne, zero) => Formula::equal(operand.clone(), zero.clone()),
        _ => condition.clone().negated(),
    }
}

impl Algebra<'_> {
    /// The solutions among `branches` of `formula`.
    pub fn assume(&mut self, branches: Vec<Branch>, formula: &Formula) -> Calc<Vec<Branch>> {
        let mut all = Vec::new();
        for branch in branches {
            all.extend(self.narrow(branch, formula)?);
        }
        if all.len() > MOST_BRANCHES { Err(Stop::TooLarge) } else { Ok(all) }
    }

    fn narrow(&mut self, mut branch: Branch, formula: &Formula) -> Calc<Vec<Branch>> {
        match (formula, self.truth(formula, &branch.bindings)) {
            (_, Ok(false)) => return Ok(Vec::new()),
            (_, Ok(true)) => {
                // `x/x = 1` still rules out zero.
                branch.solved.extend((!formula.domain().is_empty()).then(|| formula.clone()));
                return Ok(vec![branch]);
            }
            (_, Err(Stop::TooLarge)) => return Err(Stop::TooLarge),
            (Formula::All(parts), _) => return parts.iter().try_fold(vec![branch], |all, part| self.assume(all, part)),
            (Formula::Any(parts), _) => {
                let each = parts.iter().map(|part| self.narrow(branch.clone(), part));
                return Ok(each.collect::<Calc<Vec<_>>>()?.concat());
            }
            (Formula::Rel(left, Rel::Eq, right), _) => {
                let difference = self.difference(left, right, &branch.bindings)?;
                if difference.parts().0.as_constant().is_some_and(|above| !above.is_zero()) {
                    return Ok(Vec::new());
                }
                if let Some((var, values)) = self.solve(&difference, left.vars().first().copied()) {
                    branch.solved.push(formula.clone());
                    let each = values.into_iter().map(|value| self.bind(&branch, var, value));
                    return Ok(each.collect::<Calc<Vec<_>>>()?.concat());
                }
                if let Some((var, value, slope)) = self.solve_product(&difference) {
                    branch.solved.push(formula.clone());
                    branch.open.push(Formula::Rel(self.expression(&slope), Rel::Ne, Expr::number(0)));
                    return self.bind(&branch, var, value);
                }
            }
            _ => {}
        }
        branch.open.push(formula.clone());
        Ok(vec![branch])
    }

    /// A variable, and values for it that cover every zero of `value`.
    fn solve(&mut self, value: &Value, preferred: Option<Var>) -> Option<(Var, Vec<Value>)> {
        let (poly, vars) = (&value.parts().0, self.vars(value));
        for &var in preferred.iter().chain(vars.iter().rev()) {
            let Ok([rest, slope]) = <[_; 2]>::try_from(poly.coefficients(var)) else { continue };
            let (rest, slope) = (Value::from(rest), Value::from(slope));
            if self.sign(&slope).is_ok() && !self.vars(&rest).contains(&var) {
                return Some((var, vec![self.div(&rest.negated(), &slope).ok()?]));
            }
        }
        let [var] = vars[..] else { return None };
        let mut roots = Vec::new();
        for root in self.zeros(poly, var).ok().filter(|_| !self.is_complex || poly.degree() == 2)? {
            if !roots.contains(&root) {
                roots.push(root);
            }
        }
        (!roots.is_empty()).then_some((var, roots))
    }

    /// For `slope × var = c`, where the number `c` is not zero and so `slope` is not: `var`, its value and `slope`.
    fn solve_product(&mut self, value: &Value) -> Option<(Var, Value, Value)> {
        let poly = value.polynomial().filter(|poly| poly.symbols().iter().all(|&it| self.atom_of(it).is_none()))?;
        self.vars(value).into_iter().find_map(|var| {
            let [rest, slope] = <[_; 2]>::try_from(poly.coefficients(var)).ok()?.map(Value::from);
            rest.rational().filter(|rest| !rest.is_zero())?;
            Some((var, self.div(&rest.negated(), &slope).ok()?, slope))
        })
    }

    fn bind(&mut self, branch: &Branch, var: Var, value: Value) -> Calc<Vec<Branch>> {
        let mut bindings = vec![(var, value)];
        for (other, old) in &branch.bindings {
            match self.substitute(old, &bindings[..1].to_vec()) {
                Err(Stop::Undefined) => return Ok(Vec::new()),
                new => bindings.push((*other, new?)),
            }
        }
        if branch.solved.iter().any(|equation| self.truth(equation, &bindings) == Ok(false)) {
            return Ok(Vec::new());
        }
        let narrowed = vec![Branch { bindings, open: Vec::new(), solved: branch.solved.clone() }];
        branch.open.iter().try_fold(narrowed, |all, formula| self.assume(all, formula))
    }

    /// How `claim` stands to the solutions in `branches`.
    pub fn entails(&mut self, branches: &[Branch], claim: &Formula) -> Entailment {
        let mut all = Entailment { always: true, where_defined: true, never: true, exception: None };
        for branch in branches {
            let one = self.entails_in(branch, claim);
            all.always &= one.always;
            all.where_defined &= one.where_defined;
            all.never &= one.never;
            all.exception = all.exception.or(one.exception);
        }
        all
    }

    /// A point at which `claim` is false.
    pub fn exception_to(&mut self, claim: &Formula) -> Option<Bindings> {
        self.falsify(claim).or_else(|| self.entails(&[Branch::default()], claim).exception)
    }

    fn entails_in(&mut self, branch: &Branch, claim: &Formula) -> Entailment {
        let truth = self.truth(claim, &branch.bindings);
        let where_defined = truth == Ok(true) || self.restates(branch, claim) || self.replaces_equals(branch, claim);
        if where_defined && self.stays_defined(branch, claim) {
            return Entailment { always: true, where_defined, never: false, exception: None };
        }
        let formulas: Vec<&Formula> = branch.open.iter().chain(&branch.solved).chain([claim]).collect();
        let mut free: Vec<Var> = formulas.iter().flat_map(|formula| formula.vars()).collect();
        free.retain(|var| branch.bindings.iter().all(|binding| binding.0 != *var));
        free.sort_unstable();
        free.dedup();
        let covering = match free[..] {
            [var] if !self.is_complex => self.test_points(&formulas, var, &branch.bindings).ok(),
            _ => None,
        };
        let mut is_complete = covering.is_some();
        let points: Vec<Bindings> = match covering {
            Some(values) => values.into_iter().map(|value| vec![(free[0], value)]).collect(),
            None => samples(&free).take(if branch.open.is_empty() { 12 } else { 81 }).collect(),
        };
        let (mut holds_somewhere, mut exception) = (false, None);
        for point in points {
            match self.test(branch, claim, point) {
                Ok(Some((true, _))) => holds_somewhere = true,
                Ok(Some((false, point))) => exception = exception.or(Some(point)),
                Ok(None) | Err(Stop::Undefined) => {}
                Err(_) => is_complete = false,
            }
            if exception.is_some() && (holds_somewhere || !is_complete) {
                break;
            }
        }
        let never = truth == Ok(false) || (is_complete && !holds_somewhere);
        let always = is_complete && exception.is_none();
        Entailment { always, where_defined: where_defined || always, never, exception }
    }

    /// Whether `claim` divides by, and takes roots and logarithms of, only what is known to allow that.
    fn stays_defined(&mut self, branch: &Branch, claim: &Formula) -> bool {
        let needed = claim.domain();
        let known: Vec<Formula> = if needed.is_empty() {
            Vec::new()
        } else {
            branch.open.iter().chain(&branch.solved).flat_map(Formula::domain).collect()
        };
        let narrowed = Branch { open: [&branch.open[..], &known].concat(), ..branch.clone() };
        needed.iter().all(|condition| {
            known.contains(condition)
                || self.truth(condition, &branch.bindings) == Ok(true)
                || self.restates(&narrowed, condition)
                || self.narrow(narrowed.clone(), &opposite(condition)).is_ok_and(|rest| rest.is_empty())
        })
    }

    /// `branches` with their open equations solved, now that roots may be complex.
    pub fn settle(&mut self, branches: &[Branch]) -> Vec<Branch> {
        let mut all = Vec::new();
        for branch in branches {
            all.extend(
                self.narrow(Branch { open: Vec::new(), ..branch.clone() }, &Formula::All(branch.open.clone()))
                    .unwrap_or_else(|_| vec![branch.clone()]),
            );
        }
        all
    }

    /// The truth of `claim` at the solution whose free variables are at `point`, if there is such a solution.
    fn test(&mut self, branch: &Branch, claim: &Formula, mut point: Bindings) -> Calc<Option<(bool, Bindings)>> {
        for (var, value) in &branch.bindings {
            let value = self.substitute(value, &point)?;
            point.push((*var, value));
        }
        for formula in branch.open.iter().chain(&branch.solved) {
            if !self.truth(formula, &point)? {
                return Ok(None);
            }
        }
        Ok(Some((self.truth(claim, &point)?, point)))
    }

    /// Whether `claim` holds once one side of an open equation is put for the other, as after squaring both.
    fn replaces_equals(&mut self, branch: &Branch, claim: &Formula) -> bool {
        let Formula::Rel(left, Rel::Eq, right) = claim else { return false };
        // An equation holds at a point, and says nothing of a variable that is summed over or varied.
        let is_pointwise = |op| {
            use Op::*;
            matches!(op, Add | Mul | Neg | Inv | Pow | Root(_) | Abs | Ln | Exp | Sin | Cos | Tan | Pi | E)
        };
        [left, right].iter().all(|side| !side.has(|op| !is_pointwise(op)))
            && branch.open.iter().any(|equation| {
                let Formula::Rel(old, Rel::Eq, new) = equation else { return false };
                let replaced = claim.map(&mut |side| side.rewrite(&mut |part| (part == old).then(|| new.clone())));
                replaced != *claim && self.truth(&replaced, &branch.bindings) == Ok(true)
            })
    }

    /// Whether `claim` is a multiple of a condition that `branch` leaves open, or a sum of multiples of such equations.
    fn restates(&mut self, branch: &Branch, claim: &Formula) -> bool {
        let mut normal = |formula: &Formula| {
            let Formula::Rel(left, rel, right) = formula else { return None };
            let difference = self.difference(left, right, &branch.bindings).ok()?;
            Some(match rel {
                Rel::Gt => (difference.negated(), Rel::Lt),
                Rel::Ge => (difference.negated(), Rel::Le),
                _ => (difference, *rel),
            })
        };
        let known: Vec<_> = branch.open.iter().filter_map(&mut normal).collect();
        let Some((value, rel)) = known.first().and_then(|_| normal(claim)) else { return false };
        let mut alike = known.iter().filter(|other| other.1 == rel).map(|other| &other.0);
        if rel == Rel::Eq {
            return self.is_in_ideal(&value, &alike.collect::<Vec<_>>());
        }
        alike.any(|other| match rel {
            Rel::Ne => value.parts().0.ratio_to(&other.parts().0).is_some(),
            _ => self.div(&value, other).is_ok_and(|ratio| self.sign(&ratio).is_ok_and(|sign| sign.is_gt())),
        })
    }

    /// Whether long division by the numerators of `zeros` leaves nothing of that of `value`. If so, it is a sum of
    /// multiples of them, and is zero wherever they all are.
    fn is_in_ideal(&mut self, value: &Value, zeros: &[&Value]) -> bool {
        let mut rest = value.parts().0.clone();
        if zeros.iter().any(|zero| rest.ratio_to(&zero.parts().0).is_some()) {
            return true;
        }
        for _ in 0..MOST_REDUCTIONS {
            match zeros.iter().find_map(|zero| rest.reduced_by(&zero.parts().0)) {
                Some(next) if next.0.is_empty() => return true,
                Some(next) if self.charge(next.0.len()).is_ok() => rest = next,
                Some(_) | None => break,
            }
        }
        false
    }
}
