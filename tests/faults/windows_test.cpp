// Windows whose ranks are killed by timers. Every value that a call reports as a success is checked.
#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "survivors.hpp"

namespace mpi_test::windows {
namespace {

enum class Flavor { create, create_on_alloc_mem, allocate, shared, dynamic };

constexpr int most_ranks = 8;
constexpr int longest = 1 << 15;  // In elements. It is too long for a frame, and for a new work queue.
constexpr int summed = 600;
constexpr long untouched = -7;

/// Each origin has parts of its own, so it knows what they hold. The sums of all origins share spinlocks.
struct Memory {
  long owner;
  std::array<long, most_ranks> counts;
  std::array<std::array<long, summed>, most_ranks> sums;
  std::array<std::array<long, longest>, most_ranks> blocks;
};

bool all_are(std::span<const long> values, long wanted) {
  return std::ranges::all_of(values, [&](long value) { return value == wanted; });
}

long value_of(int origin, int step) { return (step + 1L) * most_ranks + origin; }
int count_of(int step) { return 1 + Random(step).magnitude(longest - 1); }

class TestWindow {
 public:
  /// The window is null if its creation has met a failure.
  TestWindow(MPI_Comm comm, Flavor flavor) : flavor_(flavor), rank_(rank_in(comm)), size_(size_of(comm)) {
    expect(size_ <= most_ranks);
    if (flavor == Flavor::create_on_alloc_mem) {
      expect_success(MPI_Alloc_mem(sizeof(Memory), MPI_INFO_NULL, static_cast<void*>(&memory_)));
    } else if (owns_memory()) {
      memory_ = new Memory;
    }
    if (met_failure(create(comm))) {
      win_ = MPI_WIN_NULL;
      poison();
      return;
    }
    expect_success(MPI_Win_set_errhandler(win_, MPI_ERRORS_RETURN));
    if (flavor == Flavor::dynamic) expect_success(MPI_Win_attach(win_, memory_, sizeof(Memory)));
  }
  TestWindow(const TestWindow&) = delete;
  TestWindow& operator=(const TestWindow&) = delete;

  /// Every survivor has freed the window by now.
  ~TestWindow() {
    expect(all_are(result_, untouched));
    if (!owns_memory()) return;
    expect(all_are(words(), untouched));
    flavor_ == Flavor::create_on_alloc_mem ? expect_success(MPI_Free_mem(memory_)) : delete memory_;
  }

  [[nodiscard]] bool exists() const { return win_ != MPI_WIN_NULL; }
  [[nodiscard]] MPI_Win handle() const { return win_; }

  /// Collective. No rank may die meanwhile.
  void prepare(MPI_Comm comm) {
    std::ranges::fill(words(), 0);
    MPI_Aint own = 0;
    if (flavor_ == Flavor::dynamic) MPI_Get_address(memory_, &own);
    expect_success(MPI_Allgather(&own, 1, MPI_AINT, bases_.data(), 1, MPI_AINT, comm));
  }

  /// Nothing may touch the program's memory afterwards, or after an early detachment.
  void free(bool detaches_first = false) {
    std::ranges::fill(result_, untouched);
    if (detaches_first && flavor_ == Flavor::dynamic) {
      expect_success(MPI_Win_detach(win_, memory_));
      poison();
      expect_success(MPI_Win_free(&win_));
    } else {
      expect_success(MPI_Win_free(&win_));
      poison();
    }
    expect(!exists());
  }

  // Each of these makes one step, and returns false if that has met a failure.

  bool step_with_fences(int step) {
    return active_step(step, [&] { return MPI_Win_fence(0, win_); }, [&] { return MPI_Win_fence(0, win_); });
  }

