// SPDX-License-Identifier: MIT
// Contracts that call code which is known, or that give up control. `examples/evm/compile.js` remakes their JSON files.
pragma solidity 0.8.28;

interface Cheats {
    function assume(bool) external pure;
    function assertLt(int256, int256, string calldata) external pure;
    function assertEq(bytes calldata, bytes calldata) external pure;
    function warp(uint256) external;
}

contract Box {
    uint256 public immutable seed;
    uint256 public held;

    constructor(uint256 start) payable { assert(start != 13); seed = start; }

    function hold(uint256 x) external { held = x; require(x != 4); }
}

contract Maker {
    Cheats constant vm = Cheats(0x7109709ECfa91a80626fF3989D68f67F5b1DD12D);
    uint256 count;
    address signer;

    function make(uint256 x) external { assert(new Box(x).seed() == x); }

    function undo(uint256 x) external {
        Box box = new Box(1);
        try box.hold(x) { assert(box.held() == x); } catch { assert(x == 4 && box.held() == 0); }
    }

    function place(bytes32 salt) external returns (address) { return address(new Box{salt: salt}(2)); }

    function twins() external returns (address) { new Box(1); return address(new Box(1)); }

    function bump(uint256 x) external { assert(x != 9); count = x; }

    function viaSelf(uint256 x) external { this.bump(x); }

    function swallow(uint256 x) external { try this.bump(x) {} catch {} }

    function peek() external view returns (bool done) { (done, ) = address(this).staticcall(abi.encodeCall(this.bump, 1)); }

    function relay(Box box) external { box.hold(1); }

    function signed(bytes32 hash, uint8 v, bytes32 r, bytes32 s) external view {
        assert(signer == address(0) || ecrecover(hash, v, r, s) != signer);
    }

    function digest(uint256 x) external pure returns (bytes32) { return sha256(abi.encode(x)); }

    function plain(address to) external {
        require(to.code.length == 0 && uint160(to) > 0xffff);
        (bool done, bytes memory data) = to.call("");
        assert(done && data.length == 0);
    }

    function burn() external view { uint256 before = gasleft(); assert(gasleft() < before); }

    function below(int256 x, int256 most) external pure { vm.assume(x < most); vm.assertLt(x, 5, "small"); }

    function same(uint256 x, uint256 y) external pure { vm.assertEq(abi.encode(x), abi.encode(y)); }

    function travel() external { vm.warp(1); }
}

// `leave` is for the contract alone, but `run` calls anyone.
contract Wallet {
    function run(address to, bytes calldata data) external { (bool done, ) = to.call(data); require(done); }

    function leave() external { require(msg.sender == address(this)); selfdestruct(payable(tx.origin)); }
}

contract Door {
    uint256 open;
    uint256 count;

    function greet() external { open = 1; (bool done, ) = msg.sender.call(""); require(done); open = 0; }

    function ask(Box box) external { open = 1; box.held(); open = 0; }

    function tidy() external { count = 1; (bool done, ) = msg.sender.call(""); require(done); }

    function check() external view { assert(open == 0); }
}

contract Latch {
    bool transient open;

    function greet() external { open = true; (bool done, ) = msg.sender.call(""); require(done); open = false; }

    function leave() external { require(open); selfdestruct(payable(msg.sender)); }

    receive() external payable { assert(msg.value != 3); }
}

contract Slots {
    address owner;
    uint256[] list;
    mapping(uint256 => mapping(uint256 => uint256)) grid;

    function set(uint256 i, uint256 x) external { list[i] = x; }

    function poke(uint256 i, uint256 x) external { assembly { mstore(0, 1) sstore(add(keccak256(0, 32), i), x) } }

    function corner() external { grid[0x1234][0x5678] = 1; }

    function upgrade(address to) external {
        assembly { sstore(0x360894a13ba1a3210667c828492db98dca3e2076cc3735a920a3ca505d382bbc, to) }
    }
}
