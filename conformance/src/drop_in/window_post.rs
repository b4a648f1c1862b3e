//! A WindowPoSt of two sealed 2 KiB sectors.

use std::{fs, path::Path};

use anyhow::{ensure, Context, Result};
use filecoin_proofs::{
    generate_window_post_with_vanilla, parameters, partition_vanilla_proofs, verify_window_post,
    FallbackPoStSectorProof, PoStConfig, PoStType, PublicReplicaInfo, SectorShape2KiB as Tree,
    WINDOW_POST_CHALLENGE_COUNT,
};
use serde_json::Value;
use storage_proofs_core::{api_version::ApiVersion, compound_proof::CompoundProof};
use storage_proofs_post::fallback::{FallbackPoStCompound, PublicInputs, PublicSector};

const PROVER: [u8; 32] = [0; 32]; // No PoSt depends on it.

pub fn check(case: &Path) -> Result<()> {
    let config = PoStConfig {
        sector_size: 2048.into(),
        challenge_count: WINDOW_POST_CHALLENGE_COUNT,
        sector_count: 2,
        typ: PoStType::Window,
        priority: true,
        api_version: ApiVersion::V1_2_0,
    };
    let facts: Value = serde_json::from_slice(&fs::read(case.join("case.json"))?)?;
    let mut randomness = [0; 32];
    hex::decode_to_slice(facts["randomness"].as_str().context("no randomness")?, &mut randomness)?;

    let mut vanilla: Vec<FallbackPoStSectorProof<Tree>> = Vec::new();
    for file in serde_json::from_value::<Vec<String>>(facts["files"].clone())? {
        vanilla.push(bincode::deserialize(&fs::read(case.join(file))?)?);
    }
    let replica = |proof: &FallbackPoStSectorProof<Tree>| {
        Ok((proof.sector_id, PublicReplicaInfo::new(AsRef::<[u8]>::as_ref(&proof.comm_r).try_into()?)?))
    };
    let replicas = vanilla.iter().map(replica).collect::<Result<_>>()?;
    let require_valid = |proof: &[u8]| {
        ensure!(verify_window_post::<Tree>(&config, &randomness, &replicas, PROVER, proof)?, "the PoSt is invalid");
        Ok(())
    };

    // First with fixed r and s, and then as Lotus asks for it.
    let setup = parameters::window_post_public_params::<Tree>(&config)?;
    let sectors = vanilla.iter().map(|proof| PublicSector { id: proof.sector_id, comm_r: proof.comm_r }).collect();
    let public = PublicInputs { randomness: randomness.into(), prover_id: PROVER.into(), sectors, k: None };
    let partition = &partition_vanilla_proofs(&config, &setup, &public, 1, &vanilla)?[0];
    let circuit = FallbackPoStCompound::<Tree>::circuit(&public, Default::default(), partition, &setup, Some(0))?;
    require_valid(&crate::prove("wpost-2k", vec![circuit], &config.get_cache_params_path::<Tree>()?)?[0].1)?;

    require_valid(&generate_window_post_with_vanilla(&config, &randomness, PROVER, vanilla)?)
}
