// An OutputFile during a live trace, with a reader that is slow, absent or gone.
#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <future>
#include <optional>

#include "output/io/output_file.h"
#include "unit/output/scratch_directory.h"

namespace rpcscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::size_t line_bytes = 1000;
constexpr std::size_t lines_that_fit = 16'000;
constexpr std::size_t too_many_lines = 40'000;

std::string line(std::size_t number) {
    return fmt::format("{:{}}\n", number, line_bytes - 1);
}

std::string lines(std::size_t count) {
    std::string text;
    for (std::size_t number = 0; number < count; ++number) text += line(number);
    return text;
}

class BackgroundTest : public testing::Test {
  protected:
    void SetUp() override {
        std::signal(SIGPIPE, SIG_IGN);
        std::array<int, 2> ends{};
        ASSERT_EQ(pipe(ends.data()), 0);
        reader = ends[0];
        file.emplace(Destination::find(fmt::format("/dev/fd/{}", ends[1])));
        close(ends[1]);
        file->write_in_background({[this] { return is_impatient ? stop_requests++ : stop_requests; },
                                   [this](const std::string& text) { warnings.push_back(text); }});
    }

    void TearDown() override { close(reader); }

    /// Each is cut in two, as a line can be when the buffer fills.
    void write_lines(std::size_t count) {
        for (std::size_t number = 0; number < count; ++number) {
            file->write(line(number).substr(0, 1));
            file->flush();
            file->write(line(number).substr(1));
        }
        file->flush();
    }

    [[nodiscard]] std::string read_all() const {
        std::string text;
        std::array<char, 65536> piece{};
        for (ssize_t size = 0; (size = read(reader, piece.data(), piece.size())) > 0;)
            text.append(piece.data(), size);
        return text;
    }

    /// Commits while the pipe is read. Returns the cause of a failure, and leaves what came in `received`.
    std::string commit_and_read() {
        auto reading = std::async(std::launch::async, [this] { return read_all(); });
        std::string cause;
        try {
            file->commit();
        } catch (const Failure& failure) {
            cause = failure.what();
        }
        file.reset();
        received = reading.get();
        return cause;
    }

    int reader = -1;
    std::optional<OutputFile> file;
    unsigned stop_requests = 0;
    bool is_impatient = false;
    std::vector<std::string> warnings;
    std::string received;
};

TEST_F(BackgroundTest, AReaderThatIsLateLosesNothing) {
    write_lines(lines_that_fit);
    EXPECT_TRUE(warnings.empty());
    EXPECT_EQ(commit_and_read(), "");
    EXPECT_TRUE(received == lines(lines_that_fit));
}

TEST_F(BackgroundTest, WholeLinesAreDroppedAndCountedButNeverTheEnding) {
    write_lines(too_many_lines);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("lines are being dropped")));
    EXPECT_LE(file->waiting_bytes(), std::size_t{16} << 20U);
    const std::string ending = std::string(100'000, 'x') + "\nend";
    file->begin_ending();
    file->write(ending);

    const std::string cause = commit_and_read();
    const std::size_t kept = (received.size() - ending.size()) / line_bytes;
    EXPECT_GE(kept, lines_that_fit);
    EXPECT_TRUE(received == lines(kept) + ending);
    EXPECT_THAT(cause, HasSubstr(fmt::format("lacks {} lines", too_many_lines - kept)));
}

TEST_F(BackgroundTest, ARequestToStopEndsTheWaitForAReader) {
    write_lines(1000);
    is_impatient = true;
    const std::string cause = failure_of([&] { file->commit(); });

    std::string taken(std::size_t{1} << 20U, '\0');
    fcntl(reader, F_SETFL, O_NONBLOCK);
    taken.resize(std::max<ssize_t>(0, read(reader, taken.data(), taken.size())));
    // The write that was blocked can go through while the pipe is being read.
    const std::size_t kept = 1000 - std::stoul(cause.substr(cause.find("lacks ") + 6));
    EXPECT_TRUE(taken == lines(kept) || taken == lines(kept + 4)) << cause << ", " << taken.size();
}

TEST_F(BackgroundTest, AReaderThatHasLeftIsAnnouncedOnce) {
    close(std::exchange(reader, -1));
    while (!file->has_failed()) write_lines(1);
    write_lines(1);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("Broken pipe")));
    EXPECT_THAT(failure_of([&] { file->commit(); }), HasSubstr("Broken pipe"));
}

}  // namespace
}  // namespace rpcscope
