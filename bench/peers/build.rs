//! Compiles sppark's kernels for the cards of PEERS_CUDA_ARCHITECTURES, such as "86;90", so that none is timed from PTX.
//! Without that variable it compiles nothing, which is enough for a linter.

use std::env;

fn main() {
    println!("cargo:rerun-if-changed=src/sppark.cu");
    println!("cargo:rerun-if-env-changed=PEERS_CUDA_ARCHITECTURES");
    let Ok(architectures) = env::var("PEERS_CUDA_ARCHITECTURES") else { return };

    let mut build = cc::Build::new();
    build.cuda(true).warnings(false).define("FEATURE_BLS12_381", None).define("__ADX__", None);
    build.includes(["DEP_SPPARK_ROOT", "DEP_BLST_C_SRC"].map(|name| env::var_os(name).expect(name)));
    for number in architectures.split(';') {
        build.flag(format!("-gencode=arch=compute_{number},code=sm_{number}"));
    }
    build.file("src/sppark.cu").compile("time_sppark");
}
