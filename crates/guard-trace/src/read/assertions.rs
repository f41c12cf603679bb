//! Clauses that say something of numbers, and that no chain or saying has read. Each keeps a trace from being proved.

use std::ops::Range;

use super::chains::Scanner;
use super::mentions::{Mention, Role};
use super::{Tok, cues, in_words, units};
use crate::kernel::expr::Op;

/// Words that speak of numbers, or of nothing, and so never make a clause one about things.
const ABSTRACT: &str = "the a an also just exactly indeed clearly always never not neither nor both all together in \
    to from over less more than away by take larger smaller greater bigger longer shorter heavier lighter next \
    after before number numbers integer integers value perfect equal same as per out up down above below there between this obviously squared cubed ratio \
    only am pm a.m. p.m.";
const VERBS: &str = "are make come comes exceeds exceed";
/// Verbs that say how something stands, and that only some shapes take for one.
pub(super) const STATIVE: &str = "has have form forms lie lies satisfy satisfies solves ends converges diverges exists \
    intersect intersects passes contains meets touches crosses opens divides factors";
/// After its verb, each of these shows that a clause names its subject or says what to do with it.
const NAMING: &str = "the our given defined written expressed represented called known used chosen calculated found \
    obtained needed required equal equivalent to as what how";
/// After an equation, these go on to another form of it, or say what it is for.
const RESTATING: &str =
    "becomes can will represents describes models holds means implies tells shows suggests relates applies";
pub(super) const PREPOSITIONS: &str = "to through out by for in per from at on with vs versus";
pub(super) const PREDICATES: &str =
    "prime primes composite even odd rational irrational divisible square cube positive negative";
pub(super) const OPERATIONS: &str = "add adding square squaring cube cubing double doubling halve halving triple tripling \
    multiply multiplying divide dividing subtract subtracting take";
const OUTCOMES: &str = "get gives leaves result makes produces arrive left reach";
pub(super) const CONJUNCTIONS: &str = "so since because then but therefore thus hence if when whether unless suppose assume \
    where while that which";
/// The verb "is" in other languages that are written in Latin letters.
pub(super) const FOREIGN: &str = "es son est sont ist sind sono zijn adalah jest";

pub(crate) fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Numeral,
    /// A number in words.
    Spelled,
    Variable,
    Verb,
    /// What a number may be: "prime".
    Predicate,
    /// A sign that has no meaning here.
    Strange,
    Operator,
    Abstract,
    /// A word of the story.
    Thing,
}

struct Clause {
    /// Each token but the edges of formulas, and its part.
    parts: Vec<(usize, Part)>,
    /// Whether it is supposed, asked, or the rest of a sentence that a chain is in.
    is_dependent: bool,
    /// Whether it ends in a colon, or says what is given or sought.
    leads_up: bool,
}

impl Clause {
    fn has(&self, range: Range<usize>, wanted: &[Part]) -> bool {
        self.parts[range].iter().any(|(_, part)| wanted.contains(part))
    }

    /// Whether its first `count` parts end in a formula, or in a list of numbers.
    fn has_object(&self, count: usize, scanner: &Scanner<'_>) -> bool {
        let is_listed = |run: &[(usize, Part)]| {
            let [(_, Part::Numeral), (link, _), (next, _)] = *run else { return false };
            let is_linked = matches!(scanner.kind(link), Tok::Comma | Tok::And) || scanner.text(link) == "to";
            is_linked && matches!(scanner.kind(next), Tok::Num | Tok::Minus)
        };
        let is_formula = |run: &[(usize, Part)]| match [run[0].0, run[0].0 + 1, run[0].0 + 2].map(|at| scanner.kind(at))
        {
            [Tok::Num, Tok::Letter, _] => run[1].1 == Part::Variable,
            [_, Tok::Plus, Tok::Dots] => true,
            [Tok::Letter, Tok::Raised, _] => run[0].1 == Part::Variable,
            [Tok::Letter, Tok::Caret | Tok::Plus | Tok::Minus, Tok::Num | Tok::Letter] => run[0].1 == Part::Variable,
            _ => false,
        };
        let subject = &self.parts[..count];
        let is_integral = subject.iter().any(|part| is_among("integral antiderivative", scanner.text(part.0)));
        subject.last().is_some_and(|last| matches!(last.1, Part::Numeral | Part::Variable | Part::Operator))
            && (is_integral || subject.windows(3).any(is_listed) || subject.windows(2).any(is_formula))
    }

