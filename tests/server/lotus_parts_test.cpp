// The parts of the Lotus door that need no miner.
#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "groth16/proof.hpp"
#include "server/lotus/call_store.hpp"
#include "server/lotus/route.hpp"
#include "server/lotus/wire.hpp"
#include "server/lotus/worker.hpp"
#include "settings/config_file.hpp"
#include "support/expect.hpp"
#include "support/paths.hpp"
#include "support/saved_ways.hpp"

namespace filprove::server::lotus {
namespace {

using namespace std::chrono_literals;
using filecoin::Kind;
using test::fails;
using Miners = std::vector<ApiInfo>;

const std::string kToken = "eyJhbGci.SeCrEt_-9.c2ln";

// {0} is a whole line, and {1} its token.
std::string fill(std::string_view form) {
  return fmt::format(fmt::runtime(form), kToken + ":/ip4/10.0.0.5/tcp/2345/http", kToken);
}

TEST(LotusApiInfo, IsReadHoweverItWasSaved) {
  for (const char* form : {"{0}", "MINER_API_INFO={0}\n", "\xEF\xBB\xBFMINER_API_INFO={0}\r\n\r\n",
                           "export MINER_API_INFO=\"{0}\"", "  miner_api_info = '{0}'  # f01000\n",
                           "# the miner\n\t{0}\n{0}", "{1}:http://10.0.0.5:2345/", "{1}:ws://10.0.0.5:2345/rpc/v0"}) {
    const std::string text = fill(form);
    EXPECT_EQ(parse_api_info(text, "api"), (Miners{{"http://10.0.0.5:2345", kToken}})) << text;
  }
}

TEST(LotusApiInfo, TakesEachFormOfAddressAndSeveralMiners) {
  EXPECT_EQ(
      parse_api_info("a:/ip6/fd00::5/tcp/2345/ws\nb:/dns4/miner.lan/tcp/443/tls/http\nc:wss://proxy.lan/f01000", "api"),
      (Miners{{"http://[fd00::5]:2345", "a"}, {"https://miner.lan:443", "b"}, {"https://proxy.lan/f01000", "c"}}));
}

TEST(LotusApiInfo, NamesEachMistakeAndNeverTheToken) {
  for (const auto& [form, words] : std::vector<std::pair<std::string, std::string>>{
           {"\n# none\n", "api names no miner"},
           {"{1}", "api:1: expected TOKEN:"},
           {"\n/ip4/10.0.0.5/tcp/2345/http", "api:2: expected TOKEN:"},
           {"http://10.0.0.5:2345", "expected TOKEN:"},
           {"FULLNODE_API_INFO={0}", "a full node's"},
           {"{1}={0}", "only MINER_API_INFO="},
           {"/ip4/10.0.0.5/tcp/2345/http:{1}", "expected TOKEN:"},
           {"{1}:/ip4/10.0.0.5/udp/2345", "followed by an address"},
           {"{1}:10.0.0.5:2345", "followed by an address"},
           {"a:http://{1}@10.0.0.5", "followed by an address"},
           {"{0}\nother{0}", "api:2: an earlier line has another token"}}) {
    const std::string text = fill(form);
    try {
      parse_api_info(text, "api");
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      const std::string_view message = error.what();
      EXPECT_NE(message.find(words), std::string_view::npos) << message;
      EXPECT_EQ(message.find("SeCrEt"), std::string_view::npos) << message;
    }
  }
}

TEST(LotusConfig, NeedsThreeKeysAndAnAddressThatCanBeCalled) {
  const auto parse = [](const std::string& more) {
    const std::string toml = "\n[lotus]\napi_info_file = '/api'\nstate_dir = '/state'\n" + more;
    return Settings::from(settings::ConfigFile::parse(toml, "c").resolve().lotus);
  };
  EXPECT_FALSE(settings::Config().lotus.is_on());
  EXPECT_EQ(parse("listen = '10.0.0.7:3456'").roles.size(), 3);

  const Settings all = parse(
      "listen = ':3456'\nadvertise = 'gpu1:80'\nworkers = ['winning']\nmax_concurrent = 9\n"
      "parallel_reads = 7\nread_timeout = '2m'\ntest_miner = true");
  EXPECT_EQ(all.called_at(all.listen).text(), "gpu1:80");
  EXPECT_EQ(all.roles, std::set{Role::winning});
  EXPECT_EQ(std::tuple(all.max_concurrent, all.parallel_reads, all.rules.read_timeout), std::tuple(9, 7, 2min));
  EXPECT_TRUE(all.is_test_miner);

  for (const auto& [more, words] : std::vector<std::pair<std::string, std::string>>{
           {"", "c:3: lotus.api_info_file: to join a Lotus miner, set lotus.listen too"},
           {"listen = '0.0.0.0:3456'", "set lotus.advertise"},
           {"listen = 'gpu1:1'\nadvertise = 'gpu1:0'", "set lotus.advertise"},
           {"listen = '/run/lotus.sock'", "expected HOST:PORT"},
           {"workers = ['c2']", R"("c2" is not "sealing")"},
           {"max_concurrent = 0", "from 1 to 64"},
           {"test_miner = 'yes'", "expected true or false"},
           {"read_timeout = 0", "100 ms or more"}}) {
    EXPECT_TRUE(fails([&] { parse(more); }, Fault::usage, {words}));
  }
}

class LotusWorker : public testing::Test {
 protected:
  LotusWorker() { join("first", {Kind::porep}); }

