//! Which definitions are not known to be the same in two versions, and which uses they spoil.
//!
//! A global name, and a member of `self` or of a class that the code names, lead to definitions that we have. The class
//! of any other object is the caller's choice, so a member of it is matched by name alone, as is a special method that
//! an instance may be asked for. One such match is not followed by another, or all of a large project would depend on all
//! of it. A proof that a further match would have spoilt says so.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lineage::{Lineage, is_word};
use super::{File, Id, Project, Sort, Use};
use crate::Source;
use crate::program::has_attribute;
use crate::syntax::lists;

/// Whether Python calls a member of this name by itself.
pub fn is_special(name: &str) -> bool {
    name.len() > 4 && name.starts_with("__") && name.ends_with("__")
}

/// `name` without the class that Python puts before a private one.
fn unmangled(name: &str) -> &str {
    name.find("__").filter(|_| name.starts_with('_') && !name.ends_with("__")).map_or(name, |at| &name[at..])
}

/// Whether a member of this name nearly always belongs to a built-in type.
fn is_common(member: &str) -> bool {
    is_special(member)
        || (!member.starts_with('_') && ["str", "list", "dict", "set"].iter().any(|class| has_attribute(class, member)))
}

/// How surely a definition is tied to a change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    /// It reaches one through a match by name.
    Matched,
    /// It reaches one through definitions that the code names.
    Named,
    /// It differs itself.
    Root,
}

/// A member that is not known to be the same.
struct Member<'a> {
    cause: usize,
    file: File,
    tie: Tie,
    /// There is none for an attribute that is assigned to some object as a module loads.
    class: Option<Rc<Class<'a>>>,
}

struct Class<'a> {
    heirs: BTreeSet<&'a str>,
    relatives: BTreeSet<&'a str>,
    has_foreign_base: bool,
}

/// Each use that is spoilt, with the numbers of the changes that spoil it.
pub struct Broken<'a> {
    causes: FxHashMap<Use<'a>, BTreeSet<usize>>,
    members: FxHashMap<&'a str, Vec<Member<'a>>>,
    classes: FxHashMap<&'a str, Rc<Class<'a>>>,
    sources: [&'a [Option<Source>]; 2],
    lineage: OnceCell<Lineage<'a>>,
    /// The changes that are tied only by a match.
    matched: FxHashSet<usize>,
    /// Those that differ themselves.
    roots: FxHashSet<usize>,
    /// For each class, what Python or another package may call on an instance.
    implicit: FxHashMap<&'a str, Vec<(usize, Tie)>>,
    /// Whether every member is matched by its name.
    is_strict: bool,
    /// How often something has been spoilt.
    pub count: usize,
}

