// The world model: MPI_Init, MPI_Finalize, and the two communicators that exist between them.
#pragma once

#include <atomic>
#include <cstdint>

#include "comm/communicator.hpp"
#include "comm/users.hpp"

namespace starling::comm {

/// May hold any int that a user gave.
enum class ThreadLevel : int { single = 0, funneled = 1024, serialized = 2048, multiple = 4096 };

/// Returns the level that is provided.
ThreadLevel initialize(ThreadLevel required);
/// `last_words` may communicate. It is called when the program has finished doing so, on every rank.
void finalize(void (*last_words)());
[[noreturn]] void abort(int error_code);

ThreadLevel thread_level();
bool on_main_thread();

/// What every entry point reads.
struct World {
  enum class Phase : std::uint8_t { uninitialized, running, finalized };

  static constexpr base::Handle world_handle = 257;
  static constexpr base::Handle self_handle = 258;

  static inline constinit std::atomic<Phase> phase = Phase::uninitialized;  ///< Any thread may ask for it.
  static inline constinit Communicator* world = nullptr;
  static inline constinit Communicator* self = nullptr;
};

inline bool initialized() { return World::phase != World::Phase::uninitialized; }
inline bool finalized() { return World::phase == World::Phase::finalized; }

inline bool world_running() { return World::phase == World::Phase::running; }

[[noreturn, gnu::cold]] void fail_not_running();

/// The world model or a session will do.
inline void require_running() {
  if (!running()) fail_not_running();
}

// Only while the world model is running.
inline Communicator& world() { return *World::world; }
inline Communicator& self() { return *World::self; }

/// The predefined communicator that has this handle in the standard ABI. Null for any other value, and for all
/// outside the world model.
inline Communicator* find_predefined_communicator(std::uint64_t handle) {
  if (handle == World::world_handle) [[likely]] {
    return World::world;
  }
  return handle == World::self_handle ? World::self : nullptr;
}

}  // namespace starling::comm
