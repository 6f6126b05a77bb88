#include "cli/recorder.h"

#include <unistd.h>

#include <utility>

#include "cli/warning.h"

namespace rpcscope {
namespace {

Destination unless_terminal(const Destination& destination) {
    if (destination.kind == Destination::Kind::inherited && isatty(destination.descriptor) != 0) {
        throw Failure("a recording is binary, and " + destination.shown_as + " is a terminal",
                      "give --record a file name, or redirect the output");
    }
    return destination;
}

}  // namespace

BackgroundFile::BackgroundFile(const Destination& destination)
    : shown_as_(destination.shown_as), file_(unless_terminal(destination), OutputFile::Use::growing) {}

void BackgroundFile::write(std::string bytes) {
    // Blocks build on each other, so none may follow one that was dropped.
    if (fell_behind_) return;
    fell_behind_ = file_.waiting_bytes() > max_waiting_bytes;
    if (fell_behind_)
        return warn_if_heard("the recording stops here, as " + shown_as_ + " is too slow; the trace goes on");
    file_.write(bytes);
    if (is_started_) file_.flush();
}

void BackgroundFile::start(const Operator& user) {
    file_.commit();
    file_.write_in_background(user);
    is_started_ = true;
}

void BackgroundFile::finish() {
    file_.commit();
    if (fell_behind_) {
        throw Failure("the recording " + shown_as_ + " ends early: it could not be written fast enough",
                      "record to a faster disk, and not to one that the traced server exports");
    }
}

}  // namespace rpcscope
