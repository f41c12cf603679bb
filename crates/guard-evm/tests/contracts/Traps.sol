// SPDX-License-Identifier: MIT
// The JSON files beside this one are its contracts. `examples/evm/compile.js` remakes them.
pragma solidity 0.8.28;

// `watch` calls `lend`, whose callee calls `bump` while the lock is open.
contract Ajar {
    uint256 lock = 1;
    uint256 count;

    function watch() external {
        require(lock == 1);
        lock = 2;
        uint256 before = count;
        (bool done, ) = msg.sender.call("");
        assert(!done || count == before);
        lock = 1;
    }

    function bump() external {
        require(lock == 1);
        count++;
    }

    function lend() external {
        uint256 held = lock;
        lock = 1;
        (bool done, ) = msg.sender.call("");
        require(done);
        lock = held;
    }
}

// `spoil` does harm only from within `arm`, and `mark` is cheap enough to run on a stipend.
contract Fleeting {
    uint256 spoilt;
    bool transient armed;

    function arm() external {
        armed = true;
        (bool done, ) = msg.sender.call("");
        armed = !done;
    }

    function spoil() external { if (armed) spoilt = 1; }

    function mark() external { armed = true; }

    function pay() external {
        payable(msg.sender).transfer(0);
        assert(!armed);
    }
}

contract Loops {
    address owner;
    uint256 paid;
    string name;

    function payAll(address payable[] calldata to) external {
        require(msg.sender == owner);
        for (uint256 i = 0; i < to.length; i++) to[i].transfer(1);
    }

    // The first write after a call comes in the fiftieth turn.
    function callAll(address[] calldata to) external {
        for (uint256 i = 0; i < to.length; i++) {
            if (i == 49) paid = i;
            (bool done, ) = to[i].call("");
            require(done);
        }
    }

    function rename(string calldata text) external { name = text; }

    function large(uint256[] calldata xs) external pure returns (uint256 count) {
        for (uint256 i = 0; i < xs.length; i++) if (xs[i] > 5) count++;
    }

    function unit(uint8 decimals) external pure returns (uint256) {
        require(decimals <= 18);
        unchecked { return 10 ** decimals; }
    }
}
