#include "session/recorder.h"

#include <unistd.h>

#include "output/text/warning.h"

namespace rpcscope::session {
namespace {

output::Destination unless_terminal(const output::Destination& destination) {
    if (destination.kind == output::Destination::Kind::inherited && isatty(destination.descriptor) != 0) {
        throw Failure("a recording is binary, and " + destination.shown_as + " is a terminal",
                      "give --record a file name, or redirect the output");
    }
    return destination;
}

}  // namespace

Recorder::Recorder(const output::Destination& destination, EventSink& next)
    : next_(next),
      shown_as_(destination.shown_as),
      file_(unless_terminal(destination), output::OutputFile::Use::growing) {}

void Recorder::write(std::string bytes) {
    // Blocks build on each other, so none may follow one that was dropped.
    if (fell_behind_) return;
    fell_behind_ = file_.waiting_bytes() > max_waiting_bytes;
    if (fell_behind_)
        return output::warn_without_waiting("the recording stops here, as " + shown_as_ +
                                            " is too slow; the trace goes on");
    file_.write(bytes);
    if (is_started_) file_.flush();
}

void Recorder::start(const output::Controls& user) {
    file_.commit();
    file_.write_in_background(user);
    is_started_ = true;
}

void Recorder::finish() {
    file_.commit();
    if (fell_behind_) {
        throw Failure("the recording " + shown_as_ + " ends early: it could not be written fast enough",
                      "record to a faster disk, and not to one that the traced server exports");
    }
}

}  // namespace rpcscope::session
