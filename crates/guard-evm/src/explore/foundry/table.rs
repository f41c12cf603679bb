//! The cheatcodes that are modelled, by their signatures. `assume` and the assertions have a table of their own.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Cheats;
use crate::calldata::{Scalar, selector_of};
use crate::opcode as op;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cheat {
    /// It changes only what Foundry prints or measures.
    Nothing,
    Prank {
        is_single: bool,
        has_origin: bool,
    },
    StopPrank,
    Deal,
    /// It sets, or gives, what an opcode reads from the block.
    SetBlock(u8),
    GetBlock(u8),
    Store,
    Load,
    Etch,
    GetNonce,
    SetNonce {
        may_lower: bool,
    },
    CreateAddress,
    Create2Address,
    Artifact {
        is_deployed: bool,
    },
    Record,
    Accesses,
    Snapshot,
    RevertToSnapshot,
    Skip,
    Address,
    Sign,
    AssumeNoRevert,
    ExpectRevert(Reverts),
    ExpectEmit {
        has_checks: bool,
        has_emitter: bool,
    },
    ExpectCall {
        has_value: bool,
        has_count: bool,
    },
    Mock {
        has_value: bool,
        is_selector: bool,
        succeeds: bool,
    },
    ClearMocks,
    Any(Scalar),
    /// A number of as many bits as the first argument says.
    AnyOfWidth {
        is_signed: bool,
    },
    AnyBetween,
    AnyBytes,
    AnyStorage,
    /// Calldata for a contract that is given by so many strings, or else by its address.
    AnyCalldata {
        names: usize,
        has_flag: bool,
    },
}

/// What `expectRevert` is told of the data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reverts {
    Anyhow,
    WithSelector,
    WithData,
    StartingWith,
}

const WORD: Scalar = Scalar::Unsigned(256);

const FOUNDRY: &[(&str, Cheat)] = &[
    ("label(address,string)", Cheat::Nothing),
    ("pauseGasMetering()", Cheat::Nothing),
    ("resumeGasMetering()", Cheat::Nothing),
    ("resetGasMetering()", Cheat::Nothing),
    ("pauseTracing()", Cheat::Nothing),
    ("resumeTracing()", Cheat::Nothing),
    ("prank(address)", Cheat::Prank { is_single: true, has_origin: false }),
    ("prank(address,address)", Cheat::Prank { is_single: true, has_origin: true }),
    ("startPrank(address)", Cheat::Prank { is_single: false, has_origin: false }),
    ("startPrank(address,address)", Cheat::Prank { is_single: false, has_origin: true }),
    ("stopPrank()", Cheat::StopPrank),
    ("deal(address,uint256)", Cheat::Deal),
    ("warp(uint256)", Cheat::SetBlock(op::TIMESTAMP)),
    ("roll(uint256)", Cheat::SetBlock(op::NUMBER)),
    ("fee(uint256)", Cheat::SetBlock(op::BASEFEE)),
    ("chainId(uint256)", Cheat::SetBlock(op::CHAINID)),
    ("coinbase(address)", Cheat::SetBlock(op::COINBASE)),
    ("difficulty(uint256)", Cheat::SetBlock(op::PREVRANDAO)),
    ("prevrandao(uint256)", Cheat::SetBlock(op::PREVRANDAO)),
    ("prevrandao(bytes32)", Cheat::SetBlock(op::PREVRANDAO)),
    ("txGasPrice(uint256)", Cheat::SetBlock(op::GASPRICE)),
    ("getBlockTimestamp()", Cheat::GetBlock(op::TIMESTAMP)),
    ("getBlockNumber()", Cheat::GetBlock(op::NUMBER)),
    ("getChainId()", Cheat::GetBlock(op::CHAINID)),
    ("store(address,bytes32,bytes32)", Cheat::Store),
    ("load(address,bytes32)", Cheat::Load),
    ("etch(address,bytes)", Cheat::Etch),
    ("getNonce(address)", Cheat::GetNonce),
    ("setNonce(address,uint64)", Cheat::SetNonce { may_lower: false }),
    ("setNonceUnsafe(address,uint64)", Cheat::SetNonce { may_lower: true }),
    ("computeCreateAddress(address,uint256)", Cheat::CreateAddress),
    ("computeCreate2Address(bytes32,bytes32,address)", Cheat::Create2Address),
    ("getCode(string)", Cheat::Artifact { is_deployed: false }),
    ("getDeployedCode(string)", Cheat::Artifact { is_deployed: true }),
    ("record()", Cheat::Record),
    ("accesses(address)", Cheat::Accesses),
    ("snapshot()", Cheat::Snapshot),
    ("snapshotState()", Cheat::Snapshot),
    ("revertTo(uint256)", Cheat::RevertToSnapshot),
    ("revertToState(uint256)", Cheat::RevertToSnapshot),
    ("skip(bool)", Cheat::Skip),
    ("skip(bool,string)", Cheat::Skip),
    ("addr(uint256)", Cheat::Address),
    ("sign(uint256,bytes32)", Cheat::Sign),
    ("assumeNoRevert()", Cheat::AssumeNoRevert),
    ("expectRevert()", Cheat::ExpectRevert(Reverts::Anyhow)),
    ("expectRevert(bytes4)", Cheat::ExpectRevert(Reverts::WithSelector)),
    ("expectRevert(bytes)", Cheat::ExpectRevert(Reverts::WithData)),
    ("expectPartialRevert(bytes4)", Cheat::ExpectRevert(Reverts::StartingWith)),
    ("expectEmit()", Cheat::ExpectEmit { has_checks: false, has_emitter: false }),
    ("expectEmit(address)", Cheat::ExpectEmit { has_checks: false, has_emitter: true }),
    ("expectEmit(bool,bool,bool,bool)", Cheat::ExpectEmit { has_checks: true, has_emitter: false }),
    ("expectEmit(bool,bool,bool,bool,address)", Cheat::ExpectEmit { has_checks: true, has_emitter: true }),
    ("expectCall(address,bytes)", Cheat::ExpectCall { has_value: false, has_count: false }),
    ("expectCall(address,bytes,uint64)", Cheat::ExpectCall { has_value: false, has_count: true }),
    ("expectCall(address,uint256,bytes)", Cheat::ExpectCall { has_value: true, has_count: false }),
    ("expectCall(address,uint256,bytes,uint64)", Cheat::ExpectCall { has_value: true, has_count: true }),
    ("mockCall(address,bytes,bytes)", Cheat::Mock { has_value: false, is_selector: false, succeeds: true }),
    ("mockCall(address,bytes4,bytes)", Cheat::Mock { has_value: false, is_selector: true, succeeds: true }),
    ("mockCall(address,uint256,bytes,bytes)", Cheat::Mock { has_value: true, is_selector: false, succeeds: true }),
    ("mockCallRevert(address,bytes,bytes)", Cheat::Mock { has_value: false, is_selector: false, succeeds: false }),
    ("mockCallRevert(address,bytes4,bytes)", Cheat::Mock { has_value: false, is_selector: true, succeeds: false }),
    ("clearMockedCalls()", Cheat::ClearMocks),
    ("randomUint()", Cheat::Any(WORD)),
    ("randomUint(uint256)", Cheat::AnyOfWidth { is_signed: false }),
    ("randomUint(uint256,uint256)", Cheat::AnyBetween),
    ("randomInt()", Cheat::Any(WORD)),
    ("randomInt(uint256)", Cheat::AnyOfWidth { is_signed: true }),
    ("randomAddress()", Cheat::Any(Scalar::Unsigned(160))),
    ("randomBool()", Cheat::Any(Scalar::Bool)),
    ("randomBytes(uint256)", Cheat::AnyBytes),
    ("randomBytes4()", Cheat::Any(Scalar::Leading(32))),
    ("randomBytes8()", Cheat::Any(Scalar::Leading(64))),
    ("setArbitraryStorage(address)", Cheat::AnyStorage),
];

