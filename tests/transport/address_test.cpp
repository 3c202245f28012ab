#include "transport/address.hpp"

#include <arpa/inet.h>
#include <gtest/gtest.h>

#include "base/error.hpp"

namespace starling::transport {
namespace {

IpAddress parse(const std::string& text) {
  IpAddress address;
  ::inet_pton(AF_INET6, (text.find(':') == std::string::npos ? "::ffff:" + text : text).c_str(), address.bytes.data());
  return address;
}

std::string joined(const std::vector<IpAddress>& addresses) {
  std::string text;
  for (const IpAddress& address : addresses) text += (text.empty() ? "" : " ") + address.text();
  return text;
}

std::vector<NetworkInterface> host() {
  return {{"lo", IpAddress::loopback(), 104, true},
          {"docker0", parse("172.17.0.1"), 112},
          {"eth0", parse("192.0.2.7"), 120},
          {"ib0", parse("198.51.100.7"), 121},
          {"ib0", parse("2001:db8::7"), 64}};
}

std::string error_for(std::string_view wanted) {
  try {
    return joined(choose_addresses(host(), wanted));
  } catch (const base::Error& error) {
    return error.what();
  }
}

TEST(Addresses, AllButLoopbackArePublishedWithBridgesLast) {
  EXPECT_EQ(joined(choose_addresses(host(), "")), "192.0.2.7 198.51.100.7 2001:db8::7 172.17.0.1");
  EXPECT_EQ(joined(choose_addresses(std::vector{host()[0]}, "")), "127.0.0.1");
}

TEST(Addresses, TheSettingPicksAndOrders) {
  EXPECT_EQ(joined(choose_addresses(host(), "ib0")), "198.51.100.7 2001:db8::7");
  EXPECT_EQ(joined(choose_addresses(host(), "2001:db8::/32, eth9 ,192.0.2.0/24,eth0")), "2001:db8::7 192.0.2.7");
  EXPECT_EQ(joined(choose_addresses(host(), "198.51.100.0/25,127.0.0.1")), "198.51.100.7 127.0.0.1");
}

TEST(Addresses, ACaretRulesOut) {
  EXPECT_EQ(joined(choose_addresses(host(), "^eth0,eth9")), "198.51.100.7 2001:db8::7 172.17.0.1");
  EXPECT_EQ(joined(choose_addresses(host(), "^lo, docker0,198.51.100.0/24")), "192.0.2.7 2001:db8::7");
  EXPECT_EQ(joined(choose_addresses(host(), "^0.0.0.0/0,::/0")), "127.0.0.1");
}

TEST(Addresses, ASettingThatFitsNothingListsWhatThereIs) {
  EXPECT_NE(error_for("198.51.100.128/25").find("eth0 (192.0.2.7), ib0 (198.51.100.7)"), std::string::npos);
  EXPECT_NE(error_for("192.0.2.0/33").find("from 0 to 32"), std::string::npos);
}

TEST(Addresses, OurSubnetsComeFirstAndOurOwnAddressesLast) {
  std::vector theirs{parse("172.17.0.1"), parse("203.0.113.8"), parse("2001:db8::8"), parse("192.0.2.8")};
  order_by_reachability(theirs, host());
  EXPECT_EQ(joined(theirs), "2001:db8::8 192.0.2.8 203.0.113.8 172.17.0.1");
}

}  // namespace
}  // namespace starling::transport
