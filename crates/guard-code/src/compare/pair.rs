//! Proving that one function, or one value, is the same in two versions.

use std::collections::{BTreeMap, BTreeSet};

use guard_core::{Context, Reason, Report};
use rustpython_ruff_python_ast::visitor::Visitor;
use rustpython_ruff_python_ast::{self as py, Expr};

use super::loading::is_plain;
use crate::assumptions::Assumed;
use crate::events::lower::{self, parameters};
use crate::events::{Inlining, Kinds, Linker, Lockstep, Parting, Value};
use crate::project::{Broken, Id, Meaning, Mentions, Part, Place, Project, Sort, Use, is_same};
use crate::syntax::{Passing, lists};

/// How many states at one place the first attempt keeps apart, and how many the later ones do.
const HASTY: usize = 3;
const PATIENT: usize = 24;
/// Inlining multiplies paths, and where it helps it does so quickly. So it gets this much less of the steps.
const INLINED_SHARE: usize = 12;

/// What an attempt may rest on. Each is tried only if the one before fails, so that a proof assumes no more than it must.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Attempt {
    Strict,
    /// Helpers that only one side names are inlined, and rewrites may bring assumptions.
    Liberal,
    /// All helpers are inlined.
    Inlined,
    /// The old version's annotations are believed.
    Typed,
}

pub struct Same<'a> {
    pub report: Report<()>,
    /// What it takes to be the same in each version.
    pub uses: [BTreeSet<Use<'a>>; 2],
    /// Whether it covers every call, so that callers can rely on it.
    pub is_unconditional: bool,
}

/// Why two definitions are not proved the same.
pub enum Unproved {
    Parts(Parting),
    /// It would be the same, but for these changes.
    Depends(BTreeSet<usize>),
    Other(Reason),
}

pub struct Pair<'p, 'a> {
    pub projects: &'p [Project<'a>; 2],
    pub ids: [Id; 2],
    pub broken: &'p Broken<'a>,
    /// Annotations that override the old version's.
    pub types: &'p BTreeMap<String, String>,
    /// Whether the new version may return anything, and do anything once the old one has raised.
    pub only_crashes: bool,
}

/// Where the new version gets the value of a parameter.
enum Source {
    Old(usize),
    Default(Value),
}

fn other(message: impl Into<String>) -> Unproved {
    Unproved::Other(Reason::opaque(message))
}

