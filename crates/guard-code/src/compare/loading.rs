//! Whether a module does the same as it loads, in two versions.

use std::collections::BTreeSet;
use std::slice;

use guard_core::Context;
use guard_smt::Terms;
use rustpython_ruff_python_ast::visitor::Visitor;
use rustpython_ruff_python_ast::{self as py, CmpOp, Expr};

use super::pair::{is_transparent, signature_reader};
use crate::Source;
use crate::exec::load;
use crate::program::{Program, Provenance, is_builtin, provenance, separate_modules};
use crate::project::{
    File, Id, Import, Meaning, Mentions, Part, Piece, Project, Sort, head_mentions, is_literal, is_special,
};
use crate::syntax::{Origin, lists};

/// Imports are followed this far to see that they do nothing, so that a cycle ends.
const DEEPEST: usize = 4;

/// Whether `piece` runs only when its module is the script.
pub fn is_script(piece: &Piece<'_>) -> bool {
    let [Part::Word("if"), Part::Expr(Expr::Compare(test)), rest @ ..] = &piece.context[..] else {
        return matches!(piece.sort, Sort::Other)
            && matches!(&piece.parts[..], [Part::Word("if"), Part::Expr(Expr::Compare(test))] if is_main(test));
    };
    is_main(test) && !matches!(rest, [Part::Word("else"), ..])
}

fn is_main(test: &py::ExprCompare) -> bool {
    test.left.as_name_expr().is_some_and(|name| name.id == "__name__")
        && *test.ops == [CmpOp::Eq]
        && matches!(&*test.comparators, [Expr::StringLiteral(name)] if name.value.to_str() == "__main__")
}

/// Whether working out `expr` runs no code.
pub fn is_plain(expr: &Expr) -> bool {
    match expr {
        Expr::Name(_) => true,
        Expr::Tuple(py::ExprTuple { elts, .. }) | Expr::List(py::ExprList { elts, .. }) => elts.iter().all(is_plain),
        Expr::Set(set) => set.iter().all(is_literal),
        Expr::Dict(dict) => dict.iter().all(|item| item.key.as_ref().is_some_and(is_literal) && is_plain(&item.value)),
        _ => is_literal(expr),
    }
}

/// Whether `expr` only spells a type.
fn is_type(expr: &Expr) -> bool {
    match expr {
        Expr::Attribute(attribute) => is_type(&attribute.value),
        Expr::Subscript(generic) => is_type(&generic.value) && is_type(&generic.slice),
        Expr::BinOp(union) => {
            let sides = [&union.left, &union.right];
            union.op == py::Operator::BitOr && sides.iter().all(|side| is_type(side) && !side.is_string_literal_expr())
        }
        Expr::Tuple(py::ExprTuple { elts, .. }) | Expr::List(py::ExprList { elts, .. }) => elts.iter().all(is_type),
        _ => is_plain(expr),
    }
}

pub fn has_plain_annotations(project: &Project<'_>, id: Id) -> bool {
    let (outline, piece) = project.piece(id);
    let Some(def) = piece.function().filter(|_| !outline.postpones_annotations) else { return true };
    def.parameters.iter().filter_map(|it| it.annotation()).chain(def.returns.as_deref()).all(is_type)
}

/// Whether the piece `id` does nothing but bind its name.
pub fn is_inert(project: &Project<'_>, id: Id) -> bool {
    is_inert_within(project, id, DEEPEST)
}

