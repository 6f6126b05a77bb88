// Compressed input and whole captures are tested through the program, in tests/live/test_captures.py.
#include <gmock/gmock.h>

#include <numeric>

#include "source/capture/capture_source.h"
#include "unit/output/scratch_directory.h"

namespace rpcscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Input = ScratchDirectory;

TEST_F(Input, PeekingConsumesNothing) {
    std::string text(200'000, '\0');
    std::iota(text.begin(), text.end(), 'a');
    put("file", text);
    InputStream input(path("file"));
    EXPECT_THAT(input.peek(2), ElementsAre('a', 'b'));
    EXPECT_EQ(input.peek(100'000).size(), 100'000U);

    std::vector<std::uint8_t> bytes(text.size() + 1);
    EXPECT_EQ(input.read(std::span(bytes).first(1)), 1U);
    EXPECT_THAT(input.peek(2), ElementsAre('b', 'c'));
    EXPECT_EQ(input.read(std::span(bytes).subspan(1)), text.size() - 1);
    EXPECT_EQ(std::string(bytes.begin(), bytes.end() - 1), text);
    EXPECT_TRUE(input.peek(1).empty());
    EXPECT_FALSE(input.truncated());
}

TEST_F(Input, ACompressedStreamThatStopsEarlyIsFlagged) {
    for (const char* start : {"\x1f\x8b\x08", "BZh91AY&SYsums", "\x28\xb5\x2f\xfd"}) {
        put("file", start);
        InputStream input(path("file"));
        EXPECT_TRUE(input.peek(1).empty());
        EXPECT_TRUE(input.truncated());
    }
}

TEST_F(Input, WhatCannotBeReadFailsWithItsCause) {
    EXPECT_THAT(failure_of([&] { return InputStream(path("absent")); }), HasSubstr("absent: No such file"));
    EXPECT_THAT(failure_of([&] { return InputStream(path(".")); }), HasSubstr("Is a directory"));
}

TEST_F(Input, ACaptureIsKnownByItsFirstWord) {
    const auto is_taken = [&](const std::string& start) {
        put("file", start);
        InputStream input(path("file"));
        return is_capture(input);
    };
    EXPECT_TRUE(is_taken("\xd4\xc3\xb2\xa1"));
    EXPECT_TRUE(is_taken("\xa1\xb2\x3c\x4d"));
    EXPECT_TRUE(is_taken("\n\r\r\n"));
    EXPECT_FALSE(is_taken("\xd4\xc3\xb2"));
    EXPECT_FALSE(is_taken("text"));
}

}  // namespace
}  // namespace rpcscope
