#include "base/python_reader.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

namespace starling::base {

/// Offsets in bytes, for a 64-bit little-endian machine. The comments give the members' names in CPython's headers.
struct PythonLayout {
  std::uint16_t version;
  std::uint16_t first_interpreter;  ///< _PyRuntimeState::interpreters.head
  std::uint16_t next_interpreter;   ///< PyInterpreterState::next
  std::uint16_t first_thread;       ///< PyInterpreterState::threads.head
  std::uint16_t thread_id;          ///< PyThreadState::native_thread_id
  std::uint16_t c_frame;            ///< PyThreadState::cframe, or zero if the thread itself has current_frame
  std::uint16_t current_frame;      ///< current_frame
  std::uint16_t frame_code;         ///< _PyInterpreterFrame::f_code, later f_executable
  std::uint16_t previous_frame;     ///< _PyInterpreterFrame::previous
  std::uint16_t frame_owner;        ///< _PyInterpreterFrame::owner
  std::uint16_t first_line;         ///< PyCodeObject::co_firstlineno
  std::uint16_t bytecode;           ///< PyCodeObject::co_code_adaptive
  std::uint16_t ascii_text;         ///< sizeof(PyASCIIObject)
  std::uint16_t unicode_text;       ///< sizeof(PyCompactUnicodeObject)
};

namespace {

constexpr std::array<PythonLayout, 4> python_layouts{{
    {0x030b, 40, 0, 16, 160, 56, 8, 32, 48, 69, 72, 184, 48, 72},
    {0x030c, 40, 0, 72, 144, 56, 0, 0, 8, 70, 68, 192, 40, 56},
    {0x030d, 632, 7264, 7344, 160, 0, 72, 0, 8, 70, 68, 200, 40, 56},
    {0x030e, 808, 7272, 7344, 160, 0, 72, 0, 8, 74, 68, 208, 40, 56},
}};

// These are the same in all those versions.
namespace cpython {
constexpr std::size_t object_type = 8;       // PyObject::ob_type
constexpr std::size_t object_size = 16;      // PyVarObject::ob_size and PyASCIIObject::length
constexpr std::size_t bytes_data = 32;       // PyBytesObject::ob_sval
constexpr std::size_t string_state = 32;     // PyASCIIObject::state
constexpr std::size_t next_thread = 8;       // PyThreadState::next
constexpr std::size_t instruction = 56;      // _PyInterpreterFrame::prev_instr, later instr_ptr
constexpr std::size_t code_file = 112;       // PyCodeObject::co_filename
constexpr std::size_t code_name = 128;       // PyCodeObject::co_qualname
constexpr std::size_t code_locations = 136;  // PyCodeObject::co_linetable

constexpr std::size_t code_unit = 2;
constexpr std::uint8_t first_internal_owner = 3;  // Frames with this owner or a later one run no Python function.
constexpr std::uintptr_t reference_tag = 3;       // From 3.14, a frame's references have flags in these bits.
constexpr unsigned final_release = 0xf0;
}  // namespace cpython

// A damaged process may have lists that loop, and sizes that are garbage.
constexpr int longest_list = 4096;
constexpr std::size_t longest_string = 4096;
constexpr std::size_t longest_location_table = 16 << 20;

/// The change of line that an entry of a location table makes. CPython's InternalDocs describe the format.
int line_change(std::string_view entry) {
  const unsigned kind = (static_cast<unsigned char>(entry[0]) >> 3U) & 15U;
  if (kind == 11 || kind == 12) return static_cast<int>(kind) - 10;
  if (kind != 13 && kind != 14) return 0;
  // A number comes in groups of six bits, lowest first. Its lowest bit is the sign.
  unsigned number = 0;
  for (std::size_t index = 1; index < std::min<std::size_t>(entry.size(), 6); ++index) {
    const unsigned group = static_cast<unsigned char>(entry[index]);
    number |= (group & 63U) << (6 * (index - 1));
    if ((group & 64U) == 0) break;
  }
  return static_cast<int>(number >> 1U) * ((number & 1U) != 0 ? -1 : 1);
}

/// An entry starts at each byte that has its top bit set, and covers from one to eight code units.
int line_of_code_unit(std::string_view table, int first_line, std::ptrdiff_t unit) {
  std::int64_t line = first_line;
  for (; !table.empty() && unit >= 0; table.remove_prefix(1)) {
    const unsigned byte = static_cast<unsigned char>(table.front());
    if ((byte & 0x80U) == 0) continue;
    line += line_change(table);
    unit -= (byte & 7U) + 1;
  }
  return static_cast<int>(line);
}

void append_utf8(std::string& text, std::uint32_t code) {
  const unsigned following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((following == 0 ? 0 : 0xff80U >> following) | code >> (6 * following));
  for (unsigned left = following; left-- > 0;) text += static_cast<char>(0x80U | ((code >> (6 * left)) & 63U));
}

}  // namespace

template <typename Value>
Value PythonReader::value_at(Address address) const {
  Value value = 0;
  read_(address, std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

std::string PythonReader::bytes_at(Address address, std::size_t size) const {
  std::string bytes(size, '\0');
  read_(address, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::string PythonReader::string_at(Address object) const {
  const unsigned state = value_at<std::uint8_t>(object + cpython::string_state);
  const std::size_t width = (state >> 2U) & 7U;
  const bool compact = (state & 0x20U) != 0;
  const bool ascii = (state & 0x40U) != 0;
  if (!compact || width > sizeof(std::uint32_t)) return {};
  const std::size_t length = std::min<std::size_t>(value_at(object + cpython::object_size), longest_string);
  const std::string units = bytes_at(object + (ascii ? layout_->ascii_text : layout_->unicode_text), length * width);
  std::string text;
  for (std::size_t start = 0; start < units.size(); start += width) {
    std::uint32_t code = 0;
    units.copy(reinterpret_cast<char*>(&code), width, start);
    append_utf8(text, code);
  }
  return text;
}

std::optional<PythonReader> PythonReader::find(ReadMemory read, const FindSymbol& find_symbol) {
  if (sizeof(Address) != 8 || std::endian::native != std::endian::little) return std::nullopt;
  const Address version_address = find_symbol("Py_Version");
  const Address runtime = find_symbol("_PyRuntime");
  const Address code_type = find_symbol("PyCode_Type");
  if (version_address == 0 || runtime == 0 || code_type == 0) return std::nullopt;
  std::uint32_t version = 0;
  read(version_address, std::as_writable_bytes(std::span(&version, 1)));
  const auto layout = std::ranges::find(python_layouts, version >> 16U, &PythonLayout::version);
  if (layout == python_layouts.end() || (version & 0xffU) != cpython::final_release) return std::nullopt;
  return PythonReader(std::move(read), *layout, runtime, code_type);
}

PythonReader::Address PythonReader::thread_state(std::uint64_t thread) const {
  int steps = 0;
  for (Address interpreter = value_at(runtime_ + layout_->first_interpreter);
       interpreter != 0 && ++steps < longest_list; interpreter = value_at(interpreter + layout_->next_interpreter)) {
    for (Address state = value_at(interpreter + layout_->first_thread); state != 0 && ++steps < longest_list;
         state = value_at(state + cpython::next_thread)) {
      if (value_at(state + layout_->thread_id) == thread) return state;
    }
  }
  return 0;
}

bool PythonReader::finalized() const { return value_at(runtime_ + layout_->first_interpreter) == 0; }

void PythonReader::walk(Address thread_state, const std::function<bool(const Position&)>& visit) const {
  if (thread_state == 0) return;
  const Address holder = layout_->c_frame == 0 ? thread_state : value_at(thread_state + layout_->c_frame);
  Address frame = value_at(holder + layout_->current_frame);
  for (int depth = 0; frame != 0 && depth < longest_list; ++depth, frame = value_at(frame + layout_->previous_frame)) {
    if (value_at<std::uint8_t>(frame + layout_->frame_owner) >= cpython::first_internal_owner) continue;
    const Address code = value_at(frame + layout_->frame_code) & ~cpython::reference_tag;
    // A free-threaded build fails this test, because its objects have a longer header.
    if (code == 0 || value_at(code + cpython::object_type) != code_type_) return;
    const Position position{code, value_at(frame + cpython::instruction), value_at(code + cpython::code_file),
                            value_at<int>(code + layout_->first_line)};
    if (!visit(position)) return;
  }
}

Frame PythonReader::frame_at(const Position& position) const {
  const Address table = value_at(position.code + cpython::code_locations);
  const std::size_t table_size = std::min<std::size_t>(value_at(table + cpython::object_size), longest_location_table);
  const auto offset = static_cast<std::ptrdiff_t>(position.instruction - (position.code + layout_->bytecode));
  Frame frame{.function = string_at(value_at(position.code + cpython::code_name)),
              .file = string_at(position.file),
              .line = line_of_code_unit(bytes_at(table + cpython::bytes_data, table_size), position.first_line,
                                        offset / static_cast<std::ptrdiff_t>(cpython::code_unit))};
  if (frame.file.find("-packages/mpi4py/") != std::string::npos) frame.owner = CodeOwner::mpi4py;
  if (frame.file.starts_with("<frozen ")) frame.owner = CodeOwner::interpreter;
  return frame;
}

}  // namespace starling::base
