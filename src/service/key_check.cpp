#include "service/key_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/links.hpp"
#include "cpu/backend.hpp"
#include "filecoin/key_origin.hpp"
#include "filecoin/srs.hpp"
#include "groth16/key_file.hpp"

namespace filprove::service {
namespace {

using filecoin::CircuitId;

// On the largest card, with nothing else on it. Fails with Fault::memory if the key cannot be used at all.
uint64_t bytes_reread(CircuitId id, const machine::Budgets& budgets, std::span<const uint64_t> cards) {
  std::vector<machine::LaneInfo> sites = machine::idle_lanes(cards);
  const size_t largest = std::ranges::max_element(cards) - cards.begin();
  const size_t site = id.kind == filecoin::Kind::winning_post ? sites.size() - 1 : largest;
  const bool on_cpu = cards[largest] == 0;
  sites[site].name = on_cpu ? "the CPU" : "a GPU with " + format_size(sites[site].card.total);

  const machine::PlanFunction place = [&](uint32_t batch, groth16::Budget budget) {
    if (!on_cpu) return groth16::plan_for_gpu(*filecoin::circuit(id), batch, budget);
    ThreadPool pool(1);
    return cpu::make_backend(pool)->plan(*filecoin::circuit(id), batch, budget);
  };
  return machine::plan_key(budgets, sites, site, filecoin::key_demand(id), place).plan.key_bytes().reread;
}

std::string file_stamp(const std::filesystem::path& path) {
  try {
    return File::open(path, Fault::key).identity();
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

KeyReport check_key(const filecoin::KeyFolder& folder, CircuitId id, const machine::Budgets& budgets,
                    std::span<const uint64_t> cards) {
  if (folder.must_make(id)) return {.is_test_key = true};
  const std::filesystem::path path = folder.params_path(id);
  KeyReport report{.has_file = folder.has_params(id) || is_dangling_link(path)};
  try {
    if (!folder.has_params(id)) fail(Fault::key, "there is no key: {}", why_absent(path));
    const groth16::KeyFile key(path, *filecoin::circuit(id));
    folder.require_trusted(id, key.verifying_key(), path);
    report.is_test_key = key.verifying_key().digest() != id.official_vk_digest();
    if (const uint64_t reread = cards.empty() ? 0 : bytes_reread(id, budgets, cards); reread != 0) {
      report.concern = {Fitness::degraded,
                        fmt::format("{} fits neither VRAM nor RAM, and is read at each use", format_size(reread)),
                        "Add RAM or raise memory.total_budget, or else keep the keys on a fast disk"};
    }
  } catch (const Error& error) {
    report.concern = {Fitness::unable, error.what(), mend_for(error.fault(), folder, id.name())};
  }
  return report;
}

std::string key_stamp(const filecoin::KeyFolder& folder, CircuitId id) {
  return folder.has_params(id) ? file_stamp(folder.params_path(id)) : why_absent(folder.params_path(id));
}

KeyReport check_srs(const filecoin::KeyFolder& folder) {
  constexpr size_t kProofs = 126;
  KeyReport report{.has_file = has_srs(folder)};
  if (!report.has_file && folder.makes_missing()) return report;
  try {
    ThreadPool pool(1);
    const snarkpack::SrsFile srs = open_srs(folder, kProofs, pool);
    srs.for_proving(kProofs, pool);
    report.is_test_key = folder.trusts_any() && filecoin::file_digest(srs.file()) != filecoin::kOfficialSrsDigest;
  } catch (const Error& error) {
    report.concern = {Fitness::unable, error.what(), mend_for(error.fault(), folder, filecoin::kSrsId)};
  }
  return report;
}

std::string srs_stamp(const filecoin::KeyFolder& folder) { return file_stamp(srs_path(folder)); }

std::string mend_for(Fault fault, const filecoin::KeyFolder& folder, std::string_view key_name) {
  if (fault == Fault::memory) return "Free some VRAM or RAM, or raise the budgets: `filprove plan` shows what fits";
  if (fault == Fault::system) return "See that the daemon's user can read the key folder and its files";
  return fmt::format("Run `filprove params fetch {} --params {}`, which replaces only what is wrong{}", key_name,
                     folder.path.string(), fault == Fault::key ? "" : ". If the key is right, suspect the GPU");
}

}  // namespace filprove::service
