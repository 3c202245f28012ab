// Messages between random pairs, in every mode and form. Each receiver knows what its peers send it and in what order,
// so whichever message a wildcard takes, it must be the next one from its source.
#include <deque>

#include "point_to_point/transfer.hpp"
#include "step.hpp"

namespace mpi_test {
namespace {

struct Letter {
  int destination;
  int tag;
  int size;
  Random contents;
};

enum class Reception { posted, posted_for_anyone, late, probed, polled, matched, matched_by_polling };

class Traffic {
 public:
  explicit Traffic(Step step) : step_(std::move(step)) {
    ready_ = step_.shared.one_in(8);
    most_letters_ = step_.shared.one_in(25) ? 150 : 5;
    // A wildcard tag would take other steps' messages.
    if (step_.shared.one_in(3)) {
      MPI_Comm comm;
      MPI_Comm_dup(step_.on->comm, &comm);
      step_.on = adopt(comm);
      any_tag_ = true;
    }
    expect_letters();
    if (posts_early(roster().me)) post_receives();
    if (ready_) MPI_Barrier(roster().comm);
    for (const Letter& letter : letters_from(roster().me, roster().peers.size())) send(letter);
  }

  void finish() {
    const std::vector<MPI_Status> statuses = complete_somehow(receives_, step_.own);
    for (std::size_t i = 0; i < statuses.size(); ++i) verify(rooms_[i], statuses[i]);
    while (!posts_early(roster().me) && !sources_.empty()) receive_late();
    complete_somehow(sends_, step_.own);
    for (const Memory& data : sent_) data.verify();
    for (const std::deque<Letter>& letters : expected_) expect(letters.empty());
  }

 private:
  [[nodiscard]] const Roster& roster() const { return *step_.on; }

  [[nodiscard]] Reception reception_at(int member) const {
    Random random = step_.shared.branch(0).branch(member);
    return static_cast<Reception>(random.below(random.one_in(3) ? 2 : 7));
  }
  [[nodiscard]] bool posts_early(int member) const { return reception_at(member) < Reception::late; }

