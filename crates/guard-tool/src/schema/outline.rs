//! Which parameters a schema declares, and formulas that say "one of those holds such a value".

use std::ptr;

use guard_core::{Budget, Reason};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::read::{entries, items};
use super::{Document, Formula, Formulas, Keys, Node, kind};
use crate::regular::Re;

const DEEPEST: usize = 100;
static ANYTHING: Value = Value::Bool(true);

/// A place in the arguments, as the schemas that may describe a value there.
#[derive(Clone)]
pub(crate) struct Place<'a> {
    document: &'a Document<'a>,
    /// Those that the parent gives for it.
    pub given: Vec<&'a Value>,
    /// Those, and all that they apply to the same value.
    schemas: Vec<&'a Value>,
    is_top: bool,
}

impl<'a> Place<'a> {
    pub fn top(document: &'a Document<'a>) -> Self {
        Self { is_top: true, ..Self::new(document, vec![document.root]) }
    }

    fn new(document: &'a Document<'a>, given: Vec<&'a Value>) -> Self {
        let (mut schemas, mut at, mut referred) = (given.clone(), 0, FxHashSet::default());
        while let Some(&schema) = schemas.get(at) {
            for (keyword, value) in entries(Some(schema)) {
                match keyword {
                    "$ref" => {
                        let referent = document.referent(schema).ok().flatten();
                        schemas.extend(referent.filter(|&referent| referred.insert(ptr::from_ref(referent))));
                    }
                    "allOf" | "anyOf" | "oneOf" => schemas.extend(items(Some(value))),
                    "if" | "then" | "else" => schemas.push(value),
                    "dependentSchemas" | "dependencies" => schemas.extend(entries(Some(value)).map(|entry| entry.1)),
                    _ => {}
                }
            }
            at += 1;
        }
        Self { document, given, schemas, is_top: false }
    }

    /// The values that its schemas give for `keyword`.
    pub fn keyword(&self, keyword: &'static str) -> impl Iterator<Item = &'a Value> {
        self.schemas.iter().filter_map(move |schema| schema.get(keyword))
    }

    /// Every schema that may describe a value here.
    pub fn schemas(&self) -> &[&'a Value] {
        &self.schemas
    }

    /// The names of the members that are declared, in order.
    pub fn names(&self) -> Vec<&'a str> {
        let described =
            self.keyword("properties").flat_map(|properties| entries(Some(properties))).map(|entry| entry.0);
        let required = self.keyword("required").flat_map(|names| items(Some(names))).filter_map(Value::as_str);
        let mut seen = FxHashSet::default();
        described.chain(required).filter(|&name| seen.insert(name)).collect()
    }

    pub fn member(&self, name: &str) -> Option<Self> {
        let mut given: Vec<&Value> = self.keyword("properties").filter_map(|properties| properties.get(name)).collect();
        if given.is_empty() && self.keyword("required").any(|names| items(Some(names)).iter().any(|one| one == name)) {
            given.push(&ANYTHING);
        }
        (!given.is_empty()).then(|| Self::new(self.document, given))
    }

    /// The place of the members that have no declared name, if they are data, as in a map.
    pub fn others(&self) -> Option<Self> {
        let patterned =
            self.keyword("patternProperties").flat_map(|patterns| entries(Some(patterns)).map(|entry| entry.1));
        let is_data = |schema: &&Value| match schema {
            Value::Object(keywords) if !keywords.is_empty() => true,
            _ => !self.is_top && **schema != Value::Bool(false),
        };
        let rest = self.keyword("additionalProperties").chain(self.keyword("unevaluatedProperties")).filter(is_data);
        let mut given: Vec<&Value> = patterned.chain(rest).collect();
        let lists = |schema: &Value| {
            entries(schema.get("properties")).next().is_some()
                || ["additionalProperties", "unevaluatedProperties"].iter().any(|keyword| schema.get(keyword).is_some())
        };
        if !self.is_top && !self.always(kind::OBJECT, &lists) {
            given.push(&ANYTHING);
        }
        (!given.is_empty()).then(|| Self::new(self.document, given))
    }

    /// The place of the items, if it may be an array.
    pub fn items(&self) -> Option<Self> {
        let mut given = Vec::new();
        for schema in &self.schemas {
            let (first, rest) = self.document.item_keywords(schema);
            given.extend(items(schema.get(first)).iter().chain(schema.get(rest)).chain(schema.get("contains")));
        }
        if !self.is_top
            && !self.always(kind::ARRAY, &|schema| schema.get(self.document.item_keywords(schema).1).is_some())
        {
            given.push(&ANYTHING);
        }
        (!given.is_empty()).then(|| Self::new(self.document, given))
    }

