//! The names that conditions have: arguments, state variables, storage, balances, the block and events.

use alloy_json_abi::{Function, JsonAbi, Param};
use guard_core::{Budget, Error, Reason};
use guard_expr::{Call, Condition, Scope, Val};
use guard_smt::{IBig, Path, Sort, Term, Terms};

use crate::calldata::{Scalar, Shape};
use crate::events::Named;
use crate::explore::End;
use crate::layout::{Layout, USER_DEFINED, Variable};
use crate::opcode::ENVIRONMENT;
use crate::run::{Run, THIS};
use crate::scenario::changes_state;
use crate::state::{Account, Event as Emitted, Message, World};
use crate::words::{Words, to_ubig};

/// What a spec declares.
#[derive(Clone, Copy)]
pub(crate) struct Declared<'a> {
    pub function: Option<(&'a Function, &'a [Shape])>,
    pub for_any: &'a [(String, Scalar)],
    pub abi: Option<&'a JsonAbi>,
    pub layout: Option<&'a Layout>,
}

/// The names of the call's own values, which nothing that a contract declares can hide.
const OF_CALL: [&str; 4] = ["caller", "value", "result", "reverted"];

/// The name of the object that has each of those.
const CALL: &str = "call";

/// Whether one of `conditions` may use one of `names`, by itself or as a subscript of the call.
pub(crate) fn mention(conditions: &[Condition], names: &[&str]) -> bool {
    let holder = names.iter().any(|name| OF_CALL.contains(name)).then_some(CALL);
    names.iter().copied().chain(holder).any(|name| conditions.iter().any(|condition| condition.mentions(name)))
}

impl Declared<'_> {
    /// Refuses a name in `for_any` that already stands for something in the call.
    pub fn check_names(&self) -> Result<(), Error> {
        let parameters = self.function.iter().flat_map(|function| &function.0.inputs).map(|param| param.name.as_str());
        let mut taken = parameters.chain(OF_CALL).chain(ENVIRONMENT.iter().map(|known| known.1)).chain(["args", THIS]);
        match taken.find(|&name| self.for_any.iter().any(|declared| declared.0 == name)) {
            Some(name) => Err(Error::spec(format!("for_any: `{name}` already has a meaning, so choose another name"))),
            None => Ok(()),
        }
    }
}

