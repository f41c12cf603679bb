//! The translator from an SMT-LIB script to the proposition that it is unsatisfiable. It is trusted.
//!
//! A declaration becomes `∀`, a definition `let`, and an assertion a premise of `False`. So a model of the script is a
//! counterexample to the proposition. Every name is invented here, and every term's sort is checked here, so Lean has
//! no coercion to insert. What is not listed is refused.

mod literal;
mod operator;
mod sort;

use std::collections::HashMap;

use guard_base::conversion::Conversion;
use guard_base::sexp::{self, Sexp, Sexp::Atom, Sexp::List};

pub use self::sort::Sort;
use crate::Unproved;

/// The most bytes in a script.
const LARGEST: usize = 16 << 20;

/// The widest conversion that is known by its definition, whose length grows with the square of that.
const WIDEST_CONVERSION: u32 = 1 << 10;

/// What every script may speak of. SMT-LIB leaves open what division by zero gives, so the claim is for any choice.
pub const GIVEN: &str = "  ∀ (divZero modZero : Int → Int),\n";
/// Lean's own library has no real numbers. The claim is for every ordered field with a floor, of which they are one.
const GIVEN_REALS: &str = "  ∀ (R : Type) [Reals R] (overZero : R → R),\n";

/// A term of Lean that is a name or stands in parentheses.
struct Term {
    text: String,
    sort: Sort,
}

impl Term {
    fn new(text: impl Into<String>, sort: Sort) -> Self {
        Self { text: text.into(), sort }
    }
}

struct Symbol {
    number: usize,
    parameters: Vec<Sort>,
    sort: Sort,
    /// What it is defined to be, if Lean has that already. The tactics know Lean's own.
    conversion: Option<Conversion>,
}

/// The proposition that `script` is unsatisfiable.
pub fn unsatisfiable(script: &str) -> Result<String, Unproved> {
    if script.len() > LARGEST {
        return Err(Unproved::unsupported(format_args!("a script of more than {} MiB", LARGEST >> 20)));
    }
    let commands = sexp::parse(script).map_err(Unproved::failed)?;
    let Some(commands) = commands.strip_suffix(&[List(vec![Atom("check-sat")])]) else {
        return Err(Unproved::unsupported("a script that does not end with (check-sat)"));
    };
    let mut translator = Translator::default();
    let lines = commands.iter().map(|command| translator.command(command)).collect::<Result<String, _>>()?;
    Ok(format!("{GIVEN}{}{lines}  False", if translator.has_reals { GIVEN_REALS } else { "" }))
}

#[derive(Default)]
pub struct Translator<'a> {
    /// The meanings of each name, with the innermost last.
    scope: HashMap<&'a str, Vec<Symbol>>,
    symbols: usize,
    has_reals: bool,
}

impl<'a> Translator<'a> {
    /// Lets later terms use `name`, and gives the name that it has in Lean.
    pub fn variable(&mut self, name: &'a str, sort: Sort) -> Result<String, Unproved> {
        self.introduce(name, Vec::new(), sort)
    }

    /// Translates one term of sort `Bool` that has no reals.
    pub fn condition(&mut self, text: &'a str) -> Result<String, Unproved> {
        let condition = match sexp::parse(text).map_err(Unproved::failed)?.as_slice() {
            [term] => Some(self.of_sort(term, &Sort::Bool)?),
            _ => None,
        };
        condition.filter(|_| !self.has_reals).ok_or_else(|| Unproved::unsupported("this condition"))
    }

    fn command(&mut self, command: &Sexp<'a>) -> Result<String, Unproved> {
        Ok(match command.list().unwrap_or_default() {
            [Atom("set-logic"), Atom("ALL")] | [Atom("set-info"), Atom(":smt-lib-version"), Atom(_)] => String::new(),
            [Atom("declare-const"), Atom(name), sort] => self.declare(name, &[], sort)?,
            [Atom("declare-fun"), Atom(name), List(parameters), sort] => self.declare(name, parameters, sort)?,
            [Atom("define-fun"), Atom(name), List(parameters), sort, body] => {
                let sort = self.sort(sort)?;
                let (binders, parameters, body) = self.under(parameters, body, &sort)?;
                let conversion = conversion(command, &parameters, &sort);
                let defined = self.introduce(name, parameters, sort.clone())?;
                match self.scope.get_mut(name).and_then(|meanings| meanings.last_mut()) {
                    Some(symbol) if conversion.is_some() => {
                        symbol.conversion = conversion;
                        String::new()
                    }
                    _ => format!("  let {defined}{binders} : {sort} := {body};\n"),
                }
            }
            [Atom("assert"), claim] => format!("  {} = true →\n", self.of_sort(claim, &Sort::Bool)?),
            _ => return Err(Unproved::unsupported(format_args!("the command `{command}`"))),
        })
    }

