// An MPI port: a TCP listener with its own secret, which is part of the port's name.
//
// The listener is polled only while a thread is accepting. Until then, a client waits in the kernel's backlog.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <string>
#include <string_view>

#include "diagnosis/watchdog.hpp"
#include "spawn/input_wait.hpp"
#include "spawn/port_name.hpp"
#include "transport/tcp/handshake.hpp"

namespace starling::spawn {

class Port final : private transport::tcp::Acceptor::Owner, private transport::tcp::Watcher {
 public:
  /// Listens on all interfaces if `everywhere` is set, and otherwise only on the loopback address.
  explicit Port(bool everywhere);

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Returns the socket of the next client that knows the port's secret, or an empty descriptor if the deadline comes
  /// first. Throws an Error of class port once the port has been closed.
  base::Descriptor accept_client(const WaitLimit& limit);

  /// Interrupts the threads that are accepting. The listener is destroyed when the last of them has returned.
  void close();

 private:
  [[nodiscard]] transport::tcp::HelloStatus on_hello(job::ProcessName /*caller*/) override {
    return transport::tcp::HelloStatus::accepted;
  }
  void on_accepted(job::ProcessName caller, transport::tcp::WatchedDescriptor socket) override;
  bool on_ready(int /*descriptor*/) override { return false; }

  std::mutex mutex_;  ///< Guards the listener and the clients.
  transport::tcp::Reactor reactor_;
  transport::tcp::Acceptor listener_;
  /// These sockets stay in the reactor, so that a client's first message wakes other accepting threads.
  std::list<transport::tcp::WatchedDescriptor> clients_;
  std::string name_;
  std::atomic<bool> closed_ = false;
  diagnosis::ExternalWaker future_clients_;
};

/// The client's side of `accept_client`. Throws an Error of class port if the name is malformed or its port is
/// unreachable.
base::Descriptor connect_to_port(std::string_view name, const WaitLimit& limit);

}  // namespace starling::spawn