/// Something that can be subscripted.
#[derive(Clone)]
enum Object<'a> {
    Arguments,
    /// The state variables, and the call's own values, by name. Each says whether it is read on entry.
    State(bool),
    Call(bool),
    /// An array or a string in the calldata: where its elements start, its length, and their type unless they are bytes.
    Sequence(Term, Term, Option<Scalar>),
    /// A mapping, an array or a struct in storage: its slot, its type, and whether it is read on entry.
    Stored(Term, &'a str, bool),
    /// A view function, and whether it is called on entry.
    Getter(&'a Function, bool),
}

/// What a condition sees.
pub(crate) struct View<'v, 'r> {
    run: &'v mut Run<'r>,
    declared: Declared<'v>,
    message: &'v Message,
    entry: &'v World,
    /// Absent for a condition on entry.
    end: Option<&'v End>,
    objects: Vec<Object<'v>>,
}

impl<'v, 'r> View<'v, 'r> {
    pub fn new(
        run: &'v mut Run<'r>,
        declared: Declared<'v>,
        message: &'v Message,
        entry: &'v World,
        end: Option<&'v End>,
    ) -> Self {
        Self { run, declared, message, entry, end, objects: Vec::new() }
    }

    fn path(&self) -> Path {
        self.end.map(|end| end.state.path).unwrap_or_default()
    }

    /// When `condition` is false or raises. Where it is not modelled, there is no proof.
    pub fn fails(&mut self, condition: &Condition) -> Result<Term, Error> {
        let (lowered, path) = (condition.lower(self)?, self.path());
        lowered.gaps.iter().for_each(|(gap, reason)| self.run.cut_if(path, 0, *gap, reason.clone()));
        if self.end.is_none() {
            let reason = Reason::unsupported(format!("`{}` can raise an exception", condition.text));
            self.run.cut_if(path, 0, lowered.raises, reason.at(condition.span(&condition.expr)));
            let (fails, terms) = (lowered.fails(self.terms()), self.terms());
            return Ok(terms.and_not(fails, lowered.raises));
        }
        Ok(lowered.fails(self.terms()))
    }

    /// When `condition` surely holds, and when it may. They differ where it is not modelled. Nothing is filed.
    pub fn bounds(&mut self, condition: &Condition) -> [Term; 2] {
        let Ok(lowered) = condition.lower(self) else { return [Terms::FALSE, Terms::TRUE] };
        let terms = self.terms();
        let is_unmodelled = terms.any(lowered.gaps.iter().map(|gap| gap.0));
        let fails = lowered.fails(terms);
        let holds = terms.not(fails);
        [terms.and_not(holds, is_unmodelled), terms.or(holds, is_unmodelled)]
    }

    fn world(&self, old: bool) -> &'v World {
        self.end.filter(|end| !old && !end.is_reverted).map_or(self.entry, |end| &end.state.world)
    }

    fn number(&mut self, word: Term) -> Val {
        Val::Int(self.terms().unsigned(word))
    }

    fn word(&mut self, value: &Val) -> Result<Term, String> {
        let terms = self.terms();
        value
            .integer(terms)
            .map(|value| terms.wrap(value, 256))
            .ok_or_else(|| "a slot, a key or an address must be an integer".to_owned())
    }

    fn scalar(&mut self, scalar: Scalar, word: Term) -> Val {
        let terms = self.terms();
        let bits = scalar.decode(terms, word);
        match scalar {
            Scalar::Bool => Val::Bool(terms.is_set(bits)),
            Scalar::Signed(_) => Val::Int(terms.signed(bits)),
            Scalar::Unsigned(_) => self.number(bits),
            Scalar::Leading(_) => self.number(word),
        }
    }

    fn object(&mut self, object: Object<'v>) -> Val {
        self.objects.push(object);
        Val::Object(self.objects.len() as u32 - 1)
    }

    fn calldata(&mut self, offset: Term) -> Term {
        let (at, path) = (self.terms().plus(offset, 4), self.path());
        self.run.read(path, &self.message.calldata.source, at)
    }

    /// The argument with this name or position.
    fn argument(&mut self, is_it: impl Fn(usize, &str) -> bool) -> Option<Result<Val, String>> {
        let (function, shapes) = self.declared.function?;
        let at = function.inputs.iter().enumerate().position(|(at, param)| is_it(at, &param.name))?;
        Some(self.decode(&shapes[at], &mut (32 * shapes[..at].iter().map(Shape::head_words).sum::<usize>())))
    }

    fn decode(&mut self, shape: &Shape, offset: &mut usize) -> Result<Val, String> {
        if let Shape::Group(parts) = shape {
            let parts = parts.iter().map(|part| self.decode(part, offset)).collect::<Result<_, _>>()?;
            return Ok(Val::Items(guard_expr::Collection::Tuple, parts));
        }
        let at = self.terms().word(std::mem::replace(offset, *offset + 32));
        let head = self.calldata(at);
        let element = match *shape {
            Shape::Scalar(scalar) => return Ok(self.scalar(scalar, head)),
            Shape::Array(scalar) => Some(scalar),
            Shape::Bytes => None,
            _ => return Err("a condition cannot look into an argument of this type".to_owned()),
        };
        let (length, start) = (self.calldata(head), self.terms().plus(head, 32));
        Ok(self.object(Object::Sequence(start, length, element)))
    }

    fn of_call(&mut self, name: &str, old: bool) -> Result<Val, String> {
        let zero = self.terms().word(0u8);
        let word = match (name, self.end.filter(|_| !old)) {
            ("caller", _) => self.message.caller,
            ("value", _) => self.message.value,
            ("reverted", Some(end)) => return Ok(Val::Bool(self.terms().bool(end.is_reverted))),
            ("result", Some(end)) => {
                let word = self.run.read_slice(end.state.path, &end.output, zero);
                let first = self.declared.function.and_then(|function| function.0.outputs.first());
                let head = first.map(Shape::of).transpose().map_err(|_| "the type of `result` is not known")?;
                if let Some([Some(Scalar::Signed(_)), ..]) = head.map(|shape| shape.head()).as_deref() {
                    return Ok(self.scalar(Scalar::Signed(256), word));
                }
                word
            }
            ("reverted" | "result", None) => return Err(format!("`{name}` has no value on entry")),
            _ => return Err(format!("the call has no `{name}`")),
        };
        Ok(self.number(word))
    }

    fn state_variable(&mut self, name: &str, old: bool) -> Option<Result<Val, String>> {
        let mut named = self.declared.layout?.storage.iter().filter(|variable| variable.label == name);
        let variable = named.next()?;
        let zero = self.terms().word(0u8);
        Some(match named.next() {
            Some(other) => Err(format!(
                "`{name}` is the name of state variables in slots {} and {}: write `storage` or `mapping` with one of them",
                variable.slot, other.slot
            )),
            None => self.variable(zero, variable, old),
        })
    }

    /// The view function of the ABI that has this name and so many parameters.
    fn view_function(&self, name: &str, count: usize) -> Option<&'v Function> {
        let mut found =
            self.declared.abi?.function(name)?.iter().filter(|one| !changes_state(one) && one.inputs.len() == count);
        found.next().filter(|_| found.next().is_none())
    }

    /// The first word that `function` returns. It raises if the function reverts, or an argument does not fit its type.
    fn view(&mut self, function: &Function, args: &[Val], old: bool) -> Result<Val, String> {
        let scalar = |param: Option<&Param>| {
            let refusal =
                || format!("a condition cannot call `{}`: each of its types must fill one word", function.name);
            param.and_then(|param| Scalar::parse(&param.ty)).ok_or_else(refusal)
        };
        let mut needs = Vec::new();
        let mut words = Vec::new();
        for (param, arg) in function.inputs.iter().zip(args) {
            let kind = scalar(Some(param))?;
            let word = self.word(arg)?;
            if self.run.terms.is_quantified(word) {
                return Err("a quantifier over a view needs a range of constant length: use `for_any`".to_owned());
            }
            let bits = kind.decode(self.terms(), word);
            let word = kind.encode(self.terms(), bits);
            let meant = self.scalar(kind, word);
            let terms = self.terms();
            needs.extend(meant.integer(terms).zip(arg.integer(terms)).map(|(meant, given)| terms.eq(meant, given)));
            words.push(word);
        }
        let kind = scalar(function.outputs.first())?;
        let (returns, word) = self.run.view(self.world(old), self.path(), function, &words);
        let value = self.scalar(kind, word);
        let terms = self.terms();
        let is_defined = terms.all(needs.into_iter().chain([returns]));
        Ok(Val::choose(terms, is_defined, value, Val::Missing))
    }

    /// The text of `value`, if it is a known string.
    fn text(&self, value: &Val) -> Option<String> {
        let Val::Str(text) = value else { return None };
        Some(self.run.terms.value(*text)?.as_str()?.iter().filter_map(|&code| char::from_u32(code)).collect())
    }

    fn variable(&mut self, base: Term, variable: &'v Variable, old: bool) -> Result<Val, String> {
        let slot = self.terms().word(to_ubig(variable.slot));
        let slot = self.terms().bv_add(base, slot);
        self.stored(slot, variable.offset, &variable.kind, old)
    }

    fn stored(&mut self, slot: Term, offset: u8, name: &'v str, old: bool) -> Result<Val, String> {
        let layout = self.declared.layout.ok_or("there is no storage layout")?;
        let kind = layout.kind(name)?;
        if kind.encoding != "inplace" || kind.base.is_some() || kind.members.is_some() {
            return Ok(self.object(Object::Stored(slot, name, old)));
        }
        let (low, width) = (8 * u32::from(offset), 8 * kind.number_of_bytes.saturating_to::<u16>().max(1) as u32);
        let word = self.run.load(&self.world(old).storage, slot);
        let bits = (low + width <= 256)
            .then(|| self.terms().extract(word, low + width - 1, low))
            .ok_or("the storage layout is malformed")?;
        let scalar = match name.starts_with(USER_DEFINED).then(|| layout.underlying(kind, self.declared.abi)) {
            Some(None) => return Ok(self.in_any_reading(name, bits)),
            Some(underlying) => underlying,
            None => Scalar::parse(&kind.label),
        };
        Ok(match scalar {
            Some(Scalar::Bool) => Val::Bool(self.terms().is_set(bits)),
            Some(scalar @ (Scalar::Signed(_) | Scalar::Leading(_))) if scalar.width() == width => {
                let word = scalar.encode(self.terms(), bits);
                self.scalar(scalar, word)
            }
            _ => self.number(bits),
        })
    }

    /// The value of `bits` in the type `name`, which may be unsigned, signed or a `bytesN`. A replay cannot tell either.
    fn in_any_reading(&mut self, name: &str, bits: Term) -> Val {
        let terms = &mut self.run.terms;
        let choices = || ["a type is signed", "a type is a bytesN"].map(|label| terms.var(label, Sort::Bool));
        let [is_signed, is_leading] = *self.run.readings.entry(name.to_owned()).or_insert_with(choices);
        let leading = Scalar::Leading(terms.width(bits)).encode(terms, bits);
        let [leading, unsigned] = [leading, bits].map(|word| terms.unsigned(word));
        let otherwise = terms.ite(is_leading, leading, unsigned);
        let signed = terms.signed(bits);
        Val::Int(terms.ite(is_signed, signed, otherwise))
    }

    fn member(&mut self, slot: Term, name: &str, key: &Val, old: bool) -> Result<Val, String> {
        let layout = self.declared.layout.ok_or("there is no storage layout")?;
        let kind = layout.kind(name)?;
        if let (Some(members), Val::Str(text)) = (&kind.members, key) {
            let member = members.iter().find(|member| self.terms().text(&member.label) == *text);
            return self.variable(slot, member.ok_or_else(|| format!("`{}` has no such member", kind.label))?, old);
        }
        let index = key.integer(self.terms());
        let key = self.word(key)?;
        match (&kind.key, &kind.value, &kind.base) {
            (Some(key_kind), Some(value), _) if layout.kind(key_kind)?.encoding == "inplace" => {
                let label = &layout.kind(key_kind)?.label;
                if let (Some(scalar), Some(constant)) = (Scalar::parse(label), self.run.terms.known(key)) {
                    let bits = scalar.decode(self.terms(), key);
                    let word = scalar.encode(self.terms(), bits);
                    if self.run.terms.known(word) != Some(constant) && self.run.given.is_none() {
                        return Err(format!(
                            "{constant:#x} is no `{label}` as a word: a `bytesN` has its zeros behind it"
                        ));
                    }
                }
                let slot = self.run.hash(vec![key, slot]);
                self.stored(slot, 0, value, old)
            }
            (_, _, Some(element)) if layout.kind(element)?.number_of_bytes.saturating_to::<u64>() > 16 => {
                let slots = layout.kind(element)?.number_of_bytes.saturating_to::<u64>().div_ceil(32);
                let is_fixed = kind.encoding == "inplace";
                let start = if is_fixed { slot } else { self.run.hash(vec![slot]) };
                // A negative index counts from the end.
                let zero = self.terms().int(0);
                let is_negative = index.map_or(Terms::FALSE, |index| self.terms().lt(index, zero));
                let mut key = key;
                if !self.run.rules_out(Path::default(), is_negative) {
                    let length = match is_fixed {
                        true => self.terms().word(to_ubig(kind.number_of_bytes >> 5) / slots),
                        false => self.run.load(&self.world(old).storage, slot),
                    };
                    let from_end = self.terms().bv_add(key, length);
                    key = self.terms().ite(is_negative, from_end, key);
                }
                let slots = self.terms().word(slots);
                let offset = self.terms().bv_mul(key, slots);
                let slot = self.terms().bv_add(start, offset);
                self.stored(slot, 0, element, old)
            }
            _ => Err(format!("a condition cannot subscript `{}` like this", kind.label)),
        }
    }

    /// When a word that has one of these `types` can stand for `value`. A number that wraps is another number.
    fn fits(&mut self, value: &Val, types: &[Scalar], is_emitted: Term) -> Term {
        let terms = &mut self.run.terms;
        let Some(value) = value.integer(terms) else { return Terms::FALSE };
        let mut is_within = |is_signed: bool| {
            let low = if is_signed { -(IBig::ONE << 255) } else { IBig::ZERO };
            let [high, low] = [&low + (IBig::ONE << 256), low].map(|end| terms.int(end));
            let bounds = [terms.le(low, value), terms.lt(value, high)];
            terms.all(bounds)
        };
        let [as_unsigned, as_signed] = [false, true].map(&mut is_within);
        let is_signed = types.iter().any(|kind| matches!(kind, Scalar::Signed(_)));
        let is_full = types.iter().any(|kind| matches!(kind, Scalar::Unsigned(256) | Scalar::Leading(_)));
        if is_signed && is_full {
            let is_plain = terms.and(as_unsigned, as_signed);
            let is_either = terms.or(as_unsigned, as_signed);
            let is_ambiguous = terms.and_not(is_either, is_plain);
            let is_ambiguous = terms.and(is_emitted, is_ambiguous);
            let reason =
                Reason::unsupported("whether this argument of the event is signed depends on which are indexed");
            let path = self.path();
            self.run.cut_if(path, 0, is_ambiguous, reason.hint("Write `indexed` in the event's signature."));
            // This keeps a replay from settling it.
            let is_signed = self.terms().var("an event's argument is signed", Sort::Bool);
            return if is_ambiguous == Terms::FALSE {
                is_plain
            } else {
                self.terms().ite(is_signed, as_signed, as_unsigned)
            };
        }
        if is_signed { as_signed } else { as_unsigned }
    }

    /// Whether an event with this signature and these first arguments was emitted, its indexed ones first.
    fn emitted(&mut self, signature: &Val, args: &[Val]) -> Result<Val, String> {
        let end = self.end.ok_or("`emitted` belongs in `ensures`")?;
        let text = self.text(signature).ok_or("`emitted` starts with an event's signature")?;
        let named = Named::new(&text, self.declared.abi)?;
        let wanted = [Ok(self.terms().word(to_ubig(named.event.selector().into())))].into_iter();
        let wanted: Vec<Term> = wanted.chain(args.iter().map(|arg| self.word(arg))).collect::<Result<_, _>>()?;
        if end.is_reverted {
            return Ok(Val::Bool(Terms::FALSE));
        }
        // Unknown code that ran as the contract, or called it, may have emitted anything. In a replay it does not.
        let mut any = Terms::FALSE;
        if self.run.given.is_none() && end.state.marks.may_have_emitted != Terms::FALSE {
            let does_emit = self.terms().var("a callee has the event emitted", Sort::Bool);
            any = self.terms().and(end.state.marks.may_have_emitted, does_emit);
        }
        let is_own = |event: &&Emitted| event.emitter == Account::This && !event.topics.is_empty();
        for Emitted { emitter: _, topics, data } in end.state.world.events.iter().filter(is_own) {
            let mut all = Terms::TRUE;
            for (at, &wanted) in wanted.iter().enumerate() {
                let index = self.terms().word(32 * at.saturating_sub(topics.len()));
                let word = topics.get(at).copied().unwrap_or_else(|| self.run.read_slice(end.state.path, data, index));
                let mut is_same = self.terms().eq(word, wanted);
                if at >= topics.len() {
                    let is_there = self.terms().bv_ult(index, data.size);
                    is_same = self.terms().and(is_same, is_there);
                }
                all = self.terms().and(all, is_same);
            }
            for (at, arg) in args.iter().enumerate() {
                let fits = self.fits(arg, &named.possible_types(topics.len() - 1, at), all);
                all = self.terms().and(all, fits);
            }
            any = self.terms().or(any, all);
        }
        Ok(Val::Bool(any))
    }
}

