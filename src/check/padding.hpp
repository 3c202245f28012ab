// Detects struct datatypes whose layout ignores C's padding, as happens when offsets are computed by adding up sizes.
// Libraries make such datatypes for packed data that they may never send, so only the use of one is reported.
#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "check/findings.hpp"
#include "datatype/datatype.hpp"

namespace starling::check {

/// The datatypes that ignore padding, or contain one that does.
struct SuspectDatatypes {
  struct Suspect {
    base::Handle handle;
    CallSite constructor;
    std::string warning;
    std::string layout;
  };

  std::mutex mutex;
  std::unordered_map<base::Handle, Suspect> by_slot;  ///< The key is the handle's slot in its table.
};

/// Called for every new datatype. It examines the offsets of a struct, and the extent of a resized struct.
void note_padding(const datatype::Datatype& type, const CallSite& site);

/// Called for the datatype of a buffer.
void check_padding(const datatype::Datatype& type, const CallSite& use);

}  // namespace starling::check
