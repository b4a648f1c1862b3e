#include "storage/sector_policy.hpp"

#include <algorithm>
#include <tuple>

namespace filprove::storage::sector_policy {
namespace {

constexpr unsigned kWrongProofsOfABadCopy = 2, kStrikesOfABadCopy = 16, kMostFailures = 64, kMostLastTries = 4;

// In read timeouts.
constexpr int kWaitForABadCopy = 5, kLongestWait = 6, kLongestTimeout = 4;

Time last_resort_at(const Rules& rules, const Deadline& deadline, bool can_save_others) {
  return deadline.first_call + (can_save_others ? rules.last_resort : rules.if_nothing_reads);
}

bool has_a_working_source(const Deadline& deadline) {
  return std::ranges::any_of(deadline.sources,
                             [](const Source& source) { return source.has_served && !source.failing_since; });
}

// What the rules make of each copy, at one moment.
class Judge {
 public:
  Judge(const Rules& rules, const Deadline& deadline, const Call& call, Time now)
      : rules_(rules), deadline_(deadline), call_(call) {
    const bool can_save_others = has_a_working_source(deadline) || std::ranges::any_of(call.sectors, &Sector::is_read);
    time_left_ = last_resort_at(rules, deadline, can_save_others) - now;
  }

  bool is_last_resort() const { return time_left_ <= Duration(); }

  bool is_bad(const Copy& copy) const {
    if (copy.wrong_proofs >= kWrongProofsOfABadCopy) return true;
    const Source& source = source_of(copy);
    const bool has_enough_strikes =
        copy.strikes >= kStrikesOfABadCopy || copy.waited_in_strikes >= kWaitForABadCopy * rules_.read_timeout;
    return has_enough_strikes && copy.lapses_of_source == source.lapses && source.good_read_began >= copy.last_failure;
  }

  bool is_lost(const Copy& copy) const {
    if (is_given_up(source_of(copy))) {
      return !is_last_resort() || tries(copy) != 0 || source_of(copy).failed_last_tries >= kMostLastTries;
    }
    if (is_last_resort() && copy.waited >= rules_.read_timeout) return true;
    const bool is_spent = copy.failures >= kMostFailures || copy.waited >= kLongestWait * rules_.read_timeout;
    return is_spent && !needs_control(copy);
  }

  // The copy that has failed least, and of those one on a source that is not failing. Empty if none is left.
  std::optional<Read> next_read(size_t index) const {
    const std::vector<Copy>& copies = call_.sectors[index].copies;
    const auto rank = [&](size_t i) {
      return std::tuple(tries(copies[i]), has_failed(index, copies[i]), is_failing(copies[i]));
    };
    std::optional<size_t> best;
    for (size_t i = 0; i < copies.size(); ++i) {
      if (!is_bad(copies[i]) && !is_lost(copies[i]) && (!best || rank(i) < rank(*best))) best = i;
    }
    if (!best) return {};
    const Copy& copy = copies[*best];
    if (is_given_up(source_of(copy))) {
      return Read{index, *best, false, true, std::min(rules_.retry_for, rules_.read_timeout)};
    }
    return Read{index, *best, needs_control(copy), false, timeout(copy)};
  }

  // One control for each source comes first. Reads that may hang come last, and the sources take turns, so that one
  // wave of readers tries as many of them as it can.
  void arrange(std::vector<Read>& reads) const {
    std::vector<std::pair<std::tuple<bool, bool, bool, size_t>, Read>> ranked;
    ranked.reserve(reads.size());
    std::vector<size_t> turns(deadline_.sources.size()), controls(turns.size());
    for (const Read& read : reads) {
      const Copy& copy = copy_of(read);
      if (read.is_control && controls[copy.source]++ != 0) continue;
      ranked.push_back(
          {{!read.is_control, has_failed(read.sector, copy), is_failing(copy), turns[copy.source]++}, read});
    }
    std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
    reads.clear();
    for (const auto& [rank, read] : ranked) reads.push_back(read);
  }

  bool is_repeat(const Read& read) const { return !read.is_control && tries(copy_of(read)) != 0; }

 private:
  static unsigned tries(const Copy& copy) { return copy.failures + copy.wrong_proofs; }
  const Copy& copy_of(const Read& read) const { return call_.sectors[read.sector].copies[read.copy]; }
  const Source& source_of(const Copy& copy) const { return deadline_.sources[copy.source]; }
  bool is_failing(const Copy& copy) const { return source_of(copy).failing_since.has_value(); }
  bool has_failed(size_t sector, const Copy& copy) const {
    return source_of(copy).failed.contains(call_.sectors[sector].number);
  }

  // For this call. If only bad sectors are left on a source, all its reads fail, and so a control must have failed too.
  bool is_given_up(const Source& source) const {
    if (!source.failing_since) return false;
    if (source.last_failure - std::max(*source.failing_since, call_.began) < rules_.retry_for) return false;
    if (is_last_resort()) return source.last_failure - *source.failing_since >= rules_.last_retry_for;
    return !source.has_served || source.last_failed_control > source.good_read_ended;
  }

  bool needs_control(const Copy& copy) const {
    const Source& source = source_of(copy);
    return copy.failures != 0 && source.has_served &&
           std::max(source.good_read_began, source.last_failed_control) < copy.last_failure;
  }