  void join(const std::string& session, const Kinds& kinds) {
    worker.begin_to_join(session, kinds);
    EXPECT_EQ(worker.heartbeat(session, true, now), Worker::Beat::alive);
    worker.note_joined(true, now);
  }
  Worker::Beat beat_after(Clock::duration time, bool is_offered = true) {
    return worker.heartbeat("first", is_offered, now += time);
  }
  bool must_join() const { return worker.must_join({Kind::porep}, now); }

  Clock::time_point now = Clock::time_point(1h);
  Worker worker;
};

TEST_F(LotusWorker, JoinsOnceWhileHeartbeatsComeAndAgainAfterOneIsMissed) {
  for (const auto gap : {10s, 1s, 14s, 10s}) EXPECT_EQ(beat_after(gap), Worker::Beat::alive);
  EXPECT_FALSE(must_join());
  EXPECT_TRUE(worker.must_join({Kind::porep}, now + 31s));
  beat_after(20s);
  EXPECT_TRUE(must_join());
}

TEST_F(LotusWorker, JoinsAgainOnlyOnceItHasMoreToOffer) {
  EXPECT_TRUE(worker.must_join({Kind::porep, Kind::snap}, now));
  EXPECT_TRUE(worker.may_be_enabled(now));
  EXPECT_FALSE(worker.may_be_enabled(now + 15s));
  EXPECT_EQ(beat_after(10s, false), Worker::Beat::withdrawn);
  EXPECT_FALSE(worker.may_be_enabled(now));
  EXPECT_TRUE(worker.may_be_enabled(now + 9s, 10s));
  EXPECT_FALSE(worker.must_join({}, now));
  EXPECT_TRUE(must_join());

  join("second", {Kind::porep, Kind::snap});
  EXPECT_FALSE(must_join());
  EXPECT_EQ(beat_after(1s), Worker::Beat::closed);

  worker.note_listed({Kind::snap});
  EXPECT_FALSE(worker.must_join({Kind::snap}, now));
  EXPECT_TRUE(must_join());
}

TEST_F(LotusWorker, TriesLessOftenAfterEachFailureButAtLeastEveryTenSeconds) {
  for (int failures = 1; failures < 20; ++failures) {
    worker.note_joined(false, now);
    EXPECT_FALSE(must_join());
    now += std::chrono::seconds(std::min(failures, 10));
    EXPECT_TRUE(must_join());
  }
}

TEST(LotusOffer, FollowsTheMinersSectorSize) {
  service::Readiness readiness;
  for (const filecoin::CircuitId id : filecoin::CircuitId::all()) {
    const bool in_use = id.sector_size == 64 * kGiB, has_key = in_use && id.kind != Kind::snap;
    readiness.circuits.push_back(
        {id, has_key ? service::Concern() : service::Concern{service::Fitness::unable, "no key"}, false, in_use});
  }
  EXPECT_EQ(offer_of(Role::sealing, readiness, 64 * kGiB, false).kinds, Kinds{Kind::porep});
  EXPECT_EQ(offer_of(Role::window, readiness, {}, false).kinds, Kinds{Kind::window_post});
  const Offer none = offer_of(Role::winning, readiness, 32 * kGiB, false);
  EXPECT_EQ(none.kinds, Kinds());
  EXPECT_EQ(none.obstacle.cause, "winning-32g: no key");
}

TEST(LotusOffer, HasNothingThatMainnetWouldRejectOrGetTooLate) {
  service::Facts facts{.has_looked_at_keys = true};
  for (const filecoin::CircuitId id : filecoin::CircuitId::all())
    facts.circuits[id].note_file("", {.has_file = true}, {});
  const auto roles = [&](std::optional<uint64_t> size, bool is_test_miner = false) {
    std::set<Role> offered;
    for (const Role role : kRoles) {
      if (!offer_of(role, service::assess(facts), size, is_test_miner).kinds.empty()) offered.insert(role);
    }
    return offered;
  };
  const std::set<Role> all(kRoles.begin(), kRoles.end());
  EXPECT_EQ(roles(32 * kGiB), all);

  facts.on_cpu = true;
  EXPECT_EQ(roles(32 * kGiB), std::set{Role::winning});
  facts.fallback = "no driver";
  facts.allows_test_keys = true;
  EXPECT_EQ(roles(64 * kGiB), std::set{Role::winning});

  facts.on_cpu = false;
  facts.fallback = "";
  for (auto& [id, circuit] : facts.circuits) circuit.file.is_test_key = true;
  EXPECT_TRUE(roles(32 * kGiB).empty());
  EXPECT_TRUE(roles({}).empty());
  EXPECT_EQ(roles(32 * kGiB, true), all);
  EXPECT_EQ(roles(2048), all);
}

// A miner goes on calling the last daemon's URLs, so these must not change with a release.
TEST(LotusRoute, IsTheSameInEveryRelease) {
  const Route route{tag_of({"http://10.0.0.5:2345", "any"}), Role::window, "id"};
  EXPECT_EQ(route.url({.host = "fd00::7", .port = 3456}), "http://[fd00::7]:3456/dd9e188d9856/window/id/rpc/v0");
  EXPECT_EQ(Route::parse("/tag/sealing/id/rpc/v0").value().session, "id");
  for (const char* path : {"", "/rpc/v0", "/tag/other/id/rpc/v0", "/tag/window//rpc/v0", "/tag/window/id/rpc/v1"}) {
    EXPECT_FALSE(Route::parse(path)) << path;
  }
}

const std::string kHead =
    R"({"version":1,"miner":"http://m:1","kind":"snap","sector":[1000,9],"seal_type":8,"received":)";

Bytes any_proof() {
  const groth16::ProofBytes bytes =
      groth16::Proof{G1::generator().affine(), G2::generator().affine(), G1::generator().affine()}.encode();
  return {bytes.begin(), bytes.end()};
}

TEST(LotusCallStore, WritesAndReadsVersion1) {
  const test::TempDir folder;
  const std::string call = kHead + "3}\n{\"id\":1}\n", proved = kHead + R"(3,"proof":"00ff"})" + "\n";
  test::spill(folder / "a.call", call);
  test::spill(folder / "b.call", kHead + R"(2,"proof":")" + to_hex(any_proof()) + "\"}\n");
  test::spill(folder / "c.call", kHead + R"(1,"error":"bad"})" + "\n");
  const CallStore store(folder.path());

