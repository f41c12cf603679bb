//! The reader's second half: it says what each statement claims, and from which premises. Only the kernel makes a claim
//! stand, so a mark here can lower a verdict and never raise one.

mod arithmetic;
mod calculus;
mod closing;
mod congruences;
mod constants;
mod conversions;
mod copies;
mod corrections;
mod customs;
mod definitions;
mod derivation;
mod domains;
mod facts;
mod givens;
mod identity;
mod knowledge;
mod likeness;
mod loose_readings;
mod points;
mod premises;
mod problem;
mod rounding;
mod rules;
mod sayings;
mod scratch;
mod sequences;
mod situation;
mod sources;
mod stance;
mod structured;
mod taint;
mod trials;

use std::ops::Range;

use guard_core::text::one_line;
use guard_core::{Context, Reason};

use crate::answer::Reply;
use crate::conventions::Conventions;
use crate::kernel::algebra::{Algebra, Bindings, Stop};
use crate::kernel::expr::{Expr, Formula, Op, Rel, Var};
use crate::kernel::{Claim, Domain};
use crate::names::Names;
use crate::read::{self, Chain, Join, Mention, Mode, NamedSets, Role, Side, Tok, Token, cues};
use crate::reading::{BASE_UNITS, LOWER_SIGN};
use crate::thinking::Blocks;
use crate::{Step, Thinking, Trace};
use closing::Arrival;
use derivation::Statement;
use facts::Facts;
use givens::Given;
use premises::Provisional;
use problem::Problem;
use structured::Form;
use taint::Taint;

/// A claim that is false at a point where its premises hold.
pub(crate) struct Fault {
    pub rule: &'static str,
    pub claim: Claim,
    pub point: Bindings,
}

pub(crate) enum Mark {
    /// It seems to hold, and goes to the kernel.
    Claimed(Claim),
    /// It sets something up.
    Premise(Option<Formula>),
    Unread,
    /// Why it was not decided.
    Undecided(&'static str),
    /// Why the solver did not decide it.
    Unsolved(Reason),
    Invalid(Box<Fault>),
    /// It is false and taken back, and whether it is then put right.
    Retracted(bool),
}

pub(crate) const TOO_LARGE: &str = "is too large to calculate";
const AMBIGUOUS: &str = "is false as read, but may mean something else";

impl From<Stop> for Mark {
    fn from(stop: Stop) -> Self {
        Self::Undecided(match stop {
            Stop::Undefined => "has a side that is undefined",
            Stop::TooLarge => TOO_LARGE,
            Stop::Unsupported => "could not be decided",
        })
    }
}

impl Mark {
    /// Whether a trace with this mark may yet be proved.
    pub fn allows_proof(&self) -> bool {
        match self {
            Self::Claimed(_) | Self::Premise(_) | Self::Retracted(true) => true,
            Self::Unread | Self::Undecided(_) | Self::Unsolved(_) | Self::Invalid(_) | Self::Retracted(false) => false,
        }
    }

    /// Whether it is that of an equality which holds with no premise and no rounding.
    fn is_exact(&self) -> bool {
        matches!(self, Self::Claimed(Claim { formula: Formula::Rel(_, Rel::Eq, _), premises, .. }) if premises.is_empty())
    }

    fn invalid(rule: &'static str, claim: impl Into<Claim>, point: Bindings) -> Self {
        Self::Invalid(Box::new(Fault { rule, claim: claim.into(), point }))
    }
}

/// One statement and its mark.
pub(crate) struct Note {
    pub range: Range<usize>,
    /// A byte of the step that it belongs to.
    pub at: usize,
    pub mark: Mark,
    /// A byte of the invalid step that it depends on.
    pub tainted_by: Option<usize>,
    pub domain: Domain,
}

pub(crate) struct Judge<'a> {
    pub source: &'a str,
    /// The same, with the trace's own decimal mark.
    written: &'a str,
    pub tokens: Vec<Token>,
    pub names: Names,
    pub algebra: Algebra<'a>,
    pub notes: Vec<Note>,
    pub taint: Taint,
    pub thinking: Blocks,
    pub reply: Reply<'a>,
    pub conventions: Conventions,
    cx: &'a Context,
    facts: Facts,
    problem: Problem,
    provisional: Vec<Provisional>,
    mentions: Vec<Mention>,
    /// The numbers that calculations start from.
    inputs: Vec<Range<usize>>,
    /// The numbers that are given to names, and not worked out.
    givens: Vec<Given>,
    /// What the statements arrive at.
    results: Vec<Arrival>,
    sets: NamedSets,
}

