//! A concluded ledger as the obligations and the witness of a certificate.

use guard_base::sexp::{self, Sexp};
use guard_base::{Context, Evidence, Obligation, Witness};

use crate::encode::Encoding;
use crate::print::{Literal, certified_script};
use crate::{Effort, Evaluator, Function, Model, Op, Question, Sort, Term, Terms, Value, reply};

/// A proof with more entries than this states several in each obligation.
const MOST_OBLIGATIONS: usize = 48;

/// One thing that a certificate states: `statement` holds, because `violation` is impossible.
pub(super) struct Stated {
    pub violation: Term,
    pub statement: String,
    /// The encoding in which the solver found that.
    pub encoding: Option<Encoding>,
}

pub(super) fn proof(terms: &mut Terms, premises: &[Term], entries: &[Stated], admitted: &Model) -> Option<Evidence> {
    let mut obligations = Vec::new();
    for group in entries.chunks(entries.len().div_ceil(MOST_OBLIGATIONS).max(1)) {
        let any = terms.any(group.iter().map(|entry| entry.violation));
        let statement = match group.len() - 1 {
            0 => group[0].statement.clone(),
            more => format!("{}, and {more} further claims hold", group[0].statement),
        };
        let encoding = group.iter().find_map(|entry| entry.encoding);
        obligations.push(encoded(terms, statement, &[premises, &[any]].concat(), encoding)?);
    }
    if obligations.is_empty() {
        // Nothing in the artifact can fail, so all that is left to state is the count of things that can.
        let (count, zero) = (terms.var("the number of operations that can fail", Sort::Int), terms.int(0));
        let assertions = [premises, &[terms.eq(count, zero), terms.lt(zero, count)]].concat();
        obligations.push(encoded(terms, "no operation in the artifact can fail".into(), &assertions, None)?);
    }
    Some(Evidence { obligations, witness: witness(terms, admitted) })
}

/// With the inputs fixed to `model`, the premises hold and the claim is violated.
pub(super) fn refutation(
    terms: &mut Terms,
    premises: &[Term],
    entry: &Stated,
    model: &Model,
    cx: &Context,
) -> Option<Evidence> {
    let mut eval = Evaluator::new(terms, model);
    eval.reads = Some(Model::default());
    // A premise that no model settles, such as an axiom, stays an assumption.
    let (shown, mut assertions): (Vec<Term>, Vec<Term>) =
        premises.iter().partition(|premise| eval.truth(premise.written) == Some(true));
    let is_evaluated = eval.truth(entry.violation.written) == Some(true);
    let reads = eval.reads.take()?;

    let mut broken = terms.all(shown.into_iter().chain([entry.violation]));
    let cone = terms.cone(assertions.iter().chain([&broken]).map(|term| term.written));
    if broken.is_identical(Terms::TRUE) {
        // No input matters, so all that is left to state is what the front end saw.
        let (seen, as_it_was) = terms.pinned("every run breaks the spec here", Value::Bool(true));
        assertions.push(as_it_was);
        broken = seen;
    }
    let mut places: Vec<(Term, Value)> = Vec::new();
    let mut arrays = Vec::new();
    for id in cone {
        if let Op::Var(symbol) = terms.node(id).op {
            places.extend(model.value(terms, symbol).map(|value| (Term::at(id), value)));
            arrays.push((symbol, Term::at(id)));
        }
    }
    for (symbol, key, value) in entries(&reads) {
        let key: Vec<Term> = key.iter().map(|part| terms.constant(part.clone())).collect();
        let place = match arrays.iter().find(|array| array.0 == symbol) {
            Some(&(_, array)) => terms.select(array, key[0]),
            None => terms.call(Function(symbol), &key),
        };
        places.push((place, value.clone()));
    }
    for (place, value) in places {
        let value = terms.constant(value);
        assertions.push(terms.eq(place, value));
    }
    assertions.push(terms.not(broken));
    if !is_evaluated && !Question::new(&assertions).decide(terms, Effort::Full, cx).is_impossible() {
        return None;
    }
    let statement = format!("with the inputs fixed to the counterexample, this is false: {}", entry.statement);
    let obligation = crate::obligation(terms, &statement, &assertions).ok()?;
    Some(Evidence { obligations: vec![obligation], witness: witness(terms, model) })
}

