// Merges many sources of text into one stream, in which no line holds text from two sources.
//
// A partial line is printed at once, so that a prompt shows, and its source then owns the stream until the newline.
// Meanwhile the other sources' text is held. If an owner must give way sooner, or has finished, a newline is added when
// another source next prints. Nothing else is added but prefixes, so a lone source's bytes pass unchanged.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace starling::launcher {

class LineMerger {
 public:
  /// The one source that is not a rank, and has no prefix.
  static constexpr int launcher = -1;

  /// Returns the start for a source's lines. It is null if they have none.
  using Prefix = std::function<std::string(int source)>;

  /// An owner gives way when more than `max_held` bytes wait for it. The default allows a full pipe from each of a
  /// thousand ranks.
  explicit LineMerger(Prefix prefix, std::size_t max_held = 64 << 20)
      : prefix_(std::move(prefix)), max_held_(max_held) {}

  void add(int source, std::string_view text);
  /// Records that the source has reached the end of its output.
  void finish(int source);

  /// Whether any text is held.
  [[nodiscard]] bool contended() const { return !waiting_.empty(); }
  /// Takes the stream from its owner, and prints what can be printed of the held text.
  void release();
  /// Releases until no text is held.
  void release_all();
  /// This number changes at each release, after which no finished line is held.
  [[nodiscard]] std::uint64_t turn() const { return turn_; }

  /// What has been printed since the last call.
  [[nodiscard]] std::string take() { return std::exchange(printed_, {}); }

 private:
  struct HeldText {
    int source;
    std::string text;
    bool finished = false;
  };

  void print(int source, std::string_view text);
  void hold(int source, std::string_view text);
  void print_held(HeldText& held, std::size_t size);

  Prefix prefix_;
  std::size_t max_held_;
  std::size_t held_ = 0;
  std::uint64_t turn_ = 0;
  std::optional<int> owner_;       ///< There is an owner whenever any text is held.
  bool line_open_ = false;         ///< Whether the last byte printed was other than a newline.
  std::vector<HeldText> waiting_;  ///< The source that has waited longest comes first.
  std::string printed_;
};

}  // namespace starling::launcher
