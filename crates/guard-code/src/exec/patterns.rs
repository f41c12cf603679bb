//! `match`.

use guard_smt::Term;

use super::{Callable, Exec, Flow, Val};
use crate::logic::{FALSE, TRUE};
use crate::program::{Kind, Style};
use crate::syntax::{Case, Expr, Name, Pattern, deeper};

/// The names that a pattern binds once all of it has matched.
type Captures = Vec<(Name, Val)>;

impl Exec<'_> {
    pub(super) fn select(&mut self, subject: &Val, cases: &[Case]) -> Flow<()> {
        let Some((case, rest)) = cases.split_first() else { return Ok(()) };
        let mut captures = Vec::new();
        let matches = self.matches(&case.pattern, subject, &mut captures)?;
        let is_chosen = self.when(matches, |this| {
            captures.iter().try_for_each(|(name, value)| this.store(name, this.at.origin, value.clone()))?;
            case.guard.as_ref().map_or(Ok(TRUE), |guard| this.condition(guard))
        })?;
        let branch =
            |this: &mut Self, holds| if holds { this.block(&case.body) } else { deeper(|| this.select(subject, rest)) };
        self.fork(self.t.and(matches, is_chosen.unwrap_or(FALSE)), |this, holds| {
            branch(this, holds).map(|()| Val::None)
        })
        .map(drop)
    }

    /// Whether any of `count` attempts matches. Each is made only if the earlier ones fail.
    fn first_match(
        &mut self,
        count: usize,
        captures: &mut Captures,
        attempt: &mut dyn FnMut(&mut Self, usize, &mut Captures) -> Flow<Term>,
    ) -> Flow<Term> {
        let (t, mut found, mut earlier): (_, Captures, _) = (self.t, Vec::new(), FALSE);
        let matches = self.connected(count, false, &mut |this, at| {
            let mut own = Vec::new();
            let matches = attempt(this, at, &mut own)?;
            for (name, value) in own.into_iter().filter(|_| matches != FALSE) {
                match found.iter_mut().find(|known| known.0 == name) {
                    Some(known) => known.1 = known.1.merge(t, earlier, &value),
                    None => found.push((name, value)),
                }
            }
            earlier = t.or(earlier, matches);
            Ok(matches)
        })?;
        captures.extend(found);
        Ok(matches)
    }

    fn matches(&mut self, pattern: &Pattern, subject: &Val, captures: &mut Captures) -> Flow<Term> {
        match (pattern, subject) {
            (Pattern::Value(op, value), _) => self.eval(value).and_then(|value| self.compare(*op, subject, &value)),
            (Pattern::As(inner, name), _) => {
                captures.extend(name.clone().map(|name| (name, subject.clone())));
                inner.as_ref().map_or(Ok(TRUE), |inner| deeper(|| self.matches(inner, subject, captures)))
            }
            (Pattern::Star(name), _) => {
                captures.extend(name.clone().map(|name| (name, subject.clone())));
                Ok(TRUE)
            }
            (Pattern::Or(options), _) => self.first_match(options.len(), captures, &mut |this, at, own| {
                deeper(|| this.matches(&options[at], subject, own))
            }),
            (_, Val::Union(all)) => self.first_match(all.len(), captures, &mut |this, at, own| {
                let matches = this.when(all[at].0, |this| this.matches(pattern, &all[at].1, own))?;
                Ok(this.t.and(all[at].0, matches.unwrap_or(FALSE)))
            }),
            (_, Val::Opaque(what)) => self.unsupported(what),
            (_, Val::Standard(_)) => self.refuse_standard(subject).map(|()| FALSE),
            (Pattern::Sequence(_), Val::Range(_)) => self.unsupported("matching a range"),
            (Pattern::Sequence(parts), _) => {
                let Some(items) = self.items(subject) else { return Ok(FALSE) };
                let star = parts.iter().position(|part| matches!(part, Pattern::Star(_)));
                let fits = self.fits(items.len, parts.len(), star);
                self.parts_match(fits, &parts.iter().collect::<Vec<_>>(), captures, |this| {
                    Ok(this.unpacked(&items, parts.len(), star))
                })
            }
            (Pattern::Mapping(entries), _) => {
                let is_dict = self.kind(subject).is_some_and(Kind::is_dict);
                let Some(map) = self.entries(subject).filter(|_| is_dict) else { return Ok(FALSE) };
                let mut places = Vec::new();
                for (key, _) in entries {
                    places.push(self.eval(key).and_then(|key| self.key(&key)).map(|key| map.find(self.t, &key))?);
                }
                let (has_all, parts) =
                    (self.t.all(places.iter().map(|place| place.0)), entries.iter().map(|entry| &entry.1));
                self.parts_match(has_all, &parts.collect::<Vec<_>>(), captures, |this| {
                    Ok(places.iter().map(|place| map.values.get(this.t, place.1)).collect())
                })
            }
            (Pattern::Class(class, positional, named), _) => {
                self.class_matches(class, positional, named, subject, captures)
            }
        }
    }

    /// Whether `fits` holds and each of `parts` matches its value.
    fn parts_match(
        &mut self,
        fits: Term,
        parts: &[&Pattern],
        captures: &mut Captures,
        mut values: impl FnMut(&mut Self) -> Flow<Vec<Val>>,
    ) -> Flow<Term> {
        let all_match = self.when(fits, |this| {
            let values = values(this)?;
            this.connected(parts.len(), true, &mut |this, at| deeper(|| this.matches(parts[at], &values[at], captures)))
        })?;
        Ok(self.t.and(fits, all_match.unwrap_or(FALSE)))
    }

    fn class_matches(
        &mut self,
        class: &Expr,
        positional: &[Pattern],
        named: &[(Name, Pattern)],
        subject: &Val,
        captures: &mut Captures,
    ) -> Flow<Term> {
        let class = self.eval(class)?;
        let fields: Vec<Name> = match class.as_callable() {
            Some(Callable::Class(class)) if !matches!(class.style, Style::Data { is_keyword_only: true, .. }) => {
                class.fields.iter().map(|field| field.name.clone()).collect()
            }
            _ => Vec::new(),
        };
        let is_whole = matches!(class.as_callable(), Some(Callable::Path(path)) if !path.contains('.') && !matches!(path.as_str(), "object" | "range"))
            && positional.len() == 1;
        if (positional.len() > fields.len() && !is_whole)
            || named.iter().any(|(name, _)| !fields[positional.len().min(fields.len())..].contains(name))
        {
            return self.unsupported("this class pattern");
        }
        let fits = self.is_instance(subject, &class)?;
        let parts: Vec<&Pattern> = positional.iter().chain(named.iter().map(|part| &part.1)).collect();
        self.parts_match(fits, &parts, captures, |this| {
            let names = fields.iter().take(positional.len()).chain(named.iter().map(|part| &part.0));
            if is_whole { Ok(vec![subject.clone()]) } else { names.map(|name| this.attribute(subject, name)).collect() }
        })
    }
}
