//! Runtime bytecode, alone or with what its compiler says about it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use alloy_json_abi::JsonAbi;
use alloy_primitives::{Bytes, hex};
use guard_core::{Artifact, Budget, Error, json, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::layout::Layout;
use crate::project::{Contract, Project};

/// The artifact. In JSON it is `{"hex": ...}`, or one contract's output from solc, Foundry or Hardhat.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", rename_all = "camelCase")]
pub struct Bytecode {
    pub(crate) hex: Bytes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) abi: Option<JsonAbi>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) storage_layout: Option<Layout>,
    /// The places in the code that deployment fills in, by variable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) immutable_references: Option<BTreeMap<String, Vec<Reference>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) source_map: Option<String>,
    /// The contract's own source file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) source: Option<String>,
    /// The code that deploys it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) creation: Option<Bytes>,
    /// For a test, every contract that was built with it.
    #[serde(skip_serializing_if = "<[_]>::is_empty", serialize_with = "as_list")]
    pub(crate) project: Arc<[Contract]>,
}

fn as_list<S: serde::Serializer>(contracts: &[Contract], serializer: S) -> Result<S::Ok, S::Error> {
    contracts.serialize(serializer)
}

/// The text of the runtime code and of the creation code in one contract's JSON.
pub(crate) fn code_texts(json: &Value) -> [Option<&str>; 2] {
    let runtime = [
        json,
        &json["hex"],
        &json["evm"]["deployedBytecode"],
        &json["deployedBytecode"],
        &json["bin-runtime"],
        &json["bytecode_runtime"],
    ];
    let creation = [&json["creation"], &json["evm"]["bytecode"], &json["bytecode"], &json["bin"]];
    [&runtime[..], &creation].map(|places| places.iter().find_map(|place| place.as_str().or(place["object"].as_str())))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub start: usize,
}

impl Bytecode {
    /// Adds the text of the contract's source file, into which the source map then points findings.
    #[must_use]
    pub fn with_source(self, source: impl Into<String>) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// The signature of each function in the ABI, with its parameters' names. There are none without an ABI.
    pub fn functions(&self) -> Vec<String> {
        self.abi.iter().flat_map(JsonAbi::functions).map(crate::calldata::signature).collect()
    }
}

impl std::str::FromStr for Bytecode {
    type Err = Error;

    /// Reads hexadecimal. White space and a leading `0x` are ignored.
    ///
    /// # Errors
    /// `Artifact` if the text is empty, is not hexadecimal, or has libraries that are not linked.
    fn from_str(text: &str) -> Result<Self, Error> {
        let hex = decode(text)?;
        if hex.is_empty() {
            return Err(Error::artifact("there is no runtime bytecode: is the contract abstract?"));
        }
        Ok(Self { hex, ..Self::default() })
    }
}

pub(crate) fn decode(text: &str) -> Result<Bytes, Error> {
    let digits: String = text.split_whitespace().collect();
    hex::decode(&digits).map(Bytes::from).map_err(|error| match digits.contains("__") {
        true => Error::artifact("the bytecode has libraries that are not linked yet"),
        false => Error::artifact(format!("the bytecode is not hexadecimal: {error}")),
    })
}

impl TryFrom<Value> for Bytecode {
    type Error = Error;

    /// # Errors
    /// `Artifact` if the JSON is in none of the known forms.
    fn try_from(json: Value) -> Result<Self, Error> {
        match code_texts(&json) {
            [Some(runtime), creation] => Self::described_by(&json, runtime.parse::<Self>()?.hex, creation),
            [None, _] if Project::is_whole_output(&json) => Project::from_json(&json)?.only_contract(),
            [None, _] => {
                Err(Error::artifact(r#"expected {"hex": ...}, or one contract's artifact with its `deployedBytecode`"#))
            }
        }
    }
}

impl Bytecode {
    /// The contract that has this `code`, with whatever else `json` says of it.
    pub(crate) fn described_by(json: &Value, code: Bytes, creation: Option<&str>) -> Result<Self, Error> {
        fn field<T: serde::de::DeserializeOwned>(holder: &Value, names: &[&str]) -> Result<Option<T>, Error> {
            let found = names.iter().find_map(|name| Some((name, holder.get(name).filter(|value| !value.is_null())?)));
            found
                .map(|(name, value)| T::deserialize(value).map_err(|error| Error::artifact(format!("{name}: {error}"))))
                .transpose()
        }
        const OWN: [&str; 8] =
            ["hex", "abi", "storageLayout", "immutableReferences", "sourceMap", "source", "creation", "project"];
        if let Some(key) = json
            .as_object()
            .filter(|_| json["hex"].is_string())
            .and_then(|all| all.keys().find(|key| !OWN.contains(&key.as_str())))
        {
            return Err(Error::artifact(format!("unknown field `{key}` beside `hex`")));
        }
        let deployed =
            [&json["evm"]["deployedBytecode"], &json["deployedBytecode"]].into_iter().find(|part| part.is_object());
        Ok(Self {
            abi: field(json, &["abi"])?,
            storage_layout: field(json, &["storageLayout", "storage-layout"])?,
            immutable_references: field(deployed.unwrap_or(json), &["immutableReferences"])?,
            source_map: field(
                deployed.unwrap_or(json),
                if json["hex"].is_string() || deployed.is_some() { &["sourceMap"] } else { &["srcmap-runtime"] },
            )?,
            source: field(json, &["source"])?,
            // Only the constructor may need a library, and the runtime code can be checked without that.
            creation: creation
                .filter(|text| !text.contains("__"))
                .map(decode)
                .transpose()?
                .filter(|code| !code.is_empty()),
            project: field::<Vec<Contract>>(json, &["project"])?.unwrap_or_default().into(),
            hex: code,
        })
    }
}

impl Artifact for Bytecode {
    /// A file holds a JSON artifact or hexadecimal.
    fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        Self::from_bytes_within(bytes, &Budget::unlimited())
    }

    fn from_bytes_within(bytes: Vec<u8>, budget: &Budget) -> Result<Self, Error> {
        let text = text::decode(bytes)?;
        let text = text[text::unfenced(&text)].trim();
        if text.starts_with('{') { json::within(text, budget) } else { text.parse() }
    }

    fn source(&self) -> Option<Cow<'_, str>> {
        self.source.as_deref().map(Cow::Borrowed)
    }
}
