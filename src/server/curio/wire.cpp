#include "server/curio/wire.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/log.hpp"

namespace filprove::server {
namespace {

using engine::Stage;
using filecoin::Kind;

Bytes bytes_of(std::string_view text) {
  const ByteView bytes = as_bytes(text);
  return {bytes.begin(), bytes.end()};
}

Kind kind_from(const pb::SubmitProofRequest& message) {
  const int number = message.proof_kind();
  if (number < 1 || number > int(filecoin::kKinds.size())) {
    fail(Fault::usage, "proof_kind is {}, but must be from 1 to {}", number, filecoin::kKinds.size());
  }
  return filecoin::kKinds[number - 1];
}

uint64_t whole_milliseconds(double seconds) { return std::llround(seconds * 1e3); }

}  // namespace

// The wire cannot tell a zero from an unset field. Type 0 is a 2 KiB type, so a size says all that it would; and for
// sector 0, the C1 output's wrapper does.
filecoin::Request request_from(const pb::SubmitProofRequest& message) {
  filecoin::Request request{
      .kind = kind_from(message),
      .sector_size = message.sector_size(),
      .miner = message.miner_id(),
      .randomness = bytes_of(message.randomness()),
      .partition_index = message.partition_index(),
      .comm_r_old = bytes_of(message.comm_r_old()),
      .comm_r_new = bytes_of(message.comm_r_new()),
      .comm_d_new = bytes_of(message.comm_d_new()),
      .unaggregated = message.unaggregated(),
  };
  if (message.registered_proof() != 0 || message.sector_size() == 0) request.proof_type = message.registered_proof();
  if (message.sector_number() != 0) request.sector = message.sector_number();

  if (!message.vanilla_proof().empty() && (request.kind == Kind::porep || message.vanilla_proofs().empty())) {
    request.vanilla.push_back(bytes_of(message.vanilla_proof()));
  } else {
    for (const std::string& proof : message.vanilla_proofs()) request.vanilla.push_back(bytes_of(proof));
  }
  return request;
}

engine::Priority priority_from(const pb::SubmitProofRequest& message) {
  const int number = message.priority();
  if (!pb::Priority_IsValid(number)) fail(Fault::usage, "priority is {}, but must be from 0 to 4", number);
  return number == 0 ? filecoin::default_priority(kind_from(message)) : engine::Priority(number - 1);
}

pb::SubmitProofRequest to_message(const filecoin::Request& request, const std::string& label) {
  pb::SubmitProofRequest message;
  message.set_request_id(label);
  message.set_proof_kind(pb::ProofKind(int(request.kind) + 1));
  message.set_sector_size(request.sector_size);
  message.set_registered_proof(request.proof_type.value_or(0));
  message.set_sector_number(request.sector.value_or(0));
  message.set_miner_id(request.miner);
  message.set_randomness(as_text(request.randomness));
  message.set_partition_index(request.partition_index);
  message.set_comm_r_old(as_text(request.comm_r_old));
  message.set_comm_r_new(as_text(request.comm_r_new));
  message.set_comm_d_new(as_text(request.comm_d_new));
  message.set_unaggregated(request.unaggregated);
  if (request.kind == Kind::porep && request.vanilla.size() == 1) {
    message.set_vanilla_proof(as_text(request.vanilla[0]));
  } else {
    for (const Bytes& proof : request.vanilla) message.add_vanilla_proofs(as_text(proof));
  }
  return message;
}

pb::AwaitProofResponse to_message(const filecoin::Outcome& outcome, const std::string& job_id) {
  using Response = pb::AwaitProofResponse;
  Response message;
  message.set_job_id(job_id);
  if (outcome.failure) {
    const service::FailureClass its_class = service::classify(outcome.failure->fault);
    message.set_status(its_class == service::FailureClass::cancelled ? Response::CANCELLED : Response::FAILED);
    message.set_failure_class(Response::FailureClass(int(its_class) + 1));
    message.set_error_message(log::escape(outcome.failure->message));  // Go drops a reply that is not UTF-8
  } else {
    message.set_status(Response::COMPLETED);
    message.set_proof(as_text(outcome.proof));
  }

  const engine::Timings& timings = outcome.timings;
  message.set_queue_wait_ms(whole_milliseconds(timings.waiting_seconds()));
  message.set_srs_load_ms(whole_milliseconds(timings.seconds(Stage::key)));
  message.set_synthesis_ms(whole_milliseconds(timings.seconds(Stage::decode) + timings.seconds(Stage::witness)));
  message.set_gpu_compute_ms(whole_milliseconds(timings.seconds(Stage::quotient) + timings.seconds(Stage::sums)));
  message.set_total_ms(whole_milliseconds(timings.total_seconds()));
  return message;
}

std::optional<service::FailureClass> failure_class(const pb::AwaitProofResponse& result) {
  if (result.status() == pb::AwaitProofResponse::CANCELLED) return service::FailureClass::cancelled;
  const int number = result.failure_class();
  if (number == 0 || !pb::AwaitProofResponse::FailureClass_IsValid(number)) return {};
  return service::FailureClass(number - 1);
}

}  // namespace filprove::server
