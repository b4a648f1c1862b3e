#include "derive/derivation.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "cpu/derived_quotient.hpp"
#include "cpu/group_arithmetic.hpp"
#include "cpu/ntt.hpp"
#include "derive/from_trapdoor.hpp"
#include "derive/group_fft.hpp"
#include "support/keyed_circuit.hpp"

namespace filprove::derive {
namespace {

namespace fs = std::filesystem;
using groth16::List;
using test::fails;

constexpr test::CircuitShape kSmall{.copies = 2, .head_aux = 8, .block_aux = 20, .offset_rows = true};
constexpr test::CircuitShape kUsual{.copies = 2, .head_aux = 8, .block_aux = 20, .offset_rows = true, .usual_aux = 12};

struct Keys : test::KeyedCircuit {
  explicit Keys(const test::CircuitShape& shape = kSmall, uint64_t seed = 1) : KeyedCircuit(shape, seed) {}

  void derive(const Progress& progress = {}, size_t capacity = 16) {
    derive_key(*official, *toy.circuit, output, *cpu::make_group_arithmetic(toy.pool, capacity), toy.pool, progress);
  }

  std::string from_trapdoor(std::optional<groth16::Offsets> offsets = {}) {
    derive_from_trapdoor(*official, toy.circuit, dir / "quick", *toy.backend, toy.pool, {}, offsets);
    return test::slurp(dir / "quick");
  }

  DerivedKey open() { return {output, official, *toy.circuit, toy.pool}; }
  bool is_there() { return is_derived(output, *official, *toy.circuit, toy.pool); }

