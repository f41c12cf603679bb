//! The question: its premises, and whether the trace's solution satisfies them.

use std::ops::Range;
use std::rc::Rc;

use super::facts::{Fit, Group};
use super::situation::is_equation;
use super::{Judge, Mark, is_alternative};
use crate::kernel::algebra::Branch;

use crate::kernel::expr::{Expr, Formula, Op, Rel, Var};
use crate::read::{self, Mode, Tok, Token, cues, units};

const MOST_MODULI: usize = 8;
/// A longer question is not searched for each formula of the trace.
const LONGEST_QUOTED: usize = 8192;

#[derive(Default)]
pub(super) struct Problem {
    pub is_given: bool,
    /// Its equations are all that it says, so no story rules a solution out.
    pub is_pure: bool,
    /// It may not want every solution.
    pub is_open_ended: bool,
    pub asks_to_rewrite: bool,
    pub is_complex: bool,
    /// It speaks of lengths or the like.
    pub is_about_sizes: bool,
    /// It may change what numerals or operators mean.
    pub redefines: bool,
    pub premises: Vec<Rc<Formula>>,
    pub vars: Vec<Var>,
    /// The functions that it defines.
    pub functions: Vec<Var>,
    pub units: Vec<u8>,
    pub moduli: Vec<Expr>,
    /// The calculation that is all that it asks for.
    pub formula: Option<Expr>,
    /// The unknowns that it asks for, in the order of their names.
    unknowns: Vec<Var>,
    /// Its spelling, unless it asks whether its formulas hold.
    given: String,
}

/// The characters of a formula that matter.
fn spelling(text: &str) -> String {
    text.replace("\\left", "").replace("\\right", "").replace(|c: char| c.is_whitespace() || c == '{' || c == '}', "")
}

/// Whether a question may hold `word` and still be only its equations.
#[rustfmt::skip]
fn is_plain(word: &[u8]) -> bool {
    matches!(
        word,
        b"solve" | b"find" | b"determine" | b"compute" | b"what" | b"for" | b"the" | b"all" | b"real" | b"equation"
        | b"equations" | b"system" | b"inequality" | b"value" | b"values" | b"if" | b"such" | b"that" | b"with"
        | b"satisfy" | b"satisfies" | b"satisfying" | b"given" | b"following" | b"number" | b"numbers" | b"solution"
        | b"solutions" | b"simultaneous" | b"where" | b"which" | b"to" | b"are" | b"over" | b"reals" | b"roots"
        | b"linear" | b"quadratic" | b"in" | b"terms" | b"suppose" | b"please" | b"show" | b"your" | b"work"
        | b"step" | b"by" | b"this" | b"exactly"
    )
}

/// Whether the text gives `*` a meaning of its own, as `a * b = a + 2b` does.
pub(super) fn defines_operator(text: &str, tokens: &[Token]) -> bool {
    tokens.windows(4).enumerate().any(|(at, run)| {
        let kinds = [Tok::Letter, Tok::Times, Tok::Letter, Tok::Rel(Rel::Eq)];
        if !run.iter().map(|token| token.kind).eq(kinds) || !matches!(&text[run[1].range()], "*" | "\\ast" | "∗") {
            return false;
        }
        let is_in_body = |token: &&Token| !matches!(token.kind, Tok::Stop | Tok::Line | Tok::Comma | Tok::Edge);
        let body = || tokens[at + 4..].iter().take(16).take_while(is_in_body);
        let is_whole = at == 0 || !tokens[at - 1].kind.is_operator();
        is_whole
            && body().any(|token| matches!(token.kind, Tok::Plus | Tok::Minus))
            && [run[0], run[2]].iter().all(|letter| body().any(|token| text[token.range()] == text[letter.range()]))
    })
}

impl Problem {
    /// Notes the moduli that the text names, since it may go on to calculate with residues.
    pub fn note_moduli(&mut self, text: &str, tokens: &[Token]) {
        // `Z_5`, `\mathbb{F}_7` and `GF(2)` name one too.
        let names_ring = |token: &Token| {
            let rest = &text[token.range().start..];
            ["Z_", "Z}_", "F}_", "GF(", "ℤ_"].iter().any(|name| rest.starts_with(name))
        };
        let is_named = |at: &usize| matches!(tokens[*at].kind, Tok::Mod | Tok::Pmod) || names_ring(&tokens[*at]);
        for at in (0..tokens.len()).filter(is_named) {
            let modulus = tokens[at..]
                .iter()
                .take(if names_ring(&tokens[at]) { 5 } else { 3 })
                .find(|token| token.kind == Tok::Num);
            let modulus = modulus.and_then(|token| Some(Expr::number(read::number(&text[token.range()])?.0)));
            self.moduli
                .extend(modulus.filter(|modulus| self.moduli.len() < MOST_MODULI && !self.moduli.contains(modulus)));
        }
    }
}

