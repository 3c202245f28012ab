// The world model: MPI_Init, MPI_Finalize, and the two communicators that exist between them.
#pragma once

#include <atomic>
#include <cstdint>

#include "comm/communicator.hpp"
#include "comm/runtime.hpp"

namespace starling::comm {

/// A value may be any int that the user passed.
enum class ThreadLevel : int { single = 0, funneled = 1024, serialized = 2048, multiple = 4096 };

/// Returns the level that is provided.
ThreadLevel initialize(ThreadLevel required);

/// The first step of MPI_Finalize. It deletes the attributes of the predefined communicators, and ends with a barrier
/// after which the program has finished communicating on every rank. The library may still communicate, on the
/// communicator that this returns, which has the world's surviving ranks and is not revoked.
Ref<Communicator> begin_finalize();
/// The second step of MPI_Finalize. It ends the world model, and stops the engine unless a session is using it.
void end_finalize();

[[noreturn]] void abort(int error_code);

ThreadLevel thread_level();
bool on_main_thread();

/// The state of the world model, which every entry point reads.
struct World {
  enum class WorldPhase : std::uint8_t { uninitialized, running, finalized };

  static constexpr base::Handle world_handle = 257;
  static constexpr base::Handle self_handle = 258;

  static inline constinit std::atomic<WorldPhase> phase = WorldPhase::uninitialized;  ///< Any thread may read it.
  static inline constinit Communicator* world = nullptr;
  static inline constinit Communicator* self = nullptr;
};

inline bool initialized() { return World::phase != World::WorldPhase::uninitialized; }
inline bool finalized() { return World::phase == World::WorldPhase::finalized; }

inline bool world_running() { return World::phase == World::WorldPhase::running; }

[[noreturn, gnu::cold]] void fail_not_running();

/// Throws unless the world model or a session is active.
inline void require_running() {
  if (!running()) fail_not_running();
}

// These are valid only while the world model is running.
inline Communicator& world() { return *World::world; }
inline Communicator& self() { return *World::self; }

/// Returns the predefined communicator that has this handle in the standard ABI. Returns null for any other value, and
/// always while the world model is not running.
inline Communicator* find_predefined_communicator(std::uint64_t handle) {
  if (handle == World::world_handle) [[likely]] {
    return World::world;
  }
  return handle == World::self_handle ? World::self : nullptr;
}

}  // namespace starling::comm
