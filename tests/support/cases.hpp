// The reference cases: requests as Curio sends them, and what the Rust library makes of them. Link filprove_test_cases.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "filecoin/request.hpp"

namespace filprove::test {

struct Case {
  // Field elements as Fr::hex() writes them.
  struct Partition {
    std::string witness_fingerprint;
    std::vector<std::string> public_inputs;  // empty if the case does not list them
  };

  filecoin::CircuitId circuit;
  filecoin::Request request;
  std::vector<Partition> partitions;
};

// From a folder with a case.json. Files that end in .zst are unpacked.
Case load_case(const std::filesystem::path& folder);

// The request of tests/data/cases/NAME.
filecoin::Request case_request(const std::string& name);

}  // namespace filprove::test
