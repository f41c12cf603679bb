//! The compiler's storage layout, which gives conditions the names of state variables.

use std::collections::BTreeMap;

use alloy_primitives::U256;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub storage: Vec<Variable>,
    pub types: Option<BTreeMap<String, Type>>,
}

/// A state variable, or a member of a struct.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Variable {
    pub label: String,
    pub slot: U256,
    /// In bytes, from the low end of the slot.
    pub offset: u8,
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Type {
    pub encoding: String,
    pub label: String,
    pub number_of_bytes: U256,
    /// A mapping's key and value, an array's element, and a struct's members.
    pub key: Option<String>,
    pub value: Option<String>,
    pub base: Option<String>,
    pub members: Option<Vec<Variable>>,
}

impl Layout {
    pub fn kind(&self, name: &str) -> Result<&Type, String> {
        self.types
            .as_ref()
            .and_then(|types| types.get(name))
            .ok_or_else(|| format!("the storage layout lacks the type `{name}`"))
    }
}
