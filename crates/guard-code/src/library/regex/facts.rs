//! What is true of a match in any text.
//!
//! Whether there is a match, and each choice that it makes, is an unknown function of the text. If there is one, the
//! text has the form that those choices spell: the real match is the witness. And if one fixed way through the pattern
//! gets to its end, there is a match, since backtracking tries every way. Both speak of single characters, as the
//! methods of `str` do, so that `\d` and `isdecimal` or `int` agree beyond ASCII.

use guard_smt::{Sort, Term};

use super::letters::Letters;
use super::{Anchor, Node, Pattern, Sought};
use crate::logic::{Aggregate, FALSE, Logic, TRUE};

/// A repetition that must happen no more often than this is written out.
const FEW: usize = 8;

#[derive(Clone, Copy)]
struct Text<'t> {
    t: &'t Logic,
    text: Term,
}

/// How a fixed way through a pattern takes a repetition.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Appetite {
    Most,
    Least,
}

impl Text<'_> {
    fn len(self) -> Term {
        self.t.str_len(self.text)
    }

    fn has(self, letters: &Letters, at: Term) -> Term {
        self.t.and(self.t.is_index(at, self.len()), letters.holds(self.t, self.t.code_at(self.text, at)))
    }

    /// Whether each of the `count` characters from `at` is among one of `sets`.
    fn is_run(self, sets: &[&Letters], at: Term, count: Term) -> Term {
        let t = self.t;
        let is_in = |offset: Term| t.any(sets.iter().map(|set| set.holds(t, t.code_at(self.text, t.add(at, offset)))));
        let each = match t.most(count).filter(|&most| most <= FEW) {
            Some(most) => t.all((0..most).map(|offset| t.implies(t.lt(t.int(offset), count), is_in(t.int(offset))))),
            None => t.every(count, is_in),
        };
        t.and(t.le(t.add(at, count), self.len()), each)
    }

    fn is_at(self, anchor: Anchor, at: Term) -> Term {
        let t = self.t;
        let is_newline = |at: Term| t.eq(t.code_at(self.text, at), t.int(10));
        match anchor {
            Anchor::Start => t.is_zero(at),
            Anchor::LineStart => t.or(t.is_zero(at), is_newline(t.plus(at, -1))),
            Anchor::End => t.or(t.eq(at, self.len()), t.and(t.eq(t.plus(at, 1), self.len()), is_newline(at))),
            Anchor::LineEnd => t.or(t.eq(at, self.len()), is_newline(at)),
            Anchor::VeryEnd => t.eq(at, self.len()),
        }
    }

    fn is_boundary(self, words: &Letters, at: Term) -> Term {
        self.t.ne(self.has(words, self.t.plus(at, -1)), self.has(words, at))
    }

    /// A condition under which `node` surely matches from `at`, and where that match ends.
    fn surely(self, node: &Node, at: Term, appetite: Appetite) -> (Term, Term) {
        let t = self.t;
        let in_turn = |nodes: &mut dyn Iterator<Item = &Node>| {
            nodes.fold((TRUE, at), |(holds, at), node| {
                let (next, end) = self.surely(node, at, appetite);
                (t.and(holds, next), end)
            })
        };
        match node {
            Node::Letter(letters) => (self.has(letters, at), t.plus(at, 1)),
            Node::Anchor(anchor) => (self.is_at(*anchor, at), at),
            Node::Boundary(true, words) => (self.is_boundary(words, at), at),
            Node::Boundary(false, words) => (t.and_not(t.is_positive(self.len()), self.is_boundary(words, at)), at),
            Node::Group(_, body) => self.surely(body, at, appetite),
            Node::Again(..) | Node::Escaped | Node::Look { is_wanted: false, .. } => (FALSE, at),
            Node::Look { body, back, is_wanted: true } => {
                let start = t.sub(at, t.int(back.unwrap_or(0)));
                (t.and_not(self.surely(body, start, appetite).0, t.is_negative(start)), at)
            }
            Node::Any(options) => {
                let each = options.iter().rev().map(|option| in_turn(&mut option.iter()));
                each.reduce(|rest, (holds, end)| (t.or(holds, rest.0), t.ite(holds, end, rest.1))).unwrap_or((TRUE, at))
            }
            Node::Repeat { body, counts, is_greedy: _ } => match (&**body, *counts.start(), *counts.end()) {
                (Node::Letter(letters), least, most) if appetite == Appetite::Least || least == most => {
                    (self.is_run(&[letters], at, t.int(least)), t.add(at, t.int(least)))
                }
                (_, 0, 1) if appetite == Appetite::Most => {
                    let (holds, end) = self.surely(body, at, appetite);
                    (TRUE, t.ite(holds, end, at))
                }
                (Node::Letter(letters), least, most) => {
                    let (var, left) = (t.index_var(), t.sub(self.len(), at));
                    let stops = t.not(letters.holds(t, t.code_at(self.text, t.add(at, var))));
                    let run = t.natural(t.aggregate_of(Aggregate::First, var, left, stops));
                    (t.le(t.int(least), run), t.add(at, if most < usize::MAX { t.min(run, t.int(most)) } else { run }))
                }
                (_, least, _) if least <= 1 || (least <= FEW && !has_repetition(body)) => {
                    in_turn(&mut std::iter::repeat_n(&**body, least))
                }
                _ => (FALSE, at),
            },
        }
    }
}

