//! Proves the first partition of a 2 KiB or 32 GiB V1_1 PoRep three times, with whichever prover bellperson was built for.
//!
//!     time-porep KEYS C1
//!
//! bellperson's own log tells each round's synthesis time and prover time.

use std::{env, fs, path::PathBuf, time::Instant};

use anyhow::{bail, ensure, Context, Result};
use base64::prelude::{Engine, BASE64_STANDARD};
use bellperson::groth16::{create_random_proof_batch, prepare_verifying_key, verify_proof, VerifyingKey};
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

fn time<Tree: 'static + MerkleTreeTrait>(c1: Value, sector_size: u64, proof_type: u8) -> Result<()> {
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

    let start = Instant::now();
    let key = read_cached_params(&path)?;
    println!("opening the key: {:.2?}", start.elapsed());
    for round in 1..=3 {
        let start = Instant::now();
        let circuit = Compound::<Tree>::circuit(&public, Default::default(), &c1.vanilla_proofs[0], &setup, Some(0))?;
        let proofs = create_random_proof_batch(vec![circuit], &key, &mut ChaCha20Rng::seed_from_u64(round))?;
        println!("round {round}, in all: {:.2?}", start.elapsed());
        ensure!(verify_proof(&verifying_key, &proofs[0], &inputs)?, "the proof is invalid");
    }
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [keys, c1] = &arguments[..] else { bail!("usage: time-porep KEYS C1") };
    env::set_var("FIL_PROOFS_PARAMETER_CACHE", keys);
    env_logger::Builder::new().parse_filters("bellperson=info").target(env_logger::Target::Stdout).init();

    let mut c1: Value = serde_json::from_slice(&fs::read(c1)?)?;
    if let Some(inner) = c1["Phase1Out"].as_str() {
        c1 = serde_json::from_slice(&BASE64_STANDARD.decode(inner)?)?;
    }
    let by_shape = c1["vanilla_proofs"].as_object_mut().context("that is no C1 output")?;
    c1["vanilla_proofs"] = by_shape.values_mut().next().context("it has no vanilla proofs")?.take();
    match c1["registered_proof"].as_str() {
        Some("StackedDrg2KiBV1_1") => time::<SectorShape2KiB>(c1, 2 << 10, 5),
        Some("StackedDrg32GiBV1_1") => time::<SectorShape32GiB>(c1, 32 << 30, 8),
        other => bail!("cannot time the proof type {other:?}"),
    }
}
