// Bytes, digests, sizes, masks and the thread pool.
#include <atomic>
#include <latch>
#include <random>

#include "base/bit_vector.hpp"
#include "base/hash.hpp"
#include "base/sizes.hpp"
#include "base/thread_pool.hpp"
#include "support/expect.hpp"

namespace filprove {
namespace {

TEST(Hex, ReadsEitherCaseAndAPrefix) {
  EXPECT_EQ(to_hex(Bytes{0x00, 0xab, 0x7f}), "00ab7f");
  EXPECT_EQ(from_hex("0x00aB7F"), (Bytes{0x00, 0xab, 0x7f}));
  EXPECT_EQ(from_hex(""), Bytes{});
  for (const char* bad : {"abc", "0g", "-1", "+1", " 1", "1 ", "0x0x"}) EXPECT_FALSE(from_hex(bad)) << bad;
}

TEST(Digests, MatchTheStandardsVectors) {
  EXPECT_EQ(to_hex(sha256({as_bytes("a"), as_bytes("bc")})),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_TRUE(
      to_hex(Hasher::blake2b512().update(as_bytes("abc")).finish()).starts_with("ba80a53f981c4d0d6a2797b69f12f6e9"));
}

TEST(Sizes, ReadAsPeopleWriteThem) {
  EXPECT_EQ(parse_size("2048"), 2048U);
  EXPECT_EQ(parse_size("1.5GiB"), 3 * kGiB / 2);
  EXPECT_EQ(parse_size(" 1 TiB "), kTiB);
  EXPECT_EQ(parse_size("256G"), 256 * kGiB);
  EXPECT_EQ(parse_size("500 mb"), 500'000'000U);
  for (const char* bad : {"", "GiB", "-1G", "1.5", "1,5GiB", "1e9", "nan", "5 Gigs", "1GiBs", "9999999TiB"}) {
    EXPECT_FALSE(parse_size(bad)) << bad;
  }
}

TEST(Sizes, PrintWithOneDecimalUnlessWhole) {
  EXPECT_EQ(format_size(0), "0 B");
  EXPECT_EQ(format_size(2048), "2 KiB");
  EXPECT_EQ(format_size(47'373'928'632), "44.1 GiB");
}

TEST(Mask, RankAndSelectCountMembers) {
  std::mt19937 random(1);
  for (const size_t size : {0, 1, 63, 64, 65, 128, 1000}) {
    BitVector bits(size);
    for (size_t i = 0; i < size; ++i) {
      if (random() % 3 == 0 && i / 64 % 4 != 2) bits.set(i);  // Some words stay empty.
    }
    const Mask mask(bits);
    size_t members = 0;
    for (size_t i = 0; i < size; ++i) {
      ASSERT_EQ(mask.rank(i), members);
      if (!bits[i]) continue;
      ASSERT_EQ(mask.select(members++), i);
    }
    EXPECT_EQ(mask.rank(size), members);
    EXPECT_EQ(mask.count(), members);
    EXPECT_EQ(mask.select(members), size);
    EXPECT_EQ((mask & Mask(BitVector(size))).count(), 0U);
    EXPECT_EQ((mask & mask).count(), members);
  }
}

TEST(ThreadPool, NestedLoopsVisitEachIndexOnce) {
  for (const size_t threads : {1, 4}) {
    ThreadPool pool(threads);
    std::vector<std::atomic<int>> visits(10 * 101);
    pool.for_each(10, [&](size_t outer) {
      pool.for_ranges(101, 7, [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) ++visits[outer * 101 + i];
      });
    });
    for (const auto& count : visits) ASSERT_EQ(count, 1);
  }
}

TEST(ThreadPool, ALoopThrowsItsLowestFailure) {
  ThreadPool pool(4);
  const auto body = [](size_t i) {
    if (i >= 5) fail(Fault::input, "index {}.", i);
  };
  EXPECT_TRUE(test::fails([&] { pool.for_each(100, body); }, Fault::input, {"index 5."}));
}

TEST(ThreadPool, ALoopGoesOnWhileEveryThreadIsBusy) {
  std::latch release(1);
  ThreadPool pool(2);
  for (int i = 0; i < 2; ++i) pool.submit([&] { release.wait(); });
  std::atomic<size_t> sum = 0;
  pool.for_each(10, [&](size_t i) { sum += i; });
  EXPECT_EQ(sum, 45U);
  release.count_down();
}

}  // namespace
}  // namespace filprove
