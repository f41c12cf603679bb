//! From a comparison of two projects to a verdict on each thing that has changed.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use guard_core::{Context, Error, ErrorKind, Reason, Report, Spec, Status, Verdict, Watchdog, guarded};

use super::{Change, Checked, Goal, Listed, MODULE, Review, Versions};
use crate::assumptions::Assumed;
use crate::compare::loading::is_inert;
use crate::compare::verdicts::{proof, refutation, unsure};
use crate::compare::{Comparison, Entry, Same, Trouble, Unproved};
use crate::project::{File, Id, Meaning, Place, Project, Sort, is_special};
use crate::runs::{Question, Search, Test};
use crate::{CodeCounterexample, CodeSpec, Source};

/// A function that only reaches a change gets this much less of a search, and only so many get one.
const AFFECTED_SHARE: usize = 10;
const MOST_AFFECTED: usize = 40;
/// A report names no more of the changes that it reaches.
const MOST_CAUSES: usize = 10;

type Found = (Report<CodeCounterexample>, Option<Test>);

struct Reviewer<'p, 'a> {
    projects: &'p [Project<'a>; 2],
    comparison: &'p Comparison<'p, 'a>,
    context: &'p dyn Fn() -> Context,
    review: Review,
    /// How many functions that only reach a change have been searched.
    searched: Cell<usize>,
}

pub fn review<'p>(
    versions: &Versions,
    projects: &'p [Project<'_>; 2],
    goal: Goal,
    context: &'p dyn Fn() -> Context,
) -> Review {
    let comparison = &Comparison::new(projects, false, context);
    let review = Review { goal, checked: Vec::new(), listed: Vec::new(), top: versions.top.clone() };
    let mut reviewer = Reviewer { projects, comparison, context, review, searched: Cell::new(0) };

    let mut is_open = versions.is_chosen.clone();
    for file in (0..is_open.len()).filter(|&file| versions.is_chosen[file]) {
        if let Some(error) = versions.faults.get(&file).cloned().or_else(|| syntax_error(projects, file)) {
            is_open[file] = false;
            reviewer.add(1, Place { file, ..Place::default() }, MODULE, Change::Edited).result = Err(error);
        }
    }
    for Trouble { place, side, message } in comparison.troubles.iter().filter(|trouble| is_open[trouble.place.file]) {
        reviewer.doubt(*side, *place, MODULE, Change::Edited, message);
    }
    let moves = reviewer.moves();
    let mut open: Vec<usize> =
        (0..comparison.entries.len()).filter(|&at| is_open[comparison.piece(at).1.file]).collect();
    // Those next to an edit are the likeliest to show it.
    open.sort_by_key(|&at| !comparison.entries[at].causes.iter().any(|&cause| comparison.entries[cause].is_edited));
    open.into_iter().for_each(|at| reviewer.entry(at, &moves));
    let mut review = reviewer.review;
    review.checked.sort_by(|a, b| (&a.path, a.span.start).cmp(&(&b.path, b.span.start)));
    review.listed.sort_by(|a, b| a.path.cmp(&b.path));
    review
}

