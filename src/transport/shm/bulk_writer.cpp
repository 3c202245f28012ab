#include "transport/shm/bulk_writer.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/clock.hpp"

namespace starling::transport::shm {
namespace {

/// Payloads. A race costs about as much as one or two of them.
constexpr int between_races = 100;

/// Bytes for each runner.
constexpr std::size_t longest_course = 2048;

/// So that one disturbed race changes nothing.
constexpr int greatest_lead = 3;

}  // namespace

void BulkWriter::copy(std::span<const std::byte> from, std::byte* payload) {
  if (base::has_streaming_stores && until_race_-- == 0) [[unlikely]] {
    race(from, payload);
  } else if (streaming()) {
    base::streaming_copy(from, payload);
  } else {
    std::memcpy(payload, from.data(), from.size());
  }
}

void BulkWriter::race(std::span<const std::byte> from, std::byte* payload) {
  const std::size_t course = std::min(from.size() / 2 & ~(cache_line - 1), longest_course);
  const auto finish_line = [] {
    std::atomic<int> word;
    word.exchange(0);  // Waits for the stores before it.
    return base::Clock::now();
  };
  // Neither runner is to wait for the source.
  for (std::size_t at = 0; at < course; at += cache_line) {
    for (const volatile std::byte* byte : {&from[at], &from.last(course)[at]}) [[maybe_unused]]
      const auto read = *byte;
  }
  const auto start = finish_line();
  base::streaming_copy(from.first(course), payload);
  const auto middle = finish_line();
  std::memcpy(payload + from.size() - course, from.last(course).data(), course);
  const auto end = finish_line();

  // The reader, too, is slower from memory than from a cache, so streaming has to win clearly.
  const int vote = 2 * (end - middle) > 3 * (middle - start) ? 1 : -1;
  const bool settled = lead_ + vote > greatest_lead || lead_ + vote <= -greatest_lead;
  if (!settled) lead_ += vote;
  until_race_ = settled ? between_races : between_races / 10;

  const std::span<const std::byte> rest = from.subspan(course, from.size() - 2 * course);
  streaming() ? base::streaming_copy(rest, payload + course) : void(std::ranges::copy(rest, payload + course));
}

}  // namespace starling::transport::shm
