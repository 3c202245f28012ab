// Takes the place of the transport in a build without libfabric's headers.
#include "transport/fabric/open.hpp"

namespace starling::transport::fabric {
namespace {

constexpr std::string_view absence = "this Starling was built without libfabric's headers (Debian's libfabric-dev)";

}  // namespace

std::unique_ptr<transport::Network> open(const job::Job& /*job*/, Needs /*needs*/) { throw Unavailable(absence); }

std::string probe(Needs /*needs*/) { fail(ErrorClass::other, "{}", absence); }

}  // namespace starling::transport::fabric
