//! Everything that a verdict may take for granted. Each is a fact about the surroundings, which no bytecode can tell.

use guard_core::{Assumption, AssumptionKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Surroundings {
    Fork,
    Transaction,
    Gas,
    Ether,
    Hashes,
    ArrayLengths,
    Cheatcodes,
    ExcludedCalls,
    SameImmutables,
    SameCallees,
    TestChain,
    RunnerAddresses,
    FactoryInput,
    Deployment,
}

/// What an attempt took to hold on entry that the contract's earlier calls could have made false. A proof stands only
/// once they are shown not to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Reliance {
    /// That a stored array is short.
    pub on_short_arrays: bool,
    /// That transient storage is empty.
    pub on_empty_transient: bool,
}

impl Reliance {
    /// What is left to assume after that.
    pub fn surroundings(self) -> impl Iterator<Item = Surroundings> {
        let Self { on_short_arrays, on_empty_transient } = self;
        let arrays = on_short_arrays.then_some(Surroundings::ArrayLengths);
        arrays.into_iter().chain(on_empty_transient.then_some(Surroundings::Transaction))
    }
}

impl From<Surroundings> for Assumption {
    fn from(fact: Surroundings) -> Self {
        use AssumptionKind::{Environment, NoCollisions, Resources, Scope};
        let (kind, message) = match fact {
            Surroundings::Fork => (
                Environment,
                "the chain runs Ethereum's Osaka or Amsterdam fork, and a block's number and time fit in 64 bits",
            ),
            Surroundings::Transaction => {
                (Environment, "the call does not re-enter another call of the contract that has transient storage set")
            }
            Surroundings::Gas => (
                Resources,
                "the sender gives enough gas for a run that ends, and each piece of calldata or returned data is under 16 MiB",
            ),
            Surroundings::Ether => (Environment, "all the ether that exists is less than 2**256 wei"),
            Surroundings::Hashes => (
                NoCollisions,
                "nobody can make a hash collide with, or land near, another hash, a small number or a number in its own preimage",
            ),
            Surroundings::ArrayLengths => {
                (Environment, "an array that the call finds in storage has fewer than 2**64 elements")
            }
            Surroundings::Cheatcodes => (Environment, "the code runs under Foundry, which answers its cheatcodes"),
            Surroundings::TestChain => (
                Environment,
                "the test runs on Foundry's own chain, as its default profile sets it, where only what it deploys has code",
            ),
            Surroundings::RunnerAddresses => (
                Environment,
                "as under halmos, an address that the test leaves open is not that of the cheatcodes, the console or a factory",
            ),
            Surroundings::FactoryInput => {
                (Environment, "data that reaches Foundry's CREATE2 factory is no code that calls a cheatcode")
            }
            Surroundings::Deployment => (
                Environment,
                "the contract is deployed by its own constructor, with well-formed arguments, is not a proxy's delegate, \
                 and gets no call from address 0",
            ),
            Surroundings::ExcludedCalls => (
                Scope,
                "a callee does not re-enter with a call that the spec leaves out, unless this call opened the way",
            ),
            Surroundings::SameImmutables => {
                (Environment, "both contracts are deployed with the same value for each immutable that they share")
            }
            Surroundings::SameCallees => {
                (Environment, "a callee does not tell the two contracts apart by their code or by the gas that is left")
            }
        };
        Self::new(kind, message)
    }
}
