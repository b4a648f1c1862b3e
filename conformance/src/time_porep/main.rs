//! Proves the first partition of a 2 KiB or 32 GiB V1_1 PoRep, with whichever prover bellperson was built for. It does
//! one round for each line of its input, so a script can let several copies synthesise at once and prove in turn.
//!
//!     time-porep whole KEYS C1     Each round is a call of bellperson, whose log tells its synthesis and prover times.
//!     time-porep prover KEYS C1    It synthesises once, and each round is a call of the supraseal-c2 crate.

#[cfg(feature = "supraseal")]
mod assignment;

use std::{env, fs, io, path::Path, time::Instant};

use anyhow::{bail, ensure, Context, Result};
use base64::prelude::{Engine, BASE64_STANDARD};
use bellpepper_core::Circuit;
use bellperson::groth16::{create_random_proof_batch, prepare_verifying_key, verify_proof, Proof, VerifyingKey};
use blstrs::{Bls12, Scalar};
use filecoin_proofs::{
    parameters, DefaultPieceHasher, MerkleTreeTrait, PoRepConfig, SealCommitPhase1Output, SectorShape2KiB,
    SectorShape32GiB,
};
use rand_chacha::{rand_core::SeedableRng, ChaCha20Rng};
use serde_json::Value;
use storage_proofs_core::{
    api_version::ApiVersion, compound_proof::CompoundProof, parameter_cache::read_cached_params,
};
use storage_proofs_porep::stacked::{PublicInputs, StackedCompound, Tau};

type Round<'a> = Box<dyn FnMut(&mut ChaCha20Rng) -> Result<Proof<Bls12>> + 'a>;

fn whole<'a, C: Circuit<Scalar> + Send>(circuit: impl Fn() -> Result<C> + 'a, path: &Path) -> Result<Round<'a>> {
    let key = read_cached_params(path)?;
    Ok(Box::new(move |random| Ok(create_random_proof_batch(vec![circuit()?], &key, random)?.remove(0))))
}

/// The first round opens the key.
#[cfg(feature = "supraseal")]
fn prover(circuit: impl Circuit<Scalar>, path: &Path) -> Result<Round<'_>> {
    use ff::Field;
    let assignment = assignment::Assignment::of(circuit)?;
    Ok(Box::new(move |random| {
        let key = supraseal_c2::SRS::try_new(path.into(), true).map_err(|error| anyhow::anyhow!("{error}"))?;
        Ok(assignment.prove(&key, Scalar::random(&mut *random), Scalar::random(random)))
    }))
}

fn time<Tree: 'static + MerkleTreeTrait>(mode: &str, c1: Value, sector_size: u64, proof_type: u8) -> Result<()> {
    type Compound<Tree> = StackedCompound<Tree, DefaultPieceHasher>;
    let c1: SealCommitPhase1Output<Tree> = serde_json::from_value(c1)?;
    let mut porep_id = [0; 32];
    porep_id[0] = proof_type;
    let config = PoRepConfig::new_groth16(sector_size, porep_id, ApiVersion::V1_1_0);
    let setup = parameters::public_params::<Tree>(&config)?;
    let comm_r = filecoin_proofs::as_safe_commitment(&c1.comm_r, "comm_r")?;
    let tau = Some(Tau { comm_d: c1.comm_d.into(), comm_r });
    let public = PublicInputs { replica_id: c1.replica_id, tau, k: None, seed: Some(c1.seed) };
    let inputs = Compound::<Tree>::generate_public_inputs(&public, &setup, Some(0))?;

    let path = config.get_cache_params_path::<Tree>()?;
    let file = fs::File::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
    let verifying_key = prepare_verifying_key(&VerifyingKey::read(file)?);

    let circuit = || Compound::<Tree>::circuit(&public, (), &c1.vanilla_proofs[0], &setup, Some(0));
    let start = Instant::now();
    let mut prove = match mode {
        "whole" => whole(circuit, &path)?,
        #[cfg(feature = "supraseal")]
        "prover" => prover(circuit()?, &path)?,
        _ => bail!("this build has no mode {mode}"),
    };
    println!("ready in {:.2} s", start.elapsed().as_secs_f64());

    for (round, _) in (1..).zip(io::stdin().lines()) {
        let start = Instant::now();
        let proof = prove(&mut ChaCha20Rng::seed_from_u64(round))?;
        let seconds = start.elapsed().as_secs_f64();
        ensure!(verify_proof(&verifying_key, &proof, &inputs)?, "the proof is invalid");
        let mut bytes = Vec::new();
        proof.write(&mut bytes)?;
        println!("round {round}: {seconds:.3} s for {}", hex::encode(bytes));
    }
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [mode, keys, c1] = &arguments[..] else { bail!("usage: time-porep whole|prover KEYS C1") };
    env::set_var("FIL_PROOFS_PARAMETER_CACHE", keys);
    env_logger::Builder::new().parse_filters("bellperson=info").target(env_logger::Target::Stdout).init();

    let mut c1: Value = serde_json::from_slice(&fs::read(c1)?)?;
    if let Some(inner) = c1["Phase1Out"].as_str() {
        c1 = serde_json::from_slice(&BASE64_STANDARD.decode(inner)?)?;
    }
    let by_shape = c1["vanilla_proofs"].as_object_mut().context("that is no C1 output")?;
    c1["vanilla_proofs"] = by_shape.values_mut().next().context("it has no vanilla proofs")?.take();
    match c1["registered_proof"].as_str() {
        Some("StackedDrg2KiBV1_1") => time::<SectorShape2KiB>(mode, c1, 2 << 10, 5),
        Some("StackedDrg32GiBV1_1") => time::<SectorShape32GiB>(mode, c1, 32 << 30, 8),
        other => bail!("cannot time the proof type {other:?}"),
    }
}
