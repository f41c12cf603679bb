//! Everything that one build produced, and the tests among it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use alloy_json_abi::JsonAbi;
use alloy_primitives::{Address, Bytes, U256, hex, keccak256};
use guard_core::Error;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::artifact::{code_texts, decode};
use crate::code::Code;
use crate::outputs::{self, Listed, list};
use crate::scenario::Convention;
use crate::settings::{self, FAIL_ON_REVERT, Settings};
use crate::{Bytecode, EvmSpec};

/// solc leaves `__$`, so many bytes of the hash of a library's full name in hexadecimal, and `$__` for its address.
const PLACEHOLDER_BYTES: usize = 17;

/// What a test needs to know of another contract in its build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Contract {
    /// The path of its source file.
    pub path: String,
    pub name: String,
    pub abi: JsonAbi,
    /// Both are empty for an interface.
    pub hex: Bytes,
    pub creation: Bytes,
    /// Where it is, if it is a library that some code is linked with.
    pub address: Option<Address>,
}

/// The contracts of one build, with their libraries linked.
///
/// ```no_run
/// use guard_core::{Spec, Verdict, Verifier};
///
/// for test in guard_evm::Project::read("out".as_ref())?.tests() {
///     let report = test.spec.compile()?.verify(&test.artifact)?;
///     println!("{} {}.{}", report.status(), test.contract, test.function);
/// }
/// # Ok::<(), guard_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Project {
    contracts: Arc<[Contract]>,
    built: Vec<Built>,
    /// Those in `foundry.toml`.
    settings: Settings,
}

/// The rest of what is known of one of them.
#[derive(Clone, Debug)]
struct Built {
    artifact: Bytecode,
    needs_library: bool,
    /// Its NatSpec for developers.
    documentation: Value,
    /// Its NatSpec for users, which has the lines of `forge-config`.
    notices: Value,
}

impl Built {
    /// What `forge-config` sets on the contract, and then on `function`.
    fn settings(&self, function: &str) -> impl Iterator<Item = (String, String)> {
        let whole = [&self.documentation, &self.notices];
        let places = whole.into_iter().chain(whole.map(|all| &all["methods"][function]));
        let comments = places.filter_map(Value::as_object).flat_map(|tags| tags.values()).filter_map(Value::as_str);
        comments.flat_map(settings::in_comment)
    }

    /// The codes in `@custom:halmos --panic-error-codes` on `function`, or else on its contract.
    fn panic_codes(&self, function: &str) -> Option<Vec<u8>> {
        let tags = [&self.documentation["methods"][function], &self.documentation];
        let list = tags.into_iter().find_map(|tags| {
            let rest = tags["custom:halmos"].as_str()?.rsplit_once("--panic-error-codes")?.1;
            rest.trim_start_matches('=').split_whitespace().next()
        })?;
        let code = |text: &str| u8::try_from(text.trim_matches(['"', '\'']).parse::<U256>().ok()?).ok();
        // `*`, or a list that is not understood, stands for them all.
        Some(list.split(',').map(code).collect::<Option<_>>().unwrap_or_else(|| (0..=u8::MAX).collect()))
    }
}

/// One test of a [`Project`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Test {
    /// The path of its source file, as the compiler was given it.
    pub path: String,
    /// The name of its contract.
    pub contract: String,
    /// Its signature.
    pub function: String,
    /// Its contract, with the rest of the project.
    pub artifact: Arc<Bytecode>,
    /// The spec that it passes.
    pub spec: EvmSpec,
}

impl Test {
    /// Whether it is in this `contract`, and has this name or signature. What is left out fits any.
    pub fn is_named(&self, contract: Option<&str>, function: Option<&str>) -> bool {
        let is_function = |name| self.function == name || self.function.split('(').next() == Some(name);
        contract.is_none_or(|name| self.contract == name) && function.is_none_or(is_function)
    }
}

