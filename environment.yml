# The whole toolchain and every library. `make` creates this environment by itself.
name: filprove
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Compilers. Without the cuda-version pin, adding any CUDA package moves all of them to CUDA 13,
  # which drops Volta.
  - cuda-version=12.9
  - cuda-nvcc
  - cuda-cccl
  - cuda-cudart-dev
  - cuda-cudart-static
  - gxx_linux-64=14
  - cmake
  - ninja
  - ccache
  # Formatter and linter. clang-tidy takes stddef.h from clangxx, and parses CUDA only beside curand's headers.
  - clang-tools=22
  - clangxx=22
  - libcurand-dev
  - compiler-rt=22  # libFuzzer
  # Libraries. scripts/package ships the licence of each.
  - libblst
  - openssl
  - libcurl
  - taskflow
  - simdjson
  - nlohmann_json
  - cli11
  - fmt
  - spdlog>=1.15  # Left free, the solver takes a version from 2022 in order to get the newest fmt.
  - indicators
  - tomlplusplus
  - libgrpc
  - libprotobuf
  - prometheus-cpp
  - cpp-httplib
  # Tests.
  - gtest
  - zstd
