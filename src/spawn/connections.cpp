#include "spawn/connections.hpp"

#include <sys/socket.h>

#include <memory>

#include "base/setting.hpp"
#include "base/system_file.hpp"
#include "coll/sequence/forms.hpp"
#include "comm/connected_processes.hpp"
#include "comm/fault_tolerance.hpp"
#include "pt2pt/drain.hpp"
#include "spawn/children.hpp"
#include "spawn/handshake.hpp"
#include "spawn/state.hpp"

namespace starling::spawn {
namespace {

[[gnu::hot]] bool is_timeout(std::string_view text) {
  constexpr double most = 1e9;
  const double seconds = base::parse_number<double>(text).value_or(-1);
  return seconds >= 0 && seconds <= most;
}

const base::TextSetting connect_timeout_setting{
    "STARLING_CONNECT_TIMEOUT",
    {"a number of seconds", is_timeout, "120"},
    "How long `MPI_Comm_connect` waits to be accepted, unless its hints say. With 0 it waits for ever."};

std::shared_ptr<Port> find_port(std::string_view name) {
  auto& ports = SpawnState::get().ports;
  const base::Lock lock(ports.mutex);
  const auto found = ports.by_name.find(name);
  if (found == ports.by_name.end()) {
    fail(ErrorClass::port, "port_name begins \"{}\", and is no port that this process has open", name.substr(0, 20));
  }
  return found->second;
}

std::optional<base::Clock::time_point> connect_deadline(const comm::Info* hints) {
  const auto hint = comm::find_hint(hints, "timeout");
  if (hint && !is_timeout(*hint)) {
    fail(ErrorClass::info_value, "timeout is \"{}\", but it must be a number of seconds", *hint);
  }
  const double seconds = base::parse_number<double>(hint ? *hint : connect_timeout_setting.read()).value_or(0);
  if (seconds == 0) return std::nullopt;
  return base::Clock::now() + std::chrono::duration_cast<base::Clock::duration>(std::chrono::duration<double>(seconds));
}

}  // namespace

std::string open_port() {
  const auto port = std::make_shared<Port>(true);
  auto& ports = SpawnState::get().ports;
  const base::Lock lock(ports.mutex);
  return ports.by_name.emplace(port->name(), port).first->first;
}

void close_port(std::string_view name) {
  const std::shared_ptr<Port> port = find_port(name);
  auto& ports = SpawnState::get().ports;
  port->close();
  const base::Lock lock(ports.mutex);
  ports.by_name.erase(port->name());
}

Ref<Communicator> accept(Communicator& local, int root, const std::function<PortArguments()>& arguments) {
  return connect_groups(local, root, [&] {
    const std::shared_ptr<Port> port = find_port(arguments().name);
    Ref<Communicator> roots;
    const WaitLimit limit{.group = &local};
    while (!roots) roots = handshake_over(port->accept_client(limit).get(), limit);  // A client may have timed out.
    return roots;
  });
}

Ref<Communicator> connect(Communicator& local, int root, const std::function<PortArguments()>& arguments) {
  return connect_groups(local, root, [&] {
    const auto [name, hints] = arguments();
    const WaitLimit limit{connect_deadline(hints), &local};
    if (const base::Descriptor socket = connect_to_port(name, limit)) {
      if (Ref<Communicator> roots = handshake_over(socket.get(), limit)) return roots;
    }
    if (!limit.expired()) fail(ErrorClass::port, "the port was closed before it accepted");
    fail(ErrorClass::port, "the port did not accept in time. The hint \"timeout\" or {} sets the seconds to wait",
         connect_timeout_setting.name);
  });
}

Ref<Communicator> join(int socket) {
  int type = 0;
  socklen_t size = sizeof type;
  if (::getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) < 0 || type != SOCK_STREAM) {
    fail(ErrorClass::arg, "fd is {}, which is not a stream socket", socket);
  }
  Ref<Communicator> roots = handshake_over(socket, {});
  if (!roots) fail(ErrorClass::other, "fd is not connected, or its other end was closed without MPI_Comm_join");
  coll::run<coll::barrier>(*roots);  // See comm::create_intercommunicator.
  return roots;
}

void prepare_to_disconnect(Communicator& communicator) {
  communicator.release_attachments();
  comm::finish_communicating(communicator);
  pt2pt::cancel_freed_receives(communicator);
}

void release_disconnected_jobs() {
  comm::disconnect_unused_processes();
  note_disconnections();
  reap_children();
}

}  // namespace starling::spawn