impl Judge<'_> {
    pub(super) fn read_problem(&mut self, text: &str) {
        // What a question ends in is given, and not asked.
        let text = &text.replace('?', ".");
        let tokens = read::lex(text, 0..text.len(), Mode::Prose);
        let mut problem = Problem { is_given: true, is_pure: true, is_open_ended: true, ..Problem::default() };
        problem.is_complex = read::speaks_of_complex_numbers(text, &tokens);
        let mut is_defining = false;
        for (at, token) in tokens.iter().enumerate() {
            let (mut buffer, next) = ([0; 16], tokens.get(at + 1).map_or(Tok::Stop, |next| next.kind));
            match token.kind {
                Tok::Word(cues) => {
                    let word = cues::lowered(&text[token.range()], &mut buffer);
                    problem.is_pure &= is_plain(word) && !(word == b"number" && next == Tok::Of);
                    problem.is_open_ended &= !matches!(word, b"solve" | b"all");
                    problem.asks_to_rewrite |= at < 2 && cues & cues::REWRITES != 0;
                    problem.redefines |= cues & cues::REDEFINES != 0
                        || (word == b"base" && matches!(next, Tok::Num | Tok::Edge | Tok::Minus))
                        || word == b"operation";
                    problem.is_about_sizes |= cues & cues::MEASURES != 0;
                    is_defining |= word.starts_with(b"define");
                    problem.units.extend(units::named(word));
                }
                Tok::Num => {
                    problem.redefines |= next == Tok::Under;
                    self.taint.given.push(token.range());
                }
                Tok::Times => problem.redefines |= is_defining && next == Tok::Letter,
                Tok::Mod | Tok::Pmod | Tok::Unknown | Tok::Prefix(_) | Tok::In => problem.is_pure = false,
                _ => {}
            }
        }
        problem.note_moduli(text, &tokens);
        problem.redefines |= defines_operator(text, &tokens);
        problem.formula = self.only_formula(text, &tokens);
        self.note_domains(text, &tokens);
        self.taint.problem = text.to_owned();
        if tokens.iter().any(|token| matches!(token.kind, Tok::Rel(_))) {
            let (chains, _) = read::chains(text, &tokens, &mut self.names, &mut self.sets, &self.cx.budget);
            for run in chains.chunk_by(is_alternative) {
                self.algebra.refill();
                if self.cx.budget.tick().is_err() || self.define(&run[0]).is_some() {
                    problem.is_pure = false;
                    continue;
                }
                let mut parts: Vec<Formula> =
                    run.iter().map(|chain| self.formula(chain)).collect::<Option<_>>().unwrap_or_default();
                let formula = if parts.len() > 1 { Some(Formula::Any(parts)) } else { parts.pop() };
                let is_firm = run
                    .iter()
                    .flat_map(|chain| &chain.sides)
                    .all(|side| !side.is_tentative && (!side.has_words || text[side.range.clone()].ends_with(" for")));
                match formula.filter(|formula| is_firm && !formula.vars().is_empty()) {
                    Some(formula) => {
                        self.note_recurrence(&formula);
                        let fit = self.accept(&formula, None, !problem.is_pure && chains.len() > 1);
                        problem.is_pure &=
                            fit != Fit::Nowhere || !formula.domain().is_empty() || !self.is_linear(&formula);
                        self.note_split(&formula);
                        problem.premises.push(Rc::new(formula));
                    }
                    None => problem.is_pure = false,
                }
            }
            let outside = tokens.iter().filter(|token| {
                !chains.iter().flat_map(|chain| &chain.sides).any(|side| side.range.contains(&(token.start as usize)))
            });
            let asks_more = chains.len() > 16
                || outside.into_iter().any(|token| {
                    token.kind.is_operator()
                        || matches!(
                            token.kind,
                            Tok::Num | Tok::Function(_) | Tok::Root(_) | Tok::Frac | Tok::Bar | Tok::Raised
                        )
                });
            problem.vars =
                Formula::All(problem.premises.iter().map(|premise| Formula::clone(premise)).collect()).vars();
            problem.is_pure &= problem.vars.iter().all(|&var| !self.names.is_phrase(var));
            if problem.is_pure && !asks_more && (problem.vars.len() == 1 || !problem.is_open_ended) {
                problem.unknowns = problem.vars.clone();
                problem.unknowns.sort_by_key(|&var| self.names.name(var));
            }
            if let [only] = problem.premises.as_slice() {
                self.facts.previous = Some((Formula::clone(only), 0..0));
            }
        }
        problem.is_pure &= !problem.premises.is_empty();
        problem.functions.extend(self.facts.functions.keys());
        let doubts = |token: &Token| {
            let word = &text[token.range()];
            matches!(word, "Is" | "Does" | "Which")
                || ["prove", "show", "true", "whether", "verify", "check"]
                    .iter()
                    .any(|it| word.eq_ignore_ascii_case(it))
        };
        if !problem.is_pure && text.len() < LONGEST_QUOTED && !tokens.iter().any(doubts) {
            problem.given = spelling(text);
        }
        self.problem = problem;
    }

    /// The formula of a question such as "What is 3 × 4 + 5?", which has no word but those that ask for a value.
    fn only_formula(&mut self, text: &str, tokens: &[Token]) -> Option<Expr> {
        let asks = |token: &Token| {
            matches!(token.kind, Tok::Edge | Tok::Stop | Tok::Colon | Tok::Line)
                || read::is_among("what is the value of compute calculate evaluate find simplify", &text[token.range()])
        };
        let formula = &tokens[tokens.iter().position(|it| !asks(it))?..=tokens.iter().rposition(|it| !asks(it))?];
        let mut parser = read::Parser::new(text, formula, &mut self.names);
        let expr = parser.whole().filter(|_| !parser.has_words && !parser.is_tentative)?;
        (expr.vars().is_empty() && expr.ambiguities() == 0 && expr.leaves() > 1).then_some(expr)
    }

    /// `mark`, unless it doubts a formula in letters that the question gives in the same characters.
    pub(super) fn unless_given(&self, mark: Mark, range: Range<usize>) -> Mark {
        let (Mark::Unread | Mark::Undecided(_), false) = (&mark, self.problem.given.is_empty()) else { return mark };
        let has_letter = || read::lex(self.source, range.clone(), Mode::Math).iter().any(|it| it.kind == Tok::Letter);
        let spelling = spelling(&self.source[range.clone()]);
        let is_part_of_formula = |c: char| c.is_ascii_digit() || "+-*/^_".contains(c);
        let is_whole = |(at, _): (usize, &str)| {
            !self.problem.given[..at].ends_with(is_part_of_formula)
                && !self.problem.given[at + spelling.len()..].starts_with(is_part_of_formula)
        };
        let is_given = self.problem.given.match_indices(&spelling).any(is_whole) && has_letter();
        if is_given { Mark::Premise(None) } else { mark }
    }

    /// Holds the final answer, or else the last statement, against the equations of the problem.
    pub(super) fn check_solution(&mut self) {
        let unknowns = self.problem.unknowns.clone();
        let Some(&unknown) = unknowns.first() else { return };
        if self.notes.iter().any(|note| matches!(note.mark, Mark::Invalid(_))) {
            return;
        }
        self.algebra.refill();
        let marked = self.reply.solution(&unknowns, &mut self.names);
        let is_marked = marked.is_some();
        let last = || {
            let (formula, range) = self
                .facts
                .previous
                .clone()
                .filter(|previous| !previous.1.is_empty() && !self.facts.is_previous_tentative)?;
            let rest = self.tokens_in(&(range.end..self.source.len()));
            let is_final = !rest
                .iter()
                .any(|token| token.kind == Tok::Num || token.cues() & (cues::DENIES | cues::RESTRICTS) != 0);
            let is_solved = formula.relations().iter().all(|(left, _, right)| {
                [(left, right), (right, left)].iter().any(|(a, b)| matches!(a, Expr::Var(_)) && b.vars().is_empty())
            });
            let is_same = formula.vars().iter().all(|&var| self.names.name(var) == self.names.name(unknown));
            (is_final && is_solved && is_same && unknowns.len() == 1).then(|| (formula.renamed(unknown), range))
        };
        let Some((solution, range)) = marked.or_else(last) else { return };
        let is_inexact = |side: &Expr| side.has(|op| op == Op::I || op.is_trigonometric());
        let equations = Formula::All(self.problem.premises.iter().map(|premise| Formula::clone(premise)).collect());
        if [solution.relations(), equations.relations()]
            .concat()
            .iter()
            .any(|(left, rel, right)| *rel == Rel::Approx || is_inexact(left) || is_inexact(right))
        {
            return;
        }
        // The last line may only give the ends of the intervals that solve an inequality.
        if !is_marked && is_equation(&solution) && equations.relations().iter().all(|part| part.1 != Rel::Eq) {
            return self.doubt(range, Mark::Undecided("could not be shown to solve the problem"));
        }
        let directions = [(&solution, &equations), (&equations, &solution)];
        for (premise, claim) in directions
            .into_iter()
            .take(1 + usize::from(is_marked && !self.problem.is_open_ended && unknowns.len() == 1))
        {
            let Ok(branches) = self.algebra.assume(vec![Branch::default()], premise) else { continue };
            let entailment = self.algebra.entails(&branches, claim);
            let group = Group { premises: vec![Rc::new(premise.clone())], branches, ..Group::default() };
            let is_rounded = solution.relations().iter().any(|relation| relation.2.has_decimals())
                && self
                    .algebra
                    .assume(vec![Branch::default()], &equations)
                    .is_ok_and(|known| known.iter().any(|branch| self.is_nearly_true(&solution, &branch.bindings)));
            let mark = match entailment.exception {
                _ if entailment.always && !group.branches.is_empty() => {
                    Mark::Claimed(self.claim(&group, claim.clone()))
                }
                _ if is_rounded && !is_marked => return,
                Some(point) if !is_rounded => Mark::invalid("solution", self.claim(&group, claim.clone()), point),
                _ => Mark::Undecided("could not be shown to solve the problem"),
            };
            let is_valid = matches!(mark, Mark::Claimed(_));
            self.doubt(range.clone(), mark);
            if !is_valid {
                break;
            }
        }
    }
}