  // Slow storage is sound, so it gets more time. That must not put off the last resort.
  Duration timeout(const Copy& copy) const {
    const Duration first = rules_.read_timeout, own = needs_control(copy) ? first : first + copy.waited;
    const Duration wanted = std::max(own, 2 * source_of(copy).longest_timeout);
    return std::max(first, std::min({wanted, kLongestTimeout * first, time_left_}));
  }

  const Rules& rules_;
  const Deadline& deadline_;
  const Call& call_;
  Duration time_left_;
};

void note_failure_of_source(const Rules& rules, Deadline& deadline, Source& source, const Read& read,
                            const Reply& reply) {
  const Time since = std::max(reply.began, source.good_read_ended);
  source.failing_since = std::min(source.failing_since.value_or(since), since);
  source.last_failure = reply.ended;
  if (read.is_control) source.last_failed_control = reply.ended;
  if (read.is_last_try) ++source.failed_last_tries;
  if (read.is_control || reply.outcome == Outcome::unreachable) ++source.lapses;

  if (source.good_read_ended > reply.began) return;
  const bool has_timed_out = reply.outcome == Outcome::timed_out;
  if (has_timed_out) source.longest_timeout = std::max(source.longest_timeout, read.timeout);
  if (has_timed_out || reply.ended - reply.began >= rules.slow_failure) deadline.last_stall = reply.ended;
}

void note_failure_of_copy(const Rules& rules, const Source& source, Copy& copy, const Reply& reply) {
  if (copy.lapses_of_source != source.lapses || source.good_read_began < copy.last_failure) {
    copy.strikes = 0;
    copy.waited_in_strikes = {};
    copy.lapses_of_source = source.lapses;
  }
  ++copy.failures;
  copy.waited += reply.ended - reply.began;
  copy.last_failure = reply.ended;
  if (reply.outcome == Outcome::unreachable) return;
  if (reply.outcome == Outcome::timed_out && !rules.timeouts_are_evidence) return;
  ++copy.strikes;
  copy.waited_in_strikes += reply.ended - reply.began;
}

}  // namespace

Step decide(const Rules& rules, const Deadline& deadline, const Call& call, Time now) {
  const Judge judge(rules, deadline, call, now);
  // One call's error voids those beside it, so they do not each wait for storage that hangs.
  const bool is_in_vain =
      deadline.last_error > call.began && deadline.has_stalled_since(call.began) && !judge.is_last_resort();
  Step step;
  for (size_t i = 0; i < call.sectors.size(); ++i) {
    if (call.sectors[i].is_read) continue;
    if (const std::optional<Read> read = is_in_vain ? std::nullopt : judge.next_read(i)) {
      step.reads.push_back(*read);
      continue;
    }
    const bool is_bad =
        std::ranges::all_of(call.sectors[i].copies, [&](const Copy& copy) { return judge.is_bad(copy); });
    (is_bad ? step.bad : step.unreadable).push_back(i);
  }

  if (!step.unreadable.empty() && !judge.is_last_resort()) {
    step.action = Step::Action::fail;
    step.reads.clear();
  } else if (step.reads.empty()) {
    step.action = step.bad.empty() && step.unreadable.empty() ? Step::Action::prove : Step::Action::skip;
  } else {
    judge.arrange(step.reads);
    if (std::ranges::any_of(step.reads, [&](const Read& read) { return judge.is_repeat(read); }))
      step.pause = rules.pause;
  }
  return step;
}

void note_reply(const Rules& rules, Deadline& deadline, Call& call, const Read& read, const Reply& reply) {
  Sector& sector = call.sectors[read.sector];
  Copy& copy = sector.copies[read.copy];
  Source& source = deadline.sources[copy.source];
  if (reply.outcome == Outcome::good) {
    source.has_served = true;
    source.good_read_began = std::max(source.good_read_began, reply.began);
    source.good_read_ended = reply.ended;
    source.failing_since.reset();
    source.failed_last_tries = 0;
    if (read.is_control) return;
    if (copy.failures != 0) ++source.lapses;
    sector.is_read = true;
  } else if (reply.outcome == Outcome::wrong && !read.is_control) {
    ++copy.wrong_proofs;
  } else {
    note_failure_of_source(rules, deadline, source, read, reply);
    if (read.is_control) return;
    note_failure_of_copy(rules, source, copy, reply);
    source.failed.insert(sector.number);
  }
}

// The prover withdraws once, for long enough that the next try finds it away, and is back for the last resort.
void note_error(const Rules& rules, Deadline& deadline, Time call_began, Time now) {
  if (deadline.last_error) deadline.longest_gap = std::max(deadline.longest_gap, call_began - *deadline.last_error);
  deadline.last_error = now;
  deadline.first_error = deadline.first_error.value_or(now);
  if (deadline.withdrawn_until || now - *deadline.first_error < rules.withdraw_after) return;
  const Time back_by = last_resort_at(rules, deadline, has_a_working_source(deadline));
  const Time wanted = now + std::max(rules.withdraw_for, deadline.longest_gap * 3 / 2);
  deadline.withdrawn_until = now < back_by ? std::min(wanted, back_by) : wanted;
}

}  // namespace filprove::storage::sector_policy
