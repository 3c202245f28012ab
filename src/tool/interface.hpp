// The lifetime of the tool information interface, MPI_T, which is independent of MPI's own, and of its handles.
//
// Its failures are return codes with no sentence, and go to no error handler.
#pragma once

#include <exception>

#include "base/object.hpp"
#include "comm/world.hpp"

namespace starling::tool {

/// With the standard ABI's values.
enum class Fault : int {
  not_initialized = 1003,
  memory = 1005,
  invalid = 1006,
  invalid_index = 1007,
  invalid_session = 1009,
  invalid_handle = 1010,
  invalid_name = 1011,
  set_not_now = 1014,
  set_never = 1015,
  no_write = 1016,
  no_start_stop = 1017,
};

struct Refusal : std::exception {
  explicit Refusal(Fault why) : fault(why) {}

  Fault fault;
};

inline void require(bool condition, Fault otherwise) {
  if (!condition) throw Refusal(otherwise);
}

/// Calls nest. Returns the level that is provided.
comm::ThreadLevel initialize(comm::ThreadLevel required);

/// The last one closes every resource that is still open.
void finalize();

void require_initialized();

/// What a tool holds by a handle.
class Resource : public base::Object {
 public:
  /// Gives it its handle.
  void open();

  /// Takes the handle back, which may destroy it. It does nothing the second time.
  void close();

 protected:
  Resource() : Object(base::Kind::tool) {}

  /// Called once, with no lock held, while the handle is still valid.
  virtual void closing() {}
};

}  // namespace starling::tool
