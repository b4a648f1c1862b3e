//! The library's verifiers.

use std::{collections::BTreeMap, fs, path::Path, path::PathBuf};

use anyhow::{ensure, Context, Result};
use base64::prelude::{Engine, BASE64_STANDARD};
use clap::{Args, Subcommand};
use filecoin_proofs_api::{post, seal, update, ProverId, PublicReplicaInfo, RegisteredPoStProof, SectorId};
use serde_json::{from_slice, from_value, Value};

use crate::aggregate::{Batch, List, Seal, Version};
use crate::values::{hex32, post_type, prover_id, read, seal_type, update_type, Bytes32};

#[derive(Subcommand)]
pub enum Claim {
    /// A sealed sector
    Porep(Porep),
    /// A sector's update
    Snap(Snap),
    /// One partition, or several from the first on
    WindowPost(Post),
    /// A block's sector
    WinningPost(Post),
    /// Many seals in one proof
    Aggregate(Aggregate),
    /// Any kind, from a folder of `filprove bench --save` with its public.json and proof.bin
    Saved { folder: PathBuf },
}

impl Claim {
    pub fn verify(&self) -> Result<bool> {
        match self {
            Claim::Porep(claim) => claim.verify(),
            Claim::Snap(claim) => update::verify_empty_sector_update_proof(
                update_type(claim.proof_type)?,
                &claim.proof.bytes()?,
                claim.comm_r_old,
                claim.comm_r_new,
                claim.comm_d_new,
            ),
            Claim::WindowPost(claim) => {
                let proof = (post_type(claim.proof_type)?, &claim.proof.bytes()?[..]);
                post::verify_window_post(&claim.randomness, &[proof], &claim.replicas(proof.0)?, claim.miner)
            }
            Claim::WinningPost(claim) => {
                let replicas = claim.replicas(post_type(claim.proof_type)?)?;
                post::verify_winning_post(&claim.randomness, &claim.proof.bytes()?, &replicas, claim.miner)
            }
            Claim::Aggregate(claim) => claim.list.read()?.0.verify(claim.proof.bytes()?),
            Claim::Saved { folder } => {
                let public: Value = from_slice(&read(&folder.join("public.json"))?)?;
                let proof = ProofFiles { proof: vec![folder.join("proof.bin")] };
                if public["mock_up"] != true {
                    return Claim::saved(&public, proof)?.verify();
                }
                println!("a mock-up is no seal: this checks its aggregate, with challenges from its seed");
                Batch { seals: vec![Seal::from_json(&public)?], version: Version::V2 }.verify(proof.bytes()?)
            }
        }
    }

    fn saved(public: &Value, proof: ProofFiles) -> Result<Self> {
        let number = |from: &Value, name| from[name].as_u64().with_context(|| format!("public.json lacks {name}"));
        let bytes = |from: &Value, name| hex32(from[name].as_str().unwrap_or("")).context(name);
        let proof_type = number(public, "registered_proof")? as usize;
        if public["kind"] == "snap" {
            let [old, new, data] = ["comm_r_old", "comm_r_new", "comm_d_new"].map(|name| bytes(public, name));
            return Ok(Claim::Snap(Snap { proof_type, comm_r_old: old?, comm_r_new: new?, comm_d_new: data?, proof }));
        }

        let miner = prover_id(&number(public, "miner_id")?.to_string())?;
        let listed = public["sectors"].as_array().into_iter().flatten();
        let sectors = listed.map(|s| Ok((number(s, "number")?, bytes(s, "comm_r")?))).collect::<Result<Vec<_>>>()?;
        if public["kind"] == "porep" {
            let &(sector, comm_r) = sectors.first().context("public.json lists no sector")?;
            let [comm_d, ticket, seed] = ["comm_d", "ticket", "seed"].map(|name| bytes(public, name));
            let values = Some(SealValues { proof_type, comm_r, comm_d: comm_d?, ticket: ticket?, seed: seed? });
            return Ok(Claim::Porep(Porep { c1: None, miner, sector: Some(sector), values, proof }));
        }

        let randomness = bytes(public, "randomness")?;
        let post = Post { vanilla: Vec::new(), sector: sectors, proof_type, miner, randomness, proof };
        Ok(if public["kind"] == "wpost" { Claim::WindowPost(post) } else { Claim::WinningPost(post) })
    }
}

#[derive(Args)]
struct ProofFiles {
    /// The proof. Repeat it for partitions that were proved apart, in their order
    #[arg(long, required = true, value_name = "FILE")]
    proof: Vec<PathBuf>,
}

impl ProofFiles {
    fn bytes(&self) -> Result<Vec<u8>> {
        Ok(self.proof.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?.concat())
    }
}