  auto [calls, unreadable] = store.read_all();
  ASSERT_EQ(calls.size(), 3);
  EXPECT_TRUE(unreadable.empty());
  EXPECT_EQ(calls[0].result.value().error, "bad");
  EXPECT_EQ(calls[1].result.value().proof, any_proof());
  EXPECT_EQ(as_text(store.read_body(calls[2].id)), "{\"id\":1}\n");

  store.write_call(calls[2], store.read_body(calls[2].id));
  calls[2].result = {.proof = {0, 255}};
  store.write_result(calls[2]);
  EXPECT_EQ(test::slurp(folder / "a.call"), call);
  EXPECT_EQ(test::slurp(folder / "a.result"), proved + to_hex(sha256({as_bytes(proved)})) + '\n');
  EXPECT_EQ(store.read_all().calls.at(2).result.value().proof, (Bytes{0, 255}));
}

TEST(LotusCallStore, NoChangedByteOfAResultGivesAProof) {
  const test::TempDir folder;
  test::spill(folder / "a.call", kHead + "3}\n{}");
  const CallStore store(folder.path());
  StoredCall call = store.read_all().calls.at(0);
  call.result = {.proof = any_proof()};
  store.write_result(call);
  const std::string whole = test::slurp(folder / "a.result");
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    test::spill(folder / "a.result", changed);
    EXPECT_FALSE(store.read_all().calls.at(0).result) << i;
  }

  for (const char digit : {'0', 'x'}) {
    test::spill(folder / "a.call", kHead + R"(2,"proof":")" + to_hex(any_proof()).replace(20, 1, 1, digit) + "\"}\n");
    const SealingResult result = store.read_all().calls.at(0).result.value();
    EXPECT_TRUE(result.proof.empty() && result.error.starts_with("its proof was damaged")) << digit;
  }
}