fn is_inert_within<'a>(project: &Project<'a>, id: Id, depth: usize) -> bool {
    let (outline, piece) = project.piece(id);
    match piece.sort {
        Sort::Function(def) => {
            def.decorator_list.iter().all(|decorator| is_transparent(project, id, &decorator.expression))
                && def.parameters.iter().filter_map(|parameter| parameter.default()).all(is_plain)
                && has_plain_annotations(project, id)
        }
        Sort::Class(class) => {
            let is_builtin = |base: &'a Expr| {
                base.as_name_expr().is_some_and(|it| project.meaning(id.file, &it.id) == Meaning::Builtin)
            };
            class.decorator_list.is_empty() && class.keywords().is_empty() && class.bases().iter().all(is_builtin)
        }
        Sort::Value(value) => {
            is_plain(value) && piece.parts[1..].iter().all(|part| matches!(part, Part::Expr(it) if is_type(it)))
        }
        Sort::Import(import) => match project.locate(id.file, import.level, import.module) {
            Some(from) => {
                let is_there = |name| project.outline(from).is_some_and(|it| !it.binders(None, name).is_empty());
                let is_idle = |file: File| {
                    let is_inert = |piece| is_inert_within(project, Id { file, piece }, depth - 1);
                    depth > 0 && project.outline(file).is_some_and(|it| (0..it.pieces.len()).all(is_inert))
                };
                match import.member {
                    Some(name) if !is_there(name) => project.submodule(id.file, import).is_some_and(is_idle),
                    _ => is_idle(from),
                }
            }
            None => {
                import.level == 0
                    && is_standard(import)
                    && (import.module != "__future__" || outline.postpones_annotations)
            }
        },
        Sort::Other => false,
    }
}

pub fn is_standard(import: Import<'_>) -> bool {
    let path = import.member.map_or_else(|| import.module.to_owned(), |member| format!("{}.{member}", import.module));
    provenance(&path) == Provenance::Standard && !lists("this antigravity", import.module)
}

/// Whether the piece `id` imports from a module that `other`, the other version, has loaded anyway.
pub fn is_loaded_anyway<'a>(project: &Project<'a>, id: Id, other: &Project<'a>) -> bool {
    let Sort::Import(import) = project.piece(id).1.sort else { return false };
    let is_alike = |piece: &Piece<'a>| {
        piece.context.is_empty()
            && matches!(piece.sort, Sort::Import(it) if (it.level, it.module) == (import.level, import.module))
    };
    let is_there = match (project.locate(id.file, import.level, import.module), import.member) {
        (Some(from), Some(name)) => project.outline(from).is_some_and(|it| !it.binders(None, name).is_empty()),
        (None, Some(name)) => provenance(&format!("{}.{name}", import.module)) != Provenance::Missing,
        (_, None) => true,
    };
    is_there && other.outline(id.file).is_some_and(|outline| outline.pieces.iter().any(is_alike))
}

/// Whether the piece `id` loads a submodule that `other`, the other version, reads as an attribute and does not load.
pub fn is_missed<'a>(project: &Project<'a>, id: Id, other: &Project<'a>) -> bool {
    let (Sort::Import(import), Some(theirs)) = (project.piece(id).1.sort, other.outline(id.file)) else { return false };
    let whole = |it: Import<'_>| format!("{}.{}.", it.module, it.member.unwrap_or_default());
    let path = whole(import);
    let is_missed = |module: &str| {
        let Some((_, last)) = module.rsplit_once('.') else { return false };
        let loads_it = |piece: &Piece<'a>| matches!(piece.sort, Sort::Import(it) if it.level == import.level && whole(it).starts_with(&format!("{module}.")));
        (separate_modules(module).last() == Some(module) || project.locate(id.file, import.level, module).is_some())
            && theirs.mentions.attributes.iter().any(|it| it.1 == last)
            && !theirs.pieces.iter().any(loads_it)
    };
    path.match_indices('.').map(|(end, _)| &path[..end]).any(is_missed)
}

/// Whether the piece `id`, which is new, changes what its module or its class gave for some name.
pub fn displaces<'a>(project: &Project<'a>, id: Id) -> bool {
    let (outline, piece) = project.piece(id);
    let is_bound_again = |name: &&'a str| {
        let earlier = outline.binders(piece.owner, name).iter().filter(|&&at| at < id.piece);
        let mut earlier = earlier.map(|&at| &outline.pieces[at]);
        outline.sole_binder(piece.owner, name) != Some(id.piece) && earlier.any(|it| is_other_thing(it, piece))
    };
    let has_fallback = !outline.binders(piece.owner, "__getattr__").is_empty() && piece.owner.is_some();
    has_fallback || piece.binds.iter().any(|name| is_bound_again(name) || lists("__all__ __getattr__ __dir__", name))
}

/// Whether two pieces that bind one name may give it different values.
fn is_other_thing(a: &Piece<'_>, b: &Piece<'_>) -> bool {
    !matches!((a.sort, b.sort), (Sort::Import(a), Sort::Import(b)) if a == b)
}

