//! Bundles libfilprove-groth16.a into the crate: the one in $FILPROVE_LIB_DIR, else an installed one that pkg-config
//! knows, else one that is built from this checkout. The archive holds its own C++ and CUDA runtimes, and leaves only
//! blst, the unwinder and the C library to whoever links it.

use std::{env, path::PathBuf, process::Command};

const ARCHIVE: &str = "libfilprove-groth16.a";
const ABI_VERSION: &str = "1";

fn variable(name: &str) -> Option<PathBuf> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn pkg_config(variable: &str) -> Option<String> {
    let output = Command::new("pkg-config").args(["--variable", variable, "filprove"]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn installed() -> Option<PathBuf> {
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    let folder = PathBuf::from(pkg_config("libdir")?);
    (pkg_config("abi_version")? == ABI_VERSION && folder.join(ARCHIVE).exists()).then_some(folder)
}

fn build() -> PathBuf {
    for name in ["FILPROVE_CUDA", "FILPROVE_CUDA_ARCHITECTURES", "FILPROVE_TOOLCHAIN"] {
        println!("cargo:rerun-if-env-changed={name}");
    }
    for source in ["CMakeLists.txt", "cmake", "include", "src"] {
        println!("cargo:rerun-if-changed=../../{source}");
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let built = Command::new("./build-archive").arg(&folder).status().is_ok_and(|status| status.success());
    assert!(built, "cannot build {ARCHIVE}. To use one that is built already, name its folder in FILPROVE_LIB_DIR");
    folder
}

fn main() {
    let folder = match variable("FILPROVE_LIB_DIR").or_else(installed) {
        Some(folder) => {
            let archive = folder.join(ARCHIVE);
            assert!(folder.is_absolute(), "FILPROVE_LIB_DIR must be an absolute path, not {}", folder.display());
            assert!(archive.exists(), "{} does not exist: check FILPROVE_LIB_DIR", archive.display());
            println!("cargo:rerun-if-changed={}", archive.display());
            folder
        }
        None => build(),
    };
    println!("cargo:rustc-link-search=native={}", folder.display());
    println!("cargo:rustc-link-lib=static=filprove-groth16");
}
