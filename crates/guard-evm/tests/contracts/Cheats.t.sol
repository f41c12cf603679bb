// SPDX-License-Identifier: MIT
// The end of each test's name gives its verdict. Where that is `proved` or `refuted`, `forge test` agrees, but for the
// `check_` tests, which it does not run.
pragma solidity ^0.8.24;

interface Vm {
    function assume(bool) external;
    function assertEq(uint256, uint256) external;
    function assertEq(bytes calldata, bytes calldata) external;
    function assertApproxEqRel(uint256, uint256, uint256) external;
    function prank(address) external;
    function prank(address, address) external;
    function startPrank(address) external;
    function stopPrank() external;
    function deal(address, uint256) external;
    function warp(uint256) external;
    function store(address, bytes32, bytes32) external;
    function load(address, bytes32) external returns (bytes32);
    function etch(address, bytes calldata) external;
    function addr(uint256) external returns (address);
    function sign(uint256, bytes32) external returns (uint8, bytes32, bytes32);
    function getNonce(address) external returns (uint64);
    function expectRevert() external;
    function expectRevert(bytes4) external;
    function expectRevert(bytes calldata) external;
    function expectPartialRevert(bytes4) external;
    function expectEmit() external;
    function expectEmit(bool, bool, bool, bool, address) external;
    function expectCall(address, bytes calldata) external;
    function expectCall(address, bytes calldata, uint64) external;
    function mockCall(address, bytes calldata, bytes calldata) external;
    function snapshotState() external returns (uint256);
    function revertToState(uint256) external returns (bool);
    function randomUint(uint256, uint256) external returns (uint256);
    function ffi(string[] calldata) external returns (bytes memory);
}

Vm constant vm = Vm(0x7109709ECfa91a80626fF3989D68f67F5b1DD12D);

library Linked {
    function twice(uint128 x) external pure returns (uint256) { return 2 * uint256(x); }
}

contract Box {
    event Put(address indexed by, uint256 x);
    event Done();
    error TooBig(uint256 x);
    uint256 public x;
    uint256 public immutable cap;
    address public immutable maker = msg.sender;
    constructor(uint256 most) { require(most > 0, "no cap"); cap = most; }
    function put(uint256 y) external { if (y > cap) revert TooBig(y); x = y; emit Put(msg.sender, y); emit Done(); }
    function who() external view returns (address, address) { return (msg.sender, tx.origin); }
    function relay(Box other) external view returns (address, address) { return other.who(); }
    function refuse() external pure { revert("no"); }
    function warpAndRevert() external { vm.warp(9); revert(); }
    function lock(uint256 y) external returns (uint256 old) { assembly { old := tload(0) tstore(0, y) } }
    function pay() external payable {}
    receive() external payable {}
}

contract Greedy {
    uint256 got;
    receive() external payable { got += msg.value; }
}