/// Whether code may tell where the piece `id` stands among the others, though all that it does is to bind a name.
pub fn is_place_felt<'a>(project: &Project<'a>, id: Id) -> bool {
    let (outline, piece) = project.piece(id);
    let is_in_try = piece.context.iter().any(|part| matches!(part, Part::Word(word) if !lists("if else", word)));
    let is_listed = ["vars", "globals"].iter().any(|it| outline.mentions.names.contains(it))
        || outline.mentions.attributes.iter().any(|it| it.1 == "__dict__");
    let is_watched =
        |owner: usize| matches!(outline.pieces[owner].sort, Sort::Class(class) if !class.keywords().is_empty());
    let has_meanings = |name: &&'a str| {
        let in_class = piece.owner.map_or(0, |_| outline.binders(piece.owner, name).len());
        in_class + outline.binders(None, name).len() + usize::from(is_builtin(name)) > 1
    };
    let is_read_in_time = running(piece, !outline.postpones_annotations).names.iter().any(has_meanings);
    is_in_try
        || is_listed
        || is_read_in_time
        || piece.binds.iter().any(has_meanings)
        || piece.owner.is_some_and(is_watched)
}

/// Whether code may tell that the annotations of the piece `id` are kept as strings.
pub fn shows_annotations(project: &Project<'_>, id: Id) -> bool {
    let piece = project.piece(id).1;
    let Some(def) = piece.function() else {
        return piece.mentions().has_annotation
            || (piece.owner.is_some() && matches!((piece.sort, &piece.parts[..]), (Sort::Value(_), [_, _])));
    };
    let has_inner =
        def.body.iter().any(|it| !it.is_ann_assign_stmt() && Mentions::of(slice::from_ref(it)).has_annotation);
    piece.mentions().has_annotation
        && (has_inner || !has_plain_annotations(project, id) || signature_reader(project, id, def).is_some())
}

/// What is mentioned by the part of `piece` that runs as its module loads.
pub fn running<'a>(piece: &Piece<'a>, with_annotations: bool) -> Mentions<'a> {
    let mut found = Mentions::default();
    match piece.function() {
        Some(def) if with_annotations => return head_mentions(def),
        Some(def) => {
            def.decorator_list.iter().for_each(|decorator| found.visit_decorator(decorator));
            def.parameters.iter().filter_map(|it| it.default()).for_each(|default| found.visit_expr(default));
        }
        None => piece.parts.iter().for_each(|part| part.visit(&mut found)),
    }
    found
}

/// Each name that may be read before it is bound, as `file` loads.
pub fn unbound_names<'a>(project: &Project<'a>, file: File) -> BTreeSet<&'a str> {
    let mut found = BTreeSet::new();
    let Some(outline) = project.outline(file) else { return found };
    for (at, piece) in outline.pieces.iter().enumerate().filter(|(_, piece)| !is_script(piece)) {
        let mentions = running(piece, !outline.postpones_annotations);
        let mut outermost = at;
        while let Some(owner) = outline.pieces[outermost].owner {
            outermost = owner;
        }
        let is_early = |name: &&'a str| {
            let is_bound = |owner, before| outline.binders(owner, name).first().is_some_and(|&first| first < before);
            !(is_bound(piece.owner, at) || is_bound(None, outermost) || is_builtin(name) || is_special(name))
        };
        found.extend(mentions.names.iter().copied().filter(is_early));
        if !is_inert(project, Id { file, piece: at }) {
            let later = project.reach(file, &mentions).into_iter().filter(|id| id.file == file && id.piece > at);
            found.extend(
                later.map(|id| &outline.pieces[id.piece]).filter(|it| it.owner.is_none()).flat_map(|it| &it.binds),
            );
        }
    }
    found
}

/// Whether the typed executor can run the top level of `source` to its end.
pub fn loads(source: &Source, cx: &Context) -> bool {
    source.module(cx.budget.watchdog()).is_ok_and(|module| {
        load(&Program::new(module, None), Origin::Artifact, Terms::uncertified(cx), &cx.budget).is_ok()
    })
}
