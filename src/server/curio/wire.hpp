// Between the messages of proving.proto and filprove's own types.
#pragma once

#include <proving.pb.h>

#include <string>

#include "filecoin/engine.hpp"
#include "filecoin/request.hpp"
#include "service/failure_class.hpp"
#include "service/status.hpp"

namespace filprove::server {

namespace pb = cuzk::v1;

// These fail with Fault::usage for a number that the protocol does not define.
filecoin::Request request_from(const pb::SubmitProofRequest& message);
engine::Priority priority_from(const pb::SubmitProofRequest& message);

// With the kind's default priority.
pb::SubmitProofRequest to_message(const filecoin::Request& request, const std::string& label);

pb::AwaitProofResponse to_message(const filecoin::Outcome& outcome, const std::string& job_id);

pb::GetStatusResponse to_message(const service::Status& status);

// Of a job that did not complete. Empty if it failed in a daemon that does not tell.
std::optional<service::FailureClass> failure_class(const pb::AwaitProofResponse& result);

}  // namespace filprove::server
