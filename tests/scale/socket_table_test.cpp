// tests/live/test_large_targets.py runs this in a network namespace of its own.

#include "source/live/socket_table.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "base/open_file.h"
#include "unit/layers.h"

namespace rpcscope {
namespace {

using namespace std::chrono_literals;
using testing::IsEmpty;
using testing::Pair;
using testing::UnorderedElementsAre;

constexpr int many_descriptors = 900;

/// A process that holds the descriptors that are open as it starts.
struct Child {
    Child() : pid(fork()) {
        if (pid != 0) return;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (true) pause();
    }
    ~Child() {
        if (pid < 0) return;
        kill(pid, SIGKILL);
        waitpid(pid, nullptr, 0);
    }

    pid_t pid;
};

OpenFile bound_socket(int type) {
    OpenFile result(socket(AF_INET, type, 0));
    const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(bind(result.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    return result;
}

SocketId id_of(const OpenFile& socket) {
    return socket.status().st_ino;
}

class Sockets : public testing::Test {
  protected:
    Sockets() {
        listen(listener.descriptor(), 1);
        for (int count = 0; count < many_descriptors; ++count) files.emplace_back(open("/", O_PATH));
    }

    /// The owner of each socket, a little after the look before.
    std::map<SocketId, pid_t> look(const std::vector<pid_t>& pids, Duration later = 500ms) {
        std::map<SocketId, pid_t> owners;
        const std::uint64_t read_before = table.descriptors_read();
        for (const auto& socket :
             table.list(std::vector<std::uint32_t>(pids.begin(), pids.end()), now += later)) {
            owners[socket.state.flow.socket] = socket.state.pid;
        }
        read = table.descriptors_read() - read_before;
        return owners;
    }

    OpenFile connect_to_listener() {
        sockaddr address{};
        socklen_t size = sizeof address;
        getsockname(listener.descriptor(), &address, &size);
        OpenFile client(socket(AF_INET, SOCK_STREAM, 0));
        EXPECT_EQ(connect(client.descriptor(), &address, size), 0);
        return client;
    }

    const pid_t self = getpid();
    OpenFile listener = bound_socket(SOCK_STREAM);
    std::vector<OpenFile> files;
    SocketTable table{1h};
    Time now{};
    std::uint64_t read = 0;
};

TEST_F(Sockets, AreSoughtOnlyUntilAllAreFound) {
    EXPECT_THAT(look({self}), UnorderedElementsAre(Pair(id_of(listener), self)));
    EXPECT_LT(read, many_descriptors);

    const OpenFile late = bound_socket(SOCK_DGRAM);
    EXPECT_EQ(look({self})[id_of(late)], self);
    EXPECT_EQ(look({self}).size(), 2);
    EXPECT_EQ(read, 0);
}

TEST_F(Sockets, OfOthersAreSoughtOnceInEachProcess) {
    const Child target;
    const OpenFile foreign = bound_socket(SOCK_DGRAM);
    EXPECT_THAT(look({target.pid}), UnorderedElementsAre(Pair(id_of(listener), target.pid)));
    EXPECT_GT(read, many_descriptors);
    EXPECT_EQ(look({target.pid}).size(), 1);
    EXPECT_EQ(read, 0);

    EXPECT_EQ(look({target.pid, self})[id_of(foreign)], self);
    EXPECT_LT(read, 2 * many_descriptors);
}

TEST_F(Sockets, PassToAProcessThatSharesThem) {
    const Child first;
    const Child second;
    EXPECT_EQ(look({self, first.pid, second.pid})[id_of(listener)], self);
    const SocketId id = id_of(listener);
    listener = OpenFile(open("/", O_PATH));
    EXPECT_EQ(look({self, first.pid, second.pid}, 1min)[id], first.pid);
    EXPECT_EQ(look({self, second.pid})[id], second.pid);
    EXPECT_THAT(look({self}), IsEmpty());
}

TEST_F(Sockets, WithLowDescriptorsComeFirstAndTheRestWhenThereIsTime) {
    table = SocketTable(0s);
    const OpenFile late = bound_socket(SOCK_DGRAM);
    EXPECT_THAT(look({self}), UnorderedElementsAre(Pair(id_of(listener), self)));
    look({self}, 0s);
    EXPECT_EQ(read, 0);

    // Each of these looks earns so little time that it takes one turn at most.
    int looks = 1;
    while (looks < 200 && !look({self}, 10ms).contains(id_of(late))) ++looks;
    EXPECT_GT(looks, 1);
    EXPECT_TRUE(look({self}, 5s).contains(id_of(late)));
    EXPECT_LT(table.descriptors_read(), 2 * many_descriptors);
}

TEST_F(Sockets, OnATargetsPortAreItsOwnUntilAWalkSaysOtherwise) {
    table = SocketTable(0s);
    const Child target;
    look({target.pid});
    const OpenFile client = connect_to_listener();
    EXPECT_EQ(look({target.pid}, 0s).size(), 1);

    const OpenFile accepted(accept(listener.descriptor(), nullptr, nullptr));
    EXPECT_THAT(look({target.pid}, 0s),
                UnorderedElementsAre(Pair(id_of(listener), target.pid), Pair(id_of(accepted), target.pid)));
    EXPECT_EQ(read, 0);
    for (int looks = 0; looks < 10; ++looks) look({target.pid}, 5s);
    EXPECT_EQ(look({target.pid}).size(), 1);
}

}  // namespace
}  // namespace rpcscope
