#include "cli/request_flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/file.hpp"

namespace filprove::cli {
namespace {

namespace fs = std::filesystem;
using filecoin::Commitment;
using filecoin::Kind;

// Hidden files and JSON, which no bincode proof is, may lie beside the proofs.
std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (entry.is_directory() || path.filename().string().starts_with('.') || path.extension() == ".json") continue;
    files.push_back(path);
  }
  if (files.empty()) fail(Fault::input, "the folder {} holds no vanilla proofs", folder.string());
  std::ranges::sort(files);
  return files;
}

Command::Take take_commitment(Bytes& target, Commitment expected) {
  return [&target, expected](const std::string& text) {
    const Bytes32 commitment = filecoin::parse_commitment(text, expected);
    target.assign(commitment.begin(), commitment.end());
  };
}

// The places, from 1, in each "vanilla proof 2 of 9" and "vanilla proofs 2, 5 of 9".
std::set<size_t> places_in(std::string_view message) {
  constexpr std::string_view kLead = "vanilla proof";
  std::set<size_t> places;
  for (size_t at = 0; (at = message.find(kLead)) != std::string_view::npos;) {
    message.remove_prefix(at + kLead.size());
    while ((at = message.find_first_not_of("s, ")) != std::string_view::npos) {
      size_t place = 0;
      const auto [rest, status] = std::from_chars(message.begin() + at, message.end(), place);
      if (status != std::errc{}) break;
      places.insert(place);
      message = {rest, message.end()};
    }
  }
  return places;
}

}  // namespace

Bytes32 parse_bytes32(const std::string& text) {
  const std::optional<Bytes> bytes = from_hex(text);
  Bytes32 result{};
  if (!bytes || bytes->size() != result.size()) fail(Fault::usage, "\"{}\" is not 64 hex digits", text);
  std::ranges::copy(*bytes, result.begin());
  return result;
}

Argument RequestFlags::declare(Command& command) {
  const Kind kind = fields_.kind;
  const auto take_path = [this](const std::string& text) { assign(paths_.emplace_back(), text); };
  const Argument paths =
      kind == Kind::porep
          ? command.option("FILE", "", "The C1 output: bare, or in the wrapper of Curio and lotus-bench", take_path)
          : command.option("VANILLA", "", "Vanilla proofs in bincode, or folders of them", take_path).repeated();

  command.option("--size", "SIZE", "2KiB, 8MiB, 512MiB, 32GiB or 64GiB. Picks the proof type that mainnet uses",
                 [this](const std::string& text) { fields_.sector_size = filecoin::parse_sector_size(text); });
  command.option("--proof-type", "N", "The registered proof type, by its number", fields_.proof_type);
  if (kind == Kind::snap) {
    declare_commitments(command);
    return paths;
  }

  const auto take_miner = [this](const std::string& text) { fields_.miner = filecoin::parse_miner(text); };
  if (kind == Kind::porep) {
    command.option("--miner", "ID", "The provider: 1000, f01000 or t01000", take_miner).required();
    command.option("--sector", "N", "The sector's number. Default: the wrapper's SectorNum", fields_.sector);
    return paths;
  }

  command.option("--miner", "ID", "Only a label: a PoSt's proof does not depend on its miner", take_miner);
  const auto take_randomness = [this](const std::string& text) {
    const Bytes32 randomness = parse_bytes32(text);
    fields_.randomness.assign(randomness.begin(), randomness.end());
  };
  command.option("--randomness", "HEX", "The challenge's 32 bytes", take_randomness).required();
  if (kind == Kind::window_post) {
    command.option("--partition", "N", "The partition's index in its proof. Default: 0", fields_.partition_index);
  }
  return paths;
}

void RequestFlags::declare_commitments(Command& command) {
  const auto declare_one = [&](const char* name, const char* help, Bytes& target, Commitment expected) {
    command.option(name, "HEX|CID", help, take_commitment(target, expected)).required();
  };
  declare_one("--comm-r-old", "The replica before the update (bagb...)", fields_.comm_r_old, Commitment::replica);
  declare_one("--comm-r-new", "The replica after it (bagb...)", fields_.comm_r_new, Commitment::replica);
  declare_one("--comm-d-new", "The new data (baga...)", fields_.comm_d_new, Commitment::data);
}

void RequestFlags::require_type() const {
  if (fields_.sector_size == 0 && !fields_.proof_type) fail(Fault::usage, "--size or --proof-type is required");
}

std::vector<fs::path> RequestFlags::files() const {
  std::vector<fs::path> files;
  for (const fs::path& path : paths_) {
    std::error_code ignored;
    const bool is_folder = fields_.kind != Kind::porep && fs::is_directory(path, ignored);
    for (const fs::path& file : is_folder ? files_in(path) : std::vector{path}) files.push_back(file);
  }
  return files;
}

filecoin::Request RequestFlags::read() const {
  if (fields_.kind != Kind::porep) require_type();
  filecoin::Request request = fields_;
  uint64_t total = 0;
  for (const fs::path& file : files()) {
    total += request.vanilla.emplace_back(read_file(file, filecoin::kMaxVanillaBytes)).size();
    if (total > filecoin::kMaxVanillaBytes) {
      fail(Fault::input, "the vanilla proofs hold more than {} together", format_size(filecoin::kMaxVanillaBytes));
    }
  }
  return request;
}

Error RequestFlags::with_file_names(const Error& error) const {
  if (error.fault() != Fault::input) return error;
  const std::vector<fs::path> all = files();
  std::string message = error.what();
  for (const size_t place : places_in(error.what())) {
    if (place < 1 || place > all.size()) continue;
    message += fmt::format("; vanilla proof {} is {}", place, all[place - 1].string());
  }
  return {error.fault(), message};
}

}  // namespace filprove::cli