  bool step_with_posts(int step) {
    const auto open = [&] {
      const int posted = with_group(previous(), [&](MPI_Group group) { return MPI_Win_post(group, 0, win_); });
      if (posted != MPI_SUCCESS) return posted;
      return with_group(next(), [&](MPI_Group group) { return MPI_Win_start(group, 0, win_); });
    };
    const auto close = [&] {
      const int completed = MPI_Win_complete(win_);
      if (completed != MPI_SUCCESS || step % 2 == 0) return completed == MPI_SUCCESS ? MPI_Win_wait(win_) : completed;
      int code = MPI_SUCCESS;
      for (int done = 0; code == MPI_SUCCESS && !done;) code = MPI_Win_test(win_, &done);
      return code;
    };
    return active_step(step, open, close);
  }

  bool step_with_lock(int step, int target) {
    const bool exclusive = Random(step).branch(rank_).one_in(2);
    if (met_failure(MPI_Win_lock(exclusive ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, win_))) return false;
    const MPI_Aint owner = bases_[target] + static_cast<MPI_Aint>(offsetof(Memory, owner));
    const long own = rank_;
    long seen = own;
    if (exclusive) expect_success(MPI_Put(&own, 1, MPI_LONG, target, owner, 1, MPI_LONG, win_));
    const bool accessed = passive_step(step, target);
    if (exclusive) expect_success(MPI_Get(&seen, 1, MPI_LONG, target, owner, 1, MPI_LONG, win_));
    if (met_failure(MPI_Win_unlock(target, win_))) return false;
    expect(accessed);  // A target that is lost stays lost.
    expect_equal(seen, own);
    return true;
  }

  bool step_with_lock_all(int step, int target) {
    expect_success(MPI_Win_lock_all(0, win_));
    const bool accessed = passive_step(step, target);
    const bool unlocked = !met_failure(MPI_Win_unlock_all(win_));
    return accessed && unlocked;
  }

  /// Changes the table that on-node origins read.
  void attach_and_detach() {
    if (flavor_ != Flavor::dynamic) return;
    expect_success(MPI_Win_attach(win_, data_.data(), sizeof(long)));
    expect_success(MPI_Win_detach(win_, data_.data()));
  }

 private:
  [[nodiscard]] bool owns_memory() const { return flavor_ != Flavor::allocate && flavor_ != Flavor::shared; }
  [[nodiscard]] int next() const { return (rank_ + 1) % size_; }
  [[nodiscard]] int previous() const { return (rank_ + size_ - 1) % size_; }
  [[nodiscard]] std::span<long> words() const { return {&memory_->owner, sizeof(Memory) / sizeof(long)}; }

  void poison() const {
    if (owns_memory()) std::ranges::fill(words(), untouched);
  }

  int create(MPI_Comm comm) {
    void* base = static_cast<void*>(&memory_);
    if (flavor_ == Flavor::dynamic) return MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &win_);
    if (flavor_ == Flavor::allocate) return MPI_Win_allocate(sizeof(Memory), 1, MPI_INFO_NULL, comm, base, &win_);
    if (flavor_ == Flavor::shared) return MPI_Win_allocate_shared(sizeof(Memory), 1, MPI_INFO_NULL, comm, base, &win_);
    return MPI_Win_create(memory_, sizeof(Memory), 1, MPI_INFO_NULL, comm, &win_);
  }

  int with_group(int member, auto call) const {
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group one = MPI_GROUP_NULL;
    expect_success(MPI_Win_get_group(win_, &all));
    expect_success(MPI_Group_incl(all, 1, &member, &one));
    const int code = call(one);
    MPI_Group_free(&one);
    MPI_Group_free(&all);
    return code;
  }

  /// The displacement of this origin's entry in one of the arrays.
  [[nodiscard]] MPI_Aint place(int target, std::size_t array, std::size_t elements) const {
    return bases_[target] + static_cast<MPI_Aint>(array + rank_ * elements * sizeof(long));
  }