impl<'a> Judge<'a> {
    /// A reader of `trace`, whose text is `written`. If that has decimal commas, `with_points` is read in its place.
    pub fn new(trace: &Trace, written: &'a str, with_points: Option<&'a str>, cx: &'a Context) -> Self {
        let source = with_points.unwrap_or(written);
        let thinking = Blocks::of(source);
        Self {
            source,
            written,
            tokens: Vec::new(),
            names: Names::default(),
            algebra: Algebra::new(&cx.budget),
            notes: Vec::new(),
            taint: Taint::default(),
            reply: Reply::of(trace, source, &thinking),
            thinking,
            conventions: Conventions::new(with_points.is_some()),
            cx,
            facts: Facts::default(),
            problem: Problem::default(),
            provisional: Vec::new(),
            mentions: Vec::new(),
            inputs: Vec::new(),
            givens: Vec::new(),
            results: Vec::new(),
            sets: NamedSets::default(),
        }
    }

    /// Marks all of `trace`, or as much as the budget allows.
    pub fn run(&mut self, trace: &Trace, problem: Option<&str>, thinking: Thinking) {
        if let Some(problem) = problem {
            self.read_problem(problem);
        }
        match trace {
            Trace::Text(_) => self.text(0..self.source.len(), thinking),
            Trace::Steps(steps) => {
                let ranges = trace.step_ranges();
                let mut at = 0;
                for run in steps.chunk_by(|a, b| matches!((a, b), (Step::Text(_), Step::Text(_)))) {
                    let range = ranges[at].start..ranges[at + run.len() - 1].end;
                    let [first, _, second] = run[0].parts().map(str::len);
                    let sides = [range.start..range.start + first, range.end - second..range.end];
                    match &run[0] {
                        _ if self.cx.budget.tick().is_err() => break,
                        Step::Text(_) => self.text(range, thinking),
                        Step::Equality { .. } => self.structured(Form::Equality, sides),
                        Step::Implication { .. } => self.structured(Form::Implication, sides),
                    }
                    at += run.len();
                }
            }
        }
        self.question_unused_premises();
        self.confirm_corrections();
        self.check_solution();
        self.excuse_failed_trials();
        self.excuse_scratch_work();
    }

    /// Reads the text of `range`. What the thinking sets up does not hold in the reply.
    fn text(&mut self, range: Range<usize>, thinking: Thinking) {
        let mut start = range.start;
        for part in self.thinking.outside(range.clone()).into_iter().chain(std::iter::once(range.end..range.end)) {
            if thinking == Thinking::Check && start < part.start {
                let facts = self.facts.clone();
                self.with_json_steps(start..part.start);
                self.facts = facts;
            }
            start = part.end;
            self.with_json_steps(part);
        }
    }

    /// A note of `mark` on the text of `range`, in the step of the byte `at`.
    fn note(&self, range: Range<usize>, at: usize, mark: Mark, tainted_by: Option<usize>) -> Note {
        Note { range, at, mark, tainted_by, domain: self.algebra.domain() }
    }

    /// Files a doubt about the text of `range`.
    fn doubt(&mut self, range: Range<usize>, mark: Mark) {
        self.notes.push(self.note(range.clone(), range.start, mark, None));
    }