impl Project {
    /// Reads a folder of Foundry's or Hardhat's artifacts, or a file with the whole output of solc or Vyper.
    ///
    /// A test's source is read too if it lies where Foundry keeps it, and has the hash that the compiler recorded.
    ///
    /// # Errors
    /// `Io` if a file cannot be read, and `Artifact` if one is malformed or there is no contract.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let listed = outputs::read(path)?;
        let project = Self::link(&listed).map_err(|error| error.about(path.display()))?;
        Ok(Self { settings: settings::of_project(path)?, ..project })
    }

    pub(crate) fn is_whole_output(json: &Value) -> bool {
        !list(json).is_empty()
    }

    /// Reads solc's or Vyper's standard or combined JSON, or Hardhat's `build-info`.
    ///
    /// # Errors
    /// `Artifact` if it is malformed or has no contract.
    pub fn from_json(json: &Value) -> Result<Self, Error> {
        Self::link(&list(json))
    }

    fn link(listed: &[Listed]) -> Result<Self, Error> {
        if listed.is_empty() {
            return Err(Error::artifact(
                "there is no compiled contract here: give Foundry's `out`, after `forge build`",
            ));
        }
        let address_of = |(path, name, _): &Listed| {
            Address::right_padding_from(&keccak256(format!("{path}:{name}"))[..PLACEHOLDER_BYTES])
        };
        let places: BTreeMap<String, Address> = listed
            .iter()
            .map(address_of)
            .map(|address| (format!("${}$", hex::encode(&address[..PLACEHOLDER_BYTES])), address))
            .collect();
        let mut libraries = BTreeSet::new();
        let mut built = Vec::new();
        for (path, name, json) in listed {
            let [runtime, creation] = code_texts(json).map(Option::unwrap_or_default);
            let mut link = |text: &str| -> String {
                let mut fill = |part: &str| match places.get(part) {
                    Some(&address) => {
                        libraries.insert(address);
                        hex::encode(address)
                    }
                    None => part.to_owned(),
                };
                text.split("__").map(&mut fill).collect()
            };
            let [linked, linked_creation] = [runtime, creation].map(&mut link);
            let about = |error: Error| error.about(format!("{path}:{name}"));
            if linked.contains('$') || linked_creation.contains('$') {
                return Err(about(Error::artifact("it needs a library that is not in this build")));
            }
            let artifact = decode(&linked).and_then(|code| Bytecode::described_by(json, code, Some(&linked_creation)));
            let metadata = outputs::metadata(json);
            built.push(Built {
                artifact: artifact.map_err(about)?,
                needs_library: creation.contains("__") || runtime.contains("__"),
                documentation: metadata["output"]["devdoc"].clone(),
                notices: metadata["output"]["userdoc"].clone(),
            });
        }
        let contract = |(one, Built { artifact, .. }): (&Listed, &Built)| Contract {
            path: one.0.clone(),
            name: one.1.clone(),
            abi: artifact.abi.clone().unwrap_or_default(),
            hex: artifact.hex.clone(),
            creation: artifact.creation.clone().unwrap_or_default(),
            address: Some(address_of(one)).filter(|address| libraries.contains(address)),
        };
        Ok(Self { contracts: listed.iter().zip(&built).map(contract).collect(), built, settings: Settings::new() })
    }

    /// The contract with this `name`, which may follow its file and a colon.
    ///
    /// # Errors
    /// `Artifact` if there is not just one, or it has no code of its own to check.
    pub fn contract(&self, name: &str) -> Result<Bytecode, Error> {
        let found = named(&self.contracts, name)?;
        let at = self.contracts.iter().position(|one| std::ptr::eq(one, found));
        match at.map(|at| (&self.built[at].artifact, self.built[at].needs_library)) {
            Some((artifact, false)) if !artifact.hex.is_empty() => Ok(artifact.clone()),
            Some((_, true)) => Err(Error::artifact(format!("`{name}` calls a library, which only a test links"))),
            _ => Err(Error::artifact(format!("`{name}` has no runtime bytecode: is it abstract?"))),
        }
    }

    pub(crate) fn only_contract(&self) -> Result<Bytecode, Error> {
        let deployable = self.contracts.iter().filter(|one| !one.hex.is_empty() && !one.abi.is_empty());
        match deployable.map(|one| format!("{}:{}", one.path, one.name)).collect::<Vec<_>>().as_slice() {
            [only] => self.contract(only),
            [] => Err(Error::artifact("no contract in this output has both runtime bytecode and an ABI")),
            names => Err(Error::artifact(format!("choose one of these with `--contract`: {}", names.join(", ")))),
        }
    }

    /// Each function whose name starts with `check_`, `prove_`, `test` or `invariant`, in each contract that can be
    /// deployed.
    pub fn tests(&self) -> Vec<Test> {
        let mut tests = Vec::new();
        for (contract, built) in self.contracts.iter().zip(&self.built) {
            let functions = contract.abi.functions().filter(|function| Convention::of(&function.name).is_some());
            let signatures: Vec<String> = functions.map(|function| function.signature()).collect();
            if signatures.is_empty() || contract.hex.is_empty() {
                continue;
            }
            let artifact = Arc::new(Bytecode { project: Arc::clone(&self.contracts), ..built.artifact.clone() });
            tests.extend(signatures.into_iter().map(|function| Test {
                path: contract.path.clone(),
                contract: contract.name.clone(),
                spec: self.spec(built, &function),
                function,
                artifact: Arc::clone(&artifact),
            }));
        }
        tests
    }

    fn spec(&self, built: &Built, function: &str) -> EvmSpec {
        let mut settings = self.settings.clone();
        settings.extend(built.settings(function));
        let fail_on_revert = settings.remove(FAIL_ON_REVERT).is_some_and(|value| value != "false");
        EvmSpec { panic_codes: built.panic_codes(function), fail_on_revert, settings, ..EvmSpec::new().test(function) }
    }
}

/// The contract that `text` names, as `Name`, `File.sol` or `File.sol:Name`.
pub(crate) fn named<'a>(contracts: &'a [Contract], text: &str) -> Result<&'a Contract, Error> {
    let stem = text.strip_suffix(".sol").and_then(|path| path.rsplit('/').next());
    let (path, name) = text.rsplit_once(':').or(stem.map(|stem| (text, stem))).unwrap_or(("", text));
    let mut found = contracts.iter().filter(|one| one.name == name && Path::new(&one.path).ends_with(path));
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (None, _) => Err(Error::artifact(format!("the build has no contract `{text}`"))),
        (Some(one), Some(other)) => {
            Err(Error::artifact(format!("`{text}` may be {}:{name} or {}:{name}", one.path, other.path)))
        }
    }
}

/// The contract whose runtime code is `code`, but for the zeros that deployment fills in.
pub(crate) fn identify<'a>(contracts: &'a [Contract], code: &Code) -> Option<&'a Contract> {
    let fits =
        |one: &&Contract| one.hex.iter().zip(code.bytes.iter()).all(|(ours, theirs)| ours == theirs || *ours == 0);
    contracts.iter().filter(|one| one.hex.len() == code.bytes.len() && !one.hex.is_empty()).find(fits)
}
