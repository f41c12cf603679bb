// SPDX-License-Identifier: MIT
// The JSON files beside this one are its contracts, from solc 0.8.28 with the optimiser on. `compile.js` remakes them.
pragma solidity 0.8.28;

contract Jar {
    struct Pledge { address from; uint64 due; uint256 amount; }

    mapping(address => uint256) coins;
    uint256 total;
    address keeper;
    Pledge[] pledges;
    uint256 public immutable FEE = block.number;
    event Gave(address indexed from, address indexed to, uint256 amount);

    function put() external payable {
        coins[msg.sender] += msg.value;
        total += msg.value;
        require(total <= 1e24);
    }

    function give(address to, uint256 amount) external {
        coins[msg.sender] -= amount;
        coins[to] += amount;
        emit Gave(msg.sender, to, amount);
    }

    function burn(uint256 amount) external {
        coins[msg.sender] -= amount;
        coins[address(0)] += amount;
    }

    function take() external {
        uint256 amount = coins[msg.sender];
        coins[msg.sender] = 0;
        total -= amount;
        (bool sent, ) = msg.sender.call{value: amount}("");
        require(sent);
    }

    function sweep() external {
        require(msg.sender == keeper);
        payable(keeper).transfer(address(this).balance - total);
    }

    function pledge(uint256 amount) external {
        pledges.push(Pledge(msg.sender, uint64(block.timestamp) + 7 days, amount));
    }

    function thirds(uint256 amount) external pure returns (uint256 part) {
        part = amount / 3;
        assert(3 * part == amount);
    }

    function sum(uint256[] calldata xs) external pure returns (uint256 all) {
        for (uint256 i = 0; i < xs.length; i++) all += xs[i];
    }
}

// These pay first and keep their books afterwards. They differ in their locks.
abstract contract LateJar {
    mapping(address => uint256) coins;
    uint256 total;
    modifier locked() virtual;

    function put() external payable virtual locked { credit(); }

    function credit() internal {
        coins[msg.sender] += msg.value;
        total += msg.value;
    }

    function take() external locked {
        uint256 amount = coins[msg.sender];
        (bool sent, ) = msg.sender.call{value: amount}("");
        require(sent);
        coins[msg.sender] = 0;
        total -= amount;
    }
}

contract LeakyJar is LateJar {
    modifier locked() override { _; }
}

contract LockedJar is LateJar {
    address keeper;
    bool busy;
    modifier locked() override { require(!busy); busy = true; _; busy = false; }
}

contract HalfLockedJar is LockedJar {
    function put() external payable override { credit(); }
}

contract TransientJar is LateJar {
    bool transient busy;
    modifier locked() override { require(!busy); busy = true; _; busy = false; }
}
