// A family is a job that tolerates failures, and every job that its ranks or theirs have spawned. This is the first
// mpiexec's side of it.
//
// Whoever asks for a job, the first mpiexec starts it, as a copy of mpiexec that is its own child. So a job depends on
// no rank and on no host but this one, and the family stays flat however many generations it has. The first mpiexec
// prints every job's output, passes every notice on to every job, hands out the slots of the dead, and answers
// `starling status` for them all.
//
// It sends up `failed` if a job has a failure that is not tolerated, and `finished`, with the exit code as its value,
// for each job that ends with survivors.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "job/failures.hpp"
#include "launcher/family/relatives.hpp"
#include "launcher/family/slots.hpp"
#include "launcher/family/spawned_description.hpp"
#include "launcher/family/spawned_job.hpp"

namespace starling::launcher {

class Family final : public Relatives {
 public:
  Family(const JobDescription& first_job, const job::InheritedState& inherited_state);

  void observe(const TreeMessage& message) override;
  void job_failed(int /*exit_code*/) override { ending_ = true; }
  [[nodiscard]] std::string label() const override { return {}; }
  [[nodiscard]] bool is_first_job() const override { return true; }
  [[nodiscard]] bool owe_status() const override;
  std::string exchange_status(const std::string& own) override;

  void send_down(const TreeMessage& message) override;
  void watch(PollSet& poll_set) const override;
  void serve(const PollSet& poll_set) override;
  [[nodiscard]] bool finished() const override { return members_.empty() && requests_.empty(); }

 private:
  struct Member {
    std::uint64_t id;
    int number;
    HeldSlots slots{};  ///< There is an entry for each rank.
    std::unique_ptr<SpawnedJob> job{};
    bool started = false;  ///< Whether its hosts are all there to take notices.
    bool cancelled = false;
    std::optional<std::string> status{""};  ///< There is none while its answer to a status query is awaited.
  };

  /// A `spawn` or `cancel_spawn`, with the host of the rank that sent it.
  struct RankRequest {
    TreeMessage message;
    std::string host;
  };

  void start(const job::SpawnRequest& request, const std::string& asking_host);
  void cancel(std::uint64_t id);
  void handle(Member& member, const TreeMessage& message);
  void record(const job::Notice& notice);
  void release_slots(Member& member);
  void bury(Member& member);
  [[nodiscard]] Member* find(std::uint64_t id);
  [[nodiscard]] int source_of(const Member& member) const { return first_job_.plan.size() + member.number - 1; }

  const JobDescription& first_job_;
  const job::InheritedState& inherited_state_;
  Slots slots_;
  std::deque<OutputCollector> collectors_;  ///< There is one for each Destination, from the first spawn on.
  std::list<Member> members_;               ///< The spawned jobs that are running.
  int last_number_ = 0;
  /// A request waits for the next serve(), by which time the deaths that were reported before it have freed their
  /// slots.
  std::vector<RankRequest> requests_;
  std::vector<job::Notice> notices_;
  bool ending_ = false;
};

}  // namespace starling::launcher
