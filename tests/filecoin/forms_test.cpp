#include <fmt/ranges.h>

#include <random>

#include "filecoin/base64.hpp"
#include "filecoin/forms/c1_bincode.hpp"
#include "filecoin/forms/files.hpp"
#include "filecoin/forms/pasted.hpp"
#include "filecoin/porep/c1_json.hpp"
#include "solve.hpp"
#include "support/paths.hpp"
#include "support/saved_ways.hpp"

namespace filprove::filecoin {
namespace {

using nlohmann::json;
using test::fails;
using test::replaced;
using Words = std::initializer_list<std::string_view>;

constexpr uint64_t kMiner = 1976196, kSector = 8503;
const Draft kPorep{{.kind = Kind::porep}}, kSnap{{.kind = Kind::snap}}, kWindow{{.kind = Kind::window_post}};
const Draft kMinerGiven{{.miner = kMiner}, true}, kBothGiven{{.miner = kMiner, .sector = kSector}, true};

std::string form(const std::string& name) { return test::slurp(test::data_path("forms/" + name)); }

std::string base64(ByteView bytes) {
  Bytes letters;
  append_base64(letters, bytes, pool());
  return std::string(as_text(letters));
}

Request read(Draft draft, std::string_view file) {
  add_file(draft, test::bytes_of(file), pool(),
           {"--miner", "--sector", "--proof-type", "--size", "--comm-r-old", "--comm-r-new", "--comm-d-new"});
  return draft.request;
}

testing::AssertionResult refuses(const Draft& draft, std::string_view file, Words words) {
  return fails([&] { decode(read(draft, file), pool()); }, Fault::input, words);
}

std::string edited(const std::string& name, const std::string& pointer, const json& value) {
  json file = json::parse(form(name));
  file[json::json_pointer(pointer)] = value;
  return file.dump();
}

// The request of a reference case, as a flag for each value and its files would give it.
Request plain(const std::string& name) {
  Request request = test::case_request(name);
  if (request.kind == Kind::porep) request.vanilla = {porep::write_bare_c1(porep::read_c1(request.vanilla[0], pool()))};
  return request;
}

// A C1 output may differ in all that JSON leaves free.
std::string digest(Request request) {
  if (request.kind != Kind::porep) return to_hex(request.content_hash());
  porep::C1 c1 = porep::read_c1(request.vanilla[0], pool());
  if (!c1.names_its_type) {
    request.proof_type = decode(request, pool())->statement().proof_type;
    c1.type = stated_type(request);
  }
  request.vanilla = {porep::write_bare_c1(c1)};
  return to_hex(request.content_hash());
}

struct Twin {
  std::string file;
  Draft flags;
  Request request;
};

std::vector<Twin> twins() {
  const auto list = [](const std::string& file, const std::string& name) {
    Twin twin{file, {plain(name)}, plain(name)};
    twin.flags.request.vanilla.clear();
    return twin;
  };
  const Request seal = plain("porep-2k-v1_1");
  Request update = plain("snap-2k"), anonymous = update;
  update.miner = kMiner, update.sector = 9439;
  anonymous.miner = 0, anonymous.sector.reset();
  return {list("snap-vproof.json", "snap-2k"),
          list("wpost-vanilla.json", "wpost-2k-v1_2"),
          list("winning-vanilla.json", "winning-2k"),
          {"damocles-c2.json", kPorep, seal},
          {"damocles-c2-line.json", kPorep, seal},
          {"proofshare-porep.json", kPorep, seal},
          {"../cases/porep-2k-v1_1/c1.json", kMinerGiven, seal},
          {"wrapped-bincode.json", kMinerGiven, seal},
          {"commit-phase1-output", kBothGiven, seal},
          {"damocles-snap.json", kSnap, anonymous},
          {"proofshare-snap.json", kSnap, update}};
}

TEST(Forms, EachGivesTheRequestOfItsPlainTwinHoweverItIsSaved) {
  for (const auto& [name, flags, request] : twins()) {
    const std::string file = form(name), expected = to_hex(request.content_hash());
    std::map<std::string, std::string> ways = test::saved_ways(file);
    ways["as it is"] = file;
    ways["in base64"] = test::folded(base64(as_bytes(file)));
    ways["as a JSON string"] = replaced(json(base64(as_bytes(file))).dump(), "/", "\\/");
    for (const auto& [way, saved] : ways) EXPECT_EQ(digest(read(flags, saved)), expected) << name << ", " << way;
  }
}

TEST(Forms, FlagsMayRepeatWhatAFileNames) {
  for (const auto& [name, flags, request] : twins()) {
    Draft all{request, true};
    all.request.vanilla.clear();
    EXPECT_EQ(digest(read(all, form(name))), to_hex(request.content_hash())) << name;
  }
  EXPECT_EQ(read({{.proof_type = 0}}, form("damocles-c2.json")).proof_type, 5);  // A PoRep's 0 is unset.
}

TEST(Forms, AFlagThatDisagreesIsRefusedWithBothValues) {
  for (const char* name : {"damocles-c2.json", "damocles-c2-line.json", "proofshare-porep.json"}) {
    EXPECT_TRUE(refuses({{.miner = 0}, true}, form(name), {"--miner", "f01976196", "f00"}));
    EXPECT_TRUE(refuses({{.sector = 0}}, form(name), {"--sector", "sector 8503", "sector 0"}));
    EXPECT_TRUE(refuses({{.proof_type = 10}}, form(name), {"--proof-type", "type 5", "type 10"}));
    EXPECT_TRUE(refuses({{.sector_size = 8 * kMiB}}, form(name), {"--size", "2 KiB", "8 MiB"}));
  }
  const Request update = plain("snap-2k");
  const std::pair<std::string_view, Bytes Request::*> commitments[] = {{"--comm-r-old", &Request::comm_r_old},
                                                                       {"--comm-r-new", &Request::comm_r_new},
                                                                       {"--comm-d-new", &Request::comm_d_new}};
  for (const char* name : {"damocles-snap.json", "proofshare-snap.json"}) {
    EXPECT_TRUE(refuses({{.kind = Kind::snap, .proof_type = 3}}, form(name), {"type 0", "type 3"}));
    for (const auto& [flag, field] : commitments) {
      Draft other = kSnap;
      other.request.*field = Bytes(32, 1);
      EXPECT_TRUE(refuses(other, form(name), {flag, to_hex(update.*field), to_hex(Bytes(32, 1))}));
    }
  }
}

TEST(Forms, GpuproxysTaskNamesItsMinerByTheProverIdAlone) {
  json task = json::parse(form("damocles-c2.json"));
  task.erase("miner_id");
  for (const uint64_t miner : {uint64_t{0}, uint64_t{127}, uint64_t{128}, kMiner, UINT64_MAX}) {
    task["prover_id"] = porep::prover_id(miner);
    EXPECT_EQ(read(kPorep, task.dump()).miner, miner);
  }
  EXPECT_TRUE(refuses(kPorep, edited("damocles-c2.json", "/miner_id", 1000), {"miner_id is 1000", "1976196"}));
  EXPECT_TRUE(refuses(kPorep, edited("damocles-c2.json", "/prover_id/20", 1), {"prover_id", "no miner's"}));
}

TEST(Forms, AFileOfAnotherKindNamesTheCommandForIt) {
  EXPECT_TRUE(refuses(kPorep, form("damocles-snap.json"), {"write snap in place of porep"}));
  EXPECT_TRUE(refuses(kPorep, form("proofshare-snap.json"), {"write snap in place of porep"}));
  EXPECT_TRUE(refuses(kSnap, form("proofshare-porep.json"), {"write porep in place of snap"}));
  EXPECT_TRUE(refuses(kWindow, form("wrapped-bincode.json"), {"write porep in place of window-post"}));
  EXPECT_TRUE(refuses(kSnap, form("commit-phase1-output"), {"write porep in place of snap"}));
  EXPECT_TRUE(refuses(kPorep, form("snap-vproof.json"), {"JSON list", "not a C1 output"}));

  const std::string both = edited("proofshare-porep.json", "/Snap", json::parse(form("proofshare-snap.json"))["Snap"]);
  EXPECT_EQ(read(kSnap, both).vanilla, plain("snap-2k").vanilla);
  EXPECT_EQ(digest(read(kPorep, both)), digest(plain("porep-2k-v1_1")));
}

TEST(Forms, WhateverElseAFileIsIsNamed) {
  EXPECT_TRUE(refuses(kWindow, "[]", {"list of vanilla proofs is empty"}));
  EXPECT_TRUE(refuses(kWindow, R"(["AAAA", 7])", {"element 2", "other than a string"}));
  EXPECT_TRUE(refuses(kWindow, R"(["AA*A"])", {"element 1", "not base64"}));
  EXPECT_TRUE(refuses(kWindow, "[\"AAAA\nAAAA\"]", {"line break"}));
  EXPECT_TRUE(refuses(kWindow, "[[256]]", {"element 1", "256"}));
  EXPECT_TRUE(refuses(kWindow, R"({"a": 1})", {"no vanilla proof", "begins with"}));
  EXPECT_TRUE(refuses(kPorep, R"({"a": 1})", {"no C1 output", "begins with"}));
  EXPECT_TRUE(refuses(kSnap, "```json\n" + form("damocles-snap.json"), {"no vanilla proof", "```json"}));
  EXPECT_TRUE(refuses(kSnap, "\r\n", {"it is empty"}));
  EXPECT_TRUE(refuses(kWindow, std::string_view("\xFF\xFE[\0\"\0", 6), {"UTF-16"}));
  EXPECT_TRUE(refuses(kPorep, R"({"id": 1, "task": {"sealed_file": "s"}})", {"its task is neither"}));
  EXPECT_TRUE(refuses(kPorep, R"({"id": 1, "task": "c2"})", {"where an object belongs"}));
  EXPECT_TRUE(refuses(kPorep, edited("proofshare-porep.json", "/PoRep", nullptr), {"neither PoRep nor Snap"}));
  EXPECT_TRUE(refuses(kPorep, edited("wrapped-bincode.json", "/Phase1Out", "AAAA"), {"Phase1Out is no C1 output"}));
  EXPECT_TRUE(refuses(kPorep, edited("wrapped-bincode.json", "/SectorSize", 8 * kMiB), {"SectorSize is 8388608"}));
  EXPECT_TRUE(refuses({read(kSnap, form("snap-vproof.json"))}, form("damocles-snap.json"), {"the only file"}));
}

TEST(Forms, AFileThatIsCutOrGoesOnSaysSo) {
  for (const auto& [name, flags, request] : twins()) {
    const std::string file = form(name);
    const bool is_binary = name == "commit-phase1-output";
    for (size_t size = 20; size + 2 < file.size(); size += file.size() / 7) {
      EXPECT_TRUE(refuses(flags, file.substr(0, size), {"cut short"})) << name << ", " << size;
    }
    for (const std::string& more : {std::string(40, '\0'), std::string("\"\xff"), file}) {
      EXPECT_TRUE(refuses(flags, file + more, {is_binary ? "after its end" : "more follows the end"})) << name;
    }
  }
}

TEST(Forms, BincodeMayBeginWithAnyBytes) {
  Bytes proof = plain("wpost-2k-v1_2").vanilla[0];
  for (const std::string_view start : {"{\"", "[\"", "\"A", "\xFF\xFE", "\x1F\x8B", " ["}) {
    std::ranges::copy(start, proof.begin());
    EXPECT_EQ(read(kWindow, as_text(proof)).vanilla, std::vector<Bytes>(1, proof));
  }
}

TEST(Forms, HaveLimitsOfNestingAndSize) {
  const auto list_of = [](size_t count) { return json(std::vector<std::string>(count)).dump(); };
  EXPECT_EQ(read(kWindow, list_of(4096)).vanilla.size(), 4096);
  EXPECT_TRUE(refuses(kWindow, list_of(4097), {"more than 4096 elements"}));
  EXPECT_TRUE(refuses(kWindow, std::string(1'000'000, '[') + std::string(1'000'000, ']'), {"more than 64 deep"}));
  EXPECT_TRUE(refuses(kWindow, "[[" + std::string(16 * kMiB, ' ') + "0]]", {"element 1", "larger than 16 MiB"}));
}

TEST(Forms, AreSentAsCurioSendsThem) {
  const json curios = json::parse(test::case_request("porep-2k-v1_1").vanilla[0]);
  for (const char* name : {"../cases/porep-2k-v1_1/c1.json", "damocles-c2-line.json"}) {
    Request request = read(kMinerGiven, form(name));
    wrap_as_curio_does(request, pool());
    EXPECT_EQ(request.sector, kSector);
    EXPECT_TRUE(json::parse(request.vanilla[0]) == curios) << name;
  }
}

TEST(BincodeC1, ReachesTheDecoderAndADaemonAsItIs) {
  for (const char* name : {"commit-phase1-output", "wrapped-bincode.json"}) {
    Request request = read(kBothGiven, form(name));
    wrap_as_curio_does(request, pool());
    EXPECT_FALSE(packed_to_send(request, pool()));
    EXPECT_TRUE(as_text(request.vanilla.at(0)) == form("commit-phase1-output")) << name;
  }
}

TEST(BincodeC1, MayBeInItsWrapperInARequestAsInAFile) {
  const std::string file = form("wrapped-bincode.json");
  const Request request{.miner = kMiner, .vanilla = {Bytes(file.begin(), file.end())}};
  const Statement got = decode(request, pool())->statement();
  const Statement twin = decode(plain("porep-2k-v1_1"), pool())->statement();
  EXPECT_EQ(got.proof_type, twin.proof_type);
  EXPECT_TRUE(public_inputs(got).partitions == public_inputs(twin).partitions);
}

TEST(BincodeC1, HasTheTypeThatItsReplicaIdShows) {
  std::vector<Request> requests{synthetic_request({Kind::porep, 64 * kGiB}, {}, pool())};
  for (const char* name : {"porep-2k-v1", "porep-2k-v1_1", "porep-2k-synthetic", "porep-8m-v1_1"}) {
    requests.push_back(test::case_request(name));
  }
  for (const Request& request : requests) {
    const Bytes file = porep::write_bincode_c1(porep::read_c1(request.vanilla[0], pool()));
    Request got = read({{.miner = request.miner, .sector = request.sector}, true}, as_text(file));
    EXPECT_EQ(digest(std::move(got)), digest(request)) << *request.proof_type;
  }
  const std::string file = form("commit-phase1-output");
  EXPECT_TRUE(refuses({{.proof_type = 10, .miner = kMiner, .sector = kSector}, true}, file, {"type 5", "type 10"}));
  EXPECT_TRUE(refuses({{.proof_type = 10, .miner = kMiner, .sector = 7}, true}, file, {"not sealed for", "sector 7"}));
  EXPECT_TRUE(refuses(kMinerGiven, file, {"does not hold its sector number"}));
}

TEST(BincodeC1, NamesAWrongLength) {
  const auto with_byte = [](size_t offset, char value) {
    return form("commit-phase1-output").replace(offset, 1, 1, value);
  };
  EXPECT_TRUE(refuses(kBothGiven, with_byte(0, 2), {"in bincode", "2 partitions instead of 1"}));
  EXPECT_TRUE(refuses(kBothGiven, with_byte(8, 3), {"3 challenges instead of 2"}));
  EXPECT_TRUE(refuses(kBothGiven, with_byte(84, 7), {"tree of 7 levels"}));
}

TEST(OldC1, IsNamed) { EXPECT_TRUE(refuses(kBothGiven, form("limbs.json"), {"replica_id", "limbs", "Commit1 again"})); }

TEST(SectorList, CountsAStandInOnceAsTheChainDoes) {
  const auto inputs = [](uint64_t type, const std::vector<SealedSector>& sectors) {
    return public_inputs({.kind = Kind::window_post, .proof_type = type, .sectors = sectors}).partitions;
  };
  const SealedSector a{1, {1}}, b{2, {2}}, c{3, {3}};
  for (const uint64_t type : {5, 10}) {
    EXPECT_EQ(inputs(type, {a, a, c, a}), inputs(type, {a, c}));
    EXPECT_EQ(inputs(type, {b, a, b, b, c}), inputs(type, {a, b, c}));
    EXPECT_TRUE(fails([&] { inputs(type, {a, {1, {2}}, a}); }, Fault::input, {"sector 1", "two values of comm_r"}));
  }
}

TEST(Pasted, RandomnessIsHexOrBase64) {
  const std::string hex = "ee92ccc0d47fd818b66783ba10a5b47b6a134bdf88f1b6047f98a9a5ff35eb3b";
  const std::string letters = "7pLMwNR/2Bi2Z4O6EKW0e2oTS9+I8bYEf5ippf816zs=";
  for (const std::string& text :
       {hex, test::upper_hex(hex), hex + "\r", letters, '"' + replaced(letters, "/", "\\/") + '"'}) {
    EXPECT_EQ(to_hex(parse_randomness(text)), hex) << text;
  }
  for (const std::string& text :
       {std::string(), hex.substr(2), hex.substr(0, 44), "g" + hex.substr(1), letters.substr(1), "AAAA" + letters}) {
    EXPECT_TRUE(fails([&] { parse_randomness(text); }, Fault::usage, {"64 hex digits", "base64"})) << text;
  }
}

TEST(Pasted, AProofOfAnyLengthComesBackFromEveryForm) {
  std::mt19937_64 random(1);
  for (int run = 0; run < 64; ++run) {
    Bytes proof(192 * (1 + run % 16));
    std::ranges::generate(proof, [&] { return uint8_t(random()); });
    proof[0] = uint8_t(0x80 + run);  // the flags of a compressed, finite point
    EXPECT_EQ(proof_in(proof), proof);
    for (const std::string& text : {to_hex(proof), base64(proof)}) {
      EXPECT_EQ(proof_in(test::bytes_of(text)), proof);
      for (const auto& [way, saved] : test::saved_ways(text)) EXPECT_EQ(proof_in(test::bytes_of(saved)), proof) << way;
    }
  }
}

TEST(Pasted, AProofIsFoundInTheRepliesThatHoldOne) {
  const Bytes half = test::bytes_of(form("wpost-one-sector.proof"));
  const std::string hex = to_hex(half), numbers = fmt::format("[{}]", fmt::join(half, ", "));
  for (const std::string& reply :
       {R"({"output": "proof.bin", "proof": ")" + hex + "\"}",
        R"({"id":1,"err_msg":null,"output":{"proof":)" + numbers + "}}",
        R"({"id":1,"err_msg":null,"output":{"proofs":[)" + numbers + R"(],"faults":[]}})",
        R"({"jsonrpc":"2.0","result":[{"PoStProof":10,"ProofBytes":")" + base64(half) + "\"}]}"}) {
    EXPECT_EQ(proof_in(test::bytes_of(reply)), half) << reply;
  }
  EXPECT_EQ(to_hex(proof_in(test::bytes_of("[" + numbers + ",\n" + numbers + "]"))), hex + hex);
}

