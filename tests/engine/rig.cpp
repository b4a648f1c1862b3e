#include "rig.hpp"

#include "cpu/backend.hpp"
#include "filecoin/synthetic.hpp"
#include "groth16/key_file.hpp"
#include "groth16/test_key.hpp"
#include "groth16/verifier.hpp"
#include "support/expect.hpp"

namespace filprove::engine {
namespace {

using TaskPtr = std::shared_ptr<const filecoin::Task>;

ThreadPool& pool() {
  static ThreadPool instance(2);
  return instance;
}

class LongTask final : public filecoin::Task {
 public:
  LongTask(std::vector<TaskPtr> parts, std::optional<size_t> damaged)
      : Task(joint(parts)), parts_(std::move(parts)), damaged_(damaged) {}

 private:
  static filecoin::Statement joint(const std::vector<TaskPtr>& parts) {
    filecoin::Statement statement = parts.front()->statement();
    statement.sectors.clear();
    for (const TaskPtr& part : parts) {
      for (const filecoin::SealedSector& sector : part->statement().sectors) statement.sectors.push_back(sector);
    }
    return statement;
  }

  void assign(size_t partition, r1cs::Witness& witness, ThreadPool& threads,
              const r1cs::FinalRange& report) const override {
    if (partition == damaged_) fail(Fault::input, "partition {} is damaged", partition);
    parts_[partition]->witness(0, witness, threads, report);
  }

