// The imitated endpoint.
#pragma once

#include "domain.hpp"

namespace fabric_stand_in {

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** made, void* context);

}  // namespace fabric_stand_in