/// `node` and every node in it.
fn flattened(node: &Node) -> Vec<&Node> {
    let (mut all, mut next) = (vec![node], 0);
    while let Some(&node) = all.get(next) {
        match node {
            Node::Any(options) => all.extend(options.iter().flatten()),
            Node::Group(_, body) | Node::Repeat { body, .. } | Node::Look { body, .. } => all.push(body),
            Node::Letter(_) | Node::Anchor(_) | Node::Boundary(..) | Node::Again(..) | Node::Escaped => {}
        }
        next += 1;
    }
    all
}

/// Whether it repeats anything but a single letter.
fn has_repetition(node: &Node) -> bool {
    flattened(node).iter().any(|part| matches!(part, Node::Repeat { body, .. } if !matches!(**body, Node::Letter(_))))
}

/// The way that one match takes through its pattern.
struct Way<'t> {
    text: Text<'t>,
    /// What names its choices, and what they are functions of.
    name: String,
    args: &'t [Term],
    choices: usize,
    /// The start and the end of the whole match and of each group, which are -1 for a group that takes no part.
    spans: Vec<Term>,
    /// What holds whichever way it takes.
    bounds: Term,
}

impl Way<'_> {
    fn choice(&mut self, sort: Sort) -> Term {
        self.choices += 1;
        let choice =
            self.text.t.abstracted(&format!("choice {} of {}", self.choices, self.name), self.args, sort, |_, _| TRUE);
        if sort == Sort::Int { self.text.t.natural(choice) } else { choice }
    }

    fn set_span(&mut self, group: usize, when: Term, ends: [Term; 2]) {
        let t = self.text.t;
        self.spans[2 * group..2 * group + 2].copy_from_slice(&ends.map(|end| t.ite(when, end, t.int(-1))));
    }

    /// Lets each group in `node` lie anywhere, or nowhere.
    fn loosen(&mut self, node: &Node) {
        let t = self.text.t;
        for part in flattened(node) {
            if let Node::Group(group, _) = part {
                let (takes_part, start) = (self.choice(Sort::Bool), self.choice(Sort::Int));
                let end = t.add(start, self.choice(Sort::Int));
                self.bounds = t.and(self.bounds, t.le(end, self.text.len()));
                self.set_span(*group, takes_part, [start, end]);
            }
        }
    }

    /// What holds if the match goes through `node` from `at`, which it does `when`, and where it then gets to.
    ///
    /// Only the last turn of a repetition is followed. A group that this turn may pass by can be left from an earlier
    /// one, so inside a repetition such a group is loose.
    fn through(&mut self, node: &Node, at: Term, when: Term, is_repeated: bool) -> (Term, Term) {
        let (t, text) = (self.text.t, self.text);
        let (fact, end, is_optional) = match node {
            Node::Letter(letters) => (text.has(letters, at), t.plus(at, 1), false),
            Node::Anchor(anchor) => (text.is_at(*anchor, at), at, false),
            Node::Boundary(is_wanted, words) => (t.eq(text.is_boundary(words, at), t.bool(*is_wanted)), at, false),
            Node::Again(..) | Node::Escaped => {
                let end = t.add(at, self.choice(Sort::Int));
                (t.le(end, text.len()), end, false)
            }
            Node::Group(group, body) => {
                let (fact, end) = self.through(body, at, when, is_repeated);
                self.set_span(*group, when, [at, end]);
                (fact, end, false)
            }
            Node::Look { body, back, is_wanted } => {
                let start = t.sub(at, t.int(back.unwrap_or(0)));
                let is_there = match is_wanted {
                    true => self.through(body, start, when, is_repeated).0,
                    false => text.surely(body, start, Appetite::Least).0,
                };
                let is_there = t.and_not(is_there, t.is_negative(start));
                if !is_wanted {
                    self.loosen(body);
                }
                (if *is_wanted { is_there } else { t.not(is_there) }, at, false)
            }
            Node::Any(options) => {
                let (mut fact, mut end, mut is_open) = (TRUE, at, TRUE);
                for (number, option) in options.iter().enumerate() {
                    let is_taken =
                        if number + 1 < options.len() { t.and(is_open, self.choice(Sort::Bool)) } else { is_open };
                    let (own, own_end) = option.iter().fold((TRUE, at), |(fact, at), node| {
                        let (next, end) = self.through(node, at, t.and(when, is_taken), is_repeated);
                        (t.and(fact, next), end)
                    });
                    fact = t.and(fact, t.implies(is_taken, own));
                    end = if number == 0 { own_end } else { t.ite(is_taken, own_end, end) };
                    is_open = t.and_not(is_open, is_taken);
                }
                (fact, end, options.len() > 1)
            }
            Node::Repeat { body, counts, is_greedy: _ } => {
                let (fact, end) = self.repetition(body, [*counts.start(), *counts.end()], at, when, is_repeated);
                (fact, end, *counts.start() == 0)
            }
        };
        if is_optional && is_repeated {
            self.loosen(node);
        }
        (fact, end)
    }

    /// A number from `least` to `most`.
    fn count(&mut self, least: usize, most: Option<usize>) -> Term {
        let t = self.text.t;
        let count = t.add(t.int(least), self.choice(Sort::Int));
        most.map_or(count, |most| if most <= least { t.int(least) } else { t.min(count, t.int(most)) })
    }

    fn repetition(
        &mut self,
        body: &Node,
        [least, most]: [usize; 2],
        at: Term,
        when: Term,
        is_repeated: bool,
    ) -> (Term, Term) {
        let (t, text) = (self.text.t, self.text);
        let most = Some(most).filter(|&most| most < usize::MAX);
        if let Node::Letter(letters) = body {
            let count = self.count(least, most);
            return (text.is_run(&[letters], at, count), t.add(at, count));
        }
        let happens = if least > 0 { TRUE } else { t.and(t.bool(most != Some(0)), self.choice(Sort::Bool)) };
        let (narrowest, widest) = body.widths();
        let longest = most.and_then(|most| if most <= 1 { Some(0) } else { widest?.checked_mul(most - 1) });
        let earlier = self.count(narrowest.saturating_mul(least.saturating_sub(1)), longest);
        let parts = flattened(body);
        let sets: Vec<&Letters> =
            parts.iter().filter_map(|part| if let Node::Letter(set) = part { Some(set) } else { None }).collect();
        let has_reference = parts.iter().any(|part| matches!(part, Node::Again(..) | Node::Escaped));
        let before = if has_reference { t.le(t.add(at, earlier), text.len()) } else { text.is_run(&sets, at, earlier) };
        let (last, end) = self.through(body, t.add(at, earlier), t.and(when, happens), is_repeated || most != Some(1));
        (t.implies(happens, t.and(before, last)), t.ite(happens, end, at))
    }
}