    /// The text of `range`, fit for a message.
    pub fn quote(&self, range: &Range<usize>) -> String {
        let text = &self.written[range.clone()];
        let kept = &text[..text.floor_char_boundary(160)];
        one_line(&kept.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
            + if kept == text { "" } else { "…" }
    }

    fn free_text(&mut self, range: Range<usize>) {
        let mut tokens = read::lex(self.source, range, Mode::Prose);
        let (chains, mentions) = read::chains(self.source, &tokens, &mut self.names, &mut self.sets, &self.cx.budget);
        self.mentions.extend(mentions);
        self.problem.note_moduli(self.source, &tokens);
        self.problem.redefines |= problem::defines_operator(self.source, &tokens);
        self.note_domains(self.source, &tokens);
        let is_imaginary = |expr: &Expr| expr.has(|op| op == Op::I);
        self.algebra.is_complex |=
            chains.iter().flat_map(|chain| &chain.sides).flat_map(|side| &side.expr).any(is_imaginary);
        self.algebra.is_complex |= self.problem.is_complex || read::speaks_of_complex_numbers(self.source, &tokens);
        self.algebra.parameters = self.parameters(&chains);
        self.facts.foresee(&chains);
        self.results.extend(chains.iter().flat_map(Arrival::of));
        self.note_cut_off(&tokens);
        tokens.retain(|token| token.kind == Tok::Num || matches!(token.kind, Tok::Word(_)));
        tokens.sort_by_key(|token| token.start);
        self.tokens.extend(tokens);
        let mut at = 0;
        while at < chains.len() && self.cx.budget.tick().is_ok() {
            self.algebra.refill();
            let count = 1 + chains[at..].windows(2).take_while(|pair| is_alternative(&pair[0], &pair[1])).count();
            let next = chains.get(at + count);
            let is_valued = |name: &Var| self.facts.valued.contains(&self.facts.variable(*name));
            self.reuse(&chains[at].introduced.iter().copied().filter(is_valued).collect::<Vec<_>>());
            if count > 1 && self.is_restatement(&chains[at..at + count]) {
                self.chain(&chains[at], chains.get(at + 1));
                for chain in &chains[at + 1..at + count] {
                    let (near, before) = (chain.near | cues::DERIVES | cues::MANIPULATES, chain.before | cues::DERIVES);
                    self.chain(&Chain { join: Join::Implies, near, before, is_chosen: false, ..chain.clone() }, next);
                }
            } else if count > 1 {
                self.alternatives(&chains[at..at + count], next);
            } else {
                self.chain(&chains[at], next);
                self.note_unused_value(&chains[at], next);
            }
            at += count;
        }
    }

    /// A formula whose braces never close was cut off.
    fn note_cut_off(&mut self, tokens: &[Token]) {
        let mut open = Vec::new();
        for token in tokens {
            match token.kind {
                Tok::Open(b'{') => open.push(token.range()),
                Tok::Close(b'{') => drop(open.pop()),
                _ => {}
            }
        }
        if let Some(range) = open.pop() {
            self.doubt(range, Mark::Unread);
        }
    }

    fn chain(&mut self, chain: &Chain, next: Option<&Chain>) {
        if let Some(meaning) = &chain.said {
            return self.saying(chain, meaning);
        }
        self.restart_word_formula(chain);
        let mut definition = self.define(chain);
        let (mut left, mut inherited, mut is_rewriting) = (0, None, false);
        let (mut has_started, mut has_drifted) = (false, false);
        let mut is_in_pieces = false;
        for (at, &rel) in chain.rels.iter().enumerate() {
            let (a, b) = (&chain.sides[left], &chain.sides[at + 1]);
            let link = Link { chain, left: a, rel, right: b, is_last: at + 1 == chain.rels.len(), is_rewriting };
            let mut tainted_by = inherited.or_else(|| self.taint_in(&a.range));
            let mark = match (&a.expr, &b.expr) {
                _ if let Some(mark) = definition.take() => mark,
                (Some(left), Some(right)) => {
                    tainted_by =
                        tainted_by.or_else(|| if left.vars().is_empty() { None } else { self.taint_in(&b.range) });
                    self.link(&link, left, right, &mut tainted_by)
                }
                _ if [a, b].iter().all(|side| side.is_label || side.expr.is_some()) => {
                    (left, is_rewriting) = (if a.expr.is_some() { left } else { at + 1 }, true);
                    continue;
                }
                _ if self.only_names(&link) => Mark::Premise(None),
                _ => Mark::Unread,
            };
            let mark = self.unless_against_custom(mark, &link);
            let mark = self.unless_of_vectors(mark, &link);
            let mark =
                if matches!(mark, Mark::Claimed(_)) { mark } else { self.finished_later(&link, next).unwrap_or(mark) };
            is_in_pieces |= at == 0 && matches!(mark, Mark::Invalid(_)) && self.is_worked_in_pieces(&link);
            let is_across_break = left < at && !chain.sides[at].is_label && matches!(mark, Mark::Invalid(_));
            let is_excused = is_across_break
                || matches!(mark, Mark::Invalid(_)) && (is_in_pieces || self.calls_redefined_function(&link));
            let mark = if is_excused { Mark::Undecided(AMBIGUOUS) } else { mark };
            let mark = self.unless_given(mark, a.range.start..b.range.end.max(a.range.start));
            let is_constant =
                |side: &&Side| side.expr.as_ref().is_some_and(|expr| expr.vars().is_empty() && expr.leaves() > 1);
            let input = if matches!(mark, Mark::Premise(_)) { Some(b) } else { (!has_started).then_some(a) };
            // A number that is only tried against a bound may be any.
            let is_trial = chain.rels.len() > 1 && matches!(chain.rels.last(), Some(Rel::Lt | Rel::Gt));
            self.inputs.extend(input.filter(|side| !is_trial && is_constant(side)).map(|side| side.range.clone()));
            has_started = true;
            let is_exact = mark.is_exact();
            is_rewriting =
                rel == Rel::Eq && (is_exact || matches!(a.expr, Some(Expr::Var(_) | Expr::Op(Op::Call(..), _))));
            has_drifted |= at > 0 && !is_exact && matches!(mark, Mark::Invalid(_) | Mark::Undecided(_) | Mark::Unread);
            let mark = self.allow_retraction(mark, chain, next, b);
            let note = self.note(a.range.start..b.range.end.max(a.range.start), b.range.start, mark, tainted_by);
            inherited = self.record(note, &a.range, &b.range);
            left = if b.expr.is_none() && rel == Rel::Eq && a.expr.is_some() { left } else { at + 1 };
        }
        let last = &chain.sides[chain.rels.len()];
        if !has_started
            && chain.before & cues::SUPPOSES == 0
            && last.expr.as_ref().is_some_and(|expr| expr.literal().is_some())
        {
            let sentence = chain.sides[0].range.start..last.range.end;
            let range = last.range.clone();
            self.mentions.push(Mention { range, sentence, role: Role::Result, subject: None, property: None });
        }
        if has_drifted {
            self.follow_drift(chain, inherited);
        }
    }

    fn link(&mut self, link: &Link<'_>, left: &Expr, right: &Expr, tainted_by: &mut Option<usize>) -> Mark {
        if let Some([left, right]) = self.with_vectors(link, [left, right]) {
            return self.link(link, &left, &right, tainted_by);
        }
        if [left, right].iter().any(|side| side.has(|op| matches!(op, Op::Tuple(_)))) {
            return self.entrywise(link, left, right, tainted_by);
        }
        if let Some([left, right]) = self.with_euler_number(link.rel, [left, right]) {
            return self.link(link, &left, &right, tainted_by);
        }
        if let Some(right) = self.with_capitals_multiplied(left, right) {
            let side = Side { is_tentative: true, ..link.right.clone() };
            return self.link(&Link { right: &side, ..*link }, left, &right, tainted_by);
        }
        if let Some(mark) = self.calculus(link, left, right) {
            return mark;
        }
        let is_plain = |expr: &Expr| expr.vars().is_empty() && !expr.has(|op| matches!(op, Op::Call(..)));
        if is_plain(left) && is_plain(right) {
            return self.arithmetic(link, left, right);
        }
        if let Some(formula) = self.inverted(link, left, right).filter(|formula| self.holds(formula) == Ok(true)) {
            return Mark::Claimed(formula.into());
        }
        self.note_constraint(link, [left, right]);
        let (called_left, called_right) = (self.facts.expand(left), self.facts.expand(right));
        let is_call = called_left != *left || called_right != *right;
        if is_plain(&called_left) && is_plain(&called_right) {
            *tainted_by = tainted_by.or(self.facts.function_taint(left));
            return match self.arithmetic(link, &called_left, &called_right) {
                Mark::Invalid(_) if link.chain.near & cues::SUPPOSES != 0 => Mark::Undecided(AMBIGUOUS),
                mark => mark,
            };
        }
        if let Some(mark) = self.against_definition(link, left, &called_right) {
            return mark;
        }
        if link.chain.modulus.is_some() || link.rel == Rel::Congruent {
            return self.congruence(link, &called_left, &called_right);
        }
        if let Some(mark) = self.identity(link, &called_left, &called_right) {
            return mark;
        }
        let units = [left.units(), right.units()].concat();
        let is_ambiguous = (left.ambiguities() | right.ambiguities()) & !(LOWER_SIGN | BASE_UNITS) != 0
            || units.iter().any(|&unit| unit != read::units::DOLLAR);
        let statement = Statement {
            formula: Formula::relating(&called_left, link.rel, &called_right, 0),
            chain: link.chain,
            is_tentative: link.is_tentative()
                || is_call
                || link.rel == Rel::Approx
                || is_ambiguous
                || link
                    .left
                    .alternatives
                    .iter()
                    .any(|other| self.follows(&Formula::relating(other, link.rel, right, 0))),
            is_continued: link.is_continued(),
        };
        self.derive(&statement, tainted_by)
    }

    /// Chains such as `x = 2 or x = 3`, which make one statement.
    fn alternatives(&mut self, chains: &[Chain], next: Option<&Chain>) {
        let (first, last) = (&chains[0], &chains[chains.len() - 1]);
        let end = &last.sides[last.sides.len() - 1];
        let range = first.sides[0].range.start..end.range.end;
        let mut tainted_by = self.taint_in(&range);
        let mut parts = Vec::new();
        for chain in chains {
            // The calculation in `x = 6/2 = 3` is checked by itself.
            if chain.rels.len() > 1 && chain.rels[0] == Rel::Eq {
                self.chain(
                    &Chain { sides: chain.sides[1..].to_vec(), rels: chain.rels[1..].to_vec(), ..chain.clone() },
                    next,
                );
                parts.push(self.formula(&Chain {
                    sides: chain.sides[..2].to_vec(),
                    rels: vec![Rel::Eq],
                    ..Chain::default()
                }));
            } else {
                parts.push(self.formula(chain));
            }
        }
        let mark = match parts.into_iter().collect() {
            Some(parts) => {
                let has_degrees = |side: &Side| side.expr.as_ref().is_some_and(|it| it.has(|op| op == Op::Degrees));
                let mut sides = chains.iter().flat_map(|chain| &chain.sides);
                let is_tentative = sides.any(|side| side.is_tentative || has_degrees(side));
                self.derive(
                    &Statement { formula: Formula::Any(parts), chain: first, is_tentative, is_continued: false },
                    &mut tainted_by,
                )
            }
            None => Mark::Unread,
        };
        if let Some((_, written)) = &mut self.facts.previous {
            written.end = range.end;
        }
        let mark = self.allow_retraction(mark, last, next, end);
        self.record(self.note(range.clone(), range.start, mark, tainted_by), &(0..0), &range);
    }

    /// Whether each ", or" between `chains` gives the same thing in other terms, as in `y = 4 × 20, or y = 80`.
    fn is_restatement(&mut self, chains: &[Chain]) -> bool {
        chains.windows(2).all(|pair| {
            let gap = pair[0].sides[pair[0].rels.len()].range.end..pair[1].sides[0].range.start;
            let has_pause = pair[1].join == Join::Or && self.source.get(gap).is_some_and(|gap| gap.contains(','));
            let (true, Some(first), Some(second)) = (has_pause, self.formula(&pair[0]), self.formula(&pair[1])) else {
                return false;
            };
            let values = first.assignment().zip(second.assignment());
            values.is_some_and(|(old, new)| old.0 == new.0 && old.1.leaves() > 2 && new.1.leaves() == 1)
                || [[&first, &second], [&second, &first]].iter().all(|[premise, claim]| {
                    let branches = self.algebra.assume(vec![Default::default()], premise);
                    branches.is_ok_and(|branches| self.algebra.entails(&branches, claim).always)
                })
        })
    }

    /// All that `chain` says, in its usual reading.
    fn formula(&self, chain: &Chain) -> Option<Formula> {
        let sides: Vec<Expr> =
            chain.sides.iter().map(|side| Some(self.facts.expand(side.expr.as_ref()?))).collect::<Option<_>>()?;
        let is_plain =
            chain.modulus.is_none() && !chain.rels.iter().any(|rel| matches!(rel, Rel::Congruent | Rel::Approx));
        let mut links: Vec<_> = sides
            .windows(2)
            .zip(&chain.rels)
            .map(|(pair, &rel)| Formula::relating(&pair[0], rel, &pair[1], 0))
            .collect();
        if links.len() == 1 { links.pop() } else { Some(Formula::All(links)) }.filter(|_| is_plain)
    }
}

/// Two neighbouring sides of a chain.
#[derive(Clone, Copy)]
struct Link<'a> {
    chain: &'a Chain,
    left: &'a Side,
    rel: Rel,
    right: &'a Side,
    is_last: bool,
    /// Whether the chain so far gives one quantity in several forms.
    is_rewriting: bool,
}

