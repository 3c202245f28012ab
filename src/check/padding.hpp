// Struct datatypes that no C struct is laid out like, which is what adding up the members' sizes gives.
#pragma once

#include "check/findings.hpp"
#include "datatype/datatype.hpp"

namespace starling::check {

/// For any datatype that has just been made. A struct's offsets are examined, and the extent of a resized struct.
void examine_padding(const datatype::Datatype& type, const CallSite& site);

}  // namespace starling::check
