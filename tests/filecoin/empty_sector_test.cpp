// The usual bits of a PoRep are those of an empty sector.
#include <gtest/gtest.h>

#include "filecoin/synthetic.hpp"
#include "filecoin/task.hpp"

namespace filprove::filecoin {
namespace {

constexpr CircuitId kMainnetPorep{Kind::porep, 32 * kGiB};

struct FilledSector {
  explicit FilledSector(unsigned percent) {
    ThreadPool pool(2);
    const r1cs::Circuit& rows = *circuit(kMainnetPorep);
    const auto task = decode(synthetic_request(kMainnetPorep, {.fill_percent = percent}, pool), pool);
    comm_d = to_hex(task->statement().comm_d);
    r1cs::Witness witness(rows.wide());
    task->witness(0, witness, pool);

    const r1cs::Section& challenges = rows.sections()[1];
    const Mask usual(challenges.block->usual_aux);
    usual_bits = usual.count() * challenges.copies;
    for (uint32_t copy = 0; copy < challenges.copies; ++copy) {
      const uint32_t first = challenges.variable(copy, {r1cs::Column::kAux, 0});
      for (size_t i = 0, end = usual.select(usual.count() - 1); i <= end; ++i) {
        differences += usual[i] && witness.bits()[first + i] != rows.usual_bits()[first + i] ? 1 : 0;
      }
    }
  }

  std::string comm_d;
  size_t usual_bits = 0, differences = 0;
};

// Its comm_d is the one that the chain has for every empty sector of this size.
TEST(EmptySector, HasEveryUsualBitInEveryChallenge) {
  const FilledSector empty(0);
  EXPECT_EQ(empty.comm_d, "077e5fde35c50a9303a55009e3498a4ebedff39c42b710b730d8ec7ac7afa63e");
  EXPECT_GT(empty.usual_bits, circuit(kMainnetPorep)->variables() * 18 / 100);
  EXPECT_EQ(empty.differences, 0);
}

TEST(EmptySector, DiffersFromAHalfEmptyOneInAboutHalfAsManyBitsAsFromAFullOne) {
  const FilledSector half(50), full(100);
  EXPECT_GT(full.differences, full.usual_bits / 3);
  EXPECT_TRUE(half.differences > full.differences / 5 && half.differences < full.differences * 4 / 5);
}

}  // namespace
}  // namespace filprove::filecoin
