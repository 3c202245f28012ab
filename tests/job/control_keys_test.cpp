#include "job/control_keys.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "base/error.hpp"

namespace starling::job {
namespace {

struct BothEnds {
  explicit BothEnds(const std::string& secret)
      : caller(secret, ControlEnd::caller), listener(secret, ControlEnd::listener) {}

  KeyExchange& sender() { return caller.sends_next() ? caller : listener; }
  KeyExchange& receiver() { return caller.sends_next() ? listener : caller; }

  std::string step() {
    KeyExchange& other = receiver();
    std::string message = sender().send();
    EXPECT_TRUE(other.receive(message));
    return message;
  }

  KeyExchange caller;
  KeyExchange listener;
};

TEST(KeyExchange, GivesFreshKeysAndCannotBeReplayed) {
  const std::string secret = make_secret();
  BothEnds first(secret);
  const std::vector<std::string> recording{first.step(), first.step(), first.step(), first.step()};
  EXPECT_TRUE(first.caller.is_complete() && first.listener.is_complete());
  EXPECT_EQ(first.caller.keys().sending, first.listener.keys().receiving);
  EXPECT_EQ(first.caller.keys().receiving, first.listener.keys().sending);
  EXPECT_NE(first.caller.keys().sending, first.caller.keys().receiving);
  for (const std::string& message : recording) EXPECT_EQ(message.find(secret.substr(0, 8)), std::string::npos);

  BothEnds second(secret);
  EXPECT_NE(second.caller.send(), recording[0]);
  EXPECT_FALSE(second.caller.receive(recording[1]));
  EXPECT_TRUE(second.listener.receive(recording[0]));
  EXPECT_NE(second.listener.send(), recording[1]);
  EXPECT_FALSE(second.listener.receive(recording[2]));
}

TEST(KeyExchange, RefusesAMessageWithAnyByteChanged) {
  BothEnds ends(make_secret());
  while (!ends.caller.is_complete()) {
    const std::string message = KeyExchange(ends.sender()).send();
    for (std::size_t offset = 0; offset < message.size(); ++offset) {
      std::string changed = message;
      changed[offset] ^= 1;
      EXPECT_FALSE(KeyExchange(ends.receiver()).receive(changed)) << offset;
    }
    ends.step();
  }
}

TEST(KeyPair, GivesASecretToItsTwoEndsAlone) {
  const KeyPair caller;
  const KeyPair listener;
  const std::string secret = caller.secret_with(listener.public_text(), ControlEnd::caller);
  EXPECT_EQ(listener.secret_with(caller.public_text(), ControlEnd::listener), secret);
  EXPECT_NE(KeyPair().secret_with(listener.public_text(), ControlEnd::caller), secret);
  EXPECT_THROW((void)caller.secret_with(std::string(64, '0'), ControlEnd::caller), base::Error);
}

}  // namespace
}  // namespace starling::job
