//! Which definitions are the same in two versions of a project.
//!
//! Each proof takes a call of another definition as an event, and so holds only if that is the same too. All start out
//! presumed so. One that fails is marked as broken, and whatever reaches it is tried again, with its body in place of
//! the call. What is left at the end is the largest set of definitions that are each the same if the others are. Since a
//! call is an event that both sides make, that is sound for recursion as well.

pub mod alone;
mod docstrings;
pub mod loading;
mod pair;
pub mod verdicts;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use guard_core::{Context, Reason, Report, guarded};
use rustc_hash::FxHashMap;

use self::loading::{
    displaces, has_plain_annotations, is_inert, is_loaded_anyway, is_missed, is_place_felt, is_script, loads, running,
    shows_annotations, unbound_names,
};
pub use self::pair::{Pair, Same, Unproved};
use crate::Source;
use crate::assumptions::Assumed;
use crate::project::{Broken, File, Id, Part, Piece, Place, Project, Sort, Tie, Use, is_literal, is_same, is_special};

/// One piece, in each version that has it.
pub struct Entry<'a> {
    pub ids: [Option<Id>; 2],
    /// Whether its own text differs.
    pub is_edited: bool,
    /// What came of comparing it, if it was edited or reached a change.
    pub result: Option<Result<Same<'a>, Unproved>>,
    /// The entries, not proved the same, that its text reaches.
    pub causes: BTreeSet<usize>,
    /// The time that its proofs have taken.
    pub elapsed: Duration,
    uses: Option<[BTreeSet<Use<'a>>; 2]>,
    /// The [count](Broken::count) when its uses were last looked at.
    checked_at: usize,
}

/// Something that a module may do differently as it loads.
pub struct Trouble {
    pub place: Place,
    /// The version that `place` is in.
    pub side: usize,
    pub message: String,
}

pub struct Comparison<'p, 'a> {
    pub projects: &'p [Project<'a>; 2],
    pub entries: Vec<Entry<'a>>,
    pub troubles: Vec<Trouble>,
    pub broken: Broken<'a>,
    /// Whether just one verdict will be given, which must then answer for changes that it reaches only through others' code.
    is_alone: bool,
    /// The files in which a docstring has changed.
    redocumented: Vec<File>,
    context: &'p dyn Fn() -> Context,
}

static NO_TYPES: BTreeMap<String, String> = BTreeMap::new();