contract CheatsTest {
    event Put(address indexed by, uint256 x);
    event Done();
    struct Pair { uint8[] a; string b; }
    Box box;
    address constant ALICE = address(0xa11ce);

    function setUp() public { box = new Box(100); box.lock(1); }
    function sender() internal view returns (address who) { (who,) = box.who(); }

    function test_chain_proved() public view {
        assert(address(this) == 0x7FA9385bE102ac3EAc297483Dd6233D62b3e1496 && msg.sender == tx.origin);
        assert(address(box) == 0x5615dEB798BB3E4dFa0139dFa1b3D433Cc23b72f && address(this).balance == 2**96 - 1);
        assert(block.timestamp == 1 && block.number == 1 && block.chainid == 31337 && block.basefee == 0);
        assert(block.gaslimit == 2**30 && block.coinbase == address(0) && block.prevrandao == 0 && tx.gasprice == 0);
        assert(ALICE.codehash == 0 && msg.sender.balance == 2**96 - 1 && address(vm).code.length == 1);
    }
    function test_nonces_proved() public { assert(vm.getNonce(address(this)) == 2 && vm.getNonce(address(box)) == 1); }
    function test_transient_proved() public { assert(box.lock(2) == 0 && box.lock(3) == 2); }
    function test_library_proved(uint128 x) public pure { assert(Linked.twice(x) >= x); }
    function test_immutable_proved(uint256 x) public { vm.assume(x > 0); vm.assertEq(new Box(x).cap(), x); }
    function test_revert_refuted(uint256 x) public { box.put(x); }
    function check_revert_proved(uint256 x) public { box.put(x); assert(box.x() <= 100); }
    function check_overflow_proved(uint8 x) public pure { assert(x + 1 > x); }
    function check_assert_refuted(uint256 x) public { box.put(x); assert(box.x() != 77); }
    function check_assertion_refuted(uint256 x) public { vm.assertEq(x % 1000, x); }
    function check_always_reverts_unknown() public view { box.refuse(); }
    function test_discards_all_unknown(uint256 x) public { vm.assume(x < 1 && x > 1); }
    function test_ffi_unknown() public { vm.ffi(new string[](0)); }
    function test_flag_refuted() public { vm.store(address(vm), "failed", bytes32(uint256(1))); }
    function test_bytes_refuted(uint256 x) public { vm.assertEq(abi.encode(1, x), abi.encode(1, x % 9)); }
    function test_nested_refuted(Pair memory p) public pure { assert(p.a.length != 2); }
    function test_near_proved() public { vm.assertApproxEqRel(101, 100, 0.01e18); }
    function test_near_refuted() public { vm.assertApproxEqRel(100, 99, 0.01e18); }
    function test_random_proved() public { assert(vm.randomUint(3, 9) <= 9); }
    function check_random_refuted() public { assert(vm.randomUint(3, 9) != 8); }

    function test_prank_once_proved(address a) public { vm.prank(a); assert(sender() == a && sender() == address(this)); }
    function test_prank_depth_proved() public {
        vm.prank(ALICE, ALICE);
        (address who, address origin) = box.relay(box);
        assert(who == address(box) && origin == ALICE && tx.origin == msg.sender);
    }
    function test_prank_lasts_proved() public {
        vm.startPrank(ALICE);
        assert(sender() == ALICE && new Box(1).maker() == ALICE && sender() == ALICE);
        vm.stopPrank();
        assert(sender() == address(this) && vm.getNonce(ALICE) == 1);
    }
    function test_prank_spent_by_library_proved() public { vm.prank(ALICE); Linked.twice(1); assert(sender() == address(this)); }
    function test_prank_pays_proved(uint96 x) public {
        vm.deal(ALICE, x);
        vm.prank(ALICE);
        box.pay{value: x}();
        assert(ALICE.balance == 0 && address(box).balance == x);
    }
    function test_prank_unfunded_refuted() public { vm.prank(ALICE); box.pay{value: 1}(); }
    function test_overflowing_payee_refuted() public { vm.deal(address(box), type(uint256).max); box.pay{value: 1}(); }
    function test_stipend_proved() public { payable(box).transfer(1); }
    function test_stipend_refuted() public { payable(new Greedy()).transfer(1); }
    function test_any_payee_refuted(address payable to) public { to.transfer(1); }
    function test_warp_outlives_revert_proved() public { try box.warpAndRevert() {} catch {} assert(vm.getNonce(ALICE) == 0); assert(block.timestamp == 9); }
    function test_store_proved(bytes32 word) public { vm.store(address(box), 0, word); assert(box.x() == uint256(word) && vm.load(address(box), 0) == word); }
    function test_etch_proved() public { vm.etch(ALICE, address(box).code); assert(Box(payable(ALICE)).cap() == 100); }
    function test_addr_proved() public { assert(vm.addr(1) == 0x7E5F4552091A69125d5DfCb7b8C2659029395Bdf); }
    function test_sign_proved(bytes32 hash) public { (uint8 v, bytes32 r, bytes32 s) = vm.sign(7, hash); assert(ecrecover(hash, v, r, s) == vm.addr(7)); }
    function test_snapshot_proved() public { uint256 id = vm.snapshotState(); box.put(5); vm.revertToState(id); assert(box.x() == 0); }
    function test_salt_proved(bytes32 salt) public { new Box{salt: salt}(1); try new Box{salt: salt}(1) { assert(false); } catch {} }
    function test_mock_proved(uint256 x) public { vm.mockCall(address(box), abi.encodeCall(box.x, ()), abi.encode(x)); assert(box.x() == x && box.cap() == 100); }

    function test_expect_revert_proved(uint256 x) public { vm.assume(x > 100); vm.expectRevert(abi.encodeWithSelector(Box.TooBig.selector, x)); box.put(x); }
    function test_expect_revert_refuted(uint256 x) public { vm.assume(x >= 100); vm.expectRevert(); box.put(x); }
    function test_expect_text_proved() public { vm.expectRevert(bytes("no")); box.refuse(); }
    function test_expect_encoded_text_proved() public { vm.expectRevert(abi.encodeWithSignature("Error(string)", "no")); box.refuse(); }
    function test_expect_text_refuted() public { vm.expectRevert(bytes("n")); box.refuse(); }
    function test_expect_selector_refuted() public { vm.expectRevert(Box.TooBig.selector); box.put(101); }
    function test_expect_partial_proved() public { vm.expectPartialRevert(Box.TooBig.selector); box.put(101); }
    function test_expect_creation_proved() public { vm.expectRevert(bytes("no cap")); assert(address(new Box(0)) == address(1)); }
    function test_expect_no_call_refuted() public { vm.expectRevert(); }
    function test_expect_own_revert_unknown() public { vm.expectRevert(); revert(); }
    function test_emit_proved(uint256 x) public { vm.assume(x <= 100); vm.expectEmit(); emit Put(address(this), x); vm.expectEmit(); emit Done(); box.put(x); }
    function test_emit_order_refuted() public { vm.expectEmit(); emit Done(); vm.expectEmit(); emit Put(address(this), 1); box.put(1); }
    function test_emit_data_refuted() public { vm.expectEmit(); emit Put(address(this), 2); box.put(1); }
    function test_emit_unchecked_proved() public { vm.expectEmit(false, true, true, false, address(box)); emit Put(ALICE, 2); box.put(1); }
    function test_emit_emitter_refuted() public { vm.expectEmit(true, true, true, true, ALICE); emit Done(); box.put(1); }
    function test_emit_past_view_proved() public { vm.expectEmit(); emit Done(); box.put(box.cap()); }
    function test_emit_too_late_refuted() public { vm.expectEmit(); emit Done(); box.pay(); box.put(1); }
    function test_emit_no_call_refuted() public { vm.expectEmit(); emit Done(); }
    function test_call_proved() public { vm.expectCall(address(box), abi.encodePacked(box.put.selector)); box.put(1); box.put(2); }
    function test_call_count_refuted() public { vm.expectCall(address(box), abi.encodePacked(box.put.selector), 1); box.put(1); box.put(2); }
}