#[derive(Args)]
pub struct Aggregate {
    #[command(flatten)]
    list: List,
    #[command(flatten)]
    proof: ProofFiles,
}

#[derive(Args)]
pub struct Porep {
    /// A C1 output, bare or in its wrapper, in place of the type and the four values
    #[arg(conflicts_with = "SealValues", required_unless_present = "SealValues")]
    c1: Option<PathBuf>,
    #[arg(long, value_parser = prover_id)]
    miner: ProverId,
    /// By default the wrapper's
    #[arg(long)]
    sector: Option<u64>,
    #[command(flatten)]
    values: Option<SealValues>,
    #[command(flatten)]
    proof: ProofFiles,
}

#[derive(Args)]
#[group(requires_all = ["proof_type", "comm_r", "comm_d", "ticket", "seed"])]
struct SealValues {
    #[arg(long, required = false)]
    proof_type: usize,
    #[arg(long, required = false, value_parser = hex32)]
    comm_r: Bytes32,
    #[arg(long, required = false, value_parser = hex32)]
    comm_d: Bytes32,
    #[arg(long, required = false, value_parser = hex32)]
    ticket: Bytes32,
    #[arg(long, required = false, value_parser = hex32)]
    seed: Bytes32,
}

/// The C1 output in a file, and the sector that its wrapper names.
fn read_c1(path: &Path) -> Result<(Value, Option<u64>)> {
    let outer: Value = from_slice(&read(path)?)?;
    match outer["Phase1Out"].as_str() {
        Some(inner) => Ok((from_slice(&BASE64_STANDARD.decode(inner)?)?, outer["SectorNum"].as_u64())),
        None => Ok((outer, None)),
    }
}

impl Porep {
    fn verify(&self) -> Result<bool> {
        let (proof_type, [comm_r, comm_d, ticket, seed], sector) = match &self.values {
            Some(v) => (seal_type(v.proof_type)?, [v.comm_r, v.comm_d, v.ticket, v.seed], None),
            None => {
                let (c1, sector) = read_c1(self.c1.as_ref().context("give a C1 output or the public values")?)?;
                let field = |name| from_value(c1[name].clone()).with_context(|| format!("the C1 output's {name}"));
                let values = [field("comm_r")?, field("comm_d")?, field("ticket")?, field("seed")?];
                (from_value(c1["registered_proof"].clone())?, values, sector)
            }
        };
        let sector = self.sector.or(sector).context("--sector is needed")?;
        seal::verify_seal(proof_type, comm_r, comm_d, self.miner, sector.into(), ticket, seed, &self.proof.bytes()?)
    }
}

#[derive(Args)]
pub struct Snap {
    #[arg(long)]
    proof_type: usize,
    #[arg(long, value_parser = hex32)]
    comm_r_old: Bytes32,
    #[arg(long, value_parser = hex32)]
    comm_r_new: Bytes32,
    #[arg(long, value_parser = hex32)]
    comm_d_new: Bytes32,
    #[command(flatten)]
    proof: ProofFiles,
}

#[derive(Args)]
pub struct Post {
    /// Vanilla proofs, or folders whose .bin files are. Only each sector's number and comm_r are read
    #[arg(required_unless_present = "sector")]
    vanilla: Vec<PathBuf>,
    /// A sector, without its vanilla proof
    #[arg(long, value_parser = parse_sector, value_name = "NUMBER:COMM_R")]
    sector: Vec<(u64, Bytes32)>,
    #[arg(long)]
    proof_type: usize,
    #[arg(long, value_parser = prover_id)]
    miner: ProverId,
    #[arg(long, value_parser = hex32)]
    randomness: Bytes32,
    #[command(flatten)]
    proof: ProofFiles,
}

fn parse_sector(text: &str) -> Result<(u64, Bytes32)> {
    let (number, comm_r) = text.split_once(':').context("expected NUMBER:COMM_R")?;
    Ok((number.parse()?, hex32(comm_r)?))
}

/// A vanilla proof begins with these two.
fn read_sector(path: &Path) -> Result<(u64, Bytes32)> {
    let bytes = read(path)?;
    ensure!(bytes.len() >= 40, "{} is too short for a vanilla proof", path.display());
    Ok((u64::from_le_bytes(bytes[..8].try_into()?), bytes[8..40].try_into()?))
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "bin"));
    Ok(files)
}

impl Post {
    fn replicas(&self, proof_type: RegisteredPoStProof) -> Result<BTreeMap<SectorId, PublicReplicaInfo>> {
        let mut sectors = self.sector.clone();
        for path in &self.vanilla {
            for file in files_at(path)? {
                sectors.push(read_sector(&file)?);
            }
        }
        Ok(sectors
            .iter()
            .map(|&(number, comm_r)| (number.into(), PublicReplicaInfo::new(proof_type, comm_r)))
            .collect())
    }
}