  std::shared_ptr<const groth16::KeyFile> official = std::make_shared<groth16::KeyFile>(path, *toy.circuit);
  fs::path output = dir / "key.derived";
};

// Calls `act` once that share of the work is done.
Progress at(double share, const std::function<void()>& act) {
  return [=](uint64_t done, uint64_t total) {
    if (double(done) >= share * double(total)) act();
  };
}

void stop() { fail(Fault::cancelled, "stopped"); }

void flip_byte(const fs::path& path, size_t offset) {
  std::string bytes = test::slurp(path);
  bytes.at(offset) ^= 1;
  test::spill(path, bytes);
}

// Runs `work` in a child process, with a pool of its own, and returns its wait status.
int in_a_child(const std::function<int(ThreadPool&)>& work) {
  const pid_t child = fork();
  if (child == 0) {
    ThreadPool pool(1);
    _exit(work(pool));
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

TEST(GroupFft, IsTheTransformOfTheLogarithms) {
  ThreadPool pool(2);
  std::mt19937_64 random(1);
  for (const auto& [log2, capacity] : {std::pair(1U, 2), {1, 8}, {3, 2}, {3, 8}, {5, 4}, {5, 16}, {6, 8}}) {
    SCOPED_TRACE(testing::Message() << "2^" << log2 << " points, " << capacity << " at a time");
    std::vector<Fr> scalars(size_t{1} << log2);
    for (Fr& scalar : scalars) scalar = random() % 2 == 0 ? Fr(random() % 2) : test::random_fr(random);
    std::vector<EncodedPoint> points(scalars.size());
    for (size_t i = 0; i < points.size(); ++i) (G1::generator() * scalars[i]).affine().encode(points[i]);

    uint64_t products = 0;
    transform(points, Fr::root_of_unity(log2), *cpu::make_group_arithmetic(pool, capacity), pool,
              [&](uint64_t more) { products += more; });
    cpu::ntt(scalars, pool);
    for (size_t i = 0; i < points.size(); ++i) EXPECT_EQ(G1(groth16::decode(points[i])), G1::generator() * scalars[i]);
    EXPECT_EQ(products, transform_products(log2));
  }
}

// The third shape has more rows and inputs together than its domain has places. The last has columns that span ranges.
TEST(Derivation, BothRoutesGiveOneFileAndItGivesTheOfficialProofs) {
  for (const auto& [shape, capacity] : std::vector<std::pair<test::CircuitShape, size_t>>{
           {kSmall, 4},
           {kUsual, 8},
           {{.copies = 1, .head_aux = 3, .block_aux = 1, .head_inputs = 10, .offset_rows = true}, 64},
           {{.copies = 3, .block_aux = 10, .wide_percent = 100}, 16},
           {{.copies = 1, .block_aux = 900, .wide_percent = 50, .offset_rows = true}, 4096}}) {
    SCOPED_TRACE(testing::Message() << shape.copies << " copies of " << shape.block_aux);
    Keys keys(shape);
    std::pair<uint64_t, uint64_t> last;
    keys.derive([&](uint64_t done, uint64_t total) { last = {done, total}; }, capacity);
    EXPECT_EQ(last.first, last.second);
    EXPECT_TRUE(test::slurp(keys.output) == keys.from_trapdoor());
    EXPECT_FALSE(fs::exists(work_folder(keys.output)));

    groth16::Toy& toy = keys.toy;
    const auto plan = toy.backend->plan(*toy.circuit, 1, {.host_bytes = kTiB, .form = groth16::Form::derived});
    const auto loaded = toy.backend->load(keys.open(), toy.circuit, plan, {});
    for (const uint64_t seed : {1, 2}) {
      const auto blinding = groth16::Blinding::fixed_for_tests(Fr(5), Fr(7));
      EXPECT_EQ(prove_unchecked(*toy.backend, *loaded, toy.vk, keys.random.witness(seed), blinding),
                keys.proof(seed, Fr(5), Fr(7)));
    }
  }
}

TEST(Derivation, ABitOfZeroCostsNoAddition) {
  const test::RandomCircuit random({.copies = 1, .wide_percent = 0, .offset_rows = true});
  const r1cs::Circuit& circuit = *random.circuit();
  const r1cs::Witness witness = random.witness();
  ThreadPool pool(2);
  const std::vector<Fr> scalars = cpu::derived_quotient(circuit, groth16::Offsets::of_zero_bits, witness, pool);
  size_t spared = 0;
  for (uint32_t row = 0; row < circuit.aux(); ++row) {  // Row i defines aux variable i.
    const r1cs::Section& section = circuit.sections()[row < circuit.sections()[1].first_row ? 0 : 1];
    if (!section.block->c.row(row - section.first_row).empty()) continue;  // It is no free bit.
    EXPECT_EQ(scalars[row].is_zero(), witness[circuit.inputs() + row].is_zero());
    spared += scalars[row].is_zero() ? 1 : 0;
  }
  EXPECT_GT(spared, circuit.aux() / 5);
}

TEST(Derivation, ARowOfUsualBitsCostsNoAddition) {
  const test::RandomCircuit random(kUsual);
  const r1cs::Circuit& circuit = *random.circuit();
  ThreadPool pool(2);
  const r1cs::Witness witness = random.witness(1, [](uint32_t copy) { return copy == 1; });
  const std::vector<Fr> scalars = cpu::derived_quotient(circuit, groth16::best_offsets(circuit), witness, pool);
  const auto zeros_in = [&](uint32_t copy) {
    return std::ranges::count(std::span(scalars).subspan(kUsual.head_aux + copy * kUsual.block_aux, kUsual.usual_aux),
                              Fr{});
  };
  EXPECT_LT(zeros_in(0), kUsual.usual_aux);
  EXPECT_EQ(zeros_in(1), kUsual.usual_aux);
}

TEST(Derivation, AFileOfVersion1ServesUntilOneOfVersion2IsWhole) {
  Keys keys(kUsual);
  const std::string old = keys.from_trapdoor(groth16::Offsets::of_zero_bits);
  test::spill(keys.output, old);
  EXPECT_FALSE(keys.is_there());
  for (const double share : {0.3, 0.6, 0.75, 1.0}) {
    EXPECT_TRUE(fails([&] { keys.derive(at(share, stop)); }, Fault::cancelled, {}));
    EXPECT_TRUE(test::slurp(keys.output) == old);
  }
  EXPECT_EQ(keys.open().offsets(), groth16::Offsets::of_zero_bits);

  keys.derive();
  EXPECT_TRUE(keys.is_there());
  EXPECT_EQ(keys.open().offsets(), groth16::Offsets::of_usual_bits);
  EXPECT_TRUE(test::slurp(keys.output) == keys.from_trapdoor());
}

TEST(Derivation, GoesOnFromTheLastFinishedTransform) {
  Keys keys;
  double began = 0;
  for (const double share : {0.1, 0.3, 0.55, 0.75, 0.99}) {
    std::optional<double> first;
    const Progress progress = [&, stopper = at(share, stop)](uint64_t done, uint64_t total) {
      first = first.value_or(double(done) / double(total));
      stopper(done, total);
    };
    EXPECT_TRUE(fails([&] { keys.derive(progress); }, Fault::cancelled, {}));
    EXPECT_FALSE(fs::exists(keys.output));
    EXPECT_GE(*first, std::exchange(began, *first));
  }
  EXPECT_GT(began, 0.6);
  keys.derive();
  EXPECT_TRUE(test::slurp(keys.output) == keys.from_trapdoor());
}

TEST(Derivation, DoesADamagedOrForeignStageAgain) {
  Keys keys, other(kSmall, 2);
  for (Keys* each : {&keys, &other}) EXPECT_TRUE(fails([&] { each->derive(at(0.99, stop)); }, Fault::cancelled, {}));
  flip_byte(work_folder(keys.output) / "g", 1000);
  fs::copy_file(work_folder(other.output) / "v", work_folder(keys.output) / "v", fs::copy_options::overwrite_existing);
  keys.derive();
  EXPECT_TRUE(test::slurp(keys.output) == keys.from_trapdoor());
}

TEST(Derivation, OneThatIsKilledLeavesNoKey) {
  Keys keys;
  for (const double share : {0.4, 1.0}) {
    const int status = in_a_child([&](ThreadPool& pool) {
      derive_key(*keys.official, *keys.toy.circuit, keys.output, *cpu::make_group_arithmetic(pool, 16), pool,
                 at(share, [] { raise(SIGKILL); }));
      return 0;
    });
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    EXPECT_FALSE(fs::exists(keys.output));
  }
  keys.derive();
  EXPECT_TRUE(test::slurp(keys.output) == keys.from_trapdoor());
}

// Where files cannot be nameless, as on NFS, a kill leaves the one that was being written. It would take up room.
TEST(Derivation, ClearsAwayAnUnfinishedFileBeforeItBegins) {
  Keys keys;
  const fs::path left = work_folder(keys.output) / ".filprove-1.partial";
  fs::create_directory(left.parent_path());
  test::spill(left, "some points");
  EXPECT_TRUE(fails([&] { keys.derive(at(0, stop)); }, Fault::cancelled, {}));
  EXPECT_FALSE(fs::exists(left));
}

TEST(Derivation, OneThatWasKilledWhileClearingUpDoesNoWorkAgain) {
  Keys keys;
  fs::create_directory(work_folder(keys.output));
  test::spill(work_folder(keys.output) / "k", keys.from_trapdoor());
  keys.derive(at(0, stop));
  EXPECT_TRUE(keys.is_there());
  EXPECT_FALSE(fs::exists(work_folder(keys.output)));
}

// A limit on the size of files stands in for the disk. It comes while a file is being written.
TEST(Derivation, OneThatMeetsAFullDiskLeavesNoKey) {
  Keys keys;
  const auto fill_the_disk = [] {
    signal(SIGXFSZ, SIG_IGN);
    const rlimit limit{1000, 1000};
    setrlimit(RLIMIT_FSIZE, &limit);
  };
  for (const double share : {0.4, 0.99}) {
    const int status = in_a_child([&](ThreadPool& pool) {
      const auto derive = [&] {
        derive_key(*keys.official, *keys.toy.circuit, keys.output, *cpu::make_group_arithmetic(pool, 16), pool,
                   at(share, fill_the_disk));
      };
      return fails(derive, Fault::system, {"cannot write", "key.derived"}) ? 0 : 1;
    });
    EXPECT_EQ(status, 0);
    EXPECT_FALSE(fs::exists(keys.output));
  }
  keys.derive();
  EXPECT_TRUE(test::slurp(keys.output) == keys.from_trapdoor());
}

TEST(Derivation, ASecondOneOfTheSameKeyIsRefused) {
  Keys keys;
  keys.derive(at(1, [&] { EXPECT_TRUE(fails([&] { keys.derive(); }, Fault::system, {"another process"})); }));
  EXPECT_TRUE(keys.is_there());
}

TEST(Derivation, ADamagedOfficialPointIsNamed) {
  for (const List list : {List::h, List::l}) {
    Keys keys;
    flip_byte(keys.path, groth16::KeyLayout(*keys.toy.circuit).point_offset(list, 7) + 20);
    EXPECT_TRUE(fails([&] { keys.derive(); }, Fault::key, {"key.params", "point 7", name(list)}));
    EXPECT_FALSE(fs::exists(keys.output));
  }
}

TEST(DerivedKey, EachKindOfBadFileIsNamed) {
  Keys keys;
  const std::string good = keys.from_trapdoor();
  const auto changed = [&](size_t offset) {
    std::string bytes = good;
    bytes[offset] ^= 2;
    return bytes;
  };
  for (const auto& [contents, cause] :
       std::vector<std::pair<std::string, std::string>>{{"", "cut short"},
                                                        {good.substr(0, good.size() - 1), "cut short"},
                                                        {test::slurp(keys.path), "not a derived key"},
                                                        {changed(16), "version 3"},
                                                        {changed(100), "damaged header"},
                                                        {Keys(kSmall, 2).from_trapdoor(), "another circuit"}}) {
    test::spill(keys.output, contents);
    EXPECT_TRUE(fails([&] { keys.open(); }, Fault::key, {"key.derived", cause}));
    EXPECT_FALSE(keys.is_there());
  }

  test::spill(keys.output, changed(good.size() - 1));
  EXPECT_FALSE(keys.is_there());
  test::spill(keys.output, good);
  EXPECT_TRUE(keys.is_there());
}

TEST(DerivedKey, AnotherCeremonysKeyMakesItStaleAndHasNoTrapdoor) {
  Keys keys;
  test::spill(keys.output, keys.from_trapdoor());
  groth16::VerifyingKey other = keys.toy.vk;
  other.delta_g1 = other.alpha_g1;
  groth16::KeyOutput(keys.dir / "other.params", *keys.toy.circuit).write(other, keys.toy.key, keys.toy.pool, {});
  keys.official = std::make_shared<groth16::KeyFile>(keys.dir / "other.params", *keys.toy.circuit);

  EXPECT_TRUE(fails([&] { keys.open(); }, Fault::key, {"key.derived", "another key"}));
  EXPECT_TRUE(fails([&] { keys.from_trapdoor(); }, Fault::key, {"other.params", "not a test key"}));
}

}  // namespace
}  // namespace filprove::derive
