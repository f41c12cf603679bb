// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

contract Bank {
    mapping(address => uint256) public owed;

    function put() external payable {
        owed[msg.sender] += msg.value;
    }

    function take() external virtual {
        uint256 amount = owed[msg.sender];
        owed[msg.sender] = 0;
        (bool ok,) = msg.sender.call{value: amount}("");
        require(ok);
    }
}

/// It pays before it forgets the debt.
contract OpenBank is Bank {
    function take() external override {
        (bool ok,) = msg.sender.call{value: owed[msg.sender]}("");
        require(ok);
        owed[msg.sender] = 0;
    }
}

/// A project would import this from forge-std.
interface Vm {
    function deal(address account, uint256 amount) external;
    function prank(address sender) external;
}

contract BankTest {
    Vm constant vm = Vm(0x7109709ECfa91a80626fF3989D68f67F5b1DD12D);
    address constant ALICE = address(0xa11ce);
    Bank bank;

    function setUp() public {
        bank = new Bank();
    }

    function test_put(uint96 amount) public {
        vm.deal(ALICE, amount);
        vm.prank(ALICE);
        bank.put{value: amount}();
        assert(bank.owed(ALICE) == amount);
    }

    function test_take() public {
        bank.put{value: 1}();
        bank.take(); // This contract cannot receive ether.
    }

    function invariant_covered() public view {
        assert(bank.owed(ALICE) <= address(bank).balance);
    }
}
