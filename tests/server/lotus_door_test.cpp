// The Lotus door among troubles that a real miner cannot be made to cause at will.
#include "filecoin/base64.hpp"
#include "filecoin/post/post.hpp"
#include "harness.hpp"
#include "scripted_miner.hpp"
#include "server/lotus/sector_reader.hpp"
#include "support/expect.hpp"

namespace filprove::server::lotus {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using nlohmann::json;
using test::eventually;

// The sectors of a synthetic PoSt, as a miner and its storage host have them.
struct Sectors {
  explicit Sectors(filecoin::CircuitId id, size_t count) {
    ThreadPool pool(1);
    const filecoin::SyntheticOptions options{.sectors = id.max_sectors() == 1 ? std::nullopt : std::optional(count)};
    request = filecoin::synthetic_request(id, options, pool);
    call = {request.proof_type.value(), request.miner};
    for (const Bytes& bytes : request.vanilla) {
      const filecoin::post::SectorProof proof = filecoin::post::read_sector_proof(bytes, id);
      Challenge sector{proof.number, proof.comm_r.le_bytes()};
      for (const filecoin::Opening& opening : proof.openings) sector.leaves.push_back(opening.index);
      list.push_back({{"SectorNumber", sector.sector},
                      {"SealedCID", {{"/", to_hex(sector.comm_r)}}},
                      {"Challenge", sector.leaves}});
      sector.as_sent = list.back().dump();
      call.sectors.push_back(sector);
      vanilla[proof.number] = as_text(bytes);
    }
  }

  uint64_t number(size_t index) const { return call.sectors.at(index).sector; }
  http::Answer serve(uint64_t sector) const { return {.body = vanilla.at(sector)}; }
  http::Answer serve_damaged(uint64_t sector) const {
    http::Answer answer = serve(sector);
    answer.body[answer.body.size() - 64] ^= 1;  // in comm_c, which only a hash shows
    return answer;
  }
  json params() const { return {call.proof_type, call.miner, list, 0, filecoin::to_base64(request.randomness)}; }

  filecoin::Request request;
  PostCall call;
  json list;
  std::map<uint64_t, std::string> vanilla;
};

class LotusSectors : public testing::Test {
 protected:
  Vanillas read(const Sectors& sectors, filecoin::CircuitId id = kWindow) {
    return SectorReader({miner.url(), ScriptedMiner::kToken}, settings).read(sectors.call, id, care, {});
  }