  void put_and_add(int step, int target) {
    const int count = count_of(step);
    std::ranges::fill(std::span(data_).first(count), value_of(rank_, step));
    expect_success(MPI_Put(data_.data(), count, MPI_LONG, target, place(target, offsetof(Memory, blocks), longest),
                           count, MPI_LONG, win_));
    expect_success(MPI_Get_accumulate(ones_.data(), summed, MPI_LONG, &result_[longest], summed, MPI_LONG, target,
                                      place(target, offsetof(Memory, sums), summed), summed, MPI_LONG, MPI_SUM, win_));
    expect_success(MPI_Fetch_and_op(ones_.data(), &result_.back(), MPI_LONG, target,
                                    place(target, offsetof(Memory, counts), 1), MPI_SUM, win_));
  }

  void check_sums(int target) { expect(all_are(std::span(result_).subspan(longest), additions_[target]++)); }

  bool active_step(int step, auto open, auto close) {
    if (met_failure(open())) return false;
    put_and_add(step, next());
    if (met_failure(close())) return false;
    check_sums(next());
    expect(all_are(std::span(memory_->blocks[previous()]).first(count_of(step)), value_of(previous(), step)));
    expect(all_are(memory_->sums[previous()], step + 1));
    return true;
  }

  bool passive_step(int step, int target) {
    put_and_add(step, target);
    if (met_failure(step % 3 == 0 ? MPI_Win_flush_all(win_) : MPI_Win_flush(target, win_))) return false;
    check_sums(target);

    const int count = count_of(step);
    MPI_Request request = MPI_REQUEST_NULL;
    expect_success(MPI_Rget(result_.data(), count, MPI_LONG, target, place(target, offsetof(Memory, blocks), longest),
                            count, MPI_LONG, win_, &request));
    const bool got = !met_failure(MPI_Wait(&request, MPI_STATUS_IGNORE));
    if (got) expect(all_are(std::span(result_).first(count), value_of(rank_, step)));
    return got;
  }

