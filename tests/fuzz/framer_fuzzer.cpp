// Input: a byte that seeds how the stream is split, then one direction of a TCP stream.
#include <array>
#include <random>

#include "bpf/framer.h"
#include "fuzz/fuzz.h"

namespace rpcscope::fuzz {
namespace {

struct Message {
    Bytes head;
    std::uint64_t bytes = 0;

    bool operator==(const Message&) const = default;
};

class Stream {
  public:
    explicit Stream(bool from_start) {
        if (from_start) framer_start_of_stream(&framer_);
    }

    void feed(View bytes, chunk piece) {
        const Bytes own = copy_of(bytes);
        piece.address = piece.opaque != 0 ? 0 : reinterpret_cast<std::uintptr_t>(own.data());
        piece.length = own.size();
        passed_ += own.size();
        for (int idle_steps = 0; piece.length > 0;) {
            const std::uint64_t before = piece.length;
            if (framer_step(&framer_, &piece, head_.data()) == STEP_MESSAGE_ENDED) end_message();
            require(piece.length <= before, "a step stays inside its chunk");
            require(framer_.head_length <= HEAD_BYTES, "a head fits its buffer");
            idle_steps = piece.length == before ? idle_steps + 1 : 0;
            require(idle_steps < 8, "the framer moves on");
        }
    }

    void gap(std::uint32_t bytes) {
        passed_ += bytes;
        framer_gap(&framer_, bytes);
    }

    std::vector<Message> anchored;

  private:
    void end_message() {
        const std::uint32_t length = framer_.head_length;
        require(is_rpc_call(head_.data(), length) || is_rpc_reply(head_.data(), length), "a message is RPC");
        require(length <= framer_.message_bytes, "a head is no longer than its message");
        in_messages_ += MARK_BYTES + framer_.message_bytes;
        require(in_messages_ <= passed_, "messages hold no more bytes than the stream");
        if (framer_.anchored != 0)
            anchored.push_back({copy_of(View(head_).first(length)), framer_.message_bytes});
    }

    framer framer_{};
    std::array<std::uint8_t, HEAD_ROOM> head_{};
    std::uint64_t passed_ = 0;
    std::uint64_t in_messages_ = 0;
};

template <typename Use>
void split(View rest, std::minstd_rand& random, Use use) {
    const std::size_t longest = std::size_t{4} << random() % 9;
    while (!rest.empty()) {
        const std::size_t length = std::min<std::size_t>(rest.size(), 1 + random() % longest);
        use(rest.first(length));
        rest = rest.subspan(length);
    }
}

void run(View input) {
    std::minstd_rand random(1 + take_byte(input));
    const auto one_in = [&](unsigned odds) -> __u8 { return random() % odds == 0 ? 1 : 0; };

    Stream whole(true);
    whole.feed(input, {.starts_buffer = 1});
    Stream pieces(true);
    split(input, random, [&](View piece) { pieces.feed(piece, {.starts_buffer = one_in(2)}); });
    require(pieces.anchored == whole.anchored, "any split gives the same messages");

    Stream patchy(one_in(2) != 0);
    split(input, random, [&](View piece) {
        if (one_in(10) != 0) return patchy.gap(piece.size());
        patchy.feed(piece, {.opaque = one_in(10),
                            .starts_buffer = one_in(2),
                            .is_lone_mark = piece.size() == MARK_BYTES,
                            .expect_replies = one_in(2)});
    });
}

}  // namespace
}  // namespace rpcscope::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    rpcscope::fuzz::run({data, size});
    return 0;
}
