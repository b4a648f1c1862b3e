//! Sends tasks to a child through Damocles' own client, and verifies its replies.

use std::{path::Path, path::PathBuf, time::Duration};

use anyhow::{ensure, Result};
use clap::ValueEnum;
use filecoin_proofs_api::{post, seal, update, ProverId, PublicReplicaInfo, RegisteredUpdateProof, SectorId};
use serde::{de::DeserializeOwned, Deserialize, Serialize};
use serde_json::{from_slice, from_value, Value};
use vc_processors::core::ext::{BoxedFinalizeHook, BoxedPrepareHook, ProducerBuilder};
use vc_processors::core::{Processor, Task};

use crate::stored::PostTask;
use crate::values::{prover_id, read, Bytes32};

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Stage {
    C2,
    SnapProve,
    WindowPost,
    WinningPost,
}

#[derive(Debug, Serialize, Deserialize)]
struct C2 {
    c1out: Value,
    prover_id: ProverId,
    sector_id: SectorId,
    miner_id: u64,
}

#[derive(Debug, Serialize, Deserialize)]
struct C2Output {
    proof: Vec<u8>,
}

#[derive(Debug, Serialize, Deserialize)]
struct SnapProve {
    registered_proof: RegisteredUpdateProof,
    vannilla_proofs: Vec<Vec<u8>>,
    comm_r_old: Bytes32,
    comm_r_new: Bytes32,
    comm_d_new: Bytes32,
}

#[derive(Debug, Serialize, Deserialize)]
struct WindowPost(PostTask);

#[derive(Debug, Serialize, Deserialize)]
struct WindowPostOutput {
    proofs: Vec<Vec<u8>>,
    faults: Vec<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
struct WinningPost(PostTask);

#[derive(Debug, Serialize, Deserialize)]
struct WinningPostOutput {
    proofs: [Vec<u8>; 1],
}

impl Task for C2 {
    const STAGE: &'static str = "c2";
    type Output = C2Output;
}

impl Task for SnapProve {
    const STAGE: &'static str = "snap_prove";
    type Output = Vec<u8>;
}

impl Task for WindowPost {
    const STAGE: &'static str = "window_post";
    type Output = WindowPostOutput;
}

impl Task for WinningPost {
    const STAGE: &'static str = "winning_post";
    type Output = WinningPostOutput;
}

fn verify_c2(task: C2, output: C2Output) -> Result<bool> {
    let field = |name| from_value(task.c1out[name].clone());
    let (comm_r, comm_d, ticket, seed) = (field("comm_r")?, field("comm_d")?, field("ticket")?, field("seed")?);
    let proof_type = from_value(task.c1out["registered_proof"].clone())?;
    seal::verify_seal(proof_type, comm_r, comm_d, task.prover_id, task.sector_id, ticket, seed, &output.proof)
}

fn verify_snap(task: SnapProve, proof: Vec<u8>) -> Result<bool> {
    let SnapProve { registered_proof, comm_r_old, comm_r_new, comm_d_new, .. } = task;
    update::verify_empty_sector_update_proof(registered_proof, &proof, comm_r_old, comm_r_new, comm_d_new)
}

fn public_replicas<Map: FromIterator<(SectorId, PublicReplicaInfo)>>(task: &PostTask) -> Map {
    task.replicas.iter().map(|one| (one.sector_id, PublicReplicaInfo::new(task.proof_type, one.comm_r))).collect()
}

fn verify_window(WindowPost(task): WindowPost, output: WindowPostOutput) -> Result<bool> {
    ensure!(output.faults.is_empty(), "the reply has the faults {:?}", output.faults);
    let proofs: Vec<_> = output.proofs.iter().map(|proof| (task.proof_type, &proof[..])).collect();
    post::verify_window_post(&task.seed, &proofs, &public_replicas(&task), prover_id(&task.miner_id.to_string())?)
}

fn verify_winning(WinningPost(task): WinningPost, output: WinningPostOutput) -> Result<bool> {
    let miner = prover_id(&task.miner_id.to_string())?;
    post::verify_winning_post(&task.seed, &output.proofs[0], &public_replicas(&task), miner)
}

/// The file holds a task, alone or in a line with its id.
pub fn read_task<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let mut file: Value = from_slice(&read(path)?)?;
    Ok(from_value(file.get_mut("task").map(Value::take).unwrap_or(file))?)
}

fn ask<T: Task>(task: &Path, child: &[String], verify: fn(T, T::Output) -> Result<bool>) -> Result<bool> {
    let builder = ProducerBuilder::<BoxedPrepareHook<T>, BoxedFinalizeHook<T>>::new(
        PathBuf::from(&child[0]),
        child[1..].to_vec(),
    );
    let output = builder.stable_timeout(Duration::from_secs(60)).spawn::<T>()?.process(read_task(task)?)?;
    verify(read_task(task)?, output)
}

/// Starts `child`, which is a program and its arguments, and returns whether its proof is valid.
pub fn run(stage: Stage, task: &Path, child: &[String]) -> Result<bool> {
    match stage {
        Stage::C2 => ask(task, child, verify_c2),
        Stage::SnapProve => ask(task, child, verify_snap),
        Stage::WindowPost => ask(task, child, verify_window),
        Stage::WinningPost => ask(task, child, verify_winning),
    }
}
