//! The launches and the inputs that a verdict on a whole process covers.

use std::path::PathBuf;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

const MOST_STDIN: usize = 1 << 16;
/// Arguments or variables that may be anything have at most this many bytes.
const MOST_FREE_BYTES: usize = 256;

/// How a whole process is started, and what it is given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Process {
    /// The most bytes that standard input holds.
    pub stdin_max: usize,
    /// The arguments after the program's name. With neither this nor `args_max`, a proof holds for any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub args: Option<Vec<String>>,
    /// The most bytes in the arguments after the program's name, with one between each two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub args_max: Option<usize>,
    /// The most bytes in the environment's variables, with one between each two. Without it, a proof holds for any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub env_max: Option<usize>,
    /// Whether a `read` or a `write` can be short, or fail.
    #[serde(default, skip_serializing_if = "is_default")]
    pub io: Io,
    /// The folder that stands for `/` when the dynamic loader and the libraries are looked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sysroot: Option<PathBuf>,
    /// The level of x86-64 that the CPU has.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cpu: CpuLevel,
}

/// What a call on a standard stream can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Io {
    /// It can move fewer bytes than it is asked to, or fail.
    #[default]
    Any,
    /// It moves all that it is asked to, or all the input that is left.
    Reliable,
}

/// A level of x86-64, as its ABI defines them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CpuLevel {
    /// SSE2.
    V1,
    /// SSE4.2.
    V2,
    /// AVX2.
    V3,
    /// AVX-512.
    V4,
    /// Each of those.
    #[default]
    Any,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl std::str::FromStr for Io {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

impl std::str::FromStr for CpuLevel {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

impl Process {
    /// Arguments or variables that are given have at most this many bytes.
    pub(crate) const MOST_GIVEN_BYTES: usize = 1 << 16;

    /// What is wrong with it, if anything is.
    pub(crate) fn complaint(&self, has_levels: bool) -> Option<String> {
        let Self { stdin_max, args, args_max, env_max, io: _, sysroot: _, cpu } = self;
        let given = || args.iter().flatten();
        Some(if *stdin_max > MOST_STDIN {
            format!("`stdin_max` may be at most {MOST_STDIN}")
        } else if args.is_some() && args_max.is_some() {
            "give `args` or `args_max`, and not both".to_owned()
        } else if args_max.max(env_max).is_some_and(|size| size > MOST_FREE_BYTES) {
            format!("`args_max` and `env_max` may be at most {MOST_FREE_BYTES}")
        } else if given().map(|arg| arg.len() + 1).sum::<usize>() > Self::MOST_GIVEN_BYTES {
            format!("`args` may have at most {} bytes", Self::MOST_GIVEN_BYTES)
        } else if given().any(|arg| arg.contains('\0')) {
            "an argument in `args` cannot hold a zero byte".to_owned()
        } else if *cpu != CpuLevel::Any && !has_levels {
            "`cpu` is only for x86".to_owned()
        } else {
            return None;
        })
    }
}
