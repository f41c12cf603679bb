//! Cheap linear reasoning: case splits over a system of inequalities, within a small allowance of work.
//!
//! Integers, reals, bit-vectors and the order of floats all become linear forms. Whatever is not linear becomes an
//! unknown with bounds, which can only add solutions. So "impossible" is a proof, and anything else says nothing.

mod fields;
mod form;
mod read;
mod system;

use rustc_hash::FxHashMap;

use self::fields::Cuts;
use self::form::Form;
use self::system::{Relation, System};
use crate::{Op, Sort, Terms};

/// The work of a first try, which costs about as much as a search for values.
pub(crate) const BRIEF: i32 = 500;
/// The work of a full try, which costs about as much as a round trip to the solver.
pub(crate) const FULL: i32 = 4_000;
/// A solver takes far longer over bit-vectors and floats, so a full try on them gets this much more.
const RESERVE: i32 = 16_000;
/// In a full try, the work that one of a chain of alternatives may take for free.
const QUICK_STEP: i32 = 300;
/// The most work that the copy of a case counts for.
const DEAREST_COPY: i32 = 100;
/// How many splits may lead to a case.
const MOST_SPLITS: u32 = 40;
/// Bounds on fields are tightened after each fact, while there are at most this many rows.
const EAGER_ROWS: usize = 12;
/// Terms nested deeper than this are left to the solver.
const DEEPEST: u32 = 100;

/// Whether the nodes `assertions` are shown not to hold together.
pub(crate) fn is_impossible(terms: &Terms, assertions: &[u32], fuel: i32) -> bool {
    let goals: Vec<_> = assertions.iter().rev().map(|&id| (id, true)).collect();
    let (reserve, quick_step) = if fuel >= FULL { (RESERVE, QUICK_STEP) } else { (0, 0) };
    let refutes = |cuts: Cuts, reserve| {
        let mut search = Search { terms, fuel: fuel + 20 * assertions.len() as i32, reserve, depth: 0, cuts };
        search.refute_each(Case { goals: goals.clone(), ..Case::default() }, quick_step)
    };
    let cuts = if fuel >= FULL { fields::cuts(terms, assertions) } else { Cuts::default() };
    (!cuts.is_empty() && refutes(cuts, 2 * reserve)) || refutes(Cuts::default(), reserve)
}

/// What is known in one branch of the search.
#[derive(Clone, Default)]
struct Case {
    system: System,
    /// Truth values of nodes. Under a float's node it says whether that is NaN.
    assigned: FxHashMap<u32, bool>,
    /// The form of each number that has been read.
    forms: FxHashMap<u32, Form>,
    /// For a chain of choices, the link that this case is known to come to.
    links: FxHashMap<u32, u32>,
    /// Nodes whose truth value has yet to be turned into constraints.
    goals: Vec<(u32, bool)>,
    /// Goals that wait for a split.
    waiting: Vec<(u32, bool, Split)>,
    /// Forms that are not zero.
    nonzero: Vec<Form>,
}

/// Why a goal cannot be used yet.
#[derive(Clone, Copy)]
enum Split {
    /// It depends on this node's truth value, or on whether this float is NaN.
    Node(u32),
    /// It is too deep.
    Never,
}

#[expect(clippy::large_enum_variant, reason = "it is only returned, and a box would cost an allocation")]
enum Progress {
    /// Whether the case is refuted.
    Ended(bool),
    /// The two cases that cover it.
    Split(Case, Case),
}

struct Search<'a> {
    terms: &'a Terms,
    fuel: i32,
    reserve: i32,
    depth: u32,
    cuts: Cuts,
}

