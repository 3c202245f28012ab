// The window locks of one host and the lock that stands for all of them, against a naive model.
#include "rma/window_lock.hpp"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <random>
#include <set>

#include "rma/host_lock.hpp"

namespace starling::rma {
namespace {

constexpr int ranks = 70;  // A set of ranks then takes more than one word.
constexpr std::array targets{0, 5, 69};

/// The locks, in memory that a child process shares.
class Host {
 public:
  Host() {
    new (&memory_.host) HostLock(ranks);
    for (const int target : targets) new (&memory_.regions[target]) WindowLock(ranks, target);
  }
  Host(const Host&) = delete;
  ~Host() { ::munmap(&memory_, sizeof memory_); }

  WindowLock& lock(int target) { return reinterpret_cast<WindowLock&>(memory_.regions[target]); }
  HostLock& host() { return reinterpret_cast<HostLock&>(memory_.host); }
  std::atomic<int>& steps() { return memory_.steps; }

  bool request(int target, const LockRequest& request) { return lock(target).request(request, &host()); }
  bool try_lock_all(int rank) { return host().try_acquire(rank, lock_of_); }
  void unlock_all(int rank) { host().release(rank, lock_of_, woken); }

  void recover(int rank) {
    host().forget(rank);
    for (const int target : targets) lock(target).forget(rank, target, woken);
  }

  WindowLock::WakeList woken;
  int locks_touched = 0;  ///< By the HostLock.

 private:
  struct Memory {
    struct alignas(64) Block {
      std::array<std::byte, 1024> bytes;
    };
    Block host;
    std::array<Block, ranks> regions;
    std::atomic<int> steps;
  };

