// Decides which ranks of a collective access use two-phase I/O, and which transfer their data independently.
#pragma once

#include "io/error_agreement.hpp"
#include "io/file.hpp"
#include "io/transfer.hpp"

namespace starling::io {

/// Collective. Performs every rank's transfer, and sets `moved` to what transfer_independently would return. An
/// aggregator may still be writing this rank's data until the caller has run the agreement.
coll::Coroutine transfer_collectively(coll::Exchange& exchange, const File& file, const File::AccessSettings& settings,
                                      const FileTransfer& transfer, ErrorAgreement& agreement, Bytes& moved);

}  // namespace starling::io
