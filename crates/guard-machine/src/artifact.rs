//! Machine code as a user gives it.

use std::borrow::Cow;

use guard_core::{Artifact, Error, text};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};

/// Bytes that are hexadecimal text in JSON. White space and a leading `0x` are ignored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hex(pub Vec<u8>);

impl std::str::FromStr for Hex {
    type Err = Error;

    /// # Errors
    /// `Artifact` if `text` is not hexadecimal.
    fn from_str(text: &str) -> Result<Self, Error> {
        let digits: String = text.split_whitespace().map(|part| part.strip_prefix("0x").unwrap_or(part)).collect();
        hex::decode(digits).map(Self).map_err(|error| Error::artifact(format!("this is not hexadecimal: {error}")))
    }
}

impl Serialize for Hex {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&hex::encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Hex {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// The artifact. In JSON it is a string of assembly, or `{"hex": ...}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Code {
    /// Assembly text.
    Assembly(String),
    /// An ELF file, or bare instructions.
    Binary {
        /// Its bytes.
        hex: Hex,
    },
}

impl From<&str> for Code {
    fn from(text: &str) -> Self {
        Self::Assembly(text.to_owned())
    }
}

impl From<Vec<u8>> for Code {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Binary { hex: Hex(bytes) }
    }
}

impl Artifact for Code {
    /// A file is an ELF file if it starts like one, and otherwise assembly text.
    fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        if bytes.starts_with(&object::elf::ELFMAG) { Ok(bytes.into()) } else { text::decode(bytes).map(Self::Assembly) }
    }

    fn source(&self) -> Option<Cow<'_, str>> {
        if let Self::Assembly(text) = self { Some(text.into()) } else { None }
    }
}

impl<'de> Deserialize<'de> for Code {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Binary {
            hex: Hex,
        }
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Code;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(r#"assembly text, {"hex": ...} or {"path": ...}"#)
            }

            fn visit_str<E>(self, text: &str) -> Result<Code, E> {
                Ok(text.into())
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Code, A::Error> {
                Binary::deserialize(MapAccessDeserializer::new(map)).map(|Binary { hex }| Code::Binary { hex })
            }
        }
        deserializer.deserialize_any(Either)
    }
}