impl Scope for View<'_, '_> {
    fn terms(&mut self) -> &mut Terms {
        &mut self.run.terms
    }

    fn budget(&self) -> Option<&Budget> {
        Some(&self.run.cx.budget)
    }

    fn name(&mut self, name: &str, old: bool) -> Result<Val, String> {
        let argument = self.argument(|_, known| known == name);
        if OF_CALL.contains(&name) {
            let (what, holder) = match (argument, self.state_variable(name, old)) {
                (Some(_), _) => ("parameter", "args"),
                (None, Some(_)) => ("state variable", "state"),
                (None, None) => return self.of_call(name, old),
            };
            return Err(format!(
                "`{name}` is also a {what}: write {holder}[\"{name}\"] for that, or call[\"{name}\"] for the call's"
            ));
        }
        if let Some(argument) = argument {
            return argument;
        }
        if name == "args" {
            return Ok(self.object(Object::Arguments));
        }
        if let Some(&(_, scalar)) = self.declared.for_any.iter().find(|declared| declared.0 == name) {
            let word = self.run.input(name, scalar.width());
            let bits = self.terms().resize_unsigned(word, scalar.width());
            let word = scalar.encode(self.terms(), bits);
            return Ok(self.scalar(scalar, word));
        }
        if let Some(variable) = self.state_variable(name, old) {
            return variable;
        }
        let word = match (name, ENVIRONMENT.iter().find(|known| known.1 == name)) {
            (_, Some(&(opcode, _, _))) => self.run.block(self.entry, opcode).ok_or("the block has no such part")?,
            (THIS, None) => self.run.this(),
            ("state", None) => return Ok(self.object(Object::State(old))),
            (CALL, None) => return Ok(self.object(Object::Call(old))),
            (_, None) => {
                let getter = self.view_function(name, 1).ok_or_else(|| format!("`{name}` is not defined"))?;
                return Ok(self.object(Object::Getter(getter, old)));
            }
        };
        Ok(self.number(word))
    }

