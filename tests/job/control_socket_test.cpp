#include "job/control_socket.hpp"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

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

TEST(ControlSocket, ConnectsOnlyTheCallerThatKnowsTheSecret) {
  Acceptor acceptor(make_secret());
  const Invitation invitation = Invitation::parse(acceptor.invitation("127.0.0.1").text()).value_or(Invitation{});
  auto accepted = std::async([&] { return acceptor.complete(hang_deadline()); });

  std::vector<base::Descriptor> silent(20);
  for (base::Descriptor& socket : silent) socket = call_and_send(invitation.port, "GET");
  EXPECT_THROW(Dialer({"127.0.0.1", invitation.port, make_secret()}).complete(hang_deadline()), base::Error);

  const base::Descriptor caller = Dialer(invitation).complete(hang_deadline());
  const base::Descriptor listener = accepted.get();
  ASSERT_EQ(::write(listener.get(), "x", 1), 1);
  ASSERT_TRUE(await_any({{caller.get(), POLLIN, 0}}, hang_deadline()));
  char first = 0;
  EXPECT_EQ(::read(caller.get(), &first, 1), 1);
  EXPECT_EQ(first, 'x');
}

TEST(ControlSocket, TheCallerRefusesAListenerThatKnowsOnlyWhatItWasSent) {
  const std::string secret = make_secret();
  Acceptor impostor(secret.substr(0, 32) + secret.substr(0, 32));
  auto accepted = std::async([&] { return impostor.complete(hang_deadline()); });
  EXPECT_THROW(Dialer({"127.0.0.1", impostor.invitation("").port, secret}).complete(hang_deadline()), base::Error);
  EXPECT_TRUE(accepted.get());
}

TEST(ControlSocket, AMalformedInvitationIsRefused) {
  for (const std::string& text : {std::string("a 1"), std::string("a 1 short"), "a 65536 " + make_secret(),
                                  " 1 " + make_secret(), "a 1 " + make_secret() + "\n"}) {
    EXPECT_FALSE(Invitation::parse(text)) << text;
  }
}

}  // namespace
}  // namespace starling::job