impl Pattern {
    fn name(&self, what: &str, sought: Sought) -> String {
        format!("{what} {sought:?} match of {:?}", self.root)
    }

    /// What holds if there is such a match, and its spans. `args` are the text, the pattern unless it is a constant and,
    /// for each match, its number.
    fn way(&self, t: &Logic, sought: Sought, args: &[Term]) -> (Term, Vec<Term>) {
        let text = Text { t, text: args[0] };
        let spans = vec![t.int(-1); 2 * (1 + self.names.len())];
        let mut way = Way { text, name: self.name("the", sought), args, choices: 0, spans, bounds: TRUE };
        let start = match sought {
            Sought::Prefix | Sought::Whole => t.int(0),
            Sought::First => way.choice(Sort::Int),
            Sought::Each => self.start(t, args),
        };
        let (fact, end) = way.through(&self.root, start, TRUE, false);
        way.set_span(0, TRUE, [start, end]);
        let fits = if sought == Sought::Whole { t.eq(end, text.len()) } else { t.le(end, text.len()) };
        (t.all([fact, fits, way.bounds]), way.spans)
    }

    pub(super) fn spans(&self, t: &Logic, sought: Sought, args: &[Term]) -> Vec<Term> {
        self.way(t, sought, args).1
    }

    /// Where the match of each number starts. Every other position in it counts from here, and so brings these facts.
    fn start(&self, t: &Logic, args: &[Term]) -> Term {
        t.natural(t.abstracted(&self.name("the start of", Sought::Each), args, Sort::Int, |of, _| {
            let (subject, number) = of.split_at(of.len() - 1);
            t.implies(t.is_index(number[0], self.count(t, subject)), self.way(t, Sought::Each, of).0)
        }))
    }

