//! Values as text and text as numbers: `str`, `repr`, f-strings, `format`, `%`, `int` and `float`.

use guard_smt::{Op, Sort, Term};

use super::characters::{Class, most_characters};
use super::spelling::{exact_repr, float_repr, grouped, read_float, read_integer};
use crate::assumptions::Assumed;
use crate::exec::{Args, Data, Exec, Flow, Seq, Val, field};
use crate::logic::{FALSE, Logic, TRUE};
use crate::program::{Kind, Style};
use crate::syntax::deeper;

pub(super) const FLOAT_AS_TEXT: &str = "a float as text";

/// A format specification.
#[derive(Default)]
struct Format {
    fill: Option<char>,
    align: Option<char>,
    sign: Option<char>,
    has_prefix: bool,
    width: usize,
    grouping: Option<char>,
    precision: Option<usize>,
    letter: Option<char>,
}

impl Format {
    fn parse(text: &str) -> Option<Self> {
        let (mut format, mut chars) = (Self::default(), text.chars().peekable());
        if text.chars().nth(1).is_some_and(|c| "<>^".contains(c)) {
            format.fill = chars.next();
        }
        let mut next = |among: &str| chars.next_if(|&c| among.contains(c));
        (format.align, format.sign, format.has_prefix) = (next("<>^"), next("+- "), next("#").is_some());
        if next("0").is_some() {
            (format.fill, format.align) = (format.fill.or(Some('0')), format.align.or(Some('=')));
        }
        let number =
            |next: &mut dyn FnMut(&str) -> Option<char>| std::iter::from_fn(|| next("0123456789")).collect::<String>();
        format.width = format!("0{}", number(&mut next)).parse().ok().filter(|&width| width <= 256)?;
        format.grouping = next(",_");
        if next(".").is_some() {
            format.precision = Some(number(&mut next).parse().ok().filter(|&precision| precision <= 256)?);
        }
        format.letter = next("sdbxXofeg%");
        let is_odd = format.grouping.is_some()
            && (format.align == Some('=') || !matches!(format.letter, None | Some('d' | 'f' | '%')));
        (chars.next().is_none() && !is_odd).then_some(format)
    }
}

impl Logic {
    /// Whether `text` is digits in `base`, after any sign. At `point` there may be something else, but not at the end.
    fn is_numeral(&self, text: Term, base: u32, point: Option<Term>) -> Term {
        let (t, len) = (self, self.str_len(text));
        let is_digit = |at: Term| match (t.code_at(text, at), base) {
            (code, ..10) => t.in_ranges(code, &[(48, 47 + base)]),
            (code, _) => t.or(
                t.is_in(Class::Decimal, code),
                t.in_ranges(code, &[(65, 54 + base), (97, 86 + base)][..if base > 10 { 2 } else { 0 }]),
            ),
        };
        let is_sign = t.in_ranges(t.code_at(text, t.int(0)), &[(43, 43), (45, 45)]);
        let fits =
            |at: Term| t.any([is_digit(at), t.and(t.is_zero(at), is_sign), t.any(point.map(|point| t.eq(at, point)))]);
        t.all([t.is_positive(len), is_digit(t.plus(len, -1)), t.every(len, fits)])
    }

    /// The digits of a natural number in a base other than ten.
    fn numeral(&self, number: Term, base: u32, is_upper: bool) -> Term {
        let t = self;
        let letters = if is_upper { (65, 70) } else { (97, 102) };
        let digits = &[(48, 47 + base.min(10)), letters][..if base > 10 { 2 } else { 1 }];
        t.abstracted(&format!("digits in base {base} from {}", letters.0), &[number], Sort::Str, |of, text| {
            let len = t.str_len(text);
            t.and(t.is_digit_count(len, of[0], base), t.every(len, |at| t.in_ranges(t.code_at(text, at), digits)))
        })
    }
}

