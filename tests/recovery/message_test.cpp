#include "recovery/message.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.hpp"

namespace starling::recovery::test {
namespace {

Message long_message(int ended) {
  Message message{MessageKind::decision, {3, 4}, 5, {.flags = {6, 7}, .decided_below = 8, .revoked = true}};
  for (int member = 0; member < ended; ++member) {
    message.value.add_ended(3 * member);
    if (member % 2 == 0) message.value.acknowledged.push_back(3 * member);
  }
  return message;
}

TEST(Reassembler, JoinsTheInterleavedFramesOfTwoSenders) {
  constexpr std::size_t frame_size = 4096;
  for (const int ended : {0, 1, 675, 100'000}) {
    const Message message = long_message(ended);
    const std::vector<std::byte> bytes = encode(message);
    Reassembler reassembler;
    for (std::span rest(bytes); !rest.empty();) {
      const std::span piece = rest.first(std::min(rest.size(), frame_size));
      rest = rest.subspan(piece.size());
      for (const Process sender : {Process{1}, Process{2}}) {
        EXPECT_TRUE(reassembler.add(sender, bytes.size(), piece) ==
                    (rest.empty() ? std::optional(message) : std::nullopt));
      }
    }
  }
}

TEST(Reassembler, ForgetsHalfAMessage) {
  const std::vector<std::byte> bytes = encode(long_message(10));
  Reassembler reassembler;
  EXPECT_FALSE(reassembler.add(Process{1}, bytes.size(), std::span(bytes).first(20)));
  reassembler.forget(Process{1});
  EXPECT_TRUE(reassembler.add(Process{1}, bytes.size(), bytes) == long_message(10));
}

TEST(Reassembler, RefusesWhatIsNoMessage) {
  const std::vector<std::byte> bytes = encode(long_message(10));
  Reassembler reassembler;
  for (const std::size_t size : {std::size_t{0}, std::size_t{8}, std::size_t{52}, bytes.size() - 1}) {
    EXPECT_THROW(reassembler.add(Process{1}, size, std::span(bytes).first(size)), base::Error) << size;
  }
  EXPECT_THROW(reassembler.add(Process{1}, bytes.size() - 4, bytes), base::Error);
  Message unordered = long_message(2);
  std::ranges::reverse(unordered.value.ended);
  EXPECT_THROW(reassembler.add(Process{1}, encode(unordered).size(), encode(unordered)), base::Error);
}

}  // namespace
}  // namespace starling::recovery::test
