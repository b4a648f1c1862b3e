//! The library's aggregation of seals, from the list that `filprove aggregate` takes.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use filecoin_proofs_api::seal::{self, SealCommitPhase2Output};
use filecoin_proofs_api::{ProverId, RegisteredAggregationProof, RegisteredSealProof};
use serde_json::{from_slice, Value};

use crate::values::{hex32, prover_id, read, seal_type, Bytes32};

/// The public values of one seal, as filprove prints them.
pub struct Seal {
    proof_type: RegisteredSealProof,
    miner: ProverId,
    sector: u64,
    comm_r: Bytes32,
    comm_d: Bytes32,
    ticket: Bytes32,
    seed: Bytes32,
    is_mock_up: bool,
}

impl Seal {
    pub fn from_json(public: &Value) -> Result<Self> {
        let number = |from: &Value, name| from[name].as_u64().with_context(|| format!("a seal lacks {name}"));
        let bytes = |from: &Value, name| hex32(from[name].as_str().unwrap_or("")).context(name);
        Ok(Seal {
            proof_type: seal_type(number(public, "registered_proof")? as usize)?,
            miner: prover_id(&number(public, "miner_id")?.to_string())?,
            sector: number(&public["sectors"][0], "number")?,
            comm_r: bytes(&public["sectors"][0], "comm_r")?,
            comm_d: bytes(public, "comm_d")?,
            ticket: bytes(public, "ticket")?,
            seed: bytes(public, "seed")?,
            is_mock_up: public["mock_up"] == true,
        })
    }

    fn inputs_with(&self, comm_r: Bytes32) -> Result<Vec<Vec<blstrs::Scalar>>> {
        let &Seal { proof_type, miner, sector, comm_d, ticket, seed, .. } = self;
        seal::get_seal_inputs(proof_type, comm_r, comm_d, miner, sector.into(), ticket, seed)
    }

    /// A mock-up answers the challenges of a sector whose comm_r is its seed. The third input is comm_r itself.
    fn inputs(&self) -> Result<Vec<Vec<blstrs::Scalar>>> {
        let inputs = self.inputs_with(self.comm_r)?;
        if !self.is_mock_up {
            return Ok(inputs);
        }
        let mut mocked = self.inputs_with(self.seed)?;
        for partition in &mut mocked {
            partition[2] = inputs[0][2];
        }
        Ok(mocked)
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Version {
    V1,
    V2,
}

/// Seals of one type, in their order.
pub struct Batch {
    pub seals: Vec<Seal>,
    pub version: Version,
}

impl Batch {
    fn terms(&self) -> Result<(RegisteredSealProof, RegisteredAggregationProof, Vec<Bytes32>, Vec<Bytes32>)> {
        let version = match self.version {
            Version::V1 => RegisteredAggregationProof::SnarkPackV1,
            Version::V2 => RegisteredAggregationProof::SnarkPackV2,
        };
        let (comm_rs, seeds) = self.seals.iter().map(|seal| (seal.comm_r, seal.seed)).unzip();
        Ok((self.seals.first().context("the list is empty")?.proof_type, version, comm_rs, seeds))
    }

    pub fn aggregate(&self, proofs: &[SealCommitPhase2Output]) -> Result<Vec<u8>> {
        let (proof_type, version, comm_rs, seeds) = self.terms()?;
        seal::aggregate_seal_commit_proofs(proof_type, version, &comm_rs, &seeds, proofs)
    }

    pub fn verify(&self, aggregate: Vec<u8>) -> Result<bool> {
        let (proof_type, version, comm_rs, seeds) = self.terms()?;
        let inputs = self.seals.iter().map(Seal::inputs).collect::<Result<Vec<_>>>()?.concat();
        seal::verify_aggregate_seal_commit_proofs(proof_type, version, aggregate, &comm_rs, &seeds, inputs)
    }
}

#[derive(Args)]
pub struct List {
    /// A JSON list of what `filprove prove porep --json` prints
    list: PathBuf,
    #[arg(long, default_value = "v2")]
    snarkpack: Version,
}

impl List {
    pub fn read(&self) -> Result<(Batch, Vec<SealCommitPhase2Output>)> {
        let members: Vec<Value> = from_slice(&read(&self.list)?)?;
        let seals = members.iter().map(|member| Seal::from_json(&member["public"])).collect::<Result<_>>()?;
        let proof = |member: &Value| hex::decode(member["proof"].as_str().unwrap_or(""));
        let proofs = members.iter().map(|member| Ok(SealCommitPhase2Output { proof: proof(member)? }));
        Ok((Batch { seals, version: self.snarkpack }, proofs.collect::<Result<_>>()?))
    }
}
