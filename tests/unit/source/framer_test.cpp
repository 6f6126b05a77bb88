// The record-marking state machine that the probes run, compiled for user space.
#include "bpf/framer.h"
#include "unit/layers.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

namespace rpcscope {
namespace {

using Bytes = std::vector<std::uint8_t>;
using View = std::span<const std::uint8_t>;

Bytes operator+(Bytes left, const Bytes& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
}

Bytes words(std::initializer_list<std::uint32_t> values) {
    Bytes bytes;
    for (const std::uint32_t value : values) {
        for (const int shift : {24, 16, 8, 0}) bytes.push_back(value >> shift);
    }
    return bytes;
}

Bytes padded(Bytes bytes, std::size_t size) {
    while (bytes.size() < size) bytes.push_back('a' + bytes.size() % 23);
    return bytes;
}

// RFC 5531, section 9, with AUTH_NONE.
Bytes call(std::uint32_t xid, std::size_t size = 40) {
    return padded(words({xid, 0, 2, 100003, 3, 1, 0, 0, 0, 0}), size);
}
Bytes reply(std::uint32_t xid, std::size_t size = 24) {
    return padded(words({xid, 1, 0, 0, 0, 0}), size);
}

Bytes record(const Bytes& message, std::size_t fragment_bytes = SIZE_MAX) {
    Bytes stream;
    for (View rest = message; !rest.empty();) {
        const auto length = static_cast<std::uint32_t>(std::min(fragment_bytes, rest.size()));
        const View fragment = rest.first(length);
        rest = rest.subspan(length);
        stream = std::move(stream) + words({length | (rest.empty() ? 0x80000000U : 0)}) +
                 Bytes(fragment.begin(), fragment.end());
    }
    return stream;
}

Bytes proxy_header(std::uint32_t address_bytes) {
    return words({0x0d0a0d0a, 0x000d0a51, 0x5549540a, 0x21110000 | address_bytes}) +
           Bytes(address_bytes, 0x80);
}

struct Found {
    Bytes head;
    std::uint64_t bytes = 0;
    bool anchored = true;
    bool resynced = false;

    bool operator==(const Found&) const = default;
};

Found found(Bytes message) {
    const std::size_t size = message.size();
    message.resize(std::min<std::size_t>(size, 512));
    return {.head = message, .bytes = size};
}

Found found_by_search(const Bytes& message) {
    Found result = found(message);
    result.anchored = false;
    result.resynced = true;
    return result;
}

using Messages = std::vector<Found>;

class Stream {
  public:
    static Stream from_start() {
        Stream stream;
        framer_start_of_stream(&stream.framer_);
        return stream;
    }

    /// One whole buffer.
    void feed(View bytes, chunk how = {.starts_buffer = 1}) {
        how.address = reinterpret_cast<std::uintptr_t>(bytes.data());
        how.length = bytes.size();
        use_up(how);
    }

    void feed_opaque(std::uint64_t length) { use_up({.length = length, .opaque = 1, .starts_buffer = 1}); }
    void gap(std::uint32_t length) { note(framer_gap(&framer_, length)); }

    Messages messages;
    int places_lost = 0;
    std::uint64_t skipped = 0;

  private:
    void use_up(chunk rest) {
        while (rest.length > 0) note(framer_step(&framer_, &rest, head_.data()));
        skipped += rest.skipped;
    }

    void note(enum framer_step step) {
        if (step == STEP_PLACE_LOST) ++places_lost;
        if (step != STEP_MESSAGE_ENDED) return;
        messages.push_back({.head = Bytes(head_.begin(), head_.begin() + framer_.head_length),
                            .bytes = framer_.message_bytes,
                            .anchored = framer_.anchored != 0,
                            .resynced = framer_.resynced != 0});
    }