    fn call(&mut self, Call { name, args, old, .. }: Call<'_>) -> Result<Val, String> {
        if let ("emitted", [signature, rest @ ..]) = (name, args) {
            return self.emitted(signature, rest);
        }
        let world = self.world(old);
        let (store, first, keys) = match (name, args) {
            ("storage", [slot]) => (&world.storage, slot, &[][..]),
            ("mapping", [slot, keys @ ..]) if !keys.is_empty() => (&world.storage, slot, keys),
            ("balance", [account]) => (&world.balances, account, &[][..]),
            _ => {
                let missing =
                    || format!("`{name}` is not a function of this spec, or not with {} arguments", args.len());
                return self.view(self.view_function(name, args.len()).ok_or_else(missing)?, args, old);
            }
        };
        let mut slot = self.word(first)?;
        for key in keys {
            let key = self.word(key)?;
            slot = self.run.hash(vec![key, slot]);
        }
        if self.run.terms.is_quantified(slot)
            || self.run.hashes.iter().flat_map(|hash| &hash.parts).any(|&part| self.run.terms.is_quantified(part))
        {
            return Err("a quantifier over storage needs a range of constant length: use `for_any`".to_owned());
        }
        self.run.check_reach(self.path(), slot);
        let word = self.run.load(store, slot);
        Ok(self.number(word))
    }

