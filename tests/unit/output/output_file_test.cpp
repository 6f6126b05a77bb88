#include "output/io/output_file.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "unit/output/scratch_directory.h"

namespace rpcscope {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using OutputFileTest = ScratchDirectory;

void write_whole(const std::string& path, const std::string& text) {
    OutputFile file(Destination::find(path));
    file.write(text);
    file.commit();
}

TEST_F(OutputFileTest, ReplacesAFileOnlyOnCommit) {
    put("report", "old");
    {
        OutputFile abandoned(Destination::find(path("report")));
        abandoned.write("half");
        abandoned.flush();
    }
    EXPECT_EQ(contents("report"), "old");
    write_whole(path("report"), "new");
    EXPECT_EQ(contents("report"), "new");
    EXPECT_EQ(file_count(), 1);
}

TEST_F(OutputFileTest, KeepsModeAndOwner) {
    put("report", "old");
    const uid_t owner = geteuid() == 0 ? 1234 : geteuid();
    ASSERT_EQ(chown(path("report").c_str(), owner, getegid()), 0);
    ASSERT_EQ(chmod(path("report").c_str(), 0640), 0);
    write_whole(path("report"), "new");
    struct stat file {};
    ASSERT_EQ(stat(path("report").c_str(), &file), 0);
    EXPECT_EQ(file.st_mode & ALLPERMS, 0640U);
    EXPECT_EQ(file.st_uid, owner);
}

TEST_F(OutputFileTest, FollowsALinkWhetherOrNotItsTargetExists) {
    fs::create_symlink("target", path("link"));
    for (const char* text : {"first", "second"}) {
        write_whole(path("link"), text);
        EXPECT_TRUE(fs::is_symlink(path("link")));
        EXPECT_EQ(contents("target"), text);
    }
}

TEST_F(OutputFileTest, WritesAFifoInPlaceAndReportsItsReaderLeaving) {
    std::signal(SIGPIPE, SIG_IGN);
    ASSERT_EQ(mkfifo(path("fifo").c_str(), 0600), 0);
    const int reader = open(path("fifo").c_str(), O_RDONLY | O_NONBLOCK);
    write_whole(path("fifo"), "text");
    std::array<char, 8> received{};
    EXPECT_EQ(read(reader, received.data(), received.size()), 4);
    EXPECT_TRUE(fs::is_fifo(path("fifo")));

    OutputFile file(Destination::find(path("fifo")));
    close(reader);
    file.write("more");
    EXPECT_THAT(failure_of([&] { file.commit(); }), HasSubstr("Broken pipe"));
}

TEST_F(OutputFileTest, AppendsToAFileNamedByItsDescriptor) {
    put("log", "before ");
    const int log = open(path("log").c_str(), O_WRONLY | O_APPEND);
    write_whole("/dev/fd/" + std::to_string(log), "after");
    close(log);
    EXPECT_EQ(contents("log"), "before after");
}

TEST_F(OutputFileTest, AFailedWriteLeavesTheOldFile) {
    put("report", "old");
    std::signal(SIGXFSZ, SIG_IGN);
    rlimit original{};
    getrlimit(RLIMIT_FSIZE, &original);
    const rlimit small{1000, original.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
    const std::string cause = failure_of([&] { write_whole(path("report"), std::string(100000, 'x')); });
    setrlimit(RLIMIT_FSIZE, &original);
    EXPECT_THAT(cause, HasSubstr("File too large"));
    EXPECT_EQ(contents("report"), "old");
    EXPECT_EQ(file_count(), 1);
}

TEST_F(OutputFileTest, AnUnwritablePathFailsOnOpening) {
    const auto opening = [&](const std::string& name) {
        return failure_of([&] { const OutputFile file(Destination::find(path(name))); });
    };
    fs::create_symlink("loop", path("loop"));
    EXPECT_THAT(opening("missing/report"), HasSubstr("missing/report': No such file or directory"));
    EXPECT_THAT(opening("missing/"), HasSubstr("No such file or directory"));
    EXPECT_THAT(opening("."), HasSubstr("Is a directory"));
    EXPECT_THAT(opening("loop"), HasSubstr("symbolic links"));
    EXPECT_THAT(opening(std::string(300, 'x')), HasSubstr("too long"));
}

}  // namespace
}  // namespace rpcscope
