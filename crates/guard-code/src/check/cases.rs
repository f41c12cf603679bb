//! The further cases of a question. The first has every argument apart from the others, and no iterator.
//!
//! A run that neither changes an object nor asks for its identity does the same whether or not that is shared. So
//! sharing is only tried for the types of the objects that some run has touched in one of these ways.

use guard_core::Reason;

use super::task::Task;
use crate::assumptions::Assumed;
use crate::program::{Kind, Protocol, Type};
use crate::syntax::Name;

/// Past this many ways to share objects, one case with a pool for each type stands for them all.
const MOST_SHARINGS: usize = 16;
/// The places of one type that are shared in each way, one case at a time. Four can be in 15 ways.
const MOST_PLACES: usize = 4;
/// Each input that can be an iterator or a set doubles the cases.
const MOST_ABSTRACT: usize = 4;

/// A place among the arguments that holds an object which can be changed.
struct Site {
    of: Type,
    /// Whether it stands for each item of a container.
    is_repeated: bool,
}

/// What a case makes of each site that it shares, by the site's number.
type Sharing = Vec<(usize, Share)>;

#[derive(Clone)]
enum Share {
    One(usize, Type),
    Pool(usize),
}

/// Calls `each` on every site in `of`, the inner ones first, and says whether it is repeated.
fn visit_sites(of: &mut Type, is_repeated: bool, each: &mut impl FnMut(&mut Type, bool)) {
    // The list that stands for an iterator is no object of the caller's.
    if let Type::Abstract(Protocol::Iterator, list) = of {
        return list.parts_mut().into_iter().for_each(|item| visit_sites(item, true, each));
    }
    let is_container = matches!(of, Type::Tuples(_) | Type::Sequence(..) | Type::Map(..));
    for part in of.parts_mut() {
        crate::syntax::deeper(|| visit_sites(part, is_repeated || is_container, each));
    }
    let is_object = match of {
        Type::Map(kind, ..) => *kind != Kind::FrozenSet,
        Type::Object(class, _) => !class.is_frozen(),
        _ => matches!(of, Type::Sequence(..) | Type::Keyed(_)),
    };
    if is_object {
        each(of, is_repeated);
    }
}

fn sites(types: &[Type]) -> Vec<Site> {
    let mut all = Vec::new();
    for mut of in types.iter().cloned() {
        visit_sites(&mut of, false, &mut |of, is_repeated| all.push(Site { of: of.clone(), is_repeated }));
    }
    all
}

/// Whether every value of `narrow` is one of `wide`.
fn covers(wide: &Type, narrow: &Type) -> bool {
    match (wide, narrow) {
        _ if wide == narrow => true,
        (Type::Any, _) => true,
        (_, Type::Union(all)) => all.iter().all(|narrow| covers(wide, narrow)),
        (Type::Union(all), _) => all.iter().any(|wide| covers(wide, narrow)),
        (Type::Abstract(_, wide), _) => covers(wide, narrow),
        (Type::Sequence(kind, wide), Type::Sequence(other, narrow)) => kind == other && covers(wide, narrow),
        (Type::Map(kind, key, value), Type::Map(other, narrow_key, narrow_value)) => {
            kind == other && covers(key, narrow_key) && covers(value, narrow_value)
        }
        _ => false,
    }
}

/// Whether one object could have both types, whatever it holds.
fn are_of_one_class(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Sequence(a, _), Type::Sequence(b, _)) | (Type::Map(a, ..), Type::Map(b, ..)) => a == b,
        (Type::Object(a, _), Type::Object(b, _)) => a == b,
        (Type::Keyed(_) | Type::Map(Kind::Dict, ..), Type::Keyed(_) | Type::Map(Kind::Dict, ..)) => true,
        _ => false,
    }
}

/// Whether both may come from one annotation. A type that holds itself is cut off sooner in an inner place.
fn are_one_type(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Opaque(_), other) | (other, Type::Opaque(_)) => {
            !matches!(other, Type::None | Type::Bool | Type::Int | Type::Float | Type::Str)
        }
        (Type::Union(_), _) | (_, Type::Union(_)) => {
            // Each pair is compared once, or the work would double with each level of unions.
            let (ours, theirs) = (a.alternatives(), b.alternatives());
            let row = |a| theirs.iter().map(|b| crate::syntax::deeper(|| are_one_type(a, b))).collect();
            let matches: Vec<Vec<bool>> = ours.iter().map(row).collect();
            matches.iter().all(|row| row.contains(&true))
                && (0..theirs.len()).all(|column| matches.iter().any(|row| row[column]))
        }
        (Type::Object(a, _), Type::Object(b, _)) => a == b,
        (Type::Keyed(a), Type::Keyed(b)) => a.iter().map(|field| &field.0).eq(b.iter().map(|field| &field.0)),
        (Type::Tuple(a, _), Type::Tuple(b, _)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_one_type(a, b))
        }
        (Type::Tuples(a), Type::Tuples(b)) | (Type::Abstract(_, a), Type::Abstract(_, b)) => are_one_type(a, b),
        (Type::Sequence(kind, a), Type::Sequence(other, b)) => kind == other && are_one_type(a, b),
        (Type::Map(kind, key, a), Type::Map(other, other_key, b)) => {
            kind == other && are_one_type(key, other_key) && are_one_type(a, b)
        }
        _ => a == b,
    }
}