impl Link<'_> {
    fn is_tentative(&self) -> bool {
        self.left.is_tentative || self.right.is_tentative
    }

    /// Whether it is a later link of its chain.
    fn is_continued(&self) -> bool {
        !std::ptr::eq(self.left, &self.chain.sides[0])
    }

    fn cues(&self) -> cues::Cues {
        self.chain.before | self.chain.after
    }
}

/// Whether `second` offers another possibility beside `first`.
fn is_alternative(first: &Chain, second: &Chain) -> bool {
    let subject =
        |chain: &Chain| chain.sides.iter().flat_map(|side| &side.expr).flat_map(Expr::vars).collect::<Vec<_>>();
    let is_value = |chain: &Chain| matches!(chain.sides[0].expr, Some(Expr::Var(_))) && chain.rels[0] == Rel::Eq;
    let is_factor = |chain: &Chain| {
        chain.rels == [Rel::Eq] && matches!(&chain.sides[1].expr, Some(Expr::Num(value, _)) if value.is_zero())
    };
    match second.join {
        Join::Or => {
            (is_value(first) == is_value(second) || is_factor(first) && is_factor(second))
                && !subject(first).is_empty()
                && !subject(second).is_empty()
        }
        Join::And => {
            let is_alike = (is_value(first) && is_value(second)) || (is_factor(first) && is_factor(second));
            // `x = π/6 + kπ, x = π/3 + kπ` are two families of angles.
            let is_family = |chain: &Chain| chain.sides[1].expr.as_ref().is_some_and(|it| it.has(|op| op == Op::Pi));
            let has_one_unknown = subject(first).len() == 1 || is_family(first) && is_family(second);
            is_alike && has_one_unknown && subject(first) == subject(second)
        }
        _ => false,
    }
}
