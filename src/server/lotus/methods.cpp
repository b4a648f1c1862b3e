#include "server/lotus/methods.hpp"

#include <fmt/format.h>

#include <ranges>

#include "base/log.hpp"
#include "filecoin/scheme.hpp"
#include "server/lotus/hand_over.hpp"
#include "server/lotus/waiter.hpp"

namespace filprove::server::lotus {
namespace {

using filecoin::Kind;

std::vector<std::string> cards_of(const service::Readiness& readiness) {
  std::vector<std::string> cards;
  for (const service::Card& card : readiness.cards) {
    if (!card.identity.empty() && card.why_retired.empty()) cards.push_back(card.device);
  }
  return cards;
}

Vanillas read(Kind kind, const PostCall& call, Care care, Miner& miner, service::Metrics& metrics,
              const std::stop_token& stop) {
  try {
    Vanillas vanillas =
        miner.sectors().read(miner.info(), call, filecoin::resolve_type(kind, call.proof_type, 0).circuit, care, stop);
    for (const auto& [sector, why] : vanillas.bad) {
      log::warn("sector {} of f0{} is skipped: {}", sector, call.miner, why);
    }
    metrics.count_skipped_sectors(vanillas.bad.size());
    return vanillas;
  } catch (const std::exception&) {
    if (!stop.stop_requested()) metrics.count_failed_read();
    throw;
  }
}

std::string prove_post(Kind kind, const PostCall& call, Care care, Miner& miner, service::Service& service,
                       const service::Drain::Ticket& ticket, const std::stop_token& stop) {
  const Clock::time_point began = Clock::now();
  Vanillas vanillas = read(kind, call, care, miner, service.metrics(), stop);
  const std::string label =
      kind == Kind::window_post ? fmt::format("lotus-window-{}", call.partition) : "lotus-winning";
  log::info("request={:?} peer={} has read {} of {} sectors in {:.2f} s", label, miner.info().url,
            call.sectors.size() - vanillas.bad.size(), call.sectors.size(), seconds_between(began, Clock::now()));

  // The miner discards every proof of a message in which a sector is skipped, so none is made.
  if (const auto skipped = std::views::keys(vanillas.bad); !skipped.empty()) {
    return skipped_json(call.miner, {skipped.begin(), skipped.end()});
  }
  filecoin::Request request{.kind = kind,
                            .proof_type = call.proof_type,
                            .miner = call.miner,
                            .vanilla = std::move(vanillas.proofs),
                            .randomness = call.randomness,
                            .partition_index = call.partition};
  try {
    return post_json(kind, call.proof_type,
                     prove_and_wait(service, ticket, std::move(request), label, miner.info().url, stop));
  } catch (const Error& error) {
    if (error.fault() != Fault::input || care == Care::thorough) throw;
  }
  return prove_post(kind, call, Care::thorough, miner, service, ticket, stop);
}

// A call that makes no sense would fail at any worker.
std::string answer_post(Kind kind, const PostCall& call, const Route& route, Miner& miner,
                        const Miner::Surroundings& around, const service::Drain::Ticket& ticket,
                        const std::stop_token& stop) {
  const Clock::time_point began = Clock::now();
  HandOver hand_over(kind, miner.info(), route.session, around.settings);
  try {
    const Care care = kind == Kind::window_post ? Care::quick : Care::thorough;
    return prove_post(kind, call, care, miner, around.service, ticket, stop);
  } catch (const std::exception& failure) {
    const auto* const error = dynamic_cast<const Error*>(&failure);
    const Fault fault = error != nullptr ? error->fault() : Fault::internal;
    if (stop.stop_requested() || fault == Fault::input || fault == Fault::usage) throw;
    if (kind == Kind::window_post) miner.sectors().note_error(call, began);
    if (hand_over.is_safe_and_of_use(stop)) throw TryAnotherWorker(failure.what());
    throw;
  }
}

}  // namespace

std::string perform(const Call& call, const Route& route, Miner& miner, const Miner::Surroundings& around,
                    const service::Drain::Ticket& ticket, const std::stop_token& stop) {
  const std::string& method = call.method();
  if (method == "Version") return version_json();
  if (method == "Session") return text_json(miner.session(route));
  if (method == "TaskTypes") return task_types_json(miner.tasks(route.role));
  if (method == "Info") return info_json(cards_of(*around.service.readiness()), around.settings.max_concurrent);

  const std::optional<Kind> kind = call.kind();
  if (!kind) fail(Fault::usage, "filprove has no method {:?}: it only proves", method);
  if (!service::is_post(*kind)) return call_id_json(around.backlog.accept(call, miner.info().url, stop));
  const std::shared_ptr<void> under_way = miner.note_post(route.role);
  return answer_post(*kind, call.post(), route, miner, around, ticket, stop);
}

}  // namespace filprove::server::lotus