fn syntax_error(projects: &[Project<'_>; 2], file: File) -> Option<Error> {
    let [old, new] = projects.each_ref().map(|project| project.sources[file].as_ref());
    if old == new {
        return None;
    }
    // The executor's own limits are no fault of the file.
    let uncompiled = |it: &Source| it.module(&Watchdog::default()).err().filter(|it| it.kind == ErrorKind::Artifact);
    let fault = |it: &Source| it.tree().err().or_else(|| uncompiled(it));
    let in_old = || Some(Error::artifact(format!("in the old version, {}", fault(old?)?)));
    new.and_then(fault).or_else(in_old)
}

impl<'a> Reviewer<'_, 'a> {
    /// Adds a check that has no verdict yet.
    fn add(&mut self, side: usize, place: Place, function: &str, change: Change) -> &mut Checked {
        let project = &self.projects[side];
        self.review.checked.push_mut(Checked {
            path: project.paths[place.file].clone(),
            function: function.to_owned(),
            span: project.span(place),
            change,
            because: Vec::new(),
            result: Ok(Report::unknown(Reason::opaque("it has not been compared"))),
            elapsed: Duration::ZERO,
            test: None,
        })
    }

    fn doubt(&mut self, side: usize, place: Place, function: &str, change: Change, message: &str) -> &mut Checked {
        let checked = self.add(side, place, function, change);
        checked.result = Ok(Report::unknown(Reason::opaque(message).at(checked.span.clone())));
        checked
    }

    fn list(&mut self, at: usize, change: Change, from: Option<File>) {
        let (paths, (_, id, piece)) = (self.projects[1].paths, self.comparison.piece(at));
        if !matches!(piece.sort, Sort::Import(_)) && !piece.binds.is_empty() {
            let from = from.map(|from| paths[from].clone());
            self.review.listed.push(Listed { path: paths[id.file].clone(), name: piece.name.clone(), change, from });
        }
    }

    /// The function that the piece `id` defines or imports.
    fn definition(&self, side: usize, id: Id) -> Option<Id> {
        let project = &self.projects[side];
        let found = match project.piece(id).1.sort {
            Sort::Import(import) if let Meaning::Defined(found) = project.meaning(id.file, import.name) => found,
            _ => id,
        };
        project.piece(found).1.function().map(|_| found)
    }

    /// For each entry that adds a function of a module, the entry that takes one of that name from another file.
    fn moves(&self) -> BTreeMap<usize, usize> {
        let name = |side: usize, id: Option<Id>| {
            let piece = self.projects[side].piece(id?).1;
            piece.function().filter(|_| piece.owner.is_none()).map(|_| &*piece.name)
        };
        let entries = || self.comparison.entries.iter().enumerate();
        let gone = entries().filter(|(_, entry)| name(1, entry.ids[1]).is_none());
        let mut gone: BTreeMap<&str, usize> =
            gone.filter_map(|(at, entry)| Some((name(0, entry.ids[0])?, at))).collect();
        let moved = |(at, entry): (usize, &Entry<'a>)| {
            let name = name(1, entry.ids[1]).filter(|_| entry.ids[0].is_none())?;
            let left = self.comparison.entries[*gone.get(name)?].ids[1];
            left.is_none_or(|left| self.definition(1, left) == entry.ids[1]).then(|| Some((at, gone.remove(name)?)))?
        };
        entries().filter_map(moved).collect()
    }

    fn entry(&mut self, at: usize, moves: &BTreeMap<usize, usize>) {
        let comparison = self.comparison;
        let Entry { ids, is_edited, result, elapsed, .. } = &comparison.entries[at];
        let (side, id, piece) = comparison.piece(at);
        let place = Place { file: id.file, range: piece.range };
        let change = if *is_edited { Change::Edited } else { Change::Affected };
        let destination = moves.iter().find(|found| *found.1 == at).map(|found| *found.0);
        match (*ids, result) {
            ([Some(old), left], _) if let Some(destination) = destination => {
                let (started, ids) = (Instant::now(), [old, comparison.piece(destination).1]);
                let (report, test) = self.decide(ids, &comparison.prove(ids), true);
                let is_lost = left.is_none() && report.is_proved();
                let found = (report.assuming(is_lost.then(|| Assumed::Moved.into())), test);
                self.list(destination, Change::Moved, Some(old.file));
                self.function(destination, Change::Moved, found, started.elapsed());
            }
            ([None, _], _) if moves.contains_key(&at) => {}
            ([None, _], _) => self.list(at, Change::Added, None),
            ([Some(_), None], _) => {
                self.list(at, Change::Removed, None);
                let is_public = piece.binds.iter().any(|name| !name.starts_with('_') || is_special(name));
                if is_public && (!matches!(piece.sort, Sort::Import(_)) || self.projects[0].is_reexport(id)) {
                    let name = if piece.function().is_some() { &piece.name } else { MODULE };
                    let message = format!("`{}` has been removed, and code outside the project may use it", piece.name);
                    self.doubt(side, place, name, Change::Removed, &message);
                }
            }
            ([Some(_), Some(_)], None) => {}
            ([Some(old), Some(new)], Some(result))
                if [0, 1].map(|side| self.definition(side, [old, new][side])) == *ids =>
            {
                let started = Instant::now();
                let found = self.decide([old, new], result, *is_edited);
                self.function(at, change, found, started.elapsed() + *elapsed);
            }
            ([Some(old), Some(new)], Some(result)) => self.statement(at, [old, new], result, change),
        }
    }

    fn because(&self, at: usize) -> Vec<String> {
        let causes = self.comparison.entries[at].causes.iter().filter(|&&cause| cause != at).take(MOST_CAUSES);
        causes.map(|&cause| self.comparison.name(cause)).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn function(&mut self, at: usize, change: Change, (report, test): Found, elapsed: Duration) {
        let (side, id, piece) = self.comparison.piece(at);
        let (because, refused) = (self.because(at), (self.context)().refused);
        let name = if piece.function().is_some() { &piece.name } else { MODULE };
        let checked = self.add(side, Place { file: id.file, range: piece.range }, name, change);
        checked.result = Ok(report.refusing(&refused));
        checked.because = because;
        checked.test = test;
        checked.elapsed = elapsed;
    }

    /// What is in both versions, and is not a function in both.
    fn statement(&mut self, at: usize, ids: [Id; 2], result: &Result<Same<'a>, Unproved>, change: Change) {
        let comparison = self.comparison;
        let (entry, piece) = (&comparison.entries[at], comparison.piece(at).2);
        let place = Place { file: ids[1].file, range: piece.range };
        let is_import = |side: usize| matches!(self.projects[side].piece(ids[side]).1.sort, Sort::Import(_));
        let is_lost = entry.causes.iter().any(|&cause| comparison.entries[cause].ids[1].is_none());
        let definitions = self.definition(0, ids[0]).zip(self.definition(1, ids[1]));
        // What an import brings has a report of its own.
        let is_relayed = match definitions {
            _ if !(is_import(0) && is_import(1)) => false,
            Some(both) if entry.is_edited => comparison.prove(both.into()).is_ok_and(|same| same.is_unconditional),
            _ => !entry.is_edited && !is_lost,
        };
        let name = comparison.name(at);
        let is_free = self.review.goal == Goal::NoNewCrashes
            && matches!(piece.sort, Sort::Value(_))
            && self.projects[0].piece(ids[0]).1.function().is_none()
            && is_inert(&self.projects[1], ids[1]);
        let report = match result {
            _ if is_relayed
                || comparison.troubles.iter().any(|trouble| (trouble.side, trouble.place) == (1, place)) =>
            {
                return;
            }
            Ok(same) => proof(comparison.report(same)),
            Err(_) if is_free => return self.list(at, change, None),
            Err(_) => {
                let what =
                    if entry.is_edited { "has changed, and is not shown to be the same" } else { "reaches a change" };
                Report::unknown(Reason::opaque(format!("`{name}` {what}")).at(self.projects[1].span(place)))
            }
        };
        self.function(at, change, (report, None), entry.elapsed);
    }

    /// The verdict on two functions, of which `result` is what events have shown.
    fn decide(&self, ids: [Id; 2], result: &Result<Same<'a>, Unproved>, is_edited: bool) -> Found {
        let only_crashes = self.review.goal == Goal::NoNewCrashes;
        let doubt = match result {
            Ok(same) => return (proof(self.comparison.report(same)), None),
            Err(_) if let Some(Ok(same)) = only_crashes.then(|| self.comparison.prove_no_crash(ids)) => {
                return (proof(self.comparison.report(&same)), None);
            }
            Err(doubt) => self.comparison.explain(ids, doubt),
        };
        let is_own = is_edited && !matches!(result, Err(Unproved::Depends(_)));
        if !is_own && self.searched.replace(self.searched.get() + 1) >= MOST_AFFECTED {
            return (unsure(self.projects, doubt, None), None);
        }
        let steps = if is_own { Search::THOROUGH } else { Search::THOROUGH / AFFECTED_SHARE };
        let question = Question { ids, types: &BTreeMap::new(), only_crashes, steps };
        let search = |cx: &Context| {
            let difference = Search::run(self.projects, &question, cx)?;
            Ok((refutation(self.projects, &question, &difference, &doubt, cx), Some(difference.test)))
        };
        let obstacle = match guarded(&(self.context)(), search) {
            Ok(Ok(Ok(found))) => return found,
            Ok(Ok(Err(obstacle))) => obstacle,
            Ok(Err(_)) | Err(_) => None,
        };
        let is_fit = |found: &Found| !found.0.is_proved() || self.is_self_contained(ids);
        self.by_types(ids).filter(is_fit).unwrap_or_else(|| (unsure(self.projects, doubt, obstacle), None))
    }

    /// Whether a proof by the typed executor is enough. That reads one file, takes what it imports to be the same, and does
    /// not compare what the heads of the two functions do as they load, or show to other code.
    fn is_self_contained(&self, ids: [Id; 2]) -> bool {
        let (projects, causes) = (self.projects, self.comparison.causes(ids));
        let is_local = causes.into_iter().all(|cause| self.comparison.piece(cause).1.file == ids[1].file);
        let is_quiet = |side: usize| is_inert(&projects[side], ids[side]) && !projects[side].is_handed_on(ids[side]);
        let [old, new] = [0, 1].map(|side| {
            let parameters = projects[side].piece(ids[side]).1.function().into_iter().flat_map(|it| &*it.parameters);
            parameters.map(|it| it.name().as_str()).collect::<BTreeSet<_>>()
        });
        is_local
            && (projects[0].head(ids[0]) == projects[1].head(ids[1]) || (is_quiet(0) && is_quiet(1)))
            && !old.difference(&new).any(|name| projects[1].may_pass(ids[1], name))
            && !projects[1].is_extended_elsewhere(ids[1])
            && !projects.iter().any(|it| it.is_patched_elsewhere(ids[1].file))
    }

    /// The verdict of the typed executor, if the old version has annotations and that gives one.
    fn by_types(&self, ids: [Id; 2]) -> Option<Found> {
        let [old, new] = [0, 1].map(|side| self.projects[side].sources[ids[side].file].as_ref());
        let piece = self.projects[0].piece(ids[0]).1;
        let mut parameters = piece.function()?.parameters.iter().skip(usize::from(piece.owner.is_some()));
        if ids[0].file != ids[1].file || !parameters.all(|parameter| parameter.annotation().is_some()) {
            return None;
        }
        let is_defined =
            |source: &Source| source.functions().is_ok_and(|all| all.iter().any(|it| it.name == piece.name));
        let (old, new) = old.zip(new).filter(|&(old, new)| is_defined(old) && is_defined(new))?;
        let [old, new] = [(0, old), (1, new)].map(|(side, source)| {
            let imported = self.projects[side].outline(ids[side].file).into_iter().flat_map(|it| &it.mentions.imports);
            let roots =
                imported.filter(|import| import.level == 0).filter_map(|import| import.module.split('.').next());
            let own = roots.filter(|root| self.projects[side].locate(ids[side].file, 0, root).is_some());
            source.clone().beside(own.map(str::to_owned))
        });
        let mut verifier = CodeSpec::new().function(&piece.name).equivalent_to(old).compile().ok()?;
        verifier.only_crashes = self.review.goal == Goal::NoNewCrashes;
        verifier.compares_messages = !verifier.only_crashes;
        let report = guarded(&(self.context)(), |cx| verifier.decide(&new, cx)).ok()?.ok()?.ok()?.0;
        // To a review, what is printed, logged, drawn or waited for is behaviour.
        let assumes = |assumed: Assumed| report.assumptions.contains(&assumed.into());
        let is_partial = match self.review.goal {
            Goal::Same => assumes(Assumed::Output) || assumes(Assumed::Unobserved),
            Goal::NoNewCrashes => piece.is_relied_on(self.projects[1].piece(ids[1]).1),
        };
        let is_exposed = |project: &Project<'_>| project.has_constant_in_other_hands(ids[1].file);
        let is_partial = is_partial || (assumes(Assumed::Constants) && self.projects.iter().any(is_exposed));
        let test = report.counterexample().map(|found| Test::against_source(self.projects, ids[1].file, &found.call));
        (report.status() != Status::Unknown && !(report.is_proved() && is_partial)).then_some((report, test))
    }
}