  Settings settings{.read_timeout = 3min};
  Care care = Care::thorough;
  const Sectors two{kWindow, 2};
  std::atomic<size_t> asked = 0;
  ScriptedMiner miner;
};

TEST_F(LotusSectors, ADamagedCopyOrAFirstRefusalSkipsNothing) {
  std::atomic<int> refusals = 2;
  miner.copies_of = [&](uint64_t) { return json::array({miner.copy("old", "damaged"), miner.copy("new", "sound")}); };
  miner.read = [&](const std::string& host, uint64_t sector, const http::Request&) {
    if (host == "damaged") return two.serve_damaged(sector);
    return refusals-- > 0 ? http::Answer{.status = 500} : two.serve(sector);
  };
  const Vanillas vanillas = read(two);
  EXPECT_TRUE(vanillas.bad.empty());
  EXPECT_EQ(vanillas.proofs, two.request.vanilla);
}

TEST_F(LotusSectors, EachKindOfBadSectorIsNamed) {
  const uint64_t bad = two.number(0);
  http::Answer answer;
  miner.read = [&](const std::string&, uint64_t sector, const http::Request&) {
    return sector == bad ? answer : two.serve(sector);
  };
  for (const auto& [given, words] : std::vector<std::pair<http::Answer, std::string>>{
           {{.status = 500, .body = "no such file\n"}, "HTTP status 500: no such file"},
           {two.serve_damaged(bad), "is not the hash of its comm_c"},
           {two.serve(two.number(1)), "is for sector"}}) {
    answer = given;
    const Vanillas vanillas = read(two);
    ASSERT_EQ(vanillas.bad.size(), 1);
    EXPECT_TRUE(holds(vanillas.bad.at(bad), {words}));
  }
}

TEST_F(LotusSectors, AQuickReadingHashesOnlyOnceASectorIsMissing) {
  care = Care::quick;
  bool has_second = true;
  miner.read = [&](const std::string&, uint64_t sector, const http::Request&) {
    if (sector == two.number(0)) return two.serve_damaged(sector);
    return has_second ? two.serve(sector) : http::Answer{.status = 500};
  };
  EXPECT_EQ(read(two).bad.size(), 0);
  has_second = false;
  EXPECT_EQ(read(two).bad.size(), 2);
}

TEST_F(LotusSectors, OurOwnTroubleIsAnErrorThatHidesTheToken) {
  miner.read = [&](const std::string&, uint64_t sector, const http::Request& request) {
    return sector == two.number(0) ? http::Answer{.status = 500}
                                   : http::Answer{.status = 403, .body = request.authorization};
  };
  EXPECT_TRUE(
      test::fails([&] { read(two); }, Fault::system, {"may well be sound", "403: (words that hold the token)"}));

  Sectors odd = two;
  odd.call.sectors[1].leaves.pop_back();
  EXPECT_TRUE(test::fails([&] { read(odd); }, Fault::input, {"9 challenges instead of 10"}));
}

TEST_F(LotusSectors, AWinningPoStWaitsForNoStuckCopy) {
  const Sectors one(kWinning, 1);
  miner.copies_of = [&](uint64_t) { return json::array({miner.copy("a", "stuck"), miner.copy("b", "sound")}); };
  miner.read = [&](const std::string& host, uint64_t sector, const http::Request& request) {
    return host == "stuck" ? ScriptedMiner::never(request) : one.serve(sector);
  };
  settings.read_timeout = 1h;
  EXPECT_EQ(read(one, kWinning).proofs, one.request.vanilla);
}

// The other disk has the last sector, and must still be asked.
TEST_F(LotusSectors, AStuckDiskAloneIsGivenUpBeforeEachOfItsSectorsHasTimedOut) {
  constexpr filecoin::CircuitId kFull{filecoin::Kind::window_post, 32 * kGiB};
  Sectors many(kFull, 1);
  const uint64_t sound = many.number(0);
  for (uint64_t sector = 1; sector < 500; ++sector) {
    many.call.sectors.push_back(many.call.sectors[0]);
    many.call.sectors.back().sector += sector;
    many.call.sectors.back().as_sent = json{{"SectorNumber", sound + sector}}.dump();
  }
  std::ranges::reverse(many.call.sectors);
  miner.copies_of = [this, sound](uint64_t sector) {
    return json::array({miner.copy(sector == sound ? "sound" : "stuck", "host")});
  };
  miner.read = [this, sound, good = many.serve(sound)](const std::string&, uint64_t sector,
                                                       const http::Request& request) {
    if (sector == sound) return good;
    ++asked;
    return ScriptedMiner::never(request);
  };
  settings.read_timeout = 2s;
  const Vanillas vanillas = read(many, kFull);
  EXPECT_EQ(vanillas.proofs, many.request.vanilla);
  EXPECT_EQ(vanillas.bad.size(), 499);
  EXPECT_LE(asked, 64 + settings.parallel_reads);
}

TEST_F(LotusSectors, AHostThatSaysNothingOfItsSectorsCostsThemOnlyAfterAWhile) {
  miner.read = [](const std::string&, uint64_t, const http::Request&) { return http::Answer{.status = 502}; };
  EXPECT_TRUE(test::fails([&] { read(two); }, Fault::system, {"may well be sound", "502"}));
  settings.doubt = 500ms;  // less than the pause before the second try
  EXPECT_EQ(read(two).bad.size(), 2);
}

// It proves each sealing call as the WindowPoSt `two`, which is 100 times smaller.
class LotusCalls : public Harness {
 protected:
  LotusCalls() {
    test::spill(settings.api_info_file, std::string(ScriptedMiner::kToken) + ':' + miner.url());
    options.engine.keys.test_keys = filecoin::TestKeys::make_missing;
    options.engine.decode = [this](const filecoin::Request& request, ThreadPool& pool) {
      return filecoin::decode(request.kind == filecoin::Kind::porep ? two.request : request, pool);
    };
    miner.read = [this](const std::string&, uint64_t sector, const http::Request&) { return two.serve(sector); };
  }
  ~LotusCalls() override { close(); }

  void open() {
    service.emplace(options, test::gated_hardware(shared, urgent));
    door.emplace(Premises::open(settings), access, *service);
  }

  void close() {
    door.reset();
    stop();
    service.reset();
  }

  json seal(uint64_t sector, const std::string& c1 = "AA==") {
    const json reference{{"ID", {{"Miner", 1000}, {"Number", sector}}}, {"ProofType", 5}};
    return miner.call("sealing", "SealCommit2", {reference, c1})["result"];
  }

  // The parameters of the last.
  json await_returns(size_t count) {
    EXPECT_TRUE(eventually([&] { return miner.heard("ReturnSealCommit2").size() == count && stored() == 0; }));
    return miner.heard("ReturnSealCommit2").at(count - 1);
  }

