//! What the prelude cannot say in Python. `prelude/primitives.py` declares each of these, with its meaning.

use guard_smt::{Range, Sort, Term};
use sha2::Digest;

use super::Instance;
use super::fractions::{fraction, rational};
use super::instances::field_value;
use crate::assumptions::Assumed;
use crate::exec::compare::plain;
use crate::exec::{Args, Callable, Exec, Flow, Leaves, Mode, Seq, Unknowns, Val};
use crate::logic::{Aggregate, Logic, TRUE};
use crate::program::{Kind, Standard, Type, civil};
use crate::syntax::lists;

/// `each_kind` follows a value that nests this deeply, for it may hold itself.
const DEEPEST: usize = 48;
/// So many levels of a parsed document have types.
const DOCUMENT_LEVELS: usize = 3;
/// Code that mentions one of these may change how `Decimal` rounds and what it traps.
const DECIMAL_CONTEXT: &str = "getcontext setcontext localcontext DefaultContext";

/// The type of what `json.loads` gives.
fn document(levels: usize) -> Type {
    let Some(below) = levels.checked_sub(1) else { return Type::Opaque("so deep a part of a JSON document".into()) };
    let list = Type::Sequence(Kind::List, document(below).into());
    let dict = Type::Map(Kind::Dict, Type::Str.into(), document(below).into());
    Type::union([dict, list, Type::Str, Type::Int, Type::Float, Type::Bool, Type::None])
}

fn digest(algorithm: &str, data: &[u8]) -> Option<Vec<u8>> {
    Some(match algorithm {
        "md5" => md5::Md5::digest(data).to_vec(),
        "sha1" => sha1::Sha1::digest(data).to_vec(),
        "sha224" => sha2::Sha224::digest(data).to_vec(),
        "sha256" => sha2::Sha256::digest(data).to_vec(),
        "sha384" => sha2::Sha384::digest(data).to_vec(),
        "sha512" => sha2::Sha512::digest(data).to_vec(),
        _ => return None,
    })
}

/// The byte at `position` of the text that holds a `bytes`.
fn byte_at(t: &Logic, text: Term, position: Term) -> Term {
    t.min(t.natural(t.code_at(text, position)), t.int(255))
}