impl<'a> Pair<'_, 'a> {
    pub fn prove(&self, cx: &Context) -> Result<Same<'a>, Unproved> {
        let written = [0, 1].map(|side| self.projects[side].uses(self.ids[side]).into_iter().collect());
        let reached = causes(self.projects, self.broken, &written);
        let has_changes = reached.iter().any(|&cause| self.broken.is_worth_inlining(cause));
        let mut first = None;
        for attempt in [Attempt::Strict, Attempt::Liberal, Attempt::Inlined, Attempt::Typed] {
            // The function's own text is tried first, and then with the bodies of the callees that differ.
            for inlines_changes in [false, true] {
                let is_known = matches!(first, Some(Unproved::Depends(_)));
                if if inlines_changes { !has_changes } else { is_known } {
                    continue;
                }
                match self.attempt(attempt, inlines_changes, cx) {
                    Ok(same) => return Ok(same),
                    Err(Unproved::Depends(all)) if !all.iter().all(|&cause| self.broken.is_worth_inlining(cause)) => {
                        return Err(Unproved::Depends(all));
                    }
                    Err(_) if is_known => {}
                    Err(doubt @ Unproved::Depends(_)) => first = Some(doubt),
                    Err(doubt) if attempt <= Attempt::Liberal => first = Some(doubt),
                    Err(_) => {}
                }
            }
            if attempt >= Attempt::Liberal && matches!(first, Some(Unproved::Depends(_))) {
                break;
            }
        }
        Err(first.unwrap_or_else(|| other("the two versions were not compared")))
    }

    fn attempt(&self, attempt: Attempt, inlines_changes: bool, cx: &Context) -> Result<Same<'a>, Unproved> {
        let pieces = [0, 1].map(|side| self.projects[side].piece(self.ids[side]).1);
        let words = pieces.map(|piece| {
            let mentions = piece.mentions();
            mentions.names.iter().copied().chain(mentions.attributes.iter().map(|it| it.1)).collect::<BTreeSet<_>>()
        });
        let shared = if attempt == Attempt::Liberal { &words[0] & &words[1] } else { BTreeSet::new() };
        let mut linkers = self.projects.each_ref().map(|project| Linker::new(project, Some(self.broken), cx));
        for linker in &mut linkers {
            linker.may_assume = attempt > Attempt::Strict;
            linker.inlining = if attempt > Attempt::Strict { Inlining::AllBut(&shared) } else { Inlining::None };
            linker.inlines_changes = inlines_changes;
            linker.is_loading = true;
        }
        let patience = if attempt == Attempt::Strict { HASTY } else { PATIENT };
        let mut lockstep = Lockstep::new(cx, attempt > Attempt::Strict, patience);
        if inlines_changes || attempt > Attempt::Liberal {
            lockstep.most_steps /= INLINED_SHARE;
        }
        let mut assumed = vec![Assumed::Introspection];
        let mut is_unconditional = true;
        let [a, b] = [0, 1].map(|side| (&pieces[side].context[..], self.projects[side].piece(self.ids[side]).0.tree));
        if !is_same(a, b) {
            return Err(other("the two versions stand under different conditions"));
        }
        match (pieces[0].sort, pieces[1].sort) {
            (Sort::Function(old), Sort::Function(new)) => {
                let sources = self.heads([old, new], &linkers, &mut lockstep, &mut assumed)?;
                let kinds = self.kinds(old, attempt == Attempt::Typed);
                if attempt == Attempt::Typed && kinds == self.kinds(old, false) {
                    return Err(other("there are no annotations"));
                }
                assumed.extend((attempt == Attempt::Typed).then_some(Assumed::Annotations));
                linkers.iter_mut().for_each(|linker| linker.is_loading = false);
                let codes =
                    [(0, old), (1, new)].map(|(side, def)| lower::function(&linkers[side], self.ids[side], def));
                let [a, b] = codes.each_ref().map(|code| &code.head);
                if (a.is_generator, a.is_async) != (b.is_generator, b.is_async) {
                    return Err(other("only one of the versions is a generator or a coroutine"));
                }
                is_unconditional = a.parameters == b.parameters && attempt != Attempt::Typed;
                let arguments = |symbol: &mut dyn FnMut(Kinds) -> Value| {
                    let old: Vec<Value> = kinds.into_iter().map(symbol).collect();
                    let value = |source| match source {
                        Source::Old(at) => old[at].clone(),
                        Source::Default(value) => value,
                    };
                    let new = sources.into_iter().map(value).collect();
                    [old, new]
                };
                // A decorator could raise on another result.
                let is_bare =
                    old.decorator_list.iter().all(|it| is_transparent(&self.projects[0], self.ids[0], &it.expression));
                let is_relied_on = pieces[0].is_relied_on(pieces[1]);
                lockstep.lenient = (self.only_crashes && is_bare).then(|| (codes[0].clone(), !is_relied_on));
                lockstep.relate(codes, arguments).map_err(Unproved::Parts)?;
            }
            (Sort::Value(old), Sort::Value(new)) if attempt <= Attempt::Liberal => {
                let rest =
                    [0, 1].map(|side| (&pieces[side].parts[1..], self.projects[side].piece(self.ids[side]).0.tree));
                if pieces[0].owner.is_some() && !is_same(rest[0], rest[1]) {
                    return Err(other("the annotation of a field has changed"));
                }
                self.values([old, new], &linkers, &mut lockstep)?;
                (0..2).for_each(|side| linkers[side].note(self.projects[side].implicit_uses(self.ids[side])));
            }
            (Sort::Other, Sort::Other)
                if let ([Part::Stmt(old)], [Part::Stmt(new)]) = (&pieces[0].parts[..], &pieces[1].parts[..])
                    && pieces[0].owner.is_none()
                    && attempt <= Attempt::Liberal =>
            {
                let codes = [(0, old), (1, new)].map(|(side, it)| lower::statement(&linkers[side], self.ids[side], it));
                (0..2).for_each(|side| linkers[side].note(self.projects[side].implicit_uses(self.ids[side])));
                lockstep.relate(codes, |_| Default::default()).map_err(Unproved::Parts)?;
            }
            _ => return Err(other("the statement has changed")),
        }

        if let Some(name) = lockstep.renamed.iter().find(|name| self.projects[1].may_pass(self.ids[1], name)) {
            return Err(other(format!("only the old version's lambda takes `{name}` by that keyword")));
        }
        assumed.extend((!lockstep.renamed.is_empty()).then_some(Assumed::ByPosition));
        assumed.extend(linkers.iter().flat_map(|linker| linker.assumed.take()).chain(lockstep.assumed.drain(..)));
        let uses = linkers.map(|linker| linker.uses.into_inner());
        let undecided = || other("the solver could not compare the two versions");
        let report = lockstep.conclude().map_err(|parting| parting.map_or_else(undecided, Unproved::Parts))?;
        let causes = causes(self.projects, self.broken, &uses);
        if !causes.is_empty() {
            return Err(Unproved::Depends(causes));
        }
        assumed.dedup();
        Ok(Same { report: report.assuming(assumed.into_iter().map(Into::into)), uses, is_unconditional })
    }

    fn is_same(&self, exprs: [&'a Expr; 2]) -> bool {
        let [old, new] = [0, 1].map(|side| self.projects[side].piece(self.ids[side]).0.tree);
        is_same((&[Part::Expr(exprs[0])], old), (&[Part::Expr(exprs[1])], new))
    }

    /// Relates two expressions that are worked out as their modules load.
    fn values(
        &self,
        exprs: [&'a Expr; 2],
        linkers: &[Linker<'_, 'a>; 2],
        lockstep: &mut Lockstep<'_>,
    ) -> Result<(), Unproved> {
        let is_in_class = self.projects[0].piece(self.ids[0]).1.owner.is_some();
        let is_function = self.projects[0].piece(self.ids[0]).1.function().is_some();
        if is_in_class && is_function && self.is_same(exprs) && self.ids[0].file == self.ids[1].file {
            let mut mentions = Mentions::default();
            mentions.visit_expr(exprs[0]);
            for (linker, id) in linkers.iter().zip(self.ids) {
                linker.note(linker.project.mentioned_uses(id, &mentions));
                linker.note(linker.project.sibling_uses(id, &mentions));
            }
            return Ok(());
        }
        let codes = [0, 1].map(|side| lower::value(&linkers[side], self.ids[side], exprs[side]));
        lockstep.relate(codes, |_| Default::default()).map_err(Unproved::Parts)
    }

    /// Shows that the new version takes each call of the old one in the same sense.
    fn heads(
        &self,
        defs: [&'a py::StmtFunctionDef; 2],
        linkers: &[Linker<'_, 'a>; 2],
        lockstep: &mut Lockstep<'_>,
        assumed: &mut Vec<Assumed>,
    ) -> Result<Vec<Source>, Unproved> {
        let [old, new] = defs;
        let contexts = [0, 1].map(|side| self.projects[side].piece(self.ids[side]));
        let generics =
            [0, 1].map(|side| defs[side].type_params.as_ref().map(|all| contexts[side].0.tree.text(all.range)));
        if contexts[0].1.owner.is_some() != contexts[1].1.owner.is_some() || generics[0] != generics[1] {
            return Err(other("the two versions are defined under different conditions"));
        }
        if old.decorator_list.len() != new.decorator_list.len() {
            return Err(other("the decorators have changed"));
        }
        for (a, b) in old.decorator_list.iter().zip(&new.decorator_list) {
            self.values([&a.expression, &b.expression], linkers, lockstep)?;
        }
        let (theirs, mine) = (parameters(&old.parameters), parameters(&new.parameters));
        let is_alike = |a: Option<&'a Expr>, b: Option<&'a Expr>| {
            a.zip(b).map_or(a.is_none() && b.is_none(), |(a, b)| self.is_same([a, b]))
        };
        let is_kept = theirs.len() == mine.len()
            && is_alike(old.returns.as_deref(), new.returns.as_deref())
            && theirs.iter().zip(&mine).all(|(a, b)| {
                (a.0, &a.1.name.id, a.2.is_some()) == (b.0, &b.1.name.id, b.2.is_some())
                    && is_alike(a.1.annotation(), b.1.annotation())
            });
        if !is_kept && let Some(reader) = signature_reader(&self.projects[0], self.ids[0], old) {
            return Err(other(format!("the signature has changed, and {reader} can read it")));
        }

        let is_open = theirs.iter().any(|it| matches!(it.0, Passing::Rest | Passing::Keywords));
        let mut sources = Vec::new();
        for (at, &(passing, parameter, default)) in mine.iter().enumerate() {
            let name = &parameter.name.id;
            let found = match passing {
                Passing::Keyword => theirs.iter().position(|it| it.0 == passing && it.1.name.id == *name),
                Passing::Rest | Passing::Keywords => theirs.iter().position(|it| it.0 == passing),
                Passing::Position | Passing::Either => theirs.get(at).filter(|it| it.0 == passing).map(|_| at),
            };
            let Some(found) = found else {
                let value = default.and_then(|it| lower::constant(&linkers[1], self.ids[1], it)).filter(|_| !is_open);
                let refusal = || other(format!("the new version takes `{name}` in a way that the old one does not"));
                sources.push(Source::Default(Value::Constant(value.ok_or_else(refusal)?)));
                continue;
            };
            let (_, former, former_default) = theirs[found];
            if passing == Passing::Either && former.name.id != *name {
                let is_reused = mine.iter().any(|it| it.1.name.id == former.name.id)
                    || self.projects[1].may_pass(self.ids[1], &former.name);
                if is_reused || former_default.is_some() || theirs.iter().any(|it| it.0 == Passing::Keywords) {
                    return Err(other(format!("only the old version takes `{}` by that keyword", former.name)));
                }
                assumed.push(Assumed::ByPosition);
            }
            match (former_default, default) {
                (Some(a), Some(b)) => self.values([a, b], linkers, lockstep)?,
                (Some(_), None) => return Err(other(format!("`{name}` has lost its default"))),
                (None, Some(gained)) if !is_plain(gained) => {
                    return Err(other(format!("`{name}` has gained a default that runs code")));
                }
                (None, _) => {}
            }
            sources.push(Source::Old(found));
        }
        let is_taken = |at| sources.iter().any(|source| matches!(*source, Source::Old(found) if found == at));
        match (0..theirs.len()).find(|&at| !is_taken(at)) {
            Some(lost) => {
                Err(other(format!("the new version does not take `{}` as the old one does", theirs[lost].1.name)))
            }
            None => Ok(sources),
        }
    }

    /// The types that each of the old version's parameters can have.
    fn kinds(&self, def: &'a py::StmtFunctionDef, believes_annotations: bool) -> Vec<Kinds> {
        let (project, id) = (&self.projects[0], self.ids[0]);
        let tree = project.piece(id).0.tree;
        let named = |text: &str| {
            let kinds = [("int", Kinds::INT), ("str", Kinds::STR), ("bool", Kinds::BOOL), ("list", Kinds::LIST)];
            let more = [("dict", Kinds::DICT), ("set", Kinds::SET), ("tuple", Kinds::TUPLE), ("None", Kinds::NONE)];
            let is_it = |name: &str| text == name || (text.starts_with(&format!("{name}[")) && is_one_subscript(text));
            let (name, kinds) = kinds.into_iter().chain(more).find(|known| is_it(known.0))?;
            let is_extended = (0..2).any(|side| self.projects[side].extends(self.ids[side].file, name));
            (name == "None" || (project.meaning(id.file, name) == Meaning::Builtin && !is_extended)).then_some(kinds)
        };
        let annotated = |parameter: &py::Parameter, default: Option<&Expr>| {
            let written = || parameter.annotation().map(|it| tree.text(rustpython_ruff_text_size::Ranged::range(it)));
            let text = self.types.get(parameter.name.as_str()).map(|text| text.trim()).or_else(written)?;
            let kinds = match text.strip_suffix(" | None") {
                Some(rest) => named(rest)? | Kinds::NONE,
                None => named(text)?,
            };
            Some(match default {
                None => kinds,
                Some(Expr::NoneLiteral(_)) => kinds | Kinds::NONE,
                Some(Expr::BooleanLiteral(_)) => kinds | Kinds::BOOL,
                Some(Expr::StringLiteral(_)) => kinds | Kinds::STR,
                Some(Expr::NumberLiteral(number)) if number.value.is_int() => kinds | Kinds::INT,
                Some(_) => return None,
            })
        };
        let is_bare = def.decorator_list.iter().all(|it| is_transparent(project, id, &it.expression));
        let of = |(passing, parameter, default)| match passing {
            Passing::Rest => Kinds::TUPLE,
            Passing::Keywords => Kinds::DICT,
            _ => annotated(parameter, default).filter(|_| believes_annotations && is_bare).unwrap_or(Kinds::ANY),
        };
        parameters(&def.parameters).into_iter().map(of).collect()
    }

    /// Why there is no proof, in words. `name` says what each change is called.
    pub fn explain(&self, doubt: &Unproved, name: impl Fn(usize) -> String) -> Reason {
        let own = Place { file: self.ids[1].file, range: self.projects[1].piece(self.ids[1]).1.range };
        let (reason, place) = match doubt {
            Unproved::Other(reason) => (reason.clone(), own),
            Unproved::Depends(causes) => {
                let names: BTreeSet<String> = causes.iter().map(|&cause| format!("`{}`", name(cause))).collect();
                let names = names.into_iter().take(5).collect::<Vec<_>>().join(", ");
                (Reason::opaque(format!("it depends on what is not proved the same: {names}")), own)
            }
            Unproved::Parts(Parting { places, reason }) => {
                let [old, new] = [0, 1].map(|side| self.projects[side].excerpt(places[side]));
                let line = self.projects[0].span(places[0]).line;
                let message =
                    format!("the new version comes to `{new}` where the old one comes to `{old}`, on line {line}");
                let parted = || Reason::opaque(format!("{message}, and these are not shown to do the same"));
                (reason.clone().unwrap_or_else(parted), if places[1].file == own.file { places[1] } else { own })
            }
        };
        reason.at(self.projects[1].span(place))
    }
}

/// Whether the bracket that opens first in `text` closes last.
fn is_one_subscript(text: &str) -> bool {
    let mut depth = 0;
    let closes = text.char_indices().find(|&(_, letter)| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ']' && depth == 0
    });
    closes.is_some_and(|(at, _)| at + 1 == text.len())
}

/// What may read the signature of the function `def`, which is the piece `id`.
pub fn signature_reader<'a>(project: &Project<'a>, id: Id, def: &'a py::StmtFunctionDef) -> Option<&'static str> {
    match def.decorator_list.iter().all(|it| is_transparent(project, id, &it.expression)) {
        true => project.is_handed_on(id).then_some("code that is given the function"),
        false => Some("a decorator"),
    }
}

/// Whether `decorator` neither reads the function's signature, nor does anything but bind it.
pub fn is_transparent<'a>(project: &Project<'a>, id: Id, decorator: &'a Expr) -> bool {
    match decorator {
        Expr::Name(name) => {
            lists("staticmethod classmethod property", &name.id)
                && project.meaning(id.file, &name.id) == Meaning::Builtin
        }
        Expr::Attribute(accessor) => {
            let (outline, piece) = project.piece(id);
            let is_property = |name: &'a py::ExprName| {
                let first = outline.binders(piece.owner, &name.id).first().filter(|&&first| first < id.piece);
                let getter = first.and_then(|&first| outline.pieces[first].function());
                getter.is_some_and(|def| matches!(&def.decorator_list[..], [only] if only.expression.is_name_expr() && is_transparent(project, id, &only.expression)))
            };
            lists("setter deleter", &accessor.attr) && accessor.value.as_name_expr().is_some_and(is_property)
        }
        _ => false,
    }
}

/// The changes that spoil any of these `uses`.
pub fn causes<'a>(projects: &[Project<'a>; 2], broken: &Broken<'a>, uses: &[BTreeSet<Use<'a>>; 2]) -> BTreeSet<usize> {
    projects.iter().zip(uses).flat_map(|(project, uses)| broken.causes(project, uses)).collect()
}
