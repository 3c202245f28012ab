#include "one_sided/random_program.hpp"

#include <algorithm>
#include <list>
#include <span>

#include "one_sided/patch.hpp"
#include "support/harness.hpp"

namespace mpi_test {
namespace {

struct Round {
  Synchronisation synchronisation;
  std::vector<Patch> patches;
};

class Program {
 public:
  Program(const Participants& members, std::span<const Synchronisation> choices, ProgramScale scale, Random shared,
          const ProgramSetting& setting)
      : members_(members),
        setting_(setting),
        own_(shared.split().branch(members.rank)),
        sizes_(members.size),
        units_(members.size) {
    for (int& unit : units_) unit = shared.pick(std::vector{1, 1, 2, 4, 8, 12, 40});
    for (int round = 0; round < scale.rounds; ++round) plan(shared.pick(choices), scale, shared);
  }

  void run() {
    const Window window(members_, sizes_[members_.rank],
                        {.unit = units_[members_.rank],
                         .large = own_.one_in(2),
                         .info = setting_.hints,
                         .placement = setting_.window_placement});
    window_ = &window;
    for (const Round& round : rounds_) {
      SCOPED_TRACE(std::string(name_of(members_.flavour)) + ", round " + std::to_string(&round - rounds_.data()) +
                   ", synchronisation " + std::to_string(static_cast<int>(round.synchronisation)));
      round_ = &round;
      if (is(fence) || is(fence_with_assertions)) {
        between_fences();
      } else if (is(post_and_wait) || is(post_and_test) || is(post_unchecked)) {
        between_post_and_wait();
      } else {
        under_locks();
      }
    }
  }

 private:
  using enum Synchronisation;

  /// A window ends with its last patch, so some are empty and the others are used to their last byte.
  void plan(Synchronisation synchronisation, ProgramScale scale, Random& shared) {
    Round& round = rounds_.emplace_back(Round{synchronisation, {}});
    std::vector<MPI_Aint> ends(members_.size);
    for (int left = shared.between(1, scale.patches * members_.size); left > 0; --left) {
      const int target = shared.below(members_.size);
      Patch& patch =
          round.patches.emplace_back(target, members_.size, scale.least_bytes, scale.most_bytes, shared.split());
      ends[target] = patch.place(ends[target], units_[target]);
      sizes_[target] = std::max(sizes_[target], ends[target]);
    }
  }

  [[nodiscard]] bool is(Synchronisation synchronisation) const { return round_->synchronisation == synchronisation; }

  [[nodiscard]] bool reaches(int origin, int target) const {
    return std::any_of(round_->patches.begin(), round_->patches.end(),
                       [&](const Patch& patch) { return patch.target() == target && patch.has_origin(origin); });
  }

  /// These two are in random order.
  std::vector<int> targets() {
    std::vector<int> ranks = own_.permutation(members_.size);
    std::erase_if(ranks, [&](int rank) { return !reaches(members_.rank, rank); });
    return ranks;
  }
  std::vector<int> origins(int target) {
    std::vector<int> ranks = own_.permutation(members_.size);
    std::erase_if(ranks, [&](int rank) { return !reaches(rank, target); });
    return ranks;
  }

  void fill() {
    image_ = own_.bytes(sizes_[members_.rank]);
    for (const Patch& patch : round_->patches) {
      if (patch.target() == members_.rank) patch.draw_before(image_);
    }
    window_->write(0, image_.data(), std::ssize(image_));
    for (const Patch& patch : round_->patches) {
      if (patch.target() == members_.rank) patch.draw_after(image_);
    }
  }

  void verify_window() const {
    const Bytes held = window_->read(0, std::ssize(image_));
    if (held == image_) return;
    const auto [expected, actual] = std::mismatch(image_.begin(), image_.end(), held.begin());
    const MPI_Aint offset = actual - held.begin();
    std::string why = "byte " + std::to_string(offset) + " of the window is " + std::to_string(*actual) +
                      ", but should be " + std::to_string(*expected);
    for (const Patch& patch : round_->patches) {
      if (patch.target() == members_.rank && patch.covers(offset)) why += ": " + patch.description();
    }
    fail(why);
  }

  void call(int target, bool requests_allowed) {
    for (const Patch& patch : round_->patches) {
      if (patch.target() == target) patch.call(members_.rank, *window_, requests_allowed, pending_);
    }
    // The other requests are left until after the call that completes their operations.
    for (Pending& each : pending_) {
      if (each.request == MPI_REQUEST_NULL || own_.one_in(3)) continue;
      if (own_.one_in(2)) MPI_Wait(&each.request, MPI_STATUS_IGNORE);
      for (int done = 0; !done;) MPI_Test(&each.request, &done, MPI_STATUS_IGNORE);
      each.conclude();
    }
  }

