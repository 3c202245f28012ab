#include "base/short_stack.hpp"

#include <algorithm>
#include <string_view>

#include "base/text.hpp"

namespace starling::base {
namespace {

using Frames = std::vector<Frame>;

constexpr std::size_t most_addresses = 256;
constexpr std::size_t outermost_lines = 3;  ///< These are kept of a stack that is too long.
constexpr std::string_view repeated_mark = " (repeated)";

bool is_run_time(const Frame& frame) {
  return frame.owner == CodeOwner::run_time ||
         (frame.owner == CodeOwner::program && frame.function.starts_with("std::"));
}

void remove_start_up(Frames& frames) {
  const auto starts_main = [](const Frame& frame) { return frame.function.starts_with("__libc_start_main"); };
  frames.erase(std::ranges::find_if(frames, starts_main), frames.end());
  if (std::ranges::all_of(frames, is_run_time)) return;
  while (is_run_time(frames.back())) frames.pop_back();
}

void replace_interpreter(Frames& frames, const Frames& python) {
  const auto runs_python = [](const Frame& frame) {
    return frame.owner == CodeOwner::interpreter || frame.owner == CodeOwner::mpi4py;
  };
  // Cython's frames count only if nothing is inside them.
  const auto first = std::ranges::find_if(frames, [&](const Frame& frame) {
    const bool cython = frame.function.starts_with("__pyx_") || frame.function.starts_with("__Pyx_");
    return runs_python(frame) || (cython && &frame != frames.data());
  });
  const auto last = std::find_if(frames.rbegin(), std::make_reverse_iterator(first), runs_python).base();
  frames.insert(frames.erase(first, last), python.begin(), python.end());
  std::erase_if(frames, runs_python);
}

/// The text is cut in the middle, because both ends of a qualified name say something.
std::string abridged(std::string text, std::size_t longest) {
  constexpr std::string_view gap = "...";
  if (text.size() <= longest) return text;
  std::size_t from = (longest - gap.size()) / 3;
  std::size_t to = text.size() - (longest - gap.size() - from);
  while (from > 0 && continues_character(text[from])) --from;
  while (to < text.size() && continues_character(text[to])) ++to;
  return text.replace(from, to - from, gap);
}

std::string line_of(const Frame& frame) {
  const std::string location = location_of(frame);
  if (frame.function.empty()) return location.empty() ? "(unknown code)" : location;
  return printable(frame.function) + (location.empty() ? "" : " at " + location);
}

std::string procedure_among(Frames::const_iterator first, Frames::const_iterator last) {
  while (last != first) {
    std::string_view name = (--last)->function;
    if (name.starts_with('P')) name.remove_prefix(1);
    if (name.starts_with("MPI_") || name.starts_with("MPIX_")) return printable(name);
  }
  return "the MPI library";
}

/// The outermost function that has a name. A stripped library has none for its private functions.
std::string function_among(Frames::const_iterator first, Frames::const_iterator last) {
  for (auto frame = last; frame != first;) {
    if (!(--frame)->function.empty()) return printable(frame->function);
  }
  return line_of(last[-1]);
}

StackLines lines_of(const Frames& frames) {
  const auto is_mpi = [](const Frame& frame) { return frame.owner == CodeOwner::mpi; };
  StackLines lines;
  for (auto next = frames.begin(); next != frames.end();) {
    const auto first = next;
    if (is_mpi(*first)) {
      next = std::find_if_not(first, frames.end(), is_mpi);
      lines.push_back(procedure_among(first, next));
    } else if (is_run_time(*first)) {
      next = std::find_if_not(first, frames.end(), is_run_time);
      if (next == frames.end() || !is_mpi(*next)) lines.push_back(function_among(first, next));
    } else {
      lines.push_back(line_of(*next++));
    }
  }
  return lines;
}

}  // namespace

StackLines short_stack(std::vector<Frame> native, const std::vector<Frame>& python) {
  remove_start_up(native);
  if (!python.empty()) replace_interpreter(native, python);

  const StackLines all = lines_of(native);
  StackLines lines;
  for (auto line = all.begin(); line != all.end(); ++line) {
    if (std::find(all.begin(), line, *line) != line) continue;
    lines.push_back(abridged(*line, longest_stack_line - repeated_mark.size()));
    if (std::find(line + 1, all.end(), *line) != all.end()) lines.back() += repeated_mark;
  }
  if (lines.size() > most_stack_lines) {
    const auto gap = lines.begin() + (most_stack_lines - outermost_lines - 1);
    const auto outermost = lines.end() - outermost_lines;
    *gap = format("({} more)", outermost - gap);
    lines.erase(gap + 1, outermost);
  }
  return lines;
}

std::string as_text(const StackLines& lines) {
  std::string text;
  for (const std::string& line : lines) text += "\n    " + line;
  return text;
}

bool add_frame_address(std::vector<std::uintptr_t>& addresses, std::uintptr_t address) {
  if (std::ranges::count(addresses, address) < 2) addresses.push_back(address);
  return addresses.size() < most_addresses;
}

}  // namespace starling::base
