#include "cli/keys/catalog.hpp"

#include <algorithm>

#include "filecoin/request.hpp"
#include "filecoin/srs.hpp"
#include "groth16/verifying_key.hpp"

namespace filprove::cli {
namespace {

using filecoin::CircuitId;

struct Entry {
  std::string_view circuit;
  uint32_t inputs;
  uint64_t params_bytes;
  std::string_view params_cid, vk_cid;
};

// The CIDs are those of parameters.json in storage-proofs-core 19.1. The sizes follow from the circuits, and are listed
// so that a look at a folder builds none.
// clang-format off
constexpr std::array<Entry, 20> kEntries{{
    {"porep-2k", 40, 1114707768,
     "QmWceMgnWYLopMuM4AoGMvGEau7tNe5UK83XFjH5V9B17h", "QmamahpFCstMUqHi2qGtVoDnRrsXhid86qsfvoyCTKJqHr"},
    {"porep-8m", 40, 1429027896,
     "QmPXAPPuQtuQz7Zz3MHMAMEtsYwqM1o9H1csPLeiMUQwZH", "QmYCuipFyvVW1GojdMrjK1JnMobXtT4zRCZs1CGxjizs99"},
    {"porep-512m", 40, 1988841144,
     "QmYBpTt7LWNAWr1JXThV5VxX7wsQFLd1PHrGYVbrU1EZjC", "QmWionkqH2B6TXivzBSQeSyBxojaiAFbzhjtwYRrfwd8nH"},
    {"porep-32g", 328, 47373928632,
     "QmengpM684XLQfG8754ToonszgEg2bQeAGUan5uXTHUQzJ", "Qmf93EMrADXAK6CyiSfE8xx45fkMfR3uzKEPCvZC1n2kzb"},
    {"porep-64g", 328, 47624967288,
     "QmS7ye6Ri2MfFzCkcUJ7FQ6zxDKuJ6J6B8k5PN7wzSR9sX", "QmehSmC6BhrgRZakPDta2ewoH9nosNzdjCqQRXsNFNUkLN"},
    {"snap-2k", 5, 655789464,
     "QmYM6Hg7mjmvA3ZHTsqkss1fkdyDju5dDmLiBZGJ5pz9y9", "QmaQsTLL3nc5dw6wAvaioJSBfd1jhQrA2o6ucFf7XeV74P"},
    {"snap-8m", 5, 4268165208,
     "QmQiT4qBGodrVNEgVTDXxBNDdPbaD8Ag7Sx3ZTq1zHX79S", "QmdcpKUQvHM8RFRVKbk1yHfEqMcBzhtFWKRp9SNEmWq37i"},
    {"snap-512m", 5, 21741422712,
     "Qma5WL6abSqYg9uUQAZ3EHS286bsNsha7oAGsJBD48Bq2q", "QmUa7f9JtJMsqJJ3s3ZXk6WyF4xJLE8FiqYskZGgk8GCDv"},
    {"snap-32g", 5, 34453501368,
     "QmNPc75iEfcahCwNKdqnWLtxnjspUGGR4iscjiz3wP3RtS", "QmdFFUe1gcz9MMHc6YW8aoV48w4ckvcERjt7PkydQAMfCN"},
    {"snap-64g", 5, 35507495352,
     "QmUB6xTVjzBQGuDNeyJMrrJ1byk58vhPm8eY2Lv9pgwanp", "Qmd794Jty7k26XJ8Eg4NDEks65Qk8G4GVfGkwqvymv8HAg"},
    {"wpost-2k", 23, 11501496,
     "QmVxjFRyhmyQaZEtCh7nk2abc7LhFkzhnRX4rcHqCCpikR", "QmcS5JZs8X3TdtkEBpHAdUYjdNDqcL7fWQFtQz69mpnu2X"},
    {"wpost-8m", 23, 30859704,
     "QmdNEL2RtqL52GQNuj8uz6mVj5Z34NVnbaJ1yMyh1oXtBx", "QmUiVYCQUgr6Y13pZFr8acWpSM4xvTXUdcvGmxyuHbKhsc"},
    {"wpost-512m", 23, 45257400,
     "QmUiRx71uxfmUE8V3H9sWAsAXoM88KR4eo1ByvvcFNeTLR", "QmfCeddjFpWtavzfEzZpJfzSajGNwfL4RjFXWAvA9TSnTV"},
    {"wpost-32g", 25840, 60780374232,
     "QmaUmfcJt6pozn8ndq1JVBzLRjRJdHMTPd4foa8iw5sjBZ", "QmR9i9KL3vhhAqTBGj1bPPC7LvkptxrH9RvxJxLN1vvsBE"},
    {"wpost-64g", 25301, 62556733560,
     "QmeAN4vuANhXsF8xP2Lx5j2L6yMSdogLzpcvqCJThRGK1V", "QmWV8rqZLxs1oQN9jxNWmnT1YdgLwCcscv94VARrhHf1T7"},
    {"winning-2k", 133, 47299128,
     "QmcSTqDcFVLGGVYz1njhUZ7B6fkKtBumsLUwx4nkh22TzS", "QmSTCXF2ipGA3f6muVo6kHc2URSx6PzZxGUqu7uykaH5KU"},
    {"winning-8m", 133, 113383224,
     "QmU9SBzJNrcjRFDiFc4GcApqdApN6z9X7MpUr66mJ2kAJP", "QmbmUMa3TbbW3X5kFhExs6WgC4KeWT18YivaVmXDkB6ANG"},
    {"winning-512m", 133, 165299640,
     "QmVgCsJFRXKLuuUhT3aMYwKVGNA9rDeR6DCrs7cAe8riBT", "QmfA31fbCWojSmhSGvvfxmxaYCpMoXP95zEQ9sLvBGHNaN"},
    {"winning-32g", 133, 192050232,
     "Qmdtczp7p4wrbDofmHdGhiixn9irAcN77mV9AEHZBaTt1i", "QmZCvxKcKP97vDAk8Nxs9R1fWtqpjQrAhhfXPoCi1nkDoF"},
    {"winning-64g", 133, 200014584,
     "QmVkrXc1SLcpgcudK5J25HH93QvR9tNsVhVTYHm5UymXAz", "QmbfQjPD7EpzjhWGmvWAsyN2mAZ4PcYhsf3ujuhU9CSuBm"},
}};
// clang-format on

}  // namespace

std::array<OfficialFile, 2> official_files(CircuitId id) {
  const Entry& entry = *std::ranges::find(kEntries, id.name(), &Entry::circuit);
  const auto file = [&](const char* suffix, std::string_view cid, std::string_view digest, uint64_t bytes) {
    return OfficialFile{id.name() + suffix, id.file_stem() + suffix, std::string(cid), std::string(digest), bytes};
  };
  return {file(".params", entry.params_cid, id.official_params_digest(), entry.params_bytes),
          file(".vk", entry.vk_cid, id.official_vk_digest(), groth16::VerifyingKey::encoded_bytes(entry.inputs))};
}

OfficialFile official_srs() {
  const auto file_bytes = [](uint64_t powers) { return 16 + 288 * powers; };
  const uint64_t least = file_bytes(16384), most = file_bytes((1 << 20) + 1);
  return {std::string(filecoin::kSrsId),
          std::string(filecoin::kSrsFileName),
          "Qmdq44DjcQnFfU3PJcdX7J49GCqcUYszr1TxMbHtAkvQ3g",
          std::string(filecoin::kOfficialSrsDigest),
          least,
          most - least};
}

void choose_circuits(std::string_view text, std::vector<CircuitId>& chosen) {
  const auto add = [&](CircuitId id) {
    if (std::ranges::count(chosen, id) == 0) chosen.push_back(id);
  };
  if (text.empty() || text[0] < '0' || text[0] > '9') return add(CircuitId::parse(text));
  const uint64_t size = filecoin::parse_sector_size(text);
  for (const filecoin::Kind kind : filecoin::kKinds) add({kind, size});
}

void KeyChoice::add(std::string_view text) {
  if (text != filecoin::kSrsId) return choose_circuits(text, circuits);
  srs = true;
}

std::string file_digest(const std::filesystem::path& path, const Progress& progress) {
  return filecoin::file_digest(File::open(path, Fault::key), progress);
}

}  // namespace filprove::cli
