//! Proves some circuits through bellperson with fixed r and s, has it verify them, and prints their bytes. With the
//! feature `supraseal` the same source proves through filprove, and must print the same.
//!
//!     drop-in KEYS CASE OUT
//!
//! KEYS holds the key of wpost-2k, and CASE is tests/data/cases/wpost-2k-v1_2. OUT gets the small circuits' keys.

mod odd;
mod window_post;

use std::{env, path::Path, path::PathBuf};

use anyhow::{bail, Result};
use bellpepper_core::Circuit;
use bellperson::groth16::{create_proof_batch, Proof};
use blstrs::{Bls12, Scalar};
use storage_proofs_core::parameter_cache::read_cached_params;

/// Proof k has r = 2k + 2 and s = 2k + 3.
fn prove<C: Circuit<Scalar> + Send>(name: &str, circuits: Vec<C>, key: &Path) -> Result<Vec<(Proof<Bls12>, Vec<u8>)>> {
    let every_other = |first| (0..circuits.len() as u64).map(|k| Scalar::from(2 * k + first)).collect();
    let (r, s) = (every_other(2), every_other(3));
    let mut proofs = Vec::new();
    for proof in create_proof_batch(circuits, &read_cached_params(key)?, r, s)? {
        let mut bytes = Vec::new();
        proof.write(&mut bytes)?;
        println!("{name} {}", hex::encode(&bytes));
        proofs.push((proof, bytes));
    }
    Ok(proofs)
}

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [keys, case, out] = &arguments[..] else { bail!("usage: drop-in KEYS CASE OUT") };
    env::set_var("FIL_PROOFS_PARAMETER_CACHE", keys);
    odd::check(out)?;
    window_post::check(case)
}
