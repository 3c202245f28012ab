// Reads the frames of a Python thread from the memory of CPython 3.11 to 3.14, in this process or in another.
//
// CPython's API for frames needs the GIL and allocates, so this reads its structures, whose layout is fixed within a
// minor version. Only a thread itself changes its chain of frames, and a frame keeps its code object alive. The result
// is therefore sound if the thread is the caller or is not running, whoever holds the GIL.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "base/frame.hpp"

namespace starling::base {

struct PythonLayout;

class PythonReader {
 public:
  using Address = std::uintptr_t;
  /// Fills the bytes from that address, and leaves them alone if it cannot.
  using ReadMemory = std::function<void(Address, std::span<std::byte>)>;
  /// Gives the address of an exported symbol, or zero.
  using FindSymbol = std::function<Address(const char*)>;

  /// An instruction of a function. The last two members tell the function from a later one at the same address.
  struct Position {
    Address code;
    Address instruction;
    Address file;
    int first_line;

    auto operator<=>(const Position&) const = default;
  };

  /// Returns nothing if the process has no Python, or one whose layout is not known.
  static std::optional<PythonReader> find(ReadMemory read, const FindSymbol& find_symbol);

  /// The PyThreadState of the thread with this kernel id, or zero.
  [[nodiscard]] Address thread_state(std::uint64_t thread) const;

  /// Whether the interpreter has been finalised. That is when mpi4py calls MPI_Finalize.
  [[nodiscard]] bool finalized() const;

  /// Visits the thread's frames from the innermost, for as long as `visit` returns true.
  void walk(Address thread_state, const std::function<bool(const Position&)>& visit) const;

  [[nodiscard]] Frame frame_at(const Position& position) const;

  /// What a stack shows for Python once it has been finalised.
  static Frame exit_frame() { return {.function = "Python's exit"}; }

 private:
  PythonReader(ReadMemory read, const PythonLayout& layout, Address runtime, Address code_type)
      : read_(std::move(read)), layout_(&layout), runtime_(runtime), code_type_(code_type) {}

  /// Gives zero if the memory cannot be read.
  template <typename Value = Address>
  [[nodiscard]] Value value_at(Address address) const;
  [[nodiscard]] std::string bytes_at(Address address, std::size_t size) const;
  [[nodiscard]] std::string string_at(Address object) const;

  ReadMemory read_;
  const PythonLayout* layout_;
  Address runtime_;
  Address code_type_;
};

}  // namespace starling::base