    fn verb(&self) -> Option<usize> {
        self.parts.iter().position(|(_, part)| *part == Part::Verb)
    }
}

const NUMBERS: &[Part] = &[Part::Numeral, Part::Spelled];

struct Shape {
    /// Whether a dependent clause can have it.
    may_depend: bool,
    fits: fn(&Scanner<'_>, &Clause) -> bool,
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests hold each row to its example"))]
    example: &'static str,
}

const SHAPES: &[Shape] = &[
    // It has a verb, and no subject but numbers.
    Shape {
        example: "Seven is an even number.",
        may_depend: false,
        fits: |scanner, it| {
            let (Some(verb), end) = (it.verb(), it.parts.len()) else { return false };
            // "5% is 12" is about a share of something.
            let shares = it.parts.iter().filter(|part| scanner.kind(part.0) == Tok::Postfix(Op::Percent)).count();
            !it.has(0..end, &[Part::Thing, Part::Variable])
                && (shares != 1
                    || it.has(0..end, &[Part::Spelled])
                    || it.parts.iter().filter(|part| part.1 == Part::Numeral).count() > 2)
                && if it.has(0..verb, NUMBERS) {
                    it.has(verb..end, &[Part::Numeral, Part::Spelled, Part::Predicate])
                } else {
                    it.has(0..end, &[Part::Predicate])
                        && it.parts.iter().filter(|part| part.1 == Part::Numeral).count() > 1
                }
        },
    },
    // Its subject is written out in full, so no story can make it true.
    Shape {
        example: "The vectors (1, 2) and (2, 1) are orthogonal.",
        may_depend: false,
        fits: |scanner, it| {
            let is_verb = |part: &(usize, Part)| part.1 == Part::Verb || is_among(STATIVE, scanner.text(part.0));
            let Some(verb) = it.parts.iter().position(is_verb) else { return false };
            let next = it.parts.get(verb + 1).map(|next| scanner.text(next.0));
            let is_complete =
                next.map_or(it.parts[verb].1 != Part::Verb, |next| !is_among(NAMING, next) && !next.ends_with("ed"));
            // A value is a result, which needs a source.
            let is_result = it.parts[..verb].iter().any(|part| scanner.text(part.0) == "value");
            let is_rewriting = scanner.tokens[it.parts[verb].0].cues() & cues::DERIVES != 0;
            // "... lie on the line" is about a line that the clause does not give.
            let rest = &it.parts[verb + 1..];
            let is_of_story = rest.iter().any(|part| is_among("the both this each their", scanner.text(part.0)))
                && !it.has(verb..it.parts.len(), NUMBERS);
            is_complete && !is_result && !is_of_story && !is_rewriting && !it.leads_up && it.has_object(verb, scanner)
        },
    },
    // It ends in what a number may be, and its subject is no variable that this could set up.
    Shape {
        example: "So the total is odd.",
        may_depend: false,
        fits: |scanner, it| {
            let (Some(verb), Some(&(last, Part::Predicate))) = (it.verb(), it.parts.last()) else { return false };
            let is_of_number = match &*scanner.text(last).to_ascii_lowercase() {
                "square" | "cube" => scanner.text(last - 1) == "perfect",
                "positive" | "negative" => false,
                _ => true,
            };
            let subject = verb.checked_sub(1).map_or("", |at| scanner.text(it.parts[at].0));
            is_of_number
                && !it.leads_up
                && (it.has(0..verb, &[Part::Numeral]) || is_among("it this total sum product result answer", subject))
                && !it.has(0..it.parts.len(), &[Part::Variable])
        },
    },
    // It says what a function is like. Only naming it, or saying how it is given, claims nothing.
    Shape {
        example: "So f is decreasing.",
        may_depend: false,
        fits: |scanner, it| {
            let is_verb = |part: &(usize, Part)| part.1 == Part::Verb || scanner.text(part.0) == "has";
            let Some(verb) = it.parts.iter().position(is_verb).filter(|_| !it.leads_up) else { return false };
            let subject: String = it.parts[..verb].iter().map(|part| scanner.text(part.0)).collect();
            let name = subject.trim_start_matches(['T', 't']).trim_start_matches("he").trim_start_matches("function");
            let is_function = is_among("f g h f(x) g(x) h(x)", name) && name.starts_with(char::is_lowercase)
                || is_among("thefunction", &subject);
            let is_quality = |&(at, part): &(usize, Part)| {
                let word = scanner.text(at);
                matches!(part, Part::Thing | Part::Predicate) && !is_among(NAMING, word) && !word.ends_with("ed")
            };
            is_function
                && it.parts[verb + 1..]
                    .iter()
                    .find(|part| !is_among("a an not always never also", scanner.text(part.0)))
                    .is_some_and(is_quality)
        },
    },
    // It says something of the curve or the equation that is its subject.
    Shape {
        example: "The line y = 2x passes through (1, 3).",
        may_depend: true,
        fits: |scanner, it| {
            let Some(&(first, _)) = it.parts.first() else { return false };
            let equation = scanner.extents.get(scanner.extents.partition_point(|extent| extent.end + 1 < first));
            let Some(equation) = equation.filter(|extent| extent.end <= first) else { return false };
            let is_named = |at: &usize| matches!(scanner.kind(*at), Tok::Edge | Tok::Of | Tok::Word(0));
            let start = (0..equation.start).rev().take(5).take_while(is_named).last();
            let is_subject = start.is_some_and(|at| scanner.text(at) == "The")
                && equation.clone().any(|at| scanner.kind(at) == Tok::Letter);
            let said = it.parts.iter().map(|part| scanner.text(part.0)).find(|word| !is_among("is a an also", word));
            let is_harmless =
                |word: &str| [NAMING, PREPOSITIONS, CONJUNCTIONS, RESTATING].iter().any(|words| is_among(words, word));
            is_subject
                && !it.leads_up
                && matches!(scanner.kind(first), Tok::Word(_) | Tok::Is(0))
                && said.is_some_and(|word| !is_harmless(word) && !word.ends_with("ed"))
        },
    },
    // Its subject is two numbers, or it works something out in words alone.
    Shape {
        example: "9 and 4 share a factor.",
        may_depend: false,
        fits: |scanner, it| {
            let is_pair = matches!(it.parts[..], [(first, Part::Numeral), (link, _), (_, Part::Numeral), (_, Part::Thing), _, ..]
                if scanner.kind(link) == Tok::And && scanner.lead(first).is_none_or(|at| matches!(scanner.kind(at), Tok::Stop | Tok::Line)));
            is_pair
                || matches!(
                    it.parts[..],
                    [(_, Part::Spelled), .., (_, Part::Spelled), (_, Part::Verb), (_, Part::Spelled)]
                )
        },
    },
    // It gives a function of angles the symmetry that it does not have.
    Shape {
        example: "Since sine is an even function, we are done.",
        may_depend: true,
        fits: |scanner, it| {
            let words: Vec<&str> = it
                .parts
                .iter()
                .map(|part| scanner.text(part.0))
                .filter(|word| !is_among("an function", word))
                .collect();
            words.windows(3).any(|run| {
                run[1] == "is"
                    && (is_among("sine tangent", run[0]) && run[2] == "even"
                        || is_among("cosine", run[0]) && run[2] == "odd")
            })
        },
    },
    // It says that a sort of number exists, or does not.
    Shape {
        example: "There is a largest prime.",
        may_depend: false,
        fits: |scanner, it| {
            let is_quantifier =
                |at| is_among("no largest smallest greatest least finitely infinitely many", scanner.text(at));
            it.parts.first().is_some_and(|first| is_among("there", scanner.text(first.0)))
                && it.has(0..it.parts.len(), &[Part::Predicate])
                && it.parts.iter().all(|&(at, part)| {
                    is_quantifier(at) || matches!(part, Part::Abstract | Part::Verb | Part::Predicate)
                })
        },
    },
    // It says what one sort of number is.
    Shape {
        example: "The sum of two odd numbers is odd.",
        may_depend: false,
        fits: |scanner, it| {
            let (Some(verb), Some((_, Part::Predicate))) = (it.verb(), it.parts.last()) else { return false };
            let is_general = |part: &(usize, Part)| is_among("every all no any sum product", scanner.text(part.0));
            let is_sort = |part: &(usize, Part)| part.1 == Part::Predicate || scanner.text(part.0) == "squares";
            let subject = &it.parts[..verb];
            subject.iter().any(is_general) && subject.iter().any(is_sort) && !it.has(0..verb, &[Part::Variable])
        },
    },
    // It says something further of the roots of an equation.
    Shape {
        example: "The sum of the roots is 4.",
        may_depend: false,
        fits: |scanner, it| {
            let Some(verb) = it.verb().filter(|&verb| verb > 1 && !it.leads_up) else { return false };
            let has = |words, parts: &[(usize, Part)]| parts.iter().any(|part| is_among(words, scanner.text(part.0)));
            has("root roots", &it.parts[verb - 1..verb])
                && has("sum product both larger smaller", &it.parts[..verb])
                && !it.has(verb..it.parts.len(), &[Part::Thing, Part::Variable])
                && it.has(verb..it.parts.len(), &[Part::Numeral, Part::Predicate])
        },
    },
    // It says how many of one unit another has.
    Shape {
        example: "A week has 9 days.",
        may_depend: false,
        fits: |scanner, it| {
            let unit = |part: &(usize, Part)| units::named(scanner.text(part.0).as_bytes());
            let [_, large, verb, (count, Part::Numeral), small] = &it.parts[..] else { return false };
            let (Some(large), Some(small)) = (unit(large), unit(small)) else { return false };
            let Ok(count) = scanner.text(*count).parse::<f64>() else { return false };
            scanner.text(verb.0) == "has"
                && count * f64::from(units::size(small)) != f64::from(units::size(large))
                && !units::is_customary(large, small, count)
        },
    },
    // It runs from one number to another, by words that are not known.
    Shape {
        example: "3 lots of 4 come to 10.",
        may_depend: false,
        fits: |scanner, it| {
            let from = it.parts.iter().take_while(|part| part.1 == Part::Abstract).count();
            let [(first, Part::Numeral), inner @ .., (_, Part::Numeral | Part::Predicate)] = &it.parts[from..] else {
                return false;
            };
            let says_more = |&(at, part): &(usize, Part)| {
                matches!(part, Part::Thing | Part::Verb) && !is_among(PREPOSITIONS, scanner.text(at))
            };
            let is_share =
                matches!(inner, [(sign, _), (_, Part::Verb)] if scanner.kind(*sign) == Tok::Postfix(Op::Percent));
            scanner.starts_clause(*first)
                && !is_share
                && inner.iter().any(says_more)
                && !it.has(0..it.parts.len(), &[Part::Variable])
        },
    },
    // It does something to a number, and gives the outcome.
    Shape {
        example: "Squaring 3 we arrive at 10.",
        may_depend: true,
        fits: |scanner, it| {
            let is_word = |words, part: &(usize, Part)| is_among(words, scanner.text(part.0));
            let starts = |pair: &[(usize, Part)]| is_word(OPERATIONS, &pair[0]) && pair[1].1 == Part::Numeral;
            let Some(start) = it.parts.windows(2).position(starts) else { return false };
            it.parts[start..].iter().any(|part| is_word(OUTCOMES, part))
                && it.parts.last().is_some_and(|part| part.1 == Part::Numeral)
                && !it.has(0..it.parts.len(), &[Part::Variable])
        },
    },
    // A sign that is not known stands between numbers.
    Shape {
        example: r"$3 \oplus 1 \sim 3$",
        may_depend: false,
        fits: |_, it| {
            it.parts.split(|part| matches!(part.1, Part::Thing | Part::Abstract | Part::Verb)).any(|run| {
                let count = |wanted| run.iter().filter(|part| part.1 == wanted).count();
                count(Part::Strange) > 0 && count(Part::Numeral) > 1 && count(Part::Variable) == 0
            })
        },
    },
    // A sign that is not known stands between vectors.
    Shape {
        example: r"So $\vec a \perp \vec b$.",
        may_depend: false,
        fits: |scanner, it| {
            let is_vector = |part: &(usize, Part)| scanner.text(part.0).starts_with("\\vec");
            it.parts.windows(3).any(|run| run[1].1 == Part::Strange && is_vector(&run[0]) && is_vector(&run[2]))
        },
    },
    // It is said of a formula's every value.
    Shape {
        example: "The number $n^2 + n$ is always odd.",
        may_depend: false,
        fits: |scanner, it| {
            let Some(verb) = it.verb().filter(|&verb| verb > 2) else { return false };
            let is_general = it.parts.get(verb + 1).is_some_and(|next| is_among("always never", scanner.text(next.0)));
            is_general && it.has(verb - 3..verb, &[Part::Operator]) && it.has(verb..it.parts.len(), &[Part::Predicate])
        },
    },
    // It describes the number before it.
    Shape {
        example: "Take 9, a prime.",
        may_depend: true,
        fits: |scanner, it| {
            let Some(&(first, _)) = it.parts.first() else { return false };
            let is_link = |at: &usize| {
                matches!(scanner.kind(*at), Tok::Comma | Tok::Edge | Tok::Stop)
                    || is_among("which that", scanner.text(*at))
            };
            let number = (0..first).rev().take(4).find(|at| !is_link(at));
            let is_relation =
                |part: &(usize, Part)| is_among("than exceeds multiple factor divisor", scanner.text(part.0));
            let is_compared = it.parts.iter().any(is_relation) && (it.verb() == Some(0) || scanner.text(first) == "a");
            let is_plain = |part: &(usize, Part)| match part.1 {
                _ if is_relation(part) => true,
                Part::Abstract | Part::Predicate | Part::Verb => true,
                Part::Operator => matches!(scanner.text(part.0), "(" | ")"),
                Part::Numeral => is_compared,
                Part::Spelled | Part::Variable | Part::Strange | Part::Thing => false,
            };
            number.is_some_and(|at| scanner.kind(at) == Tok::Num)
                && (is_compared || it.has(0..it.parts.len(), &[Part::Predicate]))
                && it.parts.iter().all(is_plain)
        },
    },
    // It describes a number in brackets.
    Shape {
        example: "Keep 9 (prime) for later.",
        may_depend: true,
        fits: |scanner, it| {
            let said: Vec<_> = it.parts.iter().filter(|part| part.1 != Part::Abstract).collect();
            said.windows(3).any(|run| {
                let [(open, _), (_, Part::Predicate), (close, _)] = run else { return false };
                [scanner.text(*open), scanner.text(*close)] == ["(", ")"]
                    && scanner.lead(*open).is_some_and(|at| scanner.kind(at) == Tok::Num)
            })
        },
    },
    // It says that the value before it is a root of a formula.
    Shape {
        example: "x = 3 is a root of x^2 - 4.",
        may_depend: true,
        fits: |scanner, it| {
            let [(_, Part::Verb), _, (noun, _), (of, _), (_, Part::Variable | Part::Numeral), ..] = it.parts[..] else {
                return false;
            };
            is_among("root zero", scanner.text(noun)) && scanner.kind(of) == Tok::Of
        },
    },
    // It gives the solutions of the equation before it.
    Shape {
        example: "x + 2 = 3 has the solution 4.",
        may_depend: true,
        fits: |scanner, it| {
            let Some(&(first, part)) = it.parts.first() else { return false };
            let equation = scanner.extents.get(scanner.extents.partition_point(|extent| extent.end + 1 < first));
            let Some(equation) = equation.filter(|extent| extent.end <= first) else { return false };
            let solves = |at: usize| is_among("solution solutions root roots", scanner.text(at));
            scanner.text(first) == "has" && it.parts.iter().any(|part| solves(part.0))
                || part == Part::Verb
                    && it.has(0..it.parts.len(), NUMBERS)
                    && (0..equation.start).rev().take(3).any(solves)
        },
    },
    // Its language is not read, so any word may be a number.
    Shape {
        example: "Sieben ist gerade.",
        may_depend: false,
        fits: |scanner, it| {
            let is_english = |&(at, part): &(usize, Part)| part != Part::Thing || scanner.is_english(at);
            let mut inner = it.parts.iter().skip(1).rev().skip(1);
            !it.parts.iter().any(is_english)
                && inner.any(|part| FOREIGN.split(' ').any(|verb| verb == scanner.text(part.0) && verb != "son"))
        },
    },
];

impl Scanner<'_> {
    fn part(&self, at: usize) -> Part {
        let text = self.text(at);
        match self.kind(at) {
            Tok::Num | Tok::Constant(_) => Part::Numeral,
            Tok::Is(_) | Tok::Becomes => Part::Verb,
            Tok::Letter
                if units::named(text.as_bytes()).is_some()
                    && !self.tokens[at].in_math
                    && self.kind(at.wrapping_sub(1)) == Tok::Num =>
            {
                Part::Abstract
            }
            Tok::Letter | Tok::Name => Part::Variable,
            Tok::Unknown => Part::Strange,
            Tok::Of | Tok::And | Tok::Or => Part::Abstract,
            Tok::Word(_) => self.part_of_word(at),
            _ => Part::Operator,
        }
    }

