//! Running a sequence of transactions on `revm`.

use alloy_primitives::keccak256;
use guard_evm::{Address, Bytes, EvmCounterexample, Transaction, U256};
use revm::context::result::ExecutionResult;
use revm::context::{BlockEnv, TxEnv};
use revm::database::InMemoryDB;
use revm::state::{AccountInfo, Bytecode};
use revm::{Context, DatabaseRef, ExecuteCommitEvm, MainBuilder, MainContext};

pub const FAILED_ASSERT: [u8; 36] =
    alloy_primitives::hex!("4e487b710000000000000000000000000000000000000000000000000000000000000001");

#[derive(Default)]
pub struct Chain {
    database: InMemoryDB,
    timestamp: U256,
}

/// Code that calls its caller with `calldata` the first time that it runs.
fn reentering(calldata: &[u8]) -> Vec<u8> {
    let size = calldata.len();
    let code = format!("5f54601857 60015f55 60{size:02x}601a5f39 5f5f60{size:02x}5f5f335af1 5b00");
    let code = alloy_primitives::hex::decode(code.replace(' ', "")).unwrap();
    [&code[..], calldata].concat()
}

impl Chain {
    /// The chain after `counterexample`, and how its last transaction ends. Each earlier one must succeed.
    pub fn after(creation: &[u8], counterexample: &EvmCounterexample) -> (Self, Result<Bytes, Bytes>) {
        let (deployment, calls) = counterexample.sequence.split_first().unwrap();
        let timestamp = counterexample.environment.get("timestamp").copied().unwrap_or_default();
        let mut chain = Self { timestamp, ..Self::default() };
        // The constructor runs where the contract is to be.
        chain.put(deployment.to, &[creation, &deployment.calldata].concat());
        let mut last = chain.send(&Transaction { calldata: Bytes::new(), ..deployment.clone() });
        chain.put(deployment.to, last.as_ref().unwrap());
        for call in calls {
            last.unwrap();
            last = chain.send(call);
        }
        (chain, last)
    }

    fn account(&self, address: Address) -> AccountInfo {
        self.database.basic_ref(address).unwrap().unwrap_or_default()
    }

    fn put(&mut self, address: Address, code: &[u8]) {
        let old = self.account(address);
        let account = AccountInfo::from_bytecode(Bytecode::new_legacy(code.to_vec().into()));
        self.database.insert_account_info(address, account.with_balance(old.balance).with_nonce(old.nonce.max(1)));
    }

    fn send(&mut self, transaction: &Transaction) -> Result<Bytes, Bytes> {
        let Transaction { to, calldata, caller, value, seconds, answers, .. } = transaction;
        for (callee, calldata) in answers.iter().filter_map(|answer| answer.callee.zip(answer.reenters.as_ref())) {
            self.put(callee, &reentering(calldata));
        }
        let sender = self.account(*caller);
        self.database.insert_account_info(*caller, sender.clone().with_balance(sender.balance + *value));
        self.timestamp += U256::from(*seconds);
        let call = TxEnv::builder().caller(*caller).nonce(sender.nonce).to(*to).value(*value).data(calldata.clone());
        let result = Context::mainnet()
            .modify_cfg_chained(|config| {
                config.disable_eip3607 = true;
                config.limit_contract_code_size = Some(usize::MAX);
            })
            .with_db(&mut self.database)
            .with_block(BlockEnv { timestamp: self.timestamp, ..BlockEnv::default() })
            .build_mainnet()
            .transact_commit(call.gas_limit(16_000_000).build_fill())
            .unwrap();
        let output = result.output().cloned().unwrap_or_default();
        if matches!(result, ExecutionResult::Success { .. }) { Ok(output) } else { Err(output) }
    }

    pub fn balance(&self, address: Address) -> U256 {
        self.account(address).balance
    }

    /// The word that the function with this `signature` returns for `arguments`.
    pub fn view(&mut self, to: Address, signature: &str, arguments: &[Address]) -> U256 {
        let words = arguments.iter().flat_map(|argument| argument.into_word().0);
        let calldata = keccak256(signature)[..4].iter().copied().chain(words).collect();
        let call = Transaction { to, calldata, caller: Address::repeat_byte(7), ..Transaction::default() };
        U256::from_be_slice(&self.send(&call).unwrap())
    }
}
