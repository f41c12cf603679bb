//! Functions, curves and sequences that the text defines, and what it later says of them.

use super::calculus::is_open_calculus;
use super::facts::Function;
use super::situation::is_equation;
use super::{Judge, Link, Mark};
use crate::kernel::expr::{Expr, Formula, Op, Rel, Var};
use crate::read::{Chain, Join, cues};
use crate::reading::LOWER_SIGN;

const REDEFINED: &str = "was not shown to agree with the definition before it";
const MOST_DERIVATIVES: usize = 3;
/// No more than this many equations are held against a later definition.
const MOST_CALLS: usize = 16;

impl Judge<'_> {
    /// The letters that usually stand for constants, but for any that `chains` give a formula or a derivative.
    pub(super) fn parameters(&self, chains: &[Chain]) -> Vec<Var> {
        let is_unprimed = |name: &&[&str; 2]| self.names.find(name[1]).is_none();
        let letters = [["a", "a'"], ["b", "b'"], ["c", "c'"], ["k", "k'"], ["m", "m'"], ["n", "n'"]];
        let mut letters: Vec<Var> =
            letters.iter().filter(is_unprimed).filter_map(|name| self.names.find(name[0])).collect();
        for chain in chains.iter().take(if letters.is_empty() { 0 } else { usize::MAX }) {
            if let (Some(Expr::Var(name)), Some(body)) = (&chain.sides[0].expr, &chain.sides[1].expr) {
                letters.retain(|letter| letter != name || body.vars().is_empty());
            }
            for side in chain.sides.iter().flat_map(|side| &side.expr) {
                side.visit(&mut |part| {
                    if let Expr::Op(Op::Derivative(var), args) = part
                        && !args[0].vars().contains(var)
                    {
                        letters.clear();
                    }
                });
            }
        }
        letters
    }

    /// The mark of `f(x) = ...`, unless it is a statement that the definition of `f` can decide.
    pub(super) fn define(&mut self, chain: &Chain) -> Option<Mark> {
        let (Some(subject), Rel::Eq, Some(body)) = (&chain.sides[0].expr, chain.rels[0], &chain.sides[1].expr) else {
            return None;
        };
        let (name, args) = match subject {
            Expr::Op(Op::Call(name, _), args) if args.iter().all(|arg| matches!(arg, Expr::Var(_))) => (*name, args),
            Expr::Var(name) if !body.vars().is_empty() && !body.has(|op| matches!(op, Op::Derivative(_))) => {
                self.facts.curves.insert(*name, self.facts.expand(body));
                return None;
            }
            _ => return None,
        };
        let (params, body): (Vec<Var>, _) = (args.iter().flat_map(Expr::vars).collect(), self.facts.expand(body));
        let is_formula = body.vars().iter().any(|var| params.contains(var))
            && body.vars().iter().all(|&var| !self.names.is_phrase(var));
        let is_partial = (chain.after & (cues::SUPPOSES | cues::SHIFTS) != 0
            || chain.before & cues::SUPPOSES != 0 && chain.near & cues::SUPPOSES == 0)
            && chain.near & cues::SETS_UP == 0
            || self.follows_range(chain, &params);
        let is_between_calls =
            matches!(chain.sides[1].expr, Some(Expr::Op(Op::Call(..), _))) && self.facts.functions.contains_key(&name);
        if !is_formula || is_partial || is_between_calls || is_open_calculus(&body) {
            return None;
        }
        let is_known = |name: Option<Var>| name.is_some_and(|name| self.facts.functions.contains_key(&name));
        let is_derivative = self.names.name(name).ends_with('\'');
        let was_known = is_known(self.names.find(self.names.name(name).trim_end_matches('\'')));
        let mut is_founded = !was_known || chain.before & cues::CHOOSES != 0 && !is_derivative || chain.is_chosen;
        is_founded &= !self.problem.functions.contains(&name) || chain.before & cues::SUPPOSES != 0;
        if is_known(Some(name)) {
            let is_same = Formula::equal(self.facts.expand(subject).read(0), body.read(0));
            if is_derivative || self.holds(&is_same) == Ok(true) {
                return None;
            }
            // `ax + b` may become `2x + 3` on grounds that are given in words.
            let is_open = |var: &Var| !params.contains(var) && !self.facts.valued.contains(&self.facts.variable(*var));
            is_founded |= is_same.vars().iter().any(is_open) || self.follows(&is_same);
            if chain.near & cues::SETS_UP == 0 && !is_founded {
                self.facts.functions.remove(&name);
                return Some(Mark::Undecided(REDEFINED));
            }
            self.facts.redefined.extend((chain.near & cues::SETS_UP == 0).then_some(name));
        }
        let slope = self.names.find(&format!("{}'", self.names.name(name))).filter(|_| !was_known);
        let slope = slope.and_then(|primed| self.facts.functions.get(&primed).cloned());
        self.learn(name, Function { params, body, tainted_by: self.taint_in(&chain.sides[1].range) });
        is_founded &= chain.is_chosen || self.keeps_earlier_equations(name, slope);
        Some(if is_founded { Mark::Premise(None) } else { Mark::Undecided(REDEFINED) })
    }

    pub(super) fn calls_redefined_function(&self, link: &Link<'_>) -> bool {
        let is_redefined = |op| {
            let Op::Call(name, _) = op else { return false };
            let unprimed = self.names.find(self.names.name(name).trim_end_matches('\''));
            unprimed.is_some_and(|name| self.facts.redefined.contains(&name))
        };
        [link.left, link.right].iter().flat_map(|side| &side.expr).any(|side| side.has(is_redefined))
    }

    /// Whether `chain` comes straight after an inequality in its parameters, as in "for x > 0, f(x) = x".
    fn follows_range(&self, chain: &Chain, params: &[Var]) -> bool {
        let Some((previous, _)) = self.facts.previous.as_ref().filter(|_| chain.join == Join::And) else {
            return false;
        };
        !is_equation(previous)
            && previous.vars().iter().all(|var| params.iter().any(|&it| self.facts.variable(it) == *var))
    }

    /// Whether the function `name`, which has just been defined, has the `slope` that was given for it and satisfies the
    /// earlier equations that call it. Those may instead be conditions on constants of the definition.
    fn keeps_earlier_equations(&mut self, name: Var, slope: Option<Function>) -> bool {
        let calls = self
            .facts
            .calls
            .iter()
            .filter(|call| self.names.name(call.0).trim_end_matches('\'') == self.names.name(name));
        let mut earlier: Vec<[Expr; 2]> =
            calls.map(|call| call.1.each_ref().map(|side| self.facts.expand(side))).collect();
        let Some(function) = self.facts.functions.get(&name).cloned() else { return true };
        if let (Some(given), [param]) = (slope, &function.params[..]) {
            let slope = self.slope(&function.body, *param).unwrap_or_else(|| function.body.clone());
            earlier.push([slope, given.body.with(given.params[0], &Expr::Var(*param))]);
        }
        earlier.iter().all(|[left, right]| {
            let formula = Formula::equal(left.read(0), right.read(0));
            let is_constant = |var: &Var| !function.params.contains(var) && function.body.vars().contains(var);
            formula.vars().iter().any(is_constant) || self.holds(&formula) == Ok(true)
        })
    }

    /// Whether `formula` gives a plain value, such as `d(12) = 6`, to a function that nothing has said a word of.
    pub(super) fn is_value_of_unknown_function(&self, formula: &Formula) -> bool {
        let Some((call, value)) = formula.assignment() else { return false };
        let Some((name, argument)) = self.names.name(call).split_once('(') else { return false };
        let is_of_number = argument.trim_end_matches(')').bytes().all(|byte| byte.is_ascii_digit());
        let is_standard = name.starts_with('\\') || !name.is_ascii();
        is_of_number
            && !self.taint.problem.contains(&format!("{name}("))
            && (is_standard || value.leaves() == 1 && !matches!(name, "P" | "f" | "g" | "h"))
    }

    /// Notes an equation such as `a(n + 1) = 2a(n)`, which ties the values of a function to one another.
    pub(super) fn note_constraint(&mut self, link: &Link<'_>, sides: [&Expr; 2]) {
        // The `A` of `P(A)` is one event, and not any.
        let is_argument = |name: &str| name.len() == 1 && name.starts_with(char::is_lowercase);
        let mut called = Vec::new();
        for side in sides.into_iter().filter(|_| link.rel == Rel::Eq) {
            side.visit(&mut |part| {
                if let Expr::Op(Op::Call(name, _), args) = part
                    && args.iter().flat_map(Expr::vars).any(|var| is_argument(self.names.name(var)))
                {
                    called.push(*name);
                }
            });
        }
        let has_letters = |side: &&Expr| side.vars().iter().all(|&var| is_argument(self.names.name(var)));
        let undefined = called.iter().filter(|name| !self.facts.functions.contains_key(name));
        let is_kept = sides.iter().all(has_letters) && self.facts.calls.len() < MOST_CALLS;
        self.facts.calls.extend(undefined.take(usize::from(is_kept)).map(|name| (*name, sides.map(Expr::clone))));
        let vars = [sides[0].vars(), sides[1].vars()].concat();
        let is_repeated = |name: &&Var| vars.contains(name) || called.iter().filter(|other| other == name).count() > 1;
        self.facts.constrained.extend(called.iter().filter(is_repeated));
    }

    /// Whether `formula` gives a value of a function that an earlier equation constrains.
    pub(super) fn is_constrained_value(&self, formula: &Formula) -> bool {
        let function = formula.assignment().and_then(|(call, _)| self.names.name(call).split_once('('));
        function.and_then(|(name, _)| self.names.find(name)).is_some_and(|name| self.facts.constrained.contains(&name))
    }

    /// `f(b) = a`, for `f⁻¹(a) = b` where `f` was defined and both are numbers.
    pub(super) fn inverted(&self, link: &Link<'_>, left: &Expr, right: &Expr) -> Option<Formula> {
        let (Expr::Op(Op::Call(inverse, written), args), Rel::Eq) = (left, link.rel) else { return None };
        let ([value], name) = (&args[..], self.names.find(self.names.name(*inverse).strip_suffix("^-1")?)?) else {
            return None;
        };
        let call = self.facts.expand(&Op::Call(name, *written).of([right.clone()]));
        Some(Formula::equal(call.read(0), value.read(0))).filter(|formula| formula.vars().is_empty())
    }

    /// Whether `formula` gives a value of the inverse of a function that was defined.
    pub(super) fn is_value_of_inverse(&self, formula: &Formula) -> bool {
        let function = formula.assignment().and_then(|(call, _)| self.names.name(call).split_once("^-1("));
        function
            .and_then(|(name, _)| self.names.find(name))
            .is_some_and(|name| self.facts.functions.contains_key(&name))
    }

    /// Keeps `function`, and its first derivatives under `name` with primes.
    fn learn(&mut self, name: Var, function: Function) {
        if let [param] = function.params[..] {
            let (mut primed, mut slope) = (self.names.name(name).to_owned(), function.body.read(0));
            for _ in 0..MOST_DERIVATIVES {
                primed.push('\'');
                let Ok(derivative) =
                    self.algebra.value(&self.slope(&slope, param).unwrap_or(Op::Derivative(param).of([slope])))
                else {
                    break;
                };
                slope = self.algebra.expression(&derivative);
                let derivative = Function { params: vec![param], body: slope.clone(), ..function };
                self.facts.functions.insert(self.names.intern(&primed), derivative);
            }
        }
        self.facts.functions.insert(name, function);
    }

    /// Whether `x_1 = 3` gives `x`, which has several solutions, a value that is none of them.
    fn is_false_root(&mut self, name: Var, value: &Expr) -> bool {
        let numbered =
            self.names.name(name).split_once('_').filter(|(_, place)| matches!(*place, "1" | "2" | "3" | "1,2"));
        let Some(unknown) = numbered.and_then(|(stem, _)| self.names.find(stem)) else { return false };
        let group = self.facts.group_of(unknown).filter(|group| group.branches.len() > 1 && group.is_solved()).cloned();
        let unknown = Expr::Var(self.facts.variable(unknown));
        group.filter(|_| value.vars().is_empty() && !value.has_decimals()).is_some_and(|group| {
            let claims = [0, LOWER_SIGN].map(|sign| Formula::equal(unknown.clone(), value.read(sign)));
            claims.iter().any(|claim| self.algebra.entails(&group.branches, claim).never)
        })
    }

    /// The mark of `y' = ...` after `y = ...`, or of a wrong `a_3 = ...` after `a_n = ...`.
    pub(super) fn against_definition(&mut self, link: &Link<'_>, left: &Expr, right: &Expr) -> Option<Mark> {
        let (Expr::Var(name), Rel::Eq, false) = (left, link.rel, link.chain.is_chosen) else { return None };
        if self.is_false_root(*name, right) {
            return Some(Mark::Undecided("is not a solution of the equation before it"));
        }
        if let Some(mark) = right.vars().is_empty().then(|| self.term(link, *name, right)).flatten() {
            return Some(mark);
        }
        if let Some(mark) = self.closed_form(*name, right).or_else(|| self.shifted_term(*name, right)) {
            return Some(mark);
        }
        let body_of = |name: &str| {
            let body = self.facts.curves.get(&self.names.find(name)?)?;
            let [var] = body.vars()[..] else { return None };
            Some((body.read(0), var))
        };
        let name = self.names.name(*name);
        if let Some((body, var)) = name.strip_suffix('\'').and_then(body_of) {
            let formula = Formula::equal(Op::Derivative(var).of([body]), right.read(0));
            return right.vars().iter().all(|&other| other == var).then(|| match self.holds(&formula) {
                Ok(true) => Mark::Claimed(formula.into()),
                _ => Mark::Undecided(REDEFINED),
            });
        }
        None
    }
}
