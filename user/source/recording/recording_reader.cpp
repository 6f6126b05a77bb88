#include "source/recording/recording_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/failure.h"

namespace rpcscope::source {
namespace {

using namespace recording;

struct CutShort : Damage {
    CutShort() : Damage("it is cut short") {}
};

}  // namespace

bool is_recording(InputStream& input) {
    const auto head = input.peek(magic.size());
    const std::string_view text(reinterpret_cast<const char*>(head.data()), head.size());
    return !text.empty() && magic.starts_with(text);
}

RecordingReader::RecordingReader(InputStream input, StackPool& stacks)
    : input_(std::move(input)), decoder_(stacks) {
    try {
        read_header();
        read_start();
    } catch (const Damage& damage) {
        throw Failure(fmt::format("nothing can be read from the recording '{}': {}", name(), damage.what()),
                      "copy the file again, in binary mode, or make a new recording");
    }
}

void RecordingReader::read_header() {
    if (read_exactly(magic.size()) != magic) throw Damage("it has no header");
    const std::uint32_t version = value_of_word(read_exactly(word_bytes));
    if (version == 0) throw Damage("its header is damaged");
    if (version > format_version) {
        throw Failure(fmt::format("'{}' is a recording in format {}, and this rpcscope reads up to format {}",
                                  name(), version, format_version),
                      "read it with a newer rpcscope, such as the one that made it");
    }
}

void RecordingReader::read_start() {
    if (!read_event() || !std::holds_alternative<TraceStarted>(event_))
        throw Damage("it does not begin with the start of a trace");
    started_ = std::get<TraceStarted>(event_);
}

std::string_view RecordingReader::read_exactly(std::size_t bytes) {
    buffer_.resize(bytes);
    if (input_.read({reinterpret_cast<std::uint8_t*>(buffer_.data()), bytes}) != bytes) throw CutShort();
    return buffer_;
}

void RecordingReader::read_block() {
    const std::uint32_t length = value_of_word(read_exactly(word_bytes));
    if (length > max_block_bytes) throw Damage("a block has an impossible length");
    block_ = Cursor(unpacker_.unpack(read_exactly(length)));
    if (block_.varint() != blocks_read_++) throw Damage("a block is missing or out of place");
}

bool RecordingReader::read_event() {
    for (;;) {
        while (block_.empty()) read_block();
        switch (decoder_.decode(block_, event_)) {
            case Decoder::Found::event: return true;
            case Decoder::Found::end: return false;
            case Decoder::Found::unknown: ++unknown_records_; break;
            case Decoder::Found::definition: break;
        }
    }
}

std::vector<std::string> RecordingReader::replay(EventSink& sink, Duration shift) {
    decoder_.set_shift(shift);
    TraceStarted started = started_;
    started.time += shift;
    sink.on_event(started);

    std::vector<std::string> warnings;
    Time latest = started.time;
    const auto stop_early = [&](const std::string& cause) {
        warnings.push_back(fmt::format("'{}' {}; the report covers its first {:.3f} s", name(), cause,
                                       std::chrono::duration<double>(latest - started.time).count()));
        // A block need not end with a Tick, and a trace ends at its last one.
        sink.on_event(Tick{latest});
    };
    try {
        while (read_event()) {
            if (std::holds_alternative<TraceStarted>(event_)) throw Damage("the trace starts twice");
            latest = std::max(latest, time_of(event_));
            sink.on_event(event_);
        }
        if (!input_.peek(1).empty())
            warnings.push_back(fmt::format("'{}' has more bytes after its end, which are ignored", name()));
    } catch (const CutShort&) {
        stop_early(
            "is cut short: its tracer was killed, is still running or ran out of space, or the copy is "
            "incomplete");
    } catch (const Damage& damage) {
        stop_early(fmt::format("is damaged ({})", damage.what()));
    } catch (const Failure& unreadable) {
        stop_early(fmt::format("cannot be read to its end ({})", unreadable.what()));
    }
    if (unknown_records_ != 0) {
        warnings.push_back(
            fmt::format("'{}' has {} records that only a newer rpcscope knows, which are skipped", name(),
                        unknown_records_));
    }
    return warnings;
}

}  // namespace rpcscope::source
