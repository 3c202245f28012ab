#include "launcher/stdio/line_merger.hpp"

#include <algorithm>

namespace starling::launcher {
namespace {

/// The size of the text up to and including its last newline.
std::size_t whole_lines(std::string_view text) { return text.rfind('\n') + 1; }

}  // namespace

void LineMerger::add(int source, std::string_view text) {
  if (owner_.value_or(source) != source) {
    hold(source, text);
  } else if (const std::size_t whole = contended() ? whole_lines(text) : 0; whole > 0) {
    // The owner's next partial line queues like any other. Otherwise an owner whose writes always end in mid-line would
    // never release the stream.
    print(source, text.substr(0, whole));
    hold(source, text.substr(whole));
    release();
  } else {
    print(source, text);
  }
  while (held_ > max_held_) release();
}

void LineMerger::finish(int source) {
  const auto held = std::ranges::find(waiting_, source, &HeldText::source);
  if (held != waiting_.end()) held->finished = true;
  if (owner_ == source) release();
}

void LineMerger::release() {
  ++turn_;
  owner_.reset();
  for (HeldText& held : waiting_) print_held(held, whole_lines(held.text));
  for (auto held = waiting_.begin(); held != waiting_.end() && !owner_; ++held) {
    print_held(*held, held->text.size());
    if (held->finished) owner_.reset();
  }
  std::erase_if(waiting_, [](const HeldText& held) { return held.text.empty(); });
}

void LineMerger::release_all() {
  do {
    release();
  } while (contended());
}

void LineMerger::print(int source, std::string_view text) {
  if (text.empty()) return;
  const bool continues = owner_ == source;
  if (line_open_ && !continues) printed_ += '\n';
  line_open_ = text.back() != '\n';
  owner_ = line_open_ ? std::optional(source) : std::nullopt;

  if (!prefix_ || source == launcher) {
    printed_ += text;
    return;
  }
  const std::string prefix = prefix_(source);
  for (bool begins_line = !continues; !text.empty(); begins_line = true) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    if (begins_line) printed_ += prefix;
    printed_ += line;
    text.remove_prefix(line.size());
  }
}

void LineMerger::hold(int source, std::string_view text) {
  if (text.empty()) return;
  const auto found = std::ranges::find(waiting_, source, &HeldText::source);
  if (found == waiting_.end()) {
    waiting_.push_back({source, std::string(text)});
  } else {
    found->text += text;
  }
  held_ += text.size();
}

void LineMerger::print_held(HeldText& held, std::size_t size) {
  print(held.source, std::string_view(held.text).substr(0, size));
  held.text.erase(0, size);
  held_ -= size;
}

}  // namespace starling::launcher
