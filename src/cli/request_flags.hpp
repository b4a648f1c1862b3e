// The arguments that say what a proof is about. `prove` and `verify` share them.
#pragma once

#include <filesystem>
#include <vector>

#include "base/error.hpp"
#include "cli/command.hpp"
#include "filecoin/request.hpp"

namespace filprove::cli {

// 64 hex digits. Fails with Fault::usage.
Bytes32 parse_bytes32(const std::string& text);

class RequestFlags {
 public:
  explicit RequestFlags(filecoin::Kind kind) { fields_.kind = kind; }

  // Returns the positional argument, FILE or VANILLA.
  Argument declare(Command& command);

  // All but the vanilla proofs.
  const filecoin::Request& fields() const { return fields_; }
  bool has_paths() const { return !paths_.empty(); }

  // Fails with Fault::usage unless --size or --proof-type was given.
  void require_type() const;

  // The files that were named, and those in the folders that were.
  std::vector<std::filesystem::path> files() const;

  filecoin::Request read() const;

  // The error, and which file each vanilla proof is that it knows only by its place in the request.
  Error with_file_names(const Error& error) const;

 private:
  void declare_commitments(Command& command);

  filecoin::Request fields_;
  std::vector<std::filesystem::path> paths_;
};

}  // namespace filprove::cli