    fn index(&mut self, object: u32, key: &Val, _: bool) -> Result<Val, String> {
        if key.integer(self.terms()).is_some_and(|key| self.run.terms.is_quantified(key)) {
            return Err(
                "a quantifier over storage or calldata needs a short range: bound it in `requires`, or use `for_any`"
                    .to_owned(),
            );
        }
        match self.objects[object as usize].clone() {
            Object::Stored(slot, kind, old) => self.member(slot, kind, key, old),
            Object::Getter(function, old) => self.view(function, std::slice::from_ref(key), old),
            Object::State(old) => (self.text(key).and_then(|name| self.state_variable(&name, old)))
                .unwrap_or_else(|| Err("the storage layout has no such variable".to_owned())),
            Object::Call(old) => self.of_call(&self.text(key).ok_or("`call` takes a name in quotes")?, old),
            Object::Arguments => {
                let terms = &self.run.terms;
                let (name, position) = match key {
                    Val::Str(text) => (terms.value(*text).cloned(), None),
                    Val::Int(position) => (None, terms.as_int(*position).and_then(|at| usize::try_from(at).ok())),
                    _ => (None, None),
                };
                let is_it =
                    |at: usize, known: &str| position == Some(at) || name == Some(guard_smt::Value::text(known));
                self.argument(is_it).unwrap_or_else(|| Err("the function has no such parameter".to_owned()))
            }
            Object::Sequence(start, length, element) => {
                let terms = self.terms();
                let index = key.integer(terms).ok_or("an index must be an integer")?;
                let (count, zero, stride) =
                    (terms.unsigned(length), terms.int(0), terms.word(if element.is_some() { 32u8 } else { 1 }));
                let (is_negative, from_end) = (terms.lt(index, zero), terms.add(index, count));
                let index = terms.ite(is_negative, from_end, index);
                let is_within = [terms.le(zero, index), terms.lt(index, count)];
                let (is_within, index) = (terms.all(is_within), terms.wrap(index, 256));
                let offset = terms.bv_mul(index, stride);
                let offset = terms.bv_add(start, offset);
                let word = self.calldata(offset);
                let byte = self.terms().extract(word, 255, 248);
                let value = match element {
                    Some(scalar) => self.scalar(scalar, word),
                    None => self.number(byte),
                };
                Ok(Val::choose(self.terms(), is_within, value, Val::Missing))
            }
        }
    }