/// Every way to split `members` into blocks.
fn partitions(members: &[usize]) -> Vec<Vec<Vec<usize>>> {
    let Some((&last, rest)) = members.split_last() else { return vec![Vec::new()] };
    let mut all = Vec::new();
    for blocks in partitions(rest) {
        all.push([&blocks[..], &[vec![last]]].concat());
        for at in 0..blocks.len() {
            let mut joined = blocks.clone();
            joined[at].push(last);
            all.push(joined);
        }
    }
    all
}

/// The ways in which objects can be shared, and whether these are all.
struct Sharings {
    all: Vec<Sharing>,
    is_complete: bool,
}

impl Sharings {
    fn of(sites: &[Site], touched: &[Type]) -> Self {
        let overlap = |a: usize, b: usize| covers(&sites[a].of, &sites[b].of) || covers(&sites[b].of, &sites[a].of);
        let is_touched = |at: &usize| touched.contains(&sites[*at].of);
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for at in (0..sites.len()).filter(is_touched).chain((0..sites.len()).filter(|at| !is_touched(at))) {
            match groups.iter_mut().find(|group| group.iter().all(|&member| overlap(member, at))) {
                Some(group) => group.push(at),
                None => groups.extend(is_touched(&at).then(|| vec![at])),
            }
        }
        let is_whole = |group: &Vec<usize>| {
            (0..sites.len()).all(|at| group.contains(&at) || !are_of_one_class(&sites[at].of, &sites[group[0]].of))
        };
        let mut sharings = Self { all: vec![Vec::new()], is_complete: groups.iter().all(is_whole) };

        let is_few = |group: &Vec<usize>| group.len() <= MOST_PLACES && !group.iter().any(|&at| sites[at].is_repeated);
        let ways = groups.iter().filter(|group| is_few(group)).map(|group| partitions(group).len());
        let are_few = ways.fold(1, usize::saturating_mul) <= MOST_SHARINGS;
        for group in &groups {
            let ways = match is_few(group) && (are_few || group.len() == 1) {
                true => partitions(group).iter().map(|blocks| Self::blocks(sites, blocks)).collect(),
                false => vec![sharings.pools(sites, group)],
            };
            let with_each = |known: &Sharing| ways.iter().map(|way| [&known[..], way].concat()).collect::<Vec<_>>();
            sharings.all = sharings.all.iter().flat_map(with_each).collect();
        }
        sharings
    }

    /// One object for each block, of the narrowest type in it.
    fn blocks(sites: &[Site], blocks: &[Vec<usize>]) -> Sharing {
        let mut sharing = Vec::new();
        for block in blocks.iter().filter(|block| block.len() > 1) {
            let types = block.iter().map(|&at| &sites[at].of);
            let narrowest = types.fold(&Type::Any, |wide, of| if covers(wide, of) { of } else { wide });
            sharing.extend(block.iter().map(|&at| (at, Share::One(block[0], narrowest.clone()))));
        }
        sharing
    }

    /// One pool for each type in the group.
    fn pools(&mut self, sites: &[Site], group: &[usize]) -> Sharing {
        let first_like = |at: usize| group.iter().copied().find(|&other| sites[other].of == sites[at].of).unwrap_or(at);
        self.is_complete &= group.iter().all(|&at| first_like(at) == group[0]);
        group.iter().map(|&at| (at, Share::Pool(first_like(at)))).collect()
    }
}

fn shared(types: &[Type], sharing: &Sharing) -> Vec<Type> {
    let mut types = types.to_vec();
    let mut numbers = 0..;
    for of in &mut types {
        visit_sites(of, false, &mut |site, _| {
            let number = numbers.next();
            *site = match sharing.iter().find(|share| Some(share.0) == number).map(|share| &share.1) {
                Some(Share::One(object, of)) if site.unshared() != *of => Type::Shared(*object, of.clone().into()),
                Some(Share::One(object, _)) => Type::Shared(*object, site.clone().into()),
                Some(Share::Pool(pool)) => Type::Pooled(*pool, site.clone().into()),
                None => return,
            };
        });
    }
    types
}