TEST(LotusCallStore, OnlyItsOwnerCanReadItButAFolderOfOthersFilesStaysOpen) {
  using std::filesystem::perms;
  const auto mode = [](const std::filesystem::path& path) { return int(std::filesystem::status(path).permissions()); };
  const test::TempDir folder;
  for (const char* name : {"old", "shared"}) {
    std::filesystem::create_directory(folder / name);
    test::spill(folder / name / "a.call", kHead + "3}\n{}");
    std::filesystem::permissions(folder / name, perms(0755));
    std::filesystem::permissions(folder / name / "a.call", perms(0644));
  }
  test::spill(folder / "shared/notes", "");
  EXPECT_TRUE(is_open_to_others(folder / "old"));

  const CallStore old(folder / "old"), shared(folder / "shared"), fresh(folder / "fresh");
  StoredCall call = old.read_all().calls.at(0);
  fresh.write_call(call, {});
  call.result = {.error = "bad"};
  fresh.write_result(call);
  for (const char* file : {"old/a.call", "shared/a.call", "fresh/a.call", "fresh/a.result", "fresh/lock"}) {
    EXPECT_EQ(mode(folder / file), 0600) << file;
  }
  EXPECT_EQ(std::tuple(mode(folder / "old"), mode(folder / "fresh"), mode(folder / "shared")),
            std::tuple(0700, 0700, 0755));
  EXPECT_FALSE(is_open_to_others(folder / "old"));
}

TEST(LotusCallStore, LeavesWhatItCannotReadAndKeepsOtherDaemonsOut) {
  const test::TempDir folder;
  test::spill(folder / "later.call", "{\"version\":2}\n");
  test::spill(folder / "empty.call", "");
  const CallStore store(folder.path());
  CallStore::Contents contents = store.read_all();
  std::ranges::sort(contents.unreadable);
  ASSERT_EQ(contents.unreadable.size(), 2);
  EXPECT_TRUE(contents.unreadable[1].ends_with("later.call: it has version 2, and this filprove reads version 1"));
  EXPECT_EQ(test::slurp(folder / "later.call"), "{\"version\":2}\n");
  EXPECT_TRUE(fails([&] { CallStore(folder.path()); }, Fault::system, {"another daemon"}));
}

using test::bytes_of;

TEST(LotusWire, AnUpdateHasItsOwnTypeAndRawCommitments) {
  constexpr const char* kReplica = R"({"/":"bagboea4b5abcbx3jccdohrttzfneleehcpkmle4oltwuh4q3rcf5tpdodaoj6mtl"})";
  const Call call(bytes_of(fmt::format(
      R"({{"id":7,"meta":{{}},"method":"Filecoin.ProveReplicaUpdate2","params":[{{"ID":{{"Miner":1000,"Number":9}},"ProofType":13}},{0},{0},{{"/":"{1}"}},["AQI=","Aw=="]]}})",
      kReplica, std::string(64, '1'))));
  ThreadPool pool(1);
  const filecoin::Request request = call.sealing_request(pool);
  EXPECT_EQ(std::tuple(request.kind, request.proof_type, request.miner), std::tuple(Kind::snap, 3, 1000));
  EXPECT_EQ(request.vanilla, (std::vector<Bytes>{{1, 2}, {3}}));
  EXPECT_EQ(to_hex(request.comm_r_old).substr(0, 8), "df691086");
  EXPECT_EQ(request.comm_d_new, Bytes(32, 0x11));
  EXPECT_EQ(call.error("a\n\xff\""), R"({"jsonrpc":"2.0","id":7,"error":{"code":1,"message":"a\\n\\xff\""}})");
}

TEST(LotusWire, ACallThatIsCutOrOfAnotherShapeIsBadInput) {
  const std::string whole = fmt::format(
      R"({{"id":"x","method":"Filecoin.GenerateWindowPoSt","params":[10,1000,[{{"SectorNumber":9,"SealedCID":{{"/":"{}"}},"Challenge":[5,7],"Update":true}}],2,"AQI="]}})",
      std::string(64, '1'));
  const PostCall post = Call(bytes_of(whole)).post();
  EXPECT_EQ(std::tuple(post.proof_type, post.miner, post.partition, post.randomness),
            std::tuple(10, 1000, 2, Bytes{1, 2}));
  EXPECT_EQ(post.sectors.at(0).leaves, (std::vector<uint64_t>{5, 7}));
  EXPECT_TRUE(post.sectors.at(0).is_updated);

  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(fails([&] { Call(bytes_of(whole.substr(0, size))).post(); }, Fault::input, {})) << size;
  }
  for (const char* params :
       {"null", "[]", "[-1,1,[],0,\"\"]", "[10,1,[1],0,\"\"]", "[10,1,[],4294967296,\"\"]", "[10,1,[],0,\"?\"]"}) {
    const std::string text = fmt::format(R"({{"id":1,"method":"Filecoin.GenerateWindowPoSt","params":{}}})", params);
    EXPECT_TRUE(fails([&] { Call(bytes_of(text)).post(); }, Fault::input, {})) << params;
  }
}

}  // namespace
}  // namespace filprove::server::lotus