  /// Called when every call so far is complete at the origin. Frees the buffers, so that a sanitizer sees reuse.
  void conclude() {
    for (Pending& each : pending_) {
      each.conclude();
      MPI_Wait(&each.request, MPI_STATUS_IGNORE);
    }
    pending_.clear();
  }

  void between_fences() {
    const bool asserts = is(fence_with_assertions);
    fill();
    MPI_Win_fence(asserts ? MPI_MODE_NOPRECEDE | (origins(members_.rank).empty() ? MPI_MODE_NOPUT : 0) : 0, *window_);
    setting_.schedule([this] {
      for (const int target : targets()) call(target, false);
    });
    MPI_Win_fence(asserts ? MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOSUCCEED : 0, *window_);
    conclude();
    verify_window();
  }

  void between_post_and_wait() {
    const int assertion = is(post_unchecked) ? MPI_MODE_NOCHECK : 0;
    fill();
    MPI_Group group = members_.group_of(origins(members_.rank));
    MPI_Win_post(group, assertion, *window_);
    MPI_Group_free(&group);
    if (is(post_unchecked)) members_.barrier();
    group = members_.group_of(targets());
    MPI_Win_start(group, assertion, *window_);
    MPI_Group_free(&group);
    setting_.schedule([this] {
      for (const int target : targets()) call(target, false);
      MPI_Win_complete(*window_);
      conclude();
    });
    if (is(post_and_test)) {
      for (int done = 0; !done;) MPI_Win_test(*window_, &done);
    } else {
      MPI_Win_wait(*window_);
    }
    verify_window();
  }

  void under_locks() {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, members_.rank, 0, *window_);
    fill();
    MPI_Win_unlock(members_.rank, *window_);
    members_.barrier();
    if (is(exclusive_locks)) {
      setting_.schedule([this] { lock_in_turn(); });
    } else if (is(shared_locks)) {
      setting_.schedule([this] { lock_together(); });
    } else {
      lock_everything();
    }
    members_.barrier();
    MPI_Win_lock(MPI_LOCK_SHARED, members_.rank, 0, *window_);
    verify_window();
    MPI_Win_unlock(members_.rank, *window_);
  }

  void lock_in_turn() {
    for (const int target : targets()) {
      const bool alone = origins(target).size() == 1;
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, alone ? maybe_unchecked() : 0, *window_);
      call(target, true);
      MPI_Win_unlock(target, *window_);
      conclude();
    }
  }

  void lock_together() {
    for (const int target : targets()) MPI_Win_lock(MPI_LOCK_SHARED, target, maybe_unchecked(), *window_);
    for (const int target : targets()) call(target, true);
    if (own_.one_in(3) && !targets().empty()) {
      MPI_Win_flush_all(*window_);
      conclude();
    }
    for (const int target : targets()) MPI_Win_unlock(target, *window_);
    conclude();
  }

  void call_and_flush() {
    for (const int target : targets()) {
      call(target, true);
      if (is(flush)) MPI_Win_flush(target, *window_);
      if (is(flush_local)) MPI_Win_flush_local(target, *window_);
      if (is(flush) || is(flush_local)) conclude();
    }
    if (is(flush_all)) MPI_Win_flush_all(*window_);
    if (is(flush_local_all)) MPI_Win_flush_local_all(*window_);
    if (!is(lock_all)) conclude();
  }

  void lock_everything() {
    MPI_Win_lock_all(maybe_unchecked(), *window_);
    setting_.schedule([this] { call_and_flush(); });
    if (is(flush) || is(flush_all)) {
      members_.barrier();
      MPI_Win_sync(*window_);
      verify_window();
    }
    setting_.schedule([this] { MPI_Win_unlock_all(*window_); });
    conclude();
  }

  int maybe_unchecked() { return own_.one_in(3) ? MPI_MODE_NOCHECK : 0; }

  const Participants& members_;
  const ProgramSetting& setting_;
  Random own_;
  std::vector<MPI_Aint> sizes_;
  std::vector<int> units_;
  std::vector<Round> rounds_;

  const Window* window_ = nullptr;
  const Round* round_ = nullptr;
  Bytes image_;  ///< What this rank's window should hold after the round.
  std::list<Pending> pending_;
};

}  // namespace

std::vector<Synchronisation> every_synchronisation() {
  using enum Synchronisation;
  return {fence,           fence_with_assertions, post_and_wait, post_and_test, post_unchecked,
          exclusive_locks, shared_locks,          lock_all,      flush,         flush_all,
          flush_local,     flush_local_all};
}

void run_random_program(const Participants& members, const std::vector<Synchronisation>& choices, ProgramScale scale,
                        Random shared, const ProgramSetting& setting) {
  Program(members, choices, scale, shared, setting).run();
}

}  // namespace mpi_test
