//! Public values, from the forms that filprove and Curio give them to those that the library takes.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use filecoin_proofs_api::{ProverId, RegisteredPoStProof, RegisteredSealProof, RegisteredUpdateProof};

pub type Bytes32 = [u8; 32];

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn hex32(text: &str) -> Result<Bytes32> {
    let mut bytes = [0; 32];
    hex::decode_to_slice(text, &mut bytes).context("expected 64 hex digits")?;
    Ok(bytes)
}

/// From 1000, f01000 or t01000: the miner's number in LEB128, padded with zeros.
pub fn prover_id(miner: &str) -> Result<ProverId> {
    let mut rest: u64 = miner.trim_start_matches(['f', 't']).parse()?;
    let mut id = ProverId::default();
    for byte in &mut id {
        *byte = (rest & 0x7f) as u8 | if rest > 0x7f { 0x80 } else { 0 };
        rest >>= 7;
    }
    Ok(id)
}

/// Each run of five proof types has these sizes, as circuit ids spell them.
pub const SIZES: [&str; 5] = ["2k", "8m", "512m", "32g", "64g"];

/// The library's name for a proof type, given the prefix and suffix of the names in each run of five.
fn type_name(number: usize, runs: &[(&str, &str)]) -> Result<serde_json::Value> {
    let (kind, version) = runs.get(number / 5).with_context(|| format!("{number} is no proof type of this kind"))?;
    let size = ["2KiB", "8MiB", "512MiB", "32GiB", "64GiB"][number % 5];
    Ok(format!("StackedDrg{kind}{size}{version}").into())
}

pub fn seal_type(number: usize) -> Result<RegisteredSealProof> {
    let versions = ["V1", "V1_1", "V1_1_Feat_SyntheticPoRep", "V1_2_Feat_NonInteractivePoRep"];
    Ok(serde_json::from_value(type_name(number, &versions.map(|version| ("", version)))?)?)
}

pub fn update_type(number: usize) -> Result<RegisteredUpdateProof> {
    Ok(serde_json::from_value(type_name(number, &[("", "V1")])?)?)
}

pub fn post_type(number: usize) -> Result<RegisteredPoStProof> {
    Ok(serde_json::from_value(type_name(number, &[("Winning", "V1"), ("Window", "V1"), ("Window", "V1_2")])?)?)
}
