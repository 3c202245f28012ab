// libfabric is loaded on first use and never unloaded. Only these few functions are looked up by name: the rest are
// reached through the function tables in its objects.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "job/job.hpp"

namespace starling::transport::fabric {

struct LibfabricFunctions {
  std::uint32_t version;
  std::uint32_t interface_version;  ///< The version to ask for, which is never later than the library's own.
  decltype(&fi_getinfo) get_info;
  decltype(&fi_dupinfo) duplicate_info;
  decltype(&fi_freeinfo) free_info;
  decltype(&fi_fabric) open_fabric;
  decltype(&fi_strerror) describe;
};

/// Throws an Error if libfabric cannot be loaded, or is too old.
const LibfabricFunctions& library();

/// If the result is negative, throws an Error that reads "cannot <action>: <what libfabric said>".
void check(ssize_t result, std::string_view action);

struct FabricDeleter {
  void operator()(auto* object) const { fi_close(&object->fid); }
  void operator()(fi_info* info) const { library().free_info(info); }
};
template <typename Object>
using Owned = std::unique_ptr<Object, FabricDeleter>;

/// Calls a function of libfabric's that makes an object.
template <typename Object>
Owned<Object> make_owned(std::string_view action, auto call) {
  Object* object = nullptr;
  check(call(&object), action);
  return Owned<Object>(object);
}

/// Reads a boolean variable of libfabric's as libfabric does.
bool is_switched_on(const char* variable);

/// libfabric takes its settings only from the environment, while it loads and opens an endpoint. For the lifetime of
/// this object, the variables that the user has not set have Starling's values. The destructor removes every new
/// variable, whether Starling or a provider added it, so that the program's children inherit none.
class ProviderEnvironment {
 public:
  explicit ProviderEnvironment(const job::Job& job);
  ProviderEnvironment(const ProviderEnvironment&) = delete;
  ProviderEnvironment& operator=(const ProviderEnvironment&) = delete;
  ~ProviderEnvironment();

 private:
  std::vector<std::string> earlier_names_;
};

}  // namespace starling::transport::fabric
