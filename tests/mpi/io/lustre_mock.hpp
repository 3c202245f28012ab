// What the parts of the Lustre mock share with each other, and with the tests that it is preloaded into.
#pragma once

#include <sys/types.h>

#include <cstddef>

namespace lustre_mock {

/// Returns whether the descriptor is of a regular file in the mocked file system.
bool is_lustre_file(int file);

using WriteObserver = void(off_t offset, std::size_t size);

}  // namespace lustre_mock

/// If this is not null, it is told of each pwrite to the mocked file system. A test finds it with dlsym.
extern "C" [[gnu::visibility("default")]] lustre_mock::WriteObserver* lustre_mock_write_observer;
