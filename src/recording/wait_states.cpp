#include "recording/wait_states.hpp"

#include <algorithm>

namespace starling::recording {
namespace {

bool moves_messages(std::string_view procedure) {
  constexpr std::array<std::string_view, 7> parts{"Send", "send", "Recv", "recv", "Wait", "Test", "Start"};
  return std::ranges::any_of(parts, [&](std::string_view part) { return procedure.find(part) != procedure.npos; });
}

/// One rank at one instant.
struct Position {
  int rank = Sample::unknown_partner;
  const Recording* recording = nullptr;
  const Sample* sample = nullptr;  ///< Null if the rank has none for the instant.

  [[nodiscard]] bool has_partner() const {
    return sample && sample->awaiting() && sample->partner != Sample::unknown_partner;
  }
  [[nodiscard]] std::string_view procedure() const { return recording->site(sample->site).procedure.view(); }
};

/// The chains of one instant. Each rank's cause is found once.
class Chains {
 public:
  Chains(const Recordings& recordings, Nanoseconds instant) : recordings_(recordings), instant_(instant) {}

  [[nodiscard]] Position position_of(int rank) const {
    const auto found = recordings_.find(rank);
    if (found == recordings_.end()) return {.rank = rank};
    const SampleLog& log = found->second.header.samples;
    const Nanoseconds index = (instant_ - log.first()) / log.interval();
    const bool sampled = index >= 0 && index < std::ssize(log.samples());
    return {rank, &found->second, sampled ? &log.samples()[index] : nullptr};
  }

  /// Returns the late rank that this one waits for, or else the rank itself.
  Position cause_of(int rank) {
    // Until a rank's cause is known it is its own, which is where a chain that runs in a circle ends.
    std::vector<Position> chain;
    Position cause = position_of(rank);
    while (cause.has_partner()) {
      const auto [known, is_new] = causes_.try_emplace(cause.rank, cause);
      if (!is_new) {
        cause = known->second;
        break;
      }
      chain.push_back(cause);
      cause = position_of(cause.sample->partner);
    }
    while (!chain.empty()) {
      const Position waiter = chain.back();
      chain.pop_back();
      if (is_deadlocked(waiter) && is_deadlocked(cause)) {
        if (cause.rank == waiter.rank) cause = position_of(waiter.sample->partner);
      } else if (works_for(waiter, cause)) {
        cause = waiter;
      }
      causes_[waiter.rank] = cause;
    }
    return cause;
  }

 private:
  /// Whether the rank is idle in a call that never returned. Other circles only mean that a message is on its way.
  [[nodiscard]] bool is_deadlocked(const Position& position) const {
    if (!position.has_partner()) return false;
    const Header& header = position.recording->header;
    return header.current.awaiting() && instant_ >= header.entered + header.sample_offset;
  }

  static bool works_for(const Position& waiter, const Position& cause) {
    if (!cause.sample || !cause.sample->in_call()) return false;
    if (cause.rank == waiter.rank) return true;
    if (cause.sample->awaiting() && !cause.has_partner()) return false;
    if (waiter.sample->activity == Sample::Activity::awaiting_rank) return cause.procedure() == waiter.procedure();
    return cause.rank == waiter.sample->partner && moves_messages(cause.procedure());
  }

  const Recordings& recordings_;
  Nanoseconds instant_;
  std::map<int, Position> causes_;
};

Whereabouts whereabouts_of(const Sample* sample) {
  if (!sample || sample->activity == Sample::Activity::unknown) return {};
  return {sample->in_call(), sample->in_call() ? SiteNumber::none : sample->previous, sample->site};
}

/// The seconds that a sample stands for, by site. Sharing out the measured time keeps waiting from exceeding it.
std::vector<double> weights_of(const Recording& recording) {
  std::vector<double> weights(recording.sites.size());
  for (const Sample& sample : recording.header.samples.samples()) {
    if (sample.in_call()) ++weights[static_cast<std::size_t>(sample.site)];
  }
  for (std::size_t site = 0; site < weights.size(); ++site) {
    if (weights[site] > 0)
      weights[site] = static_cast<double>(recording.sites[site].sampled_time) * 1e-9 / weights[site];
  }
  return weights;
}

}  // namespace

std::map<int, WaitStates> find_wait_states(Recordings& recordings) {
  Nanoseconds interval = 0;
  for (const auto& [rank, recording] : recordings) interval = std::max(interval, recording.header.samples.interval());

  std::map<int, WaitStates> states;
  std::map<int, std::vector<double>> weights;
  std::map<Nanoseconds, std::vector<int>> idle_ranks;
  for (auto& [rank, recording] : recordings) {
    SampleLog& log = recording.header.samples;
    log.coarsen(interval);
    states[rank].waiting.resize(recording.sites.size());
    weights[rank] = weights_of(recording);
    for (Nanoseconds index = 0; index < std::ssize(log.samples()); ++index) {
      if (log.samples()[index].awaiting()) idle_ranks[log.first() + index * interval].push_back(rank);
    }
  }

  for (const auto& [instant, ranks] : idle_ranks) {
    Chains chains(recordings, instant);
    for (const int rank : ranks) {
      const Position waiter = chains.position_of(rank);
      const Position cause = chains.cause_of(rank);
      if (cause.rank == rank && waiter.has_partner()) continue;
      const auto site = static_cast<std::size_t>(waiter.sample->site);
      const double seconds = weights[rank][site];
      states[rank].waiting[site] += seconds;
      if (cause.rank != rank) states[cause.rank].delays[whereabouts_of(cause.sample)] += seconds;
    }
  }
  return states;
}

}  // namespace starling::recording
