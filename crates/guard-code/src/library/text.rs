//! The methods of strings.

use guard_smt::{Sort, Term};

use super::characters::{is_space, most_characters};
use super::substrings::{cut, has_part, strided};
use crate::exec::compare::plain;
use crate::exec::{Args, Exec, Flow, LONGEST, Order, Seq, Source, Stream, Val};
use crate::logic::{Aggregate, FALSE, TRUE};
use crate::syntax::lists;

impl Exec<'_> {
    /// `text * count`.
    pub fn repeated_text(&mut self, text: Term, count: Term) -> Flow<Term> {
        let len = self.len(&Val::Str(text))?;
        self.grant_room(len, count)?;
        let (t, count) = (self.t, self.t.natural(count));
        let most = t.most(count).filter(|&most| most <= if t.is_constant(count) { LONGEST } else { 256 });
        if let Some((codes, most)) = t.as_codes(text).zip(most).filter(|(codes, most)| codes.len() * most <= LONGEST) {
            self.tick_for(most)?;
            return Ok(t.substr(t.codes(&codes.repeat(most)), t.int(0), t.mul(count, t.int(codes.len()))));
        }

        let repeated = t.abstracted("a repeated string", &[text, count], Sort::Str, |of, all| {
            let (size, len) = (t.str_len(of[0]), t.str_len(all));
            let is_uniform = t.implies(t.eq(size, t.int(1)), t.every(len, |at| t.eq(t.char_at(all, at), of[0])));
            t.all([
                t.implies(t.is_positive(of[1]), t.and(t.prefix_of(of[0], all), t.suffix_of(of[0], all))),
                is_uniform,
            ])
        });
        self.assume(t.eq(t.str_len(repeated), t.mul(t.str_len(text), count))).map(|()| repeated)
    }

    /// `text` with `count` of `fill` before or after it, or around it.
    pub(super) fn padded(&mut self, text: Term, fill: Term, before: Term, after: Term) -> Flow<Term> {
        Ok(self
            .t
            .str_concat(self.t.str_concat(self.repeated_text(fill, before)?, text), self.repeated_text(fill, after)?))
    }

    fn stripped(&mut self, text: Term, name: &str, set: Option<Term>) -> Flow<Val> {
        let (t, len, most) = (self.t, self.t.str_len(text), most_characters(self.t, text));
        let is_kept = |at: Term| {
            t.not(set.map_or_else(|| t.is_space(t.code_at(text, at)), |set| has_part(t, set, t.char_at(text, at))))
        };
        let mut run = |is_wanted: bool, place: &dyn Fn(Term) -> Term| match is_wanted {
            true => self.first(len, most, |_, at| Ok(is_kept(place(at)))).map(|(found, at)| t.ite(found, at, len)),
            false => Ok(t.int(0)),
        };
        let (leading, trailing) =
            (run(name != "rstrip", &|at| at)?, run(name != "lstrip", &|at| t.sub(t.plus(len, -1), at))?);
        Ok(Val::Str(t.substr(text, leading, t.sub(t.sub(len, trailing), leading))))
    }

    fn words(&mut self, text: Term) -> Seq {
        let t = self.t;
        if let Some(codes) = t.as_codes(text) {
            return Seq::of_texts(t, codes.split(|&code| is_space(code)).filter(|word| !word.is_empty()));
        }
        let count = |text: Term| {
            t.abstracted("the number of words", &[text], Sort::Int, |of, count| {
                let is_blank = t.every(t.str_len(of[0]), |at| t.is_space(t.code_at(of[0], at)));
                t.and(
                    t.between(t.int(0), t.mul(count, t.int(2)), t.plus(t.str_len(of[0]), 1)),
                    t.eq(t.is_zero(count), is_blank),
                )
            })
        };
        Seq::build(t, t.natural(count(text)), None, |at| {
            Val::Str(t.abstracted("a word", &[text, at], Sort::Str, |of, word| {
                let is_solid = t.and_not(
                    t.every(t.str_len(word), |at| t.not(t.is_space(t.code_at(word, at)))),
                    t.contains(word, t.text(" ")),
                );
                let is_word =
                    t.all([t.between(t.int(1), t.str_len(word), t.str_len(of[0])), t.contains(of[0], word), is_solid]);
                t.implies(t.is_index(of[1], count(of[0])), is_word)
            }))
        })
    }

    fn pieces(&mut self, text: Term, separator: Term, most: Option<Term>, from_end: bool) -> Flow<Seq> {
        let t = self.t;
        self.raise_if(t.is_zero(t.str_len(separator)), "ValueError", "the separator is empty")?;
        let most = most.map_or(Some(-1), |most| t.as_i64(most)).map(|most| usize::try_from(most).unwrap_or(usize::MAX));
        match (t.as_codes(text).zip(t.as_codes(separator)), most) {
            (Some((text, separator)), Some(most)) if !from_end => Ok(Seq::of_texts(t, cut(&text, &separator, most))),
            (_, Some(most @ 0..8)) => {
                let (mut items, mut rest, mut goes_on) = (Seq::of(t, Vec::new()), text, TRUE);
                for _ in 0..most {
                    let (is_found, [before, _, after]) = self.parted(rest, separator, from_end);
                    let (piece, left) = if from_end { (after, before) } else { (before, after) };
                    items.push(t, goes_on, &Val::Str(piece));
                    (rest, goes_on) = (left, t.and(goes_on, is_found));
                }
                items.push(t, goes_on, &Val::Str(rest));
                Ok(if from_end { items.reversed(t) } else { items })
            }
            (_, Some(usize::MAX)) if from_end && t.as_i64(t.str_len(separator)) == Some(1) => {
                self.pieces(text, separator, None, false)
            }
            (None, Some(usize::MAX)) if !from_end => {
                Ok(Seq::build(t, t.plus(t.occurrences(text, separator), 1), None, |at| {
                    Val::Str(t.piece(text, separator, at))
                }))
            }
            _ => self.unsupported("such a split"),
        }
    }

    /// Whether `separator` occurs, and the three parts of `partition` or `rpartition`.
    fn parted(&self, text: Term, separator: Term, from_end: bool) -> (Term, [Term; 3]) {
        let (t, empty) = (self.t, self.t.text(""));
        let at = if from_end { t.last_index(text, separator) } else { t.index_of(text, separator, t.int(0)) };
        let parts =
            [t.substr(text, t.int(0), at), separator, t.substr(text, t.add(at, t.str_len(separator)), t.str_len(text))];
        let (is_found, otherwise) =
            (t.contains(text, separator), if from_end { [empty, empty, text] } else { [text, empty, empty] });
        (is_found, [0, 1, 2].map(|at| t.ite(is_found, parts[at], otherwise[at])))
    }

    fn joined(&mut self, separator: Term, items: &Val) -> Flow<Val> {
        let t = self.t;
        let items = match items {
            Val::Iter(source) if source.is_computed() => {
                match self.stream(source, Order::Matters, |_, item| Ok(item))? {
                    // With nothing between the items, one that is left out may as well be empty.
                    Stream::Many { count, var, keep, value: Val::Str(item) } if separator == t.text("") => {
                        Seq::rule(t.natural(count), var, Val::Str(t.ite(keep, item, separator)))
                    }
                    stream => stream.into_seq(t),
                }
            }
            _ => self.listed(items)?,
        };
        let items = Source::Items(Val::Tuple(items, None));
        let texts = self.stream(&items, Order::Matters, |this, item| {
            this.split_openly(&item, |this, item| match plain(t, item) {
                text @ Val::Str(_) => Ok(text),
                _ => this.raise("TypeError", "`join` needs strings"),
            })
        })?;
        let part = |is_first: Term, value: &Val| {
            t.str_concat(t.ite(is_first, t.text(""), separator), value.term().unwrap_or(separator))
        };
        Ok(Val::Str(match texts {
            Stream::Few(all)
                if let Some((separator, texts)) = t.as_codes(separator).zip(
                    all.iter()
                        .map(|(when, text)| t.as_codes(text.term().filter(|_| *when == TRUE)?))
                        .collect::<Option<Vec<_>>>(),
                ) =>
            {
                self.too_far_if(
                    t.bool(texts.iter().map(|text| text.len() + separator.len()).sum::<usize>() > LONGEST),
                )?;
                t.codes(&texts.join(&separator[..]))
            }
            Stream::Few(all) => all.iter().enumerate().fold(t.text(""), |text, (at, (when, value))| {
                t.str_concat(text, t.ite(*when, part(t.bool(at == 0), value), t.text("")))
            }),
            Stream::Many { count, var, value, .. } => {
                let (whole, item) = (
                    t.aggregate_of(Aggregate::Join, var, count, part(t.is_zero(var), &value)),
                    value.term().unwrap_or(separator),
                );
                let may_be_empty = t.op(item) == guard_smt::Op::Ite && t.args(item).contains(&separator);
                if t.as_i64(t.str_len(separator)) == Some(0) && !may_be_empty {
                    let are_characters = t.for_all(var, count, t.eq(t.str_len(item), t.int(1)));
                    let spells = t.and(
                        t.eq(t.str_len(whole), t.natural(count)),
                        t.for_all(var, count, t.eq(t.char_at(whole, var), item)),
                    );
                    self.assume(t.implies(are_characters, spells))?;
                }
                whole
            }
        }))
    }

    pub(super) fn text_method(&mut self, text: Term, name: &str, mut args: Args) -> Flow<Val> {
        match (name, args.positional.len()) {
            ("format", _) => return self.brace_format(text, args),
            ("split" | "rsplit", given @ 0..2) => {
                let named: Vec<Option<Val>> = ["sep", "maxsplit"][given..].iter().map(|name| args.take(name)).collect();
                let count = named.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
                args.positional.extend(named.into_iter().take(count).map(|arg| arg.unwrap_or(Val::None)));
            }
            ("splitlines", 0) => {
                let keeps_ends = args.take("keepends");
                args.positional.extend(keeps_ends);
            }
            _ => {}
        }
        if !args.keywords.is_empty() {
            return self.refuse_keywords(&Val::Str(text), lists("expandtabs replace rsplit split splitlines", name));
        }
        self.split_all(&args.positional, &mut |this, args| {
            this.on_text(text, name, &args.iter().map(|arg| plain(this.t, arg)).collect::<Vec<_>>())
        })
    }

    fn on_text(&mut self, text: Term, name: &str, args: &[Val]) -> Flow<Val> {
        let (t, len) = (self.t, self.t.str_len(text));
        let affix = |part: Term| {
            if name.contains("start") || name.contains("prefix") {
                t.prefix_of(part, text)
            } else {
                t.suffix_of(part, text)
            }
        };
        Ok(match (name, args) {
            (_, []) if let Some(holds) = self.classify(text, name) => Val::Bool(holds?),
            ("lower" | "upper" | "casefold" | "swapcase" | "capitalize" | "title", []) => {
                Val::Str(t.recased(name, text))
            }
            ("startswith" | "endswith", &[Val::Str(part)]) => Val::Bool(affix(part)),
            ("startswith" | "endswith", [Val::Tuple(parts, _)]) => {
                let matches = |this: &mut Self, at| {
                    this.text_method(text, name, [parts.get(t, at)].into()).map(|matches| matches.condition())
                };
                Val::Bool(self.first(parts.len, parts.most(), matches)?.0)
            }
            (
                "startswith" | "endswith" | "count" | "find" | "rfind" | "index" | "rindex",
                [part @ Val::Str(wanted), bounds @ ..],
            ) if (1..=2).contains(&bounds.len()) && !matches!((name, bounds), ("find" | "index", [Val::Int(_)])) => {
                self.unsupported_if(t.is_zero(t.str_len(*wanted)), "an empty string with these bounds")?;
                let stride = self.stride(len, &[bounds, &[Val::None, Val::None]].concat()[..3])?;
                match self.on_text(strided(t, text, &stride), name, std::slice::from_ref(part))? {
                    Val::Int(at) if name != "count" => Val::Int(t.ite(t.is_negative(at), at, t.add(stride.start, at))),
                    other => other,
                }
            }
            ("removeprefix" | "removesuffix", &[Val::Str(part)]) => {
                let start = if name == "removeprefix" { t.str_len(part) } else { t.int(0) };
                Val::Str(t.ite(affix(part), t.substr(text, start, t.sub(len, t.str_len(part))), text))
            }
            ("find" | "index" | "rfind" | "rindex", &[Val::Str(part)])
            | ("find" | "index", &[Val::Str(part), Val::Int(_)]) => {
                let start = args
                    .get(1)
                    .and_then(Val::term)
                    .map_or(t.int(0), |start| t.ite(t.is_negative(start), t.natural(t.add(start, len)), start));
                let at = if name.starts_with('r') { t.last_index(text, part) } else { t.index_of(text, part, start) };
                self.raise_if(
                    if name.ends_with("index") { t.is_negative(at) } else { FALSE },
                    "ValueError",
                    "the substring is not found",
                )?;
                Val::Int(at)
            }
            ("count", &[Val::Str(part)]) if t.as_i64(t.str_len(part)) == Some(1) && !t.is_constant(text) => self
                .total(&Source::Items(Val::Str(text)), Val::Int(t.int(0)), |this, c| {
                    this.equal(&c, &Val::Str(part)).map(Val::Bool)
                })?,
            ("count", &[Val::Str(part)]) => self.fork(t.is_zero(t.str_len(part)), |_, is_empty| {
                Ok(Val::Int(if is_empty { t.plus(len, 1) } else { t.occurrences(text, part) }))
            })?,
            ("replace", &[Val::Str(old), Val::Str(new), Val::Int(count)]) if t.as_i64(count) == Some(1) => {
                Val::Str(t.replace(text, old, new))
            }
            ("replace", &[Val::Str(old), Val::Str(new)]) => {
                self.fork(t.is_zero(t.str_len(old)), |this, is_empty| {
                    if !is_empty {
                        return Ok(Val::Str(t.replaced(text, old, new)));
                    }
                    let inner = this.joined(new, &Val::Str(text))?.term().unwrap_or(text);
                    Ok(Val::Str(t.ite(t.is_zero(len), new, t.str_concat(t.str_concat(new, inner), new))))
                })?
            }
            ("strip" | "lstrip" | "rstrip", [] | [Val::None | Val::Str(_)]) => {
                self.stripped(text, name, args.first().and_then(Val::term))?
            }
            ("split" | "rsplit", [] | [Val::None]) => {
                let words = self.words(text);
                self.list(words)
            }
            ("split" | "rsplit", &[Val::Str(separator)] | &[Val::Str(separator), Val::Int(_)]) => self
                .pieces(text, separator, args.get(1).and_then(Val::term), name == "rsplit")
                .map(|pieces| self.list(pieces))?,
            ("split", [Val::None, Val::Int(most)]) if t.as_i64(*most) == Some(1) => {
                let rest = self.stripped(text, "lstrip", None)?.term().unwrap_or(text);
                let (len, most) = (t.str_len(rest), most_characters(t, rest));
                let end = self
                    .first(len, most, |_, at| Ok(t.is_space(t.code_at(rest, at))))
                    .map(|(found, at)| t.ite(found, at, len))?;
                let after = self.stripped(t.substr(rest, end, len), "lstrip", None)?.term().unwrap_or(text);
                let mut items = Seq::of(t, Vec::new());
                for part in [t.substr(rest, t.int(0), end), after] {
                    items.push(t, t.is_positive(t.str_len(part)), &Val::Str(part));
                }
                self.list(items)
            }
            ("splitlines", []) => self.lines(text).map(|lines| self.list(lines))?,
            ("partition" | "rpartition", &[Val::Str(separator)]) => {
                self.raise_if(t.is_zero(t.str_len(separator)), "ValueError", "the separator is empty")?;
                Val::tuple(t, self.parted(text, separator, name == "rpartition").1.map(Val::Str).into())
            }
            ("join", [items]) => self.joined(text, items)?,
            ("zfill", &[Val::Int(width)]) => {
                self.grant_room(t.int(1), width)?;
                let sign = t.bool_to_int(t.in_ranges(t.code_at(text, t.int(0)), &[(43, 43), (45, 45)]));
                let digits = self.padded(t.substr(text, sign, len), t.text("0"), t.sub(width, len), t.int(0))?;
                Val::Str(t.str_concat(t.substr(text, t.int(0), sign), digits))
            }
            ("ljust" | "rjust" | "center", &[Val::Int(width)] | &[Val::Int(width), Val::Str(_)]) => {
                self.grant_room(t.int(1), width)?;
                let (fill, gap, two) = (
                    args.get(1).and_then(Val::term).unwrap_or_else(|| t.text(" ")),
                    t.natural(t.sub(width, len)),
                    t.int(2),
                );
                self.raise_if(t.ne(t.str_len(fill), t.int(1)), "TypeError", "the fill is not one character")?;
                let before = match name {
                    "ljust" => t.int(0),
                    "rjust" => gap,
                    _ => t.add(t.int_div(gap, two), t.min(t.modulo(gap, two), t.modulo(width, two))),
                };
                Val::Str(self.padded(text, fill, before, t.sub(gap, before))?)
            }
            (
                "startswith" | "endswith" | "find" | "index" | "count" | "replace" | "removeprefix" | "removesuffix"
                | "partition",
                [Val::None | Val::Int(_) | Val::Ref(_), ..],
            ) => {
                return self.raise("TypeError", "a string is needed");
            }
            _ => {
                let args = Args { positional: args.to_vec(), keywords: Vec::new() }.after([Val::Str(text)]);
                let stated = self.call_stated(&format!("further.str.{name}"), &args);
                return stated.unwrap_or_else(|| self.unsupported(format_args!("this call of `str.{name}`")));
            }
        })
    }

    fn lines(&mut self, text: Term) -> Flow<Seq> {
        let t = self.t;
        if let Some(codes) = t.as_codes(text) {
            let joined = cut(&codes, &[13, 10], usize::MAX).join(&10);
            let mut lines: Vec<&[u32]> =
                joined.split(|code| matches!(code, 10..=13 | 28..=30 | 0x85 | 0x2028 | 0x2029)).collect();
            lines.pop_if(|last| last.is_empty());
            return Ok(Seq::of_texts(t, lines));
        }
        let count = t.abstracted("the number of lines", &[text], Sort::Int, |of, count| {
            t.and(t.between(t.int(0), count, t.str_len(of[0])), t.eq(t.is_zero(count), t.is_zero(t.str_len(of[0]))))
        });
        Ok(Seq::build(t, t.natural(count), None, |at| {
            Val::Str(t.abstracted("a line", &[text, at], Sort::Str, |of, line| {
                t.and_not(t.le(t.str_len(line), t.str_len(of[0])), t.contains(line, t.text("\n")))
            }))
        }))
    }
}