  Flavor flavor_;
  int rank_;
  int size_;
  Memory* memory_ = nullptr;
  MPI_Win win_ = MPI_WIN_NULL;
  std::array<MPI_Aint, most_ranks> bases_{};
  std::array<long, most_ranks> additions_{};
  std::vector<long> ones_ = std::vector<long>(summed, 1);
  std::vector<long> data_ = std::vector<long>(longest);
  std::vector<long> result_ = std::vector<long>(longest + summed + 1, untouched);
};

/// Some ranks free the window before the shrinking and some after it, so freeing must not wait for the others' calls.
void free_and_shrink(Survivors& survivors, TestWindow& window, bool frees_first, bool detaches_first = false) {
  if (frees_first && window.exists()) window.free(detaches_first);
  survivors.shrink();
  if (window.exists()) window.free(detaches_first);
  survivors.meet();
}

void run_active(Survivors& survivors, Flavor flavor, Random& shared, bool (TestWindow::*step)(int)) {
  TestWindow window(survivors.comm(), flavor);
  window.prepare(survivors.comm());
  Random own = shared.split().branch(survivors.rank());
  survivors.choose_victim(shared);
  for (int number = 0; (window.*step)(number);) ++number;
  free_and_shrink(survivors, window, own.one_in(2), own.one_in(2));
}

void run_passive(Survivors& survivors, Flavor flavor, Random& shared) {
  TestWindow window(survivors.comm(), flavor);
  window.prepare(survivors.comm());
  Random own = shared.split().branch(survivors.rank());
  const int size = survivors.size();
  int number = 0;
  const auto step = [&](int target) {
    window.attach_and_detach();
    return own.one_in(3) ? window.step_with_lock_all(++number, target) : window.step_with_lock(++number, target);
  };

  const int victim = survivors.choose_victim(shared);
  for (int target = 0; step(target = own.below(size)) || target != victim;) {
    if (target != victim) expect(step(target));
  }
  expect(!step(victim));
  for (int turn = 0; turn < 3 * size; ++turn) expect(turn % size == victim || step(turn % size));
  survivors.meet();

  // One rank frees the window while the others access it, until that fails.
  const int first_to_free = (victim + 1 + shared.below(size - 1)) % size;
  while (survivors.rank() != first_to_free && step(first_to_free)) {
  }
  free_and_shrink(survivors, window, survivors.rank() == first_to_free || own.one_in(2));
}

void run_creations(Survivors& survivors, Flavor flavor, Random& shared) {
  survivors.choose_victim(shared);
  std::optional<TestWindow> window;
  for (window.emplace(survivors.comm(), flavor); window->exists(); window.emplace(survivors.comm(), flavor)) {
    window->free();
  }
  free_and_shrink(survivors, *window, true);
}

/// Four ranks die, in a random order of the ways to use a window.
void run_rounds(Flavor flavor) {
  Random shared = shared_random();
  Survivors survivors;
  for (const int way : shared.permutation(4)) {
    if (way == 0) run_active(survivors, flavor, shared, &TestWindow::step_with_fences);
    if (way == 1) run_active(survivors, flavor, shared, &TestWindow::step_with_posts);
    if (way == 2) run_passive(survivors, flavor, shared);
    if (way == 3) run_creations(survivors, flavor, shared);
  }
}

TEST(Windows, Created) { run_rounds(Flavor::create); }
TEST(Windows, CreatedOnAllocatedMemory) { run_rounds(Flavor::create_on_alloc_mem); }
TEST(Windows, Allocated) { run_rounds(Flavor::allocate); }
TEST(Windows, Shared) { run_rounds(Flavor::shared); }
TEST(Windows, Dynamic) { run_rounds(Flavor::dynamic); }

TEST(Windows, TheLocksOfADeadRankPassToTheirWaiters) {
  Survivors survivors;
  TestWindow window(survivors.comm(), Flavor::allocate);
  window.prepare(survivors.comm());
  for (int target = 0; target < 2 && survivors.rank() == 0; ++target) {
    expect_success(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window.handle()));
  }
  survivors.meet();
  if (survivors.rank() == 0) {
    die_after(std::chrono::milliseconds(20));
    MPI_Recv(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  }
  const int target = survivors.rank() % 2;
  expect_equal(window.step_with_lock(0, target), target != 0);
  // A program that has not looked at the result of its lock gets the same class from the rest of its epoch.
  expect(met_failure(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.handle())));
  expect(met_failure(MPI_Win_flush(0, window.handle())));
  expect(met_failure(MPI_Win_unlock(0, window.handle())));
  survivors.meet();
  // Freeing closes an epoch that is still open.
  expect_success(MPI_Win_lock_all(0, window.handle()));
  free_and_shrink(survivors, window, true);
}

TEST(Windows, OutliveTheRevocationOfTheirCommunicator) {
  Survivors survivors;
  TestWindow window(survivors.comm(), Flavor::create);
  window.prepare(survivors.comm());
  survivors.meet();
  expect_success(MPIX_Comm_revoke(survivors.comm()));
  for (int step = 0; step < 10; ++step) expect(window.step_with_fences(step));
  window.free();
}

TEST(Windows, ARevocationEndsTheirCreation) {
  for (int turn = 0; turn < 20; ++turn) {
    const Survivors survivors;
    survivors.meet();
    int made = 0;
    // Rank 0 revokes the communicator in place of a creation, which other ranks may have begun.
    for (int code = MPI_SUCCESS; code == MPI_SUCCESS; made += code == MPI_SUCCESS) {
      if (survivors.rank() == 0 && made == turn % 3) expect_success(MPIX_Comm_revoke(survivors.comm()));
      MPI_Win win = MPI_WIN_NULL;
      code = MPI_Win_create_dynamic(MPI_INFO_NULL, survivors.comm(), &win);
      code == MPI_SUCCESS ? expect_success(MPI_Win_free(&win)) : expect_class(code, MPIX_ERR_REVOKED);
    }
    expect_equal(made, turn % 3);
  }
}

}  // namespace
}  // namespace mpi_test::windows