    /// Whether an object here may have members that nothing declares.
    pub fn is_open(&self) -> bool {
        let closes = |schema: &Value| {
            ["additionalProperties", "unevaluatedProperties"]
                .iter()
                .any(|keyword| schema.get(keyword).is_some_and(|rest| rest == false))
        };
        !self.always(kind::OBJECT, &closes) && self.others().is_none()
    }

    /// Whether a value here may be of `kind`, going by `type`, `enum` and `const`.
    pub fn may_be(&self, kind: u8) -> bool {
        !self.always(kind, &|_| false)
    }

    /// Whether every value of `kind` here answers to a schema that passes `test`.
    fn always(&self, kind: u8, test: &dyn Fn(&Value) -> bool) -> bool {
        self.given.iter().all(|schema| self.covers(schema, kind, test, &mut FxHashMap::default()))
    }

    fn covers(
        &self,
        schema: &'a Value,
        kind: u8,
        test: &dyn Fn(&Value) -> bool,
        referred: &mut FxHashMap<*const Value, bool>,
    ) -> bool {
        if let Ok(Some(referent)) = self.document.referent(schema) {
            let covers = referred.get(&ptr::from_ref(referent)).copied().unwrap_or_else(|| {
                referred.insert(referent, false);
                self.covers(referent, kind, test, referred)
            });
            referred.insert(referent, covers);
            if covers {
                return true;
            }
        }
        let is_refused = schema == false || schema.get("type").is_some_and(|types| kind::named(types) & kind == 0);
        !self.document.is_only_reference(schema)
            && (is_refused
                || test(schema)
                || entries(Some(schema)).any(|(keyword, value)| match keyword {
                    "enum" => items(Some(value)).iter().all(|value| kind::of(value) != kind),
                    "const" => kind::of(value) != kind,
                    "allOf" => items(Some(value)).iter().any(|part| self.covers(part, kind, test, referred)),
                    "anyOf" | "oneOf" => items(Some(value)).iter().all(|part| self.covers(part, kind, test, referred)),
                    _ => false,
                }))
    }

    /// The ways to begin the dotted `name` here: a member's name, its place, and the rest of `name`.
    pub fn steps<'n>(&self, name: &'n str) -> Vec<(&'n str, Self, Option<&'n str>)> {
        let mut cuts = crate::rules::cuts(name);
        let declared = cuts.clone().filter_map(|(first, rest)| Some((first, self.member(first)?, rest)));
        let mut steps: Vec<_> = declared.collect();
        if steps.is_empty() {
            steps.extend(cuts.next().zip(self.others()).map(|((first, rest), place)| (first, place, rest)));
        }
        steps
    }

    /// This place, and that of its items, and of theirs.
    pub fn with_items(&self) -> Vec<Self> {
        let mut places = vec![self.clone()];
        while let Some(items) = places.last().and_then(Self::items).filter(|_| places.len() < DEEPEST) {
            if places.iter().any(|place| place.key() == items.key()) {
                break;
            }
            places.push(items);
        }
        places
    }

    /// Whether the dotted `name` is declared below here.
    pub fn declares(&self, name: &str) -> bool {
        self.schema_of(name).is_some()
    }

    /// A schema of the parameter with the dotted `name`.
    pub fn schema_of(&self, name: &str) -> Option<&'a Value> {
        let follow = |(_, place, rest): (&str, Self, Option<&str>)| {
            rest.map_or(Some(place.given[0]), |rest| place.schema_of(rest))
        };
        self.with_items().iter().flat_map(|place| place.steps(name)).find_map(follow)
    }

    /// The dotted names that are declared below here, and not below `earlier`.
    pub fn added_since(&self, earlier: &Place<'_>) -> Vec<String> {
        let (mut added, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending = std::collections::VecDeque::from([(String::new(), self.clone(), earlier.clone())]);
        while let Some((prefix, new, old)) = pending.pop_front() {
            if !seen.insert((new.key(), old.key())) {
                continue;
            }
            for name in new.names() {
                match (new.member(name), old.member(name)) {
                    (Some(new), Some(old)) if new.has_parts() => {
                        pending.push_back((format!("{prefix}{name}."), new, old))
                    }
                    (_, None) => added.push(format!("{prefix}{name}")),
                    _ => {}
                }
            }
            pending.extend(new.items().zip(old.items()).map(|(new, old)| (prefix, new, old)));
        }
        added
    }

    fn has_parts(&self) -> bool {
        let keywords = self.schemas.iter().flat_map(|schema| entries(Some(schema)));
        keywords.into_iter().any(|(keyword, _)| matches!(keyword, "properties" | "required" | "items" | "prefixItems"))
    }

    /// What tells this place from others.
    pub fn key(&self) -> Vec<*const Value> {
        let mut key: Vec<*const Value> = self.given.iter().map(|&schema| ptr::from_ref(schema)).collect();
        key.sort_unstable();
        key.dedup();
        key
    }
}

