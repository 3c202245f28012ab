#include "job/stream_cipher.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace starling::job {
namespace {

constexpr SessionKeys near_keys{{1}, {2}};
constexpr SessionKeys far_keys{{2}, {1}};

TEST(StreamCipher, CarriesEveryByteHoweverItIsPieced) {
  std::string sent;
  std::string wire;
  StreamCipher sender(near_keys);
  for (const std::size_t size : {1, 0, 16384, 16385, 70000}) {
    const std::string text(size, static_cast<char>('a' + size % 7));
    sender.encrypt(text, wire);
    sent += text;
  }
  EXPECT_EQ(wire.find(sent.substr(100, 8)), std::string::npos);
  for (const std::size_t piece : {1, 23, 200000}) {
    StreamCipher receiver(far_keys);
    std::string received;
    for (std::size_t offset = 0; offset < wire.size(); offset += piece) {
      receiver.decrypt(std::string_view(wire).substr(offset, piece), received);
    }
    EXPECT_TRUE(received == sent) << piece;
  }
}

TEST(StreamCipher, RefusesRecordsThatAreChangedRepeatedDroppedOrReflected) {
  StreamCipher sender(near_keys);
  std::string header;
  std::string first;
  std::string second;
  sender.encrypt("", header);
  sender.encrypt("one", first);
  sender.encrypt("two", second);
  std::string changed = header + first;
  changed.back() ^= 1;
  std::string plain;
  EXPECT_THROW(StreamCipher(far_keys).decrypt(changed, plain), base::Error);
  EXPECT_THROW(StreamCipher(far_keys).decrypt(header + second, plain), base::Error);
  EXPECT_THROW(StreamCipher(far_keys).decrypt(header + "\xff\xff", plain), base::Error);
  EXPECT_THROW(sender.decrypt(header + first, plain), base::Error);
  EXPECT_EQ(plain, "");
  EXPECT_THROW(StreamCipher(far_keys).decrypt(header + first + first, plain), base::Error);
  EXPECT_EQ(plain, "one");
}

}  // namespace
}  // namespace starling::job
