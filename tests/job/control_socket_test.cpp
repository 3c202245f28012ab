#include "job/control_socket.hpp"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <future>

#include "base/error.hpp"

namespace starling::job {
namespace {

base::Clock::time_point hang_deadline() { return base::Clock::now() + std::chrono::minutes(2); }

/// Returns the connected socket of a caller that has sent these bytes and then waits.
base::Descriptor call_and_send(int port, std::string_view bytes) {
  base::Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  EXPECT_EQ(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  EXPECT_EQ(::write(socket.get(), bytes.data(), bytes.size()), std::ssize(bytes));
  return socket;
}

/// A listener on the loopback address whose part the test plays.
struct PlainListener {
  PlainListener() {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    EXPECT_EQ(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(::listen(socket.get(), 8), 0);
    EXPECT_EQ(::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
    port = ntohs(address.sin_port);
  }

  [[nodiscard]] base::Descriptor accept() const {
    if (!await_any({{socket.get(), POLLIN, 0}}, hang_deadline())) return {};
    return base::Descriptor(::accept4(socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
  }

  base::Descriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  int port = 0;
};

std::string failure_of_call(const Invitation& invitation) try {
  Dialer(invitation).complete(hang_deadline());
  return "";
} catch (const base::Error& error) {
  return error.what();
}

TEST(ControlSocket, ConnectsOnlyTheCallerThatKnowsTheSecret) {
  Acceptor acceptor(make_secret());
  const Invitation invitation = Invitation::parse(acceptor.invitation("127.0.0.1").text()).value_or(Invitation{});
  auto accepted = std::async([&] { return acceptor.complete(hang_deadline()); });
  EXPECT_TRUE(failure_of_call({"127.0.0.1", invitation.port, make_secret()})
                  .ends_with("it has hung up 8 times, so it is flooded with calls or is not of this job"));

  const ControlConnection caller = Dialer(invitation).complete(hang_deadline());
  const ControlConnection listener = accepted.get();
  EXPECT_EQ(caller.keys.sending, listener.keys.receiving);
  ASSERT_EQ(::write(listener.socket.get(), "x", 1), 1);
  ASSERT_TRUE(await_any({{caller.socket.get(), POLLIN, 0}}, hang_deadline()));
  char first = 0;
  EXPECT_EQ(::read(caller.socket.get(), &first, 1), 1);
  EXPECT_EQ(first, 'x');
}

TEST(ControlSocket, StrangersDoNotDisplaceASlowCaller) {
  Acceptor acceptor(make_secret());
  const Invitation invitation = acceptor.invitation("127.0.0.1");
  KeyExchange exchange(invitation.secret, ControlEnd::caller);
  const base::Descriptor slow = call_and_send(invitation.port, exchange.send());
  std::vector<base::Descriptor> strangers(100);
  for (int count = 0; base::Descriptor & stranger : strangers) {
    stranger = call_and_send(invitation.port, ++count % 2 == 0 ? "GET" : "");
    EXPECT_FALSE(acceptor.advance());
  }
  auto accepted = std::async([&] { return acceptor.complete(hang_deadline()); });

  std::string message(KeyExchange::message_size, 0);
  ASSERT_EQ(::recv(slow.get(), message.data(), message.size(), MSG_WAITALL), std::ssize(message));
  ASSERT_TRUE(exchange.receive(message));
  message = exchange.send();
  ASSERT_EQ(::send(slow.get(), message.data(), message.size(), MSG_NOSIGNAL), std::ssize(message));
  EXPECT_EQ(accepted.get().keys.receiving, exchange.keys().sending);
}

TEST(ControlSocket, TheCallerCallsAgainAfterAHangUp) {
  const PlainListener listener;
  const Invitation invitation{"127.0.0.1", listener.port, make_secret()};
  auto failure = std::async([&] { return failure_of_call(invitation); });
  EXPECT_TRUE(listener.accept());
  UnprovenConnection second{listener.accept(), KeyExchange(invitation.secret, ControlEnd::listener)};
  EXPECT_EQ(second.advance(), UnprovenConnection::Progress::complete);
  EXPECT_EQ(failure.get(), "");
}

TEST(ControlSocket, TheCallerRefusesAListenerThatKnowsOnlyWhatItWasSent) {
  const PlainListener listener;
  auto failure = std::async([&] { return failure_of_call({"127.0.0.1", listener.port, make_secret()}); });
  const base::Descriptor socket = listener.accept();
  std::array<char, KeyExchange::message_size> message{};
  ASSERT_EQ(::recv(socket.get(), message.data(), message.size(), MSG_WAITALL), std::ssize(message));
  ASSERT_EQ(::write(socket.get(), message.data(), message.size()), std::ssize(message));
  EXPECT_TRUE(failure.get().ends_with("what listens there is not of this job"));
}

TEST(ControlSocket, AMalformedInvitationIsRefused) {
  for (const std::string& text :
       {std::string("a 1"), std::string("a 1 short"), "a 65536 " + make_secret(), " 1 " + make_secret(),
        "a 1 " + make_secret() + "\n", "a 1 " + std::string(64, 'x')}) {
    EXPECT_FALSE(Invitation::parse(text)) << text;
  }
}

}  // namespace
}  // namespace starling::job
