// Streams, whose work is put off for as long as the real driver could put it off: until something waits for it.
#pragma once

#include <functional>
#include <vector>

#include "address_space.hpp"
#include "context.hpp"

namespace stand_in {

struct Work {
  std::function<void()> run;
  Range from{};  ///< A kernel has no ranges. Its accesses are checked when it runs.
  Range to{};
};

struct Stream {
  enum class Kind { default_stream, blocking, non_blocking };

  const Context* context;
  Kind kind;
  std::vector<Work> pending{};

  void start(Work work);
  void finish();
};

/// Null is the current context's default stream. Throws a Refusal if there is no current context.
Stream& stream_of(StreamHandle handle);

/// Aborts if a copy that was started asynchronously still uses the range. The default stream is waited for instead,
/// since programs rightly free memory after a call such as cuMemcpy.
void prepare_to_free(Range range);

}  // namespace stand_in