/// The obligation in each encoding, with the one that the solver settled first.
fn encoded(terms: &Terms, statement: String, assertions: &[Term], settled: Option<Encoding>) -> Option<Obligation> {
    let written: Vec<u32> = assertions.iter().map(|assertion| assertion.written).collect();
    let cone = terms.cone(written.iter().copied());
    // What is left after folding shows best where the difficulty lies.
    let is_open = !assertions.contains(&Terms::FALSE);
    let judged = if is_open { terms.cone(assertions.iter().map(|assertion| assertion.id)) } else { cone.clone() };
    let favourite = settled.unwrap_or_else(|| Encoding::candidates(terms, &judged)[0]);
    let (mut encodings, mut scripts) = (Encoding::candidates(terms, &cone), Vec::new());
    encodings.sort_by_key(|&encoding| (encoding == Encoding::Integers) != (favourite == Encoding::Integers));
    for encoding in encodings {
        let (script, is_exact) = match encoding.apply(terms, &cone, true) {
            Some(new) => {
                let assertions: Vec<u32> = new.assertions(&written).map(|term| term.written).collect();
                (certified_script(&new.terms, &statement, &assertions), new.is_exact)
            }
            None => (certified_script(terms, &statement, &written), true),
        };
        scripts.push((!is_exact && settled != Some(encoding), script.ok()?));
    }
    // An encoding that adds solutions may lead only if it was seen to have none.
    scripts.sort_by_key(|(is_untried, _)| *is_untried);
    let mut scripts = scripts.into_iter().map(|(_, script)| script);
    Some(Obligation { statement, script: scripts.next()?, alternatives: scripts.collect() })
}

/// Every entry of every table, in a fixed order.
fn entries(model: &Model) -> Vec<(u32, &[Value], &Value)> {
    let tables = model.tables.iter();
    let mut entries: Vec<_> =
        tables.flat_map(|(&symbol, table)| table.iter().map(move |(key, value)| (symbol, &key[..], value))).collect();
    entries.sort_by_cached_key(|&(symbol, key, _)| (symbol, literals(key)));
    entries
}

fn literals<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    use std::fmt::Write;
    values.into_iter().fold(String::new(), |mut text, value| {
        let _ = write!(text, "{}{}", if text.is_empty() { "" } else { " " }, Literal(value));
        text
    })
}

/// Each name is a label and the symbol's number. A table's value is a list of `(key... value)` rows.
fn witness(terms: &Terms, model: &Model) -> Witness {
    let name = |symbol: u32| format!("{}#{symbol}", terms.symbols[symbol as usize].label);
    let mut witness: Witness = model.values.iter().map(|(&symbol, value)| (name(symbol), literals([value]))).collect();
    for (symbol, key, value) in entries(model) {
        witness.entry(name(symbol)).or_default().push_str(&format!("({})", literals(key.iter().chain([value]))));
    }
    witness
}

/// The model that a witness spells. Whatever does not fit these terms is left out.
pub(super) fn model(terms: &Terms, witness: &Witness) -> Model {
    let mut model = Model::default();
    for (name, text) in witness {
        let Some(at) = name.rsplit_once('#').and_then(|(_, number)| number.parse::<u32>().ok()) else { continue };
        let (Some(symbol), Ok(rows)) = (terms.symbols.get(at as usize), sexp::parse(text)) else { continue };
        let sorts = match terms.array_parts(symbol.sort) {
            Some((index, element)) => vec![index, element],
            None => [&symbol.params[..], &[symbol.sort]].concat(),
        };
        if let ([sort], [literal]) = (sorts.as_slice(), rows.as_slice()) {
            let fits = |value: &Value| value.as_int().is_none_or(|value| symbol.range.contains(value));
            model.values.extend(reply::value(literal, *sort).filter(fits).map(|value| (at, value)));
            continue;
        }
        for row in rows.iter().filter_map(Sexp::list).filter(|row| row.len() == sorts.len()) {
            let values = row.iter().zip(&sorts).map(|(literal, &sort)| reply::value(literal, sort));
            if let Some((value, key)) = values.collect::<Option<Vec<Value>>>().as_deref().and_then(<[_]>::split_last) {
                model.tables.entry(at).or_default().insert(key.to_vec(), value.clone());
            }
        }
    }
    model
}
