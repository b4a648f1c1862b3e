// What each call answers.
#include <fmt/format.h>

#include "filecoin/scheme.hpp"
#include "harness.hpp"

namespace filprove::server {
namespace {

using Protocol = Harness;

// "1 job_id string, 2 queues QueueStatus*"
std::string fields_of(const google::protobuf::Descriptor& message) {
  std::string text;
  for (int i = 0; i < message.field_count(); ++i) {
    const auto& field = *message.field(i);
    const std::string_view type = field.message_type() != nullptr ? field.message_type()->name() : field.type_name();
    text += fmt::format("{}{} {} {}{}", i == 0 ? "" : ", ", field.number(), field.name(), type,
                        field.is_repeated() ? "*" : "");
  }
  return text;
}

// Our own clients share proving.proto with the daemon, so only this test notices a change that would break Curio.
TEST(Messages, HaveTheNamesAndNumbersThatCurioWasBuiltWith) {
  const auto& file = *pb::ProveRequest::descriptor()->file();
  for (const auto& [message, fields] : std::initializer_list<std::pair<const char*, const char*>>{
           {"SubmitProofRequest",
            "1 request_id string, 2 proof_kind enum, 3 sector_size uint64, 4 registered_proof uint64, 5 priority enum, "
            "10 vanilla_proof bytes, 11 vanilla_proofs bytes*, 20 sector_number uint64, 21 miner_id uint64, "
            "22 randomness bytes, 23 partition_index uint32, 30 comm_r_old bytes, 31 comm_r_new bytes, "
            "32 comm_d_new bytes, 1000 unaggregated bool"},
           {"AwaitProofResponse",
            "1 job_id string, 2 status enum, 3 proof bytes, 4 error_message string, 10 queue_wait_ms uint64, "
            "11 srs_load_ms uint64, 12 synthesis_ms uint64, 13 gpu_compute_ms uint64, 14 total_ms uint64, "
            "100 failure_class enum, 101 used_test_key bool"},
           {"ProveRequest", "1 submit SubmitProofRequest, 100 fail_at_once bool"},
           {"ProveResponse", "1 result AwaitProofResponse"},
       }) {
    EXPECT_EQ(fields_of(*file.FindMessageTypeByName(message)), fields);
  }
  EXPECT_EQ(file.service(0)->full_name(), kServiceName);
  EXPECT_EQ(
      (std::array<int, 4>{pb::POREP_SEAL_COMMIT, pb::SNAP_DEALS_UPDATE, pb::WINDOW_POST_PARTITION, pb::WINNING_POST}),
      (std::array{1, 2, 3, 4}));
  EXPECT_EQ((std::array<int, 4>{pb::LOW, pb::NORMAL, pb::HIGH, pb::CRITICAL}), (std::array{1, 2, 3, 4}));
  EXPECT_EQ((std::array<int, 4>{Result::COMPLETED, Result::FAILED, Result::CANCELLED, Result::TIMEOUT}),
            (std::array{1, 2, 3, 4}));
}

TEST(Messages, NameEverySectorSizeByTypeOrBySizeAlone) {
  const auto circuit = [](pb::ProofKind kind, uint64_t type, uint64_t size) {
    pb::SubmitProofRequest message;
    message.set_proof_kind(kind);
    message.set_registered_proof(type);
    message.set_sector_size(size);
    return filecoin::stated_type(request_from(message)).circuit.name();
  };
  EXPECT_EQ(circuit(pb::SNAP_DEALS_UPDATE, 3, 0), "snap-32g");  // as ProofShare sends it
  EXPECT_EQ(circuit(pb::SNAP_DEALS_UPDATE, 0, 0), "snap-2k");
  EXPECT_EQ(circuit(pb::POREP_SEAL_COMMIT, 9, 64 * kGiB), "porep-64g");
  EXPECT_EQ(circuit(pb::WINDOW_POST_PARTITION, 12, 512 * kMiB), "wpost-512m");
  EXPECT_EQ(circuit(pb::WINNING_POST, 0, 8 * kMiB), "winning-8m");
}

TEST_F(Protocol, AMalformedCallIsAnInvalidArgumentAndAnUnknownJobIsNotFound) {
  start();
  pb::SubmitProofRequest request = window_post(1);
  for (const int kind : {0, 5, -1}) {
    request.set_proof_kind(pb::ProofKind(kind));
    EXPECT_EQ(Pending(client, request).status().code, Code::invalid_argument);
  }
  EXPECT_EQ(Pending(client, window_post(1, pb::Priority(5))).status().code, Code::invalid_argument);

  pb::ProveResponse ignored;
  EXPECT_EQ(client.try_call("Prove", pb::ProveRequest(), ignored).code, Code::invalid_argument);
  pb::CancelProofRequest cancel;
  cancel.set_job_id("not a message");
  EXPECT_TRUE(holds(client.try_call("Prove", cancel, ignored).reason, {"not a cuzk.v1.ProveRequest"}));
  EXPECT_EQ(client.try_call("CancelProof", cancel, ignored).code, Code::not_found);
  EXPECT_EQ(Pending(client, "nobody's").status().code, Code::not_found);
}

TEST_F(Protocol, BadInputAndBadKeysAreFailedJobsAndTheDaemonGoesOn) {
  start();
  pb::SubmitProofRequest empty = window_post(1);
  empty.clear_vanilla_proofs();
  pb::SubmitProofRequest cut = window_post(1);
  cut.mutable_vanilla_proofs(0)->resize(100);
  for (const auto& request : {empty, cut}) EXPECT_EQ(prove(request).status(), Result::FAILED);

  const std::filesystem::path key = options.engine.keys.params_path(kWinning);
  EXPECT_TRUE(holds(prove(winning_post(1)).error_message(), {key.filename().string()}));
  const std::string foreign = test::slurp(options.engine.keys.params_path(kWindow));
  for (const std::string& contents : {std::string(), foreign.substr(0, foreign.size() / 2), foreign}) {
    test::spill(key, contents);
    const Result result = prove(winning_post(1));
    EXPECT_EQ(result.status(), Result::FAILED);
    EXPECT_TRUE(holds(result.error_message(), {key.filename().string()}));
  }

  EXPECT_TRUE(proves(prove(window_post(1)), window_post(1)));
  EXPECT_EQ(status().total_proofs_failed(), 6);
  EXPECT_EQ(metric("cuzk_proofs_failed", "winning_post"), 4);
}

TEST_F(Protocol, AJobLargerThanTheBudgetFailsAtOnceWithTheNumbers) {
  options.engine.memory_budget = kMiB;
  start();
  const Result result = prove(window_post(1));
  EXPECT_EQ(result.status(), Result::FAILED);
  EXPECT_TRUE(holds(result.error_message(), {"wpost-2k", "1 MiB"}));
}

TEST_F(Protocol, StatusNamesACardsKernelsWithoutWaitingForItsChoice) {
  shared.kernels = "affine,tensor";
  start();
  shared.loads.close();
  const Pending job(client, window_post(1));
  ASSERT_TRUE(shared.loads.reached());
  EXPECT_EQ(status().gpus(0).kernels(), "");

  shared.loads.open();
  EXPECT_TRUE(proves(job.result(), window_post(1)));
  EXPECT_EQ(status().gpus(0).kernels(), "affine,tensor");
}

TEST_F(Protocol, StatusAndMetricsFollowAJob) {
  shared.remember = false;  // so that the steps take their true time
  start();
  shared.steps.close();
  const std::string job = submit(window_post(1)).job_id();
  ASSERT_TRUE(shared.steps.reached());

  const pb::GetStatusResponse during = status();
  ASSERT_EQ(during.gpus_size(), 1);
  EXPECT_EQ(during.gpus(0).current_job_id(), job);
  EXPECT_EQ(during.gpus(0).current_proof_kind(), "window-post");
  ASSERT_EQ(during.loaded_srs_size(), 1);
  EXPECT_EQ(during.loaded_srs(0).circuit_id(), "wpost-2k");
  EXPECT_EQ(during.loaded_srs(0).ref_count(), 1);
  ASSERT_EQ(during.queues_size(), 4);
  EXPECT_EQ(during.queues(0).proof_kind(), "porep-c2");
  EXPECT_EQ(during.queues(2).in_progress(), 1);
  EXPECT_GT(during.pinned_memory_bytes(), during.loaded_srs(0).size_bytes());
  EXPECT_EQ(metric("cuzk_running_jobs"), 1);
  EXPECT_EQ(metric("cuzk_queue_depth"), 0);
  EXPECT_EQ(metric("cuzk_gpu_workers"), 1);

  shared.steps.open();
  const Result result = await(job);
  EXPECT_EQ(status().total_proofs_completed(), 1);
  EXPECT_EQ(metric("cuzk_proofs_completed_total"), 1);
  EXPECT_EQ(metric("cuzk_proofs_completed", R"(proof_kind="window_post")"), 1);
  EXPECT_EQ(metric("cuzk_proofs_completed", R"(proof_kind="porep_c2")"), 0);
  EXPECT_EQ(metric("cuzk_proofs_failed_total"), 0);

  // The reply and the metrics come from one record.
  EXPECT_GT(result.gpu_compute_ms(), 0);
  EXPECT_NEAR(metric("filprove_lane_busy_seconds_total") * 1e3, double(result.gpu_compute_ms()), 1);
  EXPECT_GE(metric("filprove_card_busy_seconds_total") * 1e3 + 1, double(result.gpu_compute_ms()));
  EXPECT_NEAR(metric("cuzk_proof_duration_seconds_sum") * 1e3, double(result.total_ms()), 1);
  EXPECT_GT(metric("cuzk_uptime_seconds"), 0);
}

TEST_F(Protocol, KeysArePreloadedAndEvicted) {
  start();
  pb::PreloadSrsRequest preload;
  preload.set_circuit_id("wpost-2k");
  pb::EvictSrsRequest evict;
  evict.set_circuit_id("wpost-2k");
  EXPECT_FALSE(client.call<pb::EvictSrsResponse>("EvictSRS", evict).was_loaded());
  EXPECT_FALSE(client.call<pb::PreloadSrsResponse>("PreloadSRS", preload).already_loaded());
  EXPECT_TRUE(client.call<pb::PreloadSrsResponse>("PreloadSRS", preload).already_loaded());

  const uint64_t size = status().loaded_srs(0).size_bytes();
  const auto evicted = client.call<pb::EvictSrsResponse>("EvictSRS", evict);
  EXPECT_TRUE(evicted.was_loaded());
  EXPECT_EQ(evicted.freed_bytes(), size);
  EXPECT_EQ(shared.events(), (std::vector<std::string>{"load", "free"}));

  pb::PreloadSrsResponse ignored;
  preload.set_circuit_id("winning-2k");
  EXPECT_EQ(client.try_call("PreloadSRS", preload, ignored).code, Code::failed_precondition);
  preload.set_circuit_id("wpost-3k");
  EXPECT_EQ(client.try_call("PreloadSRS", preload, ignored).code, Code::invalid_argument);
}

}  // namespace
}  // namespace filprove::server
