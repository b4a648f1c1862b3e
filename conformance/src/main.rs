//! Asks the Rust proofs library, which the chain runs, what it makes of filprove's proofs and circuits.

mod aggregate;
mod circuits;
mod rows;
mod values;
mod verify;

use std::{env, fs, io, path::PathBuf, process::ExitCode, time::Instant};

use anyhow::Result;
use clap::Parser;

/// Checks filprove against the Rust proofs library.
///
/// Exits with 0 if the library agrees, 1 if it does not, and 2 if it could not tell.
#[derive(Parser)]
enum Command {
    /// Verify a proof with the library's verifier
    Verify {
        /// The folder of .vk files and the SRS
        #[arg(long, global = true, value_name = "DIR")]
        params: Option<PathBuf>,
        #[command(subcommand)]
        claim: Box<verify::Claim>,
    },
    /// Aggregate seals with the library, and print the seconds that it took
    Aggregate {
        /// The folder of the .vk file and the SRS
        #[arg(long, value_name = "DIR")]
        params: PathBuf,
        #[command(flatten)]
        list: aggregate::List,
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// Only the first round reads the SRS
        #[arg(long, default_value_t = 1)]
        rounds: u32,
    },
    /// Find the first row at which `filprove circuit ID --rows`, on standard input, differs from the library's circuit
    Rows {
        /// Such as porep-32g
        id: String,
    },
}

/// Prints the library's answer, and returns whether it agrees.
fn run(command: Command) -> Result<bool> {
    match command {
        Command::Verify { params, claim } => {
            if let Some(folder) = params {
                env::set_var("FIL_PROOFS_PARAMETER_CACHE", folder);
            }
            let valid = claim.verify()?;
            println!("the Rust library {} the proof", if valid { "accepts" } else { "rejects" });
            Ok(valid)
        }
        Command::Aggregate { params, list, output, rounds } => {
            env::set_var("FIL_PROOFS_PARAMETER_CACHE", params);
            let (batch, proofs) = list.read()?;
            for round in 1..=rounds {
                let start = Instant::now();
                fs::write(&output, batch.aggregate(&proofs)?)?;
                println!("round {round}: {:.3} s", start.elapsed().as_secs_f64());
            }
            Ok(true)
        }
        Command::Rows { id } => {
            let mut comparison = rows::Comparison::new(io::BufReader::new(io::stdin()))?;
            circuits::synthesize(&id, &mut comparison)?;
            let verdict = comparison.finish()?;
            println!("{id}: {verdict}");
            Ok(matches!(verdict, rows::Verdict::Equal { .. }))
        }
    }
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