    pub(super) fn count(&self, t: &Logic, subject: &[Term]) -> Term {
        t.natural(t.abstracted(&self.name("the count of", Sought::Each), subject, Sort::Int, |of, count| {
            let (len, width) = (t.str_len(of[0]), self.root.widths().0);
            // An empty match can come before each other one, and at the end.
            let fits = if width == 0 {
                t.le(count, t.plus(t.add(len, len), 1))
            } else {
                t.le(t.mul(count, t.int(width)), len)
            };
            t.and(fits, t.eq(t.is_positive(count), self.is_found(t, Sought::First, of)))
        }))
    }

    pub(super) fn is_found(&self, t: &Logic, sought: Sought, subject: &[Term]) -> Term {
        t.abstracted(&self.name("whether there is a", sought), subject, Sort::Bool, |of, is_found| {
            let text = Text { t, text: of[0] };
            let from = |at: Term, appetite: Appetite| {
                let (holds, end) = text.surely(&self.root, at, appetite);
                if sought == Sought::Whole { t.and(holds, t.eq(end, text.len())) } else { holds }
            };
            let otherwise = match sought {
                Sought::Prefix | Sought::Whole => from(t.int(0), Appetite::Least),
                Sought::First | Sought::Each => {
                    t.not(t.every(t.plus(text.len(), 1), |at| t.not(from(at, Appetite::Least))))
                }
            };
            t.ite(is_found, self.way(t, sought, of).0, t.not(t.or(from(t.int(0), Appetite::Most), otherwise)))
        })
    }
}
