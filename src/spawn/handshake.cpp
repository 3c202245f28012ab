#include "spawn/handshake.hpp"

#include <sys/socket.h>

#include <array>

#include "coll/sequence/forms.hpp"
#include "comm/bootstrap.hpp"
#include "comm/connected_processes.hpp"
#include "job/job.hpp"
#include "job/network_namespace.hpp"
#include "spawn/input_wait.hpp"

namespace starling::spawn {
namespace {

struct JobHello {
  /// This changes with the protocol between jobs. It also differs between byte orders.
  static constexpr std::uint64_t current_version = 0x53'54'41'52'4a'4f'42'04;

  std::uint64_t version = current_version;
  job::ProcessName name;
  std::uint64_t network_namespace = 0;
  comm::Context context;
};

/// Sends `own` and receives the peer's value. The socket may be a user's blocking one, but it is idle, so the send fits
/// in its buffer.
template <typename Value>
std::optional<Value> exchange_value(int socket, const Value& own, const WaitLimit& limit) {
  if (!std::cmp_equal(::send(socket, &own, sizeof own, MSG_NOSIGNAL), sizeof own)) return std::nullopt;
  Value theirs{};
  for (std::span rest = std::as_writable_bytes(std::span(&theirs, 1)); !rest.empty();) {
    if (!wait_for_input(socket, limit)) return std::nullopt;
    const ssize_t size = ::recv(socket, rest.data(), rest.size(), MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) return std::nullopt;
    if (size > 0) rest = rest.subspan(size);
  }
  return theirs;
}

struct RootError {
  ErrorClass error_class = ErrorClass::success;
  std::array<char, 1020> sentence{};  ///< Null-terminated.
};

}  // namespace

Ref<Communicator> handshake_over(int socket, const WaitLimit& limit) {
  const job::Process self = comm::this_process();
  const JobHello own{
      .name = job::name_of(self), .network_namespace = job::network_namespace_id(), .context = comm::unique_context()};
  const std::optional<JobHello> theirs = exchange_value(socket, own, limit);
  if (!theirs) return {};
  if (theirs->version != own.version) {
    fail(ErrorClass::port, "the other process uses another release of Starling, another MPI or another byte order");
  }
  if (theirs->name == own.name) fail(ErrorClass::port, "a process cannot connect to itself");

  // Both ends are now in the handshake. Neither leaves it early, or only one of them might have the communicator.
  const job::ProcessAddress own_address = theirs->name.job == own.name.job
                                              ? job::ProcessAddress{own.name}
                                              : comm::own_address(theirs->network_namespace != own.network_namespace);
  const std::optional<job::ProcessAddress> address = exchange_value(socket, own_address, {});
  if (!address) return {};
  const Ref<const job::Group> other = comm::group_from_addresses({&*address, 1});
  // After this exchange, each process knows that the other will accept its connection.
  if (!exchange_value(socket, std::byte{}, {})) return {};
  return base::make<Communicator>(own.name < theirs->name ? own.context : theirs->context, 0,
                                  base::make<job::Group>(self, 1), other, comm::ErrorHandler::initial());
}

void run_at_root(Communicator& communicator, int root, const std::function<void()>& action) {
  RootError failure;
  try {
    if (communicator.rank() == root) action();
  } catch (const base::Error& error) {
    failure.error_class = error.error_class();
    std::string_view(error.what()).copy(failure.sentence.data(), failure.sentence.size() - 1);
  } catch (const std::bad_alloc&) {
    failure = {ErrorClass::no_mem, {"there is not enough memory at the root"}};
  }
  coll::run<coll::broadcast>(communicator, Buffer::of_value(failure), root);
  if (failure.error_class != ErrorClass::success) throw base::Error(failure.error_class, failure.sentence.data());
}

Ref<Communicator> connect_groups(Communicator& local, int root,
                                 const std::function<Ref<Communicator>()>& connect_roots) {
  comm::disconnect_unused_processes();  // Drops the processes whose communicators were freed without
                                        // MPI_Comm_disconnect.
  Ref<Communicator> roots;
  try {
    run_at_root(local, root, [&] { roots = connect_roots(); });
  } catch (const base::Error& error) {
    if (roots) comm::withdraw_from_remote_leader({roots.get()}, error);
    throw;
  }
  return comm::create_intercommunicator(local, root, {roots.get()});
}

}  // namespace starling::spawn
