// Writes, reads and atomics that the target's adapter carries out by itself, while the target computes.
//
// Operations are not ordered with respect to one another or to frames. One that has ended without an error has taken
// effect at its target. No call blocks, and the caller holds the network's lock.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/error.hpp"
#include "job/job.hpp"
#include "transport/link.hpp"

namespace starling::transport {

/// An atomic on one aligned element of 1, 2, 4 or 8 bytes. Each fetches the element's old value.
struct Atomic {
  enum class Function : std::uint8_t {
    read,
    write,
    compare_and_swap,
    sum,
    min,
    max,
    bitwise_and,
    bitwise_or,
    bitwise_xor
  };
  enum class Number : std::uint8_t { unsigned_integer, signed_integer, floating_point };

  /// Where the values are in an operation's staging buffer.
  struct Values {
    using Word = std::array<std::byte, 8>;
    Word operand;
    Word expected;
    Word fetched;
  };

  Function function = Function::read;
  Number number = Number::unsigned_integer;
  std::uint8_t size = 1;
};

/// Keeps a buffer of this process's registered for its own operations. It is false if there is no registration.
struct LocalRegistration {
  explicit operator bool() const { return region != nullptr; }

  std::shared_ptr<void> region;
  void* descriptor = nullptr;
};

struct RmaOperation {
  enum class Kind : std::uint8_t { write, read, atomic };

  static constexpr std::size_t staging_size = 8 * 1024;

  [[nodiscard]] Atomic::Values& values() const { return *reinterpret_cast<Atomic::Values*>(staging.data()); }

  std::span<std::byte> staging;  ///< Registered memory that comes with the operation.

  // The client sets these.
  Kind kind = Kind::write;
  RemoteMemory remote;
  std::span<std::byte> local;  ///< For a write or a read. Without a registration, it is part of `staging`.
  LocalRegistration registration;
  Atomic atomic;
};

/// These are called only from a poll, and may take and post operations.
class RmaClient {
 public:
  /// The client must then post the operation again or give it back. `error` is null if it has succeeded.
  virtual void on_ended(RmaOperation& operation, const base::Error* error) = 0;

  /// Called once after each `take` that has returned null.
  virtual void on_room() = 0;

 protected:
  ~RmaClient() = default;
};

class RmaEndpoint {
 public:
  /// Lets other ranks access host memory. `is_shared` says that it is a shared mapping. Returns null if it cannot be
  /// kept pinned.
  [[nodiscard]] virtual std::unique_ptr<MemoryRegistration> expose(std::span<std::byte> memory, bool is_shared) = 0;

  /// Call this before any of the functions below. It returns false if this process cannot be an origin.
  [[nodiscard]] virtual bool prepare() = 0;

  /// Returns true once operations may go to a rank of this job. Until then, that rank has to poll.
  [[nodiscard]] virtual bool connect(job::Process process) = 0;

  /// Whether the adapter has compare-and-swap for every size, from any rank to any other and to itself. Its atomics are
  /// not atomic with respect to a CPU's.
  [[nodiscard]] virtual bool has_atomics() const = 0;
  [[nodiscard]] virtual bool supports(Atomic atomic) const = 0;

  [[nodiscard]] virtual std::size_t largest_transfer() const = 0;
  [[nodiscard]] virtual LocalRegistration register_local(std::span<std::byte> memory, RmaOperation::Kind kind) = 0;

  /// There is a fixed number of operations. This returns null if all are in use.
  [[nodiscard]] virtual RmaOperation* take(RmaClient& client) = 0;
  virtual void post(RmaOperation& operation, job::Process target) = 0;
  virtual void give_back(RmaOperation& operation) = 0;

  /// The client is called no more, and its operations are given back as they end.
  virtual void forget(const RmaClient& client) = 0;

  /// Whether something other than a frame is under way, so that this process may be woken without one.
  [[nodiscard]] virtual bool is_busy() const = 0;

 protected:
  ~RmaEndpoint() = default;
};

}  // namespace starling::transport