impl Exec<'_> {
    pub(super) fn some_text(&self) -> Val {
        Val::Str(self.t.var("a value as text", Sort::Str))
    }

    /// A number's digits: `exact` if it is a constant, and else any that are not empty.
    fn spelled(&self, name: &str, number: Term, exact: Option<String>) -> Term {
        let t = self.t;
        exact.map_or_else(
            || t.abstracted(name, &[number], Sort::Str, |_, text| t.is_positive(t.str_len(text))),
            |text| t.text(&text),
        )
    }

    /// The decimal digits of an integer's magnitude.
    fn decimal_digits(&mut self, value: Term) -> Flow<Term> {
        let t = self.t;
        if t.range(value).signed_width().is_none_or(|width| width > 14_000) {
            self.unsupported_if(t.bool(t.is_constant(value)), "so long a number as text")?;
            self.ledger.take_for_granted(Assumed::DigitLimit);
        }
        Ok(t.str_from_int(t.abs(value)))
    }

    /// `str(value)` or `repr(value)`.
    pub fn shown(&mut self, value: &Val, is_repr: bool) -> Flow<Val> {
        self.shown_within(value, is_repr, 8)
    }

    fn shown_within(&mut self, value: &Val, is_repr: bool, depth: u32) -> Flow<Val> {
        let t = self.t;
        self.split_openly(value, |this, value| {
            if let Val::Standard(own) = value {
                return this.standard_text(own, is_repr);
            }
            let own = (!is_repr).then(|| this.special(value, "__str__", Args::default())).flatten();
            let is_exception = this.class_of(value).is_some_and(|class| class.style == Style::Exception);
            let inherited = |this: &mut Self| {
                (is_repr || !(is_exception || matches!(value, Val::Member(..))))
                    .then(|| this.special(value, "__repr__", Args::default()))
                    .flatten()
            };
            if let Some(text) = own.or_else(|| inherited(this)) {
                return this.split(&text?, |this, text| {
                    if matches!(text, Val::Str(_)) {
                        Ok(text.clone())
                    } else {
                        this.raise("TypeError", "a string is needed")
                    }
                });
            }
            Ok(Val::Str(match *value {
                Val::None => t.text("None"),
                Val::Bool(truth) => t.ite(truth, t.text("True"), t.text("False")),
                Val::Int(number) => {
                    this.tell_bools_apart();
                    t.str_concat(t.ite(t.is_negative(number), t.text("-"), t.text("")), this.decimal_digits(number)?)
                }
                Val::Float(number) => this.spelled(FLOAT_AS_TEXT, number, t.as_f64(number).map(float_repr)),
                Val::Str(text) if is_repr => {
                    this.spelled("repr", text, t.as_codes(text).and_then(|codes| exact_repr(&codes)))
                }
                Val::Str(text) => text,
                _ if depth == 0 => return this.unsupported("so deep a value as text"),
                _ => return deeper(|| this.shown_whole(value, is_repr, depth - 1)),
            }))
        })
    }

    /// The text of a container or an object. Its parts are always shown, since that may run the program's code.
    fn shown_whole(&mut self, value: &Val, is_repr: bool, depth: u32) -> Flow<Val> {
        let t = self.t;
        let data = if let Val::Ref(object) | Val::View(_, object) = value { Some(self.data(object)) } else { None };
        let parts = match (value, data) {
            (Val::Tuple(items, _), _) => vec![items.clone()],
            (_, Some(Data::Sequence(_, items))) => vec![items],
            (_, Some(Data::Map(_, map))) => vec![map.keys, map.values],
            (_, Some(Data::Object(class, fields))) => match field(&fields, "args") {
                Val::Tuple(args, _) if class.style == Style::Exception => {
                    let is_plain = !is_repr && class.lineage().all(|class| class.name != "KeyError");
                    match args.exactly(t) {
                        Some([message]) if is_plain => return self.shown_within(message, false, depth),
                        _ => vec![args.clone()],
                    }
                }
                _ => vec![Seq::of(t, class.fields.iter().map(|own| field(&fields, &own.name).clone()).collect())],
            },
            _ => Vec::new(),
        };
        let mut texts = Vec::new();
        for items in &parts {
            self.every(items.len, items.most(), |this, at| {
                this.shown_within(&items.get(t, at), true, depth).map(|text| texts.extend(text.term())).map(|()| TRUE)
            })?;
        }
        let brackets = match (value, parts.first().and_then(|items| items.exactly(t))) {
            (Val::Tuple(_, None), Some(items)) if items.len() == texts.len() => {
                ["(", if items.len() == 1 { ",)" } else { ")" }]
            }
            (_, Some(items)) if self.kind(value) == Some(Kind::List) && items.len() == texts.len() => ["[", "]"],
            _ => return Ok(self.some_text()),
        };
        let inner = texts
            .into_iter()
            .reduce(|all, text| t.str_concat(t.str_concat(all, t.text(", ")), text))
            .unwrap_or_else(|| t.text(""));
        Ok(Val::Str(t.str_concat(t.str_concat(t.text(brackets[0]), inner), t.text(brackets[1]))))
    }

    /// `format(value, format)`.
    pub fn formatted(&mut self, value: &Val, format: &Val) -> Flow<Val> {
        let written = if let Val::Str(format) = format { self.t.as_string(*format) } else { None };
        if written.as_deref() == Some("") {
            return self.shown(value, false);
        }
        let parsed = written.as_deref().and_then(Format::parse);
        self.split_openly(value, |this, value| match (value, &parsed) {
            (Val::Standard(own), _) => this.standard_method(own, "__format__", [format.clone()].into()),
            (_, Some(parsed)) => this.laid_out(value, parsed).map(Val::Str),
            (_, None) => this.sized_format(value, format).map(Val::Str),
        })
    }

    /// `format(value, format)`, where the width or the precision is a number that is not a constant.
    fn sized_format(&mut self, value: &Val, format: &Val) -> Flow<Term> {
        let (t, mut written) = (self.t, String::new());
        let (Val::Str(format), Some(shown)) = (format, value.term()) else { return self.unsupported("this format") };
        let pieces = t.pieces_of(*format);
        let mut fits = TRUE;
        for &piece in &pieces {
            let follows_digit = written.ends_with(|c: char| c.is_ascii_digit()) && !written.ends_with('0');
            match (t.as_string(piece), t.op(piece), &t.args(piece)[..]) {
                (Some(text), ..)
                    if !(written.ends_with('7') && text.starts_with(|c: char| "0123456789<>^=".contains(c))) =>
                {
                    written += &text
                }
                (None, Op::Ite, &[is_negative, _, none]) if none == t.text("") => fits = t.and_not(fits, is_negative),
                // Whether Python takes the format does not depend on the number.
                (None, Op::StrFromInt, &[size]) if !follows_digit => {
                    fits = t.and(fits, t.between(t.int(0), size, t.int(1 << 20)));
                    written.push('7');
                }
                _ => return self.unsupported("this format"),
            }
        }
        let Some(parsed) = Format::parse(&written) else { return self.unsupported("this format") };
        self.unsupported_if(t.not(fits), "a width or a precision that is negative or huge")?;
        self.laid_out(value, &parsed)?;
        Ok(t.abstracted("a value in a format", &[shown, *format], Sort::Str, |_, _| TRUE))
    }

    fn laid_out(&mut self, value: &Val, format: &Format) -> Flow<Term> {
        let (t, empty) = (self.t, self.t.text(""));
        let group =
            |digits: String| format.grouping.map_or_else(|| digits.clone(), |separator| grouped(&digits, separator));
        let name = format!("a number in the format {:?}", (format.letter, format.precision, format.grouping));
        let (is_negative, digits) = match (value, value.integer(t), format.letter, format.precision) {
            (&Val::Str(text), _, None | Some('s'), _)
                if format.sign.or(format.grouping).is_none() && !format.has_prefix && format.align != Some('=') =>
            {
                (FALSE, format.precision.map_or(text, |most| t.substr(text, t.int(0), t.int(most))))
            }
            (_, Some(number), None | Some('d'), None) if format.grouping.is_none() => {
                (t.is_negative(number), self.decimal_digits(number)?)
            }
            (_, Some(number), None | Some('d' | 'b' | 'o' | 'x' | 'X'), None) => {
                let (size, base) = (
                    t.abs(number),
                    [('b', 2), ('o', 8), ('x', 16), ('X', 16)]
                        .iter()
                        .find(|known| Some(known.0) == format.letter)
                        .map_or(10, |known| known.1),
                );
                if base == 10 {
                    self.decimal_digits(number)?;
                }
                let exact = t.as_int(size).map(|size| group(size.in_radix(base).to_string()));
                let digits = (format.grouping.is_none() && exact.is_none())
                    .then(|| t.numeral(size, base as u32, format.letter == Some('X')));
                (
                    t.is_negative(number),
                    digits.unwrap_or_else(|| {
                        self.spelled(
                            &name,
                            size,
                            exact.map(|text| if format.letter == Some('X') { text.to_uppercase() } else { text }),
                        )
                    }),
                )
            }
            (Val::Float(_) | Val::Int(_) | Val::Bool(_), _, Some(letter @ ('f' | '%')), precision)
                if !format.has_prefix =>
            {
                let (number, precision) = (self.float_of(value)?, precision.unwrap_or(6));
                let (scale, unit) = if letter == '%' { (100.0, "%") } else { (1.0, "") };
                let exact = t
                    .as_f64(number)
                    .map(|number| group(format!("{:.precision$}", number.abs() * scale).to_lowercase()) + unit);
                (
                    if self.is_real { t.is_negative(number) } else { t.fp_is_negative(number) },
                    self.spelled(&name, number, exact),
                )
            }
            (Val::Float(_), _, None | Some('e' | 'g'), _) | (Val::Int(_), _, Some('e' | 'g'), _)
                if !format.has_prefix =>
            {
                let number = self.float_of(value)?;
                (
                    if self.is_real { t.is_negative(number) } else { t.fp_is_negative(number) },
                    self.spelled(&name, number, None),
                )
            }
            (Val::Float(_), _, Some('d' | 'b' | 'o' | 'x' | 'X' | 's'), _)
            | (Val::Str(_), _, Some('d' | 'f' | '%' | 'x'), _)
            | (Val::Int(_), _, Some('s'), _) => {
                return self.raise("ValueError", "the format does not suit the value");
            }
            (Val::None, ..) => return self.raise("TypeError", "the value takes no format"),
            _ => return self.unsupported("this format"),
        };
        let positive = format.sign.filter(|&sign| sign != '-').map_or(empty, |sign| t.codes(&[sign.into()]));
        let prefix = format
            .letter
            .filter(|letter| format.has_prefix && *letter != 'd')
            .map_or(empty, |letter| t.codes(&['0'.into(), letter.into()]));
        let lead = t.str_concat(t.ite(is_negative, t.text("-"), positive), prefix);
        if format.width == 0 {
            return Ok(t.str_concat(lead, digits));
        }
        let (fill, zero) = (t.codes(&[format.fill.unwrap_or(' ').into()]), t.int(0));
        let gap = t.natural(t.sub(t.int(format.width), t.add(t.str_len(lead), t.str_len(digits))));
        let gap = t.min(gap, t.int(format.width));
        let before = match format.align.unwrap_or(if matches!(value, Val::Str(_)) { '<' } else { '>' }) {
            '=' => return Ok(t.str_concat(lead, self.padded(digits, fill, gap, zero)?)),
            '<' => zero,
            '>' => gap,
            _ => t.int_div(gap, t.int(2)),
        };
        self.padded(t.str_concat(lead, digits), fill, before, t.sub(gap, before))
    }

    /// `template.format(...)`.
    pub(super) fn brace_format(&mut self, template: Term, args: Args) -> Flow<Val> {
        let t = self.t;
        let Some(template) = t.as_string(template) else {
            return self.unsupported("a template that is not a constant");
        };
        let (mut rest, mut text, mut counted, mut is_numbered) = (&template[..], t.text(""), 0, false);
        while let Some(at) = rest.find(['{', '}']) {
            text = t.str_concat(text, t.text(&rest[..at]));
            if rest[at + 1..].starts_with(&rest[at..=at]) {
                (text, rest) = (t.str_concat(text, t.text(&rest[at..=at])), &rest[at + 2..]);
                continue;
            }
            let Some((inner, after)) = rest[at..].strip_prefix('{').and_then(|open| open.split_once('}')) else {
                return self.raise("ValueError", "a brace in the template has no partner");
            };
            let (name, format) = inner.split_once(':').unwrap_or((inner, ""));
            let (name, conversion) = name.split_once('!').map_or((name, None), |(name, it)| (name, Some(it)));
            let is_plain = !format.contains('{') && matches!(conversion, None | Some("r" | "s"));
            self.unsupported_if(t.bool(!is_plain), "this template")?;
            (counted, is_numbered) =
                (counted + usize::from(name.is_empty()), is_numbered || name.starts_with(|c: char| c.is_ascii_digit()));
            let value = match if name.is_empty() { Ok(counted - 1) } else { name.parse::<usize>() } {
                _ if (is_numbered && counted > 0) || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
                    return self.unsupported("this template");
                }
                Ok(place) => args
                    .positional
                    .get(place)
                    .cloned()
                    .map_or_else(|| self.raise("IndexError", "the template needs more arguments"), Ok)?,
                Err(_) => args
                    .clone()
                    .take(name)
                    .map_or_else(|| self.raise("KeyError", "the template names a missing argument"), Ok)?,
            };
            let value = conversion.map_or_else(|| Ok(value.clone()), |letter| self.shown(&value, letter == "r"))?;
            let piece = self.formatted(&value, &Val::Str(t.text(format)))?;
            (text, rest) = (t.str_concat(text, piece.term().unwrap_or(text)), after);
        }
        Ok(Val::Str(t.str_concat(text, t.text(rest))))
    }

    /// `template % values`.
    pub(super) fn percent_format(&mut self, template: &Val, values: &Val) -> Flow<Val> {
        let t = self.t;
        let Some(template) = template.term().and_then(|template| t.as_string(template)) else {
            return self.unsupported("a template that is not a constant");
        };
        self.split_openly(values, |this, values| {
            let values = match values {
                Val::Tuple(items, _) => items.exactly(t).map(<[Val]>::to_vec),
                _ => (!matches!(values, Val::Ref(_) | Val::Range(_) | Val::Standard(_))
                    || template.replace("%%", "").contains('%'))
                .then(|| vec![values.clone()]),
            };
            let Some(mut values) = values.map(Vec::into_iter) else {
                return this.unsupported("formatting these values");
            };
            let (mut rest, mut text) = (&template[..], t.text(""));
            while let Some((before, after)) = rest.split_once('%') {
                let (align, after) = after.strip_prefix('-').map_or((">", after), |after| ("<", after));
                let end = after.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(after.len());
                let (size, letter) = (&after[..end], after[end..].chars().next());
                let mut next = |this: &mut Self| {
                    values.next().map_or_else(|| this.raise("TypeError", "the template needs more arguments"), Ok)
                };
                let piece = match letter {
                    _ if align == "<" && !matches!(letter, Some('s' | 'r')) => {
                        return this.unsupported("this template");
                    }
                    Some('%') if size.is_empty() => Val::Str(t.text("%")),
                    Some(letter @ ('s' | 'r')) if !size.starts_with('0') => {
                        let shown = next(this).and_then(|value| this.shown(&value, letter == 'r'))?;
                        this.formatted(&shown, &Val::Str(t.text(&format!("{align}{size}"))))?
                    }
                    Some(letter @ ('d' | 'x' | 'f')) => match next(this)? {
                        value @ (Val::Int(_) | Val::Bool(_)) => {
                            this.formatted(&value, &Val::Str(t.text(&format!("{size}{letter}"))))?
                        }
                        value @ Val::Float(_) if letter == 'f' => {
                            this.formatted(&value, &Val::Str(t.text(&format!("{size}f"))))?
                        }
                        Val::None | Val::Str(_) => return this.raise("TypeError", "a number is needed"),
                        _ => return this.unsupported("formatting this value"),
                    },
                    _ => return this.unsupported("this template"),
                };
                (text, rest) =
                    (t.str_concat(t.str_concat(text, t.text(before)), piece.term().unwrap_or(text)), &after[end + 1..]);
            }
            this.raise_if(t.bool(values.next().is_some()), "TypeError", "the template needs fewer arguments")?;
            Ok(Val::Str(t.str_concat(text, t.text(rest))))
        })
    }

    /// `int(text, base)`.
    pub(super) fn parse_integer(&mut self, text: Term, base: Term) -> Flow<Term> {
        let t = self.t;
        let Some(base @ 2..=36) = t.as_i64(base) else { return self.unsupported("this base") };
        let (is_valid, value) = match t.as_codes(text).and_then(|codes| read_integer(&codes, base as u32)) {
            Some(exact) => (t.bool(exact.is_some()), t.int(exact.unwrap_or_default())),
            None if base == 10 && most_characters(t, text) == Some(1) => {
                let code = t.code(text);
                let foreign =
                    t.modulo(t.abstracted("the value of a digit", &[code], Sort::Int, |_, _| TRUE), t.int(10));
                (t.is_in(Class::Decimal, code), t.ite(t.lt(code, t.int(128)), t.plus(code, -48), foreign))
            }
            None => {
                self.ledger.take_for_granted(Assumed::DigitLimit);
                let plainly = |text: Term| if base == 10 { t.str_to_int(text) } else { t.int(-1) };
                let negated = |text: Term| {
                    t.ite(t.prefix_of(t.text("-"), text), plainly(t.substr(text, t.int(1), t.str_len(text))), t.int(-1))
                };
                let value = t.abstracted(&format!("int in base {base}"), &[text], Sort::Int, |of, value| {
                    let by_form = [(plainly(of[0]), value), (negated(of[0]), t.neg(value))]
                        .map(|(known, value)| t.or(t.is_negative(known), t.eq(value, known)));
                    let is_short = |digits: usize| {
                        let limit = t.int(guard_smt::IBig::from(base).pow(digits));
                        t.implies(t.le(t.str_len(of[0]), t.int(digits)), t.lt(t.abs(value), limit))
                    };
                    let sign = t.implies(t.is_negative(value), t.contains(of[0], t.text("-")));
                    t.all([1, 2, 3, 4, 5, 6, 8].map(is_short).into_iter().chain(by_form).chain([sign]))
                });
                let is_valid = t.abstracted(
                    &format!("whether a text is an int in base {base}"),
                    &[text],
                    Sort::Bool,
                    |of, is_valid| {
                        let (len, are_digits) = (t.str_len(of[0]), t.is_numeral(of[0], base as u32, None));
                        let is_plain =
                            t.any([are_digits, t.le(t.int(0), plainly(of[0])), t.le(t.int(0), negated(of[0]))]);
                        t.and(t.implies(is_plain, is_valid), t.implies(is_valid, t.is_positive(len)))
                    },
                );
                (is_valid, value)
            }
        };
        self.raise_if(t.not(is_valid), "ValueError", "the text is not an integer").map(|()| value)
    }

    /// `float(text)`.
    pub(super) fn parse_float(&mut self, text: Term) -> Flow<Term> {
        let (t, cause) = (self.t, "the text is not a number");
        match t.as_codes(text).and_then(|codes| read_float(&codes)) {
            Some(Some(value)) => self.float(value),
            Some(None) => self.raise("ValueError", cause),
            None => {
                let is_valid = t.abstracted("whether a text is a float", &[text], Sort::Bool, |of, is_valid| {
                    let is_plain = t.is_numeral(of[0], 10, Some(t.index_of(of[0], t.text("."), t.int(0))));
                    t.ite(is_valid, t.is_positive(t.str_len(of[0])), t.not(is_plain))
                });
                self.raise_if(t.not(is_valid), "ValueError", cause)?;
                Ok(t.abstracted(
                    "float of a text",
                    &[text],
                    if self.is_real { Sort::Real } else { Sort::Float },
                    |_, _| TRUE,
                ))
            }
        }
    }
}