/// `of` with an iterator for an `Iterable`, and a set for a `Collection`, if it has either.
fn other_reading(of: &Type) -> Option<Type> {
    let mut other = of.clone();
    other.rewrite(&mut |part| match part {
        Type::Abstract(protocol @ Protocol::Iterable, _) => *protocol = Protocol::Iterator,
        Type::Abstract(Protocol::Collection, list) => {
            if let Type::Sequence(_, item) = &**list
                && matches!(**item, Type::Int | Type::Str | Type::Bool | Type::Enum(_))
            {
                *part = Type::Map(Kind::Set, item.clone(), Type::None.into());
            }
        }
        _ => {}
    });
    (other != *of).then_some(other)
}

fn is_iterator(part: &Type) -> bool {
    matches!(part, Type::Abstract(Protocol::Iterable | Protocol::Iterator, _))
}

impl Task<'_> {
    /// A parameter that may be the caller's generator, while there is a mutable object among the other arguments. One among
    /// its own items counts too, unless conditions speak of those as a list.
    fn meddling_iterator(&self) -> Option<&Name> {
        let can_meddle = |at: &usize| {
            let mut others = self.types.clone();
            let own = others.remove(*at);
            let items = other_reading(&own).unwrap_or_else(|| own.clone());
            others.extend((self.verifier.requires.is_empty()).then_some(items));
            own.has(&is_iterator) && !sites(&others).is_empty()
        };
        (0..self.types.len()).find(can_meddle).map(|at| &self.names[at])
    }

    /// The types of the inputs in each case that is known so far to be needed, and what is left to the caller.
    pub(super) fn cases(&self) -> Result<(Vec<Vec<Type>>, Option<Assumed>), Reason> {
        let mut readings = vec![self.types.clone()];
        let others: Vec<(usize, Type)> =
            self.types.iter().enumerate().filter_map(|(at, of)| Some((at, other_reading(of)?))).collect();
        if others.len() > MOST_ABSTRACT {
            let reason =
                Reason::bound(format!("more than {MOST_ABSTRACT} parameters are an `Iterable` or a `Collection`"));
            return Err(reason.hint("Annotate some as `Sequence`.").at(self.span(self.target.function.at)));
        }
        for (at, other) in others {
            let mut changed = readings.clone();
            changed.iter_mut().for_each(|types| types[at] = other.clone());
            readings.extend(changed);
        }

        if let Some(name) = self.meddling_iterator() {
            let message = format!("that `{name}` may be a generator which changes a mutable argument is not modelled");
            let reason = Reason::unsupported(message).hint(format!("Annotate `{name}` as `Sequence`."));
            return Err(reason.at(self.span(self.target.function.at)));
        }
        let mut is_complete = self.types.iter().filter(|of| of.has(&is_iterator)).count() < 2;
        let touched = self.touched.borrow();
        if touched.is_empty() {
            return Ok((readings, (!is_complete).then_some(Assumed::DistinctObjects)));
        }
        // No case shares an object between two levels. That cannot matter unless the run uses both places.
        let read = self.read.borrow();
        if touched.iter().any(|one| touched.iter().chain(&*read).any(|other| one != other && are_one_type(one, other)))
        {
            let reason = Reason::unsupported("one object at two levels of a recursive type is not modelled");
            return Err(reason.at(self.span(self.target.function.at)));
        }
        let mut cases = Vec::new();
        for types in readings {
            let sharings = Sharings::of(&sites(&types), &touched);
            is_complete &= sharings.is_complete;
            cases.extend(sharings.all.iter().map(|sharing| shared(&types, sharing)));
        }
        Ok((cases, (!is_complete).then_some(Assumed::DistinctObjects)))
    }

    /// What sets this case apart from the first.
    pub(super) fn description(&self) -> &'static str {
        match self.types.iter().any(|of| of.has(&|part| matches!(part, Type::Shared(..) | Type::Pooled(..)))) {
            true => "if one object is in two places among the arguments",
            false => "if an `Iterable` is an iterator, or a `Collection` is a set",
        }
    }

    /// Notes that any object among the arguments may have been touched.
    pub(super) fn touch_all(&self) {
        self.touched.borrow_mut().extend(sites(&self.types).into_iter().map(|site| site.of.unshared()));
    }
}
