//! Sectors as a provider stores them: the library seals them, and makes their vanilla proofs.

use std::{collections::BTreeMap, fs, io::Read, path::Path, path::PathBuf};

use anyhow::Result;
use filecoin_proofs::{self as proofs, PieceInfo, PoRepConfig, SectorShapeBase, SectorUpdateConfig};
use filecoin_proofs_api::{post, PrivateReplicaInfo, RegisteredPoStProof, SectorId};
use rand_chacha::{rand_core::RngCore, rand_core::SeedableRng, ChaCha8Rng};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::values::{prover_id, Bytes32};

#[derive(Debug, Serialize, Deserialize)]
pub struct Replica {
    pub sector_id: SectorId,
    pub comm_r: Bytes32,
    cache_dir: PathBuf,
    sealed_file: PathBuf,
}

/// Damocles' task, for either kind of PoSt.
#[derive(Debug, Serialize, Deserialize)]
pub struct PostTask {
    pub miner_id: u64,
    pub proof_type: RegisteredPoStProof,
    pub replicas: Vec<Replica>,
    pub seed: Bytes32,
}

impl PostTask {
    /// Writes each sector's into `folder`, if there is one. The sectors share all cores, as in the library's own PoSt.
    pub fn make_vanilla_proofs(&self, folder: Option<&Path>) -> Result<()> {
        let replicas: BTreeMap<_, _> = self.replicas.iter().map(|replica| (replica.sector_id, replica)).collect();
        let ids: Vec<_> = replicas.keys().copied().collect();
        let miner = prover_id(&self.miner_id.to_string())?;
        let challenges = post::generate_fallback_sector_challenges(self.proof_type, &self.seed, &ids, miner)?;
        ids.par_iter().try_for_each(|id| {
            let Replica { comm_r, cache_dir, sealed_file, .. } = replicas[id];
            let files = PrivateReplicaInfo::new(self.proof_type, *comm_r, cache_dir.into(), sealed_file.into());
            let proof = post::generate_single_vanilla_proof(self.proof_type, *id, &files, &challenges[id])?;
            folder.map_or(Ok(()), |folder| Ok(fs::write(folder.join(format!("{}.bin", u64::from(*id))), proof)?))
        })
    }
}

/// Fills a sector's worth of `staged` with random data.
fn stage(config: &PoRepConfig, seed: u64, staged: &Path) -> Result<[PieceInfo; 1]> {
    let size = config.unpadded_bytes_amount();
    let mut data = vec![0; size.into()];
    ChaCha8Rng::seed_from_u64(seed).fill_bytes(&mut data);
    let mut padded = Vec::new();
    let (piece, _) = proofs::add_piece(data.take(size.into()), &mut padded, size, &[])?;
    fs::write(staged, padded)?;
    Ok([piece])
}

/// Seals a sector of miner 1000 and of up to 512 MiB into `storage`, and with `update` also gives it new data.
pub fn seal(config: &PoRepConfig, storage: &Path, sector: u64, update: bool) -> Result<Replica> {
    let name = format!("s-t01000-{sector}");
    let blank = |replicas: &str, caches: &str| -> Result<_> {
        let (sealed_file, cache_dir) = (storage.join(replicas).join(&name), storage.join(caches).join(&name));
        fs::create_dir_all(storage.join(replicas))?;
        fs::create_dir_all(&cache_dir)?;
        fs::File::create(&sealed_file)?.set_len(config.sector_size.into())?;
        Ok(Replica { sector_id: sector.into(), comm_r: Bytes32::default(), cache_dir, sealed_file })
    };

    let mut sealed = blank("sealed", "cache")?;
    let (cache, replica, staged) = (&sealed.cache_dir, &sealed.sealed_file, storage.join("staged"));
    let (pieces, miner) = (stage(config, sector, &staged)?, prover_id("1000")?);
    let labels = proofs::seal_pre_commit_phase1::<_, _, _, SectorShapeBase>(
        config,
        cache,
        &staged,
        replica,
        miner,
        sealed.sector_id,
        [7; 32],
        &pieces,
    )?;
    sealed.comm_r = proofs::seal_pre_commit_phase2(config, labels, cache, replica)?.comm_r;
    proofs::clear_cache(cache)?;

    if update {
        let mut updated = blank("update", "update-cache")?;
        updated.comm_r = proofs::encode_into::<SectorShapeBase>(
            &SectorUpdateConfig::from_porep_config(config),
            &updated.sealed_file,
            &updated.cache_dir,
            replica,
            cache,
            &staged,
            &stage(config, !sector, &staged)?,
        )?
        .comm_r_new;
        sealed = updated;
    }
    fs::remove_file(staged)?;
    Ok(sealed)
}
