#include "session/output_rules.h"

#include "source/capture/capture_source.h"
#include "source/recording/recording_reader.h"

namespace rpcscope::session {

void check_writable(const std::string& option, const output::Destination& destination,
                    const std::vector<TakenFile>& taken) {
    for (const TakenFile& other : taken) {
        if (!other.file.collides_with(destination)) continue;
        throw UsageFailure(option + " writes to " + destination.shown_as + ", which is also " + other.by,
                           "give each output a file of its own");
    }
    if (destination.kind != output::Destination::Kind::file || !destination.existing) return;
    try {
        source::InputStream file(destination.path);
        if (!is_recording(file) && !is_capture(file)) return;
    } catch (const Failure&) {
        return;  // What cannot be read is of no use as an input either.
    }
    throw Failure(option + " would replace " + destination.shown_as + ", which is a recording or a capture",
                  "give " + option + " the name of its own file, or remove that one first");
}

void Failures::add(const Failure& failure) {
    if (causes_.empty()) first_hint_ = failure.hint();
    if (!causes_.ends_with(failure.what()))
        causes_ += (causes_.empty() ? "" : "; ") + std::string(failure.what());
}

}  // namespace rpcscope::session
