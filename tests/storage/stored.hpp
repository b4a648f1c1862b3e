// What the tests of this layer share.
#pragma once

#include "support/expect.hpp"
#include "support/storage_troubles.hpp"
#include "support/stored_sectors.hpp"

namespace filprove::storage {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Numbers = std::vector<uint64_t>;

inline const filecoin::ProofType kWindow2k{10, {filecoin::Kind::window_post, 2 * kKiB}};
inline const filecoin::ProofType kWinning2k{0, {filecoin::Kind::winning_post, 2 * kKiB}};

inline SectorReply read_now(const Challenge& challenge) {
  return read_sector(challenge, [](const auto& hashing) { hashing(); });
}

class Stored : public testing::Test {
 protected:
  test::TempDir folder;
  ThreadPool pool{2};
};

}  // namespace filprove::storage
