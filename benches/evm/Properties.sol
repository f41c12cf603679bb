// SPDX-License-Identifier: MIT
// Assertions that both tools read. A function whose name ends in `_fails` has a counterexample.
pragma solidity ^0.8.20;

contract Properties {
    mapping(address => uint256) coins;

    function check_mean(uint256 a, uint256 b) external pure { uint256 m = (a & b) + (a ^ b) / 2; assert(m <= a || m <= b); }
    function check_mean_fails(uint256 a, uint256 b) external pure { unchecked { uint256 m = (a + b) / 2; assert(m >= a || m >= b); } }
    function check_fee(uint128 x, uint16 points) external pure { require(points <= 10000); assert(uint256(x) * points / 10000 <= x); }
    function check_thirds_fails(uint256 x) external pure { assert(x / 3 * 3 == x); }
    function check_clamp(uint256 x, uint256 top) external pure { assert((x > top ? top : x) <= top); }
    function check_pack(uint128 a, uint128 b) external pure { assert(uint128((uint256(a) << 128 | b) >> 128) == a); }
    function check_narrow_fails(uint256 x) external pure { assert(uint64(x) == x); }
    function check_magic_fails(uint256 x) external pure { assert(x ^ 0x5eed != 0xdecaf); }
    function check_share(uint64 x, uint64 part, uint64 whole) external pure { require(0 < whole && part <= whole); assert(uint256(x) * part / whole <= x); }
    function check_count(uint256 n) external pure { uint256 s; for (uint256 i; i < n && i < 20; i++) s += 2; assert(s != 41); }

    function check_move(address to, uint128 held, uint128 x) external {
        require(to != msg.sender);
        (coins[msg.sender], coins[to]) = (held, 0);
        coins[msg.sender] -= x;
        coins[to] += x;
        assert(coins[msg.sender] + coins[to] == held);
    }

    function check_move_fails(address to, uint128 x) external {
        coins[msg.sender] = x;
        coins[to] = 0;
        assert(coins[msg.sender] == x);
    }
}