/// Builds the formulas that say where a value that meets `string` or `scalar` is.
pub(crate) struct Reach<'r> {
    formulas: &'r mut Formulas,
    budget: &'r Budget,
    /// What a forbidden string meets.
    string: Formula,
    /// For each place, its formula. That is `None` while it is being built and has not been needed.
    known: FxHashMap<Vec<*const Value>, Option<Formula>>,
    depth: usize,
    /// Whether some object's undeclared members were left out.
    pub skips_undeclared: bool,
}

impl<'r> Reach<'r> {
    pub fn new(formulas: &'r mut Formulas, string: Formula, budget: &'r Budget) -> Self {
        Self { formulas, budget, string, known: FxHashMap::default(), depth: 0, skips_undeclared: false }
    }

    /// A forbidden string is at `place`, or at any depth in what is declared there.
    pub fn anywhere(&mut self, place: &Place<'_>) -> Result<Formula, Reason> {
        let (items, others, names) = (place.items(), place.others(), place.names());
        self.skips_undeclared = self.skips_undeclared || place.is_open();
        if items.is_none() && others.is_none() && names.is_empty() {
            return Ok(self.string);
        }
        match self.known.get_mut(&place.key()) {
            Some(known) => return Ok(*known.get_or_insert_with(|| self.formulas.declare())),
            None if self.depth == DEEPEST => return Err(Reason::bound("the parameters are nested too deeply")),
            None => self.known.insert(place.key(), None),
        };
        self.depth += 1;
        let mut ways = vec![self.string];
        for name in &names {
            self.budget.tick()?;
            let Some(mut member) = place.member(name) else { continue };
            // In a union, one branch's member may be an entry of another branch's map.
            if let Some(others) = others
                .as_ref()
                .filter(|_| place.schemas.len() > 1 || place.keyword("patternProperties").next().is_some())
            {
                member = Place::new(place.document, [&member.given[..], &others.given].concat());
            }
            let member = self.anywhere(&member)?;
            ways.push(self.formulas.with_member(name, member));
        }
        if let Some(items) = items {
            let item = self.anywhere(&items)?;
            ways.push(self.formulas.some_item(item));
        }
        if let Some(others) = others {
            let member = self.anywhere(&others)?;
            let within = self.other_names(place);
            ways.push(!self.formulas.add(Node::Members(Keys::new(within, names), !member)));
        }
        self.depth -= 1;
        let formula = self.formulas.any(ways);
        if let Some(Some(declared)) = self.known.insert(place.key(), Some(formula)) {
            self.formulas.define(declared, formula);
        }
        Ok(formula)
    }

    /// The names that are data. Where only patterns declare any, a name that matches none is undeclared.
    fn other_names(&mut self, place: &Place<'_>) -> Re {
        let patterns = place.keyword("patternProperties").flat_map(|patterns| entries(Some(patterns)));
        let upper = |(pattern, _)| self.formulas.pattern(pattern).map_or(Re::ALL, |bounds| bounds.upper);
        let languages: Vec<Re> = patterns.map(upper).collect();
        if place.others().is_some_and(|others| others.given.len() > languages.len()) {
            return Re::ALL;
        }
        self.skips_undeclared |= place.keyword("additionalProperties").all(|rest| rest != false);
        self.formulas.languages.or(languages)
    }

    /// The dotted `name` leads from `place` to a forbidden string, or to a number or boolean that meets `scalar`.
    pub fn named(&mut self, place: &Place<'_>, name: Option<&str>, scalar: Formula) -> Result<Formula, Reason> {
        self.budget.tick()?;
        let mut ways = Vec::new();
        let places = place.with_items();
        match name {
            None => ways.push(scalar),
            Some(name) => {
                for (first, member, rest) in places.iter().flat_map(|place| place.steps(name)) {
                    let member = self.named(&member, rest, scalar)?;
                    ways.push(self.formulas.with_member(first, member));
                }
            }
        }
        let mut here = self.formulas.any(ways);
        if places.len() > 1 || place.items().is_some() {
            let declared = self.formulas.declare();
            let in_item = self.formulas.some_item(declared);
            let definition = self.formulas.any([here, in_item]);
            self.formulas.define(declared, definition);
            here = definition;
        }
        let string = if name.is_none() { self.anywhere(place)? } else { Formula::FALSE };
        Ok(self.formulas.any([string, here]))
    }
}