    fn sort(&mut self, sort: &Sexp<'_>) -> Result<Sort, Unproved> {
        let sort = Sort::read(sort)?;
        self.has_reals |= sort == Sort::Real || matches!(&sort, Sort::Array(parts) if parts.contains(&Sort::Real));
        Ok(sort)
    }

    fn declare(&mut self, name: &'a str, parameters: &[Sexp<'_>], sort: &Sexp<'_>) -> Result<String, Unproved> {
        let parameters = parameters.iter().map(|sort| self.sort(sort)).collect::<Result<Vec<_>, _>>()?;
        let sort = self.sort(sort)?;
        if sort == Sort::Language || !parameters.iter().all(Sort::is_scalar) {
            return Err(Unproved::unsupported("an unknown language, or a function of arrays or languages"));
        }
        let arrows: String = parameters.iter().map(|parameter| format!("{parameter} → ")).collect();
        Ok(format!("  ∀ ({} : {arrows}{sort}),\n", self.introduce(name, parameters, sort.clone())?))
    }

    /// Binds a name for the rest of the script. Solvers differ on a name that is declared twice.
    fn introduce(&mut self, name: &'a str, parameters: Vec<Sort>, sort: Sort) -> Result<String, Unproved> {
        match self.lookup(name) {
            Some(_) => Err(Unproved::unsupported(format_args!("a second `{name}`"))),
            None => self.bind(name, parameters, sort),
        }
    }

    /// No operator or constant of SMT-LIB is one letter, or has a digit or `_` second, so such a name hides none.
    fn bind(&mut self, name: &'a str, parameters: Vec<Sort>, sort: Sort) -> Result<String, Unproved> {
        if !matches!(name.as_bytes(), [first] | [first, b'0'..=b'9' | b'_', ..] if first.is_ascii_alphabetic()) {
            return Err(Unproved::unsupported(format_args!("the name `{name}`")));
        }
        let number = self.symbols;
        self.symbols += 1;
        self.scope.entry(name).or_default().push(Symbol { number, parameters, sort, conversion: None });
        Ok(format!("v{number}"))
    }

    fn lookup(&self, name: &str) -> Option<&Symbol> {
        self.scope.get(name)?.last()
    }

    fn unbind(&mut self, pairs: &[(&'a str, &Sexp<'a>)]) {
        for (name, _) in pairs {
            self.scope.get_mut(name).and_then(Vec::pop);
        }
    }

    /// The binders for sorted variables, their sorts, and `body` in their scope.
    fn under(
        &mut self,
        variables: &[Sexp<'a>],
        body: &Sexp<'a>,
        sort: &Sort,
    ) -> Result<(String, Vec<Sort>, String), Unproved> {
        let variables = pairs(variables)?;
        let mut binders = String::new();
        let mut sorts = Vec::new();
        for &(name, sort) in &variables {
            let sort = self.sort(sort)?;
            binders += &format!(" ({} : {sort})", self.bind(name, Vec::new(), sort.clone())?);
            sorts.push(sort);
        }
        let body = self.of_sort(body, sort)?;
        self.unbind(&variables);
        Ok((binders, sorts, body))
    }

    fn of_sort(&mut self, term: &Sexp<'a>, sort: &Sort) -> Result<String, Unproved> {
        let term = self.term(term)?;
        (term.sort == *sort).then_some(term.text).ok_or_else(|| Unproved::unsupported("a term of the wrong sort"))
    }

    fn terms<'s>(&mut self, terms: impl IntoIterator<Item = &'s Sexp<'a>>) -> Result<Vec<Term>, Unproved>
    where
        'a: 's,
    {
        terms.into_iter().map(|term| self.term(term)).collect()
    }

    fn term(&mut self, term: &Sexp<'a>) -> Result<Term, Unproved> {
        let term = match term {
            Atom(name) => self.lookup(name).map_or_else(|| literal::constant(name), |symbol| call(symbol, &[]))?,
            List(items) => self.compound(items)?,
        };
        self.has_reals |= term.sort == Sort::Real;
        Ok(term)
    }

    fn compound(&mut self, items: &[Sexp<'a>]) -> Result<Term, Unproved> {
        match items {
            [Atom("_"), Atom(value), width] if value.starts_with("bv") => {
                literal::bits(&value[2..], literal::index(width)?)
            }
            [Atom("let"), List(bindings), body] => self.local(&pairs(bindings)?, body),
            [Atom(quantifier @ ("forall" | "exists")), List(variables), body] => {
                let (binders, sorts, body) = self.under(variables, body, &Sort::Bool)?;
                if sorts.is_empty() || !sorts.iter().all(Sort::is_scalar) {
                    return Err(Unproved::unsupported("a quantifier over arrays, languages or nothing"));
                }
                let quantifier = if *quantifier == "forall" { '∀' } else { '∃' };
                Ok(Term::new(format!("(Smt.holds ({quantifier}{binders}, {body} = true))"), Sort::Bool))
            }
            [Atom("re.range"), Atom(low), Atom(high)] => match (&*literal::letters(low)?, &*literal::letters(high)?) {
                ([low], [high]) => Ok(Term::new(format!("(Re.range {low} {high})"), Sort::Language)),
                _ => Ok(Term::new("Re.none", Sort::Language)),
            },
            [Atom(name), operands @ ..] if !operands.is_empty() => {
                let operands = self.terms(operands)?;
                self.lookup(name)
                    .map_or_else(|| operator::apply(name, &[], &operands), |symbol| call(symbol, &operands))
            }
            [List(head), operand] => match head.as_slice() {
                [Atom("_"), Atom(name), indices @ ..] if !indices.is_empty() => {
                    let indices = indices.iter().map(literal::index).collect::<Result<Vec<_>, _>>()?;
                    operator::apply(name, &indices, &[self.term(operand)?])
                }
                _ => Err(Unproved::unsupported(format_args!("the operator `{}`", items[0]))),
            },
            _ => Err(Unproved::unsupported(format_args!("the term `{}`", List(items.to_vec())))),
        }
    }

    /// The values of a `let` are read before any of its names is bound.
    fn local(&mut self, bindings: &[(&'a str, &Sexp<'a>)], body: &Sexp<'a>) -> Result<Term, Unproved> {
        let values = self.terms(bindings.iter().map(|(_, value)| *value))?;
        let mut lets = String::new();
        for (&(name, _), Term { text, sort }) in bindings.iter().zip(values) {
            lets += &format!("let {} : {sort} := {text}; ", self.bind(name, Vec::new(), sort.clone())?);
        }
        let Term { text, sort } = self.term(body)?;
        self.unbind(bindings);
        Ok(Term::new(format!("({lets}{text} : {sort})"), sort))
    }
}

/// A list of `(name thing)`, whose names differ.
fn pairs<'a, 's>(items: &'s [Sexp<'a>]) -> Result<Vec<(&'a str, &'s Sexp<'a>)>, Unproved> {
    let mut names = std::collections::HashSet::new();
    let pair = |item: &'s Sexp<'a>| match item.list() {
        Some([Atom(name), thing]) if names.insert(*name) => Ok((*name, thing)),
        _ => Err(Unproved::unsupported(format_args!("the binding `{item}`"))),
    };
    items.iter().map(pair).collect()
}

