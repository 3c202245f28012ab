// The way in to the fabric transport, for code that is compiled whether or not libfabric's headers are there.
#pragma once

#include <memory>

#include "base/error.hpp"
#include "job/job.hpp"
#include "transport/fabric/choice.hpp"
#include "transport/network.hpp"

namespace starling::transport::fabric {

/// Loads libfabric, opens an endpoint and publishes this rank's card. After Unavailable, nothing has been published.
std::unique_ptr<transport::Network> open(const job::Job& job, Needs needs);

/// Opens an endpoint and closes it again. Returns the provider, or else an Error says why there is none.
std::string probe(Needs needs);

class Unavailable : public base::Error {
 public:
  explicit Unavailable(std::string_view cause)
      : Error(ErrorClass::other,
              base::format("cannot use the fabric: {}. STARLING_TRANSPORT=tcp does without it", cause)) {}
};

}  // namespace starling::transport::fabric
