//! One schema: its dialect, its references, and its validator.

use std::ptr;

use guard_core::{Error, Reason};
use jsonschema::{Draft, Validator};
use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;
use serde_json::Value;

/// Keywords whose value maps names to schemas.
const MAPS: [&str; 6] = ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];
/// Keywords whose value is data, whatever it looks like.
const DATA: [&str; 4] = ["const", "enum", "default", "examples"];

/// A schema that its dialect's metaschema accepts.
pub(crate) struct Document<'a> {
    pub root: &'a Value,
    pub draft: Draft,
    index: Index<'a>,
}

#[derive(Default)]
struct Index<'a> {
    /// For each schema with a `$ref`, the address that it is relative to.
    bases: FxHashMap<*const Value, String>,
    /// The schemas that an address names, with `#` and an anchor for those that have one.
    named: FxHashMap<String, &'a Value>,
}

impl<'a> Document<'a> {
    pub fn new(root: &'a Value) -> Result<Self, Error> {
        let draft = Draft::Draft202012.detect(root);
        if draft == Draft::Unknown {
            return Err(Error::new(format!("{} is not a known dialect of JSON Schema", root["$schema"])));
        }
        if !jsonschema::meta::is_valid(root)
            && let Err(fault) = jsonschema::meta::validate(root)
        {
            return Err(Error::new(format!("the schema is not valid at `{}`: {fault}", fault.instance_path())));
        }
        let (document, mut index) = (Self { root, draft, index: Index::default() }, Index::default());
        document.scan(root, "", &mut index);
        Ok(Self { index, ..document })
    }

    /// An independent judge of arguments. It takes `format` and the content keywords as annotations.
    pub fn validator(&self) -> Result<Validator, Reason> {
        let options = jsonschema::options().with_draft(self.draft).offline().should_validate_formats(false);
        let options = options.without_content_media_type_support("application/json");
        let built = options.without_content_encoding_support("base64").build(self.root);
        built.map_err(|fault| Reason::unsupported(format!("arguments cannot be validated by this schema: {fault}")))
    }

    /// Whether `schema` has a `$ref` that makes its other keywords count for nothing.
    pub fn is_only_reference(&self, schema: &Value) -> bool {
        self.draft <= Draft::Draft7 && schema.get("$ref").is_some()
    }

    /// What the `$ref` of `schema` names. It is `None` for another document, which is never fetched.
    pub fn referent(&self, schema: &'a Value) -> Result<Option<&'a Value>, Error> {
        let Some(reference) = schema.get("$ref").and_then(Value::as_str) else { return Ok(None) };
        let index = &self.index;
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let Some(base) = index.bases.get(&ptr::from_ref(schema)) else { return Ok(None) };
        let address = joined(base, address);
        let Some(resource) = index.named.get(&address).or(address.is_empty().then_some(&self.root)) else {
            return Ok(None);
        };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let found = match fragment.chars().next() {
            None | Some('/') => resource.pointer(&fragment),
            _ => index.named.get(&format!("{address}#{fragment}")).copied(),
        };
        let found = found.filter(|found| found.is_object() || found.is_boolean());
        found.map(Some).ok_or_else(|| Error::new(format!("the reference `{reference}` names no schema")))
    }

    fn scan(&self, schema: &'a Value, base: &str, index: &mut Index<'a>) {
        let Value::Object(keywords) = schema else {
            return schema.as_array().into_iter().flatten().for_each(|item| self.scan(item, base, index));
        };
        let text = |wanted| keywords.iter().find(|(keyword, _)| *keyword == wanted)?.1.as_str();
        let id =
            text(if self.draft == Draft::Draft4 { "id" } else { "$id" }).filter(|_| !self.is_only_reference(schema));
        let (address, anchor) = id.map_or(("", ""), |id| id.split_once('#').unwrap_or((id, "")));
        let base = joined(base, address);
        if !address.is_empty() {
            index.named.insert(base.clone(), schema);
        }
        for anchor in [Some(anchor), text("$anchor"), text("$dynamicAnchor")].into_iter().flatten() {
            index.named.extend((!anchor.is_empty()).then(|| (format!("{base}#{anchor}"), schema)));
        }
        if text("$ref").is_some() {
            index.bases.insert(schema, base.clone());
        }
        for (keyword, value) in keywords.iter().filter(|(keyword, _)| !DATA.contains(&keyword.as_str())) {
            match value.as_object().filter(|_| MAPS.contains(&keyword.as_str())) {
                Some(schemas) => schemas.values().for_each(|inner| self.scan(inner, &base, index)),
                None => self.scan(value, &base, index),
            }
        }
    }
}

fn joined(base: &str, address: &str) -> String {
    let absolute = |base: &str| {
        let base = jsonschema::uri::from_str(base).ok()?;
        Some(jsonschema::uri::resolve_against(&base.borrow(), address).ok()?.to_string())
    };
    if address.is_empty() { base.to_owned() } else { absolute(base).unwrap_or_else(|| address.to_owned()) }
}
