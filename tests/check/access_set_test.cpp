#include "check/one_sided/access_set.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "check/one_sided/origin_accesses.hpp"

namespace starling::check {
namespace {

using Action = AccessKind::Action;
using datatype::Operator;

/// The standard's rules, for one pair of accesses.
bool conflict_naively(const Access& one, const Access& other) {
  const auto only_reads = [](AccessKind kind) {
    return kind.action == Action::get || kind.operation == Operator::no_op;
  };
  const auto is_plain = [](AccessKind kind) { return kind.action == Action::put || kind.action == Action::get; };
  if (one.end <= other.start || other.end <= one.start) return false;
  if (only_reads(one.kind) && only_reads(other.kind)) return false;
  if (is_plain(one.kind) || is_plain(other.kind)) return true;
  if (one.kind.format != other.kind.format || one.kind.misalignment != other.kind.misalignment) return true;
  return one.origin != other.origin && one.kind.operation != other.kind.operation && !only_reads(one.kind) &&
         !only_reads(other.kind);
}

class RandomAccesses : public testing::Test {
 protected:
  int between(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }

  Access next(int origin) {
    constexpr std::array<std::string_view, 3> sites{"MPI_Put at a.c:1", "MPI_Get at a.c:2", "MPI_Accumulate at a.c:3"};
    AccessKind kind{.action = static_cast<Action>(between(0, 3))};
    if (kind.atomic()) {
      kind.format = between(0, 5) == 0 ? datatype::Format::uint32 : datatype::Format::int32;
      kind.element_size = 4;
      kind.misalignment = between(0, 5) == 0 ? 1 : 0;
      kind.operation =
          std::array{Operator::sum, Operator::replace, Operator::no_op}[between(0, kind.fetches() ? 2 : 1)];
    }
    const Bytes start = between(0, 300);
    return {start, start + between(1, between(0, 3) == 0 ? 60 : 8), kind, origin, sites[between(0, 2)]};
  }

 private:
  std::mt19937 random_{1};
};

TEST_F(RandomAccesses, OfSeveralOriginsConflictAsInTheNaiveModel) {
  int conflicts = 0;
  int total = 0;
  for (int round = 0; round < 1000; ++round) {
    // The accesses take the way that they do in a job: through their origin's set, and then a message.
    std::vector<std::vector<Access>> issued(between(2, 4));
    std::string message;
    for (int origin = 0; origin < std::ssize(issued); ++origin) {
      AccessSet set;
      for (int left = between(0, 20); left > 0; --left) set.add(issued[origin].emplace_back(next(origin)));
      AccessLog log{.origin = origin};
      set.for_each([&](const Access& access) { log.accesses.push_back(access); });
      log.append_to(message);
    }
    std::vector<AccessLog> logs;
    AccessLog::parse(message, logs);
    ASSERT_EQ(logs.size(), issued.size());

    std::vector<bool> found(issued.size());
    const auto was_issued = [&](const Access& part) {
      return std::ranges::any_of(issued[part.origin], [&](const Access& access) {
        return access.kind == part.kind && access.site == part.site && access.start <= part.start &&
               part.start < access.end;
      });
    };
    std::vector<std::span<const Access>> lists(logs.size());
    std::ranges::transform(logs, lists.begin(), [](const AccessLog& log) { return std::span(log.accesses); });
    find_conflicts(lists, [&](const Conflict& conflict) {
      EXPECT_TRUE(conflict_naively(conflict.first, conflict.second));
      EXPECT_TRUE(was_issued(conflict.first) && was_issued(conflict.second));
      found[conflict.second.origin] = true;
    });

    std::vector<Access> earlier;
    for (std::size_t origin = 0; origin < issued.size(); ++origin, ++total) {
      const bool expected = std::ranges::any_of(issued[origin], [&](const Access& one) {
        return std::ranges::any_of(earlier, [&](const Access& other) { return conflict_naively(one, other); });
      });
      ASSERT_EQ(found[origin], expected) << round;
      conflicts += expected ? 1 : 0;
      earlier.insert(earlier.end(), issued[origin].begin(), issued[origin].end());
    }
  }
  EXPECT_GT(conflicts, total / 10);
  EXPECT_LT(conflicts, total - total / 3);
}

TEST_F(RandomAccesses, OfOneOriginConflictUntilTheyAreFlushed) {
  constexpr int targets = 3;
  constexpr int steps = 30000;
  ProcessClock clock;
  OriginAccesses accesses(targets, clock);
  std::array<std::vector<Access>, targets> outstanding;
  int conflicts = 0;
  for (int step = 0; step < steps; ++step) {
    const int target = between(0, targets - 1);
    if (between(0, 11) > 0) {
      const Access access = next(0);
      const bool expected = std::ranges::any_of(outstanding[target],
                                                [&](const Access& other) { return conflict_naively(access, other); });
      ASSERT_EQ(accesses.issue(target, access).has_value(), expected) << step;
      outstanding[target].push_back(access);
      conflicts += expected ? 1 : 0;
      continue;
    }
    const bool all = between(0, 3) == 0;
    const bool remote = between(0, 1) == 0;
    accesses.complete(all ? std::nullopt : std::optional(target),
                      remote ? rma::FlushCompletion::remote : rma::FlushCompletion::local);
    for (std::vector<Access>& each :
         all ? std::span<std::vector<Access>>(outstanding) : std::span(&outstanding[target], 1)) {
      std::erase_if(each, [&](const Access& access) { return remote || access.kind.fetches(); });
    }
  }
  EXPECT_GT(conflicts, steps / 10);
  EXPECT_LT(conflicts, steps / 2);
}

TEST(OriginAccesses, JoinsAdjacentRunsAndRemembersBoundedlyMany) {
  ProcessClock clock;
  OriginAccesses accesses(1024, clock);
  for (Bytes offset = 0; offset < 40000; offset += 4) {
    accesses.issue(0, {offset, offset + 4, {}, 0, "MPI_Put"});
    accesses.issue(1, {offset, offset + 2, {}, 0, "MPI_Put"});
  }
  std::map<int, AccessLog> logs = accesses.end_epoch();
  EXPECT_EQ(logs[0].accesses.size(), 1);
  EXPECT_FALSE(logs[0].truncated);
  EXPECT_EQ(logs[1].accesses.size(), accesses.limit());
  EXPECT_TRUE(logs[1].truncated);
}

}  // namespace
}  // namespace starling::check
