// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

contract Coin {
    mapping(address => uint256) public coins;
    uint256 public total;
    string public name;
    constructor(string memory title, uint256 first) { name = title; total = first; coins[msg.sender] = first; }
    function give(address to, uint256 amount) external { coins[msg.sender] -= amount; unchecked { coins[to] += amount; } }
    function burn(uint256 amount) external { coins[msg.sender] -= amount; assert(total >= amount); unchecked { total -= amount; } }
}

contract CachingCoin {
    mapping(address => uint256) public coins;
    uint256 public total = 100;
    constructor() { coins[msg.sender] = 100; }
    function give(address to, uint256 amount) external {
        (uint256 ours, uint256 theirs) = (coins[msg.sender], coins[to]);
        coins[msg.sender] = ours - amount;
        coins[to] = theirs + amount;
    }
}

contract Gauge {
    uint128 public level;
    uint128 public peak;
    uint256 public immutable cap;
    constructor(uint256 most) { require(most < 1000); cap = most; }
    function raise() external { require(level < cap); level++; if (level > peak) peak = level; }
    function lower() external { level--; }
    function look() external view { assert(level <= peak && peak <= cap); }
    function fragile() external view { assert(level != 3); }
    function far() external view { assert(level != 500); }
}

contract Blink {
    uint256 public busy;
    function visit(address guest) external { require(busy == 0); busy = 1; (bool ok,) = guest.call(""); require(ok); busy = 0; }
    function look() external view { assert(busy == 0); }
}

contract Lease {
    uint256 public until = block.timestamp + 1 days;
    address public owner = msg.sender;
    function renew() external { until = block.timestamp + 1 days; }
}

contract Forger {
    uint256 public sealed_ = 1;
    uint256[] list;
    function shrink() external { assembly { sstore(list.slot, sub(sload(list.slot), 1)) } }
    function set(uint256 at, uint256 word) external { list[at] = word; }
}

contract Roll {
    uint256 public sealed_ = 1;
    uint256[] list;
    function push(uint256 word) external { list.push(word); }
    function set(uint256 at, uint256 word) external { list[at] = word; }
}

contract Hollow {
    uint256 public sealed_ = 1;
    function run(address code) external { (bool ok,) = code.delegatecall(""); require(ok); }
}

contract Swapped {
    uint256 public sealed_ = 1;
    constructor() { assembly { mstore(0, 0x5f5f55) return(29, 3) } }
}
