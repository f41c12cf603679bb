//! Ed25519 keys, in the PEM files that OpenSSL reads and writes.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fmt, str};

use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes};
use ed25519_dalek::{Signature, Signer, VerifyingKey};

use crate::{Error, text};

/// The private half of a key.
#[derive(Clone, Debug)]
pub struct SigningKey(ed25519_dalek::SigningKey);

/// The public half of a key. As text it is 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

impl SigningKey {
    /// A new key, from the system's source of randomness.
    ///
    /// # Errors
    /// `Io` if it gives none.
    pub fn generate() -> Result<Self, Error> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| Error::io(format!("the system gave no randomness: {error}")))?;
        Ok(Self(seed.into()))
    }

    /// Reads a PKCS #8 PEM file.
    ///
    /// # Errors
    /// `Io` if it cannot be read, and `Spec` if it is not such a key.
    pub fn read(path: &Path) -> Result<Self, Error> {
        read_pem(path, "private", ed25519_dalek::SigningKey::from_pkcs8_pem).map(Self)
    }

    /// Writes the key to `path`, for its owner's eyes only, and the public half to the same name with `.pub` added,
    /// which it returns. It replaces neither file.
    ///
    /// # Errors
    /// `Io` if either is there, or cannot be written.
    pub fn write(&self, path: &Path) -> Result<PathBuf, Error> {
        // OpenSSL 3.0 refuses the later form of PKCS #8, which holds the public half too.
        let private = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None }.to_pkcs8_pem(LineEnding::LF);
        let private = private.map_err(|error| Error::internal(error.to_string()))?;
        let public = self.0.verifying_key().to_public_key_pem(LineEnding::LF);
        let public = public.map_err(|error| Error::internal(error.to_string()))?;
        let public_path = path.with_added_extension("pub");
        create(path, &private, 0o600)?;
        create(&public_path, &public, 0o644).inspect_err(|_| drop(fs::remove_file(path)))?;
        Ok(public_path)
    }

    /// The public half.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub(super) fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.0.sign(message).to_bytes().to_vec()
    }
}

impl PublicKey {
    /// Reads a SubjectPublicKeyInfo PEM file.
    ///
    /// # Errors
    /// `Io` if it cannot be read, and `Spec` if it is not such a key.
    pub fn read(path: &Path) -> Result<Self, Error> {
        read_pem(path, "public", VerifyingKey::from_public_key_pem).map(Self)
    }

    pub(super) fn verify(&self, message: &[u8], signature: &[u8]) -> Result<(), Error> {
        let verified = Signature::from_slice(signature).and_then(|signature| self.0.verify_strict(message, &signature));
        verified.map_err(|_| Error::artifact("the signature does not match the manifest"))
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0.as_bytes()))
    }
}

impl str::FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let key = hex::decode(text).ok().and_then(|bytes| VerifyingKey::try_from(bytes.as_slice()).ok());
        key.map(Self).ok_or_else(|| Error::artifact("the signer is not an Ed25519 public key"))
    }
}

fn read_pem<K, E: fmt::Display>(path: &Path, half: &str, parse: fn(&str) -> Result<K, E>) -> Result<K, Error> {
    let bytes = fs::read(path).map_err(|error| Error::io(format!("cannot read {}: {error}", path.display())))?;
    let pem = text::decode(bytes)?;
    let lines: Vec<&str> = pem[text::unfenced(&pem)].lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    parse(&lines.join("\n"))
        .map_err(|error| Error::spec(format!("{} is not an Ed25519 {half} key in PEM form: {error}", path.display())))
}

fn create(path: &Path, contents: &str, mode: u32) -> Result<(), Error> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let failed = |error| Error::io(format!("cannot create {}: {error}", path.display()));
    let mut file = options.write(true).create_new(true).open(path).map_err(failed)?;
    file.write_all(contents.as_bytes()).inspect_err(|_| drop(fs::remove_file(path))).map_err(failed)
}
