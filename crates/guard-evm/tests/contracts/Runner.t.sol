// SPDX-License-Identifier: MIT
// What forge's runner does besides answering cheatcodes. The end of each test's name gives its verdict, and `forge test`
// agrees where that is `proved` or `refuted`. It fails each test that is `unproved`.
pragma solidity ^0.8.24;

interface Vm {
    function assume(bool) external view;
    function assertNotEq(string calldata, string calldata) external;
    function startPrank(address) external;
    function stopPrank() external;
    function difficulty(uint256) external;
    function store(address, bytes32, bytes32) external;
    function etch(address, bytes calldata) external;
    function getNonce(address) external returns (uint64);
    function setNonce(address, uint64) external;
    function setArbitraryStorage(address) external;
    function expectCall(address, bytes calldata) external;
    function mockCall(address, bytes calldata, bytes calldata) external;
    function computeCreateAddress(address, uint256) external returns (address);
}

interface Token {
    function transfer(address, uint256) external returns (bool);
}

Vm constant vm = Vm(0x7109709ECfa91a80626fF3989D68f67F5b1DD12D);
address constant CONSOLE = 0x000000000000000000636F6e736F6c652e6c6f67;
address constant FACTORY = 0x4e59b44847b379578588920cA78FbF26c0B4956C;
address constant HALMOS = 0xF3993A62377BCd56AE39D773740A5390411E8BC9;
address constant ADMIN = address(0xad00);

contract Safe {
    uint256 public opened;
    uint256 public level;
    function open() external { require(msg.sender == ADMIN); opened = 1; }
    function set(uint256 x) external { require(x < 5); level = x; }
}

contract RunnerTest {
    Safe safe;
    uint256 which;
    function setUp() public { safe = new Safe(); which = 1; }
    function setUpSymbolic() public { safe = new Safe(); which = 2; }
    function isPlain(address a) internal view returns (bool) { return a != address(this) && a != address(safe) && uint160(a) > 256; }

    function test_setup_proved() public view { assert(which == 1); }
    function check_setup_proved() public view { assert(which == 2); }
    function test_open_code_refuted(address a) public view { vm.assume(isPlain(a)); assert(a.code.length == 0); }
    function check_open_code_proved(address a) public view { vm.assume(isPlain(a)); assert(a.code.length == 0); }
    function test_open_payee_refuted(address payable a) public { vm.assume(isPlain(a) && a.code.length == 0); a.transfer(1); }
    function test_open_payee_proved(address payable a) public { vm.assume(isPlain(a) && a.code.length == 0 && a != CONSOLE); a.transfer(1); }
    function test_open_token_proved(Token a) public { vm.assume(isPlain(address(a))); vm.assume(address(a) != CONSOLE); (bool ok,) = address(this).call(abi.encodeCall(this.pay, (a))); assert(!ok); }
    function pay(Token a) external { a.transfer(ADMIN, 1); }
    function test_cheatcodes_take_nothing_proved() public { (bool ok,) = address(vm).call{value: 1}(""); assert(!ok); }
    function test_factory_takes_nothing_proved() public { (bool ok,) = FACTORY.call{value: 1}(""); assert(!ok); }
    function test_factory_creates_unproved() public { (bool ok,) = FACTORY.call(new bytes(32)); assert(!ok); }
    function test_factory_nonce_unproved() public { assert(vm.getNonce(FACTORY) == 0); }
    function test_console_logs_proved(uint256 x) public view { (bool ok,) = CONSOLE.staticcall(abi.encodeWithSignature("log(uint256)", x)); ok; }
    function test_console_refuses_unproved() public view { (bool ok,) = CONSOLE.staticcall(hex"12345678"); assert(ok); }
    function test_no_halmos_proved() public view { assert(HALMOS.code.length == 0); }
    function test_difficulty_unproved() public { vm.difficulty(3); }
    function test_stored_account_proved() public { vm.store(ADMIN, 0, hex"01"); assert(ADMIN.codehash == 0); }
    function test_last_nonce_unproved() public { vm.setNonce(address(this), type(uint64).max); new Safe(); }
    function test_broken_text_refuted() public { vm.assertNotEq(string(bytes(hex"ff")), string(bytes(hex"fe"))); }
    function test_stored_before_creation_unknown() public { vm.store(vm.computeCreateAddress(address(this), 2), 0, hex"01"); new Safe(); }
}

contract ArbitraryTest {
    Safe safe;
    function setUp() public { safe = new Safe(); vm.setArbitraryStorage(address(safe)); safe.set(0); }
    function test_zero_from_setup_unproved() public view { assert(safe.level() == 0); }
}

contract Careful {
    Safe public safe = new Safe();
    function set(uint256 x) external { vm.startPrank(ADMIN); safe.set(x); vm.stopPrank(); }
}

contract Careless is Careful {
    function open() external { safe.open(); }
}

contract Mocker {
    Safe public safe = new Safe();
    function mock() external { vm.mockCall(address(safe), abi.encodeCall(safe.opened, ()), abi.encode(1)); revert(); }
    function rest() external {}
}

contract Expecter {
    Safe public safe = new Safe();
    function expect() external { vm.expectCall(ADMIN, "a"); }
    function rest() external {}
}

abstract contract Handled {
    address handler;
    function targetContracts() public view returns (address[] memory list) { list = new address[](1); list[0] = handler; }
    function isShut() internal view returns (bool) { return Careful(handler).safe().opened() == 0; }
}

contract CarefulTest is Handled {
    function setUp() public { handler = address(new Careful()); }
    function invariant_prank_replaced_proved() public view { assert(isShut() && Careful(handler).safe().level() < 5); }
}

contract CarelessTest is Handled {
    function setUp() public { handler = address(new Careless()); }
    function invariant_prank_outlives_revert_unproved() public view { assert(isShut()); }
}

contract MockerTest is Handled {
    function setUp() public { handler = address(new Mocker()); }
    function invariant_mock_outlives_revert_unproved() public view { assert(isShut()); }
}

contract ExpecterTest is Handled {
    function setUp() public { handler = address(new Expecter()); }
    function invariant_unmet_in_a_call_unknown() public view { assert(isShut()); }
}

contract SettingsTest {
    function test_time_refuted() public view { assert(block.timestamp == 1000 && address(this).balance == 7 && msg.sender.balance == 7); }
    function test_lock_proved() public { assert(this.lock() == 0 && this.lock() == 1); }
    function lock() external returns (uint256 old) { assembly { old := tload(0) tstore(0, 1) } }
    function test_curve_unproved() public view { (bool ok,) = address(0x0b).staticcall(""); assert(ok); }
}

contract Shelf {
    struct Layout { uint256[4] places; }
    uint256 stage;
    function layout() internal pure returns (Layout storage all) {
        bytes32 start = keccak256("diamond.standard.diamond.storage");
        assembly { all.slot := start }
    }
    function tick() external { stage++; }
    function fill(uint256 at) external { require(stage > 50); layout().places[at] = 7; }
    function look() external view { assert(layout().places[2] == 0); }
}

contract Host {
    function run(address code) external { (bool ok,) = code.delegatecall(""); require(ok); }
    function inner() external view { assert(msg.sender != address(this)); }
}