impl<'p, 'a> Comparison<'p, 'a> {
    /// Each proof gets a new `context`.
    pub fn new(projects: &'p [Project<'a>; 2], is_alone: bool, context: &'p dyn Fn() -> Context) -> Self {
        let broken = Broken::new(projects, is_alone);
        let is_changed = |&file: &File| projects[0].sources[file] != projects[1].sources[file];
        let (changed, mut unread): (Vec<File>, Vec<File>) = (0..projects[0].paths.len()).partition(is_changed);
        let is_redocumented = |&file: &File| {
            let versions = projects[0].outline(file).zip(projects[1].outline(file));
            versions.is_some_and(|(old, new)| docstrings::differ(&old.tree.body, &new.tree.body))
        };
        let redocumented: Vec<File> = changed.iter().copied().filter(is_redocumented).collect();
        let may_read_one = |file: &mut File| {
            let mentions_one = |source: &Source| ["__doc__", "getdoc"].iter().any(|it| source.text().contains(it));
            !redocumented.is_empty() && projects[1].sources[*file].as_ref().is_some_and(mentions_one)
        };
        let readers: Vec<File> = unread.extract_if(.., may_read_one).collect();
        let mut this =
            Self { projects, entries: Vec::new(), troubles: Vec::new(), broken, is_alone, redocumented, context };
        changed.into_iter().chain(readers).for_each(|file| this.read(file));
        loop {
            while this.settle() {}
            let is_reached = |file: &mut File| {
                projects[1].sources[*file].as_ref().is_some_and(|it| this.broken.may_reach(it.text()))
            };
            let reached: Vec<File> = unread.extract_if(.., is_reached).collect();
            if reached.is_empty() {
                return this;
            }
            reached.into_iter().for_each(|file| this.read(file));
        }
    }

    /// The piece of entry `at`, in the new version if that has it.
    pub fn piece(&self, at: usize) -> (usize, Id, &'p Piece<'a>) {
        let (side, id) = match self.entries[at].ids {
            [_, Some(new)] => (1, new),
            [old, None] => (0, old.expect("an entry is in some version")),
        };
        (side, id, self.projects[side].piece(id).1)
    }

    pub fn pair(&self, ids: [Id; 2]) -> Pair<'_, 'a> {
        Pair { projects: self.projects, ids, broken: &self.broken, types: &NO_TYPES, only_crashes: false }
    }

    /// The entries, not proved the same, that the text of either piece reaches.
    pub fn causes(&self, ids: [Id; 2]) -> BTreeSet<usize> {
        let uses = [0, 1].map(|side| self.projects[side].uses(ids[side]).into_iter().collect());
        pair::causes(self.projects, &self.broken, &uses)
    }

    pub fn explain(&self, ids: [Id; 2], doubt: &Unproved) -> Reason {
        self.pair(ids).explain(doubt, |cause| self.name(cause))
    }

    pub fn name(&self, at: usize) -> String {
        let (side, id, piece) = self.piece(at);
        if piece.binds.is_empty() {
            self.projects[side].excerpt(Place { file: id.file, range: piece.range })
        } else {
            piece.name.clone()
        }
    }

    /// The report of a proof, once all that is broken is known.
    pub fn report(&self, same: &Same<'a>) -> Report<()> {
        let may_meet = same.uses.iter().any(|uses| self.broken.may_meet(uses));
        same.report.clone().assuming(may_meet.then(|| Assumed::Objects.into()))
    }

    pub fn prove(&self, ids: [Id; 2]) -> Result<Same<'a>, Unproved> {
        self.guarded(&self.pair(ids))
    }

    /// Proves only that the new version raises on no input that the old one handles.
    pub fn prove_no_crash(&self, ids: [Id; 2]) -> Result<Same<'a>, Unproved> {
        self.guarded(&Pair { only_crashes: true, ..self.pair(ids) })
    }

    fn guarded(&self, pair: &Pair<'_, 'a>) -> Result<Same<'a>, Unproved> {
        match guarded(&(self.context)(), |cx| pair.prove(cx)) {
            Ok(Ok(result)) => result,
            Ok(Err(exhausted)) => Err(Unproved::Other(exhausted.into())),
            Err(error) => Err(Unproved::Other(Reason::unsupported(error.message))),
        }
    }

    /// The verdict on one pair of functions, which answers for their modules too.
    pub fn verdict(&self, ids: [Id; 2], types: &BTreeMap<String, String>, cx: &Context) -> Result<Report<()>, Reason> {
        if let Some(Trouble { place, side, message }) = self.troubles.first() {
            let span = self.projects[*side].span(*place);
            return Err(Reason::opaque(message).at(if *side == 0 { span.in_field("equivalent_to") } else { span }));
        }
        let own = self.entries.iter().find(|entry| entry.ids == ids.map(Some) && types.is_empty());
        let result = match own.and_then(|entry| entry.result.as_ref()) {
            Some(result) => result,
            None => &Pair { types, ..self.pair(ids) }.prove(cx),
        };
        let has_imports = self.projects[1].piece(ids[1]).0.mentions.imports.iter().any(|it| !loading::is_standard(*it));
        let same = result.as_ref().map_err(|doubt| self.explain(ids, doubt))?;
        let piece = self.projects[1].piece(ids[1]).1;
        if piece.owner.is_none() && !is_inert(&self.projects[1], ids[1]) {
            let mut causes = self.broken.causes(&self.projects[1], &[Use::Global(ids[1].file, piece.binds[0])].into());
            causes.retain(|&at| self.entries[at].ids != ids.map(Some));
            if !causes.is_empty() {
                return Err(self.explain(ids, &Unproved::Depends(causes)));
            }
        }
        Ok(same.report.clone().assuming(has_imports.then(|| Assumed::Imports.into())))
    }

    /// Makes an entry for each piece of `file`.
    fn read(&mut self, file: File) {
        let first = self.entries.len();
        let outlines = self.projects.each_ref().map(|project| project.outline(file));
        let [old, new] = outlines.map(|outline| outline.map_or(&[][..], |outline| &outline.pieces));
        let is_alike = |a: usize, b: usize| {
            let [Some(before), Some(after)] = outlines else { return false };
            is_same((&old[a].parts, before.tree), (&new[b].parts, after.tree))
                && is_same((&old[a].context, before.tree), (&new[b].context, after.tree))
        };
        let mut unmatched: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        old.iter().enumerate().for_each(|(at, piece)| unmatched.entry(&piece.name).or_default().push(at));
        let mut add = |ids: [Option<usize>; 2], is_edited| {
            let ids = ids.map(|piece| Some(Id { file, piece: piece? }));
            self.entries.push(Entry {
                ids,
                is_edited,
                result: None,
                causes: BTreeSet::new(),
                elapsed: Duration::ZERO,
                uses: None,
                checked_at: 0,
            });
        };
        let mut take = |at: usize, fits: &dyn Fn(usize) -> bool| {
            let namesakes = unmatched.get_mut(&*new[at].name)?;
            Some(namesakes.remove(namesakes.iter().position(|&it| fits(it))?))
        };
        let mut formers: Vec<Option<usize>> =
            (0..new.len()).map(|at| take(at, &|it| !new[at].binds.is_empty() || is_alike(it, at))).collect();
        // A statement that binds nothing is held against the one that stood in its place.
        let is_statement = |piece: &Piece<'a>| matches!(piece.parts[..], [Part::Stmt(_)]);
        for at in 1..new.len() {
            if let (None, Some(before)) = (formers[at], formers[at - 1]) {
                formers[at] = take(at, &|it| it == before + 1 && is_statement(&old[it]) && is_statement(&new[at]));
            }
        }
        for (at, former) in formers.into_iter().enumerate() {
            add([former, Some(at)], former.is_none_or(|former| !is_alike(former, at)));
        }
        unmatched
            .into_values()
            .flatten()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .for_each(|at| add([Some(at), None], true));

        for at in first..self.entries.len() {
            if self.entries[at].ids.contains(&None) {
                self.fail(at);
            }
        }
        if let Some(side) =
            (0..2).find(|&side| outlines[side].is_some() && self.projects[1 - side].sources[file].is_none())
            && self.projects[side].is_sought_by(file, &self.projects[1 - side])
        {
            let message = "only one version has this module, and the other imports one of its name".to_owned();
            self.troubles.push(Trouble { place: Place { file, ..Place::default() }, side, message });
        }
        let [Some(_), Some(_)] = outlines else { return };
        self.check_loading(file, first);
        let reads_a_changed_docstring = |at: &usize| {
            let mentions = self.piece(*at).2.mentions();
            mentions.reads_docstrings() && (self.redocumented.contains(&file) || mentions.reads_docstrings_of_objects())
        };
        if !self.redocumented.is_empty() {
            for at in (first..self.entries.len()).filter(reads_a_changed_docstring).collect::<Vec<_>>() {
                let reason = Reason::opaque("it reads a docstring, and one has changed");
                self.entries[at].result = Some(Err(Unproved::Other(reason)));
                self.fail(at);
            }
        }
        if self.is_alone && first < self.entries.len() {
            for member in ["__doc__", "__annotations__", "__code__"] {
                self.broken.spoil(Use::Member(file, member), first);
            }
        }
    }

    fn trouble(&mut self, at: usize, what: &str) {
        let (side, id, piece) = self.piece(at);
        let message = format!("`{}` {what}", self.name(at));
        self.troubles.push(Trouble { place: Place { file: id.file, range: piece.range }, side, message });
    }

    /// Looks at the order of the pieces of `file`, whose entries start at `first`, and at the names that they need.
    fn check_loading(&mut self, file: File, first: usize) {
        let projects = self.projects;
        let pairs: Vec<(usize, Id, Id)> = (first..self.entries.len())
            .filter_map(|at| Some((at, self.entries[at].ids[0]?, self.entries[at].ids[1]?)))
            .collect();
        let mut is_reshaped = pairs.len() < self.entries.len() - first || !pairs.is_sorted_by_key(|pair| pair.1);
        if is_reshaped {
            let mut latest = 0;
            for &(at, old, new) in &pairs {
                let (outline, piece) = projects[1].piece(new);
                let is_rebound = piece.binds.iter().any(|name| outline.binders(piece.owner, name).len() > 1);
                let is_field = piece.owner.is_some() && piece.function().is_none();
                let is_star = piece.binds == ["*"] || !outline.binders(None, "*").is_empty();
                if is_rebound || is_field || is_star || is_place_felt(&projects[1], new) || !is_inert(&projects[1], new)
                {
                    if old.piece < latest && matches!(piece.sort, Sort::Import(_)) && !is_rebound && !is_star {
                        self.trouble(at, "is imported in another order");
                    } else if old.piece < latest {
                        self.trouble(at, "has moved past another statement that does something");
                        self.broken.spoil(Use::Module(file), at);
                        self.entries[at].is_edited = true;
                    }
                    latest = latest.max(old.piece);
                }
            }
        }
        for &(at, old, new) in pairs.iter().filter(|pair| self.entries[pair.0].is_edited).collect::<Vec<_>>() {
            let heads = [(0, old), (1, new)].map(|(side, id)| projects[side].head(id));
            is_reshaped |= heads[0].is_none() || heads[0] != heads[1];
            if heads[0] != heads[1] && !has_plain_annotations(&projects[1], new) {
                self.trouble(at, "has an annotation that runs code");
            }
        }
        let postpones = projects.each_ref().map(|it| it.outline(file).is_some_and(|it| it.postpones_annotations));
        let is_shown = |pair: &&(usize, Id, Id)| {
            shows_annotations(&projects[0], pair.1)
                || (postpones[0] && projects[1].piece(pair.2).1.mentions().has_annotation)
        };
        if postpones[0] != postpones[1]
            && let Some(&(at, ..)) = pairs.iter().find(is_shown)
        {
            self.trouble(at, "has annotations that only one version works out");
        }
        if !is_reshaped {
            return;
        }
        let place = Place { file, ..Place::default() };
        let [old, new] = projects.each_ref().map(|project| unbound_names(project, file));
        if let Some(name) = new.difference(&old).next() {
            let message = format!("`{name}` may be read before it is bound, as the module loads");
            self.troubles.push(Trouble { place, side: 1, message });
        } else if let [Some(old), Some(new)] = projects.each_ref().map(|project| project.sources[file].as_ref())
            && let Ok(Ok(true)) = guarded(&(self.context)(), |cx| loads(old, cx) && !loads(new, cx))
            && (self.is_alone || self.troubles.iter().all(|trouble| trouble.place.file != file))
        {
            self.troubles.push(Trouble { place, side: 1, message: "the new version is not shown to load".to_owned() });
        }
    }

    /// Tries each entry that is due. It says whether anything more has been marked as broken.
    fn settle(&mut self) -> bool {
        let mut has_grown = false;
        for at in 0..self.entries.len() {
            let entry = &self.entries[at];
            let ([Some(old), Some(new)], None | Some(Ok(_))) = (entry.ids, &entry.result) else { continue };
            let is_due = entry.is_edited && entry.result.is_none();
            if !is_due && entry.checked_at == self.broken.count {
                continue;
            }
            let projects = self.projects;
            let entry = &mut self.entries[at];
            entry.checked_at = self.broken.count;
            let written = &*entry.uses.get_or_insert_with(|| {
                [(0, old), (1, new)].map(|(side, id)| projects[side].uses(id).into_iter().collect())
            });
            entry.causes = pair::causes(projects, &self.broken, written);
            let is_shaken = match &entry.result {
                Some(Ok(same)) => !pair::causes(projects, &self.broken, &same.uses).is_empty(),
                _ => !entry.causes.is_empty(),
            };
            if !is_due && !is_shaken {
                continue;
            }
            let is_hopeless = !entry.is_edited && !entry.causes.iter().all(|&it| self.broken.is_worth_inlining(it));
            if is_hopeless {
                entry.result = Some(Err(Unproved::Depends(entry.causes.clone())));
                self.fail(at);
                has_grown = true;
                continue;
            }
            let started = Instant::now();
            let result = match self.prove([old, new]) {
                // A callee that differs has been put in place of its call, but this text is not the cause.
                Err(Unproved::Parts(_) | Unproved::Other(_)) if self.is_follower(at) => {
                    Err(Unproved::Depends(self.entries[at].causes.clone()))
                }
                result => result,
            };
            self.entries[at].elapsed += started.elapsed();
            let is_sure = result.as_ref().map(|same| same.is_unconditional).ok();
            self.entries[at].result = Some(result);
            has_grown |= is_sure != Some(true);
            match is_sure {
                Some(true) => {}
                Some(false) => self.mark(at),
                None => self.fail(at),
            }
        }
        has_grown
    }

    /// Whether entry `at` has the same text, and names no constant that has changed.
    fn is_follower(&self, at: usize) -> bool {
        let is_constant = |&cause: &usize| self.entries[cause].is_edited && self.piece(cause).2.function().is_none();
        !self.entries[at].is_edited && !self.entries[at].causes.iter().any(is_constant)
    }

    fn mark(&mut self, at: usize) {
        let tie = match &self.entries[at] {
            Entry { result: Some(Err(Unproved::Depends(_))), uses: Some([_, uses]), .. } => {
                self.broken.tie(&self.projects[1], uses)
            }
            _ => Tie::Root,
        };
        for (project, id) in self.projects.iter().zip(self.entries[at].ids) {
            id.into_iter().for_each(|id| self.broken.spoil_piece(project, id, at, tie));
        }
    }

    /// Marks entry `at` as broken, with whatever it may change as its module loads.
    fn fail(&mut self, at: usize) {
        self.mark(at);
        let projects = self.projects;
        let Entry { ids, is_edited, .. } = self.entries[at];
        let heads = [0, 1].map(|side| projects[side].head(ids[side]?));
        let is_in_body = heads[0].is_some() && heads[0] == heads[1];
        let mut is_troubled = false;
        for (side, id) in [0, 1].into_iter().filter_map(|side| Some((side, ids[side]?))) {
            let (project, other) = (&projects[side], &projects[1 - side]);
            let (outline, piece) = project.piece(id);
            let is_in_both = |owner: usize| {
                let name = &outline.pieces[owner].name;
                other.outline(id.file).is_some_and(|it| it.pieces.iter().any(|piece| piece.name == *name))
            };
            if let Some(owner) = piece.owner.filter(|&owner| is_in_both(owner)) {
                let head = &outline.pieces[owner];
                let has_bases = head
                    .parts
                    .iter()
                    .any(|part| matches!(part, Part::Expr(it) if it.as_name_expr().is_none_or(|it| it.id != "object")));
                let is_hook = piece.binds.iter().any(|name| is_special(name));
                let is_called = outline.mentions.attributes.iter().any(|found| piece.binds.contains(&found.1));
                let is_private = piece.function().is_some() && piece.binds[0].starts_with('_') && is_called;
                // Python, a base or a decorator may use a member that nothing here names, and it may hide one of another base.
                let is_felt = is_hook || ((has_bases || self.broken.is_mixed_in(head.binds[0])) && !is_private);
                is_troubled |= is_felt && ids.contains(&None) && !self.is_alone;
                if self.is_alone && (is_felt || !ids.contains(&None)) {
                    self.broken
                        .spoil(if is_hook { Use::Module(id.file) } else { Use::Class(id.file, head.binds[0]) }, at);
                    self.broken.spoil(Use::Global(id.file, head.binds[0]), at);
                }
            }
            let is_in_old = other.outline(id.file).is_some() && piece.owner.is_none_or(is_in_both);
            is_troubled |= ids[0].is_none() && is_in_old && !self.is_alone && displaces(project, id);
            is_troubled |= ids.contains(&None) && is_missed(project, id, other);
            let is_idle = is_inert(project, id) || is_loaded_anyway(project, id, other);
            if is_idle || (is_in_body && !self.is_alone) || (is_script(piece) && self.is_alone) {
                continue;
            }
            is_troubled |= is_edited
                && !is_in_body
                && other.outline(id.file).is_some()
                && (self.is_alone || heads.contains(&None));
            if !is_script(piece) {
                self.spoil_effects(project, id, at);
            }
        }
        if is_troubled {
            self.trouble(at, "is not shown to do the same as the module loads");
        }
    }

    /// Marks as broken whatever the piece `id` can change as it runs.
    fn spoil_effects(&mut self, project: &Project<'a>, id: Id, cause: usize) {
        let mentions = running(project.piece(id).1, false);
        mentions.stored.iter().for_each(|name| self.broken.spoil(Use::Member(id.file, name), cause));
        if !mentions.stored.is_empty() || project.piece(id).1.function().is_some() {
            mentions.attributes.iter().for_each(|found| self.broken.spoil(Use::Global(id.file, found.0), cause));
        }
        let is_decorated =
            project.piece(id).1.function().is_some() || matches!(project.piece(id).1.sort, Sort::Class(_));
        if !(mentions.has_effect || is_decorated || self.is_alone) {
            return;
        }
        for reached in project.reach(id.file, &mentions) {
            let piece = project.piece(reached).1;
            let is_data = match piece.sort {
                Sort::Value(value) if piece.owner.is_some() && !self.is_alone => {
                    !is_literal(value) && !value.is_call_expr() && !value.is_name_expr()
                }
                Sort::Value(value) => !is_literal(value),
                Sort::Other => true,
                // A decorator may have made an object of it that keeps what it is told, as `singledispatch` does.
                Sort::Function(def) => self.is_alone && !def.decorator_list.is_empty() && !is_inert(project, reached),
                Sort::Class(_) | Sort::Import(_) => false,
            };
            if is_data && (self.is_alone || self.entries[cause].is_edited) {
                self.broken.spoil_piece(project, reached, cause, Tie::Named);
            }
            piece.mentions().globals.iter().for_each(|name| self.broken.spoil(Use::Global(reached.file, name), cause));
        }
    }
}