    fn part_of_word(&self, at: usize) -> Part {
        let text = self.text(at);
        let mut buffer = [0; 16];
        let lower = cues::lowered(text, &mut buffer);
        let is_spelled = in_words(lower).is_some() || is_among("half halves third thirds quarter dozen", text);
        match text {
            "" => Part::Thing,
            _ if is_spelled || "零一二两三四五六七八九十百千".contains(text) => Part::Spelled,
            _ if is_among(VERBS, text) => Part::Verb,
            _ if is_among(PREDICATES, text) || !text.is_ascii() && self.tokens[at].cues() & cues::PROPERTY != 0 => {
                Part::Predicate
            }
            _ if is_among(ABSTRACT, text) || "加减乘除以".contains(text) || units::named(lower).is_some() => {
                Part::Abstract
            }
            _ => Part::Thing,
        }
    }

    /// Whether the token at `at` ends a clause. A comma in a list of numbers, or in brackets, does not.
    fn ends_assertion(&self, at: usize) -> bool {
        match self.kind(at) {
            Tok::Stop | Tok::Line | Tok::Row | Tok::Cell | Tok::Colon | Tok::Implies => true,
            Tok::Comma => {
                let is_number = |at: usize| matches!(self.kind(at), Tok::Num | Tok::Minus);
                let is_in_list = self.lead(at).is_some_and(is_number) && is_number(self.beyond_edges(at + 1));
                !self.tokens[at].in_math && !is_in_list
            }
            Tok::Word(cues) if !self.text(at).is_ascii() => cues & cues::BREAKS != 0 && cues & cues::PROPERTY == 0,
            Tok::Word(cues) => cues != 0 && is_among(CONJUNCTIONS, self.text(at)),
            _ => false,
        }
    }

