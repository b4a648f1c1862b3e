// params list, verify and fetch. No test has a file of the ceremony, so downloads that succeed are of a made-up one.
#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/hash.hpp"
#include "cli/keys/download.hpp"
#include "filecoin/key_folder.hpp"
#include "gateway.hpp"
#include "program.hpp"
#include "support/expect.hpp"
#include "support/gated_backend.hpp"
#include "support/hollow_key.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace filprove::test {
namespace {

namespace fs = std::filesystem;
using filecoin::CircuitId;
using nlohmann::json;
using Offsets = std::vector<uint64_t>;

std::string digest_of(const std::string& contents) {
  Hasher hasher = Hasher::blake2b512();
  hasher.update(as_bytes(contents));
  return to_hex(hasher.finish()).substr(0, 32);
}

TEST(Catalog, HasTheSizesAndDigestsOfTheReference) {
  const json circuits = json::parse(slurp(data_path("circuits.json")))["circuits"];
  const json digests = json::parse(slurp(data_path("official-digests.json")));
  ASSERT_EQ(circuits.size(), CircuitId::all().size());
  for (const json& circuit : circuits) {
    const auto [params, vk] = cli::official_files(CircuitId::parse(circuit["id"].get<std::string>()));
    EXPECT_EQ(params.key_bytes, circuit["params_bytes"]) << params.label;
    EXPECT_EQ(vk.key_bytes, groth16::VerifyingKey::encoded_bytes(circuit["inputs"])) << vk.label;
    EXPECT_EQ(params.digest, digests.at(params.name).get<std::string>());
    EXPECT_EQ(vk.digest, digests.at(vk.name).get<std::string>());
  }
}

TEST(Catalog, DigestsAFileAsTheCeremonyDid) {
  const fs::path folder = external_path("official-v27");
  SKIP_WITHOUT(folder);
  const json listed = json::parse(slurp(folder / "parameters.json"));
  size_t checked = 0;
  for (const auto& [name, entry] : listed.items()) {
    if (!fs::exists(folder / name)) continue;
    EXPECT_EQ(cli::file_digest(folder / name, {}), entry["digest"].get<std::string>()) << name;
    ++checked;
  }
  EXPECT_GT(checked, 0);
}

class Fetch : public testing::Test {
 protected:
  Fetch() {
    setenv("no_proxy", "127.0.0.1", 1);
    for (size_t i = 0; contents.size() < 100'000; ++i) contents += fmt::format("{},", i);
    file = {"toy.params", "v28-toy.params", "QmToy", digest_of(contents), contents.size() - 600};
    wrong = contents;
    wrong[50'000] ^= 1;
  }

  Words fetch(const Gateway& gateway) {
    options.gateways.push_back(gateway.url());
    return cli::download({file}, dir.path(), options);
  }

  testing::AssertionResult gets(const Gateway& gateway) {
    if (fetch(gateway) != Words{file.label}) return testing::AssertionFailure() << "it fetched nothing";
    if (slurp(target()) != contents) return testing::AssertionFailure() << "the file has other bytes";
    if (fs::exists(partial())) return testing::AssertionFailure() << "the partial file is still there";
    return testing::AssertionSuccess();
  }

  fs::path target() const { return dir / file.name; }
  fs::path partial() const { return cli::partial_path(dir.path(), file); }

  const TempDir dir;
  std::string contents, wrong;  // a key and a transcript
  cli::OfficialFile file;
  cli::DownloadOptions options{.pause = {}, .tries = 3};
};

TEST_F(Fetch, ShowsItsProgressAndKeepsAFileThatIsRight) {
  const Gateway gateway({serves(contents)});
  std::map<std::string, double> shown;
  options.show = [&](const std::string& activity, double share) {
    EXPECT_FALSE(fs::exists(target())) << activity;
    shown[activity] = share;
  };
  EXPECT_TRUE(gets(gateway));
  EXPECT_EQ(shown, (std::map<std::string, double>{{"fetching toy.params", 1}, {"checking toy.params", 1}}));

  options.show = [](const std::string&, double) {};
  EXPECT_EQ(fetch(gateway), Words{});
  EXPECT_EQ(gateway.requests(), (std::vector<Gateway::Request>{{"/ipfs/QmToy", 0}}));
}

TEST_F(Fetch, GoesOnAfterEveryCutAsLongAsBytesCome) {
  const Gateway gateway({cuts(contents, 24'900)});  // The last cut is in the transcript.
  EXPECT_TRUE(gets(gateway));
  EXPECT_EQ(gateway.offsets(), (Offsets{0, 24'900, 49'800, 74'700, 99'600}));
}

TEST_F(Fetch, HangsUpOnAStall) {
  options.patience = std::chrono::seconds(1);
  options.tries = 20;  // A loaded machine may stall of itself.
  const Gateway gateway({stalls(contents, 500), serves(contents)});
  EXPECT_TRUE(gets(gateway));
  EXPECT_GE(gateway.offsets().size(), 2);
}

TEST_F(Fetch, FollowsARedirectWithItsRange) {
  const Gateway mirror({cuts(contents, 60'000)});
  EXPECT_TRUE(gets(Gateway({redirects(mirror.url() + "moved")})));
  EXPECT_EQ(mirror.requests(), (std::vector<Gateway::Request>{{"/ipfs/moved", 0}, {"/ipfs/moved", 60'000}}));
}

TEST_F(Fetch, FollowsNoRedirectToAFileOrInACircle) {
  spill(dir / "local", contents);
  EXPECT_TRUE(fails([&] { fetch(Gateway({redirects("file://" + (dir / "local").string())})); }, Fault::system, {}));
  options.gateways.clear();
  EXPECT_TRUE(fails([&] { fetch(Gateway({redirects("/ipfs/QmToy")})); }, Fault::system, {"redirects"}));
  EXPECT_FALSE(fs::exists(target()));
}

TEST_F(Fetch, TakesAServerThatIgnoresRange) {
  const Gateway gateway({cuts(contents, 30'000), ignores_range(contents)});
  EXPECT_TRUE(gets(gateway));
  EXPECT_EQ(gateway.offsets(), (Offsets{0, 30'000}));
}

TEST_F(Fetch, TakesAServerThatGivesNoLengthButNotItsExcuses) {
  const std::string head = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n";
  const Gateway gateway({says(head + "<html>Try later</html>"), says(head + contents)});
  EXPECT_TRUE(gets(gateway));
  EXPECT_EQ(gateway.offsets(), (Offsets{0, 0}));
}

TEST_F(Fetch, BeginsAgainAfterWrongBytes) {
  const Gateway gateway({cuts(wrong, 60'000), serves(contents)});
  EXPECT_TRUE(gets(gateway));
  EXPECT_EQ(gateway.offsets(), (Offsets{0, 60'000, 0}));
}

TEST_F(Fetch, ReplacesAWrongFileOnlyWithARightOne) {
  spill(target(), "older");
  const Gateway gateway({serves(wrong), serves(wrong), serves(contents)});
  EXPECT_TRUE(fails([&] { fetch(gateway); }, Fault::system, {"toy.params", "digest", "IPFS_GATEWAY"}));
  EXPECT_EQ(slurp(target()), "older");
  EXPECT_FALSE(fs::exists(partial()));
  EXPECT_TRUE(gets(gateway));
}

TEST_F(Fetch, GivesUpWhenNothingComesAndTheNextRunGoesOn) {
  const Gateway gateway({cuts(contents, 40'000), refuses(503), refuses(429), says(""), serves(contents)});
  EXPECT_TRUE(fails([&] { fetch(gateway); }, Fault::system, {"The next run resumes"}));
  EXPECT_FALSE(fs::exists(target()));
  EXPECT_TRUE(gets(gateway));
  EXPECT_EQ(gateway.offsets(), (Offsets{0, 40'000, 40'000, 40'000, 40'000}));
}

TEST_F(Fetch, FinishesARunThatStoppedAfterItsLastByte) {
  spill(partial(), contents);
  EXPECT_TRUE(gets(Gateway({serves(contents)})));
}

TEST_F(Fetch, TurnsFromAGatewayThatLacksTheFileOrOffersAnother) {
  const std::string endless = "HTTP/1.1 200 OK\r\nContent-Length: 1000000000000\r\n\r\n" + contents;
  const std::string gap = fmt::format("HTTP/1.1 206 X\r\nContent-Range: bytes 9-{}/{}\r\n\r\n{}", contents.size() - 1,
                                      contents.size(), contents.substr(9));
  for (const Gateway::Behaviour& behaviour : {refuses(404), serves("small"), says(endless), says(gap)}) {
    const Gateway bad({behaviour}), good({cuts(contents, 60'000)});
    options.gateways = {bad.url()};
    EXPECT_TRUE(gets(good));
    EXPECT_EQ(bad.offsets(), Offsets{0});
    EXPECT_EQ(good.offsets(), (Offsets{0, 60'000}));
    fs::remove(target());
  }
}

TEST_F(Fetch, AsksForNothingWithoutRoom) {
  file.key_bytes = uint64_t{1} << 60;
  const Gateway gateway({serves(contents)});
  EXPECT_TRUE(fails([&] { fetch(gateway); }, Fault::system, {"no room", "--params"}));
  EXPECT_EQ(gateway.offsets(), Offsets{});
}

TEST_F(Fetch, RefusesASecondRunInTheSameFolder) {
  const Gateway gateway({[&](const Gateway::Request& request) {
    EXPECT_TRUE(fails([&] { cli::download({file}, dir.path(), options); }, Fault::system, {"another filprove"}));
    return serves(contents)(request);
  }});
  EXPECT_TRUE(gets(gateway));
}

// In pieces of 4,000 bytes, over four connections.
class FetchInPieces : public Fetch {
 protected:
  static constexpr uint64_t kPiece = 4000;

  FetchInPieces() {
    file.most_further_bytes = 1000;
    options.smallest_piece = kPiece;
  }

  // `odd` answers the first request that begins at each of those bytes.
  Gateway::Behaviour but_once_at(const std::set<uint64_t>& offsets, const Gateway::Behaviour& odd) {
    odd_offsets_ = offsets;
    return [=, this](const Gateway::Request& request) {
      const std::scoped_lock lock(mutex_);
      return odd_offsets_.erase(request.offset) != 0 ? odd(request) : serves(contents)(request);
    };
  }

  Offsets pieces_from(uint64_t first) const {
    Offsets offsets;
    for (uint64_t at = first; at < contents.size(); at += kPiece - at % kPiece) offsets.push_back(at);
    return offsets;
  }

  static Offsets sorted(Offsets offsets) {
    std::ranges::sort(offsets);
    return offsets;
  }

 private:
  std::mutex mutex_;
  std::set<uint64_t> odd_offsets_;
};

TEST_F(FetchInPieces, UsesAllItsConnectionsAtOnceAndAsksForEachByteOnce) {
  std::atomic<int> arrived = 0, open = 0;
  const auto waits_for_the_others = [&](const Gateway::Request& request) {
    EXPECT_LE(++open, 4);
    ++arrived;
    EXPECT_TRUE(eventually([&] { return arrived >= 4; }));
    --open;
    return serves(contents)(request);
  };
  const Gateway gateway({serves(contents), waits_for_the_others});
  EXPECT_TRUE(gets(gateway));
  EXPECT_EQ(sorted(gateway.offsets()), pieces_from(0));
}

TEST_F(FetchInPieces, ReadsOnlySoFarAheadOfASlowPieceAndWritesNoneOfThat) {
  std::atomic<int> later = 0;
  const Gateway gateway({[&](const Gateway::Request& request) {
    if (request.offset > kPiece) ++later;
    if (request.offset == kPiece) {
      EXPECT_TRUE(eventually([&] { return later >= 7; }));
      std::this_thread::sleep_for(std::chrono::milliseconds(50));  // for any that should not come
      EXPECT_EQ(later, 7);
      EXPECT_EQ(slurp(partial()), contents.substr(0, kPiece));
    }
    return serves(contents)(request);
  }});
  EXPECT_TRUE(gets(gateway));
}

TEST_F(FetchInPieces, ResumesAFileThatEndsInsideAPiece) {
  spill(partial(), contents.substr(0, 41'234));
  const Gateway gateway({serves(contents)});
  EXPECT_TRUE(gets(gateway));
  EXPECT_EQ(sorted(gateway.offsets()), pieces_from(41'234));
}

TEST_F(FetchInPieces, KeepsWhatCameOfAPieceThatWasCut) {
  const Gateway gateway({but_once_at({2 * kPiece}, cuts(contents, 123))});
  EXPECT_TRUE(gets(gateway));
  EXPECT_EQ(std::ranges::count(gateway.offsets(), 2 * kPiece), 1);
  EXPECT_EQ(std::ranges::count(gateway.offsets(), 2 * kPiece + 123), 1);
}

TEST_F(FetchInPieces, TakesNoWrongReplyForAPiece) {
  const auto begins_elsewhere = [&](const Gateway::Request&) { return serves(contents)({"", 7, 5000}); };
  const auto goes_on_too_far = [&](const Gateway::Request& asked) {
    return serves(contents)({"", asked.offset, kGiB});
  };
  options.tries = 1;
  for (const Gateway::Behaviour& odd : std::vector<Gateway::Behaviour>{
           refuses(403), says(""), ignores_range("<html>"), ignores_range(wrong), begins_elsewhere, goes_on_too_far}) {
    options.gateways.clear();
    const Gateway gateway({but_once_at({2 * kPiece}, odd)});
    EXPECT_TRUE(gets(gateway));
    EXPECT_EQ(std::ranges::count(gateway.offsets(), 0), 1);
    fs::remove(target());
  }
}

TEST_F(FetchInPieces, TakesAServerThatAllowsOneConnection) {
  const Gateway gateway({[&](const Gateway::Request& request) {
    return (request.offset == fs::file_size(partial()) ? serves(contents) : refuses(429))(request);
  }});
  options.tries = 1;
  EXPECT_TRUE(gets(gateway));
  EXPECT_LT(gateway.offsets().size(), pieces_from(0).size() * 3 / 2);
}

TEST_F(FetchInPieces, AsksAServerWithoutRangesOnce) {
  spill(partial(), contents.substr(0, 41'234));
  const Gateway gateway({ignores_range(contents)});
  EXPECT_TRUE(gets(gateway));
  EXPECT_EQ(gateway.offsets(), Offsets{41'234});
}

TEST_F(FetchInPieces, GivesNoNameToAFileWithAWrongPiece) {
  EXPECT_TRUE(fails([&] { fetch(Gateway({serves(wrong)})); }, Fault::system, {"digest"}));
  EXPECT_TRUE(fs::is_empty(dir.path()));
}

class Params : public testing::Test {
 protected:
  Ran params(const Words& words, const std::string& gateway = "") const {
    return filprove(Words{"params"} + words + Words{"--params", dir.path()},
                    {"IPFS_GATEWAY=" + (gateway.empty() ? empty.url() : gateway)});
  }

  const TempDir dir;
  const Gateway empty{{refuses(404)}};
  const CircuitId id = CircuitId::parse("wpost-2k");
  const std::array<cli::OfficialFile, 2> files = cli::official_files(id);
  const fs::path key = dir / files[0].name;
};

TEST_F(Params, ListTellsWhatIsWrongWithAFile) {
  const auto state = [&] { return json::parse(params({"list", "wpost-2k", "--json"}).out)["circuits"][0]["params"]; };
  EXPECT_EQ(state()["state"], "absent");
  spill(cli::partial_path(dir.path(), files[0]), "x");
  EXPECT_EQ(state()["state"], "partial");
  write_hollow_key(key, *filecoin::circuit(id));
  EXPECT_EQ(state()["state"], "unofficial");
  fs::resize_file(key, 10);
  EXPECT_EQ(state()["state"], "cut");
  fs::resize_file(key, files[0].key_bytes);
  EXPECT_EQ(state()["state"], "damaged");

  EXPECT_EQ(json::parse(params({"list", "--json"}).out)["circuits"].size(), 20);
  EXPECT_EQ(json::parse(params({"list", "32GiB", "porep-32g", "snap-2k", "--json"}).out)["circuits"].size(), 5);
}

TEST_F(Params, VerifyNamesEachFileThatIsNotTheCeremonys) {
  EXPECT_TRUE(exits(params({"verify"}), 1, {"holds no key"}));
  spill(key, "abc");
  const Ran present = params({"verify"});
  EXPECT_TRUE(exits(present, 1, {"1 of 1 files", "params fetch wpost-2k --params " + dir.path().string()}));
  EXPECT_EQ(present.out,
            "wpost-2k.params      its digest is ba80a53f981c4d0d6a2797b69f12f6e9, not " + files[0].digest + "\n");
  EXPECT_TRUE(exits(params({"verify", "2KiB"}), 1, {"8 of 8 files"}));
}

TEST_F(Params, AMachineThatOnlyVerifiesAsksForVerifyingKeysAlone) {
  EXPECT_TRUE(exits(params({"fetch", "wpost-2k", "--vk-only"}), 1, {"wpost-2k.vk", "404"}));
  EXPECT_EQ(empty.requests(), (std::vector<Gateway::Request>{{"/ipfs/" + files[1].cid, 0}}));
  EXPECT_TRUE(exits(params({"fetch", "64GiB", "--vk-only"}), 1, {"porep-64g.vk", "404"}));  // It needs no 136 GiB.
  EXPECT_TRUE(exits(params({"verify", "2KiB", "--vk-only"}), 1, {"4 of 4 files"}));
}

TEST_F(Params, AFetchThatIsKilledResumesAfterItsLastByte) {
  constexpr uint64_t kStalled = 3 * kMiB, kCame = kStalled + 1000;
  const std::string contents(files[0].key_bytes, 'x');
  const Gateway gateway({[&](const Gateway::Request& request) {
    return (request.offset == kStalled ? stalls(contents, 1000) : serves(contents))(request);
  }});
  Process fetch(program(), {"params", "fetch", "wpost-2k", "--params", dir.path()}, {"IPFS_GATEWAY=" + gateway.url()});
  std::error_code absent;
  ASSERT_TRUE(eventually([&] { return fs::file_size(cli::partial_path(dir.path(), files[0]), absent) == kCame; }));
  EXPECT_EQ(fetch.end(SIGKILL), -SIGKILL);

  EXPECT_TRUE(exits(params({"fetch", "wpost-2k", "--connections", "16"}), 1, {"404", "resumes after"}));
  EXPECT_EQ(empty.offsets(), Offsets{kCame});
}

TEST_F(Params, FetchShowsNoPasswordOfAGateway) {
  const std::string with_password = std::string(empty.url()).insert(std::string_view("http://").size(), "bob:sesame@");
  const Ran refused = params({"fetch", "wpost-2k"}, with_password);
  EXPECT_TRUE(exits(refused, 1, {empty.url(), "404"}));
  const Ran malformed = params({"fetch", "wpost-2k"}, "bob:sesame@no-scheme");
  EXPECT_TRUE(exits(malformed, 2, {"IPFS_GATEWAY", "no-scheme"}));
  EXPECT_EQ((refused.err + malformed.err).find("sesame"), std::string::npos);
}

TEST_F(Params, ADecimalSectorSizeGetsItsSpelling) {
  EXPECT_TRUE(exits(params({"list", "32GB"}), 2, {"Write 32GiB"}));
  EXPECT_TRUE(exits(params({"list", "512mb"}), 2, {"Write 512MiB"}));
}

TEST_F(Params, ListOffersNoDerivingForAFileThatTheSystemRefuses) {
  const filecoin::KeyFolder folder{dir.path()};
  write_hollow_key(key, *filecoin::circuit(id));
  fs::create_symlink(folder.derived_path(id), folder.derived_path(id));
  const std::string listed = params({"list", "wpost-2k"}).out;
  for (const char* words : {"unusable", "Let the daemon's user read"}) {
    EXPECT_NE(listed.find(words), std::string::npos) << listed;
  }
  EXPECT_EQ(listed.find("params derive"), std::string::npos) << listed;
}

TEST_F(Params, FetchAsksItsGatewayForTheCidAndKeepsNoOtherBytes) {
  const Gateway liar({serves(std::string(files[0].key_bytes, 'x'))});
  const std::string without_slash = liar.url().substr(0, liar.url().size() - 1);
  EXPECT_TRUE(exits(params({"fetch", "wpost-2k"}, without_slash), 1, {files[0].digest}));
  EXPECT_EQ(liar.requests().at(0).path, "/ipfs/QmVxjFRyhmyQaZEtCh7nk2abc7LhFkzhnRX4rcHqCCpikR");
  EXPECT_TRUE(exits(params({"fetch", "wpost-2k"}), 1, {"404"}));
  EXPECT_TRUE(fs::is_empty(dir.path()));

  EXPECT_TRUE(exits(params({"fetch", "2KiB", "--connections", "0"}), 2, {"--connections", "16"}));
  EXPECT_TRUE(exits(params({"fetch"}), 2, {"required"}));
  EXPECT_TRUE(exits(params({"fetch", "31GiB"}), 2, {"31GiB", "32GiB"}));
  EXPECT_TRUE(exits(params({"fetch", "2KiB"}, "no-scheme"), 2, {"IPFS_GATEWAY", "URL"}));
}

}  // namespace
}  // namespace filprove::test