/// The conversion of which `command` is the very definition.
fn conversion(command: &Sexp<'_>, parameters: &[Sort], sort: &Sort) -> Option<Conversion> {
    let conversion = match (parameters, sort) {
        (&[Sort::Bits(width @ ..=WIDEST_CONVERSION)], Sort::Int) => Conversion::ToInteger(width),
        ([Sort::Int], &Sort::Bits(width @ ..=WIDEST_CONVERSION)) => Conversion::ToBits(width),
        _ => return None,
    };
    (command.to_string() == conversion.definition()).then_some(conversion)
}

fn call(Symbol { number, parameters, sort, conversion }: &Symbol, operands: &[Term]) -> Result<Term, Unproved> {
    if !parameters.iter().eq(operands.iter().map(|operand| &operand.sort)) {
        return Err(Unproved::unsupported("a call with the wrong sorts"));
    }
    match conversion {
        Some(Conversion::ToInteger(_)) => return operator::apply("bv2nat", &[], operands),
        Some(Conversion::ToBits(width)) => return operator::apply("int2bv", &[*width], operands),
        None => {}
    }
    let operands: String = operands.iter().map(|operand| format!(" {}", operand.text)).collect();
    let text = if operands.is_empty() { format!("v{number}") } else { format!("(v{number}{operands})") };
    Ok(Term::new(text, sort.clone()))
}