    framer framer_{};
    std::array<std::uint8_t, HEAD_ROOM> head_{};
};

void feed_in_pieces(Stream& stream, View rest, std::size_t longest, std::mt19937& random) {
    while (!rest.empty()) {
        const std::size_t length = std::min(rest.size(), 1 + random() % longest);
        stream.feed(rest.first(length), {.starts_buffer = static_cast<__u8>(random() % 2)});
        rest = rest.subspan(length);
    }
}

TEST(Framer, AnySplitOfAStreamGivesTheSameMessages) {
    for (unsigned seed = 0; seed < 200; ++seed) {
        std::mt19937 random(seed);
        Bytes bytes = seed % 4 == 0 ? proxy_header(seed % 3 * 12) : Bytes();
        Messages expected;
        for (std::uint32_t xid = 0; xid < 8; ++xid) {
            const std::size_t size = random() % 2 * (random() % 1200);
            const Bytes message = random() % 2 == 0 ? call(xid, size) : reply(xid, size);
            const std::size_t fragment_bytes = std::array<std::size_t, 4>{SIZE_MAX, 512, 33, 3}[random() % 4];
            bytes = std::move(bytes) + record(message, fragment_bytes);
            expected.push_back(found(message));
        }
        for (const std::size_t longest : {1, 7, 100, 100'000}) {
            Stream stream = Stream::from_start();
            feed_in_pieces(stream, bytes, longest, random);
            ASSERT_EQ(stream.messages, expected) << "seed " << seed << ", pieces up to " << longest;
            ASSERT_EQ(stream.skipped, 0U);
            ASSERT_EQ(stream.places_lost, 0);
        }
    }
}

TEST(Framer, ARecordInsideFileDataIsNoMessage) {
    const Bytes write = padded(call(1, 100) + record(call(2)), 1 << 20);
    const Bytes bytes = record(write);
    Stream stream = Stream::from_start();
    stream.feed(View(bytes).first(104));
    stream.feed(View(bytes).subspan(104));
    EXPECT_EQ(stream.messages, Messages{found(write)});
}

TEST(Framer, AnEmptyLastFragmentEndsAMessage) {
    Stream stream = Stream::from_start();
    stream.feed(words({40}) + call(1) + words({0x80000000}) + record(call(2)));
    EXPECT_EQ(stream.messages, (Messages{found(call(1)), found(call(2))}));
}

TEST(Framer, AProxyHeaderCountsOnlyAtTheStartOfTheStream) {
    Stream stream = Stream::from_start();
    stream.feed(proxy_header(12) + record(call(1)));
    EXPECT_EQ(stream.messages, Messages{found(call(1))});
    stream.feed(proxy_header(36));
    EXPECT_EQ(stream.places_lost, 1);
}

TEST(Framer, UnseenBytesInsideABodyEndTheHeadAndKeepThePlace) {
    for (const bool opaque : {true, false}) {
        Stream stream = Stream::from_start();
        stream.feed(words({0x80000000 | 5000}) + reply(1, 100));
        opaque ? stream.feed_opaque(4800) : stream.gap(4800);
        stream.feed(Bytes(100, 'x') + record(reply(2)));
        EXPECT_EQ(stream.messages, (Messages{{.head = reply(1, 100), .bytes = 5000}, found(reply(2))}));
        EXPECT_EQ(stream.places_lost, 0);
    }
}

TEST(Framer, UnseenBytesAcrossAMarkLoseThePlace) {
    for (const bool opaque : {true, false}) {
        Stream stream = Stream::from_start();
        stream.feed(record(call(1)));
        opaque ? stream.feed_opaque(100) : stream.gap(100);
        stream.feed(Bytes(50, 'x') + record(call(2)));
        EXPECT_EQ(stream.messages, (Messages{found(call(1)), found_by_search(call(2))}));
        EXPECT_EQ(stream.places_lost, 1);
    }
}

TEST(Framer, GarbageAndZerosGiveNoMessageAndAreCounted) {
    std::mt19937 random(1);
    Bytes noise(200'000);
    for (std::uint8_t& byte : noise) byte = random();
    for (const Bytes& bytes : {noise, Bytes(noise.size(), 0), Bytes(noise.size(), 0x80)}) {
        Stream stream = Stream::from_start();
        feed_in_pieces(stream, bytes, 3000, random);
        EXPECT_TRUE(stream.messages.empty());
        // The last few bytes may yet begin a header.
        EXPECT_NEAR(stream.skipped, bytes.size(), RECORD_START_BYTES);
        EXPECT_EQ(stream.places_lost, 1);
    }
}

TEST(Framer, AMarkOfTwoGibibytesBeforeGarbageHidesNothing) {
    Stream stream = Stream::from_start();
    stream.feed(words({0xffffffff}) + Bytes(100, 'x'));
    stream.feed(record(call(1)));
    EXPECT_EQ(stream.messages, Messages{found_by_search(call(1))});
}

TEST(Framer, AMarkOfTwoGibibytesIsFollowedOnlyFromACertainPlace) {
    const Bytes giant = words({0xffffffff}) + call(1);
    Stream certain = Stream::from_start();
    certain.feed(giant);
    certain.feed_opaque(0x7fffffff - 40);
    EXPECT_EQ(certain.messages, (Messages{{.head = call(1), .bytes = 0x7fffffff}}));

    Stream joined;
    joined.feed(giant);
    joined.feed(record(call(2)));
    EXPECT_EQ(joined.messages, Messages{found_by_search(call(2))});
}

TEST(Framer, APlaceFoundBySearchIsNeverAnchored) {
    const Bytes bytes = record(call(1, 1500)) + record(call(2)) + record(call(3)) + record(call(4));
    for (std::size_t joined_at = 0; joined_at <= 1504; ++joined_at) {
        Stream stream;
        stream.feed(View(bytes).subspan(joined_at));
        ASSERT_FALSE(stream.messages.empty()) << joined_at;
        ASSERT_TRUE(stream.messages.front().resynced);
        ASSERT_EQ(stream.messages.back().head, call(4));
        for (const Found& message : stream.messages) {
            ASSERT_FALSE(message.anchored) << joined_at;
            ASSERT_EQ(message.head, found(call(message.head[3], message.bytes)).head);
        }
    }
}

TEST(Framer, AReaderThatAsksForTheMarkAloneAnchorsThePlace) {
    Stream stream;
    stream.feed(words({0x80000000 | 40}), {.starts_buffer = 1, .is_lone_mark = 1});
    stream.feed(call(1));
    EXPECT_EQ(stream.messages,
              (Messages{{.head = call(1), .bytes = 40, .anchored = true, .resynced = true}}));
}

TEST(Framer, TheSearchFindsRepliesInAStreamOfReplies) {
    Stream stream;
    stream.feed(Bytes(700, 'x') + record(reply(1, 60)), {.starts_buffer = 1, .expect_replies = 1});
    EXPECT_EQ(stream.messages, Messages{found_by_search(reply(1, 60))});
}

}  // namespace
}  // namespace rpcscope