impl<'a> Broken<'a> {
    pub fn new(projects: &[Project<'a>; 2], is_strict: bool) -> Self {
        let (causes, members, classes, lineage, matched, roots, implicit) = Default::default();
        Self {
            causes,
            members,
            classes,
            sources: projects.each_ref().map(|it| it.sources),
            lineage,
            matched,
            roots,
            implicit,
            is_strict,
            count: 0,
        }
    }

    pub fn spoil(&mut self, used: Use<'a>, cause: usize) {
        self.count += 1;
        match used {
            Use::Global(file, name) => {
                self.spoil(Use::Exported(name), cause);
                self.spoil(Use::Namespace(file), cause);
            }
            Use::Member(file, name) => {
                return self.spoil_member(name, Member { cause, file, tie: Tie::Root, class: None });
            }
            Use::Own(..)
            | Use::Exported(_)
            | Use::Class(..)
            | Use::Made(_)
            | Use::Annotated(_)
            | Use::Instance(_)
            | Use::Reflection(_)
            | Use::Namespace(_)
            | Use::Module(_) => {}
        }
        self.causes.entry(used).or_default().insert(cause);
    }

    fn spoil_member(&mut self, name: &'a str, member: Member<'a>) {
        if member.tie == Tie::Root || self.is_strict {
            self.spoil(Use::Reflection(member.file), member.cause);
        }
        self.count += 1;
        self.members.entry(unmangled(name)).or_default().push(member);
    }

    /// Whether a file with this text can reach something that is spoilt in another.
    pub fn may_reach(&self, text: &str) -> bool {
        if self.count == 0 {
            return false;
        }
        let words: FxHashSet<&str> = text.split(|letter| !is_word(letter)).collect();
        let mut named = self.causes.keys().filter_map(|used| match used {
            Use::Exported(name) | Use::Made(name) | Use::Instance(name) => Some(name),
            _ => None,
        });
        // Python normalises the letters of a name.
        named.any(|name| words.contains(name))
            || (words.contains("getattr") && self.causes.keys().any(|used| matches!(used, Use::Namespace(_))))
            || self.members.keys().chain(self.implicit.keys()).any(|name| words.contains(name))
            || words.iter().any(|word| word.chars().any(|letter| letter > '\u{17f}' || "ªµºĲĳĿŀŉſ".contains(letter)))
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Member<'a>> {
        self.members.get(unmangled(name)).into_iter().flatten()
    }

    /// Gives `found` each change that spoils one of these `uses`, which are those of one function, and says whether that
    /// is by a match.
    fn each_cause(&self, project: &Project<'a>, uses: &BTreeSet<Use<'a>>, mut found: impl FnMut(usize, bool)) {
        let is_at_hand = |class: &Class<'a>| {
            uses.iter().any(|used| matches!(used, Use::Made(name) | Use::Annotated(name) if class.heirs.contains(name)))
        };
        for &used in uses.iter().filter(|_| self.count > 0) {
            let is_match = matches!(used, Use::Instance(_) | Use::Reflection(_) | Use::Namespace(_));
            self.causes.get(&used).into_iter().flatten().for_each(|&cause| found(cause, is_match));
            match used {
                Use::Global(file, name) => self.global(project, file, name).into_iter().for_each(|it| found(it, false)),
                Use::Own(owner, name) => {
                    let is_kin = |class: &Rc<Class<'a>>| self.is_strict || class.relatives.contains(owner);
                    let members = self.named(name).filter(|member| member.class.as_ref().is_none_or(is_kin));
                    members.for_each(|member| found(member.cause, false));
                }
                Use::Member(file, name) => {
                    for member in self.named(name) {
                        let is_likely = match (member.file == file, is_common(name)) {
                            (true, false) => member.tie >= Tie::Named,
                            (true, true) | (false, false) => member.tie == Tie::Root,
                            (false, true) => false,
                        };
                        let is_named = member.class.as_deref().is_some_and(is_at_hand);
                        if self.is_strict || is_likely || is_named {
                            found(member.cause, !is_named);
                        }
                    }
                }
                Use::Made(class) => {
                    let members = self.implicit.get(class).into_iter().flatten();
                    members.filter(|member| member.1 >= Tie::Named).for_each(|member| found(member.0, true));
                }
                Use::Exported(_)
                | Use::Class(..)
                | Use::Annotated(_)
                | Use::Instance(_)
                | Use::Reflection(_)
                | Use::Namespace(_)
                | Use::Module(_) => {}
            }
        }
    }