const HALMOS: &[(&str, Cheat)] = &[
    ("createUint(uint256,string)", Cheat::AnyOfWidth { is_signed: false }),
    ("createUint256(string)", Cheat::Any(WORD)),
    ("createUint256(string,uint256,uint256)", Cheat::AnyBetween),
    ("createInt(uint256,string)", Cheat::AnyOfWidth { is_signed: true }),
    ("createInt256(string)", Cheat::Any(WORD)),
    ("createBytes(uint256,string)", Cheat::AnyBytes),
    ("createString(uint256,string)", Cheat::AnyBytes),
    ("createBytes32(string)", Cheat::Any(WORD)),
    ("createBytes4(string)", Cheat::Any(Scalar::Leading(32))),
    ("createAddress(string)", Cheat::Any(Scalar::Unsigned(160))),
    ("createBool(string)", Cheat::Any(Scalar::Bool)),
    ("createCalldata(address)", Cheat::AnyCalldata { names: 0, has_flag: false }),
    ("createCalldata(address,bool)", Cheat::AnyCalldata { names: 0, has_flag: true }),
    ("createCalldata(string)", Cheat::AnyCalldata { names: 1, has_flag: false }),
    ("createCalldata(string,bool)", Cheat::AnyCalldata { names: 1, has_flag: true }),
    ("createCalldata(string,string)", Cheat::AnyCalldata { names: 2, has_flag: false }),
    ("createCalldata(string,string,bool)", Cheat::AnyCalldata { names: 2, has_flag: true }),
    ("enableSymbolicStorage(address)", Cheat::AnyStorage),
];

/// The cheatcode with this `selector`, and its signature.
pub(super) fn find(cheats: Cheats, selector: u64) -> Option<(&'static str, Cheat)> {
    static BY_SELECTOR: LazyLock<[FxHashMap<u64, (&str, Cheat)>; 2]> =
        LazyLock::new(|| [FOUNDRY, HALMOS].map(|table| table.iter().map(|&row| (selector_of(row.0), row)).collect()));
    BY_SELECTOR[usize::from(cheats == Cheats::Halmos)].get(&selector).copied()
}
