// The arguments that say what a proof is about. `prove` and `verify` share them.
#pragma once

#include <filesystem>
#include <vector>

#include "cli/command.hpp"
#include "filecoin/forms/files.hpp"

namespace filprove::cli {

class RequestFlags {
 public:
  explicit RequestFlags(filecoin::Kind kind) { given_.request.kind = kind; }

  // Returns the positional argument, FILE or VANILLA.
  Argument declare(Command& command);

  filecoin::Kind kind() const { return given_.request.kind; }
  bool has_paths() const { return !paths_.empty(); }
  const std::vector<std::filesystem::path>& paths() const { return paths_; }
  const filecoin::Draft& given() const { return given_; }  // by the flags alone

  // The files that were named, and those in the folders that were.
  std::vector<std::filesystem::path> files() const;

  // The flags, and the files in whatever form they have, if there are any. Fails with Fault::usage if a value is in
  // neither.
  filecoin::Request read(ThreadPool& pool) const;

 private:
  void declare_commitments(Command& command);

  filecoin::Draft given_;
  std::vector<std::filesystem::path> paths_;
};

}  // namespace filprove::cli
