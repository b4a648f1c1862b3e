#include "server/lotus/methods.hpp"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <ranges>

#include "base/log.hpp"
#include "base/pause.hpp"
#include "filecoin/scheme.hpp"
#include "server/lotus/hand_over.hpp"
#include "service/prove_and_wait.hpp"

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

Vanillas read(Kind kind, const PostCall& call, PathCheck paths, Miner& miner, service::Journal& journal,
              const std::stop_token& stop) {
  const absl::Cleanup ends_the_read = [&, began = journal.begin_post_read()] { journal.end_post_read(began); };
  try {
    Vanillas vanillas =
        miner.sectors().read(miner.info(), call, filecoin::resolve_type(kind, call.proof_type, 0).circuit, paths, stop);
    for (const auto& [sector, why] : vanillas.bad) {
      log::warn("sector {} of f0{} is skipped: {}", sector, call.miner, why);
    }
    journal.count(&service::Totals::skipped_sectors, vanillas.bad.size());
    return vanillas;
  } catch (const std::exception&) {
    if (!stop.stop_requested()) journal.count(&service::Totals::failed_reads);
    throw;
  }
}

// A miner sends all partitions of a message at once, and one error voids them all.
Bytes prove_when_there_is_room(service::Service& service, const service::Drain::Ticket& ticket,
                               const service::Submission& submission, const std::stop_token& stop) {
  while (true) {
    try {
      return prove_and_wait(service, ticket, submission, stop);
    } catch (const service::NotAdmitted&) {
      if (!pause_for(std::chrono::seconds(2), stop)) throw;
    }
  }
}

std::string prove_post(Kind kind, const PostCall& call, PathCheck paths, Miner& miner, service::Service& service,
                       const service::Drain::Ticket& ticket, const std::stop_token& stop) {
  const Clock::time_point began = Clock::now();
  Vanillas vanillas = read(kind, call, paths, miner, service.journal(), stop);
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
    const auto submission = service::Submission::of(std::move(request), label, miner.info().url);
    return post_json(kind, call.proof_type, prove_when_there_is_room(service, ticket, submission, stop));
  } catch (const Error& error) {
    if (error.fault() != Fault::input || paths == PathCheck::hash) throw;
  }
  return prove_post(kind, call, PathCheck::hash, miner, service, ticket, stop);
}

// A call that makes no sense would fail at any worker.
std::string answer_post(Kind kind, const PostCall& call, const Route& route, Miner& miner, const Miner::Shared& shared,
                        const service::Drain::Ticket& ticket, const std::stop_token& stop) {
  const Clock::time_point began = Clock::now();
  HandOver hand_over(kind, miner.info(), route.session, shared.settings);
  try {
    const PathCheck paths = kind == Kind::window_post ? PathCheck::skip : PathCheck::hash;
    return prove_post(kind, call, paths, miner, shared.service, ticket, stop);
  } catch (const std::exception& failure) {
    if (stop.stop_requested() || service::classify(failure) == service::FailureClass::input) throw;
    if (kind == Kind::window_post) miner.sectors().note_error(call, began);
    if (hand_over.is_safe_and_of_use(stop)) throw TryAnotherWorker(failure.what());
    throw;
  }
}

}  // namespace

std::string perform(const Call& call, const Route& route, Miner& miner, const Miner::Shared& shared,
                    const service::Drain::Ticket& ticket, const std::stop_token& stop) {
  const std::string& method = call.method();
  if (method == "Version") return version_json();
  if (method == "Session") return text_json(miner.session(route));
  if (method == "TaskTypes") return task_types_json(miner.tasks(route.role));
  if (method == "Info") return info_json(cards_of(*shared.service.readiness()), shared.settings.max_concurrent);

  const std::optional<Kind> kind = call.kind();
  if (!kind) fail(Fault::usage, "filprove has no method {:?}: it only proves", method);
  if (!service::is_post(*kind)) return call_id_json(shared.backlog.accept(call, miner.info().url, stop));
  miner.begin_post(route.role);
  const absl::Cleanup ends_it = [&] { miner.end_post(route.role); };
  return answer_post(*kind, call.post(), route, miner, shared, ticket, stop);
}

}  // namespace filprove::server::lotus
