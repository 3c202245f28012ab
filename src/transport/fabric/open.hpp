// The entry points of the fabric transport. This header compiles with or without libfabric's headers.
#pragma once

#include <memory>

#include "base/error.hpp"
#include "base/setting.hpp"
#include "job/job.hpp"
#include "transport/fabric/provider_choice.hpp"
#include "transport/network.hpp"

namespace starling::transport::fabric {

/// This is declared here so that a build without libfabric lists it too.
inline const base::TextSetting fabric_timeout_setting{
    "STARLING_FABRIC_TIMEOUT",
    {"a positive whole number", base::is_positive_number},
    "The seconds that a rank may wait inside MPI for the answer to its first message over a fabric, before the job "
    "ends. A rank answers only inside MPI. If it is unset, only STARLING_UNREACHABLE_TIMEOUT applies."};

inline const base::TextSetting fabric_gpu_cache_setting{
    "STARLING_FABRIC_GPU_CACHE_MIB",
    {"a positive whole number", base::is_positive_number, "4096"},
    "The MiB of GPU memory that a rank keeps registered with a fabric's adapter between messages."};

inline const base::Setting<bool, 2> fabric_hmem_setting{
    "STARLING_FABRIC_HMEM",
    {"auto", "on"},
    "With `on`, a fabric's adapter reaches GPU memory directly even if its provider then makes a context on the first "
    "GPU, as `verbs` does for a rank that has none when it initialises MPI."};

inline const base::Setting<bool, 2> fabric_rma_setting{
    "STARLING_FABRIC_RMA",
    {"auto", "off"},
    "With `off`, a rank registers no window with a fabric's adapter, and sends its one-sided accesses as frames."};

/// Loads libfabric, opens an endpoint and publishes this rank's card. If it throws UnavailableError, nothing has been
/// published.
std::unique_ptr<transport::Network> open(const job::Job& job, FabricRequirements requirements);

/// Opens an endpoint and closes it again. Returns the provider's name, or throws an Error that says why there is none.
std::string probe(FabricRequirements requirements);

class UnavailableError : public base::Error {
 public:
  explicit UnavailableError(std::string_view cause)
      : Error(ErrorClass::other,
              base::format("cannot use the fabric: {}. STARLING_TRANSPORT=tcp does without it", cause)),
        cause_(cause) {}

  [[nodiscard]] std::string_view cause() const { return cause_; }

 private:
  std::string cause_;
};

}  // namespace starling::transport::fabric