    pub fn causes(&self, project: &Project<'a>, uses: &BTreeSet<Use<'a>>) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        self.each_cause(project, uses, |cause, _| _ = found.insert(cause));
        found
    }

    /// Whether code that reaches `cause` may yet be proved, with that in place of its calls or its name.
    pub fn is_worth_inlining(&self, cause: usize) -> bool {
        self.is_strict || self.roots.contains(&cause)
    }

    /// How code with these `uses`, which is the same itself, is tied to a change.
    pub fn tie(&self, project: &Project<'a>, uses: &BTreeSet<Use<'a>>) -> Tie {
        let mut is_named = self.is_strict;
        self.each_cause(project, uses, |cause, is_match| is_named |= !is_match && !self.matched.contains(&cause));
        if is_named { Tie::Named } else { Tie::Matched }
    }

    /// Whether one of these `uses` would be spoilt if every match were followed.
    pub fn may_meet(&self, uses: &BTreeSet<Use<'a>>) -> bool {
        uses.iter().any(|used| match used {
            Use::Member(_, name) => self.named(name).next().is_some(),
            Use::Made(class) | Use::Instance(class) | Use::Annotated(class) => self.implicit.contains_key(class),
            Use::Reflection(_) => !self.members.is_empty(),
            Use::Global(..) | Use::Own(..) | Use::Exported(_) | Use::Class(..) | Use::Namespace(_) | Use::Module(_) => {
                false
            }
        })
    }

    fn global(&self, project: &Project<'a>, file: File, name: &'a str) -> BTreeSet<usize> {
        let direct = |used| self.causes.get(&used).into_iter().flatten().copied();
        let mut found = BTreeSet::new();
        let mut seen = vec![file];
        let mut next = 0;
        while let Some(&file) = seen.get(next) {
            found.extend(direct(Use::Global(file, name)).chain(direct(Use::Global(file, "*"))));
            next += 1;
            let Some(outline) = project.outline(file).filter(|_| self.causes.contains_key(&Use::Exported(name))) else {
                continue;
            };
            for star in outline.mentions.imports.iter().filter(|import| import.name == "*") {
                let from = project.locate(file, star.level, star.module);
                seen.extend(from.filter(|from| !seen.contains(from)));
            }
        }
        found
    }

    fn class(&mut self, name: &'a str) -> Rc<Class<'a>> {
        let [old, new] = self.sources;
        let changed = old.iter().zip(new).filter(|pair| pair.0 != pair.1).map(|pair| pair.0);
        let lineage = self.lineage.get_or_init(|| Lineage::of(new.iter().chain(changed).flatten()));
        let read = || Class {
            heirs: lineage.heirs(name),
            relatives: lineage.relatives(name),
            has_foreign_base: lineage.has_foreign_base(name),
        };
        self.classes.entry(name).or_insert_with(|| Rc::new(read())).clone()
    }

    /// Whether some heir of the class `name` has a base that is no heir of it.
    pub fn is_mixed_in(&mut self, name: &'a str) -> bool {
        let class = self.class(name);
        class.relatives.difference(&class.heirs).any(|it| *it != "object")
    }

    /// Spoils each use of what the piece `id` binds.
    pub fn spoil_piece(&mut self, project: &Project<'a>, id: Id, cause: usize, tie: Tie) {
        let (outline, piece) = project.piece(id);
        let mut outermost = piece;
        while let Some(owner) = outermost.owner {
            outermost = &outline.pieces[owner];
        }
        self.roots.extend((tie == Tie::Root).then_some(cause));
        self.matched.extend((tie == Tie::Matched).then_some(cause));
        for &name in &piece.binds {
            if let Sort::Class(_) = piece.sort {
                self.spoil(Use::Class(id.file, name), cause);
            }
            let Some(class) = outline.class_of(piece).map(|class| self.class(class)) else {
                self.spoil(Use::Global(id.file, name), cause);
                continue;
            };
            self.spoil_member(name, Member { cause, file: id.file, tie, class: Some(class.clone()) });
            let is_implicit = is_special(name) || piece.function().is_none();
            if (is_implicit && self.is_strict) || lists("__init_subclass__ __slots__", name) {
                self.spoil(Use::Global(id.file, outermost.binds[0]), cause);
            }
            let heirs = class.heirs.iter().chain(&outermost.binds);
            if lists("__init__ __new__ __post_init__", name) {
                heirs.for_each(|heir| self.spoil(Use::Made(heir), cause));
                continue;
            }
            if is_implicit || class.has_foreign_base {
                heirs.for_each(|heir| self.implicit.entry(heir).or_default().push((cause, tie)));
            }
            if is_special(name) && tie >= Tie::Named {
                class.relatives.iter().for_each(|relative| self.spoil(Use::Instance(relative), cause));
            }
        }
    }
}
