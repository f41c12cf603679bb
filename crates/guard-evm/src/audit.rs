//! The default checks, and the entry points that get them.

use crate::{Bytecode, Calldata, EvmSpec, Forbidden};

/// What an [`audit`] forbids.
pub const DEFAULT_CHECKS: [Forbidden; 4] =
    [Forbidden::Assert, Forbidden::Selfdestruct, Forbidden::Delegatecall, Forbidden::Reentrancy];

/// One way into a contract, and what an [`audit`] asks of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// A function's signature, `any other calldata` or `any calldata`.
    pub label: String,
    /// The spec to check the contract against.
    pub spec: EvmSpec,
}

/// The specs that give `contract` the [`DEFAULT_CHECKS`], each with whatever else `scope` says, such as `requires`.
///
/// If `scope` names a function, that is the only entry point. Otherwise they cover all calldata between them: one for
/// each selector in the ABI, however its arguments are encoded, and one for the rest, which reaches `fallback`,
/// `receive` and any function that the ABI leaves out.
///
/// ```
/// use guard_core::{Artifact, Spec, Verdict, Verifier};
/// use guard_evm::{Bytecode, EvmSpec};
///
/// // Whatever its ABI says, this contract destroys itself.
/// let contract = Bytecode::from_bytes(br#"{"hex": "33ff", "abi": []}"#.to_vec())?;
/// for entry in guard_evm::audit(&contract, &EvmSpec::new()) {
///     assert_eq!(entry.spec.compile()?.verify(&contract)?.findings()[0].rule, "selfdestruct");
/// }
/// # Ok::<(), guard_core::Error>(())
/// ```
pub fn audit(contract: &Bytecode, scope: &EvmSpec) -> Vec<EntryPoint> {
    let mut spec = scope.clone();
    spec.forbid.extend(DEFAULT_CHECKS.iter().filter(|check| !scope.forbid.contains(check)));
    let functions = contract.functions();
    if scope.function.is_some() || functions.is_empty() {
        let label = scope.function.clone().unwrap_or_else(|| "any calldata".to_owned());
        return vec![EntryPoint { label, spec }];
    }
    let rest = EntryPoint { label: "any other calldata".to_owned(), spec: spec.clone().calldata(Calldata::Unlisted) };
    let listed = |label: String| EntryPoint { spec: spec.clone().function(&label).calldata(Calldata::Any), label };
    functions.into_iter().map(listed).chain([rest]).collect()
}
