// SPDX-License-Identifier: UNLICENSED
// Written by `guard evm --emit-tests`.
pragma solidity >=0.8.4;

interface ReplayVm {
    function warp(uint256) external;
    function roll(uint256) external;
    function chainId(uint256) external;
    function fee(uint256) external;
    function prevrandao(uint256) external;
    function txGasPrice(uint256) external;
    function coinbase(address) external;
    function getBlockTimestamp() external returns (uint256);
    function getBlockNumber() external returns (uint256);
    function deal(address, uint256) external;
    function etch(address, bytes calldata) external;
    function store(address, bytes32, bytes32) external;
    function setNonceUnsafe(address, uint64) external;
    function prank(address, address) external;
}

/// Plays unknown code: it answers each call with its next cue. A static call cannot use one up.
contract Puppet {
    struct Cue {
        bool success;
        bytes returned;
        address reenters;
        bytes data;
    }

    Cue[] cues;
    uint256 next;

    function puppetClear() external {
        delete cues;
        next = 0;
    }

    function puppetCue(Cue memory cue) external {
        cues.push(cue);
    }

    function puppetAdvance() external {
        next++;
    }

    fallback() external payable {
        Cue memory cue = cues[next < cues.length ? next : cues.length - 1];
        try this.puppetAdvance{gas: 50000}() {} catch {}
        if (cue.reenters != address(0)) Replay.call(cue.reenters, 0, cue.data);
        (bool success, bytes memory data) = (cue.success, cue.returned);
        assembly {
            if success { return(add(data, 32), mload(data)) }
            revert(add(data, 32), mload(data))
        }
    }
}

library Replay {
    ReplayVm constant vm = ReplayVm(0x7109709ECfa91a80626fF3989D68f67F5b1DD12D);

    function call(address to, uint256 value, bytes memory data) internal returns (bytes memory) {
        (bool success, bytes memory returned) = to.call{value: value}(data);
        assembly {
            if iszero(success) { revert(add(returned, 32), mload(returned)) }
        }
        return returned;
    }

    function send(address caller, address to, uint256 value, bytes memory data) internal returns (bytes memory) {
        vm.deal(caller, caller.balance + value);
        vm.prank(caller, caller);
        return call(to, value, data);
    }

    function deploy(address caller, address to, uint256 value, bytes memory creation) internal {
        vm.etch(to, creation);
        vm.setNonceUnsafe(to, 1);
        vm.etch(to, send(caller, to, value, ""));
    }

    function wait(uint256 time, uint256 blocks) internal {
        vm.warp(vm.getBlockTimestamp() + time);
        vm.roll(vm.getBlockNumber() + blocks);
    }

    function cast(address callee, bool isPuppet) internal {
        if (isPuppet) {
            vm.etch(callee, type(Puppet).runtimeCode);
            Puppet(payable(callee)).puppetClear();
        } else if (callee.code.length > 0) {
            vm.etch(callee, hex"00");
        }
    }

    function cue(address callee, Puppet.Cue memory next) internal {
        Puppet(payable(callee)).puppetCue(next);
    }
}
