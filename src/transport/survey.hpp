// Which transports would work on this host, with these settings. It joins no job and sends nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace starling::transport {

struct Prospect {
  std::string_view transport;
  bool usable;
  std::string detail;  ///< How it would work, or why it would not.
};

/// It forks, so it is for a program of Starling's own.
std::vector<Prospect> survey();

}  // namespace starling::transport
