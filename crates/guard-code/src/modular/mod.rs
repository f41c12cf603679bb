//! Checking a function on its own, where the executor cannot follow all that it uses.
//!
//! `declared` reads what the project and its packages declare. `run` passes over the function once for all arguments of
//! its types, and files each way in which it may crash or break a declaration. The pass is repeated until the types of its
//! variables and containers have settled, which makes them an inductive invariant of each loop.

mod callees;
mod declared;
mod run;
mod types;

use guard_core::{Context, Finding, Lines, Reason, Report, Span};
use guard_smt::{Effort, FrontEnd, Model, Terms};
use rustpython_ruff_python_ast::Stmt;
use rustpython_ruff_text_size::TextRange;

use self::callees::Callees;
use self::declared::{Scope, World, statements};
pub use self::declared::{returns, surely_binds};
use self::run::{Ledger, Plan, Promises, Run};
use self::types::{ClassId, FunctionId};
use crate::assumptions::Assumed;
use crate::logic::Logic;
use crate::program::Defined;
use crate::syntax::Tree;
use crate::{CodeCounterexample, CodeSpec, Source};

/// The most passes that are made for the types to settle.
const MOST_PASSES: usize = 16;

/// What a function may do.
struct Rules<'a> {
    /// There is none for a callee, in which no report names a place.
    tree: Option<&'a Tree>,
    /// The exceptions that the spec lets escape, and the names of those that the docstring does.
    allowed: Vec<ClassId>,
    documented: Vec<String>,
    allows_intended: bool,
    terminates: bool,
    postpones_annotations: bool,
}

impl Rules<'_> {
    fn is_for_callee(&self) -> bool {
        self.tree.is_none()
    }

    /// That the loop or the recursion at `range` ends.
    fn ending(&self, range: TextRange, on_line: fn(usize) -> Assumed) -> Assumed {
        self.tree.map_or(Assumed::CalleesEnd, |tree| on_line(Lines::new(&tree.code).span(range.into()).line))
    }
}

impl FrontEnd for &Rules<'_> {
    type Place = TextRange;
    type Breach = String;
    type Counterexample = CodeCounterexample;

    fn span(&self, place: &TextRange) -> Span {
        self.tree.map(|tree| tree.span(*place)).unwrap_or_default()
    }

    fn statement(&self, breach: &String, _: &TextRange) -> String {
        breach.clone()
    }

    fn replay(&mut self, _: &Terms, _: &Model) -> Option<(CodeCounterexample, Vec<Finding>)> {
        None
    }
}

/// The function in `block` whose name starts at byte `start` of the source.
fn find<'a>(world: &World<'a>, tree: &Tree, block: &'a [Stmt], scope: Scope<'a>, start: usize) -> Option<FunctionId> {
    let all = statements(block);
    all.iter().find_map(|stmt| match stmt {
        Stmt::FunctionDef(def) if tree.offset(def.name.range.start()) == start => {
            let namesakes =
                all.iter().filter_map(|it| it.as_function_def_stmt()).filter(|it| it.name.id == def.name.id);
            let namesakes: Vec<_> = namesakes.collect();
            // Of several definitions under conditions, any may be the one that counts.
            let is_sure = namesakes.len() == 1 || block.iter().any(|it| std::ptr::eq(it, *stmt));
            is_sure.then(|| world.function_of(scope, def, namesakes))
        }
        Stmt::ClassDef(class)
            if (tree.offset(class.range.start())..tree.offset(class.range.end())).contains(&start) =>
        {
            find(world, tree, &class.body, Scope { class: Some(world.class_of(World::MAIN, class)), ..scope }, start)
        }
        _ => None,
    })
}

/// A proof that `defined` does nothing that `spec`, which has no conditions, forbids, or else why there is none. It gives
/// nothing if the module is of a sort that is not checked in this way.
pub fn check(source: &Source, defined: &Defined, spec: &CodeSpec, cx: &Context) -> Option<Report<CodeCounterexample>> {
    let (tree, world) = (source.tree().ok()?, World::new(source, spec.modular)?);
    let module = world.module(World::MAIN);
    let scope = Scope::of(World::MAIN);
    let id = find(&world, tree, module.body, scope, defined.function.at.start as usize)
        .filter(|_| !module.facts.binds_any)?;
    let class = |name: &String| {
        let parsed = rustpython_ruff_python_parser::parse_expression(name).ok()?;
        Some(world.nominal(&world.annotated(parsed.expr(), scope))?.0)
    };
    let rules = Rules {
        tree: Some(tree),
        allowed: spec.raises.iter().filter_map(class).collect(),
        documented: if spec.all_raises { Vec::new() } else { defined.function.docstring.documented.clone() },
        allows_intended: !spec.all_raises,
        terminates: spec.terminates,
        postpones_annotations: source.module(cx.budget.watchdog()).ok()?.postpones_annotations,
    };
    let callees = Callees::new(id, spec.terminates, cx);
    Some(match settled(&world, id, &rules, &callees, || Terms::new(cx)) {
        Ok((t, mut ledger, _)) => {
            ledger.take_for_granted(Assumed::Imports);
            ledger.conclude_with(&mut t.terms_mut(), Effort::Quick, cx, &mut &rules)
        }
        Err(reason) => Report::unknown(reason.at(tree.span(world.function(id).def.name.range))),
    })
}

/// What is filed by the first pass over the function `id` that adds nothing to the plan.
fn settled<'a>(
    world: &World<'a>,
    id: FunctionId,
    rules: &Rules<'_>,
    callees: &Callees<'_>,
    terms: impl Fn() -> Terms,
) -> Result<(Logic, Ledger, Promises), Reason> {
    let mut plan = Plan::default();
    for _ in 0..MOST_PASSES {
        let t = Logic::new(terms());
        plan.has_grown = false;
        let (ledger, promises) = Run::new(&t, world, rules, callees, &mut plan).check(id)?;
        if world.is_exhausted() {
            return Err(Reason::bound("the declarations take too long to read"));
        }
        if !plan.has_grown {
            return Ok((t, ledger, promises));
        }
    }
    Err(Reason::bound("the types of the function's values do not settle"))
}