contract Ledger {
    mapping(address => uint256) public coins;
    uint256 public total;
    uint256 public stage;
    uint256 public since;
    function mint(address to, uint128 amount) external { total += amount; coins[to] += amount; since = block.timestamp; }
    function burn(uint256 amount) external { coins[msg.sender] -= amount; unchecked { total -= amount; } }
    function open(uint8 key) external { if (stage < 3 && key == stage + 7) stage++; }
    function reset() external { require(msg.sender == address(0xad)); stage = 9; }
}

contract InvariantsTest {
    Ledger ledger;
    function setUp() public { ledger = new Ledger(); }
    function excludeSenders() public pure returns (address[] memory list) { list = new address[](1); list[0] = address(0xad); }
    function invariant_stage_proved() public view { assert(ledger.stage() <= 3); }
    function invariant_stage_refuted() public view { assert(ledger.stage() < 3); }
    function invariant_share_proved() public view { assert(ledger.coins(address(1)) <= ledger.total()); }
    function invariant_time_proved() public view { assert(ledger.since() <= block.timestamp); }
}

contract Handler {
    uint256 public calls;
    function poke(uint8 x) external { assert(x != 7); calls = 1; }
}

contract HandlerTest {
    Handler handler;
    function setUp() public { handler = new Handler(); }
    function invariant_handler_refuted() public view { assert(handler.calls() <= 1); }
}

contract Picky {
    uint256 public last;
    function set(uint256 x) external { require(x > 5); last = x; }
}

contract RevertTest {
    Vm constant vm = Vm(0x7109709ECfa91a80626fF3989D68f67F5b1DD12D);
    Picky picky;
    function setUp() public { picky = new Picky(); }
    function invariant_picky_proved() public view { assert(picky.last() != 1); }
    function fund(bool fails) external { vm.deal(address(77), 9); require(!fails); }
    function test_funded_proved() public { this.fund(false); assert(address(77).balance == 9); }
    function test_unfunded_unknown() public { try this.fund(true) {} catch {} assert(address(77).balance == 0); }
}
