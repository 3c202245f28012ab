#include "simulation.hpp"

#include <algorithm>
#include <random>
#include <unordered_set>

#include "base/text.hpp"

namespace starling::recovery::test {
namespace {

constexpr Context context{1, 2};

std::uint64_t mix(std::uint64_t hash, std::uint64_t value) { return Context{hash, 0}.derive(value).low; }

std::uint64_t hash_of(const Message& message) {
  const std::vector<std::byte> bytes = encode(message);
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

class Simulation::RankEnvironment final : public Environment {
 public:
  RankEnvironment(Simulation& simulation, int rank) : world_(simulation), rank_(rank), self_(simulation.ranks_[rank]) {}

  void send(Process recipient, const Message& message) override {
    const int to = static_cast<int>(recipient);
    if (has_ended(recipient)) return;
    ++world_.messages_;
    ++self_.sent;
    if (world_.ranks_[to].ended) return;
    world_.channels_[{rank_, to}].push_back(message);
    world_.steps_.push_back({Step::Kind::message, to, rank_, world_.now_ + 1});
  }

  [[nodiscard]] bool has_ended(Process process) const override {
    return self_.known_ended.contains(static_cast<int>(process));
  }

  void on_decided(Context /*context*/, std::uint64_t number, const Value& decision) override {
    self_.participant.on_decided(*this, context, decision);
    self_.decisions.emplace(number, decision);
    world_.depth_ = world_.now_;
  }

  std::optional<Members> revoke_here(Context /*context*/) override {
    if (!std::exchange(self_.revoked, true)) world_.depth_ = world_.now_;
    return self_.has_communicator ? std::optional(world_.members_at(rank_)) : std::nullopt;
  }

 private:
  Simulation& world_;
  int rank_;
  Rank& self_;
};

Simulation::Simulation(int size, const std::function<Script(int rank)>& script_of, int first_size)
    : first_(base::make<job::Group>(Process{0}, first_size == 0 ? size : first_size)) {
  if (first_size != 0) second_ = base::make<job::Group>(Process{first_size}, size - first_size);
  for (int rank = 0; rank < size; ++rank) {
    Rank& added = ranks_.emplace_back(Rank{script_of(rank)});
    added.has_communicator = std::ranges::count(added.script, Action::create) == 0;
    queue_action(rank);
  }
}

Members Simulation::members_at(int rank) const { return {first_, second_, rank}; }

/// Up to 32 ranks, evenly spaced, each clear a bit of the flag that is theirs alone.
std::uint32_t Simulation::own_bit(int rank) const {
  const int spacing = static_cast<int>(ranks_.size() + 31) / 32;
  return rank % spacing == 0 ? 1U << (rank / spacing) : 0;
}

void Simulation::queue_action(int rank) {
  Rank& self = ranks_[rank];
  if (self.ended || self.action_is_queued || self.next_action == self.script.size()) return;
  const bool in_agreement = self.next_action > 0 && self.script[self.next_action - 1] == Action::agree &&
                            self.decisions.size() < self.contributions.size();
  const bool closing = self.script[self.next_action] == Action::exit && self.participant.agreements.is_open(context);
  if (in_agreement || closing) return;
  self.action_is_queued = true;
  steps_.push_back({Step::Kind::action, rank, 0, now_});
}

void Simulation::act(Environment& environment, int rank) {
  Rank& self = ranks_[rank];
  self.action_is_queued = false;
  switch (self.script[self.next_action++]) {
    case Action::agree:
    case Action::iagree: {
      Value own{.revoked = self.revoked, .ended = {self.known_ended.begin(), self.known_ended.end()}};
      own.acknowledged = own.ended;
      own.flags[side_of(rank)] = ~own_bit(rank);
      self.contributions.push_back(own);
      return self.participant.agreements.start(environment, context, members_at(rank), own);
    }
    case Action::create:
      self.has_communicator = true;
      if (!self.revoked) return;
      [[fallthrough]];
    case Action::revoke:
      environment.revoke_here(context);
      return self.participant.revocations.spread(environment, context, members_at(rank));
    case Action::free:
      self.has_communicator = false;
      return;
    case Action::close:
      return self.participant.agreements.close(environment, context);
    case Action::exit:
      self.exited = true;
      return kill(rank);
  }
}

void Simulation::kill(int rank) {
  if (std::exchange(ranks_[rank].ended, true)) return;
  for (int other = 0; other < std::ssize(ranks_); ++other) {
    if (!ranks_[other].ended) steps_.push_back({Step::Kind::notice, other, rank, now_ + 1});
  }
}

bool Simulation::can_happen(const Step& step) const {
  const Rank& self = ranks_[step.rank];
  return !self.ended && (step.kind != Step::Kind::message || !self.known_ended.contains(step.other));
}

void Simulation::take(std::size_t index) {
  std::swap(steps_[index], steps_.front());
  const Step step = steps_.front();
  steps_.pop_front();
  if (!can_happen(step)) return;
  now_ = step.time;
  Rank& self = ranks_[step.rank];
  RankEnvironment environment(*this, step.rank);
  self.history = mix(self.history, static_cast<std::uint64_t>(step.other) * 4 + static_cast<unsigned>(step.kind) + 1);
  if (step.kind == Step::Kind::action) {
    act(environment, step.rank);
  } else if (step.kind == Step::Kind::notice) {
    self.known_ended.insert(step.other);
    self.participant.on_ended(environment, Process{step.other});
  } else {
    const auto channel = channels_.find({step.other, step.rank});
    const Message message = std::move(channel->second.front());
    channel->second.erase(channel->second.begin());
    if (channel->second.empty()) channels_.erase(channel);
    self.history ^= hash_of(message);
    self.participant.receive(environment, Process{step.other}, message);
  }
  most_stored_ = std::max(most_stored_, self.participant.agreements.stored());
  queue_action(step.rank);
}

void Simulation::run_in_lockstep() {
  while (!steps_.empty()) take(0);
}

void Simulation::run_at_random(std::uint64_t seed, int deaths, int horizon) {
  std::mt19937_64 random(seed);
  std::multiset<std::uint64_t> times;
  for (int death = 0; death < deaths; ++death) times.insert(random() % horizon);
  for (std::uint64_t count = 0; !steps_.empty() || !times.empty(); ++count) {
    if (!times.empty() && (*times.begin() <= count || steps_.empty())) {
      times.erase(times.begin());
      const std::size_t among = random() % 2 == 0 ? ranks_.size() : std::min<std::size_t>(ranks_.size(), deaths + 2);
      kill(static_cast<int>(random() % among));
    } else {
      // Some seeds favour the newest steps, so that old notices and messages are very late.
      const std::size_t window = seed % 2 == 0 ? steps_.size() : std::min<std::size_t>(steps_.size(), 8);
      std::swap(steps_[steps_.size() - 1 - random() % window], steps_.back());
      steps_.push_front(steps_.back());
      steps_.pop_back();
      take(0);
    }
  }
}

std::uint64_t Simulation::fingerprint() const {
  std::uint64_t hash = 0;
  for (const Rank& rank : ranks_)
    hash = mix(hash, rank.ended && !rank.exited ? 1 + rank.contributions.size() : rank.history);
  for (const auto& [ends, messages] : channels_) {
    if (!can_happen({Step::Kind::message, ends.second, ends.first})) continue;
    for (const Message& message : messages) hash = mix(hash + ends.first * 64 + ends.second, hash_of(message));
  }
  return hash;
}

Simulation::Exploration Simulation::explore(int deaths) const {
  std::unordered_set<std::uint64_t> seen;
  const std::function<std::string(const Simulation&, int)> visit = [&](const Simulation& state, int deaths_left) {
    if (!seen.insert(mix(state.fingerprint(), deaths_left)).second) return std::string();
    std::set<std::tuple<Step::Kind, int, int>> tried;
    for (std::size_t index = 0; index < state.steps_.size(); ++index) {
      const Step& step = state.steps_[index];
      if (!state.can_happen(step) || !tried.emplace(step.kind, step.rank, step.other).second) continue;
      Simulation next = state;
      next.take(index);
      if (const std::string fault = visit(next, deaths_left); !fault.empty()) {
        constexpr std::array verbs{"acts", "hears from", "is told of"};
        return base::format("{} {} {}; {}", step.rank, verbs[static_cast<int>(step.kind)], step.other, fault);
      }
    }
    for (int rank = 0; deaths_left > 0 && rank < std::ssize(ranks_); ++rank) {
      if (state.ranks_[rank].ended) continue;
      Simulation next = state;
      next.kill(rank);
      if (const std::string fault = visit(next, deaths_left - 1); !fault.empty()) {
        return base::format("{} dies; {}", rank, fault);
      }
    }
    return tried.empty() ? state.fault() : std::string();
  };
  std::string fault = visit(*this, deaths);
  return {seen.size(), std::move(fault)};
}

std::string Simulation::fault_of_agreement(std::uint64_t number) const {
  const Value* decision = nullptr;
  for (const Rank& rank : ranks_) {
    if (rank.ended && !rank.exited) continue;
    if (!rank.decisions.contains(number)) return "a survivor has not decided";
    if (!decision) decision = &rank.decisions.at(number);
    if (*decision != rank.decisions.at(number)) return "two survivors have decided differently";
    const Value& own = rank.contributions[number];
    if (!std::ranges::includes(decision->ended, own.ended)) return "a death that a survivor knew of is left out";
    if (!std::ranges::includes(own.acknowledged, decision->acknowledged)) return "a death is wrongly acknowledged";
    if (own.revoked && !decision->revoked) return "a revocation is left out";
  }
  for (int index = 0; decision && index < std::ssize(ranks_); ++index) {
    const Rank& rank = ranks_[index];
    const bool contributed = rank.contributions.size() > number;
    const bool listed = std::ranges::binary_search(decision->ended, index);
    const bool cleared = (~decision->flags[side_of(index)] & own_bit(index)) != 0;
    if (listed && (!rank.ended || rank.exited)) return "a survivor is listed as ended";
    if (!listed && (!contributed || cleared != (own_bit(index) != 0))) return "a missing flag is not reported";
    if (cleared && !contributed) return "the decision has a flag that nobody contributed";
    if ((~decision->flags[1 - side_of(index)] & own_bit(index)) != 0) return "a flag is in the wrong group";
  }
  return {};
}

std::string Simulation::fault() const {
  std::size_t agreements = 0;
  bool known = false;
  for (const Rank& rank : ranks_) {
    if (rank.ended && !rank.exited) continue;
    if (rank.next_action < rank.script.size()) return "a survivor is stuck";
    const bool closed = std::ranges::count(rank.script, Action::close) > 0;
    if (!rank.ended && closed && rank.participant.agreements.stored() > 0) return "an agreement is never freed";
    if (!rank.ended && rank.participant.revocations.stored() > 0) return "a revocation is never freed";
    agreements = std::max(agreements, rank.contributions.size());
    // A rank that has heard only while it lacked the communicator cannot have shown the revocation to its program.
    known |=
        !rank.ended && rank.revoked && (rank.has_communicator || std::ranges::count(rank.script, Action::revoke) > 0);
  }
  if (known && revoked_survivors() < std::ranges::count(ranks_, false, &Rank::ended)) {
    return "only some survivors know of the revocation";
  }
  for (std::uint64_t number = 0; number < agreements; ++number) {
    if (std::string fault = fault_of_agreement(number); !fault.empty()) return fault;
  }
  return {};
}

std::size_t Simulation::most_messages_from_one_rank() const {
  return std::ranges::max_element(ranks_, {}, &Rank::sent)->sent;
}

int Simulation::revoked_survivors() const {
  return static_cast<int>(std::ranges::count_if(ranks_, [](const Rank& rank) { return !rank.ended && rank.revoked; }));
}

}  // namespace starling::recovery::test