  [[nodiscard]] std::vector<Letter> letters_from(int member, std::size_t destinations) const {
    Random random = step_.shared.branch(1).branch(member);
    const int favourite = random.below(static_cast<int>(destinations));
    std::vector<Letter> letters;
    for (int left = random.between(0, most_letters_); left > 0; --left) {
      letters.push_back({random.one_in(2) ? favourite : random.below(static_cast<int>(destinations)),
                         any_tag_ ? random.below(3) : step_.tag,
                         most_letters_ > 5 ? random.magnitude(20'000) : random_size(random), random.split()});
    }
    return letters;
  }

  void expect_letters() {
    expected_.resize(roster().peers.size());
    for (const int source : step_.own.permutation(static_cast<int>(expected_.size()))) {
      for (const Letter& letter : letters_from(roster().peers[source], roster().group.size())) {
        if (letter.destination != roster().rank) continue;
        expected_[source].push_back(letter);
        sources_.push_back(source);
        largest_ = std::max(largest_, letter.size);
      }
    }
  }

  int tag_for(const Letter& letter) { return any_tag_ && step_.own.one_in(2) ? MPI_ANY_TAG : letter.tag; }
  [[nodiscard]] int widest_tag() const { return any_tag_ ? MPI_ANY_TAG : step_.tag; }

  void post_receives() {
    const bool anyone = reception_at(roster().me) == Reception::posted_for_anyone;
    std::vector<int> posted(expected_.size());
    for (const int source : sources_) {
      const Letter& letter = expected_[source][posted[source]++];
      Memory& room = rooms_.emplace_back(Memory::of_bytes(anyone ? largest_ : letter.size, step_.own));
      const bool persistent = step_.own.one_in(4);
      (persistent ? MPI_Recv_init : MPI_Irecv)(BUFFER(room), anyone ? MPI_ANY_SOURCE : source,
                                               anyone ? widest_tag() : tag_for(letter), roster().comm,
                                               &receives_.emplace_back());
      if (persistent) MPI_Start(&receives_.back());
    }
  }

  void send(Letter letter) {
    const bool awaited = posts_early(roster().peers[letter.destination]);
    Mode mode = step_.own.one_in(2) ? Mode::standard : step_.own.pick(modes);
    if (mode == Mode::ready && !(awaited && ready_)) mode = Mode::standard;
    Form form = step_.own.pick(forms);
    if (form.timing == Timing::blocking && !awaited && mode != Mode::buffered) form.timing = Timing::nonblocking;

    Memory& data = sent_.emplace_back(Memory::of_bytes(letter.size, step_.own));
    data.write(letter.contents.bytes(letter.size));
    sends_.push_back(make_send(mode, form, data, letter.destination, letter.tag, roster().comm));
    if (form.timing == Timing::persistent) MPI_Start(&sends_.back());
    if (form.timing == Timing::blocking) data.write(Bytes(letter.size));
  }

  void receive_late() {
    const Reception reception = reception_at(roster().me);
    const MPI_Comm comm = roster().comm;
    MPI_Status status{};
    status.MPI_SOURCE = step_.own.pick(sources_);
    status.MPI_TAG = tag_for(expected_[status.MPI_SOURCE].front());
    const int source = step_.own.one_in(2) ? MPI_ANY_SOURCE : status.MPI_SOURCE;
    MPI_Message message = MPI_MESSAGE_NULL;
    if (reception == Reception::probed) MPI_Probe(source, widest_tag(), comm, &status);
    if (reception == Reception::matched) MPI_Mprobe(source, widest_tag(), comm, &message, &status);
    for (int found = reception != Reception::polled; !found;) MPI_Iprobe(source, widest_tag(), comm, &found, &status);
    for (int found = reception != Reception::matched_by_polling; !found;) {
      MPI_Improbe(source, widest_tag(), comm, &found, &message, &status);
    }

    const Letter& letter = next_from(status.MPI_SOURCE);
    if (reception != Reception::late) expect_status(status, status.MPI_SOURCE, letter.tag, letter.size);
    sources_.erase(std::ranges::find(sources_, status.MPI_SOURCE));
    Memory room = Memory::of_bytes(letter.size, step_.own);
    if (message == MPI_MESSAGE_NULL) {
      MPI_Recv(BUFFER(room), status.MPI_SOURCE, status.MPI_TAG, comm, &status);
    } else {
      MPI_Mrecv(BUFFER(room), &message, &status);
    }
    verify(room, status);
  }

  Letter& next_from(int source) {
    expect(source >= 0 && source < std::ssize(expected_) && !expected_[source].empty());
    return expected_[source].front();
  }

  void verify(Memory& room, const MPI_Status& status) {
    Letter& letter = next_from(status.MPI_SOURCE);
    int size = -1;
    MPI_Get_elements(&status, room.type(), &size);
    expect_equal({status.MPI_TAG, size}, {letter.tag, letter.size});
    room.verify(letter.contents.bytes(letter.size));
    expected_[status.MPI_SOURCE].pop_front();
  }

  Step step_;
  bool ready_;  ///< Whether the early receives are known to be posted before any send.
  bool any_tag_ = false;
  int most_letters_;
  std::vector<std::deque<Letter>> expected_;  ///< For each source.
  std::vector<int> sources_;                  ///< Of each letter.
  int largest_ = 0;
  std::deque<Memory> rooms_;
  std::deque<Memory> sent_;
  std::vector<MPI_Request> receives_;
  std::vector<MPI_Request> sends_;
};

}  // namespace

Rest begin_traffic(Step step) {
  return [traffic = std::make_shared<Traffic>(std::move(step))] { traffic->finish(); };
}

}  // namespace mpi_test
