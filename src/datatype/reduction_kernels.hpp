// The predefined operations on packed data, and the standard's table of which datatypes each accepts.
//
// Integers wrap round. The one thing that may depend on an element's position is which payload survives when a sum or
// product meets two different NaNs of 32 bits or more.
#pragma once

#include "datatype/element.hpp"
#include "datatype/reduction.hpp"

namespace starling::datatype {

/// Returns null if the standard does not define the operation for such elements.
Reduction::Kernel find_kernel(Operator which, Element element);

}  // namespace starling::datatype
