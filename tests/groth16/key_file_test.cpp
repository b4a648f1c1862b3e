#include "groth16/key_file.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <string>

#include "groth16/verifier.hpp"
#include "support/paths.hpp"
#include "toy.hpp"

namespace filprove::groth16 {
namespace {

namespace fs = std::filesystem;
using test::fails;

class KeyFiles : public testing::Test {
 protected:
  KeyFiles() {
    KeyOutput(path_, *toy_.circuit).write(toy_.vk, toy_.key, toy_.pool, {});
    contents_ = test::slurp(path_);
  }

  // Opens and loads a file with these contents.
  auto loading(const std::string& contents) {
    return [this, contents] {
      test::spill(path_, contents);
      toy_.load(KeyFile(path_, *toy_.circuit));
    };
  }

  std::string flipped(size_t offset) const {
    std::string changed = contents_;
    changed[offset] ^= 1;
    return changed;
  }

  Verdict prove_from(const KeyFile& file) {
    const r1cs::Witness witness = random_.witness();
    const ProofBytes proof =
        prove_unchecked(*toy_.backend, *toy_.load(file), file.verifying_key(), witness, Blinding::fresh());
    return verify(toy_.vk, test::public_inputs(*toy_.circuit, witness), proof);
  }

  test::RandomCircuit random_;
  Toy toy_{random_.circuit()};
  KeyLayout layout_{*toy_.circuit};
  test::TempDir folder_;
  fs::path path_ = folder_ / "toy.params";
  std::string contents_;
};

TEST_F(KeyFiles, AWrittenKeyProvesAndBeginsWithItsVerifyingKey) {
  EXPECT_EQ(contents_.size(), layout_.file_bytes());
  EXPECT_TRUE(contents_.starts_with(test::slurp(folder_ / "toy.vk")));
  EXPECT_TRUE(VerifyingKey::read(folder_ / "toy.vk") == toy_.vk);
  EXPECT_EQ(prove_from(KeyFile(path_, *toy_.circuit)), Verdict::valid);
}

TEST_F(KeyFiles, BytesAfterTheLastListAreIgnored) {
  test::spill(path_, contents_ + "the ceremony's transcript");
  EXPECT_EQ(prove_from(KeyFile(path_, *toy_.circuit)), Verdict::valid);
}

TEST_F(KeyFiles, AKeyInMemoryIsTheSameAndProgressRisesToTheEnd) {
  std::vector<uint64_t> steps;
  const Progress record = [&](uint64_t done, uint64_t total) { steps.push_back(total - done); };
  const auto expect_steps = [&] {
    ASSERT_GE(steps.size(), kLists.size());
    EXPECT_TRUE(std::ranges::is_sorted(steps, std::greater()));
    EXPECT_EQ(std::exchange(steps, {}).back(), 0U);
  };
  File file = File::in_memory("a key in memory");
  write_key(file, *toy_.circuit, toy_.vk, toy_.key, toy_.pool, record);
  expect_steps();
  Bytes bytes(file.size());
  file.read_at(0, bytes);
  EXPECT_TRUE(as_text(bytes) == contents_);
  toy_.load(KeyFile(std::move(file), *toy_.circuit), record);
  expect_steps();
}

TEST_F(KeyFiles, AbsentEmptyOrNoKeyAtAll) {
  EXPECT_TRUE(fails([&] { KeyFile(folder_ / "none", *toy_.circuit); }, Fault::key, {"none", "does not exist"}));
  EXPECT_TRUE(fails([&] { KeyFile(folder_.path(), *toy_.circuit); }, Fault::key, {"is a folder"}));
  EXPECT_TRUE(fails(loading(""), Fault::key, {"toy.params", "is empty"}));
  EXPECT_TRUE(fails(loading(std::string(contents_.size(), '\0')), Fault::key, {"is not a key"}));
  EXPECT_TRUE(fails(loading("<html>" + std::string(2000, ' ')), Fault::key, {"is not a key"}));
}

TEST_F(KeyFiles, CutAnywhere) {
  std::vector<uint64_t> sizes{1, 867, 868, 900, contents_.size() / 2, contents_.size() - 1};
  for (const List list : kLists) {
    for (const int extra : {0, 3, 4}) sizes.push_back(layout_.count_offset(list) + extra);
  }
  for (const uint64_t size : sizes) {
    EXPECT_TRUE(fails(loading(contents_.substr(0, size)), Fault::key, {"toy.params", "is cut short"})) << size;
  }
}

TEST_F(KeyFiles, CutAfterItWasOpened) {
  const KeyFile file(path_, *toy_.circuit);
  fs::resize_file(path_, contents_.size() / 2);
  EXPECT_TRUE(fails([&] { toy_.load(file); }, Fault::key, {"toy.params", "is cut short"}));
}

TEST_F(KeyFiles, OfAnotherCircuit) {
  for (const test::CircuitShape& shape : {test::CircuitShape{.copies = 4}, {.block_aux = 51}, {.block_aux = 500}}) {
    const test::RandomCircuit other(shape);
    EXPECT_TRUE(fails([&] { KeyFile(path_, *other.circuit()); }, Fault::key, {"the key of another circuit"}));
  }
}

TEST_F(KeyFiles, OneChangedByteIsFoundInEveryPart) {
  for (size_t offset = 50; offset < layout_.count_offset(List::h); offset += 96) {
    EXPECT_TRUE(fails(loading(flipped(offset)), Fault::key, {"is damaged", "verifying key"})) << offset;
  }
  EXPECT_TRUE(fails(loading(flipped(864)), Fault::key, {"is damaged", "claims 16777222 inputs"}));
  for (const List list : kLists) {
    const uint64_t last = layout_.length(list) - 1;
    const std::string place = "point " + std::to_string(last) + " of its list " + std::string(name(list));
    EXPECT_TRUE(fails(loading(flipped(layout_.point_offset(list, last) + 70)), Fault::key, {place}));
    EXPECT_TRUE(fails(loading(flipped(layout_.count_offset(list) + 3)), Fault::key, {"its list", name(list)}));
  }
}

TEST_F(KeyFiles, NeitherFileIsEverOverwritten) {
  for (const std::string name : {"new.params", "new.vk"}) {
    const test::TempDir folder;
    KeyOutput begun(folder / "new.params", *toy_.circuit);
    test::spill(folder / name, "precious");
    EXPECT_TRUE(fails([&] { KeyOutput(folder / "new.params", *toy_.circuit); }, Fault::usage, {name, "exists"}));
    EXPECT_TRUE(fails([&] { begun.write(toy_.vk, toy_.key, toy_.pool, {}); }, Fault::usage, {name, "exists"}));
    EXPECT_EQ(test::slurp(folder / name), "precious");
    EXPECT_NE(fs::exists(folder / "new.params"), fs::exists(folder / "new.vk"));
  }
}

TEST_F(KeyFiles, AStoppedWriteLeavesNothing) {
  const test::TempDir folder;
  const Progress stop = [](uint64_t, uint64_t) { fail(Fault::cancelled, "stopped"); };
  EXPECT_TRUE(fails([&] { KeyOutput(folder / "new.params", *toy_.circuit).write(toy_.vk, toy_.key, toy_.pool, stop); },
                    Fault::cancelled, {}));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

}  // namespace
}  // namespace filprove::groth16