TEST(Pasted, RandomnessAndCommitmentsMayBeListsOfNumbers) {
  Bytes32 value{255, 0, 17};
  value.back() = 1;
  for (const char* between : {" ", ",", ", ", ",\r\n  "}) {
    const std::string list = fmt::format("[{}]", fmt::join(value, between));
    EXPECT_EQ(parse_randomness(list), value);
    EXPECT_EQ(parse_commitment(list, Commitment::replica), value);
  }
  EXPECT_TRUE(fails([] { parse_randomness("[1 2 3]"); }, Fault::usage, {"32 numbers"}));
}

TEST(Pasted, WhateverElseAProofsFileIsIsNamed) {
  const auto refuses_proof = [](const std::string& file, Words words) {
    return fails([&] { proof_in(test::bytes_of(file)); }, Fault::input, words);
  };
  const std::string hex = form("proof-no-newline.hex");
  EXPECT_TRUE(refuses_proof(R"({"prove": ")" + hex + "\"}", {"has no proof"}));
  EXPECT_TRUE(refuses_proof(R"({"id":1,"err_msg":"no key","output":null})", {"failed", "no key"}));
  EXPECT_TRUE(refuses_proof("{\n\"proof\": \"" + hex + "\",\n}", {"line 2", "remove that comma"}));
  EXPECT_TRUE(refuses_proof(std::string(1000, '[') + std::string(1000, ']'), {"nests"}));
  EXPECT_TRUE(refuses_proof("[1 2 3]", {"3 numbers", "192"}));
  for (const char* list : {"[1 256]", "[1,,2]", "[1 -2]", "[1 2", "[1.5]"}) {
    EXPECT_TRUE(refuses_proof(list, {"from 0 to 255"})) << list;
  }
  EXPECT_TRUE(refuses_proof("proof: " + hex, {"neither hex nor base64", "first 5 letters"}));
  EXPECT_TRUE(refuses_proof(hex + std::string(8, '\0'), {"follows its first 384 letters"}));
  EXPECT_TRUE(refuses_proof(hex.substr(0, 380), {"380 letters", "384 hex digits"}));
  EXPECT_TRUE(refuses_proof("g" + hex.substr(1), {"384 letters", "not all hex"}));
  EXPECT_TRUE(refuses_proof(form("commit-phase1-output"), {"neither a raw proof nor text", "28248 bytes"}));
  EXPECT_TRUE(refuses_proof("\xFF\xFE" + hex, {"UTF-16"}));
  EXPECT_TRUE(refuses_proof("\x1F\x8B\x08", {"compressed"}));
}

}  // namespace
}  // namespace filprove::filecoin
