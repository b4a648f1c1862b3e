# The whole toolchain and every library. `make` creates this environment by itself.
# Each package is held to the series that was tested, and takes only its patch releases.
name: filprove
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Compilers. Without the cuda-version pin, adding any CUDA package moves all of them to CUDA 13,
  # which drops Volta.
  - cuda-version=12.9
  - cuda-nvcc=12.9
  - cuda-cccl=12.9
  - cuda-cudart-dev=12.9
  - cuda-cudart-static=12.9
  - gxx_linux-64=14.4
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  # Formatter and linter. clang-tidy takes stddef.h from clangxx, and parses CUDA only beside curand's headers.
  - clang-tools=22.1
  - clangxx=22.1
  - libcurand-dev=10.3
  - compiler-rt=22.1  # libFuzzer
  # Libraries. scripts/package ships the licence of each.
  - libblst=0.3.16
  - openssl=3.6
  - libcurl=8.23
  - taskflow=4.0
  - simdjson=4.6
  - nlohmann_json=3.12
  - cli11=2.7
  - fmt=12.1
  - spdlog=1.17
  - indicators=2.3
  - tomlplusplus=3.3
  - libgrpc=1.83
  - libprotobuf=7.35
  - prometheus-cpp=1.3
  - cpp-httplib=0.43
  # Tests.
  - gtest=1.18
  - zstd=1.5