    /// Whether the word at `at` leads in to a condition, as "where" and the end of "such that" do.
    pub(super) fn starts_condition(&self, at: usize) -> bool {
        let pair = [self.text(at.wrapping_sub(1)), self.text(at)];
        matches!(pair, [_, "where" | "whether"] | ["such" | "probability", "that"] | ["for", "which"])
    }

    /// Whether what is given or sought ends at `at`. "We find that" gives a result.
    fn ends_aim(&self, at: usize) -> bool {
        match self.kind(at) {
            Tok::Stop | Tok::Line | Tok::Colon => true,
            Tok::Comma => self.kind(at + 1) != Tok::Edge,
            _ => self.text(at.wrapping_sub(1)) == "find" || is_among("so thus therefore hence", self.text(at)),
        }
    }

    /// The mention of `tokens` as something that is said of a number, and was not read.
    pub(super) fn asserted(&self, tokens: Range<usize>) -> Mention {
        let range = self.side(tokens, None).range;
        Mention { sentence: range.clone(), range, role: Role::Asserted, subject: None, property: None }
    }

    /// Whether the word at `at` says what a number may be.
    pub(super) fn is_predicate(&self, at: usize) -> bool {
        self.part(at) == Part::Predicate
    }

    /// Each clause outside the chains that has the shape of an assertion about numbers.
    pub(super) fn assertions(&self) -> Vec<Mention> {
        let (mut all, mut extents) = (Vec::new(), self.extents.iter().peekable());
        let (mut clause, mut at) = (Clause { parts: Vec::new(), is_dependent: false, leads_up: false }, 0);
        let mut has_aim = false;
        while at <= self.tokens.len() {
            let extent = extents.next_if(|extent| extent.start <= at);
            if extent.is_none() && !self.ends_assertion(at) {
                clause.parts.extend((self.kind(at) != Tok::Edge).then(|| (at, self.part(at))));
                at += 1;
                continue;
            }
            clause.is_dependent |= extent.is_some() || self.text(at) == "?";
            let is_aim =
                |part: &(usize, Part)| self.text(part.0) == "To" || is_among("determine find given", self.text(part.0));
            has_aim |= clause.parts.iter().any(is_aim);
            clause.leads_up = has_aim || self.kind(at) == Tok::Colon;
            has_aim = self.starts_condition(at) || has_aim && !self.ends_aim(at);
            if let (Some(first), Some(last)) = (clause.parts.first(), clause.parts.last())
                && SHAPES.iter().any(|shape| (shape.may_depend || !clause.is_dependent) && (shape.fits)(self, &clause))
            {
                all.push(self.asserted(first.0..last.0 + 1));
            }
            clause.parts.clear();
            clause.is_dependent =
                extent.is_some() || self.tokens.get(at).is_some_and(|it| it.cues() & cues::SUPPOSES != 0);
            at = extent.map_or(at + 1, |extent| extent.end.max(at));
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use guard_core::{Spec, Status, Verdict, Verifier};

    #[test]
    fn each_example_keeps_a_true_calculation_from_being_proved() {
        let verifier = crate::TraceSpec::default().compile().unwrap();
        for shape in super::SHAPES {
            let trace = format!("1 + 2 + 3 + 4 = 10 = 9 + 1.\n{}", shape.example);
            assert_eq!(verifier.verify(&trace.into()).unwrap().status(), Status::Unknown, "{}", shape.example);
        }
    }
}
