// The driver fails at an origin or at a target. No rank may hang, or be told of success with wrong data, and afterwards
// the same access works on the same window.
#include <numeric>

#include "injected_failure.hpp"
#include "mpi/placed.hpp"
#include "one_sided/window.hpp"

namespace mpi_test {
namespace {

enum class Epoch { fence, post_and_wait, lock, flush, request };
enum class Verb { put, get, accumulate, get_accumulate, compare_and_swap };

constexpr Placement failure_placements[] = {on_device, on_device, on_host, {MemoryKind::pool}};

/// Each rank makes one access to the next.
class AccessRound {
 public:
  AccessRound(const Participants& members, Random& shared, Random& own)
      : members_(members),
        epoch_(static_cast<Epoch>(shared.below(5))),
        verb_(epoch_ == Epoch::request ? Verb::get_accumulate : static_cast<Verb>(shared.below(5))),
        count_(verb_ == Verb::compare_and_swap ? 1 : shared.pick(std::vector{1, 3000, 20'000, 80'000})),
        stride_(count_ > 1 && count_ < 50'000 && shared.one_in(3) ? 2 : 1),
        window_(members, count_ * stride_ * MPI_Aint{sizeof(int)}, {.placement = own.pick(failure_placements)}),
        data_(std::vector<int>(count_, operand), own.pick(failure_placements)),
        expected_({0}, own.pick(failure_placements)),
        result_(std::vector<int>(count_), own.pick(failure_placements)) {
    MPI_Errhandler recorder;
    MPI_Win_create_errhandler(InjectedFailure::record<MPI_Win>, &recorder);
    MPI_Win_set_errhandler(window_, recorder);
    MPI_Errhandler_free(&recorder);
  }

  /// Returns whether this rank had an error.
  bool run_with_failure(Random& shared, Random& own) {
    reset();
    bool raised = false;
    bool request_failed = false;
    {
      const InjectedFailure failure(shared, own);
      request_failed = run([&] { return raised = failure.was_raised(); });
      raised |= failure.was_raised();
    }
    if (epoch_ == Epoch::request ? !request_failed : !raised) verify_result();
    int own_raised = raised ? 1 : 0;
    int origin_raised = 0;
    MPI_Sendrecv(&own_raised, 1, MPI_INT, members_.next(), 0, &origin_raised, 1, MPI_INT, members_.previous(), 0,
                 members_.comm, MPI_STATUS_IGNORE);
    const bool target_takes_part = epoch_ == Epoch::fence || epoch_ == Epoch::post_and_wait;
    if (origin_raised == 0 || (target_takes_part && !raised)) verify_window();
    return raised;
  }

  void run_without_failure() {
    reset();
    run([] { return false; });
    InjectedFailure::expect_none_raised();
    verify_result();
    verify_window();
  }

 private:
  static constexpr int operand = 1'000'000;

  [[nodiscard]] std::vector<int> initial() const {
    std::vector<int> values(count_ * stride_);
    std::iota(values.begin(), values.end(), 0);
    return values;
  }

  void reset() {
    result_.set(std::vector<int>(count_, -1));
    window_.write(0, initial().data(), count_ * stride_ * MPI_Aint{sizeof(int)});
    window_.settle();
  }

  /// Returns what `has_failed` says straight after the wait for a request, if there is one.
  bool run(const auto& has_failed) {
    bool request_failed = false;
    if (epoch_ == Epoch::fence) {
      MPI_Win_fence(0, window_);
      access();
      MPI_Win_fence(MPI_MODE_NOSUCCEED, window_);
    } else if (epoch_ == Epoch::post_and_wait) {
      MPI_Group origin = members_.group_of({members_.previous()});
      MPI_Group target = members_.group_of({members_.next()});
      MPI_Win_post(origin, 0, window_);
      MPI_Win_start(target, 0, window_);
      access();
      MPI_Win_complete(window_);
      MPI_Win_wait(window_);
      MPI_Group_free(&origin);
      MPI_Group_free(&target);
    } else {
      MPI_Win_lock(MPI_LOCK_SHARED, members_.next(), 0, window_);
      access();
      if (epoch_ == Epoch::flush) MPI_Win_flush(members_.next(), window_);
      request_failed = has_failed();
      MPI_Win_unlock(members_.next(), window_);
      // A flush has completed the access, and so has left nothing to report.
      if (epoch_ == Epoch::flush && !request_failed) InjectedFailure::expect_none_raised();
    }
    members_.barrier();
    return request_failed;
  }

  void access() {
    MPI_Datatype type;
    MPI_Type_vector(count_, 1, stride_, MPI_INT, &type);
    MPI_Type_commit(&type);
    const int target = members_.next();
    const MPI_Aint at = window_.at(target);
    if (epoch_ == Epoch::request) {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Rget_accumulate(data_.data(), count_, MPI_INT, result_.data(), count_, MPI_INT, target, at, 1, type, MPI_SUM,
                          window_, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (verb_ == Verb::put) {
      MPI_Put(data_.data(), count_, MPI_INT, target, at, 1, type, window_);
    } else if (verb_ == Verb::get) {
      MPI_Get(result_.data(), count_, MPI_INT, target, at, 1, type, window_);
    } else if (verb_ == Verb::accumulate) {
      MPI_Accumulate(data_.data(), count_, MPI_INT, target, at, 1, type, MPI_SUM, window_);
    } else if (verb_ == Verb::get_accumulate) {
      MPI_Get_accumulate(data_.data(), count_, MPI_INT, result_.data(), count_, MPI_INT, target, at, 1, type, MPI_SUM,
                         window_);
    } else {
      MPI_Compare_and_swap(data_.data(), expected_.data(), result_.data(), MPI_INT, target, at, window_);
    }
    MPI_Type_free(&type);
  }

  void verify_result() const {
    std::vector<int> expected(count_, -1);
    for (int i = 0; i < count_ && verb_ != Verb::put && verb_ != Verb::accumulate; ++i) expected[i] = i * stride_;
    expect(result_.get() == expected);
  }

  void verify_window() const {
    std::vector<int> expected = initial();
    for (int i = 0; i < count_ * stride_ && verb_ != Verb::get; i += stride_) {
      expected[i] = operand + (verb_ == Verb::put ? 0 : i);
    }
    const Bytes held = window_.read(0, count_ * stride_ * MPI_Aint{sizeof(int)});
    expect(std::memcmp(held.data(), expected.data(), held.size()) == 0);
  }

  const Participants& members_;
  Epoch epoch_;
  Verb verb_;
  int count_;
  int stride_;
  Window window_;
  Array<int> data_;
  Array<int> expected_;
  Array<int> result_;
};

TEST(GpuStandInWindowFailure, IsAnErrorOfTheAccessAndLeavesTheWindowUsable) {
  constexpr int rounds = 60;
  Random shared = shared_random();
  Random own = own_random();
  for (const Flavour flavour : {Flavour::create, Flavour::dynamic, Flavour::allocate}) {
    const Participants members(flavour);
    int errors = 0;
    for (int number = 0; number < rounds; ++number) {
      SCOPED_TRACE(testing::Message() << name_of(flavour) << ", round " << number);
      AccessRound round(members, shared, own);
      if (round.run_with_failure(shared, own)) ++errors;
      round.run_without_failure();
    }
    expect(sum_over_ranks(errors) >= rounds / 10);
  }
}

}  // namespace
}  // namespace mpi_test
