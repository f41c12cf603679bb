//! Finding the contracts in what solc, Vyper, Foundry and Hardhat write.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use alloy_primitives::keccak256;
use guard_core::{Error, input, json, text};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::artifact::code_texts;

/// What is read of an artifact. The rest, such as its syntax tree, is most of the file.
const WANTED: [&str; 10] = [
    "abi",
    "bytecode",
    "deployedBytecode",
    "bytecode_runtime",
    "evm",
    "storageLayout",
    "metadata",
    "rawMetadata",
    "sourceName",
    "contractName",
];

/// One contract's path, name and JSON.
pub(crate) type Listed = (String, String, Value);

/// The contracts in a folder of artifacts, or in a file with a compiler's whole output.
pub(crate) fn read(path: &Path) -> Result<Vec<Listed>, Error> {
    if !path.is_dir() {
        return Ok(list(&json::from_str(&read_text(path)?).map_err(|error| error.about(path.display()))?));
    }
    let mut listed = Vec::new();
    let entries = walkdir::WalkDir::new(path).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != "build-info") {
        let entry = entry.map_err(|error| Error::io(format!("cannot read {}: {error}", path.display())))?;
        let file = entry.path();
        if file.extension().is_some_and(|extension| extension == "json") && file.is_file() {
            listed.extend(read_artifact(file, path).map_err(|error| error.about(file.display()))?);
        }
    }
    Ok(listed)
}

/// The compiler's metadata for one contract. Foundry's own copy lacks part of the documentation.
pub(crate) fn metadata(json: &Value) -> Value {
    let text = json["rawMetadata"].as_str().or(json["metadata"].as_str());
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| json["metadata"].clone())
}

pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    let file = File::open(path).map_err(|error| Error::io(format!("cannot read {}: {error}", path.display())))?;
    text::decode(input::read_all(file)?)
}

/// The contract in `file` under the folder `out`, if it holds one.
fn read_artifact(file: &Path, out: &Path) -> Result<Option<Listed>, Error> {
    let text = read_text(file)?;
    if text.trim_start().starts_with('[') {
        return Ok(None);
    }
    let malformed = |error: serde_json::Error| Error::artifact(error.to_string());
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(&text).map_err(malformed)?;
    let wanted = fields.into_iter().filter(|field| WANTED.contains(&field.0.as_str()));
    let parsed = wanted.map(|(name, raw)| Ok((name, serde_json::from_str(raw.get())?)));
    let mut json = Value::Object(parsed.collect::<Result<_, _>>().map_err(malformed)?);
    if json["abi"].is_null() {
        return Ok(None);
    }
    let metadata = metadata(&json);
    let target = metadata["settings"]["compilationTarget"].as_object().and_then(|targets| targets.iter().next());
    let named = target.and_then(|(path, name)| Some((path.as_str(), name.as_str()?)));
    let named = named.or(json["sourceName"].as_str().zip(json["contractName"].as_str()));
    let (path, name) = match named {
        Some((path, name)) => (path.to_owned(), name.to_owned()),
        None => {
            let folder = file.parent().and_then(|folder| folder.strip_prefix(out).ok()).unwrap_or(out);
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            (folder.to_string_lossy().into_owned(), stem.split('.').next().unwrap_or_default().to_owned())
        }
    };
    let source =
        Some(out.join("..").join(&path)).filter(|source| source.is_file()).and_then(|source| read_text(&source).ok());
    if let Some(source) = source.filter(|text| metadata["sources"][&path]["keccak256"] == keccak256(text).to_string()) {
        json["source"] = source.into();
    }
    json["rawMetadata"].take();
    let output = &metadata["output"];
    json["metadata"] = serde_json::json!({"output": {"devdoc": output["devdoc"], "userdoc": output["userdoc"]}});
    Ok(Some((path, name, json)))
}

/// The contracts in a compiler's whole output.
pub(crate) fn list(json: &Value) -> Vec<Listed> {
    let all = [&json["output"]["contracts"], &json["contracts"], json].into_iter().find_map(Value::as_object);
    let is_contract = |json: &Value| json.is_object() && (code_texts(json)[0].is_some() || json["abi"].is_array());
    let mut listed = Vec::new();
    for (key, inner) in all.into_iter().flatten() {
        if is_contract(inner) {
            let stem = Path::new(key).file_stem().and_then(|stem| stem.to_str()).unwrap_or(key);
            let (path, name) = key.rsplit_once(':').unwrap_or((key, stem));
            listed.push((path.to_owned(), name.to_owned(), inner.clone()));
        } else {
            let contracts = inner.as_object().into_iter().flatten().filter(|one| is_contract(one.1));
            listed.extend(contracts.map(|(name, contract)| (key.clone(), name.clone(), contract.clone())));
        }
    }
    listed
}
