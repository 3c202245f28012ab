// Contexts, and each thread's stack of current ones.
#pragma once

#include <cstdint>

#include "call.hpp"

namespace stand_in {

/// A context stays in memory when it is destroyed, so that its later use can be refused.
struct Context {
  ContextHandle handle = new_handle<ContextHandle>();
  int gpu = 0;
  bool primary = false;
  int references = 0;  ///< Only a primary context has any.
  unsigned flags = 0;
  std::uint64_t id = 0;  ///< Zero while the context is destroyed.
};

/// Throws a Refusal unless this thread has a current context, and that is alive.
Context& current_context();

// The parts of the stand-in that keep something for a context drop it in these.
void destroy_streams_of(const Context& context);
void destroy_modules_of(const Context& context);
void destroy_memory_of(const Context& context);

}  // namespace stand_in
