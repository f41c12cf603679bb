// SPDX-License-Identifier: MIT
// Loops of any length. Each function of `Tuned` does what that of `Plain` does. In `Late`, each differs after 400 turns.
pragma solidity ^0.8.24;

contract Plain {
    mapping(uint256 => uint256) marks;
    function sum(uint256[] calldata a) external pure returns (uint256 s) { for (uint256 i; i < a.length; i++) s += a[i]; }
    function mix(uint256 n) external pure returns (uint256 s) { for (uint256 i; i < n; i++) s ^= i; }
    function mark(uint256 n) external { for (uint256 i; i < n; i++) marks[i] = n; }
    function fill(uint16 n) external pure returns (uint256 last) {
        uint256[] memory a = new uint256[](n);
        for (uint256 i; i < n; i++) a[i] = i;
        if (n > 0) last = a[n - 1];
    }
}

contract Tuned {
    mapping(uint256 => uint256) marks;
    function sum(uint256[] calldata a) external pure returns (uint256 s) {
        uint256 n = a.length;
        for (uint256 i; i < n;) { s += a[i]; unchecked { ++i; } }
    }
    function mix(uint256 n) external pure returns (uint256) { uint256 i; uint256 s; while (i < n) s ^= i++; return s; }
    function mark(uint256 n) external { uint256 i; while (i < n) marks[i++] = n; }
    function fill(uint16 n) external pure returns (uint256) {
        uint256[] memory a = new uint256[](n);
        for (uint256 i; i < n; ++i) a[i] = i;
        return n > 0 ? a[n - 1] : 0;
    }
}

contract Late {
    mapping(uint256 => uint256) marks;
    function sum(uint256[] calldata a) external pure returns (uint256 s) { for (uint256 i; i < a.length; i++) if (i != 400) s += a[i]; }
    function mix(uint256 n) external pure returns (uint256 s) { for (uint256 i; i < n && i < 400; i++) s ^= i; }
    function mark(uint256 n) external { for (uint256 i; i < n; i++) marks[i] = i == 400 ? 0 : n; }
    function fill(uint16 n) external pure returns (uint256 last) {
        uint256[] memory a = new uint256[](n);
        for (uint256 i; i < n; i++) a[i] = i == 400 ? 0 : i;
        if (n > 0) last = a[n - 1];
    }
}

contract Scribe {
    bool[] bits;
    function keeps(uint16 n, uint256 x) external pure {
        uint256[1] memory older = [x];
        uint256[] memory a = new uint256[](n);
        for (uint256 i; i < n; i++) a[i] = i;
        assert(older[0] == x && a.length == n);
    }
    function strays(uint16 n, uint256 x) external pure {
        uint256[1] memory older = [x];
        uint256[] memory a = new uint256[](n);
        for (uint256 i; i < n; i++) { a[i] = i; if (i == 400) older[0] = ~x; }
        assert(older[0] == x);
    }
    function descends(uint16 n) external pure {
        uint256[] memory a = new uint256[](n);
        for (uint256 i = n; i > 0; i--) a[i - 1] = 1;
        assert(n < 400 || a[0] == 0);
    }
    function overflows(uint8 x, bool y) external pure returns (uint8) { return y ? x + 1 : x; }
    function packs(uint8 at) external { bits[at] = true; assert(bits[at]); }
    function scales(uint96 a, uint96 b) external pure {
        uint256 share = uint256(a) * 1e18 / (uint256(b) + 1);
        assert(mulmod(share, b, type(uint256).max) == share * b);
    }
}
