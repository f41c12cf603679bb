//! A module as a flat list of pieces, each of which is compared on its own.

use std::cell::OnceCell;
use std::slice;

use rustc_hash::FxHashMap;
use rustpython_ruff_python_ast::comparable::{ComparableExpr, ComparableStmt};
use rustpython_ruff_python_ast::visitor::Visitor;
use rustpython_ruff_python_ast::{self as py, Expr, Stmt};
use rustpython_ruff_text_size::{Ranged, TextRange};

use super::mentions::{Bindings, Import, Mentions, imports};
use crate::syntax::Tree;

/// Some of the syntax of a piece.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Word(&'a str),
    Expr(&'a Expr),
    Stmt(&'a Stmt),
}

impl<'a> Part<'a> {
    pub fn visit(self, visitor: &mut impl Visitor<'a>) {
        match self {
            Self::Word(_) => {}
            Self::Expr(expr) => visitor.visit_expr(expr),
            Self::Stmt(stmt) => visitor.visit_stmt(stmt),
        }
    }
}

/// Whether two lists of parts differ in nothing but layout and comments.
pub fn is_same((left, left_tree): (&[Part<'_>], &Tree), (right, right_tree): (&[Part<'_>], &Tree)) -> bool {
    // The parser reads every lone surrogate as the same character.
    let is_exact = |text: &str| !["\\ud", "\\uD", "\\U0000"].iter().any(|escape| text.contains(escape));
    let compare = |a: TextRange, b: TextRange, is_alike: &dyn Fn() -> bool| {
        let (a, b) = (left_tree.text(a), right_tree.text(b));
        (a == b || (is_exact(a) && is_exact(b))) && is_alike()
    };
    let is_same_part = |pair: (&Part<'_>, &Part<'_>)| match pair {
        (Part::Word(a), Part::Word(b)) => a == b,
        (&Part::Expr(a), &Part::Expr(b)) => {
            compare(a.range(), b.range(), &|| ComparableExpr::from(a) == ComparableExpr::from(b))
        }
        (&Part::Stmt(a), &Part::Stmt(b)) => {
            compare(a.range(), b.range(), &|| ComparableStmt::from(a) == ComparableStmt::from(b))
        }
        (Part::Word(_) | Part::Expr(_) | Part::Stmt(_), _) => false,
    };
    left.len() == right.len() && left.iter().zip(right).all(is_same_part)
}

#[derive(Clone, Copy)]
pub enum Sort<'a> {
    Function(&'a py::StmtFunctionDef),
    /// The head of a class. Its members are pieces of their own.
    Class(&'a py::StmtClassDef),
    Import(Import<'a>),
    /// The value that is assigned to one name.
    Value(&'a Expr),
    Other,
}

pub struct Piece<'a> {
    pub sort: Sort<'a>,
    /// The piece that heads its class.
    pub owner: Option<usize>,
    /// The arms of `if` and `try` in which it stands.
    pub context: Vec<Part<'a>>,
    pub parts: Vec<Part<'a>>,
    pub binds: Vec<&'a str>,
    /// What a report calls it, which no other piece that binds a name is called.
    pub name: String,
    pub range: TextRange,
    mentions: OnceCell<Mentions<'a>>,
}

impl<'a> Piece<'a> {
    pub fn function(&self) -> Option<&'a py::StmtFunctionDef> {
        if let Sort::Function(def) = self.sort { Some(def) } else { None }
    }

    /// Whether other code may raise on account of what `new`, a later version of this function, returns or leaves out.
    /// Python checks the result of a special method, and the other methods read what this one stores.
    pub fn is_relied_on(&self, new: &Self) -> bool {
        let [old, new] = [self, new].map(Self::mentions);
        let is_checked = self.binds.iter().any(|name| super::is_special(name));
        is_checked || !old.stored.is_subset(&new.stored) || !old.globals.is_subset(&new.globals)
    }

    pub fn mentions(&self) -> &Mentions<'a> {
        self.mentions.get_or_init(|| {
            let mut found = Mentions::default();
            self.context.iter().chain(&self.parts).for_each(|part| part.visit(&mut found));
            if let Sort::Import(import) = self.sort {
                found.imports.push(import);
            }
            found
        })
    }
}

pub struct Outline<'a> {
    pub tree: &'a Tree,
    pub pieces: Vec<Piece<'a>>,
    /// Those of the whole module.
    pub mentions: Mentions<'a>,
    /// Whether code may bind names that it does not spell.
    pub is_dynamic: bool,
    /// Whether some function may read the variables of its caller.
    pub exposes_variables: bool,
    pub postpones_annotations: bool,
    binders: FxHashMap<(Option<usize>, &'a str), Vec<usize>>,
    /// How many pieces have each name.
    counts: FxHashMap<String, usize>,
}

impl<'a> Outline<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        let mentions = Mentions::of(&tree.body);
        let is_postponing = |import: &Import<'_>| (import.module, import.member) == ("__future__", Some("annotations"));
        let mut outline = Self {
            tree,
            pieces: Vec::new(),
            is_dynamic: mentions.binds_any_name,
            exposes_variables: mentions.exposes_variables(),
            postpones_annotations: mentions.imports.iter().any(is_postponing),
            mentions,
            binders: FxHashMap::default(),
            counts: FxHashMap::default(),
        };
        outline.read(&tree.body, None, &[]);
        let mut loose = outline.pieces.iter().filter(|piece| matches!(piece.sort, Sort::Value(_) | Sort::Other));
        let is_dynamic = loose.any(|piece| !piece.mentions().prying.is_empty());
        outline.is_dynamic |= is_dynamic;
        outline
    }

    /// The pieces that bind `name` in the class that `owner` heads, or else in the module.
    pub fn binders(&self, owner: Option<usize>, name: &'a str) -> &[usize] {
        self.binders.get(&(owner, name)).map_or(&[], Vec::as_slice)
    }

    /// The one piece that binds `name` there, if it does so whenever the module is loaded.
    pub fn sole_binder(&self, owner: Option<usize>, name: &'a str) -> Option<usize> {
        let (&last, earlier) = self.binders(owner, name).split_last()?;
        let is_plain =
            |&at: &usize| matches!(self.pieces[at].sort, Sort::Import(Import { member: None, is_aliased: false, .. }));
        let is_sole = earlier.is_empty() || (is_plain(&last) && earlier.iter().all(is_plain));
        (is_sole && self.pieces[last].context.is_empty()).then_some(last)
    }

    /// Whether `piece` can reach, by any name or attribute, code of this module that reads its caller's variables.
    pub fn is_exposed(&self, piece: &Piece<'a>) -> bool {
        let mut open: Vec<&Piece<'a>> = self.exposes_variables.then_some(piece).into_iter().collect();
        let mut unseen: Vec<&Piece<'a>> = if open.is_empty() { Vec::new() } else { self.pieces.iter().collect() };
        while let Some(mentions) = open.pop().map(Piece::mentions) {
            if mentions.exposes_variables() {
                return true;
            }
            let is_named =
                |name: &&str| mentions.names.contains(name) || mentions.attributes.iter().any(|it| it.1 == *name);
            let is_reached = |other: &mut &Piece<'a>| {
                other.binds.iter().any(|name| is_named(name) || (super::is_special(name) && *name != "__init__"))
                    || self.class_of(other).is_some_and(|class| is_named(&class))
            };
            open.extend(unseen.extract_if(.., is_reached));
        }
        false
    }

    /// Whether some string in the module may be just `word`.
    pub fn quotes(&self, word: &str) -> bool {
        ['"', '\''].iter().any(|quote| self.tree.code.contains(&format!("{quote}{word}{quote}")))
    }

    /// Whether it may assign the attribute `name` through `setattr`.
    pub fn may_set(&self, name: &str) -> bool {
        self.mentions.names.contains("setattr") && self.quotes(name)
    }

    /// The name of the class that holds `piece`.
    pub fn class_of(&self, piece: &Piece<'a>) -> Option<&'a str> {
        piece.owner.map(|owner| self.pieces[owner].binds[0])
    }

    fn read(&mut self, body: &'a [Stmt], owner: Option<usize>, context: &[Part<'a>]) {
        for stmt in body {
            self.statement(stmt, owner, context);
        }
    }

    fn statement(&mut self, stmt: &'a Stmt, owner: Option<usize>, context: &[Part<'a>]) {
        let tree = self.tree;
        let mut add = |sort, parts, binds, range| {
            let (name, mentions) = (String::new(), OnceCell::new());
            self.add(Piece { sort, owner, context: context.to_vec(), parts, binds, name, range, mentions })
        };
        let whole = vec![Part::Stmt(stmt)];
        match stmt {
            Stmt::Pass(_) => {}
            Stmt::Expr(only) if only.value.is_string_literal_expr() || only.value.is_ellipsis_literal_expr() => {}
            Stmt::FunctionDef(def) => drop(add(Sort::Function(def), whole, vec![&def.name], def.name.range)),
            Stmt::ClassDef(class) => {
                let mut parts: Vec<_> = class.decorator_list.iter().map(|it| Part::Expr(&it.expression)).collect();
                parts.push(Part::Word(&class.name));
                parts.extend(class.type_params.as_ref().map(|params| Part::Word(tree.text(params.range))));
                parts.extend(class.bases().iter().map(Part::Expr));
                for keyword in class.keywords() {
                    parts.extend([Part::Word(keyword.arg.as_deref().unwrap_or("**")), Part::Expr(&keyword.value)]);
                }
                let head = add(Sort::Class(class), parts, vec![&class.name], class.name.range);
                self.read(&class.body, Some(head), &[]);
            }
            Stmt::Import(_) | Stmt::ImportFrom(_) => {
                for import in imports(stmt) {
                    let dots = &"................"[..(import.level as usize).min(16)];
                    let form = if import.is_aliased && import.member.is_none() { "as" } else { "" };
                    let parts = [dots, import.module, import.member.unwrap_or_default(), form].map(Part::Word);
                    add(Sort::Import(import), parts.to_vec(), vec![import.name], stmt.range());
                }
            }
            Stmt::Assign(py::StmtAssign { targets, value, .. }) if let [Expr::Name(name)] = &targets[..] => {
                add(Sort::Value(value), vec![Part::Expr(value)], vec![&name.id], stmt.range());
            }
            Stmt::AnnAssign(py::StmtAnnAssign { target, annotation, value: Some(value), .. })
                if let Expr::Name(name) = &**target =>
            {
                let parts = vec![Part::Expr(value), Part::Expr(annotation)];
                add(Sort::Value(value), parts, vec![&name.id], stmt.range());
            }
            Stmt::If(branch) => {
                let mut inner = [context, &[Part::Word("if"), Part::Expr(&branch.test)]].concat();
                add(Sort::Other, inner.clone(), Vec::new(), branch.test.range());
                self.read(&branch.body, owner, &inner);
                for clause in &branch.elif_else_clauses {
                    inner.push(Part::Word("else"));
                    inner.extend(clause.test.as_ref().map(Part::Expr));
                    self.arm(&clause.body, owner, &inner, clause.range);
                }
            }
            Stmt::Try(attempt) if !attempt.is_star && attempt.handlers.iter().all(binds_nothing) => {
                let inner = |word| [context, &[Part::Word(word)]].concat();
                self.arm(&attempt.body, owner, &inner("try"), attempt.range);
                for py::ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
                    let mut inner = inner("except");
                    inner.extend(handler.type_.as_deref().map(Part::Expr));
                    self.arm(&handler.body, owner, &inner, handler.range);
                }
                self.read(&attempt.orelse, owner, &inner("otherwise"));
                self.read(&attempt.finalbody, owner, &inner("finally"));
            }
            _ => {
                let binds = Bindings::of(slice::from_ref(stmt)).bound.into_iter().collect();
                add(Sort::Other, whole, binds, stmt.range());
            }
        }
    }

    /// A piece for the start of an arm, and then its body.
    fn arm(&mut self, body: &'a [Stmt], owner: Option<usize>, context: &[Part<'a>], range: TextRange) {
        let (binds, name, mentions) = (Vec::new(), String::new(), OnceCell::new());
        let (sort, parts) = (Sort::Other, context.to_vec());
        self.add(Piece { sort, owner, context: context.to_vec(), parts, binds, name, range, mentions });
        self.read(body, owner, context);
    }

    fn add(&mut self, mut piece: Piece<'a>) -> usize {
        // A `:=` in a test, a default or a value binds a name too.
        for part in &piece.parts {
            let mut found = Bindings::default();
            part.visit(&mut found);
            let further: Vec<_> = found.bound.into_iter().filter(|name| !piece.binds.contains(name)).collect();
            self.is_dynamic |= !further.is_empty();
            piece.binds.extend(further);
        }
        let at = self.pieces.len();
        piece.binds.iter().for_each(|name| self.binders.entry((piece.owner, name)).or_default().push(at));

        let prefix = piece.owner.map_or_else(String::new, |owner| format!("{}.", self.pieces[owner].name));
        piece.name = prefix + &piece.binds.join(", ");
        let accessor = piece.function().and_then(|def| def.decorator_list.first()?.expression.as_attribute_expr());
        if let Some(accessor) = accessor.filter(|it| matches!(it.attr.as_str(), "setter" | "deleter")) {
            piece.name = format!("{}.{}", piece.name, accessor.attr);
        }
        if let Sort::Import(Import { module, member: None | Some("*"), .. }) = piece.sort {
            piece.name = if module == piece.name { piece.name } else { format!("{} ({module})", piece.name) };
        }
        let count = self.counts.entry(piece.name.clone()).or_default();
        *count += 1;
        if *count > 1 && !piece.binds.is_empty() {
            piece.name = format!("{}#{count}", piece.name);
        }
        self.pieces.push(piece);
        at
    }
}

fn binds_nothing(py::ExceptHandler::ExceptHandler(handler): &py::ExceptHandler) -> bool {
    handler.name.is_none()
}

/// Whether `expr` is an immutable value that is worked out without running any code, and without fail.
pub fn is_literal(expr: &Expr) -> bool {
    fn is_integer(expr: &Expr) -> bool {
        match expr {
            Expr::NumberLiteral(number) => number.value.is_int(),
            Expr::BinOp(py::ExprBinOp {
                left,
                op: py::Operator::Add | py::Operator::Sub | py::Operator::Mult,
                right,
                ..
            }) => is_integer(left) && is_integer(right),
            _ => false,
        }
    }
    match expr {
        Expr::UnaryOp(unary) => unary.op == py::UnaryOp::USub && unary.operand.is_number_literal_expr(),
        Expr::Tuple(tuple) => tuple.iter().all(is_literal),
        _ => expr.is_literal_expr() || is_integer(expr),
    }
}
