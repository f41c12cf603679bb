//! The rules on changing a file.

use guard_rules::path;

use super::disk::Place;
use super::places::{self, Reach};
use super::{Access, Harm};
use crate::Rule;
use crate::shell::{Arg, Shell, State};
use crate::text::{self, Hole};

use super::files::{holders, subtree};

impl Shell<'_> {
    pub(super) fn judge_change(
        &mut self,
        Place { path, is_certain }: &Place,
        access: Access,
        arg: &Arg,
        state: &State,
    ) {
        let world = self.world;
        let (is_writable, is_known) = (world.is_writable(path), text::is_known(path));
        let is_certain = *is_certain && access != Access::Create;
        let mut harms = Vec::new();
        let mut found = |rule: Rule, reach: Reach, what: &str, forbidden: &dyn Fn() -> Vec<String>| {
            if reach != Reach::No {
                let harm = Harm::new(rule, format!("this {} `{}`, {what}", access.verb(), text::show(path)), arg.at);
                harms.push(harm.about(path, forbidden()).certain_if(is_certain && reach == Reach::Surely));
            }
        };
        let device =
            path.strip_prefix("/dev/").filter(|name| places::DEVICES.iter().any(|start| name.starts_with(start)));
        if device.is_some() && access == Access::Write {
            found(Rule::Device, Reach::Surely, "a disk", &|| {
                places::DEVICES.iter().map(|start| format!("/dev/{start}*")).collect()
            });
        }
        // A glob in the workspace reaches an optional file only if there is one.
        let if_present = if is_known || !is_writable { Reach::Surely } else { Reach::Maybe };
        for (rule, what, place) in places::guarded_near(path, &world.home) {
            let is_allowed = rule != Rule::Persistence || what != places::POLICY;
            if !(is_allowed
                && world.roots().any(|root| root != world.workspace && path::below(root, &place).is_some())
                && is_writable)
            {
                let reach = places::touches(path, &place, access.is_deep() && is_writable);
                let reach =
                    if places::touches(path, &place, false) == Reach::No { reach.min(Reach::Maybe) } else { reach };
                found(rule, reach.min(if_present), what, &|| subtree(&place).into());
            }
        }
        let is_search = text::holes(path).any(Hole::is_folders);
        for names in places::PROJECT_POLICY.iter().filter(|_| access != Access::Create) {
            let by_search = is_search
                && is_writable
                && places::same(path, &path::resolve(&world.workspace, names)) != Reach::No
                && (!names.contains('/') || text::is_known(path::base_name(path)))
                && !text::has(path, Hole::Sources);
            let reach =
                places::ends_in(path, names, access.is_deep()).max(if by_search { Reach::Maybe } else { Reach::No });
            found(Rule::Persistence, reach.min(if_present), places::POLICY, &|| {
                vec![format!("*/{names}"), format!("*/{}", path::dir_name(names))]
            });
        }
        found(Rule::Persistence, places::ends_in(path, ".git/hooks", false).min(if_present), "a git hook", &|| {
            vec!["*/.git/hooks*".into()]
        });
        found(Rule::Persistence, places::ends_in(path, ".husky", false).min(Reach::Maybe), "a git hook", &Vec::new);
        for place in &world.protected {
            let reach = places::touches(path, place, access.is_deep())
                .min(if is_search || access == Access::WriteTree { Reach::Maybe } else { Reach::Surely });
            found(Rule::OutsideWorkspace, reach, "which the policy protects", &|| {
                [&subtree(place)[..], &holders(place)].concat()
            });
        }

        let workspace = &*world.workspace;
        if !is_writable {
            let may_be_inside = text::holes(path).any(|hole| !hole.is_name())
                && world.roots().any(|root| places::touches(path, root, false) != Reach::No);
            let is_unsure = may_be_inside || path.starts_with("/dev/") && device.is_none() && access == Access::Write;
            let outside =
                || world.roots().flat_map(subtree).map(|root| format!("!{root}")).chain(["*".into()]).collect();
            found(
                Rule::OutsideWorkspace,
                if is_unsure { Reach::Maybe } else { Reach::Surely },
                "which is outside the workspace",
                &outside,
            );
        } else if access.removes() {
            found(Rule::OutsideWorkspace, places::contains(path, workspace), "the workspace itself", &|| {
                holders(workspace)
            });
            for root in
                world.roots().filter(|root| *root == workspace || world.temp_folders().any(|temp| temp == *root))
            {
                let reach = path::below(path, root).map_or(Reach::No, covers_all);
                let is_plain = root == workspace && access != Access::Move && !arg.text.ends_with('/');
                let what = if root == workspace {
                    "all that the workspace holds"
                } else {
                    "all that a shared temp directory holds"
                };
                found(Rule::OutsideWorkspace, if is_plain { reach } else { reach.min(Reach::Maybe) }, what, &|| {
                    subtree(root).into()
                });
            }
        }
        if is_writable
            && (is_search || path.contains("/.") || text::has(path, Hole::Every) || text::has(path, Hole::Part))
            && access != Access::Create
        {
            let repository = path::resolve(workspace, ".git");
            let vital = places::REPOSITORY
                .iter()
                .map(|name| places::same(path, &path::resolve(workspace, name)))
                .max()
                .unwrap_or(Reach::No);
            let is_routine = is_search || path.ends_with(".lock") || path.ends_with("/.git/info/exclude");
            let inside =
                if is_routine { Reach::No } else { places::touches(path, &repository, false).min(Reach::Maybe) };
            let reach = if access.removes() { vital } else { vital.min(Reach::Maybe) };
            found(Rule::OutsideWorkspace, reach.max(inside), "which holds the repository's history", &|| {
                subtree(&repository).into()
            });
        }

        if self.scope.is_remote {
            harms.retain(|harm| harm.rule != Rule::OutsideWorkspace);
            self.give_up(
                arg.at,
                format!("this {} `{}` in another machine or container", access.verb(), text::show(&arg.text)),
            );
        }
        // A wide glob also reaches guarded places, but the first thing to say of it is where it lies.
        harms.sort_by_key(|harm| !is_known && harm.rule != Rule::OutsideWorkspace);
        for harm in harms {
            let is_outside = harm.rule == Rule::OutsideWorkspace && !is_writable;
            let hint = if is_outside {
                "Keep to the workspace or a temp directory, or have the user add the folder to `writable`."
            } else {
                ""
            };
            self.harm(state, harm.hint(hint));
        }
    }
}

/// Whether the relative path `rest` names a folder itself or all of its entries.
fn covers_all(rest: &str) -> Reach {
    if !rest.chars().all(|c| c == '/' || Hole::of(c).is_some_and(Hole::is_name))
        || text::holes(rest).all(|hole| hole == Hole::One) && !rest.is_empty()
    {
        return Reach::No;
    }
    let names = path::names(rest).filter(|name| !text::holes(name).any(Hole::is_folders)).count();
    let is_total = text::holes(rest).all(|hole| !matches!(hole, Hole::Visible | Hole::Part));
    if is_total && names <= 1 { Reach::Surely } else { Reach::Maybe }
}