impl Search<'_> {
    /// Refutes each of a chain of alternatives in turn. One that is quickly done with uses up no allowance, so a chain
    /// of any length is seen through. Each such step settles a node, so there are no more of them than nodes.
    fn refute_each(&mut self, mut case: Case, quick_step: i32) -> bool {
        let mut splits = 0;
        loop {
            let before = self.fuel;
            let (first, rest) = match self.split(case, splits) {
                Progress::Ended(is_refuted) => return is_refuted,
                Progress::Split(first, rest) => (first, rest),
            };
            let is_on_node = !rest.goals.is_empty();
            if !self.refute(first, splits + 1) {
                return false;
            }
            if is_on_node && before - self.fuel <= quick_step {
                self.fuel = before;
            } else {
                splits += 1;
            }
            case = rest;
        }
    }

    fn refute(&mut self, case: Case, splits: u32) -> bool {
        match self.split(case, splits) {
            Progress::Ended(is_refuted) => is_refuted,
            Progress::Split(first, rest) => self.refute(first, splits + 1) && self.refute(rest, splits + 1),
        }
    }

    /// Works on `case` until it is refuted, has to be given up, or has to be split in two.
    fn split(&mut self, mut case: Case, splits: u32) -> Progress {
        self.propagate(&mut case);
        if case.system.is_contradictory(&mut self.fuel) {
            return Progress::Ended(true);
        }
        self.fuel -= 10 + (case.assigned.len() as i32 / 2).min(DEAREST_COPY);
        if self.fuel <= 0 || splits > MOST_SPLITS {
            return Progress::Ended(false);
        }
        let wanted = case.waiting.iter().rev().map(|goal| goal.2).find(|split| !matches!(split, Split::Never));
        // Once it is known which sums wrap, most disequalities have a sign.
        let wrap = if self.cuts.is_empty() { None } else { case.system.narrow_unknowns().next() };
        let wanted = wanted.filter(|_| wrap.is_none());
        let unsigned = if wanted.is_none() && wrap.is_none() { case.nonzero.pop() } else { None };
        let mut other = case.clone();
        match (wanted, unsigned) {
            (Some(Split::Node(id)), _) => {
                for (case, value) in [(&mut case, true), (&mut other, false)] {
                    match self.terms.node(id).sort {
                        Sort::Float => drop(case.assigned.insert(id, value)),
                        _ => case.goals.push((id, value)),
                    }
                }
            }
            (_, Some(form)) => {
                other.system.add(form.negated(), Relation::Positive);
                case.system.add(form, Relation::Positive);
            }
            _ => match wrap.or_else(|| case.system.narrow_unknowns().next_back()) {
                Some(unknown) => case.system.split(&mut other.system, unknown),
                None => return Progress::Ended(false),
            },
        }
        Progress::Split(case, other)
    }

    /// Uses every goal that can be used without a split.
    fn propagate(&mut self, case: &mut Case) {
        loop {
            while let Some((id, value)) = case.goals.pop().filter(|_| self.fuel > 0 && !case.system.is_false) {
                match case.assigned.insert(id, value) {
                    Some(before) => case.system.is_false |= before != value,
                    None => self.attempt(case, id, value),
                }
                // Each bound may show that a later sum does not wrap.
                if !self.cuts.is_empty() && case.system.rows() <= EAGER_ROWS {
                    case.system.tighten(&mut self.fuel);
                }
            }
            case.system.tighten(&mut self.fuel);
            case.nonzero.retain(|form| !case.system.exclude_zero(form));
            let before = case.waiting.len();
            for (id, value, _) in std::mem::take(&mut case.waiting) {
                self.attempt(case, id, value);
            }
            if self.fuel <= 0 || case.system.is_false || (case.goals.is_empty() && case.waiting.len() == before) {
                return;
            }
        }
    }

    fn attempt(&mut self, case: &mut Case, id: u32, value: bool) {
        self.terms.watchdog.charge();
        self.fuel -= 1;
        if let Err(split) = self.assume(case, id, value) {
            case.waiting.push((id, value, split));
        }
    }

    fn assume(&mut self, case: &mut Case, id: u32, value: bool) -> Result<(), Split> {
        let node = self.terms.node(id);
        match (node.op, node.args.as_slice()) {
            (Op::Const(_), _) => case.system.is_false |= value != (id == Terms::TRUE.id),
            (Op::Not, &[inner]) => case.goals.push((inner, !value)),
            (Op::And | Op::Or, &[a, b]) if value == (node.op == Op::And) => case.goals.extend([(b, value), (a, value)]),
            (Op::And | Op::Or, &[a, b]) => match (self.truth(case, a), self.truth(case, b)) {
                (Ok(known), _) | (_, Ok(known)) if known == value => {}
                (Ok(_), _) => case.goals.push((b, value)),
                (_, Ok(_)) => case.goals.push((a, value)),
                _ => return Err(Split::Node(b)),
            },
            (Op::Ite, &[condition, yes, no]) => {
                let taken = if self.truth(case, condition)? { yes } else { no };
                case.goals.push((taken, value));
            }
            (Op::Eq, &[a, b]) if self.terms.node(a).sort == Sort::Bool => {
                let first = self.truth(case, a)?;
                case.goals.push((b, first == value));
            }
            (Op::FpIsNan, &[a]) => self.assume_nan(case, a, value)?,
            (Op::FpLt | Op::FpLe | Op::FpEq, &[a, b]) if value => {
                self.assume_nan(case, a, false)?;
                self.assume_nan(case, b, false)?;
                self.assume_comparison(case, id, value)?;
            }
            (Op::FpLt | Op::FpLe | Op::FpEq, &[a, b]) if self.is_nan(case, a)? || self.is_nan(case, b)? => {}
            _ => self.assume_comparison(case, id, value)?,
        }
        Ok(())
    }

    fn assume_comparison(&mut self, case: &mut Case, id: u32, value: bool) -> Result<(), Split> {
        match (self.comparison(case, id)?, value) {
            (None, _) => {}
            (Some((form, relation)), true) => case.system.add(form, relation),
            (Some((form, Relation::Zero)), false) => {
                case.nonzero.extend(Some(form).filter(|form| !case.system.exclude_zero(form)))
            }
            (Some((form, Relation::Positive)), false) => case.system.add(form.negated(), Relation::NotNegative),
            (Some((form, Relation::NotNegative)), false) => case.system.add(form.negated(), Relation::Positive),
        }
        Ok(())
    }

    /// The truth value of `id` in this case, or else the split that gives it one.
    fn truth(&mut self, case: &mut Case, id: u32) -> Result<bool, Split> {
        if let Some(&known) = case.assigned.get(&id) {
            return Ok(known);
        }
        let node = self.terms.node(id);
        let known = self.deeper(|search| match (node.op, node.args.as_slice()) {
            (Op::Not, &[inner]) => Ok(!search.truth(case, inner)?),
            (Op::And | Op::Or, &[a, b]) => match search.truth(case, a) {
                Ok(first) if first == (node.op == Op::Or) => Ok(first),
                first => search
                    .truth(case, b)
                    .and_then(|second| if second == (node.op == Op::Or) { Ok(second) } else { first }),
            },
            (Op::FpIsNan, &[a]) => search.is_nan(case, a),
            _ if node.args.first().is_some_and(|&arg| search.terms.node(arg).sort == Sort::Float) => Err(Split::Never),
            _ => {
                let compared = search.comparison(case, id)?;
                compared.and_then(|(form, relation)| case.system.settles(&form, relation)).ok_or(Split::Never)
            }
        });
        // The condition of a path repeats that of the path before it.
        if let (Op::And, Ok(known)) = (node.op, known) {
            case.assigned.insert(id, known);
        }
        known.map_err(|_| Split::Node(id))
    }

    /// The alternative that the chain of choices `id` takes in this case.
    fn chosen(&mut self, case: &mut Case, id: u32) -> Result<u32, Split> {
        let mut link = case.links.get(&id).copied().unwrap_or(id);
        while let (Op::Ite, &[condition, yes, no]) = (self.terms.node(link).op, self.terms.node(link).args.as_slice()) {
            match self.truth(case, condition) {
                Ok(true) => return Ok(yes),
                Ok(false) => link = no,
                Err(split) => {
                    case.links.extend((link != id).then_some((id, link)));
                    return Err(split);
                }
            }
        }
        Ok(link)
    }

    fn deeper<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T, Split>) -> Result<T, Split> {
        self.terms.watchdog.charge();
        self.fuel -= 1;
        if self.depth >= DEEPEST || self.fuel <= 0 {
            return Err(Split::Never);
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    /// The float that is NaN exactly when `id` is, with no choice or change of sign on top.
    fn nan_source(&mut self, case: &mut Case, mut id: u32) -> Result<u32, Split> {
        loop {
            let node = self.terms.node(id);
            id = match (node.op, node.args.as_slice()) {
                (Op::Ite, &[condition, yes, no]) => {
                    if self.truth(case, condition)? {
                        yes
                    } else {
                        no
                    }
                }
                (Op::FpNeg | Op::FpAbs, &[inner]) => inner,
                _ => break,
            };
        }
        if let Some(constant) = self.terms.value_at(id).and_then(|value| value.as_float()) {
            case.assigned.insert(id, constant.is_nan());
        }
        Ok(id)
    }

    fn is_nan(&mut self, case: &mut Case, id: u32) -> Result<bool, Split> {
        let source = self.nan_source(case, id)?;
        case.assigned.get(&source).copied().ok_or(Split::Node(source))
    }

    fn assume_nan(&mut self, case: &mut Case, id: u32, value: bool) -> Result<(), Split> {
        let source = self.nan_source(case, id)?;
        case.system.is_false |= *case.assigned.entry(source).or_insert(value) != value;
        Ok(())
    }
}