impl Exec<'_> {
    /// Whether each term in `value`, and in the objects that it leads to, is a constant.
    fn is_known(&self, values: &[Val]) -> bool {
        let mut leaves = Leaves::default();
        values.iter().for_each(|value| drop(value.rewritten(&mut leaves)));
        for id in self.reachable(values) {
            self.family_data(id).into_iter().for_each(|data| drop(data.rewritten(&mut leaves)));
        }
        leaves.terms.iter().all(|&term| self.t.is_constant(term))
    }

    /// Terms that between them settle `value`, if there are such. `form` gets what else tells it from other values.
    fn settling(&self, value: &Val, form: &mut String, terms: &mut Vec<Term>) -> Option<()> {
        let t = self.t;
        *form += &format!(" {}", self.type_name(value));
        match (value, self.items(value)) {
            (Val::None, _) => {}
            (Val::Standard(instance), _) => terms.extend(instance.state.iter()),
            (_, Some(items)) => {
                let var = t.index_var();
                let item = items.get(t, var).term()?;
                *form += &format!(" of {:?}", t.sort(item));
                terms.extend([t.body(var, item), items.len]);
            }
            (_, None) => terms.push(value.term()?),
        }
        Some(())
    }

    /// The function `name` of `args`, of which nothing is known. Without arguments it is new each time.
    fn unknown_result(&self, name: &str, args: &[Val], sort: Sort) -> Term {
        let (mut form, mut terms) = (format!("{name} ({sort:?}) of"), Vec::new());
        match args.iter().try_for_each(|arg| self.settling(arg, &mut form, &mut terms)) {
            Some(()) if !terms.is_empty() => self.t.abstracted(&form, &terms, sort, |_, _| TRUE),
            _ => self.t.var(name, sort),
        }
    }

    fn some(&mut self, name: &str, class: &Val, args: &[Val]) -> Flow<Val> {
        let Some(Callable::Path(class)) = class.as_callable() else { return self.unsupported("this class") };
        Ok(match class.as_str() {
            "float" => Val::Float(self.unknown_result(name, args, if self.is_real { Sort::Real } else { Sort::Float })),
            "bool" => Val::Bool(self.unknown_result(name, args, Sort::Bool)),
            "int" => Val::Int(self.unknown_result(name, args, Sort::Int)),
            "str" => Val::Str(self.unknown_result(name, args, Sort::Str)),
            _ => field_value(self.t, self.unknown_result(name, args, Sort::Real)),
        })
    }

    /// Notes an effect that a comparison leaves out.
    pub(super) fn leave_unobserved(&mut self) {
        if self.program.reference.is_some() {
            self.ledger.take_for_granted(Assumed::Unobserved);
        }
    }

    fn grant(&mut self, what: &str) -> Flow<()> {
        let assumed = match what {
            "draw" | "sleep" => {
                self.leave_unobserved();
                return Ok(());
            }
            "clock" => Assumed::Clock,
            "decimal" => {
                let is_changed = self.program.modules().any(|module| module.mentions(DECIMAL_CONTEXT));
                self.unsupported_if(self.t.bool(is_changed), "a context of `decimal` other than the default")?;
                Assumed::DecimalContext
            }
            "digits" => Assumed::DigitLimit,
            "memory" => Assumed::Memory,
            "nesting" => Assumed::Nesting,
            "posix" => Assumed::Posix,
            _ => return self.unsupported(what),
        };
        self.ledger.take_for_granted(assumed);
        Ok(())
    }

    /// The text that has each of `codes`, which are bytes.
    fn text_of_bytes(&mut self, codes: &Val) -> Flow<Term> {
        let (t, codes) = (self.t, self.listed(codes)?);
        let code = |this: &mut Self, at: Term| this.index(&codes.get(t, at));
        if let Some(count) = codes.exactly(t).map(<[Val]>::len) {
            let all = (0..count).map(|at| code(self, t.int(at))).collect::<Flow<Vec<Term>>>()?;
            let known: Option<Vec<u32>> = all.iter().map(|&code| u32::try_from(t.as_i64(code)?).ok()).collect();
            let joined = || all.iter().fold(t.text(""), |text, &code| t.str_concat(text, t.str_from_code(code)));
            return Ok(known.map_or_else(joined, |known| t.codes(&known)));
        }
        let var = t.index_var();
        let Some(code) = codes.get(t, var).integer(t) else { return self.unsupported("`bytes` of these items") };
        let text = t.aggregate_of(Aggregate::Join, var, codes.len, t.str_from_code(code));
        let spells =
            t.and(t.eq(t.str_len(text), codes.len), t.for_all(var, codes.len, t.eq(t.code_at(text, var), code)));
        self.assume(spells).map(|()| text)
    }

    /// A call of the primitive or the class `name`.
    pub(super) fn primitive(&mut self, name: &str, args: &[Val]) -> Flow<Val> {
        let t = self.t;
        if let Some(class) = Standard::stated_as(name) {
            return self.split_all_openly(args, &mut |this, fields| {
                this.unsupported_if(t.bool(this.is_real && class == Standard::Complex), "a complex number")?;
                let field = |value: &Val| value.term().or_else(|| rational(t, value));
                let state: Option<Vec<Term>> = fields.iter().map(field).collect();
                state.map_or_else(|| this.unsupported("such a field"), |state| Ok(Instance::value(class, state)))
            });
        }
        let label = args.first().and_then(|first| t.as_string(first.term()?)).unwrap_or_default();
        Ok(match (name, args) {
            ("known", _) => Val::Bool(t.bool(self.is_known(args))),
            ("is_unbounded", [items]) => Val::Bool(
                t.bool(self.mode == Mode::Abstract && self.items(items).is_some_and(|items| items.most().is_none())),
            ),
            ("float_behind", &[Val::Str(text)]) => {
                match t.is_named(text, super::format::FLOAT_AS_TEXT) && !self.is_real {
                    true => Val::Float(t.args(text)[0]),
                    false => Val::None,
                }
            }
            ("is_left_out", [value]) => {
                Val::Bool(t.bool(matches!(value, Val::Opaque(it) if it.to_string() == "`...`")))
            }
            ("unmodelled", [_]) => return self.unsupported(label),
            ("granted", [_]) => self.grant(&label).map(|()| Val::None)?,
            ("some", [_, class, of @ ..]) => self.some(&label, class, of)?,
            ("some_between", &[_, Val::Int(low), Val::Int(high)])
                if let Some((low, high)) = t.as_int(low).zip(t.as_int(high)) =>
            {
                Val::Int(t.int_var_in(&label, Range::new(low, high)))
            }
            ("some_between", &[_, Val::Int(low), Val::Int(high), ref of @ ..]) => {
                Val::Int(t.min(t.max(self.unknown_result(&label, of, Sort::Int), low), high))
            }
            ("some_document", []) => {
                self.fresh(&document(DOCUMENT_LEVELS), "a JSON document", &[], &mut Unknowns::copies())
            }
            // A concrete run decides by constants alone, so it has no use for a fact.
            ("assume", [_]) if self.mode == Mode::Concrete => Val::None,
            ("assume", [fact]) => {
                let holds = self.without_effects("a fact about the library", |this| {
                    this.call(fact, Args::default()).and_then(|holds| this.truth(&holds))
                })?;
                self.assume(holds).map(|()| Val::None)?
            }
            ("each_kind", [function, value, rest @ ..])
                if let Some(Callable::Function(closure)) = function.as_callable() =>
            {
                self.unsupported_if(t.bool(self.calls_of(closure.def.at) > DEEPEST), "so deep a structure")?;
                self.split_openly(value, |this, value| this.inline(closure, [&[plain(t, value)], rest].concat()))?
            }
            ("like", &[Val::Standard(ref model), Val::Str(text)]) => Instance::value(model.class, [text]),
            ("part", &[Val::Str(text), Val::Int(start), Val::Int(end)]) => {
                Val::Str(t.substr(text, start, t.sub(end, start)))
            }
            ("byte_at", &[Val::Str(text), Val::Int(at)]) => Val::Int(byte_at(t, text, at)),
            ("bytes_of", &[Val::Str(text)]) => {
                let most = super::most_characters(t, text);
                Val::Tuple(Seq::build(t, t.str_len(text), most, |at| Val::Int(byte_at(t, text, at))), None)
            }
            ("text_of", [codes]) => Val::Str(self.text_of_bytes(codes)?),
            ("digest", &[_, Val::Str(text)]) => {
                let data = t.as_codes(text).map(|codes| codes.iter().map(|&code| code as u8).collect::<Vec<u8>>());
                let codes = |all: Vec<u8>| Val::Str(t.codes(&all.into_iter().map(u32::from).collect::<Vec<_>>()));
                data.and_then(|data| digest(&label, &data)).map_or(Val::None, codes)
            }
            ("known_date", &[Val::Int(ordinal)]) if let Some(ordinal) = t.as_i64(ordinal) => {
                Val::tuple(t, civil(ordinal).map(|part| Val::Int(t.int(part))).into())
            }
            (_, _) if name.starts_with("pattern_") => return self.pattern_primitive(name, args),
            (_, [number]) if lists("exactly nearest floor denominator", name) => {
                self.split_openly(number, |this, number| this.rational_primitive(name, number))?
            }
            _ => return self.unsupported(format_args!("the library's `{name}` on these arguments")),
        })
    }

    fn rational_primitive(&mut self, name: &str, number: &Val) -> Flow<Val> {
        let t = self.t;
        let value = match (number, rational(t, number)) {
            (_, Some(value)) => value,
            (&Val::Float(value), _) if t.is_real(value) => value,
            (&Val::Float(value), _) => {
                t.has_floats.set(true);
                t.fp_to_real(value)
            }
            _ => return self.unsupported("such a number"),
        };
        Ok(match (name, t.value(value).as_ref().and_then(|value| value.as_real())) {
            ("exactly", _) => fraction(value),
            ("floor", _) => Val::Int(t.floor(value)),
            ("nearest", _) if self.is_real => Val::Float(value),
            ("nearest", _) => {
                t.has_floats.set(true);
                Val::Float(t.rounded(value))
            }
            (_, Some(known)) => Val::Int(t.int(known.denominator().clone())),
            (_, None) => Val::Int(t.max(
                t.int(1),
                t.abstracted(name, &[value], Sort::Int, |of, below| {
                    t.eq(t.le(below, t.int(1)), t.eq(of[0], t.to_real(t.floor(of[0]))))
                }),
            )),
        })
    }
}