    fn length(&mut self, object: u32) -> Option<Term> {
        let length = match self.objects[object as usize] {
            Object::Sequence(_, length, _) => length,
            Object::Stored(slot, kind, old) if self.declared.layout?.kind(kind).ok()?.encoding == "dynamic_array" => {
                self.run.load(&self.world(old).storage, slot)
            }
            _ => return None,
        };
        Some(self.terms().unsigned(length))
    }

    fn sum(&mut self, object: u32) -> Option<Term> {
        let unsigned = |name: &str| Scalar::parse(name).filter(|_| name.starts_with("uint")).map(Scalar::width);
        let (family, old) = match self.objects[object as usize] {
            Object::Stored(slot, kind, old) => {
                let layout = self.declared.layout?;
                let mapping = layout.kind(kind).ok()?;
                let [key, value] = [&mapping.key, &mapping.value].map(|name| layout.kind(name.as_ref()?).ok());
                key.filter(|key| key.encoding == "inplace")?;
                (self.run.mapping_family(slot, unsigned(&value?.label)?), old)
            }
            Object::Getter(getter, old) => {
                let key = Scalar::parse(&getter.inputs.first()?.ty)?;
                (self.run.family_behind(getter, key, unsigned(&getter.outputs.first()?.ty)?)?, old)
            }
            Object::Arguments | Object::State(_) | Object::Call(_) | Object::Sequence(..) => return None,
        };
        Some(self.run.sum(&self.world(old).storage, &family))
    }

    fn rules_out(&mut self, condition: Term) -> bool {
        self.run.rules_out(Path::default(), condition)
    }
}