  size_t stored() const {
    return std::ranges::count_if(fs::directory_iterator(settings.state_dir),
                                 [](const fs::path& file) { return file.extension() == ".call"; });
  }

  bool comes_to_say(std::string_view words) const {
    return eventually([&] {
      return std::ranges::any_of(service->readiness()->concerns,
                                 [&](const auto& concern) { return bool(holds(concern.cause, {words})); });
    });
  }

  Settings settings{.listen = {.host = "127.0.0.1"}, .api_info_file = folder / "api", .state_dir = folder / "state"};
  const Sectors two{kWindow, 2};
  ScriptedMiner miner;
  AccessList access{{}, [] {}};
  std::optional<service::Service> service;
  std::optional<LotusDoor> door;
};

TEST_F(LotusCalls, ACardsFaultIsWaitedOutAndOnlyBadInputIsAnError) {
  shared.failing_steps = 1;
  open();
  const json id = seal(9);
  const json proved = await_returns(1);
  EXPECT_EQ(service->metrics().failed(), 1);
  EXPECT_EQ(proved[0], id);
  EXPECT_EQ(proved[1].get<std::string>().size(), 256);
  EXPECT_EQ(proved[2], nullptr);

  EXPECT_EQ(seal(10, "not base64")["Sector"]["Number"], 10);
  EXPECT_EQ(await_returns(2)[2]["Message"], "the C1 output is not base64, or is cut short");
}

TEST_F(LotusCalls, ACallIsNotAcknowledgedUntilTheDiskTakesIt) {
  open();
  ASSERT_TRUE(miner.call("sealing", "Session").contains("result"));
  fs::rename(settings.state_dir, folder / "unmounted");
  auto id = std::async(std::launch::async, [&] { return seal(9); });
  EXPECT_TRUE(comes_to_say("a sealing call waits to be stored"));
  EXPECT_TRUE(miner.call("sealing", "Session").contains("error"));
  EXPECT_EQ(id.wait_for(0s), std::future_status::timeout);
  fs::rename(folder / "unmounted", settings.state_dir);
  EXPECT_EQ(await_returns(1)[0], id.get());
}

TEST_F(LotusCalls, AResultReachesAMinerThatHasMoved) {
  miner.takes_returns = false;
  open();
  const json id = seal(9);
  EXPECT_TRUE(comes_to_say("results wait for the miner"));
  close();

  ScriptedMiner moved;
  test::spill(settings.api_info_file, std::string(ScriptedMiner::kToken) + ':' + moved.url());
  settings.roles = {};
  open();
  EXPECT_TRUE(eventually([&] { return stored() == 0; }));
  EXPECT_EQ(moved.heard("ReturnSealCommit2").at(0)[0], id);
  EXPECT_TRUE(moved.heard("WorkerConnect").empty());
  EXPECT_EQ(service->metrics().completed(), 0);
  close();
}

TEST_F(LotusCalls, ASectorThatOnlyTheWitnessShowsToBeBadIsSkipped) {
  miner.read = [this](const std::string&, uint64_t sector, const http::Request&) {
    return sector == two.number(1) ? two.serve_damaged(sector) : two.serve(sector);
  };
  open();
  EXPECT_EQ(miner.call("window", "GenerateWindowPoSt", two.params())["result"]["Skipped"],
            json::array({{{"Miner", two.call.miner}, {"Number", two.number(1)}}}));
}

TEST_F(LotusCalls, AMinerThatHangsUpStopsItsPoStAndOnlyThenForgetsOldWorkers) {
  shared.steps.close();
  open();
  seal(9);
  ASSERT_TRUE(shared.steps.reached());
  const auto jobs = [&] { return service->engine().status().jobs.size(); };

  std::stop_source hang_up;
  auto call = std::async(std::launch::async,
                         [&] { miner.call("window", "GenerateWindowPoSt", two.params(), hang_up.get_token()); });
  ASSERT_TRUE(eventually([&] { return jobs() == 2; }));
  EXPECT_TRUE(miner.call("window", "Session", json::array(), {}, "an-old-session").contains("error"));
  hang_up.request_stop();
  EXPECT_TRUE(test::fails([&] { call.get(); }, Fault::cancelled, {}));
  EXPECT_TRUE(eventually([&] { return jobs() == 1; }));
  EXPECT_TRUE(eventually([&] {
    return miner.call("window", "Session", json::array(), {}, "an-old-session")["result"] == kClosedSession;
  }));
}

}  // namespace
}  // namespace filprove::server::lotus
