// Under FI_THREAD_DOMAIN the application must never have two threads inside one domain's objects.
#pragma once

#include <mutex>

#include "provider.hpp"

namespace fabric_stand_in {

/// One of these lives for the length of a call. Calls may nest.
class SerialCall {
 public:
  SerialCall() {
    if (!held_) misuse("two threads were inside the provider at once, which FI_THREAD_DOMAIN forbids");
  }

 private:
  static inline std::recursive_mutex mutex;

  std::unique_lock<std::recursive_mutex> held_{mutex, std::try_to_lock};
};

}  // namespace fabric_stand_in