  Memory& memory_ =
      *static_cast<Memory*>(::mmap(nullptr, sizeof(Memory), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  HostLock::LockOf lock_of_ = [this](int target) -> WindowLock& { return ++locks_touched, lock(target); };
};

/// One region's lock, as the rules in window_lock.hpp describe it. A holder of the host's lock is a shared holder.
struct ModelLock {
  std::map<int, LockMode> holders;
  std::vector<LockRequest> waiters;

  [[nodiscard]] bool held_exclusively() const {
    return !holders.empty() && holders.begin()->second == LockMode::exclusive;
  }
  [[nodiscard]] bool wanted_exclusively() const {
    return held_exclusively() || std::ranges::count(waiters, LockMode::exclusive, &LockRequest::mode) > 0;
  }
  [[nodiscard]] bool has_waiter(int rank) const { return std::ranges::count(waiters, rank, &LockRequest::rank) > 0; }

  /// Grants what may be granted, and returns those requests.
  std::vector<LockRequest> grant() {
    std::vector<LockRequest> granted;
    while (!held_exclusively() && !waiters.empty()) {
      auto next = std::ranges::find(waiters, LockMode::shared_with_other_locks, &LockRequest::mode);
      if (next == waiters.end()) next = waiters.begin();
      if (next->mode == LockMode::exclusive && !holders.empty()) break;
      holders[next->rank] = next->mode;
      granted.push_back(*next);
      waiters.erase(next);
    }
    return granted;
  }
};

/// Makes the same calls on the locks and on the model, and compares the grants and the wake-ups.
class Schedule {
 public:
  void step(int rank, std::mt19937& random) {
    const int target = targets[random() % targets.size()];
    ModelLock& model = models_[target];
    const bool idle = std::ranges::none_of(
        targets, [&](int any) { return models_[any].holders.contains(rank) || models_[any].has_waiter(rank); });
    if (random() % 50 == 0) {
      die(rank);
    } else if (holders_of_all_.erase(rank) > 0) {
      host_.unlock_all(rank);
      for (const int each : targets) models_[each].holders.erase(rank);
      EXPECT_EQ(take_woken(), grant());
    } else if (model.holders.erase(rank) > 0) {
      host_.lock(target).release(rank, host_.woken);
      EXPECT_EQ(take_woken(), grant());
    } else if (idle && random() % 3 == 0) {
      lock_all(rank);
    } else if (!model.has_waiter(rank) && random() % 3 == 0) {
      const LockRequest request{rank, static_cast<LockMode>(random() % 3), random() % 2 == 0};
      model.waiters.push_back(request);
      EXPECT_EQ(host_.request(target, request), !model.grant().empty());
    }
    for (const int each : targets) {
      for (int other = 0; other < ranks; ++other) {
        if (holders_of_all_.contains(other)) continue;
        ASSERT_EQ(host_.lock(each).held_by(other), models_[each].holders.contains(other));
      }
    }
  }

 private:
  void lock_all(int rank) {
    const bool free = std::ranges::none_of(targets, [&](int any) { return models_[any].wanted_exclusively(); });
    ASSERT_EQ(host_.try_lock_all(rank), free);
    if (!free) return;
    holders_of_all_.insert(rank);
    for (const int each : targets) models_[each].holders[rank] = LockMode::shared;
  }

  void die(int rank) {
    host_.recover(rank);
    holders_of_all_.erase(rank);
    for (auto& [target, model] : models_) {
      model.holders.erase(rank);
      std::erase_if(model.waiters, [&](const LockRequest& request) { return request.rank == rank; });
    }
    EXPECT_EQ(take_woken(), grant());
  }

  std::multiset<int> grant() {
    std::multiset<int> to_wake;
    for (auto& [target, model] : models_) {
      for (const LockRequest& request : model.grant()) to_wake.insert(request.through_target ? target : request.rank);
    }
    return to_wake;
  }

  std::multiset<int> take_woken() {
    const WindowLock::WakeList woken = std::exchange(host_.woken, {});
    return {woken.begin(), woken.end()};
  }

  Host host_;
  std::map<int, ModelLock> models_;
  std::set<int> holders_of_all_;
};

TEST(WindowLock, GrantsAndWakesExactlyAsTheModelDoes) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    Schedule schedule;
    const unsigned busy = 2 + random() % (seed % 2 == 0 ? 4 : ranks - 1);
    for (int turn = 0; turn < 1000; ++turn) {
      schedule.step(static_cast<int>(ranks - 1 - random() % busy), random);
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ", turn " << turn;
    }
  }
}

TEST(WindowLock, IsHandedToOneWriterOrToARunOfReaders) {
  Host host;
  ASSERT_TRUE(host.request(0, {0, LockMode::exclusive}));
  for (int rank = 1; rank <= 5; ++rank) {
    ASSERT_FALSE(host.request(0, {rank, rank == 2 || rank == 3 ? LockMode::shared : LockMode::exclusive}));
  }
  const std::vector<WindowLock::WakeList> expected{{1}, {2, 3}, {}, {4}, {5}, {}};
  for (int rank = 0; rank <= 5; ++rank) {
    WindowLock::WakeList woken;
    host.lock(0).release(rank, woken);
    EXPECT_EQ(woken, expected[rank]);
  }
}

TEST(WindowLock, OnlyTheTargetForgetsARequestThatItHasMade) {
  Host host;
  ASSERT_TRUE(host.request(5, {1, LockMode::exclusive, true}));
  host.lock(5).forget(1, 0, host.woken);
  EXPECT_TRUE(host.lock(5).held_by(1));
  host.lock(5).forget(1, 5, host.woken);
  EXPECT_FALSE(host.lock(5).held_by(1));
}

TEST(HostLock, TouchesARegionsLockOnlyOnceAfterItWasLockedExclusively) {
  Host host;
  const auto lock_and_unlock_all = [&] {
    for (int rank = 0; rank < ranks; ++rank) ASSERT_TRUE(host.try_lock_all(rank));
    for (int rank = 0; rank < ranks; ++rank) host.unlock_all(rank);
  };
  lock_and_unlock_all();
  EXPECT_EQ(host.locks_touched, 0);
  ASSERT_TRUE(host.request(5, {1, LockMode::exclusive}));
  host.lock(5).release(1, host.woken);
  lock_and_unlock_all();
  EXPECT_EQ(host.locks_touched, 1);
}

/// The child spends nearly all its time inside the locks' functions, and so is killed at any instruction of them.
TEST(WindowLock, IsRecoveredWhereverARankDies) {
  constexpr int dead = 1;
  constexpr int survivor = 2;
  Spinlock::has_ended = [](job::Process process) { return process == job::Process{dead}; };
  for (int trial = 0; trial < 100; ++trial) {
    Host host;
    ASSERT_TRUE(host.request(5, {survivor, LockMode::shared}));
    const pid_t child = ::fork();
    ASSERT_GE(child, 0);
    Spinlock::this_process = child == 0 ? dead : 0;
    for (; Spinlock::this_process == dead; ++host.steps()) {
      if (!host.request(0, {dead, LockMode::exclusive})) ::_exit(1);
      host.lock(0).release(dead, host.woken);
      if (!host.try_lock_all(dead)) ::_exit(1);
      host.unlock_all(dead);
      if (!host.request(5, {dead, LockMode::shared})) ::_exit(1);
      host.lock(5).release(dead, host.woken);
    }
    int status = 0;
    while (host.steps() <= trial) {
      ASSERT_EQ(::waitpid(child, &status, WNOHANG), 0);
      ::sched_yield();
    }
    ::kill(child, SIGKILL);
    ASSERT_EQ(::waitpid(child, &status, 0), child);
    ASSERT_TRUE(WIFSIGNALED(status));

    // A survivor may come to a spinlock before it has handled the notice.
    if (trial % 2 == 0) {
      if (host.try_lock_all(3)) host.unlock_all(3);
      ASSERT_FALSE(host.request(5, {6, LockMode::exclusive}));
      host.lock(5).forget(6, 6, host.woken);
    }
    host.recover(dead);
    ASSERT_TRUE(host.try_lock_all(3));
    ASSERT_FALSE(host.request(0, {4, LockMode::exclusive}));
    ASSERT_FALSE(host.request(5, {4, LockMode::exclusive}));
    host.unlock_all(3);
    ASSERT_TRUE(host.lock(0).held_by(4));
    ASSERT_FALSE(host.lock(5).held_by(4));
    host.lock(5).release(survivor, host.woken);
    ASSERT_TRUE(host.lock(5).held_by(4));
  }
}

}  // namespace
}  // namespace starling::rma