  std::vector<TaskPtr> parts_;
  std::optional<size_t> damaged_;
};

bool is_witnessed(const filecoin::JobStatus& job) {
  return !job.partitions.empty() && std::ranges::count(job.partitions, PartitionState::waiting) == 0;
}

}  // namespace

const KeyFolder& key_folder() {
  static const test::TempDir dir;
  static const KeyFolder folder = [] {
    KeyFolder made{dir.path(), TestKeys::allow};
    const auto backend = cpu::make_backend(pool());
    for (const CircuitId id : {kWindow, kWinning}) {
      const groth16::TestKey key(filecoin::circuit(id), *backend, pool());
      groth16::KeyOutput(made.params_path(id), *filecoin::circuit(id)).write(key.verifying_key(), key, pool(), {});
    }
    return made;
  }();
  return folder;
}

RequestPtr request_for(CircuitId circuit, uint64_t seed) {
  return std::make_shared<filecoin::Request>(filecoin::synthetic_request(circuit, {.seed = seed}, pool()));
}

// A WindowPoSt has no use for `sector`.
RequestPtr long_request(size_t partitions) {
  return std::make_shared<filecoin::Request>(filecoin::Request{.kind = kWindow.kind, .sector = partitions});
}

uint64_t witness_bytes(CircuitId circuit) { return r1cs::Witness::bytes(*filecoin::circuit(circuit)->wide()); }

uint64_t key_bytes(CircuitId circuit) {
  return cpu::make_backend(pool())
      ->plan(*filecoin::circuit(circuit), 1, {.host_bytes = kTiB, .with_b1 = false})
      .host_bytes;
}

Rig::Rig() : options{.keys = key_folder()} {
  options.memory_budget = 4 * kGiB;
  shared.remember = second.remember = urgent.remember = true;
  options.decode = [this](const filecoin::Request& request, ThreadPool&) {
    if (request.kind != kWinning.kind) decoding.pass();
    return decode(request);
  };
}

Rig::~Rig() {
  for (test::Controls* controls : {&shared, &second, &urgent}) controls->open_all();
  decoding.open();
  engine.reset();
}

TaskPtr Rig::decode(const filecoin::Request& request) const {
  if (request.kind != kWindow.kind || !request.vanilla.empty()) return filecoin::decode(request, pool());
  std::vector<TaskPtr> parts;
  for (uint32_t k = 0; k < request.sector; ++k) {
    parts.push_back(filecoin::decode(filecoin::synthetic_request(kWindow, {.partition_index = k}, pool()), pool()));
  }
  return std::make_shared<LongTask>(parts, damaged_partition);
}

void Rig::start() { start(test::gated_hardware(shared, urgent)); }

void Rig::start(machine::Hardware hardware) {
  engine.reset();
  outcomes_.clear();
  engine.emplace(options, std::move(hardware));
}

void Rig::start_two_lanes() {
  machine::Hardware hardware = test::gated_hardware(shared, urgent);
  test::put_behind_gates(hardware.lanes.emplace_back(machine::Device{"other", 1, cpu::make_backend(*hardware.pool)}),
                         second);
  start(std::move(hardware));
}

filecoin::Completion Rig::record() {
  return [this](const filecoin::Outcome& outcome) {
    const std::scoped_lock lock(mutex_);
    EXPECT_TRUE(outcomes_.emplace(outcome.id, outcome).second) << "job " << outcome.id << " ended twice";
  };
}

JobId Rig::submit(const RequestPtr& request, Priority priority) {
  return submit(request, filecoin::JobOptions{priority});
}

JobId Rig::submit(const RequestPtr& request, const filecoin::JobOptions& job_options) {
  const JobId job = engine->submit(request, job_options, record());
  requests_[job] = request;
  return job;
}

JobId Rig::preload(CircuitId circuit, Displace displace) { return engine->preload(circuit, displace, record()); }

JobId Rig::submit_ready(const RequestPtr& request, Priority priority) {
  const JobId id = submit(request, priority);
  EXPECT_TRUE(eventually([&] {
    const auto is_it = [&](const filecoin::JobStatus& job) { return job.id == id && is_witnessed(job); };
    return std::ranges::any_of(engine->status().jobs, is_it) || has_ended(id);
  }));
  return id;
}

bool Rig::has_ended(JobId job) {
  const std::scoped_lock lock(mutex_);
  return outcomes_.contains(job);
}

filecoin::Outcome Rig::outcome(JobId job) {
  if (!eventually([&] { return has_ended(job); })) fail(Fault::internal, "job {} hangs", job);
  const std::scoped_lock lock(mutex_);
  return outcomes_.at(job);
}

testing::AssertionResult Rig::proves(JobId job) {
  const filecoin::Outcome ended = outcome(job);
  if (ended.failure) return testing::AssertionFailure() << ended.failure->message;
  const TaskPtr task = decode(*requests_.at(job));
  if (ended.proof.size() != task->partitions() * groth16::kProofBytes) {
    return testing::AssertionFailure() << "the proof has " << ended.proof.size() << " bytes";
  }
  const groth16::VerifyingKey key = key_folder().verifying_key(task->circuit_id());
  for (size_t k = 0; k < task->partitions(); ++k) {
    const groth16::ProofView proof(&ended.proof[k * groth16::kProofBytes], groth16::kProofBytes);
    if (groth16::verify(key, task->public_inputs(k), proof) != groth16::Verdict::valid) {
      return testing::AssertionFailure() << "partition " << k << " is invalid";
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Rig::fails(JobId job, Fault fault, Stage stage,
                                    std::initializer_list<std::string_view> words) {
  const filecoin::Outcome ended = outcome(job);
  if (!ended.failure || !ended.proof.empty()) return testing::AssertionFailure() << "it has a proof";
  if (ended.failure->stage != stage) {
    return testing::AssertionFailure() << "it failed in " << name(ended.failure->stage) << ": "
                                       << ended.failure->message;
  }
  return test::fails([&] { throw Error(ended.failure->fault, ended.failure->message); }, fault, words);
}

std::vector<JobId> Rig::in_lane_order(std::vector<JobId> jobs) {
  std::ranges::sort(jobs, {}, [this](JobId job) {
    Clock::time_point last;
    for (const Span& span : outcome(job).timings.spans) {
      if (span.stage == Stage::quotient || span.stage == Stage::sums) last = std::max(last, span.start);
    }
    return last;
  });
  return jobs;
}

std::vector<std::string> Rig::loaded_keys() {
  std::vector<std::string> keys;
  for (const filecoin::KeyStatus& key : engine->status().keys) {
    if (key.loaded) keys.push_back(key.circuit.name() + " on " + key.lane);
  }
  return keys;
}

size_t Rig::jobs_with_witnesses() { return std::ranges::count_if(engine->status().jobs, is_witnessed); }

}  // namespace filprove::engine
