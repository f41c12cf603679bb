//! Languages as terms in the theory of strings.

use guard_smt::{Op, Term, Terms};
use rustc_hash::FxHashMap;

use super::{Languages, Node, Re, UNBOUNDED};

/// The last character that solvers know.
const LAST_KNOWN: u32 = 0x2ffff;

impl Languages {
    pub fn term(&self, re: Re, terms: &mut Terms) -> Term {
        self.shared_term(re, terms, &mut FxHashMap::default())
    }

    /// Whether every character that solvers lack is treated like the last one that they know.
    pub fn suits_solvers(&self, re: Re) -> bool {
        let (mut pending, mut seen) = (vec![re], rustc_hash::FxHashSet::default());
        while let Some(re) = pending.pop() {
            match self.node(re) {
                _ if !seen.insert(re) => {}
                Node::Set(_, wide) => {
                    let is_uniform = |&(low, high): &(u32, u32)| {
                        high < LAST_KNOWN || (low <= LAST_KNOWN && high == super::set::LAST)
                    };
                    if !self.wide[*wide as usize].iter().all(is_uniform) {
                        return false;
                    }
                }
                _ => pending.extend(self.parts(re)),
            }
        }
        true
    }

    fn only_char(&self, re: Re) -> Option<char> {
        match *self.node(re) {
            Node::Set(ascii, 0) if ascii.is_power_of_two() => char::from_u32(ascii.trailing_zeros()),
            Node::Set(0, wide) => match *self.wide[wide as usize] {
                [(low, high)] if low == high && low <= LAST_KNOWN => char::from_u32(low),
                _ => None,
            },
            _ => None,
        }
    }

    fn shared_term(&self, re: Re, terms: &mut Terms, known: &mut FxHashMap<Re, Term>) -> Term {
        if let Some(&term) = known.get(&re) {
            return term;
        }
        let literal = |terms: &mut Terms, text: &str| {
            let text = terms.text(text);
            terms.to_re(text)
        };
        let mut each = |members: &[Re]| members.iter().map(|&member| self.shared_term(member, terms, known)).collect();
        let (op, parts): (Op, Vec<Term>) = match self.node(re) {
            _ if re == Re::ALL => return terms.re_all(),
            Node::None | Node::Later(..) => return terms.re_none(),
            Node::Empty => return literal(terms, ""),
            Node::Not(body) => {
                let body = self.shared_term(*body, terms, known);
                return terms.re_complement(body);
            }
            Node::Or(members) => (Op::ReUnion, each(members)),
            Node::And(members) => (Op::ReInter, each(members)),
            Node::Set(..) => {
                let ranges = self.as_set(re).unwrap_or_default().ranges();
                (Op::ReUnion, ranges.into_iter().map(|(low, high)| terms.re_range(low, high)).collect())
            }
            &Node::Loop(body, min, max) => {
                let body = self.shared_term(body, terms, known);
                let counted = match (min, max) {
                    (0, UNBOUNDED) => None,
                    (1, UNBOUNDED) => Some(body),
                    (_, UNBOUNDED) => Some(terms.re_loop(body, min, min)),
                    _ => Some(terms.re_loop(body, min, max)),
                };
                (Op::ReConcat, counted.into_iter().chain((max == UNBOUNDED).then(|| terms.re_star(body))).collect())
            }
            Node::Cat(..) => {
                let factors = self.factors(re);
                let runs = factors.chunk_by(|&a, &b| self.only_char(a).and(self.only_char(b)).is_some());
                let run = |run: &[Re]| match run.iter().map(|&re| self.only_char(re)).collect::<Option<String>>() {
                    Some(text) => literal(terms, &text),
                    None => self.shared_term(run[0], terms, known),
                };
                (Op::ReConcat, runs.map(run).collect())
            }
        };
        let term = parts.into_iter().rev().reduce(|rest, part| terms.apply(op, &[part, rest]));
        let term = term.unwrap_or_else(|| terms.re_none());
        known.insert(re, term);
        term
    }

    /// Whether `re` asks only for a length.
    pub fn is_length(&self, re: Re) -> bool {
        matches!(self.node(re), Node::Loop(Re::ANY, ..))
    }

    /// That `text` is in `re`. Solvers do best when a plain length is stated as a number.
    pub fn membership(&self, text: Term, re: Re, terms: &mut Terms) -> Term {
        match self.node(re) {
            &Node::Loop(Re::ANY, min, max) if re != Re::ALL => {
                let (length, min) = (terms.str_len(text), terms.int(min));
                let most = (max != UNBOUNDED).then(|| terms.int(max)).map(|max| terms.le(length, max));
                let least = terms.le(min, length);
                terms.all(most.into_iter().chain([least]))
            }
            _ => {
                let language = self.term(re, terms);
                terms.in_re(text, language)
            }
        }
    }
}
